//! What the broker finds on disk: which files differ, what that may touch, and who checks them.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use serde::{Deserialize, Serialize};

use crate::ids::{AgentId, CheckerId, EnvironmentId, HookId, Time};
use crate::report::Notice;

/// The result of a scan. It covers every write that had finished when the scan was asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScanResult {
    pub differences: Vec<Difference>,
    /// For those of the differences that are in [`crate::effect::ScanRequest::just_written`].
    pub rewrites: BTreeMap<AbsPath, Rewrite>,
    /// The checkers that may have read a file while it was being written.
    pub disturbed: BTreeSet<CheckerId>,
    /// Those whose packages or flags changed outside the followed files.
    pub installed: BTreeSet<CheckerId>,
    /// Those that the user has replaced or configured anew.
    pub reconfigured: BTreeSet<CheckerId>,
    pub checker_updates: CheckerUpdates,
    pub notes: Vec<HookNotes>,
    /// Why some of the workspace is not followed.
    pub gap: Option<String>,
    /// Old versions take up most of a large store.
    pub is_wasteful: bool,
}

/// `old` and `new` are the same for a file that was written and then put back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub path: AbsPath,
    pub old: Version,
    pub new: Version,
    /// When it was written, if earlier scans may have missed it.
    pub missed_at: Option<Time>,
    /// It was written before the broker first saw it, so no check has seen its old text.
    pub is_backdated: bool,
}

/// A change to a file that an agent has just written, which a formatter's hook may have made.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rewrite {
    pub at: Time,
    /// The new text has a word that the old one lacks. A formatter only moves and removes words.
    pub adds_words: bool,
}

/// What a scan has found out for one hook.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HookNotes {
    pub hook: HookId,
    pub agent: AgentId,
    /// The files that the agent has read, each with one of its checkers.
    pub reads: Vec<(CheckerId, AbsPath)>,
    /// Checkers that the agent is likely to need, each with a file to start on.
    pub needed: Vec<(CheckerId, AbsPath)>,
    /// Changed files that have got a checker at last, and their dependents.
    pub served: Vec<(CheckerId, AbsPath, Urgency)>,
    pub notices: Vec<(Notice, Option<AbsPath>)>,
}

/// The result of an analysis: one change for each claim, in the same order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AnalysisResult {
    pub checker_updates: CheckerUpdates,
    pub changes: Vec<ChangeSet>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangeSet {
    pub files: Vec<FileChange>,
    /// The states that it went through, or drew on, in order.
    pub commit_diffs: Vec<CommitDiff>,
    /// A checker that is not listed cannot notice the change.
    pub impacts: BTreeMap<CheckerId, Impact>,
    pub renames: Vec<RenamedWord>,
    /// The [`crate::line_key`] of each line that it wrote, and did not move.
    pub written: Vec<u64>,
    /// The same for each line that it moved to another file: where it was, and where it is.
    pub moved: Vec<(u64, u64)>,
    /// The names whose declarations it changed.
    pub names: BTreeSet<String>,
    /// For a changed file, those of the request's broken files that cannot depend on it.
    pub unrelated: BTreeMap<AbsPath, BTreeSet<AbsPath>>,
    /// Changed files that have no checker for now.
    pub unserved: Vec<AbsPath>,
    pub notices: Vec<(Notice, Option<AbsPath>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: AbsPath,
    pub old: Version,
    pub new: Version,
    /// `old` is the last commit's text, which may be older than the change.
    pub is_guessed: bool,
    /// Lines that it has lost have gone to another file, or may yet.
    pub gave_lines: bool,
}

impl FileChange {
    pub fn new(path: AbsPath, old: Version, new: Version) -> Self {
        Self { path, old, new, is_guessed: false, gave_lines: false }
    }
}

/// A commit or stash that played a part in a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommitDiff {
    /// The change's author made it just now. Otherwise git brought it.
    pub is_own: bool,
    /// The files in which it differs from the disk, with its own version as `old`.
    pub files: Vec<FileChange>,
}

/// A word that a change replaced everywhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RenamedWord {
    pub old: String,
    pub new: String,
    /// It was replaced in one line only, which may be no rename but a new mistake.
    pub is_lone: bool,
}

/// What one change means for one checker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Impact {
    pub reach: Reach,
    /// The files to check first, the likeliest first. They only order the work.
    pub files: Vec<(AbsPath, Urgency)>,
    /// It may show beyond the changed files' own compilation units.
    pub spreads: bool,
}

/// Which of a checker's answers a change may outdate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    ChangedFiles,
    Everything,
    /// Everything, through something of which no older version is kept.
    Irreversible,
}

/// How soon a file is checked, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Urgency {
    /// Written or read by the agent.
    Named,
    /// It mentions what changed. The hook waits for it.
    Likely,
    /// Any other dependent. The report says how many remain.
    Dependent,
    /// Checked while the model thinks, and at the latest at the stop.
    Background,
    /// Checked only to have a baseline.
    Baseline,
}

/// How the set of checkers has changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CheckerUpdates {
    pub enlisted: Vec<CheckerUpdate>,
    pub retired: Vec<CheckerId>,
}

impl CheckerUpdates {
    pub fn is_empty(&self) -> bool {
        self.enlisted.is_empty() && self.retired.is_empty()
    }
}

/// A checker that is new, or whose description has changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckerUpdate {
    pub profile: Profile,
    /// The files to sweep, for a checker that answers file by file and knows of other files.
    pub files: Option<Vec<AbsPath>>,
}

/// A checker, by what it does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub id: CheckerId,
    pub name: String,
    pub root: AbsPath,
    /// The agents with one of these hear from it.
    pub environments: BTreeSet<EnvironmentId>,
    pub scope: Scope,
    /// It answers with the edit. Otherwise it runs while the model thinks.
    pub answers_with_edit: bool,
    /// It cannot be shown text, so an older state costs a private copy of the workspace.
    pub reads_disk: bool,
    /// A job can be given up without harm to the next.
    pub is_interruptible: bool,
    /// Checking files that nobody has asked about costs it little.
    pub surveys_cheaply: bool,
    /// A job takes it no less time for having fewer files than this.
    pub least_batch: usize,
    /// The project's checks that look at the same code.
    pub checks: BTreeSet<CheckerId>,
    /// For a check: the endings of the files that it has the last word on. Empty for all.
    pub endings: BTreeSet<String>,
    /// Its silence does not show that a file compiles.
    pub only_lints: bool,
    /// Only what those checks confirm counts.
    pub yields: bool,
    /// Each of its files lies in the root of one of them.
    pub is_covered: bool,
}

impl Profile {
    /// Whether each of its jobs is a run of a program, which takes a core for as long as it lasts.
    pub(crate) fn is_command(&self) -> bool {
        !self.answers_with_edit || (self.reads_disk && self.scope == Scope::Project)
    }
}

/// What one answer covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// A file, judged by itself.
    LoneFile,
    /// A file, which any other may bear on.
    File,
    Project,
}
