//! The links from a checkout to what it has no copy of.

use std::collections::BTreeSet;
use std::fs;
use std::time::SystemTime;

use lsphook_model::path::AbsPath;

use super::Checkout;
use crate::platform;

/// It holds links to the workspace's own packages, which must lead to their copies.
pub(super) const PACKAGES: &str = "node_modules";
/// Tools keep their caches in these folders among the packages, and must not write through a link.
const PACKAGE_CACHES: [&str; 5] = [".astro", ".cache", ".tmp", ".vite", ".vite-temp"];
/// What CI has after its installing steps, though git ignores it.
const DEPENDENCIES: [&str; 6] =
    [".git", ".pnp.cjs", ".pnp.loader.mjs", ".yarn", PACKAGES, "vendor"];
/// A folder with one of these is an environment or a repository of its own.
const DEPENDENCY_MARKS: [&str; 3] = [".git", "conda-meta", "pyvenv.cfg"];
/// A folder above the workspace with more entries than this is not worth linking.
const MOST_NEIGHBOURS: usize = 500;

impl Checkout {
    /// `folders` hold the copies. What has come to the disk after `taken` is left for the next update.
    pub(super) fn link_the_rest(
        &mut self,
        folders: &BTreeSet<AbsPath>,
        absent: &BTreeSet<AbsPath>,
        taken: SystemTime,
    ) {
        let above = self.workspace.ancestors().skip(1);
        for folder in folders.iter().cloned().chain(above).collect::<BTreeSet<_>>() {
            let entries: Vec<_> = fs::read_dir(&folder).into_iter().flatten().flatten().collect();
            let is_inside = folder.starts_with(&self.workspace);
            if !is_inside && entries.len() > MOST_NEIGHBOURS {
                continue;
            }
            for entry in entries {
                let path = folder.join(entry.file_name());
                let is_copied = self.files.get(&path).is_some_and(|file| file.hash.is_some());
                if is_copied || self.links.contains(&path) || folders.contains(&path) {
                    continue;
                }
                let holds_absent =
                    absent.range(path.clone()..).next().is_some_and(|file| file.starts_with(&path));
                let is_new =
                    entry.metadata().is_ok_and(|new| platform::has_come_since(&new, taken));
                let is_wanted = if is_inside {
                    self.takes_ignored(&path)
                } else {
                    !self.workspace.starts_with(&path)
                };
                if is_wanted && !holds_absent && !is_new {
                    self.link(&path);
                }
            }
        }
    }

    fn takes_ignored(&self, path: &AbsPath) -> bool {
        if self.rules.outputs.iter().any(|name| path.ends_with(name)) {
            return false;
        }
        !self.rules.is_clean
            || path.is_symlink()
            || DEPENDENCIES.iter().any(|name| path.ends_with(name))
            || DEPENDENCY_MARKS.iter().any(|name| path.join(name).exists())
    }

    fn link(&mut self, path: &AbsPath) {
        let Ok(place) = self.own_place(path) else { return };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_scope = name.starts_with('@') && path.join("..").ends_with(PACKAGES);
        let holds_packages = (name == PACKAGES || is_scope) && path.starts_with(&self.workspace);
        let target = path.canonical();
        let is_own =
            target.starts_with(&self.workspace) && !target.iter().any(|part| part == PACKAGES);
        if path.is_symlink() && is_own {
            let _ = platform::symlink(&self.place_of(&target), &place);
        } else if holds_packages && fs::create_dir_all(&place).is_ok() {
            for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                let package = path.join(entry.file_name());
                let is_cache = PACKAGE_CACHES.iter().any(|name| package.ends_with(name));
                if !is_cache && !self.links.contains(&package) {
                    self.link(&package);
                }
            }
            return;
        } else {
            let _ = platform::symlink(path, &place);
        }
        self.links.insert(path.clone());
    }
}
