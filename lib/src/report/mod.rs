//! Turns findings into the text that a model reads. Pure.

mod plain;

pub use plain::{counted, excerpt, plain, shorten};
