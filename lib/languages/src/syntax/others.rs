//! The languages that have no grammar of their own here. Their servers say what a name means, so
//! all that is needed is to tell comments and strings from code.

use std::path::Path;

use super::{Dialect, Navigation, Refactoring};
use crate::Usual;

impl Navigation for Usual {}
impl Refactoring for Usual {}

/// A shell's strings are full of uses.
static SHELL: Dialect = Dialect { line_comment: Some("#"), ..Dialect::UNKNOWN };
static DASH_COMMENTS: Dialect = Dialect { line_comment: Some("--"), ..Dialect::UNKNOWN };

static BY_ENDINGS: [(&str, &Dialect); 3] = [
    ("bash sh zsh", &SHELL),
    ("elm hs lua sql", &DASH_COMMENTS),
    (
        "css htm html json json5 jsonc less markdown md mdx rst scss svg tex toml txt xml yaml yml",
        &Dialect::DATA,
    ),
];

pub fn dialect(file: &Path) -> &'static Dialect {
    let ending = file.extension().unwrap_or_default();
    let borrowers = crate::ALL.iter().filter_map(|language| language.syntax.borrowers());
    for (endings, dialect) in BY_ENDINGS.into_iter().chain(borrowers) {
        if endings.split(' ').any(|listed| ending == listed) {
            return dialect;
        }
    }
    &Dialect::UNKNOWN
}
