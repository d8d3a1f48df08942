//! The broker, and the way to it.

mod callers;
pub mod check;
pub mod client;
pub mod configuration;
pub mod decider;
pub mod housekeeping;
mod inputs;
mod journal;
pub mod logging;
mod serve;
pub mod status;
pub mod wire;

use decider::Mode;
pub use serve::{Embedded, serve};
