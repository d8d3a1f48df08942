//! A Go file's root is the `go.work` that uses its module, else the module.

use lsphook_model::path::AbsPath;
use serde_json::json;

use lsphook_tools::project::Project;
use lsphook_tools::survey::{Survey, list};
use lsphook_workspace::config::{CheckerSpec, read_text};

/// Confined tools get their own, unless the caller names one.
const CACHES: [&str; 3] = ["GOCACHE", "GOPLSCACHE", "STATICCHECK_CACHE"];
const CALLER: &[&str] =
    &["GOFLAGS", "GOOS", "GOARCH", "GOROOT", "GOPATH", "GOWORK", "GOEXPERIMENT", "CGO_ENABLED"];

pub(super) fn around(survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Project {
    let nearest = |name| survey.upwards(anchor).find(|folder| survey.has(folder, name));
    let module = nearest("go.mod");
    let work = nearest("go.work").filter(|_| survey.environment.get("GOWORK") != Some("off"));
    let is_left_out =
        work.as_ref().zip(module.as_ref()).is_some_and(|(work, module)| !uses(work, module));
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
    // gopls does not look again for a module that was missing, so its download restarts the server.
    project.revision = json!([project.revision, missing_modules(survey, &root)]);
    project.dependencies = vec![root.join("vendor")];
    project.reach = local_modules(&root.join(manifest))
        .into_iter()
        .filter(|folder| !folder.starts_with(&root))
        .collect();
    let settings =
        survey.folder_of("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("go/env"));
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
    }
    project
}

pub(super) fn module_of(survey: &Survey, folder: &AbsPath) -> Option<AbsPath> {
    survey.upwards(folder).find(|above| survey.has(above, "go.mod"))
}

/// For a check that runs in `folder`.
pub(super) fn for_check(survey: &Survey, spec: &CheckerSpec, folder: &AbsPath) -> Project {
    let mut project = around(survey, spec, folder);
    project.reach.extend(local_modules(&project.root.join("go.work")));
    if project.root != *folder
        && module_of(survey, folder).is_none_or(|module| module == project.root)
    {
        project.reach.push(project.root.clone());
    }
    // `//go:embed` refuses a link.
    Project { root: folder.clone(), follows_no_links: true, ..project }
}

/// Go's tools run none of a project's code, and so may share their caches with all workspaces. A
/// generator is such code, so a check that runs one gets caches of its own.
pub(super) fn keep_caches_from_generators(project: &mut Project, survey: &Survey) {
    if project.step.as_ref().is_none_or(|step| step.builds.is_empty())
        || project.writable.is_empty()
    {
        return;
    }
    project.writable.clear();
    for name in CACHES {
        let folder = survey.scratch.join("build").join(name.to_lowercase());
        let _ = std::fs::create_dir_all(&folder);
        project.env.insert(name, Some(folder.to_string()));
        project.writable.push(folder);
    }
}

/// How many of the modules that the root requires are not in the module cache.
fn missing_modules(survey: &Survey, root: &AbsPath) -> usize {
    let Some(cache) = module_cache(survey) else { return 0 };
    let mut missing = 0;
    for module in local_modules(&root.join("go.work")).iter().chain([root]) {
        for line in read_text(&module.join("go.mod")).unwrap_or_default().lines() {
            let mut words = line.split_whitespace().filter(|word| *word != "require");
            let (Some(path), Some(version)) = (words.next(), words.next()) else { continue };
            // The cache writes a capital letter as `!` and the small one.
            let mut folder = String::new();
            for letter in format!("{path}@{version}").chars() {
                if letter.is_ascii_uppercase() {
                    folder.push('!');
                }
                folder.push(letter.to_ascii_lowercase());
            }
            let folder = cache.join(folder);
            if version.starts_with('v') && !folder.exists() && survey.watch(&folder).is_none() {
                missing += 1;
            }
        }
    }
    missing
}

/// The folders that a `go.mod` or `go.work` names.
fn local_modules(manifest: &AbsPath) -> Vec<AbsPath> {
    let text = read_text(manifest).unwrap_or_default();
    let paths = text
        .split_whitespace()
        .filter(|word| word.starts_with('.') || (word.starts_with('/') && !word.starts_with("//")));
    paths
        .map(|path| manifest.join("..").join(path))
        .filter(|folder| folder.join("go.mod").exists())
        .collect()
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
            .is_some_and(|path| !path.is_empty() && work.join(path) == *module)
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
