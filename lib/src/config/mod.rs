//! The checked configuration. The rest of the code sees only this, never the files.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::finding::Severity;
use crate::path::AbsPath;

#[derive(Clone, Debug)]
pub struct Config {
    pub policy: Policy,
    pub broker: BrokerSettings,
    pub servers: Vec<Arc<ServerSpec>>,
}

impl Config {
    pub fn is_source(&self, _file: &Path) -> bool {
        todo!()
    }

    pub fn is_manifest(&self, _file: &Path) -> bool {
        todo!()
    }

    /// The protocol's name for the file's language.
    pub fn language_id(&self, _file: &Path) -> &str {
        todo!()
    }
}

/// A workspace's configuration, kept up to date with its files.
pub struct Loader {}

impl Loader {
    /// `user_file` stands in for the user's `config.toml`.
    pub fn new(_workspace: &AbsPath, _user_file: Option<AbsPath>) -> Self {
        todo!()
    }

    /// Loads again if a file or the trust has changed, and says whether the result differs.
    /// Costs a few `stat` calls otherwise.
    pub fn refresh(&mut self) -> bool {
        todo!()
    }

    /// The last good configuration.
    pub fn config(&self) -> &Arc<Config> {
        todo!()
    }

    /// What is wrong with the files or withheld for want of trust, one line each, with the remedy.
    pub fn problems(&self) -> &[String] {
        todo!()
    }
}

/// The user's `broker.runtime_dir`. Every hook calls this, so it must not load the server table.
pub fn runtime_dir(_user_file: Option<&Path>) -> Option<AbsPath> {
    None
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub min_severity: Severity,
    pub max_per_file: usize,
    pub max_per_report: usize,
    pub max_bytes: usize,
    pub quick_fixes: bool,
    pub report_reads: bool,
    /// Say nothing before the turn ends.
    pub end_of_turn_only: bool,
    pub stop_check: bool,
    pub write_budget: Duration,
    pub read_budget: Duration,
    pub stop_budget: Duration,
}

impl Policy {
    /// `file` is relative to the workspace.
    pub fn covers(&self, _file: &Path) -> bool {
        todo!()
    }

    /// The severity floor and the lists of sources and codes.
    pub fn admits(&self, _finding: &crate::finding::Finding) -> bool {
        todo!()
    }
}

#[derive(Clone, Debug)]
pub struct BrokerSettings {
    pub idle: Duration,
    pub server_idle: Duration,
    /// Across all workspaces.
    pub max_servers: usize,
    pub log_file: Option<AbsPath>,
    pub log_level: log::LevelFilter,
    pub max_log_bytes: u64,
    /// All private build folders together.
    pub max_build_bytes: u64,
}

/// How to know that a server's answer is final.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Pull, else a versioned push, else progress and a quiet period.
    Auto,
    Pull,
    Tsserver,
    Gopls,
    Clangd,
    /// Not a language server: `cargo check`.
    Cargo,
    /// Navigation only, once the server says that it is quiescent.
    RustAnalyzer,
}

#[derive(Clone, Debug)]
pub struct ServerSpec {
    pub name: String,
    pub strategy: Strategy,
    /// It gives true answers about files that are not open.
    pub checks_unopened: bool,
    /// It judges each file by itself, so a change has no dependents.
    pub single_file: bool,
    /// `Auto`: how long after an unversioned push no further one is expected.
    pub quiet: Duration,
    /// `Auto`: how long to wait for a server that may say nothing.
    pub silence: Duration,
    /// Codes that mean the same as another server's, each with the name they share.
    pub synonyms: BTreeMap<String, String>,
}

impl ServerSpec {
    pub fn handles(&self, _file: &Path) -> bool {
        todo!()
    }

    /// A change to this file can change any of the server's answers.
    pub fn is_manifest(&self, _file: &Path) -> bool {
        todo!()
    }

    /// Whether this is a syntax or import error, which can hide others.
    pub fn hides_others(&self, _source: &str, _code: &str, _message: &str) -> bool {
        todo!()
    }
}
