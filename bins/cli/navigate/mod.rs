use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::Globals;

#[derive(Subcommand)]
pub enum Command {
    Definition,
}

pub fn run(_command: Command, _globals: &Globals) -> Result<ExitCode> {
    todo!()
}
