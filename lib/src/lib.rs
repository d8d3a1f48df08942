//! The errors that a change causes, from language servers and the project's own checks.
//!
//! [`Project`] is the front door. `examples/check_change.rs` checks a change from a program, and
//! `examples/new_harness.rs` is a whole hook for a harness that lsphook does not know.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod broker;
#[doc(hidden)]
mod checkers;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
mod files;
mod front_door;
#[doc(hidden)]
mod languages;
#[doc(hidden)]
pub mod nav;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
mod released;
#[doc(hidden)]
mod repository;
#[doc(hidden)]
mod scout;
#[doc(hidden)]
mod tools;

pub use front_door::{Project, Verdict};
pub use lsphook_model::event;
pub use lsphook_model::finding::{Diagnostic, Severity};
pub use lsphook_model::path::AbsPath;
#[doc(hidden)]
pub use released::*;
