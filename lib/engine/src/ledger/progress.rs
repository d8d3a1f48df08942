//! How far each subject has been checked, and how far it must be.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::ids::StateId;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    subjects: BTreeMap<AbsPath, Subject>,
    /// The last step that outdated every subject.
    all_due: StateId,
    /// How many subjects were last asked about in each state.
    counts: BTreeMap<StateId, usize>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Subject {
    /// Its findings, known or not, are as they were in this state.
    seen: StateId,
    /// Later than `seen` if the checker made an excuse.
    asked: StateId,
    /// The last step that outdated this subject in particular.
    due: StateId,
    was_asked: bool,
    has_record: bool,
    is_doubted: bool,
}

impl Progress {
    pub fn add(&mut self, subject: &AbsPath) {
        if !self.has(subject) {
            self.subjects.insert(subject.clone(), Subject::default());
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
        self.update(subject, |it| it.due = state);
    }

    pub fn outdate_all(&mut self, state: StateId) {
        self.all_due = state;
    }

    pub fn doubt(&mut self, subject: &AbsPath) {
        self.update(subject, |it| it.is_doubted = true);
    }

    pub fn record(&mut self, subject: &AbsPath, state: StateId) {
        self.pass(subject, state);
        self.update(subject, |it| it.has_record = true);
    }

    /// Nothing up to this state has touched it.
    pub fn pass(&mut self, subject: &AbsPath, state: StateId) {
        self.excuse(subject, state);
        self.update(subject, |it| it.seen = state);
    }

    pub fn excuse(&mut self, subject: &AbsPath, state: StateId) {
        self.update(subject, |it| {
            (it.asked, it.was_asked, it.is_doubted) = (state.max(it.asked), true, false);
        });
    }

    fn update(&mut self, subject: &AbsPath, change: impl FnOnce(&mut Subject)) {
        let Some(subject) = self.subjects.get_mut(subject) else { return };
        let before = subject.asked;
        change(subject);
        *self.counts.entry(subject.asked).or_default() += 1;
        self.uncount(before);
    }

    fn uncount(&mut self, state: StateId) {
        match self.counts.get_mut(&state) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.counts.remove(&state)),
        }
    }

    fn get(&self, subject: &AbsPath) -> Subject {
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
        let it = self.get(subject);
        it.has_record && it.seen >= it.due.max(self.all_due)
    }

    pub fn is_settled(&self, subject: &AbsPath) -> bool {
        let is_settled =
            |it: &Subject| it.was_asked && !it.is_doubted && it.asked >= it.due.max(self.all_due);
        self.subjects.get(subject).is_none_or(is_settled)
    }

    pub fn checked_through(&self) -> StateId {
        self.counts.keys().next().copied().unwrap_or(StateId(u64::MAX))
    }

    /// Round and round from the cursor, so that a stream of edits starves no subject.
    pub fn behind<'a>(
        &'a self,
        state: StateId,
        cursor: Option<&'a AbsPath>,
    ) -> impl Iterator<Item = &'a AbsPath> {
        let later =
            self.subjects.range::<AbsPath, _>((cursor.map_or(Unbounded, Excluded), Unbounded));
        let earlier = self.subjects.iter().take_while(move |(it, _)| Some(*it) <= cursor);
        later.chain(earlier).filter(move |(_, it)| it.asked < state).map(|(subject, _)| subject)
    }
}
