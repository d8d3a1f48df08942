//! Changes a function's parameters, and the arguments of its calls to match.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use lsphook_model::text::Text;
use tree_sitter::Node;

use super::lists::{Item, List};
use super::{Edit, Hazard, Source, Spot};

/// How a language writes parameters and arguments. Its grammar must call their lists `parameters`
/// and `arguments`.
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

#[derive(Clone)]
pub(super) struct Parameter {
    pub role: Role,
    /// Empty if it has none.
    pub name: String,
    pub has_default: bool,
    pub item: Item,
    /// Where several names share one type: that type, and the start of their group.
    shared_type: Option<(String, usize)>,
}

/// One declaration's parameters.
pub struct Signature {
    pub name: Spot,
    list: List,
    pub(super) parameters: Vec<Parameter>,
    /// Where its body is, if it has one.
    pub body: Option<Range<usize>>,
    /// The receiver is declared outside the list.
    pub(super) has_outer_receiver: bool,
}

/// A place in the new list.
#[derive(Clone)]
pub(super) enum Slot {
    /// The index of a parameter of the old list.
    Kept(usize),
    Added(Parameter, Option<String>),
}

/// A new list of parameters, in terms of the old.
pub struct SignatureChange {
    pub(super) rules: &'static CallRules,
    pub(super) old: Signature,
    pub(super) slots: Vec<Slot>,
    /// Other names that overrides give to the old parameters, each with its index.
    pub(super) aliases: Vec<(String, usize)>,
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

    fn index_of(&self, name: &str) -> Result<usize> {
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

    fn plain_indices(&self) -> impl Iterator<Item = usize> {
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

impl SignatureChange {
    /// `added` are declarations of parameters. Each of `values` is `NAME=VALUE`, or just the value
    /// if one parameter is added. `order` names all the plain parameters that there will be.
    pub fn new(
        old: Signature,
        added: &[String],
        values: &[String],
        removed: &[String],
        order: &[String],
    ) -> Result<Self> {
        let rules = old.name.source.syntax.call_rules().context("it has no rules for calls")?;
        let removed = removed.iter().map(|name| old.index_of(name)).collect::<Result<Vec<_>>>()?;
        let slots = (0..old.parameters.len())
            .filter(|index| !removed.contains(index))
            .map(Slot::Kept)
            .collect();
        let mut change = Self { rules, old, slots, aliases: Vec::new() };
        for text in added {
            change.add(text)?;
        }
        for value in values {
            change.set_value(value, added.len())?;
        }
        if !order.is_empty() {
            change.reorder(order)?;
        }
        change.validate()?;
        Ok(change)
    }

    pub(super) fn parameter<'a>(&'a self, slot: &'a Slot) -> &'a Parameter {
        match slot {
            Slot::Kept(index) => &self.old.parameters[*index],
            Slot::Added(parameter, _) => parameter,
        }
    }

    /// A parameter goes last, but before those that must come after it.
    fn add(&mut self, text: &str) -> Result<()> {
        let (before, after) = self.rules.template;
        let file = self.old.name.file().join(format!("../template.{}", self.rules.ending));
        let function = Source::new(file, Text::new(format!("{before}{text}{after}")));
        let signature = function
            .mentions("f")
            .first()
            .and_then(Signature::at)
            .filter(|_| !function.has_syntax_error());
        let parameter = match signature.as_ref().map(|signature| &signature.parameters[..]) {
            Some([only]) if only.role == Role::Plain && !only.name.is_empty() => only.clone(),
            _ => bail!(
                "`{text}` is not one plain parameter with a name, as this language declares it"
            ),
        };
        let name = &parameter.name;
        ensure!(
            self.slots.iter().all(|slot| self.parameter(slot).name != *name),
            "there is a parameter `{name}` already"
        );
        let can_be_keyword = parameter.has_default && !self.rules.keyword_argument.is_empty();
        let must_follow = |other: &Parameter| match other.role {
            Role::Keywords => true,
            Role::Variadic | Role::StartOfKeywords => !can_be_keyword,
            Role::Plain => other.has_default && !parameter.has_default,
            Role::Receiver | Role::EndOfPositional => false,
        };
        let at = self.slots.iter().position(|slot| must_follow(self.parameter(slot)));
        self.slots.insert(at.unwrap_or(self.slots.len()), Slot::Added(parameter, None));
        Ok(())
    }

    fn set_value(&mut self, text: &str, added: usize) -> Result<()> {
        for slot in &mut self.slots {
            let Slot::Added(parameter, value @ None) = slot else { continue };
            let named = text.strip_prefix(&parameter.name).and_then(|rest| rest.strip_prefix('='));
            if let Some(given) =
                named.filter(|rest| !rest.starts_with('=')).or(Some(text).filter(|_| added == 1))
            {
                ensure!(!given.trim().is_empty(), "the value for `{}` is empty", parameter.name);
                *value = Some(given.trim().to_owned());
                return Ok(());
            }
        }
        bail!("`{text}` is the value of no new parameter; write it as NAME=VALUE")
    }

    fn reorder(&mut self, order: &[String]) -> Result<()> {
        let is_plain = |slot: &Slot| self.parameter(slot).role == Role::Plain;
        let mut rest: Vec<_> = self.slots.iter().filter(|slot| is_plain(slot)).cloned().collect();
        let mut ordered = Vec::new();
        for name in order {
            let is_meant = |slot: &Slot| match slot {
                Slot::Kept(index) => self.old.index_of(name).is_ok_and(|meant| meant == *index),
                Slot::Added(parameter, _) => parameter.name == *name,
            };
            let at = rest.iter().position(is_meant).with_context(|| {
                format!("the order names `{name}` twice, or there will be no such parameter")
            })?;
            ordered.push(rest.remove(at));
        }
        if let Some(slot) = rest.first() {
            bail!("the order leaves out `{}`", self.parameter(slot).name);
        }
        let places: Vec<_> =
            (0..self.slots.len()).filter(|&index| is_plain(&self.slots[index])).collect();
        for (place, slot) in places.into_iter().zip(ordered) {
            self.slots[place] = slot;
        }
        Ok(())
    }

    fn validate(&mut self) -> Result<()> {
        // A separator goes with the last parameter that it is for.
        let roles: Vec<_> = self.slots.iter().map(|slot| self.parameter(slot).role).collect();
        for (index, role) in roles.iter().enumerate().rev() {
            let is_idle = match role {
                Role::StartOfKeywords => roles.get(index + 1) != Some(&Role::Plain),
                Role::EndOfPositional => index == 0,
                _ => false,
            };
            if is_idle {
                self.slots.remove(index);
            }
        }
        let mut defaulted = None;
        let mut is_positional = true;
        for slot in &self.slots {
            let Parameter { role, name, has_default, .. } = self.parameter(slot);
            is_positional &= ![Role::Variadic, Role::StartOfKeywords].contains(role);
            if matches!(slot, Slot::Added(_, None)) && !has_default {
                bail!("the calls need a value for `{name}`; give it with --value");
            }
            if *has_default {
                defaulted = Some(name);
            } else if let Some(earlier) = defaulted
                && *role == Role::Plain
                && is_positional
                && self.rules.absent_argument.is_none()
            {
                bail!("`{name}` has no default, so it cannot follow `{earlier}`, which has one");
            }
        }
        Ok(())
    }

    pub fn added_names(&self) -> Vec<&str> {
        let added = self.slots.iter().filter(|slot| matches!(slot, Slot::Added(..)));
        added.map(|slot| self.parameter(slot).name.as_str()).collect()
    }

    pub(super) fn is_kept(&self, index: usize) -> bool {
        self.slots.iter().any(|slot| matches!(slot, Slot::Kept(kept) if *kept == index))
    }

    /// For each old parameter, its index in another declaration of the function: by its name, else
    /// by its position.
    fn counterparts(&self, other: &Signature) -> Vec<Option<usize>> {
        let own_plain: Vec<_> = self.old.plain_indices().collect();
        let other_plain: Vec<_> = other.plain_indices().collect();
        let has_keywords = !self.rules.keyword_argument.is_empty();
        let by_name = own_plain.len() != other_plain.len() && has_keywords;
        let mut counterparts = Vec::new();
        for (index, own) in self.old.parameters.iter().enumerate() {
            let is_alike = |theirs: &Parameter| {
                theirs.role == own.role && (own.role != Role::Plain || theirs.name == own.name)
            };
            let named = other.parameters.iter().position(is_alike);
            let placed = own_plain
                .iter()
                .position(|plain| *plain == index)
                .and_then(|rank| other_plain.get(rank).copied());
            let is_free = |theirs: &usize| {
                self.old.parameters.iter().all(|own| own.name != other.parameters[*theirs].name)
            };
            if own.role != Role::Plain || by_name {
                counterparts.push(named.or(placed.filter(is_free)));
            } else {
                counterparts.push(placed);
            }
        }
        counterparts
    }

    /// Learns the names by which calls of an override may pass the parameters.
    pub fn learn_names(&mut self, other: &Signature) {
        for (index, counterpart) in self.counterparts(other).into_iter().enumerate() {
            self.aliases
                .extend(counterpart.map(|theirs| (other.parameters[theirs].name.clone(), index)));
        }
    }

    /// The names that a declaration gives to the parameters that go.
    pub fn removed_names(&self, signature: &Signature) -> Vec<String> {
        let mut names = Vec::new();
        for (index, counterpart) in self.counterparts(signature).into_iter().enumerate() {
            if let Some(theirs) = counterpart.filter(|_| !self.is_kept(index)) {
                names.push(signature.parameters[theirs].name.clone());
            }
        }
        names.retain(|name| !name.is_empty() && name != "_");
        names
    }

    /// The edit for one declaration. One that has more parameters keeps them, and one that ignores
    /// its last arguments may go on doing so.
    pub fn declaration_edit(&self, signature: &Signature) -> Result<Edit, Hazard> {
        let counterparts = self.counterparts(signature);
        let theirs = &signature.parameters;
        let is_unnamed = !theirs.is_empty()
            && theirs.iter().all(|parameter| parameter.name.is_empty())
            && self.rules.has_unnamed_parameters;
        let mut new = Vec::new();
        let mut has_gap = false;
        for slot in &self.slots {
            match slot {
                Slot::Kept(index) => match counterparts[*index] {
                    Some(_) if has_gap && self.parameter(slot).role == Role::Plain => {
                        return Err(Hazard::Parameters);
                    }
                    Some(index) => new.push(theirs[index].clone()),
                    None => has_gap |= self.parameter(slot).role == Role::Plain,
                },
                Slot::Added(..) if has_gap => {}
                Slot::Added(parameter, _) => {
                    let mut parameter = parameter.clone();
                    let text = &parameter.item.text;
                    if is_unnamed {
                        parameter.item = Item::new(text[parameter.name.len()..].trim().to_owned());
                    } else if signature.body.is_none() {
                        parameter.item = Item::new((self.rules.without_default)(text));
                    }
                    new.push(parameter);
                }
            }
        }
        for (index, extra) in
            theirs.iter().enumerate().filter(|(index, _)| !counterparts.contains(&Some(*index)))
        {
            let is_open = |parameter: &Parameter| match parameter.role {
                Role::Keywords => true,
                Role::Variadic | Role::StartOfKeywords => {
                    !theirs[..index].iter().any(|earlier| earlier.role == parameter.role)
                }
                _ => false,
            };
            let at =
                if extra.role == Role::Receiver { Some(0) } else { new.iter().position(is_open) };
            new.insert(at.unwrap_or(new.len()), extra.clone());
        }
        Ok(signature.list.rewritten(&signature.name.source, &regrouped(&new)))
    }
}

/// Names that shared a type go on sharing it while they stand together.
fn regrouped(parameters: &[Parameter]) -> Vec<Item> {
    let mut items = Vec::new();
    for group in parameters
        .chunk_by(|one, next| one.shared_type.is_some() && one.shared_type == next.shared_type)
    {
        match &group[0].shared_type {
            Some((shared, _)) => {
                let names: Vec<_> = group.iter().map(|parameter| parameter.name.as_str()).collect();
                items.push(Item::new(format!("{} {shared}", names.join(", "))));
            }
            None => items.push(group[0].item.clone()),
        }
    }
    items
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
