//! Go.

mod checks;
mod project;
mod syntax;
mod tags;
mod targets;
mod ways;

use anyhow::Result;
use lsphook_model::finding::{Finding, Severity};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::toolchain::usual_checks;
use super::{Found, Language, Projects, USUAL};
use lsphook_tools::launch::{Launch, Unavailable};
use lsphook_tools::project::Project;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{ServerSpec, Toolchain};

pub static GO: Language = Language {
    ids: &["go"],
    toolchains: &[Toolchain::Go],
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

impl Projects for Go {
    fn project(
        &self,
        survey: &Survey,
        spec: &ServerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        Ok(project::around(survey, spec, anchor))
    }

    /// The go command takes one module at a time.
    fn checks(&self, survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Vec<Found> {
        let Some(module) = survey.upwards(anchor).find(|folder| survey.has(folder, "go.mod"))
        else {
            return Vec::new();
        };
        let mut found =
            usual_checks(survey, spec, &module, |_| project::for_check(survey, spec, &module));
        found.iter_mut().flatten().for_each(|(_, project)| project.root = module.clone());
        found
    }

    /// gopls analyses only the packages that have an open file, so old warnings would come as new.
    /// `go vet` and the project's linters see every package.
    fn is_artefact(&self, _: &AbsPath, _: &Text, finding: &Finding) -> bool {
        finding.severity == Severity::Warning && finding.code == ANALYZERS_CODE
    }

    fn fetch(&self, launch: &Launch) -> Result<()> {
        project::fetch(launch)
    }
}
