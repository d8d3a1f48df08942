//! What the binaries share: the hook runner and the command line.

pub mod cli;
pub mod hook;
pub mod install;
mod program;
