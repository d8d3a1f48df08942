//! One run of a check: what it is given, how it starts its commands, and what it gives back. It
//! has a thread of its own.

use std::any::Any;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, ExitStatus};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, bail};
use lsphook_model::finding::{Finding, Point, Severity, Stage};
use lsphook_model::limits;
use lsphook_model::path::AbsPath;

use super::answer::Assurance;
use super::formats;
use super::launch::Launch;
use lsphook_workspace::platform::{self, ProcessGroup};

/// Runs one check, in whatever way its program needs.
pub type Driver = fn(&mut Run<'_>) -> Result<Outcome>;

/// What shows while a build goes on.
pub enum Sign {
    /// A compilation unit of each changed file is done, with nothing new. Given once.
    Unharmed,
    Error(AbsPath, Box<Finding>),
}

pub type OnSign = Box<dyn Fn(Sign) + Send + Sync>;

/// What a driver keeps from one run to the next.
pub type Memory = Option<Box<dyn Any + Send + Sync>>;

pub struct Run<'a> {
    pub launch: &'a Launch,
    /// Each must be answered for or excused. For a check by unit, these are the units.
    pub files: &'a [AbsPath],
    /// The files written since its last run began.
    pub written: &'a [AbsPath],
    /// For a check by unit: a unit that reads none of these may be passed over. `None` if none may.
    pub changed: Option<&'a [AbsPath]>,
    pub is_background: bool,
    pub on_sign: &'a (dyn Fn(Sign) + Send + Sync),
    pub memory: &'a mut Memory,
    pub leash: &'a Leash,
}

#[derive(Default)]
pub struct Outcome {
    pub found: Vec<Found>,
    pub excused: Vec<(AbsPath, Assurance)>,
    pub untouched: Vec<AbsPath>,
    pub inputs: Option<Inputs>,
    /// An error kept it from looking at the whole project.
    pub is_blocked: bool,
}

pub struct Found {
    pub file: AbsPath,
    pub finding: Finding,
    /// For a check by unit.
    pub unit: Option<AbsPath>,
}

/// The files and folders that a run has read.
#[derive(Default)]
pub struct Inputs {
    pub paths: BTreeSet<AbsPath>,
    /// No other file that exists can bear on it, but for its manifests.
    pub are_all: bool,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Lets another thread end a run.
#[derive(Default)]
pub struct Leash(Mutex<Hold>);

#[derive(Default)]
struct Hold {
    group: Option<ProcessGroup>,
    is_pulled: bool,
}

impl Leash {
    /// The run's own thread waits for the end, since this one may have hooks to serve.
    pub fn pull(&self) {
        let mut hold = self.0.lock().expect("no holder panics");
        hold.is_pulled = true;
        hold.group.iter().for_each(ProcessGroup::kill);
    }

    /// Ends the processes that it held. Says whether the run may go on.
    fn hold(&self, group: Option<ProcessGroup>) -> bool {
        let mut hold = self.0.lock().expect("no holder panics");
        hold.group = group.filter(|_| !hold.is_pulled);
        !hold.is_pulled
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
        if self.is_background {
            platform::lower_priority(&mut command);
        }
        let (group, mut child) = ProcessGroup::spawn_blocking(&mut command)
            .with_context(|| format!("{} does not start", command.get_program().display()))?;
        self.leash.hold(Some(group));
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
            let ended = scope.spawn(|| (child.wait(), self.leash.hold(None)));
            (&mut lines)
                .split(b'\n')
                .map_while(Result::ok)
                .for_each(|it| on_line(&String::from_utf8_lossy(&it)));
            if lines.get_ref().limit() == 0 {
                self.leash.hold(None);
            }
            (
                ended.join().expect("waiting does not panic"),
                complaints.join().expect("reading does not panic"),
            )
        });
        match status {
            (_, false) => bail!("it was cancelled"),
            _ if lines.get_ref().limit() == 0 => bail!("it printed over {} MiB", most >> 20),
            (status, _) => Ok(Output {
                status: status?,
                stdout: String::new(),
                stderr: String::from_utf8_lossy(&stderr?).into_owned(),
            }),
        }
    }

    /// The findings in a command's output. A command that fails and has none has not checked.
    pub fn read(&self, output: &Output) -> Result<Outcome> {
        let found = formats::read(self.launch, output);
        match found {
            Ok(found) if output.status.success() || !found.is_empty() => {
                Ok(Outcome::of(found, self.launch))
            }
            Err(error) if output.status.success() => Err(error),
            _ => Err(self.failure(output)),
        }
    }

    pub fn failure(&self, Output { status, stdout, stderr }: &Output) -> anyhow::Error {
        let said = if stderr.trim().is_empty() { stdout } else { stderr };
        let lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
        let last_with = |signs: &[&str]| {
            let has_sign = |line: &str| signs.iter().any(|it| line.contains(it));
            lines.clone().rfind(|line| has_sign(line) && !line.starts_with("at "))
        };
        // The very last line is often only an offer of help.
        let cause = last_with(&["rror", "denied", "fatal"])
            .or_else(|| last_with(&["annot ", "ould not ", "n't find "]))
            .or(lines.clone().next_back());
        anyhow!(
            self.launch.explain(&cause.map_or(format!("it ended with {status}"), str::to_owned))
        )
    }

    /// Where an error that names no file is put.
    pub fn top_of(&self, message: &str, stage: Stage) -> Finding {
        let top = Point { line: 1, column: 1 };
        Finding { stage, ..formats::finding(self.launch, top, top, Severity::Error, "", message) }
    }
}

impl Outcome {
    pub fn of(found: Vec<Found>, launch: &Launch) -> Self {
        let is_blocked = found.iter().any(|it| launch.spec.grading.is_blocked_by(&it.finding));
        Self { found, is_blocked, ..Self::default() }
    }

    /// Excuses those of `files` that have no finding and that `why` has a reason for.
    pub fn excuse(&mut self, files: &[AbsPath], why: impl Fn(&AbsPath) -> Option<Assurance>) {
        let broken: BTreeSet<_> = self.found.iter().map(|it| &it.file).collect();
        let silent = files.iter().filter(|file| !broken.contains(file));
        self.excused.extend(silent.filter_map(|file| Some((file.clone(), why(file)?))));
    }
}

impl Found {
    pub fn new(file: AbsPath, finding: Finding) -> Self {
        Self { file, finding, unit: None }
    }
}

/// For a check that is one command.
pub fn plain(run: &mut Run<'_>) -> Result<Outcome> {
    let (launch, mut outcome) = (run.launch, run.read(&run.execute(run.command())?)?);
    if !launch.spec.grading.is_all_lint() {
        outcome.excuse(run.files, |file| left_out_by_scripts(launch, file));
    }
    // It reads any file that it has findings in, and must run again when that is mended.
    let named = outcome.found.iter().map(|it| &it.file);
    let paths = named.filter(|it| !launch.spec.handles(it) && it.is_file()).cloned().collect();
    outcome.inputs = Some(Inputs { paths, are_all: false }).filter(|it| !it.paths.is_empty());
    Ok(outcome)
}

pub fn left_out_by_scripts(launch: &Launch, file: &AbsPath) -> Option<Assurance> {
    let is_left_out = launch.spec.handles(file) && file.exists() && !launch.is_run_on(file);
    is_left_out.then_some(Assurance::Unbuilt("the project does not run it on this file"))
}

/// Runs a command to its end, outside any check.
pub fn output_of(command: &mut Command) -> Result<Output> {
    let (_group, child) = ProcessGroup::spawn_blocking(command)
        .with_context(|| format!("{} does not start", command.get_program().display()))?;
    let output = child.wait_with_output()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Output { status: output.status, stdout: text(&output.stdout), stderr: text(&output.stderr) })
}
