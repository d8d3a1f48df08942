//! The commands that start, stop and inspect a workspace's broker.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use lsphook_core::client::{self, Client, Unreachable};
use lsphook_core::engine::Status;
use lsphook_core::report::{counted, plain};
use lsphook_core::wire::{self, Caller, Request, Response};
use lsphook_core::workspace::Workspace;
use lsphook_core::{broker, platform};
use serde_json::{Value, json};

use super::Globals;
use super::link::unexpected;
use super::output::{self, BAD, DOUBTFUL, GOOD, STRONG};
use crate::program;

#[derive(Subcommand)]
pub enum Command {
    /// Start the workspace's broker (any hook does so too)
    Start {
        /// Serve from this process, until interrupted
        #[arg(long)]
        foreground: bool,
    },
    /// Stop the broker and its servers
    Stop {
        /// Those of every workspace
        #[arg(long)]
        all: bool,
    },
    /// Stop the broker and start a new one
    Restart,
    /// Show the broker, its servers, and where the slowest recent hooks spent their time
    Status {
        /// First wait until nothing is left to check
        #[arg(long)]
        wait: bool,
    },
    /// Succeed if the broker answers
    Ping,
    /// Load the configuration again, and retry servers that kept failing
    Reload,
    /// Have the hooks say nothing in this workspace
    Mute,
    /// Have the hooks speak again
    Unmute,
    #[command(hide = true)]
    Serve { root: PathBuf },
}

pub fn run(command: Command, globals: &Globals) -> Result<ExitCode> {
    if let Command::Serve { root } = &command {
        platform::detach();
        let workspace = globals.runtime()?.workspace(globals.cwd()?.join(root));
        broker::serve(&workspace, || drop(platform::announce_start()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let workspace = globals.workspace()?;
    let root = &workspace.root;
    let say = |value: Value, text: String| {
        if globals.json { output::json(&value) } else { output::line(text) }
    };
    let serving = |pid: u32| {
        say(
            json!({"running": true, "pid": pid, "workspace": root}),
            format!("Broker {pid} serves {root}."),
        )
    };
    match command {
        Command::Start { foreground: true } => {
            if !broker::serve(&workspace, || serving(std::process::id()))? {
                bail!("a broker is already running for {root}; `lsphook stop` ends it");
            }
        }
        Command::Start { foreground: false } => serving(ping(&workspace, globals, true)?),
        Command::Restart => {
            client::stop(&workspace)?;
            serving(ping(&workspace, globals, true)?);
        }
        Command::Ping => serving(ping(&workspace, globals, false)?),
        Command::Stop { all } => {
            let workspaces =
                if all { workspace.runtime.workspaces() } else { vec![workspace.clone()] };
            let stopped = workspaces
                .iter()
                .map(|workspace| client::stop(workspace).map(usize::from))
                .sum::<Result<usize>>()?;
            let text = if stopped == 0 {
                "No broker was running.".into()
            } else {
                format!("Stopped {}.", counted(stopped, "broker"))
            };
            say(json!({"running": false, "stopped": stopped}), text);
        }
        Command::Status { wait } => {
            match ask_if_running(&workspace, globals, wire::Command::Status { wait })? {
                Some(Response::Status(status)) if globals.json => output::json(&status),
                Some(Response::Status(status)) => print_status(&status),
                Some(other) => return Err(unexpected(&other)),
                None => {
                    let status = json!({"running": false, "workspace": root, "socket": workspace.socket(), "muted": workspace.mute_file().exists()});
                    say(
                        status,
                        format!("The broker for {root} is not running. Any hook starts it."),
                    );
                }
            }
        }
        Command::Reload => {
            let problems = match ask_if_running(&workspace, globals, wire::Command::Reload)? {
                Some(Response::Reloaded(problems)) => problems,
                Some(other) => return Err(unexpected(&other)),
                None => {
                    lsphook_core::config::Loader::new(root, workspace.runtime.config_file.clone())
                        .problems()
                        .to_vec()
                }
            };
            if !problems.is_empty() {
                bail!("{}", problems.join("\n"));
            }
            say(json!({"reloaded": true}), "The configuration is in force.".into());
        }
        Command::Mute => {
            workspace.create_dirs()?;
            fs::write(workspace.mute_file(), "").context("cannot mute")?;
            say(
                json!({"muted": true}),
                format!("Hooks say nothing in {root} until `lsphook unmute`."),
            );
        }
        Command::Unmute => {
            if workspace.mute_file().exists() {
                fs::remove_file(workspace.mute_file()).context("cannot unmute")?;
            }
            say(json!({"muted": false}), format!("Hooks report again in {root}."));
        }
        Command::Serve { .. } => unreachable!("handled above"),
    }
    Ok(ExitCode::SUCCESS)
}

fn ask(
    workspace: &Workspace,
    globals: &Globals,
    command: wire::Command,
    start: bool,
) -> Result<Response> {
    let program = start.then(program::lsphook).transpose()?;
    let mut client = Client {
        workspace,
        starter: program.as_deref(),
        started: Instant::now(),
        budget: globals.timeout,
    };
    Ok(client
        .ask(|| Request { caller: Caller::default(), command: command.clone() }, |_| {})?
        .response)
}

fn ask_if_running(
    workspace: &Workspace,
    globals: &Globals,
    command: wire::Command,
) -> Result<Option<Response>> {
    match ask(workspace, globals, command, false) {
        Err(error) if error.downcast_ref() == Some(&Unreachable::NotRunning) => Ok(None),
        answer => answer.map(Some),
    }
}

fn ping(workspace: &Workspace, globals: &Globals, start: bool) -> Result<u32> {
    match ask(workspace, globals, wire::Command::Ping, start)? {
        Response::Pong { pid } => Ok(pid),
        other => Err(unexpected(&other)),
    }
}

fn print_status(status: &Status) {
    let memory =
        status.memory_bytes.map(|bytes| format!(", {} MB", bytes / 1_000_000)).unwrap_or_default();
    let muted = if status.muted { format!(", {DOUBTFUL}muted{DOUBTFUL:#}") } else { String::new() };
    output::line(format_args!("{STRONG}{}{STRONG:#}", plain(&status.workspace.to_string())));
    output::line(format_args!(
        "  broker   running as pid {}, version {}, for {} s{memory}{muted}",
        status.pid, status.version, status.uptime_seconds
    ));
    let manner = match (status.ready, status.watching) {
        (false, _) => "still being read",
        (true, true) => "watched",
        (true, false) => "walked at each hook",
    };
    output::line(format_args!(
        "  files    {} in {}, {manner}; {} to check",
        status.files,
        counted(status.folders, "folder"),
        status.pending
    ));
    output::line(format_args!(
        "  sessions {}\n  socket   {}\n  log      {}",
        status.sessions, status.socket, status.log
    ));
    for server in &status.servers {
        let style = if server.fault.is_some() { BAD } else { GOOD };
        let root = plain(&server.root.relative_to(&status.workspace).to_string_lossy());
        let details = [
            server.pid.map(|pid| format!("pid {pid}")),
            server.toolchain.clone(),
            server.fault.clone(),
        ];
        let details: String =
            details.into_iter().flatten().map(|detail| format!(", {}", plain(&detail))).collect();
        output::line(format_args!(
            "  server   {} in {root}: {style}{}{style:#}{details}",
            plain(&server.name),
            server.state
        ));
    }
    for hook in &status.slow_hooks {
        let phases: Vec<_> =
            hook.phases.iter().map(|(phase, time)| format!("{} {time:.1}", plain(phase))).collect();
        output::line(format_args!(
            "  hook     {:.1} ms {}: {}",
            hook.total_ms,
            hook.event,
            phases.join(", ")
        ));
    }
    status.problems.iter().for_each(|problem| {
        output::line(format_args!("  {DOUBTFUL}problem{DOUBTFUL:#}  {}", plain(problem)))
    });
}
