//! Decides whose fault each finding is.
//!
//! A finding that the file's record has keeps its origin. Any other came with one of the epochs
//! since. Going back through those, each replay of the older text clears one author or convicts
//! them, and what outlasts all replays is old. With a record and one author, none is needed.

use std::collections::BTreeMap;

use lsphook_model::finding::{Finding, Stage};
use lsphook_model::path::AbsPath;

use super::case::{Case, Sighting};
use super::evidence::Evidence;
use super::{Author, Change, ChangeId, Epoch, History, Mask, Origin, Record};
use crate::files::tree::{Reader, Version};

/// A file to judge, and what was known of it.
#[derive(Clone, Debug)]
pub struct Subject {
    pub file: AbsPath,
    pub record: Option<Record>,
    pub epochs: Vec<Epoch>,
}

pub struct Trial<'a> {
    judge: Judge<'a>,
    /// Masks in files that are not on trial.
    masks: Vec<Mask>,
    /// Errors from before any agent that are now fixed.
    lifted: Vec<Mask>,
    cases: BTreeMap<AbsPath, Case>,
}

struct Judge<'a> {
    history: &'a History,
    store: &'a Reader,
    /// An error in one file can hide findings in any other.
    whole: bool,
}

impl<'a> Trial<'a> {
    pub fn new(history: &'a History, store: &'a Reader, whole: bool, masks: Vec<Mask>) -> Self {
        Self {
            judge: Judge { history, store, whole },
            masks,
            lifted: Vec::new(),
            cases: BTreeMap::new(),
        }
    }

    pub fn has(&self, file: &AbsPath) -> bool {
        self.cases.contains_key(file)
    }

    pub fn add(&mut self, Subject { file, record, epochs }: Subject, now: Sighting) {
        let case = Case::open(record, epochs, now, self.judge.history.last);
        let fixed = case.vanished.iter().map(|(old, _)| old);
        let given = fixed.filter(|old| !old.hidden && !matches!(old.origin, Origin::Agent(_)));
        self.lifted.extend(given.filter_map(|old| Mask::of(&file, &old.finding, 0)));
        self.cases.insert(file, case);
    }

    /// The next state to replay, as the first change to undo, and the files to check in it.
    pub fn next_replay(&mut self) -> Option<(ChangeId, Vec<AbsPath>)> {
        let open = self
            .cases
            .values()
            .flat_map(|case| case.open.iter().map(|&index| case.findings[index].finding.stage));
        let is_masked =
            open.chain(self.masks.iter().map(|mask| mask.stage)).any(|stage| stage == Stage::Parse);
        for (file, case) in &mut self.cases {
            self.judge.without_replay(file, case, &self.lifted, is_masked);
        }
        let first = self.cases.values().filter_map(|case| Some(case.epochs.last()?.first)).max()?;
        let waiting = self.cases.iter().filter(|(_, case)| case.awaits(first));
        Some((first, waiting.map(|(file, _)| file.clone()).collect()))
    }

    /// Takes what a replay found. `exact` is false if some change could not be undone for it.
    pub fn hear(&mut self, first: ChangeId, mut before: BTreeMap<AbsPath, Sighting>, exact: bool) {
        let (mut lifted, mut heard) = (Vec::new(), Vec::new());
        for (file, case) in self.cases.iter_mut().filter(|(_, case)| case.awaits(first)) {
            let Some(then) = before.remove(file) else {
                self.judge.guess(file, case);
                continue;
            };
            let (was_there, gone) = case.recall(then);
            lifted.extend(gone.iter().filter_map(|old| Mask::of(file, &old.finding, 0)));
            heard.push((file, case, was_there));
        }
        for (file, case, was_there) in heard {
            self.judge.after_replay(file, case, &was_there, &lifted, exact);
        }
    }

    pub fn close(mut self) -> BTreeMap<AbsPath, Record> {
        for (file, case) in &self.cases {
            let newer = case.findings.iter().filter(|tracked| tracked.born > 0);
            self.masks
                .extend(newer.filter_map(|tracked| Mask::of(file, &tracked.finding, tracked.born)));
        }
        let record =
            |(file, case): (AbsPath, Case)| (file.clone(), case.into_record(&file, &self.masks));
        self.cases.into_iter().map(record).collect()
    }
}

impl Judge<'_> {
    fn without_replay(&self, file: &AbsPath, case: &mut Case, lifted: &[Mask], is_masked: bool) {
        let Some(&Epoch { author, first, .. }) = case.epochs.last() else { return };
        // A file that looks clean may only be masked. Its baseline is needed for when it is not.
        let is_blind = is_masked && !case.has_record;
        if case.open.is_empty() && !is_blind {
            case.epochs.clear();
        } else if case.epochs.len() == 1 && (case.has_record || author.agent().is_none()) {
            let evidence = self.evidence(lifted, 0, file, case);
            case.close_with(|finding| match &evidence {
                Some(evidence) if self.was_hidden(lifted, file, finding) => {
                    evidence.author(finding).map_or(Origin::Old, Origin::from)
                }
                _ => author.into(),
            });
        } else if self.was_absent(file, first) {
            case.close_with(|_| author.into());
        }
    }

    fn after_replay(
        &self,
        file: &AbsPath,
        case: &mut Case,
        was_there: &[bool],
        lifted: &[Mask],
        exact: bool,
    ) {
        let Some(Epoch { author, first, .. }) = case.epochs.pop() else { return };
        let mut undone = self.history.since(first).flat_map(|change| &change.files);
        let origin = match author {
            Author::Agent(agent) if undone.any(|entry| entry.guessed) => {
                Origin::Unknown { agent, listed: true }
            }
            author => author.into(),
        };
        let evidence = self.evidence(lifted, first, file, case);
        let is_revealed = |finding: &Finding| {
            self.was_hidden(lifted, file, finding)
                && evidence.as_ref().is_some_and(|evidence| evidence.author(finding).is_none())
        };
        case.convict(|index, finding| {
            (!was_there[index] && !is_revealed(finding)).then_some(origin)
        });
        if let Some(agent) = author.agent().filter(|_| !exact && case.epochs.is_empty()) {
            case.close_with(|_| Origin::Unknown { agent, listed: false });
        }
    }

    /// For when the older text cannot be replayed.
    fn guess(&self, file: &AbsPath, case: &mut Case) {
        let agents: Vec<_> = case.epochs.iter().filter_map(|epoch| epoch.author.agent()).collect();
        let Some(&agent) = agents.last() else { return case.close_with(|_| Origin::Old) };
        let first = case.epochs[0].first;
        if !case.has_record {
            let edits = |change: &&Change| change.files.iter().any(|entry| entry.path == *file);
            let editor = self
                .history
                .since(first)
                .rev()
                .filter(edits)
                .find_map(|change| change.author.agent());
            return case.close_with(|_| Origin::Unknown {
                agent: editor.unwrap_or(agent),
                listed: editor.is_some(),
            });
        }
        let evidence = Evidence::gather(self.history, first, self.store, file, &case.lines);
        let otherwise = match agents.len() == case.epochs.len() {
            true => Origin::Agent(agent),
            false => Origin::Unknown { agent, listed: false },
        };
        case.close_with(|finding| {
            evidence.author(finding).or(evidence.editor()).map_or(otherwise, Origin::from)
        });
    }

    /// Needed only where a mask has been lifted.
    fn evidence(
        &self,
        lifted: &[Mask],
        first: ChangeId,
        file: &AbsPath,
        case: &Case,
    ) -> Option<Evidence<'_>> {
        (!lifted.is_empty())
            .then(|| Evidence::gather(self.history, first, self.store, file, &case.lines))
    }

    fn was_hidden(&self, lifted: &[Mask], file: &AbsPath, finding: &Finding) -> bool {
        lifted.iter().any(|mask| (self.whole || mask.file == *file) && mask.hides(file, finding))
    }

    fn was_absent(&self, file: &AbsPath, first: ChangeId) -> bool {
        let (before, name) = (self.history.before(first), self.history.former_name(file, first));
        before.is_some_and(|before| {
            before.get(name).is_some_and(|entry| entry.baseline() == Version::Absent)
        })
    }
}
