//! The watchers of a system without inotify, which can never be made.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use lsphook_model::path::AbsPath;

use super::WatchId;

pub enum Watcher {}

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

pub enum WriteWatcher {}

impl WriteWatcher {
    pub fn new() -> Option<Self> {
        None
    }

    pub async fn written(&self, _file: AbsPath) -> io::Result<()> {
        match *self {}
    }
}
