//! Cargo's build folders. A new one starts with copies of the compiled dependencies of another of
//! the same repository, and never with what was built from the workspace's own packages.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use lsphook_model::path::AbsPath;
use lsphook_tools::launch::Launch;
use lsphook_workspace::platform;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

/// What the runs in some build folder have left.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    folder: Option<AbsPath>,
    pub packages: BTreeSet<String>,
    /// The workspace's own build scripts and macros that have run there, with the hash of each
    /// version. They could have rewritten anything in the folder.
    own_code: BTreeMap<PathBuf, BTreeSet<u64>>,
}

impl Record {
    /// That of this launch's folder, which is first seeded if it is new.
    pub fn open(launch: &Launch) -> Self {
        let folder = launch.env.get("CARGO_TARGET_DIR").and_then(AbsPath::new);
        let folder = folder.unwrap_or(launch.folders.build.clone());
        let is_new = fs::read_dir(&folder).map_or(true, |mut entries| entries.next().is_none());
        let mut record = Self::read(&own_file(launch)).filter(|_| !is_new);
        if is_new
            && let Some(seed) = Self::read(&shared_file(launch))
            && let Some(from) = &seed.folder
            && seed.has_run_only_our_code(launch)
        {
            if let Err(error) = copy(from, &folder, &seed.packages) {
                log::debug!("{from}: {error}");
            }
            record = Some(seed);
        }
        Self { folder: Some(folder), ..record.unwrap_or_default() }
    }

    /// No other folder is seeded from this one until the run has ended, and has said what it ran.
    pub fn withdraw(&self, launch: &Launch) {
        let shared = shared_file(launch);
        if Self::read(&shared).is_some_and(|offered| offered.folder == self.folder) {
            let _ = fs::remove_file(shared);
        }
    }

    /// `own_code` has the first file of each build script and macro crate that the run has built.
    pub fn save(&mut self, launch: &Launch, own_code: &BTreeSet<AbsPath>) {
        // The other checks write into the same folder.
        for (file, hashes) in
            Self::read(&own_file(launch)).map(|saved| saved.own_code).unwrap_or_default()
        {
            self.own_code.entry(file).or_default().extend(hashes);
        }
        for file in own_code {
            let hashes =
                self.own_code.entry(file.relative_to(&launch.root).to_owned()).or_default();
            hashes.insert(hash_of_crate(file));
        }
        let Ok(json) = serde_json::to_vec(self) else { return };
        let _ = platform::write_atomically(&own_file(launch), &json);
        if !self.packages.is_empty() {
            let _ = platform::write_atomically(&shared_file(launch), &json);
        }
    }

    fn read(file: &AbsPath) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    fn has_run_only_our_code(&self, launch: &Launch) -> bool {
        let is_ours = |(file, hashes): (&PathBuf, &BTreeSet<u64>)| {
            *hashes == BTreeSet::from([hash_of_crate(&launch.root.join(file))])
        };
        self.own_code.iter().all(is_ours)
    }
}

/// It lies beside the folder, where no build script can write.
fn own_file(launch: &Launch) -> AbsPath {
    launch.folders.build.join(launch.folders.build.with_extension("cargo.json"))
}

fn shared_file(launch: &Launch) -> AbsPath {
    launch.folders.shared.join("../cargo.json")
}

/// A crate whose first file is `lib.rs` or `main.rs` has the rest of that folder for its modules.
fn hash_of_crate(first: &AbsPath) -> u64 {
    let has_folder = first.ends_with("lib.rs") || first.ends_with("main.rs");
    let mut walk =
        ignore::WalkBuilder::new(if has_folder { first.join("..") } else { first.clone() });
    let mut hasher = Xxh3Default::new();
    for entry in walk.standard_filters(false).sort_by_file_name(Ord::cmp).build().flatten() {
        hasher.update(&fs::read(entry.path()).unwrap_or_default());
    }
    hasher.digest()
}

/// `.fingerprint/NAME-HASH` and `build/NAME-HASH`, or in the newer layout `build/NAME`.
fn is_unit_of(folder: &Path, packages: &BTreeSet<String>) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let unhashed = name.rsplit_once('-').filter(|(_, hash)| hash.len() == 16).map(|(name, _)| name);
    let holds_units = |above: &Path| above.ends_with(".fingerprint") || above.ends_with("build");
    folder.parent().is_some_and(holds_units) && packages.contains(unhashed.unwrap_or(&name))
}

/// A hard link would let one work tree's build script rewrite another's file. Cargo compares the
/// files' times, so those are kept.
fn copy(from: &Path, to: &Path, own: &BTreeSet<String>) -> io::Result<()> {
    platform::ensure_private_dir(to)?;
    for entry in fs::read_dir(from)?.flatten() {
        let source = entry.path();
        let target = to.join(entry.file_name());
        let kind = entry.file_type()?;
        if kind.is_dir() && !source.ends_with("incremental") && !is_unit_of(&source, own) {
            copy(&source, &target, own)?;
        } else if kind.is_file() {
            fs::copy(&source, &target)?;
            File::open(&target)?.set_modified(entry.metadata()?.modified()?)?;
        }
    }
    Ok(())
}
