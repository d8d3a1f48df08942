//! Definitions, hover text, and the symbols that are related to one.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::extent::definition_range;
use super::guide::{DEFINITION, Feature, Guide, feature};
use super::inquiry::Inquiry;
use super::outline::{Standing, kind_of};
use super::references::{audit, one_per_server};
use super::resolve::{Intent, introduce_all, resolve};
use super::source::Spot;
use super::symbol::Symbol;
use super::target::path_of_name;
use super::{Definition, Item, Refused, Relation, Reply, Subject, Target};

const HOVER: Feature = feature("textDocument/hover", "/hoverProvider", "hover");
const IMPLEMENTATIONS: Feature =
    feature("textDocument/implementation", "/implementationProvider", "implementations");
const CALLS: Feature =
    feature("textDocument/prepareCallHierarchy", "/callHierarchyProvider", "call hierarchies");
const TYPES: Feature =
    feature("textDocument/prepareTypeHierarchy", "/typeHierarchyProvider", "type hierarchies");

pub fn unknown(symbol: &Symbol) -> anyhow::Error {
    let (server, name) = (symbol.checker.launch().spec.name.clone(), &symbol.name);
    Refused::at(symbol.at.place(), format!("{server} cannot resolve `{name}`")).into()
}

pub async fn definition(inquiry: &Inquiry<'_>, subject: &Subject) -> Result<Reply> {
    let symbol = resolve(inquiry, subject, Intent::LookUp).await?;
    let mut guide = inquiry.guide(&symbol.checker).await?;
    guide.require(DEFINITION)?;
    if inquiry.wants_raw || symbol.declarations.is_empty() {
        // For the server's own answer, or its own reason for giving none.
        guide.ask_at(DEFINITION, &symbol.mentions[0], Value::Null).await?;
    }
    if symbol.declarations.is_empty() {
        return Err(unknown(&symbol));
    }
    let mut definitions: Vec<Definition> = Vec::new();
    for spot in &symbol.declarations {
        let (source, place) = (&spot.source, spot.place());
        let is_module = spot.offset == 0 && !spot.spells(&symbol.name);
        let range = if is_module { 0..0 } else { definition_range(spot, None) };
        let lines = source.line_of(range.start)..=source.line_of(range.end);
        let within = |outer: &Definition| {
            let end = outer.first_line + outer.body.len() as u32;
            outer.place.file == place.file && (outer.first_line..end).contains(&place.line)
        };
        if !definitions.iter().any(within) {
            let body = lines.clone().map(|line| source.text.line(line).to_owned()).collect();
            definitions.push(Definition { place, first_line: *lines.start(), body });
        }
    }
    Ok(Reply::Definitions { name: symbol.name.clone(), definitions })
}

pub async fn hover(inquiry: &Inquiry<'_>, subject: &Subject) -> Result<Reply> {
    let symbol = resolve(inquiry, subject, Intent::LookUp).await?;
    // At a given position, a type may be narrower than where it is declared.
    let is_placed = matches!(subject.target, Target::At(_)) || subject.line.is_some();
    let at = if is_placed { &symbol.mentions[0] } else { &symbol.at };
    let mut guide = inquiry.guide(&inquiry.checker_of(at.file()).await?).await?;
    let contents = text_of(&guide.ask_at(HOVER, at, Value::Null).await?["contents"]);
    if contents.trim().is_empty() {
        let message = format!("{} has nothing to say about `{}`", guide.name(), symbol.name);
        bail!(Refused::at(at.place(), message));
    }
    Ok(Reply::Hover { place: at.place(), contents: tidy(&contents), name: symbol.name.clone() })
}

fn text_of(contents: &Value) -> String {
    match contents {
        Value::Array(parts) => parts.iter().map(text_of).collect::<Vec<_>>().join("\n\n"),
        _ => contents.as_str().or(contents["value"].as_str()).unwrap_or_default().to_owned(),
    }
}

/// Drops the marks that only a renderer of Markdown needs.
fn tidy(markdown: &str) -> String {
    let (mut lines, mut fenced) = (Vec::new(), false);
    for line in markdown.lines().map(str::trim_end) {
        if line.starts_with("```") {
            fenced = !fenced;
        } else if fenced {
            lines.push(line.to_owned());
        } else if line == "---" || line.is_empty() {
            lines.extend(lines.last().is_some_and(|last| !last.is_empty()).then(String::new));
        } else {
            lines.push(line.replace("&nbsp;", " ").replace("\\_", "_").replace("\\*", "*"));
        }
    }
    lines.join("\n").trim().to_owned()
}

pub async fn related(
    inquiry: &Inquiry<'_>,
    relation: Relation,
    subject: &Subject,
) -> Result<Reply> {
    let symbol = resolve(inquiry, subject, Intent::LookUp).await?;
    let points_outward = matches!(relation, Relation::Callees | Relation::Supertypes);
    if !points_outward {
        introduce_all(inquiry, &symbol.checker, &symbol.name).await?;
    }
    let mut items =
        ask(&mut inquiry.guide(&symbol.checker).await?, relation, &symbol, &symbol.at).await?;
    if !points_outward {
        // Other roots have servers of their own, which alone know their files.
        let spec = symbol.checker.launch().spec.clone();
        let mut mentions = inquiry.mentions(&symbol.name).await?;
        mentions.retain(|mention| spec.handles(mention.file()));
        let served = inquiry.sort(mentions, Spot::file).await?.served.into_iter();
        let foreign = served.filter(|(checker, _)| !Arc::ptr_eq(checker, &symbol.checker));
        let audit =
            audit(inquiry, &symbol, foreign.flat_map(|it| it.1).collect(), usize::MAX).await?;
        for sighting in one_per_server(&audit.missed) {
            let mut guide = inquiry.guide(&sighting.checker).await?;
            match ask(&mut guide, relation, &symbol, &sighting.mention).await {
                Ok(more) => items.extend(more),
                Err(error) => inquiry.gap(format!("{error:#}")),
            }
        }
        if let Some((spot, _)) = audit.leftovers.iter().find(|(spot, _)| spot.is_code()) {
            let (file, name) = (inquiry.shown(spot.file()), &symbol.name);
            inquiry.gap(format!("{file} is another project's, and may use `{name}` too"));
        }
    }
    items.sort_by_cached_key(|item| (inquiry.is_library(&item.place.file), item.place.clone()));
    items.dedup_by(|a, b| a.place == b.place);
    Ok(Reply::Items { name: symbol.name, items })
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
        Err(unknown(symbol))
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
    let (name, kind) = (spot.word().to_owned(), String::new());
    Ok(Item { place: spot.place(), name, kind, depth: 0, end_line: spot.line() })
}
