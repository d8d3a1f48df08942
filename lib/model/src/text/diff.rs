//! Which old line became which new line. Works on hashes, so the old text need not be kept.

use std::collections::HashSet;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Text;

/// Up to this many lines in all, two texts are compared as they are.
const SMALL: usize = 4_000;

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

    /// The numbers and hashes of the lines that the other has too.
    fn shared_with(&self, other: &Self) -> (Vec<u32>, Vec<u32>) {
        let others: HashSet<_> = other.0.iter().collect();
        (1..)
            .zip(&self.0)
            .filter(|(_, hash)| others.contains(hash))
            .map(|(number, hash)| (number, *hash))
            .unzip()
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
        if old.0.len() + new.0.len() <= SMALL {
            return Self { hunks: hunks(&old.0, &new.0) };
        }
        // The diff is quadratic where rewritten lines alternate with common ones, such as blanks.
        let ((old_numbers, old_shared), (new_numbers, new_shared)) =
            (old.shared_with(new), new.shared_with(old));
        let reduced = Self { hunks: hunks(&old_shared, &new_shared) };
        let kept =
            (1..).zip(old_numbers).filter_map(|(place, number)| match reduced.follow(place) {
                Moved::To(place) => Some((number, new_numbers[place as usize - 1])),
                Moved::Into(_) => None,
            });
        let (mut hunks, mut next) = (Vec::new(), (1, 1));
        for line in kept.chain([(old.0.len() as u32 + 1, new.0.len() as u32 + 1)]) {
            hunks.extend(
                (line != next).then_some(Hunk { old: next.0..line.0, new: next.1..line.1 }),
            );
            next = (line.0 + 1, line.1 + 1);
        }
        Self { hunks }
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

fn hunks(old: &[u32], new: &[u32]) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    let from_one = |lines: Range<u32>| lines.start + 1..lines.end + 1;
    diff.hunks()
        .map(|hunk| Hunk { old: from_one(hunk.before), new: from_one(hunk.after) })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_a_large_file_each_rewritten_line_is_a_hunk_of_its_own() {
        let text = |head: &str, name: &str| {
            let functions = (0..2_000).map(|n| format!("def step{n}({name}):\n    pass\n\n"));
            LineHashes::of(&Text::new(head.to_owned() + &String::from_iter(functions)))
        };
        let map = LineMap::between(&text("", "a"), &text("import os\n", "b"));
        assert_eq!((map.hunks().len(), &map.hunks()[0]), (2_000, &Hunk { old: 1..2, new: 1..3 }));
        assert_eq!((map.follow(4), map.follow(5)), (Moved::Into(5..6), Moved::To(6)));
    }
}
