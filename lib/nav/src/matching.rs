//! `lsphook symbols`. The search is made of files' outlines, because servers' own searches are
//! fuzzy, capped, and empty while they load.

use std::sync::Arc;

use anyhow::Result;
use lsphook_model::plain::counted;
use serde_json::json;

use super::guide::{Feature, Guide, feature};
use super::inquiry::Inquiry;
use super::language::Family;
use super::outline::{OUTLINE, kind_of};
use super::source::Source;
use super::target::path_of_name;
use super::{Item, Reply};

const SEARCH: Feature = feature("workspace/symbol", "/workspaceSymbolProvider", "symbol search");

/// Past this many files, the server's own search is used.
const MOST_OUTLINED: usize = 300;

/// The symbols whose names hold `query`, whatever the case. The closest come first.
pub async fn search(inquiry: &Inquiry<'_>, query: &str) -> Result<Reply> {
    let wanted = path_of_name(&query.to_lowercase());
    let part = wanted.last().cloned().unwrap_or_else(|| query.to_lowercase());
    let needle = part.clone();
    let holds_part = move |bytes: &[u8]| match needle.is_ascii() {
        true => memchr::memmem::find(&bytes.to_ascii_lowercase(), needle.as_bytes()).is_some(),
        false => String::from_utf8_lossy(bytes).to_lowercase().contains(&needle),
    };
    let mut sources = inquiry.search(holds_part).await?;
    sources.retain(|source| source.language.family != Family::Data);
    let sorted = inquiry.sort(sources, |source| &source.file).await?;
    let mut failures: Vec<_> = sorted.unserved.into_iter().map(|(_, reason)| reason).collect();
    let (mut items, mut answered) = (Vec::new(), false);
    for (checker, sources) in sorted.served {
        let found =
            async { declared_in(&mut inquiry.guide(&checker).await?, &sources, &part).await };
        match found.await {
            Ok(found) => {
                items.extend(found);
                answered = true;
            }
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    match failures.first() {
        Some(reason) if !answered => anyhow::bail!("{reason}"),
        _ => failures.into_iter().for_each(|reason| inquiry.gap(reason)),
    }
    let rank = |item: &Item| {
        let path = path_of_name(&item.name);
        let (name, lower) = (path.last()?, path.last()?.to_lowercase());
        let whole = format!("{} {}", item.place.file, item.name).to_lowercase();
        let fits = lower.contains(&part) && wanted.iter().all(|word| whole.contains(word));
        fits.then(|| (!query.ends_with(name), lower != part, !lower.starts_with(&part)))
    };
    let mut ranked: Vec<_> = items.into_iter().filter_map(|it| Some((rank(&it)?, it))).collect();
    ranked.sort();
    ranked.dedup();
    Ok(Reply::Items { name: query.to_owned(), items: ranked.into_iter().map(|it| it.1).collect() })
}

async fn declared_in(
    guide: &mut Guide<'_>,
    sources: &[Arc<Source>],
    part: &str,
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    let outlined = if guide.offers(OUTLINE) { sources.len().min(MOST_OUTLINED) } else { 0 };
    for (source, outline) in sources.iter().zip(guide.outlines(&sources[..outlined]).await?) {
        let listed = outline.iter().filter(|entry| entry.is_listed() && !entry.is_block);
        let fitting = listed.filter(|entry| entry.name().to_lowercase().contains(part));
        items.extend(fitting.map(|entry| entry.item(source)));
    }
    let rest = &sources[outlined..];
    if rest.is_empty() && !(guide.inquiry.wants_raw && guide.offers(SEARCH)) {
        return Ok(items);
    } else if outlined > 0 && !rest.is_empty() {
        let (name, files) = (guide.name(), counted(rest.len(), "file"));
        guide
            .inquiry
            .gap(format!("{name} may list only some symbols of {files}; use a longer query"));
    }
    guide.require(SEARCH)?;
    guide.introduce(rest).await?;
    let answer = guide.ask(SEARCH, json!({"query": part})).await?;
    for raw in answer.as_array().into_iter().flatten() {
        let path = path_of_name(raw["name"].as_str().unwrap_or_default());
        let spot = path.last().and_then(|name| guide.spot(&raw["location"], name));
        if let Some(spot) = spot.filter(|spot| rest.iter().any(|it| it.file == *spot.file())) {
            items.push(spot.item(&path, kind_of(&raw["kind"])));
        }
    }
    Ok(items)
}
