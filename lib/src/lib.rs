//! The language server client, the broker, policy, rendering and navigation. Knows no harness.

pub mod broker;
mod checkers;
pub mod config;
mod files;
mod languages;
pub mod nav;
pub mod platform;
mod released;
mod repository;
mod scout;
mod tools;

pub use released::*;
