//! What can be guessed of a language from its lines. The guesses only order work, so a wrong one
//! costs time and nothing else. The defaults suit a language with braces.

use std::path::Path;

use lsphook_model::path::AbsPath;
use lsphook_model::text::{Text, words};

const CONTAINERS: &[&str] =
    &["class", "enum", "impl", "interface", "mod", "namespace", "struct", "trait", "type"];

pub trait Syntax: Sync {
    /// Whether [`Self::imported`] finds its imports. Otherwise users are found by the names in them.
    fn has_imports(&self) -> bool {
        false
    }

    /// The keys under which this file imports others.
    fn imported(&self, _file: &AbsPath, _text: &str) -> Vec<String> {
        Vec::new()
    }

    /// The keys under which others import it.
    fn provided(&self, _file: &AbsPath) -> Vec<String> {
        Vec::new()
    }

    /// For a manifest: each key, and another that it makes stand for the same file.
    fn aliases(&self, _file: &AbsPath, _text: &str) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The word by which an import names this file.
    fn module_name(&self, file: &Path) -> String {
        file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether other files can use its names without importing it.
    fn is_global(&self, _file: &Path, _text: &Text) -> bool {
        false
    }

    /// Whether its users see all that it declares at once, and need not name any of it.
    fn is_used_whole(&self, _file: &Path) -> bool {
        false
    }

    /// Whether it is compiled by itself, and is no other file's input.
    fn is_unit(&self, _file: &Path) -> bool {
        false
    }

    /// What stands in for a file that was not there, as an open document cannot be absent.
    fn absent_text(&self) -> &'static str {
        ""
    }

    fn comment_start(&self) -> &'static str {
        "//"
    }

    /// A blank line counts too, and a comment that directs a tool does not.
    fn is_comment(&self, line: &str) -> bool {
        let line = line.trim();
        let is_between = |start, end: &str| {
            line.starts_with(start) && line.find(end) == line.len().checked_sub(end.len())
        };
        line.is_empty()
            || (is_between("/*", "*/") && !line.contains('@'))
            || is_between("<!--", "-->")
            || (line.starts_with(self.comment_start()) && !self.is_directive(line))
    }

    /// A line for a tool or a preprocessor. It encloses nothing, however it is indented.
    fn is_directive(&self, _line: &str) -> bool {
        false
    }

    fn opens_body(&self, header: &str) -> bool {
        let before_parameters = header.split('(').next().unwrap_or_default();
        let is_container = words(before_parameters).any(|word| CONTAINERS.contains(&word));
        let opens = header.ends_with('{') && !header.ends_with("({") && !header.ends_with(": {");
        header.contains('(')
            && header.matches('(').count() == header.matches(')').count()
            && opens
            && !is_container
    }

    /// Whether callers see the same function whatever its body does.
    fn states_result(&self, _header: &str) -> bool {
        false
    }

    /// Whether a statement in a function can give a type to something that outlives it.
    fn infers_members(&self, _file: &Path) -> bool {
        false
    }

    /// Whether no other file can see a line. `code` has it, and the lines that enclose it.
    fn is_private(&self, _file: &Path, _code: &[&str]) -> bool {
        false
    }

    /// Whether the declaration that starts on this line is compiled apart, for tests.
    fn is_test(&self, _text: &Text, _line: u32) -> bool {
        false
    }

    /// A declaration, less whatever comes before its name and could pass for it.
    fn without_receiver<'a>(&self, code: &'a str) -> &'a str {
        code
    }
}
