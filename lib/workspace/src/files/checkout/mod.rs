//! A private checkout of the workspace, in its present state or an older one. It is updated by
//! differences, so that the caches of the tools that run in it stay warm.
//!
//! It holds copies of the files that git tracks or would track. Installed packages, and all that
//! lies around the workspace, are links, so that imports and paths through `..` still resolve. No
//! ignored file is copied into it, but for those that [`Rules::rewritten`] names.

mod links;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::tree::{Content, DiskEvent, Reader, Snapshot};
use crate::platform::{self, Stamp};

/// A larger file whose text is not kept is linked.
const COPIED_BYTES: u64 = 4 << 20;

/// Checkers with equal rules can share a checkout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rules {
    /// Its checkers may write in it, so each update undoes what they did to the project's files.
    pub is_writable: bool,
    /// Steps of CI generate files in it, so of all that is ignored it has only the dependencies.
    pub is_clean: bool,
    /// The folders that its checkers build into, which are never linked.
    pub outputs: Vec<String>,
    /// The names of ignored files that its checkers rewrite, such as lock files. They are copied.
    pub rewritten: Vec<String>,
}

pub struct Checkout {
    workspace: AbsPath,
    top: AbsPath,
    rules: Rules,
    files: BTreeMap<AbsPath, Copied>,
    links: BTreeSet<AbsPath>,
    /// How often it has been brought up to date.
    round: u64,
    /// For each build step that has passed here, the hash of what it was run on.
    pub built: HashMap<u64, u64>,
}

struct Copied {
    /// `None` once it is deleted.
    hash: Option<u64>,
    /// The copy's own stamp, as it was written.
    stamp: Option<Stamp>,
    created_round: u64,
    changed_round: u64,
}

/// The versions that stand in for the snapshot's.
pub struct Past<'a> {
    pub files: &'a [(AbsPath, Version)],
    pub store: &'a Reader,
}

/// What a file in the checkout must hold.
struct Wanted {
    hash: u64,
    /// The text of an older state.
    old_text: Option<String>,
    /// Its present text in the store. Without either, the file on the disk is copied.
    stored: Version,
}

impl Checkout {
    /// Nothing is written into `top` before the first update.
    pub fn new(workspace: &AbsPath, top: AbsPath, rules: Rules) -> Self {
        Self {
            workspace: workspace.clone(),
            top: top.canonical(),
            rules,
            files: BTreeMap::new(),
            links: BTreeSet::new(),
            round: 0,
            built: HashMap::new(),
        }
    }

    /// The folder that stands for the root of the file system.
    pub fn top(&self) -> &AbsPath {
        &self.top
    }

    pub fn place_of(&self, path: &AbsPath) -> AbsPath {
        platform::path_under(&self.top, path)
    }

    /// What has happened in the checkout since an earlier round. Moves that on to the present.
    pub fn events_since(&self, round: &mut u64) -> Vec<(AbsPath, DiskEvent)> {
        let since = std::mem::replace(round, self.round);
        let mut events = Vec::new();
        for (path, file) in &self.files {
            if since == 0 || file.changed_round <= since {
                continue;
            }
            let event = match file.hash {
                None => DiskEvent::Deleted,
                Some(_) if file.created_round > since => DiskEvent::Created,
                Some(_) => DiskEvent::Changed,
            };
            events.push((self.place_of(path), event));
        }
        events
    }

    /// The project's files, by their paths in the workspace.
    pub fn files(&self) -> impl Iterator<Item = &AbsPath> {
        self.files.iter().filter(|(_, file)| file.hash.is_some()).map(|(path, _)| path)
    }

    /// A hash of the files in a folder of the workspace, and of those in the folders above it.
    pub fn hash_around(&self, folder: &AbsPath) -> u64 {
        let mut hasher = Xxh3Default::new();
        for (path, file) in &self.files {
            let is_above = path.parent().is_some_and(|parent| folder.starts_with(parent));
            if let Some(hash) = file.hash.filter(|_| is_above || path.starts_with(folder)) {
                hasher.update(path.as_os_str().as_encoded_bytes());
                hasher.update(&hash.to_le_bytes());
            }
        }
        hasher.digest()
    }

    /// The project's files that a program has written or removed here since the last update.
    pub fn touched(&self) -> Vec<AbsPath> {
        let is_touched =
            |path: &&AbsPath| Stamp::at(&self.place_of(path)) != self.files[*path].stamp;
        self.files().filter(is_touched).cloned().collect()
    }

    /// Whether these are the bytes that the last update wrote for the file.
    pub fn holds_as_copied(&self, file: &AbsPath, bytes: &[u8]) -> bool {
        self.files.get(file).is_some_and(|copied| copied.hash == Some(xxh3_64(bytes)))
            || fs::read(file).is_ok_and(|original| original == bytes)
    }

    pub fn update(&mut self, snapshot: &Snapshot, past: &Past<'_>) -> Result<()> {
        if self.round == 0 {
            let _ = fs::remove_dir_all(&self.top);
        }
        self.round += 1;
        let (wanted, absent) = self.wanted(snapshot, past);
        let mut folders = BTreeSet::from([self.workspace.clone()]);
        for path in wanted.keys() {
            for folder in path.ancestors().skip(1) {
                if !folders.insert(folder) {
                    break;
                }
            }
        }

        for link in self.links.clone() {
            let is_replaced =
                folders.contains(&link) || wanted.contains_key(&link) || absent.contains(&link);
            if is_replaced || platform::is_stale_link(&link, &self.place_of(&link)) {
                let _ = self.own_place(&link).and_then(|place| platform::remove_link(&place));
                self.links.remove(&link);
            }
        }
        let gone: Vec<_> =
            self.files().filter(|path| !wanted.contains_key(*path)).cloned().collect();
        for path in &gone {
            self.remove(path, &folders);
        }
        if self.rules.is_writable {
            self.forget_touched();
            // What was built from a file that is gone would outlive it.
            if !gone.is_empty() {
                self.remove_products(&folders);
            }
        }
        for (path, file) in &wanted {
            if self.files.get(path).is_none_or(|copied| copied.hash != Some(file.hash)) {
                let text = file.old_text.clone().or_else(|| snapshot.store.string(file.stored));
                self.write(path, text).with_context(|| format!("cannot copy {path}"))?;
                self.note(path, Some(file.hash));
            }
        }
        fs::create_dir_all(self.place_of(&self.workspace))?;
        self.link_the_rest(&folders, &absent, snapshot.taken);
        Ok(())
    }

    /// Removes the folders that its checkers build into, for one that would trust what is there.
    pub fn remove_outputs(&self) {
        let folders: BTreeSet<_> = self.files().filter_map(AbsPath::parent).collect();
        for folder in &folders {
            for name in &self.rules.outputs {
                let output = folder.join(name);
                if !self.files().any(|file| file.starts_with(&output)) {
                    let _ = self.own_place(&output).and_then(fs::remove_dir_all);
                }
            }
        }
    }

    /// The files that it must have, and those that it must lack though the disk has them.
    fn wanted(
        &self,
        snapshot: &Snapshot,
        past: &Past<'_>,
    ) -> (BTreeMap<AbsPath, Wanted>, BTreeSet<AbsPath>) {
        let mut versions: BTreeMap<&AbsPath, (Version, &Reader)> = BTreeMap::new();
        versions
            .extend(snapshot.unsettled.iter().map(|(path, old)| (path, (*old, &snapshot.store))));
        versions.extend(past.files.iter().map(|(path, old)| (path, (*old, past.store))));

        let mut wanted = BTreeMap::new();
        let is_rewritten = |path: &AbsPath| {
            let is_beside_sources =
                || snapshot.files.keys().any(|file| Path::parent(file) == Path::parent(path));
            self.rules.rewritten.iter().any(|name| path.ends_with(name)) && is_beside_sources()
        };
        let rewritten = snapshot.ignored.iter().filter(|(path, _)| is_rewritten(path));
        for (path, Content { hash, version }) in snapshot.files.iter().chain(rewritten) {
            wanted.insert(path.clone(), Wanted { hash: *hash, old_text: None, stored: *version });
        }
        let mut absent = BTreeSet::new();
        for (path, (version, store)) in versions {
            if version == Version::Absent {
                wanted.remove(path);
                absent.insert(path.clone());
                continue;
            }
            // A deleted file whose text was not kept comes back empty, or its loss would seem old.
            let is_lost = !wanted.contains_key(path) && !path.exists();
            if let Some(text) = store.string(version).or(is_lost.then(String::new)) {
                let hash = xxh3_64(text.as_bytes());
                wanted.insert(
                    path.clone(),
                    Wanted { hash, old_text: Some(text), stored: Version::Unknown },
                );
            }
        }
        (wanted, absent)
    }

    fn remove(&mut self, path: &AbsPath, folders: &BTreeSet<AbsPath>) {
        let _ = self.own_place(path).and_then(fs::remove_file);
        for folder in path.ancestors().skip(1).take_while(|folder| !folders.contains(folder)) {
            let _ = self.own_place(&folder).and_then(fs::remove_dir_all);
        }
        self.note(path, None);
    }

    /// Has the next update write the files anew that a program has changed here.
    fn forget_touched(&mut self) {
        for path in self.touched() {
            self.note(&path, None);
            self.built.clear();
        }
    }

    /// Removes all that programs have made here, as `git clean` would.
    fn remove_products(&mut self, folders: &BTreeSet<AbsPath>) {
        self.built.clear();
        for folder in folders.iter().filter(|folder| folder.starts_with(&self.workspace)) {
            let entries =
                self.own_place(&folder.join("entry")).and(fs::read_dir(self.place_of(folder)));
            for entry in entries.into_iter().flatten().flatten() {
                let path = folder.join(entry.file_name());
                let is_copied = self.files.get(&path).is_some_and(|file| file.hash.is_some());
                let is_known = is_copied || folders.contains(&path) || self.links.contains(&path);
                if !is_known && !path.ends_with(links::PACKAGES) {
                    let _ =
                        fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
                }
            }
        }
    }

    fn note(&mut self, path: &AbsPath, hash: Option<u64>) {
        let existing = self.files.get(path).filter(|file| file.hash.is_some());
        let copied = Copied {
            hash,
            stamp: Stamp::at(&self.place_of(path)),
            created_round: existing.map_or(self.round, |file| file.created_round),
            changed_round: self.round,
        };
        self.files.insert(path.clone(), copied);
    }

    /// Nothing is changed through a link. A checker that writes here can make one to anywhere.
    fn own_place(&self, path: &AbsPath) -> io::Result<AbsPath> {
        let place = self.place_of(path);
        for folder in place.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top)) {
            if folder.is_symlink() {
                return Err(io::Error::other(format!("{folder} is a link")));
            }
        }
        Ok(place)
    }

    /// A checker may be reading the file for a change that it cannot notice, so it is replaced whole.
    fn write(&self, path: &AbsPath, text: Option<String>) -> io::Result<()> {
        let place = self.own_place(path)?;
        fs::create_dir_all(place.join(".."))?;
        let draft = self.top.join("draft");
        let _ = fs::remove_file(&draft);
        let original = fs::metadata(path);
        // What a link leads to outside the workspace may be denied to the checker.
        let is_linked = original.as_ref().is_ok_and(|original| original.len() > COPIED_BYTES)
            || !path.canonical().starts_with(&self.workspace);
        if let Some(text) = text {
            io::Write::write_all(&mut fs::File::create_new(&draft)?, text.as_bytes())?;
            if let Ok(original) = original {
                fs::set_permissions(&draft, original.permissions())?;
            }
        } else if is_linked {
            platform::symlink(path, &draft)?;
        } else if fs::copy(path, &draft).is_err() {
            // A file that cannot be read in the workspace is missing here too.
            let _ = fs::remove_file(&place);
            return Ok(());
        }
        platform::replace(&draft, &place)
    }
}
