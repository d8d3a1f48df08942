//! A check may catch a write half done: a redirect empties its file first, and a script may take
//! many steps. What such a check misses must not count as fixed, or its return would be news.

use lsphook_model::path::AbsPath;

use super::Engine;
use super::agents::Agents;
use crate::files::tree::Tree;
use crate::ledger::{AgentId, Author, Epoch, Rank};

/// Whether more of these changes may be yet to reach the file.
pub fn is_unfinished(agents: &Agents, tree: &Tree, file: &AbsPath, changes: &Epoch) -> bool {
    match changes.author {
        Author::Agent(id) => agents.get(id).is_some_and(|agent| changes.last > agent.finished),
        // No hook says when a person's editor is done.
        Author::Nobody => tree.get(file).is_some_and(|entry| entry.is_empty()),
        Author::Git => false,
    }
}

impl Engine {
    /// A hook of the agent's has come, so the disk is as the agent left it.
    pub(super) fn finish_writes(&mut self, id: AgentId) {
        let Some(agent) = self.agents.get_mut(id) else { return };
        if std::mem::replace(&mut agent.finished, agent.last_change) == agent.last_change {
            return;
        }
        let dues = self.projects.values_mut().flat_map(|it| it.ledger.dues.values_mut());
        for due in dues.filter(|due| due.postponed && due.rank_for(id) < Rank::Idle) {
            (due.rank, due.postponed) = (due.rank.min(due.rank_for(id)), false);
        }
    }

    /// What finished writes have not brought back is fixed.
    pub(super) fn confirm_fixes(&mut self) {
        for project in self.projects.values_mut() {
            let is_over = |file: &AbsPath, write: &Epoch| {
                !is_unfinished(&self.agents, &self.tree, file, write)
            };
            let gone = project.ledger.release_missing(is_over);
            self.agents.forget(&gone, true);
        }
    }
}
