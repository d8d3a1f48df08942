//! A Rust file's root is that of the Cargo workspace whose check really covers it.

use std::collections::HashSet;

use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::{Project, expand_members, path_dependencies, strings};
use crate::checkers::routing::disk::Survey;
use crate::checkers::routing::{Cause, Unavailable};
use crate::config::{ServerSpec, Strategy, read_text};

const MANIFEST: &str = "Cargo.toml";
const CALLER: &[&str] =
    &["RUSTUP_TOOLCHAIN", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET", "RUSTC"];

pub(super) fn project(
    survey: &Survey,
    spec: &ServerSpec,
    anchor: &AbsPath,
) -> Result<Project, Unavailable> {
    let Some(package) = survey.upwards(anchor).find(|folder| survey.has(folder, MANIFEST)) else {
        let reason = "Rust files are checked only in a Cargo package; `cargo init` makes one";
        return Err(Unavailable::new(Cause::Unsuited, spec, reason));
    };
    let root = match workspace_of(survey, &package) {
        Some(root) if root.starts_with(&survey.workspace) => root,
        // Cargo names files from there, so its errors would be lost.
        Some(above) if spec.strategy == Strategy::Cargo => {
            let reason = format!(
                "this package belongs to the Cargo workspace at {above}; start the session there"
            );
            return Err(Unavailable::new(Cause::Unsuited, spec, reason));
        }
        _ => package,
    };
    let pinned = survey.upwards(&root).find_map(|folder| {
        let file = survey.document(&folder.join("rust-toolchain.toml"));
        file["toolchain"]["channel"].as_str().map(str::to_owned)
    });
    let toolchain = survey.environment.get("RUSTUP_TOOLCHAIN").map(str::to_owned).or(pinned);
    Ok(Project {
        revision: json!(toolchain),
        description: toolchain.map(|name| format!("Rust {name}")),
        ..Project::at(root, CALLER)
    })
}

fn workspace_of(survey: &Survey, package: &AbsPath) -> Option<AbsPath> {
    if let Some(named) = survey.document(&package.join(MANIFEST))["package"]["workspace"].as_str() {
        return Some(package.join(named));
    }
    for folder in package.ancestors().filter(|folder| folder.join(MANIFEST).is_file()) {
        let manifest = survey.document(&folder.join(MANIFEST));
        if manifest.is_null() {
            // Half edited. The root stays put, and cargo says what is wrong.
            if read_text(&folder.join(MANIFEST)).is_ok_and(|text| text.contains("[workspace")) {
                return Some(folder);
            }
        } else if let Some(workspace) = manifest.get("workspace") {
            let covers =
                |key| strings(&workspace[key]).any(|it| package.starts_with(folder.join(it)));
            if covers("members") || !covers("exclude") {
                return is_member(survey, &folder, workspace, package).then_some(folder);
            }
        }
    }
    None
}

/// The members are those listed, and whatever they depend on by path.
fn is_member(survey: &Survey, root: &AbsPath, workspace: &Value, package: &AbsPath) -> bool {
    let mut todo = expand_members(root, &workspace["members"]);
    todo.push(root.clone());
    todo.extend(path_dependencies(root, &workspace["dependencies"]));
    let mut seen = HashSet::new();
    while !todo.contains(package) {
        let Some(member) = todo.pop() else { return false };
        if !member.starts_with(root) || !seen.insert(member.clone()) {
            continue;
        }
        let manifest = survey.document(&member.join(MANIFEST));
        let targets = manifest["target"].as_object().into_iter().flat_map(|it| it.values());
        for holder in targets.chain([&*manifest]) {
            for kind in ["dependencies", "dev-dependencies", "build-dependencies"] {
                todo.extend(path_dependencies(&member, &holder[kind]));
            }
        }
    }
    true
}
