//! The time, and the names of things. Each is its own type, so that none can pass for another.

use std::ops::{Add, Sub};
use std::time::Duration;

pub use lsphook_model::finding::FindingId;
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub u64);
    )*};
}

ids! {
    /// A session, or a subagent within it.
    AgentId,
    CheckerId,
    /// Callers whose variables lead to the same checkers share one.
    EnvironmentId,
    HookId,
    JobId,
    /// The workspace as it was after this many steps.
    StateId,
    /// What one agent does between two of its hooks. Until that ends, a write may be half done.
    OperationId,
    /// The time between two stops of one agent.
    TurnId,
}

impl StateId {
    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub(crate) fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

/// Since any fixed moment. It never runs backwards within one run of the broker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub Duration);

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, later: Duration) -> Self {
        Self(self.0.saturating_add(later))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, earlier: Duration) -> Self {
        Self(self.0.saturating_sub(earlier))
    }
}

impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

/// Gives out numbers, from 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Counter(u64);

impl Counter {
    pub fn next(&mut self) -> u64 {
        self.0 += 1;
        self.0
    }
}
