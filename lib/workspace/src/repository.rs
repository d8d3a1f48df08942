//! Where git keeps a work tree's things, and which other work trees share them. Runs nothing.

use std::fs;
use std::path::Path;

use lsphook_model::limits;
use lsphook_model::path::AbsPath;

#[derive(Clone, Debug)]
pub struct Repository {
    pub root: AbsPath,
    /// Has this work tree's `HEAD` and index.
    pub own: AbsPath,
    /// Has the objects and the branches.
    pub common: AbsPath,
}

impl Repository {
    /// `None` unless `root` is the top of a work tree or submodule.
    pub fn at(root: &AbsPath) -> Option<Self> {
        let own = linked(&root.join(".git"), "gitdir:").unwrap_or_else(|| root.join(".git"));
        let common = linked(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        (own.join("HEAD").is_file() && common.join("objects").is_dir()).then(|| Self {
            root: root.clone(),
            own,
            common,
        })
    }

    /// The repository's other work trees. Any folder can claim to be one, so there are none unless
    /// the repository itself lists this one.
    pub fn siblings(&self) -> Vec<AbsPath> {
        let entries = fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten();
        let added =
            entries.filter_map(|entry| linked(&self.common.join(entry.path()).join("gitdir"), ""));
        let main = Some(self.common.clone()).filter(|common| common.ends_with(".git"));
        let mut all: Vec<_> = main
            .into_iter()
            .chain(added)
            .map(|git_folder| git_folder.join("..").canonical())
            .collect();
        let Some(own) = all.iter().position(|root| *root == self.root) else { return Vec::new() };
        all.remove(own);
        all
    }
}

/// A submodule is part of the tree around it.
pub fn is_work_tree(folder: &Path) -> bool {
    let git = folder.join(".git");
    match small_text(&git) {
        Some(link) => !link.contains("/modules/") || link.contains("/worktrees/"),
        None => git.exists(),
    }
}

fn linked(file: &AbsPath, prefix: &str) -> Option<AbsPath> {
    Some(file.join("..").join(small_text(file)?.strip_prefix(prefix)?.trim()))
}

fn small_text(file: &Path) -> Option<String> {
    fs::metadata(file)
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() <= limits::FILE_BYTES)?;
    fs::read_to_string(file).ok()
}
