//! Go.

mod builds;
mod checks;
mod gopls;
mod project;
mod syntax;
mod tags;

use std::collections::{BTreeMap, BTreeSet};

use builds::Build;
use lsphook_model::finding::{Finding, Severity};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_tools::step::Step;
use serde_json::json;

use super::toolchain::{usual_checks, with_program};
use super::{Found, Language, Projects, USUAL};
use lsphook_tools::launch::Unavailable;
use lsphook_tools::project::Project;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

pub static GO: Language = Language {
    ids: &["go"],
    toolchain: Some("go"),
    strategies: &[("gopls", &gopls::Gopls)],
    variables: &[
        "GOFLAGS",
        "GOOS",
        "GOARCH",
        "GOROOT",
        "GOPATH",
        "GOBIN",
        "GOWORK",
        "GOEXPERIMENT",
        "GOMODCACHE",
        "CGO_ENABLED",
    ],
    drivers: &[("go build", checks::build), ("go vet", checks::vet)],
    build_of: Some(tags::flags_for),
    projects: &Go,
    syntax: &Go,
    ..USUAL
};

/// gopls gives this to what its analyzers find.
const ANALYZERS_CODE: &str = "default";

struct Go;

/// One run for each module, which makes all of CI's builds there.
fn by_module(survey: &Survey, spec: &CheckerSpec, steps: Vec<Step>) -> Vec<Project> {
    let mut modules: BTreeMap<AbsPath, (Step, BTreeSet<Build>)> = BTreeMap::new();
    for step in steps {
        let module = project::module_of(survey, &step.folder).unwrap_or(step.folder.clone());
        let build = Build::of_step(&step, &module);
        if spec.only_lints() && build.analyzers.is_none() {
            continue;
        }
        let (first, builds) = modules.entry(module).or_insert((step.clone(), BTreeSet::new()));
        builds.insert(build);
        if step.builds.len() > first.builds.len() {
            first.builds = step.builds;
        }
    }
    let mut projects = Vec::new();
    for (module, (mut step, builds)) in modules {
        step.arguments.clear();
        step.env.clear();
        let mut project = project::for_check(survey, spec, &module).running(spec, step);
        project.env.insert(builds::PLANNED, Some(json!(builds).to_string()));
        projects.push(project);
    }
    projects
}

impl Projects for Go {
    fn project(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        Ok(project::around(survey, spec, anchor))
    }

    fn check_project(&self, survey: &Survey, spec: &CheckerSpec, root: &AbsPath) -> Project {
        project::for_check(survey, spec, root)
    }

    fn planned(&self, survey: &Survey, spec: &CheckerSpec, steps: Vec<Step>) -> Vec<Found> {
        let mut projects = Vec::new();
        if spec.driver().is_some() {
            projects = by_module(survey, spec, steps);
        } else {
            for step in steps {
                projects.push(project::for_check(survey, spec, &step.folder).running(spec, step));
            }
        }
        for project in &mut projects {
            project::keep_caches_from_generators(project, survey);
        }
        projects.into_iter().map(|project| with_program(survey, spec, project)).collect()
    }

    /// The go command takes one module at a time.
    fn checks(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
        let Some(module) = project::module_of(survey, anchor) else { return Vec::new() };
        let mut found =
            usual_checks(survey, spec, &module, |_| project::for_check(survey, spec, &module));
        for (_, project) in found.iter_mut().flatten() {
            project.root = module.clone();
            project.arguments.push("./...".into());
        }
        found
    }

    /// gopls analyses only the packages that have an open file, so old warnings would come as new.
    /// `go vet` and the project's linters see every package. A module that is not downloaded is no
    /// error of the code's, and the compiler's check names it.
    fn is_artefact(&self, _: &AbsPath, _: &Text, finding: &Finding) -> bool {
        (finding.severity == Severity::Warning && finding.code == ANALYZERS_CODE)
            || builds::tells_of_missing_module(&finding.message)
    }

    fn line_above_plant<'a>(&self, text: &'a Text) -> Option<&'a str> {
        text.lines().find(|line| line.starts_with("package "))
    }
}
