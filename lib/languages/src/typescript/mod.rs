//! TypeScript and JavaScript, and the components of Vue, Svelte and Astro.

mod configs;
mod packages;
mod project;
mod syntax;
mod tsc;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::toolchain::usual_checks;
use super::{Found, Language, Projects};
use lsphook_tools::launch::Unavailable;
use lsphook_tools::programs;
use lsphook_tools::project::{Project, runs_of};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{ServerSpec, Toolchain};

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
    toolchains: &[Toolchain::Typescript, Toolchain::TypescriptNative],
    variables: &["NODE_PATH", "DENO_DIR"],
    drivers: &[("tsc", tsc::check)],
    build_of: None,
    projects: &TypeScript,
    syntax: &TypeScript,
};

const COMPONENT_ENDINGS: [&str; 3] = [".vue", ".svelte", ".astro"];
const MODULE_NOT_FOUND: &str = "2307";

struct TypeScript;

impl Projects for TypeScript {
    fn project(
        &self,
        survey: &Survey,
        spec: &ServerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        let mut project = packages::project(survey, Project::marked(survey, spec, anchor).root);
        let runs = runs_of(survey, spec, &project.root);
        project.is_strict = runs.iter().any(|it| it.is_strict(spec));
        let paths = Vec::from_iter(runs.iter().map(|run| run.paths(&[])));
        // In a monorepo, each package may have a script for its own files.
        let are_all = packages::members(survey, &project.root).is_empty();
        if are_all && paths.iter().all(|it| it.iter().any(|path| path.is_dir())) {
            project.paths = paths.concat();
        }
        Ok(project)
    }

    fn server(&self, survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Found {
        if project::runs_typescript(spec) {
            return project::resolve(survey, spec, anchor);
        }
        let project = self.project(survey, spec, anchor)?;
        Ok((programs::find(survey, spec, &project.root, |_| true)?, project))
    }

    fn program(
        &self,
        survey: &Survey,
        spec: &ServerSpec,
        folder: &AbsPath,
    ) -> Result<AbsPath, Unavailable> {
        match spec.toolchain {
            Toolchain::TypescriptNative => project::any_native_server(survey, spec, folder),
            _ => programs::find(survey, spec, folder, |_| true),
        }
    }

    fn checks(&self, survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Vec<Found> {
        match spec.traits.as_ref().and_then(|traits| traits.driver.as_deref()) {
            Some("tsc") => tsc::projects(survey, spec, anchor),
            _ => usual_checks(survey, spec, anchor, |root| packages::project(survey, root.clone())),
        }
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
            && COMPONENT_ENDINGS.iter().any(|it| name.ends_with(it))
            && is_there()
    }
}
