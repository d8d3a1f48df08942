//! `lsphook run`: a command's input, output and exit status pass through untouched, and the report
//! follows. Whatever goes wrong with the report, the command runs.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Args;
use lsphook_model::event::{Call, EventKind, Shell};
use lsphook_model::plain::plain;
use lsphook_workspace::platform;
use serde_json::{Value, json};

use super::Globals;
use super::link::Link;
use super::output::{self, Failure};

/// As a shell has them.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

#[derive(Args)]
pub struct Arguments {
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub fn run(Arguments { command }: Arguments, globals: &Globals) -> Result<ExitCode> {
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    let call = Call {
        shell: Some(Shell { command: words.join(" "), background: false }),
        ..Call::default()
    };
    // Where the socket is denied, the shell's own hook will report.
    let link = Link::open(globals).map(Link::without_fallback).ok();
    let link = link.filter(|link| link.announce(EventKind::Before, &call).is_ok());
    // On Windows, only a search finds a `.cmd` shim such as npm's.
    let found = if platform::IS_WINDOWS { which::which(&command[0]).ok() } else { None };
    let program = found.map_or(command[0].clone(), OsString::from);
    let status = Command::new(program).args(&command[1..]).status();
    if let Some(report) = link.and_then(|link| link.announce(EventKind::After, &call).ok()) {
        if globals.json {
            output::json(&json!({"text": report.text, "diagnostics": report.diagnostics}));
        } else if !report.text.is_empty() {
            output::line(report.text);
        }
    }
    let status = status.map_err(|error| Failure {
        message: format!("cannot run {}: {error}", plain(&words[0])),
        data: Value::Null,
        code: if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE },
    })?;
    Ok(ExitCode::from(platform::exit_code(status)))
}
