//! Finding the `lsphook` program, which also runs the broker.

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_workspace::platform;

const NAME: &str = "lsphook";

/// The one beside this executable, so that both are of one version; else the one on PATH.
pub fn lsphook() -> Result<AbsPath> {
    let beside = std::env::current_exe()
        .ok()
        .and_then(AbsPath::new)
        .map(|own| platform::program_at(own.canonical().join("..").join(NAME)));
    let on_path = || AbsPath::new(which::which(NAME).ok()?);
    beside
        .filter(|program| program.is_file())
        .or_else(on_path)
        .context("there is no lsphook program beside this one or on PATH")
}

pub fn is_on_path() -> bool {
    which::which(NAME).is_ok()
}
