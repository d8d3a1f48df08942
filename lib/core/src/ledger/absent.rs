//! Findings that a record has lost, and the one table of when such a finding is back as itself.
//!
//! | It left | It keeps its origin when it comes back |
//! |---|---|
//! | behind a newer error | in any way, as an error goes |
//! | in some stretch of work | in the same stretch, in any file |
//! | in an agent's turn | in another file, by the same agent in that turn |
//! | with its whole file | by the author who deleted or emptied the file |
//! | in any way, being an agent's | with git, in any file that it has been in or may have gone to |
//!
//! In every other case its return is news.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::findings::{Arrival, Origin, Tracked};
use super::matching::Likeness;
use crate::changes::{Author, Signature, Span};
use crate::ids::{AgentId, FindingId, StateId, StretchId};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Absent {
    by_subject: BTreeMap<AbsPath, Vec<Entry>>,
    /// The subjects with entries that no agent knows to be gone yet.
    unconfirmed: BTreeSet<AbsPath>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    file: AbsPath,
    /// As it was, and after the renames of the span that took it.
    likenesses: [Likeness; 2],
    /// `None` once the agents have been told that it is gone.
    id: Option<FindingId>,
    origin: Origin,
    arrival: Option<Box<Arrival>>,
    counts_as_fixed: bool,
    hidden: Option<Box<Hidden>>,
    left_by: Option<Signature>,
    /// All the stretches of the span that took it. Kept only while it is unconfirmed.
    stretches: Box<[StretchId]>,
    /// Those of them that edited its file. No other can have carried it to another file.
    editors: BTreeSet<StretchId>,
    with_its_file: bool,
    /// Lines left its file for another, where it may have stood unseen.
    was_given: bool,
    appeared: StateId,
    born: StateId,
    /// An outsider emptied its file, as editors do for a moment when they save.
    is_mid_save: bool,
    /// It is back, but until this state it may have stood in a file that is still to be judged.
    away_until: Option<StateId>,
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

/// A finding that agents are to forget, so that its return is news.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gone {
    pub id: FindingId,
    pub is_fixed: bool,
}

/// A finding that a check has shown to be gone, and where it stood.
pub struct Mended {
    pub gone: Gone,
    pub file: AbsPath,
    /// As in a [`Likeness`].
    pub(super) line: u64,
}

/// What a returning finding takes over.
pub struct Identity {
    pub id: Option<FindingId>,
    pub origin: Origin,
    pub born: StateId,
    pub arrival: Option<Arrival>,
}

/// A finding that has come to a file, and may be one that left another.
enum Heir<'a> {
    Standing(&'a mut Tracked),
    Absent(usize),
}

impl Entry {
    fn new(file: &AbsPath, tracked: &Tracked) -> Self {
        Self {
            file: file.clone(),
            likenesses: [Likeness::of(tracked.finding()); 2],
            id: Some(tracked.id),
            origin: tracked.origin,
            arrival: tracked.arrival().cloned().map(Box::new),
            counts_as_fixed: tracked.finding().is_error(),
            hidden: None,
            left_by: None,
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

    fn identity(&self) -> Identity {
        Identity {
            id: self.id,
            origin: self.origin,
            born: self.born,
            arrival: self.arrival.as_deref().cloned(),
        }
    }

    /// What is kept of one that returns in this span.
    fn trace(&self, span: &Span<'_>) -> Option<Self> {
        (self.was_given && self.id.is_some()).then(|| Self {
            id: None,
            hidden: None,
            arrival: None,
            away_until: Some(span.start()),
            ..self.clone()
        })
    }

    fn left_in(&self, stretch: StretchId) -> bool {
        self.stretches.contains(&stretch) || self.left_by.is_some_and(|it| it.stretch == stretch)
    }

    fn is_due_with_its_file(&self, span: &Span<'_>) -> bool {
        self.with_its_file
            && span.refilled(&self.file)
            && self.left_by.map(|it| it.author) == span.sole_author()
    }

    fn returns_in(&self, span: &Span<'_>, stretches: &BTreeSet<StretchId>) -> bool {
        self.hidden.is_some()
            || stretches.iter().any(|stretch| self.left_in(*stretch))
            || self.is_due_with_its_file(span)
            || (self.origin != Origin::Old && span.authors().any(|it| it == Author::Git))
    }

    fn moved_to(&self, arrival: &Arrival, likeness: Likeness) -> bool {
        let Arrival { file, by, state, is_in_new_file, editors, .. } = arrival;
        let took_it = |it: &StretchId| self.left_in(*it) && self.editors.contains(it);
        // What git brings on another line of text is another's, however alike its message.
        let is_reworded = *is_in_new_file && took_it(&by.stretch) && by.author != Author::Git;
        let is_alike = self.likenesses.contains(&likeness) || is_reworded;
        let is_rewritten = |left: Signature| {
            self.with_its_file
                && *is_in_new_file
                && left.author == by.author
                && by.author != Author::Git
        };
        let by_the_same = |left: Signature| left.turn == by.turn || is_rewritten(left);
        let is_surely_owed =
            self.origin != Origin::Old && self.arrival.as_ref().is_none_or(|it| it.is_typed);
        let with_git = by.author == Author::Git && self.was_given && is_surely_owed;
        is_alike
            && self.file != *file
            && self.appeared <= *state
            && self.away_until.is_none_or(|until| *state <= until)
            && (editors.iter().any(took_it) || self.left_by.is_some_and(by_the_same) || with_git)
    }

    /// It is in another file now, but a commit may still have it in this one.
    fn leave_to_git(&mut self) -> Identity {
        let identity = self.identity();
        (self.id, self.hidden, self.left_by, self.arrival) = (None, None, None, None);
        (self.stretches, self.with_its_file, self.was_given) = (Box::default(), false, false);
        identity
    }

    /// Gives the id that it had, if that falls out of use.
    fn assume(&mut self, Identity { id, origin, arrival, .. }: Identity) -> Option<FindingId> {
        (self.origin, self.arrival) = (origin, arrival.map(Box::new));
        let own = self.id?;
        self.id = id.or(self.id);
        id.and(Some(own))
    }

    fn may_return(&self) -> bool {
        self.id.is_some()
            || self.origin != Origin::Old
            || self.left_by.is_some_and(|it| it.author.agent().is_some())
    }
}

impl Absent {
    pub fn put(
        &mut self,
        subject: &AbsPath,
        file: &AbsPath,
        tracked: &Tracked,
        hidden: Option<Hidden>,
        span: &Span<'_>,
    ) {
        let mut entry = Entry::new(file, tracked);
        let renames: Vec<_> = span.renames().filter(|rename| !rename.is_lone).collect();
        entry.likenesses[1] = Likeness::renamed(tracked.finding(), &renames);
        // The user's new policy or server has mended nothing.
        entry.counts_as_fixed &= span.irreversible() != Some(Author::Outsider);
        entry.hidden = hidden.map(Box::new);
        entry.left_by = span.edits(file).next().map(|(by, _)| by).or(span.last());
        entry.stretches = span.stretches().into_iter().collect();
        entry.editors = span.carrying_stretches(file);
        entry.with_its_file = span.cleared(file);
        entry.was_given = span.has_given(Some(file));
        entry.is_mid_save =
            span.emptied(file) && entry.left_by.is_some_and(|it| it.author == Author::Outsider);
        self.insert(subject, entry);
    }

    /// A finding that was seen by other means, and that a check of `state` should show.
    pub fn expect(&mut self, subject: &AbsPath, file: &AbsPath, tracked: &Tracked, state: StateId) {
        let entries = self.by_subject.get(subject).into_iter().flatten();
        if entries.into_iter().all(|entry| entry.id != Some(tracked.id)) {
            let hidden = Some(Box::new(Hidden::plain(tracked, state)));
            self.insert(subject, Entry { hidden, ..Entry::new(file, tracked) });
        }
    }

    fn insert(&mut self, subject: &AbsPath, entry: Entry) {
        self.by_subject.entry(subject.clone()).or_default().push(entry);
        self.unconfirmed.insert(subject.clone());
    }

    /// These findings have appeared although no error has gone, so no error was hiding them.
    pub fn expose(&mut self, subject: &AbsPath, appeared: &[(&AbsPath, Likeness)], from: StateId) {
        let appeared: HashSet<_> = appeared.iter().copied().collect();
        for entry in self.by_subject.get_mut(subject).into_iter().flatten() {
            let is_back = appeared.contains(&(&entry.file, entry.likenesses[0]));
            entry.hidden.take_if(|hidden| is_back && hidden.last_seen < from);
        }
    }

    /// For each finding that has appeared in the span, its earlier self if it is one that is back.
    pub fn reclaim(
        &mut self,
        subject: &AbsPath,
        appeared: &[(&AbsPath, Likeness)],
        span: &Span<'_>,
    ) -> Vec<Option<Identity>> {
        let Some(entries) = self.by_subject.get_mut(subject).filter(|_| !appeared.is_empty())
        else {
            return appeared.iter().map(|_| None).collect();
        };
        let (stretches, mut index) = (span.stretches(), Index::default());
        for (at, entry) in entries.iter().enumerate().filter(|(_, it)| it.away_until.is_none()) {
            index.add(entry, entry.hidden.as_ref().is_some_and(|it| it.is_rewritten), at);
        }
        let (mut is_used, mut traces) = (vec![false; entries.len()], Vec::new());
        let reclaim = |(file, likeness): &(&AbsPath, Likeness)| {
            let is_here = |at: &usize| entries[*at].file == **file && !is_used[*at];
            let returns = |at: &usize| is_here(at) && entries[*at].returns_in(span, &stretches);
            if let Some(at) = index.take(*likeness, true, returns) {
                is_used[at] = true;
                traces.extend(entries[at].trace(span));
                return Some(entries[at].identity());
            }
            // It has a new author now, and git could bring back only that one's.
            let is_outdated = |at: &usize| is_here(at) && entries[*at].id.is_none();
            index.take(*likeness, false, is_outdated).into_iter().for_each(|at| is_used[at] = true);
            None
        };
        let identities = appeared.iter().map(reclaim).collect();
        let mut is_used = is_used.into_iter();
        entries.retain(|_| !is_used.next().unwrap_or_default());
        entries.append(&mut traces);
        identities
    }

    /// Joins findings that left one file with those that came to another, whichever was seen first.
    /// Gives the ids that this puts out of use.
    pub fn follow_moves<'a>(
        &mut self,
        standing: impl Iterator<Item = &'a mut Tracked>,
    ) -> Vec<Gone> {
        let mut entries: Vec<_> = self.by_subject.values_mut().flatten().collect();
        let (mut index, mut gone) = (Index::default(), Vec::new());
        // A file may be moved and its line edited at once.
        entries
            .iter()
            .enumerate()
            .for_each(|(at, entry)| index.add(entry, entry.with_its_file, at));

        // One may have left again before the file that it came from was judged.
        let passed = entries.iter().enumerate().filter_map(|(at, entry)| {
            Some((*entry.arrival.clone()?, entry.likenesses[0], Heir::Absent(at)))
        });
        let stayed = standing.filter_map(|tracked| {
            Some((
                tracked.arrival()?.clone(),
                Likeness::of(tracked.finding()),
                Heir::Standing(tracked),
            ))
        });
        let mut arrivals: Vec<_> = passed.chain(stayed).collect();
        arrivals.sort_by_key(|(arrival, ..)| arrival.state);

        let mut is_used = vec![false; entries.len()];
        for (arrival, likeness, heir) in arrivals {
            let moved = |at: &usize| !is_used[*at] && entries[*at].moved_to(&arrival, likeness);
            let Some(at) = index.take(likeness, true, moved) else { continue };
            is_used[at] = true;
            let identity = entries[at].leave_to_git();
            let replaced = match heir {
                Heir::Standing(tracked) => tracked.assume(identity),
                Heir::Absent(at) => entries[at].assume(identity),
            };
            gone.extend(replaced.map(|id| Gone { id, is_fixed: false }));
        }
        self.by_subject.values_mut().for_each(|entries| entries.retain(Entry::may_return));
        gone
    }

    /// The subject has been seen in `state`. What nothing can be hiding any more is gone.
    pub fn review(
        &mut self,
        subject: &AbsPath,
        state: StateId,
        span: &Span<'_>,
        mut is_hidden: impl FnMut(&AbsPath, &Hidden) -> bool,
    ) {
        let entries = self.by_subject.get_mut(subject);
        for entry in entries.into_iter().flatten() {
            // Its file is back without it, and perhaps with a syntax error.
            if entry.hidden.is_none() && entry.is_due_with_its_file(span) {
                let (last_seen, stage, unit) = (span.start(), Stage::Type, String::new());
                entry.hidden = Some(Box::new(Hidden {
                    last_seen,
                    stage,
                    unit,
                    is_displaced: false,
                    is_rewritten: false,
                }));
                // It may have come back and been carried on, with no check in between.
                entry.editors.extend(span.carrying_stretches(&entry.file));
            }
            entry.is_mid_save &= span.edits(&entry.file).next().is_none();
            let is_gone =
                |it: &mut Box<Hidden>| it.last_seen <= state && !is_hidden(&entry.file, it);
            if entry.hidden.take_if(is_gone).is_some() {
                entry.stretches = span.stretches().into_iter().collect();
            }
        }
    }

    /// `is_over` says whether a stretch has ended, and the subject been checked since.
    pub fn confirm(&mut self, mut is_over: impl FnMut(&AbsPath, StretchId) -> bool) -> Vec<Mended> {
        let mut mended = Vec::new();
        self.unconfirmed.retain(|subject| {
            let Some(entries) = self.by_subject.get_mut(subject) else { return false };
            for entry in entries.iter_mut().filter(|it| it.hidden.is_none() && !it.is_mid_save) {
                if entry.stretches.iter().all(|stretch| is_over(subject, *stretch))
                    && let Some(id) = entry.id.take()
                {
                    let gone = Gone { id, is_fixed: entry.counts_as_fixed };
                    let (file, line) = (entry.file.clone(), entry.likenesses[0].line);
                    mended.push(Mended { gone, file, line });
                    entry.stretches = Box::default();
                }
            }
            entries.retain(|entry| match entry.away_until {
                Some(_) => !entry.stretches.iter().all(|stretch| is_over(subject, *stretch)),
                None => entry.may_return(),
            });
            entries.iter().any(|entry| entry.id.is_some() || entry.away_until.is_some())
        });
        mended
    }

    pub fn forget_agents(&mut self, is_here: impl Fn(AgentId) -> bool) {
        self.by_subject.retain(|_, entries| {
            entries.retain(|entry| {
                let agents =
                    [entry.origin.suspect(), entry.left_by.and_then(|it| it.author.agent())];
                entry.id.is_some() || agents.into_iter().flatten().any(&is_here)
            });
            !entries.is_empty()
        });
    }

    /// The subjects where an agent's finding may still stand, or with `or_return` may come back.
    pub fn owed(&self, or_return: bool) -> impl Iterator<Item = (&AbsPath, AgentId)> {
        let subjects = self.by_subject.iter();
        let subjects = subjects.filter(move |(it, _)| or_return || self.unconfirmed.contains(*it));
        subjects.flat_map(move |(subject, entries)| {
            let open = entries.iter().filter(move |entry| or_return || entry.id.is_some());
            open.filter_map(move |entry| Some((subject, entry.origin.suspect()?)))
        })
    }
}

impl Hidden {
    pub fn plain(tracked: &Tracked, last_seen: StateId) -> Self {
        let (stage, unit) = (tracked.finding().stage, tracked.finding().unit.clone());
        Self { last_seen, stage, unit, is_displaced: false, is_rewritten: false }
    }
}

/// Entries by their likeness, and some by their message alone.
#[derive(Default)]
struct Index(HashMap<(u64, Option<u64>), Vec<usize>>);

impl Index {
    fn add(&mut self, entry: &Entry, by_message: bool, at: usize) {
        let [plain, renamed] = entry.likenesses;
        for Likeness { message, line } in
            [plain].into_iter().chain((renamed != plain).then_some(renamed))
        {
            for line in [Some(line)].into_iter().chain(by_message.then_some(None)) {
                self.0.entry((message, line)).or_default().push(at);
            }
        }
    }

    /// The latest entry that suits.
    fn take(
        &mut self,
        Likeness { message, line }: Likeness,
        or_by_message: bool,
        suits: impl Fn(&usize) -> bool,
    ) -> Option<usize> {
        [Some(line)].into_iter().chain(or_by_message.then_some(None)).find_map(|line| {
            let alike = self.0.get_mut(&(message, line))?;
            Some(alike.remove(alike.iter().rposition(&suits)?))
        })
    }
}
