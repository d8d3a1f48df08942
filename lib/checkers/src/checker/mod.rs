//! One source of answers for one root: a language server, or a command.
//!
//! Whoever holds the lease has it alone, started and up to date with the disk. A slow or broken
//! checker delays only those who wait for its lease.

mod command;
mod lease;
mod tickets;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::Result;
pub use command::Site;
pub use lease::{GaveUp, Lease};
use lsphook_model::path::AbsPath;
pub use tickets::Tickets;

use crate::routing::Launch;
use lsphook_lsp::{Connection, DiskEvents, OnPush, Server};
use lsphook_tools::answer::Answer;
use lsphook_tools::outcome::{Failing, Inputs};
pub use lsphook_tools::run::{BuildProgress, OnProgress};
use lsphook_workspace::config::Config;
use lsphook_workspace::files::tree::DiskEvent;
use lsphook_workspace::platform;
use lsphook_workspace::platform::Stamp;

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
    ticket: Option<PathBuf>,
    /// Each time that its server has outgrown the memory budget by itself.
    outgrown: Vec<Instant>,
    fault: Option<String>,
    used: Instant,
    /// What a command's last run read, and when that began.
    inputs: Option<(Arc<Inputs>, i64)>,
    /// When its lease was last held, on the same scale.
    at_work: Range<i64>,
    /// Its last answer was kept from covering the project.
    is_blocked: bool,
}

#[derive(Default)]
struct Backend {
    server: Option<(Server, tickets::Ticket)>,
    command: command::Command,
    failures: usize,
    failed_at: Option<Instant>,
    /// The first of the failures. Later ones may be worded anew, and would then be told again.
    first_fault: String,
}

/// What a server or a command is asked.
#[derive(Clone, Default)]
pub struct Question {
    pub files: Vec<AbsPath>,
    /// Those that the agent is working in, or that a server could not read by itself.
    pub open: Vec<AbsPath>,
    /// A file that depends on none of these may be passed over. `None` if none may.
    pub changed: Option<Vec<AbsPath>>,
    /// Nobody is waiting for the answer.
    pub is_background: bool,
}

#[derive(Default)]
pub struct Examined {
    /// For the files asked about, and any others that a checker of whole projects has findings in.
    pub answers: BTreeMap<AbsPath, Answer>,
    /// For a compilation unit, its findings in the files that it includes.
    pub included: BTreeMap<AbsPath, BTreeMap<AbsPath, Answer>>,
    pub untouched: Vec<AbsPath>,
    /// The files and folders that a command has checked, if those are not all in its root.
    pub covered: Option<BTreeSet<AbsPath>>,
    /// An error kept it from looking at the whole project.
    pub is_blocked: bool,
    /// Where it is blocked: the folders that it has looked at in full all the same.
    pub finished: BTreeSet<AbsPath>,
    /// Why it may have more findings than these.
    pub incomplete: Option<String>,
    pub failing: Failing,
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
            ticket: None,
            outgrown: Vec::new(),
            fault: None,
            used: Instant::now(),
            inputs: None,
            at_work: 0..0,
            is_blocked: false,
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
        if mailbox.config.max_memory_bytes != config.max_memory_bytes {
            mailbox.outgrown.clear();
        }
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
        if mailbox.connection.is_some() || mailbox.launch.spec.is_command() {
            mailbox.events.add(file, event);
            mailbox.events.reconfigure |= reconfigure;
            let flooded = mailbox.events.files().len() > MOST_EVENTS;
            mailbox.restart |= flooded;
        }
    }

    /// What a command's last run read, and when that began, on the scale of a file's stamp.
    pub fn inputs(&self) -> Option<(Arc<Inputs>, i64)> {
        self.mailbox().inputs.clone()
    }

    pub fn was_at_work(&self, time_ns: i64) -> bool {
        self.mailbox().at_work.contains(&time_ns)
    }

    pub fn was_used(&self) -> bool {
        self.mailbox().at_work.end != 0
    }

    /// Whether its silence about a file means something.
    pub fn is_sound(&self) -> bool {
        let mailbox = self.mailbox();
        mailbox.fault.is_none() && !mailbox.is_blocked
    }

    /// Stops its server, unless it is in use.
    pub fn rest(&self) {
        if let Ok(mut backend) = self.backend.try_lock()
            && backend.server.take().is_some()
        {
            self.mailbox().connection = None;
        }
    }

    /// Whether its server has asked to hear of this file.
    pub fn watches(&self, file: &AbsPath) -> bool {
        self.mailbox()
            .connection
            .as_ref()
            .is_some_and(|server| server.inbox().registrations.watches(file, None))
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

    /// Its live server's ticket and size. One that is over the budget by itself is ended.
    fn weigh(&self, budget: u64) -> Option<(PathBuf, u64)> {
        let bytes = platform::family_bytes(self.health().pid?)?;
        let mut mailbox = self.mailbox();
        if bytes > budget {
            mailbox.outgrown.push(Instant::now());
            mailbox.connection.as_ref()?.end(too_large(budget));
        }
        Some((mailbox.ticket.clone()?, if bytes > budget { 0 } else { bytes }))
    }

    /// Set for a while after that has happened again.
    fn overgrowth(&self) -> Option<String> {
        let Mailbox { outgrown, config, .. } = &*self.mailbox();
        let is_lately =
            outgrown.len() > 1 && outgrown.last()?.elapsed() < config.broker.server_retry;
        config.max_memory_bytes.filter(|_| is_lately).map(too_large)
    }

    /// Asks its server to end, and waits a moment for that.
    pub async fn shut_down(&self) {
        let connection = self.mailbox().connection.take();
        if let Some(connection) = connection {
            connection.shut_down().await;
        }
    }

    /// Safe to drop at any point.
    pub async fn lease(self: &Arc<Self>) -> Result<Lease> {
        let backend = self.backend.clone().lock_owned().await;
        self.mailbox().at_work = Stamp::now_ns() - Stamp::LAG_NS..i64::MAX;
        let mut lease = Lease { checker: self.clone(), backend, on_progress: None };
        lease.prepare().await?;
        Ok(lease)
    }

    fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().expect("no holder panics")
    }
}

fn too_large(budget: u64) -> String {
    format!(
        "it outgrew the memory budget of {} MB; `max_memory_bytes` under [broker] sets that",
        budget / 1_000_000
    )
}
