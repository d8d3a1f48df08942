//! Go.

mod checks;
mod project;
mod tags;
mod targets;
mod ways;

use std::path::Path;

use anyhow::Result;
use lsphook_model::finding::{Finding, Severity};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::toolchain::usual_checks;
use super::{Found, Language, Projects, Syntax, USUAL};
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

impl Syntax for Go {
    fn has_imports(&self) -> bool {
        true
    }

    /// A file sees all of its own folder. Another package goes by the last part of its path.
    fn imported(&self, file: &AbsPath, text: &str) -> Vec<String> {
        let head = text.lines().take_while(|line| {
            !["func ", "type ", "var ", "const "].iter().any(|it| line.starts_with(it))
        });
        let paths = head.filter_map(|line| line.split('"').nth(1));
        let names =
            paths.filter_map(|path| path.rsplit('/').next()).map(|name| format!("go:{name}"));
        names.chain([format!("go:{}", file.join(".."))]).collect()
    }

    fn provided(&self, file: &AbsPath) -> Vec<String> {
        let folder = file.join("..");
        vec![format!("go:{folder}"), format!("go:{}", self.module_name(file))]
    }

    /// The package at a module's top goes by the module's name.
    fn aliases(&self, file: &AbsPath, text: &str) -> Vec<(String, String)> {
        let name = text.lines().find_map(|line| line.strip_prefix("package "));
        Vec::from_iter(
            name.map(|name| (format!("go:{}", file.join("..")), format!("go:{}", name.trim()))),
        )
    }

    fn module_name(&self, file: &Path) -> String {
        file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
    }

    fn absent_text(&self) -> &'static str {
        "//go:build ignore\n\npackage ignore\n"
    }

    fn is_directive(&self, line: &str) -> bool {
        line.starts_with("//go:") || line.starts_with("// +build")
    }

    fn states_result(&self, _: &str) -> bool {
        true
    }

    fn without_receiver<'a>(&self, code: &'a str) -> &'a str {
        code.strip_prefix("func (")
            .and_then(|rest| rest.split_once(')'))
            .map_or(code, |(_, rest)| rest)
    }
}
