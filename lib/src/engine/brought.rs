//! Text that came from git rather than from whoever ran it.

use lsphook_model::text::Text;

use super::Engine;
use crate::config::Environment;
use crate::files::git::{Git, INDEX};
use crate::files::tree::Version;
use crate::ledger::{AgentId, FileChange};

/// A tool that commits each edit before it runs its linter does so within this many seconds.
const JUST_COMMITTED: u64 = 30;

impl Engine {
    /// Takes out what a checkout, merge or stash did. A file that was edited on top of that stays,
    /// with git's text as its old one.
    pub(super) fn take_from_git(
        &mut self,
        files: &mut Vec<FileChange>,
        current: Option<AgentId>,
    ) -> Vec<FileChange> {
        let root = self.workspace.root.clone();
        let moves = self.git.advance(&root);
        let applies_stash = self.open_calls().any(|(_, call)| call.command.contains("stash apply"));
        let stash = moves.popped.or(moves.top_stash.filter(|_| applies_stash));
        if files.is_empty() || (moves.head.is_none() && stash.is_none() && !moves.merging) {
            return Vec::new();
        }
        let environment = self.environment_of(current);
        let git = Git { root: &root, environment: &environment };
        let paths: Vec<_> = files.iter().map(|file| &file.path).collect();
        let at = |revision: Option<String>| {
            let texts = git.texts(&revision?, &paths);
            texts.inspect_err(|error| log::warn!("git: {error:#}")).ok().map(Vec::into_iter)
        };
        let (from, to) = moves.head.unzip();
        let untracked = stash.as_ref().map(|stash| format!("{stash}^3"));
        let mut revisions =
            [from, to, stash, untracked, moves.merging.then(|| INDEX.into())].map(at);

        let mut by_git = Vec::new();
        for mut file in std::mem::take(files) {
            // The outer `None` is a revision that plays no part; the inner, a file that it lacks.
            let [from, to, stashed, untracked, staged] =
                revisions.each_mut().map(|texts| texts.as_mut().and_then(Iterator::next));
            let now = self.tree.store.reader.text(file.new);
            let is_now = |text: &Option<Text>| match (text, &now) {
                (Some(text), Some(now)) => text.lines().eq(now.lines()),
                (text, _) => {
                    file.new == Version::Unknown || (text.is_none() && file.new == Version::Absent)
                }
            };
            let was_tracked = from.as_ref().is_some_and(Option::is_some);
            let is_checked_out =
                to.as_ref().is_some_and(|to| is_now(to) && (to.is_some() || was_tracked));
            let is_conflicted = now.as_ref().is_some_and(|now| !now.conflicts().is_empty());
            if is_checked_out || [stashed, untracked, staged].iter().flatten().any(is_now) {
                by_git.push(file);
                continue;
            }
            // Nobody's errors are told for a file with conflicts, but whoever merged must hear of them.
            let brought = if is_conflicted {
                now
            } else {
                to.filter(|to| Some(to) != from.as_ref()).flatten()
            };
            if let Some(brought) = brought {
                let between = self.tree.keep(brought.as_str());
                by_git.push(FileChange { new: between, ..file.clone() });
                (file.old, file.moved_from) = (between, None);
            }
            files.push(file);
        }
        by_git
    }

    /// With no snapshot and no payload to go by, the last commit is better than nothing.
    pub(super) fn guess_old_text(&mut self, file: &mut FileChange, current: Option<AgentId>) {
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
