//! mypy takes a file for unchanged if its size and the second of its time are.

use std::collections::BTreeSet;
use std::fs::File;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use lsphook_model::path::AbsPath;

use lsphook_tools::answer::Assurance;
use lsphook_tools::outcome::Outcome;
use lsphook_tools::project::Project;
use lsphook_tools::run::Run;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;
use lsphook_workspace::platform::{self, Stamp};

/// Each file that may configure it, and the table there.
const SETTINGS: [(&str, &str); 4] = [
    ("mypy.ini", "/mypy"),
    (".mypy.ini", "/mypy"),
    ("pyproject.toml", "/tool/mypy"),
    ("setup.cfg", "/mypy"),
];
const FILE_KEYS: [&str; 3] = ["files", "packages", "modules"];
/// Starts each line that `--verbose` adds.
const LOG: &str = "LOG:  ";
/// It ends so when an error kept it from going on.
const BLOCKED: i32 = 2;
const SECOND_NS: i64 = 1_000_000_000;

#[derive(Default)]
struct Memory {
    last_end_ns: i64,
    shadows: u64,
    /// Written since the last run that ended.
    written: BTreeSet<AbsPath>,
}

pub fn drives(spec: &CheckerSpec) -> bool {
    spec.driver() == Some("mypy")
}

/// Where neither the project's settings nor CI say which files, it is all of them, less those that
/// a fresh checkout would not have.
pub fn choose_files(survey: &Survey, project: &mut Project) {
    let root = &project.root;
    let lists_files = SETTINGS.iter().any(|(file, table)| {
        let document = survey.document(&root.join(file));
        FILE_KEYS.iter().any(|key| document.pointer(&format!("{table}/{key}")).is_some())
    });
    let has_files = lists_files || project.step.is_some();
    if has_files && !project.paths.contains(root) {
        return;
    }
    let is_output =
        |name: &&String| *name == "build" || root.join(name).join("pyvenv.cfg").exists();
    let excluded = Vec::from_iter(
        survey
            .listing(root)
            .iter()
            .filter(is_output)
            .map(|name| format!("--exclude=^{}/", regex::escape(name))),
    );
    project.arguments.extend(excluded);
    if !has_files {
        project.arguments.push(".".to_owned());
    }
}

/// The file in a line of mypy's log that tells of reading one.
fn file_in_log(line: &str) -> Option<&str> {
    let entry = line.strip_prefix(LOG)?;
    match entry.strip_prefix("Parsing ") {
        Some(rest) => Some(rest.rsplit_once(" (")?.0),
        None => Some(entry.strip_prefix("Metadata fresh for ")?.split_once(": file ")?.1),
    }
}

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let (launch, mut command) = (run.launch, run.command());
    let last_second = run.memory::<Memory>().last_end_ns / SECOND_NS;
    let may_look_unchanged = |file: &&AbsPath| {
        launch.spec.handles(file)
            && Stamp::at(file).is_some_and(|stamp| stamp.modified_ns() / SECOND_NS <= last_second)
    };
    // A stand-in of another size and time has it read the file after all.
    let shadows = launch.folders.notes.join("shadows");
    let _ = std::fs::remove_dir_all(&shadows);
    let written = run.written;
    run.memory::<Memory>().written.extend(written.iter().cloned());
    for (file, number) in
        run.memory::<Memory>().written.clone().iter().filter(may_look_unchanged).zip(0..)
    {
        let (shadow, memory) = (shadows.join(format!("{number}.py")), run.memory::<Memory>());
        memory.shadows += 1;
        platform::ensure_private_dir(&shadows)?;
        std::fs::write(
            &shadow,
            [std::fs::read(file).unwrap_or_default(), b"\n".to_vec()].concat(),
        )?;
        File::open(&shadow)?
            .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(memory.shadows))?;
        command.arg("--shadow-file").arg(file.relative_to(&launch.root)).arg(&*shadow);
    }
    command.arg("--verbose");
    let output = run.execute(command);
    run.memory::<Memory>().last_end_ns = Stamp::now_ns();

    let mut output = output?;
    let read: BTreeSet<_> =
        output.stderr.lines().filter_map(file_in_log).map(|file| launch.root.join(file)).collect();
    let complaints: Vec<_> =
        output.stderr.lines().filter(|line| !line.starts_with(LOG.trim_end())).collect();
    output.stderr = complaints.join("\n");
    run.memory::<Memory>().written.clear();
    let mut outcome = Outcome::read(run, &output)?;
    outcome.is_blocked = output.status.code() == Some(BLOCKED);
    match outcome.found.first().filter(|_| outcome.is_blocked) {
        Some(blocker) => {
            let reason = format!(
                "it stops at an error in {}",
                blocker.file.relative_to(&launch.root).display()
            );
            outcome.excuse(run.files, |file| {
                (launch.spec.handles(file) && file.exists())
                    .then(|| Assurance::Skipped(reason.clone()))
            });
        }
        None if read.is_empty() => {}
        None => {
            outcome.excuse(run.files, |file| {
                let is_left_out =
                    launch.spec.handles(file) && file.exists() && !read.contains(file);
                is_left_out
                    .then_some(Assurance::Unbuilt("the project does not run it on this file"))
            });
            outcome.covered = Some(
                read.into_iter()
                    .filter(|file| file.starts_with(&launch.folders.workspace))
                    .collect(),
            );
        }
    }
    Ok(outcome)
}
