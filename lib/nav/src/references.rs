//! A symbol's references: its server's, its family's, and those that an audit of the text adds.

use std::collections::BTreeSet;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::audit::{Audit, audit, for_review};
use super::family::{self, Kin};
use super::guide::REFERENCES;
use super::hierarchy::Hierarchy;
use super::inquiry::Inquiry;
use super::language::{Family, Language};
use super::resolve::{Intent, introduce_all, resolve};
use super::source::Spot;
use super::symbol::{Sighting, Symbol};
use super::{Leftover, Reply, Subject};
use lsphook_checkers::checker::Checker;

/// The most mentions that a look-up asks about one by one.
pub const MOST_AUDITED: usize = 500;

pub async fn list(inquiry: &Inquiry<'_>, subject: &Subject) -> Result<Reply> {
    let mut symbol = resolve(inquiry, subject, Intent::LookUp).await?;
    let (found, leftovers) = find(inquiry, &mut symbol).await?;
    Ok(Reply::References {
        name: symbol.name,
        references: found.iter().map(Spot::place).collect(),
        leftovers,
    })
}

/// With its declarations, which come first, and the uses of what it overrides.
pub async fn find(
    inquiry: &Inquiry<'_>,
    symbol: &mut Symbol,
) -> Result<(Vec<Spot>, Vec<Leftover>)> {
    inquiry.guide(&symbol.checker).await?.require(REFERENCES)?;
    let mut found = BTreeSet::from_iter(match symbol.references.take() {
        Some(known) => known,
        None => {
            introduce_all(inquiry, &symbol.checker, &symbol.name).await?;
            inquiry.guide(&symbol.checker).await?.references(&symbol.at, &symbol.name).await?
        }
    });
    if found.is_empty() && symbol.declarations.is_empty() {
        return Err(symbol.unknown());
    }
    for base in family::of(inquiry, symbol, Kin::Above).await? {
        let checker = Hierarchy::new(inquiry, &symbol.checker).checker_of(&base).await;
        if !inquiry.is_library(base.file()) {
            let uses = inquiry.guide(&checker).await?.references(&base, &symbol.name).await?;
            found.extend(uses.into_iter().filter(|it| it.is_accessed() || *it == base));
        }
    }
    let mut rest = possible_uses(inquiry, symbol, found.iter()).await?;
    rest.retain(|mention| !found.contains(mention));
    let Audit { missed, mut leftovers } = audit(inquiry, symbol, rest, MOST_AUDITED).await?;
    // From there, another server or project may also know uses under other names.
    for Sighting { mention, checker, .. } in one_per_project(&missed) {
        let more = inquiry.guide(checker).await?.references(mention, &symbol.name).await;
        found.extend(more.unwrap_or_default());
    }
    found.extend(missed.into_iter().map(|sighting| sighting.mention));
    leftovers.retain(|(spot, _)| !found.contains(spot));
    let mut found = Vec::from_iter(found);
    found
        .sort_by_key(|spot| (inquiry.is_library(spot.file()), !symbol.declarations.contains(spot)));
    Ok((found, for_review(leftovers)))
}

/// Every mention of the name, or for a function's own variable, those in that function.
pub async fn possible_uses(
    inquiry: &Inquiry<'_>,
    symbol: &Symbol,
    mut known: impl Iterator<Item = &Spot>,
) -> Result<Vec<Spot>> {
    let Symbol { at, name, .. } = symbol;
    if symbol.declarations.contains(at) && !at.is_accessed() && !at.before().ends_with("define ") {
        let outline = inquiry.guide(&symbol.checker).await?.outline(&at.source).await?;
        let mut around = outline.iter().rev().filter(|entry| entry.range.contains(&at.offset));
        let function = around
            .find(|entry| entry.at != at.offset || !["variable", "constant"].contains(&entry.kind))
            .filter(|it| {
                it.at < at.offset && ["function", "method", "constructor"].contains(&it.kind)
            });
        if let Some(function) = function {
            let is_inside =
                |it: &Spot| it.file() == at.file() && function.range.contains(&it.offset);
            // JavaScript's object literals, and Python's keyword arguments, reach further.
            let escapes = at.family() == Family::Script
                && !at.looks_declared()
                && at.before().trim_end().ends_with(['{', ',']);
            if !escapes && known.all(is_inside) {
                return Ok(at.source.mentions_in(name, function.range.clone()).collect());
            }
        }
    }
    inquiry.mentions(name).await
}

/// One sighting from each part of the workspace that is searched by itself.
pub fn one_per_project(sightings: &[Sighting]) -> Vec<&Sighting> {
    let mut seen = BTreeSet::new();
    let is_first = |it: &&Sighting| seen.insert(project_of(&it.checker, it.mention.file()));
    sightings.iter().filter(is_first).collect()
}

/// A TypeScript server holds several projects, and most of its answers cover only one.
pub fn project_of(checker: &Checker, file: &AbsPath) -> (u64, Option<AbsPath>) {
    let is_script = Language::of(file).family == Family::Script;
    let is_root = |folder: &AbsPath| {
        ["tsconfig.json", "jsconfig.json"].iter().any(|it| folder.join(it).exists())
    };
    (checker.launch().identity, is_script.then(|| file.ancestors().skip(1).find(is_root)).flatten())
}
