//! What one edit shows to other files: the names whose declarations it changed.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use lsphook_model::text::{LineHashes, LineMap, Text, is_word_character, words};
use memchr::memmem;

use super::outline::{Header, headers, is_listing};
use super::{Language, Syntax};

/// Words that never name what a line declares.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "auto", "bool", "char", "class", "const", "constexpr", "crate",
    "declare", "def", "default", "define", "double", "else", "enum", "export", "extends", "extern",
    "final", "float", "fn", "for", "from", "func", "function", "get", "if", "impl", "implements",
    "import", "inline", "int", "interface", "let", "local", "long", "mod", "mut", "namespace",
    "override", "pass", "private", "protected", "pub", "public", "readonly", "return", "self",
    "set", "short", "signed", "static", "struct", "this", "trait", "type", "typedef", "union",
    "unsafe", "unsigned", "use", "var", "virtual", "void",
];
/// An edit of more lines than this is taken to change everything.
const MOST_LINES: usize = 2_000;
const DECORATOR_LINES: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// Something other than comments and blank lines changed.
    pub code: bool,
    pub names: BTreeSet<String>,
    /// Something that other files could already use may now be different.
    pub alters: bool,
    /// Any importer may be touched, whatever it mentions.
    pub importers: bool,
    /// Other files can use its names without importing it.
    pub global: bool,
    /// It changed test code, which is compiled apart.
    pub tests: bool,
}

/// One line that an edit removed or added.
struct Line<'a> {
    file: &'a Path,
    text: &'a Text,
    number: u32,
    headers: Vec<Header>,
    /// For a removed line, the words of those that replace it.
    kept: Option<&'a BTreeSet<&'a str>>,
    /// It is part of a declaration that was there before the edit.
    is_old: bool,
    /// Where it stands, code was removed that other code may depend on.
    displaces: bool,
}

impl Line<'_> {
    fn code(&self) -> &str {
        self.text.line(self.number).trim()
    }

    fn infers_members(&self) -> bool {
        Language::of_file(self.file).syntax.infers_members(self.file)
    }

    /// Whether a statement near it gives a type to something that outlives its function.
    fn declares_member(&self, code: &str) -> bool {
        let is_member = ["self.", "cls.", "this."].iter().any(|start| code.starts_with(start));
        let assigns = code.split('(').next().is_some_and(|target| target.contains(['=', ':']));
        self.infers_members() && (is_member && assigns || code.starts_with("global "))
    }
}

impl Reach {
    pub fn everything() -> Self {
        Self { code: true, alters: true, importers: true, ..Self::default() }
    }

    pub fn of(file: &Path, old: &Text, new: &Text) -> Self {
        let map =
            LineMap::between(&LineHashes::exact(old.lines()), &LineHashes::exact(new.lines()));
        let size: usize = map.hunks().iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum();
        let syntax = Language::of_file(file).syntax;
        if size > MOST_LINES {
            return Self::everything();
        }
        let global = [old, new].into_iter().any(|text| syntax.is_global(file, text));
        let mut reach = Self { global, ..Self::default() };
        for hunk in map.hunks() {
            let kept = hunk.new.clone().flat_map(|number| words(new.line(number))).collect();
            let displaces = hunk
                .old
                .clone()
                .map(|number| old.line(number))
                .any(|removed| !syntax.is_comment(removed) && !sets_unused_local(removed, new));
            let mut read = |text: &Text, lines: &Range<u32>, kept: Option<&BTreeSet<&str>>| {
                for number in lines.clone().filter(|&number| !syntax.is_comment(text.line(number)))
                {
                    let headers = headers(text, number, syntax);
                    let is_old = kept.is_some()
                        || headers.first().is_some_and(|header| !lines.contains(&header.line));
                    let line = Line { file, text, number, headers, kept, is_old, displaces };
                    reach.read(syntax, &line);
                }
            };
            read(old, &hunk.old, Some(&kept));
            read(new, &hunk.new, None);
        }
        reach
    }

    fn read(&mut self, syntax: &dyn Syntax, line: &Line) {
        self.code = true;
        let code = line.headers.iter().map(|header| &*header.text).chain([line.code()]);
        if syntax.is_private(line.file, &Vec::from_iter(code)) {
            return;
        }
        let starts = || line.headers.iter().map(|header| header.line).chain([line.number]);
        self.tests |= starts().any(|start| syntax.is_test(line.text, start));
        let outermost = line.headers.first().map_or(line.code(), |header| &header.text);
        match line.headers.iter().find(|header| syntax.opens_body(&header.text)) {
            Some(function) => self.read_statement(syntax, line, function),
            None if is_listing(outermost) => self.read_listing(line, outermost),
            None => self.read_declaration(syntax, line),
        }
    }

    /// A body shows only through what is inferred from it: a result, or the type of a member.
    fn read_statement(&mut self, syntax: &dyn Syntax, line: &Line, function: &Header) {
        if line.declares_member(line.code()) {
            self.declare(syntax, line.code(), line.is_old);
        }
        let infers_result = !syntax.states_result(&function.text);
        let gives_result = words(line.code()).any(|word| ["return", "yield"].contains(&word));
        if infers_result && (gives_result || line.displaces) {
            self.declare(syntax, &function.text, line.is_old);
        }
        let feeds_member =
            || function.body(line.text).any(|statement| line.declares_member(statement.trim()));
        self.alters |= line.is_old && (infers_result || feeds_member());
    }

    fn read_listing(&mut self, line: &Line, opening: &str) {
        let (code, is_removed) = (line.code(), line.kept.is_some());
        let exports = opening.starts_with("export") || opening.starts_with("__all__");
        let matters = |word: &&str| {
            line.kept.map_or(exports, |kept| !kept.contains(word)) && !KEYWORDS.contains(word)
        };
        self.names.extend(words(code).filter(matters).map(str::to_owned));
        self.alters |= is_removed;
        self.importers |=
            code.contains('*') || code.starts_with('#') || (is_removed && code.contains("from"));
    }

    fn read_declaration(&mut self, syntax: &dyn Syntax, line: &Line) {
        let code = line.code();
        let below =
            (line.number..=line.text.line_count()).map(|number| line.text.line(number).trim());
        let undecorated = below
            .take(DECORATOR_LINES)
            .find(|code| !code.starts_with('@') && !code.starts_with("#["));
        self.declare(syntax, undecorated.unwrap_or(code), line.is_old || undecorated != Some(code));
        line.headers.iter().for_each(|header| self.declare(syntax, &header.text, line.is_old));
        self.importers |= syntax.is_used_whole(line.file);
        // A directive or a comment's edge can switch any amount of code on or off.
        let is_documentation = code.starts_with("/**") || code.starts_with('*');
        let is_edge = code.contains("/*") != code.contains("*/") && !is_documentation;
        let is_type_comment = is_documentation && code.contains('@') && line.infers_members();
        self.importers |=
            code.starts_with("#if") || code.starts_with("#e") || is_edge || is_type_comment;
    }

    fn declare(&mut self, syntax: &dyn Syntax, code: &str, alters: bool) {
        if code.starts_with('*') || code.starts_with("/**") {
            return;
        }
        self.alters |= alters;
        self.importers |= ["export default", "export =", "module.exports"]
            .iter()
            .any(|start| code.starts_with(start));

        let is_name = |word: &&str| {
            !KEYWORDS.contains(word) && !word.starts_with(|first: char| first.is_ascii_digit())
        };
        let parts =
            syntax.without_receiver(code).split(['(', '=', ':', ';', '{', '[', '<', ',']).take(3);
        let mut heads = parts.map(|part| words(part).filter(is_name).collect::<Vec<_>>());
        // The name is first in `class A extends B`, and last in `Size area(`.
        if let Some(head) = heads.find(|head| !head.is_empty()) {
            self.names.extend([head[0], head[head.len() - 1]].map(str::to_owned));
        }
    }
}

/// Whether the line sets one variable, which `text` does not mention.
fn sets_unused_local(line: &str, text: &Text) -> bool {
    let Some((target, _)) = line.split_once(" = ") else { return false };
    let names = Vec::from_iter(target.split_whitespace().filter(|word| !KEYWORDS.contains(word)));
    matches!(names[..], [name] if name.chars().all(is_word_character) && !mentions(text.as_str(), name))
}

/// Whether `name` stands in `text` as a whole word.
pub fn mentions(text: &str, name: &str) -> bool {
    memmem::find_iter(text.as_bytes(), name).any(|at| {
        !text[..at].ends_with(is_word_character)
            && !text[at + name.len()..].starts_with(is_word_character)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_statement_reaches_the_users_of_an_inferred_result_unless_it_was_unused() {
        let reaches = |removed: &str| {
            let function =
                |body| format!("export function size(box) {{\n{body}  return box;\n}}\n");
            let [old, new] = [format!("  {removed}\n"), String::new()].map(function).map(Text::new);
            Reach::of(Path::new("a.ts"), &old, &new).names.contains("size")
        };
        assert!(!reaches("const spare = box.width;"));
        assert!(reaches("box = box.inner;"));
        assert!(reaches("box.depth = 1;"));
        assert!(reaches("if (!box) throw new Error();"));
    }

    #[test]
    fn only_a_components_surface_reaches_its_users() {
        let component =
            "<script setup>\nconst count = 1\ndefineProps({\n  size: Number,\n})\n</script>\n";
        let reach = |old, new| {
            let [old, new] = [component.into(), component.replace(old, new)].map(Text::new);
            Reach::of(Path::new("Box.vue"), &old, &new)
        };
        assert_eq!(reach("<script", "<!-- A box. -->\n<script"), Reach::default());
        assert_eq!(reach("count = 1", "total = 2"), Reach { code: true, ..Reach::default() });
        assert!(reach("size: Number", "size: String").names.contains("size"));
        assert!(reach("size: Number,", "size: Number,\n  depth: Number,").importers);
    }
}
