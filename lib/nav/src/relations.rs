//! The symbols that are related to one: by calls, by inheritance, or as implementations.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use lsphook_model::plain::counted;
use serde_json::{Value, json};

use super::audit::{Audit, audit};
use super::client::{Client, Feature, feature};
use super::client::{DEFINITION, Unsupported};
use super::context::QueryContext;
use super::extent;
use super::family::{self, Direction};
use super::hierarchy::{Hierarchy, Type};
use super::leftover::Reason;
use super::outline::OUTLINE;
use super::outline::{Scope, kind_of};
use super::place::Placed;
use super::references::{MOST_AUDITED, one_per_project, project_of};
use super::resolve::{Intent, introduce_all, resolve};
use super::symbol::{Resolution, Symbol};
use super::target::path_of_name;
use super::{Item, Refused, Relation, Reply, Subject};
use lsphook_languages::syntax::{Spot, sources_of};

pub const IMPLEMENTATIONS: Feature =
    feature("textDocument/implementation", "/implementationProvider", "implementations");
const CALLS: Feature =
    feature("textDocument/prepareCallHierarchy", "/callHierarchyProvider", "call hierarchies");
const TYPES: Feature =
    feature("textDocument/prepareTypeHierarchy", "/typeHierarchyProvider", "type hierarchies");

pub async fn list(
    context: &QueryContext<'_>,
    relation: Relation,
    subject: &Subject,
) -> Result<Reply> {
    let mut symbol = resolve(context, subject, Intent::LookUp).await?;
    let points_outward = matches!(relation, Relation::Callees | Relation::Supertypes);
    if !points_outward {
        introduce_all(context, &symbol.checker, &symbol.name).await?;
    }
    let answer =
        ask(&mut context.client(&symbol.checker).await?, relation, &symbol, &symbol.at).await;
    let is_lacking = answer.as_ref().is_err_and(|error| error.is::<Unsupported>());
    let worked_out = if is_lacking { work_out(context, relation, &symbol).await? } else { None };
    let mut items = worked_out.map_or(answer, Ok)?;
    match relation {
        Relation::Callers => {
            let bases = family::of(context, &symbol, Direction::Above).await?;
            symbol.declare(
                bases.into_iter().filter(|base| !context.is_library(base.file())).collect(),
            );
            add_overlooked_calls(context, &symbol, &mut items).await?
        }
        _ if points_outward || is_lacking => {}
        _ => items.extend(from_other_projects(context, relation, &symbol).await?),
    }
    items.sort_by_cached_key(|item| (context.is_library(&item.place.file), item.place.clone()));
    items.dedup_by(|a, b| a.place == b.place);
    Ok(Reply::Items { name: symbol.name, items })
}

/// For a server that lacks the request, from where it says that names lead.
async fn work_out(
    context: &QueryContext<'_>,
    relation: Relation,
    symbol: &Symbol,
) -> Result<Option<Vec<Item>>> {
    let is_able = |client: Client<'_>| client.offers(DEFINITION) && client.offers(OUTLINE);
    if relation == Relation::Callers || !is_able(context.client(&symbol.checker).await?) {
        return Ok(None);
    }
    let mut hierarchy = Hierarchy::new(context, &symbol.checker);
    let names = |types: Vec<Type>| Vec::from_iter(types.into_iter().map(|found| found.spot));
    let own = hierarchy.type_at(&symbol.declarations).await?;
    if symbol.at.dialect().has_impl_blocks && relation != Relation::Callees {
        let mut client = context.client(&symbol.checker).await?;
        return match relation {
            Relation::Subtypes => implementations(&mut client, symbol, &symbol.at).await.map(Some),
            _ => Ok(None),
        };
    }
    let spots = match (relation, own) {
        (Relation::Callees, _) => called_by(context, symbol).await?,
        (Relation::Supertypes, Some(own)) => names(hierarchy.bases(&own).await?),
        (_, Some(own)) => names(hierarchy.descendants(&own).await?),
        (Relation::Implementations, None) => family::of(context, symbol, Direction::Below).await?,
        (_, None) => bail!(Refused::at(symbol.at.place(), format!("`{}` is no type", symbol.name))),
    };
    let mut items = Vec::new();
    for spot in spots {
        items.push(
            describe(&mut context.client(&hierarchy.checker_of(&spot).await).await?, &spot).await?,
        );
    }
    Ok(Some(items))
}

async fn called_by(context: &QueryContext<'_>, symbol: &Symbol) -> Result<Vec<Spot>> {
    let (name, range) = extent::main_definition(context, symbol, false).await?;
    let mut calls = name.source.words_in(name.offset + 1..range.end);
    calls.retain(|word| !word.is_keyword() && word.after_word().starts_with(['(', '<']));
    let mut callees = Vec::new();
    for declarations in context.client(&symbol.checker).await?.declarations(&calls, "").await? {
        let Some(callee) = declarations.into_iter().next() else { continue };
        let is_local =
            callee.file() == name.file() && range.contains(&callee.offset) && callee != name;
        if !is_local && callee.after_word().trim_start().starts_with('(') {
            callees.push(callee);
        }
    }
    Ok(callees)
}

/// What looks like a call and proves to be the symbol is one, in whichever project.
async fn add_overlooked_calls(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    items: &mut Vec<Item>,
) -> Result<()> {
    let known: BTreeSet<_> =
        items.iter().map(|item| (item.place.file.clone(), item.place.line)).collect();
    let mut calls = context.mentions(&symbol.name).await?;
    calls.retain(|call| {
        call.after_word().starts_with('(')
            && !call.is_declaration()
            && !symbol.declarations.contains(call)
            && !known.contains(&(call.file().clone(), call.line()))
    });
    let audit = audit(context, symbol, calls, MOST_AUDITED).await?;
    flag_unverified(context, symbol, &audit);
    for Resolution { mention, checker, .. } in &audit.missed {
        let outline = context.client(checker).await?.outline(&mention.source).await?;
        let Scope { mut path, entry: None } = Scope::of(mention, &outline) else { continue };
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
    context: &QueryContext<'_>,
    relation: Relation,
    symbol: &Symbol,
) -> Result<Vec<Item>> {
    let spec = symbol.checker.launch().spec.clone();
    let home = project_of(&symbol.checker, symbol.at.file());
    let mut sources = sources_of(&context.mentions(&symbol.name).await?);
    sources.retain(|source| context.takes(&spec, &source.file));
    let mut mentions = Vec::new();
    for (checker, sources) in context.by_server(sources, |source| &source.file).await?.served {
        let foreign = sources.iter().filter(|source| project_of(&checker, &source.file) != home);
        mentions.extend(foreign.flat_map(|source| source.mentions(&symbol.name)));
    }
    let audit = audit(context, symbol, mentions, MOST_AUDITED).await?;
    let mut items = Vec::new();
    flag_unverified(context, symbol, &audit);
    for Resolution { mention, checker, .. } in one_per_project(&audit.missed) {
        match ask(&mut context.client(checker).await?, relation, symbol, mention).await {
            Ok(more) => items.extend(more),
            Err(error) => context.gap(format!("{error:#}")),
        }
    }
    Ok(items)
}

fn flag_unverified(context: &QueryContext<'_>, symbol: &Symbol, audit: &Audit) {
    let count = audit.leftovers.iter().filter(|(_, reason)| *reason == Reason::UNVERIFIED).count();
    if count > 0 {
        let matches = counted(count, "other mention");
        let name = &symbol.name;
        context
            .gap(format!("{matches} of `{name}` could not be verified; `references` lists them"));
    }
}

async fn ask(
    client: &mut Client<'_>,
    relation: Relation,
    symbol: &Symbol,
    at: &Spot,
) -> Result<Vec<Item>> {
    let (prepare, method, title, noun) = match relation {
        Relation::Implementations => return implementations(client, symbol, at).await,
        Relation::Callers => (CALLS, "callHierarchy/incomingCalls", "callers", "function"),
        Relation::Callees => (CALLS, "callHierarchy/outgoingCalls", "callees", "function"),
        Relation::Supertypes => (TYPES, "typeHierarchy/supertypes", "supertypes", "type"),
        Relation::Subtypes => (TYPES, "typeHierarchy/subtypes", "subtypes", "type"),
    };
    let roots = client.ask_at(prepare, at, Value::Null).await?;
    let Some(roots) = roots.as_array().filter(|roots| !roots.is_empty()) else {
        let message = format!("{} does not take `{}` for a {noun}", client.name(), symbol.name);
        bail!(Refused::at(at.place(), message));
    };
    let mut items = Vec::new();
    for root in roots {
        let answer =
            client.ask(Feature { method, title, ..prepare }, json!({"item": root})).await?;
        for raw in answer.as_array().into_iter().flatten() {
            let other = raw.get("from").or(raw.get("to")).unwrap_or(raw);
            let label = other["name"].as_str().unwrap_or_default();
            let name = path_of_name(label).pop().unwrap_or_default();
            let Some(declaration) = client.spot(other, &name) else { continue };
            let mut item = describe(client, &declaration).await?;
            if item.kind.is_empty() {
                let short = label.rsplit('/').next().unwrap_or(label);
                item.name = short.to_owned();
                item.kind = kind_of(&other["kind"]).to_owned();
            }
            let calls = raw["fromRanges"].as_array().filter(|_| relation == Relation::Callers);
            let call =
                |range| client.spot(&json!({"uri": other["uri"], "range": range}), &symbol.name);
            let calls: Vec<_> = calls.into_iter().flatten().filter_map(call).collect();
            items.extend(calls.iter().map(|call| Item { place: call.place(), ..item.clone() }));
            if calls.is_empty() {
                items.push(item);
            }
        }
    }
    Ok(items)
}

async fn implementations(client: &mut Client<'_>, symbol: &Symbol, at: &Spot) -> Result<Vec<Item>> {
    let answer = client.ask_at(IMPLEMENTATIONS, at, Value::Null).await?;
    let mut items = Vec::new();
    for spot in client.spots(&answer, "") {
        if !symbol.declarations.contains(&spot) {
            items.push(describe(client, &spot).await?);
        }
    }
    if items.is_empty() && symbol.declarations.is_empty() {
        Err(symbol.unknown())
    } else {
        Ok(items)
    }
}

/// The kind is empty where no outline gives one.
async fn describe(client: &mut Client<'_>, spot: &Spot) -> Result<Item> {
    if !client.context.is_library(spot.file())
        && let Some(entry) = Scope::of(spot, &client.outline(&spot.source).await?).entry
    {
        return Ok(entry.item(&spot.source));
    }
    Ok(spot.item(&[spot.word()], ""))
}
