//! How fast a checker has been. That says how much to give the checker, and whether to wait for it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::Time;

/// The guess for a checker that has not answered warm yet.
const USUAL_PER_FILE: Duration = Duration::from_millis(15);
/// The guess for a check that has never run. It puts the check after those known to be quick.
const USUAL_RUN: Duration = Duration::from_secs(1);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pace {
    per_file: Option<Duration>,
    /// How long its last two answers about a changed file took, the latest first.
    recent_edits: [Option<Duration>; 2],
    /// How long its last job took, warm or cold.
    last_run: Option<Duration>,
    /// Since when it has had work and finished none.
    busy_since: Option<Time>,
    /// How long its last job took to give a partial result.
    first_partial: Option<Duration>,
}

/// What one finished job shows of its checker's speed.
pub struct Measurement {
    /// From the job's start to its answer.
    pub elapsed: Duration,
    /// How long the check itself took. `None` after a cold start, which says nothing of the next job.
    pub warm: Option<Duration>,
    pub files: usize,
    /// The job was about one edit.
    pub is_edit: bool,
    pub first_partial: Option<Duration>,
}

impl Pace {
    pub fn per_file(&self) -> Duration {
        self.per_file.unwrap_or(USUAL_PER_FILE)
    }

    pub fn expected_run(&self) -> Duration {
        self.last_run.unwrap_or(USUAL_RUN)
    }

    pub fn has_answered(&self) -> bool {
        self.last_run.is_some()
    }

    pub fn first_partial(&self) -> Option<Duration> {
        self.first_partial
    }

    /// Whether waiting would only use up the budget.
    pub fn is_hopeless(&self, now: Time, budget: Duration) -> bool {
        let is_always_slower = self.recent_edits.iter().all(|took| *took > Some(budget));
        is_always_slower || self.busy_since.is_some_and(|since| now - since > 2 * budget)
    }

    pub fn start(&mut self, now: Time) {
        self.busy_since.get_or_insert(now);
    }

    pub fn stop(&mut self) {
        self.busy_since = None;
    }

    pub fn learn(&mut self, measurement: Measurement) {
        let Measurement { elapsed, warm, files, is_edit, first_partial } = measurement;
        if let Some(took) = warm
            && self.has_answered()
        {
            self.per_file = Some((3 * self.per_file() + took / files.max(1) as u32) / 4);
            if is_edit {
                self.recent_edits = [Some(took), self.recent_edits[0]];
            }
        }
        self.busy_since = None;
        self.last_run = Some(elapsed);
        self.first_partial = first_partial;
    }
}
