//! How a language writes parameters and arguments. Its grammar must call their lists `parameters`
//! and `arguments`.

use std::ops::Range;

use tree_sitter::Node;

use super::{Source, Spot};

pub struct CallRules {
    /// What goes before and after a parameter to make a whole function.
    pub template: (&'static str, &'static str),
    /// The ending of a file that holds such a function.
    pub ending: &'static str,
    /// The role of a node in a list of parameters. The flag is set for the first of them.
    pub role: fn(&Source, Node<'_>, bool) -> Role,
    /// Whether a call of this method through its type passes the object first.
    pub takes_object: fn(&Spot) -> bool,
    /// A parameter as a declaration that has no body must write it.
    pub without_default: fn(&str) -> String,
    /// A list may give only types, and then cannot name one of them.
    pub has_unnamed_parameters: bool,
    /// A string such as `"{name}"` can use a variable.
    pub has_format_arguments: bool,
    /// A call of a name with a capital only makes a value.
    pub capitals_are_types: bool,
    /// The kinds of argument that stand for any number of positional ones, and of keyword ones.
    pub spreads: (&'static str, &'static str),
    /// The kind of an argument that names its parameter, as in `name=value`.
    pub keyword_argument: &'static str,
    /// What is passed to skip a parameter. A call may then leave out any at its end.
    pub absent_argument: Option<&'static str>,
    /// The name of a constructor, where it is not that of its type.
    pub constructor: &'static str,
    /// In a type's own code, a word that makes an instance, as the type's name does.
    pub own_type: &'static str,
    /// For a name in tokens that the grammar does not parse: the list after it.
    pub unparsed_call: fn(&Spot) -> Option<Range<usize>>,
    /// The calls that only read, separated by spaces. Their order does not matter.
    pub readers: &'static str,
}

impl CallRules {
    pub const USUAL: Self = Self {
        template: ("", ""),
        role: |_, _, _| Role::Plain,
        ending: "",
        takes_object: |_| false,
        without_default: str::to_owned,
        has_unnamed_parameters: false,
        has_format_arguments: false,
        capitals_are_types: true,
        spreads: ("", ""),
        keyword_argument: "",
        absent_argument: None,
        constructor: "",
        own_type: "",
        unparsed_call: |_| None,
        readers: "",
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// The object that a method is called on.
    Receiver,
    /// It takes the positional arguments that remain.
    Variadic,
    /// It takes the keyword arguments that remain.
    Keywords,
    /// Those before it take no keyword.
    EndOfPositional,
    /// Those after it take only a keyword.
    StartOfKeywords,
}
