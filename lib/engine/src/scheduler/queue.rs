//! One checker's work: what is wanted of it, and the one job that it has at a time.

use std::time::Duration;

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::pace::{Measurement, Pace};
use super::wants::Wants;
use crate::changes::Changes;
use crate::checkers::Checker;
use crate::effect::Job;
use crate::ids::{JobId, StateId, Time};
use crate::input::{Scope, Urgency};
use crate::ledger::Ledger;

/// The aim for a batch that a hook waits for, and for one that a hook may have to wait behind.
const URGENT_BATCH: Duration = Duration::from_millis(250);
const BACKGROUND_BATCH: Duration = Duration::from_millis(20);
/// An older state that fails this often in a row is taken for one that cannot be seen.
const MOST_REPLAYS: u32 = 4;
const MOST_SUBJECTS: usize = 512;
/// The files of one patch are judged together, however slow the checker.
const NAMED_FILES: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Queue {
    wants: Wants,
    running: Option<Running>,
    pace: Pace,
    /// Where its sweep has got to.
    cursor: Option<AbsPath>,
    last_change: Time,
    /// Its last job failed, and it gets no other until something gives it cause.
    is_stalled: bool,
    failed_replays: u32,
    /// Its next answer cannot be told from the changed files' own compilation units.
    needs_whole_answer: bool,
    is_doubtful: bool,
    /// The times between its last three changes.
    gaps: [Duration; 2],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Running {
    pub id: JobId,
    pub state: StateId,
    pub subjects: Vec<AbsPath>,
    pub is_replay: bool,
    /// The disk changed under it, so its answer is about no state at all.
    pub is_spoiled: bool,
    pub urgency: Urgency,
    started: Time,
    first_sign: Option<Duration>,
    /// It is done with the changed files' own compilation units.
    is_past_edit: bool,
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

    pub fn note_change(&mut self, now: Time, spreads: bool) {
        self.gaps = [now - self.last_change, self.gaps[0]];
        (self.last_change, self.is_stalled) = (now, false);
        self.needs_whole_answer |= spreads;
    }

    pub fn need_whole_answer(&mut self) {
        self.needs_whole_answer = true;
    }

    pub fn doubt(&mut self) {
        self.is_doubtful = true;
    }

    pub fn spoil(&mut self, is_hit: impl Fn(&Running) -> bool) {
        self.running.iter_mut().for_each(|running| running.is_spoiled |= is_hit(running));
    }

    /// `sweep` is the state in which it must see all its files, if it has not.
    pub fn urgency(&self, ledger: &Ledger, sweep: Option<StateId>) -> Option<Urgency> {
        let has_more = sweep.is_some() || ledger.undecided().next().is_some();
        let all = self.wants.urgency().into_iter().chain(has_more.then_some(Urgency::Background));
        all.min().filter(|_| !self.is_stalled)
    }

    pub fn start(&mut self, now: Time, id: JobId, work: Work<'_>, changes: &Changes) -> Job {
        let (ledger, urgency) = (work.checker.ledger(), work.urgency);
        let wanted = self.wants.at(urgency);
        let (replay, subjects) = self.choose(&wanted, &work);
        let is_whole = work.checker.profile().scope == Scope::Project;
        let named: Vec<_> = match urgency {
            Urgency::Named if is_whole => wanted.into_iter().cloned().collect(),
            Urgency::Named => subjects.clone(),
            _ => Vec::new(),
        };
        if replay.is_none() && urgency == Urgency::Background {
            self.cursor = subjects.last().cloned();
        }
        let since = subjects.iter().map(|it| ledger.last_seen(it)).min().unwrap_or_default();
        let job = Job {
            id,
            checker: work.checker.id(),
            named: if replay.is_none() { named } else { Vec::new() },
            changed: changes.versions_in(since).into_iter().map(|(file, _)| file).collect(),
            broken: subjects.iter().flat_map(|it| ledger.broken_files(it)).cloned().collect(),
            past: replay.map(|state| changes.versions_in(state)),
            is_doubtful: replay.is_none() && std::mem::take(&mut self.is_doubtful),
            is_background: urgency > Urgency::Likely && !work.is_awaited,
            subjects: subjects.clone(),
        };
        self.pace.start(now);
        self.running = Some(Running {
            id,
            state: replay.unwrap_or(changes.now()),
            subjects,
            is_replay: replay.is_some(),
            is_spoiled: false,
            urgency,
            started: now,
            first_sign: None,
            is_past_edit: false,
        });
        job
    }

    /// The next batch, and the older state to see it in. A judgement that has begun comes first.
    fn choose(&self, wanted: &[&AbsPath], work: &Work<'_>) -> (Option<StateId>, Vec<AbsPath>) {
        let Work { checker, urgency, sweep, is_awaited } = *work;
        let ledger = checker.ledger();
        let time =
            if urgency <= Urgency::Likely || is_awaited { URGENT_BATCH } else { BACKGROUND_BATCH };
        let least = if urgency == Urgency::Named { NAMED_FILES } else { 1 }
            .max(checker.profile().least_batch);
        let size = match checker.profile().scope {
            Scope::Project => 1,
            _ => (time.div_duration_f64(self.pace.per_file()) as usize).clamp(least, MOST_SUBJECTS),
        };
        let wanted = wanted.iter().map(|file| ledger.subject_of(file));
        let is_sweep = urgency == Urgency::Background;
        let begun = wanted.clone().chain(ledger.undecided().filter(|_| is_sweep));
        let begun: Vec<_> = begun.filter_map(|it| Some((ledger.awaited_state(it)?, it))).collect();
        let replay = begun.iter().map(|(state, _)| *state).max();
        let mut subjects: Vec<_> = match (replay, sweep.filter(|_| is_sweep && wanted.len() == 0)) {
            (Some(replay), _) => {
                let waiting = begun.into_iter().filter(|(state, _)| *state == replay);
                waiting.map(|(_, subject)| subject.clone()).take(size).collect()
            }
            (None, Some(target)) => {
                ledger.behind(target, self.cursor.as_ref()).take(size).cloned().collect()
            }
            (None, None) => wanted.take(size).cloned().collect(),
        };
        if replay.is_some() {
            subjects.sort();
            subjects.dedup();
        }
        (replay, subjects)
    }

    pub fn cancel(&mut self) -> Option<JobId> {
        self.running.take().map(|running| running.id)
    }

    /// Ends the running job, and learns from it.
    pub fn finish(&mut self, now: Time, took: Option<Duration>) -> Option<Running> {
        let running = self.running.take()?;
        if running.is_replay {
            self.failed_replays = 0;
            self.pace.stop();
        } else {
            let is_edit = running.urgency == Urgency::Named && running.subjects.len() <= 2;
            self.pace.learn(Measurement {
                elapsed: now - running.started,
                warm: took,
                files: running.subjects.len(),
                is_edit,
                first_sign: running.first_sign,
            });
            self.needs_whole_answer &= running.is_spoiled;
        }
        Some(running)
    }

    /// Ends the running job, which has failed.
    pub fn fail(&mut self) -> Setback {
        let Some(running) = self.running.take().filter(|running| !running.is_spoiled) else {
            return Setback::TryAgain;
        };
        self.pace.stop();
        self.failed_replays = if running.is_replay { self.failed_replays + 1 } else { 0 };
        match self.failed_replays {
            MOST_REPLAYS.. => Setback::CannotReplay(running),
            failures if failures % 2 == 1 => Setback::TryAgain,
            _ => {
                self.is_stalled = true;
                Setback::Stalled
            }
        }
    }

    /// The running job has given a sign. `may_release` is set if the edited units' answer may end
    /// the wait for it.
    pub fn note_sign(&mut self, now: Time, is_past_edit: bool, may_release: bool) {
        let Some(running) = &mut self.running else { return };
        let took = *running.first_sign.get_or_insert(now - running.started);
        running.is_past_edit |= is_past_edit;
        if is_past_edit && may_release && !self.needs_whole_answer && !running.is_spoiled {
            self.pace.learn(Measurement {
                elapsed: took,
                warm: Some(took),
                files: 1,
                is_edit: running.urgency == Urgency::Named,
                first_sign: Some(took),
            });
            running.urgency = Urgency::Background;
            self.wants.relax();
        }
    }

    /// Until when a hook with this budget should wait, if not for all of it. A job that cannot end
    /// in time may still show the edited unit's errors, so it gets twice what that took last time.
    pub fn patience(&self, now: Time, budget: Duration) -> Option<Time> {
        if !self.pace.is_hopeless(now, budget) {
            return None;
        }
        let usual = self.pace.first_sign().filter(|usual| *usual < budget);
        let running = self.running.as_ref().filter(|running| !running.is_past_edit);
        Some(usual.zip(running).map_or(now, |(usual, running)| running.started + 2 * usual))
    }

    /// When its next answer is due, if it takes as long as the last one did.
    pub fn expected_answer(&self, now: Time) -> Time {
        let started = self.running.as_ref().map_or(now, |running| running.started);
        started + self.pace.expected_run()
    }

    pub fn restart(&mut self) {
        (self.running, self.pace, self.is_stalled) = (None, Pace::default(), false);
        self.needs_whole_answer = true;
    }
}

/// What a job is to be made from.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub checker: &'a Checker,
    pub urgency: Urgency,
    pub sweep: Option<StateId>,
    pub is_awaited: bool,
}

/// What comes of a job's failure.
pub enum Setback {
    TryAgain,
    Stalled,
    CannotReplay(Running),
}
