//! Whose each change is.
//!
//! A file belongs to the agent whose tool names it, else to one with a command to account for,
//! else to nobody. Text that git brought is git's, whoever ran it.

use std::collections::BTreeMap;

use super::Engine;
use super::agents::OpenCall;
use crate::environment::Environment;
use crate::git::Git;
use crate::ledger::{AgentId, Author, FileChange, find_moves};
use crate::path::AbsPath;
use crate::report::Notice;
use crate::text::Text;
use crate::tree::{Content, Difference, Version};

/// From this many files on, a move of git's is worth a line.
const NOTEWORTHY_FILES: usize = 10;
/// A tool that commits each edit before it runs its linter does so within this many seconds.
const JUST_COMMITTED: u64 = 30;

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
            path: difference.path.clone(),
            old: difference.old.version,
            new: difference.new.version,
            moved_from: named_source(&difference.path),
            guessed: false,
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
            (
                name.is_some_and(|name| call.command.contains(name)),
                Some(*id) == current,
                call.opened,
            )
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

    /// Takes out what a checkout, merge or stash did. A file that was edited on top of that stays,
    /// with git's text as its old one.
    fn take_from_git(
        &mut self,
        files: &mut Vec<FileChange>,
        current: Option<AgentId>,
    ) -> Vec<FileChange> {
        let root = self.workspace.root.clone();
        let moves = self.git.advance(&root);
        let applies_stash = self.open_calls().any(|(_, call)| call.command.contains("stash apply"));
        let stash = moves.popped.or(moves.top_stash.filter(|_| applies_stash));
        if files.is_empty() || (moves.head.is_none() && stash.is_none()) {
            return Vec::new();
        }
        let environment = self.environment_of(current);
        let git = Git { root: &root, environment: &environment };
        let paths: Vec<_> = files.iter().map(|file| &file.path).collect();
        let at = |revision: Option<String>| {
            let texts =
                git.texts(&revision?, &paths).inspect_err(|error| log::warn!("git: {error:#}"));
            texts.ok().map(Vec::into_iter)
        };
        let (from, to) = moves.head.unzip();
        let mut revisions =
            [at(from), at(to), at(stash.clone()), at(stash.map(|stash| format!("{stash}^3")))];
        let mut by_git = Vec::new();
        for mut file in std::mem::take(files) {
            let [from, to, stashed, untracked] =
                revisions.each_mut().map(|texts| texts.as_mut().and_then(Iterator::next));
            let now = self.tree.store.reader.text(file.new);
            let is_now = |text: &Option<Text>| match (text, &now) {
                (Some(text), Some(now)) => text.lines().eq(now.lines()),
                (text, _) => {
                    text.is_none() && file.new == Version::Absent || file.new == Version::Unknown
                }
            };
            let was_tracked = from.as_ref().is_some_and(Option::is_some);
            if to.as_ref().is_some_and(|to| is_now(to) && (to.is_some() || was_tracked))
                || stashed.as_ref().is_some_and(is_now)
                || untracked.as_ref().is_some_and(is_now)
            {
                by_git.push(file);
                continue;
            }
            if let Some(Some(brought)) = to.filter(|to| Some(to) != from.as_ref()) {
                let between = self.tree.keep(brought.as_str());
                by_git.push(FileChange { new: between, ..file.clone() });
                (file.old, file.moved_from) = (between, None);
            }
            files.push(file);
        }
        by_git
    }

    /// With no snapshot and no payload to go by, the last commit is better than nothing.
    fn guess_old_text(&mut self, file: &mut FileChange, current: Option<AgentId>) {
        let environment = self.environment_of(current);
        let git = Git { root: &self.workspace.root, environment: &environment };
        let now = self.tree.store.reader.text(file.new);
        let at = |revision| {
            git.texts(revision, &[&file.path]).ok()?.pop()?.filter(|old| Some(old) != now.as_ref())
        };
        if let Some(old) = at("HEAD").or_else(|| {
            git.head_age().filter(|age| *age < JUST_COMMITTED).and_then(|_| at("HEAD~"))
        }) {
            (file.old, file.guessed) = (self.tree.keep(old.as_str()), true);
        }
    }

    fn environment_of(&self, agent: Option<AgentId>) -> std::sync::Arc<Environment> {
        let own = agent.and_then(|agent| self.toolchains.get(&self.agents.get(agent)?.toolchain));
        own.or(self.toolchains.values().next())
            .map(|toolchain| toolchain.environment.clone())
            .unwrap_or_default()
    }
}
