//! A command's way to the engine: the broker, or the same engine in this process.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use lsphook_adapters::SESSION_VARIABLES;
use lsphook_broker::Embedded;
use lsphook_broker::client::{Client, Unreachable};
use lsphook_broker::wire::{Caller, Command, HookRequest, Request, Response};
use lsphook_model::event::{Call, ContextId, Event, EventKind, Report, Write};
use lsphook_model::path::AbsPath;
use lsphook_nav::{Outcome, Query};
use lsphook_workspace::files::workspace::Workspace;

use super::Globals;
use super::output::{self, Failure};
use crate::program;

/// Lets a request that has a deadline of its own say what it did not get to.
const GRACE: Duration = Duration::from_secs(1);

pub struct Link {
    workspace: Workspace,
    /// Whether the engine may run here when no broker can be reached.
    may_embed: bool,
    caller: Caller,
    cwd: AbsPath,
    timeout: Duration,
    no_broker: bool,
    embedded: OnceCell<Embedded>,
}

impl Link {
    /// Heeds `--no-broker`, `--server-cmd` and `--timeout`, and a sandbox that denies the socket.
    pub fn open(globals: &Globals) -> Result<Self> {
        Self::to(globals.workspace()?, globals)
    }

    pub fn to(workspace: Workspace, globals: &Globals) -> Result<Self> {
        let words = |command: &String| {
            shlex::split(command).filter(|words| !words.is_empty()).ok_or_else(|| {
                Failure::usage("--server-cmd: expected a command, with its quotes closed")
            })
        };
        let server_command = globals.server_cmd.as_ref().map(words).transpose()?;
        Ok(Self {
            workspace,
            may_embed: true,
            cwd: globals.cwd()?,
            timeout: globals.timeout,
            // A command that the caller chose must run with the caller's rights, and end with it.
            no_broker: globals.no_broker || server_command.is_some(),
            caller: Caller { environment: globals.environment(), server_command },
            embedded: OnceCell::new(),
        })
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn without_fallback(self) -> Self {
        Self { may_embed: false, ..self }
    }

    pub fn navigate(&self, query: Query) -> Result<Outcome> {
        match self.ask(Command::Navigate(query))? {
            Response::Navigated(outcome) => Ok(outcome),
            other => Err(unexpected(&other)),
        }
    }

    /// Runs `write`, which changes these files, and reports the errors that this causes.
    pub fn reporting<T>(
        &self,
        writes: Vec<Write>,
        write: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Report)> {
        let call = Call { writes, ..Call::default() };
        self.announce(EventKind::Before, &call)?;
        let written = write();
        let report = self.announce(EventKind::After, &Call { failed: written.is_err(), ..call });
        let excuse = |error| Report {
            text: format!("lsphook: not checked: the changed files ({error:#})."),
            ..Report::default()
        };
        Ok((written?, report.unwrap_or_else(excuse)))
    }

    /// Speaks to the engine as a hook would, on behalf of the agent whose shell this is.
    pub fn announce(&self, kind: fn(Call) -> EventKind, call: &Call) -> Result<Report> {
        let session = SESSION_VARIABLES.iter().find_map(|name| std::env::var(name).ok());
        let event = Event {
            context: ContextId { session: session.unwrap_or("command".into()), agent: None },
            folder: self.cwd.clone(),
            cwd: self.cwd.clone(),
            kind: kind(Call {
                id: Some(format!("command-{}", std::process::id())),
                ..call.clone()
            }),
        };
        let request = HookRequest {
            event,
            spent: Duration::ZERO,
            from_command: true,
            patience: Some(self.timeout),
            command_path: None,
            elsewhere: Vec::new(),
        };
        match self.ask(Command::Hook(Box::new(request)))? {
            Response::Report(delivery) => Ok(delivery.report),
            other => Err(unexpected(&other)),
        }
    }

    pub fn ask(&self, command: Command) -> Result<Response> {
        let budget = self.timeout
            + if matches!(command, Command::Navigate(_)) { Duration::ZERO } else { GRACE };
        self.send(Request { caller: self.caller.clone(), command }, budget)
    }

    fn send(&self, request: Request, budget: Duration) -> Result<Response> {
        let is_here = self.no_broker || self.embedded.get().is_some();
        let answer = match (!is_here).then(|| self.ask_there(&request, budget)) {
            Some(Err(error)) if self.may_embed && !is_timeout(&error) => {
                self.ask_here(request, budget)
            }
            Some(answer) => answer,
            None => self.ask_here(request, budget),
        };
        output::progress("");
        match answer {
            Ok(Response::Failed(reason)) => bail!(reason),
            Err(error) if is_timeout(&error) => {
                bail!("there was no answer in {:?}; --timeout gives it longer", self.timeout)
            }
            answer => answer,
        }
    }

    fn ask_there(&self, request: &Request, budget: Duration) -> Result<Response> {
        let program = program::lsphook()?;
        let mut client = Client {
            workspace: &self.workspace,
            starter: Some(&program),
            started: Instant::now(),
            budget,
        };
        let reply = client.ask(|| request.clone(), output::progress)?;
        let response = reply.response.clone();
        reply.acknowledge();
        Ok(response)
    }

    fn ask_here(&self, request: Request, budget: Duration) -> Result<Response> {
        let embedded = match self.embedded.get() {
            Some(embedded) => embedded,
            None => {
                let started = Embedded::start(&self.workspace)?;
                self.embedded.get_or_init(|| started)
            }
        };
        embedded.ask(request, budget, output::progress)
    }
}

/// For a command about the broker itself, which no engine in this process can answer.
pub fn ask_broker(
    workspace: &Workspace,
    command: &Command,
    budget: Duration,
    start: bool,
) -> Result<Response> {
    let program = start.then(program::lsphook).transpose()?;
    let mut client =
        Client { workspace, starter: program.as_deref(), started: Instant::now(), budget };
    let request = || Request { caller: Caller::default(), command: command.clone() };
    Ok(client.ask(request, |_| {})?.response)
}

/// `None` if no broker is running.
pub fn ask_if_running(
    workspace: &Workspace,
    command: &Command,
    budget: Duration,
) -> Result<Option<Response>> {
    match ask_broker(workspace, command, budget, false) {
        Err(error) if error.downcast_ref() == Some(&Unreachable::NotRunning) => Ok(None),
        answer => answer.map(Some),
    }
}

fn is_timeout(error: &anyhow::Error) -> bool {
    error.downcast_ref() == Some(&Unreachable::TimedOut)
}

pub fn unexpected(response: &Response) -> anyhow::Error {
    anyhow!("the broker gave an answer of the wrong kind: {:?}", std::mem::discriminant(response))
}
