//! Reads a declaration's parameters.

use std::ops::Range;

use anyhow::{Context, Result};
use tree_sitter::Node;

use super::lists::{Item, List};
use super::{Role, Source, Spot};

#[derive(Clone)]
pub(super) struct Parameter {
    pub role: Role,
    /// Empty if it has none.
    pub name: String,
    pub has_default: bool,
    pub item: Item,
    /// Where several names share one type: that type, and the start of their group.
    pub shared_type: Option<(String, usize)>,
}

/// One declaration's parameters.
pub struct Signature {
    pub name: Spot,
    pub(super) list: List,
    pub(super) parameters: Vec<Parameter>,
    /// Where its body is, if it has one.
    pub body: Option<Range<usize>>,
    /// The receiver is declared outside the list.
    pub(super) has_outer_receiver: bool,
}

impl Signature {
    /// `None` unless the spot is the name of a function, or of a variable that holds one.
    pub fn at(name: &Spot) -> Option<Self> {
        let source = &name.source;
        let rules = source.syntax.call_rules()?;
        let named = source.node(&name.word_range())?.parent()?;
        if named.child_by_field_name("name")?.start_byte() != name.offset || named.has_error() {
            return None;
        }
        let function = named.child_by_field_name("value").unwrap_or(named);
        let node = function
            .child_by_field_name("parameters")
            .or(function.child_by_field_name("parameter"))?;
        let (list, nodes) = List::read(source, node);
        let mut parameters = Vec::new();
        for (item, node) in list.items.iter().zip(nodes) {
            let role = (rules.role)(source, node, parameters.is_empty());
            parameters.extend(read_parameter(source, node, item, role));
        }
        Some(Self {
            name: name.clone(),
            list,
            parameters,
            body: function.child_by_field_name("body").map(|body| body.byte_range()),
            has_outer_receiver: function.child_by_field_name("receiver").is_some(),
        })
    }

    pub fn has_receiver(&self) -> bool {
        self.parameters.first().is_some_and(|first| first.role == Role::Receiver)
    }

    /// The type of each parameter, where it is written before the name, without its arguments.
    pub fn leading_types(&self) -> Vec<&str> {
        let mut types = Vec::new();
        for parameter in &self.parameters {
            let text = self.name.source.slice(&parameter.item.range);
            let declared =
                text[parameter.item.lead.len()..].strip_suffix(&parameter.name).unwrap_or(text);
            types.push(
                declared
                    .split('<')
                    .next()
                    .unwrap_or(declared)
                    .split_whitespace()
                    .last()
                    .unwrap_or_default(),
            );
        }
        types
    }

    pub(super) fn index_of(&self, name: &str) -> Result<usize> {
        let is_named =
            |parameter: &Parameter| parameter.name == name && parameter.role == Role::Plain;
        let plain: Vec<_> = self.plain_indices().collect();
        let by_number = name
            .parse::<usize>()
            .ok()
            .and_then(|number| plain.get(number.checked_sub(1)?).copied());
        self.parameters.iter().position(is_named).or(by_number).with_context(|| {
            let names: Vec<_> =
                plain.iter().map(|&index| self.parameters[index].name.as_str()).collect();
            format!(
                "`{}` has no parameter `{name}` that can change; it has ({})",
                self.name.word(),
                names.join(", ")
            )
        })
    }

    pub(super) fn plain_indices(&self) -> impl Iterator<Item = usize> {
        (0..self.parameters.len()).filter(|&index| self.parameters[index].role == Role::Plain)
    }
}

/// One node may declare several parameters of one type.
fn read_parameter(source: &Source, node: Node<'_>, item: &Item, role: Role) -> Vec<Parameter> {
    let has_default =
        node.child_by_field_name("value").is_some() || node.kind().starts_with("optional");
    let whole =
        Parameter { role, name: String::new(), has_default, item: item.clone(), shared_type: None };
    let mut cursor = node.walk();
    let names: Vec<_> =
        node.children_by_field_name("name", &mut cursor).filter(Node::is_named).collect();
    if let (Some(shared), 2..) = (node.child_by_field_name("type"), names.len()) {
        let shared = source.slice(&shared.byte_range());
        let mut parameters = Vec::new();
        for name in names {
            let name = source.slice(&name.byte_range()).to_owned();
            let item = Item::new(format!("{name} {shared}"));
            let shared_type = Some((shared.to_owned(), node.start_byte()));
            parameters.push(Parameter { name, item, shared_type, ..whole.clone() });
        }
        return parameters;
    }
    let mut name = node;
    while let Some(inner) =
        name.child_by_field_name("name").or(name.child_by_field_name("pattern")).or_else(|| {
            let first = name
                .named_child(0)
                .filter(|first| Some(*first) != name.child_by_field_name("type"));
            first.filter(|_| name == node || role != Role::Plain)
        })
    {
        name = inner;
    }
    let name = if name.kind() == "identifier" { source.slice(&name.byte_range()) } else { "" };
    vec![Parameter { name: name.to_owned(), ..whole }]
}

/// Whether a mention in a function's body may be one of its variables.
pub fn may_be_variable(mention: &Spot) -> bool {
    if mention.is_code() {
        return !mention.is_accessed()
            && mention.qualifier().is_none()
            && !mention.is_marked("label");
    }
    let rules = mention.source.syntax.call_rules();
    rules.is_some_and(|rules| rules.has_format_arguments) && mention.before().ends_with('{')
}
