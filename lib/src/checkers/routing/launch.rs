//! Joins a server's description, its project and the caller's environment into a `Launch`.

use std::collections::BTreeMap;
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::disk::{Survey, stable_hash};
use super::toolchains::{self, Project};
use super::{Launch, Unavailable, programs};
use crate::config::ServerSpec;
use crate::platform;

/// Version managers fetch a missing toolchain by themselves, and Python writes bytecode.
const HANDS_OFF: &[(&str, &str)] = &[
    ("RUSTUP_AUTO_INSTALL", "0"),
    ("GOTOOLCHAIN", "local"),
    ("MISE_NOT_FOUND_AUTO_INSTALL", "false"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("UV_PYTHON_DOWNLOADS", "never"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

pub(super) fn prepare(
    survey: &Survey,
    spec: &Arc<ServerSpec>,
    anchor: &AbsPath,
) -> Result<Arc<Launch>, Unavailable> {
    if spec.runs_project_code && survey.config.restricted {
        let what = format!("{} runs the project's build scripts or plugins", spec.name);
        return Err(Unavailable::restricted(spec, &what));
    }
    let (program, mut project) = toolchains::resolve(survey, spec, anchor)?;
    let helpers = programs::find_needed(survey, spec)?;

    let root = project.root.clone();
    let caller =
        project.caller_variables.iter().filter_map(|it| Some((it, survey.environment.get(it)?)));
    let caller: Vec<_> = caller.collect();
    let identity =
        stable_hash(&json!([spec.name, root, program, helpers, caller, project.identity]));

    let private = survey.scratch.join(format!("servers/{identity:016x}"));
    // One per root, whoever calls: the checker itself tells toolchains and flags apart.
    let build = format!("build/{:016x}", stable_hash(&json!([spec.name, root])));
    project.variables.extend([
        ("root", json!(root)),
        ("workspace", json!(survey.workspace)),
        ("scratch", json!(private)),
        ("build", json!(survey.scratch.join(build))),
    ]);
    let text = |template: &String| Some(fill_text(template, &project)?.as_str()?.to_owned());
    let args: Vec<_> = spec.command[1..].iter().filter_map(text).collect();
    let own_env: BTreeMap<_, _> =
        spec.env.iter().filter_map(|(name, it)| Some((name.clone(), text(it)?))).collect();
    let settings = fill(&spec.settings, &project).unwrap_or_else(|| json!({}));
    let options = fill(&spec.initialization_options, &project).unwrap_or_else(|| json!({}));
    let revision = stable_hash(&json!([
        [json!(args), json!(own_env), json!(project.env), json!(project.revision)],
        [&settings, &options],
        [spec.quiet, spec.silence],
        [format!("{:?}", spec.strategy)],
        // An upgrade replaces the file, and so does mending a broken server.
        survey.watch(&program).map(|stamp| (stamp.size, stamp.inode)),
    ]));

    let mut env = base_environment(survey, project.path.as_ref());
    for (name, value) in project.env {
        match value {
            Some(value) => env.insert(name.to_owned(), value),
            None => env.remove(name),
        };
    }
    env.extend(own_env);
    Ok(Arc::new(Launch {
        spec: spec.clone(),
        root,
        identity,
        revision,
        program,
        args,
        env,
        settings,
        initialization_options: options,
        dependencies: project.dependencies,
        toolchain: project.description,
    }))
}

/// The caller's variables, with a PATH that has the usual folders, after `first`.
pub(super) fn base_environment(
    survey: &Survey,
    first: Option<&AbsPath>,
) -> BTreeMap<String, String> {
    let caller = survey.environment.iter().chain(HANDS_OFF.iter().copied());
    let mut env: BTreeMap<_, _> =
        caller.map(|(name, it)| (name.to_owned(), it.to_owned())).collect();
    let allowed =
        |folder: &&AbsPath| !(survey.config.restricted && programs::is_projects(survey, folder));
    let folders = first.into_iter().chain(survey.search_path()).filter(allowed);
    if let Ok(path) = std::env::join_paths(folders) {
        env.insert("PATH".into(), path.to_string_lossy().into_owned());
    }
    let temporary = survey.scratch.join("tmp");
    if platform::ensure_private_dir(&temporary).is_ok() {
        env.insert("TMPDIR".into(), temporary.to_string());
    }
    env
}

/// Puts values in place of `${name}`. Whatever names a variable with no value is left out.
fn fill(template: &Value, project: &Project) -> Option<Value> {
    match template {
        Value::String(text) => fill_text(text, project),
        Value::Array(items) => Some(items.iter().filter_map(|item| fill(item, project)).collect()),
        Value::Object(map) if !map.is_empty() => {
            let filled = map.iter().filter_map(|(key, it)| Some((key.clone(), fill(it, project)?)));
            Some(filled.collect::<serde_json::Map<_, _>>())
                .filter(|it| !it.is_empty())
                .map(Value::from)
        }
        other => Some(other.clone()),
    }
}

fn fill_text(template: &str, project: &Project) -> Option<Value> {
    let mut pieces = template.split("${");
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let known = piece
            .split_once('}')
            .and_then(|(name, rest)| Some((project.variables.get(name)?, rest)));
        match known {
            Some((Value::Null, _)) => return None,
            Some((Value::String(value), rest)) => text.extend([value, rest]),
            Some((value, _)) => return Some(value.clone()),
            None => text.extend(["${", piece]),
        }
    }
    Some(text.into())
}
