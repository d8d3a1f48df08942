//! The errors that a change causes, from language servers and the project's own checks.
//!
//! Start with [`Project`]. `examples/check_change.rs` checks a change from a program, and
//! `examples/new_harness.rs` is a whole hook for a harness that lsphook does not know.

#![warn(missing_docs)]

mod project;

pub use lsphook_model::event;
pub use lsphook_model::finding::{Diagnostic, Severity};
pub use lsphook_model::path::AbsPath;
pub use project::{Project, Verdict};
