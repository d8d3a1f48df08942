//! The ways in which cargo builds a workspace. One answers with the edit, and the checks make the
//! others: other features, release builds, the members that are no default, and Clippy's lints.

use std::collections::BTreeMap;

use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::features::{self, ENABLING};
use super::project::{MANIFEST, around, packages};
use super::runs::{
    ALL_FEATURES, ALL_TARGETS, NO_DEFAULTS, RELEASE, UNIT_TESTS, WORKSPACE, as_made_in, builds,
    builds_tests, words,
};
use super::warnings;
use crate::config::ServerSpec;
use crate::tools::project::{Project, configuration, runs_of};
use crate::tools::scripts::{Invocation, mentions};
use crate::tools::survey::Survey;

const LINT_LEVELS: [&str; 7] = ["-A", "-W", "-D", "--allow", "--warn", "--deny", "--forbid"];

/// By their flags.
type Variants = BTreeMap<Vec<String>, Variant>;

struct Variant {
    reason: String,
    is_strict: bool,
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
    let variants = match spec.invoked_as.is_empty() {
        false => lints(survey, spec, &plain),
        true => other_builds(survey, spec, &plain),
    };
    let is_covered =
        |flags: &[String]| variants.contains_key(&[flags, &words([ALL_TARGETS])].concat());
    let project = |(flags, variant): (&Vec<String>, &Variant)| {
        let arguments = with_levels_apart(flags);
        Project {
            identity: json!(arguments),
            description: Some(arguments.join(" ")).filter(|it| !it.is_empty()),
            builder: Some("cargo in the background"),
            is_strict: variant.is_strict,
            arguments,
            reason: variant.reason.clone(),
            ..plain.clone()
        }
    };
    variants.iter().filter(|(flags, _)| !is_covered(flags)).map(project).collect()
}

fn lints(survey: &Survey, spec: &ServerSpec, plain: &Project) -> Variants {
    let root = &plain.root;
    let runs = runs_of(survey, spec, root).into_iter().filter(|run| !run.has("--target"));
    let runs = runs.filter_map(|run| as_made_in(root, survey, run));
    let mut variants = scripted(survey, spec, plain, runs.collect(), |_| None);
    let is_configured = || {
        spec.chosen
            || configuration(survey, spec, root).is_some()
            || any_manifest(survey, root, |it| it.pointer("/lints/clippy").is_some())
    };
    if variants.is_empty() && is_configured() {
        // CI's `RUSTFLAGS` make no lint fatal if CI does not run Clippy.
        let variant = Variant { reason: "the project configures Clippy".into(), is_strict: false };
        variants.insert(words([WORKSPACE, ALL_TARGETS]), variant);
    }
    variants
}

fn other_builds(survey: &Survey, spec: &ServerSpec, plain: &Project) -> Variants {
    let (root, runs) = (&plain.root, builds(survey, &plain.root));
    // Features can exclude each other. Where CI builds each and never all, they may.
    let needs_all = plain.arguments.is_empty()
        || features::has_unbuilt(survey, root, &runs)
        || (any_manifest(survey, root, features::has_any)
            && (runs.iter().any(|it| it.has(ALL_FEATURES))
                || mentions(survey, root, ALL_FEATURES)));

    // Tests often need the default features, and CI then builds only the library without them.
    let targets = |run: &Invocation| match builds_tests(run) {
        true => Some(ALL_TARGETS),
        false => run.arguments.iter().any(|it| it == UNIT_TESTS).then_some(UNIT_TESTS),
    };
    let mut variants = scripted(survey, spec, plain, runs, targets);
    let has = |flags: &[String], these: &[&str]| flags.iter().any(|it| these.contains(&&**it));
    variants.retain(|flags, _| {
        let chooses_features = has(flags, &ENABLING) || has(flags, &[NO_DEFAULTS]);
        has(flags, &RELEASE) || (chooses_features && !has(flags, &[ALL_FEATURES]))
    });
    if needs_all {
        let flags = match has(&plain.arguments, &[ALL_FEATURES]) {
            true => words([WORKSPACE]),
            false => words([WORKSPACE, ALL_FEATURES, ALL_TARGETS]),
        };
        let reason = "the project has features, or members that are no default".into();
        variants.insert(flags, Variant { reason, is_strict: plain.is_strict });
    }
    variants
}

/// One variant for each set of flags among these runs.
fn scripted(
    survey: &Survey,
    spec: &ServerSpec,
    plain: &Project,
    runs: Vec<Invocation>,
    implied_flag: impl Fn(&Invocation) -> Option<&'static str>,
) -> Variants {
    let mut variants = Variants::new();
    for run in runs {
        let flags = [run.flags(spec.taken_flags()), words(implied_flag(&run))].concat();
        let variant = Variant { reason: run.reason(&survey.workspace), is_strict: plain.is_strict };
        variants.entry(flags).or_insert(variant).is_strict |=
            run.is_strict(spec) || warnings::fail(&run);
    }
    variants
}

fn any_manifest(survey: &Survey, root: &AbsPath, is_it: impl Fn(&Value) -> bool) -> bool {
    packages(survey, root).iter().any(|package| is_it(&survey.document(&package.join(MANIFEST))))
}

/// A lint's level goes to the compiler. Whether warnings fail the run is for us to judge.
fn with_levels_apart(flags: &[String]) -> Vec<String> {
    let start = flags.iter().position(|it| LINT_LEVELS.contains(&it.as_str()));
    let (own, levels) = flags.split_at(start.unwrap_or(flags.len()));
    let levels = levels.chunks(2).filter(|it| it.last().is_some_and(|lint| lint != "warnings"));
    let levels = Vec::from_iter(levels.flatten().cloned());
    [own, &words((!levels.is_empty()).then_some("--")), &levels].concat()
}
