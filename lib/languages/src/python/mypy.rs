//! mypy takes a file for unchanged if its size and the second of its time are.

use std::collections::BTreeSet;
use std::fs::File;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use lsphook_model::path::AbsPath;

use lsphook_tools::answer::Assurance;
use lsphook_tools::project::Project;
use lsphook_tools::run::{Outcome, Run, left_out_by_scripts};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::ServerSpec;
use lsphook_workspace::platform::{self, Stamp};

/// Each file that may configure it, and the table there.
const SETTINGS: [(&str, &str); 4] = [
    ("mypy.ini", "/mypy"),
    (".mypy.ini", "/mypy"),
    ("pyproject.toml", "/tool/mypy"),
    ("setup.cfg", "/mypy"),
];
const FILE_KEYS: [&str; 3] = ["files", "packages", "modules"];
const MODULE_FLAGS: [&str; 4] = ["-p", "--package", "-m", "--module"];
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

pub fn drives(spec: &ServerSpec) -> bool {
    spec.traits.as_ref().is_some_and(|traits| traits.driver.as_deref() == Some("mypy"))
}

/// Where neither the project's settings nor its scripts say which files, it is all of them, less
/// those that a fresh checkout would not have.
pub fn choose_files(survey: &Survey, project: &mut Project) {
    let root = &project.root;
    let lists_files = SETTINGS.iter().any(|(file, table)| {
        let document = survey.document(&root.join(file));
        FILE_KEYS.iter().any(|key| document.pointer(&format!("{table}/{key}")).is_some())
    });
    let has_files = lists_files
        || !project.paths.is_empty()
        || project.selection.is_some()
        || project.arguments.iter().any(|it| MODULE_FLAGS.contains(&it.as_str()));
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
            .map(|it| format!("--exclude=^{}/", regex::escape(it))),
    );
    project.arguments.extend(excluded.into_iter().chain((!has_files).then(|| ".".to_owned())));
}

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let (launch, mut command) = (run.launch, run.command());
    let last_second = run.memory::<Memory>().last_end_ns / SECOND_NS;
    let may_look_unchanged = |file: &&AbsPath| {
        launch.spec.handles(file)
            && Stamp::at(file).is_some_and(|it| it.modified_ns() / SECOND_NS <= last_second)
    };
    // A stand-in of another size and time has it read the file after all.
    let shadows = launch.folders().notes.join("shadows");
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
    let output = run.execute(command);
    run.memory::<Memory>().last_end_ns = Stamp::now_ns();

    let output = output?;
    run.memory::<Memory>().written.clear();
    let mut outcome = run.read(&output)?;
    outcome.is_blocked = output.status.code() == Some(BLOCKED);
    let is_blocked = outcome.is_blocked;
    let blocker =
        outcome.found.first().map(|it| it.file.relative_to(&launch.root).display().to_string());
    outcome.excuse(run.files, |file| match blocker.as_ref().filter(|_| is_blocked) {
        Some(blocker) => (launch.spec.handles(file) && file.exists())
            .then(|| Assurance::Skipped(format!("it stops at an error in {blocker}"))),
        None => left_out_by_scripts(launch, file),
    });
    Ok(outcome)
}
