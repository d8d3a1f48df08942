//! What lsphook has on the machine besides its hooks. Only what we put there is ever deleted.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_workspace::files::workspace::Runtime;

use super::command::HooksDir;
use super::places::Places;

/// Written by `install.sh` beside the binaries: a line `file`, `link` or `folder` and a path, for
/// each thing that it made.
const MANIFEST: &str = "placed";

#[derive(Default)]
pub struct Footprint {
    /// Files, links and whole trees.
    pub items: Vec<AbsPath>,
    /// These go only if that leaves them empty.
    folders: Vec<AbsPath>,
}

impl Footprint {
    /// Returns `false` if `install.sh` did not put these binaries here.
    pub fn add_binaries(&mut self, HooksDir(dir): &HooksDir) -> bool {
        let manifest = dir.join(MANIFEST);
        let text = fs::read_to_string(&manifest).unwrap_or_default();
        let listed =
            |kind| text.lines().filter_map(move |line| AbsPath::new(line.strip_prefix(kind)?));
        // The manifest of a copied folder describes the original.
        if !listed("file ").any(|file| file.canonical() == manifest) {
            return false;
        }
        self.add(listed("link ").filter(|link| link.canonical() == dir.join("lsphook")));
        self.add(listed("file "));
        self.folders.extend(listed("folder "));
        true
    }

    pub fn add_state(&mut self, runtime: &Runtime, places: &Places) {
        let workspaces = runtime.workspaces();
        self.add(
            workspaces
                .iter()
                .map(|workspace| workspace.socket())
                .filter(|socket| !socket.starts_with(&runtime.dir)),
        );
        if runtime.dir == places.cache.join("lsphook") {
            self.add([runtime.dir.clone()]);
        } else {
            // The user chose this place, and may have had a folder of that name there.
            self.add(workspaces.into_iter().map(|workspace| workspace.dir));
            self.add([runtime.fired_dir(), runtime.hook_log(), runtime.trash_dir()]);
            self.folders.extend([runtime.dir.join("servers"), runtime.dir.clone()]);
        }
    }

    pub fn add(&mut self, items: impl IntoIterator<Item = AbsPath>) {
        self.items.extend(items.into_iter().filter(|item| item.symlink_metadata().is_ok()));
    }

    pub fn remove_items(&self) -> Result<()> {
        for item in &self.items {
            let is_tree = item.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
            match if is_tree { fs::remove_dir_all(item) } else { fs::remove_file(item) } {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => outcome.with_context(|| format!("cannot remove {item}"))?,
            }
        }
        Ok(())
    }

    pub fn remove_empty_folders(&mut self) {
        self.folders.sort();
        for folder in self.folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}
