//! The runs of cargo in a project's scripts, each as it would be made at the top of its workspace.

use lsphook_model::path::AbsPath;

use super::project::{MANIFEST, packages};
use crate::tools::scripts::{Invocation, invocations};
use crate::tools::survey::Survey;

pub(super) const WORKSPACE: &str = "--workspace";
pub(super) const ALL_TARGETS: &str = "--all-targets";
const NO_DEFAULTS: &str = "--no-default-features";
const BUILDING: [&str; 2] = ["cargo build", "cargo check"];
const TESTING: [&str; 3] = ["cargo test", "cargo nextest", "cargo bench"];
/// Each has cargo build more than libraries and programs.
const MORE_TARGETS: [&str; 4] = [ALL_TARGETS, "--tests", "--examples", "--benches"];
/// A package with more features than this is not built with each of them alone.
const MOST_LONE_FEATURES: usize = 12;

/// Those that compile it.
pub(super) fn builds(survey: &Survey, root: &AbsPath) -> Vec<Invocation> {
    let runs = |tools: &'static [&str]| tools.iter().flat_map(|it| invocations(survey, root, it));
    let tests = runs(&TESTING).map(|run| with(&run, [ALL_TARGETS]));
    let hacks = runs(&["cargo hack"]).flat_map(|run| with_each_feature(survey, &run));
    // A build for a bare target shows here too what it lacks without the default features.
    let shows_here =
        |run: &Invocation| !run.has("--target") || (run.has(NO_DEFAULTS) && !builds_tests(run));
    let all = runs(&BUILDING).chain(tests).chain(hacks).filter(shows_here);
    all.filter_map(|run| as_made_in(root, survey, run)).collect()
}

pub(super) fn builds_tests(run: &Invocation) -> bool {
    MORE_TARGETS.iter().any(|flag| run.has(flag))
}

/// Of the combinations that cargo-hack builds, those of no feature and of one.
fn with_each_feature(survey: &Survey, run: &Invocation) -> Vec<Invocation> {
    if !(run.has("--each-feature") || run.has("--feature-powerset")) || run.has("--at-least-one-of")
    {
        return Vec::new();
    }
    let left_out = ["--skip", "--exclude-features"];
    let left_out = Vec::from_iter(run.values(&left_out).flat_map(|it| it.split([',', ' '])));
    let manifest = survey.document(&run.folder.join(MANIFEST));
    let features = manifest["features"].as_object().into_iter().flat_map(|it| it.keys());
    let features = features.filter(|it| *it != "default" && !left_out.contains(&it.as_str()));
    let mut runs = Vec::from_iter(features.map(|it| with(run, [NO_DEFAULTS, "--features", it])));
    if runs.len() > MOST_LONE_FEATURES || run.has("-p") || run.has("--manifest-path") {
        runs.clear();
    }
    runs.extend((!run.has("--exclude-no-default-features")).then(|| with(run, [NO_DEFAULTS])));
    runs
}

/// A run that is made for a member names that member. `None` for one of another workspace.
pub(super) fn as_made_in(root: &AbsPath, survey: &Survey, run: Invocation) -> Option<Invocation> {
    let manifest = run.values(&["--manifest-path"]).next().map(|it| run.folder.join(it));
    let folder = manifest.as_ref().map_or(run.folder.clone(), |manifest| manifest.join(".."));
    if root.starts_with(&folder) {
        let is_ours = !run.has("--manifest-path") || manifest == Some(root.join(MANIFEST));
        return is_ours.then_some(run);
    }
    let manifest = survey.document(&packages(survey, root).take(&folder)?.join(MANIFEST));
    match [WORKSPACE, "--all", "-p", "--package"].iter().any(|flag| run.has(flag)) {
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
