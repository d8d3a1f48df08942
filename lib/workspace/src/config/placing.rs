//! What routing has found out about one launch, beyond what its public fields hold.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use lsphook_model::path::AbsPath;
use serde::Serialize;

use crate::platform::Confinement;

#[derive(Clone, Debug, Default)]
pub struct Placing {
    pub folders: Option<Folders>,
    /// The real workspace, for a launch in a private copy of it.
    pub original: Option<AbsPath>,
    /// Folders outside its root whose files it reads too.
    pub reach: Vec<AbsPath>,
    /// What the project's scripts run it on, if they say.
    pub paths: BTreeSet<AbsPath>,
    pub selection: Option<Selection>,
    /// Why a check applies, for people.
    pub reason: String,
    /// What is amiss, though it can run.
    pub remarks: Vec<String>,
    /// The names of the caller's secrets, which it does not get.
    pub withheld: Vec<String>,
    /// What it may do, less the programs' own folders, if it is confined.
    pub confinement: Option<Confinement>,
    /// The same with those folders, which take some finding.
    pub whole_confinement: Arc<OnceLock<Confinement>>,
}

/// The files that pre-commit gives a hook, by regular expressions for their paths from `top`.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Selection {
    pub top: AbsPath,
    pub wanted: Vec<String>,
    pub unwanted: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Folders {
    pub workspace: AbsPath,
    /// For it to write in.
    pub private: AbsPath,
    pub build: AbsPath,
    /// For us to write in, and for it to read.
    pub notes: AbsPath,
    /// The same in all work trees of a repository. It is out of the checker's reach.
    pub shared: AbsPath,
}
