//! Word of changes that may come late or not at all: FSEvents on macOS, and `ReadDirectoryChangesW`
//! on Windows. It makes a quick scan of a large tree see more, and no verdict rests on it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use lsphook_model::path::AbsPath;
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

/// A build can write any number of files between two hooks. The next walk finds the rest.
const MOST_PATHS: usize = 20_000;

pub struct Hints {
    paths: Arc<Mutex<BTreeSet<AbsPath>>>,
    _watcher: RecommendedWatcher,
}

impl Hints {
    pub fn new(root: &AbsPath) -> Option<Self> {
        let paths = Arc::<Mutex<BTreeSet<AbsPath>>>::default();
        let heard = paths.clone();
        let hear = move |event: notify::Result<Event>| {
            let mut heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
            if let Ok(event) = event
                && heard.len() < MOST_PATHS
            {
                heard.extend(event.paths.iter().filter_map(AbsPath::new));
            }
        };
        let mut watcher = notify::recommended_watcher(hear).ok()?;
        watcher.watch(root, RecursiveMode::Recursive).ok()?;
        Some(Self { paths, _watcher: watcher })
    }

    /// The files and folders that were heard of since the last call.
    pub fn take(&self) -> BTreeSet<AbsPath> {
        std::mem::take(&mut self.paths.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
