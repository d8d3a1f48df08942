//! A finding that a record has lost, and the one table of when it is back as itself.
//!
//! | It left | It keeps its origin when it comes back |
//! |---|---|
//! | behind a newer error | in any way, as an error goes |
//! | in some stretch of work | in the same stretch, in any file |
//! | in an agent's turn | in another file or by way of one, by the same agent in that turn |
//! | with its whole file | by the author who deleted or emptied the file |
//! | in any way, being an agent's | with git, in any file that it has been in or may have gone to |
//!
//! In every other case its return is news.

use std::collections::BTreeSet;

use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::changes::{Author, Signature, Span};
use crate::ids::{FindingId, StateId, StretchId};
use crate::ledger::findings::{Arrival, Origin, Tracked};
use crate::ledger::matching::Likeness;

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub file: AbsPath,
    /// As it was, and after the renames of the span that took it.
    pub likenesses: [Likeness; 2],
    /// `None` once the agents have been told that it is gone.
    pub id: Option<FindingId>,
    pub origin: Origin,
    pub arrival: Option<Box<Arrival>>,
    pub counts_as_fixed: bool,
    /// It is a formatting fault. All of those are alike, so one moves only with its whole file.
    pub is_about_file: bool,
    pub hidden: Option<Box<Hidden>>,
    pub left_by: Option<Signature>,
    pub left: StateId,
    /// All the stretches of the span that took it. Kept only while it is unconfirmed.
    pub stretches: Box<[StretchId]>,
    /// Those of them that edited its file. No other can have carried it to another file.
    pub editors: BTreeSet<StretchId>,
    pub with_its_file: bool,
    /// Lines left its file for another, where it may have stood unseen.
    pub was_given: bool,
    pub appeared: StateId,
    pub born: StateId,
    /// An outsider emptied its file, as editors do for a moment when they save.
    pub is_mid_save: bool,
    /// It is back, but until this state it may have stood in a file that is still to be judged.
    pub away_until: Option<StateId>,
}

/// Why a finding that is not seen may be there all the same.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hidden {
    /// Only errors that are newer can be hiding it.
    pub last_seen: StateId,
    pub stage: Stage,
    pub unit: String,
    /// An error stands on its very line.
    pub is_displaced: bool,
    /// That line was rewritten, so only its message can tell it.
    pub is_rewritten: bool,
}

/// What a returning finding takes over.
pub struct Identity {
    pub id: Option<FindingId>,
    pub origin: Origin,
    pub born: StateId,
    pub arrival: Option<Arrival>,
}

impl Entry {
    pub fn new(file: &AbsPath, tracked: &Tracked) -> Self {
        Self {
            file: file.clone(),
            likenesses: [Likeness::of(tracked.finding()); 2],
            id: Some(tracked.id),
            origin: tracked.origin,
            arrival: tracked.arrival().cloned().map(Box::new),
            counts_as_fixed: tracked.finding().is_error(),
            is_about_file: tracked.finding().stage == Stage::Format,
            hidden: None,
            left_by: None,
            left: tracked.appeared,
            stretches: Box::default(),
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
        Identity {
            id: self.id,
            origin: self.origin,
            born: self.born,
            arrival: self.arrival.as_deref().cloned(),
        }
    }

    /// What is kept of one that is seen again after this state.
    pub fn trace(&self, away_until: StateId) -> Option<Self> {
        (self.was_given && self.id.is_some()).then(|| Self {
            id: None,
            hidden: None,
            arrival: None,
            away_until: Some(away_until),
            ..self.clone()
        })
    }

    fn left_in(&self, stretch: StretchId) -> bool {
        self.stretches.contains(&stretch) || self.left_by.is_some_and(|it| it.stretch == stretch)
    }

    pub fn is_due_with_its_file(&self, span: &Span<'_>) -> bool {
        self.with_its_file
            && span.refilled(&self.file)
            && self.left_by.map(|it| it.author) == span.sole_author()
    }

    /// It may have been in a file that has not been judged yet.
    fn comes_home(&self, span: &Span<'_>) -> bool {
        let is_same_turn = |left: Signature| span.last().is_some_and(|by| by.turn == left.turn);
        self.was_given
            && self.id.is_some()
            && self.left_by.is_some_and(is_same_turn)
            && span.has_given(None)
    }

    /// A merge only shows its file for a moment, so it may still come back with that file.
    pub fn outlasts(&self, span: &Span<'_>) -> bool {
        self.id.is_none() && self.with_its_file && span.is_passing(&self.file)
    }

    pub fn returns_in(&self, span: &Span<'_>, stretches: &BTreeSet<StretchId>) -> bool {
        self.hidden.is_some()
            || stretches.iter().any(|stretch| self.left_in(*stretch))
            || self.is_due_with_its_file(span)
            || self.comes_home(span)
            || (self.origin != Origin::Old && span.authors().any(|it| it == Author::Git))
    }

    fn was_taken_by(&self, stretch: &StretchId) -> bool {
        self.left_in(*stretch) && self.editors.contains(stretch)
    }

    /// One stretch edited both its file and the arrival's.
    pub fn was_carried_to(&self, arrival: &Arrival) -> bool {
        arrival.editors.iter().any(|it| self.was_taken_by(it))
    }

    pub fn moved_to(&self, arrival: &Arrival) -> bool {
        let Arrival { file, by, state, is_in_new_file, likenesses, .. } = arrival;
        if self.is_about_file && !(self.with_its_file && *is_in_new_file) {
            return false;
        }
        let is_gits = by.author == Author::Git;
        // What git brings on another line of text is another's, however alike its message.
        let is_reworded = *is_in_new_file && self.was_taken_by(&by.stretch) && !is_gits;
        let is_traced =
            self.origin == Origin::Old || self.arrival.as_ref().is_none_or(|it| it.is_typed);
        (is_reworded || likenesses.iter().any(|it| self.likenesses.contains(it)))
            && self.file != *file
            && self.appeared <= *state
            && self.away_until.is_none_or(|until| *state <= until)
            && (self.was_carried_to(arrival)
                || self.was_pasted_at(arrival)
                || (is_gits && self.was_given && is_traced))
    }

    /// Whoever took it out of its file went on to put it in the arrival's.
    fn was_pasted_at(&self, Arrival { by, since, is_in_new_file, .. }: &Arrival) -> bool {
        let Some(left) = self.left_by else { return false };
        let is_cut = left.turn == by.turn && (!self.editors.is_empty() || self.hidden.is_some());
        let is_rewritten = self.with_its_file && *is_in_new_file;
        let is_passed_on = self.was_given && self.left > *since;
        let is_same_hand = left.author == by.author && by.author != Author::Git;
        is_cut || (is_same_hand && (is_rewritten || is_passed_on))
    }

    /// It is in another file now, but a commit may still have it in this one.
    pub fn leave_to_git(&mut self) -> Identity {
        let identity = self.identity();
        (self.id, self.hidden, self.left_by, self.arrival) = (None, None, None, None);
        (self.stretches, self.with_its_file, self.was_given) = (Box::default(), false, false);
        identity
    }

    /// Gives the id that it had, if that falls out of use.
    pub fn assume(&mut self, Identity { id, origin, arrival, .. }: Identity) -> Option<FindingId> {
        (self.origin, self.arrival) = (origin, arrival.map(Box::new));
        let own = self.id?;
        self.id = id.or(self.id);
        id.and(Some(own))
    }

    /// An agent's, which no other agent has taken away and no lines have carried off.
    pub fn waits_only_for_git(&self) -> bool {
        let Origin::Agent(owner) = self.origin else { return false };
        let is_open = self.id.is_some() || self.hidden.is_some() || self.away_until.is_some();
        let mender = self.left_by.and_then(|it| it.author.agent());
        !(is_open || self.with_its_file || self.was_given) && mender.is_none_or(|it| it == owner)
    }

    pub fn may_return(&self) -> bool {
        self.id.is_some()
            || self.origin != Origin::Old
            || self.left_by.is_some_and(|it| it.author.agent().is_some())
    }
}

impl Hidden {
    pub fn plain(tracked: &Tracked, last_seen: StateId) -> Self {
        let (stage, unit) = (tracked.finding().stage, tracked.finding().unit.clone());
        Self { last_seen, stage, unit, is_displaced: false, is_rewritten: false }
    }
}
