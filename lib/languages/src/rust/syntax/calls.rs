//! How Rust writes parameters and arguments.

use std::ops::Range;

use tree_sitter::Node;

use crate::syntax::{CallRules, Role, Source, Spot};

pub static RULES: CallRules = CallRules {
    template: ("fn f(", ") {}"),
    ending: "rs",
    role,
    takes_object: |_| true,
    unparsed_call,
    has_format_arguments: true,
    readers: "as_bytes as_deref as_mut as_ref as_slice as_str clone cloned copied default from get \
        into is_empty iter len new to_owned to_string to_vec",
    ..CallRules::USUAL
};

fn role(_: &Source, node: Node<'_>, _: bool) -> Role {
    let is_typed_self =
        node.child_by_field_name("pattern").is_some_and(|pattern| pattern.kind() == "self");
    if node.kind() == "self_parameter" || is_typed_self { Role::Receiver } else { Role::Plain }
}

/// A macro's arguments are only tokens to the grammar.
fn unparsed_call(name: &Spot) -> Option<Range<usize>> {
    let token = name.source.node(&name.word_range())?;
    let list = token.next_sibling().filter(|next| next.kind() == "token_tree")?;
    let is_defined = token.prev_sibling().is_some_and(|previous| previous.kind() == "fn");
    (name.after_word().starts_with('(') && !is_defined).then(|| list.byte_range())
}
