//! Which tsconfig files a project uses.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::packages;
use lsphook_tools::step::values;
use lsphook_tools::survey::Survey;

const USUAL: &str = "tsconfig.json";
const MOST_BASES: usize = 16;

/// The nearest tsconfig above `anchor` and those that it references, each with the reason for it.
pub fn used(survey: &Survey, anchor: &AbsPath) -> Vec<(AbsPath, String)> {
    let nearest = survey.upwards(anchor).find(|folder| survey.has(folder, USUAL));
    let nearest = nearest.filter(|folder| !is_mere_base(survey, folder));
    let mut waiting = Vec::from_iter(
        nearest.map(|folder| (folder.join(USUAL), format!("configured by {USUAL}"))),
    );
    let mut seen = BTreeSet::new();
    let mut used = Vec::new();
    while let Some((config, reason)) = waiting.pop() {
        if !config.starts_with(&survey.workspace)
            || !config.is_file()
            || !seen.insert(config.clone())
        {
            continue;
        }
        let name = config.relative_to(&survey.workspace).display();
        for referenced in references(survey, &config) {
            waiting.push((referenced, format!("referenced by {name}")));
        }
        if has_files(survey, &config) {
            used.push((config, reason));
        }
    }
    used
}

pub fn is_build_mode(arguments: &[String]) -> bool {
    arguments.iter().any(|word| word == "-b" || word == "--build")
}

/// Those that a call of `tsc` in `folder` starts from.
pub fn named(survey: &Survey, folder: &AbsPath, arguments: &[String]) -> Vec<AbsPath> {
    let mut names = values(arguments, &["-p", "--project"]);
    if is_build_mode(arguments) {
        names.extend(arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-')));
    }
    let mut configs: Vec<_> = names.into_iter().map(|name| as_file(folder.join(name))).collect();
    configs.retain(|config| config.is_file());
    if configs.is_empty() {
        let nearest = survey.upwards(folder).find(|above| survey.has(above, USUAL));
        configs.push(nearest.unwrap_or(folder.clone()).join(USUAL));
    }
    configs
}

pub fn as_file(path: AbsPath) -> AbsPath {
    if path.extension().is_some_and(|ending| ending == "json") { path } else { path.join(USUAL) }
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
    lists.iter().all(|list| list.is_null()) || lists.iter().any(|list| list.get(0).is_some())
}

pub fn references(survey: &Survey, config: &AbsPath) -> Vec<AbsPath> {
    let document = survey.document(config);
    let listed = document["references"].as_array().into_iter().flatten();
    listed
        .filter_map(|reference| Some(as_file(config.join("..").join(reference["path"].as_str()?))))
        .collect()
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
            let folders = path.ancestors().take_while(|folder| !root.starts_with(folder));
            outputs.extend(folders.filter(|folder| !folder.ends_with("node_modules")));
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
                    for (key, value) in base {
                        own.entry(key).or_insert(value.clone());
                    }
                }
                _ => {}
            }
        }
        let bases = document["extends"]
            .as_array()
            .map_or(std::slice::from_ref(&document["extends"]), |list| list);
        waiting.extend(
            bases.iter().filter_map(Value::as_str).map(|name| {
                file.join("..").join(name.trim_end_matches(".json").to_owned() + ".json")
            }),
        );
    }
    merged
}
