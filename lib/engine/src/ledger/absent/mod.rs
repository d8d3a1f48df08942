//! The findings that records have lost: which of them come back, move or are gone for good.

mod archive;
mod entry;
mod index;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::iter::repeat;

pub use entry::{Hidden, Identity};
use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use self::archive::Archive;
use self::entry::Entry;
use self::index::Index;
use super::findings::Tracked;
use super::matching::{Likeness, sure_renames};
use crate::changes::{Author, Span};
use crate::ids::{AgentId, FindingId, StateId, StretchId};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Absent {
    by_subject: BTreeMap<AbsPath, Vec<Entry>>,
    /// The subjects with entries that no agent knows to be gone yet.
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
pub struct Mended {
    pub gone: Gone,
    pub file: AbsPath,
    /// As in a [`Likeness`].
    pub(super) line: u64,
}

/// A finding's file, and its likeness now and before the span's renames.
type Appeared<'a> = (&'a AbsPath, [Likeness; 2]);

/// A finding that has come to a file, and may be one that left another.
enum Heir<'a> {
    Standing(&'a mut Tracked),
    Absent(usize),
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
        entry.likenesses = Likeness::with(tracked.finding(), &sure_renames(span));
        // The user's new policy or server has mended nothing.
        entry.counts_as_fixed &= span.irreversible() != Some(Author::Outsider);
        entry.hidden = hidden.map(Box::new);
        entry.left_by = span.last_editor(file).or(span.last());
        entry.left = span.finish();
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
    pub fn expose(&mut self, subject: &AbsPath, appeared: &[Appeared<'_>], from: StateId) {
        let appeared: HashSet<_> =
            appeared.iter().map(|(file, [like, _])| (*file, *like)).collect();
        for entry in self.by_subject.get_mut(subject).into_iter().flatten() {
            let is_back = appeared.contains(&(&entry.file, entry.likenesses[0]));
            entry.hidden.take_if(|hidden| is_back && hidden.last_seen < from);
        }
    }

    /// For each finding that has appeared in the span, its earlier self if it is one that is back.
    pub fn reclaim(
        &mut self,
        subject: &AbsPath,
        appeared: &[Appeared<'_>],
        span: &Span<'_>,
    ) -> Vec<Option<Identity>> {
        let entries = self.by_subject.entry(subject.clone()).or_default();
        let (stretches, mut index) = (span.stretches(), Index::default());
        for (at, entry) in entries.iter().enumerate().filter(|(_, it)| it.away_until.is_none()) {
            index.add(entry, entry.hidden.as_ref().is_some_and(|it| it.is_rewritten), at);
        }
        let (mut is_used, mut traces) = (vec![false; entries.len()], Vec::new());
        let has_git = span.authors().any(|it| it == Author::Git);
        let reclaim = |(file, likenesses): &Appeared<'_>| {
            let is_here = |at: &usize| entries[*at].file == **file && !is_used[*at];
            let returns = |at: &usize| is_here(at) && entries[*at].returns_in(span, &stretches);
            if let Some(at) = index.take(*likenesses, true, returns) {
                is_used[at] = true;
                traces.extend(entries[at].trace(span.start()));
                return Some(entries[at].identity());
            }
            // It has a new author now, and git could bring back only that one's.
            let is_outdated = |at: &usize| is_here(at) && entries[*at].id.is_none();
            index
                .take(*likenesses, false, is_outdated)
                .into_iter()
                .for_each(|at| is_used[at] = true);
            self.archive.take(subject, file, likenesses[0]).filter(|_| has_git)
        };
        let identities = appeared.iter().map(reclaim).collect();
        let mut is_used = is_used.into_iter();
        entries.retain(|entry| !is_used.next().unwrap_or_default() || entry.outlasts(span));
        entries.append(&mut traces);
        identities
    }

    /// Joins findings that left one file with those that came to another, whichever was seen first.
    /// Gives the ids that this puts out of use.
    pub fn follow_moves<'a>(
        &mut self,
        standing: impl Iterator<Item = &'a mut Tracked>,
    ) -> Vec<Gone> {
        let all = self.by_subject.iter_mut().flat_map(|(subject, it)| repeat(subject).zip(it));
        let (subjects, mut entries): (Vec<_>, Vec<_>) = all.unzip();
        let (mut index, mut gone, mut traces) = (Index::default(), Vec::new(), Vec::new());
        // A file may be moved and its line edited at once.
        entries
            .iter()
            .enumerate()
            .for_each(|(at, entry)| index.add(entry, entry.with_its_file, at));

        // One may have left again before the file that it came from was judged.
        let passed = entries.iter().enumerate();
        let passed = passed.filter_map(|(at, it)| Some((*it.arrival.clone()?, Heir::Absent(at))));
        let stayed = standing.filter_map(|it| Some((it.arrival()?.clone(), Heir::Standing(it))));
        let mut arrivals: Vec<_> = passed.chain(stayed).collect();
        arrivals.sort_by_key(|(arrival, ..)| arrival.state);

        let mut is_used = vec![false; entries.len()];
        for (arrival, heir) in arrivals {
            let moved = |at: &usize| !is_used[*at] && entries[*at].moved_to(&arrival);
            let carried = |at: &usize| entries[*at].was_carried_to(&arrival) && moved(at);
            let likeliest = index.take(arrival.likenesses, true, carried);
            let Some(at) = likeliest.or_else(|| index.take(arrival.likenesses, true, moved)) else {
                continue;
            };
            is_used[at] = true;
            let trace = likeliest.is_none().then(|| entries[at].trace(arrival.state.previous()));
            traces.extend(trace.flatten().map(|trace| (subjects[at].clone(), trace)));
            let identity = entries[at].leave_to_git();
            let replaced = match heir {
                Heir::Standing(tracked) => tracked.assume(identity),
                Heir::Absent(at) => entries[at].assume(identity),
            };
            gone.extend(replaced.map(|id| Gone { id, is_fixed: false }));
        }
        self.by_subject.values_mut().for_each(|entries| entries.retain(Entry::may_return));
        traces.into_iter().for_each(|(subject, trace)| self.insert(&subject, trace));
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

    /// Keeps less of those that left before `floor`, and nothing for agents that are gone.
    pub fn tidy(&mut self, floor: StateId, is_here: impl Fn(AgentId) -> bool) {
        self.by_subject.retain(|subject, entries| {
            let is_due = |it: &mut Entry| it.left <= floor && it.waits_only_for_git();
            self.archive.add(subject, entries.extract_if(.., is_due));
            entries.retain(|entry| {
                let agents =
                    [entry.origin.suspect(), entry.left_by.and_then(|it| it.author.agent())];
                entry.id.is_some() || agents.into_iter().flatten().any(&is_here)
            });
            !entries.is_empty()
        });
        self.archive.forget_agents(is_here);
    }

    /// Whether git could bring an agent's finding back to the subject.
    pub fn is_owed(&self, subject: &AbsPath) -> bool {
        let mut entries = self.by_subject.get(subject).into_iter().flatten();
        self.archive.has(subject) || entries.any(|entry| entry.origin.suspect().is_some())
    }

    /// The subjects where an agent's finding may still stand, or with `or_return` may come back.
    pub fn owed(&self, or_return: bool) -> impl Iterator<Item = (&AbsPath, AgentId)> {
        let subjects = self.by_subject.iter();
        let subjects = subjects.filter(move |(it, _)| or_return || self.unconfirmed.contains(*it));
        let recent = subjects.flat_map(move |(subject, entries)| {
            let open = entries.iter().filter(move |entry| or_return || entry.id.is_some());
            open.filter_map(move |entry| Some((subject, entry.origin.suspect()?)))
        });
        recent.chain(or_return.then(|| self.archive.owed()).into_iter().flatten())
    }
}
