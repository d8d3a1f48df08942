//! All that depends on the operating system. Linux and macOS are the targets.

mod files;
mod process;
mod socket;
mod watch;

pub use files::{
    Stamp, ensure_private_dir, file_size_limit, make_executable, open_without_blocking, os_string,
    private_file, read_at, symlink, user_id, write_at, write_atomically,
};
pub use process::{
    ProcessGroup, announce_start, detach, exit_code, kill, read_until, resident_bytes,
    spawn_daemon, terminated,
};
pub use socket::{Listener, ServerStream, Stream, connect, listen, peer_pid};
pub use watch::{WatchId, Watcher};
