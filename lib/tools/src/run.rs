//! One run of a check: what it is given, how it starts its commands, and what it gives back. It
//! has a thread of its own.

use std::any::Any;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, ExitStatus};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, bail};
use lsphook_model::finding::{Finding, Point, Severity, Stage};
use lsphook_model::limits;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::shorten;

use super::formats;
use super::launch::Launch;
use super::outcome::{Inputs, Outcome};
use super::worker::WorkerLimits;
use lsphook_workspace::platform::ProcessGroup;

/// Runs one check, in whatever way its program needs.
pub type Driver = fn(&mut Run<'_>) -> Result<Outcome>;

/// What shows while a build goes on.
pub enum BuildProgress {
    /// A compilation unit of each changed file is done, with nothing new. Given once.
    Unharmed,
    Error(AbsPath, Box<Finding>),
}

pub type OnProgress = Box<dyn Fn(BuildProgress) + Send + Sync>;

/// What a driver keeps from one run to the next.
pub type Memory = Option<Box<dyn Any + Send + Sync>>;

pub struct Run<'a> {
    pub launch: &'a Launch,
    /// Each must be answered for or excused. For a check by unit, these are the units.
    pub files: &'a [AbsPath],
    /// The files written since its last run began.
    pub written: &'a [AbsPath],
    /// Since its last run that ended, only the texts of these sources have changed. `None` if more
    /// may have: a manifest, the installed packages, or which files there are.
    pub edited: Option<&'a [AbsPath]>,
    /// `None` if no program may stay alive after this run.
    pub worker_limits: Option<WorkerLimits>,
    /// For a check by unit: a unit that reads none of these may be passed over. `None` if none may.
    pub changed: Option<&'a [AbsPath]>,
    pub is_background: bool,
    pub on_progress: &'a (dyn Fn(BuildProgress) + Send + Sync),
    pub memory: &'a mut Memory,
    pub cancellation: &'a Cancellation,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Lets another thread end a run.
#[derive(Default)]
pub struct Cancellation(Mutex<Running>);

#[derive(Default)]
struct Running {
    group: Option<ProcessGroup>,
    is_cancelled: bool,
}

impl Cancellation {
    /// The run's own thread waits for the end, since this one may have hooks to serve.
    pub fn cancel(&self) {
        let mut running = self.0.lock().expect("no holder panics");
        running.is_cancelled = true;
        if let Some(group) = &running.group {
            group.kill();
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.lock().expect("no holder panics").is_cancelled
    }

    /// Ends the processes of the group before. Says whether the run may go on.
    fn set_group(&self, group: Option<ProcessGroup>) -> bool {
        let mut running = self.0.lock().expect("no holder panics");
        running.group = group.filter(|_| !running.is_cancelled);
        !running.is_cancelled
    }
}

impl Run<'_> {
    pub fn memory<T: Any + Default + Send + Sync>(&mut self) -> &mut T {
        let memory = self.memory.get_or_insert_with(|| Box::new(T::default()));
        memory.downcast_mut().expect("a driver keeps one kind of memory")
    }

    /// The check's own command line.
    pub fn command(&self) -> Command {
        let mut command = self.launch.command().into_std();
        command.args(&self.launch.args);
        command
    }

    pub fn execute(&self, command: Command) -> Result<Output> {
        let mut stdout = String::new();
        let output = self.stream(command, |line| stdout.extend([line, "\n"]))?;
        Ok(Output { stdout, ..output })
    }

    /// Passes on each line of its output as it comes, and keeps none.
    pub fn stream(&self, mut command: Command, mut on_line: impl FnMut(&str)) -> Result<Output> {
        let (group, mut child) =
            ProcessGroup::spawn_with_priority(&mut command, self.is_background)
                .with_context(|| format!("{} does not start", command.get_program().display()))?;
        self.cancellation.set_group(Some(group));
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let most = limits::CHECK_OUTPUT_BYTES;
        let mut lines = BufReader::new(stdout.take(most));
        let (status, stderr) = std::thread::scope(|scope| {
            let complaints = scope.spawn(|| {
                let mut bytes = Vec::new();
                stderr.take(most).read_to_end(&mut bytes).map(|_| bytes)
            });
            // What it has left running would hold the pipes open.
            let ended = scope.spawn(|| (child.wait(), self.cancellation.set_group(None)));
            for line in (&mut lines).split(b'\n').map_while(Result::ok) {
                on_line(&String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(&line)));
            }
            if lines.get_ref().limit() == 0 {
                self.cancellation.set_group(None);
            }
            (
                ended.join().expect("waiting does not panic"),
                complaints.join().expect("reading does not panic"),
            )
        });
        let (status, may_go_on) = status;
        let stderr = stderr?;
        if !may_go_on {
            bail!("it was cancelled");
        }
        if lines.get_ref().limit() == 0 || stderr.len() as u64 == most {
            bail!("it printed over {} MiB", most >> 20);
        }
        let stderr = String::from_utf8_lossy(&stderr).replace("\r\n", "\n");
        Ok(Output { status: status?, stdout: String::new(), stderr })
    }

    /// Why a command failed, by its own words, or by the line that tells of a denial.
    pub fn failure(&self, output: &Output) -> anyhow::Error {
        if output.status.code().is_none() {
            return anyhow!("it was ended by {}", output.status);
        }
        let said = if output.stderr.trim().is_empty() { &output.stdout } else { &output.stderr };
        let said = formats::without_colour(said);
        let cause = match said.lines().find(|line| self.launch.was_denied(line)) {
            Some(denial) => denial.trim().to_owned(),
            None if said.trim().is_empty() => format!("it ended with {}", output.status),
            None => excerpt(&self.launch.text_in_workspace(&said)),
        };
        anyhow!(self.launch.explain(&cause))
    }

    /// Where an error that names no file is put.
    pub fn top_of(&self, message: &str, stage: Stage) -> Finding {
        let top = Point { line: 1, column: 1 };
        Finding { stage, ..formats::finding(self.launch, top, top, Severity::Error, "", message) }
    }
}

/// The first and the last lines, since programs put the cause of a failure in either place.
fn excerpt(output: &str) -> String {
    const FIRST_LINES: usize = 3;
    const LAST_LINES: usize = 2;
    const CHARACTERS: usize = 330;
    // Stack frames, links to help and a build's progress say nothing of the cause.
    let is_noise = |line: &str| {
        line.starts_with("at ") || line.starts_with("http") || line.starts_with("[INFO]")
    };
    let lines = output.lines().map(str::trim);
    let mut lines: Vec<_> =
        lines.filter(|line| line.contains(char::is_alphabetic) && !is_noise(line)).collect();
    if lines.len() > FIRST_LINES + LAST_LINES {
        lines.splice(FIRST_LINES..lines.len() - LAST_LINES, ["..."]);
    }
    // Short lines leave their share of the room to the long ones.
    let length =
        |most: usize| lines.iter().map(|line| line.chars().count().min(most) + 3).sum::<usize>();
    let most = (1..=CHARACTERS).rev().find(|most| length(*most) <= CHARACTERS).unwrap_or(1);
    lines.iter().map(|line| shorten(line, most)).collect::<Vec<_>>().join(" / ")
}

/// For a check that is one command.
pub fn plain(run: &mut Run<'_>) -> Result<Outcome> {
    read_plainly(run, &run.execute(run.command())?)
}

/// For the output of such a command.
pub fn read_plainly(run: &Run<'_>, output: &Output) -> Result<Outcome> {
    let mut outcome = Outcome::read(run, output)?;
    outcome.note_paths(run);
    // It reads any file that it has findings in, and must run again when that is mended.
    for found in &outcome.found {
        if !run.launch.spec.handles(&found.file) && found.file.is_file() {
            outcome.inputs.get_or_insert_with(Inputs::default).paths.insert(found.file.clone());
        }
    }
    Ok(outcome)
}

/// Runs a command to its end, outside any check.
pub fn output_of(command: &mut Command) -> Result<Output> {
    let (_group, child) = ProcessGroup::spawn_blocking(command)
        .with_context(|| format!("{} does not start", command.get_program().display()))?;
    let output = child.wait_with_output()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Output { status: output.status, stdout: text(&output.stdout), stderr: text(&output.stderr) })
}
