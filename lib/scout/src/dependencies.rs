//! Notices packages coming and going in folders that are too large to follow.

use std::collections::BTreeMap;
use std::fs;

use lsphook_model::path::AbsPath;

use lsphook_workspace::files::tree::DiskEvent;
use lsphook_workspace::platform::Stamp;

/// How many of a new package's files a server is told about.
const FILES_PER_PACKAGE: usize = 200;

#[derive(Default)]
pub struct Dependencies(BTreeMap<AbsPath, Listing>);

#[derive(Default)]
struct Listing {
    stamp: Option<Stamp>,
    packages: BTreeMap<AbsPath, Stamp>,
}

impl Dependencies {
    pub fn of(paths: &[AbsPath]) -> Self {
        let mut dependencies = Self::default();
        dependencies.follow(paths);
        dependencies
    }

    pub fn follow(&mut self, paths: &[AbsPath]) {
        for path in paths {
            if !self.0.contains_key(path) {
                let listing = Listing::of(path);
                let scopes = listing.scopes();
                self.0.insert(path.clone(), listing);
                self.follow(&scopes);
            }
        }
    }

    /// What was installed, replaced or removed since the last call. One `stat` for each folder.
    pub fn changes(&mut self) -> Vec<(AbsPath, DiskEvent)> {
        let (mut changes, mut scopes) = (Vec::new(), Vec::new());
        for (path, listing) in
            self.0.iter_mut().filter(|(path, listing)| Stamp::at(path) != listing.stamp)
        {
            let old = std::mem::replace(listing, Listing::of(path));
            scopes.extend(listing.scopes());
            let gone =
                old.packages.keys().filter(|package| !listing.packages.contains_key(*package));
            changes.extend(gone.map(|package| (package.clone(), DiskEvent::Deleted)));
            for (package, stamp) in &listing.packages {
                match old.packages.get(package) {
                    Some(old)
                        if old == stamp
                            || (old.inode == stamp.inode
                                && package.is_dir()
                                && !package.join("package.json").exists()) => {}
                    Some(_) => changes.push((package.clone(), DiskEvent::Changed)),
                    None => changes.push((package.clone(), DiskEvent::Created)),
                }
            }
        }
        self.follow(&scopes);
        changes
    }
}

impl Listing {
    fn of(path: &AbsPath) -> Self {
        let stamp = Stamp::at(path);
        let packages = match fs::read_dir(path) {
            Ok(entries) => {
                let is_cache = |name: &str| name.starts_with('.') || name == "__pycache__";
                let names = entries
                    .flatten()
                    .map(|entry| entry.file_name())
                    .filter(|name| !is_cache(&name.to_string_lossy()));
                names
                    .map(|name| path.join(name))
                    .filter_map(|package| Some((package.clone(), Stamp::at(&package)?)))
                    .collect()
            }
            Err(_) => stamp.map(|stamp| (path.clone(), stamp)).into_iter().collect(),
        };
        Self { stamp, packages }
    }

    /// Folders such as `@types` hold packages rather than being one.
    fn scopes(&self) -> Vec<AbsPath> {
        let is_scope = |path: &&AbsPath| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
        };
        self.packages.keys().filter(is_scope).cloned().collect()
    }
}

/// The package and the first of the files in it.
pub fn contents(package: &AbsPath) -> impl Iterator<Item = AbsPath> {
    let walk = ignore::WalkBuilder::new(package).standard_filters(false).max_depth(Some(4)).build();
    let inner = walk
        .flatten()
        .skip(1)
        .take(FILES_PER_PACKAGE)
        .filter_map(|entry| AbsPath::new(entry.path()));
    [package.clone()].into_iter().chain(inner)
}
