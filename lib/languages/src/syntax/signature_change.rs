//! A change to a function's parameters, and what it makes of each declaration.

use anyhow::{Context, Result, bail, ensure};
use lsphook_model::text::Text;

use super::lists::Item;
use super::signature::Parameter;
use super::{CallRules, Edit, Hazard, Role, Signature, Source};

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
