//! The one owner of a workspace's state. It runs on a thread of its own, takes one message at a
//! time and never awaits a server: a hook is parked with a deadline, and answered by a later turn.

mod access;
mod agents;
mod authors;
mod backdating;
mod brought;
mod changes;
mod check;
mod delivery;
mod dependencies;
mod early;
mod fallout;
mod headers;
mod hooks;
mod job;
mod marking;
mod masking;
mod news;
mod pace;
mod projects;
mod reads;
mod recheck;
mod replay;
mod rerouting;
mod results;
mod saved;
mod schedule;
mod shadow;
mod since;
mod status;
mod unfinished;
mod waiting;
mod warming;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

pub use access::{Access, Routed, Survey};
use anyhow::Result;
pub use check::{CheckRequest, Checked, Unchecked};
use lsphook_model::path::AbsPath;
pub use status::{HookTiming, ServerStatus, Status};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::broker::logging;
use crate::broker::wire::{Command, Request, Response};
use crate::checkers::checker::{Sign, Tickets};
use crate::config::{Config, Loader};
use crate::files::git;
use crate::files::tree::Tree;
use crate::files::workspace::Workspace;
use crate::ledger::{FindingId, History};
use crate::nav;

const TICK: Duration = Duration::from_millis(500);
/// The longest that the first reading of the workspace keeps a message waiting.
const CRAWL_STEP: Duration = Duration::from_millis(2);

type Replies = UnboundedSender<Response>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Broker,
    /// For one command: nothing is saved, logged or checked ahead of need.
    Embedded,
}

enum Message {
    Request(Box<Request>, Replies),
    Receipt { receipt: u64, delivered: bool },
    Finished { project: projects::ProjectId, job: u64, result: Result<job::Verdicts> },
    Sign { project: projects::ProjectId, job: u64, sign: Sign },
    Pushed { project: projects::ProjectId, file: AbsPath },
    Access(access::Ask),
    ShutDown,
}

#[derive(Clone)]
pub struct Handle(mpsc::Sender<Message>);

impl Handle {
    /// Dropping the receiver cancels the request.
    pub fn submit(&self, request: Request) -> UnboundedReceiver<Response> {
        let (replies, responses) = unbounded_channel();
        self.send(Message::Request(Box::new(request), replies));
        responses
    }

    pub fn receipt(&self, receipt: u64, delivered: bool) {
        self.send(Message::Receipt { receipt, delivered });
    }

    pub fn shut_down(&self) {
        self.send(Message::ShutDown);
    }

    fn send(&self, message: Message) {
        // An engine that has ended drops every reply channel, which is how callers learn of it.
        let _ = self.0.send(message);
    }
}

pub struct Engine {
    workspace: Workspace,
    mode: Mode,
    runtime: tokio::runtime::Handle,
    handle: Handle,
    inbox: mpsc::Receiver<Message>,
    loader: Loader,
    config: Arc<Config>,
    tree: Tree,
    git: git::Cursor,
    history: History,
    agents: agents::Agents,
    toolchains: HashMap<projects::ToolchainId, projects::Toolchain>,
    projects: BTreeMap<projects::ProjectId, projects::Project>,
    /// A manifest has changed since files were last routed.
    reshaped: bool,
    /// Projects whose packages changed, by nobody knows whom yet.
    installed: BTreeSet<projects::ProjectId>,
    tickets: Arc<Tickets>,
    hooks: Vec<hooks::Hook>,
    /// These wait for the first reading of the workspace.
    asks: Vec<access::Ask>,
    /// These wait until there is no work left.
    watchers: Vec<Replies>,
    receipts: HashMap<u64, delivery::Receipt>,
    timings: VecDeque<HookTiming>,
    saver: saved::Saver,
    last_finding: FindingId,
    /// Numbers jobs and receipts.
    last_number: u64,
    started: Instant,
    /// Cloned by each running command, which so keeps the engine from counting as idle.
    commands: Arc<()>,
    last_request: Instant,
    last_change: Instant,
}

impl Engine {
    pub fn new(
        workspace: Workspace,
        mode: Mode,
        runtime: tokio::runtime::Handle,
    ) -> Result<(Self, Handle)> {
        let loader = Loader::of(&workspace);
        let config = loader.config().clone();
        if mode == Mode::Broker {
            logging::direct(&workspace, &config.broker);
            log::info!("broker {} started for {}", std::process::id(), workspace.root);
            loader.problems().iter().for_each(|problem| log::warn!("{problem}"));
        }
        let (sender, inbox) = mpsc::channel();
        let (saver, store, earlier) = saved::Saver::open(&workspace)?;
        let (saved, files) = earlier.unzip();
        let mut engine = Self {
            tree: Tree::new(&workspace, config.clone(), store, files),
            tickets: Tickets::new(workspace.runtime.dir.join("servers")),
            git: git::Cursor::default(),
            history: History::default(),
            agents: agents::Agents::default(),
            toolchains: HashMap::new(),
            projects: BTreeMap::new(),
            reshaped: false,
            installed: BTreeSet::new(),
            hooks: Vec::new(),
            asks: Vec::new(),
            watchers: Vec::new(),
            receipts: HashMap::new(),
            timings: VecDeque::new(),
            last_finding: 0,
            last_number: 0,
            started: Instant::now(),
            commands: Arc::default(),
            last_request: Instant::now(),
            last_change: Instant::now(),
            handle: Handle(sender),
            workspace,
            mode,
            runtime,
            inbox,
            loader,
            config,
            saver,
        };
        match saved {
            Some(saved) => engine.restore(saved),
            None => drop(engine.git.advance(&engine.workspace.root)),
        }
        let handle = engine.handle.clone();
        Ok((engine, handle))
    }

    pub fn run(mut self) {
        let mut next_tick = Instant::now() + TICK;
        loop {
            let wake = if self.tree.is_ready() {
                self.next_deadline().map_or(next_tick, |deadline| deadline.min(next_tick))
            } else {
                Instant::now()
            };
            match self.inbox.recv_timeout(wake.saturating_duration_since(Instant::now())) {
                Ok(Message::ShutDown) | Err(RecvTimeoutError::Disconnected) => break,
                Ok(message) => self.receive(message),
                Err(RecvTimeoutError::Timeout) => self.tree.crawl(CRAWL_STEP),
            }
            self.advance();
            if Instant::now() >= next_tick {
                next_tick = Instant::now() + TICK;
                self.tidy();
                if self.is_idle() {
                    break;
                }
            }
        }
        self.save();
        self.projects.values_mut().for_each(projects::Project::cancel);
        log::info!("broker {} stopped", std::process::id());
    }

    fn receive(&mut self, message: Message) {
        self.saver.is_behind = true;
        match message {
            Message::Request(request, replies) => self.serve(*request, replies),
            Message::Receipt { receipt, delivered } => self.close_receipt(receipt, delivered),
            Message::Finished { project, job, result } => self.finish(project, job, result),
            Message::Sign { project, job, sign } => self.heed_sign(project, job, sign),
            Message::Pushed { project, file } => self.heed_push(project, &file),
            Message::Access(ask) => self.asks.push(ask),
            Message::ShutDown => {}
        }
    }

    fn serve(&mut self, Request { caller, command }: Request, replies: Replies) {
        self.last_request = Instant::now();
        let response = match command {
            Command::Hook(request) => return self.receive_hook(*request, caller, replies),
            Command::Check(request) => {
                let (access, progress) = (self.access(caller), replies.clone());
                return self.spawn_command(replies, async move {
                    check::run(request, &access, progress).await.map_or_else(
                        |error| Response::Failed(format!("{error:#}")),
                        Response::Checked,
                    )
                });
            }
            Command::Navigate(query) => {
                let access = self.access(caller);
                return self.spawn_command(replies, async move {
                    Response::Navigated(nav::answer(query, &access).await)
                });
            }
            Command::Status { wait: true } => {
                self.projects.values_mut().for_each(|project| project.stalled = false);
                return self.watchers.push(replies);
            }
            Command::Status { wait: false } => Response::Status(Box::new(self.status())),
            Command::Reload => {
                self.reload();
                Response::Reloaded(self.loader.problems().to_vec())
            }
            Command::Ping => Response::Pong { pid: std::process::id() },
        };
        let _ = replies.send(response);
    }

    fn spawn_command(
        &self,
        replies: Replies,
        answer: impl Future<Output = Response> + Send + 'static,
    ) {
        let running = self.commands.clone();
        self.runtime.spawn(async move {
            tokio::select! {
                response = answer => drop(replies.send(response)),
                () = replies.closed() => {}
            }
            drop(running);
        });
    }

    /// Does all that the last message made possible.
    fn advance(&mut self) {
        self.admit_hooks();
        self.warm();
        if self.tree.is_ready() {
            std::mem::take(&mut self.asks).into_iter().for_each(|ask| self.grant(ask));
        }
        self.watchers.retain(|watcher| !watcher.is_closed());
        if !self.watchers.is_empty() && self.tree.is_ready() {
            self.catch_up();
        }
        self.schedule();
        if self.answer_hooks() {
            self.schedule();
            self.save();
        }
        if !self.watchers.is_empty() && self.tree.is_ready() && !self.has_work() {
            let status = self.status();
            for watcher in self.watchers.drain(..) {
                let _ = watcher.send(Response::Status(Box::new(status.clone())));
            }
        }
    }

    fn tidy(&mut self) {
        self.agents.forget_stale();
        self.forget_unused();
        self.projects.values().for_each(|project| project.checker.shed());
        self.compact();
        if self.saver.is_behind {
            self.save();
        }
    }

    fn is_idle(&mut self) -> bool {
        if !self.hooks.is_empty()
            || !self.watchers.is_empty()
            || Arc::strong_count(&self.commands) > 1
        {
            self.last_request = Instant::now();
        }
        self.mode == Mode::Broker && self.last_request.elapsed() >= self.config.broker.idle
    }

    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }
}
