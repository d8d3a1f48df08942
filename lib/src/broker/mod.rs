//! The broker, and the way to it.

pub(crate) mod client;
pub(crate) mod housekeeping;
pub(crate) mod logging;
mod serve;
pub(crate) mod wire;

pub use serve::{Embedded, serve};
