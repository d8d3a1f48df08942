//! Which tsconfig files a project uses.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::packages;
use crate::tools::scripts::{Invocation, invocations};
use crate::tools::survey::Survey;

const USUAL: &str = "tsconfig.json";
const COMPILERS: [&str; 3] = ["tsc", "tsgo", "vue-tsc"];
const MOST_BASES: usize = 16;

/// Those for the files in `anchor`, each with why it counts.
pub fn used(survey: &Survey, anchor: &AbsPath) -> Vec<(AbsPath, String)> {
    let runs: Vec<_> =
        COMPILERS.iter().flat_map(|tool| invocations(survey, anchor, tool)).collect();
    let why = |run: &Invocation| {
        format!("run by {}", run.script.relative_to(&survey.workspace).display())
    };
    let named =
        runs.iter().flat_map(|run| named_by(run).into_iter().map(move |config| (config, why(run))));
    let mut waiting: Vec<_> =
        named.filter(|(it, _)| it.parent().is_some_and(|it| anchor.starts_with(it))).collect();
    let nearest = survey.upwards(anchor).find(|folder| survey.has(folder, USUAL));
    let nearest = nearest.filter(|folder| !is_mere_base(survey, folder));
    waiting.extend(nearest.map(|folder| (folder.join(USUAL), format!("configured by {USUAL}"))));

    let (mut seen, mut used) = (BTreeSet::new(), Vec::new());
    while let Some((config, why)) = waiting.pop() {
        if config.starts_with(&survey.workspace) && config.is_file() && seen.insert(config.clone())
        {
            let referrer =
                format!("referenced by {}", config.relative_to(&survey.workspace).display());
            waiting
                .extend(references(survey, &config).into_iter().map(|it| (it, referrer.clone())));
            used.extend(has_files(survey, &config).then_some((config, why)));
        }
    }
    used
}

fn named_by(run: &Invocation) -> Vec<AbsPath> {
    let builds = run.has("-b") || run.has("--build");
    let mut paths: Vec<_> =
        run.values(&["-p", "--project"]).map(|it| run.folder.join(it)).collect();
    paths.extend(run.paths(&[]).filter(|_| builds));
    // A script that is run in each package names none of them.
    if paths.is_empty() && run.script.ends_with("package.json") && !run.has("exec") {
        paths.push(run.folder.clone());
    }
    paths.into_iter().map(as_file).collect()
}

fn as_file(path: AbsPath) -> AbsPath {
    if path.extension().is_some_and(|it| it == "json") { path } else { path.join(USUAL) }
}

/// The top of a monorepo often has settings for its packages to extend, and is never compiled.
fn is_mere_base(survey: &Survey, folder: &AbsPath) -> bool {
    let config = merged(survey, &folder.join(USUAL));
    let has_own = |member: &AbsPath| member.join(USUAL).exists();
    ["include", "files", "references"].iter().all(|key| config[key].is_null())
        && packages::members(survey, folder).iter().any(has_own)
}

/// One that only gathers others has none.
fn has_files(survey: &Survey, config: &AbsPath) -> bool {
    let config = merged(survey, config);
    let lists = [&config["files"], &config["include"]];
    lists.iter().all(|it| it.is_null()) || lists.iter().any(|it| it.get(0).is_some())
}

pub fn references(survey: &Survey, config: &AbsPath) -> Vec<AbsPath> {
    let document = survey.document(config);
    let listed = document["references"].as_array().into_iter().flatten();
    listed.filter_map(|it| Some(as_file(config.join("..").join(it["path"].as_str()?)))).collect()
}

/// The folders that these projects, and those that they reference, may be built into.
pub fn outputs(survey: &Survey, mut waiting: Vec<AbsPath>) -> Vec<AbsPath> {
    let (mut seen, mut outputs) = (BTreeSet::new(), BTreeSet::new());
    while let Some(config) = waiting.pop() {
        if !seen.insert(config.clone()) {
            continue;
        }
        let (root, settings) = (config.join(".."), merged(survey, &config));
        let named = ["outDir", "declarationDir", "tsBuildInfoFile"]
            .iter()
            .filter_map(|key| settings["compilerOptions"][key].as_str());
        // Settings that come from a package are not read here, so the usual names count too.
        for path in named.chain(packages::BUILD_FOLDERS) {
            let path = root.join(path.replace("${configDir}", "."));
            let folders = path.ancestors().take_while(|it| !root.starts_with(it));
            outputs.extend(folders.filter(|it| !it.ends_with("node_modules")));
        }
        waiting.extend(references(survey, &config));
    }
    Vec::from_iter(outputs)
}

/// With what it inherits from the project's own files.
pub fn merged(survey: &Survey, config: &AbsPath) -> Value {
    let (mut merged, mut waiting) = (Value::Null, vec![config.clone()]);
    for _ in 0..MOST_BASES {
        let Some(file) = waiting.pop() else { break };
        let document = survey.document(&file);
        for (key, value) in document.as_object().into_iter().flatten() {
            match (&mut merged[key], value) {
                (slot @ Value::Null, _) => *slot = value.clone(),
                (Value::Object(own), Value::Object(base)) => {
                    base.iter().for_each(|(key, it)| _ = own.entry(key).or_insert(it.clone()))
                }
                _ => {}
            }
        }
        let bases = document["extends"]
            .as_array()
            .map_or(std::slice::from_ref(&document["extends"]), |it| it);
        waiting.extend(
            bases
                .iter()
                .filter_map(Value::as_str)
                .map(|it| file.join("..").join(it.trim_end_matches(".json").to_owned() + ".json")),
        );
    }
    merged
}
