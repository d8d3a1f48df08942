//! Errors and warnings, free of any protocol. Lines and columns count characters from 1.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::path::AbsPath;
use crate::plain::excerpt;
use crate::text::Text;

/// The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
    Hint,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
            Self::Hint => "hint",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Point {
    pub line: u32,
    pub column: u32,
}

/// How far a checker must get to see a finding. An error hides the findings of later stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    /// Syntax and imports.
    Parse,
    Type,
    /// Checks that run only on well-typed code, such as Rust's borrow checker.
    Flow,
    Lint,
    /// A formatter would change the file. A file has one such finding, at 1:1. The title of its
    /// first fix is the shell command that formats it, with `{files}` in place of the files.
    Format,
}

/// One finding in a file that the holder knows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub start: Point,
    pub end: Point,
    pub severity: Severity,
    pub message: String,
    /// The source line.
    pub text: String,
    pub source: String,
    pub code: String,
    pub stage: Stage,
    /// The compilation unit, for checkers that skip the units after one that fails.
    pub unit: String,
    pub related: Vec<Related>,
    pub fixes: Vec<Fix>,
}

impl Finding {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// With its source line taken from `text`.
    pub fn quoting(self, text: &Text) -> Self {
        Self { text: excerpt(text.line(self.start.line), self.start.column), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Related {
    pub file: AbsPath,
    pub at: Point,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Splice>,
}

/// Puts `text` in place of what lies from `start` up to `end`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Splice {
    pub file: AbsPath,
    pub start: Point,
    pub end: Point,
    pub text: String,
}

/// A finding as `--json` gives it. The field names are public.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub severity: Severity,
    pub message: String,
    /// The source line.
    pub text: String,
    pub code: Option<String>,
    pub source: String,
    pub related: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub message: String,
}

/// Stays the same for as long as a finding stands, wherever its line moves.
pub type FindingId = u64;

/// Whatever gives findings, as a report knows it.
pub trait Source {
    fn name(&self) -> &str;

    /// What the finding means, where another source has its own code for the same.
    fn meaning(&self, finding: &Finding) -> Option<String>;
}

impl<T: Source> Source for std::sync::Arc<T> {
    fn name(&self) -> &str {
        T::name(self)
    }

    fn meaning(&self, finding: &Finding) -> Option<String> {
        T::meaning(self, finding)
    }
}

impl<T: Source> Source for &T {
    fn name(&self) -> &str {
        T::name(self)
    }

    fn meaning(&self, finding: &Finding) -> Option<String> {
        T::meaning(self, finding)
    }
}

/// The meaning of a finding that only repeats, in a file that includes another, an error of that
/// other file. Its first related place is the error itself.
pub const ECHO: &str = "echo";

/// The meaning of an error that a linter passes on from the compiler, which another check gives in
/// full. It is never told, and only shows that the linter's own findings may be hidden.
pub const SECONDHAND: &str = "secondhand";

/// What a finding says, less the parts that change while the fault stays: a spelling suggestion,
/// the explanation below the first line, the members of a type that has no name, the order of a
/// union, the line numbers of other places, and a linter's counts, as in "too many branches (14 > 12)".
pub fn gist(finding: &Finding) -> String {
    let first = without_members(finding.message.lines().next().unwrap_or_default());
    let first = with_sorted_unions(&first);
    let end = first
        .find("id you mean")
        .map_or(first.len(), |at| first.floor_char_boundary(at.saturating_sub(1)));
    let words = first[..end].trim_end_matches("(fix available)");
    let before_number: &[&str] =
        if finding.stage == Stage::Lint { &[" ", "(", ":"] } else { &["line ", "cell ", ":"] };
    let mut gist = String::with_capacity(end);
    for character in words.trim_end_matches("(fixes available)").chars() {
        let is_number =
            character.is_ascii_digit() && before_number.iter().any(|ending| gist.ends_with(ending));
        if !is_number {
            gist.push(character);
        }
    }
    gist.truncate(gist.trim_end_matches([' ', '.', ';', ',']).len());
    gist
}

/// Empties each quotation that spells out a type, as `'{ size: number; }'` does.
fn without_members(message: &str) -> Cow<'_, str> {
    if !message.contains('{') {
        return message.into();
    }
    let is_spelled_out = |piece: &str| piece.contains("{ ") && piece.ends_with('\'');
    let pieces = message.split_inclusive('\'').enumerate();
    pieces
        .map(|(at, piece)| if at % 2 == 1 && is_spelled_out(piece) { "'" } else { piece })
        .collect()
}

/// TypeScript orders a union by when it first met each member, which depends on what it read before.
fn with_sorted_unions(message: &str) -> Cow<'_, str> {
    if !message.contains(" | ") {
        return message.into();
    }
    let mut pieces = Vec::new();
    for (at, piece) in message.split('\'').enumerate() {
        if at % 2 == 0 || !piece.contains(" | ") {
            pieces.push(piece.to_owned());
            continue;
        }
        // A union may lie within another type, as in `Set<"a" | "b">`.
        let mut words = Vec::from_iter(piece.split([' ', '<', '>', '(', ')', '[', ']', ',', ';']));
        words.retain(|word| !word.is_empty());
        words.sort_unstable();
        pieces.push(words.join(" "));
    }
    pieces.join("'").into()
}

#[cfg(test)]
mod tests {
    use super::with_sorted_unions;

    #[test]
    fn a_union_is_the_same_in_any_order() {
        let of = |union: &str| {
            with_sorted_unions(&format!("Type 'string' is not assignable to '{union}'."))
                .into_owned()
        };
        assert_eq!(of(r#""a" | "b" | undefined"#), of(r#""b" | "a" | undefined"#));
        assert_eq!(of("Set<1 | 2>"), of("Set<2 | 1>"));
        assert_ne!(of("1 | 2"), of("1 | 3"));
    }
}
