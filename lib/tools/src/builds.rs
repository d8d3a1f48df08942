//! Runs the steps that generate or build before a check, in that check's private checkout.

use std::ffi::OsString;

use anyhow::{Context, Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_workspace::files::checkout::Checkout;
use serde_json::json;

use super::outcome::Unready;
use super::run::{Output, Run};
use super::step::{Build, shell_words};
use super::survey::stable_hash;

/// A step is passed over if it has passed here on the same files, and so have all before it.
pub fn run_all(run: &Run<'_>, builds: &[Build], checkout: &mut Checkout) -> Result<()> {
    let mut inputs = 0;
    for build in builds {
        let name = stable_hash(&json!([build.words, build.folder, build.env]));
        for source in &build.sources {
            inputs = stable_hash(&json!([inputs, checkout.hash_around(source)]));
        }
        if checkout.built.get(&name) == Some(&inputs) {
            continue;
        }
        checkout.built.remove(&name);
        let line = shell_words(&build.words);
        let output = execute(run, build).with_context(|| format!("CI first runs `{line}`"))?;
        if output.status.success() {
            checkout.built.insert(name, inputs);
        } else if !build.is_check {
            bail!("CI first runs `{line}`, which fails: {}", run.failure(&output));
        }
    }
    Ok(())
}

fn execute(run: &Run<'_>, build: &Build) -> Result<Output> {
    let launch = run.launch;
    let folder = launch.place_of(&build.folder);
    let path = search_path(run, &folder)?;
    let words: Vec<_> = build.words.iter().map(|word| launch.relocated(word)).collect();
    let program = which::which_in(&words[0], Some(&path), &folder).ok().and_then(AbsPath::new);
    let program = program.ok_or_else(|| Unready(format!("`{}` is not installed", words[0])))?;

    let mut command = launch.command_for(&program).into_std();
    command.args(&words[1..]).current_dir(&folder).env("PATH", path);
    command.env("XDG_CACHE_HOME", &*launch.folders.private).env("NO_COLOR", "1");
    for (name, value) in &build.env {
        command.env(name, launch.relocated(value));
    }
    run.execute(command)
}

/// Package managers put the programs of a project's packages first.
fn search_path(run: &Run<'_>, folder: &AbsPath) -> Result<OsString> {
    let inside =
        folder.ancestors().take_while(|above| above.starts_with(&run.launch.folders.workspace));
    let own = inside.map(|above| above.join("node_modules/.bin").to_path_buf());
    let usual = std::env::split_paths(run.launch.env.get("PATH").map_or("", String::as_str));
    Ok(std::env::join_paths(own.chain(usual))?)
}
