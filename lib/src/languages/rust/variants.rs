//! The ways in which cargo builds a workspace. One answers with the edit, and the checks make the
//! others: other features, the members that are no default, and Clippy's lints.

use std::collections::BTreeMap;

use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::project::{MANIFEST, around, dependency_tables, packages};
use crate::config::ServerSpec;
use crate::tools::project::{Project, configuration, runs_of};
use crate::tools::scripts::{Invocation, invocations};
use crate::tools::survey::Survey;

const BUILDING: [&str; 2] = ["cargo build", "cargo check"];
const TESTING: [&str; 3] = ["cargo test", "cargo nextest", "cargo bench"];
const WORKSPACE: &str = "--workspace";
const ALL_FEATURES: &str = "--all-features";
const ALL_TARGETS: &str = "--all-targets";
/// Each has cargo build more than libraries and programs.
const MORE_TARGETS: [&str; 4] = [ALL_TARGETS, "--tests", "--examples", "--benches"];
const LINT_LEVELS: [&str; 7] = ["-A", "-W", "-D", "--allow", "--warn", "--deny", "--forbid"];

/// By their flags.
type Variants = BTreeMap<Vec<String>, Variant>;

struct Variant {
    reason: String,
    is_strict: bool,
}

impl Variant {
    fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), is_strict: false }
    }
}

/// The flags of the run that answers with the edit. Where CI builds tests only with all features,
/// so does that run, and the tests are not built twice.
pub(super) fn with_the_edit(survey: &Survey, root: &AbsPath) -> Vec<String> {
    if survey.document(&root.join(MANIFEST))["workspace"]["default-members"].is_array() {
        return Vec::new();
    }
    // Only a built-in command is verified. One of the user's may choose its own features.
    let is_built_in = survey.config.servers.iter().any(|it| it.name == "cargo" && it.verified);
    let tests = Vec::from_iter(builds(survey, root).into_iter().filter(builds_tests));
    let takes_all = is_built_in && !tests.is_empty() && tests.iter().all(|it| it.has(ALL_FEATURES));
    words([WORKSPACE].into_iter().chain(takes_all.then_some(ALL_FEATURES)))
}

/// The runs of a check.
pub(super) fn of(survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Vec<Project> {
    let Ok(plain) = around(survey, spec, anchor) else { return Vec::new() };
    let variants = match spec.invoked_as {
        Some(_) => lints(survey, spec, &plain.root),
        None => other_builds(survey, spec, &plain),
    };
    let is_covered =
        |flags: &[String]| variants.contains_key(&[flags, &words([ALL_TARGETS])].concat());
    let project = |(flags, variant): (&Vec<String>, &Variant)| {
        let arguments = with_levels_apart(flags);
        Project {
            identity: json!(arguments),
            description: Some(arguments.join(" ")).filter(|it| !it.is_empty()),
            builder: Some("cargo in the background"),
            is_strict: plain.is_strict || variant.is_strict,
            arguments,
            reason: variant.reason.clone(),
            ..plain.clone()
        }
    };
    variants.iter().filter(|(flags, _)| !is_covered(flags)).map(project).collect()
}

fn lints(survey: &Survey, spec: &ServerSpec, root: &AbsPath) -> Variants {
    let mut variants = scripted(survey, spec, runs_of(survey, spec, root), |_| None);
    let is_configured = || {
        spec.chosen
            || configuration(survey, spec, root).is_some()
            || any_manifest(survey, root, |it| it.pointer("/lints/clippy").is_some())
    };
    if variants.is_empty() && is_configured() {
        let variant = Variant::because("the project configures Clippy");
        variants.insert(words([WORKSPACE, ALL_TARGETS]), variant);
    }
    variants
}

fn other_builds(survey: &Survey, spec: &ServerSpec, plain: &Project) -> Variants {
    // Tests often need the default features, and CI then builds only the library without them.
    let targets = |run: &Invocation| builds_tests(run).then_some(ALL_TARGETS);
    let mut variants = scripted(survey, spec, builds(survey, &plain.root), targets);
    let has_all = |flags: &[String]| flags.iter().any(|it| it == ALL_FEATURES);
    variants.retain(|flags, _| {
        !has_all(flags) && flags.iter().any(|it| it.contains("features") || it == "-F")
    });
    if plain.arguments.is_empty() || any_manifest(survey, &plain.root, has_features) {
        let flags = match has_all(&plain.arguments) {
            true => words([WORKSPACE]),
            false => words([WORKSPACE, ALL_FEATURES, ALL_TARGETS]),
        };
        let reason = "the project has features, or members that are no default";
        variants.insert(flags, Variant::because(reason));
    }
    variants
}

/// One variant for each set of flags among these runs.
fn scripted(
    survey: &Survey,
    spec: &ServerSpec,
    runs: Vec<Invocation>,
    implied_flag: impl Fn(&Invocation) -> Option<&'static str>,
) -> Variants {
    let taken = spec.traits.as_ref().map(|traits| &*traits.taken_flags).unwrap_or_default();
    let mut variants = Variants::new();
    for run in runs.iter().filter(|run| !run.has("--manifest-path") && !run.has("--target")) {
        let flags = [run.flags(taken), words(implied_flag(run))].concat();
        let reason = format!("run by {}", run.script.relative_to(&survey.workspace).display());
        variants.entry(flags).or_insert(Variant::because(reason)).is_strict |= run.is_strict(spec);
    }
    variants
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

fn builds_tests(run: &Invocation) -> bool {
    MORE_TARGETS.iter().any(|flag| run.has(flag))
}

fn any_manifest(survey: &Survey, root: &AbsPath, is_it: impl Fn(&Value) -> bool) -> bool {
    packages(survey, root).iter().any(|package| is_it(&survey.document(&package.join(MANIFEST))))
}

/// An optional dependency is a feature too.
fn has_features(manifest: &Value) -> bool {
    let mut dependencies = dependency_tables(manifest).filter_map(Value::as_object).flatten();
    manifest["features"].is_object() || dependencies.any(|(_, it)| it["optional"] == true)
}

/// A lint's level goes to the compiler. Whether warnings fail the run is for us to judge.
fn with_levels_apart(flags: &[String]) -> Vec<String> {
    let start = flags.iter().position(|it| LINT_LEVELS.contains(&it.as_str()));
    let (own, levels) = flags.split_at(start.unwrap_or(flags.len()));
    let levels = levels.chunks(2).filter(|it| it.last().is_some_and(|lint| lint != "warnings"));
    let levels = Vec::from_iter(levels.flatten().cloned());
    [own, &words((!levels.is_empty()).then_some("--")), &levels].concat()
}

fn words<'a>(flags: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    flags.into_iter().map(String::from).collect()
}
