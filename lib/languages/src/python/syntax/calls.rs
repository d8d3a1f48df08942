//! How Python writes parameters and arguments.

use tree_sitter::Node;

use crate::syntax::{CallRules, Kind, Role, Source, Spot};

pub static RULES: CallRules = CallRules {
    template: ("def f(", "): pass"),
    ending: "py",
    role,
    takes_object,
    spreads: ("list_splat", "dictionary_splat"),
    keyword_argument: "keyword_argument",
    constructor: "__init__",
    own_type: "cls",
    readers: "abs bool bytes cast dict float format get getattr int isinstance items join keys len \
        list lower max min repr set sorted str strip tuple type upper values",
    ..CallRules::USUAL
};

fn role(source: &Source, node: Node<'_>, is_first: bool) -> Role {
    let untyped = node.named_child(0).filter(|_| node.kind() == "typed_parameter").unwrap_or(node);
    match untyped.kind() {
        "list_splat_pattern" => Role::Variadic,
        "dictionary_splat_pattern" => Role::Keywords,
        "positional_separator" => Role::EndOfPositional,
        "keyword_separator" => Role::StartOfKeywords,
        _ if is_first && is_in_bound_method(source, node) => Role::Receiver,
        _ => Role::Plain,
    }
}

fn is_in_bound_method(source: &Source, parameter: Node<'_>) -> bool {
    let around = source.facts().definitions_around(parameter.start_byte());
    let [.., owner, method] = around[..] else { return false };
    owner.kind == Kind::Type
        && !source.slice(&(method.extent.start..method.name.start)).contains("@staticmethod")
}

/// A class method gets its class by itself, even when it is called through the class.
fn takes_object(method: &Spot) -> bool {
    method.definition().is_some_and(|definition| {
        !method.before()[definition.extent.start..].contains("@classmethod")
    })
}
