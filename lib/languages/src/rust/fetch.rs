//! Confined, cargo can neither download nor write its lock file, so that is a step of its own.
//!
//! Cargo and rustup take their settings from the folder that they run in. This step runs in none of
//! the project's, so no wrapper, credential helper or toolchain of the project's has a say in it.

use anyhow::{Context, Result, bail, ensure};
use lsphook_model::path::AbsPath;

use super::messages::cause;
use lsphook_tools::launch::Launch;
use lsphook_tools::run::output_of;
use lsphook_workspace::config::read_text;

/// What cargo says when it lacks something that this step would get.
const SIGNS: [&str; 7] = [
    "offline",
    "lock file",
    "Cargo.lock",
    "failed to download",
    "failed to unpack",
    "no matching package",
    "failed to get `",
];

pub fn would_help(launch: &Launch, complaint: &str) -> bool {
    launch.is_confined() && SIGNS.iter().any(|sign| complaint.contains(sign))
}

pub fn dependencies(launch: &Launch) -> Result<()> {
    ensure!(
        !launch.root.join("Cargo.lock").is_symlink(),
        "Cargo.lock is a link, and is not written through"
    );
    fetch(launch, &launch.root.join("Cargo.toml"), &[])
}

/// rust-analyzer knows the standard library's macros only if it can load the library's own
/// dependencies, and does not load them offline.
pub fn standard_library(launch: &Launch) -> Result<()> {
    let sysroot = || {
        let mut rustc = launch.command_for(&launch.users_program("rustc")?).into_std();
        let said = output_of(rustc.args(["--print", "sysroot"])).ok()?.stdout;
        Some(AbsPath::new(said.trim())?.join("lib/rustlib/src/rust/library"))
    };
    let library = launch.env.get("RUST_SRC_PATH").and_then(AbsPath::new).or_else(sysroot);
    let library = library.filter(|it| it.exists() && !it.starts_with(&launch.folders().workspace));
    library.map_or(Ok(()), |library| fetch(launch, &library.join("Cargo.toml"), &["--locked"]))
}

fn fetch(launch: &Launch, manifest: &AbsPath, flags: &[&str]) -> Result<()> {
    let cargo = launch
        .users_program("cargo")
        .context("there is no cargo outside the workspace to fetch with")?;
    let mut command = launch.unconfined(&cargo).into_std();
    command.current_dir("/").arg("fetch").args(flags).arg("--manifest-path").arg(&**manifest);
    // The standard library's manifest uses unstable features.
    command.envs(flags.first().map(|_| ("RUSTC_BOOTSTRAP", "1")));
    command.envs(pinned_channel(launch).map(|channel| ("RUSTUP_TOOLCHAIN", channel)));
    match launch.env.get("LSPHOOK_CARGO_OFFLINE") {
        Some(callers) => command.env("CARGO_NET_OFFLINE", callers),
        None => command.env_remove("CARGO_NET_OFFLINE"),
    };
    let output = output_of(&mut command)?;
    if !output.status.success() {
        bail!(
            "{}",
            cause(&output.stderr)
                .unwrap_or_else(|| format!("cargo fetch ended with {}", output.status))
        );
    }
    Ok(())
}

/// So that the lock file is one that the project's own cargo can read. A path is not obeyed.
fn pinned_channel(launch: &Launch) -> Option<String> {
    let text =
        launch.root.ancestors().find_map(|it| read_text(&it.join("rust-toolchain.toml")).ok())?;
    let channel = toml::from_str::<toml::Table>(&text)
        .ok()?
        .get("toolchain")?
        .get("channel")?
        .as_str()?
        .to_owned();
    Some(channel).filter(|it| !it.contains('/') && !launch.env.contains_key("RUSTUP_TOOLCHAIN"))
}
