//! Finds the older states that must be checked before a subject's findings can be judged.

use std::collections::BTreeMap;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use serde::{Deserialize, Serialize};

use super::matching;
use super::records::{Record, findings_of};
use super::tracked::Tracked;
use crate::changes::{Author, Changes, Span, StepFilter};
use crate::ids::{AgentId, StateId};
use crate::input::{FileFindings, FindingsByFile, Scope};

/// One subject's findings in each state that has been tried. The last is the state that the disk
/// had. A state that could not be checked has `None`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Observations(BTreeMap<StateId, Option<Observation>>);

#[derive(Clone, Serialize, Deserialize)]
struct Observation {
    found: FindingsByFile,
    /// Some later change could not be undone for the replay.
    is_inexact: bool,
}

/// What the ledger knows of a subject.
pub struct SubjectHistory<'a> {
    pub subject: &'a AbsPath,
    pub scope: Scope,
    pub filter: StepFilter,
    pub changes: &'a Changes,
    /// The state of its record.
    pub seen: StateId,
    pub record: Option<&'a Record>,
    /// An agent answers for a finding that the subject has, or may get back.
    pub is_owed: bool,
    /// An error elsewhere may be hiding the subject's own.
    pub may_be_masked: bool,
}

impl<'a> SubjectHistory<'a> {
    fn span(&self, from: StateId, to: StateId) -> Span<'a> {
        self.changes.span(from, to, self.filter, self.subject)
    }

    /// Whether lines have left the subject's file, or for a whole project any file.
    fn has_given(&self, span: &Span<'_>) -> bool {
        span.has_given((self.scope != Scope::Project).then_some(self.subject))
    }
}

/// The span between two states that have been checked.
struct Interval<'a> {
    span: Span<'a>,
    /// `None` where the span starts at the subject's record.
    before: Option<&'a FindingsByFile>,
    after: &'a FindingsByFile,
    end: StateId,
    /// The checked states after its end.
    later: &'a [(StateId, &'a FindingsByFile)],
}

impl Observations {
    pub fn add(&mut self, state: StateId, found: Option<&FindingsByFile>, is_inexact: bool) {
        self.0.insert(state, found.map(|found| Observation { found: found.clone(), is_inexact }));
    }

    fn checked(&self) -> impl DoubleEndedIterator<Item = (StateId, &FindingsByFile)> {
        self.0.iter().filter_map(|(state, observed)| Some((*state, &observed.as_ref()?.found)))
    }

    /// The last state, if it has no findings.
    pub fn ends_clean(&self) -> Option<StateId> {
        let (state, found) = self.checked().next_back()?;
        (!has_findings(found)).then_some(state)
    }

    /// The next state to replay. Fills in the states that need no checker on the way.
    pub fn next_needed(&mut self, history: &SubjectHistory<'_>) -> Option<StateId> {
        loop {
            let state = self.baseline(history).or_else(|| self.latest_in_doubt(history))?;
            if history.scope == Scope::Project {
                return Some(state);
            }
            match history.changes.version_in(state, history.subject) {
                Some(Version::Absent) => self.add(state, Some(&FindingsByFile::new()), false),
                Some(Version::Unknown) => self.add(state, None, false),
                _ => return Some(state),
            }
        }
    }

    /// Where the subject has no record, the state before any agent's step stands in for one.
    fn baseline(&self, history: &SubjectHistory<'_>) -> Option<StateId> {
        if history.record.is_some() {
            return None;
        }
        let (last, _) = self.checked().next_back()?;
        let span = history.span(history.seen, last);
        // A file that is clean now may have had its errors moved, hidden or stashed.
        let matters = self.checked().any(|(_, found)| has_findings(found))
            || span.has_edited(history.subject)
            || history.has_given(&span)
            || (history.may_be_masked && history.scope == Scope::File)
            || !span.taken_by_git(Author::is_agent).is_empty();
        span.before_first(Author::is_agent).filter(|state| matters && !self.0.contains_key(state))
    }

    /// The latest state that has not been tried, and that could change whose a finding is.
    fn latest_in_doubt(&self, history: &SubjectHistory<'_>) -> Option<StateId> {
        let checked = Vec::from_iter(self.checked());
        let first_untried =
            |states: Vec<StateId>| states.into_iter().find(|state| !self.0.contains_key(state));
        for (index, &(end, after)) in checked.iter().enumerate().rev() {
            let previous = index.checked_sub(1).map(|previous| checked[previous]);
            let interval = Interval {
                span: history.span(previous.map_or(history.seen, |(state, _)| state), end),
                before: previous.map(|(_, found)| found),
                after,
                end,
                later: &checked[index + 1..],
            };
            if let Some(state) = first_untried(interval.span.boundaries())
                && interval.needs_each_author(history)
            {
                return Some(state);
            }
            if let Some(state) = first_untried(interval.span.reworked_merges())
                && interval.span.last_agent().is_some()
                && (has_findings(after) || history.has_given(&interval.span))
            {
                return Some(state);
            }
            if let Some(state) = first_untried(interval.taken_by_git(history)) {
                return Some(state);
            }
            if let Some(state) = first_untried(interval.before_unmasking(history))
                && interval.has_new_finding(history)
            {
                return Some(state);
            }
        }
        None
    }

    /// Each checked state with its findings, and with the agent whose later step the check could
    /// not be kept free of, if there is one.
    pub fn into_checked(
        self,
        subject: &AbsPath,
        filter: StepFilter,
        changes: &Changes,
    ) -> Vec<(StateId, FindingsByFile, Option<AgentId>)> {
        let last = self.0.keys().next_back().copied().unwrap_or_default();
        let mut checked = Vec::new();
        for (state, observation) in self.0 {
            let Some(Observation { found, is_inexact }) = observation else { continue };
            let later = changes.span(state, last, filter, subject);
            let mut suspect = later.irreversible().and_then(Author::agent);
            if suspect.is_none() && is_inexact {
                suspect = later.last_agent();
            }
            checked.push((state, found, suspect));
        }
        checked
    }
}

impl Interval<'_> {
    /// Whether it matters which of the span's authors did what.
    fn needs_each_author(&self, history: &SubjectHistory<'_>) -> bool {
        let concerns_agent = self.span.last_agent().is_some() || history.is_owed;
        let has_open_finding = || {
            has_findings(self.after) && (self.span.is_contested() || self.has_new_finding(history))
        };
        concerns_agent && (history.has_given(&self.span) || has_open_finding())
    }

    /// An agent's errors must be known before git takes them away, or they would come back as
    /// nobody's. Anyone's errors must be, if the same command may go on to bring them back.
    fn taken_by_git(&self, history: &SubjectHistory<'_>) -> Vec<StateId> {
        let goes_on = match (self.span.last(), self.later.first()) {
            (Some(last), Some((next, _))) => {
                history.span(self.end, *next).operations().contains(&last.operation)
            }
            _ => false,
        };
        let may_return = goes_on
            && (history.has_given(&self.span)
                || self.later.iter().any(|(_, found)| has_findings(found)));
        let mut states = self.span.taken_by_git(|author| may_return || author.is_agent());
        if may_return && self.before.is_none() && history.record.is_none() {
            states.extend(self.span.before_first(|author| author == Author::Git));
        }
        states
    }

    /// A finding that shows as a syntax error goes is taken for the work of whoever wrote its line
    /// behind that error. If that is not the span's author, the state just before the error went
    /// may show that the error was not hiding the finding.
    fn before_unmasking(&self, history: &SubjectHistory<'_>) -> Vec<StateId> {
        let mut states = Vec::new();
        let Some(record) = history.record else { return states };
        for (file, _, tracked) in findings_of(record) {
            if tracked.is_parse_error()
                && let Some(state) = self.span.before_last_edit(file)
                && self.has_other_writer_since(tracked, history)
            {
                states.push(state);
            }
        }
        states
    }

    fn has_other_writer_since(&self, mask: &Tracked, history: &SubjectHistory<'_>) -> bool {
        let writers = history.changes.line_blame().writers_since(mask.masks_since());
        writers.into_iter().any(|agent| self.span.sole_author() != Some(Author::Agent(agent)))
    }

    fn has_new_finding(&self, history: &SubjectHistory<'_>) -> bool {
        match (self.before, history.record) {
            (Some(before), _) => self.adds_to(before, |observed| &observed.finding),
            (None, Some(record)) => self.adds_to(record, Tracked::finding),
            (None, None) => false,
        }
    }

    fn adds_to<T>(
        &self,
        before: &BTreeMap<AbsPath, FileFindings<T>>,
        finding_of: fn(&T) -> &Finding,
    ) -> bool {
        let mut broken = self.after.iter().filter(|(_, page)| !page.findings.is_empty());
        broken.any(|(file, page)| match before.get(file) {
            Some(old) => matching::pair(old, finding_of, page, &self.span).pairs.contains(&None),
            None => true,
        })
    }
}

fn has_findings(found: &FindingsByFile) -> bool {
    found.values().any(|page| !page.findings.is_empty())
}
