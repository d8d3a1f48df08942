//! What one checker has found, and whose fault each finding is.
//!
//! A subject's record moves from state to state. A finding that the record has keeps its origin.
//! A finding that appears belongs to the author of the steps in between, and one that vanishes
//! becomes absent. Where those steps have several authors, the states between them are replayed
//! first.

mod absent;
mod attribution;
mod comparison;
mod masks;
mod matching;
mod progress;
mod queries;
mod records;
mod replays;
mod tracked;

use std::collections::{BTreeMap, BTreeSet};

pub use absent::{Fixed, Gone};
pub use comparison::new_findings;
use lsphook_model::finding::{Fix, Stage};
use lsphook_model::path::AbsPath;
pub use queries::{Duplicate, LedgerEntry};
use serde::{Deserialize, Serialize};
pub use tracked::{Origin, Tracked};

use self::progress::Progress;
use self::records::{Records, Transition};
use self::replays::{Observations, SubjectHistory};
use crate::changes::{Author, Changes, StepFilter};
use crate::ids::{AgentId, CheckerId, Counter, FindingId, OperationId, StateId};
use crate::input::{FindingsByFile, JobResult, Profile, Reach, Scope};
use crate::verdict::Extent;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ledger {
    filter: StepFilter,
    scope: Scope,
    root: AbsPath,
    progress: Progress,
    /// The subjects whose findings cannot be judged until an older state has been checked.
    undecided: BTreeMap<AbsPath, Undecided>,
    records: Records,
    partial: Partial,
    /// The subjects that stay until the step that deleted them is forgotten.
    deleted: BTreeMap<AbsPath, StateId>,
    extent: Extent,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Undecided {
    observations: Observations,
    awaited: StateId,
}

/// The new findings that an unfinished run has shown.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Partial {
    state: StateId,
    findings: Vec<(AbsPath, Tracked)>,
}

/// A finding whose file has gone to another ledger.
pub struct Handover {
    pub file: AbsPath,
    pub tracked: Tracked,
}

/// Which subjects there are, and which of them are out of date.
impl Ledger {
    pub fn new(profile: &Profile, now: StateId) -> Self {
        Self::with(profile.id, profile.scope, profile.root.clone(), now)
    }

    fn with(checker: CheckerId, scope: Scope, root: AbsPath, added_at: StateId) -> Self {
        let mut progress = Progress::default();
        let mut earlier_reach = Reach::ChangedFiles;
        if scope != Scope::LoneFile {
            earlier_reach = Reach::Everything;
            progress.outdate_all(added_at);
        }
        if scope == Scope::Project {
            progress.add(&root);
        }
        Self {
            filter: StepFilter { checker, added_at, earlier_reach },
            records: Records::new(scope),
            scope,
            root,
            progress,
            undecided: BTreeMap::new(),
            partial: Partial::default(),
            deleted: BTreeMap::new(),
            extent: Extent::default(),
        }
    }

    /// Takes the checker's list of files, and gives up the records of those that have left the
    /// list. A list that `is_partial` leaves files to the checks, so a file stays if it has
    /// findings or its answer `is_wanted`.
    pub fn set_subjects(
        &mut self,
        files: &[AbsPath],
        is_partial: bool,
        is_wanted: impl Fn(&AbsPath) -> bool,
        changes: &Changes,
    ) -> Vec<Handover> {
        for file in files {
            self.progress.add(file);
        }
        let listed: BTreeSet<_> = files.iter().collect();
        let stays = |subject: &AbsPath| {
            listed.contains(subject)
                || (is_partial && (is_wanted(subject) || self.records.has_findings(subject)))
                // A file that has just been deleted has yet to be judged.
                || changes.version_in(changes.floor(), subject).is_some()
        };
        let left: Vec<_> = self.subjects().filter(|subject| !stays(subject)).cloned().collect();
        self.give_up_all(&left)
    }

    pub fn add(&mut self, file: &AbsPath) {
        self.progress.add(&self.subject_of(file).clone());
    }

    /// The step that leads to `state` has outdated the answer for this file.
    pub fn outdate(&mut self, file: &AbsPath, state: StateId, is_deleted: bool) {
        if is_deleted && self.scope != Scope::Project {
            self.deleted.insert(file.clone(), state);
        } else {
            self.deleted.remove(file);
        }
        self.progress.outdate(&self.subject_of(file).clone(), state);
    }

    pub fn outdate_all(&mut self, state: StateId) {
        self.progress.outdate_all(state);
    }

    /// Has the file checked again although nothing is known to have changed.
    pub fn doubt(&mut self, file: &AbsPath) {
        self.progress.doubt(&self.subject_of(file).clone());
    }

    /// Forgets the records that may have been taken after a change, and so hold its errors as old.
    pub fn distrust(&mut self) {
        for subject in Vec::from_iter(self.subjects().cloned()) {
            if self.records.of(&subject).all(|(.., tracked)| tracked.origin == Origin::Old) {
                self.give_up(&subject);
                self.progress.add(&subject);
            }
        }
    }

    pub fn tidy(&mut self, floor: StateId, is_here: impl Fn(AgentId) -> bool) {
        let forgotten = self.deleted.extract_if(.., |_, state| *state <= floor);
        let forgotten = Vec::from_iter(forgotten.map(|(subject, _)| subject));
        self.give_up_all(&forgotten);
        self.records.absent_mut().tidy(floor, is_here);
    }

    /// Gives all findings, for the ledgers that take this one's place.
    pub fn retire(mut self) -> Vec<Handover> {
        self.give_up_all(&Vec::from_iter(self.records.subjects().cloned()))
    }

    /// Takes over another ledger's finding, for a check to confirm. Says whether it belongs here.
    pub fn inherit(&mut self, Handover { file, tracked }: &Handover, now: StateId) -> bool {
        let subject = self.subject_of(file).clone();
        let belongs_here = file.starts_with(&self.root)
            && (self.scope == Scope::LoneFile || self.progress.has(&subject));
        if belongs_here {
            self.records.absent_mut().expect(&subject, file, tracked, now);
            self.progress.add(&subject);
            self.progress.doubt(&subject);
        }
        belongs_here
    }

    fn give_up_all(&mut self, subjects: &[AbsPath]) -> Vec<Handover> {
        let mut handovers = Vec::new();
        for subject in subjects {
            handovers.append(&mut self.give_up(subject));
        }
        handovers
    }

    fn give_up(&mut self, subject: &AbsPath) -> Vec<Handover> {
        self.progress.remove(subject);
        self.undecided.remove(subject);
        let findings = self.records.take(subject).into_iter();
        findings.map(|(file, tracked)| Handover { file, tracked }).collect()
    }
}

/// Taking in what the checker has found.
impl Ledger {
    /// Takes a job's result about `state`. For an older state, `replayed` has the job's subjects.
    /// Gives the ids that have fallen out of use.
    pub fn observe(
        &mut self,
        state: StateId,
        replayed: Option<&[AbsPath]>,
        result: &JobResult,
        changes: &Changes,
        ids: &mut Counter,
    ) -> Vec<Gone> {
        let answered = match replayed {
            Some(subjects) => self.add_replay(state, subjects, result),
            None => self.add_current(state, result),
        };
        let pages = result.by_subject.values().flat_map(FindingsByFile::values);
        let mut found = pages.flat_map(|page| &page.findings).map(|observed| &observed.finding);
        let may_be_masked = self.records.masked().any(|(_, since)| since > StateId::default())
            || found.any(|finding| finding.is_error() && finding.stage == Stage::Parse);
        let decided = self.plan_replays(answered, may_be_masked, changes);
        self.judge(decided, changes, ids)
    }

    /// Gives the subjects that have got an answer.
    fn add_replay(
        &mut self,
        state: StateId,
        subjects: &[AbsPath],
        result: &JobResult,
    ) -> Vec<AbsPath> {
        let mut answered = Vec::new();
        for subject in subjects {
            if let Some(Undecided { observations, .. }) = self.undecided.get_mut(subject) {
                observations.add(state, result.by_subject.get(subject), result.is_inexact);
                answered.push(subject.clone());
            }
        }
        answered
    }

    /// Gives the subjects that have got an answer.
    fn add_current(&mut self, state: StateId, result: &JobResult) -> Vec<AbsPath> {
        for subject in &result.untouched {
            self.progress.pass(subject, state);
        }
        if self.scope == Scope::Project {
            self.extent = Extent::of(result);
        } else {
            self.extent.update(result);
            for (subject, _) in &result.excused {
                self.progress.note_asked(subject, state);
            }
        }
        for (subject, found) in &result.by_subject {
            self.progress.add(subject);
            let undecided = self.undecided.entry(subject.clone()).or_default();
            undecided.observations.add(state, Some(found), false);
        }
        result.by_subject.keys().cloned().collect()
    }

    /// Finds the next state that each subject needs. Gives the subjects that need none.
    fn plan_replays(
        &mut self,
        subjects: Vec<AbsPath>,
        may_be_masked: bool,
        changes: &Changes,
    ) -> Vec<(AbsPath, Observations)> {
        let mut decided = Vec::new();
        for subject in subjects {
            let Some(Undecided { mut observations, .. }) = self.undecided.remove(&subject) else {
                continue;
            };
            let history = SubjectHistory {
                subject: &subject,
                scope: self.scope,
                filter: self.filter,
                changes,
                seen: self.progress.seen(&subject),
                record: self.progress.has_record(&subject).then(|| self.records.record(&subject)),
                is_owed: self.records.is_owed(&subject),
                may_be_masked,
            };
            if let Some(awaited) = observations.next_needed(&history) {
                self.undecided.insert(subject, Undecided { observations, awaited });
            } else {
                decided.push((subject, observations));
            }
        }
        decided
    }

    /// Moves the records on, state by state, so that each sees the others as they were then.
    fn judge(
        &mut self,
        decided: Vec<(AbsPath, Observations)>,
        changes: &Changes,
        ids: &mut Counter,
    ) -> Vec<Gone> {
        let mut by_state = BTreeMap::<_, Vec<_>>::new();
        for (subject, observations) in decided {
            for (state, found, suspect) in observations.into_checked(&subject, self.filter, changes)
            {
                by_state.entry(state).or_default().push((subject.clone(), found, suspect));
            }
        }
        let mut gone = Vec::new();
        for (state, checked) in by_state {
            let mut transitions = Vec::new();
            for (subject, found, suspect) in checked {
                let transition = self.transition(&subject, state, found, changes);
                transitions.push(Transition { suspect, ..transition });
                self.progress.record(&subject, state);
            }
            gone.extend(self.records.advance(state, transitions, changes.line_blame(), ids));
        }
        gone
    }

    fn transition<'a>(
        &self,
        subject: &AbsPath,
        state: StateId,
        found: FindingsByFile,
        changes: &'a Changes,
    ) -> Transition<'a> {
        let from = self.progress.seen(subject);
        let is_first = !self.progress.has_record(subject);
        let mut span = changes.span(from, state, self.filter, subject);
        if span.is_empty() && !is_first {
            // A second answer about one state is a late effect of the step before that state.
            span = changes.span(changes.floor(), state, self.filter, subject).into_last();
        }
        Transition { subject: subject.clone(), from, is_first, span, found, suspect: None }
    }

    /// Takes the findings that a run on the present state has shown so far. An old error that the
    /// run has not got to yet looks fixed, which only makes the ledger slower to blame. Says
    /// whether any finding is new.
    pub fn take_partial(
        &mut self,
        found: FindingsByFile,
        changes: &Changes,
        ids: &mut Counter,
    ) -> bool {
        let state = changes.now();
        let transition = self.transition(&self.root, state, found, changes);
        let is_one_agents = transition.span.sole_author().is_some_and(Author::is_agent);
        // A syntax error that the run has not got to yet would seem to have uncovered the others.
        let is_masked = self.records.masked().next().is_some();
        if transition.is_first || !is_one_agents || !self.undecided.is_empty() || is_masked {
            return false;
        }
        let findings = self.records.preview(state, transition, changes.line_blame(), ids);
        self.partial = Partial { state, findings };
        !self.partial.findings.is_empty()
    }

    /// Gives the absent findings that finished work has not brought back.
    pub fn confirm_gone(
        &mut self,
        changes: &Changes,
        is_unfinished: impl Fn(OperationId) -> bool,
    ) -> Vec<Fixed> {
        let progress = &self.progress;
        let lags = |(file, state)| progress.has(file) && progress.asked(file) < state;
        let mut has_unchecked_receiver = BTreeMap::new();
        self.records.absent_mut().confirm(|subject, operation| {
            if is_unfinished(operation) {
                return false;
            }
            let is_checked = !progress.is_outdated(subject)
                || changes.last_step_of(operation) <= Some(progress.seen(subject));
            // The finding may have moved to a file that the checker has yet to see.
            is_checked
                && !*has_unchecked_receiver
                    .entry(operation)
                    .or_insert_with(|| changes.receivers(operation).any(lags))
        })
    }

    pub fn set_fixes(&mut self, fixes: &BTreeMap<FindingId, Vec<Fix>>) {
        self.records.set_fixes(fixes);
    }
}

#[cfg(test)]
mod tests;
