//! What a checker has seen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::LineHashes;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobResult {
    /// By subject: a file, or the root for a checker of whole projects.
    pub by_subject: BTreeMap<AbsPath, FindingsByFile>,
    /// Subjects that the checker knows to depend on none of the job's changed files.
    pub untouched: Vec<AbsPath>,
    pub excused: Vec<(AbsPath, Excuse)>,
    /// An error kept it from looking at the whole project.
    pub is_blocked: bool,
    /// Where it is blocked: the folders that it has looked at in full all the same.
    pub finished: BTreeSet<AbsPath>,
    /// Why the run was cut short, or why not all of its output could be read. Its findings are
    /// real, but its silence proves nothing.
    pub incomplete: Option<String>,
    pub coverage: Coverage,
    /// For an older state: some change could not be undone.
    pub is_inexact: bool,
    /// How long the check took, unless it had to start cold.
    pub took: Option<Duration>,
}

/// The files that the project's CI has a check look at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coverage {
    /// Every file of its kinds in its root.
    #[default]
    Everything,
    /// These files, and all that lies in these folders.
    Only(BTreeSet<AbsPath>),
}

impl Coverage {
    pub fn contains(&self, file: &AbsPath) -> bool {
        match self {
            Self::Everything => true,
            Self::Only(paths) => Path::ancestors(file).any(|path| paths.contains(path)),
        }
    }
}

/// One subject's findings in one state, by the file that they lie in.
pub type FindingsByFile = BTreeMap<AbsPath, FileFindings<Observed>>;

/// The findings in one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileFindings<T> {
    /// Of the text that the findings refer to.
    pub lines: LineHashes,
    pub findings: Vec<T>,
    /// Where blocks of conflict markers start.
    pub conflicts: Vec<u32>,
    /// The checker spoke and then went quiet, which proves nothing.
    pub is_unconfirmed: bool,
}

impl<T> Default for FileFindings<T> {
    fn default() -> Self {
        let (findings, conflicts) = (Vec::new(), Vec::new());
        Self { lines: LineHashes::default(), findings, conflicts, is_unconfirmed: false }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observed {
    pub finding: Finding,
    /// The project's CI fails on it. Otherwise it is advice, whatever its severity.
    pub fails_check: bool,
    /// See [`lsphook_model::finding::Source::meaning`].
    pub meaning: Option<String>,
}

/// Why a file has no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Excuse {
    /// The checker said nothing. It may yet.
    Silent,
    Skipped(String),
    /// It is part of nothing that this checker builds. Another may build it.
    Unbuilt(String),
}

/// What shows while a job still runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PartialResult {
    /// The changed files' own compilation units are done, with nothing new.
    EditIsClean,
    /// They are done, and have these findings.
    EditIsBroken(FindingsByFile),
    /// All errors so far.
    ErrorsSoFar(FindingsByFile),
}
