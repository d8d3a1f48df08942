//! Code that a server does not see where it is written: doc tests, and a notebook's cells.

use std::ops::Range;
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::{Changes, Edit, Hazard, Source, Spot};

/// A text that a server can be shown in place of a file, with the file's embedded code as real code.
/// If it has the file's own path, it starts with the file's own text.
pub struct Expansion {
    pub original: Arc<Source>,
    pub expanded: Arc<Source>,
    pieces: Vec<Piece>,
    /// The project runs that code, so a name in it that leads nowhere may break.
    pub is_run: bool,
}

/// A run of text that is the same in both.
struct Piece {
    original: usize,
    expanded: Range<usize>,
}

pub(crate) struct ExpansionBuilder {
    original: Arc<Source>,
    text: String,
    pieces: Vec<Piece>,
}

impl ExpansionBuilder {
    pub fn new(original: &Arc<Source>, start: &str) -> Self {
        Self { original: original.clone(), text: start.to_owned(), pieces: Vec::new() }
    }

    pub fn add(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Adds a part of the original.
    pub fn copy(&mut self, range: Range<usize>) {
        let start = self.text.len();
        self.text.push_str(self.original.slice(&range));
        self.pieces.push(Piece { original: range.start, expanded: start..self.text.len() });
    }

    /// Has the server asked about a part of the original where it stands, as it can be about a link.
    pub fn keep(&mut self, range: Range<usize>) {
        self.pieces.push(Piece { original: range.start, expanded: range });
    }

    /// `None` if there was no embedded code.
    pub fn finish(self, file: AbsPath, is_run: bool) -> Option<Expansion> {
        if self.pieces.is_empty() {
            return None;
        }
        let expanded = Source::new(file, Text::new(self.text));
        Some(Expansion { original: self.original, expanded, pieces: self.pieces, is_run })
    }
}

impl Expansion {
    /// The mentions in the embedded code, each in the expanded text and in the original.
    pub fn mentions(&self, name: &str) -> Vec<(Spot, Spot)> {
        let mut mentions = Vec::new();
        for spot in self.expanded.mentions(name) {
            let Some(offset) = self.original_offset(spot.offset) else { continue };
            let is_kept = offset == spot.offset && self.expanded.file == self.original.file;
            if is_kept || spot.is_code() {
                mentions.push((spot, self.original.spot(offset)));
            }
        }
        mentions
    }

    /// The same edit for the original. `None` if it reaches beyond one line of embedded code, unless
    /// it only puts statements above another.
    pub fn original_edit(&self, edit: &Edit) -> Option<Edit> {
        if self.is_own_text(edit.range.end) {
            return Some(edit.clone());
        }
        let start = self.original_offset(edit.range.start)?;
        let mut end = start;
        if !edit.range.is_empty() {
            end = self.original_offset(edit.range.end - 1)? + 1;
        }
        if self.original.dialect.is_data {
            // The code is in the strings of a JSON file.
            let quoted = serde_json::Value::from(edit.text.as_str()).to_string();
            return Some(Edit::replace(start..end, &quoted[1..quoted.len() - 1]));
        }
        if edit.range.is_empty() && self.expanded.starts_line(edit.range.start) {
            // Each new line gets this one's prompt, or the marks of its comment.
            let added = format!("\n{}", before_on_line(&self.expanded, edit.range.start));
            let written = format!("\n{}", before_on_line(&self.original, start));
            return Some(Edit::insert(start, edit.text.replace(&added, &written)));
        }
        let is_one_line =
            !self.expanded.slice(&edit.range).contains('\n') && !edit.text.contains('\n');
        is_one_line.then(|| Edit::replace(start..end, &edit.text))
    }

    /// Turns what the changes hold about the expanded text into the same about the original. An edit
    /// that cannot be made there becomes a hazard.
    pub fn map_back(&self, changes: &mut Changes) {
        let mut stuck = Vec::new();
        for edit in changes.edits.remove(&self.expanded.file).unwrap_or_default() {
            match self.original_edit(&edit) {
                Some(edit) => changes.edit(&self.original, edit),
                None => stuck.push((self.expanded.spot(edit.range.start), Hazard::Unverified)),
            }
        }
        stuck.extend(
            changes.hazards.extract_if(.., |(spot, _)| Arc::ptr_eq(&spot.source, &self.expanded)),
        );
        for (Spot { offset, .. }, hazard) in stuck {
            if self.is_own_text(offset) {
                changes.hazards.push((self.original.spot(offset), hazard));
            } else if self.is_run {
                let next = self.pieces.iter().find(|piece| offset < piece.expanded.end);
                let written = self.original_offset(offset).or(next.map(|piece| piece.original));
                changes.hazards.push((self.original.spot(written.unwrap_or_default()), hazard));
            }
        }
    }

    /// Whether the expanded text is still the file's own up to this offset.
    pub fn is_own_text(&self, offset: usize) -> bool {
        self.expanded.file == self.original.file && offset <= self.original.as_str().len()
    }

    pub fn original_offset(&self, offset: usize) -> Option<usize> {
        let piece = self.pieces.iter().find(|piece| piece.expanded.contains(&offset))?;
        Some(piece.original + (offset - piece.expanded.start))
    }
}

fn before_on_line(source: &Source, offset: usize) -> &str {
    source.slice(&(source.line_start(source.line_of(offset))..offset))
}
