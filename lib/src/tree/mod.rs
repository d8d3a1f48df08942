//! The workspace's source files as last seen, and how the disk differs.
//!
//! After [`Tree::refresh`], the tree holds every write that finished before the call. Differences
//! pile up as unsettled until someone who can tell whose they are takes them.

mod rules;
mod store;
mod walk;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

pub use store::{Content, Reader, Store, Version};
use xxhash_rust::xxh3::xxh3_64;

use crate::config::Config;
use crate::impact::{Family, Graph};
use crate::limits;
use crate::lsp::DiskEvent;
use crate::path::AbsPath;
use crate::platform::Stamp;
use crate::text::{self, Unreadable};
use crate::workspace::Workspace;

/// A stamp this close to the time of reading proves nothing: a later write may get the same one.
const CLOCK_TICK: Duration = Duration::from_secs(2);
/// Without a watcher, a walk this quick is done for every hook.
const CHEAP_WALK: Duration = Duration::from_millis(20);

pub struct Tree {
    root: AbsPath,
    config: Arc<Config>,
    crawls: bool,
    files: BTreeMap<AbsPath, Entry>,
    folders: walk::Folders,
    /// Files that a tool named, in folders that are not followed.
    strays: BTreeSet<AbsPath>,
    pub store: Store,
    pub imports: Graph,
    crawl: Option<Crawl>,
    unsettled: BTreeMap<AbsPath, Content>,
    touched: Vec<(AbsPath, DiskEvent)>,
    /// The store's length when nothing was unsettled.
    settled_length: u64,
    last_walk: Duration,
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
}

pub struct Difference {
    pub path: AbsPath,
    pub old: Content,
    pub new: Content,
}

/// How a file that is not in the tree comes to be looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sighting {
    Created,
    /// It may have been there all along.
    Discovered,
}

impl Tree {
    pub fn new(
        workspace: &Workspace,
        config: Arc<Config>,
        mut store: Store,
        previous: Option<HashMap<AbsPath, Content>>,
        watch: bool,
    ) -> Self {
        let root = workspace.root.clone();
        let mut folders =
            walk::Folders::new(root.clone(), workspace.runtime.dir.canonical(), watch);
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
            settled_length: store.length,
            store,
            imports: Graph::default(),
            crawl: Some(Crawl { files: Vec::new(), started_ns: now_ns(), previous }),
            unsettled: BTreeMap::new(),
            touched: Vec::new(),
            last_walk: Duration::ZERO,
        }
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

    pub fn follows(&self, path: &AbsPath) -> bool {
        self.config.is_source(path) || self.config.is_manifest(path) || Family::of(path).is_some()
    }

    /// Goes on with the first reading for about this long.
    pub fn crawl(&mut self, time: Duration) {
        let until = Instant::now() + time;
        while let Some(crawl) = self.crawl.as_mut().filter(|_| Instant::now() < until) {
            if let Some(file) = crawl.files.pop() {
                self.discover(&file);
            } else if let Some(files) = self.folders.list_next(self.files.len()) {
                crawl.files = files;
            } else {
                let left = crawl.previous.iter().flatten();
                let left: Vec<_> = left.map(|(path, content)| (path.clone(), *content)).collect();
                for (path, content) in left {
                    self.name(&path);
                    if !self.files.contains_key(&path) && self.follows(&path) && path != self.root {
                        self.store.put_deleted(&path);
                        self.unsettled.insert(path, content);
                    }
                }
                self.crawl = None;
            }
        }
    }

    /// Follows a file that a tool names, ignored or not, and keeps its text whatever the limit.
    pub fn name(&mut self, path: &AbsPath) {
        if !self.follows(path) {
            return;
        }
        let is_stray = self.folders.is_ignored(path, false).is_none();
        let known = !is_stray && self.is_ready() || self.strays.contains(path);
        if is_stray {
            self.strays.insert(path.clone());
        }
        self.examine(path, if known { Sighting::Created } else { Sighting::Discovered }, false);
        if let Some(entry) = self.files.get_mut(path)
            && entry.content.version == Version::Unknown
            && let Ok(text) = text::read(path)
        {
            entry.content = self.store.put(path, entry.content.hash, Some(text.as_str()));
        }
    }

    /// Takes the file to have just changed from `old`, which the tree came too late to see.
    pub fn backdate(&mut self, path: &AbsPath, old: Option<&str>, existed: bool) {
        let content = match old {
            Some(old) => Content { hash: xxh3_64(old.as_bytes()), version: self.keep(old) },
            None if existed => Content::UNKNOWN,
            None => Content::ABSENT,
        };
        self.unsettled.insert(path.clone(), content);
    }

    /// Stores a text that no file has now.
    pub fn keep(&mut self, text: &str) -> Version {
        // Under the name of a folder, so that it is no file's last record.
        self.store.put(&self.root, 0, Some(text)).version
    }

    pub fn old_version(&self, path: &AbsPath) -> Option<Version> {
        self.unsettled.get(path).map(|content| content.version)
    }

    /// What servers must be told. Without a watcher, a slow walk is done only if `thorough`.
    pub fn refresh(&mut self, thorough: bool) -> Vec<(AbsPath, DiskEvent)> {
        if self.is_ready() {
            let was_watching = self.is_watching();
            match self.folders.stirred() {
                Some(stirred) => {
                    stirred.folders.iter().for_each(|folder| self.walk(folder, Sighting::Created));
                    stirred
                        .files
                        .iter()
                        .for_each(|file| self.examine(file, Sighting::Created, true));
                    stirred
                        .reruled
                        .iter()
                        .for_each(|folder| self.walk(folder, Sighting::Discovered));
                }
                None if self.crawls
                    && (was_watching || thorough || self.last_walk < CHEAP_WALK) =>
                {
                    let started = Instant::now();
                    self.walk(&self.root.clone(), Sighting::Created);
                    self.last_walk = started.elapsed();
                }
                None => {}
            }
            for stray in self.strays.clone() {
                self.examine(&stray, Sighting::Created, false);
            }
        }
        std::mem::take(&mut self.touched)
    }

    /// More or fewer kinds of file may be followed from now on.
    pub fn reconfigure(&mut self, config: Arc<Config>) {
        let before = std::mem::replace(&mut self.config, config);
        if self.crawls && self.is_ready() {
            self.folders.revisit(&self.root.clone());
            while let Some(files) = self.folders.list_next(self.files.len()) {
                for file in
                    files.iter().filter(|file| !before.is_source(file) && !before.is_manifest(file))
                {
                    self.examine(file, Sighting::Discovered, false);
                }
            }
            self.walk(&self.root.clone(), Sighting::Created);
        }
    }

    pub fn unsettled(&self) -> impl Iterator<Item = &AbsPath> {
        self.unsettled.keys()
    }

    pub fn settle(&mut self) -> Vec<Difference> {
        let mut differences = Vec::new();
        for (path, old) in std::mem::take(&mut self.unsettled) {
            let entry = self.files.get_mut(&path);
            let new = entry.as_ref().map_or(Content::ABSENT, |entry| entry.content);
            entry.into_iter().for_each(|entry| entry.pristine = false);
            if old.hash != new.hash {
                differences.push(Difference { path, old, new });
            }
        }
        self.settled_length = self.store.length;
        differences
    }

    /// How much of the store a later broker may load, and still find every unsettled change.
    pub fn settled_length(&self) -> u64 {
        if self.unsettled.is_empty() { self.store.length } else { self.settled_length }
    }

    /// Whether old versions take up most of a large store.
    pub fn is_wasteful(&self) -> bool {
        let size = |entry: &Entry| match entry.content.version {
            Version::Stored(blob) => blob.bytes() + 256,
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
            entry.content = fresh.put(path, entry.content.hash, text.as_deref());
        }
        self.store = fresh;
    }

    fn walk(&mut self, folder: &AbsPath, sighting: Sighting) {
        let mut unseen: BTreeSet<_> = self.within(folder).map(|(path, _)| path.clone()).collect();
        self.folders.revisit(folder);
        while let Some(files) = self.folders.list_next(self.files.len()) {
            for file in files {
                unseen.remove(&file);
                self.examine(&file, sighting, false);
            }
        }
        for file in unseen {
            self.examine(&file, sighting, false);
            if self.folders.is_ignored(&file, false).is_none() && !self.strays.contains(&file) {
                self.files.remove(&file);
            }
        }
    }

    fn discover(&mut self, path: &AbsPath) {
        // Named before the crawl got this far.
        self.strays.remove(path);
        self.examine(path, Sighting::Discovered, false);
    }

    /// `stirred`: the file is known to have been written, whatever its stamp says.
    fn examine(&mut self, path: &AbsPath, sighting: Sighting, stirred: bool) {
        if !self.follows(path) {
            return;
        }
        let Some(metadata) = fs::symlink_metadata(path).ok().filter(|metadata| metadata.is_file())
        else {
            if let Some(entry) = self.files.remove(path) {
                self.store.put_deleted(path);
                self.note(path, entry.content, DiskEvent::Deleted);
            }
            return;
        };
        let (stamp, ignored) = (
            Stamp::of(&metadata),
            self.folders.is_ignored(path, false).unwrap_or(self.crawls && self.is_ready()),
        );
        let known = self.files.get_mut(path).map(|entry| {
            entry.ignored = ignored;
            (entry.stamp, entry.recent, entry.content, entry.pristine)
        });
        if known.is_some_and(|(old, recent, ..)| old == stamp && !recent && !stirred) {
            return;
        }
        let previous = self.crawl.as_mut().and_then(|crawl| crawl.previous.as_mut());
        let previous = previous
            .filter(|_| known.is_none())
            .map(|previous| previous.remove(path).unwrap_or(Content::ABSENT));
        let old = known.map(|(_, _, content, _)| content).or(previous);
        let (content, unreadable) = self.read(path, stamp, old, ignored);
        let recent = now_ns() - stamp.changed_ns < CLOCK_TICK.as_nanos() as i64;
        let pristine = known.map_or(previous.is_none(), |(.., pristine)| pristine);
        self.files
            .insert(path.clone(), Entry { stamp, recent, content, unreadable, ignored, pristine });
        let rewritten = known.is_some_and(|(old, ..)| old != stamp);
        let written_since_start =
            self.crawl.as_ref().is_some_and(|crawl| stamp.changed_ns > crawl.started_ns);
        match old {
            Some(Content::ABSENT) => self.note(path, Content::ABSENT, DiskEvent::Created),
            // A server may have read what it held in between.
            Some(old) if old.hash != content.hash || rewritten => {
                self.note(path, old, DiskEvent::Changed)
            }
            None if sighting == Sighting::Created => {
                self.note(path, Content::ABSENT, DiskEvent::Created)
            }
            None if written_since_start => self.note(path, Content::UNKNOWN, DiskEvent::Changed),
            _ => {}
        }
    }

    fn read(
        &mut self,
        path: &AbsPath,
        stamp: Stamp,
        old: Option<Content>,
        ignored: bool,
    ) -> (Content, Option<Unreadable>) {
        // Ignored files are many, and only the fact that they changed is needed.
        let text = (!ignored
            || stamp.size < 64 << 10
            || old.is_some_and(|old| matches!(old.version, Version::Stored(_))))
        .then(|| text::read(path));
        let (text, unreadable) = match text {
            Some(Ok(text)) => (Some(text), None),
            Some(Err(reason)) => (None, Some(reason)),
            None => (None, None),
        };
        let text = text.as_ref().map(|text| text.as_str());
        let hash =
            text.map_or(stamp.changed_ns as u64 ^ stamp.size, |text| xxh3_64(text.as_bytes()));
        text.into_iter().for_each(|text| self.imports.learn(path, text));
        let has_room = self.is_ready() || self.store.length < limits::SNAPSHOT_BYTES;
        let content = old
            .filter(|old| old.hash == hash)
            .unwrap_or_else(|| self.store.put(path, hash, text.filter(|_| has_room)));
        (content, unreadable)
    }

    fn note(&mut self, path: &AbsPath, old: Content, event: DiskEvent) {
        self.unsettled.entry(path.clone()).or_insert(old);
        self.touched.push((path.clone(), event));
    }
}

fn now_ns() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
}
