//! What counts as one workspace, and where its broker keeps things. Nothing goes in the project.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use lsphook_model::path::AbsPath;

pub use crate::repository::is_work_tree;
use crate::{config, platform};

/// Marks the top of a project that is not under git, for a file outside the session's folder.
const PROJECT_MARKERS: &[&str] = &[
    ".lsphook.toml",
    "Cargo.toml",
    "compile_commands.json",
    "go.mod",
    "package.json",
    "pyproject.toml",
    "tsconfig.json",
];

/// The folder that holds all of this user's runtime state.
#[derive(Clone, Debug)]
pub struct Runtime {
    pub dir: AbsPath,
    /// The configuration file that stands in for the user's own.
    pub config_file: Option<AbsPath>,
}

impl Runtime {
    /// Depends on no variable that differs between a harness's hooks and its shell.
    pub fn locate(config_file: Option<AbsPath>) -> Self {
        let from_variable = |name| std::env::var_os(name).and_then(AbsPath::new);
        let config_file = config_file.or_else(|| from_variable("LSPHOOK_CONFIG"));
        let cache = || AbsPath::new(Xdg::new().ok()?.cache_dir());
        let dir = from_variable("LSPHOOK_RUNTIME_DIR")
            .or_else(|| config::runtime_dir(config_file.as_deref()))
            .or_else(cache)
            .map(|base| base.join("lsphook"))
            .filter(|dir| platform::ensure_private_dir(dir).is_ok())
            .unwrap_or_else(platform::spare_folder);
        Self { dir, config_file }
    }

    /// The git work tree that holds `folder`, else the folder itself.
    pub fn workspace_of_session(&self, folder: &AbsPath) -> Workspace {
        let folder = folder.canonical();
        self.workspace(work_tree(&folder).unwrap_or(folder))
    }

    /// For a command, which may run in a subfolder of a session that is not under git.
    pub fn workspace_of_command(&self, cwd: &AbsPath) -> Workspace {
        let cwd = cwd.canonical();
        let served = || {
            let mut above = cwd.ancestors().map(|folder| self.workspace(folder));
            above.find(|workspace| workspace.socket().exists() && workspace.may_crawl())
        };
        match work_tree(&cwd) {
            Some(root) => self.workspace(root),
            None => served().unwrap_or_else(|| self.workspace(cwd)),
        }
    }

    /// `file` must be canonical.
    pub fn workspace_of_file(&self, file: &AbsPath, session: &Workspace) -> Workspace {
        let folder =
            if file.is_dir() { file.clone() } else { file.parent().unwrap_or(file.clone()) };
        if let Some(root) = work_tree(&folder) {
            return self.workspace(root);
        }
        if file.starts_with(&session.root) && session.may_crawl() {
            return session.clone();
        }
        let marked = |dir: &AbsPath| PROJECT_MARKERS.iter().any(|name| dir.join(name).exists());
        match folder.ancestors().take_while(|dir| !is_vast(dir)).filter(marked).last() {
            Some(root) => self.workspace(root),
            None if file.starts_with(&session.root) => session.clone(),
            None => self.workspace(folder),
        }
    }

    pub fn workspace(&self, root: AbsPath) -> Workspace {
        let mut key = root.as_os_str().as_encoded_bytes().to_vec();
        for part in [Some(&self.dir), self.config_file.as_ref()].into_iter().flatten() {
            key.extend(part.as_os_str().as_encoded_bytes());
        }
        let name = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&key));
        Workspace { root, dir: self.dir.join(&name), name, runtime: self.clone() }
    }

    /// Every workspace that has had a broker.
    pub fn workspaces(&self) -> Vec<Workspace> {
        let entries = fs::read_dir(&self.dir)
            .ok()
            .filter(|_| self.is_private())
            .into_iter()
            .flatten()
            .flatten();
        entries
            .filter_map(|entry| {
                let name = entry.file_name().into_string().ok()?;
                // The user may keep folders of their own here.
                u64::from_str_radix(&name, 16).ok().filter(|_| name.len() == 16)?;
                let dir = self.dir.join(&name);
                let root = AbsPath::new(platform::os_string(fs::read(dir.join("root")).ok()?))?;
                Some(Workspace { root, dir, name, runtime: self.clone() })
            })
            .collect()
    }

    /// The folder of last resort is in `/tmp`, where another user may have made it first.
    pub fn is_private(&self) -> bool {
        platform::ensure_private_dir(&self.dir).is_ok()
    }

    /// Holds one file per harness, touched whenever one of its hooks fires.
    pub fn fired_dir(&self) -> AbsPath {
        self.dir.join("fired")
    }

    /// For what the work trees of one repository share.
    pub fn repositories_dir(&self) -> AbsPath {
        self.dir.join("repositories")
    }

    /// For the caches of confined toolchains.
    pub fn caches_dir(&self) -> AbsPath {
        self.dir.join("caches")
    }

    /// What housekeeping is about to delete.
    pub fn trash_dir(&self) -> AbsPath {
        self.dir.join(".discarded-state")
    }

    /// Where hooks record their own failures.
    pub fn hook_log(&self) -> AbsPath {
        self.dir.join("hooks.log")
    }
}

#[derive(Clone, Debug)]
pub struct Workspace {
    pub root: AbsPath,
    /// The broker's private folder.
    pub dir: AbsPath,
    pub runtime: Runtime,
    name: String,
}

impl Workspace {
    pub fn socket(&self) -> AbsPath {
        let beside = self.dir.join("socket");
        if beside.as_os_str().len() < platform::SOCKET_PATH_BYTES {
            beside
        } else {
            platform::spare_folder().join(&self.name)
        }
    }

    /// For a process that may write only in the project and in `/tmp`.
    pub fn spare_dir(&self) -> AbsPath {
        platform::spare_folder().join(format!("{}.d", self.name))
    }

    /// The broker holds it.
    pub fn lock_file(&self) -> AbsPath {
        self.dir.join("lock")
    }

    /// The process id of the broker that last took the lock.
    pub fn lock_holder(&self) -> Option<u32> {
        fs::read_to_string(platform::lock_holder_file(&self.lock_file())).ok()?.parse().ok()
    }

    /// A broker can serve without this, as it must on a full disk.
    pub fn note_lock_holder(&self) {
        let file = platform::lock_holder_file(&self.lock_file());
        let opened = platform::private_file().truncate(true).open(file);
        let _ =
            opened.and_then(|mut file| file.write_all(std::process::id().to_string().as_bytes()));
    }

    /// No broker starts while the result is kept.
    pub fn lock_if_unserved(&self) -> Option<File> {
        let lock = platform::private_file().open(self.lock_file()).ok()?;
        lock.try_lock().is_ok().then_some(lock)
    }

    /// Whoever listens on the socket without holding the lock is no broker.
    pub fn is_surely_unserved(&self) -> bool {
        match File::open(self.lock_file()) {
            Ok(lock) => lock.try_lock_shared().is_ok(),
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }

    /// Left by a client that got no answer, and removed by a broker that gives answers.
    pub fn unanswered_file(&self) -> AbsPath {
        self.dir.join("unanswered")
    }

    pub fn log_file(&self) -> AbsPath {
        self.dir.join("broker.log")
    }

    pub fn reports_file(&self) -> AbsPath {
        self.dir.join("reports.log")
    }

    /// Hooks say nothing while this file exists.
    pub fn mute_file(&self) -> AbsPath {
        self.dir.join("muted")
    }

    /// For what servers must not write into the project.
    pub fn scratch_dir(&self) -> AbsPath {
        self.dir.join("scratch")
    }

    pub fn may_crawl(&self) -> bool {
        !is_vast(&self.root)
    }

    pub fn create_dirs(&self) -> Result<()> {
        let socket_dir = self.socket().parent();
        for dir in
            [Some(&self.runtime.dir), Some(&self.dir), socket_dir.as_ref()].into_iter().flatten()
        {
            platform::ensure_private_dir(dir).with_context(|| format!("cannot use {dir}"))?;
        }
        // A broker can serve without this, as it must on a full disk.
        let root = self.root.as_os_str().as_encoded_bytes();
        let file = platform::private_file().open(self.dir.join("root"));
        let _ = file.and_then(|mut file| file.write_all(root));
        Ok(())
    }
}

/// A home folder, one above it that is no repository, or a shared temporary folder.
pub fn is_vast(folder: &AbsPath) -> bool {
    let home = std::env::home_dir().and_then(AbsPath::new).map(|home| home.canonical());
    home.is_some_and(|home| home == *folder || (home.starts_with(folder) && !is_work_tree(folder)))
        || platform::is_shared_folder(folder)
}

/// A repository of dotfiles in the home folder does not make the whole home one workspace.
fn work_tree(folder: &AbsPath) -> Option<AbsPath> {
    folder.ancestors().find(|dir| is_work_tree(dir)).filter(|root| !is_vast(root))
}
