//! A Rust file's root is that of the Cargo workspace whose check really covers it.

use std::collections::BTreeSet;
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::standard_library;
use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::project::{Project, expand_members, path_dependencies, strings};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{CheckerSpec, read_text};

/// All but the credentials.
const IN_CARGO_HOME: [&str; 8] = [
    "bin",
    "config",
    "config.toml",
    "git",
    "registry",
    ".global-cache",
    ".package-cache",
    ".package-cache-mutate",
];
const ABOVE: [&str; 6] = [
    MANIFEST,
    ".cargo/config",
    ".cargo/config.toml",
    "clippy.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
];
const WRAPPERS: [&str; 2] = ["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER"];
pub(super) const MANIFEST: &str = "Cargo.toml";
const CALLER: &[&str] =
    &["RUSTUP_TOOLCHAIN", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET", "RUSTC"];

pub(super) fn around(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> Result<Project, Unavailable> {
    let Some(package) = survey.upwards(anchor).find(|folder| survey.has(folder, MANIFEST)) else {
        let reason = "Rust files are checked only in a Cargo package; `cargo init` makes one";
        return Err(Unavailable::new(Cause::Unsuited, spec, reason));
    };
    let root = match workspace_of(survey, &package) {
        Some(root) if root.starts_with(&survey.workspace) => root,
        // Cargo names files from there, so its errors would be lost.
        Some(above) if spec.is_command() => {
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
    let mut project = Project::at(root.clone(), CALLER);
    project.revision = json!(toolchain);
    if spec.as_server().is_some()
        && let Some(library) = standard_library::without_manifest(survey, toolchain.as_deref())
    {
        project.env.insert(standard_library::VARIABLE, Some(library.to_string()));
        project.readable.push(library);
    }
    let own = survey.upwards(anchor).map(|folder| survey.document(&folder.join(MANIFEST)));
    let edition = |manifest: Arc<Value>| {
        Some(
            manifest["package"]["edition"]
                .as_str()
                .or(manifest["workspace"]["package"]["edition"].as_str())?
                .to_owned(),
        )
    };
    project.variables.insert("edition", json!(own.filter_map(edition).next()));
    project.description = toolchain.map(|name| format!("Rust {name}"));
    // Cargo may have to write its lock file, so it runs in a checkout.
    project.outputs =
        spec.as_command().filter(|command| !command.formats).map(|_| vec![root.join("target")]);
    project.reach = Vec::from_iter(
        packages(survey, &root).into_iter().filter(|package| !package.starts_with(&root)),
    );
    // A wrapper such as sccache needs its socket. An empty one has cargo probe rustc at each run.
    if survey.confines(spec) && has_wrapper(survey, &root) {
        project.env.extend(WRAPPERS.map(|name| (name, Some(String::new()))));
    }
    let cargo = survey.folder_of("CARGO_HOME", ".cargo").into_iter();
    project.readable.extend(cargo.flat_map(|home| IN_CARGO_HOME.map(|name| home.join(name))));
    project.readable.extend(
        survey
            .folder_of("RUSTUP_HOME", ".rustup")
            .into_iter()
            .chain(survey.path_variable(standard_library::VARIABLE)),
    );
    // Cargo reads these in every folder above, and fails on one that it may not.
    let above = root.ancestors().skip(1).chain(project.reach.iter().flat_map(AbsPath::ancestors));
    project.readable.extend(
        above
            .flat_map(|folder| ABOVE.map(|name| folder.join(name)))
            .filter(|file| file.is_file() && !file.is_symlink()),
    );
    Ok(project)
}

fn has_wrapper(survey: &Survey, root: &AbsPath) -> bool {
    let folders = root.ancestors().map(|folder| folder.join(".cargo"));
    let folders = folders.chain(survey.folder_of("CARGO_HOME", ".cargo"));
    let mut settings =
        folders.flat_map(|folder| [folder.join("config"), folder.join("config.toml")]);
    let names_one = |file: AbsPath| {
        survey.watch(&file).is_some()
            && read_text(&file).is_ok_and(|text| text.contains("rustc-wrapper"))
    };
    WRAPPERS.iter().any(|name| survey.environment.get(name).is_some()) || settings.any(names_one)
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
                |key| strings(&workspace[key]).any(|path| package.starts_with(folder.join(path)));
            if covers("members") || !covers("exclude") {
                return packages(survey, &folder).contains(package).then_some(folder);
            }
        }
    }
    None
}

/// The members that are listed, and whatever they depend on by path.
pub(super) fn packages(survey: &Survey, root: &AbsPath) -> BTreeSet<AbsPath> {
    let top = survey.document(&root.join(MANIFEST));
    let mut waiting = expand_members(root, &top["workspace"]["members"]);
    waiting.push(root.clone());
    let patches = top["patch"].as_object().into_iter().flat_map(|table| table.values());
    waiting.extend(
        patches
            .chain([&top["workspace"]["dependencies"]])
            .flat_map(|table| path_dependencies(root, table)),
    );
    let mut seen = BTreeSet::new();
    while let Some(package) = waiting.pop() {
        if !seen.insert(package.clone()) {
            continue;
        }
        let manifest = survey.document(&package.join(MANIFEST));
        waiting.extend(
            dependency_tables(&manifest).flat_map(|table| path_dependencies(&package, table)),
        );
    }
    seen
}

pub(super) fn dependency_tables(manifest: &Value) -> impl Iterator<Item = &Value> {
    const KINDS: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];
    let targets = manifest["target"].as_object().into_iter().flat_map(|table| table.values());
    targets.chain([manifest]).flat_map(|holder| KINDS.map(|kind| &holder[kind]))
}
