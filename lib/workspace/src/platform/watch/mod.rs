//! Change notification. With a [`Watcher`], a write that has returned is in the next drain.
//!
//! Only inotify promises that. Elsewhere there are only [`Hints`], and the tree is walked.

#[cfg(not(target_os = "linux"))]
mod hints;
#[cfg(target_os = "linux")]
mod inotify;
#[cfg(not(target_os = "linux"))]
mod none;

#[cfg(not(target_os = "linux"))]
pub use hints::Hints;
#[cfg(target_os = "linux")]
pub use inotify::{Hints, Watcher, WriteWatcher};
#[cfg(not(target_os = "linux"))]
pub use none::{Watcher, WriteWatcher};

pub type WatchId = i32;
