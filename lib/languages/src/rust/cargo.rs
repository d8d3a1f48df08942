//! Runs `cargo check` or `cargo clippy`.

use anyhow::{Result, anyhow, bail};
use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;

use super::builds::Record;
use super::messages::{Build, Step, Tally, cause, failed_script, manifest_error};
use super::twins;
use lsphook_tools::answer::Assurance;
use lsphook_tools::outcome::{Found, Inputs, NotDownloaded, Outcome, has_finished};
use lsphook_tools::run::{BuildProgress, Output, Run};

/// The value of a secret that the code reads as it is compiled.
const WITHHELD: &str = "withheld-by-lsphook";

/// What cargo says when it would have to use the network, or to unpack a crate in its home folder.
const NOT_DOWNLOADED: [&str; 5] = [
    "offline mode",
    "--offline was specified",
    "`--offline` was specified",
    "failed to download",
    "failed to unpack",
];

#[derive(Default)]
struct Memory {
    record: Option<Record>,
    /// The findings of the last run that ended.
    tally: Tally,
    secrets: Vec<String>,
    inputs: Vec<AbsPath>,
}

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    if twins::is_needless_rustdoc(run) {
        return Ok(Outcome::default());
    }
    let mut memory = std::mem::take(run.memory::<Memory>());
    let outcome = check_with(run, &mut memory);
    *run.memory() = memory;
    outcome
}

fn check_with(run: &Run<'_>, memory: &mut Memory) -> Result<Outcome> {
    let launch = run.launch;
    memory.record.get_or_insert_with(|| Record::open(launch)).withdraw(launch);
    let (mut build, mut output) = self::build(run, memory)?;
    let needed = |name: &&String| !memory.secrets.contains(name) && build.needs_variable(name);
    let secrets = Vec::from_iter(launch.withheld.iter().filter(needed).cloned());
    if !secrets.is_empty() {
        memory.secrets.extend(secrets);
        (build, output) = self::build(run, memory)?;
    }

    if !has_finished(launch, &output) {
        return Err(run.failure(&output));
    }
    let succeeded = output.status.success();
    if let Some(record) = &mut memory.record {
        record.packages.append(&mut build.packages);
        record.save(launch, &build.own_code);
    }
    memory.tally = build.tally();
    add_failure(run, &mut build, &output)?;
    // A crate that fails lists nothing, but reads what it read before.
    memory.inputs.retain(|_| !succeeded);
    memory.inputs.extend(build.inputs(&launch.root));
    memory.inputs.sort();
    memory.inputs.dedup();

    let inputs = Inputs { paths: memory.inputs.iter().cloned().collect(), are_all: false };
    let found = build.findings.iter().flat_map(|(file, all)| {
        all.iter().map(|finding| Found::new(file.clone(), finding.clone()))
    });
    let mut outcome =
        Outcome { found: found.collect(), inputs: Some(inputs), ..Outcome::default() };
    // A compiler that was killed leaves its crate unchecked, beside the errors of the others.
    if let Some(line) = output.stderr.lines().find(|line| {
        line.contains("process didn't exit successfully") && line.contains("(signal: ")
    }) {
        outcome.incomplete = line.rsplit_once("(signal: ").map(|(_, signal)| {
            format!("the compiler was ended by signal {}", signal.trim_end_matches(')'))
        });
    }
    outcome.excuse(run.files, |file| match succeeded {
        _ if !launch.spec.handles(file) || build.covers(file, succeeded) => None,
        true if launch.step.is_some() => Some(Assurance::Unbuilt("no build of CI includes it")),
        true => Some(Assurance::Unbuilt("no crate includes it")),
        false => Some(Assurance::Skipped("the build stops before it".into())),
    });
    Ok(outcome)
}

fn build(run: &Run<'_>, memory: &Memory) -> Result<(Build, Output)> {
    let mut build = Build::default();
    let mut is_released = false;
    let mut command = twins::command(run);
    command.envs(memory.secrets.iter().map(|name| (name, WITHHELD)));
    let is_unharmed = |build: &Build| {
        let is_known = |(what, number): (_, usize)| {
            memory.tally.get(&what).is_some_and(|known| number <= *known)
        };
        !run.files.is_empty()
            && run.files.iter().all(|file| build.lists(file))
            && build.tally().into_iter().all(is_known)
    };
    let output =
        run.stream(command, |line| match build.read_line(line.as_bytes(), run.launch) {
            Some(Step::Found(file, finding))
                if finding.is_error() && !finding.message.starts_with("environment variable") =>
            {
                (run.on_progress)(BuildProgress::Error(file, finding));
            }
            Some(Step::CrateFinished) if !is_released && is_unharmed(&build) => {
                is_released = true;
                (run.on_progress)(BuildProgress::Unharmed);
            }
            _ => {}
        })?;
    Ok((build, output))
}

/// A manifest or a build script that fails is an error of the project's, though cargo gives it no JSON.
fn add_failure(run: &Run<'_>, build: &mut Build, output: &Output) -> Result<()> {
    let (launch, stderr) = (run.launch, &output.stderr);
    let script = failed_script(stderr);
    if output.status.success() || (script.is_none() && build.has_error()) {
        return Ok(());
    }
    let is_denied = launch.was_denied(stderr);
    let of_script = script.filter(|_| !is_denied).and_then(|(package, message)| {
        let file = build.scripts.iter().find(|script| script.parent() == package)?;
        Some((file.clone(), run.top_of(&message, Stage::Parse)))
    });
    let Some((file, finding)) =
        of_script.or_else(|| manifest_error(stderr, &launch.root).filter(|_| !is_denied))
    else {
        if NOT_DOWNLOADED.iter().any(|sign| stderr.contains(sign)) {
            bail!(NotDownloaded::new(launch, "cargo fetch"));
        }
        return Err(cause(stderr)
            .filter(|_| !is_denied)
            .map_or(run.failure(output), |cause| anyhow!(launch.explain(&cause))));
    };
    build.findings.entry(file).or_default().push(finding);
    Ok(())
}
