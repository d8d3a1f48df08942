//! A command's way to the engine: the broker, or the same engine in this process.

use anyhow::Result;
use lsphook_core::event::{Report, Write};
use lsphook_core::nav::{Outcome, Query};

use super::Globals;

pub struct Link {}

impl Link {
    /// Heeds `--no-broker`, `--server-cmd` and `--timeout`, and a sandbox that denies the socket.
    pub fn open(_globals: &Globals) -> Result<Self> {
        todo!()
    }

    pub fn navigate(&self, _query: Query) -> Result<Outcome> {
        todo!()
    }

    /// Runs `write`, which changes these files, and reports the errors that this causes.
    pub fn reporting<T>(
        &self,
        _writes: Vec<Write>,
        _write: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Report)> {
        todo!()
    }
}
