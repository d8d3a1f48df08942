//! The runs of cargo in a project's scripts, each as it would be made at the top of its workspace.

use lsphook_model::path::AbsPath;

use super::features::{self, EXCLUDING};
use super::project::{MANIFEST, packages};
use lsphook_tools::scripts::{Invocation, invocations};
use lsphook_tools::survey::Survey;

pub(super) const WORKSPACE: &str = "--workspace";
pub(super) const ALL_FEATURES: &str = "--all-features";
pub(super) const ALL_TARGETS: &str = "--all-targets";
/// With this, `cargo check` takes in the unit tests and no others.
pub(super) const UNIT_TESTS: &str = "--profile=test";
pub(super) const RELEASE: [&str; 2] = ["--release", "-r"];
pub(super) const NO_DEFAULTS: &str = "--no-default-features";
const BUILDING: [&str; 3] = ["cargo build", "cargo check", "cargo run"];
const TESTING: [&str; 3] = ["cargo test", "cargo nextest", "cargo bench"];
/// Each has cargo build more than libraries and programs.
const MORE_TARGETS: [&str; 4] = [ALL_TARGETS, "--tests", "--examples", "--benches"];
/// With one of these, cargo-hack may never build together the features that it builds apart.
const KEEPING_APART: [&str; 3] =
    ["--exclude-all-features", "--include-features", "--mutually-exclusive-features"];
/// A package with more features than this is not built with each of them alone.
const MOST_LONE_FEATURES: usize = 12;

/// Those that compile it, with the flags that have `cargo check` do as they do.
pub(super) fn builds(survey: &Survey, root: &AbsPath) -> Vec<Invocation> {
    let runs = |tools: &'static [&str]| {
        tools.iter().flat_map(|it| invocations(survey, root, it)).map(without_passed_arguments)
    };
    let hacks = runs(&["cargo hack"]);
    let hacks = hacks.flat_map(|it| if it.has("test") { with_tests(it) } else { vec![it] });
    let hacks = hacks.flat_map(|run| with_each_feature(survey, &run));
    // A build for a bare target shows here too what it lacks without the default features.
    let shows_here =
        |run: &Invocation| !run.has("--target") || (run.has(NO_DEFAULTS) && !builds_tests(run));
    let all = runs(&BUILDING).chain(runs(&TESTING).flat_map(with_tests)).chain(hacks);
    all.filter(shows_here).filter_map(|run| as_made_in(root, survey, run)).collect()
}

pub(super) fn builds_tests(run: &Invocation) -> bool {
    run.has_any(&MORE_TARGETS)
}

/// What follows `--` is for the program that cargo starts.
fn without_passed_arguments(run: Invocation) -> Invocation {
    let arguments = run.arguments.iter().take_while(|it| *it != "--").cloned().collect();
    Invocation { arguments, ..run }
}

fn with_tests(run: Invocation) -> Vec<Invocation> {
    if run.has("--doc") {
        return vec![run];
    }
    if !run.has("--lib") || run.has("--test") {
        return vec![with(&run, [ALL_TARGETS])];
    }
    // Cargo takes no profile beside `--release`, so that run is made apart from the unit tests.
    let mut units = with(&run, [UNIT_TESTS]);
    units.arguments.retain(|it| !RELEASE.contains(&it.as_str()));
    [units].into_iter().chain(run.has_any(&RELEASE).then_some(run)).collect()
}

/// Of the combinations that cargo-hack builds, those of no feature, of one, and of the most.
fn with_each_feature(survey: &Survey, run: &Invocation) -> Vec<Invocation> {
    let is_powerset = run.has("--feature-powerset");
    if !(is_powerset || run.has("--each-feature")) || run.has("--at-least-one-of") {
        return Vec::new();
    }
    let left_out = Vec::from_iter(features::named(run, &EXCLUDING));
    let manifest = survey.document(&run.folder.join(MANIFEST));
    let is_elsewhere = run.has("-p") || run.has("--manifest-path");
    let is_built = |name: &&str| !is_elsewhere && *name != "default" && !left_out.contains(name);
    let names = Vec::from_iter(features::declared(&manifest).filter(is_built));
    let with_only = |names: &str| with(run, [NO_DEFAULTS, "--features", names]);

    let alone = names.iter().filter(|_| names.len() <= MOST_LONE_FEATURES);
    let none = (!run.has("--exclude-no-default-features")).then(|| with(run, [NO_DEFAULTS]));
    let most = match left_out.is_empty() {
        _ if run.has_any(&KEEPING_APART) => None,
        true => Some(with(run, [ALL_FEATURES])),
        false if !is_powerset || run.has("--depth") || names.is_empty() => None,
        false => Some(with_only(&names.join(","))),
    };
    alone.map(|name| with_only(name)).chain(none).chain(most).collect()
}

/// A run that is made for a member names that member. `None` for one of another workspace.
pub(super) fn as_made_in(root: &AbsPath, survey: &Survey, run: Invocation) -> Option<Invocation> {
    let manifest = run.values(&["--manifest-path"]).next().map(|it| run.folder.join(it));
    let folder = manifest.as_ref().map_or(run.folder.clone(), |manifest| manifest.join(".."));
    if root.starts_with(&folder) {
        // Where cargo would find no manifest, the script has changed its folder in an unread way.
        let is_ours = match run.has("--manifest-path") {
            true => manifest == Some(root.join(MANIFEST)),
            false => {
                folder == *root || !survey.upwards(&folder).any(|it| survey.has(&it, MANIFEST))
            }
        };
        return is_ours.then_some(run);
    }
    let manifest = survey.document(&packages(survey, root).take(&folder)?.join(MANIFEST));
    match run.has_any(&[WORKSPACE, "--all", "-p", "--package"]) {
        true => Some(run),
        false => Some(with(&run, ["-p", manifest["package"]["name"].as_str()?])),
    }
}

fn with<'a>(run: &Invocation, flags: impl IntoIterator<Item = &'a str>) -> Invocation {
    Invocation { arguments: [words(flags), run.arguments.clone()].concat(), ..run.clone() }
}

pub(super) fn words<'a>(flags: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    flags.into_iter().map(String::from).collect()
}
