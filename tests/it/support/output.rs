//! What a program or a hook said. A failed assertion shows all of it, and points at the test's line.

use std::io::Write;
use std::ops::Deref;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, thread};

use serde_json::Value;

/// Past every budget, so that only a hang reaches it.
const LONGEST_RUN: Duration = Duration::from_secs(450);
/// The least that a pipe holds.
const PIPE_BYTES: usize = 4096;

/// Runs a command to its end, with `input` on stdin.
#[track_caller]
pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let (input, mut stdin) = (input.as_ref(), Stdio::piped());
    if input.len() <= PIPE_BYTES {
        // Written ahead, since a hook waits only a second for it, and this thread may stall.
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(input).unwrap();
        stdin = reader.into();
    }
    let piped = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    let shown = format!("{:?} {:?}", piped.get_program(), piped.get_args().collect::<Vec<_>>());
    let mut child = piped.spawn().unwrap_or_else(|error| panic!("cannot run {shown}: {error}"));
    if let Some(mut stdin) = child.stdin.take() {
        let input = input.to_vec();
        // A program may exit without reading its input.
        thread::spawn(move || drop(stdin.write_all(&input)));
    }
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
    let Ok(output) = ended.recv_timeout(LONGEST_RUN) else {
        panic!("{shown} hangs, or a child holds its output open");
    };
    let text = |bytes| Text(String::from_utf8_lossy(bytes).into_owned());
    Output {
        command: shown,
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    command: String,
    /// -1 after a signal.
    pub code: i32,
    pub stdout: Text,
    pub stderr: Text,
}

impl Output {
    #[track_caller]
    pub fn assert_code(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit status {code} of {self}");
        self
    }

    /// The standard output of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> Text {
        self.assert_code(0).stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match self.stdout.parse() {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}) from {self}"),
        }
    }

    /// The exit status and both streams, for a snapshot.
    pub fn outcome(&self) -> String {
        let mut outcome = format!("exit status {}\n{}", self.code, self.stdout);
        if !self.stderr.is_empty() {
            outcome += &format!("-- stderr\n{}", self.stderr);
        }
        outcome
    }

    /// Both streams, for a test that does not care which was used.
    pub fn all(&self) -> Text {
        self.stdout.clone().and(self.stderr.clone())
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "{command}\n-- exit status {code}\n-- stdout\n{stdout}\n-- stderr\n{stderr}")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text(pub String);

impl Text {
    /// The `path:line` of each error listed, sorted.
    pub fn errors(&self) -> Vec<String> {
        self.places("error")
    }

    pub fn warnings(&self) -> Vec<String> {
        self.places("warning")
    }

    /// This text, then another.
    pub fn and(self, later: Self) -> Self {
        let separator = if self.is_empty() || later.is_empty() { "" } else { "\n" };
        Self(format!("{self}{separator}{later}"))
    }

    /// Exactly these `path:line` places have errors listed, in any order.
    #[track_caller]
    pub fn assert_errors(&self, expected: &[&str]) -> &Self {
        let mut expected = expected.to_vec();
        expected.sort_unstable();
        let listed = self.errors();
        assert!(listed == expected, "expected errors at {expected:?}, not {listed:?}, in:\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_silent(&self) {
        assert!(self.is_empty(), "expected nothing, but got:\n{self}");
    }

    #[track_caller]
    pub fn assert_has(&self, part: &str) -> &Self {
        assert!(self.contains(part), "expected {part:?} in:\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_lacks(&self, part: &str) -> &Self {
        assert!(!self.contains(part), "expected no {part:?} in:\n{self}");
        self
    }

    /// One line holds all of `parts`.
    #[track_caller]
    pub fn assert_line(&self, parts: &[&str]) -> &Self {
        let found = self.lines().any(|line| parts.iter().all(|part| line.contains(part)));
        assert!(found, "expected a line with {parts:?} in:\n{self}");
        self
    }

    /// The file is named as not checked in time.
    #[track_caller]
    pub fn assert_pending(&self, file: &str) -> &Self {
        self.assert_line(&["not checked yet", file, "is still working"]).assert_lacks("(lsphook is")
    }

    fn places(&self, severity: &str) -> Vec<String> {
        let marker = format!(": {severity}: ");
        let place = |line: &str| {
            let (place, column) = line.split_once(&marker)?.0.rsplit_once(':')?;
            column.parse::<u32>().ok()?;
            place.rsplit_once(':')?.1.parse::<u32>().ok()?;
            Some(place.to_owned())
        };
        let unindented = self.lines().filter(|line| !line.starts_with(' '));
        let mut places: Vec<_> = unindented.filter_map(place).collect();
        places.sort();
        places
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
