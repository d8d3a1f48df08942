//! The commands that put lsphook on a machine and take it off again.

mod demo;
mod install;
mod manual;
mod sites;
pub mod stage;
mod uninstall;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

pub use self::install::follow_upgrade;
use super::Globals;

#[derive(Subcommand)]
pub enum Command {
    /// Register the hooks in each harness's settings
    Install(sites::Selection),
    /// Remove the hooks, the runtime state and the binaries that install.sh placed
    Uninstall(uninstall::Args),
    /// Break a file in a temporary project, and show what the hooks tell the agent
    Demo,
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    #[command(hide = true)]
    Man {
        /// Write a page for each command into this folder instead
        #[arg(long, value_name = "FOLDER")]
        into: Option<PathBuf>,
    },
}

pub fn run(command: Command, globals: &Globals) -> Result<ExitCode> {
    match command {
        Command::Install(selection) => return install::run(&selection, globals),
        Command::Uninstall(args) => return uninstall::run(&args, globals),
        Command::Demo => return demo::run(globals),
        Command::Completions { shell } => manual::completions(shell, globals),
        Command::Man { into } => manual::man(into, globals)?,
    }
    Ok(ExitCode::SUCCESS)
}
