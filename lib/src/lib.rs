//! The language server client, the broker, policy, rendering and navigation. Knows no harness.

pub mod client;
pub mod config;
pub mod environment;
pub mod event;
pub mod finding;
pub mod limits;
pub mod path;
pub mod platform;
pub mod routing;
pub mod workspace;
