//! What shows that a file has changed, without reading it.

use std::fs::{File, FileType};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::os;

/// Differs whenever a file has been written or replaced, unless within one tick of the clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub inode: u64,
    pub(super) modified_ns: i64,
    /// Since the epoch. Unlike the modification time, no ordinary program sets it.
    pub changed_ns: i64,
}

impl Stamp {
    /// A file's times come from a clock that may lag this much.
    pub const LAG_NS: i64 = os::files::CLOCK_LAG_NS;

    /// `None` if nothing is there. Follows links.
    pub fn at(path: &Path) -> Option<Self> {
        os::files::stamp_at(path).ok()
    }

    /// The same without following a link, and with the kind of what is there.
    pub fn of_entry(path: &Path) -> Option<(FileType, Self)> {
        os::files::stamp_of_entry(path).ok()
    }

    pub fn of_file(file: &File) -> io::Result<Self> {
        os::files::stamp_of_file(file)
    }

    pub fn modified_ns(&self) -> i64 {
        self.modified_ns
    }

    /// The present, on the scale of `changed_ns`.
    pub fn now_ns() -> i64 {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
    }

    /// How long ago the file changed.
    pub fn age(&self) -> Duration {
        Duration::from_nanos((Self::now_ns() - self.changed_ns).max(0) as u64)
    }

    /// Whether the file changed so lately that another write could leave the same stamp.
    pub fn is_within(&self, tick: Duration) -> bool {
        self.age() < tick
    }
}
