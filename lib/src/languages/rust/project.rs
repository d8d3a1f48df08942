//! A Rust file's root is that of the Cargo workspace whose check really covers it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use crate::config::{ServerSpec, read_text};
use crate::tools::launch::{Cause, Unavailable};
use crate::tools::project::{
    Project, configuration, expand_members, path_dependencies, runs_of, strings,
};
use crate::tools::scripts::{self, Invocation, invocations};
use crate::tools::survey::Survey;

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
const BUILDING: [&str; 2] = ["cargo build", "cargo check"];
const TESTING: [&str; 3] = ["cargo test", "cargo nextest", "cargo bench"];
const ALL_TARGETS: &str = "--all-targets";
/// Each has cargo build more than libraries and programs.
const MORE_TARGETS: [&str; 4] = [ALL_TARGETS, "--tests", "--examples", "--benches"];
const LINT_LEVELS: [&str; 7] = ["-A", "-W", "-D", "--allow", "--warn", "--deny", "--forbid"];
const WRAPPERS: [&str; 2] = ["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER"];
const MANIFEST: &str = "Cargo.toml";
const CALLER: &[&str] =
    &["RUSTUP_TOOLCHAIN", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET", "RUSTC"];

pub(super) fn around(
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
        Some(above) if spec.traits.is_some() => {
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
    let own = survey.upwards(anchor).map(|folder| survey.document(&folder.join(MANIFEST)));
    let edition = |it: Arc<Value>| {
        Some(
            it["package"]["edition"]
                .as_str()
                .or(it["workspace"]["package"]["edition"].as_str())?
                .to_owned(),
        )
    };
    project.variables.insert("edition", json!(own.filter_map(edition).next()));
    project.description = toolchain.map(|name| format!("Rust {name}"));
    let has_defaults =
        survey.document(&root.join(MANIFEST))["workspace"]["default-members"].is_array();
    project.arguments.extend((!has_defaults).then(|| "--workspace".to_owned()));
    project.reach =
        Vec::from_iter(packages(survey, &root).into_iter().filter(|it| !it.starts_with(&root)));
    project.is_strict = ["RUSTFLAGS: -Dwarnings", "RUSTFLAGS: -D warnings", "RUSTFLAGS=-D"]
        .iter()
        .any(|it| scripts::mentions(survey, &root, it));

    // Without a network, a server's loading would stall.
    if survey.confines(spec) || spec.traits.is_none() {
        project.env.insert(
            "LSPHOOK_CARGO_OFFLINE",
            survey.environment.get("CARGO_NET_OFFLINE").map(str::to_owned),
        );
        project.env.insert("CARGO_NET_OFFLINE", Some("true".into()));
    }
    // A wrapper such as sccache needs its socket. An empty one has cargo probe rustc at each run.
    if survey.confines(spec) && has_wrapper(survey, &root) {
        project.env.extend(WRAPPERS.map(|it| (it, Some(String::new()))));
    }
    let cargo = survey.folder_of("CARGO_HOME", ".cargo").into_iter();
    project.readable.extend(cargo.flat_map(|home| IN_CARGO_HOME.map(|it| home.join(it))));
    project.readable.extend(
        survey
            .folder_of("RUSTUP_HOME", ".rustup")
            .into_iter()
            .chain(survey.path_variable("RUST_SRC_PATH")),
    );
    // Cargo reads these in every folder above, and fails on one that it may not.
    let above = root.ancestors().skip(1).chain(project.reach.iter().flat_map(AbsPath::ancestors));
    project.readable.extend(
        above
            .flat_map(|folder| ABOVE.map(|it| folder.join(it)))
            .filter(|it| it.is_file() && !it.is_symlink()),
    );
    Ok(project)
}

fn has_wrapper(survey: &Survey, root: &AbsPath) -> bool {
    let folders = root.ancestors().map(|it| it.join(".cargo"));
    let folders = folders.chain(survey.folder_of("CARGO_HOME", ".cargo"));
    let mut settings = folders.flat_map(|it| [it.join("config"), it.join("config.toml")]);
    let names_one = |file: AbsPath| {
        survey.watch(&file).is_some()
            && read_text(&file).is_ok_and(|it| it.contains("rustc-wrapper"))
    };
    WRAPPERS.iter().any(|name| survey.environment.get(name).is_some()) || settings.any(names_one)
}

/// The runs of a check that see what the plain `cargo check` does not: other features, the members
/// that are no default, and Clippy's lints.
pub(super) fn variants(survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Vec<Project> {
    let Ok(plain) = around(survey, spec, anchor) else { return Vec::new() };
    let root = &plain.root;
    let manifests: Vec<_> =
        packages(survey, root).iter().map(|it| survey.document(&it.join(MANIFEST))).collect();
    let has_table = |pointer| manifests.iter().any(|it| it.pointer(pointer).is_some());
    let is_lint = spec.invoked_as.is_some();
    let runs = match is_lint {
        true => runs_of(survey, spec, root),
        false => builds(survey, root),
    };
    let taken = spec.traits.as_ref().map(|traits| &*traits.taken_flags).unwrap_or_default();
    let mut sets = BTreeMap::new();
    for run in runs.iter().filter(|run| !run.has("--manifest-path") && !run.has("--target")) {
        let mut flags = run.flags(taken);
        // Tests often need the default features, and CI then builds only the library without them.
        flags.extend(
            (!is_lint && MORE_TARGETS.iter().any(|it| run.has(it))).then(|| ALL_TARGETS.into()),
        );
        if is_lint || flags.iter().any(|it| it.contains("features") || it == "-F") {
            let is_strict = run.is_strict(spec);
            let reason = format!("run by {}", run.script.relative_to(&survey.workspace).display());
            sets.entry(flags).or_insert((reason, false)).1 |= is_strict;
        }
    }
    let is_configured =
        || configuration(survey, spec, root).is_some() || has_table("/lints/clippy") || spec.chosen;
    if is_lint && sets.is_empty() && is_configured() {
        sets.insert(
            vec!["--workspace".into(), ALL_TARGETS.into()],
            ("the project configures Clippy".into(), false),
        );
    }
    if !is_lint && (has_table("/features") || plain.arguments.is_empty()) {
        sets.retain(|flags, _| !flags.contains(&"--all-features".into()));
        let reason = "the project has features, or members that are no default".into();
        let flags = ["--workspace", "--all-features", ALL_TARGETS].map(String::from);
        sets.insert(flags.into(), (reason, false));
    }
    for flags in Vec::from_iter(sets.keys().cloned()) {
        flags.strip_suffix(&[ALL_TARGETS.to_owned()]).map(|narrower| sets.remove(narrower));
    }
    let variant = |(flags, (reason, is_strict)): (Vec<String>, _)| {
        // A lint's level goes to the compiler.
        let levels =
            flags.iter().position(|it| LINT_LEVELS.contains(&it.as_str())).unwrap_or(flags.len());
        let levels_given =
            flags[levels..].chunks(2).filter(|it| it.last().is_some_and(|it| it != "warnings"));
        let lints: Vec<_> = levels_given.flatten().cloned().collect();
        let arguments =
            [&flags[..levels], &Vec::from_iter((!lints.is_empty()).then(|| "--".into())), &lints]
                .concat();
        Project {
            identity: json!(arguments),
            description: Some(arguments.join(" ")).filter(|it| !it.is_empty()),
            builder: Some("cargo in the background"),
            is_strict: plain.is_strict || is_strict,
            arguments,
            reason,
            ..plain.clone()
        }
    };
    sets.into_iter().map(variant).collect()
}

/// Each command in the project's scripts that compiles it.
fn builds(survey: &Survey, root: &AbsPath) -> Vec<Invocation> {
    let runs = |tools: &'static [&str]| tools.iter().flat_map(|it| invocations(survey, root, it));
    let with_tests = |mut run: Invocation| {
        run.arguments.insert(0, ALL_TARGETS.into());
        run
    };
    runs(&BUILDING).chain(runs(&TESTING).map(with_tests)).collect()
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
                return packages(survey, &folder).contains(package).then_some(folder);
            }
        }
    }
    None
}

/// The members that are listed, and whatever they depend on by path.
fn packages(survey: &Survey, root: &AbsPath) -> BTreeSet<AbsPath> {
    let top = survey.document(&root.join(MANIFEST));
    let mut waiting = expand_members(root, &top["workspace"]["members"]);
    waiting.push(root.clone());
    let patches = top["patch"].as_object().into_iter().flat_map(|it| it.values());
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
        let targets = manifest["target"].as_object().into_iter().flat_map(|it| it.values());
        for holder in targets.chain([&*manifest]) {
            for kind in ["dependencies", "dev-dependencies", "build-dependencies"] {
                waiting.extend(path_dependencies(&package, &holder[kind]));
            }
        }
    }
    seen
}
