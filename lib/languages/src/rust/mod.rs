//! Rust.

mod builds;
mod cargo;
mod features;
mod fetch;
mod messages;
mod project;
mod runs;
mod syntax;
mod trial;
mod variants;
mod warnings;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::{Found, Language, Projects, USUAL};
use lsphook_tools::launch::{Launch, Unavailable};
use lsphook_tools::programs;
use lsphook_tools::project::Project;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{ServerSpec, Toolchain};

pub static RUST: Language = Language {
    ids: &["rust"],
    toolchains: &[Toolchain::Cargo],
    variables: &["RUSTUP_*", "RUSTC", "*RUSTFLAGS", "CARGO_HOME", "CARGO_BUILD_TARGET"],
    drivers: &[("cargo", cargo::check)],
    projects: &Rust,
    syntax: &Rust,
    ..USUAL
};

struct Rust;

impl Projects for Rust {
    fn project(
        &self,
        survey: &Survey,
        spec: &ServerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        project::around(survey, spec, anchor)
    }

    fn checks(&self, survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Vec<Found> {
        let with_program = |project: Project| {
            Ok((programs::find(survey, spec, &project.root, |_| true)?, project))
        };
        variants::of(survey, spec, anchor).into_iter().map(with_program).collect()
    }

    fn fetch(&self, launch: &Launch) -> Result<()> {
        fetch::dependencies(launch).and(fetch::standard_library(launch))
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
}
