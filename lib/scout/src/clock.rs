//! The engine's time: the time of day at the start, and a steady clock from there.

use std::time::{Instant, SystemTime};

use lsphook_engine::ids::Time;

#[derive(Clone, Copy)]
pub struct Clock {
    pub started: Instant,
    pub start: Time,
}

impl Clock {
    pub fn start() -> Self {
        let start = Time(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        Self { started: Instant::now(), start }
    }

    pub fn now(&self) -> Time {
        self.start + self.started.elapsed()
    }
}
