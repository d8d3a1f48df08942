//! The thread that runs the engine. It gives the engine each input with the time, and hands on the
//! effects. All that may take long is done by the scout, or in a task of its own.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use lsphook_engine::effect::HookReply;
use lsphook_engine::ids::HookId;
use lsphook_engine::{Effect, Engine, Input};
use lsphook_nav as nav;
use lsphook_scout::{self as scout, Access, Clock, Files, Report, Saved};
use lsphook_workspace::files::tree::Store;
use lsphook_workspace::files::workspace::Workspace;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::callers::{Callers, Replies};
use crate::check::{self, CheckRequest};
use crate::configuration::Configuration;
use crate::journal::{Earlier, Journal};
use crate::status::Status;
use crate::wire::{Caller, Command, HookRequest, Request, Response};
use crate::{inputs, logging};

const TICK: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Broker,
    /// For one command: nothing is saved, logged or checked ahead of need.
    Embedded,
}

enum Message {
    Request(Box<Request>, Replies),
    Receipt(HookId, bool),
    Scout(Box<Report>),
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
        self.send(Message::Receipt(HookId(receipt), delivered));
    }

    pub fn shut_down(&self) {
        self.send(Message::ShutDown);
    }

    fn send(&self, message: Message) {
        // A decider that has ended drops every reply channel, which is how callers learn of that.
        let _ = self.0.send(message);
    }
}

pub struct Decider {
    core: Engine,
    clock: Clock,
    /// `None` where nothing is saved.
    journal: Option<Journal>,
    callers: Callers,
    configuration: Configuration,
    workspace: Workspace,
    mode: Mode,
    inbox: mpsc::Receiver<Message>,
    scout: scout::Handle,
    scout_thread: std::thread::JoinHandle<()>,
    runtime: tokio::runtime::Handle,
    /// Each running command holds a clone, which keeps the broker from counting as idle.
    commands: Arc<()>,
    last_request: Instant,
}

impl Decider {
    pub fn new(
        workspace: Workspace,
        mode: Mode,
        runtime: tokio::runtime::Handle,
    ) -> Result<(Self, Handle)> {
        let mut clock = Clock::start();
        let mut store = Store::open(&workspace)
            .with_context(|| format!("cannot write in {}", workspace.dir))?;
        let mut earlier = Journal::read(&workspace, clock.start);
        let mut earlier_files = None;
        if let Some(Earlier { saved, .. }) = &earlier {
            match store.load(saved.settled, saved.length) {
                Ok(files) if saved.has_scanned => earlier_files = Some(files),
                Ok(_) => {}
                Err(_) => earlier = None,
            }
        }
        let is_restart = earlier.is_some();
        let configuration = Configuration::load(&workspace, is_restart);
        let config = configuration.config().clone();
        if mode == Mode::Broker {
            logging::direct(&workspace, &config.broker);
            log::info!("broker {} started for {}", std::process::id(), workspace.root);
        }
        let Earlier { core, saved, time } = earlier.unwrap_or_else(|| Earlier {
            core: Engine::new(inputs::settings(&config, mode)),
            saved: Saved::default(),
            time: clock.start,
        });
        clock.start = clock.start.max(time);

        let (sender, inbox) = mpsc::channel();
        let handle = Handle(sender);
        let own_handle = handle.clone();
        let report = Arc::new(move |report| own_handle.send(Message::Scout(Box::new(report))));
        let files = Files::new(&workspace, config, store, earlier_files);
        let (scout, work) =
            scout::prepare(&workspace, files, saved.clone(), clock, runtime.clone(), report);
        let mut decider = Self {
            journal: (mode == Mode::Broker).then(|| Journal::open(&workspace, saved)),
            scout_thread: std::thread::Builder::new().name("scout".into()).spawn(work)?,
            callers: Callers::default(),
            commands: Arc::default(),
            last_request: Instant::now(),
            core,
            clock,
            configuration,
            workspace,
            mode,
            inbox,
            scout,
            runtime,
        };
        decider.maintain_journal();
        decider.apply_settings();
        if is_restart {
            decider.step(Input::Restarted);
        }
        Ok((decider, handle))
    }

    /// Runs until the broker is shut down or idle.
    pub fn run(mut self) {
        let mut next_tick = Instant::now() + TICK;
        loop {
            let wake = self.core.next_wake();
            let until_wake = wake.map_or(TICK, |wake| wake - self.clock.now());
            let until_tick = next_tick.saturating_duration_since(Instant::now());
            match self.inbox.recv_timeout(until_wake.min(until_tick)) {
                Ok(Message::ShutDown) | Err(RecvTimeoutError::Disconnected) => break,
                Ok(Message::Request(request, replies)) => self.serve(*request, replies),
                Ok(Message::Receipt(hook, delivered)) => self.close_receipt(hook, delivered),
                Ok(Message::Scout(report)) => self.take_report(*report),
                Err(RecvTimeoutError::Timeout) => {
                    if wake.is_some_and(|wake| wake <= self.clock.now()) {
                        self.step(Input::Tick);
                    }
                }
            }
            if Instant::now() >= next_tick {
                next_tick = Instant::now() + TICK;
                self.note_departures();
                self.maintain_journal();
                if self.is_idle() {
                    break;
                }
            }
        }
        self.flush_journal();
        self.scout.stop();
        let _ = self.scout_thread.join();
        log::info!("broker {} stopped", std::process::id());
    }

    fn step(&mut self, input: Input) {
        self.step_saving(input, None);
    }

    fn step_saving(&mut self, input: Input, saved: Option<Saved>) {
        let now = self.clock.now();
        if let Some(journal) = &mut self.journal {
            journal.append(now, &input, saved);
        }
        for effect in self.core.step(now, input) {
            match effect {
                Effect::Reply(reply) => self.reply(reply),
                Effect::AtRest(watcher) => {
                    if let Some(replies) = self.callers.take_watcher(watcher) {
                        self.send_status(replies);
                    }
                }
                effect => self.scout.send(|scout| scout.carry_out(effect)),
            }
        }
    }

    fn reply(&mut self, reply: HookReply) {
        // A successor must know whose tool runs next, and which report is on its way.
        self.flush_journal();
        let hook = reply.hook;
        if !self.callers.answer(reply, || self.core.overview().running) {
            self.close_receipt(hook, false);
        }
    }

    fn take_report(&mut self, report: Report) {
        match report {
            Report::Input(input) => self.step(input),
            Report::Done(input, saved) => self.step_saving(input, Some(saved)),
            Report::Spent(phases) => self.callers.note_spent(&phases),
            Report::Failed => panic!("the scout has failed"),
        }
    }

    fn serve(&mut self, Request { caller, command }: Request, replies: Replies) {
        self.last_request = Instant::now();
        self.note_departures();
        let event = if let Command::Hook(request) = &command { Some(&request.event) } else { None };
        if self.configuration.refresh(&self.core, self.clock.now(), event) {
            self.apply_new_config();
        }
        match command {
            Command::Hook(request) => self.take_hook(*request, caller, replies),
            Command::Check(request) => self.check(request, caller, replies),
            Command::Navigate(query) => {
                let access = self.access(caller);
                self.spawn(replies, async move {
                    Response::Navigated(nav::answer(query, &access).await)
                });
            }
            Command::Status { wait: true } => {
                let watcher = self.callers.add_watcher(replies);
                self.step(Input::Watch(watcher));
            }
            Command::Status { wait: false } => self.send_status(replies),
            Command::Reload => {
                self.reload();
                let _ = replies.send(Response::Reloaded(self.configuration.problems()));
            }
            Command::Ping => {
                let _ = replies.send(Response::Pong { pid: std::process::id() });
            }
        }
    }

    fn take_hook(&mut self, request: HookRequest, caller: Caller, replies: Replies) {
        let environment = caller.environment;
        let environment_id = scout::environment_id(&environment);
        let budget = inputs::budget(&request, self.configuration.config());
        let _ = replies.send(Response::Budget(budget));
        let id = self.callers.add_hook(&request, replies);
        let is_muted = self.configuration.is_muted(&request.event, &self.core);
        let hook = inputs::hook(id, &request, environment_id, &self.configuration, is_muted);
        self.scout.send_at_once(move |scout| {
            scout.expect(id, request.event.kind, environment_id, environment);
        });
        self.step(Input::Hook(Box::new(hook)));
    }

    fn check(&self, request: CheckRequest, caller: Caller, replies: Replies) {
        let check =
            check::run(request, self.workspace.clone(), self.access(caller), replies.clone());
        self.spawn(replies, async {
            match check.await {
                Ok(checked) => Response::Checked(checked),
                Err(error) => Response::Failed(format!("{error:#}")),
            }
        });
    }

    fn close_receipt(&mut self, hook: HookId, delivered: bool) {
        if let Some(entry) = self.callers.close(hook)
            && delivered
            && self.mode == Mode::Broker
        {
            let most_bytes = self.configuration.config().broker.max_log_bytes;
            logging::append(&self.workspace.reports_file(), most_bytes, &entry);
        }
        self.step(Input::Receipt { hook, delivered });
        self.flush_journal();
    }

    fn note_departures(&mut self) {
        for id in self.callers.take_departed() {
            self.step(Input::Left(id));
        }
    }

    fn access(&self, Caller { environment, server_command }: Caller) -> Access {
        Access {
            workspace: self.workspace.root.clone(),
            scratch: self.workspace.scratch_dir(),
            caller: scout::environment_id(&environment),
            environment,
            server_command,
            scout: self.scout.clone(),
        }
    }

    /// Answers a command on a thread of its own, since the runtime's serves the hooks' sockets.
    fn spawn(&self, replies: Replies, answer: impl Future<Output = Response> + Send + 'static) {
        let running = self.commands.clone();
        let command = async move {
            tokio::select! {
                response = answer => {
                    let _ = replies.send(response);
                }
                () = replies.closed() => {}
            }
            drop(running);
        };
        let runtime = self.runtime.clone();
        self.runtime.spawn_blocking(move || runtime.block_on(command));
    }

    fn send_status(&self, replies: Replies) {
        let overview = self.core.overview();
        let status = Status::begin(
            &self.workspace,
            &self.configuration,
            self.clock.started.elapsed(),
            overview.sessions,
            self.callers.slow_hooks(),
        );
        self.scout.send_at_once(move |scout| {
            let _ = replies.send(Response::Status(Box::new(status.complete(scout, &overview))));
        });
    }

    /// Also gives the checkers that kept failing another chance.
    fn reload(&mut self) {
        self.configuration.reload(&self.core, self.clock.now());
        self.apply_new_config();
        self.scout.send_at_once(|scout| {
            for member in scout.pool.all() {
                if member.checker.health().fault.is_some() {
                    member.checker.restart();
                }
            }
        });
    }

    fn apply_new_config(&mut self) {
        let config = self.configuration.config().clone();
        if self.mode == Mode::Broker {
            logging::direct(&self.workspace, &config.broker);
            log::info!("the configuration was loaded again");
        }
        self.apply_settings();
        self.scout.send_at_once(|scout| scout.configure(config));
    }

    fn apply_settings(&mut self) {
        if self.mode == Mode::Broker {
            for problem in self.configuration.problems() {
                log::warn!("{problem}");
            }
        }
        self.step(Input::Settings(inputs::settings(self.configuration.config(), self.mode)));
    }

    fn flush_journal(&mut self) {
        if let Some(journal) = &mut self.journal {
            journal.flush();
        }
    }

    /// A copy of a large engine takes a while, so none is made while anyone waits.
    fn maintain_journal(&mut self) {
        self.flush_journal();
        if let Some(journal) = &mut self.journal
            && self.callers.is_empty()
        {
            journal.renew(self.clock.now(), &self.core);
        }
    }

    fn is_idle(&mut self) -> bool {
        if !self.callers.is_empty() || Arc::strong_count(&self.commands) > 1 {
            self.last_request = Instant::now();
        }
        let longest = self.configuration.config().broker.idle;
        self.mode == Mode::Broker && self.last_request.elapsed() >= longest
    }
}
