//! `lsphook trust`. It shows all that it allows, and runs none of it.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{Setup, show};
use crate::cli::output;

#[derive(Args)]
pub struct Arguments {
    /// Show what would be trusted, and change nothing
    #[arg(long, conflicts_with = "revoke")]
    dry_run: bool,
    /// Withdraw the trust
    #[arg(long)]
    revoke: bool,
}

pub(super) fn run(setup: &Setup, arguments: &Arguments) -> Result<ExitCode> {
    let Setup { globals, workspace, loader } = setup;
    let root = &workspace.root;
    if arguments.revoke {
        let was = loader.revoke_trust()?;
        match (globals.json, was) {
            (true, _) => output::json(&json!({"workspace": root, "trusted": false})),
            (false, true) => output::line(format_args!("{root} is no longer trusted.")),
            (false, false) => output::line(format_args!("{root} was not trusted.")),
        }
        return Ok(ExitCode::SUCCESS);
    }

    let programs = setup.router(loader.config_if_trusted()).own_programs();
    let settings = loader.given_for_trust();
    if !arguments.dry_run {
        loader.grant_trust(&programs)?;
    }
    if globals.json {
        output::json(&json!({
            "workspace": root,
            "trusted": !arguments.dry_run || loader.config().trust.covers_project(),
            "settings": settings.iter().map(show::as_json).collect::<Vec<_>>(),
            "programs": programs,
        }));
        return Ok(ExitCode::SUCCESS);
    }
    let verb = if arguments.dry_run { "Would trust" } else { "Trusted" };
    output::line(format_args!("{verb} {root} and its own toolchain."));
    show::print(&settings.iter().collect::<Vec<_>>());
    if !programs.is_empty() {
        output::line("\nPrograms inside it:");
    }
    for program in &programs {
        let shown = program.relative_to(root).to_string_lossy();
        output::line(format_args!("  {}", shown.escape_debug()));
    }
    if !settings.is_empty() || !programs.is_empty() {
        output::line("\nEditing one of these files withdraws the trust in it.");
    }
    Ok(ExitCode::SUCCESS)
}
