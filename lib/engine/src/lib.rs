//! Decides what is told to whom. [`Engine::step`] takes the time and one [`Input`], and returns
//! [`Effect`]s for the broker to carry out.
//!
//! Nothing here reads a clock, a disk, a process or a socket, and nothing names a language, a
//! server or a file. The same inputs always give the same effects, so the broker saves its state
//! by logging them, and the simulator in `tests/` can replay any history.
//!
//! `docs/architecture.md` has a glossary.

mod changes;
mod checkers;
mod core;
mod disk;
pub mod effect;
mod hooks;
pub mod ids;
pub mod input;
mod intake;
mod ledger;
mod news;
mod outbox;
mod policy_guard;
pub mod report;
mod scheduler;
mod sessions;
#[cfg(test)]
mod testing;
pub mod verdict;
mod waiting;

pub use changes::{Author, line_key};
pub use effect::Effect;
pub use input::Input;
pub use ledger::new_findings;
pub use policy_guard::{PolicyGuard, ProjectText};
pub use sessions::SessionState;

pub use self::core::{Engine, Overview};
