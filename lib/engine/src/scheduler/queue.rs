//! One checker's work: what is wanted of the checker, and the one job that it has at a time.

use std::time::Duration;

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::pace::{Measurement, Pace};
use super::wants::Wants;
use crate::changes::Changes;
use crate::checkers::CheckerState;
use crate::effect::Job;
use crate::ids::{JobId, StateId, Time};
use crate::input::{Scope, Urgency};
use crate::ledger::Ledger;

/// How long a batch that a hook waits for should take.
const URGENT_BATCH: Duration = Duration::from_millis(250);
/// How long a batch that a hook may have to wait behind should take.
const BACKGROUND_BATCH: Duration = Duration::from_millis(20);
/// An older state that fails this often in a row is taken for one that cannot be checked.
const MOST_REPLAYS: u32 = 4;
const MOST_SUBJECTS: usize = 512;
/// This many files of one patch are judged together, however slow the checker.
const NAMED_FILES: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Queue {
    wants: Wants,
    running: Option<Running>,
    pace: Pace,
    /// Where the sweep over all the checker's files has got to.
    cursor: Option<AbsPath>,
    last_change: Time,
    /// The times between the last three changes, the latest first.
    gaps: [Duration; 2],
    /// The last job failed, and the checker gets no other until something gives it cause.
    is_stalled: bool,
    failed_replays: u32,
    /// The changed files' own compilation units are not enough for the next answer.
    needs_whole_answer: bool,
    /// See [`Job::is_doubtful`].
    is_doubtful: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Running {
    pub id: JobId,
    pub state: StateId,
    pub subjects: Vec<AbsPath>,
    pub is_replay: bool,
    /// The disk changed under the job, so its answer is about no state at all.
    pub is_spoiled: bool,
    pub urgency: Urgency,
    started: Time,
    /// How long the job took to give a partial result.
    first_partial: Option<Duration>,
    /// The job is done with the changed files' own compilation units.
    is_past_edit: bool,
}

/// What a job is to be made from.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub checker: &'a CheckerState,
    pub urgency: Urgency,
    /// The state in which the checker has yet to see all its files.
    pub sweep: Option<StateId>,
    /// Someone is waiting for all work to end.
    pub is_awaited: bool,
}

pub enum AfterFailure {
    TryAgain,
    Stalled,
    CannotReplay(Running),
}

impl Queue {
    pub fn wants(&self) -> &Wants {
        &self.wants
    }

    pub fn wants_mut(&mut self) -> &mut Wants {
        &mut self.wants
    }

    pub fn running(&self) -> Option<&Running> {
        self.running.as_ref()
    }

    pub fn pace(&self) -> &Pace {
        &self.pace
    }

    pub fn last_change(&self) -> Time {
        self.last_change
    }

    pub fn gaps(&self) -> [Duration; 2] {
        self.gaps
    }

    pub fn is_stalled(&self) -> bool {
        self.is_stalled
    }

    pub fn revive(&mut self) {
        self.is_stalled = false;
    }

    /// See [`crate::input::Impact::spreads`].
    pub fn note_change(&mut self, now: Time, spreads: bool) {
        self.gaps = [now - self.last_change, self.gaps[0]];
        self.last_change = now;
        self.is_stalled = false;
        self.needs_whole_answer |= spreads;
    }

    pub fn need_whole_answer(&mut self) {
        self.needs_whole_answer = true;
    }

    pub fn doubt(&mut self) {
        self.is_doubtful = true;
    }

    pub fn spoil(&mut self) {
        if let Some(running) = &mut self.running {
            running.is_spoiled = true;
        }
    }

    /// How urgent the next job is. `None` if there is to be none. See [`Work::sweep`].
    pub fn urgency(&self, ledger: &Ledger, sweep: Option<StateId>) -> Option<Urgency> {
        if self.is_stalled {
            return None;
        }
        let wanted = self.wants.urgency();
        if sweep.is_some() || ledger.undecided().next().is_some() {
            return Some(
                wanted.map_or(Urgency::Background, |wanted| wanted.min(Urgency::Background)),
            );
        }
        wanted
    }

    pub fn start(&mut self, now: Time, id: JobId, work: Work<'_>, changes: &Changes) -> Job {
        let Work { checker, urgency, .. } = work;
        let ledger = checker.ledger();
        let wanted = self.wants.at(urgency);
        let (replay, subjects) = self.next_batch(&wanted, &work);
        let named = if replay.is_some() || urgency != Urgency::Named {
            Vec::new()
        } else if checker.profile().scope == Scope::Project {
            wanted.into_iter().cloned().collect()
        } else {
            subjects.clone()
        };
        let since = subjects.iter().map(|subject| ledger.last_seen(subject)).min();
        let changed = changes.versions_in(since.unwrap_or_default());
        let job = Job {
            id,
            checker: checker.id(),
            named,
            changed: changed.into_iter().map(|(file, _)| file).collect(),
            broken: subjects
                .iter()
                .flat_map(|subject| ledger.broken_files(subject))
                .cloned()
                .collect(),
            past: replay.map(|state| changes.versions_in(state)),
            is_doubtful: replay.is_none() && self.is_doubtful,
            is_background: urgency > Urgency::Likely && !work.is_awaited,
            subjects: subjects.clone(),
        };
        if replay.is_none() {
            self.is_doubtful = false;
            if urgency == Urgency::Background {
                self.cursor = subjects.last().cloned();
            }
        }
        self.pace.start(now);
        self.running = Some(Running {
            id,
            state: replay.unwrap_or(changes.now()),
            subjects,
            is_replay: replay.is_some(),
            is_spoiled: false,
            urgency,
            started: now,
            first_partial: None,
            is_past_edit: false,
        });
        job
    }

    /// Gives the older state to check, if any, and the subjects. A judgement that has begun comes
    /// first, then the wanted files, and then the sweep.
    fn next_batch(&self, wanted: &[&AbsPath], work: &Work<'_>) -> (Option<StateId>, Vec<AbsPath>) {
        let ledger = work.checker.ledger();
        let size = self.batch_size(work);
        let wanted = Vec::from_iter(wanted.iter().map(|file| ledger.subject_of(file)));
        let is_background = work.urgency == Urgency::Background;

        let mut begun = wanted.clone();
        if is_background {
            begun.extend(ledger.undecided());
        }
        let replay = begun.iter().filter_map(|subject| ledger.awaited_state(subject)).max();
        if replay.is_some() {
            begun.retain(|subject| ledger.awaited_state(subject) == replay);
            begun.truncate(size);
            begun.sort();
            begun.dedup();
            return (replay, begun.into_iter().cloned().collect());
        }
        if let Some(target) = work.sweep
            && is_background
            && wanted.is_empty()
        {
            let behind = ledger.behind(target, self.cursor.as_ref());
            return (None, behind.take(size).cloned().collect());
        }
        (None, wanted.into_iter().take(size).cloned().collect())
    }

    fn batch_size(&self, work: &Work<'_>) -> usize {
        let profile = work.checker.profile();
        if profile.scope == Scope::Project {
            return 1;
        }
        let is_urgent = work.urgency <= Urgency::Likely || work.is_awaited;
        let time = if is_urgent { URGENT_BATCH } else { BACKGROUND_BATCH };
        let least = if work.urgency == Urgency::Named { NAMED_FILES } else { 1 };
        let fitting = time.div_duration_f64(self.pace.per_file()) as usize;
        fitting.clamp(least.max(profile.least_batch), MOST_SUBJECTS)
    }

    pub fn cancel(&mut self) -> Option<JobId> {
        self.running.take().map(|running| running.id)
    }

    /// Ends the running job, and learns from it. See [`crate::input::JobResult::took`].
    pub fn finish(&mut self, now: Time, took: Option<Duration>) -> Option<Running> {
        let running = self.running.take()?;
        if running.is_replay {
            self.failed_replays = 0;
            self.pace.stop();
        } else {
            self.pace.learn(Measurement {
                elapsed: now - running.started,
                warm: took,
                files: running.subjects.len(),
                is_edit: running.urgency == Urgency::Named && running.subjects.len() <= 2,
                first_partial: running.first_partial,
            });
            self.needs_whole_answer &= running.is_spoiled;
        }
        Some(running)
    }

    /// Ends the running job, which has failed. Every second failure of a replay is tried again at once.
    pub fn fail(&mut self) -> AfterFailure {
        let Some(running) = self.running.take().filter(|running| !running.is_spoiled) else {
            return AfterFailure::TryAgain;
        };
        self.pace.stop();
        self.failed_replays = if running.is_replay { self.failed_replays + 1 } else { 0 };
        if self.failed_replays >= MOST_REPLAYS {
            AfterFailure::CannotReplay(running)
        } else if self.failed_replays % 2 == 1 {
            AfterFailure::TryAgain
        } else {
            self.is_stalled = true;
            AfterFailure::Stalled
        }
    }

    /// The running job has given a partial result. `may_release` is set if the edited units' answer
    /// may end a hook's wait for the job.
    pub fn note_partial(&mut self, now: Time, is_past_edit: bool, may_release: bool) {
        let Some(running) = &mut self.running else { return };
        let took = *running.first_partial.get_or_insert(now - running.started);
        running.is_past_edit |= is_past_edit;
        if is_past_edit && may_release && !self.needs_whole_answer && !running.is_spoiled {
            self.pace.learn(Measurement {
                elapsed: took,
                warm: Some(took),
                files: 1,
                is_edit: running.urgency == Urgency::Named,
                first_partial: Some(took),
            });
            running.urgency = Urgency::Background;
            self.wants.relax();
        }
    }

    /// `None` if a hook should wait for all of its budget. A job that cannot end in time may still
    /// show the edited unit's errors, so it gets twice the time that those took before.
    pub fn worth_waiting_until(&self, now: Time, budget: Duration) -> Option<Time> {
        if !self.pace.is_hopeless(now, budget) {
            return None;
        }
        if let Some(usual) = self.pace.first_partial().filter(|usual| *usual < budget)
            && let Some(running) = self.running.as_ref().filter(|running| !running.is_past_edit)
        {
            return Some(running.started + 2 * usual);
        }
        Some(now)
    }

    /// When the next answer is due, if it takes as long as the last one did.
    pub fn expected_answer(&self, now: Time) -> Time {
        let started = self.running.as_ref().map_or(now, |running| running.started);
        started + self.pace.expected_run()
    }

    pub fn restart(&mut self) {
        self.running = None;
        self.pace = Pace::default();
        self.is_stalled = false;
        self.needs_whole_answer = true;
    }
}
