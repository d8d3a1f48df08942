//! Shell completions and manual pages, both made from the command line's own definition.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::cli::{Cli, Globals, output};

pub fn completions(shell: Shell, globals: &Globals) {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "lsphook", &mut script);
    print(&script, globals);
}

pub fn man(into: Option<PathBuf>, globals: &Globals) -> Result<()> {
    if let Some(folder) = into {
        let written = clap_mangen::generate_to(Cli::command(), &folder);
        written.with_context(|| format!("cannot write into {}", folder.display()))?;
        if globals.json {
            output::json(&json!({"folder": folder.to_string_lossy()}));
        }
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        print(&page, globals);
    }
    Ok(())
}

fn print(bytes: &[u8], globals: &Globals) {
    let text = String::from_utf8_lossy(bytes);
    if globals.json {
        output::json(&json!({"text": text}));
    } else {
        output::line(text.trim_end());
    }
}
