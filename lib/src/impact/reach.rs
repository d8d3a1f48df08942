//! What one edit shows to other files: the names whose declarations it changed. Declarations are
//! found by indentation, which every language has in practice.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use memchr::memmem;

use super::Family;
use crate::text::{LineHashes, LineMap, Text, is_word_character, words};

/// Words that never name what a line declares.
const KEYWORDS: &[&str] = &[
    "abstract",
    "as",
    "async",
    "auto",
    "bool",
    "char",
    "class",
    "const",
    "constexpr",
    "crate",
    "declare",
    "def",
    "default",
    "define",
    "double",
    "else",
    "enum",
    "export",
    "extends",
    "extern",
    "final",
    "float",
    "fn",
    "for",
    "from",
    "func",
    "function",
    "get",
    "if",
    "impl",
    "implements",
    "import",
    "inline",
    "int",
    "interface",
    "let",
    "local",
    "long",
    "mod",
    "mut",
    "namespace",
    "override",
    "pass",
    "private",
    "protected",
    "pub",
    "public",
    "readonly",
    "return",
    "self",
    "set",
    "short",
    "signed",
    "static",
    "struct",
    "this",
    "trait",
    "type",
    "typedef",
    "union",
    "unsafe",
    "unsigned",
    "use",
    "var",
    "virtual",
    "void",
];
const CONTAINERS: &[&str] =
    &["class", "enum", "impl", "interface", "mod", "namespace", "struct", "trait", "type"];
/// An edit of more lines than this is taken to change everything.
const MOST_LINES: usize = 2_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// Something other than comments and blank lines changed.
    pub code: bool,
    pub names: BTreeSet<String>,
    /// A declaration that was there before is changed or gone, or a type has a new member.
    pub alters: bool,
    /// Any importer may be touched, whatever it mentions.
    pub importers: bool,
    /// Other files can use its names without importing it.
    pub global: bool,
}

impl Reach {
    pub fn everything() -> Self {
        Self { code: true, names: BTreeSet::new(), alters: true, importers: true, global: false }
    }

    pub fn of(file: &Path, old: &Text, new: &Text) -> Self {
        let map =
            LineMap::between(&LineHashes::exact(old.lines()), &LineHashes::exact(new.lines()));
        let lines: usize = map.hunks().iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum();
        let ending = file.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
        if lines > MOST_LINES || ending == "json" {
            return Self::everything();
        }
        let syntax = Syntax { family: Family::of(file), ending };
        let global = syntax.family == Some(Family::JavaScript)
            && [old, new].into_iter().any(is_global_script);
        let mut reach = Self { global, ..Self::default() };
        for hunk in map.hunks() {
            let kept: BTreeSet<_> =
                hunk.new.clone().flat_map(|number| words(new.line(number))).collect();
            reach.read(&syntax, old, hunk.old.clone(), Some(&kept));
            reach.read(&syntax, new, hunk.new.clone(), None);
        }
        reach
    }

    /// `kept` is given for removed lines: the words of those that replace them.
    fn read(
        &mut self,
        syntax: &Syntax,
        text: &Text,
        lines: Range<u32>,
        kept: Option<&BTreeSet<&str>>,
    ) {
        for number in lines.clone().filter(|&number| !syntax.is_comment(text.line(number))) {
            self.code = true;
            let line = text.line(number).trim();
            let headers = headers(text, number, syntax);
            // Within a declaration that is new as a whole, only its name matters.
            let is_old = kept.is_some()
                || headers.first().is_some_and(|header| !lines.contains(&header.line));
            if let Some(function) = headers.iter().find(|header| syntax.opens_body(&header.text)) {
                let sets_member = ["self.", "cls.", "this.", "global "]
                    .iter()
                    .any(|start| line.starts_with(start))
                    && syntax.infers_members(line);
                if sets_member {
                    self.declare(line, is_old);
                }
                if !syntax.states_result(&function.text) {
                    self.declare(&function.text, is_old);
                }
                continue;
            }
            let outermost = headers.first().map_or(line, |header| &header.text);
            if is_listing(outermost) {
                let gone = |word: &&str| {
                    kept.map_or(
                        outermost.starts_with("export")
                            || syntax.family == Some(Family::Python)
                                && words(outermost).next() == Some("__all__"),
                        |kept| !kept.contains(word),
                    )
                };
                self.names.extend(
                    words(line)
                        .filter(gone)
                        .filter(|word| !KEYWORDS.contains(word))
                        .map(str::to_owned),
                );
                self.alters |= kept.is_some();
                self.importers |= line.contains('*')
                    || (kept.is_some() && line.contains("from"))
                    || line.starts_with('#');
                continue;
            }
            let decorated = (number..=text.line_count()).map(|number| text.line(number).trim());
            self.declare(
                decorated
                    .take(20)
                    .find(|line| !line.starts_with('@') && !line.starts_with("#["))
                    .unwrap_or(line),
                is_old,
            );
            headers.iter().for_each(|header| self.declare(&header.text, is_old));
            // A directive or a comment's edge can switch any amount of code on or off.
            self.importers |= line.starts_with("#if")
                || line.starts_with("#e")
                || line.contains("/*") != line.contains("*/")
                    && !line.starts_with("/**")
                    && !line.starts_with('*');
            self.importers |= line.starts_with("* @") && syntax.ending.contains("js");
        }
    }

    fn declare(&mut self, line: &str, alters: bool) {
        if line.starts_with('*') || line.starts_with("/**") {
            return;
        }
        self.alters |= alters;
        self.importers |= ["export default", "export =", "module.exports"]
            .iter()
            .any(|start| line.starts_with(start));
        // A Go method's name comes after its receiver.
        let line = line
            .strip_prefix("func (")
            .and_then(|rest| rest.split_once(')'))
            .map_or(line, |(_, rest)| rest);
        let named = line.split(['(', '=', ':', ';', '{', '[', '<', ',']).map(|part| {
            words(part)
                .filter(|word| {
                    !KEYWORDS.contains(word)
                        && !word.starts_with(|first: char| first.is_ascii_digit())
                })
                .collect::<Vec<_>>()
        });
        if let Some(head) = named.take(3).find(|head| !head.is_empty()) {
            self.names.extend([head[0], head[head.len() - 1]].map(str::to_owned));
        }
    }
}

struct Syntax<'a> {
    family: Option<Family>,
    ending: &'a str,
}

impl Syntax<'_> {
    fn is_comment(&self, line: &str) -> bool {
        let line = line.trim();
        let directs = ["//go:", "// +build", "/// <"].iter().any(|start| line.starts_with(start));
        let block = line.starts_with("/*")
            && line.find("*/") == line.len().checked_sub(2)
            && !line.contains('@');
        match self.family {
            Some(Family::Python) => line.is_empty() || line.starts_with('#'),
            _ => line.is_empty() || (line.starts_with("//") && !directs) || block,
        }
    }

    fn opens_body(&self, header: &str) -> bool {
        let before_parameters = header.split('(').next().unwrap_or_default();
        match self.family {
            Some(Family::Python) => {
                words(before_parameters).any(|word| word == "def") && header.ends_with(':')
            }
            _ => {
                let is_container = words(before_parameters).any(|word| CONTAINERS.contains(&word));
                let opens =
                    header.ends_with('{') && !header.ends_with("({") && !header.ends_with(": {");
                header.contains('(')
                    && header.matches('(').count() == header.matches(')').count()
                    && opens
                    && !is_container
            }
        }
    }

    /// Whether callers see the same function whatever its body does.
    fn states_result(&self, header: &str) -> bool {
        let after_parameters = header.rsplit(')').next().unwrap_or_default().trim_start();
        match self.family {
            Some(Family::Python) => header.contains("->") || header.contains("def __init__("),
            Some(Family::JavaScript) => {
                after_parameters.starts_with(':') || header.contains("constructor(")
            }
            Some(Family::C) => {
                !words(header).any(|word| ["auto", "constexpr", "template"].contains(&word))
                    && self.ending != "hpp"
            }
            None => matches!(self.ending, "go" | "rs" | "java") && !header.contains("impl "),
        }
    }

    fn infers_members(&self, line: &str) -> bool {
        let declares = line.starts_with("global ")
            || line.split('(').next().is_some_and(|target| target.contains(['=', ':']));
        declares && (self.family == Some(Family::Python) || self.ending.contains("js"))
    }
}

fn is_global_script(text: &Text) -> bool {
    let is_modular = |line: &str| {
        line.starts_with("import ")
            || line.starts_with("export ")
            || line.contains("module.exports")
    };
    let declares = |what| text.as_str().contains(what);
    !text.as_str().is_empty()
        && (!text.lines().any(is_modular)
            || declares("declare global")
            || declares("declare module"))
}

/// Whether the line lies in a function's body.
pub fn is_in_body(file: &Path, text: &Text, line: u32) -> bool {
    let syntax = Syntax { family: Family::of(file), ending: "" };
    let is_whole_function =
        text.line(line).split_once('{').is_some_and(|(head, _)| head.trim_end().ends_with(')'));
    is_whole_function
        || headers(text, line, &syntax).iter().any(|header| syntax.opens_body(&header.text))
}

/// A line that passes on names declared elsewhere.
fn is_listing(line: &str) -> bool {
    const STARTS: &[&str] = &[
        "import ",
        "from ",
        "export {",
        "export type {",
        "export *",
        "use ",
        "pub use ",
        "#include",
        "__all__",
    ];
    STARTS.iter().any(|start| line.starts_with(start))
}

struct Header {
    line: u32,
    text: String,
}

/// The lines that enclose this one, outermost first. One that spans several lines is joined.
fn headers(text: &Text, number: u32, syntax: &Syntax) -> Vec<Header> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut depth, mut headers) = (indent(text.line(number)), Vec::new());
    let mut tail = String::new();
    // The end of a long signature belongs to its start.
    depth += usize::from(text.line(number).trim_start().starts_with(')'));
    for above in (1..number).rev() {
        let line = text.line(above);
        if depth == 0 {
            break;
        }
        let is_directive =
            syntax.family == Some(Family::C) && line.starts_with('#') && !line.ends_with('\\');
        if indent(line) >= depth || syntax.is_comment(line) || is_directive {
            continue;
        }
        let code = match syntax.family {
            Some(Family::Python) => line.split(" #").next(),
            _ => line.split(" //").next(),
        };
        let code = code.unwrap_or(line).trim();
        tail.insert_str(0, code);
        let continues = code.starts_with([')', ']', '>']) || code == "{" || code == "where";
        depth = indent(line) + usize::from(continues);
        if !continues {
            headers.push(Header { line: above, text: std::mem::take(&mut tail) });
        }
    }
    headers.reverse();
    headers
}

/// Whether `name` stands in `text` as a whole word.
pub fn mentions(text: &str, name: &str) -> bool {
    memmem::find_iter(text.as_bytes(), name).any(|at| {
        !text[..at].ends_with(is_word_character)
            && !text[at + name.len()..].starts_with(is_word_character)
    })
}
