//! Deletes a symbol that nothing uses.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use lsphook_model::plain::counted;

use super::audit::{OVERRIDDEN, for_review};
use super::edit::{Draft, Edit};
use super::extent::{starts_line, with_comments};
use super::family::{self, Kin};
use super::inquiry::Inquiry;
use super::references;
use super::replace::definitions;
use super::resolve::{Intent, resolve};
use super::source::{Source, Spot};
use super::{Change, Refused, Reply, Subject};

pub async fn plan(inquiry: &Inquiry<'_>, subject: &Subject) -> Result<Reply> {
    let mut symbol = resolve(inquiry, subject, Intent::Change).await?;
    let (name, found) = (symbol.name.clone(), definitions(inquiry, &symbol, false).await?);
    ensure!(
        !found.is_empty(),
        Refused::at(symbol.at.place(), format!("`{name}` has no definition of its own"))
    );
    let goes = |file, line| {
        found.iter().any(|(spot, range)| {
            let lines = spot.source.line_of(with_comments(&spot.source, range.start))
                ..=spot.source.line_of(range.end);
            *spot.file() == file && lines.contains(&line)
        })
    };
    let (mut uses, mut leftovers) = references::find(inquiry, &mut symbol).await?;
    let is_within = |it: &Spot| {
        found.iter().any(|(own, range)| own.file() == it.file() && range.contains(&it.offset))
    };
    uses.retain(|it| !is_within(it));
    if let Some(first) = uses.first() {
        let places = uses.iter().map(|it| format!("{}:{}", inquiry.shown(it.file()), it.line()));
        let (count, places) =
            (counted(uses.len(), "use"), lsphook_engine::report::first_few(places));
        bail!(Refused::at(first.place(), format!("`{name}` still has {count}, at {places}")));
    }
    leftovers.retain(|it| !goes(it.place.file.clone(), it.place.line));
    let bases = family::of(inquiry, &symbol, Kin::Above).await?;
    leftovers.splice(..0, for_review(bases.into_iter().map(|it| (it, OVERRIDDEN)).collect()));
    let mut draft = Draft::new(inquiry);
    let mut ranges: Vec<_> =
        found.iter().map(|(it, range)| (it.file(), removal(&it.source, range.clone()))).collect();
    ranges.sort_by_key(|(file, range)| (*file, range.start));
    // Overloads stand side by side, and may claim the same blank lines.
    ranges.dedup_by(|next, first| {
        let meets = next.0 == first.0 && next.1.start <= first.1.end;
        first.1.end = if meets { next.1.end.max(first.1.end) } else { first.1.end };
        meets
    });
    for (file, range) in ranges {
        draft.edit(file, vec![Edit { range, text: String::new() }])?;
    }
    Ok(Reply::Change(Change { leftovers, ..Change::of(name, draft.finish()?) }))
}

/// A definition with its comments, and with the narrower of the gaps beside it.
pub fn removal(source: &Source, definition: Range<usize>) -> Range<usize> {
    let (text, start) = (source.as_str(), with_comments(source, definition.start));
    let (first, last) = (source.line_of(start), source.line_of(definition.end));
    let rest =
        text[definition.end..source.line_range(last).end].trim_start_matches([',', ' ', '\t']);
    let is_comment = source.language.line_comment.is_some_and(|mark| rest.starts_with(mark));
    if !starts_line(source, start) || !(rest.is_empty() || is_comment) {
        return start..source.line_range(last).end - rest.len();
    }
    let is_blank = |line: &u32| source.text.line(*line).trim().is_empty();
    let above = (1..first).rev().take_while(is_blank).count() as u32;
    let below = (last + 1..=source.text.line_count()).take_while(is_blank).count() as u32;
    let next = source.text.line(last + below + 1).trim();
    let start_of = |line| source.line_range(line).start;
    match next.is_empty() || next.starts_with('}') || above < below && above > 0 {
        true => start_of(first - above)..start_of(last + 1),
        false => start_of(first)..start_of(last + below + 1),
    }
}
