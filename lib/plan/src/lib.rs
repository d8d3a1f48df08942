//! Finds the plan: the commands that gate a change in a project's CI and git hooks, and the steps
//! that are not run. It runs none of those commands.

mod plan;

pub use plan::{Command, FailsBy, FileFilter, Plan, Role, SkipKind, Skipped, Source, Start};
