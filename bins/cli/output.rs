//! Printing, and the one place where errors become exit codes. A closed pipe is no failure.

use std::fmt;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use lsphook_model::plain::{plain, shorten};
use serde::Serialize;
use serde_json::{Value, json};

pub const FAILED: u8 = 1;
pub const USAGE: u8 = 2;
pub const UNCHECKED: u8 = 3;

/// Styles are dropped unless the output is a terminal.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const STRONG: Style = Style::new().bold();

/// A longer line of progress would wrap, and could not be erased.
const PROGRESS_CHARACTERS: usize = 72;

static PROGRESS_SHOWN: AtomicBool = AtomicBool::new(false);
static CLOSED: AtomicBool = AtomicBool::new(false);

/// An error with its own exit code, or with data for `--json`.
#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub data: Value,
    pub code: u8,
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self { message: message.into(), data: Value::Null, code: USAGE }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// Prints the text and a line end.
pub fn line(text: impl fmt::Display) {
    CLOSED.fetch_or(writeln!(anstream::stdout(), "{text}").is_err(), Ordering::Relaxed);
}

/// Whether anyone still reads the output.
pub fn is_open() -> bool {
    !CLOSED.load(Ordering::Relaxed)
}

pub fn json(value: &impl Serialize) {
    let text = serde_json::to_string_pretty(value).expect("output types have string keys");
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// For people only, so on stderr.
pub fn remark(text: impl fmt::Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// One line on a terminal's stderr, which the next replaces. An empty one only erases.
pub fn progress(line: &str) {
    let was_shown = PROGRESS_SHOWN.swap(!line.is_empty(), Ordering::Relaxed);
    if (was_shown || !line.is_empty()) && std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "\r\x1b[K{}", shorten(&plain(line), PROGRESS_CHARACTERS));
    }
}

pub(super) fn failure(error: &anyhow::Error, as_json: bool) -> ExitCode {
    let known = error.downcast_ref::<Failure>();
    let message = format!("{error:#}");
    if as_json {
        let data = known.map(|failure| &failure.data);
        json(&json!({"error": {"message": message, "data": data}}));
    } else {
        remark(format_args!("{BAD}lsphook:{BAD:#} {message}"));
    }
    ExitCode::from(known.map_or(FAILED, |failure| failure.code))
}

pub(super) fn usage(error: &clap::Error) -> ExitCode {
    let mut flags = std::env::args_os().take_while(|arg| arg != "--");
    if error.use_stderr() && flags.any(|arg| arg == "--json") {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        return failure(&Failure::usage(cause).into(), true);
    }
    let _ = error.print();
    if error.use_stderr() { ExitCode::from(USAGE) } else { ExitCode::SUCCESS }
}
