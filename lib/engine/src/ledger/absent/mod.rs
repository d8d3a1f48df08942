//! The findings that records have lost: which of them come back, have moved or are gone for good.

mod archive;
mod finding;
mod index;

use std::collections::{BTreeMap, BTreeSet, HashSet};

pub use finding::Hidden;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use self::archive::Archive;
use self::finding::AbsentFinding;
use self::index::FingerprintIndex;
use super::matching::{Fingerprint, sure_renames};
use super::tracked::{Identity, Tracked};
use crate::changes::{Author, Span};
use crate::ids::{AgentId, FindingId, OperationId, StateId};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Absent {
    by_subject: BTreeMap<AbsPath, Vec<AbsentFinding>>,
    /// The subjects with findings that no agent knows to be gone yet.
    unconfirmed: BTreeSet<AbsPath>,
    archive: Archive,
}

/// A finding that agents are to forget, so that its return is news.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gone {
    pub id: FindingId,
    pub is_fixed: bool,
}

/// A finding that a check has shown to be gone, and where it stood.
pub struct Fixed {
    pub gone: Gone,
    pub file: AbsPath,
    /// As in a [`Fingerprint`].
    pub(super) line: u64,
}

/// A finding's file, and its fingerprints now and before the span's renames.
type Appeared<'a> = (&'a AbsPath, [Fingerprint; 2]);

/// A finding that has come to a file, and that may be one that left another file.
enum Newcomer<'a> {
    Recorded(&'a mut Tracked),
    /// It has left again. This is its position among the absent findings.
    Absent(usize),
}

impl Absent {
    /// Adds a finding that the span has taken away.
    pub fn put(
        &mut self,
        subject: &AbsPath,
        file: &AbsPath,
        tracked: &Tracked,
        hidden: Option<Hidden>,
        span: &Span<'_>,
    ) {
        let mut absent = AbsentFinding::new(file, tracked);
        absent.fingerprints = Fingerprint::before_and_after(tracked.finding(), &sure_renames(span));
        // The user's new policy or server has fixed nothing.
        absent.counts_as_fixed &= span.irreversible() != Some(Author::Outsider);
        absent.hidden = hidden.map(Box::new);
        absent.left_by = span.last_editor(file).or(span.last());
        absent.left = span.finish();
        absent.last_seen = span.start();
        absent.operations = span.operations().into_iter().collect();
        absent.editors = span.carrying_operations(file);
        absent.with_its_file = span.cleared(file);
        absent.was_given = span.has_given(Some(file));
        absent.is_mid_save =
            span.emptied(file) && absent.left_by.is_some_and(|by| by.author == Author::Outsider);
        self.insert(subject, absent);
    }

    /// Adds a finding that was seen by other means, and that a check of `state` should show.
    pub fn expect(&mut self, subject: &AbsPath, file: &AbsPath, tracked: &Tracked, state: StateId) {
        if self.of(subject).iter().all(|absent| absent.id != Some(tracked.id)) {
            let hidden = Some(Box::new(Hidden::of(tracked, state)));
            self.insert(subject, AbsentFinding { hidden, ..AbsentFinding::new(file, tracked) });
        }
    }

    fn insert(&mut self, subject: &AbsPath, absent: AbsentFinding) {
        self.by_subject.entry(subject.clone()).or_default().push(absent);
        self.unconfirmed.insert(subject.clone());
    }

    fn of(&self, subject: &AbsPath) -> &[AbsentFinding] {
        self.by_subject.get(subject).map_or(&[], Vec::as_slice)
    }

    fn of_mut(&mut self, subject: &AbsPath) -> &mut [AbsentFinding] {
        self.by_subject.get_mut(subject).map_or(&mut [], Vec::as_mut_slice)
    }

    /// These findings have appeared although no error has gone, so no error was hiding them.
    pub fn expose(&mut self, subject: &AbsPath, appeared: &[Appeared<'_>], from: StateId) {
        let appeared: HashSet<_> = appeared.iter().map(|(file, [now, _])| (*file, *now)).collect();
        for absent in self.of_mut(subject) {
            let is_back = appeared.contains(&(&absent.file, absent.fingerprints[0]));
            if is_back && absent.hidden.as_ref().is_some_and(|hidden| hidden.last_seen < from) {
                absent.hidden = None;
            }
        }
    }

    /// For each finding that has appeared in the span, gives its earlier identity if it is back.
    pub fn reclaim(
        &mut self,
        subject: &AbsPath,
        appeared: &[Appeared<'_>],
        span: &Span<'_>,
    ) -> Vec<Option<Identity>> {
        let all = self.by_subject.remove(subject).unwrap_or_default();
        let mut index = FingerprintIndex::default();
        for (position, absent) in all.iter().enumerate() {
            if absent.away_until.is_none() {
                let is_rewritten = absent.hidden.as_ref().is_some_and(|hidden| hidden.is_rewritten);
                index.add(absent, is_rewritten, position);
            }
        }
        let operations = span.operations();
        let has_git = span.has_author(Author::Git);
        let mut is_used = vec![false; all.len()];
        let mut traces = Vec::new();
        let mut identities = Vec::new();
        for (file, fingerprints) in appeared {
            let is_free = |position: usize| all[position].file == **file && !is_used[position];
            let returns =
                |position| is_free(position) && all[position].returns_in(span, &operations);
            if let Some(position) = index.take(*fingerprints, returns) {
                is_used[position] = true;
                traces.extend(all[position].trace(span.start()));
                identities.push(Some(all[position].identity()));
                continue;
            }
            // The finding has a new author now, and git could bring back only that author's.
            let is_superseded = |position| is_free(position) && all[position].id.is_none();
            if let Some(position) = index.take_exact(*fingerprints, is_superseded) {
                is_used[position] = true;
            }
            let archived = self.archive.take(subject, file, fingerprints[0]);
            identities.push(if has_git { archived } else { None });
        }
        let mut kept = Vec::new();
        for (absent, is_used) in all.into_iter().zip(is_used) {
            if !is_used || absent.outlasts(span) {
                kept.push(absent);
            }
        }
        kept.append(&mut traces);
        self.by_subject.insert(subject.clone(), kept);
        identities
    }

    /// Joins the findings that left one file with those that came to another, whichever was seen
    /// first. Gives the ids that this puts out of use.
    pub fn follow_moves<'a>(
        &mut self,
        recorded: impl Iterator<Item = &'a mut Tracked>,
    ) -> Vec<Gone> {
        let mut subjects = Vec::new();
        let mut all = Vec::new();
        let mut index = FingerprintIndex::default();
        let mut arrivals = Vec::new();
        for (subject, findings) in &mut self.by_subject {
            for absent in findings {
                // A file may be moved and its line edited at once.
                index.add(absent, absent.with_its_file, all.len());
                // A finding may have left again before the file that it came from was judged.
                if let Some(arrival) = absent.arrival.as_deref() {
                    arrivals.push((arrival.clone(), Newcomer::Absent(all.len())));
                }
                subjects.push(subject);
                all.push(absent);
            }
        }
        for tracked in recorded {
            if let Some(arrival) = tracked.arrival.clone() {
                arrivals.push((arrival, Newcomer::Recorded(tracked)));
            }
        }
        arrivals.sort_by_key(|(arrival, _)| arrival.state);

        let mut is_used = vec![false; all.len()];
        let mut gone = Vec::new();
        let mut traces = Vec::new();
        // A finding that one operation has carried to an arrival is no other arrival's.
        let mut is_reserved = vec![false; all.len()];
        let mut unreserved = index.clone();
        for (arrival, _) in &arrivals {
            let was_carried = |position: usize| {
                all[position].was_carried_to(arrival) && all[position].moved_to(arrival)
            };
            if let Some(position) = unreserved.take(arrival.fingerprints, was_carried) {
                is_reserved[position] = true;
            }
        }
        for (arrival, newcomer) in arrivals {
            let has_moved =
                |position: usize| !is_used[position] && all[position].moved_to(&arrival);
            let is_left_over = |position: usize| !is_reserved[position] && has_moved(position);
            let was_carried =
                |position: usize| all[position].was_carried_to(&arrival) && has_moved(position);
            let position = if let Some(position) = index.take(arrival.fingerprints, was_carried) {
                position
            } else if let Some(position) = index.take(arrival.fingerprints, is_left_over) {
                // It may have gone by way of a third file.
                if let Some(trace) = all[position].trace(arrival.state.previous()) {
                    traces.push((subjects[position].clone(), trace));
                }
                position
            } else {
                continue;
            };
            is_used[position] = true;
            let identity = all[position].leave_to_git();
            let replaced = match newcomer {
                Newcomer::Recorded(tracked) => tracked.assume(identity),
                Newcomer::Absent(position) => all[position].assume(identity),
            };
            gone.extend(replaced.map(|id| Gone { id, is_fixed: false }));
        }
        for findings in self.by_subject.values_mut() {
            findings.retain(AbsentFinding::may_return);
        }
        for (subject, trace) in traces {
            self.insert(&subject, trace);
        }
        gone
    }

    /// The subject has been checked in `state`. What no error can be hiding any more is gone.
    pub fn review(
        &mut self,
        subject: &AbsPath,
        state: StateId,
        span: &Span<'_>,
        mut is_hidden: impl FnMut(&AbsPath, &Hidden) -> bool,
    ) {
        for absent in self.of_mut(subject) {
            absent.review(state, span, &mut is_hidden);
        }
    }

    /// Gives the findings that are gone for good. `is_over` says whether an operation has ended,
    /// and the subject has been checked since.
    pub fn confirm(
        &mut self,
        mut is_over: impl FnMut(&AbsPath, OperationId) -> bool,
    ) -> Vec<Fixed> {
        let mut fixed = Vec::new();
        for subject in std::mem::take(&mut self.unconfirmed) {
            let Some(findings) = self.by_subject.get_mut(&subject) else { continue };
            let mut has_ended = |absent: &AbsentFinding| {
                absent.operations.iter().all(|operation| is_over(&subject, *operation))
            };
            for absent in findings.iter_mut() {
                if let Some(id) = absent.id
                    && absent.hidden.is_none()
                    && !absent.is_mid_save
                    && has_ended(absent)
                {
                    absent.id = None;
                    absent.operations = Box::default();
                    fixed.push(Fixed {
                        gone: Gone { id, is_fixed: absent.counts_as_fixed },
                        file: absent.file.clone(),
                        line: absent.fingerprints[0].line,
                    });
                }
            }
            findings.retain(|absent| match absent.away_until {
                Some(_) => !has_ended(absent),
                None => absent.may_return(),
            });
            if findings.iter().any(|absent| absent.id.is_some() || absent.away_until.is_some()) {
                self.unconfirmed.insert(subject);
            }
        }
        fixed
    }

    /// Archives the findings that left before `floor`, and keeps nothing for agents that are gone.
    pub fn tidy(&mut self, floor: StateId, is_here: impl Fn(AgentId) -> bool) {
        for (subject, findings) in &mut self.by_subject {
            let is_due =
                |absent: &mut AbsentFinding| absent.left <= floor && absent.waits_only_for_git();
            self.archive.add(subject, findings.extract_if(.., is_due));
            findings.retain(|absent| {
                let fixer = absent.left_by.and_then(|by| by.author.agent());
                absent.id.is_some()
                    || absent.origin.suspect().is_some_and(&is_here)
                    || fixer.is_some_and(&is_here)
            });
        }
        self.by_subject.retain(|_, findings| !findings.is_empty());
        self.archive.forget_agents(is_here);
    }

    /// Whether git could bring an agent's finding back to the subject.
    pub fn is_owed(&self, subject: &AbsPath) -> bool {
        self.archive.has(subject)
            || self.of(subject).iter().any(|absent| absent.origin.suspect().is_some())
    }

    /// The subjects where an agent's finding may still stand, or with `or_return` may come back.
    pub fn owed(&self, or_return: bool) -> BTreeSet<(&AbsPath, AgentId)> {
        let mut owed = BTreeSet::new();
        for (subject, findings) in &self.by_subject {
            if or_return || self.unconfirmed.contains(subject) {
                let open = findings.iter().filter(|absent| or_return || absent.id.is_some());
                owed.extend(open.filter_map(|absent| Some((subject, absent.origin.suspect()?))));
            }
        }
        if or_return {
            owed.extend(self.archive.owed());
        }
        owed
    }
}
