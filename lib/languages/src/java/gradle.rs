//! Runs the tasks of a Gradle build that compile and check.

use std::fs;

use anyhow::Result;
use lsphook_model::plain::shorten;
use lsphook_tools::formats::without_colour;
use lsphook_tools::outcome::{Outcome, has_finished};
use lsphook_tools::run::Run;
use lsphook_workspace::config::wildcard;

use super::plugins;
use crate::variants::Variant;

/// The init script adds it to every project.
pub const COMPILING_TASK: &str = "lsphookCompile";
const INIT_SCRIPT: &str = include_str!("init.gradle");
/// How the init script starts the line that gives a project's path and folder.
const PROJECT_MARK: &str = "lsphook project ";
/// Each does all that the others do, once the init script has turned the tests off.
const WHOLE_TASKS: [&str; 2] = ["build", "check"];
const COMPILING_TASKS: [&str; 6] = ["assemble*", "*classes", "compile*", "*jar", "test*", "*test"];
const CHECKING_TASKS: [&str; 6] =
    ["*check", "checkstyle*", "detekt*", "lint*", "pmd*", "spotbugs*"];
/// Their values may be the next word.
const VALUED_FLAGS: [&str; 6] = ["--exclude-task", "--project-dir", "-D", "-P", "-p", "-x"];
const CAUSE_CHARACTERS: usize = 260;

/// `None` if it has no task that compiles or checks.
pub fn static_part(arguments: &[String]) -> Option<Variant> {
    let mut variant = Variant::default();
    let mut tasks = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if word.starts_with('-') {
            let value = VALUED_FLAGS.contains(&word.as_str()).then(|| words.next()).flatten();
            variant.settings.extend([word].into_iter().chain(value).cloned());
            continue;
        }
        let (project, name) = word.rsplit_once(':').unwrap_or(("", word));
        let name = name.to_lowercase();
        let is_among = |patterns: &[&str]| patterns.iter().any(|pattern| wildcard(pattern, &name));
        if is_among(&WHOLE_TASKS) {
            variant.depth = 3;
        } else if is_among(&CHECKING_TASKS) && !name.contains("dependency") {
            variant.checks.push(word.clone());
        } else if is_among(&COMPILING_TASKS) {
            variant.depth = variant.depth.max(if name.contains("test") { 2 } else { 1 });
        } else {
            continue;
        }
        variant.parts.push(project.to_owned());
        tasks.push(word.clone());
    }
    if variant.parts.iter().any(String::is_empty) {
        variant.parts.clear();
    }
    variant.arguments = [&variant.settings[..], &tasks].concat();
    (!tasks.is_empty()).then_some(variant)
}

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let launch = run.launch;
    let script = launch.folders.notes.join("init.gradle");
    fs::create_dir_all(&launch.folders.notes)?;
    fs::write(&script, INIT_SCRIPT)?;
    let mut command = run.command();
    command.arg("--init-script").arg(script);
    let output = run.execute(command)?;
    if output.status.success() {
        // A task that is up to date does not repeat its warnings, so none is told.
        return Ok(Outcome::default());
    }
    let log = without_colour(&output.stderr);
    let mut failures = log.split("* What went wrong:");
    let work =
        format!("{}\n{}", without_colour(&output.stdout), failures.next().unwrap_or_default());
    let failures = Vec::from_iter(failures.map(|text| text.split("* Try:").next().unwrap_or(text)));
    if !has_finished(launch, &output) || failures.is_empty() {
        return Err(run.failure(&output));
    }

    let mut found = plugins::of_compilers(run, &launch.root, &work);
    found.retain(|found| found.finding.is_error());
    let has_errors = !found.is_empty();
    let mut outcome = Outcome { found, is_blocked: has_errors, ..Outcome::default() };
    let mut gap = None;
    for failure in failures {
        if has_errors && failure.to_lowercase().contains("compilation") {
            continue;
        }
        let task = failure.split('\'').nth(1).unwrap_or_default();
        let mark = format!("{PROJECT_MARK}{}: ", task.rsplit_once(':').unwrap_or_default().0);
        let folder = work.lines().find_map(|line| line.strip_prefix(&mark)).unwrap_or(".");
        // Compilers have had their turn, and print in a form that linters use too.
        let is_linters = |line: &&str| !line.contains(": error: ") && !line.contains(": warning: ");
        let mut text = Vec::from_iter(work.lines().filter(is_linters)).join("\n") + failure;
        if failure.contains("Could not resolve") || task.contains("compile") {
            text.clear();
        }
        let mut found = plugins::of_linter(run, &launch.root.join(folder), &text);
        if found.is_empty() {
            gap.get_or_insert_with(|| cause_of(failure));
        }
        // Each task's turn has the lines of all.
        found.retain(|new| {
            !outcome.found.iter().any(|old| (&old.file, &old.finding) == (&new.file, &new.finding))
        });
        outcome.found.append(&mut found);
    }
    if let Some(cause) = gap {
        plugins::note_gap(run, &mut outcome, &cause);
    }
    Ok(outcome)
}

fn cause_of(failure: &str) -> String {
    let cause = shorten(&Vec::from_iter(failure.split_whitespace()).join(" "), CAUSE_CHARACTERS);
    if failure.contains("offline") || failure.contains("could not resolve plugin") {
        format!("something is not downloaded yet, so run CI's Gradle command once ({cause})")
    } else {
        cause.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::static_part;

    #[test]
    fn a_command_keeps_its_flags_and_the_tasks_that_compile_or_check() {
        let part = |line: &str| {
            let words = Vec::from_iter(line.split(' ').map(str::to_owned));
            static_part(&words).map(|variant| variant.arguments.join(" "))
        };
        let whole = "clean :app:build -x lint spotlessCheck javadoc publish -Pa=1";
        assert_eq!(part(whole).unwrap(), "-x lint -Pa=1 :app:build spotlessCheck");
        assert_eq!(part("dependencyCheck publishToMavenLocal"), None);
    }
}
