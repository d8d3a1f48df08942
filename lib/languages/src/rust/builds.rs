//! Cargo's build folders. A new one starts with the compiled dependencies of another of the same
//! repository, and never with what was built from the workspace's own packages.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use lsphook_tools::launch::Launch;
use lsphook_workspace::platform::{self, Stamp};

/// Cargo replaces these whole, so two folders can share one. It rewrites others in place.
const LINKED_ENDINGS: [&str; 5] = ["rmeta", "rlib", "so", "dylib", "a"];
const UNIT_DEPTH: usize = 4;

/// What the last run in some build folder left.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    folder: Option<AbsPath>,
    pub packages: BTreeSet<String>,
    pub started_ns: i64,
}

impl Record {
    /// That of this launch's folder, which is first seeded if it is new.
    pub fn open(launch: &Launch) -> Self {
        let (folders, folder) = (launch.folders(), folder_of(launch));
        let read = |file: AbsPath| serde_json::from_slice::<Self>(&fs::read(file).ok()?).ok();
        let is_new = fs::read_dir(&folder).map_or(true, |mut entries| entries.next().is_none());
        let seed = read(folders.shared.join("../cargo.json")).filter(|_| is_new);
        let own = read(folders.notes.join("cargo.json"));
        if let Some(Self { folder: Some(seed), packages, .. }) = &seed {
            let _ =
                copy(seed, &folder, packages).inspect_err(|error| log::debug!("{seed}: {error}"));
        }
        Self { folder: Some(folder), ..own.or(seed).unwrap_or_default() }
    }

    pub fn save(&self, launch: &Launch, is_whole: bool) {
        let folders = launch.folders();
        let shared = is_whole.then(|| folders.shared.join("../cargo.json"));
        for file in shared.into_iter().chain([folders.notes.join("cargo.json")]) {
            let _ = fs::create_dir_all(file.join(".."))
                .and_then(|()| fs::write(file, serde_json::to_vec(self)?));
        }
    }

    /// Cargo goes by modification times, which `mv` and `cp -p` carry over from the past.
    pub fn would_miss(&self, file: &Path) -> bool {
        Stamp::at(file).is_some_and(|stamp| stamp.modified_ns() <= self.started_ns)
    }

    /// Has the workspace's own packages built anew, in either of cargo's layouts.
    pub fn forget_own_packages(&self) {
        let Some(folder) = &self.folder else { return };
        let mut walk = ignore::WalkBuilder::new(folder);
        let entries = walk.standard_filters(false).max_depth(Some(UNIT_DEPTH)).build().flatten();
        let units = entries.filter(|it| {
            it.file_type().is_some_and(|kind| kind.is_dir())
                && is_unit_of(it.path(), &self.packages)
        });
        Vec::from_iter(units).iter().for_each(|unit| _ = fs::remove_dir_all(unit.path()));
    }
}

fn folder_of(launch: &Launch) -> AbsPath {
    launch.env.get("CARGO_TARGET_DIR").and_then(AbsPath::new).unwrap_or(launch.folders().build)
}

/// `.fingerprint/NAME-HASH` and `build/NAME-HASH`, or in the newer layout `build/NAME`.
fn is_unit_of(folder: &Path, packages: &BTreeSet<String>) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let unhashed = name.rsplit_once('-').filter(|(_, hash)| hash.len() == 16).map(|(name, _)| name);
    let holds_units = |it: &Path| it.ends_with(".fingerprint") || it.ends_with("build");
    folder.parent().is_some_and(holds_units) && packages.contains(unhashed.unwrap_or(&name))
}

fn copy(from: &Path, to: &Path, own: &BTreeSet<String>) -> io::Result<()> {
    platform::ensure_private_dir(to)?;
    for entry in fs::read_dir(from)?.flatten() {
        let (source, target, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type()?);
        let is_output =
            source.extension().is_some_and(|it| LINKED_ENDINGS.iter().any(|known| it == *known));
        if kind.is_dir() && !source.ends_with("incremental") && !is_unit_of(&source, own) {
            copy(&source, &target, own)?;
        } else if kind.is_file() && (is_output || which::which(&source).is_ok()) {
            fs::hard_link(&source, &target)?;
        } else if kind.is_file() {
            fs::copy(&source, &target)?;
            File::open(&target)?.set_modified(entry.metadata()?.modified()?)?;
        }
    }
    Ok(())
}
