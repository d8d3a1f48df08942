//! What a hook waits for: the files that it names and the dependents that its change probably
//! touches. The rest is checked while the model thinks.

use std::time::Duration;

use super::Engine;
use super::agents::Agent;
use super::hooks::Hook;
use super::projects::Project;
use crate::event::{Call, EventKind};
use crate::ledger::{Due, Rank};
use crate::path::AbsPath;

/// The remaining dependents are waited for too if they should take no longer than this.
const CHEAP: Duration = Duration::from_millis(600);

impl Engine {
    /// Whether the hook is to say nothing, and so has nothing to wait for.
    pub(super) fn is_silent(&self, hook: &Hook) -> bool {
        let policy = &self.config.policy;
        let by_policy = match hook.kind() {
            EventKind::Before(_) | EventKind::End => true,
            EventKind::Start(_) => false,
            EventKind::Stop(_) => !policy.stop_check,
            _ if hook.request.from_command => return false,
            EventKind::After(call)
                if call.batch_follows
                    || self.agents.get(hook.agent).is_some_and(|agent| agent.batches) =>
            {
                true
            }
            _ => policy.end_of_turn_only,
        };
        by_policy || self.workspace.mute_file().exists()
    }

    pub(super) fn must_wait(&self, hook: &Hook) -> bool {
        let Some(agent) = self.agents.get(hook.agent).filter(|_| self.tree.is_ready()) else {
            return false;
        };
        let is_patient =
            hook.request.patience.is_some() || matches!(hook.kind(), EventKind::Stop(_));
        let family = if matches!(hook.kind(), EventKind::Stop(_)) {
            self.agents.family(hook.agent)
        } else {
            vec![hook.agent]
        };
        let in_use = |id| {
            family
                .iter()
                .filter_map(|member| self.agents.get(*member))
                .any(|member| member.projects.contains(id))
        };
        let mut projects = self
            .projects
            .iter()
            .filter(|(id, project)| in_use(id) && !project.stalled)
            .map(|(_, project)| project);
        let has_hope = |project: &Project| {
            is_patient || !project.pace.is_hopeless(self.config.policy.write_budget)
        };
        match hook.kind() {
            EventKind::Start(_) | EventKind::End => false,
            EventKind::Before(call) => {
                projects.any(|project| has_hope(project) && lacks_baseline(project, hook, call))
            }
            _ if self.is_silent(hook) => false,
            _ if is_patient => projects.any(|project| {
                let is_theirs =
                    |due: &Due| family.iter().any(|member| due.epochs_of(*member).next().is_some());
                let matters = |(file, due): (&AbsPath, &Due)| {
                    is_theirs(due) || agent.reads.contains(file) || project.ledger.is_owed(file)
                };
                project.ledger.dues.iter().filter(|(_, due)| due.rank < Rank::Idle).any(matters)
            }),
            _ => projects
                .any(|project| has_hope(project) && self.awaits_answer(project, hook, agent)),
        }
    }

    fn awaits_answer(&self, project: &Project, hook: &Hook, agent: &Agent) -> bool {
        // A hook for a file of no known language has no reason to linger for earlier ones.
        let follows_up =
            hook.call().is_none_or(|call| call.shell.is_some() || agent.has_unanswered_change())
                && *hook.kind() != EventKind::Poll;
        let just_read = |file| {
            agent.reads.contains(file)
                && (follows_up || hook.call().is_some_and(|call| !call.reads.is_empty()))
        };
        let mut rest = 0;
        for (file, due) in project.ledger.dues.iter().filter(|(_, due)| due.rank < Rank::Idle) {
            if just_read(file) {
                return true;
            }
            for epoch in due.epochs_of(hook.agent) {
                match (epoch.rank, epoch.ranked_at > agent.answered) {
                    (Rank::Named | Rank::Likely, true) => return true,
                    (Rank::Named, false) if follows_up => return true,
                    (Rank::Rest, true) => rest += 1,
                    _ => {}
                }
            }
        }
        rest > 0 && project.pace.per_file * rest <= CHEAP
    }
}

/// Whether the call may change what cannot be replayed, before the checker has seen it as it is.
fn lacks_baseline(project: &Project, hook: &Hook, call: &Call) -> bool {
    let writes =
        |is_it: &dyn Fn(&AbsPath) -> bool| call.writes.iter().any(|write| is_it(&write.path));
    let reconfigures = writes(&|file| project.spec.is_manifest(file));
    let at_risk = reconfigures
        || (project.reads_disk()
            && (call.shell.is_some() || writes(&|file| project.spec.handles(file))));
    let dues = || project.ledger.dues.values();
    let is_too_late = project.ledger.whole.is_some()
        && dues().any(|due| due.epochs_of(hook.agent).next().is_some());
    at_risk
        && !is_too_late
        && dues().any(|due| due.rank < Rank::Idle && due.epochs_of(hook.agent).next().is_none())
}
