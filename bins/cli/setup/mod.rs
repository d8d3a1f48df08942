//! `install`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Subcommand;
use lsphook_adapters::Harness;

use super::{Globals, output};
use crate::install::{HooksDir, Installer};

#[derive(Subcommand)]
pub enum Command {
    /// Register the hooks in each harness's settings
    Install {
        #[arg(long)]
        harness: Vec<String>,
    },
}

pub fn run(Command::Install { harness }: Command, _globals: &Globals) -> Result<ExitCode> {
    let mut installer = Installer::new()?;
    let hooks = HooksDir::locate()?;
    hooks.ensure_complete()?;
    let named = |name: &String| Harness::named(name).with_context(|| format!("no harness {name}"));
    let mut harnesses = harness.iter().map(named).collect::<Result<Vec<_>>>()?;
    if harnesses.is_empty() {
        harnesses.extend(Harness::ALL.into_iter().filter(|each| installer.places.has(*each)));
    }
    for harness in harnesses {
        let site = installer.places.site(harness, None);
        let plan = installer.plan(&site, Some(&hooks))?;
        installer.apply(&site, &plan)?;
        plan.files.iter().for_each(|change| output::line(&change.file));
        plan.notes.iter().for_each(output::line);
    }
    Ok(ExitCode::SUCCESS)
}
