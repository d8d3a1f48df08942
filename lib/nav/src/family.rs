//! A member's family: what it overrides or implements, and what overrides or implements that.

use anyhow::Result;
use serde_json::{Value, json};

use super::context::QueryContext;
use super::hierarchy::{Hierarchy, Type, type_name};
use super::matching::SEARCH;
use super::outline::Scope;
use super::relations::IMPLEMENTATIONS;
use super::symbol::Symbol;
use lsphook_languages::syntax::Spot;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Those through which it may be used.
    Above,
    Below,
    /// All that must keep one name.
    All,
}

/// Their declarations, without the symbol's own.
pub async fn of(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    direction: Direction,
) -> Result<Vec<Spot>> {
    let mut hierarchy = Hierarchy::new(context, &symbol.checker);
    let mut all: Vec<_> =
        symbol.declarations.iter().filter(|spot| spot.spells(&symbol.name)).cloned().collect();
    let own = all.len();
    let mut done = 0;
    while let Some(member) = all.get(done).cloned() {
        done += 1;
        if context.is_library(member.file()) && done > own {
            continue;
        }
        let found = if member.dialect().implements_apart {
            by_server(context, &hierarchy, &member, direction).await?
        } else {
            by_headings(&mut hierarchy, &member, direction).await?
        };
        for spot in found {
            if spot.spells(&symbol.name)
                && !all.contains(&spot)
                && spot.source.syntax.may_override(&member, &spot)
            {
                all.push(spot);
            }
        }
    }
    Ok(all.split_off(own))
}

/// The type assertions that a library's value would no longer pass once the symbol is changed. No
/// compiler sees that, as it is found out only when the program runs.
pub async fn assertions(context: &QueryContext<'_>, symbol: &Symbol) -> Result<Vec<Spot>> {
    let mut assertions = Vec::new();
    for member in symbol.declarations.iter().filter(|member| member.dialect().implements_apart) {
        let mut named = vec![member.clone()];
        let around = member.source.facts().definitions_around(member.offset);
        if let [.., owner, _] = around[..] {
            named.extend(context.mentions(member.source.slice(&owner.name)).await?);
        }
        assertions.extend(named.into_iter().filter(|spot| spot.is_marked("asserted")));
    }
    if assertions.is_empty() {
        return Ok(assertions);
    }
    let mut client = context.client(&symbol.checker).await?;
    let answer = client.ask(SEARCH, json!({"query": symbol.name})).await?;
    let is_librarys = |found: &Value| {
        let spot = client.spot(&found["location"], &symbol.name);
        spot.is_some_and(|spot| spot.spells(&symbol.name) && context.is_library(spot.file()))
    };
    if !answer.as_array().into_iter().flatten().any(is_librarys) {
        assertions.clear();
    }
    Ok(assertions)
}

/// Where a type does not name what it implements in its heading.
async fn by_server(
    context: &QueryContext<'_>,
    hierarchy: &Hierarchy<'_>,
    member: &Spot,
    direction: Direction,
) -> Result<Vec<Spot>> {
    let mut client = context.client(&hierarchy.checker_of(member).await).await?;
    let Scope { path, entry } = Scope::of(member, &client.outline(&member.source).await?);
    if path.len() < 2 || entry.is_none_or(|entry| entry.is_local || entry.kind == "field") {
        return Ok(Vec::new());
    }
    let answer = client.ask_at(IMPLEMENTATIONS, member, Value::Null).await.unwrap_or_default();
    let mut related = client.spots(&answer, member.word());
    related
        .extend(client.declarations(std::slice::from_ref(member), member.word()).await?.concat());
    drop(client);
    let mut found = Vec::new();
    for spot in related.into_iter().filter(|spot| spot != member) {
        let interface =
            hierarchy.owner(&spot).await?.filter(|owner| owner.entry.kind == "interface");
        let counts = if context.is_library(spot.file()) {
            let is_public =
                |owner: &Type| spot.source.syntax.is_public_interface(owner.entry.name());
            direction != Direction::Below && interface.as_ref().is_some_and(is_public)
        } else {
            direction == Direction::All || (direction == Direction::Above) == interface.is_some()
        };
        if counts {
            found.push(spot);
        }
    }
    Ok(found)
}

async fn by_headings(
    hierarchy: &mut Hierarchy<'_>,
    member: &Spot,
    direction: Direction,
) -> Result<Vec<Spot>> {
    let Some(owner) = hierarchy.owner(member).await? else { return Ok(Vec::new()) };
    let mut types =
        if direction == Direction::Below { Vec::new() } else { hierarchy.lineage(&owner).await? };
    if direction != Direction::Above {
        for descendant in hierarchy.descendants(&owner).await? {
            // One that extends a second type ties that one's member to ours.
            types.extend(if direction == Direction::All {
                hierarchy.lineage(&descendant).await?
            } else {
                vec![descendant]
            });
        }
        let others = hierarchy.types_near(member.word(), &owner.spot).await?.into_iter();
        types.extend(others.filter(|other| {
            fits(other, &owner) || (direction == Direction::All && fits(&owner, other))
        }));
    }
    Ok(types.iter().flat_map(|relative| relative.member(member.word())).collect())
}

/// Whether a type implements a protocol, which it need not name.
fn fits(candidate: &Type, protocol: &Type) -> bool {
    protocol.heading().iter().any(|name| name.source.syntax.makes_structural(name.word()))
        && protocol.members().all(|entry| !candidate.member(entry.name()).is_empty())
}

/// The nearest declaration of the member in this type, or in one that it extends.
pub async fn inherited(
    context: &QueryContext<'_>,
    owner: &Symbol,
    name: &str,
) -> Result<Inherited> {
    let mut hierarchy = Hierarchy::new(context, &owner.checker);
    let Some(owner) = hierarchy.type_at(&owner.declarations).await? else {
        return Ok(Inherited::NoType);
    };
    let lineage = hierarchy.lineage(&owner).await?;
    for ancestor in &lineage {
        let mut declared = ancestor.member(name);
        declared.extend(methods_with_receiver(context, ancestor, name).await?);
        if !declared.is_empty() {
            return Ok(Inherited::Found(declared));
        }
    }
    Ok(Inherited::Lacking)
}

pub enum Inherited {
    Found(Vec<Spot>),
    Lacking,
    NoType,
}

/// The methods that are declared apart from their type, in its folder.
async fn methods_with_receiver(
    context: &QueryContext<'_>,
    owner: &Type,
    name: &str,
) -> Result<Vec<Spot>> {
    let mut methods = context.mentions(name).await?;
    methods.retain(|method| {
        let source = &method.source;
        let is_near = method.file().parent() == owner.spot.file().parent();
        is_near
            && method.definition().is_some_and(|definition| {
                let receivers = source.facts().marked_in("receiver", &definition.extent);
                let receiver = receivers.first().and_then(|receiver| type_name(source, receiver));
                receiver.is_some_and(|receiver| receiver.word() == owner.entry.name())
            })
    });
    Ok(methods)
}
