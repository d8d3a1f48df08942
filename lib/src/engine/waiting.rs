//! What a hook waits for: the files that it names and the dependents that its change probably
//! touches. The rest is checked while the model thinks.

use std::time::Duration;

use lsphook_model::event::{Call, EventKind};

use super::Engine;
use super::agents::Agent;
use super::hooks::Hook;
use super::news::held_back;
use super::projects::Project;
use crate::ledger::{AgentId, Due, Rank};

/// The remaining dependents are waited for too if they should take no longer than this.
const CHEAP: Duration = Duration::from_millis(600);

impl Engine {
    /// Whether the hook is to say nothing, and so has nothing to wait for.
    pub(super) fn is_silent(&self, hook: &Hook) -> bool {
        let batches = || self.agents.get(hook.agent).is_some_and(|agent| agent.batches);
        let by_policy = match hook.kind() {
            EventKind::Before(_) | EventKind::End => true,
            EventKind::Start(_) => false,
            EventKind::Stop(_) => !self.config.policy.stop_check,
            _ if hook.request.from_command => return false,
            EventKind::After(call) if call.batch_follows || batches() => true,
            _ => self.config.policy.end_of_turn_only,
        };
        by_policy || self.workspace.mute_file().exists()
    }

    /// The agents whose changes the hook answers for.
    pub(super) fn answerable_for(&self, hook: &Hook) -> Vec<AgentId> {
        match hook.kind() {
            EventKind::Stop(_) => self.agents.family(hook.agent),
            _ => vec![hook.agent],
        }
    }

    pub(super) fn must_wait(&self, hook: &Hook) -> bool {
        let Some(agent) = self.agents.get(hook.agent).filter(|_| self.tree.is_ready()) else {
            return false;
        };
        let (is_patient, family) = (hook.waits_for_all(), self.answerable_for(hook));
        let budget = self.config.policy.write_budget;
        let is_worth_it = |project: &Project| {
            is_patient || !project.pace.is_hopeless(budget) || project.may_yet_foretell(budget)
        };
        let mut projects =
            self.projects_of(&family).filter(|project| !project.stalled && is_worth_it(project));
        match hook.kind() {
            EventKind::Start(_) | EventKind::End => false,
            EventKind::Before(call) => {
                projects.any(|project| lacks_baseline(project, hook.agent, call))
            }
            _ if is_patient => {
                projects.any(|project| has_outstanding(project, &family)) && !self.is_silent(hook)
            }
            _ => {
                projects.any(|project| awaits_answer(project, hook, agent)) && !self.is_silent(hook)
            }
        }
    }
}

fn awaits_answer(project: &Project, hook: &Hook, agent: &Agent) -> bool {
    // A hook with a change of its own, or for a file of no known language, does not linger for
    // earlier ones: one stuck server must not slow every other edit.
    let is_general =
        *hook.kind() == EventKind::BatchEnd || hook.call().is_some_and(|call| call.shell.is_some());
    let follows_up = is_general && !agent.has_unanswered_change();
    let reports_reads = is_general || hook.call().is_some_and(|call| !call.reads.is_empty());
    let mut rest = 0;
    for (file, due) in project.ledger.active_dues() {
        if reports_reads
            && agent.reads.contains(file)
            && (follows_up || !agent.reads_excused.contains(file))
        {
            return true;
        }
        for epoch in due.epochs_of(hook.agent) {
            match (epoch.rank, epoch.ranked_at > agent.answered) {
                (Rank::Named | Rank::Likely, true) => return true,
                (Rank::Named, false) if follows_up && !due.excused => return true,
                (Rank::Rest, true) => rest += 1,
                _ => {}
            }
        }
    }
    (rest > 0 && project.pace.per_file * rest <= CHEAP)
        || held_back(project, hook.agent, agent).next().is_some()
}

fn has_outstanding(project: &Project, family: &[AgentId]) -> bool {
    let is_theirs = |due: &Due| family.iter().any(|member| due.rank_for(*member) < Rank::Idle);
    project.ledger.active_dues().any(|(file, due)| is_theirs(due) || project.ledger.is_owed(file))
}

/// Whether the call may change what cannot be replayed, before the checker has seen it as it is.
fn lacks_baseline(project: &Project, agent: AgentId, call: &Call) -> bool {
    let may_write_its_files =
        call.shell.is_some() || call.files().any(|file| project.spec.handles(file));
    let at_risk = call.files().any(|file| project.spec.is_manifest(file))
        || (project.reads_disk() && may_write_its_files);
    let is_own = |due: &Due| due.epochs_of(agent).next().is_some();
    let is_too_late = || project.ledger.whole.is_some() && project.ledger.dues.values().any(is_own);
    at_risk
        && !is_too_late()
        && project.ledger.active_dues().any(|(_, due)| !is_own(due) && !due.excused)
}
