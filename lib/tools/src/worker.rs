//! A check's program that stays alive between runs, so that it keeps what it has parsed.
//!
//! It reads one line for each run, and answers with one line of JSON. It ends by itself when it has
//! been idle for long, and whenever it cannot vouch for an answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use lsphook_model::limits;
use lsphook_workspace::platform::{self, ProcessGroup};
use serde::Deserialize;

use super::run::{Output, Run};

/// More than these are seldom in use at once, even in a monorepo.
const MOST_WORKERS: usize = 4;
/// A cancelled run may go on for this long, since ending it would lose all that the worker holds.
const GRACE: Duration = Duration::from_secs(30);
/// Starts each answer. Plugins may print lines of their own.
const ANSWER: &str = "lsphook-answer ";

/// The broker's workers that are between runs, the one used longest ago first.
static IDLE: Mutex<Vec<Weak<Mutex<Option<Process>>>>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
pub struct WorkerLimits {
    pub idle: Duration,
    /// For all idle workers together.
    pub bytes: u64,
}

#[derive(Default)]
pub struct Worker(Arc<Mutex<Option<Process>>>);

struct Process {
    /// That of the launch that it was started for.
    revision: u64,
    bytes: u64,
    requests: ChildStdin,
    answers: Receiver<Answer>,
    child: Child,
    group: ProcessGroup,
}

#[derive(Deserialize)]
struct Answer {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Worker {
    pub fn stop(&self) {
        self.take();
    }

    /// What the command would print if it were run now. `None` if the command itself must be run.
    pub fn ask(&self, run: &Run<'_>, start: impl FnOnce() -> Option<Command>) -> Option<Output> {
        let limits = run.worker_limits?;
        let warm = self.take().filter(|process| process.revision == run.launch.revision);
        let (mut process, answer) = match warm.and_then(|process| process.ask(run)) {
            Some(answered) => answered,
            None if run.cancellation.is_cancelled() => return None,
            None => Process::spawn(start()?, run, limits)?.ask(run)?,
        };
        process.bytes = platform::family_bytes(process.child.id()).unwrap_or_default();
        *self.0.lock().expect("no holder panics") = Some(process);
        self.make_room(limits.bytes);
        let Answer { status, stdout, stderr } = answer;
        Some(Output { status: platform::exit_status(status), stdout, stderr })
    }

    fn take(&self) -> Option<Process> {
        self.0.lock().expect("no holder panics").take()
    }

    /// Ends the workers that were used longest ago, and this one too if it is too large by itself.
    fn make_room(&self, most_bytes: u64) {
        let mut idle = IDLE.lock().expect("no holder panics");
        idle.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(&self.0));
        idle.push(Arc::downgrade(&self.0));
        let mut count = 0;
        let mut bytes = 0;
        for slot in idle.iter().rev().filter_map(Weak::upgrade) {
            let mut slot = slot.lock().expect("no holder panics");
            let Some(process) = &*slot else { continue };
            if count < MOST_WORKERS && bytes + process.bytes <= most_bytes {
                count += 1;
                bytes += process.bytes;
            } else {
                *slot = None;
            }
        }
    }
}

impl Process {
    fn spawn(mut command: Command, run: &Run<'_>, limits: WorkerLimits) -> Option<Self> {
        command.stdin(Stdio::piped()).stderr(Stdio::null());
        command.env("LSPHOOK_IDLE_SECONDS", limits.idle.as_secs().to_string());
        let (group, mut child) =
            ProcessGroup::spawn_with_priority(&mut command, run.is_background).ok()?;
        let requests = child.stdin.take()?;
        let stdout = child.stdout.take()?;
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || {
            let mut reader = BufReader::new(stdout);
            while let Some(answer) = next_answer(&mut reader) {
                let _ = sender.send(answer);
            }
        });
        Some(Self { revision: run.launch.revision, bytes: 0, requests, answers, child, group })
    }

    fn ask(mut self, run: &Run<'_>) -> Option<(Self, Answer)> {
        self.requests.write_all(b"\n").ok()?;
        loop {
            match self.answers.recv_timeout(GRACE) {
                Ok(answer) => return Some((self, answer)),
                Err(RecvTimeoutError::Timeout) if !run.cancellation.is_cancelled() => {}
                Err(_) => return None,
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.kill();
        let _ = self.child.wait();
    }
}

/// `None` once the worker has ended, or has printed more than a check may.
fn next_answer(reader: &mut impl BufRead) -> Option<Answer> {
    for line in reader.take(limits::CHECK_OUTPUT_BYTES).split(b'\n') {
        if let Some(json) = line.ok()?.strip_prefix(ANSWER.as_bytes()) {
            return serde_json::from_slice(json).ok();
        }
    }
    None
}
