//! Puts new text in place of a symbol's whole definition, or beside it.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use lsphook_model::text::{Text, margin};

use super::edit::{Draft, Edit};
use super::extent::{definition_range, is_decorated, starts_line, with_comments};
use super::inquiry::Inquiry;
use super::language::Family;
use super::lexer::Region;
use super::outline::{OUTLINE, Standing};
use super::resolve::{Intent, resolve};
use super::source::{Source, Spot};
use super::symbol::Symbol;
use super::{Change, Item, Refused, Reply, Subject};

pub async fn plan(inquiry: &Inquiry<'_>, subject: &Subject, text: &str) -> Result<Reply> {
    let symbol = resolve(inquiry, subject, Intent::Change).await?;
    let (spot, mut range) = definition(inquiry, &symbol, subject.is_placed()).await?;
    let source = &spot.source;
    let new = Source::new(source.file.clone(), Text::new(text.to_owned()));
    let (lead, mut notes) = (text.len() - text.trim_start().len(), Vec::new());
    let is_commented = new.region(lead) == Region::Comment;
    if is_decorated(source, range.start) && !is_commented && !is_decorated(&new, lead) {
        let first = source.text.line(source.line_of(range.start)).trim();
        notes.push(format!("the new text drops `{first}`"));
    }
    if is_commented {
        range.start = with_comments(source, range.start);
    }
    if new.mentions(&symbol.name).is_empty() {
        notes.push(format!(
            "the new text does not declare `{}`; its users are not changed",
            symbol.name
        ));
    }
    let line = source.text.line(source.line_of(range.start));
    let text = indented(&new, margin(line));
    let mut draft = Draft::new(inquiry);
    draft.edit(&source.file, vec![Edit { range, text }])?;
    let mut plan = draft.finish()?;
    plan.steps.iter_mut().for_each(|step| step.edits = 1);
    Ok(Reply::Change(Change { name: symbol.name, plan, leftovers: Vec::new(), notes }))
}

pub async fn insert(
    inquiry: &Inquiry<'_>,
    subject: &Subject,
    text: &str,
    is_before: bool,
) -> Result<Reply> {
    let symbol = resolve(inquiry, subject, Intent::Change).await?;
    let (Spot { source, .. }, range) = definition(inquiry, &symbol, subject.is_placed()).await?;
    let lead = margin(source.text.line(source.line_of(range.start)));
    let new = indented(&Source::new(source.file.clone(), Text::new(text.to_owned())), lead);
    let is_small = !new.contains('\n') && !source.as_str()[range.clone()].contains('\n');
    let is_wide = source.language.family == Family::Python && lead.is_empty();
    let gap = "\n".repeat(if is_small { 1 } else { 2 + usize::from(is_wide) });
    let (at, text) = match is_before {
        true => (with_comments(&source, range.start), format!("{new}{gap}{lead}")),
        false => (source.line_range(source.line_of(range.end)).end, format!("{gap}{lead}{new}")),
    };
    let mut draft = Draft::new(inquiry);
    draft.edit(&source.file, vec![Edit { range: at..at, text }])?;
    Ok(Reply::Change(Change::of(symbol.name, draft.finish()?)))
}

/// Each of its declarations that stands by itself, with its extent.
pub async fn definitions(
    inquiry: &Inquiry<'_>,
    symbol: &Symbol,
    is_placed: bool,
) -> Result<Vec<(Spot, Range<usize>)>> {
    let name = &symbol.name;
    let mut spots: Vec<_> = symbol.declarations.iter().filter(|it| it.spells(name)).collect();
    if spots.is_empty() || (is_placed && spots.contains(&&symbol.mentions[0])) {
        spots = vec![&symbol.mentions[0]];
    }
    let mut found = Vec::new();
    for spot in spots {
        let refusal = |why: &str| Refused::at(spot.place(), format!("`{name}` {why}"));
        ensure!(!inquiry.is_library(spot.file()), refusal("belongs to a library"));
        let mut guide = inquiry.guide(&inquiry.checker_of(spot.file()).await?).await?;
        guide.require(OUTLINE)?;
        let entry = Standing::of(spot, &guide.outline(&spot.source).await?).entry;
        let stands_alone = spot.looks_declared() || spot.before().ends_with("#define ");
        if entry.is_some() || stands_alone {
            found.push((spot.clone(), definition_range(spot, entry.map(|entry| entry.range))));
        }
    }
    Ok(found)
}

/// Among several declarations, the one that the caller pointed at, or the only one with a body.
pub async fn definition(
    inquiry: &Inquiry<'_>,
    symbol: &Symbol,
    is_placed: bool,
) -> Result<(Spot, Range<usize>)> {
    let (name, mut found) = (&symbol.name, definitions(inquiry, symbol, is_placed).await?);
    let has_body = |(spot, range): &(Spot, Range<usize>)| {
        let text = &spot.source.as_str()[range.clone()];
        let is_stub =
            spot.file().extension().is_some_and(|it| it == "pyi") || text.contains("@overload");
        !is_stub && (spot.family() == Family::Python || text.contains(['{', '=']))
    };
    if found.iter().any(has_body) {
        found.retain(has_body);
    }
    if found.len() > 1 {
        let item = |(spot, range): &(Spot, Range<usize>)| Item {
            end_line: spot.source.line_of(range.end),
            ..spot.item(&[name.as_str()], "definition")
        };
        let refusal = Refused::because(format!("`{name}` has {} definitions", found.len()));
        bail!(Refused { candidates: found.iter().map(item).collect(), ..refusal });
    }
    let none = || {
        Refused::at(symbol.at.place(), format!("`{name}` has no definition of its own to replace"))
    };
    Ok(found.pop().ok_or_else(none)?)
}

/// The text as it would stand after `lead` on its first line. The inside of a string is data,
/// and does not move.
fn indented(new: &Source, lead: &str) -> String {
    let text = new.as_str().trim_end();
    let first = new.line_of(text.len() - text.trim_start().len());
    let head = new.text.line(first);
    let own = margin(head);
    let shift = |number: u32| {
        let (line, start) = (new.text.line(number), new.line_range(number).start);
        let is_data = new.enclosure(start).is_some_and(|(range, region)| {
            let is_docstring =
                new.language.family == Family::Python && starts_line(new, range.start);
            *region == Region::String && range.start < start && !is_docstring
        });
        match line.strip_prefix(own) {
            Some(rest) if !is_data && !line.is_empty() => format!("{lead}{rest}"),
            _ => line.to_owned(),
        }
    };
    let lines: Vec<_> = (first..=new.line_of(text.len())).map(shift).collect();
    lines.join("\n").trim().to_owned()
}
