//! The `lsphook` command. Each subcommand's module holds its arguments and its output.

mod broker;
mod check;
mod configure;
mod doctor;
pub mod link;
mod logs;
mod navigate;
pub mod output;
mod plan;
mod run;
mod setup;
mod status;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, Parser, Subcommand};
use lsphook_model::path::AbsPath;
use lsphook_workspace::config::Environment;
use lsphook_workspace::files::workspace::{Runtime, Workspace};

/// Errors and exact navigation from language servers, for coding agents in a terminal.
#[derive(Parser)]
#[command(
    name = "lsphook",
    version,
    after_help = "`lsphook hook NAME ...` runs the hook binary of that name."
)]
pub struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the errors in files or folders (by default, in the whole workspace)
    #[command(visible_aliases = ["diag", "diagnostics"])]
    Check(check::Arguments),
    /// List the commands of the project's CI that are run, and the steps that are not
    Plan(plan::Arguments),
    /// Run a command, then report the errors that it caused
    Run(run::Arguments),
    #[command(flatten)]
    Navigate(navigate::Command),
    #[command(flatten)]
    Setup(setup::Command),
    /// Find out why an agent is told nothing, and how to mend that
    Doctor(doctor::Arguments),
    #[command(flatten)]
    Configure(configure::Command),
    #[command(flatten)]
    Broker(broker::Command),
    /// Show the broker's log
    Logs(logs::Arguments),
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// Print JSON, failures included
    #[arg(long, global = true)]
    pub json: bool,
    /// Use this workspace, not the one around the current folder
    #[arg(long, global = true, value_name = "FOLDER")]
    pub workspace: Option<PathBuf>,
    /// Read this file in place of the user's config.toml
    #[arg(long, global = true, value_name = "PATH")]
    pub config: Option<PathBuf>,
    /// List at most this many; 0 lists all
    #[arg(long, global = true, value_name = "N")]
    pub limit: Option<usize>,
    /// Give up after this long
    #[arg(long, global = true, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    pub timeout: Duration,
    /// Run the servers in this process, for this call only
    #[arg(long, global = true)]
    pub no_broker: bool,
    /// Use this server for this call, as in 'pylsp -v'
    #[arg(long, global = true, value_name = "COMMAND")]
    pub server_cmd: Option<String>,
    /// Add the server's own answer
    #[arg(long, global = true)]
    pub raw: bool,
    /// Show the server's log and the time of each phase, on stderr
    #[arg(long, global = true)]
    pub debug: bool,
}

impl Globals {
    pub fn cwd(&self) -> Result<AbsPath> {
        AbsPath::current_dir().context("the current folder is gone")
    }

    pub fn runtime(&self) -> Result<Runtime> {
        let file =
            self.config.as_ref().map(|file| self.cwd().map(|cwd| cwd.join(file))).transpose()?;
        if let Some(file) = file.as_ref().filter(|file| !file.exists()) {
            bail!("--config: there is no file {file}");
        }
        Ok(Runtime::locate(file))
    }

    pub fn workspace(&self) -> Result<Workspace> {
        let (runtime, cwd) = (self.runtime()?, self.cwd()?);
        match self.workspace.as_ref().map(|folder| cwd.join(folder)) {
            Some(folder) if folder.is_dir() => Ok(runtime.workspace_of_session(&folder)),
            Some(folder) => bail!("--workspace: there is no folder {folder}"),
            None => Ok(runtime.workspace_of_command(&cwd)),
        }
    }

    /// How many items a list may have.
    pub fn limit_or(&self, usual: usize) -> usize {
        match self.limit {
            Some(0) => usize::MAX,
            limit => limit.unwrap_or(usual),
        }
    }

    pub fn environment(&self) -> Environment {
        Environment::capture(lsphook_adapters::is_harness_variable)
    }
}

pub fn run() -> ExitCode {
    // Before any parsing, since a hook exits 0 whatever its arguments are.
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == "hook") {
        return crate::hook::run_named(arguments);
    }
    let Cli { globals, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return output::usage(&error),
    };
    // A dry run of `install` or `uninstall` must change nothing.
    if !matches!(command, Command::Setup(_)) {
        setup::follow_upgrade(&globals);
    }
    if matches!(command, Command::Check(_)) {
        navigate::warn_of_half_written_change(&globals);
    }
    let outcome = match command {
        Command::Check(arguments) => check::run(arguments, &globals),
        Command::Plan(arguments) => plan::run(&arguments, &globals),
        Command::Run(arguments) => run::run(arguments, &globals),
        Command::Broker(command) => broker::run(command, &globals),
        Command::Logs(arguments) => logs::run(&arguments, &globals),
        Command::Navigate(command) => navigate::run(command, &globals),
        Command::Setup(command) => setup::run(command, &globals),
        Command::Doctor(arguments) => doctor::run(&arguments, &globals),
        Command::Configure(command) => configure::run(command, &globals),
    };
    outcome.unwrap_or_else(|error| output::failure(&error, globals.json))
}

fn seconds(text: &str) -> Result<Duration, String> {
    const YEAR: f64 = 31_536_000.0;
    let number = text.trim_end_matches('s').parse::<f64>().ok().filter(|number| *number > 0.0);
    number
        .map(|number| Duration::from_secs_f64(number.min(YEAR)))
        .ok_or("expected a number of seconds above 0".into())
}
