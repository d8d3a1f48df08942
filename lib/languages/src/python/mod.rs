//! Python.

mod mypy;
mod packages;
mod project;
mod shadows;
mod syntax;
mod virtualenv;

use lsphook_model::finding::{Finding, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::toolchain::{usual_checks, with_program};
use super::{Found, Language, Projects, USUAL};
use lsphook_tools::launch::Unavailable;
use lsphook_tools::project::Project;
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{CheckerSpec, read_text};
use lsphook_workspace::files::notebook::is_notebook;

pub static PYTHON: Language = Language {
    ids: &["python", "jupyter"],
    toolchain: Some("python"),
    toolchain_label: "interpreter",
    variables: &[
        "PYTHONPATH",
        "MYPYPATH",
        "VIRTUAL_ENV",
        "CONDA_*",
        "MAMBA_ROOT_PREFIX",
        "POETRY_*",
        "UV_PROJECT_ENVIRONMENT",
        "WORKON_HOME",
    ],
    drivers: &[("mypy", mypy::check)],
    projects: &Python,
    packages: Some(&Python),
    syntax: &Python,
    ..USUAL
};

struct Python;

impl Projects for Python {
    fn project(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        Ok(project::at(survey, project::root(survey, spec, anchor)))
    }

    fn check_project(&self, survey: &Survey, _: &CheckerSpec, root: &AbsPath) -> Project {
        project::for_check(survey, root)
    }

    fn planned(&self, survey: &Survey, spec: &CheckerSpec, steps: Vec<Step>) -> Vec<Found> {
        let mut found = Vec::new();
        for step in steps {
            let mut project = project::for_step(survey, &step).running(spec, step);
            if mypy::drives(spec) {
                mypy::choose_files(survey, &mut project);
            }
            found.push(with_program(survey, spec, project));
        }
        found
    }

    fn checks(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
        let mut found = usual_checks(survey, spec, anchor, |root| project::for_check(survey, root));
        for (_, project) in found.iter_mut().flatten().filter(|_| mypy::drives(spec)) {
            mypy::choose_files(survey, project);
        }
        found
    }

    fn is_landmark(&self, name: &str) -> bool {
        virtualenv::USUAL_FOLDERS.contains(&name)
    }

    fn caveat(&self, _: &Survey, file: &AbsPath) -> Option<String> {
        let reason = "a script's inline dependencies are not installed here, so its uses of them are not checked";
        has_inline_dependencies(&read_text(file).ok()?).then(|| reason.to_owned())
    }

    fn is_artefact(&self, file: &AbsPath, text: &Text, finding: &Finding) -> bool {
        if is_notebook(file) && is_fine_in_a_cell(finding) {
            return true;
        }
        let is_import = ["import ", "from "].iter().any(|start| finding.text.starts_with(start));
        let is_unresolved = finding.stage == Stage::Parse && finding.message.contains("resolve");
        is_import && is_unresolved && has_inline_dependencies(text.as_str())
    }

    /// With no type checker, ruff still finds syntax errors and undefined names.
    fn stands_in_for(&self, spec: &CheckerSpec) -> Option<&'static str> {
        (spec.name == "ruff").then_some("python")
    }
}

/// A server takes a notebook's code for a script, in which these would be mistakes.
fn is_fine_in_a_cell(Finding { code, message, text, .. }: &Finding) -> bool {
    let is_supplied = |name: &&str| ["display", "get_ipython", "In", "Out"].contains(name);
    let name = message.split(['"', '`']).nth(1).filter(is_supplied);
    let is_waiting =
        ["await ", "async "].iter().any(|word| text.contains(word)) && message.contains("function");
    ["reportUnusedExpression", "reportRedeclaration", "reportUnusedCallResult"]
        .contains(&code.as_str())
        || is_waiting
        || (name.is_some() && (message.contains("defined") || message.contains("find name")))
}

/// As PEP 723 has them.
fn has_inline_dependencies(text: &str) -> bool {
    let block = text.lines().skip_while(|line| *line != "# /// script");
    let mut block = block.take_while(|line| *line != "# ///");
    block.any(|line| line.contains("dependencies") && !line.contains("[]"))
}
