//! Which tsconfig files a project uses.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::packages;
use lsphook_tools::scripts::{Invocation, invocations};
use lsphook_tools::survey::Survey;

const USUAL: &str = "tsconfig.json";
const COMPILERS: [&str; 3] = ["tsc", "tsgo", "vue-tsc"];
const OUTPUT_FILE_FLAGS: [&str; 2] = ["--outFile=", "--tsBuildInfoFile="];
const MOST_BASES: usize = 16;

/// One way in which the project compiles a tsconfig.
pub struct Use {
    pub config: AbsPath,
    pub flags: Vec<String>,
    pub reason: String,
}

/// Those for the files in `anchor`. `taken` are the flags to take over from the project's scripts.
pub fn used(survey: &Survey, anchor: &AbsPath, taken: &[String]) -> Vec<Use> {
    let runs = COMPILERS.iter().flat_map(|tool| invocations(survey, anchor, tool));
    let mut waiting = Vec::from_iter(runs.flat_map(|run| made_by(&run, taken, &survey.workspace)));
    waiting.retain(|it| it.config.parent().is_some_and(|folder| anchor.starts_with(folder)));
    let nearest = survey.upwards(anchor).find(|folder| survey.has(folder, USUAL));
    let nearest = nearest.filter(|it| !is_mere_base(survey, it)).map(|it| it.join(USUAL));
    if let Some(config) = nearest.filter(|it| waiting.iter().all(|other| other.config != *it)) {
        waiting.push(Use { config, flags: Vec::new(), reason: format!("configured by {USUAL}") });
    }

    let (mut seen, mut used) = (BTreeSet::new(), Vec::new());
    while let Some(it) = waiting.pop() {
        let is_there = it.config.starts_with(&survey.workspace) && it.config.is_file();
        if is_there && seen.insert((it.config.clone(), it.flags.clone())) {
            let reason =
                format!("referenced by {}", it.config.relative_to(&survey.workspace).display());
            let referenced = |config| Use { config, flags: Vec::new(), reason: reason.clone() };
            waiting.extend(references(survey, &it.config).into_iter().map(referenced));
            used.extend(has_files(survey, &it.config).then_some(it));
        }
    }
    used
}

fn made_by(run: &Invocation, taken: &[String], workspace: &AbsPath) -> Vec<Use> {
    let mut paths = Vec::from_iter(run.values(&["-p", "--project"]).map(|it| run.folder.join(it)));
    let valued = [taken, &OUTPUT_FILE_FLAGS.map(String::from)].concat();
    let (operands, flags) = (run.paths(&valued), run.flags(taken));
    if run.has("-b") || run.has("--build") {
        paths.extend(operands);
    } else if paths.is_empty() && operands.iter().any(|it| it.is_file()) {
        // Given files, it reads no tsconfig.
        return Vec::new();
    }
    // A script that is run in each package names none of them.
    let is_for_its_folder = run.script.ends_with("package.json") || !flags.is_empty();
    if paths.is_empty() && is_for_its_folder && !run.has("exec") {
        paths.push(run.folder.clone());
    }
    let made =
        |path| Use { config: as_file(path), flags: flags.clone(), reason: run.reason(workspace) };
    paths.into_iter().map(made).collect()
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
