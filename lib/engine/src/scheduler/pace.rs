//! How fast a checker has been, which says how much to give it and whether to wait for it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::Time;

/// The guess for a checker that has not answered warm yet.
const USUAL_PER_FILE: Duration = Duration::from_millis(15);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pace {
    per_file: Option<Duration>,
    /// Its last two answers about a changed file.
    recent: [Option<Duration>; 2],
    /// Since when it has had work and finished none.
    busy_since: Option<Time>,
    has_answered: bool,
    /// How long its last job took to give a sign.
    first_sign: Option<Duration>,
}

impl Pace {
    pub fn per_file(&self) -> Duration {
        self.per_file.unwrap_or(USUAL_PER_FILE)
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered
    }

    pub fn first_sign(&self) -> Option<Duration> {
        self.first_sign
    }

    /// Whether waiting would only use up the budget.
    pub fn is_hopeless(&self, now: Time, budget: Duration) -> bool {
        let is_always_slower = self.recent.iter().all(|took| *took > Some(budget));
        is_always_slower || self.busy_since.is_some_and(|since| now - since > 2 * budget)
    }

    pub fn start(&mut self, now: Time) {
        self.busy_since.get_or_insert(now);
    }

    pub fn stop(&mut self) {
        self.busy_since = None;
    }

    /// `took` is `None` for a cold start, which says nothing of the next job.
    pub fn learn(
        &mut self,
        took: Option<Duration>,
        files: usize,
        is_edit: bool,
        first_sign: Option<Duration>,
    ) {
        if let Some(took) = took.filter(|_| self.has_answered) {
            self.per_file = Some((3 * self.per_file() + took / files.max(1) as u32) / 4);
            if is_edit {
                self.recent = [Some(took), self.recent[0]];
            }
        }
        (self.busy_since, self.has_answered, self.first_sign) = (None, true, first_sign);
    }
}
