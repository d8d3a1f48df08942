//! The recent changes: who made each, and what the files held before.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::files::tree::Version;

pub const MOST_CHANGES: usize = 128;
const MOST_FILES: usize = 4_000;

pub type ChangeId = u64;
/// One context of one session.
pub type AgentId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Author {
    /// A checkout, merge or stash brought the text.
    Git,
    /// A person, or a program that no session accounts for.
    Nobody,
    Agent(AgentId),
}

impl Author {
    pub fn agent(self) -> Option<AgentId> {
        if let Self::Agent(agent) = self { Some(agent) } else { None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub id: ChangeId,
    pub author: Author,
    pub files: Vec<FileChange>,
    /// The names whose declarations it changed.
    pub names: BTreeSet<String>,
    /// It changed installed packages, which cannot be replayed.
    pub installs: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileChange {
    pub path: AbsPath,
    pub old: Version,
    pub new: Version,
    pub moved_from: Option<AbsPath>,
    /// `old` is the last commit's text, which may be older than the change.
    pub guessed: bool,
    /// For a file that comes back, what it held when it was deleted.
    pub restores: Option<Version>,
}

impl FileChange {
    pub fn new(path: AbsPath, old: Version, new: Version) -> Self {
        Self { path, old, new, moved_from: None, guessed: false, restores: None }
    }

    /// The text whose errors are old.
    pub fn baseline(&self) -> Version {
        self.restores.unwrap_or(self.old)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    changes: VecDeque<Arc<Change>>,
    pub last: ChangeId,
}

impl History {
    pub fn record(
        &mut self,
        author: Author,
        mut files: Vec<FileChange>,
        names: BTreeSet<String>,
        installs: bool,
    ) -> ChangeId {
        let earlier = self.since(0).flat_map(|change| &change.files);
        let deleted: BTreeMap<_, _> = earlier
            .filter(|file| file.new == Version::Absent)
            .map(|file| (&file.path, file.old))
            .collect();
        for file in
            files.iter_mut().filter(|file| file.old == Version::Absent && file.moved_from.is_none())
        {
            file.restores = deleted.get(&file.path).copied().filter(|old| *old != Version::Unknown);
        }
        self.last += 1;
        self.changes.push_back(Arc::new(Change { id: self.last, author, files, names, installs }));
        while self.changes.len() > MOST_CHANGES
            || self.changes.len() > 2
                && self.changes.iter().map(|change| change.files.len()).sum::<usize>() > MOST_FILES
        {
            self.changes.pop_front();
        }
        self.last
    }

    pub fn forget(&mut self) {
        self.changes.clear();
    }

    /// The changes from `first` on, oldest first.
    pub fn since(&self, first: ChangeId) -> impl DoubleEndedIterator<Item = &Change> {
        self.changes.iter().map(Arc::as_ref).filter(move |change| change.id >= first)
    }

    /// Each file that has changed since, as it was before `first`. `None` if that is too long ago.
    pub fn before(&self, first: ChangeId) -> Option<BTreeMap<&AbsPath, &FileChange>> {
        let reaches = self.changes.front().is_some_and(|oldest| oldest.id <= first);
        reaches.then(|| {
            self.since(first)
                .rev()
                .flat_map(|change| &change.files)
                .map(|file| (&file.path, file))
                .collect()
        })
    }

    /// What the file was called before `first`.
    pub fn former_name<'a>(&'a self, file: &'a AbsPath, first: ChangeId) -> &'a AbsPath {
        self.since(first).rev().fold(file, |name, change| {
            let entry = change.files.iter().find(|entry| entry.path == *name);
            entry.and_then(|entry| entry.moved_from.as_ref()).unwrap_or(name)
        })
    }
}
