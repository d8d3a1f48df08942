//! Caps the number and the memory of live servers across all of a user's brokers, least recently used first.
//!
//! Each live server has a locked file, which holds its size and is touched on every use.
//! To evict a server is to remove its
//! file: its broker notices, and stops the server once it is not in use.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant, SystemTime};

use lsphook_model::path::AbsPath;
use tempfile::NamedTempFile;

use super::Checker;
use lsphook_workspace::platform;

const PREFIX: &str = "ticket-";
/// Brokers look at their tickets twice a second. A server that is still in use after this long is
/// not waited for.
const EVICTION_WAIT: Duration = Duration::from_millis(600);
const EVICTION_POLL: Duration = Duration::from_millis(10);

pub struct Tickets {
    dir: AbsPath,
    holders: Mutex<Vec<Weak<Checker>>>,
}

/// Without a usable folder there is no file, and the server runs uncounted.
pub struct Ticket(Option<NamedTempFile>);

/// Any broker's ticket.
struct Live {
    path: PathBuf,
    file: File,
    used: Option<SystemTime>,
}

impl Tickets {
    pub fn new(dir: AbsPath) -> Arc<Self> {
        Arc::new(Self { dir, holders: Mutex::default() })
    }

    /// Returns once there is room for one more server.
    pub(super) async fn take(&self, taker: &Arc<Checker>, most: usize) -> Ticket {
        // Made first, so that of two brokers that come at once at least one counts the other.
        let ticket = Ticket(self.issue());
        let others =
            self.live().into_iter().filter(|other| Some(&other.path) != ticket.path().as_ref());
        let evicted: Vec<_> =
            others.skip(most.saturating_sub(1)).filter_map(Live::revoke).collect();
        self.enrol(taker);
        let deadline = Instant::now() + EVICTION_WAIT;
        while evicted.iter().any(|file| file.try_lock().is_err()) && Instant::now() < deadline {
            tokio::time::sleep(EVICTION_POLL).await;
        }
        ticket
    }

    fn issue(&self) -> Option<NamedTempFile> {
        platform::ensure_private_dir(&self.dir).ok()?;
        let file = NamedTempFile::with_prefix_in(PREFIX, &self.dir).ok()?;
        file.as_file().try_lock().is_ok().then_some(file)
    }

    /// Notes how large this broker's servers are, and evicts all that the budget has no room for.
    /// The one used last stays, unless it is too large by itself.
    pub fn keep_within(&self, budget: u64) {
        let holders = self.holders.lock().expect("no holder panics").clone();
        let weighed =
            Vec::from_iter(holders.iter().filter_map(|holder| holder.upgrade()?.weigh(budget)));
        for (path, bytes) in &weighed {
            let _ = File::options().write(true).open(path).and_then(|mut file| {
                let used = file.metadata()?.modified()?;
                write!(file, "{bytes:20}").and_then(|()| file.set_modified(used))
            });
        }
        let mut total = 0;
        for (rank, ticket) in self.live().into_iter().enumerate().filter(|_| !weighed.is_empty()) {
            total +=
                fs::read_to_string(&ticket.path).map_or(0, |text| text.trim().parse().unwrap_or(0));
            if total > budget && rank > 0 {
                ticket.revoke();
            }
        }
    }

    /// The most recently used first.
    fn live(&self) -> Vec<Live> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut live = Vec::new();
        for path in entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX))
            .map(|entry| entry.path())
        {
            let Ok(file) = File::open(&path) else { continue };
            let used = file.metadata().and_then(|metadata| metadata.modified()).ok();
            let is_new =
                used.is_some_and(|used| used.elapsed().is_ok_and(|age| age < EVICTION_POLL));
            // A new one may not be locked yet.
            if !is_new && file.try_lock().is_ok() {
                let _ = fs::remove_file(path);
            } else {
                live.push(Live { path, file, used });
            }
        }
        live.sort_by_key(|ticket| std::cmp::Reverse(ticket.used));
        live
    }

    /// This broker's own evicted servers stop at once.
    fn enrol(&self, taker: &Arc<Checker>) {
        let mut holders = self.holders.lock().expect("no holder panics");
        holders
            .retain(|holder| holder.upgrade().is_some_and(|checker| !Arc::ptr_eq(&checker, taker)));
        for checker in holders.iter().filter_map(Weak::upgrade) {
            checker.shed();
        }
        holders.push(Arc::downgrade(taker));
    }
}

impl Live {
    fn revoke(self) -> Option<File> {
        fs::remove_file(self.path).ok().map(|()| self.file)
    }
}

impl Ticket {
    pub(super) fn path(&self) -> Option<PathBuf> {
        self.0.as_ref().map(|file| file.path().to_owned())
    }

    pub fn renew(&self) {
        if let Some(file) = &self.0 {
            let _ = file.as_file().set_modified(SystemTime::now());
        }
    }

    pub fn is_revoked(&self) -> bool {
        self.0.as_ref().is_some_and(|file| !file.path().exists())
    }
}
