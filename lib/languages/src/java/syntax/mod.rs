//! The syntax of Java.

use std::path::Path;

use super::Java;
use crate::syntax::{
    CallRules, Definition, Dialect, Grammar, Kind, Label, Navigation, Refactoring, Role, Signature,
    Source, Spot, Syntax,
};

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

static CALLS: CallRules = CallRules {
    template: ("class A { void f(", ") {} }"),
    ending: "java",
    role: |_, node, _| match node.kind() {
        "spread_parameter" => Role::Variadic,
        "receiver_parameter" => Role::Receiver,
        _ => Role::Plain,
    },
    readers: "get getClass getName isEmpty length name of size toString valueOf",
    ..CallRules::USUAL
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

impl Navigation for Java {
    /// A short name in capitals is taken for a type variable, which may stand for any type.
    fn may_override(&self, one: &Spot, other: &Spot) -> bool {
        let (Some(one), Some(other)) = (Signature::at(one), Signature::at(other)) else {
            return false;
        };
        let is_variable = |name: &str| name.len() <= 2 && !name.contains(char::is_lowercase);
        let own = one.leading_types();
        let theirs = other.leading_types();
        own.len() == theirs.len()
            && own
                .iter()
                .zip(theirs)
                .all(|(own, theirs)| *own == theirs || is_variable(own) || is_variable(theirs))
    }

    /// jdtls gives a method with its parameters' types.
    fn read_label<'a>(&self, label: &'a str) -> Label<'a> {
        Label::Name(label.split('(').next().unwrap_or(label))
    }
}

impl Refactoring for Java {
    /// Only JUnit 4 minds, and a class that extends another may inherit tests.
    fn is_last_test(&self, source: &Source, definition: &Definition) -> bool {
        let text = source.as_str();
        definition.kind == Kind::Function
            && source.slice(&definition.extent).contains("@Test")
            && text.matches("@Test").count() == 1
            && text.contains("import org.junit.Test;")
            && source.facts().marked("base").is_empty()
    }

    fn is_pure(&self, callee: &str) -> bool {
        ["asList", "compile", "forName", "getLogger", "of", "valueOf"].contains(&callee)
    }

    fn call_rules(&self) -> Option<&'static CallRules> {
        Some(&CALLS)
    }

    /// Nothing can set what `ordinal()` gives.
    fn can_number_variants(&self) -> bool {
        false
    }
}
