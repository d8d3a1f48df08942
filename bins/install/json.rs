//! Edits JSON with comments by splicing its text, so every byte outside an edit stays.
//! Removing what was appended is the exact inverse, but for the blanks in an empty container,
//! which the caller can save and put back.

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ast, parse_to_ast};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

/// What a blank document is given to hold its settings.
const NEW_ROOT: &str = "{}";

/// Text that parses. A path is a list of keys and array indices.
pub struct Document {
    text: String,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self> {
        Tree::of(text)?;
        Ok(Self { text: text.to_owned() })
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn get(&self, path: &[&str]) -> Option<Value> {
        self.tree().find(path).cloned().map(Value::from)
    }

    pub fn line_of(&self, path: &[&str]) -> usize {
        let start = self.tree().find(path).map_or(0, Ranged::start);
        self.text[..start].matches('\n').count() + 1
    }

    pub fn has_comments(&self) -> bool {
        self.tree().tokens.iter().any(|each| is_comment(&each.token))
    }

    pub fn has_trailing_commas(&self) -> bool {
        let mut tokens = self.tree().tokens;
        tokens.retain(|each| !is_comment(&each.token));
        tokens.windows(2).any(|pair| {
            pair[0].token == Token::Comma
                && matches!(pair[1].token, Token::CloseBrace | Token::CloseBracket)
        })
    }

    /// The text between the brackets of a container that holds nothing, not even a comment.
    pub fn blanks(&self, path: &[&str]) -> Option<&str> {
        let inside = &self.text[inside(self.tree().find(path)?)?];
        inside.trim().is_empty().then_some(inside)
    }

    pub fn set_blanks(&mut self, path: &[&str], blanks: &str) {
        if let Some(range) = self.tree().find(path).and_then(inside) {
            self.text.replace_range(range, blanks);
        }
    }

    /// For a document of nothing but blanks and comments.
    pub fn add_root(&mut self) {
        self.text.insert_str(0, &format!("{NEW_ROOT}{}", line_end(&self.text)));
    }

    pub fn remove_root(&mut self) {
        if let Some(root) = self.tree().root.map(|root| root.range()) {
            let rest = &self.text[root.end..];
            let end = ["\r\n", "\n"].into_iter().find(|end| rest.starts_with(end)).unwrap_or("");
            self.text.replace_range(root.start..root.end + end.len(), "");
        }
    }

    /// Adds a last member to an object (with a key) or an array, laid out like its neighbours.
    pub fn append(&mut self, path: &[&str], key: Option<&str>, value: &Value) -> Result<()> {
        let tree = self.tree();
        let container = tree.find(path).context("no such container")?;
        let inside = inside(container).context("not a container")?;
        let last = members(container).pop();
        let before = tree.token_before(inside.end);
        let outer = self.indent_at(inside.start);
        let unit = self.indent_unit(&tree);
        let indent = match &last {
            Some(last) if self.starts_line(last.start) => Some(self.indent_at(last.start).into()),
            Some(_) => None,
            None => unit.map(|unit| format!("{outer}{unit}")),
        };
        let end = line_end(&self.text);
        let mut text = match &indent {
            Some(indent) => format!("{end}{indent}"),
            None if matches!(before.token, Token::CommentLine(_)) => end.to_owned(),
            None => String::new(),
        };
        if let Some(key) = key {
            text += &format!("{}:{}", Value::from(key), if indent.is_some() { " " } else { "" });
        }
        text += &render(value, indent.as_deref().zip(unit), end);

        let at = before.range.end;
        match last {
            Some(last) if tree.comma_after(last.end).is_some() => {
                self.text.insert_str(at, &(text + ","));
            }
            Some(last) => {
                self.text.insert_str(at, &text);
                self.text.insert(last.end, ',');
            }
            None if at == inside.start && indent.is_some() => {
                let text = format!("{text}{end}{outer}");
                self.text.replace_range(inside, &text);
            }
            None => self.text.insert_str(at, &text),
        }
        Ok(())
    }

    pub fn replace(&mut self, path: &[&str], value: &Value) -> Result<()> {
        let tree = self.tree();
        let old = tree.find(path).context("no such value")?.range();
        let indent = self.starts_line(old.start).then(|| self.indent_at(old.start));
        let text = render(value, indent.zip(self.indent_unit(&tree)), line_end(&self.text));
        self.text.replace_range(old.start..old.end, &text);
        Ok(())
    }

    /// Takes out a member with its comma and the blanks before it. Comments around it stay.
    pub fn remove(&mut self, path: &[&str]) -> Result<()> {
        let tree = self.tree();
        let value = tree.find(path).context("no such value")?.range();
        let parent = tree.find(&path[..path.len() - 1]).context("no such container")?;
        let members = members(parent);
        let index = members.iter().position(|member| member.end == value.end).context("lost")?;
        let member = members[index].clone();
        let previous = index.checked_sub(1).map(|index| members[index].end);
        let comma = tree.comma_after(member.end).or_else(|| tree.comma_after(previous?));

        let before = tree.token_before(member.start);
        let rest = self.text[member.end..].trim_start_matches([',', ' ', '\t']);
        let would_join_comment =
            matches!(before.token, Token::CommentLine(_)) && !rest.starts_with(['\r', '\n']);
        let start = if would_join_comment { member.start } else { before.range.end };

        let mut cuts: Vec<_> = [comma, Some(start..member.end)].into_iter().flatten().collect();
        cuts.sort_by_key(|cut| cut.start);
        for cut in cuts.into_iter().rev() {
            self.text.replace_range(cut, "");
        }
        Ok(())
    }

    fn tree(&self) -> Tree<'_> {
        Tree::of(&self.text).expect("edits keep the document valid")
    }

    fn line_before(&self, offset: usize) -> &str {
        self.text[..offset].rsplit('\n').next().unwrap_or_default()
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.indent_at(offset).len() == self.line_before(offset).len()
    }

    fn indent_at(&self, offset: usize) -> &str {
        let line = self.line_before(offset);
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// `None` for a document written on one line.
    fn indent_unit(&self, tree: &Tree<'_>) -> Option<&str> {
        match tree.root.as_ref().and_then(|root| members(root).first().cloned()) {
            Some(first) => self.starts_line(first.start).then(|| self.indent_at(first.start)),
            None => Some("  "),
        }
    }
}

struct Tree<'a> {
    root: Option<ast::Value<'a>>,
    tokens: Vec<TokenAndRange<'a>>,
}

impl<'a> Tree<'a> {
    fn of(text: &'a str) -> Result<Self> {
        let collect =
            CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
        let options = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let parsed = parse_to_ast(text, &collect, &options).map_err(|error| {
            let (line, column) = (error.line_display(), error.column_display());
            anyhow!("line {line}, column {column}: {}", error.kind())
        })?;
        Ok(Self { root: parsed.value, tokens: parsed.tokens.unwrap_or_default() })
    }

    /// Of two equal keys the later counts, as it does for the harnesses.
    fn find(&self, path: &[&str]) -> Option<&ast::Value<'a>> {
        path.iter().try_fold(self.root.as_ref()?, |value, step| match value {
            ast::Value::Object(object) => {
                let found = object.properties.iter().rfind(|each| each.name.as_str() == *step);
                found.map(|property| &property.value)
            }
            ast::Value::Array(array) => array.elements.get(step.parse::<usize>().ok()?),
            _ => None,
        })
    }

    /// `offset` lies inside a container, so there is at least its bracket.
    fn token_before(&self, offset: usize) -> &TokenAndRange<'a> {
        &self.tokens[self.tokens.partition_point(|token| token.range.end <= offset) - 1]
    }

    fn comma_after(&self, offset: usize) -> Option<Range<usize>> {
        let next = self
            .tokens
            .iter()
            .find(|each| each.range.start >= offset && !is_comment(&each.token))?;
        (next.token == Token::Comma).then_some(next.range.start..next.range.end)
    }
}

fn is_comment(token: &Token<'_>) -> bool {
    matches!(token, Token::CommentLine(_) | Token::CommentBlock(_))
}

fn members(container: &ast::Value<'_>) -> Vec<Range<usize>> {
    match container {
        ast::Value::Object(object) => {
            object.properties.iter().map(|p| p.start()..p.end()).collect()
        }
        ast::Value::Array(array) => array.elements.iter().map(|e| e.start()..e.end()).collect(),
        _ => Vec::new(),
    }
}

fn inside(value: &ast::Value<'_>) -> Option<Range<usize>> {
    let is_container = matches!(value, ast::Value::Object(_) | ast::Value::Array(_));
    is_container.then(|| value.start() + 1..value.end() - 1)
}

pub fn line_end(text: &str) -> &'static str {
    match text.split_once('\n') {
        Some((first, _)) if first.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// `layout` is the indent of the value's first line and that of each level; `None` is one line.
fn render(value: &Value, layout: Option<(&str, &str)>, line_end: &str) -> String {
    let Some((indent, unit)) = layout else { return value.to_string() };
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(unit.as_bytes());
    let written = value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter));
    written.expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).replace('\n', &format!("{line_end}{indent}"))
}
