//! Puts new text in place of a symbol's whole definition, or beside it.

use std::sync::Arc;

use anyhow::Result;
use lsphook_languages::syntax::{Edit, Region, Source};

use super::context::QueryContext;
use super::edit::Draft;
use super::extent::main_definition;
use super::resolve::{Intent, resolve};
use super::{Change, Reply, Subject};

pub async fn plan(context: &QueryContext<'_>, subject: &Subject, text: &str) -> Result<Reply> {
    let symbol = resolve(context, subject, Intent::Change).await?;
    let (name, mut range) = main_definition(context, &symbol, subject.is_placed()).await?;
    let source = &name.source;
    let new = source.with_text(text);
    let first = text.len() - text.trim_start().len();
    let mut notes = Vec::new();
    if new.region(first) == Region::Comment {
        range.start = source.with_comments(range.start);
    } else if is_annotation(source, range.start) && !is_annotation(&new, first) {
        let dropped = source.text.line(source.line_of(range.start)).trim();
        notes.push(format!("the new text drops `{dropped}`"));
    }
    if new.mentions(&symbol.name).is_empty() {
        notes.push(format!(
            "the new text does not declare `{}`; its users are not changed",
            symbol.name
        ));
    }
    let text = indented(&new, source.margin_at(range.start));
    let mut draft = Draft::new(context);
    draft.edit(&source.file, vec![Edit { range, text }])?;
    draft.verify()?;
    Ok(Reply::Change(Change { notes, ..Change::of(symbol.name, draft.finish()?) }))
}

pub async fn insert(
    context: &QueryContext<'_>,
    subject: &Subject,
    text: &str,
    is_before: bool,
) -> Result<Reply> {
    let symbol = resolve(context, subject, Intent::Change).await?;
    let (name, range) = main_definition(context, &symbol, subject.is_placed()).await?;
    let source = &name.source;
    let margin = source.margin_at(range.start);
    let new = indented(&source.with_text(text), margin);
    let mut blank_lines = if margin.is_empty() { source.dialect.top_level_gap } else { 1 };
    if !new.contains('\n') && !source.slice(&range).contains('\n') {
        blank_lines = 0;
    }
    let gap = "\n".repeat(blank_lines + 1);
    let edit = if is_before {
        Edit::insert(source.with_comments(range.start), format!("{new}{gap}{margin}"))
    } else {
        Edit::insert(
            source.line_range(source.line_of(range.end)).end,
            format!("{gap}{margin}{new}"),
        )
    };
    let mut draft = Draft::new(context);
    draft.edit(&source.file, vec![edit])?;
    draft.verify()?;
    Ok(Reply::Change(Change::of(symbol.name, draft.finish()?)))
}

/// A definition that starts with a mark, and not with a word, starts with an annotation.
fn is_annotation(source: &Source, start: usize) -> bool {
    ["@", "#[", "[["].iter().any(|mark| source.as_str()[start..].starts_with(mark))
}

/// The text as it would stand after `margin` on its first line. The inside of a string is data,
/// and does not move.
fn indented(new: &Arc<Source>, margin: &str) -> String {
    let text = new.as_str().trim_end();
    let first = text.len() - text.trim_start().len();
    let own_margin = new.margin_at(first);
    let mut lines = Vec::new();
    for number in new.line_of(first)..=new.line_of(text.len()) {
        let line = new.text.line(number);
        let start = new.line_start(number);
        let is_data = start > 0
            && new.region(start - 1) == Region::String
            && !new.spot(start).is_marked("docstring");
        match line.strip_prefix(own_margin) {
            Some(rest) if !is_data && !line.is_empty() => lines.push(format!("{margin}{rest}")),
            _ => lines.push(line.to_owned()),
        }
    }
    lines.join("\n").trim().to_owned()
}
