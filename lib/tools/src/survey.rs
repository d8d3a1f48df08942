//! What routing knows of the disk and the caller. It notes what it looked at, to see it change.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::programs;
use lsphook_plan::Plan;
use lsphook_workspace::config::{CheckerSpec, Config, Environment, read_text};
use lsphook_workspace::files::workspace::is_vast;
use lsphook_workspace::platform::Stamp;

type Version = (AbsPath, Option<Stamp>);

pub struct Survey {
    pub config: Arc<Config>,
    pub workspace: AbsPath,
    pub scratch: AbsPath,
    /// For what all work trees of the repository share.
    pub shared: AbsPath,
    /// For caches that all workspaces share.
    pub caches: AbsPath,
    pub environment: Arc<Environment>,
    pub plan: Arc<Plan>,
    /// For a checker and its program, why the project's own copy is not used.
    pub passed_over: RefCell<HashMap<(String, AbsPath), String>>,
    pub untrusted: RefCell<BTreeSet<AbsPath>>,
    /// Why a probe failed, by a hash of all that its outcome depends on.
    pub failed_probes: RefCell<HashMap<u64, String>>,
    watched: RefCell<HashMap<AbsPath, Option<Stamp>>>,
    listings: RefCell<HashMap<AbsPath, Arc<[String]>>>,
    documents: RefCell<HashMap<AbsPath, Arc<Value>>>,
    learned: RefCell<HashMap<Version, Arc<Value>>>,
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
            shared: scratch.join("shared"),
            caches: scratch.join("caches"),
            passed_over: RefCell::default(),
            learned: RefCell::default(),
            plan: Arc::default(),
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
        self.listing(folder).binary_search_by(|entry| entry.as_str().cmp(name)).is_ok()
    }

    /// A TOML, JSON, YAML or INI file. Null if it is missing or broken.
    pub fn document(&self, file: &AbsPath) -> Arc<Value> {
        let parse = || {
            let text = read_text(file).ok()?;
            match file.extension()?.to_str()? {
                "json" | "jsonc" => {
                    jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok()
                }
                "yaml" | "yml" => serde_saphyr::from_str(&text).ok(),
                "cfg" | "ini" => Some(ini(&text)),
                _ => toml::from_str(&text).ok(),
            }
        };
        let mut documents = self.documents.borrow_mut();
        documents
            .entry(file.clone())
            .or_insert_with(|| Arc::new(parse().unwrap_or_default()))
            .clone()
    }

    /// What `learn` makes of a large file, worked out once for each version of it.
    pub fn remember(&self, file: &AbsPath, learn: impl FnOnce() -> Value) -> Arc<Value> {
        let key = (file.clone(), self.watch(file));
        self.learned.borrow_mut().entry(key).or_insert_with(|| Arc::new(learn())).clone()
    }

    pub fn confines(&self, spec: &CheckerSpec) -> bool {
        self.config.confines && spec.rights.is_confined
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

fn ini(text: &str) -> Value {
    let (mut sections, mut section) = (Value::Object(Default::default()), "");
    for line in text.lines().map(str::trim) {
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            (section, sections[name]) = (name, Value::Object(Default::default()));
        } else if let Some((key, value)) = line.split_once('=') {
            sections[section][key.trim()] = value.trim().into();
        }
    }
    sections
}

/// Sorted.
pub fn list(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

/// The same in every run and every version.
pub fn stable_hash(value: &Value) -> u64 {
    xxhash_rust::xxh3::xxh3_64(value.to_string().as_bytes())
}
