//! YAML as a tree whose nodes know their file and line. Scalars stay text, so that a revision
//! such as `12e4567` or a version such as `3.10` is not taken for a number.

use std::collections::HashMap;
use std::ops::Index;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use crate::plan::Source;

/// With its aliases expanded. It stops a file whose aliases multiply.
const MOST_NODES: usize = 2_000_000;
const DEEPEST: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Node {
    content: Content,
    file: Option<Arc<Path>>,
    line: u32,
    size: usize,
    /// It has GitLab's tag `!reference`.
    pub is_reference: bool,
}

#[derive(Clone, Debug, Default)]
enum Content {
    #[default]
    Null,
    Text {
        text: Arc<str>,
        is_plain: bool,
    },
    List(Arc<[Node]>),
    Map(Arc<[(String, Node)]>),
}

static NULL: Node =
    Node { content: Content::Null, file: None, line: 1, size: 0, is_reference: false };

/// A list or a map whose end has not come yet.
struct Open {
    node: Node,
    is_map: bool,
    anchor: usize,
    children: Vec<Node>,
}

/// Gives the documents, or the line and the message of the first error.
pub fn parse(text: &str, file: &Path) -> Result<Vec<Node>, (u32, String)> {
    let file: Arc<Path> = file.into();
    let mut documents = Vec::new();
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    let mut open: Vec<Open> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| (error.marker().line() as u32, error.info()))?;
        let line = span.start.line() as u32;
        let mut node = Node { file: Some(file.clone()), line, size: 1, ..Node::default() };
        let mut anchor = 0;
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                if !(is_plain && matches!(&*value, "" | "~" | "null")) {
                    node.content = Content::Text { text: (*value).into(), is_plain };
                }
                anchor = anchor_id;
            }
            Event::Alias { anchor_id, .. } => {
                node = anchors.get(&anchor_id).cloned().unwrap_or_default();
            }
            Event::SequenceStart { anchor_id, tag, .. } => {
                node.is_reference = tag.is_some_and(|tag| tag.suffix() == "reference");
                open.push(Open { node, is_map: false, anchor: anchor_id, children: Vec::new() });
                continue;
            }
            Event::MappingStart { anchor_id, .. } => {
                open.push(Open { node, is_map: true, anchor: anchor_id, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(ended) = open.pop() else { continue };
                anchor = ended.anchor;
                node = ended.close();
            }
            _ => continue,
        }
        if node.size > MOST_NODES || open.len() > DEEPEST {
            return Err((line, "it is too large or too deep with its aliases expanded".into()));
        }
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None => documents.push(node),
        }
    }
    Ok(documents)
}

impl Open {
    fn close(self) -> Node {
        let size = 1 + self.children.iter().map(|child| child.size).sum::<usize>();
        if !self.is_map {
            return Node { content: Content::List(self.children.into()), size, ..self.node };
        }
        let mut entries = Vec::new();
        let mut inherited = Vec::new();
        for pair in self.children.chunks_exact(2) {
            if pair[0].text() == "<<" {
                inherited.extend(pair[1].items().iter().flat_map(Node::entries));
            } else {
                entries.retain(|(key, _)| key != pair[0].text());
                entries.push((pair[0].text().to_owned(), pair[1].clone()));
            }
        }
        for entry in inherited {
            if entries.iter().all(|(key, _)| *key != entry.0) {
                entries.push(entry.clone());
            }
        }
        Node { content: Content::Map(entries.into()), size, ..self.node }
    }
}

impl Index<&str> for Node {
    type Output = Node;

    /// Null for a key that is missing.
    fn index(&self, key: &str) -> &Node {
        self.entries().iter().find(|(name, _)| name == key).map_or(&NULL, |(_, value)| value)
    }
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.content, Content::List(_))
    }

    pub fn is_true(&self) -> bool {
        self.text().eq_ignore_ascii_case("true")
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries().iter().any(|(name, _)| name == key)
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text { text, .. } => Some(text),
            _ => None,
        }
    }

    /// Empty for what is no scalar.
    pub fn text(&self) -> &str {
        self.as_text().unwrap_or("")
    }

    /// The items of a list. Any other value but null counts as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::Null => &[],
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn texts(&self) -> Vec<String> {
        self.items().iter().filter_map(Node::as_text).map(str::to_owned).collect()
    }

    pub fn entries(&self) -> &[(String, Node)] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The entries that are scalars.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        let entries = self.entries().iter();
        entries.filter_map(|(name, value)| Some((name.clone(), value.as_text()?.to_owned())))
    }

    /// This node, or `other` if it is null.
    pub fn or<'a>(&'a self, other: &'a Node) -> &'a Node {
        if self.is_null() { other } else { self }
    }

    pub fn source(&self) -> Source {
        Source { file: self.file.as_deref().unwrap_or(Path::new("")).to_owned(), line: self.line }
    }

    /// A plain scalar becomes a number or a boolean where that loses nothing.
    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Null => Value::Null,
            Content::Text { text, is_plain } => {
                let typed = serde_json::from_str::<Value>(text).ok();
                let is_exact = |value: &Value| *is_plain && value.to_string().as_str() == &**text;
                typed.filter(is_exact).unwrap_or_else(|| Value::from(&**text))
            }
            Content::List(items) => items.iter().map(Node::to_json).collect(),
            Content::Map(entries) => {
                entries.iter().map(|(key, value)| (key.clone(), value.to_json())).collect()
            }
        }
    }

    /// The same tree from another format. `line_of` places each table.
    pub fn from_json(value: &Value, file: &Path, line_of: &dyn Fn(&Value) -> u32) -> Node {
        let convert = |child| Node::from_json(child, file, line_of);
        let content = match value {
            Value::Null => Content::Null,
            Value::String(text) => Content::Text { text: text.as_str().into(), is_plain: false },
            Value::Array(items) => Content::List(items.iter().map(convert).collect()),
            Value::Object(table) => Content::Map(
                table.iter().map(|(key, child)| (key.clone(), convert(child))).collect(),
            ),
            other => Content::Text { text: other.to_string().into(), is_plain: true },
        };
        Node { content, file: Some(file.into()), line: line_of(value), ..Node::default() }
    }

    /// Maps are merged at every depth, and anything else in `over` replaces what is here.
    pub fn merged(&self, over: &Node) -> Node {
        if !self.is_map() || !over.is_map() {
            return over.clone();
        }
        let mut entries = self.entries().to_vec();
        for (key, value) in over.entries() {
            match entries.iter_mut().find(|(name, _)| name == key) {
                Some((_, old)) => *old = old.merged(value),
                None => entries.push((key.clone(), value.clone())),
            }
        }
        Node { content: Content::Map(entries.into()), ..over.clone() }
    }

    /// The same tree with each scalar and key rewritten.
    pub fn rewritten(&self, rewrite: &dyn Fn(&str) -> String) -> Node {
        let content = match &self.content {
            Content::Null => Content::Null,
            Content::Text { text, is_plain } => {
                Content::Text { text: rewrite(text).into(), is_plain: *is_plain }
            }
            Content::List(items) => {
                Content::List(items.iter().map(|item| item.rewritten(rewrite)).collect())
            }
            Content::Map(entries) => Content::Map(
                entries
                    .iter()
                    .map(|(key, value)| (rewrite(key), value.rewritten(rewrite)))
                    .collect(),
            ),
        };
        Node { content, ..self.clone() }
    }
}
