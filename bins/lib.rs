//! What the binaries share: the hook runner and the command line.

pub mod cli;
pub mod hook;
#[path = "../install/mod.rs"]
pub mod install;
mod program;
