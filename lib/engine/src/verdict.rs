//! Decides which findings fail. The stop, `lsphook check`, the refactorings and the library all
//! take their verdict from [`rule`].
//!
//! A language server answers quickly, but the project's CI does not run it. So a check that has
//! looked at a file decides about that file, and what CI leaves out is only advice.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::finding::{SECONDHAND, Stage};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::input::{Coverage, Excuse, JobResult, Observed};
use crate::report::ReportItem;

/// What one of the project's checks has done about one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileStatus {
    Checked,
    /// The check ran whole, and the file is no part of what it covers.
    LeftOut,
    /// The check has yet to run on the changes in question.
    Pending,
    /// The check failed, was blocked by an error, or skipped the file.
    Unchecked,
}

/// Whose findings count in a file that a server has answered for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    /// The checker's own, since no check applies or one of them could not look.
    Itself,
    /// The checker's own for now. A check that has yet to run may withdraw them.
    Provisional,
    Check,
    /// CI leaves the file out.
    Nobody,
}

impl Authority {
    /// Takes the status of the file in each check that applies to it, and whether that check only
    /// lints. A linter that cannot run does not take the last word from a compiler.
    pub fn from_checks(checks: impl IntoIterator<Item = (FileStatus, bool)>) -> Self {
        let mut checks = Vec::from_iter(checks);
        if checks.iter().any(|(_, only_lints)| !only_lints) {
            checks.retain(|check| *check != (FileStatus::Unchecked, true));
        }
        let statuses = Vec::from_iter(checks.into_iter().map(|(status, _)| status));
        if statuses.is_empty() || statuses.contains(&FileStatus::Unchecked) {
            Self::Itself
        } else if statuses.contains(&FileStatus::Pending) {
            Self::Provisional
        } else if statuses.contains(&FileStatus::Checked) {
            Self::Check
        } else {
            Self::Nobody
        }
    }
}

/// The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    /// The finding holds a turn, and makes `lsphook check` exit with 1.
    Fails,
    /// The finding is told as a warning.
    Advice,
    /// A check has looked at the file, and the check's findings count instead.
    Overruled,
}

/// `stop_for_lint` is the policy's key of that name.
pub fn rule(observed: &Observed, authority: Authority, stop_for_lint: bool) -> Ruling {
    let finding = &observed.finding;
    let is_lint = !finding.is_error() || finding.stage == Stage::Format;
    if authority == Authority::Check {
        Ruling::Overruled
    } else if authority == Authority::Nobody || !observed.fails_check || (is_lint && !stop_for_lint)
    {
        Ruling::Advice
    } else {
        Ruling::Fails
    }
}

/// A linter passes on the compiler's errors, which another check gives in full.
pub(crate) fn is_secondhand(observed: &Observed) -> bool {
    observed.meaning.as_deref() == Some(SECONDHAND)
}

/// How much of the project a checker's answers are about.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Extent {
    pub coverage: Coverage,
    pub excused: BTreeMap<AbsPath, Excuse>,
    /// The checker did not get through the whole project.
    pub is_partial: bool,
    /// The folders that it did get through.
    pub finished: BTreeSet<AbsPath>,
}

impl Extent {
    pub fn of(answer: &JobResult) -> Self {
        Self {
            coverage: answer.coverage.clone(),
            excused: answer.excused.iter().cloned().collect(),
            is_partial: answer.is_blocked || answer.incomplete.is_some(),
            finished: answer.finished.clone(),
        }
    }

    /// Takes in a later answer of a checker that answers file by file.
    pub fn update(&mut self, answer: &JobResult) {
        let mut excused = std::mem::take(&mut self.excused);
        excused.retain(|file, _| !answer.by_subject.contains_key(file));
        *self = Self::of(answer);
        excused.append(&mut self.excused);
        self.excused = excused;
    }

    pub fn status(&self, file: &AbsPath) -> FileStatus {
        if self.is_partial {
            let is_finished = file.ancestors().any(|folder| self.finished.contains(&folder));
            return if is_finished { FileStatus::Checked } else { FileStatus::Unchecked };
        }
        if !self.coverage.contains(file) {
            return FileStatus::LeftOut;
        }
        match self.excused.get(file) {
            None => FileStatus::Checked,
            Some(Excuse::Unbuilt(_)) => FileStatus::LeftOut,
            Some(Excuse::Silent | Excuse::Skipped(_)) => FileStatus::Unchecked,
        }
    }
}

/// One checker's part in a check outside any session.
#[derive(Default)]
pub struct CheckRun {
    pub name: String,
    /// The files that it was asked about.
    pub files: BTreeSet<AbsPath>,
    pub extent: Extent,
    pub findings: Vec<Located>,
    /// The indices of the runs of the project's checks that look at the same code.
    pub checks: Vec<usize>,
    /// It is a server, whose findings those checks overrule.
    pub yields: bool,
    pub only_lints: bool,
    /// It judges each file by itself.
    pub single_file: bool,
}

/// A finding with its file.
pub struct Located {
    pub file: AbsPath,
    pub observed: Observed,
    /// The server never says when it is done.
    pub is_unconfirmed: bool,
    /// The protocol's object, as JSON, where it was asked for.
    pub raw: Option<String>,
}

/// A file, a line in it, and whether the finding there is an error. Two checkers word one fault
/// differently, but agree on these.
type Spot<'a> = (&'a AbsPath, u32, bool);

impl Located {
    fn spot(&self) -> Spot<'_> {
        let finding = &self.observed.finding;
        (&self.file, finding.start.line, finding.is_error())
    }
}

/// Gives the findings to show, each marked with whether it fails. Where a server and its check
/// have an error on one line, the wording is the server's and the verdict is the check's.
pub fn judge(runs: &[CheckRun], stop_for_lint: bool) -> Vec<ReportItem> {
    let mut entries = Vec::new();
    // The errors of checks that a server's error stands for, by the index of the check's run.
    let mut reworded = BTreeSet::new();
    let mut servers_first = Vec::from_iter(runs.iter().enumerate());
    servers_first.sort_by_key(|(_, run)| run.checks.is_empty());
    for (index, run) in servers_first {
        let rulings_of_checks = rulings_of_checks(run, runs, stop_for_lint);
        for located in &run.findings {
            let spot = located.spot();
            if is_secondhand(&located.observed) || reworded.contains(&(index, spot)) {
                continue;
            }
            let authority = authority_over(&located.file, run, runs);
            let mut ruling = rule(&located.observed, authority, stop_for_lint);
            let is_error = located.observed.finding.is_error();
            let is_overruled = ruling == Ruling::Overruled;
            match rulings_of_checks.get(&spot) {
                Some(&ruling_of_check) if is_error => {
                    reworded.extend(run.checks.iter().map(|check| (*check, spot)));
                    ruling = ruling.min(ruling_of_check);
                }
                // The check has a warning of its own there, or accepts what the server rejects.
                Some(_) if is_overruled => continue,
                None if is_overruled && is_error => continue,
                _ => {}
            }
            let mut entry =
                ReportItem::new(located.file.clone(), &located.observed, &run.name, ruling);
            entry.is_from_lone_file = run.single_file;
            entry.unconfirmed = located.is_unconfirmed;
            entry.raw.clone_from(&located.raw);
            entries.push(entry);
        }
    }
    entries
}

fn authority_over(file: &AbsPath, run: &CheckRun, runs: &[CheckRun]) -> Authority {
    if !run.yields {
        return Authority::Itself;
    }
    let checks = run.checks.iter().map(|index| &runs[*index]);
    let asked = checks.filter(|check| check.files.contains(file));
    Authority::from_checks(asked.map(|check| (check.extent.status(file), check.only_lints)))
}

/// The gravest ruling on each spot where the run's checks have a finding.
fn rulings_of_checks<'a>(
    run: &CheckRun,
    runs: &'a [CheckRun],
    stop_for_lint: bool,
) -> BTreeMap<Spot<'a>, Ruling> {
    let mut rulings = BTreeMap::new();
    for located in run.checks.iter().flat_map(|index| &runs[*index].findings) {
        if is_secondhand(&located.observed) || located.observed.finding.stage == Stage::Format {
            continue;
        }
        let ruling = rule(&located.observed, Authority::Itself, stop_for_lint);
        let gravest = rulings.entry(located.spot()).or_insert(ruling);
        *gravest = ruling.min(*gravest);
    }
    rulings
}
