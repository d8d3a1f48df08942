//! Who probably caused a finding, for when no checker can say. That is the agent that wrote the
//! finding's line, or that changed a name which the line mentions.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use lsphook_model::finding::Finding;
use lsphook_model::text::words;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Author;
use crate::ids::{AgentId, StateId};
use crate::input::ChangeSet;

/// A change in more folders than this says nothing of where its names are declared.
const MOST_FOLDERS: usize = 8;

/// Names a line in its file. `line` is one of the text's line hashes.
pub fn line_key(file: &Path, line: u32) -> u64 {
    xxh3_64_with_seed(file.as_os_str().as_encoded_bytes(), line.into())
}

/// The state that an edit led to, and the agent that made the edit.
pub type Edit = (StateId, AgentId);

/// Only agents are kept, so a line that a person wrote last has no entry. These are hash maps
/// because they grow for a whole session, and the many small nodes of a tree would keep freed
/// memory from going back to the system.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LineBlame {
    /// By [`line_key`].
    lines: HashMap<u64, Edit>,
    /// By [`name_key`]. Each name is here by itself, and with each folder that it was changed in.
    names: HashMap<u64, Edit>,
}

impl LineBlame {
    /// A change that `completes` a half-written file puts its lines back, and they keep their writers.
    pub(super) fn learn(
        &mut self,
        author: Author,
        change: &ChangeSet,
        state: StateId,
        completes: bool,
    ) {
        let mut moved = Vec::new();
        for (from, to) in &change.moved {
            if let Some(edit) = self.lines.get(from) {
                moved.push((*to, *edit));
            }
        }
        self.lines.extend(moved);

        let edit = author.agent().map(|agent| (state, agent));
        for line in &change.written {
            if !(completes && self.lines.contains_key(line)) {
                set(&mut self.lines, *line, edit);
            }
        }
        let mut folders =
            BTreeSet::from_iter(change.files.iter().map(|file| Path::parent(&file.path)));
        if folders.len() > MOST_FOLDERS {
            folders.clear();
        }
        for name in &change.names {
            set(&mut self.names, name_key(None, name), edit);
            for folder in &folders {
                set(&mut self.names, name_key(*folder, name), edit);
            }
        }
    }

    pub(super) fn retain(&mut self, is_here: impl Fn(AgentId) -> bool) {
        self.lines.retain(|_, (_, agent)| is_here(*agent));
        self.names.retain(|_, (_, agent)| is_here(*agent));
    }

    /// The edit that wrote the line with this hash.
    pub fn of_line(&self, file: &Path, line: Option<u32>) -> Option<Edit> {
        self.lines.get(&line_key(file, line?)).copied()
    }

    /// The last edit of a declaration whose name the text mentions.
    pub fn of_names_in(&self, text: &str) -> Option<Edit> {
        words(text).filter_map(|word| self.names.get(&name_key(None, word))).max().copied()
    }

    /// The last edit in the finding's own folder that changed a name on its line.
    pub fn of_names_near(&self, file: &Path, finding: &Finding) -> Option<Edit> {
        let keys = words(&finding.text).map(|name| name_key(file.parent(), name));
        keys.filter_map(|key| self.names.get(&key)).max().copied()
    }

    /// The last edit anywhere that changed a name which the finding's line and message both have.
    pub fn of_names_in_message(&self, finding: &Finding) -> Option<Edit> {
        let is_quoted = |name: &&str| words(&finding.message).any(|word| word == *name);
        let keys = words(&finding.text).filter(is_quoted).map(|name| name_key(None, name));
        keys.filter_map(|key| self.names.get(&key)).max().copied()
    }

    /// The agents that have written a line in this state or a later one.
    #[expect(clippy::disallowed_methods, reason = "the set puts them in order")]
    pub fn writers_since(&self, state: StateId) -> BTreeSet<AgentId> {
        let later = self.lines.values().filter(|(written, _)| *written >= state);
        later.map(|(_, agent)| *agent).collect()
    }
}

fn name_key(folder: Option<&Path>, name: &str) -> u64 {
    let seed = folder.map_or(0, |folder| xxh3_64(folder.as_os_str().as_encoded_bytes()));
    xxh3_64_with_seed(name.as_bytes(), seed)
}

fn set(edits: &mut HashMap<u64, Edit>, key: u64, edit: Option<Edit>) {
    match edit {
        Some(edit) => edits.insert(key, edit),
        None => edits.remove(&key),
    };
}
