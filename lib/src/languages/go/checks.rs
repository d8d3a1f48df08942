//! Runs Go's compiler and `go vet`: plainly, and again for the files that need a tag or another system.

use std::collections::{BTreeSet, HashSet};
use std::process::Command;

use anyhow::Result;
use lsphook_model::finding::{Severity, Stage};
use lsphook_model::path::AbsPath;
use serde::Deserialize;
use serde_json::Value;

use super::project::{self, OTHER_SYSTEMS, TAG_SETS};
use super::tags::needed_tags;
use crate::config::read_text;
use crate::tools::answer::Assurance;
use crate::tools::formats;
use crate::tools::run::{Found, Inputs, Outcome, Output, Run};

const FIELDS: &str = "-json=Dir,Error,DepsErrors,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,IgnoredGoFiles,EmbedPatterns,TestEmbedPatterns";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Package {
    dir: Option<AbsPath>,
    error: Option<Fault>,
    deps_errors: Vec<Fault>,
    ignored_go_files: Vec<String>,
    #[serde(flatten)]
    files: std::collections::BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Fault {
    pos: String,
    err: String,
}

/// Tags, and a system if it is not this one.
type Way = (String, Option<String>);

pub fn build(run: &mut Run<'_>) -> Result<Outcome> {
    let (launch, mut outcome) = (run.launch, Outcome::default());
    let (mut inputs, mut built) = (Inputs::default(), BTreeSet::new());
    for way in ways(run)? {
        for package in list(run, command(run, &launch.args, &way, &[FIELDS]))? {
            for Fault { pos, err } in package.error.iter().chain(&package.deps_errors) {
                let text = if pos.is_empty() {
                    err.clone()
                } else {
                    format!("{pos}: {}", err.replace('\n', " "))
                };
                outcome.found.extend(
                    formats::lines(launch, &launch.root, &text)
                        .into_iter()
                        .filter(|it| it.file.starts_with(&launch.root)),
                );
            }
            let cycle = package.error.filter(|it| {
                it.pos.is_empty()
                    && !it.err.starts_with('#')
                    && !it.err.contains("build constraints")
            });
            let Some(folder) = package.dir else { continue };
            let first = package.files.get("GoFiles").and_then(|files| files.first());
            outcome.found.extend(cycle.zip(first).map(|(it, file)| {
                Found::new(folder.join(file), run.top_of(&it.err, Stage::Parse))
            }));
            for (kind, names) in &package.files {
                let fixed = |name: &String| {
                    folder.join(
                        name.trim_start_matches("all:")
                            .split('/')
                            .take_while(|it| !it.contains(['*', '?', '[']))
                            .collect::<Vec<_>>()
                            .join("/"),
                    )
                };
                if kind.contains("Embed") { &mut inputs.paths } else { &mut built }
                    .extend(names.iter().map(fixed));
            }
        }
    }
    keep_one_of_each(&mut outcome.found);
    let is_left_out =
        |file: &AbsPath| launch.spec.handles(file) && file.exists() && !built.contains(file);
    outcome.excuse(run.files, |file| {
        is_left_out(file)
            .then_some(Assurance::Unbuilt("its build constraints leave it out of the build"))
    });
    Ok(Outcome { inputs: Some(inputs), ..outcome })
}

/// It passes over a package that does not compile, and the compiler has said why.
pub fn vet(run: &mut Run<'_>) -> Result<Outcome> {
    let (launch, mut outcome) = (run.launch, Outcome::default());
    for way in ways(run)?.into_iter().filter(|(_, system)| system.is_none()) {
        let Output { stdout, stderr, .. } = run.execute(command(run, &launch.args, &way, &[]))?;
        let (said, mut json) = (stdout + &stderr, String::new());
        for line in said.lines() {
            match line.starts_with(['{', '}', '\t']) {
                true => json.push_str(line),
                // So that the lints that it hides do not pass for fixed.
                false => outcome.found.extend(formats::lines(
                    launch,
                    &launch.root,
                    line.trim_start_matches("vet: "),
                )),
            }
        }
        for packages in
            serde_json::Deserializer::from_str(&json).into_iter::<Value>().map_while(Result::ok)
        {
            let analyzers = packages
                .as_object()
                .into_iter()
                .flat_map(|it| it.values())
                .filter_map(Value::as_object)
                .flatten();
            for (analyzer, item) in analyzers.flat_map(|(name, items)| {
                items.as_array().into_iter().flatten().map(move |it| (name, it))
            }) {
                let text = |key: &str| item[key].as_str().unwrap_or_default();
                for mut found in formats::lines(
                    launch,
                    &launch.root,
                    &format!("{}: {}", text("posn"), text("message")),
                ) {
                    (found.finding.code, found.finding.severity, found.finding.stage) =
                        (analyzer.clone(), Severity::Warning, Stage::Lint);
                    outcome.found.push(found);
                }
            }
        }
    }
    keep_one_of_each(&mut outcome.found);
    Ok(outcome)
}

fn keep_one_of_each(found: &mut Vec<Found>) {
    let mut seen = HashSet::new();
    found.retain(|it| seen.insert((it.file.clone(), it.finding.start, it.finding.message.clone())));
}

fn command(run: &Run<'_>, arguments: &[String], (tags, system): &Way, flags: &[&str]) -> Command {
    let mut command = run.launch.command().into_std();
    command
        .args(&arguments[..1])
        .args((!tags.is_empty()).then(|| format!("-tags={tags}")))
        .args(flags)
        .args(&arguments[1..]);
    command.envs(system.iter().map(|system| ("GOOS", system)));
    command
}

fn list(run: &Run<'_>, command: Command) -> Result<Vec<Package>> {
    let output = run.execute(command)?;
    if !output.status.success() {
        return Err(run.failure(&output));
    }
    Ok(serde_json::Deserializer::from_str(&output.stdout).into_iter().collect::<Result<_, _>>()?)
}

/// The plain way, those of the project's CI, and one for each tag that a file is left out for.
fn ways(run: &mut Run<'_>) -> Result<Vec<Way>> {
    let launch = run.launch;
    if !std::mem::replace(run.memory(), true)
        || run.written.iter().any(|file| launch.spec.is_manifest(file))
    {
        let _ =
            project::fetch(launch).inspect_err(|error| log::warn!("go mod download: {error:#}"));
    }
    let listed = |name| {
        launch.env.get(name).into_iter().flat_map(|it| it.split_whitespace()).map(str::to_owned)
    };
    let find = ["list", "-e", "-find", "-json=Dir,IgnoredGoFiles", "./..."].map(str::to_owned);
    let packages = list(run, command(run, &find, &Way::default(), &[]))?;
    let mut left_out: Vec<_> = packages
        .iter()
        .flat_map(|it| {
            it.ignored_go_files.iter().filter_map(|name| Some(it.dir.as_ref()?.join(name)))
        })
        .collect();
    // A folder in which every file needs a tag is no package without it.
    let listed_folders: HashSet<_> = packages.iter().filter_map(|it| it.dir.clone()).collect();
    let files = ignore::WalkBuilder::new(&launch.root)
        .require_git(false)
        .filter_entry(|it| it.file_name() != "testdata" && it.file_name() != "vendor")
        .build()
        .flatten();
    left_out.extend(
        files
            .filter_map(|it| AbsPath::new(it.path()))
            .filter(|it| launch.spec.handles(it) && !listed_folders.contains(&it.join(".."))),
    );

    let mut sets: Vec<_> = listed(TAG_SETS).collect();
    for tags in left_out.iter().filter_map(|file| needed_tags(&read_text(file).ok()?)) {
        let is_covered = |set: &String| tags.iter().all(|tag| set.split(',').any(|it| it == tag));
        sets.extend((!sets.iter().any(is_covered)).then(|| tags.join(",")));
    }
    let tagged = sets.into_iter().map(|tags| (tags, None));
    let systems = listed(OTHER_SYSTEMS)
        .filter(|_| !left_out.is_empty())
        .map(|system| (String::new(), Some(system)));
    Ok([Way::default()].into_iter().chain(tagged).chain(systems).collect())
}
