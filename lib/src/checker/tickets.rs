//! Caps the live servers across all of a user's brokers, least recently used first.
//!
//! Each live server has a locked file, touched on every use. To evict a server is to remove its
//! file: its broker notices, and stops the server once it is not in use.

use std::fs::{self, File};
use std::sync::{Arc, Mutex, Weak};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use super::Checker;
use crate::path::AbsPath;
use crate::platform;

pub struct Tickets {
    dir: AbsPath,
    holders: Mutex<Vec<Weak<Checker>>>,
}

/// Without a usable folder there is no file, and the server runs uncounted.
pub struct Ticket(Option<NamedTempFile>);

impl Tickets {
    pub fn new(dir: AbsPath) -> Arc<Self> {
        Arc::new(Self { dir, holders: Mutex::default() })
    }

    pub(super) fn take(&self, taker: &Arc<Checker>, most: usize) -> Ticket {
        let mut live = Vec::new();
        for entry in fs::read_dir(&self.dir).into_iter().flatten().flatten() {
            let Ok(file) = File::open(entry.path()) else { continue };
            let used = file.metadata().and_then(|metadata| metadata.modified()).ok();
            match file.try_lock() {
                Ok(()) => drop(fs::remove_file(entry.path())),
                Err(_) => live.push((used, entry.path())),
            }
        }
        live.sort();
        for (_, path) in live.iter().rev().skip(most.saturating_sub(1)) {
            let _ = fs::remove_file(path);
        }
        let mut holders = self.holders.lock().expect("no holder panics");
        holders.retain(|holder| {
            holder
                .upgrade()
                .inspect(|checker| checker.shed())
                .is_some_and(|checker| !Arc::ptr_eq(&checker, taker))
        });
        holders.push(Arc::downgrade(taker));
        let file =
            platform::ensure_private_dir(&self.dir).and_then(|()| NamedTempFile::new_in(&self.dir));
        Ticket(file.ok().filter(|file| file.as_file().lock().is_ok()))
    }
}

impl Ticket {
    pub fn renew(&self) {
        if let Some(file) = &self.0 {
            let _ = file.as_file().set_modified(SystemTime::now());
        }
    }

    pub fn is_revoked(&self) -> bool {
        self.0.as_ref().is_some_and(|file| !file.path().exists())
    }
}
