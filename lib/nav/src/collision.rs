//! Refuses a new name that is taken. Few servers check, and in most languages a clash is no error:
//! it silently changes what a name means.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::Refused;
use super::client::DEFINITION;
use super::context::QueryContext;
use super::edit::Draft;
use super::outline::{Entry, Scope};
use super::place::Placed;
use super::symbol::Symbol;
use lsphook_languages::syntax::{Source, Spot, apply, shifted};

fn collides(with: &Spot, new: &str) -> Refused {
    Refused::at(
        with.place(),
        format!("`{new}` exists already, and the new name would collide with it"),
    )
}

/// The scope that declares the symbol declares the name too.
pub async fn among_siblings(context: &QueryContext<'_>, symbol: &Symbol, new: &str) -> Result<()> {
    let source = &symbol.at.source;
    if source.mentions(new).is_empty() {
        return Ok(());
    }
    let outline = context.client(&symbol.checker).await?.outline(source).await?;
    let Some(own) = Scope::of(&symbol.at, &outline).entry.filter(|entry| !entry.is_local) else {
        return Ok(());
    };
    let containers = |entry: &Entry| entry.path[..entry.path.len() - 1].to_vec();
    let is_rival = |entry: &&Entry| {
        entry.name() == new
            && !entry.is_block
            && containers(entry) == containers(&own)
            && source.syntax.share_a_namespace(&symbol.at, &source.spot(entry.at))
    };
    match outline.iter().find(is_rival) {
        Some(rival) => bail!(collides(&source.spot(rival.at), new)),
        None => Ok(()),
    }
}

/// A mention before the rename, and the same one after it.
struct Mention {
    before: Spot,
    after: Spot,
    is_renamed: bool,
}

/// In a file that the rename edits, the name would capture a use, or be captured.
pub async fn among_uses(
    context: &QueryContext<'_>,
    draft: &Draft<'_>,
    symbol: &Symbol,
    new: &str,
) -> Result<()> {
    let mut mentions = Vec::new();
    let mut edited = Vec::new();
    for (file, edits) in draft.edits() {
        let source = context.source(file)?;
        let mut rivals = source.mentions(new);
        rivals.retain(|rival| rival.is_code() && !draft.touches(file, rival.offset));
        let renames = edits.iter().filter(|edit| edit.text == new);
        let renamed: Vec<_> =
            renames.map(|edit| source.spot(edit.range.start)).filter(Spot::is_code).collect();
        // A file that imports the symbol, or declares it outermost, imports or declares the name too.
        if let Some(rival) = rivals.iter().find(|rival| binds_at_top_level(rival))
            && source.dialect.imports_shadow
            && renamed.iter().any(binds_at_top_level)
        {
            bail!(collides(rival, new));
        }
        if !context.checker_of(file).await.is_ok_and(|own| Arc::ptr_eq(&own, &symbol.checker)) {
            continue;
        }
        let after = source.with_text(apply(source.as_str(), edits)?);
        for (spots, is_renamed) in [(rivals, false), (renamed, true)] {
            for before in spots {
                let after = after.spot(shifted(before.offset, edits));
                mentions.push(Mention { before, after, is_renamed });
            }
        }
        edited.push(after);
    }
    if mentions.iter().all(|mention| mention.is_renamed) || draft.moves_files() {
        return Ok(());
    }
    among_resolved(context, &mentions, edited, symbol, new).await
}

/// Asks where each mention leads, before the rename and after it.
async fn among_resolved(
    context: &QueryContext<'_>,
    mentions: &[Mention],
    edited: Vec<Arc<Source>>,
    symbol: &Symbol,
    new: &str,
) -> Result<()> {
    let mut client = context.client(&symbol.checker).await?;
    if !client.offers(DEFINITION) {
        return Ok(());
    }
    let old_spots: Vec<_> = mentions.iter().map(|mention| mention.before.clone()).collect();
    let new_spots: Vec<_> = mentions.iter().map(|mention| mention.after.clone()).collect();
    let old_leads = client.declarations(&old_spots, "").await?;
    for source in edited {
        client.pretend(source);
    }
    let new_leads = client.declarations(&new_spots, "").await?;
    client.stop_pretending();

    for ((mention, old_lead), new_lead) in mentions.iter().zip(&old_leads).zip(&new_leads) {
        let led_to: Vec<_> =
            mentions.iter().filter(|other| old_lead.contains(&other.before)).collect();
        let leads_to: Vec<_> =
            mentions.iter().filter(|other| new_lead.contains(&other.after)).collect();
        let was_ours = led_to.iter().any(|other| other.is_renamed) || symbol.is_among(old_lead);
        let is_ours = leads_to.iter().any(|other| other.is_renamed);
        if !mention.is_renamed && is_ours && !was_ours && !old_lead.is_empty() {
            bail!(collides(&mention.before, new));
        }
        if let Some(rival) = leads_to.iter().find(|other| !other.is_renamed)
            && mention.is_renamed
            && was_ours
            && led_to.iter().all(|other| other.is_renamed)
        {
            bail!(collides(&rival.before, new));
        }
    }
    Ok(())
}

pub fn binds_at_top_level(spot: &Spot) -> bool {
    let is_imported = spot
        .source
        .import_items()
        .any(|(_, item)| item.alias.as_ref().unwrap_or(&item.name).start == spot.offset);
    is_imported || (spot.is_declaration() && spot.is_top_level())
}
