//! The declarations around a line. They are found by indentation, which all code has in practice.

use std::path::Path;

use lsphook_model::text::{Text, margin, words};

use super::Family;

const CONTAINERS: &[&str] =
    &["class", "enum", "impl", "interface", "mod", "namespace", "struct", "trait", "type"];

pub struct Syntax<'a> {
    pub family: Option<Family>,
    pub ending: &'a str,
}

impl<'a> Syntax<'a> {
    pub fn of(file: &'a Path) -> Self {
        let ending = file.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
        Self { family: Family::of(file), ending }
    }

    pub fn is_comment(&self, line: &str) -> bool {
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

    pub fn opens_body(&self, header: &str) -> bool {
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
    pub fn states_result(&self, header: &str) -> bool {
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

    /// Whether the statement gives a type to something that outlives its function.
    pub fn declares_member(&self, code: &str) -> bool {
        let is_member = ["self.", "cls.", "this."].iter().any(|start| code.starts_with(start));
        let assigns = code.split('(').next().is_some_and(|target| target.contains(['=', ':']));
        let infers = self.family == Some(Family::Python) || self.ending.contains("js");
        infers && (is_member && assigns || code.starts_with("global "))
    }
}

pub fn is_global_script(text: &Text) -> bool {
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
    let syntax = Syntax::of(file);
    let is_whole_function =
        text.line(line).split_once('{').is_some_and(|(head, _)| head.trim_end().ends_with(')'));
    is_whole_function
        || headers(text, line, &syntax).iter().any(|header| syntax.opens_body(&header.text))
}

/// A line that passes on names declared elsewhere.
pub fn is_listing(line: &str) -> bool {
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

pub struct Header {
    pub line: u32,
    pub text: String,
}

impl Header {
    pub fn body<'a>(&self, text: &'a Text) -> impl Iterator<Item = &'a str> {
        let depth = margin(text.line(self.line)).len();
        let below = (self.line + 1..=text.line_count()).map(|number| text.line(number));
        below.take_while(move |line| {
            margin(line).len() > depth
                || line.trim().is_empty()
                || line.trim_start().starts_with(')')
        })
    }
}

/// The lines that enclose this one, outermost first. One that spans several lines is joined.
pub fn headers(text: &Text, number: u32, syntax: &Syntax) -> Vec<Header> {
    let (mut depth, mut headers) = (margin(text.line(number)).len(), Vec::new());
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
        if margin(line).len() >= depth || syntax.is_comment(line) || is_directive {
            continue;
        }
        let code = match syntax.family {
            Some(Family::Python) => line.split(" #").next(),
            _ => line.split(" //").next(),
        };
        let code = code.unwrap_or(line).trim();
        tail.insert_str(0, code);
        let continues = code.starts_with([')', ']', '>']) || code == "{" || code == "where";
        depth = margin(line).len() + usize::from(continues);
        if !continues {
            headers.push(Header { line: above, text: std::mem::take(&mut tail) });
        }
    }
    headers.reverse();
    headers
}
