//! `lsphook symbols`. The search is made of files' outlines, because servers' own searches are
//! fuzzy, capped, and empty while they load.

use std::sync::Arc;

use anyhow::Result;
use lsphook_model::plain::counted;
use serde_json::json;

use super::client::{Client, Feature, feature};
use super::context::QueryContext;
use super::outline::{OUTLINE, kind_of};
use super::place::Placed;
use super::target::path_of_name;
use super::{Item, Reply};
use lsphook_languages::syntax::Source;

pub const SEARCH: Feature =
    feature("workspace/symbol", "/workspaceSymbolProvider", "symbol search");

/// Past this many files, the server's own search is used.
const MOST_OUTLINED: usize = 300;

/// The symbols whose names hold `query`, whatever the case. The closest come first.
pub async fn search(context: &QueryContext<'_>, query: &str) -> Result<Reply> {
    let wanted = path_of_name(&query.to_lowercase());
    let part = wanted.last().cloned().unwrap_or_else(|| query.to_lowercase());
    let needle = part.clone();
    let holds_part = move |bytes: &[u8]| {
        if needle.is_ascii() {
            memchr::memmem::find(&bytes.to_ascii_lowercase(), needle.as_bytes()).is_some()
        } else {
            String::from_utf8_lossy(bytes).to_lowercase().contains(&needle)
        }
    };
    let mut sources = context.search(holds_part).await?;
    sources.retain(|source| !source.dialect.is_data);
    let sorted = context.by_server(sources, |source| &source.file).await?;
    let mut failures: Vec<_> = sorted.unserved.into_iter().map(|(_, reason)| reason).collect();
    let mut items = Vec::new();
    let mut answered = false;
    for (checker, sources) in sorted.served {
        let found =
            async { declared_in(&mut context.client(&checker).await?, &sources, &part).await };
        match found.await {
            Ok(found) => {
                items.extend(found);
                answered = true;
            }
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    if !answered && !failures.is_empty() {
        anyhow::bail!("{}", failures[0]);
    }
    for reason in failures {
        context.gap(reason);
    }
    let rank = |item: &Item| {
        let path = path_of_name(&item.name);
        let name = path.last()?;
        let lower = name.to_lowercase();
        let whole = format!("{} {}", item.place.file, item.name).to_lowercase();
        let fits = lower.contains(&part) && wanted.iter().all(|word| whole.contains(word));
        fits.then(|| (!query.ends_with(name), lower != part, !lower.starts_with(&part)))
    };
    let mut ranked: Vec<_> =
        items.into_iter().filter_map(|item| Some((rank(&item)?, item))).collect();
    ranked.sort();
    ranked.dedup();
    Ok(Reply::Items {
        name: query.to_owned(),
        items: ranked.into_iter().map(|(_, item)| item).collect(),
    })
}

async fn declared_in(
    client: &mut Client<'_>,
    sources: &[Arc<Source>],
    part: &str,
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    let outlined = if client.offers(OUTLINE) { sources.len().min(MOST_OUTLINED) } else { 0 };
    for (source, outline) in sources.iter().zip(client.outlines(&sources[..outlined]).await?) {
        let listed = outline.iter().filter(|entry| entry.is_listed() && !entry.is_block);
        let fitting = listed.filter(|entry| entry.name().to_lowercase().contains(part));
        items.extend(fitting.map(|entry| entry.item(source)));
    }
    let rest = &sources[outlined..];
    if rest.is_empty() && !(client.context.wants_raw && client.offers(SEARCH)) {
        return Ok(items);
    } else if outlined > 0 && !rest.is_empty() {
        let name = client.name();
        let files = counted(rest.len(), "file");
        client
            .context
            .gap(format!("{name} may list only some symbols of {files}; use a longer query"));
    }
    client.require(SEARCH)?;
    client.introduce(rest).await?;
    let answer = client.ask(SEARCH, json!({"query": part})).await?;
    for raw in answer.as_array().into_iter().flatten() {
        let path = path_of_name(raw["name"].as_str().unwrap_or_default());
        let spot = path.last().and_then(|name| client.spot(&raw["location"], name));
        if let Some(spot) =
            spot.filter(|spot| rest.iter().any(|source| source.file == *spot.file()))
        {
            items.push(spot.item(&path, kind_of(&raw["kind"])));
        }
    }
    Ok(items)
}
