//! Lets rust-analyzer load the standard library offline.
//!
//! Where the library's folder has a `Cargo.toml`, it asks cargo for the library's own dependencies.
//! If those were never fetched, it knows neither `Vec` nor `assert_eq!`. Given the same crates with
//! no manifest above them, it asks nothing.

use std::fs;

use lsphook_model::path::AbsPath;
use lsphook_tools::survey::{Survey, list, stable_hash};
use lsphook_workspace::platform;
use serde_json::json;

use super::toolchains;

pub const VARIABLE: &str = "RUST_SRC_PATH";

/// A folder with a link to each of the library's crates. `None` if its sources are not found.
pub fn without_manifest(survey: &Survey, toolchain: Option<&str>) -> Option<AbsPath> {
    let installed =
        || Some(toolchains::folder(survey, toolchain)?.join("lib/rustlib/src/rust/library"));
    let library = survey.path_variable(VARIABLE).or_else(installed)?;
    if !survey.has(&library, "core") {
        return None;
    }
    let links = survey.scratch.join(format!("rust-library-{:x}", stable_hash(&json!(library))));
    fs::create_dir_all(&links).ok()?;
    let linked = list(&links);
    for name in survey.listing(&library).iter().filter(|name| !linked.contains(name)) {
        if library.join(name).is_dir() {
            platform::symlink(&library.join(name), &links.join(name)).ok()?;
        }
    }
    Some(links)
}
