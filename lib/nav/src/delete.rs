//! Deletes a symbol that nothing uses.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use lsphook_engine::report::first_few;
use lsphook_languages::syntax::{
    Edit, Kind, Source, Spot, deletion, shifted, sources_of, whole_lines,
};
use lsphook_model::plain::counted;

use super::context::QueryContext;
use super::edit::Draft;
use super::extent::{definitions, parsed_definition};
use super::family::{self, Direction};
use super::leftover::{Reason, for_review};
use super::place::Placed;
use super::references::{self, References};
use super::resolve::{Intent, resolve};
use super::{Change, Refused, Reply, Subject, finish, hidden};

pub async fn plan(context: &QueryContext<'_>, subject: &Subject) -> Result<Reply> {
    let mut symbol = resolve(context, subject, Intent::Change).await?;
    hidden::add_twins(context, &mut symbol).await?;
    let name = symbol.name.clone();
    let found = definitions(context, &symbol, false).await?;
    if found.is_empty() && symbol.declarations.is_empty() {
        return Err(symbol.unknown());
    }
    ensure!(
        !found.is_empty(),
        Refused::at(symbol.at.place(), format!("`{name}` has no definition of its own"))
    );
    let goes = |spot: &Spot| {
        found.iter().any(|(own, extent)| {
            let is_alone = !own.defines(Kind::Binding);
            let range =
                if is_alone { whole_lines(&own.source, extent.clone()) } else { extent.clone() };
            own.file() == spot.file() && range.contains(&spot.offset)
        })
    };
    let References { found: mut uses, mut leftovers, .. } =
        references::find(context, &mut symbol).await?;
    uses.retain(|spot| !goes(spot));
    if let Some(first) = uses.first() {
        let places = first_few(
            uses.iter().map(|spot| format!("{}:{}", context.shown(spot.file()), spot.line())),
        );
        let count = counted(uses.len(), "use");
        bail!(Refused::at(first.place(), format!("`{name}` still has {count}, at {places}")));
    }
    // A macro that takes the name under some condition does not need the symbol.
    leftovers.retain(|(spot, _)| !goes(spot) && !spot.defines(Kind::Macro));
    let bases = family::of(context, &symbol, Direction::Above).await?;
    leftovers.extend(bases.into_iter().map(|base| (base, Reason::Overrides)));

    let mut draft = Draft::new(context);
    for source in sources_of(found.iter().map(|(spot, _)| spot)) {
        let own = found.iter().filter(|(spot, _)| *spot.file() == source.file).cloned().collect();
        let new = without(&source, own, &mut leftovers)
            .map_err(|error| error.context(context.shown(&source.file)))?;
        draft.rewrite(&new)?;
    }
    finish::drop_orphaned_imports(context, &mut draft).await?;
    let notes = finish::format_changes(context, &mut draft, None).await?;
    Ok(Reply::Change(Change {
        leftovers: for_review(leftovers),
        notes,
        ..Change::of(name, draft.finish()?)
    }))
}

/// Takes the definitions out one by one, since what each leaves behind bears on the next.
fn without(
    source: &Arc<Source>,
    mut definitions: Vec<(Spot, Range<usize>)>,
    leftovers: &mut Vec<(Spot, Reason)>,
) -> Result<Arc<Source>> {
    definitions.sort_by_key(|(name, _)| name.offset);
    // A constructor goes with its type.
    definitions.dedup_by(|(inner, _), (_, outer)| outer.contains(&inner.offset));
    let mut current = source.clone();
    let mut history: Vec<Vec<Edit>> = Vec::new();
    let now = |offset: usize, history: &[Vec<Edit>]| {
        history.iter().fold(offset, |offset, edits| shifted(offset, edits))
    };
    for (name, extent) in definitions {
        if let Some(definition) = parsed_definition(&name) {
            let hazards = deletion(source, definition)?.hazards.into_iter();
            leftovers.extend(
                hazards.map(|(offset, hazard)| (source.spot(offset), Reason::Hazard(hazard))),
            );
        }
        let edits = match parsed_definition(&current.spot(now(name.offset, &history))) {
            Some(definition) => deletion(&current, definition)?.edits,
            None => {
                let extent = now(extent.start, &history)..now(extent.end, &history);
                let comma = usize::from(current.as_str()[extent.end..].starts_with(','));
                vec![Edit::delete(whole_lines(&current, extent.start..extent.end + comma))]
            }
        };
        current = current.edited(&edits)?;
        history.push(edits);
    }
    Ok(current)
}
