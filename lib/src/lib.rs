//! The language server client, the broker, policy, rendering and navigation. Knows no harness.

pub mod broker;
mod checkers;
pub mod config;
pub mod engine;
mod files;
mod languages;
mod ledger;
pub mod nav;
pub mod platform;
mod released;

pub use released::*;
