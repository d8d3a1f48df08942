//! Takes in what has happened outside the engine, and says what that means for each of its parts.

mod changes;
mod results;

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;

use crate::changes::Changes;
use crate::checkers::{Checkers, Inherited};
use crate::effect::Effect;
use crate::ids::{AgentId, CheckerId, Counter, Time};
use crate::input::{CheckerUpdates, HookKind, HookNotes, ScanResult, Scope, Settings, Urgency};
use crate::outbox::Outbox;
use crate::report::Notice;
use crate::scheduler::{Interest, Scheduler};
use crate::sessions::Sessions;

/// The parts of the engine that outside events change.
pub struct Intake<'a> {
    pub now: Time,
    pub settings: &'a Settings,
    pub sessions: &'a mut Sessions,
    pub changes: &'a mut Changes,
    pub checkers: &'a mut Checkers,
    pub scheduler: &'a mut Scheduler,
    pub outbox: &'a mut Outbox,
    pub finding_ids: &'a mut Counter,
}

impl Intake<'_> {
    pub fn update_checkers(&mut self, updates: CheckerUpdates, effects: &mut Vec<Effect>) {
        for update in &updates.enlisted {
            self.scheduler.queue(update.profile.id).revive();
        }
        for id in &updates.retired {
            effects.extend(self.scheduler.remove(*id).map(Effect::Cancel));
            self.forget_failure(*id);
        }
        let is_wanted = |id, file: &AbsPath| self.scheduler.want(id, file).is_some();
        let handovers = self.checkers.update(updates, self.changes, is_wanted);
        self.outbox.forget(&handovers.gone);
        let state = self.changes.now();
        for Inherited { checker, file, owner } in handovers.inherited {
            let wants = self.scheduler.queue(checker).wants_mut();
            if let Some(agent) = owner {
                let interest = Interest { urgency: Urgency::Background, state };
                wants.add_for(&file, Urgency::Likely, agent, interest);
            } else {
                wants.add(&file, Urgency::Baseline, state);
            }
        }
    }

    /// Spoils the jobs that may have seen a mixture of two states.
    pub fn spoil_jobs(&mut self, scan: &ScanResult) {
        let written: BTreeSet<_> = scan.differences.iter().map(|changed| &changed.path).collect();
        let is_backdated = scan.differences.iter().any(|changed| changed.is_backdated);
        for checker in self.checkers.iter_mut() {
            let id = checker.id();
            let is_upset = scan.installed.contains(&id) || scan.reconfigured.contains(&id);
            if !is_upset && !scan.disturbed.contains(&id) {
                continue;
            }
            let queue = self.scheduler.queue(id);
            if let Some(running) = queue.running() {
                let profile = checker.profile();
                let has_own_copy = running.is_replay && profile.reads_disk;
                let is_hit = profile.scope != Scope::LoneFile
                    || is_upset
                    || running.subjects.iter().any(|subject| written.contains(subject));
                if is_hit && !has_own_copy {
                    queue.spoil();
                }
            }
            if is_backdated {
                checker.ledger_mut().distrust();
            }
        }
    }

    /// Takes what a scan has found out for one hook.
    pub fn take_notes(&mut self, notes: HookNotes) {
        let agent = notes.agent;
        for (notice, file) in notes.notices {
            self.outbox.mailbox(agent).notify(notice, file.as_ref());
        }
        for (id, file) in &notes.reads {
            self.take_read(agent, *id, file);
        }
        if self.settings.works_ahead {
            for (id, file) in &notes.needed {
                let Some(checker) = self.checkers.get_mut(*id) else { continue };
                checker.ledger_mut().add(file);
                self.scheduler.prepare(checker, file, self.changes.now());
            }
        }
        let last_change = self.sessions.last_change(agent);
        for (id, file, mut urgency) in notes.served {
            let Some(checker) = self.checkers.get_mut(id) else { continue };
            checker.ledger_mut().add(&file);
            if !checker.profile().answers_with_edit {
                urgency = Urgency::Background;
            }
            let interest = Interest { urgency, state: last_change };
            self.scheduler.queue(id).wants_mut().add_for(&file, urgency, agent, interest);
            self.sessions.note_served(agent, &file);
            self.outbox.mailbox(agent).reopen(last_change);
        }
    }

    fn take_read(&mut self, agent: AgentId, id: CheckerId, file: &AbsPath) {
        let Some(checker) = self.checkers.get_mut(id) else { return };
        let state = self.changes.now();
        checker.ledger_mut().add(file);
        if !checker.profile().answers_with_edit {
            if self.settings.works_ahead {
                self.scheduler.prepare(checker, file, state);
            }
            return;
        }
        let mailbox = self.outbox.mailbox(agent);
        mailbox.note_read(file);
        if !checker.ledger().is_current(file) {
            let queue = self.scheduler.queue(id);
            queue.need_whole_answer();
            queue.wants_mut().add(file, Urgency::Named, state);
        } else if let Some(page) = checker.ledger().findings_in(file)
            && let Some(notice) = Notice::of_conflicts(&page.conflicts)
        {
            mailbox.notify(notice, Some(file));
        }
    }

    /// A hook is here for these agents, and the disk has been scanned for it.
    pub fn admit(&mut self, kind: &HookKind, agents: &[AgentId], is_silent: bool) {
        if kind.is_before() {
            return;
        }
        for checker in self.checkers.iter_mut() {
            let queue = self.scheduler.queue(checker.id());
            if kind.is_stop() || checker.profile().answers_with_edit {
                queue.revive();
            }
            let will_answer = checker.profile().is_interruptible
                && checker.failure().is_none()
                && !queue.pace().is_hopeless(self.now, self.settings.write_budget);
            if !kind.is_stop() || is_silent || !will_answer {
                continue;
            }
            // What an import error says is missing may have come unseen, as a system's header does.
            for (subject, agent) in checker.ledger().parse_errors_of(agents) {
                checker.ledger_mut().doubt(&subject);
                queue.doubt();
                let interest = Interest { urgency: Urgency::Background, state: self.changes.now() };
                queue.wants_mut().add_for(&subject, Urgency::Likely, agent, interest);
            }
        }
    }

    /// A server has more to say of a file, or of all its files if `file` is its root.
    pub fn take_revision(&mut self, id: CheckerId, file: &AbsPath) {
        let Some(checker) = self.checkers.get_mut(id) else { return };
        let queue = self.scheduler.queue(id);
        let ledger = checker.ledger();
        let is_all = *file == checker.profile().root;
        let is_revised = |subject: &&AbsPath| {
            (is_all || *subject == ledger.subject_of(file))
                && ledger.was_asked(subject)
                && !queue.running().is_some_and(|running| running.subjects.contains(subject))
        };
        let urgency = if is_all { Urgency::Background } else { Urgency::Likely };
        for subject in Vec::from_iter(ledger.subjects().filter(is_revised).cloned()) {
            checker.ledger_mut().doubt(&subject);
            queue.wants_mut().add(&subject, urgency, self.changes.now());
        }
    }

    /// What finished work has not brought back is gone.
    pub fn confirm_gone(&mut self) {
        let is_unfinished = |operation| self.sessions.is_unfinished(operation);
        let mut all = Vec::new();
        for checker in self.checkers.iter_mut() {
            let fixed = checker.ledger_mut().confirm_gone(self.changes, is_unfinished);
            if !fixed.is_empty() {
                all.push((checker.id(), fixed));
            }
        }
        for (id, fixed) in all {
            let Some(checker) = self.checkers.get(id) else { continue };
            for relative in self.checkers.relatives(id) {
                let duplicates = checker.ledger().duplicates_in(relative.ledger(), &fixed);
                self.outbox.forget_duplicates(&duplicates);
            }
            self.outbox.forget(&Vec::from_iter(fixed.iter().map(|finding| finding.gone)));
        }
    }
}
