//! How a caller names a symbol. Pure.

use std::fmt;

use lsphook_model::finding::Point;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    /// Where to look; without it, the whole workspace.
    pub file: Option<AbsPath>,
    /// The line of `file` to look in.
    pub line: Option<u32>,
    pub target: Target,
}

impl Subject {
    /// Whether the caller means one mention, and not only the symbol.
    pub(super) fn is_placed(&self) -> bool {
        matches!(self.target, Target::At(_)) || self.line.is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Name { qualifiers: Vec<String>, name: String },
    At(Point),
}

impl Target {
    /// The error is for the user.
    pub fn parse(text: &str) -> Result<Self, String> {
        let is_number = |part: &str| part.parse::<i64>().is_ok();
        if text.split(':').all(is_number) {
            let from_one = |part: &str| part.parse().ok().filter(|&number| number > 0);
            let point = text.split_once(':').and_then(|(line, column)| {
                Some(Point { line: from_one(line)?, column: from_one(column)? })
            });
            let hint = || format!("`{text}` is no position: give LINE:COLUMN, both counted from 1");
            return point.map(Self::At).ok_or_else(hint);
        }
        let mut qualifiers = path_of_name(text.trim().trim_end_matches("()"));
        match qualifiers.pop() {
            Some(name) if !name.contains(char::is_whitespace) => {
                Ok(Self::Name { qualifiers, name })
            }
            _ => Err(format!("`{text}` is not a name, a qualified name or LINE:COLUMN")),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(point) => write!(f, "{}:{}", point.line, point.column),
            Self::Name { qualifiers, name } => {
                for qualifier in qualifiers {
                    write!(f, "{qualifier}.")?;
                }
                f.write_str(name)
            }
        }
    }
}

/// The parts of `a.b`, `a::b`, `a->b` or `(*a[T]).b`, without type arguments.
pub(super) fn path_of_name(name: &str) -> Vec<String> {
    let mut depth = 0_u32;
    let mut bare = String::new();
    for character in name.replace("->", ".").chars() {
        match character {
            '<' | '[' => depth += 1,
            '>' | ']' if depth > 0 => depth -= 1,
            '(' | ')' | '*' | '&' => {}
            _ if depth == 0 => bare.push(character),
            _ => {}
        }
    }
    let parts = bare.split(['.', ':']).map(str::trim);
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_split_as_each_language_writes_them() {
        for text in ["Foo.bar", "Foo::bar", "(*Foo).bar", "Foo<T>::bar()", "Foo->bar"] {
            assert_eq!(Target::parse(text).unwrap().to_string(), "Foo.bar", "{text}");
        }
    }

    #[test]
    fn positions_count_from_one() {
        assert_eq!(Target::parse("3:7"), Ok(Target::At(Point { line: 3, column: 7 })));
        for text in ["0:1", "1:0", "-1:2", "3", "1:2:3", "", "two words"] {
            assert!(Target::parse(text).is_err(), "{text}");
        }
    }
}
