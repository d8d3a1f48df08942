//! The language server client, the broker, policy, rendering and navigation. Knows no harness.

pub mod checker;
pub mod client;
pub mod config;
pub mod engine;
pub mod environment;
pub mod event;
pub mod finding;
pub mod limits;
pub mod lsp;
pub mod nav;
pub mod path;
pub mod platform;
pub mod report;
pub mod routing;
pub mod text;
pub mod workspace;
