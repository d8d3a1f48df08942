//! What a plan was found from, so that it is found again only when that changes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use lsphook_model::path::AbsPath;
use lsphook_workspace::config::read_text;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Paths in the workspace are relative, and others absolute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// The hash of each file that was read.
    contents: BTreeMap<PathBuf, u64>,
    /// Whether each path that was looked for was there.
    presence: BTreeMap<PathBuf, bool>,
    /// Folders of the workspace that were listed.
    listed: BTreeSet<PathBuf>,
    /// Whether all folders were listed, as by `git ls-files`.
    all_listed: bool,
    /// The hash of the names in the listed folders, without those that git ignores.
    names: u64,
    /// The hash of the names in each folder that holds tools' environments.
    stores: BTreeMap<PathBuf, u64>,
    /// An input changed while the plan was being found, so its hash may be newer than the plan.
    was_overtaken: bool,
    /// A step ran out of time, so another try may find more.
    pub timed_out: bool,
}

impl Inputs {
    pub fn is_current(&self, workspace: &AbsPath) -> bool {
        !self.was_overtaken
            && self.contents.iter().all(|(path, hash)| content_hash(&workspace.join(path)) == *hash)
            && self.presence.iter().all(|(path, was)| workspace.join(path).exists() == *was)
            && self.stores.iter().all(|(path, hash)| store_hash(&workspace.join(path)) == *hash)
            && self.names_hash(workspace) == self.names
    }

    /// Whether a change to `path` may outdate the plan. [`Self::is_current`] then tells for sure.
    pub fn depends_on(&self, workspace: &AbsPath, path: &AbsPath, came_or_went: bool) -> bool {
        let path = path.relative_to(workspace);
        if self.contents.contains_key(path) {
            return true;
        }
        if !came_or_went {
            return false;
        }
        // A file may bring its folders with it.
        let is_in_listed = path.ancestors().skip(1).any(|folder| self.listed.contains(folder));
        self.all_listed
            || is_in_listed
            || self.stores.keys().any(|store| path.starts_with(store))
            || self.contents.keys().any(|file| file.starts_with(path))
            || self.presence.keys().any(|other| other.starts_with(path) || path.starts_with(other))
    }

    pub(crate) fn note_content(&mut self, workspace: &AbsPath, path: &Path) {
        if !self.contents.contains_key(path) {
            self.contents.insert(path.to_owned(), content_hash(&workspace.join(path)));
        }
    }

    pub(crate) fn note_presence(&mut self, path: &Path, is_there: bool) {
        self.presence.insert(path.to_owned(), is_there);
    }

    pub(crate) fn note_listing(&mut self, folder: &Path) {
        self.listed.insert(folder.to_owned());
    }

    pub(crate) fn note_all_listed(&mut self) {
        self.all_listed = true;
    }

    pub(crate) fn note_store(&mut self, folder: &Path) {
        self.stores.insert(folder.to_owned(), store_hash(folder));
    }

    /// Call once, after the last listing is noted.
    pub(crate) fn seal(&mut self, workspace: &AbsPath, started: SystemTime) {
        self.names = self.names_hash(workspace);
        let mut paths: Vec<PathBuf> = self.contents.keys().chain(&self.listed).cloned().collect();
        if self.all_listed {
            let folders = walk(workspace, None).into_iter().filter(|entry| entry.path().is_dir());
            paths.extend(folders.map(ignore::DirEntry::into_path));
            paths.push(PathBuf::new());
        }
        let meanwhile = started..=SystemTime::now();
        let modified = |path: &PathBuf| fs::metadata(workspace.join(path)).ok()?.modified().ok();
        self.was_overtaken =
            paths.iter().filter_map(modified).any(|time| meanwhile.contains(&time));
    }

    fn names_hash(&self, workspace: &AbsPath) -> u64 {
        let mut names = Vec::new();
        if self.all_listed {
            names.extend(walk(workspace, None));
        } else {
            for folder in &self.listed {
                names.extend(walk(&workspace.join(folder), Some(1)));
            }
        }
        let relative = names.iter().filter_map(|entry| entry.path().strip_prefix(workspace).ok());
        hash_of_names(relative)
    }
}

/// The files and folders below `folder` that git does not ignore, sorted by name.
pub(crate) fn walk(folder: &Path, depth: Option<usize>) -> Vec<ignore::DirEntry> {
    let is_own = |entry: &ignore::DirEntry| {
        let is_environment = entry.file_type().is_some_and(|kind| kind.is_dir())
            && entry.path().join("pyvenv.cfg").exists();
        let is_foreign = [".git", ".jj", "node_modules", "__pycache__"]
            .iter()
            .any(|name| entry.file_name() == *name);
        !is_environment && !is_foreign && !has_pipe_for_rules(entry.path())
    };
    let mut builder = ignore::WalkBuilder::new(folder);
    builder.hidden(false).ignore(false).git_global(false).max_depth(depth);
    builder.git_ignore(!folder.ancestors().any(has_pipe_for_rules));
    builder.require_git(folder.ancestors().any(|above| above.join(".git").exists()));
    builder.filter_entry(is_own).sort_by_file_name(Ord::cmp);
    builder.build().flatten().filter(|entry| entry.depth() > 0).collect()
}

/// The walker would wait forever to open a `.gitignore` that is no regular file.
fn has_pipe_for_rules(folder: &Path) -> bool {
    fs::metadata(folder.join(".gitignore")).is_ok_and(|rules| !rules.is_file() && !rules.is_dir())
}

/// Zero for a file that is missing or cannot be read.
fn content_hash(file: &Path) -> u64 {
    read_text(file).map_or(0, |text| xxh3_64(text.as_bytes()))
}

fn store_hash(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names: BTreeSet<PathBuf> = entries.map(|entry| entry.file_name().into()).collect();
    hash_of_names(names.iter().map(PathBuf::as_path))
}

fn hash_of_names<'a>(names: impl Iterator<Item = &'a Path>) -> u64 {
    let mut bytes = Vec::new();
    for name in names {
        bytes.extend(name.as_os_str().as_encoded_bytes());
        bytes.push(0);
    }
    if bytes.is_empty() { 0 } else { xxh3_64(&bytes) }
}
