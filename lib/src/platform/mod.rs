//! All that depends on the operating system. Linux and macOS are the targets.

mod files;

pub use files::{Stamp, ensure_private_dir, os_string, user_id, write_atomically};
