//! A symbol's references: its server's, its family's, and those that an audit of the text adds.

use std::collections::BTreeSet;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::audit::{Audit, audit};
use super::client::REFERENCES;
use super::context::QueryContext;
use super::family::{self, Direction};
use super::hidden::{self, HiddenUse};
use super::hierarchy::Hierarchy;
use super::leftover::{Reason, for_review};
use super::place::Placed;
use super::resolve::{Intent, introduce_all, resolve};
use super::symbol::{Resolution, Symbol};
use super::{Reply, Subject};
use lsphook_checkers::checker::Checker;
use lsphook_languages::Language;
use lsphook_languages::syntax::{Kind, Spot};

/// The most mentions that a look-up asks about one by one.
pub const MOST_AUDITED: usize = 500;

#[derive(Default)]
pub struct References {
    /// The declarations come first. The hidden uses are among them, where they are written.
    pub found: Vec<Spot>,
    pub hidden: Vec<HiddenUse>,
    pub leftovers: Vec<(Spot, Reason)>,
}

pub async fn list(context: &QueryContext<'_>, subject: &Subject) -> Result<Reply> {
    let mut symbol = resolve(context, subject, Intent::LookUp).await?;
    let References { found, mut leftovers, .. } = find_visible(context, &mut symbol).await?;
    hidden::label_examples(&symbol.name, &mut leftovers);
    Ok(Reply::References {
        name: symbol.name,
        references: found.iter().map(Spot::place).collect(),
        leftovers: for_review(leftovers),
    })
}

/// With the hidden uses, which a look-up has no time for.
pub async fn find(context: &QueryContext<'_>, symbol: &mut Symbol) -> Result<References> {
    let mut references = find_visible(context, symbol).await?;
    references.hidden = hidden::uses(context, symbol, &mut references.leftovers).await?;
    references.found.extend(references.hidden.iter().map(|hidden| hidden.written.clone()));
    Ok(references)
}

/// With its declarations, which come first, and the uses of what it overrides.
async fn find_visible(context: &QueryContext<'_>, symbol: &mut Symbol) -> Result<References> {
    context.client(&symbol.checker).await?.require(REFERENCES)?;
    let mut found = BTreeSet::from_iter(match symbol.references.take() {
        Some(known) => known,
        None => {
            introduce_all(context, &symbol.checker, &symbol.name).await?;
            context.client(&symbol.checker).await?.references(&symbol.at, &symbol.name).await?
        }
    });
    if found.is_empty() && symbol.declarations.is_empty() {
        return Err(symbol.unknown());
    }
    for base in family::of(context, symbol, Direction::Above).await? {
        let checker = Hierarchy::new(context, &symbol.checker).checker_of(&base).await;
        if !context.is_library(base.file()) {
            let uses = context.client(&checker).await?.references(&base, &symbol.name).await?;
            found.extend(uses.into_iter().filter(|spot| spot.is_accessed() || *spot == base));
        }
    }
    let mut rest = possible_uses(context, symbol, found.iter()).await?;
    rest.retain(|mention| !found.contains(mention));
    let Audit { missed, mut leftovers, .. } = audit(context, symbol, rest, MOST_AUDITED).await?;
    // From there, another server or project may also know uses under other names.
    for Resolution { mention, checker, .. } in one_per_project(&missed) {
        let more = context.client(checker).await?.references(mention, &symbol.name).await;
        found.extend(more.unwrap_or_default());
    }
    found.extend(missed.into_iter().map(|resolution| resolution.mention));
    leftovers.retain(|(spot, _)| !found.contains(spot));
    let mut found = Vec::from_iter(found);
    found
        .sort_by_key(|spot| (context.is_library(spot.file()), !symbol.declarations.contains(spot)));
    Ok(References { found, hidden: Vec::new(), leftovers })
}

/// Every mention of the name, or for a function's own variable, those in that function.
pub async fn possible_uses(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    mut known: impl Iterator<Item = &Spot>,
) -> Result<Vec<Spot>> {
    let Symbol { at, name, .. } = symbol;
    // An object's key, or a macro, reaches beyond the function that it is written in.
    let may_be_local = !at.is_accessed() && !at.defines(Kind::Macro) && !at.is_marked("property");
    if !symbol.declarations.contains(at) || !may_be_local {
        return context.mentions(name).await;
    }
    let outline = context.client(&symbol.checker).await?.outline(&at.source).await?;
    let mut around = outline.iter().rev().filter(|entry| entry.range.contains(&at.offset));
    let inner = around
        .find(|entry| entry.at != at.offset || !["variable", "constant"].contains(&entry.kind));
    if let Some(function) = inner
        && function.at < at.offset
        && ["function", "method", "constructor"].contains(&function.kind)
        && known.all(|spot| spot.file() == at.file() && function.range.contains(&spot.offset))
    {
        return Ok(at.source.mentions_in(name, function.range.clone()));
    }
    context.mentions(name).await
}

/// One resolution from each part of the workspace that is searched by itself.
pub fn one_per_project(resolutions: &[Resolution]) -> Vec<&Resolution> {
    let mut seen = BTreeSet::new();
    let mut firsts = Vec::new();
    for resolution in resolutions {
        if seen.insert(project_of(&resolution.checker, resolution.mention.file())) {
            firsts.push(resolution);
        }
    }
    firsts
}

/// One server may hold several projects, and most of its answers then cover only one.
pub fn project_of(checker: &Checker, file: &AbsPath) -> (u64, Option<AbsPath>) {
    let markers = Language::of_file(file).syntax.project_markers();
    let is_root = |folder: &AbsPath| markers.iter().any(|marker| folder.join(marker).exists());
    (checker.launch().identity, file.ancestors().skip(1).find(is_root))
}

/// For a name in an import, the other name that the import gives it.
pub fn alias_of(spot: &Spot) -> Option<Spot> {
    let import = spot.source.facts().import_around(spot.offset)?;
    let item = import.items.iter().find(|item| item.name.contains(&spot.offset))?;
    Some(spot.source.spot(item.alias.as_ref()?.start))
}
