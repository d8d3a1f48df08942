//! All that depends on the operating system. `unix` and `windows` have the same items, and the
//! other modules build on them.

mod confine;
mod files;
mod memory;
mod stamp;
#[cfg(unix)]
mod unix;
mod watch;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;

pub use confine::{Confinement, Confining, SYSTEM_FOLDERS, can_give_loopback, confining};
pub use files::{Ownership, create, write_atomically};
pub use memory::{available_bytes, family_bytes, release_memory, resident_bytes, share_one_heap};
pub use os::files::{
    ensure_private_dir, file_size_limit, has_come_since, is_stale_link, make_executable,
    open_folder, open_folder_lock, open_without_blocking, private_file, read_at, remove_link,
    replace, symlink, write_at,
};
pub use os::paths::{
    NOWHERE, SOCKET_PATH_BYTES, is_shared_folder, lock_holder_file, native_spelling, os_string,
    path_under, short_spelling, spare_folder, stood_for,
};
pub use os::process::{
    ProcessGroup, announce_start, detach, exit_code, exit_status, hold_signals, kill, read_until,
    spawn_daemon, terminated, with_large_stack,
};
pub use os::programs::{
    FIXED_VARIABLES, IS_WINDOWS, SYSTEM_VARIABLES, TEMPORARY_VARIABLES, command, program_at,
    variables,
};
pub use os::socket::{Listener, ServerStream, Stream, connect, listen};
pub use stamp::Stamp;
pub use watch::{Hints, WatchId, Watcher, WriteWatcher};
