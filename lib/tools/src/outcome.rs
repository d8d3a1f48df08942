//! What a run of a check has found, and how far that can be relied on. A run earns the name
//! "complete" by its exit status and by output that could be read to its end.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Result, bail};
use lsphook_model::finding::{Finding, Severity};
use lsphook_model::path::AbsPath;
use lsphook_plan::FailsBy;

use super::answer::Assurance;
use super::formats;
use super::launch::Launch;
use super::run::{Output, Run};

/// A shell gives this status, or a higher one, for a program that it could not run or that was killed.
const SHELLS_OWN_STATUS: i32 = 126;

#[derive(Clone, Default)]
pub struct Outcome {
    pub found: Vec<Found>,
    pub excused: Vec<(AbsPath, Assurance)>,
    pub untouched: Vec<AbsPath>,
    pub inputs: Option<Inputs>,
    /// The files and folders that it has checked, if those are not all in its root.
    pub covered: Option<BTreeSet<AbsPath>>,
    /// An error kept it from looking at the whole project.
    pub is_blocked: bool,
    /// Where it is blocked: the folders that it has looked at in full all the same.
    pub finished: BTreeSet<AbsPath>,
    /// Why it may have more findings than these.
    pub incomplete: Option<String>,
    pub failing: Failing,
}

/// Which of a run's findings fail the project's CI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failing {
    /// CI's command has passed.
    Nothing,
    /// Its errors, and its warnings if it is known to be strict.
    #[default]
    Errors,
    /// It has failed with nothing but warnings.
    Warnings,
}

#[derive(Clone)]
pub struct Found {
    pub file: AbsPath,
    pub finding: Finding,
    /// For a check by unit.
    pub unit: Option<AbsPath>,
}

/// The files and folders that a run has read.
#[derive(Clone, Default)]
pub struct Inputs {
    pub paths: BTreeSet<AbsPath>,
    /// No other file that exists can bear on it, but for its manifests.
    pub are_all: bool,
}

impl Found {
    pub fn new(file: AbsPath, finding: Finding) -> Self {
        Self { file, finding, unit: None }
    }
}

/// The command cannot run on this machine until someone does what this says.
#[derive(Debug)]
pub struct Unready(pub String);

impl fmt::Display for Unready {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unready {}

/// Some of a package's dependencies are not on this machine.
#[derive(Debug)]
pub struct NotDownloaded {
    /// The command that fetches them, with its folder if that is not the workspace.
    remedy: String,
}

impl NotDownloaded {
    pub fn new(launch: &Launch, command: &str) -> Self {
        let workspace = &launch.folders.workspace;
        if launch.root == *workspace {
            return Self { remedy: format!("`{command}`") };
        }
        let folder = launch.root.relative_to(workspace).display();
        Self { remedy: format!("`{command}` in {folder}") }
    }
}

impl fmt::Display for NotDownloaded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { remedy } = self;
        write!(
            formatter,
            "some of the project's dependencies are not downloaded; {remedy} fetches them"
        )
    }
}

impl std::error::Error for NotDownloaded {}

impl Outcome {
    pub fn of(found: Vec<Found>, launch: &Launch) -> Self {
        let is_blocked =
            found.iter().any(|found| launch.spec.grading.is_blocked_by(&found.finding));
        Self { found, is_blocked, ..Self::default() }
    }

    /// The findings in a command's output. A command that fails and has none has not checked.
    pub fn read(run: &Run<'_>, output: &Output) -> Result<Self> {
        let launch = run.launch;
        let has_passed = output.status.success();
        let signs = launch.spec.as_command().into_iter().flat_map(|command| &command.unready);
        for (sign, remedy) in signs.filter(|_| !has_passed) {
            if output.stdout.contains(sign) || output.stderr.contains(sign) {
                bail!(Unready(remedy.clone()));
            }
        }
        let reading = formats::read(launch, output);
        let counts = |found: &Found| found.finding.severity <= Severity::Warning;
        if !has_passed && !reading.found.iter().any(counts) {
            return Err(run.failure(output));
        }
        let mut outcome = Self::of(reading.found, launch);
        outcome.incomplete = if has_finished(launch, output) {
            reading.unread
        } else {
            Some(format!("it did not finish: {}", run.failure(output)))
        };
        if !reading.read.is_empty() {
            outcome.inputs = Some(Inputs { paths: reading.read, are_all: false });
        }
        let is_judged_by_status =
            launch.step.as_ref().is_some_and(|step| step.command.fails_by == FailsBy::Status);
        if has_passed && is_judged_by_status {
            outcome.failing = Failing::Nothing;
        } else if !has_passed && !outcome.found.iter().any(|found| found.finding.is_error()) {
            outcome.failing = Failing::Warnings;
        }
        Ok(outcome)
    }

    /// Takes in the outcome of another call of the same command, on other files.
    pub fn absorb(&mut self, mut other: Self) {
        self.found.append(&mut other.found);
        self.excused.append(&mut other.excused);
        self.is_blocked |= other.is_blocked;
        self.incomplete = self.incomplete.take().or(other.incomplete);
        self.failing = self.failing.max(other.failing);
    }

    /// Excuses those of `files` that have no finding and that `why` has a reason for.
    pub fn excuse(&mut self, files: &[AbsPath], why: impl Fn(&AbsPath) -> Option<Assurance>) {
        let broken: BTreeSet<_> = self.found.iter().map(|found| &found.file).collect();
        let silent = files.iter().filter(|file| !broken.contains(file));
        self.excused.extend(silent.filter_map(|file| Some((file.clone(), why(file)?))));
    }

    /// Notes which files CI gives a type checker, and names those of `files` that it does not.
    pub fn note_paths(&mut self, run: &Run<'_>) {
        let launch = run.launch;
        if launch.paths.is_empty() || launch.spec.only_lints() {
            return;
        }
        // It follows imports, so it may have findings beyond those paths.
        let broken = self.found.iter().map(|found| found.file.clone());
        self.covered =
            Some(launch.paths.iter().map(|path| launch.place_of(path)).chain(broken).collect());
        self.excuse(run.files, |file| {
            let is_left_out = launch.spec.handles(file) && file.exists() && !launch.is_run_on(file);
            is_left_out.then_some(Assurance::Unbuilt("the project does not run it on this file"))
        });
    }
}

/// Whether the command ended of its own accord, with a status that it gives for a finished run.
pub fn has_finished(launch: &Launch, output: &Output) -> bool {
    let known = launch.spec.as_command().map_or(&[][..], |command| &command.failure_statuses);
    match output.status.code() {
        Some(0) => true,
        Some(status) if known.is_empty() => status < SHELLS_OWN_STATUS,
        Some(status) => known.contains(&status),
        None => false,
    }
}
