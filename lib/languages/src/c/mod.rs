//! C and C++.

mod clangd;
mod compiler;
mod configure;
mod database;
mod make;
mod project;
mod recipe;
mod server;
mod syntax;

use std::path::Path;

use lsphook_model::path::AbsPath;
pub use syntax::is_header;

use super::{Found, Language, Projects};
use lsphook_tools::launch::Unavailable;
use lsphook_tools::project::Project;
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

pub static C: Language = Language {
    ids: &["c", "cpp"],
    imported_endings: &["inc", "inl", "ipp", "tpp", "def", "m", "mm", "cu", "cuh"],
    toolchain: Some("c"),
    toolchain_label: "flags",
    strategies: &[("clangd", &clangd::Clangd)],
    variables: project::CALLER,
    drivers: &[("compiler", compiler::check), ("configure", configure::check)],
    build_of: None,
    projects: &Clang,
    packages: None,
    syntax: &Clang,
};

struct Clang;

fn is_unit(file: &Path) -> bool {
    C.syntax.is_unit(file)
}

fn is_code(file: &Path) -> bool {
    Language::of_file(file).is(&C)
}

impl Projects for Clang {
    fn project(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        server::project(survey, spec, anchor)
    }

    fn planned(&self, survey: &Survey, spec: &CheckerSpec, steps: Vec<Step>) -> Vec<Found> {
        steps.into_iter().filter_map(|step| project::for_step(survey, spec, step)).collect()
    }

    fn checks(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
        Vec::from_iter(project::for_check(survey, spec, anchor))
    }

    fn is_landmark(&self, name: &str) -> bool {
        project::is_build_folder(name)
    }

    fn caveat(&self, survey: &Survey, file: &AbsPath) -> Option<String> {
        project::stale_flags(survey, file)
    }

    fn checks_by_unit(&self, spec: &CheckerSpec) -> bool {
        spec.driver() == Some("compiler")
    }
}
