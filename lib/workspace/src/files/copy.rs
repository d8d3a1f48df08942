//! A private copy of the workspace, for checkers that can only be shown the disk. It is kept from
//! one use to the next, so that their caches stay warm.
//!
//! What the tree does not follow, and all that lies around the workspace, is linked rather than
//! copied, so that installed packages and paths through `..` still resolve.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, io};

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use xxhash_rust::xxh3::xxh3_64;

use super::tree::{DiskEvent, Reader, Snapshot};
use crate::platform;

/// A larger file whose text is not kept is linked.
const COPIED_BYTES: u64 = 4 << 20;
/// A folder above the workspace with more entries than this is not worth linking.
const MOST_NEIGHBOURS: usize = 500;
/// It holds links to the workspace's own packages, which must lead to their copies.
const PACKAGES: &str = "node_modules";

pub struct WorkspaceCopy {
    workspace: AbsPath,
    top: AbsPath,
    /// The names of the folders that its checker builds into, which are never linked.
    outputs: Vec<String>,
    files: BTreeMap<AbsPath, Copied>,
    links: BTreeSet<AbsPath>,
    /// The files that the tree does not follow, and that were copied in the last round.
    loose: Vec<AbsPath>,
    /// How often it has been brought up to date.
    round: u64,
}

struct Copied {
    /// `None` once it is deleted.
    hash: Option<u64>,
    created: u64,
    changed: u64,
}

/// The versions that stand in for the snapshot's.
pub struct Past<'a> {
    pub files: &'a [(AbsPath, Version)],
    pub store: &'a Reader,
}

impl WorkspaceCopy {
    /// Nothing is written into `top` before the first use.
    pub fn new(workspace: &AbsPath, top: AbsPath, outputs: Vec<String>) -> Self {
        Self {
            workspace: workspace.clone(),
            top: top.canonical(),
            outputs,
            files: BTreeMap::new(),
            links: BTreeSet::new(),
            loose: Vec::new(),
            round: 0,
        }
    }

    pub fn place_of(&self, path: &AbsPath) -> AbsPath {
        self.top.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// What has happened in the copy since an earlier round. Moves that on to the present.
    pub fn events_since(&self, round: &mut u64) -> Vec<(AbsPath, DiskEvent)> {
        let since = std::mem::replace(round, self.round);
        let event = |file: &Copied| match file.hash {
            None => DiskEvent::Deleted,
            Some(_) if file.created > since => DiskEvent::Created,
            Some(_) => DiskEvent::Changed,
        };
        let changed = self.files.iter().filter(|(_, file)| file.changed > since && since > 0);
        changed.map(|(path, file)| (self.place_of(path), event(file))).collect()
    }

    pub fn update(&mut self, snapshot: &Snapshot, past: &Past<'_>) -> Result<()> {
        if self.round == 0 {
            let _ = fs::remove_dir_all(&self.top);
        }
        self.round += 1;
        for path in std::mem::take(&mut self.loose) {
            let _ = self.own_place(&path).and_then(fs::remove_file);
        }
        let mut wanted: BTreeMap<_, _> = snapshot
            .files
            .iter()
            .map(|(path, it)| (path, (it.hash, it.version, &snapshot.store)))
            .collect();
        for (path, version) in past.files.iter().filter(|(_, version)| *version != Version::Unknown)
        {
            let hash = past.store.string(*version).map_or(0, |text| xxh3_64(text.as_bytes()));
            wanted.insert(path, (hash, *version, past.store));
        }
        // A deleted file whose text was not kept comes back empty, or its loss would seem old.
        let unknown = past.files.iter().filter(|(_, version)| *version == Version::Unknown);
        let is_lost = |path: &&AbsPath| !wanted.contains_key(path) && !path.exists();
        let lost = BTreeSet::from_iter(unknown.map(|(path, _)| path).filter(is_lost));
        wanted.extend(lost.iter().map(|path| (*path, (0, Version::Unknown, past.store))));
        let absent: BTreeSet<_> = wanted
            .extract_if(.., |_, (_, version, _)| *version == Version::Absent)
            .map(|(path, _)| path)
            .collect();
        let mut folders = BTreeSet::from([self.workspace.clone()]);
        for path in wanted.keys() {
            path.ancestors()
                .skip(1)
                .take_while(|folder| folders.insert(folder.clone()))
                .for_each(drop);
        }

        for link in std::mem::take(&mut self.links) {
            match folders.contains(&link) || wanted.contains_key(&link) || absent.contains(&link) {
                true => drop(self.own_place(&link).and_then(fs::remove_file)),
                false => drop(self.links.insert(link)),
            }
        }
        let gone =
            self.files.iter().filter(|(path, it)| it.hash.is_some() && !wanted.contains_key(path));
        for path in Vec::from_iter(gone.map(|(path, _)| path.clone())) {
            let _ = self.own_place(&path).and_then(fs::remove_file);
            path.ancestors()
                .skip(1)
                .take_while(|it| !folders.contains(it))
                .for_each(|it| _ = self.own_place(&it).and_then(fs::remove_dir_all));
            self.note(&path, None);
        }
        for (path, (hash, version, store)) in &wanted {
            if self.files.get(*path).is_none_or(|file| file.hash != Some(*hash)) {
                let text = store.string(*version).or_else(|| lost.contains(path).then(String::new));
                self.write(path, text).with_context(|| format!("cannot copy {path}"))?;
                self.note(path, Some(*hash));
            }
        }

        let outputs = self.outputs.clone();
        let holds_absent = |path: &AbsPath| {
            absent.range::<&AbsPath, _>(path..).next().is_some_and(|it| it.starts_with(path))
        };
        let is_own = |path: &AbsPath| {
            folders.contains(path)
                || wanted.contains_key(path)
                || holds_absent(path)
                || outputs.iter().any(|name| path.ends_with(name))
        };
        fs::create_dir_all(self.place_of(&self.workspace))?;
        let workspace = self.workspace.clone();
        for folder in folders.iter().cloned().chain(workspace.ancestors().skip(1)) {
            let entries: Vec<_> = fs::read_dir(&folder).into_iter().flatten().flatten().collect();
            let is_new = |entry: &fs::DirEntry| {
                entry.metadata().is_ok_and(|it| platform::has_come_since(&it, snapshot.taken))
            };
            for entry in entries
                .iter()
                .filter(|_| folder.starts_with(&workspace) || entries.len() <= MOST_NEIGHBOURS)
            {
                let path = folder.join(entry.file_name());
                if !is_own(&path)
                    && !workspace.starts_with(&path)
                    && !self.links.contains(&path)
                    && !is_new(entry)
                {
                    self.link(&path);
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, path: &AbsPath, hash: Option<u64>) {
        let created =
            self.files.get(path).filter(|it| it.hash.is_some()).map_or(self.round, |it| it.created);
        self.files.insert(path.clone(), Copied { hash, created, changed: self.round });
    }

    /// Nothing is changed through a link. A checker that writes in the copy can make one to anywhere.
    fn own_place(&self, path: &AbsPath) -> io::Result<AbsPath> {
        let place = self.place_of(path);
        match place
            .ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(&self.top))
            .find(|it| it.is_symlink())
        {
            Some(folder) => Err(io::Error::other(format!("{folder} is a link"))),
            None => Ok(place),
        }
    }

    fn write(&self, path: &AbsPath, text: Option<String>) -> io::Result<()> {
        let place = self.own_place(path)?;
        fs::create_dir_all(place.join(".."))?;
        let _ = fs::remove_file(&place);
        match (text, fs::metadata(path)) {
            (Some(text), original) => {
                io::Write::write_all(&mut fs::File::create_new(&place)?, text.as_bytes())?;
                original.map_or(Ok(()), |it| fs::set_permissions(&place, it.permissions()))
            }
            // What a link leads to outside the workspace may be denied to the checker.
            (None, Ok(original))
                if original.len() > COPIED_BYTES
                    || !path.canonical().starts_with(&self.workspace) =>
            {
                platform::symlink(path, &place)
            }
            // One that cannot be read here could not be read there.
            (None, _) => fs::copy(path, &place).map(drop).or(Ok(())),
        }
    }

    fn link(&mut self, path: &AbsPath) {
        let Ok(place) = self.own_place(path) else { return };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let holds_packages =
            name == PACKAGES || (name.starts_with('@') && path.join("..").ends_with(PACKAGES));
        let target = path.canonical();
        if path.is_symlink() && target.starts_with(&self.workspace) {
            let _ = platform::symlink(&self.place_of(&target), &place);
        } else if holds_packages
            && path.starts_with(&self.workspace)
            && fs::create_dir_all(&place).is_ok()
        {
            let packages = fs::read_dir(path)
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| path.join(it.file_name()));
            // Tools keep their caches in hidden folders here, and must not write through to the project's.
            let packages = packages.filter(|it| {
                !self.links.contains(it)
                    && ![".cache", ".tmp", ".vite", ".astro"].iter().any(|name| it.ends_with(name))
            });
            return Vec::from_iter(packages).iter().for_each(|package| self.link(package));
        } else if target.is_file()
            && target.starts_with(&self.workspace)
            && fs::metadata(path).is_ok_and(|it| it.len() <= COPIED_BYTES)
        {
            // An ignored file, such as a lock file that the checker may rewrite.
            let _ = self.write(path, None);
            return self.loose.push(path.clone());
        } else {
            let _ = platform::symlink(path, &place);
        }
        self.links.insert(path.clone());
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::files::tree::Store;
    use crate::platform::Stamp;

    #[test]
    fn neither_a_file_renamed_since_the_snapshot_nor_a_deleted_one_is_in_the_copy() {
        let temporary = tempfile::tempdir().unwrap();
        let top = AbsPath::new(temporary.path()).unwrap().canonical();
        let (workspace, store) = (top.join("project"), Store::new(tempfile::tempfile().unwrap()));
        let [old, new, ignored] = ["old.py", "new.py", "ignored"].map(|name| workspace.join(name));
        fs::create_dir(&workspace).unwrap();
        [&old, &ignored].iter().for_each(|file| fs::write(file, "text").unwrap());
        let (taken, taken_ns) = (SystemTime::now(), Stamp::now_ns());
        fs::rename(&old, &new).unwrap();
        // The clock of files is coarse.
        while Stamp::at(&new).unwrap().changed_ns <= taken_ns {
            fs::rename(&new, &old).and_then(|()| fs::rename(&old, &new)).unwrap();
        }
        let snapshot = Snapshot { files: BTreeMap::new(), store: store.reader.clone(), taken };
        let mut copy = WorkspaceCopy::new(&workspace, top.join("copy"), Vec::new());
        let mut holds = |file| {
            copy.update(&snapshot, &Past { files: &[], store: &store.reader }).unwrap();
            copy.place_of(file).exists()
        };
        assert!(holds(&ignored) && !holds(&new));
        fs::remove_file(&ignored).unwrap();
        assert!(!holds(&ignored));
    }
}
