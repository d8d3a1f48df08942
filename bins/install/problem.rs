//! What keeps our hooks from running as they should, and what the user can do about it.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Problem {
    pub kind: Kind,
    pub cause: String,
    pub remedy: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.cause, self.remedy)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// We or the harness cannot parse a settings file.
    Unreadable,
    /// Some of our hooks are missing, or differ from what an install writes.
    Incomplete,
    MissingBinary,
    Disabled,
    /// Droid runs another file's hooks for the event.
    Shadowed,
    Untrusted,
    /// The only kind that keeps no hook from running: something else does the same work.
    Doubled,
}
