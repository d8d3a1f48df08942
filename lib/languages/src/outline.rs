//! The declarations around a line. They are found by indentation, which all code has in practice.

use std::path::Path;

use lsphook_model::text::{Text, margin};

use super::{Language, Syntax};

/// How far a line's enclosing declarations are sought, which keeps a large edit's cost in step with it.
const SEARCHED_LINES: usize = 400;

/// Whether the line lies in a function's body.
pub fn is_in_body(file: &Path, text: &Text, line: u32) -> bool {
    let syntax = Language::of_file(file).syntax;
    let is_whole_function =
        text.line(line).split_once('{').is_some_and(|(head, _)| head.trim_end().ends_with(')'));
    is_whole_function
        || headers(text, line, syntax).iter().any(|header| syntax.opens_body(&header.text))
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
        below.take(SEARCHED_LINES).take_while(move |line| {
            margin(line).len() > depth
                || line.trim().is_empty()
                || line.trim_start().starts_with(')')
        })
    }
}

/// The lines that enclose this one, outermost first. One that spans several lines is joined.
pub fn headers(text: &Text, number: u32, syntax: &dyn Syntax) -> Vec<Header> {
    let (mut depth, mut headers) = (margin(text.line(number)).len(), Vec::new());
    let (mut tail, comment) = (String::new(), format!(" {}", syntax.comment_start()));
    // The end of a long signature belongs to its start.
    depth += usize::from(text.line(number).trim_start().starts_with(')'));
    for above in (1..number).rev().take(SEARCHED_LINES) {
        let line = text.line(above);
        if depth == 0 {
            break;
        }
        if margin(line).len() >= depth || syntax.is_comment(line) || syntax.is_directive(line) {
            continue;
        }
        let code = line.split(&comment).next().unwrap_or(line).trim();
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
