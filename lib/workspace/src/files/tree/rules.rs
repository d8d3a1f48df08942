//! Which parts of a workspace are ignored, with or without git.

use std::path::Path;
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::files::workspace::is_work_tree;

/// An `.ignore` file does not count. It hides files from searches, and not from git or CI.
pub const RULE_FILE: &str = ".gitignore";

/// Never entered, ignored or not.
const FOREIGN_FOLDERS: &[&str] = &[
    ".git",
    ".hg",
    ".jj",
    ".svn",
    ".cache",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
    "site-packages",
];
/// A folder that holds one of these is a virtualenv or a build cache.
const FOREIGN_MARKERS: &[&str] = &["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", ".rustc_info.json"];

/// The rules in force in one folder, innermost first.
#[derive(Clone, Default)]
pub struct Rules(Option<Arc<(Gitignore, Rules)>>);

impl Rules {
    /// The user's and the repository's own exclusions.
    pub fn above(root: &Path) -> Self {
        let global = ignore::gitignore::gitconfig_excludes_path();
        Self::default().with(root, global.into_iter().chain([root.join(".git/info/exclude")]))
    }

    pub fn within(&self, folder: &Path) -> Self {
        self.with(folder, [folder.join(RULE_FILE)].into_iter())
    }

    fn with(&self, folder: &Path, files: impl Iterator<Item = std::path::PathBuf>) -> Self {
        let mut builder = GitignoreBuilder::new(folder);
        for file in files.filter(|file| file.is_file()) {
            builder.add(file);
        }
        match builder.build() {
            Ok(rules) if !rules.is_empty() => Self(Some(Arc::new((rules, self.clone())))),
            _ => self.clone(),
        }
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        self.0.as_deref().is_some_and(|(rules, outer)| match rules.matched(path, is_folder) {
            Match::None => outer.ignores(path, is_folder),
            found => found.is_ignore(),
        })
    }
}

/// Dependencies, caches and other work trees are no part of this workspace.
pub fn is_foreign(
    folder: &Path,
    mut names: impl Iterator<Item = impl AsRef<std::ffi::OsStr>>,
) -> bool {
    names.any(|name| {
        let name = name.as_ref();
        FOREIGN_MARKERS.iter().any(|marker| name == *marker)
            || (name == ".git" && is_work_tree(folder))
    })
}

pub fn has_foreign_name(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| FOREIGN_FOLDERS.iter().any(|foreign| name == *foreign))
}

/// The same two tests, for a caller that has not listed the folder.
pub fn is_foreign_folder(folder: &Path) -> bool {
    let present = FOREIGN_MARKERS.iter().chain(&[".git"]).filter(|name| folder.join(name).exists());
    has_foreign_name(folder) || is_foreign(folder, present)
}
