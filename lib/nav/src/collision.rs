//! Refuses a new name that is taken. Few servers check, and in most languages a clash is no error:
//! it silently changes what a name means.

use std::sync::Arc;

use anyhow::{Result, bail};
use lsphook_model::text::Text;

use super::Refused;
use super::edit::{Draft, Edit, apply};
use super::guide::DEFINITION;
use super::inquiry::Inquiry;
use super::language::Family;
use super::outline::{Entry, Standing};
use super::source::{Source, Spot};
use super::symbol::Symbol;

fn collides(with: &Spot, new: &str) -> Refused {
    Refused::at(
        with.place(),
        format!("`{new}` exists already, and the new name would collide with it"),
    )
}

/// The scope that declares the symbol declares the name too.
pub async fn among_siblings(inquiry: &Inquiry<'_>, symbol: &Symbol, new: &str) -> Result<()> {
    let source = &symbol.at.source;
    if source.mentions(new).is_empty() {
        return Ok(());
    }
    let outline = inquiry.guide(&symbol.checker).await?.outline(source).await?;
    let Some(own) = Standing::of(&symbol.at, &outline).entry.filter(|it| !it.is_local) else {
        return Ok(());
    };
    let containers = |entry: &Entry| entry.path[..entry.path.len() - 1].to_vec();
    // A Rust type has fields, methods and traits' methods apart, and the compiler tells.
    let apart = |entry: &Entry| {
        let block =
            |of: &Entry| outline.iter().rfind(|it| it.is_block && it.range.contains(&of.at));
        let is_trait = |it: &&Entry| source.as_str()[it.range.start..it.at].contains(" for ");
        let space = |of: &Entry| {
            (of.kind == "field", of.kind == "module", block(of).filter(is_trait).map(|it| it.at))
        };
        symbol.at.family() == Family::Rust && space(entry) != space(&own)
    };
    let is_rival = |entry: &&Entry| {
        entry.name() == new
            && !entry.is_block
            && containers(entry) == containers(&own)
            && !apart(entry)
    };
    match outline.iter().find(is_rival) {
        Some(rival) => bail!(collides(&source.spot(rival.at), new)),
        None => Ok(()),
    }
}

/// A mention before the rename, and the same one after it.
struct Witness {
    before: Spot,
    after: Spot,
    is_renamed: bool,
}

/// In a file that the rename edits, the name would capture a use, or be captured.
pub async fn among_uses(
    inquiry: &Inquiry<'_>,
    draft: &Draft<'_>,
    symbol: &Symbol,
    new: &str,
) -> Result<()> {
    let (mut witnesses, mut edited) = (Vec::new(), Vec::new());
    for (file, edits) in draft.edits() {
        let source = inquiry.source(file)?;
        let after = Source::new(file.clone(), Text::new(apply(source.as_str(), edits)?));
        let mut rivals = source.mentions(new);
        rivals.retain(|rival| rival.is_code() && !draft.touches(file, rival.offset));
        let renamed =
            edits.iter().filter(|edit| edit.text == new).map(|it| source.spot(it.range.start));
        let renamed: Vec<_> = renamed.filter(Spot::is_code).collect();
        if !rivals.is_empty() {
            at_top_level(inquiry, &source, &renamed, &rivals, symbol, new).await?;
        }
        if inquiry.checker_of(file).await.is_ok_and(|it| Arc::ptr_eq(&it, &symbol.checker)) {
            let all = rivals
                .into_iter()
                .map(|it| (it, false))
                .chain(renamed.into_iter().map(|it| (it, true)));
            witnesses.extend(all.map(|(before, is_renamed)| Witness {
                after: after.spot(shifted(before.offset, edits)),
                before,
                is_renamed,
            }));
            edited.push(after);
        }
    }
    if witnesses.iter().all(|witness| witness.is_renamed) || draft.moves_files() {
        return Ok(());
    }
    let mut guide = inquiry.guide(&symbol.checker).await?;
    if !guide.offers(DEFINITION) {
        return Ok(());
    }
    let spots = |of: fn(&Witness) -> &Spot| witnesses.iter().map(of).cloned().collect::<Vec<_>>();
    let before = guide.declarations(&spots(|it| &it.before), "").await?;
    edited.into_iter().for_each(|source| guide.pretend(source));
    let after = guide.declarations(&spots(|it| &it.after), "").await?;
    guide.stop_pretending();

    // Which kinds of witness a mention leads to: renamed ones, and rivals.
    let leads = |declarations: &[Spot], of: fn(&Witness) -> &Spot, renamed: bool| {
        witnesses.iter().find(|it| it.is_renamed == renamed && declarations.contains(of(it)))
    };
    for ((witness, before), after) in witnesses.iter().zip(&before).zip(&after) {
        let was_ours = leads(before, |it| &it.before, true).is_some() || symbol.is_among(before);
        let is_ours = leads(after, |it| &it.after, true).is_some();
        let rival = leads(after, |it| &it.after, false);
        let new_rival = rival.filter(|_| leads(before, |it| &it.before, false).is_none());
        if !witness.is_renamed && is_ours && !was_ours && !before.is_empty() {
            bail!(collides(&witness.before, new));
        } else if witness.is_renamed
            && was_ours
            && let Some(rival) = new_rival
        {
            bail!(collides(&rival.before, new));
        }
    }
    Ok(())
}

/// A file that imports the symbol, or declares it outermost, imports or declares the name too.
async fn at_top_level(
    inquiry: &Inquiry<'_>,
    source: &Arc<Source>,
    renamed: &[Spot],
    rivals: &[Spot],
    symbol: &Symbol,
    new: &str,
) -> Result<()> {
    if !matches!(symbol.at.family(), Family::Python | Family::Script) {
        return Ok(());
    }
    let Ok(checker) = inquiry.checker_of(&source.file).await else { return Ok(()) };
    let outline = inquiry.guide(&checker).await?.outline(source).await?;
    let binds = |spot: &&Spot| {
        let rest = spot.after()[spot.word().len()..].trim_start();
        let is_source =
            ["as ", "import", "."].iter().any(|it| rest.starts_with(it)) || spot.is_accessed();
        let is_declared = outline.iter().any(|it| it.at == spot.offset && it.path.len() == 1);
        is_declared || (spot.is_imported() && !is_source)
    };
    match rivals.iter().find(binds) {
        Some(rival) if renamed.iter().any(|spot| binds(&spot)) => bail!(collides(rival, new)),
        _ => Ok(()),
    }
}

/// Where an offset lies once the edits before it are made.
fn shifted(offset: usize, edits: &[Edit]) -> usize {
    let earlier = edits.iter().take_while(|edit| edit.range.end <= offset);
    earlier.fold(offset, |offset, edit| offset + edit.text.len() - edit.range.len())
}
