//! Rust.

mod builds;
mod cargo;
mod commands;
mod defaults;
mod doc_tests;
mod messages;
mod project;
mod rust_analyzer;
mod standard_library;
mod syntax;
mod toolchains;
mod trial;
mod twins;

use anyhow::Result;
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;

use super::toolchain::with_program;
use super::{Found, Language, Projects, USUAL};
use lsphook_tools::launch::{Cause, Launch, Unavailable};
use lsphook_tools::project::Project;
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

pub static RUST: Language = Language {
    ids: &["rust"],
    toolchain: Some("rust"),
    strategies: &[("rust-analyzer", &rust_analyzer::RustAnalyzer)],
    variables: &["RUSTUP_*", "RUSTC", "*RUSTFLAGS", "CARGO_HOME", "CARGO_BUILD_TARGET"],
    drivers: &[("cargo", cargo::check), ("doc tests", doc_tests::check)],
    projects: &Rust,
    syntax: &Rust,
    ..USUAL
};

/// The tables of the build that answers with the edit, and of the other builds.
const SERVER: &str = "cargo";
const BUILDS: &str = "cargo-features";
const CLIPPY: &str = "clippy";
const RUSTDOC: &str = "rustdoc";

const SAFELY_FIXED: [&str; 5] =
    ["unused_imports", "unused_mut", "unused_parens", "unused_braces", "redundant_semicolons"];

struct Rust;

/// The builds of CI that can be made here.
fn planned_builds(survey: &Survey) -> Vec<Project> {
    let runs_of = |name: &str| -> Vec<Project> {
        let specs = survey.config.checks.iter().filter(|check| check.name == name);
        specs
            .flat_map(|spec| commands::planned(survey, spec, super::steps_of(survey, spec)))
            .flatten()
            .collect()
    };
    let builds = runs_of(BUILDS);
    if !builds.is_empty() {
        return builds;
    }
    // Clippy compiles too. What follows `--` is for Clippy alone.
    let mut lints = runs_of(CLIPPY);
    for run in &mut lints {
        run.arguments = run.arguments.iter().take_while(|word| *word != "--").cloned().collect();
        run.arguments.retain(|word| word != "--no-deps");
    }
    lints
}

fn formatting(survey: &Survey, spec: &CheckerSpec, mut step: Step) -> Found {
    if let Err(missing) = toolchains::choose(survey, &mut step, &[]) {
        return Err(Unavailable::new(Cause::Unsuited, spec, missing));
    }
    // What follows is rustfmt's.
    if spec.command[0] == "cargo" && !step.arguments.iter().any(|word| word == "--") {
        step.arguments.push("--".into());
    }
    let plain = Project {
        root: step.folder.clone(),
        outputs: None,
        ..project::around(survey, spec, &step.folder)?
    };
    with_program(survey, spec, plain.running(spec, step))
}

impl Projects for Rust {
    fn project(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        let mut project = project::around(survey, spec, anchor)?;
        if spec.as_command().is_none_or(|command| command.formats) {
            return Ok(project);
        }
        // The widest of CI's own builds answers with the edit, so that no code is compiled twice.
        let builds = planned_builds(survey);
        if let Some(widest) =
            commands::widest(builds.iter(), &project.root).filter(|_| spec.verified)
        {
            return Ok(Project { builder: None, ..widest.clone() });
        }
        project.arguments = defaults::with_the_edit(survey, &project.root);
        // A package that CI never builds is only advice, like any other file that it leaves out.
        project.is_advice =
            !builds.is_empty() && builds.iter().all(|build| build.root != project.root);
        Ok(project)
    }

    fn planned(&self, survey: &Survey, spec: &CheckerSpec, steps: Vec<Step>) -> Vec<Found> {
        if spec.as_command().is_some_and(|command| !command.mended_by.is_empty()) {
            return steps.into_iter().map(|step| formatting(survey, spec, step)).collect();
        }
        let mut runs = commands::planned(survey, spec, steps);
        let server =
            survey.config.servers.iter().find(|server| server.name == SERVER && server.verified);
        if spec.name == BUILDS && server.is_some() {
            let all: Vec<_> = runs.iter().flatten().cloned().collect();
            let answers_with_edit = |run: &Project| {
                commands::widest(all.iter(), &run.root)
                    .is_some_and(|widest| commands::is_same(widest, run))
            };
            runs.retain(|run| !run.as_ref().is_ok_and(answers_with_edit));
        }
        if spec.name == RUSTDOC {
            let builds = planned_builds(survey);
            for run in runs.iter_mut().flatten() {
                if builds.iter().any(|build| commands::compiles_the_same(build, run)) {
                    run.env.insert(twins::IS_COMPILED, Some("1".into()));
                }
            }
        }
        runs.into_iter().map(|run| with_program(survey, spec, run?)).collect()
    }

    fn checks(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
        let plain = project::around(survey, spec, anchor).ok();
        let project = plain.and_then(|plain| defaults::check(survey, spec, plain));
        Vec::from_iter(project.map(|project| with_program(survey, spec, project)))
    }

    fn plant(
        &self,
        launch: &Launch,
        folder: &AbsPath,
        text: &str,
    ) -> Option<Result<(Launch, AbsPath)>> {
        Some(trial::throwaway(launch, folder.clone(), text))
    }

    fn manifest_fault(&self, launch: &Launch) -> Option<String> {
        trial::manifest_fault(launch)
    }

    fn has_safe_fix(&self, finding: &Finding) -> bool {
        SAFELY_FIXED.contains(&finding.code.as_str())
    }
}
