//! Linux's watchers.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use lsphook_model::path::AbsPath;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags as Flags};
use tokio::io::unix::AsyncFd;

use super::WatchId;

/// A writer that never pauses must not hold up a drain.
const MOST_EVENTS: usize = 1 << 18;

pub struct Watcher(OwnedFd);

impl Watcher {
    pub fn new() -> Option<Self> {
        inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(Self)
    }

    pub fn add(&self, folder: &Path) -> io::Result<WatchId> {
        let names = Flags::CREATE | Flags::DELETE | Flags::MOVED_FROM | Flags::MOVED_TO;
        // A write through a memory map shows only when the file is closed.
        let contents = Flags::MODIFY | Flags::CLOSE_WRITE;
        let manner = Flags::ONLYDIR | Flags::DONT_FOLLOW | Flags::EXCL_UNLINK;
        Ok(inotify::add_watch(&self.0, folder, names | contents | manner)?)
    }

    pub fn remove(&self, id: WatchId) {
        let _ = inotify::remove_watch(&self.0, id);
    }

    /// Passes each changed name, and whether it is a folder. `false` if events were lost.
    pub fn drain(&self, mut changed: impl FnMut(WatchId, &OsStr, bool)) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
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

impl AsRawFd for Watcher {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

/// Waits for the end of a write. A [`Watcher`] also hears of its start, when the file is empty.
pub struct WriteWatcher(AsyncFd<Watcher>);

impl WriteWatcher {
    pub fn new() -> Option<Self> {
        let watcher = Watcher::new()?;
        // SAFETY: the watcher owns its descriptor, and never replaces it.
        unsafe { AsyncFd::register(watcher) }.ok().map(Self)
    }

    /// Ends when the file is next closed after a write, or another is moved to its name.
    pub async fn written(&self, file: AbsPath) -> io::Result<()> {
        let (watcher, ends) = (self.0.get_ref(), Flags::CLOSE_WRITE | Flags::MOVED_TO);
        let watch = Watch { id: inotify::add_watch(&watcher.0, &*file.join(".."), ends)?, watcher };
        let mut is_written = false;
        while !is_written {
            self.0.readable().await?.clear_ready();
            watcher.drain(|id, name, _| is_written |= id == watch.id && file.ends_with(name));
        }
        Ok(())
    }
}

/// It is removed even if the wait is given up.
struct Watch<'a> {
    id: WatchId,
    watcher: &'a Watcher,
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.watcher.remove(self.id);
    }
}

/// Where inotify cannot be had, Linux has nothing else to offer.
pub enum Hints {}

impl Hints {
    pub fn new(_root: &AbsPath) -> Option<Self> {
        None
    }

    pub fn take(&self) -> BTreeSet<AbsPath> {
        match *self {}
    }
}
