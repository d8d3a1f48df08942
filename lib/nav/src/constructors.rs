//! A type's constructor, and the calls that reach it without naming it.

use anyhow::{Context, Result, bail};
use lsphook_languages::syntax::{Call, Kind, Spot};

use super::Refused;
use super::context::QueryContext;
use super::hierarchy::Hierarchy;
use super::place::Placed;
use super::references::{self, References, alias_of};
use super::resolve::introduce_all;
use super::symbol::{Resolution, Symbol};

/// A type stands for its constructor.
pub fn function_of(symbol: Symbol, is_placed: bool) -> Result<Symbol> {
    let placed = symbol.mentions.first().filter(|spot| is_placed && is_constructor(spot));
    let mut constructors = Vec::from_iter(placed.cloned());
    if constructors.is_empty() {
        let Some(definition) = symbol.at.definition().filter(|found| found.kind == Kind::Type)
        else {
            return Ok(symbol);
        };
        let source = &symbol.at.source;
        let facts = source.facts();
        let members = facts.definitions.iter().filter(|member| {
            definition.extent.contains(&member.name.start)
                && facts.parent_of(member) == Some(definition)
        });
        constructors =
            members.map(|member| source.spot(member.name.start)).filter(is_constructor).collect();
    }
    let name = &symbol.name;
    match &constructors[..] {
        [] => {
            bail!(Refused::at(symbol.at.place(), format!("`{name}` has no constructor of its own")))
        }
        [first, _, ..] if first.dialect().constructors_share_names => {
            let candidates = constructors
                .iter()
                .map(|spot| spot.item(&[name.as_str()], "constructor"))
                .collect();
            bail!(Refused {
                candidates,
                ..Refused::because(format!("`{name}` has {} constructors", constructors.len()))
            })
        }
        [first, ..] => Ok(Resolution::new(first.clone(), constructors.clone(), symbol.checker)
            .into_symbol(first.word())),
    }
}

pub fn is_constructor(name: &Spot) -> bool {
    let special = name.source.syntax.call_rules().map_or("", |rules| rules.constructor);
    let is_named_so = |owner: Spot| {
        name.word() == special
            || (name.dialect().constructors_share_names && name.word() == owner.word())
    };
    name.defines(Kind::Function) && owner_of(name).is_some_and(is_named_so)
}

/// The name of the type that a member is declared in.
pub fn owner_of(member: &Spot) -> Option<Spot> {
    let owner = member.source.facts().parent_of(member.definition()?)?;
    (owner.kind == Kind::Type).then(|| member.source.spot(owner.name.start))
}

/// The calls of a constructor: by its own name, and by that of each type that has no other.
pub async fn calls(context: &QueryContext<'_>, constructor: &Symbol) -> Result<References> {
    let owner = owner_of(&constructor.at).context("a constructor has a type")?;
    introduce_all(context, &constructor.checker, owner.word()).await?;
    let found = context
        .client(&constructor.checker)
        .await?
        .references(&constructor.at, &constructor.name)
        .await?;
    let mut all = References { found, ..References::default() };
    let rules = owner.source.syntax.call_rules().context("it has rules for calls")?;
    if rules.own_type.is_empty() {
        all.found.retain(|spot| Call::at(spot).is_some());
        return Ok(all);
    }
    // The server takes the constructors of related types for one family, so ask about each use.
    all.found.retain(|spot| spot.spells(&constructor.name) && Call::at(spot).is_some());
    let leads = context
        .client(&constructor.checker)
        .await?
        .declarations(&all.found, &constructor.name)
        .await?;
    let resolved = all
        .found
        .into_iter()
        .zip(leads)
        .filter(|(_, declarations)| constructor.is_among(declarations));
    all.found = resolved.map(|(spot, _)| spot).collect();

    let mut hierarchy = Hierarchy::new(context, &constructor.checker);
    let own = hierarchy
        .type_at(std::slice::from_ref(&owner))
        .await?
        .context("the server does not know the type")?;
    let mut types = hierarchy.descendants(&own).await?;
    types.push(own);
    for heir in types {
        let lineage = hierarchy.lineage(&heir).await?;
        let nearest =
            lineage.iter().find(|ancestor| !ancestor.member(&constructor.name).is_empty());
        if nearest.is_none_or(|ancestor| ancestor.spot != owner) {
            continue;
        }
        let checker = hierarchy.checker_of(&heir.spot).await;
        let mut symbol =
            Resolution::new(heir.spot.clone(), vec![heir.spot.clone()], checker.clone())
                .into_symbol(heir.spot.word());
        let mut references = references::find(context, &mut symbol).await?;
        for alias in Vec::from_iter(references.found.iter().filter_map(alias_of)) {
            references
                .found
                .extend(context.client(&checker).await?.references(&alias, alias.word()).await?);
        }
        references
            .found
            .extend(heir.spot.source.mentions_in(rules.own_type, heir.entry.range.clone()));
        let is_call = |spot: &Spot| Call::at(spot).is_some();
        all.found.extend(references.found.into_iter().filter(is_call));
        all.hidden.extend(references.hidden.into_iter().filter(|hidden| is_call(&hidden.code)));
        all.leftovers.extend(references.leftovers.into_iter().filter(|(spot, _)| is_call(spot)));
    }
    Ok(all)
}
