//! C and C++.

mod clangd;
mod cmake;
mod compiler;
mod project;
mod syntax;

use lsphook_model::path::AbsPath;
pub use syntax::is_header;

use super::{Found, Language, Projects};
use lsphook_tools::launch::Unavailable;
use lsphook_tools::project::Project;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

pub static C: Language = Language {
    ids: &["c", "cpp"],
    imported_endings: &["inc", "inl", "ipp", "tpp", "def", "m", "mm", "cu", "cuh"],
    toolchain: Some("c"),
    toolchain_label: "flags",
    strategies: &[("clangd", &clangd::Clangd)],
    variables: project::CALLER,
    drivers: &[("compiler", compiler::check), ("cmake", cmake::check)],
    build_of: None,
    projects: &Clang,
    syntax: &Clang,
};

struct Clang;

impl Projects for Clang {
    fn project(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        project::for_server(survey, spec, anchor)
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
}
