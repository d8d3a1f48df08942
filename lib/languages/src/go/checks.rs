//! Runs Go's compiler and `go vet`, in each way that the module is built.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use lsphook_model::finding::{Severity, Stage};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::project;
use super::ways::{self, Fault};
use lsphook_tools::answer::Assurance;
use lsphook_tools::formats;
use lsphook_tools::run::{Found, Inputs, Outcome, Output, Run};

const FIELDS: &str = "-json=Dir,Error,DepsErrors,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,EmbedPatterns,TestEmbedPatterns";

pub fn build(run: &mut Run<'_>) -> Result<Outcome> {
    let (launch, mut outcome) = (run.launch, Outcome::default());
    let (mut inputs, mut built) = (Inputs::default(), BTreeSet::new());
    fetch_modules(run);
    for way in ways::all(run)? {
        for package in ways::list(run, way.command(run, &[FIELDS]))? {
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
            for (kind, names) in
                package.files.iter().filter(|it| way.has_tests() || !it.0.contains("Test"))
            {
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
    fetch_modules(run);
    for way in ways::on_this_machine(run)? {
        let Output { stdout, stderr, .. } = run.execute(way.command(run, &[]))?;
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

/// At the first run, and after a manifest has changed.
fn fetch_modules(run: &mut Run<'_>) {
    let launch = run.launch;
    if !std::mem::replace(run.memory(), true)
        || run.written.iter().any(|file| launch.spec.is_manifest(file))
    {
        let _ =
            project::fetch(launch).inspect_err(|error| log::warn!("go mod download: {error:#}"));
    }
}
