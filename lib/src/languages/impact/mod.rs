//! Which other files a change may break, judged from text alone. Too many is only slower; too few
//! is a missed error, so every guess here leans to more.

mod graph;
mod imports;
mod outline;
mod reach;

use std::path::Path;

pub use graph::Graph;
pub use imports::module_name;
pub use outline::is_in_body;
pub use reach::{Reach, mentions};

/// The languages whose imports we read. For the rest, the checker covers the whole project or
/// dependents are found by the names that they mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Python,
    JavaScript,
    C,
}

impl Family {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()? {
            "py" | "pyi" => Self::Python,
            "ts" | "tsx" | "mts" | "cts" | "js" | "jsx" | "mjs" | "cjs" | "vue" | "svelte"
            | "json" => Self::JavaScript,
            "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "inc" | "inl" | "ipp"
            | "tpp" | "def" | "m" | "mm" | "cu" | "cuh" => Self::C,
            _ => return None,
        })
    }
}

/// A C or C++ file that is compiled by itself, and is no other's input.
pub fn is_translation_unit(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ["c", "cc", "cpp", "cxx", "m", "mm"].iter().any(|unit| ending == *unit)
    })
}

/// A C or C++ file that others include.
pub fn is_header(path: &Path) -> bool {
    Family::of(path) == Some(Family::C) && !is_translation_unit(path)
}
