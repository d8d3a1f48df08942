//! Runs the project's own TypeScript on each of its tsconfig files, and learns what it reads.

use anyhow::{Result, bail};
use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use serde_json::json;

use super::project::{Package, package_of};
use super::{configs, packages};
use crate::Found;
use lsphook_tools::answer::Assurance;
use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::programs;
use lsphook_tools::project::{Project, configuration};
use lsphook_tools::run::{self, Inputs, Outcome, Output, Run};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{Origin, ServerSpec};
use lsphook_workspace::platform;

/// `tsc` itself sees a referenced project only through its build, which it would have to write.
const FROM_SOURCES: &str = include_str!("check.js");
/// A project in one of these is a sample, and reads nothing of the rest.
const SAMPLE_FOLDERS: [&str; 5] = ["__fixtures__", "fixture", "fixtures", "templates", "testdata"];
/// Lists the projects to build first, one on each line.
const REFERENCES: &str = "LSPHOOK_TSC_REFERENCES";
const UNBUILT_REFERENCE: &str = "6305";

pub fn projects(survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Vec<Found> {
    if !spec.configured_by.is_empty() && configuration(survey, spec, anchor).is_none() {
        return Vec::new();
    }
    let found = |configs::Use { config, flags, reason }| {
        let root = config.join("..");
        let identity = json!([config, flags]);
        let mut project = Project { reason, identity, ..packages::project(survey, root.clone()) };
        project.variables.insert("project", json!(config));
        let name = config.relative_to(&survey.workspace).display().to_string();
        project.description = Some([&[name], &flags[..]].concat().join(" "));
        project.arguments = flags;
        project
            .dependencies
            .extend(survey.upwards(&root).skip(1).map(|it| it.join("node_modules")));
        let is_sample = root
            .relative_to(&survey.workspace)
            .iter()
            .any(|part| SAMPLE_FOLDERS.iter().any(|it| part == *it));
        project.reach.extend((!is_sample).then(|| survey.workspace.clone()));
        Ok((program(survey, spec, &config, &mut project)?, project))
    };
    configs::used(survey, anchor, spec.taken_flags()).into_iter().map(found).collect()
}

fn program(
    survey: &Survey,
    spec: &ServerSpec,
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
        return Err(Unavailable::restricted(spec, "the project has its own TypeScript"));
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
            .find(|it| !programs::is_projects(survey, it))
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
    if references.is_empty() {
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

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let launch = run.launch;
    platform::ensure_private_dir(&launch.folders().private)?;
    let mut built = String::new();
    if let Some(references) = launch.env.get(REFERENCES) {
        // Their errors are for their own checks to tell.
        let mut build = launch.command().into_std();
        build.args(["--build", "--force", "--noCheck", "--listFiles"]).args(references.lines());
        built = run.execute(build)?.stdout;
    }
    let output = run.execute(run.command())?;
    let is_listed = |line: &&str| line.starts_with('/') && !line.contains("): error TS");
    let (listed, said): (Vec<_>, Vec<_>) = output.stdout.lines().partition(is_listed);
    let read = listed.into_iter().chain(built.lines().filter(is_listed)).filter_map(AbsPath::new);
    let inputs = Inputs { paths: read.map(|it| it.canonical()).collect(), are_all: true };

    // An error in the options names no file.
    let config = launch
        .args
        .iter()
        .skip_while(|it| *it != "--project")
        .nth(1)
        .map(|it| launch.root.join(it));
    let general =
        said.iter().filter_map(|line| line.strip_prefix("error ")).zip(config.iter().cycle());
    let general: Vec<_> = general
        .map(|(message, config)| run::Found::new(config.clone(), run.top_of(message, Stage::Parse)))
        .collect();
    let mut outcome = match run.read(&Output { stdout: said.join("\n"), ..output }) {
        Err(_) if !general.is_empty() => Outcome::default(),
        read => read?,
    };
    if outcome.found.iter().any(|it| it.finding.code == UNBUILT_REFERENCE) {
        bail!("a project that it references has not been built; `tsc --build` does that");
    }
    outcome.is_blocked |= !general.is_empty();
    outcome.found.extend(general);
    let is_left_out =
        |file: &AbsPath| launch.spec.handles(file) && file.exists() && !inputs.paths.contains(file);
    outcome.excuse(run.files, |file| {
        is_left_out(file).then_some(Assurance::Unbuilt("no tsconfig includes it"))
    });
    Ok(Outcome { inputs: Some(inputs).filter(|it| !it.paths.is_empty()), ..outcome })
}
