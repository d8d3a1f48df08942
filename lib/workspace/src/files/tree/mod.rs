//! The workspace's files as last seen, and how the disk differs.
//!
//! After [`Tree::refresh`], the tree holds every write that finished before the call. Differences
//! pile up as unsettled until someone who can tell whose they are takes them.

mod events;
mod rules;
mod scan;
mod store;
mod walk;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use events::{DiskEvent, Event};
use lsphook_engine::ids::Time;
use lsphook_engine::input::Difference;
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
pub use rules::is_foreign_folder;
pub use store::{Content, Reader, Store};
use xxhash_rust::xxh3::xxh3_64;

use crate::config::Config;
use crate::files::text;
use crate::files::text::Unreadable;
use crate::files::workspace::{Workspace, is_work_tree};
use crate::platform::Stamp;

/// Reads each text that the tree does.
pub trait Index: Default {
    /// Whether it wants a file that is neither source nor manifest.
    fn wants(path: &AbsPath) -> bool;
    fn learn(&mut self, path: &AbsPath, text: &str);
}

pub struct Tree<I> {
    root: AbsPath,
    config: Arc<Config>,
    crawls: bool,
    files: BTreeMap<AbsPath, Entry>,
    folders: walk::Folders,
    /// Files that a tool named, in folders that are not followed.
    strays: BTreeSet<AbsPath>,
    pub store: Store,
    pub index: I,
    crawl: Option<Crawl>,
    unsettled: BTreeMap<AbsPath, Content>,
    touched: Vec<(AbsPath, DiskEvent)>,
    /// Those of them that earlier refreshes had missed.
    missed: BTreeSet<AbsPath>,
    backdated: BTreeSet<AbsPath>,
    /// The files that the last settling of any deletions found deleted.
    gone: BTreeSet<AbsPath>,
    last_walk: Duration,
    refreshed: SystemTime,
}

/// The first reading of the workspace, done in steps.
struct Crawl {
    files: Vec<AbsPath>,
    started_ns: i64,
    /// The files as an earlier broker left them.
    previous: Option<HashMap<AbsPath, Content>>,
}

pub struct Entry {
    stamp: Stamp,
    recent: bool,
    pub content: Content,
    pub unreadable: Option<Unreadable>,
    pub ignored: bool,
    /// No change to it has been seen.
    pub pristine: bool,
    /// Its bytes are not UTF-8, which is all that some servers can read.
    pub is_recoded: bool,
}

impl Entry {
    /// On the scale of a [`Stamp`].
    pub fn changed_ns(&self) -> i64 {
        self.stamp.changed_ns
    }
}

/// The workspace's files at one time.
#[derive(Clone)]
pub struct Snapshot {
    /// Those that are not ignored. A version is given only where its text has the file's own bytes.
    pub files: BTreeMap<AbsPath, Content>,
    /// The ignored manifests.
    pub ignored: BTreeMap<AbsPath, Content>,
    /// What the files held at the last settling, where that differs and is wanted.
    pub unsettled: BTreeMap<AbsPath, Version>,
    pub store: Reader,
    /// What has come to the disk since then may be missing from it.
    pub taken: SystemTime,
}

impl<I: Index> Tree<I> {
    pub fn new(
        workspace: &Workspace,
        config: Arc<Config>,
        mut store: Store,
        previous: Option<HashMap<AbsPath, Content>>,
    ) -> Self {
        let root = workspace.root.clone();
        let mut folders = walk::Folders::new(
            root.clone(),
            workspace.runtime.dir.canonical(),
            config.broker.watch,
        );
        if workspace.may_crawl() {
            folders.revisit(&root);
        } else {
            folders.gap = Some(format!("{root} is too wide a folder to be searched"));
        }
        store.drop_rest();
        Self {
            root,
            config,
            crawls: workspace.may_crawl(),
            files: BTreeMap::new(),
            folders,
            strays: BTreeSet::new(),
            missed: BTreeSet::new(),
            backdated: BTreeSet::new(),
            gone: BTreeSet::new(),
            store,
            index: I::default(),
            crawl: Some(Crawl { files: Vec::new(), started_ns: Stamp::now_ns(), previous }),
            unsettled: BTreeMap::new(),
            touched: Vec::new(),
            last_walk: Duration::ZERO,
            refreshed: SystemTime::now(),
        }
    }

    pub fn root(&self) -> &AbsPath {
        &self.root
    }

    pub fn is_ready(&self) -> bool {
        self.crawl.is_none()
    }

    pub fn is_watching(&self) -> bool {
        self.folders.is_watching()
    }

    pub fn gap(&self) -> Option<&String> {
        self.folders.gap.as_ref()
    }

    /// The work trees inside this one, each of which is a workspace of its own.
    pub fn nested(&self) -> impl Iterator<Item = &AbsPath> {
        self.folders.nested.iter().filter(|folder| is_work_tree(folder))
    }

    pub fn size(&self) -> (usize, usize) {
        (self.files.len(), self.folders.len())
    }

    pub fn get(&self, path: &AbsPath) -> Option<&Entry> {
        self.files.get(path)
    }

    pub fn within<'a>(
        &'a self,
        folder: &'a AbsPath,
    ) -> impl Iterator<Item = (&'a AbsPath, &'a Entry)> {
        self.files.range(folder.clone()..).take_while(move |(path, _)| path.starts_with(folder))
    }

    /// The other files in its folder whose names are the same up to the first dot.
    pub fn namesakes(&self, file: &AbsPath) -> impl Iterator<Item = &AbsPath> {
        let stem = file.file_prefix().unwrap_or_default().to_string_lossy();
        let start = file.join("..").join(format!("{stem}."));
        let (prefix, later) = (start.to_string(), self.files.range(start..).map(|(path, _)| path));
        let alike = later.take_while(move |path| path.to_string().starts_with(&prefix));
        alike.filter(move |path| *path != file && path.parent() == file.parent())
    }

    /// The files of known languages in `folder` that are not ignored.
    pub fn sources<'a>(&'a self, folder: &'a AbsPath) -> impl Iterator<Item = &'a AbsPath> {
        self.within(folder)
            .filter(|(path, entry)| !entry.ignored && self.config.is_source(path))
            .map(|(path, _)| path)
    }

    pub fn string(&self, path: &AbsPath) -> Option<String> {
        let stored = self.store.reader.string(self.files.get(path)?.content.version);
        stored.or_else(|| Some(text::read(path).ok()?.as_str().to_owned()))
    }

    /// Whether the file's text is kept. Of any other, only that it has changed is known.
    pub fn keeps(&self, path: &AbsPath) -> bool {
        let config = &self.config;
        config.is_source(path)
            || config.is_manifest(path)
            || config.is_document(path)
            || I::wants(path)
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    /// Whether the policy lets anything be said of the file.
    pub fn covers(&self, path: &AbsPath) -> bool {
        self.config.policy.covers(path.relative_to(&self.root))
    }

    /// The file's other names, through links within the workspace.
    pub fn aliases(&self, path: &AbsPath) -> impl Iterator<Item = AbsPath> {
        self.folders
            .links
            .iter()
            .filter_map(move |(link, target)| Some(link.join(path.strip_prefix(target).ok()?)))
    }

    /// The files as they were last seen.
    pub fn snapshot(&self) -> Snapshot {
        let mut files = BTreeMap::new();
        let mut ignored = BTreeMap::new();
        for (path, entry) in &self.files {
            let mut content = entry.content;
            if entry.is_recoded {
                content.version = Version::Unknown;
            }
            if !entry.ignored {
                files.insert(path.clone(), content);
            } else if self.config.is_manifest(path) {
                ignored.insert(path.clone(), content);
            }
        }
        let store = self.store.reader.clone();
        Snapshot { files, ignored, unsettled: BTreeMap::new(), store, taken: self.refreshed }
    }

    /// The files as they were when the tree was last settled, which is the state that older ones
    /// are given against.
    pub fn settled_snapshot(&self) -> Snapshot {
        let is_followed = |path: &AbsPath| self.get(path).is_none_or(|entry| !entry.ignored);
        let followed = self.unsettled.iter().filter(|(path, _)| is_followed(path));
        let unsettled = followed.map(|(path, old)| (path.clone(), old.version)).collect();
        Snapshot { unsettled, ..self.snapshot() }
    }

    /// Takes the file to have just changed from `old`, which the tree came too late to see.
    pub fn backdate(&mut self, path: &AbsPath, old: Option<&str>, existed: bool) {
        let content = match old {
            Some(old) => {
                let is_ignored = self.get(path).is_none_or(|entry| entry.ignored);
                let kept = self.store.put_file(&self.root, 0, Some(old), is_ignored);
                Content { hash: xxh3_64(old.as_bytes()), version: kept.version }
            }
            None if existed => Content::UNKNOWN,
            None => Content::ABSENT,
        };
        self.unsettled.insert(path.clone(), content);
        self.backdated.insert(path.clone());
        self.touched.push((path.clone(), DiskEvent::Changed));
    }

    /// Stores a text that no file has now.
    pub fn keep(&mut self, text: &str) -> Version {
        // Under the name of a folder, so that it is no file's last record.
        self.store.put(&self.root, 0, Some(text)).version
    }

    pub fn has_seen_go(&self, path: &AbsPath) -> bool {
        self.gone.contains(path)
    }

    pub fn old_version(&self, path: &AbsPath) -> Option<Version> {
        self.unsettled.get(path).map(|content| content.version)
    }

    pub fn settle(&mut self, now: impl Fn() -> Time) -> Vec<Difference> {
        let mut differences = Vec::new();
        for (path, old) in std::mem::take(&mut self.unsettled) {
            let entry = self.files.get_mut(&path);
            let new = entry.as_ref().map_or(Content::ABSENT, |entry| entry.content);
            // A deletion shows in its folder's time.
            let stamp = self
                .missed
                .remove(&path)
                .then(|| path.ancestors().find_map(|above| Stamp::at(&above)));
            let missed_at = stamp.flatten().map(|stamp| now() - stamp.age());
            if let Some(entry) = entry {
                entry.pristine = false;
            }
            let old = if old.hash == new.hash { new.version } else { old.version };
            let is_backdated = self.backdated.remove(&path);
            differences.push(Difference { path, old, new: new.version, missed_at, is_backdated });
        }
        let mut gone =
            differences.iter().filter(|difference| difference.new == Version::Absent).peekable();
        if gone.peek().is_some() {
            self.gone = gone.map(|difference| difference.path.clone()).collect();
        }
        differences
    }

    /// Whether old versions take up most of a large store.
    pub fn is_wasteful(&self) -> bool {
        let size = |entry: &Entry| match entry.content.version {
            Version::Stored(blob) => u64::from(blob.length) + 256,
            _ => 256,
        };
        self.store.length > 64 << 20
            && self.unsettled.is_empty()
            && self.store.length > 2 * self.files.values().map(size).sum::<u64>()
    }

    /// Moves the current versions to `fresh`. Older ones are lost.
    pub fn compact(&mut self, mut fresh: Store) {
        for (path, entry) in &mut self.files {
            let text = self.store.reader.string(entry.content.version);
            entry.content = fresh.put_file(
                path,
                entry.content.hash,
                text.as_deref(),
                entry.ignored || !self.config.is_source(path) && !self.config.is_manifest(path),
            );
        }
        self.store = fresh;
    }
}
