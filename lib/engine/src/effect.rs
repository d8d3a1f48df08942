//! All that the engine can ask for. The broker does each, and reports back with an input.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use lsphook_model::event::Report;
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use serde::{Deserialize, Serialize};

use crate::Author;
use crate::ids::{AgentId, CheckerId, EnvironmentId, FindingId, HookId, JobId};
use crate::input::FileChange;

#[derive(Clone, Debug)]
pub enum Effect {
    /// Compare the disk with what was last seen. Scans and analyses come one at a time.
    Scan(ScanRequest),
    /// Work out what some changes may touch.
    Analyse(AnalysisRequest),
    Run(Job),
    Cancel(JobId),
    FindFixes(HookId, Vec<Fixable>),
    Reply(HookReply),
    /// Tell the watcher that there is no work left.
    AtRest(HookId),
}

#[derive(Clone, Debug, Default)]
pub struct ScanRequest {
    pub depth: Depth,
    pub queries: Vec<HookQuery>,
    /// Ask the disk itself about these: a watcher hears of a write only once it has returned.
    pub verify: Vec<AbsPath>,
    /// The files that agents have just written. A change to one needs a [`crate::input::Rewrite`].
    pub just_written: BTreeSet<AbsPath>,
    /// Those that some agent has. The checkers of any other may go.
    pub environments: BTreeSet<EnvironmentId>,
    /// Every difference so far has its author.
    pub is_all_claimed: bool,
    /// No old version is needed any more.
    pub may_compact: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Depth {
    #[default]
    Quick,
    /// A command may have written anywhere.
    AfterCommand,
    /// Trust no watcher.
    Thorough,
}

/// What to find out for one hook. The broker still has its payload.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookQuery {
    pub hook: HookId,
    pub agent: AgentId,
    pub environment: EnvironmentId,
    /// Find the checkers that work in this folder is likely to need.
    pub warm: Option<AbsPath>,
    /// The agent's changed files that had no checker.
    pub unserved: Arc<BTreeSet<AbsPath>>,
    /// Its harness announces tools before they run.
    pub was_announced: bool,
}

#[derive(Clone, Debug)]
pub struct AnalysisRequest {
    pub claims: Vec<Claim>,
    /// The files with findings that an agent answers for.
    pub broken: BTreeSet<AbsPath>,
}

/// One author's share of the differences.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub author: Author,
    pub environment: Option<EnvironmentId>,
    pub files: Vec<FileChange>,
    /// Those that a tool named.
    pub named: BTreeSet<AbsPath>,
    /// Checkers whose every answer may have changed.
    pub upsets: BTreeSet<CheckerId>,
    /// The author's commands. They suggest which commits to look at.
    #[serde(skip)]
    pub commands: String,
    /// How long those have been running. Commits since then are the author's own.
    pub running_for: Option<Duration>,
    /// How long ago the first agent came. Files written since may be uncommitted work of theirs.
    pub agents_here_for: Duration,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub checker: CheckerId,
    pub subjects: Vec<AbsPath>,
    /// The files that an agent is working in. Each must be answered for or excused.
    pub named: Vec<AbsPath>,
    /// The files that have changed since the subjects were last checked.
    pub changed: Vec<AbsPath>,
    /// The files that had findings. Each needs its lines hashed, so that their lines can be followed.
    pub broken: Vec<AbsPath>,
    /// For an older state: each file that differed then, with its version.
    pub past: Option<Vec<(AbsPath, Version)>>,
    /// Look again at what lies outside the workspace's sources.
    pub is_doubtful: bool,
    /// Nobody is waiting for it yet.
    pub is_background: bool,
}

#[derive(Clone, Debug)]
pub struct Fixable {
    pub id: FindingId,
    pub checker: CheckerId,
    pub file: AbsPath,
    pub finding: Finding,
}

#[derive(Clone, Debug)]
pub struct HookReply {
    pub hook: HookId,
    pub report: Report,
    /// Other workspaces that the session has worked in.
    pub elsewhere: Vec<AbsPath>,
}
