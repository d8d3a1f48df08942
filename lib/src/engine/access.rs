//! What a command needs from the engine: the workspace's files and their checkers, as of now.

use std::sync::Arc;

use anyhow::Result;

use crate::checker::Checker;
use crate::config::Config;
use crate::path::AbsPath;
use crate::routing::{Purpose, Unavailable};

pub struct Access {
    pub workspace: AbsPath,
}

/// Files, sorted by who can answer for them.
#[derive(Default)]
pub struct Routed {
    /// A file with several servers is in several groups, its main server's first.
    pub groups: Vec<(Arc<Checker>, Vec<AbsPath>)>,
    pub unavailable: Vec<(Unavailable, Vec<AbsPath>)>,
}

/// The workspace after every write that has finished.
pub struct Survey {
    pub config: Arc<Config>,
    /// The files of known languages that are not ignored, sorted.
    pub sources: Vec<AbsPath>,
    /// Why `sources` may lack some.
    pub gap: Option<String>,
}

impl Access {
    pub async fn survey(&self) -> Result<Survey> {
        todo!()
    }

    /// The checkers learn of every write that has finished. Paths must be canonical.
    pub async fn route(&self, _files: Vec<AbsPath>, _purpose: Purpose) -> Result<Routed> {
        todo!()
    }
}
