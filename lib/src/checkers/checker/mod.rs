//! One source of answers for one root: a language server, or `cargo check`.
//!
//! Whoever holds the lease has it alone, started and up to date with the disk. A slow or broken
//! checker delays only those who wait for its lease.

mod cargo;
mod cargo_messages;
mod lease;
mod tickets;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::Result;
pub use cargo::{OnSign, Sign};
pub use lease::{GaveUp, Lease};
use lsphook_model::path::AbsPath;
pub use tickets::Tickets;

use crate::checkers::lsp::{Connection, DiskEvent, DiskEvents, OnPush, Server};
use crate::checkers::routing::Launch;
use crate::config::{Config, Strategy};

/// Past this many changed files, a new server is quicker than an informed one.
const MOST_EVENTS: usize = 5_000;

pub struct Checker {
    mailbox: Mutex<Mailbox>,
    backend: Arc<tokio::sync::Mutex<Backend>>,
    tickets: Arc<Tickets>,
    on_push: OnPush,
}

/// What can be read and written without the lease.
struct Mailbox {
    launch: Arc<Launch>,
    config: Arc<Config>,
    events: DiskEvents,
    restart: bool,
    connection: Option<Arc<Connection>>,
    starts: u32,
    fault: Option<String>,
    used: Instant,
}

#[derive(Default)]
struct Backend {
    server: Option<(Server, tickets::Ticket)>,
    cargo: cargo::Cargo,
    failures: usize,
    failed_at: Option<Instant>,
    /// The first of the failures. Later ones may be worded anew, and would then be told again.
    first_fault: String,
}

pub struct Health {
    pub pid: Option<u32>,
    pub starts: u32,
    pub busy: bool,
    pub fault: Option<String>,
}

impl Checker {
    pub fn new(
        launch: Arc<Launch>,
        config: Arc<Config>,
        tickets: Arc<Tickets>,
        on_push: OnPush,
    ) -> Arc<Self> {
        let mailbox = Mailbox {
            launch,
            config,
            events: DiskEvents::default(),
            restart: false,
            connection: None,
            starts: 0,
            fault: None,
            used: Instant::now(),
        };
        Arc::new(Self { mailbox: Mutex::new(mailbox), backend: Arc::default(), tickets, on_push })
    }

    pub fn launch(&self) -> Arc<Launch> {
        self.mailbox().launch.clone()
    }

    /// A checker like this one for another launch, which shares no process with it.
    pub fn sibling(&self, launch: Arc<Launch>) -> Arc<Self> {
        Self::new(launch, self.mailbox().config.clone(), self.tickets.clone(), Arc::new(drop))
    }

    /// Says whether a running server will be replaced.
    pub fn relaunch(&self, launch: Arc<Launch>, config: Arc<Config>) -> bool {
        let mut mailbox = self.mailbox();
        let differs = mailbox.launch.revision != launch.revision;
        mailbox.restart |= differs;
        (mailbox.launch, mailbox.config) = (launch, config);
        differs
    }

    /// The next lease gets a new server, whatever failed before.
    pub fn restart(&self) {
        self.mailbox().restart = true;
    }

    pub fn tell(&self, file: AbsPath, event: DiskEvent, reconfigure: bool) {
        // A name that is not UTF-8 crashes some servers.
        if file.to_str().is_none() {
            return;
        }
        let mut mailbox = self.mailbox();
        if mailbox.connection.is_some() || mailbox.launch.spec.strategy == Strategy::Cargo {
            mailbox.events.add(file, event);
            mailbox.events.reconfigure |= reconfigure;
            let flooded = mailbox.events.files().len() > MOST_EVENTS;
            mailbox.restart |= flooded;
        }
    }

    /// Has the server look again at what it has found outside the workspace's sources.
    pub fn unsettle(&self) {
        self.mailbox().events.reconfigure = true;
    }

    /// The last lines that its server logged.
    pub fn log(&self) -> Vec<String> {
        self.mailbox()
            .connection
            .iter()
            .flat_map(|connection| connection.inbox().log.clone())
            .collect()
    }

    pub fn health(&self) -> Health {
        let mailbox = self.mailbox();
        let live =
            mailbox.connection.as_ref().filter(|connection| connection.inbox().ended.is_none());
        Health {
            pid: live.map(|connection| connection.pid),
            starts: mailbox.starts,
            busy: self.backend.try_lock().is_err(),
            fault: mailbox.fault.clone(),
        }
    }

    /// Stops a server that is not in use, if it has been idle for long or has lost its ticket.
    pub fn shed(&self) {
        let Ok(mut backend) = self.backend.try_lock() else { return };
        let mut mailbox = self.mailbox();
        let idle = mailbox.used.elapsed() >= mailbox.config.broker.server_idle;
        if backend.server.take_if(|(_, ticket)| idle || ticket.is_revoked()).is_some() {
            log::info!("{}: stopped, being unused", mailbox.launch.spec.name);
            mailbox.connection = None;
        }
    }

    /// Safe to drop at any point.
    pub async fn lease(self: &Arc<Self>) -> Result<Lease> {
        let backend = self.backend.clone().lock_owned().await;
        let mut lease = Lease { checker: self.clone(), backend };
        lease.prepare().await?;
        Ok(lease)
    }

    fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().expect("no holder panics")
    }
}
