//! The stage: a throwaway copy of the workspace where the real bash, make and just run a script,
//! and every other program is a stand-in that notes its call.

mod copy;
mod process;
mod programs;
mod questions;
mod trace;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::{ensure_private_dir, make_executable, symlink};
use tempfile::TempDir;

use crate::Request;
use crate::files::join;
use crate::inputs::Inputs;
use crate::words::{base_name, owned, quote};
use copy::Copy;
pub use programs::{needs_shell, real};
pub use trace::{Failing, Trace, Tracer};

const RUN_TIME: Duration = Duration::from_secs(5);
const TOTAL_TIME: Duration = Duration::from_secs(40);
/// The stage, the shell or make sets these, and CI does not.
const OWN_VARIABLES: &str = "_ BASH_ENV CURDIR GNUMAKEFLAGS HOME LC_ALL MAKE MAKECMDGOALS MAKEFILES \
    MAKEFILE_LIST MAKEFLAGS MAKELEVEL MAKEOVERRIDES MAKE_TERMERR MAKE_TERMOUT MFLAGS OLDPWD PATH PWD \
    SHELL SHELLOPTS SHLVL TMPDIR lsphook_program";
/// The files through which a step of GitHub Actions speaks to later steps.
const STEP_FILES: [&str; 4] = ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"];

pub type Env = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Script {
    pub text: String,
    /// Options for bash, such as `-e`.
    pub options: &'static str,
    pub folder: PathBuf,
    pub env: Env,
}

/// A call that a stand-in noted.
#[derive(Clone, Debug)]
pub struct Call {
    pub words: Vec<String>,
    /// Relative to the top, or absolute if it is outside.
    pub folder: PathBuf,
    pub env: Env,
    /// The script reads or saves the call's output.
    pub is_captured: bool,
    /// How the stand-in recognises this call.
    key: String,
}

/// What a stand-in prints and returns.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub output: String,
    pub status: i32,
}

type Answers = BTreeMap<String, Answer>;

/// One pass through a script.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub calls: Vec<Call>,
    pub status: i32,
    pub printed: String,
    pub errors: String,
    /// If the script has called grep, the lines that `grep -v` let through.
    searched: Option<String>,
    /// What the script wrote to `GITHUB_ENV`.
    pub exported: String,
    /// What the script wrote to `GITHUB_OUTPUT`.
    pub outputs: String,
}

pub struct Stage<'a> {
    request: &'a Request<'a>,
    /// Removes the folder when it is dropped.
    owner: io::Result<TempDir>,
    pub folder: PathBuf,
    copy: Option<io::Result<Copy>>,
    deadline: Instant,
    timed_out: bool,
    listed_files: bool,
}

impl<'a> Stage<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        // Scripts seldom quote the path of their checkout, so it must need no quotes.
        let mut place = request.scratch.canonical().to_path_buf();
        if quote(&place.to_string_lossy()).starts_with('\'') {
            place = Path::new("/tmp").canonicalize().unwrap_or(place);
        }
        let owner = fs::create_dir_all(&place).and_then(|()| private_dir_in(&place));
        let folder = match &owner {
            Ok(folder) => folder.path().to_owned(),
            Err(_) => request.scratch.join("plan").to_path_buf(),
        };
        let deadline = Instant::now() + TOTAL_TIME;
        Self { request, owner, folder, copy: None, deadline, timed_out: false, listed_files: false }
    }

    /// The top of the copy, which scripts take for the workspace.
    pub fn top(&self) -> String {
        self.path("top")
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.join(name).to_string_lossy().into_owned()
    }

    /// Where a path that a script gives in `folder` leads, relative to the top if it is below it.
    pub fn resolve(&self, folder: &Path, path: impl AsRef<Path>) -> PathBuf {
        let joined = join(folder, path);
        joined.strip_prefix(self.top()).map(Path::to_owned).unwrap_or(joined)
    }

    /// Makes `name` another way to the top, as for a job that checks the project out there.
    pub fn alias_top(&mut self, name: &Path) {
        let top = self.folder.join("top");
        let Some(link) = AbsPath::new(top.join(name)).filter(|_| self.prepare().is_ok()) else {
            return;
        };
        let link = link.canonical();
        if link.starts_with(&top) && fs::create_dir_all(link.join("..")).is_ok() {
            let _ = symlink(&top, &link);
        }
    }

    /// Makes `runners/NAME` run a script with the real Python, with `name` as its first argument.
    pub fn install_python_script(&mut self, name: &str, script: &str) -> io::Result<()> {
        let runner = self.folder.join("runners").join(name);
        if runner.exists() {
            return Ok(());
        }
        self.prepare()?;
        // What is on the PATH may be a version manager's script, which would not work on the stage.
        let question = owned(&["python3", "-I", "-S", "-c", "import sys; print(sys.executable)"]);
        let python = self.ask(&question, Path::new(""), &[])?.output;
        if python.trim().is_empty() {
            return Err(io::Error::other("python3 does not start"));
        }
        self.write(&format!("runners/{name}.script"), script)?;
        let (python, script) =
            (quote(python.trim()), quote(&self.path(&format!("runners/{name}.script"))));
        let text = format!("#!/usr/bin/env bash\nexec {python} -I -S -B {script} {name} \"$@\"\n");
        self.write(&format!("runners/{name}"), &text)?;
        make_executable(&runner)
    }

    pub fn note_reads(&self, inputs: &mut Inputs) {
        if let Some(Ok(copy)) = &self.copy {
            copy.note_reads(self.request.workspace, inputs);
        }
        if self.listed_files {
            inputs.note_all_listed();
        }
        inputs.timed_out = self.timed_out;
    }

    /// Runs a real program that only reads, in the workspace itself, with the caller's variables.
    pub fn ask(
        &mut self,
        words: &[String],
        folder: &Path,
        readable: &[AbsPath],
    ) -> io::Result<Answer> {
        let program = real(self.request, &words[0])
            .ok_or_else(|| io::Error::other(format!("{} is not installed", words[0])))?;
        let mut command = self.command(&program, readable)?;
        command.args(&words[1..]).current_dir(self.request.workspace.join(folder));
        command.env_clear().envs(self.request.env).env("TMPDIR", &self.folder);
        command.env("GOCACHE", self.path("go-cache")).env("GOPROXY", "off");
        command.env("RUSTUP_AUTO_INSTALL", "0");
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        // CI has none of the user's settings, and git gives up if one that they include is unreadable.
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_COUNT", "2");
        command.env("GIT_CONFIG_KEY_0", "core.fsmonitor").env("GIT_CONFIG_VALUE_0", "false");
        command.env("GIT_CONFIG_KEY_1", "safe.directory").env("GIT_CONFIG_VALUE_1", "*");
        if words[0] == "go" && words[1] == "env" {
            // A script that calls `$(go env GOPATH)/bin/tool` must not reach the real tool.
            command.env("GOPATH", self.path("home/go")).env("GOBIN", self.path("home/go/bin"));
        }
        let status = self.start(command)?;
        Ok(Answer { output: self.read("out"), status })
    }

    /// The real answer to a call that only reads.
    fn answer(&mut self, call: &Call) -> Option<Answer> {
        let question = questions::of(&call.words)?;
        self.listed_files |= question.lists_files;
        let (top, workspace) = (self.top(), self.request.workspace.to_string_lossy());
        let words: Vec<_> =
            question.words.iter().map(|word| word.replace(&top, &workspace)).collect();
        let answer = self.ask(&words, &call.folder, &[]).ok()?;
        // A status of 1 says no, as when `git grep` finds nothing. Other programs fail with it.
        if answer.status > i32::from(words[0] == "git") {
            return None;
        }
        let real_top = self.request.workspace.canonical().to_string_lossy().into_owned();
        Some(Answer { output: answer.output.replace(&real_top, &top), ..answer })
    }

    fn run(&mut self, script: &Script, answers: &Answers) -> io::Result<Run> {
        self.prepare()?;
        let folder = self.folder.join("top").join(&script.folder);
        if !folder.is_dir() {
            let message = format!("its folder {} is not in the project", script.folder.display());
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        }
        self.write_answers(answers)?;
        self.write("script", &copy::for_stage(&script.text, &self.folder))?;
        self.write("order", "")?;
        self.write("naps", "")?;
        let searched = self.folder.join("searched");
        let _ = fs::remove_file(&searched);

        let mut command = self.command(&self.folder.join("bin/bash"), &[])?;
        command.args(script.options.split_whitespace()).arg(self.path("script"));
        command.current_dir(folder).env_clear().env("CI", "true").envs(&script.env);
        command.env("PATH", self.path("bin")).env("HOME", self.path("home"));
        command.env("TMPDIR", self.path("tmp")).env("LC_ALL", "C");
        command.env("BASH_ENV", self.path("prelude")).env("MAKEFILES", self.path("prelude.mk"));
        for name in STEP_FILES {
            self.write(name, "")?;
            command.env(name, self.path(name));
        }
        let status = self.start(command)?;

        let order = self.read("order");
        let ids = order.lines().filter_map(|line| line.parse::<u32>().ok());
        Ok(Run {
            calls: ids
                .filter_map(|id| self.parse_call(&self.read(&format!("calls/{id}"))))
                .collect(),
            status,
            printed: self.read("out"),
            searched: if searched.exists() { Some(self.read("searched")) } else { None },
            errors: self.read("err"),
            exported: self.read("GITHUB_ENV"),
            outputs: self.read("GITHUB_OUTPUT"),
        })
    }

    /// Puts a stand-in where a script has missed a program. Returns whether that is new.
    fn supply(&self, program: &str, folders: &[&Path]) -> bool {
        let mut places = vec![self.folder.join("bin").join(program)];
        if program.contains('/') {
            let top = self.folder.join("top");
            places = folders.iter().map(|folder| join(&top.join(folder), program)).collect();
        }
        let mut is_new = false;
        for place in places.iter().filter_map(AbsPath::new).map(|place| place.canonical()) {
            if place.starts_with(&self.folder) && fs::symlink_metadata(&place).is_err() {
                let written = fs::create_dir_all(place.join(".."))
                    .and_then(|()| fs::write(&place, self.read("stand-in")))
                    .and_then(|()| make_executable(&place));
                is_new |= written.is_ok();
            }
        }
        is_new
    }

    /// Makes the copy and the stand-ins when the first script needs them.
    fn prepare(&mut self) -> io::Result<()> {
        let copy = self.copy.take().unwrap_or_else(|| self.make_copy());
        match self.copy.insert(copy) {
            Ok(_) => Ok(()),
            Err(error) => {
                Err(io::Error::other(format!("no copy could be made to expand it in: {error}")))
            }
        }
    }

    fn make_copy(&mut self) -> io::Result<Copy> {
        for name in ["bin", "calls", "home", "runners", "tmp", "top"] {
            fs::create_dir(self.folder.join(name))?;
        }
        programs::install(self.request, &self.folder)?;
        let question = owned(&["git", "ls-files", "-z", "-ci", "--exclude-standard"]);
        let tracked_but_ignored =
            self.ask(&question, Path::new(""), &[]).unwrap_or_default().output;
        Copy::make(self.request.workspace, &tracked_but_ignored, &self.folder)
    }

    fn command(&self, program: &Path, readable: &[AbsPath]) -> io::Result<Command> {
        process::command(program, &self.request.sandbox, &self.folder, readable)
    }

    fn start(&mut self, mut command: Command) -> io::Result<i32> {
        if let Err(error) = &self.owner {
            return Err(io::Error::other(format!("no scratch folder could be made: {error}")));
        }
        if Instant::now() > self.deadline {
            self.timed_out = true;
            let message = format!("the steps before it took all of {} s", TOTAL_TIME.as_secs());
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        }
        command.stdout(self.create("out")?).stderr(self.create("err")?);
        let result = process::run(command, RUN_TIME);
        self.timed_out |=
            result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut);
        result
    }

    fn write_answers(&self, answers: &Answers) -> io::Result<()> {
        let mut text = String::from("case $lsphook_key in\n");
        for (key, answer) in answers {
            let parts: Vec<_> = answer.output.split('\0').map(quote).collect();
            let format = vec!["%s"; parts.len()].join(r"\0");
            let (key, parts, status) = (quote(key), parts.join(" "), answer.status);
            text += &format!("{key}) printf '{format}' {parts}; exit {status} ;;\n");
        }
        self.write("answers", &(text + "esac\n"))
    }

    fn parse_call(&self, record: &str) -> Option<Call> {
        let mut fields = record.split_terminator('\0');
        let is_captured = !fields.next()?.is_empty();
        let folder = fields.next()?;
        let count: usize = fields.next()?.parse().ok()?;
        let program = fields.next()?;
        let arguments: Vec<String> = fields.by_ref().take(count).map(str::to_owned).collect();
        let key = format!("{folder} {} {}", base_name(program), arguments.join(" "));
        let is_own =
            |name: &str| OWN_VARIABLES.split_whitespace().chain(STEP_FILES).any(|own| own == name);
        let variables =
            fields.filter_map(|field| field.split_once('=')).filter(|(name, _)| !is_own(name));
        Some(Call {
            // A stand-in that has a path is a tool that CI installs there.
            words: [vec![base_name(program).to_owned()], arguments].concat(),
            folder: self.resolve(Path::new(""), folder),
            env: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            is_captured,
            key,
        })
    }

    /// This process is not confined, so it must not write through a link that a script has made.
    fn own_path(&self, name: impl AsRef<Path>) -> io::Result<PathBuf> {
        let path = self.folder.join(name);
        let folder = path.parent().unwrap_or(&self.folder);
        if folder.canonicalize()? != folder {
            return Err(io::Error::other("a script has replaced a scratch folder"));
        }
        Ok(path)
    }

    /// A new file, since a script may have put a link in the place of the old one.
    fn create(&self, name: &str) -> io::Result<File> {
        let path = self.own_path(name)?;
        let _ = fs::remove_file(&path);
        File::options().append(true).create_new(true).open(path)
    }

    pub fn write(&self, name: &str, text: &str) -> io::Result<()> {
        io::Write::write_all(&mut self.create(name)?, text.as_bytes())
    }

    /// Empty for anything but a regular file of the stage.
    fn read(&self, name: &str) -> String {
        const MOST_BYTES: u64 = 16 << 20;
        let path = self.folder.join(name);
        let is_ours = path.canonicalize().is_ok_and(|real| real == path)
            && fs::metadata(&path).is_ok_and(|file| file.is_file() && file.len() <= MOST_BYTES);
        let bytes = if is_ours { fs::read(path).unwrap_or_default() } else { Vec::new() };
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

fn private_dir_in(place: &Path) -> io::Result<TempDir> {
    let folder = TempDir::with_prefix_in("plan-", place)?;
    ensure_private_dir(folder.path())?;
    Ok(folder)
}
