//! Who probably caused a finding, for when no checker can say: whoever wrote its line, or changed
//! a name that the line mentions.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use lsphook_model::text::words;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Author;
use crate::ids::{AgentId, StateId};
use crate::input::ChangeSet;

/// Names a line, given as one of a text's line hashes, in its file.
pub fn line_key(file: &Path, line: u32) -> u64 {
    xxh3_64_with_seed(file.as_os_str().as_encoded_bytes(), line.into())
}

/// Only agents are kept. What an outsider wrote last is nobody's. These grow for a whole session,
/// and the many small nodes of a tree would keep freed memory from going back to the system.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Handwriting {
    lines: HashMap<u64, (StateId, AgentId)>,
    /// By the name's hash.
    names: HashMap<u64, (StateId, AgentId)>,
}

impl Handwriting {
    /// A change that `completes` a half-written file only puts back the lines that have a writer.
    pub(super) fn learn(
        &mut self,
        author: Author,
        change: &ChangeSet,
        state: StateId,
        completes: bool,
    ) {
        let moved =
            change.moved.iter().filter_map(|(from, to)| Some((*to, *self.lines.get(from)?)));
        self.lines.extend(Vec::from_iter(moved));
        let names = change.names.iter().map(|name| xxh3_64(name.as_bytes()));
        let sign = |signed: &mut HashMap<_, _>, key| match author.agent() {
            Some(agent) => signed.insert(key, (state, agent)),
            None => signed.remove(&key),
        };
        for line in &change.written {
            if !(completes && self.lines.contains_key(line)) {
                sign(&mut self.lines, *line);
            }
        }
        names.for_each(|name| _ = sign(&mut self.names, name));
    }

    pub(super) fn retain(&mut self, is_here: impl Fn(AgentId) -> bool) {
        self.lines.retain(|_, (_, agent)| is_here(*agent));
        self.names.retain(|_, (_, agent)| is_here(*agent));
    }

    /// Who wrote the line with this hash, and when.
    pub fn writer(&self, file: &Path, line: Option<u32>) -> Option<(StateId, AgentId)> {
        self.lines.get(&line_key(file, line?)).copied()
    }

    /// The agents that have written a line in this state or a later one.
    #[expect(clippy::disallowed_methods, reason = "the set puts them in order")]
    pub fn writers_since(&self, state: StateId) -> BTreeSet<AgentId> {
        self.lines.values().filter(|(it, _)| *it >= state).map(|(_, agent)| *agent).collect()
    }

    /// The last to change a name that the text mentions, and when.
    pub fn namer(&self, text: &str) -> Option<(StateId, AgentId)> {
        words(text).filter_map(|word| self.names.get(&xxh3_64(word.as_bytes()))).max().copied()
    }
}
