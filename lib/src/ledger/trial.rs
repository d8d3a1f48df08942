//! Decides whose fault each finding is.
//!
//! A finding that the file's record has keeps its origin. Any other came with one of the epochs
//! since. Going back through those, each replay of the older text clears one author or convicts
//! them, and what outlasts all replays is old. With a record and one author, none is needed.

use std::collections::BTreeMap;

use super::evidence::Evidence;
use super::{Author, ChangeId, Epoch, History, Mask, Origin, Record, Tracked, matching};
use crate::finding::{Finding, Stage};
use crate::path::AbsPath;
use crate::text::{LineHashes, LineMap, Moved, Text};
use crate::tree::{Reader, Version};

/// A file to judge, and what was known of it.
#[derive(Clone, Debug)]
pub struct Subject {
    pub file: AbsPath,
    pub record: Option<Record>,
    pub epochs: Vec<Epoch>,
}

/// A file's findings at some time.
#[derive(Default)]
pub struct Sighting {
    lines: LineHashes,
    conflicts: Vec<u32>,
    pub findings: Vec<Finding>,
}

impl Sighting {
    pub fn new(text: &Text, findings: Vec<Finding>) -> Self {
        Self { lines: LineHashes::of(text), conflicts: text.conflicts(), findings }
    }
}

pub struct Trial<'a> {
    history: &'a History,
    store: &'a Reader,
    /// An error in one file can hide findings in any other.
    whole: bool,
    /// Masks in files that are not on trial.
    masks: Vec<Mask>,
    /// Errors from before any agent that are now fixed.
    lifted: Vec<Mask>,
    cases: BTreeMap<AbsPath, Case>,
}

struct Case {
    lines: LineHashes,
    conflicts: Vec<u32>,
    findings: Vec<Tracked>,
    /// Indices of the findings that have no origin yet.
    open: Vec<usize>,
    /// What was there before and is not now, with where its line went.
    vanished: Vec<(Tracked, Moved)>,
    epochs: Vec<Epoch>,
    has_record: bool,
}

impl<'a> Trial<'a> {
    pub fn new(history: &'a History, store: &'a Reader, whole: bool, masks: Vec<Mask>) -> Self {
        Self { history, store, whole, masks, lifted: Vec::new(), cases: BTreeMap::new() }
    }

    pub fn has(&self, file: &AbsPath) -> bool {
        self.cases.contains_key(file)
    }

    pub fn add(&mut self, subject: Subject, now: Sighting) {
        let has_record = subject.record.is_some();
        let record = subject.record.unwrap_or_default();
        let map = LineMap::between(&record.lines, &now.lines);
        let old: Vec<_> = record.findings.iter().map(|tracked| &tracked.finding).collect();
        let pairs = matching::pair(&old, &now.findings.iter().collect::<Vec<_>>(), &map);
        let mut earlier: Vec<_> = record.findings.into_iter().map(Some).collect();
        let (mut findings, mut open, last_seen) = (Vec::new(), Vec::new(), self.history.last);
        for (mut finding, pair) in now.findings.into_iter().zip(pairs) {
            findings.push(match pair.and_then(|index| earlier[index].take()) {
                Some(old) => {
                    if map.hunks().is_empty() && finding.fixes.is_empty() {
                        finding.fixes = old.finding.fixes;
                    }
                    Tracked {
                        finding,
                        hidden: false,
                        last_seen,
                        id: old.id,
                        origin: old.origin,
                        born: old.born,
                    }
                }
                None => {
                    open.push(findings.len());
                    Tracked {
                        id: 0,
                        finding,
                        origin: Origin::Old,
                        hidden: false,
                        born: 0,
                        last_seen,
                    }
                }
            });
        }
        let vanished: Vec<_> = earlier
            .into_iter()
            .flatten()
            .map(|old| (map.follow(old.finding.start.line), old))
            .map(|(moved, old)| (old, moved))
            .collect();
        let was_given = |old: &&Tracked| !old.hidden && !matches!(old.origin, Origin::Agent(_));
        self.lifted.extend(
            vanished
                .iter()
                .map(|(old, _)| old)
                .filter(was_given)
                .filter_map(|old| Mask::of(&subject.file, &old.finding, 0)),
        );
        let mut case = Case {
            lines: now.lines,
            conflicts: now.conflicts,
            findings,
            open,
            vanished,
            epochs: subject.epochs,
            has_record,
        };
        if !case.conflicts.is_empty() {
            // Conflict markers are nobody's fault, but hide errors as any syntax error does.
            case.convict(|_| Origin::Old, last_seen);
            case.epochs.clear();
        }
        self.cases.insert(subject.file, case);
    }

    /// The next state to replay, as the first change to undo, and the files to check in it.
    pub fn next_replay(&mut self) -> Option<(ChangeId, Vec<AbsPath>)> {
        let (history, store) = (self.history, self.store);
        let mut own = self
            .cases
            .values()
            .flat_map(|case| case.open.iter().map(|&index| &case.findings[index]));
        let is_masked = own.any(|tracked| tracked.finding.stage == Stage::Parse)
            || self.masks.iter().any(|mask| mask.stage == Stage::Parse);
        for (file, case) in &mut self.cases {
            // A file that looks clean may only be masked. Its baseline is needed for when it is not.
            let blind = is_masked && !case.has_record;
            if let Some(&epoch) = case.epochs.last() {
                let is_new = || {
                    let before = history.before(epoch.first).unwrap_or_default();
                    before
                        .get(history.former_name(file, epoch.first))
                        .is_some_and(|entry| entry.old == Version::Absent)
                };
                if case.open.is_empty() && !blind {
                    case.epochs.clear();
                } else if case.epochs.len() == 1
                    && (case.has_record || epoch.author.agent().is_none())
                {
                    let evidence = (!self.lifted.is_empty())
                        .then(|| Evidence::gather(history, 0, store, file, &case.lines));
                    let verdict = |finding: &Finding| match &evidence {
                        Some(evidence) if was_hidden(&self.lifted, self.whole, file, finding) => {
                            evidence.author(finding).map_or(Origin::Old, origin_of)
                        }
                        _ => origin_of(epoch.author),
                    };
                    case.convict(verdict, history.last);
                    case.epochs.clear();
                } else if is_new() {
                    case.convict(|_| origin_of(epoch.author), history.last);
                    case.epochs.clear();
                }
            }
        }
        let first = self
            .cases
            .values()
            .filter_map(|case| case.epochs.last())
            .map(|epoch| epoch.first)
            .max()?;
        let waiting = self.cases.iter().filter(|(_, case)| case.awaits(first));
        Some((first, waiting.map(|(file, _)| file.clone()).collect()))
    }

    /// Takes what a replay found. `exact` is false if some change could not be undone for it.
    pub fn hear(&mut self, first: ChangeId, mut before: BTreeMap<AbsPath, Sighting>, exact: bool) {
        let (history, store) = (self.history, self.store);
        let guessed =
            history.since(first).flat_map(|change| &change.files).any(|entry| entry.guessed);
        let (mut lifted, mut survivors) = (Vec::new(), BTreeMap::new());
        for (file, case) in self.cases.iter_mut().filter(|(_, case)| case.awaits(first)) {
            let Some(then) = before.remove(file) else { continue };
            let map = LineMap::between(&then.lines, &case.lines);
            let now: Vec<_> = case.findings.iter().map(|tracked| &tracked.finding).collect();
            let pairs = matching::pair(&then.findings.iter().collect::<Vec<_>>(), &now, &map);
            let mut gone: Vec<_> = then.findings.into_iter().map(Some).collect();
            pairs.iter().flatten().for_each(|&index| gone[index] = None);
            for finding in gone.into_iter().flatten() {
                lifted.extend(Mask::of(file, &finding, 0));
                if !case.has_record && case.epochs.len() == 1 {
                    let moved = map.follow(finding.start.line);
                    case.vanished.push((
                        Tracked {
                            id: 0,
                            finding,
                            origin: Origin::Old,
                            hidden: false,
                            born: 0,
                            last_seen: 0,
                        },
                        moved,
                    ));
                }
            }
            survivors.insert(file.clone(), pairs);
        }
        for (file, case) in self.cases.iter_mut().filter(|(_, case)| case.awaits(first)) {
            let Some(pairs) = survivors.get(file) else {
                case.guess(history, store, file);
                continue;
            };
            let epoch = case.epochs.pop().expect("it awaits this epoch");
            let evidence = (!lifted.is_empty())
                .then(|| Evidence::gather(history, first, store, file, &case.lines));
            let origin = match epoch.author {
                Author::Agent(agent) if guessed => Origin::Unknown { agent, listed: true },
                author => origin_of(author),
            };
            let (older, fresh) = case.open.iter().partition::<Vec<usize>, _>(|&&index| {
                let finding = &case.findings[index].finding;
                let unrelated =
                    || evidence.as_ref().is_some_and(|evidence| evidence.author(finding).is_none());
                pairs[index].is_some()
                    || (was_hidden(&lifted, self.whole, file, finding) && unrelated())
            });
            case.open = fresh;
            case.convict(|_| origin, history.last);
            case.open = older;
            if let Some(agent) = epoch.author.agent().filter(|_| !exact && case.epochs.is_empty()) {
                case.convict(|_| Origin::Unknown { agent, listed: false }, 0);
            }
        }
    }

    pub fn close(mut self) -> BTreeMap<AbsPath, Record> {
        for (file, case) in &self.cases {
            let newer = case.findings.iter().filter(|tracked| tracked.born > 0);
            self.masks
                .extend(newer.filter_map(|tracked| Mask::of(file, &tracked.finding, tracked.born)));
        }
        let record = |(file, mut case): (AbsPath, Case)| {
            for (mut old, moved) in case.vanished {
                let newer = self
                    .masks
                    .iter()
                    .filter(|mask| mask.born > old.last_seen && mask.hides(&file, &old.finding));
                let line = match moved {
                    Moved::To(line) => newer.map(|_| line).next(),
                    // Its own line was rewritten, so it is fixed, unless that is what broke the syntax.
                    Moved::Into(lines) => {
                        let mut here = newer.filter(|mask| {
                            mask.file == file
                                && mask.stage == Stage::Parse
                                && old.finding.stage != Stage::Parse
                        });
                        here.find(|mask| lines.contains(&mask.line)).map(|mask| mask.line)
                    }
                };
                if let Some(line) = line {
                    (old.finding.start.line, old.hidden) = (line, true);
                    case.findings.push(old);
                }
            }
            let lines = if case.findings.is_empty() { LineHashes::default() } else { case.lines };
            (
                file,
                Record {
                    lines,
                    findings: case.findings,
                    as_of: self.history.last,
                    unconfirmed: false,
                    conflicts: case.conflicts,
                },
            )
        };
        self.cases.into_iter().map(record).collect()
    }
}

impl Case {
    fn awaits(&self, first: ChangeId) -> bool {
        self.epochs.last().is_some_and(|epoch| epoch.first == first)
    }

    fn convict(&mut self, verdict: impl Fn(&Finding) -> Origin, born: ChangeId) {
        for index in self.open.drain(..) {
            let tracked = &mut self.findings[index];
            (tracked.origin, tracked.born) = (verdict(&tracked.finding), born);
        }
    }

    /// For when the older text cannot be replayed.
    fn guess(&mut self, history: &History, store: &Reader, file: &AbsPath) {
        let epochs = std::mem::take(&mut self.epochs);
        let Some(agent) = epochs.iter().rev().find_map(|epoch| epoch.author.agent()) else {
            return;
        };
        let first = epochs[0].first;
        if !self.has_record {
            let edits =
                |change: &&super::Change| change.files.iter().any(|entry| entry.path == *file);
            let editor =
                history.since(first).rev().filter(edits).find_map(|change| change.author.agent());
            let origin =
                Origin::Unknown { agent: editor.unwrap_or(agent), listed: editor.is_some() };
            return self.convict(|_| origin, history.last);
        }
        let evidence = Evidence::gather(history, first, store, file, &self.lines);
        let only_agents = epochs.iter().all(|epoch| epoch.author.agent().is_some());
        let otherwise = if only_agents {
            Origin::Agent(agent)
        } else {
            Origin::Unknown { agent, listed: false }
        };
        self.convict(
            |finding| evidence.author(finding).or(evidence.editor()).map_or(otherwise, origin_of),
            history.last,
        );
    }
}

fn origin_of(author: Author) -> Origin {
    author.agent().map_or(Origin::Old, Origin::Agent)
}

fn was_hidden(lifted: &[Mask], whole: bool, file: &AbsPath, finding: &Finding) -> bool {
    lifted.iter().any(|mask| (whole || mask.file == *file) && mask.hides(file, finding))
}
