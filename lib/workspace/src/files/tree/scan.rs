//! Compares the tree with the disk: once in full, and after that where something stirred.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use lsphook_model::limits;
use lsphook_model::path::AbsPath;
use xxhash_rust::xxh3::xxh3_64;

use super::walk::Stirred;
use super::{Content, DiskEvent, Entry, Index, Tree, Version};
use crate::config::Config;
use crate::files::text;
use crate::files::text::{FileEncoding, Unreadable};
use crate::platform::Stamp;

/// A stamp this close to the time of reading proves nothing: a later write may get the same one.
const CLOCK_TICK: Duration = Duration::from_secs(2);
const SMALL_BYTES: u64 = 64 << 10;
/// Without a watcher, a walk this quick is done for every hook.
const CHEAP_WALK: Duration = Duration::from_millis(20);

/// How a file that is not in the tree comes to be looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sighting {
    Created,
    /// It may have been there all along.
    Discovered,
}

impl<I: Index> Tree<I> {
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
                    if !self.files.contains_key(&path) && path != self.root {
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
        let is_kept = self.keeps(path);
        if !is_kept && !self.files.contains_key(path) {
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
            let may_be_secret = entry.ignored || !is_kept;
            entry.content =
                self.store.put_file(path, entry.content.hash, Some(text.as_str()), may_be_secret);
        }
    }

    /// Without a watcher, a slow walk is done only if `thorough`, and hints stand in for it.
    pub fn refresh(&mut self, thorough: bool) {
        if !self.is_ready() {
            return;
        }
        self.refreshed = SystemTime::now();
        let was_watching = self.is_watching();
        // Taken before a walk too, which makes them needless.
        let hinted = self.folders.hinted();
        if let Some(stirred) = self.folders.stirred() {
            self.follow(&stirred);
        } else if self.crawls && (was_watching || thorough || self.last_walk < CHEAP_WALK) {
            let started = Instant::now();
            self.walk(&self.root.clone(), Sighting::Created);
            self.last_walk = started.elapsed();
        } else {
            self.follow(&hinted);
        }
        self.strays.retain(|file| self.folders.is_ignored(file, false).is_none());
        for stray in self.strays.clone() {
            self.examine(&stray, Sighting::Created, false);
        }
    }

    fn follow(&mut self, stirred: &Stirred) {
        for folder in &stirred.folders {
            self.walk(folder, Sighting::Created);
        }
        for file in &stirred.files {
            self.examine(file, Sighting::Created, true);
        }
        for folder in &stirred.reruled {
            self.walk(folder, Sighting::Discovered);
        }
    }

    /// Trusts no watcher, which hears nothing of a write from the other side of a mount.
    pub fn sweep(&mut self) {
        let is_changed = |(path, entry): &(&AbsPath, &Entry)| {
            !entry.ignored && self.keeps(path) && Stamp::at(path) != Some(entry.stamp)
        };
        let changed: Vec<_> =
            self.files.iter().filter(is_changed).map(|(path, _)| path.clone()).collect();
        let known: BTreeSet<_> = self.unsettled.keys().cloned().collect();
        for file in &changed {
            self.examine(file, Sighting::Created, false);
        }
        for child in self.folders.unheard_children() {
            if child.is_dir() {
                self.walk(&child, Sighting::Created)
            } else {
                self.examine(&child, Sighting::Created, false)
            }
        }
        self.missed.extend(self.unsettled.keys().filter(|path| !known.contains(*path)).cloned());
    }

    /// Git follows these although its rules say to ignore them.
    pub fn track(&mut self, tracked: BTreeSet<AbsPath>) {
        let added = Vec::from_iter(tracked.difference(&self.folders.tracked).cloned());
        self.folders.tracked = tracked;
        for file in added.iter().filter(|_| self.is_ready()).collect::<Vec<_>>() {
            match file.ancestors().find(|above| self.folders.is_ignored(above, false).is_some()) {
                Some(unlisted) if unlisted != *file => self.walk(&unlisted, Sighting::Discovered),
                _ => self.examine(file, Sighting::Discovered, false),
            }
        }
    }

    /// Asks the disk itself about these files. The watcher hears of a write only as it returns, and
    /// a reader can see the file emptied well before that.
    pub fn verify<'a>(&mut self, files: impl Iterator<Item = &'a AbsPath>) {
        for file in files {
            if self.files.get(file).is_some_and(|entry| Stamp::at(file) != Some(entry.stamp)) {
                // No event told of it, so only its time can say whose it is.
                if !self.unsettled.contains_key(file) {
                    self.missed.insert(file.clone());
                }
                self.examine(file, Sighting::Created, false);
            }
        }
    }

    /// The texts of more or fewer kinds of file may be kept from now on.
    pub fn reconfigure(&mut self, config: Arc<Config>) {
        let before = std::mem::replace(&mut self.config, config);
        if self.crawls && self.is_ready() {
            self.refresh(true);
            self.files.retain(|file, _| {
                before.is_source(file) || before.is_manifest(file) || !self.config.is_source(file)
            });
            self.walk(&self.root.clone(), Sighting::Discovered);
        }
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
        let ignored =
            self.folders.is_ignored(path, false).unwrap_or(self.crawls && self.is_ready());
        if ignored && !self.keeps(path) && !self.files.contains_key(path) {
            return;
        }
        let found = Stamp::of_entry(path);
        self.folders.note_link(path, !ignored && found.is_some_and(|(kind, _)| kind.is_symlink()));
        let Some((_, stamp)) = found.filter(|(kind, _)| kind.is_file()) else {
            if let Some(entry) = self.files.remove(path) {
                self.store.put_deleted(path);
                self.note(path, entry.content, DiskEvent::Deleted);
            }
            return;
        };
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
        let (content, unreadable, is_recoded) = self.read(path, stamp, old, ignored);
        let recent = stamp.is_within(CLOCK_TICK);
        let pristine = known.map_or(previous.is_none(), |(.., pristine)| pristine);
        self.files.insert(
            path.clone(),
            Entry { stamp, recent, content, unreadable, ignored, pristine, is_recoded },
        );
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
    ) -> (Content, Option<Unreadable>, bool) {
        let is_wanted = if self.keeps(path) {
            // Ignored files are many, and only the fact that they changed is needed.
            !ignored || stamp.size < SMALL_BYTES
        } else {
            // A check may read a file of any kind. Once one changes, it is followed.
            self.is_ready() && !ignored && old.is_some() && stamp.size < SMALL_BYTES
        };
        let was_stored = old.is_some_and(|old| matches!(old.version, Version::Stored(_)));
        let text = (is_wanted || was_stored).then(|| text::decode(&text::read_code(path)?));
        let is_recoded = matches!(text, Some(Ok((_, encoding))) if encoding != FileEncoding::Utf8);
        let (text, unreadable) = match text {
            Some(Ok((text, _))) => (Some(text), None),
            Some(Err(reason)) => (None, Some(reason)),
            None => (None, None),
        };
        let text = text.as_ref().map(|text| text.as_str());
        let hash =
            text.map_or(stamp.changed_ns as u64 ^ stamp.size, |text| xxh3_64(text.as_bytes()));
        let is_learnt = self.files.get(path).is_some_and(|entry| entry.content.hash == hash);
        if !is_learnt && let Some(text) = text {
            self.index.learn(path, text);
        }
        let may_be_secret = ignored || !self.keeps(path);
        let has_room = self.is_ready() || self.store.length < limits::SNAPSHOT_BYTES;
        let content = old.filter(|old| old.hash == hash).unwrap_or_else(|| {
            self.store.put_file(path, hash, text.filter(|_| has_room), may_be_secret)
        });
        (content, unreadable, is_recoded)
    }

    fn note(&mut self, path: &AbsPath, old: Content, event: DiskEvent) {
        self.unsettled.entry(path.clone()).or_insert(old);
        self.touched.push((path.clone(), event));
    }
}
