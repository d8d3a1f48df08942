//! The commands that start, stop and steer a workspace's broker.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use lsphook_broker::wire::{self, Response};
use lsphook_broker::{self as broker, client};
use lsphook_model::plain::counted;
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform;
use serde_json::{Value, json};

use super::link::{ask_broker, ask_if_running, unexpected};
use super::{Globals, output, status};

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
            let stopped = if all {
                client::stop_all(&workspace.runtime)?.len()
            } else {
                client::stop(&workspace)?.into()
            };
            let text = if stopped == 0 {
                "No broker was running.".into()
            } else {
                format!("Stopped {}.", counted(stopped, "broker"))
            };
            say(json!({"running": false, "stopped": stopped}), text);
        }
        Command::Status { wait } => status::run(&workspace, wait, globals)?,
        Command::Reload => {
            reload(&workspace, globals)?;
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

fn ping(workspace: &Workspace, globals: &Globals, start: bool) -> Result<u32> {
    match ask_broker(workspace, &wire::Command::Ping, globals.timeout, start)? {
        Response::Pong { pid } => Ok(pid),
        other => Err(unexpected(&other)),
    }
}

/// With no broker, the files are still read, so that their mistakes are told.
fn reload(workspace: &Workspace, globals: &Globals) -> Result<()> {
    let problems = match ask_if_running(workspace, &wire::Command::Reload, globals.timeout)? {
        Some(Response::Reloaded(problems)) => problems,
        Some(other) => return Err(unexpected(&other)),
        None => lsphook_languages::load_config(workspace).problems().to_vec(),
    };
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    Ok(())
}
