//! Whose each change is.
//!
//! A file belongs to the agent whose tool names it, else to one with a command to account for,
//! else to nobody. Text that git brought is git's, whoever ran it.

use std::collections::BTreeMap;

use lsphook_decisions::report::Notice;
use lsphook_model::path::AbsPath;

use super::Engine;
use super::agents::OpenCall;
use crate::files::tree::{Content, Difference, Version};
use crate::ledger::{AgentId, Author, FileChange, find_moves};

/// From this many files on, a move of git's is worth a line.
const NOTEWORTHY_FILES: usize = 10;

impl Engine {
    /// In the order in which to record them, git's first.
    pub(super) fn attribute(
        &mut self,
        differences: Vec<Difference>,
        current: Option<AgentId>,
    ) -> BTreeMap<Author, Vec<FileChange>> {
        let is_deleted = |path: &&AbsPath| {
            differences.iter().any(|old| old.path == **path && old.new == Content::ABSENT)
        };
        let named_source = |file: &AbsPath| {
            let mut writes = self.open_calls().flat_map(|(_, call)| &call.writes);
            writes
                .find_map(|(path, from)| from.as_ref().filter(|_| path == file))
                .filter(is_deleted)
                .cloned()
        };
        let change = |difference: &Difference| FileChange {
            moved_from: named_source(&difference.path),
            ..FileChange::new(
                difference.path.clone(),
                difference.old.version,
                difference.new.version,
            )
        };
        let mut files: Vec<_> = differences.iter().map(change).collect();
        find_moves(&mut files, &self.tree.store.reader, |file| {
            self.tool_author(file, current).is_some()
        });
        let mut by_author = BTreeMap::new();
        let by_git = self.take_from_git(&mut files, current);
        if let Author::Agent(agent) = self.shell_author(None, current)
            && let Some(agent) =
                self.agents.get_mut(agent).filter(|_| by_git.len() >= NOTEWORTHY_FILES)
        {
            agent.notify(Notice::Git(by_git.len()), None);
        }
        by_author.extend((!by_git.is_empty()).then_some((Author::Git, by_git)));
        for mut file in files {
            let author = self
                .tool_author(&file.path, current)
                .unwrap_or_else(|| self.shell_author(Some(&file.path), current));
            if file.old == Version::Unknown && self.tool_author(&file.path, current).is_some() {
                self.guess_old_text(&mut file, current);
            }
            by_author.entry(author).or_default().push(file);
        }
        by_author
    }

    fn tool_author(&self, file: &AbsPath, current: Option<AgentId>) -> Option<Author> {
        let calls = self.open_calls().filter(|(_, call)| call.names(file));
        calls
            .max_by_key(|(id, call)| (Some(*id) == current, call.opened))
            .map(|(id, _)| Author::Agent(id))
    }

    /// Of several agents' commands, the one that names the file, else the one now reporting.
    pub(super) fn shell_author(&self, file: Option<&AbsPath>, current: Option<AgentId>) -> Author {
        let name = file.and_then(|file| file.file_name()?.to_str());
        let running = self.open_calls().filter(|(_, call)| call.is_shell);
        let likeliest = running.max_by_key(|(id, call)| {
            (name.is_some_and(|name| call.mentions(name)), Some(*id) == current, call.opened)
        });
        let lingering = || {
            self.agents
                .iter()
                .filter(|(_, agent)| agent.background)
                .map(|(id, _)| id)
                .max_by_key(|id| Some(*id) == current)
        };
        likeliest.map(|(id, _)| id).or_else(lingering).map_or(Author::Nobody, Author::Agent)
    }

    pub(super) fn open_calls(&self) -> impl Iterator<Item = (AgentId, &OpenCall)> {
        self.agents.iter().flat_map(|(id, agent)| agent.calls.iter().map(move |call| (id, call)))
    }
}
