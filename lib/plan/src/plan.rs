//! The plan as plain data. Paths are relative to the workspace's top, unless their type says otherwise.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::inputs::Inputs;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub start: Start,
    /// Within a job, in the order in which CI runs them.
    pub commands: Vec<Command>,
    pub skipped: Vec<Skipped>,
    /// What the plan was found from.
    pub inputs: Inputs,
}

/// Where the plan comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    /// The jobs and git hooks that gate a change.
    Ci,
    /// Tasks with the usual names, such as `lint`, in a project that has no CI.
    Tasks,
    /// Neither exists, so the tools' own configuration decides.
    #[default]
    Configuration,
    /// Scripts may not run, since nothing can be confined and there is no trust.
    Untrusted,
    /// There is no bash to expand scripts with, so the tools' own configuration decides.
    NoShell,
}

/// One call of a program, with scripts and launchers such as `npm run` and `uv run` taken off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub role: Role,
    /// The program and its arguments, as in `["ruff", "check", "src"]`.
    pub words: Vec<String>,
    pub folder: PathBuf,
    /// The variables that CI sets. `${workspace}` stands for the top folder, here and in `words`.
    pub env: BTreeMap<String, String>,
    /// The `bin` folder of the command's own environment, such as a pre-commit hook's.
    pub programs: Option<AbsPath>,
    /// CI gives the command an environment of its own that is missing here. This installs it.
    pub install: Option<String>,
    /// For a git hook: which files are added to `words`.
    pub files: Option<FileFilter>,
    pub fails_by: FailsBy,
    /// Commands with the same number share a checkout in CI, so each sees what the earlier ones wrote.
    pub job: usize,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// A tool that the caller knows, such as a type checker, a linter, a formatter or a compiler.
    Check,
    /// It generates or builds files, and a check follows it in its job.
    Build,
}

/// How a command fails its step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailsBy {
    Status,
    /// Also by printing anything, as in `test -z "$(gofmt -l .)"`.
    Output,
    /// Also by changing a file, as a hook does, or a formatter before `git diff --exit-code`.
    Changes,
}

/// The files that a git hook is given. The patterns match paths from the top, whatever the folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileFilter {
    /// Regular expressions that a path must all match.
    pub include: Vec<String>,
    /// Regular expressions that a path must not match.
    pub exclude: Vec<String>,
}

/// A step that is not run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub kind: SkipKind,
    /// The command line or the action, as a person would run or look for it.
    pub step: String,
    pub reason: String,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipKind {
    /// It may be a static check that gates a change, so the agent is told to run it.
    Static,
    /// A file or an expression could not be read, so a static check may be missing.
    Unreadable,
    Test,
    /// It installs, uploads or deploys, or builds what no check reads.
    Other,
    /// It cannot fail a change, as with a schedule or `continue-on-error`.
    NoGate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub file: PathBuf,
    pub line: u32,
}
