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
use super::warnings::{self, ALL_WARNINGS, LEVELS, Setting};
use lsphook_tools::project::{Project, configuration, runs_of};
use lsphook_tools::scripts::{Invocation, mentions};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::ServerSpec;

type Variants = BTreeMap<Flags, Variant>;

#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Flags {
    of_cargo: Vec<String>,
    /// Each with its value.
    of_compiler: Vec<[String; 2]>,
}

impl Flags {
    /// A lint's level goes to the compiler. Whether warnings fail the run is for us to judge.
    fn new(mut of_cargo: Vec<String>) -> Self {
        let start = of_cargo.iter().position(|it| LEVELS.contains(&it.as_str()));
        let levels = of_cargo.split_off(start.unwrap_or(of_cargo.len()));
        let named = levels.as_chunks().0.iter().filter(|[_, lint]| lint != ALL_WARNINGS);
        Self { of_cargo, of_compiler: named.cloned().collect() }
    }

    fn has_any(&self, these: &[&str]) -> bool {
        self.of_cargo.iter().any(|it| these.contains(&it.as_str()))
    }

    fn with_all_targets(&self) -> Self {
        let of_cargo = [self.of_cargo.clone(), words([ALL_TARGETS])].concat();
        Self { of_cargo, of_compiler: self.of_compiler.clone() }
    }
}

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
    let is_clippy = !spec.invoked_as.is_empty();
    let variants = match is_clippy {
        true => lints(survey, spec, &plain.root),
        false => other_builds(survey, spec, &plain),
    };
    let project = |(flags, variant): (&Flags, &Variant)| {
        let (of_compiler, mut project) = (flags.of_compiler.as_flattened(), plain.clone());
        let separator = words((!of_compiler.is_empty()).then_some("--"));
        let all = [&flags.of_cargo, &separator, of_compiler].concat();
        if !is_clippy && !of_compiler.is_empty() {
            // `cargo check` passes no argument on.
            project.env.insert("RUSTFLAGS", Some(of_compiler.join(" ")));
        }
        Project {
            identity: json!(all),
            description: Some(all.join(" ")).filter(|it| !it.is_empty()),
            builder: Some("cargo in the background"),
            is_strict: variant.is_strict,
            arguments: if is_clippy { all } else { flags.of_cargo.clone() },
            reason: variant.reason.clone(),
            ..project
        }
    };
    let is_needed = |(flags, _): &(&Flags, _)| !variants.contains_key(&flags.with_all_targets());
    variants.iter().filter(is_needed).map(project).collect()
}

fn lints(survey: &Survey, spec: &ServerSpec, root: &AbsPath) -> Variants {
    let runs = runs_of(survey, spec, root).into_iter().filter(|run| !run.has("--target"));
    let runs = runs.filter_map(|run| as_made_in(root, survey, run));
    let (settings, mut variants) = (warnings::settings(survey, root), Variants::new());
    for run in runs {
        let own = Setting::read(&run.lead);
        let settings = || settings.iter().chain([&own]);
        let mut flags = Flags::new(run.flags(spec.taken_flags()));
        flags.of_compiler.splice(..0, settings().flat_map(|it| it.levels.clone()));
        let is_strict = run.is_strict(spec) || settings().any(|it| it.fails_on_warnings);
        add(&mut variants, flags, Variant { reason: run.reason(&survey.workspace), is_strict });
    }
    let is_configured = || {
        spec.chosen
            || configuration(survey, spec, root).is_some()
            || any_manifest(survey, root, |it| it.pointer("/lints/clippy").is_some())
    };
    if variants.is_empty() && is_configured() {
        // CI's `RUSTFLAGS` make no lint fatal if CI does not run Clippy.
        let variant = Variant { reason: "the project configures Clippy".into(), is_strict: false };
        variants.insert(Flags::new(words([WORKSPACE, ALL_TARGETS])), variant);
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
    let mut variants = with_named_levels(survey, root, runs.iter().any(builds_tests));
    for run in runs {
        let flags = Flags::new([run.flags(spec.taken_flags()), words(targets(&run))].concat());
        let chooses_features = flags.has_any(&ENABLING) || flags.has_any(&[NO_DEFAULTS]);
        if flags.has_any(&RELEASE) || (chooses_features && !flags.has_any(&[ALL_FEATURES])) {
            let reason = run.reason(&survey.workspace);
            add(&mut variants, flags, Variant { reason, is_strict: plain.is_strict });
        }
    }
    if needs_all {
        let flags = match plain.arguments.iter().any(|it| it == ALL_FEATURES) {
            true => words([WORKSPACE]),
            false => words([WORKSPACE, ALL_FEATURES, ALL_TARGETS]),
        };
        let reason = "the project has features, or members that are no default".into();
        variants.insert(Flags::new(flags), Variant { reason, is_strict: plain.is_strict });
    }
    variants
}

/// A build for each setting of `RUSTFLAGS` that names a lint, which may be one that is off without.
fn with_named_levels(survey: &Survey, root: &AbsPath, has_tests: bool) -> Variants {
    let variant = |Setting { fails_on_warnings, levels, cfgs }| {
        let of_cargo = words([WORKSPACE].into_iter().chain(has_tests.then_some(ALL_TARGETS)));
        let reason = "the project's scripts give lints their levels in RUSTFLAGS".into();
        let flags = Flags { of_cargo, of_compiler: [cfgs, levels].concat() };
        (flags, Variant { reason, is_strict: fails_on_warnings })
    };
    let settings = warnings::settings(survey, root).into_iter();
    settings.filter(|it| !it.levels.is_empty()).map(variant).collect()
}

/// Runs with the same flags are made once, and as strictly as any of them.
fn add(variants: &mut Variants, flags: Flags, variant: Variant) {
    let is_strict = variant.is_strict;
    variants.entry(flags).or_insert(variant).is_strict |= is_strict;
}

fn any_manifest(survey: &Survey, root: &AbsPath, is_it: impl Fn(&Value) -> bool) -> bool {
    packages(survey, root).iter().any(|package| is_it(&survey.document(&package.join(MANIFEST))))
}
