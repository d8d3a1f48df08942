//! Says when each checker gets its next job. What a hook waits for starts at once. The rest runs
//! while the model thinks, and gives way to the next edit.

mod pace;
mod queue;
mod wants;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lsphook_model::path::AbsPath;
use queue::Work;
pub use queue::{AfterFailure, Queue, Running};
use serde::{Deserialize, Serialize};
pub use wants::{Interest, Want};

use crate::changes::Changes;
use crate::checkers::{CheckerState, Checkers};
use crate::effect::Effect;
use crate::ids::{AgentId, CheckerId, Counter, JobId, StateId, Time};
use crate::input::{Impact, Scope, Urgency};

/// Background work rests this long once a tool is about to write.
const WRITE_PAUSE: Duration = Duration::from_millis(400);
/// A server's sweep waits for a lull of this length: it cannot always be interrupted, and the
/// next edit would queue behind it. So does a check while edits come too fast for its run to count.
const LONG_LULL: Duration = Duration::from_secs(2);
/// A check is a process of its own, so at first it only lets a burst of edits pass.
const SHORT_LULL: Duration = Duration::from_millis(500);
/// A project of up to this many files gets a baseline for each before anyone needs it.
const SURVEYED_FILES: usize = 500;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scheduler {
    queues: BTreeMap<CheckerId, Queue>,
    jobs: Counter,
    /// When work that is only waiting for time may start.
    wake: Option<Time>,
}

/// What else bears on starting a job.
pub struct Conditions<'a> {
    pub now: Time,
    /// Someone is waiting for all work to end.
    pub is_awaited: bool,
    /// When a tool that is about to write was let go, unless a hook is waiting.
    pub write_announced: Option<Time>,
    /// These may have read what is in no step yet.
    pub disturbed: &'a BTreeSet<CheckerId>,
    pub parallel_checks: usize,
}

/// A subject with an agent's findings that a change may have fixed. It is checked soon, since a
/// finding that was told must never outlive its cause.
pub struct OwedCheck {
    pub subject: AbsPath,
    pub agent: AgentId,
    /// How much the answer is to that agent.
    pub urgency: Urgency,
}

impl Scheduler {
    pub fn get(&self, id: CheckerId) -> Option<&Queue> {
        self.queues.get(&id)
    }

    pub fn queue(&mut self, id: CheckerId) -> &mut Queue {
        self.queues.entry(id).or_default()
    }

    pub fn queues(&mut self) -> impl Iterator<Item = &mut Queue> {
        self.queues.values_mut()
    }

    pub fn remove(&mut self, id: CheckerId) -> Option<JobId> {
        self.queues.remove(&id)?.cancel()
    }

    pub fn checker_running(&self, job: JobId) -> Option<CheckerId> {
        let has_job = |queue: &Queue| queue.running().is_some_and(|running| running.id == job);
        self.queues.iter().find(|(_, queue)| has_job(queue)).map(|(id, _)| *id)
    }

    pub fn is_running(&self) -> bool {
        self.queues.values().any(|queue| queue.running().is_some())
    }

    pub fn wake(&self) -> Option<Time> {
        self.wake
    }

    pub fn want(&self, id: CheckerId, file: &AbsPath) -> Option<&Want> {
        self.get(id)?.wants().get(file)
    }

    /// Orders the work that a change makes for one checker. `author` is set if an agent that hears
    /// from the checker has written something of its own.
    pub fn note_change(
        &mut self,
        now: Time,
        checker: &CheckerState,
        impact: &Impact,
        author: Option<AgentId>,
        owed: Vec<OwedCheck>,
        state: StateId,
    ) {
        let profile = checker.profile();
        let queue = self.queue(checker.id());
        queue.note_change(now, impact.spreads);
        let most_urgent =
            if profile.answers_with_edit { Urgency::Named } else { Urgency::Background };
        let wants = queue.wants_mut();
        if let Some(agent) = author {
            for (file, urgency) in &impact.files {
                let urgency = most_urgent.max(*urgency);
                wants.add_for(file, urgency, agent, Interest { urgency, state });
            }
        }
        for OwedCheck { subject, agent, urgency } in owed {
            let interest = Interest { urgency: most_urgent.max(urgency), state };
            wants.add_for(&subject, most_urgent.max(Urgency::Likely), agent, interest);
        }
        if profile.scope == Scope::Project && profile.reads_disk {
            // Otherwise the next agent's change would need a private copy for its baseline.
            wants.add(&profile.root, Urgency::Baseline, state);
        }
    }

    /// Asks for the baseline of one file, and for those of all files where that is cheap.
    pub fn prepare(&mut self, checker: &CheckerState, sample: &AbsPath, state: StateId) {
        let ledger = checker.ledger();
        let mut subjects = vec![ledger.subject_of(sample)];
        if checker.profile().surveys_cheaply && ledger.subjects().len() <= SURVEYED_FILES {
            subjects.extend(ledger.subjects());
        }
        let wants = self.queue(checker.id()).wants_mut();
        for subject in subjects {
            if !ledger.has_record(subject) && !ledger.is_settled(subject) {
                wants.add(subject, Urgency::Baseline, state);
            }
        }
    }

    /// The state before the earliest step that is still to be judged.
    pub fn needed_state(&self, checkers: &Checkers, changes: &Changes) -> StateId {
        let mut needed = Vec::new();
        for checker in checkers.iter() {
            let ledger = checker.ledger();
            if checkers.sweep_target(checker, changes, |_| true).is_some() {
                needed.push(ledger.checked_through());
            }
            needed.extend(self.get(checker.id()).and_then(|queue| queue.wants().needed_state()));
            needed.extend(ledger.undecided().map(|subject| ledger.last_seen(subject)).min());
        }
        needed.into_iter().min().unwrap_or(changes.now())
    }

    pub fn has_work(&self, checkers: &Checkers, changes: &Changes) -> bool {
        self.is_running()
            || checkers.iter().any(|checker| self.next_work(checker, checkers, changes).is_some())
    }

    fn next_work<'a>(
        &self,
        checker: &'a CheckerState,
        checkers: &Checkers,
        changes: &Changes,
    ) -> Option<Work<'a>> {
        let sweep = checkers.sweep_target(checker, changes, |_| true);
        let idle = Queue::default();
        let urgency = self.get(checker.id()).unwrap_or(&idle).urgency(checker.ledger(), sweep)?;
        Some(Work { checker, urgency, sweep, is_awaited: false })
    }

    /// Cancels the jobs that are in vain or in the way, and starts those whose time has come.
    pub fn dispatch(
        &mut self,
        checkers: &Checkers,
        changes: &Changes,
        conditions: &Conditions<'_>,
        effects: &mut Vec<Effect>,
    ) {
        let Conditions { now, is_awaited, .. } = *conditions;
        let paused_until =
            conditions.write_announced.map(|at| at + WRITE_PAUSE).filter(|until| *until > now);
        let mut ready = Vec::new();
        for checker in checkers.iter() {
            let work = self.next_work(checker, checkers, changes);
            let queue = self.queue(checker.id());
            let has_urgent_work = work.is_some_and(|work| work.urgency <= Urgency::Likely);
            if must_cancel(queue, checker, paused_until.is_some() || has_urgent_work) {
                effects.extend(queue.cancel().map(Effect::Cancel));
            }
            if let Some(work) = work
                && queue.running().is_none()
                && !conditions.disturbed.contains(&checker.id())
            {
                ready.push(Work { is_awaited, ..work });
            }
        }
        // A cheap check that fails saves the agent the wait for a dear one.
        ready.sort_by_key(|work| {
            (work.urgency, self.queues[&work.checker.id()].pace().expected_run())
        });

        self.wake = None;
        for work in ready {
            let id = work.checker.id();
            let start = earliest_start(&work, &self.queues[&id], paused_until);
            if let Some(start) = start.filter(|start| *start > now) {
                self.wake = Some(self.wake.map_or(start, |wake| wake.min(start)));
            } else if self.has_room_for(&work, checkers, conditions.parallel_checks) {
                let job = JobId(self.jobs.next());
                effects.push(Effect::Run(self.queue(id).start(now, job, work, changes)));
            }
        }
    }

    /// Whether the work may start without more commands running than there are cores.
    fn has_room_for(&self, work: &Work<'_>, checkers: &Checkers, cores: usize) -> bool {
        if !work.checker.profile().is_command() {
            return true;
        }
        let mut running = Vec::new();
        let mut is_edit_awaited = false;
        for checker in checkers.iter() {
            let profile = checker.profile();
            let queue = &self.queues[&checker.id()];
            if profile.is_command() && queue.running().is_some() {
                running.push(profile);
            }
            let urgency = queue.urgency(checker.ledger(), None);
            is_edit_awaited |=
                profile.answers_with_edit && urgency.is_some_and(|own| own <= Urgency::Likely);
        }
        if work.checker.profile().answers_with_edit {
            // The answer to an edit never waits for a background check to end.
            return running.len() < cores
                || running.iter().all(|profile| !profile.answers_with_edit);
        }
        // A check would compete for the processor with the answer that a hook is waiting for.
        if is_edit_awaited && !work.is_awaited {
            return false;
        }
        // Work that nobody waits for leaves one core free.
        let is_spare = work.urgency == Urgency::Baseline || !work.is_awaited;
        running.len() < cores.saturating_sub(is_spare.into()).max(1)
    }
}

/// `is_pressed` is set if urgent work has come, or is about to.
fn must_cancel(queue: &Queue, checker: &CheckerState, is_pressed: bool) -> bool {
    let Some(running) = queue.running() else { return false };
    let profile = checker.profile();
    let is_in_the_way = is_pressed
        && running.urgency > Urgency::Likely
        && profile.answers_with_edit
        && profile.scope != Scope::Project;
    // A first build may take minutes, and is not lost by finishing.
    let keeps_progress = profile.reads_disk && !queue.pace().has_answered();
    profile.is_interruptible && !keeps_progress && (running.is_spoiled || is_in_the_way)
}

/// `None` for at once.
fn earliest_start(work: &Work<'_>, queue: &Queue, paused_until: Option<Time>) -> Option<Time> {
    if work.urgency <= Urgency::Likely || work.is_awaited {
        return None;
    }
    let profile = work.checker.profile();
    let edits_come_fast = queue.gaps().iter().any(|gap| (SHORT_LULL..LONG_LULL).contains(gap));
    let lull = if !profile.answers_with_edit {
        if edits_come_fast { LONG_LULL } else { SHORT_LULL }
    } else if work.urgency == Urgency::Background && profile.scope != Scope::Project {
        LONG_LULL
    } else {
        return paused_until;
    };
    Some(queue.last_change() + lull).max(paused_until)
}

#[cfg(test)]
mod tests;
