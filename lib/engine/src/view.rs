//! The engine's state as it bears on one hook. It can only be read.

use std::collections::BTreeSet;

use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;

use crate::changes::Changes;
use crate::checkers::{CheckerState, Checkers};
use crate::hooks::PendingHook;
use crate::ids::{AgentId, EnvironmentId, StateId};
use crate::input::{HookKind, Settings};
use crate::ledger::{LedgerEntry, Origin};
use crate::outbox::Mailbox;
use crate::scheduler::{Queue, Scheduler, Want};
use crate::sessions::Sessions;
use crate::verdict::{self, Authority, FileStatus, Ruling};

pub struct HookView<'a> {
    pub pending: &'a PendingHook,
    pub mailbox: &'a Mailbox,
    pub checkers: &'a Checkers,
    pub scheduler: &'a Scheduler,
    pub changes: &'a Changes,
    pub sessions: &'a Sessions,
    pub settings: &'a Settings,
    /// The agents whose changes the hook answers for.
    pub agents: Vec<AgentId>,
    pub environments: BTreeSet<EnvironmentId>,
}

impl HookView<'_> {
    /// The agent whose hook this is.
    pub fn agent(&self) -> AgentId {
        self.pending.agent()
    }

    /// The checkers that the hook hears from, each with its queue.
    pub fn own_checkers(&self) -> impl Iterator<Item = (&CheckerState, &Queue)> {
        let own = self.checkers.of_environments(&self.environments);
        own.filter_map(|checker| Some((checker, self.scheduler.get(checker.id())?)))
    }

    pub fn last_change(&self) -> StateId {
        self.agents.iter().map(|agent| self.sessions.last_change(*agent)).max().unwrap_or_default()
    }

    pub fn has_unanswered_change(&self) -> bool {
        self.sessions.last_change(self.agent()) > self.mailbox.answered()
    }

    /// Whether the hook is to say nothing, and so has nothing to wait for.
    pub fn is_silent(&self) -> bool {
        let hook = self.pending.hook();
        let by_policy = match &hook.kind {
            HookKind::Before(_) | HookKind::End => true,
            HookKind::Start(_) => false,
            HookKind::Stop(_) => !self.settings.stop_check,
            _ if hook.from_command => return false,
            // The end of the batch tells all that its calls have caused.
            HookKind::After(call) if call.batch_follows => true,
            HookKind::After(_) if self.sessions.ends_batches(self.agent()) => true,
            _ => self.settings.end_of_turn_only,
        };
        by_policy || hook.is_muted
    }

    /// Whether the finding belongs to one of the agents that the hook answers for.
    pub fn is_own(&self, entry: &LedgerEntry<'_>) -> bool {
        matches!(entry.tracked.origin, Origin::Agent(agent) if self.agents.contains(&agent))
    }

    pub fn is_untold(&self, entry: &LedgerEntry<'_>) -> bool {
        self.mailbox.told(entry.tracked.id).is_none()
    }

    /// Whether the checker has yet to judge something that these agents did.
    pub fn is_unfinished(&self, checker: &CheckerState) -> bool {
        let Some(queue) = self.scheduler.get(checker.id()) else { return true };
        let is_own = |agent| self.agents.contains(&agent);
        queue.wants().iter().any(|(_, want)| self.has_interest(want))
            || self.checkers.sweep_target(checker, self.changes, is_own).is_some()
    }

    fn has_interest(&self, want: &Want) -> bool {
        want.interests().any(|(agent, _)| self.agents.contains(&agent))
    }

    pub fn ruling(&self, checker: &CheckerState, entry: &LedgerEntry<'_>) -> Ruling {
        let authority = self.authority(checker, entry.file);
        verdict::rule(&entry.tracked.observed, authority, self.settings.stop_for_lint)
    }

    pub fn authority(&self, checker: &CheckerState, file: &AbsPath) -> Authority {
        if !checker.profile().yields {
            return Authority::Itself;
        }
        let checks = self.checkers.checks_of(checker).filter(|check| check.applies_to(file));
        let status =
            |check: &CheckerState| (self.file_status(check, file), check.profile().only_lints);
        Authority::from_checks(checks.map(status))
    }

    fn file_status(&self, check: &CheckerState, file: &AbsPath) -> FileStatus {
        if check.failure().is_some() {
            return FileStatus::Unchecked;
        }
        let status = check.ledger().extent().status(file);
        if !self.is_unfinished(check) {
            return status;
        }
        // The last run cannot have listed a file that was made after that run.
        let last_run = check.ledger().last_seen(file);
        let is_new = self.changes.version_in(last_run, file) == Some(Version::Absent);
        if status == FileStatus::LeftOut && !is_new { status } else { FileStatus::Pending }
    }

    /// A server that defers to checks counts only while it has yet to see a file in which a check
    /// takes a finding for git's. The server may know that finding as the agent's.
    pub fn counts_at_stop(&self, checker: &CheckerState, queue: &Queue) -> bool {
        let may_be_own = |LedgerEntry { file, tracked, .. }| {
            tracked.origin == Origin::Old
                && self.changes.has_git_between(StateId::default(), tracked.born)
                && queue.wants().get(file).is_some_and(|want| self.has_interest(want))
        };
        let mut of_checks =
            self.checkers.checks_of(checker).flat_map(|check| check.ledger().entries());
        !self.checkers.defers_to_checks(checker) || of_checks.any(may_be_own)
    }

    /// The checkers that have yet to judge something, and that a stop would wait for.
    pub fn awaited_at_stop(&self) -> impl Iterator<Item = (&CheckerState, &Queue)> {
        self.own_checkers().filter(|(checker, queue)| {
            !queue.is_stalled()
                && self.is_unfinished(checker)
                && self.counts_at_stop(checker, queue)
        })
    }

    /// The files with untold findings of the agent's, which another author's change has put in
    /// doubt again. They are from the agent's last change, or one that the checker was behind with.
    pub fn held_back<'c>(&self, checker: &'c CheckerState) -> Vec<&'c AbsPath> {
        if !self.has_unanswered_change() {
            return Vec::new();
        }
        let was_behind = self.mailbox.behind().contains(&checker.id());
        let is_held_back = |entry: &LedgerEntry<'_>| {
            !entry.is_current
                && entry.finding().stage != Stage::Format
                && entry.tracked.origin.suspect() == Some(self.agent())
                && (was_behind || entry.tracked.appeared > self.mailbox.answered())
                && self.is_untold(entry)
                && !checker.ledger().is_settled(entry.file)
        };
        checker.ledger().entries().filter(is_held_back).map(|entry| entry.file).collect()
    }
}
