//! The blocking side of the broker's socket. Any client can start the broker, and every wait ends
//! at one absolute deadline.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result, anyhow, bail};
use interprocess::local_socket::traits::Stream as _;

use crate::platform::{self, Stream};
use crate::wire::{self, Greeting, Request, Response};
use crate::workspace::Workspace;

/// For the answer to travel, once the broker's own deadline has passed.
const GRACE: Duration = Duration::from_millis(200);
const STOP_WAIT: Duration = Duration::from_secs(10);
const TRIES: usize = 4;

/// All that a broker takes from whoever starts it. Servers get each caller's own environment.
const BROKER_VARIABLES: [&str; 6] =
    ["HOME", "PATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "LSPHOOK_CONFIG", "LSPHOOK_RUNTIME_DIR"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreachable {
    NotRunning,
    /// A sandbox forbids the socket. The broker may well be alive.
    Denied,
    TimedOut,
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotRunning => "no broker is running for this workspace",
            Self::Denied => "a sandbox denies the broker's socket",
            Self::TimedOut => "the broker did not answer in time",
        })
    }
}

impl std::error::Error for Unreachable {}

pub struct Client<'a> {
    pub workspace: &'a Workspace,
    /// The `lsphook` program, if a broker is to be started when none runs.
    pub starter: Option<&'a Path>,
    pub started: Instant,
    /// The broker may name another.
    pub budget: Duration,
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
            let _ = self.stream.write_all(&[wire::DELIVERED]);
        }
    }
}

impl Client<'_> {
    /// `request` is made anew for each try, since a broker may die or give way in between.
    pub fn ask(&mut self, request: impl Fn() -> Request, progress: impl Fn(&str)) -> Result<Reply> {
        let mut tries_left = TRIES;
        loop {
            let error = match self.ask_once(&request(), &progress) {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            tries_left -= 1;
            let hopeless =
                matches!(error.downcast_ref(), Some(Unreachable::Denied | Unreachable::TimedOut));
            match self.starter {
                Some(program) if tries_left > 0 && !hopeless => self.start_broker(program)?,
                _ => return Err(error),
            }
        }
    }

    fn ask_once(&mut self, request: &Request, progress: &impl Fn(&str)) -> Result<Reply> {
        let mut stream = connect(self.workspace)?;
        stream.set_send_timeout(Some(self.left()?))?;
        // A broker of another version may hang up before it has read all this.
        let sent = stream.write_all(&[&Greeting::ours(false)[..], &wire::frame(request)?].concat());
        let mut greeting = [0; wire::GREETING_BYTES];
        self.fill(&mut stream, &mut greeting)?;
        if Greeting::read(&greeting)? != Greeting::Same {
            if self.starter.is_some() {
                stop_within(self.workspace, self.left()?)?;
            }
            bail!("the running broker is of another version; `lsphook restart` replaces it");
        }
        sent?;
        loop {
            let mut prefix = [0; 4];
            self.fill(&mut stream, &mut prefix)?;
            let mut body = vec![0; wire::frame_length(prefix)?];
            self.fill(&mut stream, &mut body)?;
            match wire::decode(&body)? {
                Response::Budget(budget) => self.budget = budget,
                Response::Progress(line) => progress(&line),
                response => return Ok(Reply { response, stream }),
            }
        }
    }

    fn fill(&self, stream: &mut Stream, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            // On macOS this fails once the peer has closed, with its answer still there to read.
            let _ = stream.set_recv_timeout(Some(self.left()?));
            match stream.read(buffer) {
                Ok(0) => bail!("the broker hung up"),
                Ok(length) => buffer = &mut buffer[length..],
                Err(error) if is_interruption(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn left(&self) -> Result<Duration> {
        let left = (self.budget + GRACE).checked_sub(self.started.elapsed());
        Ok(left.filter(|left| !left.is_zero()).ok_or(Unreachable::TimedOut)?)
    }

    fn start_broker(&self, program: &Path) -> Result<()> {
        let mut argv: Vec<&OsStr> =
            vec![program.as_ref(), "serve".as_ref(), self.workspace.root.as_ref()];
        if let Some(file) = &self.workspace.runtime.config_file {
            argv.extend::<[&OsStr; 2]>(["--config".as_ref(), file.as_ref()]);
        }
        let variables =
            BROKER_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        match platform::spawn_daemon(&argv, variables, Instant::now() + self.left()?) {
            Ok(said) if said.is_empty() => Ok(()),
            Ok(said) => {
                bail!("the broker does not start: {}", said.trim_start_matches("lsphook: "))
            }
            Err(error) => Err(error).context("the broker does not start"),
        }
    }
}

fn is_interruption(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

fn connect(workspace: &Workspace) -> Result<Stream> {
    platform::connect(&workspace.socket()).map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::Unsupported => anyhow!(Unreachable::Denied),
        ErrorKind::NotFound | ErrorKind::ConnectionRefused | ErrorKind::NotADirectory => {
            anyhow!(Unreachable::NotRunning)
        }
        _ => error.into(),
    })
}

/// Asks the broker, of whatever version, to exit, and waits until it has. `false` if none ran.
pub fn stop(workspace: &Workspace) -> Result<bool> {
    stop_within(workspace, STOP_WAIT)
}

fn stop_within(workspace: &Workspace, wait: Duration) -> Result<bool> {
    let mut stream = match connect(workspace) {
        Err(error) if error.downcast_ref() == Some(&Unreachable::NotRunning) => return Ok(false),
        connected => connected?,
    };
    let lock = File::open(workspace.lock_file());
    stream.write_all(&Greeting::ours(true))?;
    let Ok(lock) = lock else { return Ok(true) };
    // The broker holds its lock until its process ends.
    let (released, gone) = mpsc::channel();
    thread::spawn(move || released.send(lock.lock_shared()));
    gone.recv_timeout(wait).map_err(|_| Unreachable::TimedOut)??;
    Ok(true)
}
