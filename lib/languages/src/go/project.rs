//! A Go file's root is the `go.work` that uses its module, else the module.

use anyhow::{Context, Result, ensure};
use lsphook_model::path::AbsPath;
use serde_json::json;

use super::targets;
use lsphook_tools::launch::Launch;
use lsphook_tools::project::Project;
use lsphook_tools::run::output_of;
use lsphook_tools::scripts::invocations;
use lsphook_tools::survey::{Survey, list};
use lsphook_workspace::config::{ServerSpec, read_text};

/// Variables that tell the checks' driver what the project's CI builds: as words, and as JSON.
pub(super) const TAG_SETS: &str = "LSPHOOK_GO_TAGS";
pub(super) const TARGETS: &str = "LSPHOOK_GO_TARGETS";
/// Confined tools get their own, unless the caller names one.
const CACHES: [&str; 3] = ["GOCACHE", "GOPLSCACHE", "STATICCHECK_CACHE"];
const CALLER: &[&str] =
    &["GOFLAGS", "GOOS", "GOARCH", "GOROOT", "GOPATH", "GOWORK", "GOEXPERIMENT", "CGO_ENABLED"];

pub(super) fn around(survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Project {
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
    project.reach = local_modules(&root.join(manifest))
        .into_iter()
        .filter(|it| !it.starts_with(&root))
        .collect();
    let settings = survey.folder_of("XDG_CONFIG_HOME", ".config").map(|it| it.join("go/env"));
    project.readable.extend(
        [module_cache(survey), survey.path_variable("GOROOT"), settings].into_iter().flatten(),
    );
    if survey.confines(spec) {
        for name in CACHES {
            let folder = survey
                .path_variable(name)
                .unwrap_or_else(|| survey.caches.join(name.to_lowercase()));
            let _ = std::fs::create_dir_all(&folder);
            project.env.insert(name, Some(folder.to_string()));
            project.writable.push(folder);
        }
        project.env.insert("LSPHOOK_GOPROXY", survey.environment.get("GOPROXY").map(str::to_owned));
        project.env.insert("GOPROXY", Some("off".into()));
    }
    project
}

/// With the tags and the targets that the project's CI builds for.
pub(super) fn for_check(survey: &Survey, spec: &ServerSpec, module: &AbsPath) -> Project {
    let mut project = around(survey, spec, module);
    project.reach.extend(local_modules(&project.root.join("go.work")));
    let runs =
        ["go build", "go test", "go vet"].iter().flat_map(|tool| invocations(survey, module, tool));
    let mut tags: Vec<_> = runs
        .flat_map(|run| {
            Vec::from_iter(run.values(&["-tags", "--tags"]).map(|it| it.replace(' ', ",")))
        })
        .collect();
    tags.sort();
    tags.dedup();
    let scripts = survey.upwards(module).map(|folder| survey.script_lines(&folder));
    let mut targets = Vec::from_iter(scripts.flat_map(|lines| targets::named_in(&lines)));
    targets
        .retain(|it| it.packages.iter().all(|it| module.join(it.trim_end_matches("...")).exists()));
    project.env.insert(TAG_SETS, Some(tags.join(" ")));
    project.env.insert(TARGETS, Some(json!(targets).to_string()));
    project
}

/// The folders that a `go.mod` or `go.work` names.
fn local_modules(manifest: &AbsPath) -> Vec<AbsPath> {
    let text = read_text(manifest).unwrap_or_default();
    let paths = text
        .split_whitespace()
        .filter(|word| word.starts_with('.') || (word.starts_with('/') && !word.starts_with("//")));
    paths
        .map(|path| manifest.join("..").join(path))
        .filter(|it| it.join("go.mod").exists())
        .collect()
}

/// The go command runs nothing of a project's, and is kept from writing into it by a copy of its
/// manifest.
pub(super) fn fetch(launch: &Launch) -> Result<()> {
    let modules =
        local_modules(&launch.root.join("go.work")).into_iter().chain([launch.root.clone()]);
    let needs = |module: &AbsPath| {
        read_text(&module.join("go.mod")).is_ok_and(|it| it.contains("require"))
            && !module.join("vendor").exists()
    };
    for module in modules.filter(|module| launch.is_confined() && needs(module)) {
        let copy = tempfile::tempdir()?;
        for name in ["go.mod", "go.sum"] {
            std::fs::write(
                copy.path().join(name),
                read_text(&module.join(name)).unwrap_or_default(),
            )?;
        }
        let go = launch
            .users_program("go")
            .context("there is no go outside the workspace to fetch with")?;
        let mut command = launch.unconfined(&go).into_std();
        command
            .current_dir(&module)
            .args(["mod", "download", "-modfile"])
            .arg(copy.path().join("go.mod"));
        command
            .env("GOWORK", "off")
            .env("GOPROXY", launch.env.get("LSPHOOK_GOPROXY").map_or("", String::as_str));
        let output = output_of(&mut command)?;
        ensure!(output.status.success(), "{}", output.stderr.trim());
    }
    Ok(())
}

fn module_cache(survey: &Survey) -> Option<AbsPath> {
    survey
        .path_variable("GOMODCACHE")
        .or_else(|| Some(survey.folder_of("GOPATH", "go")?.join("pkg/mod")))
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
    let cache = module_cache(survey)?.join("golang.org");
    survey.watch(&cache);
    let prefix = format!("toolchain@v0.0.1-go{version}{patch}.");
    list(&cache).into_iter().find(|name| name.starts_with(&prefix)).map(|name| cache.join(name))
}
