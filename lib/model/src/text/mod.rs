//! Source text and places in it. Every conversion clamps, so no position can be out of range.

mod diff;

pub use diff::{Hunk, LineHashes, LineMap, Moved};
use lsp_types::Position;

use crate::finding::Point;

/// The unit in which a server counts columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    fn width(self, character: char) -> u32 {
        match self {
            Self::Utf8 => character.len_utf8() as u32,
            Self::Utf16 => character.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }
}

/// A file's text, with no byte order mark. Lines end in `\n`, `\r\n` or `\r`, as in the protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    content: String,
    line_starts: Vec<usize>,
}

impl Default for Text {
    fn default() -> Self {
        Self::new(String::new())
    }
}

impl Text {
    pub fn new(content: String) -> Self {
        let bytes = content.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'));
        let line_starts = std::iter::once(0).chain(ends.map(|at| at + 1)).collect();
        Self { content, line_starts }
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    /// The empty line after a final line end counts too.
    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// Counted from 1, without its line end. Empty when there is no such line.
    pub fn line(&self, number: u32) -> &str {
        let index = (number as usize).wrapping_sub(1);
        let Some(&start) = self.line_starts.get(index) else { return "" };
        let end = self.line_starts.get(index + 1).copied().unwrap_or(self.content.len());
        self.content[start..end].trim_end_matches(['\n', '\r'])
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        (1..=self.line_count()).map(|number| self.line(number))
    }

    pub fn point(&self, position: Position, encoding: Encoding) -> Point {
        if position.line >= self.line_count() {
            return self.point_at(self.content.len());
        }
        let mut units = 0;
        let before = self.line(position.line + 1).chars().take_while(|&character| {
            units += encoding.width(character);
            units <= position.character
        });
        Point { line: position.line + 1, column: before.count() as u32 + 1 }
    }

    pub fn position(&self, point: Point, encoding: Encoding) -> Position {
        let point = self.point_at(self.offset(point));
        let before = self.line(point.line).chars().take(point.column as usize - 1);
        Position::new(point.line - 1, before.map(|character| encoding.width(character)).sum())
    }

    /// In bytes from the start of the text.
    pub fn offset(&self, point: Point) -> usize {
        let number = point.line.max(1);
        let Some(start) = self.line_starts.get(number as usize - 1) else {
            return self.content.len();
        };
        let before = self.line(number).chars().take(point.column.saturating_sub(1) as usize);
        start + before.map(char::len_utf8).sum::<usize>()
    }

    pub fn point_at(&self, offset: usize) -> Point {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let within = offset - self.line_starts[line - 1];
        let before = self.line(line as u32).char_indices().take_while(|&(at, _)| at < within);
        Point { line: line as u32, column: before.count() as u32 + 1 }
    }

    /// The first line of each block of merge conflict markers.
    pub fn conflicts(&self) -> Vec<u32> {
        if !self.content.contains(">>>>>>>") {
            return Vec::new();
        }
        let marks = |line: &str, mark| {
            line.strip_prefix(mark)
                .is_some_and(|rest: &str| rest.is_empty() || rest.starts_with(' '))
        };
        let (mut blocks, mut open) = (Vec::new(), None);
        for (line, number) in self.lines().zip(1..) {
            if marks(line, "<<<<<<<") {
                open = Some(number);
            } else if marks(line, ">>>>>>>") {
                blocks.extend(open.take());
            }
        }
        blocks
    }
}

/// A line's indentation.
pub fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

/// The identifiers and numbers in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word_character(character)).filter(|word| !word.is_empty())
}
