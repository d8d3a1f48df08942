//! How far each subject has been checked, and how far it must be.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::ids::StateId;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    subjects: BTreeMap<AbsPath, SubjectProgress>,
    /// The last step that outdated every subject.
    all_due: StateId,
    /// How many subjects were last asked about in each state.
    counts: BTreeMap<StateId, usize>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct SubjectProgress {
    /// The subject's findings, known or not, are as they were in this state.
    seen: StateId,
    /// Later than `seen` if the checker has skipped the subject since.
    asked: StateId,
    /// The last step that outdated this subject in particular.
    due: StateId,
    was_asked: bool,
    has_record: bool,
    /// It must be checked again, although nothing is known to have changed.
    is_doubted: bool,
}

impl Progress {
    pub fn add(&mut self, subject: &AbsPath) {
        if !self.has(subject) {
            self.subjects.insert(subject.clone(), SubjectProgress::default());
            *self.counts.entry(StateId::default()).or_default() += 1;
        }
    }

    pub fn remove(&mut self, subject: &AbsPath) {
        if let Some(removed) = self.subjects.remove(subject) {
            self.uncount(removed.asked);
        }
    }

    pub fn outdate(&mut self, subject: &AbsPath, state: StateId) {
        self.add(subject);
        self.update(subject, |progress| progress.due = state);
    }

    pub fn outdate_all(&mut self, state: StateId) {
        self.all_due = state;
    }

    pub fn doubt(&mut self, subject: &AbsPath) {
        self.update(subject, |progress| progress.is_doubted = true);
    }

    /// The subject's record is now about this state.
    pub fn record(&mut self, subject: &AbsPath, state: StateId) {
        self.pass(subject, state);
        self.update(subject, |progress| progress.has_record = true);
    }

    /// Nothing up to this state has touched the subject.
    pub fn pass(&mut self, subject: &AbsPath, state: StateId) {
        self.note_asked(subject, state);
        self.update(subject, |progress| progress.seen = state);
    }

    /// The checker has been asked about the subject in this state, whether or not it has answered.
    pub fn note_asked(&mut self, subject: &AbsPath, state: StateId) {
        self.update(subject, |progress| {
            progress.asked = state.max(progress.asked);
            progress.was_asked = true;
            progress.is_doubted = false;
        });
    }

    fn update(&mut self, subject: &AbsPath, change: impl FnOnce(&mut SubjectProgress)) {
        let Some(progress) = self.subjects.get_mut(subject) else { return };
        let before = progress.asked;
        change(progress);
        *self.counts.entry(progress.asked).or_default() += 1;
        self.uncount(before);
    }

    fn uncount(&mut self, state: StateId) {
        let Some(count) = self.counts.get_mut(&state) else { return };
        *count -= 1;
        if *count == 0 {
            self.counts.remove(&state);
        }
    }

    fn get(&self, subject: &AbsPath) -> SubjectProgress {
        self.subjects.get(subject).copied().unwrap_or_default()
    }

    pub fn has(&self, subject: &AbsPath) -> bool {
        self.subjects.contains_key(subject)
    }

    pub fn subjects(&self) -> impl ExactSizeIterator<Item = &AbsPath> {
        self.subjects.keys()
    }

    pub fn seen(&self, subject: &AbsPath) -> StateId {
        self.get(subject).seen
    }

    pub fn asked(&self, subject: &AbsPath) -> StateId {
        self.get(subject).asked
    }

    pub fn due(&self, subject: &AbsPath) -> StateId {
        self.get(subject).due.max(self.all_due)
    }

    pub fn has_record(&self, subject: &AbsPath) -> bool {
        self.get(subject).has_record
    }

    pub fn was_asked(&self, subject: &AbsPath) -> bool {
        self.get(subject).was_asked
    }

    pub fn is_outdated(&self, subject: &AbsPath) -> bool {
        self.has(subject) && self.seen(subject) < self.due(subject)
    }

    pub fn is_current(&self, subject: &AbsPath) -> bool {
        let progress = self.get(subject);
        progress.has_record && progress.seen >= progress.due.max(self.all_due)
    }

    pub fn is_settled(&self, subject: &AbsPath) -> bool {
        let Some(progress) = self.subjects.get(subject) else { return true };
        progress.was_asked
            && !progress.is_doubted
            && progress.asked >= progress.due.max(self.all_due)
    }

    /// The earliest state that any subject was last asked about in.
    pub fn checked_through(&self) -> StateId {
        self.counts.keys().next().copied().unwrap_or(StateId(u64::MAX))
    }

    /// The subjects that were last asked about before `state`. They go round from the cursor, so
    /// that a stream of edits starves none.
    pub fn behind<'a>(
        &'a self,
        state: StateId,
        cursor: Option<&'a AbsPath>,
    ) -> impl Iterator<Item = &'a AbsPath> {
        let later =
            self.subjects.range::<AbsPath, _>((cursor.map_or(Unbounded, Excluded), Unbounded));
        let earlier = self.subjects.iter().take_while(move |(subject, _)| Some(*subject) <= cursor);
        let behind = later.chain(earlier).filter(move |(_, progress)| progress.asked < state);
        behind.map(|(subject, _)| subject)
    }
}
