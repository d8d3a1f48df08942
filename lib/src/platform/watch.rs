//! Change notification that cannot race: a write that has returned is in the next drain.
//!
//! Only inotify promises that. Elsewhere there is no watcher, and the tree is walked.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

pub type WatchId = i32;

#[cfg(target_os = "linux")]
pub struct Watcher(std::os::fd::OwnedFd);

#[cfg(target_os = "linux")]
impl Watcher {
    pub fn new() -> Option<Self> {
        use rustix::fs::inotify::{CreateFlags, init};
        init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(Self)
    }

    pub fn add(&self, folder: &Path) -> io::Result<WatchId> {
        use rustix::fs::inotify::{WatchFlags as Flags, add_watch};
        let names = Flags::CREATE | Flags::DELETE | Flags::MOVED_FROM | Flags::MOVED_TO;
        // A write through a memory map shows only when the file is closed.
        let contents = Flags::MODIFY | Flags::CLOSE_WRITE;
        let manner = Flags::ONLYDIR | Flags::DONT_FOLLOW | Flags::EXCL_UNLINK;
        Ok(add_watch(&self.0, folder, names | contents | manner)?)
    }

    pub fn remove(&self, id: WatchId) {
        let _ = rustix::fs::inotify::remove_watch(&self.0, id);
    }

    /// Passes each changed name, and whether it is a folder. `false` if events were lost.
    pub fn drain(&self, mut changed: impl FnMut(WatchId, &OsStr, bool)) -> bool {
        use std::os::unix::ffi::OsStrExt;

        use rustix::fs::inotify::{ReadFlags, Reader};
        // A writer that never pauses must not hold us here.
        const MOST_EVENTS: usize = 1 << 18;
        let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
        let mut reader = Reader::new(&self.0, &mut buffer);
        let mut whole = true;
        for _ in 0..MOST_EVENTS {
            match reader.next() {
                Ok(event) => match event.file_name() {
                    Some(name) => changed(
                        event.wd(),
                        OsStr::from_bytes(name.to_bytes()),
                        event.events().contains(ReadFlags::ISDIR),
                    ),
                    None => whole &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW),
                },
                Err(error) => return whole && error == rustix::io::Errno::AGAIN,
            }
        }
        false
    }
}

#[cfg(not(target_os = "linux"))]
pub enum Watcher {}

#[cfg(not(target_os = "linux"))]
impl Watcher {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn add(&self, _folder: &Path) -> io::Result<WatchId> {
        match *self {}
    }

    pub fn remove(&self, _id: WatchId) {
        match *self {}
    }

    pub fn drain(&self, _changed: impl FnMut(WatchId, &OsStr, bool)) -> bool {
        match *self {}
    }
}
