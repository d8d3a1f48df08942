//! The commands about configuration: `config`, `trust` and `servers`. None needs a broker.

mod import;
mod servers;
mod show;
mod trust;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Subcommand;
use lsphook_checkers::routing::Router;
use lsphook_workspace::config::{Config, Loader};
use lsphook_workspace::files::workspace::Workspace;

use super::Globals;

#[derive(Subcommand)]
pub enum Command {
    /// Print the configuration in force, and where each value came from
    #[command(args_conflicts_with_subcommands = true)]
    Config {
        #[command(subcommand)]
        action: Option<ConfigAction>,
        /// Include the built-in servers and languages
        #[arg(long)]
        all: bool,
    },
    /// Allow what this workspace's files ask to run, as they are now
    Trust(trust::Arguments),
    /// List the language servers, and which are installed and verified
    Servers {
        #[command(subcommand)]
        action: Option<ServersAction>,
    },
}

#[derive(Subcommand)]
pub enum ConfigAction {
    /// Convert an lspd.yaml, and name what does not carry over
    Import(import::Arguments),
}

#[derive(Subcommand)]
pub enum ServersAction {
    /// Install a server with its ecosystem's package manager
    Install(servers::Arguments),
}

pub fn run(command: Command, globals: &Globals) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let loader = lsphook_languages::load_config(&workspace);
    let setup = Setup { globals, workspace, loader };
    match command {
        Command::Config { action: None, all } => Ok(show::run(&setup, all)),
        Command::Config { action: Some(ConfigAction::Import(it)), .. } => import::run(&setup, &it),
        Command::Trust(arguments) => trust::run(&setup, &arguments),
        Command::Servers { action: None } => Ok(servers::list(&setup)),
        Command::Servers { action: Some(ServersAction::Install(it)) } => {
            servers::install(&setup, &it)
        }
    }
}

struct Setup<'a> {
    globals: &'a Globals,
    workspace: Workspace,
    loader: Loader,
}

impl Setup<'_> {
    fn router(&self, config: Arc<Config>) -> Router {
        Router::of(&self.workspace, config, Arc::new(self.globals.environment()))
    }
}
