//! Runs Go's compiler and `go vet`, for each build of the module.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use lsphook_model::finding::{Severity, Stage};
use lsphook_model::path::AbsPath;
use lsphook_tools::answer::Assurance;
use lsphook_tools::formats;
use lsphook_tools::outcome::{Found, Inputs, Outcome, has_finished};
use lsphook_tools::run::Run;
use serde_json::Value;

use super::builds::{self, Fault, Package};

const FIELDS: &str = "-json=Dir,Error,DepsErrors,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,EmbedPatterns,TestEmbedPatterns";

/// The table's own flags, which go before those of each build.
fn own_flags(run: &Run<'_>) -> Vec<String> {
    run.launch.args.iter().filter(|word| word.starts_with('-')).cloned().collect()
}

pub fn build(run: &mut Run<'_>) -> Result<Outcome> {
    let launch = run.launch;
    let mut outcome = Outcome::default();
    let mut inputs = Inputs::default();
    let mut built = BTreeSet::new();
    for build in builds::worth_compiling(run, builds::all(run)?)? {
        let mut flags = own_flags(run);
        flags.retain(|flag| flag != "-test" || build.has_tests);
        flags.push(FIELDS.into());
        for package in builds::list(run, build.command(run, &launch.args[0], &flags))? {
            outcome.found.extend(errors(run, &package, &build.folder(run)));
            let Some(folder) = &package.dir else { continue };
            for (kind, names) in &package.files {
                if kind.contains("Embed") {
                    inputs.paths.extend(names.iter().map(|pattern| fixed_part(folder, pattern)));
                } else if build.has_tests || !kind.contains("Test") {
                    built.extend(names.iter().map(|name| folder.join(name)));
                }
            }
        }
    }
    keep_one_of_each(&mut outcome.found);
    outcome.excuse(run.files, |file| {
        let is_left_out = launch.spec.handles(file) && file.exists() && !built.contains(file);
        is_left_out.then_some(Assurance::Unbuilt("its build constraints leave it out of the build"))
    });
    built.extend(outcome.found.iter().map(|found| found.file.clone()));
    Ok(Outcome { inputs: Some(inputs), covered: launch.step.is_some().then_some(built), ..outcome })
}

fn errors(run: &Run<'_>, package: &Package, folder: &AbsPath) -> Vec<Found> {
    let mut found = Vec::new();
    for Fault { pos, err } in package.error.iter().chain(&package.deps_errors) {
        let text =
            if pos.is_empty() { err.clone() } else { format!("{pos}: {}", err.replace('\n', " ")) };
        found.extend(formats::lines(run.launch, folder, &text));
    }
    found.retain(|found| found.file.starts_with(&run.launch.root));
    // An import cycle has no place of its own.
    if let Some(Fault { pos, err }) = &package.error
        && pos.is_empty()
        && !err.starts_with('#')
        && !err.contains("build constraints")
        && let Some(own_folder) = &package.dir
        && let Some(first) = package.files.get("GoFiles").and_then(|files| files.first())
    {
        found.push(Found::new(own_folder.join(first), run.top_of(err, Stage::Parse)));
    }
    found
}

/// The folder or file that holds all that a pattern of `//go:embed` can match.
fn fixed_part(folder: &AbsPath, pattern: &str) -> AbsPath {
    let parts = pattern.trim_start_matches("all:").split('/');
    let fixed: Vec<_> = parts.take_while(|part| !part.contains(['*', '?', '['])).collect();
    folder.join(fixed.join("/"))
}

/// It passes over a package that does not compile, and the compiler has said why.
pub fn vet(run: &mut Run<'_>) -> Result<Outcome> {
    let launch = run.launch;
    let mut outcome = Outcome::default();
    for build in builds::all(run)? {
        let Some(analyzers) = &build.analyzers else { continue };
        let flags = [own_flags(run), analyzers.clone()].concat();
        let output = run.execute(build.command(run, &launch.args[0], &flags))?;
        builds::ensure_downloaded(run.launch, &output)?;
        let folder = build.folder(run);
        let mut found = Vec::new();
        let mut json = String::new();
        for line in output.stdout.lines().chain(output.stderr.lines()) {
            if line.starts_with(['{', '}', '\t']) {
                json.push_str(line);
            } else {
                // So that the lints that a compile error hides do not pass for fixed.
                found.extend(formats::lines(launch, &folder, line.trim_start_matches("vet: ")));
            }
        }
        for packages in
            serde_json::Deserializer::from_str(&json).into_iter::<Value>().map_while(Result::ok)
        {
            found.extend(lints(run, &folder, &packages));
        }
        if !has_finished(launch, &output) || (!output.status.success() && found.is_empty()) {
            return Err(run.failure(&output));
        }
        outcome.found.append(&mut found);
    }
    keep_one_of_each(&mut outcome.found);
    Ok(outcome)
}

/// `packages` has a table of analyzers for each package, and a list of lints for each analyzer.
fn lints(run: &Run<'_>, folder: &AbsPath, packages: &Value) -> Vec<Found> {
    let mut all = Vec::new();
    let tables = packages.as_object().into_iter().flat_map(|packages| packages.values());
    for (analyzer, lints) in tables.filter_map(Value::as_object).flatten() {
        for lint in lints.as_array().into_iter().flatten() {
            let text = |key: &str| lint[key].as_str().unwrap_or_default();
            for mut found in formats::lines(
                run.launch,
                folder,
                &format!("{}: {}", text("posn"), text("message")),
            ) {
                found.finding.code = analyzer.clone();
                found.finding.severity = Severity::Warning;
                found.finding.stage = Stage::Lint;
                all.push(found);
            }
        }
    }
    all
}

fn keep_one_of_each(found: &mut Vec<Found>) {
    let mut seen = HashSet::new();
    found.retain(|found| {
        seen.insert((found.file.clone(), found.finding.start, found.finding.message.clone()))
    });
}
