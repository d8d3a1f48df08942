//! The language server client, the broker, policy, rendering and navigation. Knows no harness.

pub mod broker;
pub mod checker;
pub mod client;
pub mod config;
pub mod engine;
pub mod environment;
pub mod event;
pub mod finding;
mod git;
mod housekeeping;
mod impact;
mod ledger;
pub mod limits;
pub mod logging;
pub mod lsp;
pub mod nav;
pub mod path;
pub mod platform;
pub mod probe;
pub mod report;
pub mod routing;
pub mod text;
mod tree;
pub mod wire;
pub mod workspace;
