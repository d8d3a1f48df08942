//! Runs the project's own TypeScript on each of its tsconfig files, and learns what it reads.

use std::process::Command;

use anyhow::{Result, bail};
use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use serde_json::json;

use super::project::{Package, package_of};
use super::{configs, packages, workers};
use crate::Found;
use lsphook_tools::answer::Assurance;
use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::outcome::{self, Inputs, Outcome};
use lsphook_tools::programs;
use lsphook_tools::project::{Project, configuration};
use lsphook_tools::run::{Output, Run};
use lsphook_tools::step::{Step, values};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{CheckerSpec, Origin};

/// `tsc` itself sees a referenced project only through its build, which it would have to write.
const FROM_SOURCES: &str = include_str!("check.js");
/// A project in one of these is a sample, and reads nothing of the rest.
const SAMPLE_FOLDERS: [&str; 5] = ["__fixtures__", "fixture", "fixtures", "templates", "testdata"];
/// Lists the projects to build first, one on each line.
const REFERENCES: &str = "LSPHOOK_TSC_REFERENCES";
/// Set for a `tsc` whose package is a library too, so that a worker can run it.
const STAYS_ALIVE: &str = "LSPHOOK_TSC_WORKER";
const COMPILERS: [&str; 3] = ["tsc", "tsgo", "vue-tsc"];
const UNBUILT_REFERENCE: &str = "6305";

pub fn drives(spec: &CheckerSpec) -> bool {
    spec.driver() == Some("tsc")
}

/// Whether these words start a compiler that writes its output.
pub fn emits(survey: &Survey, folder: &AbsPath, words: &[String]) -> bool {
    if !COMPILERS.contains(&words[0].as_str()) {
        return false;
    }
    let arguments = &words[1..];
    if configs::is_build_mode(arguments) {
        return true;
    }
    if arguments.iter().any(|word| word == "--noEmit") {
        return values(arguments, &["--noEmit"]) == ["false"];
    }
    let is_quiet =
        |config: &AbsPath| configs::merged(survey, config)["compilerOptions"]["noEmit"] == true;
    !configs::named(survey, folder, arguments).iter().all(is_quiet)
}

/// A run of CI's, as it is.
pub fn planned(survey: &Survey, spec: &CheckerSpec, step: Step) -> Found {
    let configs = configs::named(survey, &step.folder, &step.arguments);
    let is_emitting = emits(survey, &step.folder, &step.command.words);
    let mut project = project_of(survey, &step.folder, &configs[0]).running(spec, step);
    project.paths.clear();
    if packages::plug_and_play(survey, &project.root).is_some() {
        // Yarn's loader knows only the real workspace, where nothing may be written.
        project.follows_no_links = true;
        project.arguments.retain(|word| word != "-b" && word != "--build");
        project.arguments.extend(checking(&configs[0]));
    } else if is_emitting {
        project.outputs = Some(configs::outputs(survey, configs.clone()));
    }
    Ok((program(survey, spec, &configs[0], &mut project)?, project))
}

/// A run for each tsconfig in use, where CI has none.
pub fn configured(survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
    if !spec.configured_by.is_empty() && configuration(survey, spec, anchor).is_none() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (config, reason) in configs::used(survey, anchor) {
        let mut project = Project {
            reason,
            identity: json!(config),
            arguments: checking(&config),
            description: Some(config.relative_to(&survey.workspace).display().to_string()),
            ..project_of(survey, &config.join(".."), &config)
        };
        found.push(program(survey, spec, &config, &mut project).map(|program| (program, project)));
    }
    found
}

fn checking(config: &AbsPath) -> Vec<String> {
    ["--project", &config.to_string(), "--noEmit", "--emitDeclarationOnly", "false"]
        .map(Into::into)
        .into()
}

fn project_of(survey: &Survey, root: &AbsPath, config: &AbsPath) -> Project {
    let mut project = packages::project(survey, root.clone());
    project.variables.insert("project", json!(config));
    project
        .dependencies
        .extend(survey.upwards(root).skip(1).map(|above| above.join("node_modules")));
    let mut parts = root.relative_to(&survey.workspace).iter();
    if !parts.any(|part| SAMPLE_FOLDERS.iter().any(|name| part == *name)) {
        project.reach.push(survey.workspace.clone());
    }
    project
}

fn program(
    survey: &Survey,
    spec: &CheckerSpec,
    config: &AbsPath,
    project: &mut Project,
) -> Result<AbsPath, Unavailable> {
    let root = project.root.clone();
    if spec.command_origin != Origin::BuiltIn || spec.command[0] != "tsc" {
        return programs::find(survey, spec, &root, |_| true);
    }
    let loader = packages::plug_and_play(survey, &root);
    let own = survey
        .upwards(&root)
        .find_map(|folder| Package::of_project(survey, &folder))
        .filter(|_| loader.is_none());
    if survey.config.restricted && (own.is_some() || loader.is_some()) {
        return Err(Unavailable::restricted(survey, spec, "the project has its own TypeScript"));
    }
    let node = || {
        let missing = || {
            Unavailable::new(
                Cause::Missing,
                spec,
                "tsc needs `node`, which is not installed or not on PATH",
            )
        };
        programs::on_path(survey, "node")
            .find(|program| !programs::is_projects(survey, program))
            .ok_or_else(missing)
    };
    if let Some(loader) = loader {
        project.leading_arguments =
            ["--require", &loader.to_string(), "--eval", FROM_SOURCES, "--", "typescript"]
                .map(Into::into)
                .into();
        return node();
    }
    let tsc = match &own {
        Some(package) => package.folder.join("bin/tsc"),
        None => programs::find(survey, spec, &root, |_| true)?,
    };
    let Some(package) = own.or_else(|| package_of(survey, &tsc)) else { return Ok(tsc) };
    project.linked.push(package.folder.join(".."));
    let references = configs::references(survey, config);
    if references.is_empty() || project.step.is_some() {
        if !package.is_native() {
            project.env.insert(STAYS_ALIVE, Some("1".into()));
        }
        return Ok(tsc);
    }
    // It is no library that a script could drive, so the references are built, in a copy.
    if package.is_native() {
        let lines = Vec::from_iter(references.iter().map(AbsPath::to_string)).join("\n");
        project.env.insert(REFERENCES, Some(lines));
        project.outputs = Some(configs::outputs(survey, references));
        return Ok(tsc);
    }
    project.leading_arguments =
        ["--eval", FROM_SOURCES, "--", &package.folder.to_string()].map(Into::into).into();
    node()
}

fn command(run: &Run<'_>, is_incremental: bool) -> Command {
    let launch = run.launch;
    let mut command = run.command();
    if is_incremental {
        // The record says which output exists, so it must be removed with that output.
        let folder =
            if launch.writes_in_checkout() { &launch.root } else { &launch.folders.private };
        let record = folder.join(format!(".{:016x}.tsbuildinfo", launch.identity));
        command.args(["--incremental", "--tsBuildInfoFile"]).arg(&*record);
    }
    command
}

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let launch = run.launch;
    let mut built = String::new();
    if let Some(references) = launch.env.get(REFERENCES) {
        // Their errors are for their own checks to tell.
        let mut build = launch.command().into_std();
        build.args(["--build", "--force", "--noCheck", "--listFiles"]).args(references.lines());
        built = run.execute(build)?.stdout;
    }
    let is_build_mode = configs::is_build_mode(&launch.args);
    let is_incremental = !is_build_mode && launch.spec.verified;
    let mut output = None;
    if is_incremental && launch.env.contains_key(STAYS_ALIVE) {
        output = workers::ask(run, "tsc.js", command(run, true));
    }
    let output = match output {
        Some(output) => output,
        None => run.execute(command(run, is_incremental))?,
    };
    let is_listed = |line: &&str| line.starts_with('/') && !line.contains("): error TS");
    let (listed, said): (Vec<_>, Vec<_>) = output.stdout.lines().partition(is_listed);
    let read = listed.into_iter().chain(built.lines().filter(is_listed)).filter_map(AbsPath::new);
    let inputs = Inputs { paths: read.map(|file| file.canonical()).collect(), are_all: true };

    // An error in the options names no file.
    let named = values(&launch.args, &["-p", "--project"]).pop().unwrap_or("tsconfig.json");
    let config = configs::as_file(launch.root.join(named));
    let mut general = Vec::new();
    for message in said.iter().filter_map(|line| line.strip_prefix("error ")) {
        general.push(outcome::Found::new(config.clone(), run.top_of(message, Stage::Parse)));
    }
    let mut outcome = match Outcome::read(run, &Output { stdout: said.join("\n"), ..output }) {
        Err(_) if !general.is_empty() => Outcome::default(),
        read => read?,
    };
    if outcome.found.iter().any(|found| found.finding.code == UNBUILT_REFERENCE) {
        bail!("a project that it references has not been built; `tsc --build` does that");
    }
    outcome.is_blocked |= !general.is_empty();
    outcome.found.extend(general);
    // In build mode it lists only the files of the projects that were out of date.
    if is_build_mode || inputs.paths.is_empty() {
        return Ok(outcome);
    }
    let is_own = |file: &&AbsPath| !file.iter().any(|part| part == "node_modules");
    outcome.covered = Some(inputs.paths.iter().filter(is_own).cloned().collect());
    let is_left_out =
        |file: &AbsPath| launch.spec.handles(file) && file.exists() && !inputs.paths.contains(file);
    outcome.excuse(run.files, |file| {
        is_left_out(file).then_some(Assurance::Unbuilt("no tsconfig includes it"))
    });
    Ok(Outcome { inputs: Some(inputs), ..outcome })
}
