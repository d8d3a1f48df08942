//! What every hook binary does: read one payload, ask the broker, print one answer.
//!
//! A hook exits 0 and prints valid output or nothing, whatever goes wrong. The cause is logged.

mod dispatch;
mod excuse;
mod options;

use std::ffi::OsString;
use std::io::{IsTerminal, Write as _};
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
pub use lsphook_adapters::Hook;
use lsphook_adapters::{Exchange, Harness, Invocation};
use lsphook_broker::logging;
use lsphook_model::event::{
    Call, ContextId, Event, EventKind, OldText, Read, Report, Shell, Start, Write,
};
use lsphook_model::finding::Severity;
use lsphook_model::limits;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::plain;
use lsphook_workspace::files::workspace::Runtime;
use lsphook_workspace::platform;
use serde_json::json;

use self::dispatch::Dispatch;
use self::options::Options;

/// For the harness to write the payload.
const PAYLOAD_WAIT: Duration = Duration::from_secs(1);
/// Aider has no later hook to bring late results.
const AIDER_PATIENCE: Duration = Duration::from_secs(60);

/// The first argument names the hook.
pub fn run_named(mut arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let given = arguments.next().unwrap_or_default();
    if let Some(hook) = Hook::ALL.into_iter().find(|hook| given == hook.name()) {
        return run(hook, arguments);
    }
    let names = Hook::ALL.map(Hook::name).join(", ");
    let _ = writeln!(std::io::stderr(), "lsphook: the hooks are {names}");
    ExitCode::SUCCESS
}

pub fn run(hook: Hook, arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let started = Instant::now();
    let name = hook.name();
    let options = Options::parse(arguments);
    if let Some(text) = options.about(name) {
        let _ = print(&text);
        return ExitCode::SUCCESS;
    }
    std::panic::set_hook(Box::new(move |panic| {
        complain(&Runtime::locate(None), name, &panic.to_string())
    }));
    let answer = || {
        let runtime = Runtime::locate(options.config.clone());
        for problem in &options.problems {
            complain(&runtime, name, problem);
        }
        let dispatch = Dispatch::new(&runtime, name, started);
        answer(hook, &options, dispatch).unwrap_or_else(|error| {
            complain(&runtime, name, &format!("{error:#}"));
            ExitCode::SUCCESS
        })
    };
    std::panic::catch_unwind(answer).unwrap_or(ExitCode::SUCCESS)
}

fn answer(hook: Hook, options: &Options, mut dispatch: Dispatch<'_>) -> Result<ExitCode> {
    let cwd = AbsPath::current_dir()
        .or_else(|_| AbsPath::new("/").context("there is no current folder"))?;
    let by_hand = !options.files.is_empty() || std::io::stdin().is_terminal();
    let payload = if by_hand { Vec::new() } else { read_payload()? };
    if by_hand || (payload.is_empty() && options.harness.is_none()) {
        return filter(hook, options, &cwd, dispatch);
    }
    let variable = |name: &str| std::env::var(name).ok();
    let invocation = Invocation { hook, claimed: options.harness, cwd: &cwd, variable: &variable };
    let exchange = Exchange::parse(&payload, &invocation).context("the payload is malformed")?;
    note_firing(dispatch.runtime, exchange.harness);
    if let Some(event) = &exchange.event {
        dispatch.trusts_path = exchange.harness.shares_path();
        dispatch.send(event, |report| print(&exchange.answer(report)))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// For people, for Aider and for harnesses with no adapter: file names in, plain text or JSON out.
fn filter(
    hook: Hook,
    options: &Options,
    cwd: &AbsPath,
    mut dispatch: Dispatch<'_>,
) -> Result<ExitCode> {
    let files = options.files.iter().map(|file| cwd.join(file));
    let kind = match hook {
        Hook::SessionStart => EventKind::Start(Start::Fresh),
        Hook::Read => EventKind::After(Call {
            reads: files.map(|path| Read { path, doubt: None }).collect(),
            ..Call::default()
        }),
        // With no word before the write, whatever has changed since the last call is the caller's.
        Hook::Write => EventKind::After(Call {
            writes: files
                .map(|path| Write { path, moved_from: None, old_text: OldText::Unknown })
                .collect(),
            shell: Some(Shell::default()),
            ..Call::default()
        }),
        Hook::Stop => EventKind::Stop(Default::default()),
        Hook::SessionEnd => EventKind::End,
    };
    let is_aider = options.harness == Some(Harness::Aider);
    if is_aider {
        note_firing(dispatch.runtime, Harness::Aider);
        dispatch.patience = Some(AIDER_PATIENCE);
    }
    let context =
        ContextId { session: options.session.clone().unwrap_or("filter".into()), agent: None };
    let event = Event { context, folder: cwd.clone(), cwd: cwd.clone(), kind };
    dispatch.in_subfolder = true;
    let report = dispatch.send(&event, |report: &Report| {
        if options.json {
            print(&json!({"text": report.text, "diagnostics": report.diagnostics}).to_string())
        } else {
            print(&report.text)
        }
    })?;
    // Aider reads a linter's output only if the linter fails.
    let has_errors =
        report.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
    Ok(ExitCode::from(u8::from(is_aider && has_errors)))
}

fn read_payload() -> Result<Vec<u8>> {
    let deadline = Instant::now() + PAYLOAD_WAIT;
    let payload = platform::read_until(std::io::stdin(), deadline, limits::PAYLOAD_BYTES)?;
    let payload = payload.context("the payload did not end in time")?;
    ensure!(
        payload.len() <= limits::PAYLOAD_BYTES,
        "the payload is over the limit of {} MiB",
        limits::PAYLOAD_BYTES >> 20
    );
    ensure!(
        limits::has_few_values(&payload),
        "the payload is over the limit of {} values",
        limits::JSON_VALUES
    );
    Ok(payload)
}

fn print(text: &str) -> Result<()> {
    if !text.is_empty() {
        let mut stdout = std::io::stdout().lock();
        stdout
            .write_all(format!("{text}\n").as_bytes())
            .and_then(|()| stdout.flush())
            .context("the report was not delivered")?;
    }
    Ok(())
}

/// Lets `doctor` tell hooks that are installed from hooks that run.
fn note_firing(runtime: &Runtime, harness: Harness) {
    let dir = runtime.fired_dir();
    if !runtime.is_private() {
        return;
    }
    let open = || platform::private_file().open(dir.join(harness.name()));
    let file = open().or_else(|_| platform::ensure_private_dir(&dir).and_then(|()| open()));
    let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
}

fn complain(runtime: &Runtime, hook: &str, problem: &str) {
    if runtime.is_private() {
        let entry = format!("WARN {hook}: {}", plain(problem));
        logging::append(&runtime.hook_log(), logging::USUAL_BYTES, &entry);
    }
}
