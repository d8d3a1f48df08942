//! The deciding thread. It gives the core each input with the time, and hands on the effects. All
//! that may take long is the scout's work, or a task's.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use lsphook_engine::ids::HookId;
use lsphook_engine::{Core, Effect, Input};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::callers::{Callers, Replies};
use super::journal::{Earlier, Journal};
use super::status::Status;
use super::wire::{Caller, Command, HookRequest, Request, Response};
use super::{check, inputs, logging};
use lsphook_nav as nav;
use lsphook_scout::{self as scout, Access, Clock, Files, Report, Saved};
use lsphook_workspace::config::Loader;
use lsphook_workspace::files::tree::Store;
use lsphook_workspace::files::workspace::Workspace;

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
        // A decider that has ended drops every reply channel, which is how callers learn of it.
        let _ = self.0.send(message);
    }
}

pub struct Decider {
    core: Core,
    clock: Clock,
    /// `None` where nothing is saved.
    journal: Option<Journal>,
    callers: Callers,
    loader: Loader,
    workspace: Workspace,
    mode: Mode,
    inbox: mpsc::Receiver<Message>,
    scout: scout::Handle,
    scout_thread: std::thread::JoinHandle<()>,
    runtime: tokio::runtime::Handle,
    /// Cloned by each running command, which so keeps the broker from counting as idle.
    commands: Arc<()>,
    last_request: Instant,
}

impl Decider {
    pub fn new(
        workspace: Workspace,
        mode: Mode,
        runtime: tokio::runtime::Handle,
    ) -> Result<(Self, Handle)> {
        let loader = lsphook_languages::load_config(&workspace);
        let (config, settings) = (loader.config().clone(), inputs::settings(loader.config(), mode));
        if mode == Mode::Broker {
            logging::direct(&workspace, &config.broker);
            log::info!("broker {} started for {}", std::process::id(), workspace.root);
        }
        let mut clock = Clock::start();
        let mut store = Store::open(&workspace)
            .with_context(|| format!("cannot write in {}", workspace.dir))?;
        let earlier = Journal::read(&workspace, clock.start);
        let earlier =
            earlier.and_then(|it| Some((store.load(it.saved.settled, it.saved.length).ok()?, it)));
        let (previous, earlier) = earlier.unzip();
        let is_restart = earlier.is_some();
        let fresh =
            || Earlier { core: Core::new(settings), saved: Default::default(), time: clock.start };
        let Earlier { core, saved, time } = earlier.unwrap_or_else(fresh);
        clock.start = clock.start.max(time);

        let (sender, inbox) = mpsc::channel();
        let (handle, of_scout) = (Handle(sender.clone()), Handle(sender));
        let report = Arc::new(move |report| of_scout.send(Message::Scout(Box::new(report))));
        let files = Files::new(&workspace, config, store, previous.filter(|_| saved.has_looked));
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
            loader,
            workspace,
            mode,
            inbox,
            scout,
            runtime,
        };
        decider.keep_journal();
        decider.pass_on_config(false);
        is_restart.then(|| decider.step(Input::Restarted));
        Ok((decider, handle))
    }

    /// Until it is shut down or idle.
    pub fn run(mut self) {
        let mut next_tick = Instant::now() + TICK;
        loop {
            let wake = self.core.next_wake();
            let patience = wake.map_or(TICK, |wake| wake - self.clock.now());
            match self
                .inbox
                .recv_timeout(patience.min(next_tick.saturating_duration_since(Instant::now())))
            {
                Ok(Message::ShutDown) | Err(RecvTimeoutError::Disconnected) => break,
                Ok(Message::Request(request, replies)) => self.serve(*request, replies),
                Ok(Message::Receipt(hook, delivered)) => self.close_receipt(hook, delivered),
                Ok(Message::Scout(report)) => self.hear(*report),
                Err(RecvTimeoutError::Timeout)
                    if wake.is_some_and(|wake| wake <= self.clock.now()) =>
                {
                    self.step(Input::Tick)
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() >= next_tick {
                next_tick = Instant::now() + TICK;
                self.note_departures();
                self.keep_journal();
                if self.is_idle() {
                    break;
                }
            }
        }
        self.journal.iter_mut().for_each(Journal::flush);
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
                Effect::Reply(reply) => {
                    // A successor must know whose tool runs next, and what is on its way.
                    self.journal.iter_mut().for_each(Journal::flush);
                    let hook = reply.hook;
                    if !self.callers.answer(reply, || self.core.overview().running) {
                        self.close_receipt(hook, false);
                    }
                }
                Effect::AtRest(watcher) => self
                    .callers
                    .take_watcher(watcher)
                    .into_iter()
                    .for_each(|it| self.send_status(it)),
                effect => self.scout.send(|scout| scout.carry_out(effect)),
            }
        }
    }

    fn hear(&mut self, report: Report) {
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
        if self.loader.refresh() {
            self.pass_on_config(true);
        }
        match command {
            Command::Hook(request) => self.take_hook(*request, caller, replies),
            Command::Check(request) => {
                let checked = check::run(request, self.access(caller), replies.clone());
                self.spawn(replies, async {
                    checked.await.map_or_else(
                        |error| Response::Failed(format!("{error:#}")),
                        Response::Checked,
                    )
                });
            }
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
                let _ = replies.send(Response::Reloaded(self.loader.problems().to_vec()));
            }
            Command::Ping => drop(replies.send(Response::Pong { pid: std::process::id() })),
        }
    }

    fn take_hook(
        &mut self,
        request: HookRequest,
        Caller { environment, .. }: Caller,
        replies: Replies,
    ) {
        let (config, caller) = (self.loader.config(), scout::environment_id(&environment));
        let _ = replies.send(Response::Budget(inputs::budget(&request, config)));
        let id = self.callers.add_hook(&request, replies);
        let hook =
            inputs::hook(id, &request, caller, &self.loader, self.workspace.mute_file().exists());
        self.scout
            .send_at_once(move |scout| scout.expect(id, request.event.kind, caller, environment));
        self.step(Input::Hook(Box::new(hook)));
    }

    fn close_receipt(&mut self, hook: HookId, delivered: bool) {
        if let Some(entry) =
            self.callers.close(hook).filter(|_| delivered && self.mode == Mode::Broker)
        {
            logging::append(
                &self.workspace.reports_file(),
                self.loader.config().broker.max_log_bytes,
                &entry,
            );
        }
        self.step(Input::Receipt { hook, delivered });
        self.journal.iter_mut().for_each(Journal::flush);
    }

    fn note_departures(&mut self) {
        self.callers.take_departed().into_iter().for_each(|id| self.step(Input::Left(id)));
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

    /// On a thread of its own, since the runtime's also serves the hooks' sockets.
    fn spawn(&self, replies: Replies, answer: impl Future<Output = Response> + Send + 'static) {
        let (running, runtime) = (self.commands.clone(), self.runtime.clone());
        let command = async move {
            tokio::select! {
                response = answer => drop(replies.send(response)),
                () = replies.closed() => {}
            }
            drop(running);
        };
        self.runtime.spawn_blocking(move || runtime.block_on(command));
    }

    fn send_status(&self, replies: Replies) {
        let (overview, uptime) = (self.core.overview(), self.clock.started.elapsed());
        let status = Status::begin(
            &self.workspace,
            &self.loader,
            uptime,
            overview.sessions,
            self.callers.slow_hooks(),
        );
        self.scout.send_at_once(move |scout| {
            drop(replies.send(Response::Status(Box::new(status.complete(scout, &overview)))))
        });
    }

    /// Also gives checkers that kept failing another chance.
    fn reload(&mut self) {
        let fresh = lsphook_languages::load_config(&self.workspace);
        if fresh.problems().is_empty() {
            self.loader = fresh;
        }
        self.pass_on_config(true);
        self.scout.send_at_once(|scout| {
            let failing = scout.pool.all().filter(|member| member.checker.health().fault.is_some());
            failing.for_each(|member| member.checker.restart());
        });
    }

    fn pass_on_config(&mut self, is_new: bool) {
        let config = self.loader.config().clone();
        if self.mode == Mode::Broker {
            logging::direct(&self.workspace, &config.broker);
            is_new.then(|| log::info!("the configuration was loaded again"));
            self.loader.problems().iter().for_each(|problem| log::warn!("{problem}"));
        }
        self.step(Input::Settings(inputs::settings(&config, self.mode)));
        if is_new {
            self.scout.send_at_once(|scout| scout.configure(config));
        }
    }

    /// A copy of a large core takes a while, so none is made while anyone waits.
    fn keep_journal(&mut self) {
        if let Some(journal) = &mut self.journal {
            journal.flush();
            self.callers.is_empty().then(|| journal.renew(self.clock.now(), &self.core));
        }
    }

    fn is_idle(&mut self) -> bool {
        if !self.callers.is_empty() || Arc::strong_count(&self.commands) > 1 {
            self.last_request = Instant::now();
        }
        self.mode == Mode::Broker && self.last_request.elapsed() >= self.loader.config().broker.idle
    }
}
