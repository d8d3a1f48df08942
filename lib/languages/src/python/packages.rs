//! The modules of the distributions that a project requires, and that its interpreter lacks.

use std::collections::BTreeSet;

use lsphook_model::finding::{Finding, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_tools::probe;
use lsphook_tools::project::{Project, Uninstalled};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{CheckerSpec, read_text, wildcard};
use serde_json::{Value, json};

use super::Python;
use super::syntax::is_in_standard_library;
use crate::uninstalled::Packages;

/// Modules whose names cannot be told from those of their distributions.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("attrs", "attr"),
    ("beautifulsoup4", "bs4"),
    ("djangorestframework", "rest_framework"),
    ("grpcio", "grpc"),
    ("opencv_python", "cv2"),
    ("pillow", "pil"),
    ("protobuf", "google"),
    ("scikit_image", "skimage"),
    ("scikit_learn", "sklearn"),
];

/// What checkers say of values whose types they do not know.
const UNTYPED_CODES: &[&str] = &[
    "no-any-*",
    "reportAny",
    "reportMissingModuleSource",
    "reportUnknown*",
    "reportUnnecessaryTypeIgnoreComment",
    "reportUntyped*",
    "untyped-decorator",
    "unused-*ignore*",
];
const UNTYPED_MESSAGES: &[&str] = &["*has type \"Any\"*", "Untyped decorator*"];

/// pylint's, which come in no stage of their own.
const IMPORT_CODES: &[&str] = &["E0401", "import-error"];

const ASK_FOR_SITES: &str =
    "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')";

impl Packages for Python {
    fn uninstalled(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        project: &Project,
    ) -> Vec<Uninstalled> {
        // Such an environment is CI's own, with all that CI installs.
        if project.step.as_ref().is_some_and(|step| step.command.programs.is_some()) {
            return Vec::new();
        }
        let folders = survey.upwards(&project.root);
        let required: BTreeSet<_> = folders.flat_map(|folder| required(survey, &folder)).collect();
        if required.is_empty() {
            return Vec::new();
        }
        let Some(sites) = sites(survey, spec, project) else { return Vec::new() };
        let own = [project.root.clone(), project.root.join("src")];
        let mut present = BTreeSet::new();
        for folder in sites.iter().chain(&own).chain(&project.reach) {
            // A module's own name, or its distribution's in `name-1.0.dist-info`.
            let stem = |name: &String| name.split(['.', '-']).next().map(str::to_lowercase);
            present.extend(survey.listing(folder).iter().filter_map(stem));
        }
        let mut names = BTreeSet::new();
        for name in required.difference(&present) {
            // A module whose stubs are lacking has no types, though it may be there itself.
            match name.strip_prefix("types_").or(name.strip_suffix("_stubs")) {
                Some(stubbed) => names.extend(module_names(stubbed)),
                None => names.extend(
                    module_names(name).into_iter().filter(|module| !present.contains(module)),
                ),
            }
        }
        names.retain(|name| !is_in_standard_library(name));
        vec![Uninstalled { folder: project.root.clone(), names }]
    }

    fn used_in<'a>(&self, packages: &'a BTreeSet<String>, text: &Text) -> Vec<&'a String> {
        text.lines().filter_map(|line| packages.get(&imported_by(line)?)).collect()
    }

    fn may_come_of_lacking(&self, package: &str, line: &str, finding: &Finding) -> bool {
        let is_of_import = finding.stage == Stage::Parse || IMPORT_CODES.contains(&&*finding.code);
        let names_it = finding.message.to_lowercase().contains(package);
        (is_of_import && names_it && imported_by(line).is_some_and(|module| module == package))
            || UNTYPED_CODES.iter().any(|code| wildcard(code, &finding.code))
            || UNTYPED_MESSAGES.iter().any(|message| wildcard(message, &finding.message))
    }
}

/// The top module of the first import on a line, in lower case.
fn imported_by(line: &str) -> Option<String> {
    let line = line.trim_start();
    let modules = line.strip_prefix("import ").or_else(|| line.strip_prefix("from "))?;
    modules.split(['.', ' ', ',', '\r']).next().map(str::to_lowercase)
}

/// The folders of installed packages. With no environment, only the interpreter knows them.
fn sites(survey: &Survey, spec: &CheckerSpec, project: &Project) -> Option<Vec<AbsPath>> {
    if !project.dependencies.is_empty() {
        return Some(project.dependencies.clone());
    }
    let python = AbsPath::new(project.variables.get("python")?.as_str()?)?;
    let ask = || {
        // A project's files tell a version manager what to run.
        let folder = &survey.workspace.join(if survey.config.restricted { "/" } else { "" });
        let args = ["-I", "-c", ASK_FOR_SITES].map(str::to_owned);
        match probe::run(survey, spec, &python, &args, folder) {
            Ok(Some((status, output))) if status.success() => json!(output),
            _ => Value::Null,
        }
    };
    Some(survey.remember(&python, ask).as_str()?.lines().filter_map(AbsPath::new).collect())
}

/// The distributions that a folder's manifests require, as their folders are spelled.
fn required(survey: &Survey, folder: &AbsPath) -> Vec<String> {
    let manifest = survey.document(&folder.join("pyproject.toml"));
    let (project, poetry) = (&manifest["project"], &manifest["tool"]["poetry"]);
    let values = |table: &Value| {
        Vec::from_iter(table.as_object().into_iter().flatten().map(|(_, value)| value.clone()))
    };
    let mut lists =
        vec![project["dependencies"].clone(), manifest["tool"]["uv"]["dev-dependencies"].clone()];
    lists.extend(values(&project["optional-dependencies"]));
    lists.extend(values(&manifest["dependency-groups"]));
    let mut lines = Vec::new();
    for list in lists.iter().filter_map(Value::as_array) {
        lines.extend(list.iter().filter_map(Value::as_str).map(str::to_owned));
    }

    let mut tables = vec![poetry["dependencies"].clone(), poetry["dev-dependencies"].clone()];
    tables.extend(values(&poetry["group"]).iter().map(|group| group["dependencies"].clone()));
    for table in tables.iter().filter_map(Value::as_object) {
        lines.extend(table.keys().cloned());
    }

    for file in requirement_files(survey, folder) {
        let text = survey.remember(&file, || json!(read_text(&file).ok()));
        lines.extend(text.as_str().unwrap_or_default().lines().map(str::to_owned));
    }
    lines.iter().filter_map(|line| distribution(line)).collect()
}

fn requirement_files(survey: &Survey, folder: &AbsPath) -> Vec<AbsPath> {
    let is_list = |name: &&String| name.ends_with(".txt") || name.ends_with(".in");
    let mut files = Vec::new();
    for name in survey.listing(folder).iter().filter(is_list) {
        if name.contains("requirements") {
            files.push(folder.join(name));
        }
    }
    if survey.has(folder, "requirements") {
        let own = folder.join("requirements");
        files.extend(survey.listing(&own).iter().filter(is_list).map(|name| own.join(name)));
    }
    files
}

/// `None` for a requirement with a marker, which CI may not install either.
fn distribution(requirement: &str) -> Option<String> {
    let is_in_name = |letter: &char| letter.is_ascii_alphanumeric() || "-_.".contains(*letter);
    let name: String = requirement.trim_start().chars().take_while(is_in_name).collect();
    let is_plain = name.starts_with(char::is_alphanumeric) && !requirement.contains(';');
    is_plain.then(|| name.to_lowercase().replace(['-', '.'], "_"))
}

/// What a distribution's module may be called, as `yaml` is for PyYAML and `ruamel` for ruamel.yaml.
fn module_names(distribution: &str) -> Vec<String> {
    let mut names = vec![distribution];
    names.extend(distribution.split('_').next());
    names.extend(["python_", "py"].iter().find_map(|start| distribution.strip_prefix(start)));
    let other = OTHER_NAMES.iter().find(|(name, _)| distribution.starts_with(name));
    names.extend(other.map(|(_, module)| *module));
    names.into_iter().map(str::to_owned).collect()
}
