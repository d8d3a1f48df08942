//! Rewrites a call's arguments for a changed signature.

use std::ops::Range;
use std::sync::Arc;

use tree_sitter::Node;

use super::lists::{Item, List};
use super::signature_change::{SignatureChange, Slot};
use super::{CallRules, Role};
use super::{Edit, Hazard, Source, Spot, apply};

/// The fields through which a name leads up to the call of it, as in `a.b::<T>()`.
const CALLEE_FIELDS: [&str; 7] =
    ["attribute", "constructor", "field", "function", "name", "property", "type"];

#[derive(Clone, PartialEq, Eq)]
enum Form {
    Positional,
    Keyword(String),
    Spread,
    KeywordSpread,
}

#[derive(Clone)]
struct Argument {
    form: Form,
    item: Item,
    has_effect: bool,
}

pub struct Call {
    pub name: Spot,
    /// The text that the list was read from. It has the list at the file's own offsets.
    source: Arc<Source>,
    list: List,
    arguments: Vec<Argument>,
    /// The first argument is the object that the method is called on.
    pub passes_receiver: bool,
}

/// A call's arguments, sorted by the old parameters.
struct Binding {
    receiver: Option<usize>,
    /// For each old parameter, the index of its argument.
    bound: Vec<Option<usize>>,
    /// The positional arguments that no plain parameter takes.
    rest: Vec<usize>,
}

impl Call {
    /// `None` unless the spot names what a call calls.
    pub fn at(name: &Spot) -> Option<Self> {
        let rules = name.source.syntax.call_rules()?;
        if let Some(list) = (rules.unparsed_call)(name) {
            // As a call by itself, on the same lines and at the same offsets.
            let (before, after) = rules.template;
            let start = format!("{before}{}f", after.strip_suffix('}')?);
            let padding = name.source.as_str().get(start.len()..list.start)?.bytes();
            let padding: String = padding
                .map(|byte| if byte.is_ascii_whitespace() { char::from(byte) } else { ' ' })
                .collect();
            let source =
                name.source.with_text(format!("{start}{padding}{}}}", name.source.slice(&list)));
            return Self::read(name, rules, &source.spot(start.len() - 1));
        }
        Self::read(name, rules, name)
    }

    fn read(name: &Spot, rules: &CallRules, callee: &Spot) -> Option<Self> {
        let source = &callee.source;
        let node =
            arguments_of(source.node(&callee.word_range())?).filter(|node| !node.has_error())?;
        // A template after a name is a call of another form.
        if !source.slice(&node.byte_range()).starts_with('(') {
            return None;
        }
        let (list, nodes) = List::read(source, node);
        let mut arguments = Vec::new();
        for (item, node) in list.items.iter().zip(nodes) {
            let form = if node.kind() == rules.keyword_argument {
                Form::Keyword(
                    source.slice(&node.child_by_field_name("name")?.byte_range()).to_owned(),
                )
            } else if node.kind() == rules.spreads.0 {
                Form::Spread
            } else if node.kind() == rules.spreads.1 {
                Form::KeywordSpread
            } else {
                Form::Positional
            };
            arguments.push(Argument {
                form,
                item: item.clone(),
                has_effect: has_effect(source, rules, node),
            });
        }
        Some(Self {
            name: name.clone(),
            source: source.clone(),
            list,
            arguments,
            passes_receiver: false,
        })
    }

    /// The range of its arguments, with their brackets.
    pub fn range(&self) -> &Range<usize> {
        &self.list.range
    }

    /// An argument, with the edits that lie in it made.
    fn item(&self, index: usize, inner: &[Edit]) -> Item {
        let mut item = self.arguments[index].item.clone();
        let start = item.range.end - item.text.len();
        let mut edits = Vec::new();
        for edit in inner
            .iter()
            .filter(|edit| start <= edit.range.start && edit.range.end <= item.range.end)
        {
            edits.push(Edit::replace(edit.range.start - start..edit.range.end - start, &edit.text));
        }
        item.text = apply(&item.text, &edits).expect("lists nest, and do not overlap");
        item
    }
}

fn arguments_of(mut node: Node<'_>) -> Option<Node<'_>> {
    loop {
        let parent = node.parent()?;
        let is_callee =
            CALLEE_FIELDS.iter().any(|field| parent.child_by_field_name(field) == Some(node));
        if let Some(arguments) = parent.child_by_field_name("arguments").filter(|_| is_callee) {
            return Some(arguments);
        }
        // `f!()`, `new A<T>()` and `new a.B()` have a node around the name that is in no field.
        let is_wrapped = ["non_null_expression", "generic_type", "scoped_type_identifier"]
            .contains(&parent.kind());
        if !is_callee && !is_wrapped {
            return None;
        }
        node = parent;
    }
}

/// Whether evaluating it may do more than read. A function that is only written there does nothing.
fn has_effect(source: &Source, rules: &CallRules, argument: Node<'_>) -> bool {
    let mut pending = vec![argument];
    while let Some(node) = pending.pop() {
        if node
            .child_by_field_name("parameters")
            .or(node.child_by_field_name("parameter"))
            .is_some()
        {
            continue;
        }
        let is_change = ["assignment", "await", "named_expression", "try_", "update", "yield"]
            .iter()
            .any(|word| node.kind().contains(word));
        if is_change {
            return true;
        }
        if let Some(arguments) = node.child_by_field_name("arguments") {
            let callee = source.slice(&(node.start_byte()..arguments.start_byte()));
            let name = callee
                .split('<')
                .next()
                .unwrap_or(callee)
                .rsplit(['.', ':', ' '])
                .next()
                .unwrap_or(callee);
            let makes_value = name.starts_with(char::is_uppercase) && rules.capitals_are_types;
            if !makes_value && !rules.readers.split(' ').any(|reader| reader == name) {
                return true;
            }
        }
        pending.extend(node.named_children(&mut node.walk()));
    }
    false
}

impl SignatureChange {
    /// The edit for one call, and the ranges of the arguments that it drops. `inner` are the edits
    /// of the calls in its arguments.
    pub fn call_edit(
        &self,
        call: &Call,
        inner: &[Edit],
    ) -> Result<(Edit, Vec<Range<usize>>), Hazard> {
        let binding = self.bind(call)?;
        let mut dropped = Vec::new();
        for (parameter, argument) in binding.bound.iter().enumerate() {
            if !self.is_kept(parameter) {
                dropped.extend(*argument);
            }
        }
        if dropped.iter().any(|&index| call.arguments[index].has_effect) {
            return Err(Hazard::Effect);
        }
        let arranged = self.arrange(call, &binding, &dropped, inner)?;
        let effects = arranged
            .iter()
            .filter_map(|(index, _)| index.filter(|&index| call.arguments[index].has_effect));
        if !effects.is_sorted() {
            return Err(Hazard::ArgumentOrder);
        }
        let items: Vec<_> = arranged.into_iter().map(|(_, item)| item).collect();
        let ranges =
            dropped.iter().map(|&index| call.arguments[index].item.range.clone()).collect();
        Ok((call.list.rewritten(&call.source, &items), ranges))
    }

    fn bind(&self, call: &Call) -> Result<Binding, Hazard> {
        let parameters = &self.old.parameters;
        let end = parameters.iter().position(|parameter| {
            [Role::Variadic, Role::StartOfKeywords].contains(&parameter.role)
        });
        let positional: Vec<_> = (0..end.unwrap_or(parameters.len()))
            .filter(|&index| parameters[index].role == Role::Plain)
            .collect();
        // Such a receiver is not in the list, so one more argument can only be that.
        let has_one_more = self.old.has_outer_receiver
            && end.is_none()
            && call.arguments.len() == positional.len() + 1;
        let receiver = (call.passes_receiver || has_one_more).then_some(0);
        if receiver.is_some()
            && call.arguments.first().is_none_or(|first| first.form != Form::Positional)
        {
            return Err(Hazard::Arguments);
        }
        let mut binding =
            Binding { receiver, bound: vec![None; parameters.len()], rest: Vec::new() };
        let mut open = positional.into_iter();
        for (index, argument) in
            call.arguments.iter().enumerate().skip(usize::from(receiver.is_some()))
        {
            match &argument.form {
                Form::Positional | Form::Spread => match open.next() {
                    Some(_) if argument.form == Form::Spread => return Err(Hazard::Arguments),
                    Some(parameter) => binding.bound[parameter] = Some(index),
                    None => binding.rest.push(index),
                },
                Form::Keyword(name) => {
                    if let Some((_, parameter)) =
                        self.aliases.iter().find(|(alias, _)| alias == name)
                    {
                        binding.bound[*parameter] = Some(index);
                    }
                }
                Form::KeywordSpread => {}
            }
        }
        let has_keyword_spread =
            call.arguments.iter().any(|argument| argument.form == Form::KeywordSpread);
        for (index, parameter) in parameters.iter().enumerate() {
            let is_unbound = parameter.role == Role::Plain && binding.bound[index].is_none();
            let is_optional = parameter.has_default || self.rules.absent_argument.is_some();
            let may_be_passed = has_keyword_spread && !self.is_kept(index);
            if is_unbound && (may_be_passed || !(is_optional || has_keyword_spread)) {
                return Err(Hazard::Arguments);
            }
        }
        Ok(binding)
    }

    /// The new arguments, each with its old index.
    fn arrange(
        &self,
        call: &Call,
        binding: &Binding,
        dropped: &[usize],
        inner: &[Edit],
    ) -> Result<Vec<(Option<usize>, Item)>, Hazard> {
        let old = |index: usize| (Some(index), call.item(index, inner));
        let is_keyword = |index: usize| {
            matches!(call.arguments[index].form, Form::Keyword(_) | Form::KeywordSpread)
        };
        let role_of = |slot: &Slot| self.parameter(slot).role;
        let end_of_positional =
            self.slots.iter().position(|slot| role_of(slot) == Role::EndOfPositional);
        let mut positional = Vec::from_iter(binding.receiver.map(old));
        let mut keywords = Vec::new();
        // How many parameters have been passed over, and whether those from here on need a keyword.
        let mut skipped = 0;
        let mut is_keyword_only = false;
        for (place, slot) in self.slots.iter().enumerate() {
            let parameter = self.parameter(slot);
            is_keyword_only |= [Role::Variadic, Role::StartOfKeywords].contains(&parameter.role);
            if parameter.role != Role::Plain {
                continue;
            }
            let is_positional_only = end_of_positional.is_some_and(|end| place < end);
            let (index, mut item) = match slot {
                Slot::Added(_, Some(value)) => (None, Item::new(value.clone())),
                Slot::Kept(kept)
                    if let Some(index) =
                        binding.bound[*kept].filter(|&index| !is_keyword(index)) =>
                {
                    old(index)
                }
                Slot::Kept(kept) if binding.bound[*kept].is_some() && is_positional_only => {
                    return Err(Hazard::Arguments);
                }
                _ => {
                    skipped += usize::from(!is_keyword_only);
                    continue;
                }
            };
            if let Some(absent) = self.rules.absent_argument {
                positional.extend(std::iter::repeat_n(
                    (None, Item::new(absent.into())),
                    std::mem::take(&mut skipped),
                ));
            }
            if skipped == 0 && !is_keyword_only {
                positional.push((index, item));
            } else if is_positional_only {
                return Err(Hazard::Arguments);
            } else {
                item.text = format!("{}={}", parameter.name, item.text);
                keywords.push((index, item));
            }
        }
        if skipped > 0 && !binding.rest.is_empty() {
            let absent = self.rules.absent_argument.ok_or(Hazard::Arguments)?;
            positional.extend(std::iter::repeat_n((None, Item::new(absent.into())), skipped));
        }
        positional.extend(binding.rest.iter().copied().map(old));
        // A new keyword goes after those that were there, and before a spread of them.
        let (added, moved): (Vec<_>, Vec<_>) =
            keywords.into_iter().partition(|(index, _)| index.is_none());
        positional.extend(moved);
        let kept = (0..call.arguments.len())
            .filter(|index| is_keyword(*index) && !dropped.contains(index));
        let mut kept: Vec<_> = kept.map(old).collect();
        let is_spread = |(index, _): &(Option<usize>, Item)| {
            index.is_some_and(|index| call.arguments[index].form == Form::KeywordSpread)
        };
        let at = kept.iter().position(is_spread).unwrap_or(kept.len());
        kept.splice(at..at, added);
        positional.extend(kept);
        Ok(positional)
    }
}
