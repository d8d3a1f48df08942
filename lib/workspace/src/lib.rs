//! The machine and the workspace: the operating system, the configuration, the tree of files and
//! git. Knows no language and no checker's protocol.

pub mod config;
pub mod files;
pub mod platform;
pub mod repository;
