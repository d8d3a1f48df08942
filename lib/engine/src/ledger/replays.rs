//! Which older states must be seen before a subject's findings can be judged.

use std::collections::BTreeMap;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use serde::{Deserialize, Serialize};

use super::findings::Record;
use super::matching;
use crate::changes::{Author, Changes, Span, Viewpoint};
use crate::ids::{AgentId, StateId};
use crate::input::{FileFindings, FindingsByFile, Scope};

/// One subject in the states that have been tried. The last is the one that the disk had.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sightings(BTreeMap<StateId, Option<Seen>>);

#[derive(Clone, Serialize, Deserialize)]
struct Seen {
    by_file: FindingsByFile,
    is_inexact: bool,
}

/// What the ledger has on a subject.
pub struct Known<'a> {
    pub subject: &'a AbsPath,
    pub scope: Scope,
    pub view: Viewpoint,
    pub seen: StateId,
    pub record: Option<&'a Record>,
    /// An agent answers for a finding that it has, or may get back.
    pub is_owed: bool,
    /// An error elsewhere may be hiding the subject's own.
    pub may_be_masked: bool,
}

impl Known<'_> {
    fn file(&self) -> Option<&AbsPath> {
        (self.scope != Scope::Project).then_some(self.subject)
    }
}

impl Sightings {
    /// `None` for a state that cannot be seen.
    pub fn add(&mut self, state: StateId, by_file: Option<&FindingsByFile>, is_inexact: bool) {
        self.0.insert(state, by_file.map(|it| Seen { by_file: it.clone(), is_inexact }));
    }

    fn seen(&self) -> impl DoubleEndedIterator<Item = (StateId, &FindingsByFile)> + Clone {
        self.0.iter().filter_map(|(state, seen)| Some((*state, &seen.as_ref()?.by_file)))
    }

    /// The last state, if it has no findings.
    pub fn ends_clean(&self) -> Option<StateId> {
        self.seen().next_back().filter(|(_, it)| !has_findings(it)).map(|(state, _)| state)
    }

    /// Fills in the states that need no checker.
    pub fn next_needed(&mut self, known: &Known<'_>, changes: &Changes) -> Option<StateId> {
        loop {
            let state = self.baseline(known, changes).or_else(|| self.boundary(known, changes))?;
            let version = changes.version_in(state, known.subject);
            match version.filter(|_| known.scope != Scope::Project) {
                Some(Version::Absent) => self.add(state, Some(&FindingsByFile::new()), false),
                Some(Version::Unknown) => self.add(state, None, false),
                _ => return Some(state),
            }
        }
    }

    fn is_untried(&self, state: &StateId) -> bool {
        !self.0.contains_key(state)
    }

    /// With no record, the state before any agent's step stands in for one.
    fn baseline(&self, known: &Known<'_>, changes: &Changes) -> Option<StateId> {
        let (last, _) = self.seen().next_back().filter(|_| known.record.is_none())?;
        let span = changes.span(known.seen, last, known.view, known.subject);
        // A file that is clean now may have had its errors moved, hidden or stashed.
        let matters = self.seen().any(|(_, by_file)| has_findings(by_file))
            || span.edits(known.subject).next().is_some()
            || span.has_given(known.file())
            || (known.may_be_masked && known.scope == Scope::File)
            || span.departures(|author| author.agent().is_some()).next().is_some();
        span.before(|author| author.agent().is_some())
            .filter(|state| matters && self.is_untried(state))
    }

    /// The latest state between two authors that could change a verdict.
    fn boundary(&self, known: &Known<'_>, changes: &Changes) -> Option<StateId> {
        let seen: Vec<_> = self.seen().collect();
        (0..seen.len()).rev().find_map(|index| {
            let (to, after) = seen[index];
            let before = index.checked_sub(1).map(|previous| seen[previous]);
            let from = before.map_or(known.seen, |(state, _)| state);
            let span = changes.span(from, to, known.view, known.subject);

            let has_new = || match (before, known.record) {
                (Some((_, before)), _) => has_new(before, |it| &it.finding, after, &span),
                (None, Some(record)) => has_new(record, |it| it.finding(), after, &span),
                (None, None) => false,
            };
            if let Some(boundary) = span.boundaries().find(|state| self.is_untried(state))
                && (span.last_agent().is_some() || known.is_owed)
                && (span.has_given(known.file())
                    || (has_findings(after) && (span.is_contested() || has_new())))
            {
                return Some(boundary);
            }
            if let Some(combined) = span.reworked_combinations().find(|it| self.is_untried(it))
                && span.last_agent().is_some()
                && (has_findings(after) || span.has_given(known.file()))
            {
                return Some(combined);
            }
            // An agent's errors must be known before git takes them away, or they would come back
            // as nobody's. Anyone's must, if the same command may go on to bring them back.
            let goes_on = seen.get(index + 1).is_some_and(|(next, _)| {
                let later = changes.span(to, *next, known.view, known.subject).stretches();
                span.last().is_some_and(|last| later.contains(&last.stretch))
            });
            let may_return = goes_on
                && (span.has_given(known.file())
                    || seen[index + 1..].iter().any(|(_, it)| has_findings(it)));
            let is_unrecorded = before.is_none() && known.record.is_none();
            span.departures(|author| may_return || author.agent().is_some())
                .chain(span.before(|it| it == Author::Git).filter(|_| may_return && is_unrecorded))
                .find(|it| self.is_untried(it))
        })
    }

    /// Each sighting, with the agent whose later step it could not be kept free of, if any.
    pub fn into_seen(
        self,
        subject: &AbsPath,
        view: Viewpoint,
        changes: &Changes,
    ) -> Vec<(StateId, FindingsByFile, Option<AgentId>)> {
        let last = self.0.keys().next_back().copied().unwrap_or_default();
        let with_suspect = |(state, seen): (StateId, Option<Seen>)| {
            let Seen { by_file, is_inexact } = seen?;
            let later = changes.span(state, last, view, subject);
            let upset = later.irreversible().and_then(|author| author.agent());
            Some((state, by_file, upset.or(later.last_agent().filter(|_| is_inexact))))
        };
        self.0.into_iter().filter_map(with_suspect).collect()
    }
}

fn has_findings(by_file: &FindingsByFile) -> bool {
    by_file.values().any(|page| !page.findings.is_empty())
}

fn has_new<T>(
    before: &BTreeMap<AbsPath, FileFindings<T>>,
    finding_of: fn(&T) -> &Finding,
    after: &FindingsByFile,
    span: &Span<'_>,
) -> bool {
    after.iter().filter(|(_, page)| !page.findings.is_empty()).any(|(file, page)| {
        before
            .get(file)
            .is_none_or(|old| matching::pair(old, finding_of, page, span).pairs.contains(&None))
    })
}
