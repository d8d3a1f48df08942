//! Which servers a file gets, in which root and with which toolchain. Knows no protocol.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::config::{Config, ServerSpec};
use crate::environment::Environment;
use crate::path::AbsPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Diagnostics,
    Navigation,
}

#[derive(Clone, Debug)]
pub enum Route {
    Ready(Arc<Launch>),
    Unavailable(Unavailable),
}

/// Why a file of a known language gets no server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    pub server: String,
    /// The cause and its remedy in one line that names no source file, since it is told once.
    pub reason: String,
}

/// All that it takes to start one server.
#[derive(Clone, Debug)]
pub struct Launch {
    pub spec: Arc<ServerSpec>,
    pub root: AbsPath,
    /// Equal for callers who can share a server: it covers the server's name, root and program,
    /// and the caller's toolchain variables. It is stable from one run of the broker to the next.
    pub identity: u64,
    /// Changes when a running server of this identity must be replaced, as for new settings or a
    /// project's new interpreter.
    pub revision: u64,
    pub program: AbsPath,
    pub args: Vec<String>,
    /// The whole environment.
    pub env: BTreeMap<String, String>,
    /// Answers `workspace/configuration`.
    pub settings: Value,
    pub initialization_options: Value,
    /// Folders that packages get installed into, and files outside the followed tree that the
    /// server depends on. They need not exist yet.
    pub dependencies: Vec<AbsPath>,
    /// The interpreter, compiler or compile flags in use, for people.
    pub toolchain: Option<String>,
}

/// Routes the files of one workspace for one environment. It caches: make a new one when a
/// manifest, a dependency or the configuration changes.
pub struct Router {}

impl Router {
    /// `scratch` is a private folder for what servers must not write into the project.
    pub fn new(
        _config: Arc<Config>,
        _workspace: AbsPath,
        _scratch: AbsPath,
        _environment: Arc<Environment>,
    ) -> Self {
        todo!()
    }

    /// Empty for a file of no known language. For navigation, the main server comes first.
    /// The file need not exist.
    pub fn route(&mut self, _file: &AbsPath, _purpose: Purpose) -> Vec<Route> {
        todo!()
    }

    /// Forgets the routes that installing a program or making a virtualenv has outdated, and says
    /// whether there were any. Called once per hook, so it costs a few `stat` calls.
    pub fn refresh(&mut self) -> bool {
        todo!()
    }

    /// The user's own command for the file's main server, as with `--server-cmd`.
    pub fn with_command(&mut self, _file: &AbsPath, _command: &[String]) -> Route {
        todo!()
    }
}
