//! Cargo reads only the disk, so its error is planted in a throwaway crate.

use std::fs;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;

use lsphook_tools::launch::Launch;
use lsphook_tools::run::output_of;

const MANIFEST: &str = "[package]\nname = \"planted\"\nversion = \"0.0.0\"\n\n[workspace]\n";
/// For a command with `--locked`.
const LOCK: &str = "version = 3\n\n[[package]]\nname = \"planted\"\nversion = \"0.0.0\"\n";
const TOOLCHAIN_FILES: [&str; 2] = ["rust-toolchain", "rust-toolchain.toml"];
/// Flags whose value names something that only the real project has.
const PROJECTS_FLAGS: &[&str] = &[
    "-p",
    "--package",
    "--exclude",
    "-F",
    "--features",
    "--bin",
    "--example",
    "--test",
    "--profile",
    "--manifest-path",
];

/// Makes the crate in `folder`. Gives the launch that checks it, and the file with the error.
pub fn throwaway(launch: &Launch, folder: AbsPath, text: &str) -> Result<(Launch, AbsPath)> {
    let file = folder.join("src/lib.rs");
    let write = || {
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("Cargo.toml"), MANIFEST)?;
        fs::write(folder.join("Cargo.lock"), LOCK)?;
        let mut pins =
            launch.root.ancestors().flat_map(|folder| TOOLCHAIN_FILES.map(|n| folder.join(n)));
        if let Some(pin) = pins.find(|pin| pin.is_file()) {
            fs::copy(&pin, folder.join(pin.file_name().unwrap_or_default()))?;
        }
        fs::write(&file, text)
    };
    write().with_context(|| format!("cannot make a crate in {folder}"))?;

    let (mut given, mut args) = (launch.args.iter(), Vec::new());
    while let Some(arg) = given.next() {
        match arg.split_once('=') {
            Some((flag, _)) if PROJECTS_FLAGS.contains(&flag) => {}
            None if PROJECTS_FLAGS.contains(&arg.as_str()) => _ = given.next(),
            _ => args.push(arg.clone()),
        }
    }
    let mut trial = launch.elsewhere(folder);
    trial.args = args;
    Ok((trial, file))
}

/// Why the project's own manifest does not load. Without dependencies, no lock file is written.
pub fn manifest_fault(launch: &Launch) -> Option<String> {
    if !launch.program.ends_with("cargo") {
        return None;
    }
    let question = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = output_of(launch.command().into_std().args(question))
        .ok()
        .filter(|output| !output.status.success())?;
    let lines = output.stderr.lines().map(str::trim).skip_while(|line| !line.starts_with("error"));
    // Not the excerpt of the manifest, whose lines start with a number or a bar.
    let prose =
        lines.filter(|line| line.starts_with(|first: char| first.is_alphabetic() || first == '-'));
    let causes: Vec<_> = (prose.filter(|line| *line != "Caused by:").take(4))
        .map(|line| line.trim_start_matches("error: ").trim_start_matches("--> "))
        .collect();
    Some(if causes.is_empty() { output.status.to_string() } else { causes.join(": ") })
}
