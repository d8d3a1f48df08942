//! The blocking side of the broker's socket. Any client can start the broker, and every wait ends
//! at one absolute deadline.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use lsphook_model::path::AbsPath;

use crate::wire::{self, Greeting, Request, Response};
use lsphook_workspace::files::workspace::{Runtime, Workspace};
use lsphook_workspace::platform::{self, Stream};

/// For the answer to travel, once the broker's own deadline has passed.
const GRACE: Duration = Duration::from_millis(150);
/// Waits are cut up, because the kernel rounds a long timeout up by as much as an eighth.
const SLICE: Duration = Duration::from_millis(50);
/// A broker that has answered nobody for this long never will.
const FROZEN: Duration = Duration::from_secs(10);
/// One death may use up several, since a socket and a lock outlive their broker for a moment.
const TRIES: usize = 12;

/// All that a broker takes from whoever starts it. Servers get each caller's own environment.
const BROKER_VARIABLES: [&str; 6] =
    ["HOME", "PATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "LSPHOOK_CONFIG", "LSPHOOK_RUNTIME_DIR"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreachable {
    NotRunning,
    /// A sandbox forbids the socket. The broker may well be alive.
    Denied,
    NoStart,
    TimedOut,
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotRunning => "no broker is running for this workspace",
            Self::Denied => "a sandbox denies the broker's socket",
            Self::NoStart => "the broker does not start",
            Self::TimedOut => "the broker did not answer in time",
        })
    }
}

impl std::error::Error for Unreachable {}

/// How long to wait for a broker that has not named a time. Not asked for if it is prompt.
pub trait Budget {
    fn get(&self) -> Duration;
}

impl Budget for Duration {
    fn get(&self) -> Duration {
        *self
    }
}

pub struct Client<'a, B> {
    pub workspace: &'a Workspace,
    /// The `lsphook` program, if a broker is to be started when none runs.
    pub starter: Option<&'a Path>,
    pub started: Instant,
    pub budget: B,
}

/// An answer, and the connection on which to acknowledge it.
pub struct Reply {
    pub response: Response,
    stream: Stream,
}

impl Reply {
    /// Says that the report reached its reader. Without this it is told again.
    pub fn acknowledge(mut self) {
        if matches!(&self.response, Response::Report(delivery) if delivery.receipt != 0) {
            let _ = self.stream.write_within(&[wire::DELIVERED], GRACE);
        }
    }
}

impl<B: Budget> Client<'_, B> {
    /// `request` is made anew for each try, since a broker may die or give way in between.
    pub fn ask(&mut self, request: impl Fn() -> Request, progress: impl Fn(&str)) -> Result<Reply> {
        let mut deadline = Deadline { started: self.started, budget: &self.budget, named: None };
        let mut tries_left = TRIES;
        loop {
            let frame = wire::frame(&request())?;
            let error = match self.ask_once(&frame, &mut deadline, &progress) {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            tries_left -= 1;
            match (error.downcast_ref(), self.starter) {
                (Some(Unreachable::TimedOut), _) => {
                    note_silence(self.workspace, self.started);
                    return Err(error);
                }
                (Some(Unreachable::Denied), _) | (_, None) => return Err(error),
                _ if tries_left == 0 => return Err(error.context("the broker keeps failing")),
                (_, Some(program)) => self.start_broker(program, deadline.left()?)?,
            }
        }
    }

    fn ask_once(
        &self,
        frame: &[u8],
        deadline: &mut Deadline<'_>,
        progress: &impl Fn(&str),
    ) -> Result<Reply> {
        let mut stream = connect(self.workspace)?;
        if self.starter.is_some() && is_frozen(self.workspace) && evict(self.workspace, &stream) {
            await_exit(self.workspace, deadline.left()?)?;
            bail!(Unreachable::NotRunning);
        }
        // A broker of another version may hang up before it has read all this.
        let sent = deadline.send(&mut stream, &[&Greeting::ours(false), frame].concat());
        let mut greeting = [0; wire::GREETING_BYTES];
        deadline.fill(&mut stream, &mut greeting)?;
        if Greeting::read(&greeting)? != Greeting::Same {
            if self.starter.is_some() {
                ask_to_stop(self.workspace, &mut connect(self.workspace)?, deadline.left()?)?;
            }
            bail!("the running broker is of another version; `lsphook restart` replaces it");
        }
        sent?;
        loop {
            let mut prefix = [0; 4];
            deadline.fill(&mut stream, &mut prefix)?;
            let mut body = vec![0; wire::frame_length(prefix)?];
            deadline.fill(&mut stream, &mut body)?;
            match wire::decode(&body)? {
                Response::Budget(budget) => deadline.named = Some(budget),
                Response::Progress(line) => progress(&line),
                response => return Ok(Reply { response, stream }),
            }
        }
    }

    fn start_broker(&self, program: &Path, wait: Duration) -> Result<()> {
        let mut argv: Vec<&OsStr> =
            vec![program.as_ref(), "serve".as_ref(), self.workspace.root.as_ref()];
        if let Some(file) = &self.workspace.runtime.config_file {
            argv.extend::<[&OsStr; 2]>(["--config".as_ref(), file.as_ref()]);
        }
        let names = BROKER_VARIABLES.iter().chain(platform::SYSTEM_VARIABLES);
        let variables = names.filter_map(|name| Some((*name, std::env::var_os(name)?)));
        match platform::spawn_daemon(&argv, variables, Instant::now() + wait) {
            Ok(said) if said.is_empty() => Ok(()),
            Ok(said) => Err(anyhow!(said.trim_start_matches("lsphook: ").to_owned())),
            Err(error) => Err(error.into()),
        }
        .context(Unreachable::NoStart)
    }
}

struct Deadline<'a> {
    started: Instant,
    budget: &'a dyn Budget,
    /// The budget that a broker gave. It outlasts that broker.
    named: Option<Duration>,
}

impl Deadline<'_> {
    fn send(&self, stream: &mut Stream, bytes: &[u8]) -> Result<()> {
        self.transfer(bytes.len(), |done, wait| stream.write_within(&bytes[done..], wait))
    }

    fn fill(&self, stream: &mut Stream, buffer: &mut [u8]) -> Result<()> {
        self.transfer(buffer.len(), |done, wait| stream.read_within(&mut buffer[done..], wait))
    }

    /// `step` is given the bytes moved so far, and how long it may wait.
    fn transfer(
        &self,
        length: usize,
        mut step: impl FnMut(usize, Duration) -> io::Result<usize>,
    ) -> Result<()> {
        let mut done = 0;
        while done < length {
            let is_early = self.started.elapsed() + SLICE < GRACE;
            match step(done, if is_early { SLICE } else { self.left()?.min(SLICE) }) {
                Ok(0) => bail!("the broker hung up"),
                Ok(moved) => done += moved,
                Err(error) if is_interruption(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn left(&self) -> Result<Duration> {
        let budget = self.named.unwrap_or_else(|| self.budget.get());
        let left = budget.saturating_add(GRACE).checked_sub(self.started.elapsed());
        Ok(left.filter(|left| !left.is_zero()).ok_or(Unreachable::TimedOut)?)
    }
}

fn is_interruption(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

fn connect(workspace: &Workspace) -> Result<Stream> {
    let stream = platform::connect(&workspace.socket()).map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::Unsupported => anyhow!(Unreachable::Denied),
        ErrorKind::NotFound | ErrorKind::ConnectionRefused | ErrorKind::NotADirectory => {
            anyhow!(Unreachable::NotRunning)
        }
        _ => error.into(),
    })?;
    if workspace.is_surely_unserved() {
        bail!(Unreachable::NotRunning);
    }
    Ok(stream)
}

/// Leaves word that the broker has not answered since then, unless there is word already.
fn note_silence(workspace: &Workspace, since: Instant) {
    // A client that waited for long may have been heard from in between.
    let since = SystemTime::now() - since.elapsed().min(FROZEN / 2);
    let file = platform::private_file().create_new(true).open(workspace.unanswered_file());
    let _ = file.and_then(|file| file.set_modified(since));
}

fn is_frozen(workspace: &Workspace) -> bool {
    let since = fs::metadata(workspace.unanswered_file()).and_then(|file| file.modified());
    since.is_ok_and(|since| since.elapsed().is_ok_and(|silence| silence >= FROZEN))
}

/// Kills the process at the other end, but only if the kernel and the lock agree on which it is.
fn evict(workspace: &Workspace, stream: &Stream) -> bool {
    match workspace.lock_holder() {
        Some(holder) if stream.peer_pid() == Some(holder) => {
            platform::kill(holder);
            true
        }
        _ => false,
    }
}

/// Asks the broker, of whatever version, to exit, and waits until it has. `false` if none ran.
pub fn stop(workspace: &Workspace) -> Result<bool> {
    let mut stream = match connect(workspace) {
        Err(error) if error.downcast_ref() == Some(&Unreachable::NotRunning) => return Ok(false),
        connected => connected?,
    };
    let wait = if is_frozen(workspace) { SLICE } else { FROZEN };
    match ask_to_stop(workspace, &mut stream, wait) {
        Err(_) if evict(workspace, &stream) => await_exit(workspace, FROZEN)?,
        stopped => stopped?,
    }
    Ok(true)
}

/// Stops the broker of every workspace. Gives the roots of those that were running.
pub fn stop_all(runtime: &Runtime) -> Result<Vec<AbsPath>> {
    let mut stopped = Vec::new();
    for workspace in runtime.workspaces() {
        let root = &workspace.root;
        if stop(&workspace).with_context(|| format!("cannot stop the broker of {root}"))? {
            stopped.push(workspace.root);
        }
    }
    Ok(stopped)
}

fn ask_to_stop(workspace: &Workspace, stream: &mut Stream, wait: Duration) -> Result<()> {
    stream.write_within(&Greeting::ours(true), FROZEN)?;
    await_exit(workspace, wait)
}

/// The broker holds its lock until its process ends. Blocking on the lock would not do, since a
/// successor may get it first.
fn await_exit(workspace: &Workspace, wait: Duration) -> Result<()> {
    let deadline = Instant::now() + wait;
    let first = workspace.lock_holder();
    while !workspace.is_surely_unserved() && workspace.lock_holder() == first {
        ensure!(Instant::now() < deadline, Unreachable::TimedOut);
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}
