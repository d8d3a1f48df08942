//! Takes in what a job has said, once a scan has shown that the disk did not change under it.

use lsphook_model::path::AbsPath;

use super::Intake;
use crate::checkers::{CheckerState, Failure};
use crate::ids::{CheckerId, JobId};
use crate::input::{
    Excuse, FailureKind, FindingsByFile, JobFailure, JobResult, PartialResult, Profile, Urgency,
};
use crate::report::Notice;
use crate::scans::JobMessage;
use crate::scheduler::{AfterFailure, Interest, Running};

impl Intake<'_> {
    pub fn take_message(&mut self, job: JobId, message: JobMessage) {
        let Some(id) = self.scheduler.checker_running(job) else { return };
        match message {
            JobMessage::Result(JobResult { incomplete: Some(cause), mut by_subject, .. }) => {
                // What the run lacks must not pass for fixed, so its findings count as partial.
                let root = self.checkers.get(id).map(|checker| &checker.profile().root);
                if let Some(found) = root.and_then(|root| by_subject.remove(root)) {
                    self.take_partial(id, PartialResult::ErrorsSoFar(found));
                }
                self.take_failure(id, JobFailure { cause, kind: FailureKind::Passing });
            }
            JobMessage::Result(result) => {
                if let Some(running) = self.scheduler.queue(id).finish(self.now, result.took)
                    && !running.is_spoiled
                {
                    self.take_result(id, &running, &result);
                }
            }
            JobMessage::Failure(failure) => self.take_failure(id, failure),
            JobMessage::Partial(partial) => self.take_partial(id, partial),
        }
    }

    fn take_partial(&mut self, id: CheckerId, partial: PartialResult) {
        let queue = self.scheduler.queue(id);
        let Some(checker) = self.checkers.get_mut(id) else { return };
        if queue.running().is_none_or(|running| running.is_spoiled || running.is_replay) {
            return;
        }
        // An agent whose errors may have been fixed is worth keeping for the whole answer.
        let may_release = checker.ledger().owed(false).is_empty();
        let mut has_news = |found: FindingsByFile| {
            checker.ledger_mut().take_partial(found, self.changes, self.finding_ids)
        };
        let (is_past_edit, is_judged) = match partial {
            PartialResult::EditIsClean => (true, true),
            PartialResult::EditIsBroken(found) => (true, has_news(found)),
            PartialResult::ErrorsSoFar(found) => (false, has_news(found)),
        };
        queue.note_partial(self.now, is_past_edit, may_release && is_judged);
    }

    fn take_result(&mut self, id: CheckerId, running: &Running, result: &JobResult) {
        let Some(checker) = self.checkers.get_mut(id) else { return };
        let replayed = running.is_replay.then_some(&*running.subjects);
        let ledger = checker.ledger_mut();
        let gone = ledger.observe(running.state, replayed, result, self.changes, self.finding_ids);
        self.outbox.forget(&gone);
        checker.set_failure(None);
        if !running.is_replay {
            let name = checker.profile().name.clone();
            self.outdate_notices(id, result);
            self.tell_of_gaps(id, &name, result);
        }

        let Some(ledger) = self.checkers.get(id).map(CheckerState::ledger) else { return };
        let wants = self.scheduler.queue(id).wants_mut();
        wants.remove_if(|file| ledger.is_settled(file));
        // What the job has just found may be out of date already.
        for (subject, agent) in ledger.owed(false) {
            let is_wanted = wants.get(&subject).is_some_and(|want| want.interest(agent).is_some());
            if !is_wanted && !ledger.is_settled(&subject) {
                let interest = Interest { urgency: Urgency::Background, state: self.changes.now() };
                wants.add_for(&subject, Urgency::Background, agent, interest);
            }
        }
    }

    /// Tells the agents that wanted a file checked what kept that from being done in full.
    fn tell_of_gaps(&mut self, id: CheckerId, name: &str, result: &JobResult) {
        for (file, page) in result.by_subject.values().flatten() {
            if let Some(notice) = Notice::of_conflicts(&page.conflicts) {
                self.tell_interested(id, file, notice);
            } else if page.is_unconfirmed && page.findings.is_empty() {
                self.tell_interested(id, file, Notice::Unconfirmed(name.to_owned()));
            }
        }
        for (file, excuse) in &result.excused {
            let notice = match excuse {
                Excuse::Unbuilt(_) if self.pass_on(id, file) => continue,
                Excuse::Unbuilt(why) => Notice::Unbuilt(format!("{name}: {why}")),
                Excuse::Skipped(_) if !result.coverage.contains(file) => continue,
                Excuse::Skipped(why) => Notice::Unchecked(format!("{name}: {why}")),
                Excuse::Silent => Notice::Silent(name.to_owned()),
            };
            let is_root = self.checkers.get(id).is_some_and(|own| own.profile().root == *file);
            if is_root && notice.holds_turn() {
                self.tell_all_waiting(id, &notice);
            } else {
                self.tell_interested(id, file, notice);
            }
        }
    }

    /// A run in the background is asked about no file, so a gap in its root concerns every change
    /// that has waited for it.
    fn tell_all_waiting(&mut self, id: CheckerId, notice: &Notice) {
        for (file, want) in self.scheduler.queue(id).wants().iter() {
            for (agent, _) in want.interests() {
                self.outbox.mailbox(agent).notify(notice.clone(), Some(file));
            }
        }
    }

    /// What was to be said of the checker's failure no longer holds for the files that it has checked.
    fn outdate_notices(&mut self, id: CheckerId, result: &JobResult) {
        let Some(checker) = self.checkers.get(id) else { return };
        // Another run of the same check may still fail.
        let mut causes =
            Vec::from_iter(self.checkers.iter().filter_map(CheckerState::failure).cloned());
        // This run may have skipped a part of the project for the same cause.
        for (_, excuse) in &result.excused {
            if let Excuse::Skipped(why) = excuse {
                causes.push(format!("{}: {why}", checker.profile().name));
            }
        }
        let still_holds = |notice: &Notice| match notice {
            Notice::Unchecked(reason) | Notice::Unavailable(reason) => causes.contains(reason),
            _ => false,
        };
        self.outbox.outdate_notices(
            |notice| notice.is_outdated_by(&checker.profile().name) && !still_holds(notice),
            |file| result.by_subject.contains_key(checker.ledger().subject_of(file)),
        );
    }

    /// The failure of a command that the plan no longer has is no gap. `git checkout` can make one,
    /// by taking away a folder before the plan that goes with the new commit is found.
    pub(super) fn forget_failure(&mut self, id: CheckerId) {
        let Some(checker) = self.checkers.get_mut(id) else { return };
        let Some(cause) = checker.failure().cloned() else { return };
        checker.set_failure(None);
        if self.checkers.iter().all(|other| other.failure() != Some(&cause)) {
            let outdated = [Notice::Unchecked(cause.clone()), Notice::Unavailable(cause)];
            self.outbox.outdate_notices(|notice| outdated.contains(notice), |_| true);
        }
    }

    /// Leaves a file that this checker does not build to another of its family. Says whether there
    /// is one that may build the file.
    fn pass_on(&mut self, id: CheckerId, file: &AbsPath) -> bool {
        let Some(next) = self.next_builder(id, file) else { return false };
        if next.ledger().is_settled(file) {
            return true;
        }
        let next = next.id();
        let Some(want) = self.scheduler.want(id, file).cloned() else { return true };
        for (agent, urgency) in want.interests().filter(|(_, urgency)| *urgency == Urgency::Named) {
            let interest = Interest { urgency, state: self.sessions.last_change(agent) };
            self.scheduler.queue(next).wants_mut().add_for(file, urgency, agent, interest);
        }
        true
    }

    fn next_builder(&self, id: CheckerId, file: &AbsPath) -> Option<&CheckerState> {
        let own = self.checkers.get(id)?;
        let head = self.checkers.get(self.checkers.family_of(id))?;
        let is_head = head.id() == id;
        let later_checks = self.checkers.checks_of(head).filter(|check| is_head || check.id() > id);
        // One check may run in several ways, as tsc does for each tsconfig.
        let namesakes = self
            .checkers
            .iter()
            .filter(|other| other.id() != id && other.profile().name == own.profile().name);
        later_checks.chain(namesakes).find(|check| {
            let is_wanted = self.scheduler.want(check.id(), file).is_some();
            // A check is not asked about a server's dependents by name, but will come to them.
            let is_coming = is_head && head.profile().yields && !check.ledger().is_settled(file);
            check.failure().is_none()
                && !check.profile().only_lints
                && (is_wanted || is_coming || check.ledger().has_built(file))
        })
    }

    fn take_failure(&mut self, id: CheckerId, failure: JobFailure) {
        match self.scheduler.queue(id).fail() {
            AfterFailure::TryAgain => {}
            AfterFailure::Stalled => self.tell_of_failure(id, failure),
            AfterFailure::CannotReplay(running) => {
                self.take_result(id, &running, &JobResult::default());
            }
        }
    }

    fn tell_of_failure(&mut self, id: CheckerId, JobFailure { cause, kind }: JobFailure) {
        let has_server = self.checkers.iter().any(|server| {
            server.profile().yields && self.checkers.checks_of(server).any(|check| check.id() == id)
        });
        let is_aside = self.is_untouched_side_package(id);
        let Some(checker) = self.checkers.get_mut(id) else { return };
        let root = checker.profile().root.clone();
        let reason = format!("{}: {cause}", checker.profile().name);
        let name = &checker.profile().name;
        let notice = match kind {
            // Like a check that is not installed, it is named once and holds no turn, unless that
            // would leave the code with nothing to compile it.
            FailureKind::Unready if has_server || checker.profile().only_lints => {
                Notice::NotRun(vec![format!("{name} ({cause})")])
            }
            FailureKind::NotDownloaded if is_aside => {
                Notice::NotRun(vec![format!("{name} ({cause})")])
            }
            FailureKind::Lasting => Notice::Unavailable(reason.clone()),
            _ => Notice::Unchecked(reason.clone()),
        };
        let holds_turn = notice.holds_turn();
        checker.set_failure(Some(Failure { reason, holds_turn }));
        if !holds_turn {
            self.tell_all_waiting(id, &notice);
        }
        let mut files = self.scheduler.queue(id).wants_mut().excuse();
        if files.len() > 1 {
            files.retain(|file| *file != root);
        }
        for file in &files {
            self.tell_interested(id, file, notice.clone());
        }
    }

    /// Whether the checker is for a package within another, such as a crate's `fuzz`, in which no
    /// agent has written.
    fn is_untouched_side_package(&self, id: CheckerId) -> bool {
        let (Some(checker), Some(queue)) = (self.checkers.get(id), self.scheduler.get(id)) else {
            return false;
        };
        let Profile { name, root, .. } = checker.profile();
        let is_inside =
            |path: &AbsPath, folder: &AbsPath| path != folder && path.starts_with(folder);
        for (file, want) in queue.wants().iter() {
            let is_written = want.interests().any(|(_, urgency)| urgency == Urgency::Named);
            if is_written && is_inside(file, root) {
                return false;
            }
        }
        let mut profiles = self.checkers.iter().map(CheckerState::profile);
        profiles.any(|outer| outer.name == *name && is_inside(root, &outer.root))
    }

    /// Tells the agents that changed the file, changed what the file probably needs, or read it.
    fn tell_interested(&mut self, id: CheckerId, file: &AbsPath, notice: Notice) {
        let Some(want) = self.scheduler.want(id, file) else { return };
        let least = match notice {
            Notice::Unchecked(_) | Notice::Unavailable(_) | Notice::Unbuilt(_) => Urgency::Likely,
            _ => Urgency::Named,
        };
        let mut agents = Vec::new();
        if !matches!(notice, Notice::Unconfirmed(_)) {
            agents = self.outbox.readers(file);
        }
        let interested = want.interests().filter(|(_, urgency)| *urgency <= least);
        agents.extend(interested.map(|(agent, _)| agent));
        for agent in agents {
            self.outbox.mailbox(agent).notify(notice.clone(), Some(file));
        }
    }
}
