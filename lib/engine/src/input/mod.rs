//! All that the engine can hear. The broker logs each input, so none may hold a secret.

mod hook;
mod result;
mod scan;

use std::time::Duration;

pub use hook::{HookCall, HookKind, ShellCommand, ToolCall};
use lsphook_model::finding::Fix;
use lsphook_model::path::AbsPath;
pub use result::{
    Coverage, Excuse, FileFindings, FindingsByFile, JobResult, Observed, PartialResult,
};
pub use scan::{
    AnalysisResult, ChangeSet, CheckerUpdate, CheckerUpdates, CommitDiff, Difference, FileChange,
    HookNotes, Impact, Profile, Reach, RenamedWord, Rewrite, ScanResult, Scope, Urgency,
};
use serde::{Deserialize, Serialize};

use crate::ids::{CheckerId, FindingId, HookId, JobId};
use crate::report::Caps;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    Settings(Settings),
    Hook(Box<HookCall>),
    /// Someone wants to know when there is no work left.
    Watch(HookId),
    /// The hook's or the watcher's process is gone.
    Left(HookId),
    /// Whether a hook has printed its report.
    Receipt {
        hook: HookId,
        delivered: bool,
    },
    Scanned(ScanResult),
    Analysed(AnalysisResult),
    /// A job has ended. The error is why its checker failed.
    Answered(JobId, Result<JobResult, JobFailure>),
    Partial(JobId, PartialResult),
    /// A checker that gives no sign of being done has more to say of a file, or of all in its root.
    Revised(CheckerId, AbsPath),
    Fixes(HookId, Vec<(FindingId, Vec<Fix>)>),
    /// The time that [`crate::Engine::next_wake`] asked for has come.
    Tick,
    /// The broker was replaced. All hooks, jobs and scans in flight are lost.
    Restarted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobFailure {
    pub cause: String,
    pub kind: FailureKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// The next job may succeed.
    Passing,
    /// The checker is left alone for a while.
    Lasting,
    /// The machine lacks something that the command needs, such as a plugin.
    Unready,
    /// The machine lacks some of the package's dependencies.
    NotDownloaded,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub caps: Caps,
    pub end_of_turn_only: bool,
    pub stop_check: bool,
    /// A warning that fails the project's check holds the turn.
    pub stop_for_lint: bool,
    pub write_budget: Duration,
    pub read_budget: Duration,
    /// Baselines are taken before anyone needs them.
    pub works_ahead: bool,
    /// How many of the project's checks may run at once.
    pub parallel_checks: usize,
}
