//! Knows a finding again after a change: a moved one is the same, and an identical second is not.

use std::borrow::Borrow;
use std::collections::{HashMap, VecDeque};

use lsphook_model::finding::{Finding, Stage, gist};
use lsphook_model::text::{LineMap, Moved, is_word_character};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::changes::{Author, Span};
use crate::input::{FileFindings, Observed, RenamedWord};

/// What a finding says and the line that it says it of, for where no diff leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Likeness {
    pub message: u64,
    pub line: u64,
}

impl Likeness {
    pub fn of(finding: &Finding) -> Self {
        Self::renamed(finding, &[] as &[RenamedWord])
    }

    /// As it is, and as it would be after these renames.
    pub fn with(finding: &Finding, renames: &[impl Borrow<RenamedWord>]) -> [Self; 2] {
        [Self::of(finding), Self::renamed(finding, renames)]
    }

    /// As the finding would be after these renames.
    fn renamed(finding: &Finding, renames: &[impl Borrow<RenamedWord>]) -> Self {
        if finding.stage == Stage::Format {
            // Such a finding is about the whole file, whatever the formatter says of it.
            return Self { message: xxh3_64(finding.source.as_bytes()), line: 0 };
        }
        let message = apply(renames, gist(finding));
        Self {
            message: xxh3_64_with_seed(message.as_bytes(), finding.is_error().into()),
            line: xxh3_64(apply(renames, finding.text.clone()).as_bytes()),
        }
    }
}

/// The span's renames, but for those that only one line bears out.
pub fn sure_renames<'a>(span: &'a Span<'_>) -> Vec<&'a RenamedWord> {
    span.renames().filter(|rename| !rename.is_lone).collect()
}

/// The renames that lead back from the span's end to its start.
pub fn undone_renames(span: &Span<'_>) -> Vec<RenamedWord> {
    let undo = |it: &RenamedWord| RenamedWord { old: it.new.clone(), new: it.old.clone(), ..*it };
    sure_renames(span).into_iter().rev().map(undo).collect()
}

fn apply(renames: &[impl Borrow<RenamedWord>], text: String) -> String {
    renames.iter().map(Borrow::borrow).fold(text, |text, rename: &RenamedWord| {
        let pieces = text.split_inclusive(|it| !is_word_character(it));
        let replace = |piece: &str| match piece.strip_prefix(&rename.old) {
            Some(rest) if !rest.starts_with(is_word_character) => format!("{}{rest}", rename.new),
            _ => piece.to_owned(),
        };
        if text.contains(&rename.old) { pieces.map(replace).collect() } else { text }
    })
}

pub struct Matched {
    /// For each new finding, the index of the old one that it is.
    pub pairs: Vec<Option<usize>>,
    pub map: LineMap,
}

/// Where in the new text a finding is, or an old one would be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Region {
    Line(u32),
    /// Among the rewritten lines that start here.
    Hunk(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    message: u64,
    line: Option<u64>,
    region: Option<Region>,
    column: Option<u32>,
}

impl Key {
    fn new(finding: &Finding, region: Region, renames: &[&RenamedWord]) -> Self {
        let Likeness { message, line } = Likeness::renamed(finding, renames);
        let region = if finding.stage == Stage::Format { Region::Line(1) } else { region };
        Self { message, line: Some(line), region: Some(region), column: Some(finding.start.column) }
    }
}

/// What two findings must share, from the surest sign to the weakest.
const SIGNS: [fn(Key) -> Key; 4] = [
    |key| key,
    |key| Key { column: None, ..key },
    |key| Key { column: None, region: None, ..key },
    |key| Key { column: None, line: None, ..key },
];

pub fn pair<T>(
    old: &FileFindings<T>,
    finding_of: fn(&T) -> &Finding,
    new: &FileFindings<Observed>,
    span: &Span<'_>,
) -> Matched {
    let map = LineMap::between(&old.lines, &new.lines);
    let new_key = |it: &Observed| {
        let line = it.finding.start.line;
        let region = map.hunk_of(line).map_or(Region::Line(line), |it| Region::Hunk(it.new.start));
        Key::new(&it.finding, region, &[])
    };
    let new_keys: Vec<_> = new.findings.iter().map(new_key).collect();
    let all: Vec<_> = span.renames().collect();
    let sure = sure_renames(span);
    let (mut pairs, mut is_taken) = (vec![None; new_keys.len()], vec![false; old.findings.len()]);
    for is_renamed in [false, true].into_iter().filter(|it| !it || !all.is_empty()) {
        let old_key = |it: &T| {
            let finding = finding_of(it);
            let (region, renames) = match map.follow(finding.start.line) {
                Moved::To(line) => (Region::Line(line), &all),
                Moved::Into(lines) => (Region::Hunk(lines.start), &sure),
            };
            Key::new(finding, region, if is_renamed { renames } else { &[] })
        };
        let old_keys: Vec<_> = old.findings.iter().map(old_key).collect();
        // What git brings on another line of text is another's, however alike its message.
        let is_gits = span.sole_author() == Some(Author::Git);
        for sign in &SIGNS[..SIGNS.len() - usize::from(is_gits)] {
            let mut waiting = HashMap::<_, VecDeque<_>>::new();
            for (index, key) in old_keys.iter().enumerate().filter(|(at, _)| !is_taken[*at]) {
                // Only one whose own line was removed can have moved to any other.
                if sign(*key).region.is_some() || matches!(key.region, Some(Region::Hunk(_))) {
                    waiting.entry(sign(*key)).or_default().push_back(index);
                }
            }
            for (pair, key) in pairs.iter_mut().zip(&new_keys).filter(|(it, _)| it.is_none()) {
                *pair = waiting.get_mut(&sign(*key)).and_then(VecDeque::pop_front);
                pair.iter().for_each(|index| is_taken[*index] = true);
            }
        }
    }
    Matched { pairs, map }
}
