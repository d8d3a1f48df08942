//! A member's family: what it overrides or implements, and what overrides or implements that.

use anyhow::Result;
use serde_json::Value;

use super::hierarchy::{Hierarchy, Type};
use super::inquiry::Inquiry;
use super::language::Family;
use super::outline::Standing;
use super::relations::IMPLEMENTATIONS;
use super::source::Spot;
use super::symbol::Symbol;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kin {
    /// Those through which it may be used.
    Above,
    Below,
    /// All that must keep one name.
    All,
}

/// Their declarations, without the symbol's own.
pub async fn of(inquiry: &Inquiry<'_>, symbol: &Symbol, kin: Kin) -> Result<Vec<Spot>> {
    let mut hierarchy = Hierarchy::new(inquiry, &symbol.checker);
    let mut all: Vec<_> =
        symbol.declarations.iter().filter(|it| it.spells(&symbol.name)).cloned().collect();
    let (own, mut done) = (all.len(), 0);
    while let Some(member) = all.get(done).cloned() {
        done += 1;
        if inquiry.is_library(member.file()) && done > own {
            continue;
        }
        let found = match member.family() {
            Family::Go | Family::Rust => by_server(inquiry, &hierarchy, &member, kin).await?,
            _ => by_headings(&mut hierarchy, &member, kin).await?,
        };
        for spot in found {
            all.extend((spot.spells(&symbol.name) && !all.contains(&spot)).then_some(spot));
        }
    }
    Ok(all.split_off(own))
}

/// Where a type does not name what it implements in its heading.
async fn by_server(
    inquiry: &Inquiry<'_>,
    hierarchy: &Hierarchy<'_>,
    member: &Spot,
    kin: Kin,
) -> Result<Vec<Spot>> {
    let mut guide = inquiry.guide(&hierarchy.checker_of(member).await).await?;
    let Standing { path, entry } = Standing::of(member, &guide.outline(&member.source).await?);
    if path.len() < 2 || entry.is_none_or(|it| it.is_local || it.kind == "field") {
        return Ok(Vec::new());
    }
    let answer = guide.ask_at(IMPLEMENTATIONS, member, Value::Null).await.unwrap_or_default();
    let mut related = guide.spots(&answer, member.word());
    related.extend(guide.declarations(std::slice::from_ref(member), member.word()).await?.concat());
    drop(guide);
    let mut found = Vec::new();
    for spot in related.into_iter().filter(|it| it != member) {
        let owner = hierarchy.owner(&spot).await?.filter(|it| it.entry.kind == "interface");
        // Any Go type may fit a library's private interface by chance.
        let is_public = |it: &Type| {
            it.entry.name() == "error" || it.entry.name().starts_with(char::is_uppercase)
        };
        let counts = match inquiry.is_library(spot.file()) {
            true => kin != Kin::Below && owner.as_ref().is_some_and(is_public),
            false => kin == Kin::All || (kin == Kin::Above) == owner.is_some(),
        };
        found.extend(counts.then_some(spot));
    }
    Ok(found)
}

async fn by_headings(hierarchy: &mut Hierarchy<'_>, member: &Spot, kin: Kin) -> Result<Vec<Spot>> {
    let Some(owner) = hierarchy.owner(member).await? else { return Ok(Vec::new()) };
    let mut types = if kin == Kin::Below { Vec::new() } else { hierarchy.lineage(&owner).await? };
    if kin != Kin::Above {
        for descendant in hierarchy.descendants(&owner).await? {
            // One that extends a second type ties that one's member to ours.
            types.extend(if kin == Kin::All {
                hierarchy.lineage(&descendant).await?
            } else {
                vec![descendant]
            });
        }
        let others = hierarchy.types_near(member.word(), &owner.spot).await?.into_iter();
        types.extend(others.filter(|it| fits(it, &owner) || (kin == Kin::All && fits(&owner, it))));
    }
    Ok(types.iter().flat_map(|it| it.member(member.word())).collect())
}

/// Whether a type implements a Python protocol, which it need not name.
fn fits(candidate: &Type, protocol: &Type) -> bool {
    protocol.heading().iter().any(|name| name.word() == "Protocol")
        && protocol.members().all(|it| !candidate.member(it.name()).is_empty())
}

/// The nearest declaration of the member in this type, or in one that it extends.
pub async fn inherited(inquiry: &Inquiry<'_>, owner: &Symbol, name: &str) -> Result<Inherited> {
    let mut hierarchy = Hierarchy::new(inquiry, &owner.checker);
    let Some(owner) = hierarchy.type_at(&owner.declarations).await? else {
        return Ok(Inherited::NoType);
    };
    let lineage = hierarchy.lineage(&owner).await?;
    for ancestor in &lineage {
        let mut declared = ancestor.member(name);
        if ancestor.spot.family() == Family::Go {
            declared.extend(methods_in_package(inquiry, ancestor, name).await?);
        }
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

/// Go declares a method apart from its type, after a receiver.
async fn methods_in_package(inquiry: &Inquiry<'_>, owner: &Type, name: &str) -> Result<Vec<Spot>> {
    let is_method = |it: &Spot| {
        let receiver =
            it.before().strip_suffix(") ").and_then(|it| it.rsplit([' ', '*', '(']).next());
        it.file().parent() == owner.spot.file().parent() && receiver == Some(owner.entry.name())
    };
    Ok(inquiry.mentions(name).await?.into_iter().filter(is_method).collect())
}
