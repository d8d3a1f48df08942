//! How fast a checker has been, which says how much to give it and whether to wait for it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::schedule::Running;
use crate::ledger::Rank;

pub struct Pace {
    pub per_file: Duration,
    /// Its last answers about a changed file, once warm.
    pub recent: VecDeque<Duration>,
    /// Since when it has had work and finished none.
    pub busy_since: Option<Instant>,
    pub has_answered: bool,
    /// How long its last build took to give an early sign.
    pub first_sign: Option<Duration>,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            per_file: Duration::from_millis(15),
            recent: VecDeque::new(),
            busy_since: None,
            has_answered: false,
            first_sign: None,
        }
    }
}

impl Pace {
    /// Whether waiting would only use up the budget.
    pub fn is_hopeless(&self, budget: Duration) -> bool {
        let always_slower = self.recent.len() >= 2 && self.recent.iter().all(|took| *took > budget);
        always_slower || self.busy_since.is_some_and(|since| since.elapsed() > 2 * budget)
    }

    pub fn learn(&mut self, running: &Running, took: Duration) {
        if running.was_warm {
            self.per_file = (3 * self.per_file + took / running.files.len().max(1) as u32) / 4;
            if running.rank == Rank::Named && running.files.len() <= 2 {
                self.recent.push_front(took);
                self.recent.truncate(2);
            }
        }
        self.first_sign = running.early.first_sign;
        (self.busy_since, self.has_answered) = (None, true);
    }
}
