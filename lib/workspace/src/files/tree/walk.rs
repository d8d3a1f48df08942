//! Finds the paths that may have changed: from the watcher, or else by listing every folder.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fs;
use std::io::ErrorKind;

use lsphook_model::limits;
use lsphook_model::path::AbsPath;

use super::rules::{self, RULE_FILE, Rules};
use crate::files::workspace::{is_vast, is_work_tree};
use crate::platform::{Hints, Stamp, WatchId, Watcher};

pub struct Folders {
    root: AbsPath,
    /// Our own files, should they lie inside the workspace.
    private: AbsPath,
    known: BTreeMap<AbsPath, Folder>,
    ignored_count: usize,
    watcher: Option<Watcher>,
    hints: Option<Hints>,
    watched: HashMap<WatchId, AbsPath>,
    /// The watches of folders that are being listed anew. Most will be taken up again, and ending
    /// them all would flood the watcher with word of that.
    released: HashSet<WatchId>,
    /// Files that are not ignored, whatever the rules say.
    pub tracked: BTreeSet<AbsPath>,
    /// Each link that leads to another place in the workspace.
    pub links: BTreeMap<AbsPath, AbsPath>,
    /// Ignored folders wait at the back.
    queue: VecDeque<AbsPath>,
    /// Why some of the workspace is not followed.
    pub gap: Option<String>,
    /// The work trees inside this one that are not ignored. Some may be gone by now.
    pub nested: BTreeSet<AbsPath>,
}

struct Folder {
    rules: Rules,
    ignored: bool,
    watch: Option<WatchId>,
    stamp: Option<Stamp>,
}

/// What the watcher has seen.
#[derive(Default)]
pub struct Stirred {
    pub files: BTreeSet<AbsPath>,
    pub folders: BTreeSet<AbsPath>,
    /// Folders whose ignore rules changed.
    pub reruled: BTreeSet<AbsPath>,
}

impl Folders {
    pub fn new(root: AbsPath, private: AbsPath, watch: bool) -> Self {
        Self {
            hints: if watch && !is_vast(&root) { Hints::new(&root) } else { None },
            root,
            private,
            known: BTreeMap::new(),
            ignored_count: 0,
            watcher: watch.then(Watcher::new).flatten(),
            watched: HashMap::new(),
            released: HashSet::new(),
            tracked: BTreeSet::new(),
            links: BTreeMap::new(),
            queue: VecDeque::new(),
            gap: None,
            nested: BTreeSet::new(),
        }
    }

    pub fn is_watching(&self) -> bool {
        self.watcher.is_some()
    }

    pub fn len(&self) -> usize {
        self.known.len()
    }

    /// `None` for a path in a folder that is not followed.
    pub fn is_ignored(&self, path: &AbsPath, is_folder: bool) -> Option<bool> {
        let parent = self.known.get(std::path::Path::parent(path)?)?;
        Some(
            (parent.ignored || parent.rules.ignores(path, is_folder))
                && !self.tracked.contains(path),
        )
    }

    pub fn note_link(&mut self, path: &AbsPath, is_link: bool) {
        match is_link.then(|| path.canonical()).filter(|target| target.starts_with(&self.root)) {
            Some(target) => self.links.insert(path.clone(), target),
            None => self.links.remove(path),
        };
    }

    /// The files, and the folders that are not followed, in each folder that has changed since it
    /// was last listed.
    pub fn unheard_children(&mut self) -> Vec<AbsPath> {
        let mut children = Vec::new();
        for (path, folder) in self.known.iter_mut().filter(|(_, folder)| !folder.ignored) {
            let stamp = Stamp::at(path);
            if std::mem::replace(&mut folder.stamp, stamp) != stamp {
                children.extend(
                    fs::read_dir(path)
                        .into_iter()
                        .flatten()
                        .flatten()
                        .map(|entry| path.join(entry.file_name())),
                );
            }
        }
        children.retain(|child| !self.known.contains_key(child));
        children
    }

    /// `None` when the watcher cannot tell, and everything must be listed.
    pub fn stirred(&mut self) -> Option<Stirred> {
        let mut stirred = Stirred::default();
        let whole = self.watcher.as_ref()?.drain(|id, name, is_folder| {
            let Some(folder) = self.watched.get(&id) else { return };
            if is_folder {
                stirred.folders.insert(folder.join(name));
            } else if name == RULE_FILE {
                stirred.reruled.insert(folder.clone());
            } else {
                stirred.files.insert(folder.join(name));
            }
        });
        whole.then_some(stirred)
    }

    /// What has been heard of without a watcher, which need not be all that has changed.
    pub fn hinted(&self) -> Stirred {
        self.sort_hints(self.hints.as_ref().map(Hints::take).unwrap_or_default())
    }

    /// A hint does not say whether it names a file or a folder, nor what has happened to it.
    fn sort_hints(&self, paths: BTreeSet<AbsPath>) -> Stirred {
        let mut stirred = Stirred::default();
        for path in paths {
            let Some(parent) = path.parent().filter(|parent| self.known.contains_key(parent))
            else {
                continue;
            };
            let is_folder = path.is_dir() && !path.is_symlink();
            if is_folder != self.known.contains_key(&path) {
                stirred.folders.insert(path);
            } else if path.ends_with(RULE_FILE) {
                stirred.reruled.insert(parent);
            } else if !is_folder {
                stirred.files.insert(path);
            }
        }
        stirred
    }

    /// Forgets the folder and all within it, and queues it to be listed anew.
    pub fn revisit(&mut self, folder: &AbsPath) {
        let within = self.known.range(folder.clone()..).map(|(path, _)| path);
        let within: Vec<_> = within.take_while(|path| path.starts_with(folder)).cloned().collect();
        for path in within {
            let Some(old) = self.known.remove(&path) else { continue };
            self.ignored_count -= usize::from(old.ignored);
            // A folder that was moved keeps its watch, which may be serving the new name by now.
            if let Some(id) = old.watch.filter(|id| self.watched.get(id) == Some(&path)) {
                self.watched.remove(&id);
                self.released.insert(id);
            }
        }
        self.queue.push_front(folder.clone());
    }

    /// Lists one queued folder and gives its files. `None` when the queue is empty.
    pub fn list_next(&mut self, files_known: usize) -> Option<Vec<AbsPath>> {
        let Some(path) = self.queue.pop_front() else {
            let unused = self.released.drain().filter(|id| !self.watched.contains_key(id));
            for id in unused {
                if let Some(watcher) = &self.watcher {
                    watcher.remove(id);
                }
            }
            return None;
        };
        Some(self.list(path, files_known).unwrap_or_default())
    }

    fn list(&mut self, path: AbsPath, files_known: usize) -> Option<Vec<AbsPath>> {
        let is_root = path == self.root;
        let ignored = !is_root && self.is_ignored(&path, true)?;
        if (!is_root && rules::has_foreign_name(&path))
            || path == self.private
            || self.known.contains_key(&path)
        {
            return None;
        }
        let holds_tracked = || {
            self.tracked
                .range(path.clone()..)
                .next()
                .is_some_and(|tracked| tracked.starts_with(&path))
        };
        if ignored && self.ignored_count >= limits::IGNORED_FOLDERS && !holds_tracked() {
            return None;
        }
        if files_known + self.known.len() >= limits::TREE_ENTRIES {
            self.gap =
                Some(format!("the workspace has over {} files and folders", limits::TREE_ENTRIES));
            return None;
        }
        if path.relative_to(&self.root).components().count() > limits::TREE_DEPTH {
            self.gap = Some(format!("folders are nested over {} deep", limits::TREE_DEPTH));
            return None;
        }
        // Watched before it is listed, so that no file can slip in between.
        let (watch, stamp) = (self.watch(&path), Stamp::at(&path));
        let entries = fs::read_dir(&path).ok()?.flatten().take(limits::TREE_ENTRIES);
        let entries: Vec<_> = entries
            .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?)))
            .collect();
        if !is_root && rules::is_foreign(&path, entries.iter().map(|(name, _)| name)) {
            if let Some((id, watcher)) = watch.zip(self.watcher.as_ref()) {
                watcher.remove(id);
            }
            self.nested.extend((!ignored && is_work_tree(&path)).then_some(path));
            return None;
        }
        let outer = match path.parent().filter(|_| !is_root) {
            Some(parent) => self.known.get(&parent)?.rules.clone(),
            None => Rules::above(&path),
        };
        let has_rules = entries.iter().any(|(name, _)| name == RULE_FILE);
        let rules = if has_rules { outer.within(&path) } else { outer };
        let mut files = Vec::new();
        for (name, kind) in entries {
            let child = path.join(name);
            if kind.is_file() || kind.is_symlink() {
                files.push(child);
            } else if kind.is_dir() && (ignored || rules.ignores(&child, true)) {
                self.queue.push_back(child);
            } else if kind.is_dir() {
                self.queue.push_front(child);
            }
        }
        self.ignored_count += usize::from(ignored);
        self.watched.extend(watch.map(|id| (id, path.clone())));
        self.known.insert(path, Folder { rules, ignored, watch, stamp });
        Some(files)
    }

    fn watch(&mut self, folder: &AbsPath) -> Option<WatchId> {
        match self.watcher.as_ref()?.add(folder) {
            Ok(id) => return Some(id),
            Err(error)
                if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::OutOfMemory) =>
            {
                log::warn!("the system has no more watches, so the tree is walked from now on");
                self.watcher = None;
                self.watched.clear();
            }
            Err(_) => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_name_the_files_to_examine_and_the_folders_that_came_or_went() {
        let temporary = tempfile::tempdir().unwrap();
        let root = AbsPath::new(temporary.path()).unwrap().canonical();
        for folder in ["kept", "gone", ".git"] {
            fs::create_dir(root.join(folder)).unwrap();
        }
        let mut folders = Folders::new(root.clone(), root.join("private"), false);
        folders.revisit(&root);
        while folders.list_next(0).is_some() {}
        fs::remove_dir(root.join("gone")).unwrap();
        fs::create_dir(root.join("new")).unwrap();

        let paths = |names: &[&str]| names.iter().map(|name| root.join(name)).collect();
        let heard =
            ["kept", "kept/a.py", "kept/.gitignore", "gone", "new", "new/b.py", ".git/index"];
        let stirred = folders.sort_hints(paths(&heard));
        assert_eq!(stirred.files, paths(&["kept/a.py"]));
        assert_eq!(stirred.folders, paths(&["gone", "new"]));
        assert_eq!(stirred.reruled, paths(&["kept"]));
    }
}
