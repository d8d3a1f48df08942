//! The plain data that all parts of lsphook share: paths, text, findings and events.

pub mod event;
pub mod finding;
pub mod limits;
pub mod path;
pub mod plain;
pub mod text;
pub mod version;
