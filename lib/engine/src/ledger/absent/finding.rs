//! A finding that a record has lost, and the rules for when it is back as itself.
//!
//! | The finding left | It keeps its origin when it comes back |
//! |---|---|
//! | behind a newer error | in any way, as an error goes |
//! | in some operation | in the same operation, in any file |
//! | in an agent's turn | in another file or by way of one, by the same agent in that turn |
//! | with its whole file | by the author who deleted or emptied the file |
//! | in any way, being an agent's | with git, in any file that it has been in or may have gone to |
//!
//! In every other case its return is news.

use std::collections::BTreeSet;

use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::changes::{Author, Authorship, Span};
use crate::ids::{FindingId, OperationId, StateId};
use crate::ledger::matching::Fingerprint;
use crate::ledger::tracked::{Arrival, Identity, Origin, Tracked};

#[derive(Clone, Serialize, Deserialize)]
pub struct AbsentFinding {
    pub file: AbsPath,
    /// As it was, and as it would be after the renames of the span that took it away.
    pub fingerprints: [Fingerprint; 2],
    /// `None` once the agents have been told that it is gone.
    pub id: Option<FindingId>,
    pub origin: Origin,
    pub arrival: Option<Box<Arrival>>,
    pub counts_as_fixed: bool,
    /// It is a formatting fault. All of those are alike, so one moves only with its whole file.
    pub is_about_file: bool,
    pub hidden: Option<Box<Hidden>>,
    /// How it was hidden until git took its mask away. The same command may put the mask back.
    pub hidden_before_git: Option<Box<Hidden>>,
    pub left_by: Option<Authorship>,
    pub left: StateId,
    /// The last state in which its file was seen with it.
    pub last_seen: StateId,
    /// All operations of the span that took it away. They are kept only while it has an id.
    pub operations: Box<[OperationId]>,
    /// Those of them that edited its file. No other can have carried it to another file.
    pub editors: BTreeSet<OperationId>,
    /// Its file was deleted or emptied.
    pub with_its_file: bool,
    /// Lines left its file for another, where it may have stood unseen.
    pub was_given: bool,
    pub appeared: StateId,
    pub born: StateId,
    /// An outsider emptied its file, as an editor does for a moment when it saves.
    pub is_mid_save: bool,
    /// It is back, but until this state it may have stood in a file that is still to be judged.
    pub away_until: Option<StateId>,
}

/// Why a finding that is not seen may be there all the same.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hidden {
    /// Only errors that are newer than this state can be hiding the finding.
    pub last_seen: StateId,
    pub stage: Stage,
    pub unit: String,
    /// An error stands on the finding's own line.
    pub is_displaced: bool,
    /// That line was rewritten, so only the message can identify the finding.
    pub is_rewritten: bool,
}

impl Hidden {
    pub fn of(tracked: &Tracked, last_seen: StateId) -> Self {
        Self::new(last_seen, tracked.finding().stage, tracked.finding().unit.clone())
    }

    fn new(last_seen: StateId, stage: Stage, unit: String) -> Self {
        Self { last_seen, stage, unit, is_displaced: false, is_rewritten: false }
    }
}

impl AbsentFinding {
    pub fn new(file: &AbsPath, tracked: &Tracked) -> Self {
        Self {
            file: file.clone(),
            fingerprints: [Fingerprint::of(tracked.finding()); 2],
            id: Some(tracked.id),
            origin: tracked.origin,
            arrival: tracked.arrival.clone().map(Box::new),
            counts_as_fixed: tracked.finding().is_error(),
            is_about_file: tracked.finding().stage == Stage::Format,
            hidden: None,
            hidden_before_git: None,
            left_by: None,
            left: tracked.appeared,
            last_seen: tracked.appeared,
            operations: Box::default(),
            editors: BTreeSet::new(),
            with_its_file: false,
            was_given: false,
            appeared: tracked.appeared,
            born: tracked.born,
            is_mid_save: false,
            away_until: None,
        }
    }

    pub fn identity(&self) -> Identity {
        let arrival = self.arrival.as_deref().cloned();
        Identity { id: self.id, origin: self.origin, born: self.born, arrival }
    }

    /// What is kept of a finding that is seen again after this state, if anything must be.
    pub fn trace(&self, away_until: StateId) -> Option<Self> {
        if !self.was_given || self.id.is_none() {
            return None;
        }
        let away_until = Some(away_until);
        Some(Self { id: None, hidden: None, arrival: None, away_until, ..self.clone() })
    }

    /// Its subject has been checked in `state` without it. It stays hidden only if `is_hidden` says
    /// that some error can still be hiding it.
    pub fn review(
        &mut self,
        state: StateId,
        span: &Span<'_>,
        is_hidden: &mut impl FnMut(&AbsPath, &Hidden) -> bool,
    ) {
        if let Some(hidden) = self.hidden_before_git.take()
            && span.operations().iter().any(|operation| self.operations.contains(operation))
        {
            self.hidden = Some(hidden);
        }
        // Its file is back without it, and perhaps with a syntax error.
        if self.hidden.is_none() && self.is_due_with_its_file(span) {
            self.hidden = Some(Box::new(Hidden::new(span.start(), Stage::Type, String::new())));
            // It may have come back and been carried on, with no check in between.
            self.editors.extend(span.carrying_operations(&self.file));
        }
        // It was hidden when its file went, and may come back with the file.
        if self.hidden.is_some() && !self.with_its_file && span.cleared(&self.file) {
            self.with_its_file = true;
            self.left_by = span.last_editor(&self.file);
        }
        if span.has_edited(&self.file) {
            self.is_mid_save = false;
        }
        let is_exposed =
            |hidden: &mut Box<Hidden>| hidden.last_seen <= state && !is_hidden(&self.file, hidden);
        if let Some(hidden) = self.hidden.take_if(is_exposed) {
            self.operations = span.operations().into_iter().collect();
            if span.last().is_some_and(|by| by.author == Author::Git) {
                self.hidden_before_git = Some(hidden);
            }
        }
    }

    fn left_in(&self, operation: OperationId) -> bool {
        self.operations.contains(&operation)
            || self.left_by.is_some_and(|by| by.operation == operation)
    }

    fn is_due_with_its_file(&self, span: &Span<'_>) -> bool {
        self.with_its_file
            && span.refilled(&self.file)
            && self.left_by.map(|by| by.author) == span.sole_author()
    }

    /// Whether it may be back from a file that has not been judged yet.
    fn comes_home(&self, span: &Span<'_>) -> bool {
        let is_same_turn = |left: Authorship| span.last().is_some_and(|by| by.turn == left.turn);
        self.was_given
            && self.id.is_some()
            && self.left_by.is_some_and(is_same_turn)
            && span.has_given(None)
    }

    /// A merge only shows the finding's file for a moment, so the finding may still come back
    /// with that file.
    pub fn outlasts(&self, span: &Span<'_>) -> bool {
        self.id.is_none() && self.with_its_file && span.is_passing(&self.file)
    }

    /// Whether a finding like it that appears in its own file in this span is the same finding.
    pub fn returns_in(&self, span: &Span<'_>, operations: &BTreeSet<OperationId>) -> bool {
        self.hidden.is_some()
            || operations.iter().any(|operation| self.left_in(*operation))
            || self.is_due_with_its_file(span)
            || self.comes_home(span)
            || (self.origin != Origin::Old && span.has_author(Author::Git))
    }

    fn was_taken_by(&self, operation: OperationId) -> bool {
        self.left_in(operation) && self.editors.contains(&operation)
    }

    /// Whether one operation edited both its file and the arrival's.
    pub fn was_carried_to(&self, arrival: &Arrival) -> bool {
        arrival.editors.iter().any(|operation| self.was_taken_by(*operation))
    }

    /// Whether the finding that has arrived in another file is this one.
    pub fn moved_to(&self, arrival: &Arrival) -> bool {
        let Arrival { file, by, state, is_in_new_file, fingerprints, .. } = arrival;
        if self.is_about_file && !(self.with_its_file && *is_in_new_file) {
            return false;
        }
        let is_by_git = by.author == Author::Git;
        // What git brings on another line of text is another author's, however alike its message.
        let may_be_reworded = *is_in_new_file && self.was_taken_by(by.operation) && !is_by_git;
        let is_alike = fingerprints.iter().any(|print| self.fingerprints.contains(print));
        let is_in_time =
            self.appeared <= *state && self.away_until.is_none_or(|until| *state <= until);
        if !(is_alike || may_be_reworded) || self.file == *file || !is_in_time {
            return false;
        }
        // Both were seen at once, so the arrival is at most a copy until this one is known to be gone.
        let is_copy = self.last_seen >= *state;
        if is_copy && self.hidden.is_some() {
            return false;
        }
        let has_sure_origin = self.origin == Origin::Old
            || self.arrival.as_ref().is_none_or(|arrival| arrival.is_typed);
        self.was_carried_to(arrival)
            || self.was_pasted_at(arrival)
            || (is_by_git && self.was_given && has_sure_origin && !is_copy)
    }

    /// Whether the author who took it out of its file went on to put it in the arrival's.
    fn was_pasted_at(&self, Arrival { by, since, is_in_new_file, .. }: &Arrival) -> bool {
        let Some(left) = self.left_by else { return false };
        let is_cut = left.turn == by.turn && (!self.editors.is_empty() || self.hidden.is_some());
        let is_rewritten = self.with_its_file && *is_in_new_file;
        let is_passed_on = self.was_given && self.left > *since;
        let is_same_author = left.author == by.author && by.author != Author::Git;
        is_cut || (is_same_author && (is_rewritten || is_passed_on))
    }

    /// It is in another file now, but a commit may still have it in this one. Gives its identity.
    pub fn leave_to_git(&mut self) -> Identity {
        let identity = self.identity();
        self.id = None;
        self.hidden = None;
        self.hidden_before_git = None;
        self.left_by = None;
        self.arrival = None;
        self.operations = Box::default();
        self.with_its_file = false;
        self.was_given = false;
        identity
    }

    /// Gives the id that it had, if that falls out of use.
    pub fn assume(&mut self, identity: Identity) -> Option<FindingId> {
        self.origin = identity.origin;
        self.arrival = identity.arrival.map(Box::new);
        let own = self.id?;
        self.id = Some(identity.id?);
        Some(own)
    }

    /// Whether it is an agent's, which no other agent has fixed and no lines have carried off.
    pub fn waits_only_for_git(&self) -> bool {
        let Origin::Agent(owner) = self.origin else { return false };
        let is_open = self.id.is_some() || self.hidden.is_some() || self.away_until.is_some();
        let fixer = self.left_by.and_then(|by| by.author.agent());
        !(is_open || self.with_its_file || self.was_given)
            && fixer.is_none_or(|fixer| fixer == owner)
    }

    pub fn may_return(&self) -> bool {
        self.id.is_some()
            || self.origin != Origin::Old
            || self.left_by.is_some_and(|by| by.author.is_agent())
    }
}
