//! Knows a finding again after a change. A moved finding is the same, and an identical second
//! finding is not.

use std::collections::{HashMap, VecDeque};

use lsphook_model::finding::{Finding, Stage, gist};
use lsphook_model::text::{LineMap, Moved, is_word_character};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::changes::{Author, Span};
use crate::input::{FileFindings, Observed, RenamedWord};

/// Hashes of what a finding says and of its source line, for where no diff leads to the finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint {
    pub message: u64,
    pub line: u64,
}

impl Fingerprint {
    pub fn of(finding: &Finding) -> Self {
        Self::renamed(finding, &[])
    }

    /// As the finding is, and as it would be after these renames.
    pub fn before_and_after(finding: &Finding, renames: &[RenamedWord]) -> [Self; 2] {
        [Self::of(finding), Self::renamed(finding, renames)]
    }

    fn renamed(finding: &Finding, renames: &[RenamedWord]) -> Self {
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

/// The span's renames, less those that only one line bears out.
pub fn sure_renames(span: &Span<'_>) -> Vec<RenamedWord> {
    span.renames().filter(|rename| !rename.is_lone).cloned().collect()
}

/// The renames that lead back from the span's end to its start.
pub fn undone_renames(span: &Span<'_>) -> Vec<RenamedWord> {
    let mut renames = sure_renames(span);
    renames.reverse();
    for rename in &mut renames {
        std::mem::swap(&mut rename.old, &mut rename.new);
    }
    renames
}

fn apply(renames: &[RenamedWord], mut text: String) -> String {
    for rename in renames {
        if !text.contains(&rename.old) {
            continue;
        }
        let mut renamed = String::with_capacity(text.len());
        for piece in text.split_inclusive(|character| !is_word_character(character)) {
            match piece.strip_prefix(&rename.old) {
                Some(rest) if !rest.starts_with(is_word_character) => {
                    renamed.extend([rename.new.as_str(), rest]);
                }
                _ => renamed.push_str(piece),
            }
        }
        text = renamed;
    }
    text
}

pub struct Matched {
    /// For each new finding, the index of the old finding that it is.
    pub pairs: Vec<Option<usize>>,
    pub map: LineMap,
}

/// Where in the new text a finding is, or where an old finding would be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Region {
    Line(u32),
    /// Among the rewritten lines that start here.
    Hunk(u32),
}

/// All that two findings can have in common. A part that is `None` is not compared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    message: u64,
    line: Option<u64>,
    region: Option<Region>,
    column: Option<u32>,
}

/// How closely two findings with one message must agree, from the surest match to the weakest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Closeness {
    Exact,
    AnyColumn,
    /// The same source line, elsewhere in the file.
    AnyRegion,
    /// Another source line, in the same place.
    AnyLine,
}

impl Key {
    fn new(finding: &Finding, region: Region, renames: &[RenamedWord]) -> Self {
        let Fingerprint { message, line } = Fingerprint::renamed(finding, renames);
        let region = if finding.stage == Stage::Format { Region::Line(1) } else { region };
        Self { message, line: Some(line), region: Some(region), column: Some(finding.start.column) }
    }

    fn at(self, closeness: Closeness) -> Self {
        match closeness {
            Closeness::Exact => self,
            Closeness::AnyColumn => Self { column: None, ..self },
            Closeness::AnyRegion => Self { column: None, region: None, ..self },
            Closeness::AnyLine => Self { column: None, line: None, ..self },
        }
    }
}

/// Pairs the findings of one file before and after a span.
pub fn pair<T>(
    old: &FileFindings<T>,
    finding_of: fn(&T) -> &Finding,
    new: &FileFindings<Observed>,
    span: &Span<'_>,
) -> Matched {
    let map = LineMap::between(&old.lines, &new.lines);
    let mut new_keys = Vec::new();
    for Observed { finding, .. } in &new.findings {
        let region = match map.hunk_of(finding.start.line) {
            Some(hunk) => Region::Hunk(hunk.new.start),
            None => Region::Line(finding.start.line),
        };
        new_keys.push(Key::new(finding, region, &[]));
    }
    let old_keys = |on_kept_lines: &[RenamedWord], on_rewritten_lines: &[RenamedWord]| {
        let key = |finding: &Finding| match map.follow(finding.start.line) {
            Moved::To(line) => Key::new(finding, Region::Line(line), on_kept_lines),
            Moved::Into(lines) => Key::new(finding, Region::Hunk(lines.start), on_rewritten_lines),
        };
        Vec::from_iter(old.findings.iter().map(finding_of).map(key))
    };
    let mut attempts = vec![old_keys(&[], &[])];
    let all_renames = Vec::from_iter(span.renames().cloned());
    if !all_renames.is_empty() && !old.findings.is_empty() {
        attempts.push(old_keys(&all_renames, &sure_renames(span)));
    }
    let mut levels = vec![Closeness::Exact, Closeness::AnyColumn, Closeness::AnyRegion];
    // What git brings on another line of text is another author's, however alike its message.
    if span.sole_author() != Some(Author::Git) {
        levels.push(Closeness::AnyLine);
    }

    let mut pairs = vec![None; new_keys.len()];
    for old_keys in &attempts {
        for closeness in &levels {
            pair_at(*closeness, old_keys, &new_keys, &mut pairs);
        }
    }
    Matched { pairs, map }
}

/// Pairs those findings that have no partner yet and that agree this closely, in their order.
fn pair_at(closeness: Closeness, old_keys: &[Key], new_keys: &[Key], pairs: &mut [Option<usize>]) {
    let mut is_taken = vec![false; old_keys.len()];
    for index in pairs.iter().flatten() {
        is_taken[*index] = true;
    }
    let mut candidates = HashMap::<_, VecDeque<_>>::new();
    for (index, key) in old_keys.iter().enumerate() {
        // Only a finding whose own line was removed can have moved to any other line.
        let may_match =
            closeness != Closeness::AnyRegion || matches!(key.region, Some(Region::Hunk(_)));
        if may_match && !is_taken[index] {
            candidates.entry(key.at(closeness)).or_default().push_back(index);
        }
    }
    for (pair, key) in pairs.iter_mut().zip(new_keys) {
        if pair.is_none() {
            *pair = candidates.get_mut(&key.at(closeness)).and_then(VecDeque::pop_front);
        }
    }
}
