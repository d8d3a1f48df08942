//! Runs Maven, and works out from its log which modules have passed and why the others have not.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::shorten;
use lsphook_tools::formats::without_colour;
use lsphook_tools::outcome::{Outcome, has_finished};
use lsphook_tools::run::Run;
use regex::Regex;

use super::maven::{self, CHECKING_PHASE, LAST_STATIC_PHASE, Modules};
use super::plugins;

const CAUSE_CHARACTERS: usize = 260;

/// Why the build cannot go as far as the plugins that check, once that has shown.
#[derive(Default)]
struct Obstacle(Option<String>);

/// What one plugin has printed in one module.
struct Execution<'a> {
    module: &'a str,
    goal: &'a str,
    text: &'a str,
}

struct Failure<'a> {
    /// `None` if no module was begun for it.
    module: Option<&'a str>,
    text: &'a str,
}

struct Build {
    outcome: Outcome,
    /// The cause of the first failure that is no finding.
    gap: Option<String>,
    /// Some module was not begun, or none has passed.
    is_cut_short: bool,
}

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let launch = run.launch;
    // What was missing may have been fetched since the last run, but a second try doubles the wait.
    if run.written.is_empty() || run.written.iter().any(|file| launch.spec.is_manifest(file)) {
        run.memory::<Obstacle>().0 = None;
    }
    let mut obstacle = run.memory::<Obstacle>().0.clone();
    let mut build = run_maven(run, obstacle.is_some())?;
    let goes_late = launch.args.iter().any(|word| word == CHECKING_PHASE);
    if goes_late && obstacle.is_none() && build.gap.is_some() && build.is_cut_short {
        obstacle = build.gap.map(|cause| format!("the plugins of `verify` have not run: {cause}"));
        run.memory::<Obstacle>().0.clone_from(&obstacle);
        build = run_maven(run, true)?;
    }
    if let Some(cause) = build.gap.or(obstacle) {
        plugins::note_gap(run, &mut build.outcome, &cause);
    }
    Ok(build.outcome)
}

fn run_maven(run: &Run<'_>, stops_early: bool) -> Result<Build> {
    let launch = run.launch;
    let mut command = launch.command().into_std();
    for word in &launch.args {
        command.arg(if stops_early && word == CHECKING_PHASE { LAST_STATIC_PHASE } else { word });
    }
    let output = run.execute(command)?;
    let log = without_colour(&output.stdout);
    let (executions, failures) = read_log(&log);
    if !has_finished(launch, &output) || (!output.status.success() && failures.is_empty()) {
        return Err(run.failure(&output));
    }

    let modules = maven::modules(&maven::top_pom(&launch.root, &launch.args));
    let folder_of = |name: &str| modules.get(name).map_or(&launch.root, |module| &module.folder);
    let mut outcome = Outcome { is_blocked: !failures.is_empty(), ..Outcome::default() };
    let mut rejected = BTreeSet::new();
    for Execution { module, goal, text } in &executions {
        if goal.to_lowercase().contains("compile") {
            let mut found = plugins::of_compilers(run, folder_of(module), text);
            // A sibling may get its descriptor only as it is packaged.
            found.retain(|found| !found.finding.message.starts_with("module not found"));
            rejected.extend(found.iter().any(|found| found.finding.is_error()).then_some(*module));
            outcome.found.append(&mut found);
        }
    }
    let mut gap = None;
    for failure in &failures {
        if failure.module.is_some_and(|module| rejected.contains(module)) {
            continue;
        }
        let last = executions.iter().rfind(|execution| Some(execution.module) == failure.module);
        let mut found = Vec::new();
        if let Some(last) = last.filter(|last| !last.goal.to_lowercase().contains("compile")) {
            let text = format!("{}\n{}", last.text, failure.text);
            found = plugins::of_linter(run, folder_of(last.module), &text);
        }
        if found.is_empty() {
            gap.get_or_insert_with(|| cause_of(failure.text));
        }
        outcome.found.append(&mut found);
    }

    let failed = Vec::from_iter(failures.iter().filter_map(|failure| failure.module));
    let begun = executions.iter().map(|execution| execution.module);
    let passed = BTreeSet::from_iter(begun.filter(|module| !failed.contains(module)));
    outcome.finished = folders_of(&passed, &modules);
    let has_compiled = |execution: &Execution<'_>| {
        execution.goal.contains("compile") && passed.contains(execution.module)
    };
    let is_cut_short = log.contains(" SKIPPED\n")
        || failures.iter().any(|failure| failure.module.is_none())
        || !executions.iter().any(has_compiled);
    Ok(Build { outcome, gap, is_cut_short })
}

/// The folders that hold the sources of these modules, and of no other.
fn folders_of(passed: &BTreeSet<&str>, modules: &Modules) -> BTreeSet<AbsPath> {
    let mut folders = BTreeSet::new();
    for module in passed.iter().filter_map(|name| modules.get(*name)) {
        let mut others = modules.iter().filter(|(name, _)| !passed.contains(name.as_str()));
        let holds_others = others.any(|(_, other)| other.folder.starts_with(&module.folder));
        folders.insert(module.folder.join(if holds_others { "src" } else { "." }));
    }
    folders
}

fn read_log(log: &str) -> (Vec<Execution<'_>>, Vec<Failure<'_>>) {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\[INFO\] --- \S+:(\S+) .*@ (\S+) ---$").expect("the pattern is valid")
    });
    static MODULE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" on project (\S+): ").expect("the pattern is valid"));
    let (work, verdict) = log.rsplit_once("[INFO] BUILD FAILURE").unwrap_or((log, ""));
    let mut executions = Vec::new();
    let mut end = work.len();
    for heading in Vec::from_iter(HEADING.captures_iter(work)).iter().rev() {
        let (whole, [goal, module]) = heading.extract();
        let start = heading.get_match().start();
        executions.push(Execution { module, goal, text: &work[start + whole.len()..end] });
        end = start;
    }
    executions.reverse();

    let mut failures = Vec::new();
    // The last piece is advice.
    for piece in verdict.rsplit("-> [Help ").skip(1) {
        let text = piece.split_once("[ERROR] ").map_or(piece, |(_, text)| text);
        let module = MODULE.captures(text).and_then(|groups| Some(groups.get(1)?.as_str()));
        failures.insert(0, Failure { module, text });
    }
    (executions, failures)
}

fn cause_of(failure: &str) -> String {
    let words = failure.split_whitespace().filter(|word| *word != "[ERROR]");
    let cause = shorten(&Vec::from_iter(words).join(" "), CAUSE_CHARACTERS);
    if failure.contains("offline") || failure.contains("No plugin found for prefix") {
        format!("something is not downloaded yet, so run CI's Maven command once ({cause})")
    } else {
        cause.to_string()
    }
}
