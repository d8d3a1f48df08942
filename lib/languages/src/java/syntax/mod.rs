//! The syntax of Java.

use std::path::Path;

use super::Java;
use crate::syntax::{Dialect, Grammar, Navigation, Refactoring, Syntax};

static TOKENS: Grammar = Grammar::new(language, &[include_str!("tokens.scm")], &[], &[]);

static BORROWER: Dialect = Dialect {
    grammar: Some(&TOKENS),
    is_borrowed: true,
    line_comment: Some("//"),
    ..Dialect::UNKNOWN
};

static GRAMMAR: Grammar = Grammar::new(
    language,
    &[include_str!("tokens.scm"), include_str!("syntax.scm")],
    &[
        ("constant_declaration", "declarator"),
        ("field_declaration", "declarator"),
        ("local_variable_declaration", "declarator"),
    ],
    &[],
);

static DIALECT: Dialect = Dialect {
    grammar: Some(&GRAMMAR),
    keywords: "_ abstract assert boolean break byte case catch char class const continue default \
        do double else enum extends false final finally float for goto if implements import \
        instanceof int interface long native new null package private protected public return \
        short static strictfp super switch synchronized this throw throws transient true try \
        void volatile while",
    line_comment: Some("//"),
    word_characters: "$",
    constructors_share_names: true,
    ..Dialect::UNKNOWN
};

fn language() -> tree_sitter::Language {
    tree_sitter_java::LANGUAGE.into()
}

impl Syntax for Java {
    fn borrowers(&self) -> Option<(&'static str, &'static Dialect)> {
        Some(("cs d dart groovy kt kts php proto scala sol swift zig", &BORROWER))
    }

    fn dialect(&self, _: &Path) -> &'static Dialect {
        &DIALECT
    }
}

impl Navigation for Java {}

impl Refactoring for Java {
    fn is_pure(&self, callee: &str) -> bool {
        ["asList", "compile", "forName", "getLogger", "of", "valueOf"].contains(&callee)
    }

    /// Nothing can set what `ordinal()` gives.
    fn can_number_variants(&self) -> bool {
        false
    }
}
