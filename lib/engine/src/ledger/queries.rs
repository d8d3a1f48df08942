//! What the rest of the engine can ask of a ledger.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;

use super::matching::Fingerprint;
use super::{Fixed, Ledger, Origin, Tracked};
use crate::changes::{LineBlame, StepFilter};
use crate::ids::{AgentId, FindingId, StateId};
use crate::input::{FileFindings, Scope};
use crate::verdict::Extent;

/// A finding in a ledger.
#[derive(Clone, Copy)]
pub struct LedgerEntry<'a> {
    pub file: &'a AbsPath,
    pub tracked: &'a Tracked,
    pub is_unconfirmed: bool,
    /// Otherwise it lies in a file that other subjects may share, such as a header.
    pub is_in_subject: bool,
    /// No change since it was found can have fixed it.
    pub is_current: bool,
}

impl<'a> LedgerEntry<'a> {
    pub fn finding(&self) -> &'a Finding {
        self.tracked.finding()
    }

    /// The file, and the hash of the source line.
    fn line(&self) -> (&'a AbsPath, u64) {
        (self.file, Fingerprint::of(self.finding()).line)
    }
}

/// One fault as two checkers have it, of which only one has seen the fault go.
pub struct Duplicate {
    pub fixed: FindingId,
    pub outdated: FindingId,
}

/// How far the checker has got.
impl Ledger {
    pub fn filter(&self) -> StepFilter {
        self.filter
    }

    pub fn extent(&self) -> &Extent {
        &self.extent
    }

    /// What must be checked to know about this file.
    pub fn subject_of<'a>(&'a self, file: &'a AbsPath) -> &'a AbsPath {
        if self.scope == Scope::Project { &self.root } else { file }
    }

    pub fn subjects(&self) -> impl ExactSizeIterator<Item = &AbsPath> {
        self.progress.subjects()
    }

    pub fn has_record(&self, file: &AbsPath) -> bool {
        self.progress.has_record(self.subject_of(file))
    }

    pub fn was_asked(&self, file: &AbsPath) -> bool {
        self.progress.was_asked(self.subject_of(file))
    }

    /// Whether the last answer is current, and covers the file.
    pub fn has_built(&self, file: &AbsPath) -> bool {
        self.is_current(file)
            && self.extent.coverage.contains(file)
            && !self.extent.excused.contains_key(file)
    }

    /// Whether the file has been judged since the last change that may bear on it.
    pub fn is_current(&self, file: &AbsPath) -> bool {
        self.progress.is_current(self.subject_of(file))
    }

    /// Whether another check could tell nothing new, since the file is current or was skipped.
    pub fn is_settled(&self, file: &AbsPath) -> bool {
        self.progress.is_settled(self.subject_of(file))
    }

    pub fn is_undecided(&self, file: &AbsPath) -> bool {
        self.undecided.contains_key(self.subject_of(file))
    }

    /// The file has no findings now. Only what it had before is still to be seen.
    pub fn is_clean_but_undecided(&self, file: &AbsPath) -> bool {
        let subject = self.subject_of(file);
        let Some(undecided) = self.undecided.get(subject) else { return false };
        let clean_state = undecided.observations.ends_clean();
        !self.records.has_findings(subject) && clean_state >= Some(self.progress.due(subject))
    }

    pub fn undecided(&self) -> impl Iterator<Item = &AbsPath> {
        self.undecided.keys()
    }

    /// The older state that the subject's judgement waits for.
    pub fn awaited_state(&self, subject: &AbsPath) -> Option<StateId> {
        self.undecided.get(subject).map(|undecided| undecided.awaited)
    }

    /// The earliest state that any subject was last checked in.
    pub fn checked_through(&self) -> StateId {
        self.progress.checked_through()
    }

    pub fn last_seen(&self, file: &AbsPath) -> StateId {
        self.progress.seen(self.subject_of(file))
    }

    /// The subjects that were last checked before `state`, starting after `cursor`.
    pub fn behind<'a>(
        &'a self,
        state: StateId,
        cursor: Option<&'a AbsPath>,
    ) -> impl Iterator<Item = &'a AbsPath> {
        self.progress.behind(state, cursor)
    }
}

/// What the checker has found.
impl Ledger {
    /// All recorded findings, current or not, less those in a file with merge conflicts.
    pub fn entries(&self) -> impl Iterator<Item = LedgerEntry<'_>> {
        let recorded = self.records.subjects().flat_map(|subject| self.entries_of(subject));
        let is_partial_current =
            self.partial.state >= self.progress.due(&self.root) && !self.is_current(&self.root);
        let partial = if is_partial_current { &self.partial.findings[..] } else { &[] };
        recorded.chain(partial.iter().map(|(file, tracked)| LedgerEntry {
            file,
            tracked,
            is_unconfirmed: false,
            is_in_subject: true,
            is_current: true,
        }))
    }

    fn entries_of<'a>(&'a self, subject: &'a AbsPath) -> impl Iterator<Item = LedgerEntry<'a>> {
        let is_current = self.progress.is_current(subject);
        let sound = self.records.of(subject).filter(|(_, page, _)| page.conflicts.is_empty());
        sound.map(move |(file, page, tracked)| LedgerEntry {
            file,
            tracked,
            is_unconfirmed: page.is_unconfirmed,
            is_in_subject: self.subject_of(file) == subject,
            is_current,
        })
    }

    pub fn findings_in(&self, file: &AbsPath) -> Option<&FileFindings<Tracked>> {
        self.records.record(self.subject_of(file)).get(file)
    }

    pub fn broken_files(&self, subject: &AbsPath) -> impl Iterator<Item = &AbsPath> {
        self.records.record(subject).keys()
    }

    /// The files with findings that some agent answers for.
    pub fn owed_files(&self) -> impl Iterator<Item = &AbsPath> {
        self.entries().filter(|entry| entry.tracked.origin != Origin::Old).map(|entry| entry.file)
    }

    /// Each subject in which an agent may have a finding, with that agent. `or_return` adds the
    /// subjects whose findings may come back.
    pub fn owed(&self, or_return: bool) -> BTreeSet<(AbsPath, AgentId)> {
        let owed = self.records.owed(or_return).into_iter();
        owed.map(|(subject, agent)| (subject.clone(), agent)).collect()
    }

    /// Each subject in which one of these agents has a current syntax or import error.
    pub fn parse_errors_of(&self, agents: &[AgentId]) -> BTreeSet<(AbsPath, AgentId)> {
        let mut owners = BTreeSet::new();
        for subject in self.records.subjects().filter(|subject| self.is_current(subject)) {
            for (.., tracked) in self.records.of(subject) {
                if let Origin::Agent(agent) = tracked.origin
                    && tracked.is_parse_error()
                    && agents.contains(&agent)
                {
                    owners.insert((subject.clone(), agent));
                }
            }
        }
        owners
    }

    /// Each subject in which an error may be hiding what an agent has written since, with that agent.
    pub fn masked_work(&self, line_blame: &LineBlame) -> Vec<(AbsPath, AgentId)> {
        let mut masked = Vec::new();
        let Some(since) = self.records.masked().map(|(_, since)| since).min() else {
            return masked;
        };
        let writers = line_blame.writers_since(since);
        for (subject, _) in self.records.masked() {
            masked.extend(writers.iter().map(|agent| (subject.clone(), *agent)));
        }
        masked
    }

    /// The findings that `other`, which lags behind this ledger, still has on the fixed lines.
    pub fn duplicates_in(&self, other: &Self, fixed: &[Fixed]) -> Vec<Duplicate> {
        let mut fixed_lines = BTreeMap::new();
        for finding in fixed {
            if self.last_seen(&finding.file) > other.last_seen(&finding.file) {
                fixed_lines.insert((&finding.file, finding.line), finding.gone.id);
            }
        }
        let files: BTreeSet<_> = fixed_lines.keys().map(|(file, _)| *file).collect();
        for still_broken in self.entries().filter(|entry| files.contains(entry.file)) {
            fixed_lines.remove(&still_broken.line());
        }
        let mut duplicates = Vec::new();
        for entry in other.entries() {
            if !entry.is_current
                && files.contains(entry.file)
                && let Some(fixed) = fixed_lines.get(&entry.line())
            {
                duplicates.push(Duplicate { fixed: *fixed, outdated: entry.tracked.id });
            }
        }
        duplicates
    }
}
