//! TypeScript and JavaScript, and the components of Vue, Svelte and Astro.

mod configs;
mod eslint;
mod native;
mod packages;
mod project;
mod syntax;
mod tsc;
mod tsserver;
mod uninstalled;
mod workers;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::toolchain::{usual_checks, with_program};
use super::{Found, Language, Projects, USUAL};
use lsphook_plan::Command;
use lsphook_tools::launch::Unavailable;
use lsphook_tools::programs;
use lsphook_tools::project::Project;
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

pub static TYPESCRIPT: Language = Language {
    ids: &[
        "typescript",
        "typescriptreact",
        "javascript",
        "javascriptreact",
        "vue",
        "svelte",
        "astro",
    ],
    imported_endings: &["json"],
    toolchain: Some("typescript"),
    strategies: &[
        (project::WRAPPED, &tsserver::Tsserver),
        (project::NATIVE, &native::NativeServer),
        ("eslint", &eslint::EslintServer),
    ],
    variables: &["NODE_PATH", "DENO_DIR"],
    drivers: &[("tsc", tsc::check), ("eslint command", eslint::check)],
    projects: &TypeScript,
    packages: Some(&TypeScript),
    syntax: &TypeScript,
    ..USUAL
};

const COMPONENT_ENDINGS: [&str; 3] = [".vue", ".svelte", ".astro"];
const MODULE_NOT_FOUND: &str = "2307";

struct TypeScript;

impl Projects for TypeScript {
    fn project(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        Ok(packages::project(survey, Project::marked(survey, spec, anchor).root))
    }

    fn server(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Found {
        if project::runs_typescript(spec) {
            return project::resolve(survey, spec, anchor);
        }
        let project = self.project(survey, spec, anchor)?;
        Ok((programs::find(survey, spec, &project.root, |_| true)?, project))
    }

    fn program(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        folder: &AbsPath,
    ) -> Result<AbsPath, Unavailable> {
        if project::has_strategy(spec, project::NATIVE) {
            return project::any_native_server(survey, spec, folder);
        }
        programs::find(survey, spec, folder, |_| true)
    }

    fn planned(&self, survey: &Survey, spec: &CheckerSpec, steps: Vec<Step>) -> Vec<Found> {
        let mut found = Vec::new();
        for mut step in steps {
            for build in &mut step.builds {
                build.sources.extend(packages::used_members(survey, &build.folder));
            }
            if tsc::drives(spec) {
                found.push(tsc::planned(survey, spec, step));
                continue;
            }
            let mut project = packages::project(survey, step.folder.clone()).running(spec, step);
            if !spec.single_file {
                project.reach = packages::used_members(survey, &project.root);
            }
            found.push(with_program(survey, spec, project));
        }
        found
    }

    fn writes_files(&self, survey: &Survey, command: &Command) -> bool {
        tsc::emits(survey, &survey.workspace.join(&command.folder), &command.words)
    }

    fn checks(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
        if tsc::drives(spec) {
            return tsc::configured(survey, spec, anchor);
        }
        usual_checks(survey, spec, anchor, |root| packages::project(survey, root.clone()))
    }

    fn is_landmark(&self, name: &str) -> bool {
        name == "node_modules"
    }

    fn caveat(&self, survey: &Survey, file: &AbsPath) -> Option<String> {
        packages::stale_build(survey, file)
    }

    /// Only a framework's own tools know its components.
    fn is_artefact(&self, file: &AbsPath, _: &Text, finding: &Finding) -> bool {
        let name = finding.message.split('\'').nth(1).unwrap_or_default();
        let is_there = || !name.starts_with('.') || file.join("..").join(name).exists();
        finding.code == MODULE_NOT_FOUND
            && COMPONENT_ENDINGS.iter().any(|ending| name.ends_with(ending))
            && is_there()
    }
}
