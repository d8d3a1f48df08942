//! Where a symbol's definitions start and end: by the syntax tree, else by the server's outline.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use lsphook_languages::syntax::{Definition, Kind, Region, Source, Spot};

use super::client::Client;
use super::context::QueryContext;
use super::outline::{OUTLINE, Scope};
use super::place::Placed;
use super::symbol::Symbol;
use super::{Item, Refused};

/// The definition that the spot names, unless the parser could not make sense of it.
pub fn parsed_definition(name: &Spot) -> Option<&Definition> {
    name.definition().filter(|definition| !definition.has_error)
}

/// From its first annotation or keyword to its last character, without the comments above it.
/// `None` for what does not stand by itself, such as a parameter.
pub async fn extent_of(client: &mut Client<'_>, name: &Spot) -> Result<Option<Range<usize>>> {
    let source = &name.source;
    if let Some(definition) = parsed_definition(name) {
        return Ok(Some(definition.extent.clone()));
    }
    // There may be no grammar, or a macro or syntax that is newer than it may hide the definition.
    let entry = Scope::of(name, &client.outline(source).await?).entry;
    // Some servers give a variable's name for its range.
    let Some(entry) = entry.filter(|entry| entry.range.end > name.word_range().end) else {
        return Ok(None);
    };
    let text = source.as_str();
    let mut start = entry.range.start.min(name.offset);
    while start < name.offset
        && let Some((comment, _)) = source.enclosure(start)
    {
        start = text.len() - text[comment.end..].trim_start().len();
    }
    let line = source.code_of_line(source.line_of(start));
    let is_modifier = |next: char| source.dialect.is_word_character(next) || " \t*&".contains(next);
    if text[line.start.min(start)..start].chars().all(is_modifier) {
        start = line.start.min(start);
    }
    let end = with_closing_parentheses(source, start..text[..entry.range.end].trim_end().len());
    Ok(Some(start..end + usize::from(text[end..].starts_with(';'))))
}

/// The end of the range, or past the parentheses that follow it and close its own. clangd's range for
/// `int f OF((void))` ends within the macro's arguments.
fn with_closing_parentheses(source: &Source, range: Range<usize>) -> usize {
    let count = |parenthesis: char| {
        let all = source.slice(&range).match_indices(parenthesis);
        all.filter(|(at, _)| source.region(range.start + at) == Region::Code).count()
    };
    let mut end = range.end;
    for _ in count(')')..count('(') {
        match source.as_str()[end..].trim_start().strip_prefix(')') {
            Some(rest) => end = source.as_str().len() - rest.len(),
            None => break,
        }
    }
    end
}

/// Each of its declarations that stands by itself, with its extent.
pub async fn definitions(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    is_placed: bool,
) -> Result<Vec<(Spot, Range<usize>)>> {
    let name = &symbol.name;
    let mut spots: Vec<_> = symbol.declarations.iter().filter(|spot| spot.spells(name)).collect();
    if spots.is_empty() || (is_placed && spots.contains(&&symbol.mentions[0])) {
        spots = vec![&symbol.mentions[0]];
    }
    let mut found = Vec::new();
    for spot in spots {
        ensure!(
            !context.is_library(spot.file()),
            Refused::at(spot.place(), format!("`{name}` belongs to a library"))
        );
        let mut client = context.client(&context.checker_of(spot.file()).await?).await?;
        if !spot.dialect().has_own_grammar() {
            client.require(OUTLINE)?;
        }
        if let Some(extent) = extent_of(&mut client, spot).await? {
            found.push((spot.clone(), extent));
        }
    }
    Ok(found)
}

/// Among several declarations, the one that the caller pointed at, or the only one with a body.
pub async fn main_definition(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    is_placed: bool,
) -> Result<(Spot, Range<usize>)> {
    let name = &symbol.name;
    let mut found = definitions(context, symbol, is_placed).await?;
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
    match found.pop() {
        Some(only) => Ok(only),
        None => {
            bail!(Refused::at(symbol.at.place(), format!("`{name}` has no definition of its own")))
        }
    }
}

fn has_body((spot, extent): &(Spot, Range<usize>)) -> bool {
    let source = &spot.source;
    let has = |mark| !source.facts().marked_in(mark, extent).is_empty();
    let is_function = spot.defines(Kind::Function);
    let has_value = !is_function && source.slice(extent).contains(['{', '=', ':']);
    !source.syntax.is_stub(spot.file()) && !has("overload") && (has("body") || has_value)
}
