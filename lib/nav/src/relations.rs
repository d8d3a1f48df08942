//! The symbols that are related to one: by calls, by inheritance, or as implementations.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use lsphook_model::plain::counted;
use serde_json::{Value, json};

use super::audit::{Audit, UNVERIFIED, audit};
use super::family::{self, Kin};
use super::guide::{DEFINITION, Unsupported};
use super::guide::{Feature, Guide, feature};
use super::hierarchy::{Hierarchy, Type};
use super::inquiry::Inquiry;
use super::language::Family;
use super::outline::OUTLINE;
use super::outline::{Standing, kind_of};
use super::references::{MOST_AUDITED, one_per_project, project_of};
use super::replace;
use super::resolve::{Intent, introduce_all, resolve};
use super::source::{Spot, sources_of};
use super::symbol::{Sighting, Symbol};
use super::target::path_of_name;
use super::{Item, Refused, Relation, Reply, Subject};

pub const IMPLEMENTATIONS: Feature =
    feature("textDocument/implementation", "/implementationProvider", "implementations");
const CALLS: Feature =
    feature("textDocument/prepareCallHierarchy", "/callHierarchyProvider", "call hierarchies");
const TYPES: Feature =
    feature("textDocument/prepareTypeHierarchy", "/typeHierarchyProvider", "type hierarchies");

pub async fn list(inquiry: &Inquiry<'_>, relation: Relation, subject: &Subject) -> Result<Reply> {
    let mut symbol = resolve(inquiry, subject, Intent::LookUp).await?;
    let points_outward = matches!(relation, Relation::Callees | Relation::Supertypes);
    if !points_outward {
        introduce_all(inquiry, &symbol.checker, &symbol.name).await?;
    }
    let answer =
        ask(&mut inquiry.guide(&symbol.checker).await?, relation, &symbol, &symbol.at).await;
    let is_lacking = answer.as_ref().is_err_and(|error| error.is::<Unsupported>());
    let worked_out = if is_lacking { work_out(inquiry, relation, &symbol).await? } else { None };
    let mut items = worked_out.map_or(answer, Ok)?;
    match relation {
        Relation::Callers => {
            let bases = family::of(inquiry, &symbol, Kin::Above).await?;
            symbol.declare(bases.into_iter().filter(|it| !inquiry.is_library(it.file())).collect());
            add_overlooked_calls(inquiry, &symbol, &mut items).await?
        }
        _ if points_outward || is_lacking => {}
        _ => items.extend(from_other_projects(inquiry, relation, &symbol).await?),
    }
    items.sort_by_cached_key(|item| (inquiry.is_library(&item.place.file), item.place.clone()));
    items.dedup_by(|a, b| a.place == b.place);
    Ok(Reply::Items { name: symbol.name, items })
}

/// For a server that lacks the request, from where it says that names lead.
async fn work_out(
    inquiry: &Inquiry<'_>,
    relation: Relation,
    symbol: &Symbol,
) -> Result<Option<Vec<Item>>> {
    let is_able = |guide: Guide<'_>| guide.offers(DEFINITION) && guide.offers(OUTLINE);
    if relation == Relation::Callers || !is_able(inquiry.guide(&symbol.checker).await?) {
        return Ok(None);
    }
    let mut hierarchy = Hierarchy::new(inquiry, &symbol.checker);
    let names = |types: Vec<Type>| Vec::from_iter(types.into_iter().map(|it| it.spot));
    let own = hierarchy.type_at(&symbol.declarations).await?;
    // What a Rust type implements is written apart from it.
    if symbol.at.family() == Family::Rust && relation != Relation::Callees {
        let mut guide = inquiry.guide(&symbol.checker).await?;
        return match relation {
            Relation::Subtypes => implementations(&mut guide, symbol, &symbol.at).await.map(Some),
            _ => Ok(None),
        };
    }
    let spots = match (relation, own) {
        (Relation::Callees, _) => called_by(inquiry, symbol).await?,
        (Relation::Supertypes, Some(own)) => names(hierarchy.bases(&own).await?),
        (_, Some(own)) => names(hierarchy.descendants(&own).await?),
        (Relation::Implementations, None) => family::of(inquiry, symbol, Kin::Below).await?,
        (_, None) => bail!(Refused::at(symbol.at.place(), format!("`{}` is no type", symbol.name))),
    };
    let mut items = Vec::new();
    for spot in spots {
        items.push(
            describe(&mut inquiry.guide(&hierarchy.checker_of(&spot).await).await?, &spot).await?,
        );
    }
    Ok(Some(items))
}

async fn called_by(inquiry: &Inquiry<'_>, symbol: &Symbol) -> Result<Vec<Spot>> {
    let (name, range) = replace::definition(inquiry, symbol, false).await?;
    let is_call =
        |it: &Spot| !it.is_keyword() && it.after()[it.word().len()..].starts_with(['(', '<']);
    let calls: Vec<_> =
        name.source.words_in(name.offset + 1..range.end, "").filter(is_call).collect();
    let leads = inquiry.guide(&symbol.checker).await?.declarations(&calls, "").await?;
    let is_outside =
        |it: &Spot| it.file() != name.file() || !range.contains(&it.offset) || *it == name;
    let is_function = |it: &Spot| it.after()[it.word().len()..].trim_start().starts_with('(');
    Ok(leads
        .into_iter()
        .filter_map(|it| it.into_iter().next())
        .filter(|it| is_outside(it) && is_function(it))
        .collect())
}

/// What looks like a call and proves to be the symbol is one, in whichever project.
async fn add_overlooked_calls(
    inquiry: &Inquiry<'_>,
    symbol: &Symbol,
    items: &mut Vec<Item>,
) -> Result<()> {
    let known: BTreeSet<_> =
        items.iter().map(|it| (it.place.file.clone(), it.place.line)).collect();
    let mut calls = inquiry.mentions(&symbol.name).await?;
    calls.retain(|it| {
        it.after()[symbol.name.len()..].starts_with('(')
            && !it.looks_declared()
            && !symbol.declarations.contains(it)
            && !known.contains(&(it.file().clone(), it.line()))
    });
    let audit = audit(inquiry, symbol, calls, MOST_AUDITED).await?;
    flag_unverified(inquiry, symbol, &audit);
    for Sighting { mention, checker, .. } in &audit.missed {
        let outline = inquiry.guide(checker).await?.outline(&mention.source).await?;
        let Standing { mut path, entry: None } = Standing::of(mention, &outline) else { continue };
        path.pop();
        if path.is_empty() {
            path.push("the module".to_owned());
        }
        items.push(mention.item(&path, "function"));
    }
    Ok(())
}

/// Asks again from each other project that uses the symbol.
async fn from_other_projects(
    inquiry: &Inquiry<'_>,
    relation: Relation,
    symbol: &Symbol,
) -> Result<Vec<Item>> {
    let (spec, home) =
        (symbol.checker.launch().spec.clone(), project_of(&symbol.checker, symbol.at.file()));
    let mut sources = sources_of(&inquiry.mentions(&symbol.name).await?);
    sources.retain(|source| inquiry.takes(&spec, &source.file));
    let mut mentions = Vec::new();
    for (checker, sources) in inquiry.sort(sources, |source| &source.file).await?.served {
        let foreign = sources.iter().filter(|source| project_of(&checker, &source.file) != home);
        mentions.extend(foreign.flat_map(|source| source.mentions(&symbol.name)));
    }
    let (audit, mut items) = (audit(inquiry, symbol, mentions, MOST_AUDITED).await?, Vec::new());
    flag_unverified(inquiry, symbol, &audit);
    for Sighting { mention, checker, .. } in one_per_project(&audit.missed) {
        match ask(&mut inquiry.guide(checker).await?, relation, symbol, mention).await {
            Ok(more) => items.extend(more),
            Err(error) => inquiry.gap(format!("{error:#}")),
        }
    }
    Ok(items)
}

fn flag_unverified(inquiry: &Inquiry<'_>, symbol: &Symbol, audit: &Audit) {
    let count = audit.leftovers.iter().filter(|(_, reason)| *reason == UNVERIFIED).count();
    if count > 0 {
        let (matches, name) = (counted(count, "other mention"), &symbol.name);
        inquiry
            .gap(format!("{matches} of `{name}` could not be verified; `references` lists them"));
    }
}

async fn ask(
    guide: &mut Guide<'_>,
    relation: Relation,
    symbol: &Symbol,
    at: &Spot,
) -> Result<Vec<Item>> {
    let (prepare, method, title, noun) = match relation {
        Relation::Implementations => return implementations(guide, symbol, at).await,
        Relation::Callers => (CALLS, "callHierarchy/incomingCalls", "callers", "function"),
        Relation::Callees => (CALLS, "callHierarchy/outgoingCalls", "callees", "function"),
        Relation::Supertypes => (TYPES, "typeHierarchy/supertypes", "supertypes", "type"),
        Relation::Subtypes => (TYPES, "typeHierarchy/subtypes", "subtypes", "type"),
    };
    let roots = guide.ask_at(prepare, at, Value::Null).await?;
    let Some(roots) = roots.as_array().filter(|roots| !roots.is_empty()) else {
        let message = format!("{} does not take `{}` for a {noun}", guide.name(), symbol.name);
        bail!(Refused::at(at.place(), message));
    };
    let mut items = Vec::new();
    for root in roots {
        let answer = guide.ask(Feature { method, title, ..prepare }, json!({"item": root})).await?;
        for raw in answer.as_array().into_iter().flatten() {
            let other = raw.get("from").or(raw.get("to")).unwrap_or(raw);
            let label = other["name"].as_str().unwrap_or_default();
            let name = path_of_name(label).pop().unwrap_or_default();
            let Some(declaration) = guide.spot(other, &name) else { continue };
            let mut item = describe(guide, &declaration).await?;
            if item.kind.is_empty() {
                let short = label.rsplit('/').next().unwrap_or(label);
                (item.name, item.kind) = (short.to_owned(), kind_of(&other["kind"]).to_owned());
            }
            let calls = raw["fromRanges"].as_array().filter(|_| relation == Relation::Callers);
            let call =
                |range| guide.spot(&json!({"uri": other["uri"], "range": range}), &symbol.name);
            let calls: Vec<_> = calls.into_iter().flatten().filter_map(call).collect();
            items.extend(calls.iter().map(|call| Item { place: call.place(), ..item.clone() }));
            items.extend(calls.is_empty().then_some(item));
        }
    }
    Ok(items)
}

async fn implementations(guide: &mut Guide<'_>, symbol: &Symbol, at: &Spot) -> Result<Vec<Item>> {
    let answer = guide.ask_at(IMPLEMENTATIONS, at, Value::Null).await?;
    let mut items = Vec::new();
    for spot in guide.spots(&answer, "") {
        if !symbol.declarations.contains(&spot) {
            items.push(describe(guide, &spot).await?);
        }
    }
    if items.is_empty() && symbol.declarations.is_empty() {
        Err(symbol.unknown())
    } else {
        Ok(items)
    }
}

/// The kind is empty where no outline gives one.
async fn describe(guide: &mut Guide<'_>, spot: &Spot) -> Result<Item> {
    if !guide.inquiry.is_library(spot.file())
        && let Some(entry) = Standing::of(spot, &guide.outline(&spot.source).await?).entry
    {
        return Ok(entry.item(&spot.source));
    }
    Ok(spot.item(&[spot.word()], ""))
}
