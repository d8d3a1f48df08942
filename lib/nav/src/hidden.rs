//! Finds a symbol's uses in the code that its server does not see: doc tests, notebooks, and what is
//! switched off. The server is shown texts in which that code is plain code, and asked about those.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use lsphook_languages::Language;
use lsphook_languages::syntax::{Expansion, Source, Spot, sources_of};

use super::client::DEFINITION;
use super::context::QueryContext;
use super::leftover::Reason;
use super::symbol::Symbol;

/// The most files that the server is shown at once.
pub const SHOWN_AT_ONCE: usize = 50;

pub struct HiddenUse {
    /// Where it is written.
    pub written: Spot,
    /// The same in a text where it is code.
    pub code: Spot,
    /// `None` for code that is only switched off.
    pub expansion: Option<Arc<Expansion>>,
}

/// Adds the declarations that take the symbol's place under other conditions.
pub async fn add_twins(context: &QueryContext<'_>, symbol: &mut Symbol) -> Result<()> {
    let mut twins = context.mentions(&symbol.name).await?;
    twins.retain(|other| {
        symbol.declarations.iter().any(|own| {
            own.source.is_same_language(&other.source) && own.source.syntax.are_twins(own, other)
        })
    });
    symbol.declare(twins);
    Ok(())
}

/// Tells the mentions in doc tests from those in plain text, without asking a server.
pub fn label_examples(name: &str, leftovers: &mut [(Spot, Reason)]) {
    let is_text = |reason: &Reason| [Reason::Comment, Reason::String].contains(reason);
    let texts = leftovers.iter().filter(|(_, reason)| is_text(reason)).map(|(spot, _)| spot);
    let mut examples = HashSet::new();
    for expansion in sources_of(texts).iter().filter_map(|source| source.syntax.expansion(source)) {
        let in_code = expansion.mentions(name).into_iter().filter(|(code, _)| code.is_code());
        examples.extend(in_code.map(|(_, written)| written));
    }
    for (spot, reason) in leftovers {
        if is_text(reason) && examples.contains(spot) {
            *reason = Reason::Example;
        }
    }
}

/// Gives the hidden uses, and takes them out of the leftovers, with what proves to be another symbol.
pub async fn uses(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    leftovers: &mut Vec<(Spot, Reason)>,
) -> Result<Vec<HiddenUse>> {
    let mut found = Vec::new();
    if !context.client(&symbol.checker).await?.offers(DEFINITION) {
        return Ok(found);
    }
    let language = Language::of_file(symbol.at.file());
    let mut sources = sources_of(leftovers.iter().map(|(spot, _)| spot));
    sources.extend(context.data_files_with(&symbol.name));
    sources.sort_by(|one, other| one.file.cmp(&other.file));
    sources.dedup_by(|one, other| one.file == other.file);
    sources.retain(|source| Language::of_file(&source.file).is(language));
    let expansions: Vec<_> =
        sources.iter().filter_map(|source| source.syntax.expansion(source)).map(Arc::new).collect();
    for batch in expansions.chunks(SHOWN_AT_ONCE) {
        found.extend(in_expansions(context, symbol, batch, leftovers).await?);
    }
    found.extend(in_switched_off_code(context, symbol, leftovers).await?);
    leftovers.retain(|(spot, _)| found.iter().all(|hidden| hidden.written != *spot));
    Ok(found)
}

async fn in_expansions(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    expansions: &[Arc<Expansion>],
    leftovers: &mut Vec<(Spot, Reason)>,
) -> Result<Vec<HiddenUse>> {
    let mut candidates = Vec::new();
    for expansion in expansions {
        // Outside its code, a notebook only mentions a name.
        for (_, reason) in leftovers
            .iter_mut()
            .filter(|(spot, _)| spot.dialect().is_data && *spot.file() == expansion.original.file)
        {
            *reason = Reason::OtherLanguage;
        }
        for (code, written) in expansion.mentions(&symbol.name) {
            candidates.push(HiddenUse { written, code, expansion: Some(expansion.clone()) });
        }
    }
    let shown = sources_of(candidates.iter().map(|candidate| &candidate.code));
    let leads = ask(context, symbol, shown, &candidates).await?;
    let mut found = Vec::new();
    for (candidate, declarations) in candidates.into_iter().zip(leads) {
        let is_run = candidate.expansion.as_ref().is_some_and(|expansion| expansion.is_run)
            && candidate.code.is_code();
        if symbol.is_among(&declarations) {
            found.push(candidate);
        } else if !declarations.iter().all(Spot::is_imported) {
            leftovers.retain(|(spot, _)| *spot != candidate.written);
        } else if is_run && !candidate.code.is_marked("label") {
            leftovers.push((candidate.written, Reason::UNVERIFIED));
        }
    }
    Ok(found)
}

/// With everything switched on, a name may lead to another platform's namesake, so only an answer
/// that it is the symbol counts.
async fn in_switched_off_code(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    leftovers: &[(Spot, Reason)],
) -> Result<Vec<HiddenUse>> {
    let mut mentions: Vec<_> = leftovers
        .iter()
        .filter(|(_, reason)| *reason == Reason::UNVERIFIED)
        .map(|(spot, _)| spot)
        .collect();
    mentions.retain(|spot| spot.source.is_same_language(&symbol.at.source) && spot.is_code());
    let mut shown = BTreeMap::new();
    for source in sources_of(mentions.iter().copied().chain([&symbol.at])) {
        let enclosing = source.syntax.enclosing_files(&source.file).into_iter();
        for source in
            enclosing.filter_map(|file| context.source(&file).ok()).chain([source.clone()])
        {
            shown.extend(
                source.syntax.without_conditions(&source).map(|plain| (source.file.clone(), plain)),
            );
        }
    }
    if shown.is_empty() {
        return Ok(Vec::new());
    }
    let mut candidates = Vec::new();
    for written in mentions {
        let code = shown.get(written.file()).unwrap_or(&written.source).spot(written.offset);
        candidates.push(HiddenUse { written: written.clone(), code, expansion: None });
    }
    let leads = ask(context, symbol, shown.into_values().collect(), &candidates).await?;
    let resolved =
        candidates.into_iter().zip(leads).filter(|(_, declarations)| symbol.is_among(declarations));
    Ok(resolved
        .map(|(candidate, _)| HiddenUse { code: candidate.written.clone(), ..candidate })
        .collect())
}

async fn ask(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    shown: Vec<Arc<Source>>,
    candidates: &[HiddenUse],
) -> Result<Vec<Vec<Spot>>> {
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let mut client = context.client(&symbol.checker).await?;
    for source in shown {
        client.pretend(source);
    }
    let spots: Vec<_> = candidates.iter().map(|candidate| candidate.code.clone()).collect();
    let leads = client.declarations(&spots, &symbol.name).await;
    client.stop_pretending();
    leads
}
