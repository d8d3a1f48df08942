mod access;

pub use access::{Access, Routed, Survey};
