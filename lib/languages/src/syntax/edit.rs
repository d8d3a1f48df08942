//! Applies edits to a text. No byte outside an edit changes.

use std::fmt;
use std::ops::Range;

/// Puts `text` in place of a range of bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(at..at, text)
    }

    pub fn delete(range: Range<usize>) -> Self {
        Self::replace(range, "")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    Overlap,
    /// A range runs backwards, lies outside the text or splits a character.
    Astray,
    Malformed,
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Overlap => "two edits overlap",
            Self::Astray => "an edit does not fit the text",
            Self::Malformed => "an edit is malformed",
        })
    }
}

impl std::error::Error for Misfit {}

/// The edits may come in any order, and all refer to `text`. Insertions at one place keep their
/// order, and a replacement that is given twice is made once.
pub fn apply(text: &str, edits: &[Edit]) -> Result<String, Misfit> {
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for edit in in_order(edits) {
        text.get(edit.range.clone()).ok_or(Misfit::Astray)?;
        result.push_str(text.get(done..edit.range.start).ok_or(Misfit::Overlap)?);
        result.push_str(&edit.text);
        done = edit.range.end;
    }
    Ok(result + &text[done..])
}

pub(super) fn in_order(edits: &[Edit]) -> Vec<&Edit> {
    let mut sorted: Vec<_> = edits.iter().collect();
    sorted.sort_by_key(|edit| (edit.range.start, edit.range.end));
    sorted.dedup_by(|next, first| next == first && !first.range.is_empty());
    sorted
}

/// Where an offset lies once the edits before it are made. An insertion at the offset is before it.
pub fn shifted(offset: usize, edits: &[Edit]) -> usize {
    let mut shifted = offset;
    for edit in edits.iter().filter(|edit| edit.range.end <= offset) {
        shifted = shifted + edit.text.len() - edit.range.len();
    }
    shifted
}
