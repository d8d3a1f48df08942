//! All that depends on the operating system. Linux and macOS are the targets.

mod confine;
mod files;
mod memory;
mod process;
mod socket;
mod watch;

pub use confine::Confinement;
pub use confine::{Confining, can_give_loopback, confining};
pub use files::{Ownership, create, has_come_since};
pub use files::{
    Stamp, ensure_private_dir, file_size_limit, make_executable, open_without_blocking, os_string,
    private_file, read_at, symlink, user_id, write_at, write_atomically,
};
pub use memory::{available_bytes, family_bytes, resident_bytes};
pub use memory::{release_memory, share_one_heap};
pub use process::lower_priority;
pub use process::{
    ProcessGroup, announce_start, detach, exit_code, kill, read_until, spawn_daemon, terminated,
};
pub use process::{exit_status, hold_signals};
pub use socket::{Listener, ServerStream, Stream, connect, listen, peer_pid};
pub use watch::WriteWatcher;
pub use watch::{WatchId, Watcher};
