//! A Python file's root is where the project's own checker would be run for it.

use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::IS_WINDOWS;
use serde_json::{Value, json};

use super::shadows::hides_library;
use super::virtualenv::{self, Virtualenv};
use lsphook_tools::programs;
use lsphook_tools::project::{Project, expand_members, marked, path_dependencies};
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

const CHECKER_FILES: &[&str] = &["pyrightconfig.json", "ty.toml", "pyrefly.toml"];
const CHECKER_TABLES: &[&str] = &["pyright", "basedpyright", "ty", "pyrefly"];
const PACKAGE_FOLDERS: &[&str] = &["src", "python"];
const PACKAGE_FILES: &[&str] = &["setup.py", "Pipfile"];
/// These may list requirements of their own, but import from the project around them.
const SIDE_FOLDERS: &[&str] = &["test", "tests", "doc", "docs", "requirements"];

/// The folders with a user's own settings for Python's tools.
const SETTINGS: &[&str] = &["mypy", "ruff", "ty"];

pub(super) fn for_check(survey: &Survey, root: &AbsPath) -> Project {
    let mut project = at(survey, root.clone());
    // A private copy must find its own files before those that an editable install leads to.
    let inside = project.reach.iter().filter(|folder| folder.starts_with(&survey.workspace));
    let callers = survey.environment.get("PYTHONPATH").map(str::to_owned);
    let folders = Vec::from_iter(callers.into_iter().chain(inside.map(AbsPath::to_string)));
    project.env.insert(
        "PYTHONPATH",
        Some(folders.join(if IS_WINDOWS { ";" } else { ":" })).filter(|list| !list.is_empty()),
    );
    project
}

/// A command with an environment of its own sees none of the project's packages.
pub(super) fn for_step(survey: &Survey, step: &Step) -> Project {
    let mut project = for_check(survey, &step.folder);
    if let Some(programs) = &step.command.programs {
        let python = programs.join("python");
        project.linked.push(python.canonical().join("../.."));
        project.variables.extend([("python", json!(python)), ("environment_python", Value::Null)]);
        project.env.insert("VIRTUAL_ENV", programs.parent().map(|prefix| prefix.to_string()));
        project.env.extend([("CONDA_PREFIX", None), ("PYTHONPATH", None)]);
    }
    if let Some(given) = step.env.get("PYTHONPATH") {
        let own = project.env.remove("PYTHONPATH").flatten();
        project
            .env
            .insert("PYTHONPATH", Some(own.map_or(given.clone(), |own| format!("{given}:{own}"))));
    }
    project
}

pub(super) fn at(survey: &Survey, root: AbsPath) -> Project {
    let own = survey.upwards(&root).find_map(|folder| virtualenv::of_project(survey, &folder));
    let mut project = match own {
        Some(_) => Project::at(root.clone(), &["PYTHONPATH"]),
        None => Project::at(root.clone(), &["PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX"]),
    };
    let is_users = |python: &AbsPath| !programs::is_projects(survey, python);
    // On Windows, `python3` is mostly a stub that opens the Microsoft Store.
    let names = if IS_WINDOWS { ["python", "python3"] } else { ["python3", "python"] };
    let users = names.iter().find_map(|name| programs::on_path(survey, name).find(is_users));
    project.identity = json!(users);

    let mut paths = source_folders(survey, &root);
    let environment = own.clone().or_else(|| virtualenv::of_caller(survey));
    let packages = environment
        .as_ref()
        .map(|environment| environment.package_folders(survey))
        .unwrap_or_default();
    let is_withheld = |virtualenv: &Virtualenv| {
        survey.config.restricted && (own.is_some() || survey.is_in_workspace(&virtualenv.prefix))
    };
    project.env.extend([("VIRTUAL_ENV", None), ("CONDA_PREFIX", None)]);
    project.reach = paths
        .iter()
        .cloned()
        .chain(packages.iter().flat_map(|folder| virtualenv::editable(survey, folder)))
        .collect();
    project.linked.extend(environment.iter().flat_map(|environment| {
        [environment.prefix.clone(), environment.python().canonical().join("../..")]
    }));
    let settings = survey.folder_of("XDG_CONFIG_HOME", ".config");
    project
        .readable
        .extend(settings.iter().flat_map(|folder| SETTINGS.iter().map(|name| folder.join(name))));
    let callers = std::env::split_paths(survey.environment.get("PYTHONPATH").unwrap_or_default());
    project
        .readable
        .extend(callers.filter_map(AbsPath::new).filter(|folder| survey.may_crawl(folder)));
    let installed = environment
        .as_ref()
        .filter(|environment| !is_withheld(environment))
        .map(Virtualenv::python);
    let python = match environment {
        // Reading its packages runs nothing.
        Some(environment) if is_withheld(&environment) => {
            paths.extend(packages.iter().cloned());
            users
        }
        Some(environment) => {
            project.env.insert(environment.variable(), Some(environment.prefix.to_string()));
            project.path = Some(environment.programs());
            project.revision = json!(survey.watch(&environment.prefix.join("pyvenv.cfg")));
            Some(environment.python())
        }
        None => users,
    };
    // Servers look for the project's packages in these only if they are there at the start.
    let holds_packages =
        |name: &&str| survey.has(&root, name) && !survey.has(&root.join(name), "__init__.py");
    let layout: Vec<_> = PACKAGE_FOLDERS.iter().copied().filter(holds_packages).collect();
    project.revision = json!([project.revision, layout]);
    project.description = python.as_ref().map(AbsPath::to_string);
    project.dependencies = packages;

    let may_crawl = survey.may_crawl(&root);
    project.variables.extend([
        ("python", json!(python)),
        ("environment_python", json!(installed)),
        ("python_paths", if paths.is_empty() { Value::Null } else { json!(paths) }),
        ("stub_path", json!(hides_library(survey, &root).then_some(&root))),
        ("diagnostic_mode", json!(if may_crawl { "workspace" } else { "openFilesOnly" })),
        ("uncrawled", if may_crawl { Value::Null } else { json!([root.join("*/**")]) }),
    ]);
    project
}

pub(super) fn root(survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> AbsPath {
    // A module that happens to be called `setup.py` marks nothing.
    let is_importable = |folder: &AbsPath| survey.has(folder, "__init__.py");
    let mut package = None;
    for folder in survey.upwards(anchor).filter(|folder| survey.may_crawl(folder)) {
        let manifest = survey.document(&folder.join("pyproject.toml"));
        let tool = &manifest["tool"];
        let has_checker = CHECKER_FILES.iter().any(|name| survey.has(&folder, name))
            || CHECKER_TABLES.iter().any(|name| tool.get(name).is_some());
        let takes_in = |package| members(&folder, &manifest).contains(package);
        if has_checker || package.as_ref().is_some_and(takes_in) {
            return folder;
        }
        if virtualenv::of_project(survey, &folder).is_some() {
            return package.unwrap_or(folder);
        }
        let is_package = ["project", "build-system"].iter().any(|key| manifest.get(key).is_some())
            || tool.get("poetry").is_some()
            || manifest.is_null() && survey.has(&folder, "pyproject.toml")
            || PACKAGE_FILES.iter().any(|name| survey.has(&folder, name))
                && !is_importable(&folder);
        if is_package {
            package.get_or_insert(folder);
        }
    }
    let is_side = |folder: &AbsPath| SIDE_FOLDERS.iter().any(|name| folder.ends_with(name));
    let hinted = marked(survey, spec, anchor).filter(|folder| survey.may_crawl(folder));
    package
        .or_else(|| hinted.filter(|folder| !is_importable(folder) && !is_side(folder)).last())
        .unwrap_or_else(|| survey.default_root(anchor))
}

fn members(root: &AbsPath, manifest: &Value) -> Vec<AbsPath> {
    let workspace = &manifest["tool"]["uv"]["workspace"];
    let excluded = expand_members(root, &workspace["exclude"]);
    let mut members = expand_members(root, &workspace["members"]);
    members.retain(|member| !excluded.contains(member));
    members
}

/// Where the packages that the project declares as its own lie, installed yet or not.
fn source_folders(survey: &Survey, root: &AbsPath) -> Vec<AbsPath> {
    let manifest = survey.document(&root.join("pyproject.toml"));
    let mut packages = members(root, &manifest);
    // A member with its own checker configuration is a root, but still has its siblings.
    for above in survey.upwards(root).skip(1) {
        let siblings = members(&above, &survey.document(&above.join("pyproject.toml")));
        if siblings.contains(root) {
            packages.extend(siblings);
        }
    }
    packages.extend(path_dependencies(root, &manifest["tool"]["uv"]["sources"]));
    packages.extend(path_dependencies(root, &manifest["tool"]["poetry"]["dependencies"]));
    packages.retain(|package| package != root && package.is_dir());
    let sources =
        |package: AbsPath| Some(package.join("src")).filter(|src| src.is_dir()).unwrap_or(package);
    packages.into_iter().map(sources).collect()
}
