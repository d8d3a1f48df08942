//! The private checkouts of a workspace, and the run of a command in one.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use lsphook_checkers::checker::Site;
use lsphook_checkers::routing::Launch;
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use lsphook_tools::survey::stable_hash;
use lsphook_workspace::files::checkout::{Checkout, Past};
use lsphook_workspace::files::tree::{Reader, Snapshot};
use serde_json::json;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Handle;
use super::task::TaskState;

pub type SharedCheckout = Arc<Mutex<Checkout>>;

pub struct Checkouts {
    scratch: AbsPath,
    by_name: HashMap<u64, SharedCheckout>,
}

impl Checkouts {
    pub fn new(scratch: AbsPath) -> Self {
        Self { scratch, by_name: HashMap::new() }
    }

    /// Checks that only read share one checkout of the present, and all replays another. Those that
    /// write take turns in one that serves both, if the same steps build it. A check that the edit
    /// waits for has its own.
    pub fn for_launch(&mut self, launch: &Launch, is_past: bool) -> SharedCheckout {
        let rules = launch.checkout.clone().unwrap_or_default();
        let builds = launch.step.iter().flat_map(|step| &step.builds);
        let builds: Vec<_> =
            builds.map(|build| (&build.words, &build.folder, &build.env)).collect();
        let is_alone = rules.is_writable && (!launch.spec.is_check || !launch.spec.built_in);
        let name = stable_hash(&json!([
            format!("{rules:?}"),
            builds,
            is_past && !rules.is_writable,
            is_alone.then_some(launch.identity),
        ]));
        let top = self.scratch.join(format!("checkout-{name:x}"));
        let new = || Arc::new(Mutex::new(Checkout::new(&launch.folders.workspace, top, rules)));
        self.by_name.entry(name).or_insert_with(new).clone()
    }
}

/// Brings a checkout to the present state. The snapshot is taken under the lock, so that no job can
/// put an older state over that of a later one.
pub async fn at_present(
    checkout: &SharedCheckout,
    scout: &Handle,
) -> Result<OwnedMutexGuard<Checkout>> {
    let checkout = checkout.clone().lock_owned().await;
    let snapshot = scout.ask(|scout| scout.files.snapshot()).await?;
    let store = snapshot.store.clone();
    update(checkout, snapshot, Vec::new(), store).await
}

/// `past` has the versions that stand in for the snapshot's, and `store` their texts.
pub async fn update(
    mut checkout: OwnedMutexGuard<Checkout>,
    snapshot: Snapshot,
    past: Vec<(AbsPath, Version)>,
    store: Reader,
) -> Result<OwnedMutexGuard<Checkout>> {
    let update = move || {
        checkout.update(&snapshot, &Past { files: &past, store: &store })?;
        Ok(checkout)
    };
    tokio::task::spawn_blocking(update).await?
}

/// `round` is that of the checkout when this launch last ran there.
pub fn site(launch: &Launch, checkout: OwnedMutexGuard<Checkout>, round: &mut u64) -> Site {
    let is_hook = launch.step.as_ref().is_some_and(|step| step.command.files.is_some());
    Site {
        launch: Arc::new(launch.in_checkout(checkout.top())),
        written: checkout.events_since(round),
        all_files: checkout.files().filter(|_| is_hook).cloned().collect(),
        checkout: Some(checkout),
    }
}

/// The same in the launch's own checkout. A check that only reads leaves that free for the others.
pub fn own_site(launch: &Launch, checkout: OwnedMutexGuard<Checkout>, state: &TaskState) -> Site {
    let mut site = site(launch, checkout, &mut state.round.lock().expect("no holder panics"));
    site.checkout.take_if(|_| !launch.writes_in_checkout());
    site
}
