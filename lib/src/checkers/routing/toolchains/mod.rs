//! Each ecosystem's own idea of a project: its root and what it is built with. A root never lies
//! above the workspace.

mod cargo;
mod clang;
mod go;
mod python;
mod typescript;
mod virtualenv;

use std::collections::BTreeMap;
use std::sync::Arc;

use globset::Glob;
use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::disk::{Survey, list};
use super::{Unavailable, programs};
use crate::config::{ServerSpec, Toolchain};

/// For a server of which nothing more is known.
const ANY_TOOLCHAIN: &[&str] = &[
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYTHONPATH",
    "JAVA_HOME",
    "GEM_HOME",
    "BUNDLE_GEMFILE",
    "NODE_PATH",
    "DOTNET_ROOT",
    "OPAM_SWITCH_PREFIX",
    "RUSTUP_TOOLCHAIN",
];

pub(super) struct Project {
    pub root: AbsPath,
    /// For `${name}` in the server's description. Null for one with no value here.
    pub variables: BTreeMap<&'static str, Value>,
    /// `None` removes the caller's.
    pub env: BTreeMap<&'static str, Option<String>>,
    /// Goes first on the server's PATH.
    pub path: Option<AbsPath>,
    /// Callers who differ in these cannot share a server.
    pub caller_variables: &'static [&'static str],
    /// Anything else that keeps servers apart.
    pub identity: Value,
    /// Anything else that outdates a running server.
    pub revision: Value,
    pub dependencies: Vec<AbsPath>,
    pub description: Option<String>,
}

impl Project {
    fn at(root: AbsPath, caller_variables: &'static [&'static str]) -> Self {
        Self {
            root,
            caller_variables,
            variables: BTreeMap::new(),
            env: BTreeMap::new(),
            path: None,
            identity: Value::Null,
            revision: Value::Null,
            dependencies: Vec::new(),
            description: None,
        }
    }
}

/// The server's program, and the project around `anchor`.
pub(super) fn resolve(
    survey: &Survey,
    spec: &ServerSpec,
    anchor: &AbsPath,
) -> Result<(AbsPath, Project), Unavailable> {
    let project = match spec.toolchain {
        Toolchain::Typescript | Toolchain::TypescriptNative => {
            return typescript::resolve(survey, spec, anchor);
        }
        Toolchain::Python => Ok(python::project(survey, spec, anchor)),
        Toolchain::Cargo => cargo::project(survey, spec, anchor),
        Toolchain::Go => Ok(go::project(survey, anchor)),
        Toolchain::Clang => clang::project(survey, spec, anchor),
        Toolchain::None => {
            let root = marked(survey, spec, anchor).next();
            Ok(Project::at(root.unwrap_or_else(|| survey.default_root(anchor)), ANY_TOOLCHAIN))
        }
    };
    // A missing program is the first thing to mend.
    let root = project.as_ref().map_or(anchor, |project| &project.root);
    Ok((programs::find(survey, spec, root, |_| true)?, project?))
}

/// The server's program, whether or not a project here has a use for it.
pub(super) fn program(
    survey: &Survey,
    spec: &ServerSpec,
    folder: &AbsPath,
) -> Result<AbsPath, Unavailable> {
    match spec.toolchain {
        Toolchain::TypescriptNative => typescript::any_native_server(survey, spec, folder),
        _ => programs::find(survey, spec, folder, |_| true),
    }
}

/// Whether files below this folder may be routed otherwise than those beside it.
pub(super) fn is_landmark(servers: &[Arc<ServerSpec>], folder: &AbsPath) -> bool {
    let listing = list(folder);
    servers.iter().any(|server| {
        let is_telling = |name: &String| match server.toolchain {
            Toolchain::Python => virtualenv::USUAL_FOLDERS.contains(&name.as_str()),
            Toolchain::Typescript | Toolchain::TypescriptNative => name == "node_modules",
            Toolchain::Clang => clang::is_build_folder(name),
            Toolchain::Cargo | Toolchain::Go | Toolchain::None => false,
        };
        server.manifests.found_in(folder, &listing) || listing.iter().any(is_telling)
    })
}

/// The folders with one of the server's root markers, the nearest first.
fn marked(survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> impl Iterator<Item = AbsPath> {
    survey.upwards(anchor).filter(|folder| spec.markers.found_in(folder, &survey.listing(folder)))
}

/// The folders that a manifest's list of members, such as `["crates/*"]`, names.
fn expand_members(root: &AbsPath, patterns: &Value) -> Vec<AbsPath> {
    let step = |folders: Vec<AbsPath>, part: &str| -> Vec<AbsPath> {
        let glob = part.contains(['*', '?', '[']).then(|| Glob::new(part).ok()).flatten();
        let Some(glob) = glob.map(|glob| glob.compile_matcher()) else {
            return folders.iter().map(|folder| folder.join(part)).collect();
        };
        let children = folders.iter().flat_map(|it| list(it).into_iter().map(|name| it.join(name)));
        let matching = children.filter(|it| it.file_name().is_some_and(|name| glob.is_match(name)));
        matching.filter(|it| it.is_dir()).collect()
    };
    strings(patterns).flat_map(|it| it.split('/').fold(vec![root.clone()], step)).collect()
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The `path` of each entry in a table of dependencies.
fn path_dependencies<'a>(
    folder: &'a AbsPath,
    table: &'a Value,
) -> impl Iterator<Item = AbsPath> + 'a {
    let entries = table.as_object().into_iter().flat_map(|table| table.values());
    entries.filter_map(|entry| Some(folder.join(entry["path"].as_str()?)))
}
