//! All that depends on the operating system. Linux and macOS are the targets.

mod executable;
mod files;
mod process;
mod socket;
mod watch;

pub use executable::make_executable;
pub use files::{
    Stamp, ensure_private_dir, open_without_blocking, os_string, read_at, symlink, user_id,
    write_at, write_atomically,
};
pub use process::{
    ProcessGroup, announce_start, detach, exit_code, resident_bytes, spawn_daemon, terminated,
};
pub use socket::{Listener, ServerStream, Stream, connect, listen};
pub use watch::{WatchId, Watcher};
