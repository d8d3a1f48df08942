//! `lsphook config import`. It prints the result, and writes only to a file that is not there.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use lsphook_model::path::AbsPath;
use lsphook_workspace::{config, platform};
use serde_json::json;

use super::Setup;
use crate::cli::output;

const IN_PROJECT: &[&str] = &["lspd.yaml", "lspd.yml", ".factory/lsp/lspd.yaml"];
const IN_HOME: &str = ".factory/hooks/lsp/lspd.yaml";

#[derive(Args)]
pub struct Arguments {
    /// The file to convert [default: the workspace's lspd.yaml, else the one under ~/.factory]
    file: Option<PathBuf>,
    /// Save the result as the user's config.toml, which must not exist yet
    #[arg(long)]
    apply: bool,
}

pub(super) fn run(setup: &Setup, arguments: &Arguments) -> Result<ExitCode> {
    let file = match &arguments.file {
        Some(file) => setup.globals.cwd()?.join(file),
        None => usual_file(setup).context("found no lspd.yaml; name the file to import")?,
    };
    let text = config::read_text(&file).with_context(|| format!("cannot read {file}"))?;
    let imported = config::import(&text, &lsphook_languages::BUILT_IN)
        .with_context(|| format!("cannot import {file}"))?;

    let target = setup.loader.user_file().context("there is no home folder")?;
    if arguments.apply {
        if target.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            bail!("{target} exists and was left alone; run without --apply and merge the output");
        }
        platform::write_atomically(target, imported.toml.as_bytes())
            .with_context(|| format!("cannot write {target}"))?;
    }
    if setup.globals.json {
        let written = arguments.apply.then_some(target);
        output::json(&json!({"toml": imported.toml, "notes": imported.notes, "written": written}));
        return Ok(ExitCode::SUCCESS);
    }
    output::line(imported.toml.trim_end());
    for note in &imported.notes {
        output::remark(format_args!("note: {note}"));
    }
    output::remark(if arguments.apply {
        format!("Saved as {target}.")
    } else {
        format!("Nothing was written. --apply saves this as {target}.")
    });
    Ok(ExitCode::SUCCESS)
}

fn usual_file(setup: &Setup) -> Option<AbsPath> {
    let in_home = std::env::home_dir().and_then(|home| AbsPath::new(home.join(IN_HOME)));
    let in_project = IN_PROJECT.iter().map(|name| setup.workspace.root.join(name));
    in_project.chain(in_home).find(|file| file.exists())
}
