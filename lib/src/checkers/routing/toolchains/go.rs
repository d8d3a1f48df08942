//! A Go file's root is the `go.work` that uses its module, else the module.

use lsphook_model::path::AbsPath;
use serde_json::json;

use super::Project;
use crate::checkers::routing::disk::{Survey, list};
use crate::config::read_text;

const CALLER: &[&str] =
    &["GOFLAGS", "GOOS", "GOARCH", "GOROOT", "GOPATH", "GOWORK", "GOEXPERIMENT", "CGO_ENABLED"];

pub(super) fn project(survey: &Survey, anchor: &AbsPath) -> Project {
    let nearest = |name| survey.upwards(anchor).find(|folder| survey.has(folder, name));
    let module = nearest("go.mod");
    let work = nearest("go.work").filter(|_| survey.environment.get("GOWORK") != Some("off"));
    let is_left_out = work.as_ref().zip(module.as_ref()).is_some_and(|(work, it)| !uses(work, it));
    let (root, manifest) = match (work, module) {
        (Some(work), _) if !is_left_out => (work, "go.work"),
        (_, module) => (module.unwrap_or_else(|| survey.default_root(anchor)), "go.mod"),
    };

    let mut project = Project::at(root.clone(), CALLER);
    if is_left_out {
        project.env.insert("GOWORK", Some("off".into()));
    }
    if let Some(toolchain) = fetched_toolchain(survey, &root.join(manifest)) {
        project.env.insert("GOROOT", None);
        project.description = Some(toolchain.to_string());
        project.revision = json!(toolchain);
        project.path = Some(toolchain.join("bin"));
    }
    project.dependencies = vec![root.join("vendor")];
    project
}

fn uses(work: &AbsPath, module: &AbsPath) -> bool {
    let text = read_text(&work.join("go.work")).unwrap_or_default();
    let code = text.lines().filter_map(|line| line.split("//").next());
    let mut words = code.filter(|line| !line.contains("=>")).filter_map(shlex::split).flatten();
    words.any(|word| {
        Some(word.trim_matches(['(', ')']))
            .is_some_and(|it| !it.is_empty() && work.join(it) == *module)
    })
}

/// The toolchain that the manifest asks for, if `go` has fetched it before. We never let it fetch.
fn fetched_toolchain(survey: &Survey, manifest: &AbsPath) -> Option<AbsPath> {
    let text = read_text(manifest).ok()?;
    let stated =
        |key| text.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
    let version = stated("toolchain go").or_else(|| stated("go "))?;
    let patch = if version.matches('.').count() == 1 { ".0" } else { "" };
    let in_gopath = || Some(survey.folder_of("GOPATH", "go")?.join("pkg/mod"));
    let cache = survey.path_variable("GOMODCACHE").or_else(in_gopath)?.join("golang.org");
    survey.watch(&cache);
    let prefix = format!("toolchain@v0.0.1-go{version}{patch}.");
    list(&cache).into_iter().find(|name| name.starts_with(&prefix)).map(|name| cache.join(name))
}
