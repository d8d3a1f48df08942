//! Change notification that cannot race: a write that has returned is in the next drain.
//!
//! Only inotify promises that. Elsewhere there is no watcher, and the tree is walked.

#[cfg(target_os = "linux")]
mod inotify;
#[cfg(not(target_os = "linux"))]
mod none;

#[cfg(target_os = "linux")]
pub use inotify::{Watcher, WriteWatcher};
#[cfg(not(target_os = "linux"))]
pub use none::{Watcher, WriteWatcher};

pub type WatchId = i32;
