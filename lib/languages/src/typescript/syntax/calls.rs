//! How TypeScript writes parameters and arguments.

use tree_sitter::Node;

use crate::syntax::{CallRules, Role, Source};

pub static RULES: CallRules = CallRules {
    template: ("function f(", ") {}"),
    ending: "ts",
    role,
    without_default,
    spreads: ("spread_element", ""),
    absent_argument: Some("undefined"),
    constructor: "constructor",
    readers: "abs entries floor get has includes join keys max min slice stringify toString trim values",
    ..CallRules::USUAL
};

fn role(_: &Source, node: Node<'_>, _: bool) -> Role {
    match node.child_by_field_name("pattern").map(|pattern| pattern.kind()) {
        Some("rest_pattern") => Role::Variadic,
        Some("this") => Role::Receiver,
        _ => Role::Plain,
    }
}

/// An interface or an overload can only say that the parameter is optional.
fn without_default(parameter: &str) -> String {
    let mut signs = parameter.match_indices('=').map(|(at, _)| at);
    let Some(sign) = signs.find(|at| !parameter[at + 1..].starts_with('>')) else {
        return parameter.to_owned();
    };
    let declared = parameter[..sign].trim_end();
    let (name, annotation) = declared.split_at(declared.find(':').unwrap_or(declared.len()));
    format!("{name}?{annotation}")
}
