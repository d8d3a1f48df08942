//! What routing knows of the disk and the caller. It notes what it looked at, to see it change.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::programs;
use crate::config::{Config, Environment, read_text};
use crate::files::workspace::is_vast;
use crate::platform::Stamp;

pub(super) struct Survey {
    pub config: Arc<Config>,
    pub workspace: AbsPath,
    pub scratch: AbsPath,
    pub environment: Arc<Environment>,
    pub untrusted: RefCell<BTreeSet<AbsPath>>,
    /// Why a probe failed, by a hash of all that its outcome depends on.
    pub failed_probes: RefCell<HashMap<u64, String>>,
    watched: RefCell<HashMap<AbsPath, Option<Stamp>>>,
    listings: RefCell<HashMap<AbsPath, Arc<[String]>>>,
    documents: RefCell<HashMap<AbsPath, Arc<Value>>>,
    search_path: OnceCell<Vec<AbsPath>>,
}

impl Survey {
    pub fn new(
        config: Arc<Config>,
        workspace: AbsPath,
        scratch: AbsPath,
        environment: Arc<Environment>,
    ) -> Self {
        Self {
            config,
            workspace,
            scratch,
            environment,
            untrusted: RefCell::default(),
            failed_probes: RefCell::default(),
            watched: RefCell::default(),
            listings: RefCell::default(),
            documents: RefCell::default(),
            search_path: OnceCell::new(),
        }
    }

    /// The path's stamp now. Any later change to it outdates the survey.
    pub fn watch(&self, path: &AbsPath) -> Option<Stamp> {
        *self.watched.borrow_mut().entry(path.clone()).or_insert_with(|| Stamp::at(path))
    }

    pub fn is_outdated(&self) -> bool {
        self.watched.borrow().iter().any(|(path, stamp)| Stamp::at(path) != *stamp)
    }

    pub fn forget(&mut self) {
        self.watched.get_mut().clear();
        self.listings.get_mut().clear();
        self.documents.get_mut().clear();
        self.untrusted.get_mut().clear();
        self.search_path.take();
    }

    /// The names in a folder, which is watched from now on.
    pub fn listing(&self, folder: &AbsPath) -> Arc<[String]> {
        self.watch(folder);
        let mut listings = self.listings.borrow_mut();
        listings.entry(folder.clone()).or_insert_with(|| list(folder).into()).clone()
    }

    pub fn has(&self, folder: &AbsPath, name: &str) -> bool {
        self.listing(folder).binary_search_by(|it| it.as_str().cmp(name)).is_ok()
    }

    /// A TOML or JSON file. Null if it is missing or broken.
    pub fn document(&self, file: &AbsPath) -> Arc<Value> {
        let parse = || {
            let text = read_text(file).ok()?;
            match file.extension().is_some_and(|it| it == "json") {
                true => serde_json::from_str(&text).ok(),
                false => toml::from_str(&text).ok(),
            }
        };
        let mut documents = self.documents.borrow_mut();
        documents
            .entry(file.clone())
            .or_insert_with(|| Arc::new(parse().unwrap_or_default()))
            .clone()
    }

    /// `folder` and those above it, as far as the workspace.
    pub fn upwards(&self, folder: &AbsPath) -> impl Iterator<Item = AbsPath> + use<> {
        let top =
            if folder.starts_with(&self.workspace) { &self.workspace } else { folder }.clone();
        folder.ancestors().take_while(move |above| above.starts_with(&top))
    }

    /// The workspace, if it holds `folder` and a server may read all of it.
    pub fn crawlable_workspace(&self, folder: &AbsPath) -> Option<AbsPath> {
        (folder.starts_with(&self.workspace) && self.may_crawl(&self.workspace))
            .then(|| self.workspace.clone())
    }

    /// The root for files in no project.
    pub fn default_root(&self, folder: &AbsPath) -> AbsPath {
        self.crawlable_workspace(folder).unwrap_or_else(|| folder.clone())
    }

    pub fn may_crawl(&self, folder: &AbsPath) -> bool {
        !is_vast(folder)
    }

    /// Whether the agent could have put this there: it lies in the workspace, or leads into it.
    pub fn is_in_workspace(&self, path: &AbsPath) -> bool {
        let real_folder = path.parent().map(|folder| folder.canonical());
        path.starts_with(&self.workspace)
            || path.canonical().starts_with(&self.workspace)
            || real_folder.is_some_and(|folder| folder.starts_with(&self.workspace))
    }

    /// Where the user's programs are: the caller's PATH, then the usual install folders.
    pub fn search_path(&self) -> &[AbsPath] {
        self.search_path.get_or_init(|| programs::search_path(self))
    }

    pub fn path_variable(&self, name: &str) -> Option<AbsPath> {
        AbsPath::new(self.environment.get(name)?)
    }

    pub fn in_home(&self, path: &str) -> Option<AbsPath> {
        Some(self.path_variable("HOME")?.join(path))
    }

    /// The folder that a variable names, else its usual place in the home folder.
    pub fn folder_of(&self, variable: &str, usual: &str) -> Option<AbsPath> {
        self.path_variable(variable).or_else(|| self.in_home(usual))
    }
}

/// Sorted.
pub(super) fn list(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

/// The same in every run and every version.
pub(super) fn stable_hash(value: &Value) -> u64 {
    xxhash_rust::xxh3::xxh3_64(value.to_string().as_bytes())
}
