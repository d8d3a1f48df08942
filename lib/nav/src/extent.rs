//! Where a whole definition starts and ends. Servers' ranges differ on keywords, decorators,
//! comments and semicolons, so a range is only the starting point. Pure.

use std::ops::Range;

use lsphook_model::text::margin;

use super::language::Family;
use super::lexer::Region;
use super::source::{Source, Spot};

/// From its first decorator or keyword to its last character, without the comments above it.
pub fn definition_range(name: &Spot, known: Option<Range<usize>>) -> Range<usize> {
    let source = &*name.source;
    let text = source.as_str();
    // Some servers give a variable's name for its range.
    let known = known.filter(|range| range.end > name.offset + name.word().len());
    let mut start = known.as_ref().map_or(name.offset, |range| range.start.min(name.offset));
    while let Some((comment, Region::Comment)) = source.enclosure(start) {
        start = text.len() - text[comment.end..].trim_start().len();
    }
    let line = source.line_range(source.line_of(start));
    let lead = &text[line.start..start];
    let is_modifier = |it: char| source.language.is_word_character(it) || " \t*&".contains(it);
    if known.is_none() || lead.chars().all(is_modifier) {
        start = with_decorators(source, start - lead.trim_start().len());
    }
    let end = match known {
        Some(range) => text[..range.end].trim_end().len(),
        None => statement_end(source, name.offset, line.start),
    };
    start..end + usize::from(text[end..].starts_with(';'))
}

/// The start of the comments that stand directly above `start`, or `start` itself.
pub fn with_comments(source: &Source, mut start: usize) -> usize {
    loop {
        let before = source.as_str()[..start].trim_end();
        let adjacent = source.line_of(before.len()) + 1 == source.line_of(start);
        match before.len().checked_sub(1).and_then(|last| source.enclosure(last)) {
            Some((comment, Region::Comment)) if adjacent && starts_line(source, comment.start) => {
                let opening = &source.as_str()[comment.start..];
                if opening.starts_with("#!") || opening.starts_with("//!") {
                    return start;
                }
                start = comment.start;
            }
            _ => return start,
        }
    }
}

pub fn starts_line(source: &Source, offset: usize) -> bool {
    source.as_str()[source.line_range(source.line_of(offset)).start..offset].trim().is_empty()
}

pub fn is_decorated(source: &Source, start: usize) -> bool {
    source.language.decorators.iter().any(|mark| source.as_str()[start..].starts_with(mark))
}

fn with_decorators(source: &Source, mut start: usize) -> usize {
    let mut depth = 0;
    for line in (1..source.line_of(start)).rev() {
        let range = source.line_range(line);
        let first = range.end - source.text.line(line).trim_start().len();
        // Upwards, a decorator's arguments close before they open.
        depth -= code(source, range).map(|(_, byte)| nesting(byte)).sum::<i32>();
        if depth == 0 && source.region(first) == Region::Code && is_decorated(source, first) {
            start = first;
        } else if depth <= 0 || source.text.line(line).trim_end().ends_with(['}', ';']) {
            break;
        }
    }
    start
}

/// Follows brackets, unfinished lines and, in Python, indentation.
fn statement_end(source: &Source, from: usize, line_start: usize) -> usize {
    let text = source.as_str();
    let own = margin(&text[line_start..from]).len();
    let (mut depth, mut end) = (0, from);
    for line in source.line_of(from)..=source.text.line_count() {
        let range = source.line_range(line);
        let content = source.text.line(line).trim_start();
        let first = range.end - content.len();
        let in_string = source.enclosure(range.start).is_some_and(|(it, _)| it.start < range.start);
        if content.is_empty() || (!in_string && source.region(first) == Region::Comment) {
            continue;
        }
        let goes_on = match source.language.family {
            _ if end == from || depth > 0 || in_string => true,
            Family::Python => first - range.start > own,
            _ if text[..end].ends_with([';', '}', ',']) && !content.starts_with('{') => {
                first - range.start > own && text[..end].ends_with(',')
            }
            _ => first - range.start > own || content.starts_with('{') || content == "where",
        };
        if !goes_on {
            break;
        }
        for at in range.start.max(from)..range.end {
            let byte = text.as_bytes()[at];
            match source.region(at) {
                Region::Code => depth += nesting(byte),
                Region::Comment => continue,
                Region::String => {}
            }
            if depth < 0 {
                return end;
            } else if !byte.is_ascii_whitespace() {
                end = at + 1;
            }
        }
    }
    end
}

fn code(source: &Source, range: Range<usize>) -> impl Iterator<Item = (usize, u8)> {
    range
        .filter(|&at| source.region(at) == Region::Code)
        .map(|at| (at, source.as_str().as_bytes()[at]))
}

fn nesting(byte: u8) -> i32 {
    i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte))
}
