//! Decides what is told to whom. [`Engine::step`] takes the time and one [`Input`], and returns
//! [`Effect`]s for the broker to carry out.
//!
//! Nothing here reads a clock, a disk, a process or a socket, and nothing names a language, a
//! server or a file. The same inputs always give the same effects. So the broker saves its state
//! by logging the inputs, and the simulator in `tests/` can replay any history.
//!
//! | Module | Decides |
//! |---|---|
//! | `sessions`, `scans` | Who has changed a file |
//! | [`commits`] | Which part of a change git brought |
//! | `changes` | What the workspace was like before each step |
//! | `ledger` | Whose each finding is |
//! | `scheduler` | When a checker runs, and on what |
//! | `waiting` | How long a hook waits |
//! | [`verdict`] | Which findings fail |
//! | `news`, `outbox`, [`report`] | What an agent is told, and in which words |
//!
//! `docs/architecture.md` has a glossary.

mod changes;
mod checkers;
pub mod commits;
pub mod effect;
mod engine;
mod hooks;
pub mod ids;
pub mod input;
mod intake;
mod ledger;
mod news;
mod outbox;
mod policy_guard;
pub mod report;
mod scans;
mod scheduler;
mod sessions;
#[cfg(test)]
mod testing;
pub mod verdict;
mod view;
mod waiting;

pub use changes::{Author, line_key};
pub use effect::Effect;
pub use engine::{Engine, Overview};
pub use input::Input;
pub use ledger::new_findings;
pub use policy_guard::{PolicyGuard, ProjectText};
pub use sessions::SessionState;
