//! Which old line became which new line. Works on hashes, so the old text need not be kept.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Text;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineHashes(Vec<u32>);

impl LineHashes {
    pub fn exact<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        Self(lines.into_iter().map(|line| xxh3_64(line.as_bytes()) as u32).collect())
    }

    /// Counted from 1.
    pub fn line(&self, number: u32) -> Option<u32> {
        self.0.get(number.checked_sub(1)? as usize).copied()
    }

    /// A line that was only indented anew is the same line.
    pub fn of(text: &Text) -> Self {
        Self::exact(text.lines().map(str::trim))
    }
}

/// Old lines that gave way to new ones, counted from 1. Either range may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Moved {
    To(u32),
    /// The line was rewritten or removed. These took its place.
    Into(Range<u32>),
}

pub struct LineMap {
    hunks: Vec<Hunk>,
}

impl LineMap {
    pub fn between(old: &LineHashes, new: &LineHashes) -> Self {
        let mut input = InternedInput::default();
        input.update_before(old.0.iter().copied());
        input.update_after(new.0.iter().copied());
        let mut diff = Diff::compute(Algorithm::Histogram, &input);
        diff.postprocess_no_heuristic(&input);
        let from_one = |lines: Range<u32>| lines.start + 1..lines.end + 1;
        let hunks =
            diff.hunks().map(|hunk| Hunk { old: from_one(hunk.before), new: from_one(hunk.after) });
        Self { hunks: hunks.collect() }
    }

    pub fn hunks(&self) -> &[Hunk] {
        &self.hunks
    }

    pub fn follow(&self, old_line: u32) -> Moved {
        let passed = self.hunks.partition_point(|hunk| hunk.old.start <= old_line);
        match self.hunks[..passed].last() {
            None => Moved::To(old_line),
            Some(hunk) if hunk.old.contains(&old_line) => Moved::Into(hunk.new.clone()),
            Some(hunk) => Moved::To(old_line - hunk.old.end + hunk.new.end),
        }
    }

    pub fn wrote(&self, new_line: u32) -> bool {
        self.hunk_of(new_line).is_some()
    }

    /// The hunk that wrote this line.
    pub fn hunk_of(&self, new_line: u32) -> Option<&Hunk> {
        let passed = self.hunks.partition_point(|hunk| hunk.new.end <= new_line);
        self.hunks.get(passed).filter(|hunk| hunk.new.contains(&new_line))
    }
}
