//! The broker, and the way to it.

mod callers;
pub(crate) mod check;
pub(crate) mod client;
pub(crate) mod decider;
pub(crate) mod housekeeping;
mod inputs;
mod journal;
pub(crate) mod logging;
mod serve;
pub(crate) mod status;
pub(crate) mod wire;

use decider::Mode;
pub use serve::{Embedded, serve};
