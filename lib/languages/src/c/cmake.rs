//! After a build file has changed, CMake configures a private build folder as the user's own was.

use std::fs::{self, File};

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use lsphook_tools::formats;
use lsphook_tools::outcome::Outcome;
use lsphook_tools::run::Run;
use lsphook_workspace::config::read_text;
use lsphook_workspace::platform::{self, Stamp};

const CACHE: &str = "CMakeCache.txt";

/// The last time that the private folder was configured.
#[derive(Default, Serialize, Deserialize)]
pub struct Configured {
    state: u64,
    /// Empty if it went well.
    complaint: String,
    /// `None` while the user's own build folder is up to date.
    pub folder: Option<AbsPath>,
}

pub fn has_made(database: &AbsPath) -> bool {
    database.canonical().join("..").join(CACHE).exists()
}

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let (launch, configured) = (run.launch, configure(run)?);
    let mut found = formats::lines(launch, &launch.root, &configured.complaint);
    found.iter_mut().for_each(|it| {
        it.finding.message = Vec::from_iter(it.finding.message.split_whitespace()).join(" ")
    });
    anyhow::ensure!(
        configured.complaint.is_empty() || !found.is_empty(),
        "{}",
        launch.explain(configured.complaint.trim())
    );
    Ok(Outcome::of(found, launch))
}

/// The user's compile commands, which both checks have as their last argument.
pub fn users_database(run: &Run<'_>) -> Result<AbsPath> {
    run.launch
        .args
        .last()
        .and_then(AbsPath::new)
        .context("its last argument names no compile commands")
}

pub fn configure(run: &Run<'_>) -> Result<Configured> {
    let (launch, database) = (run.launch, users_database(run)?);
    let users = database.join("..");
    let Ok(cache) = read_text(&users.join(CACHE)) else { return Ok(Configured::default()) };
    let made = Stamp::at(&database).unwrap_or_default().changed_ns;
    let (state, is_stale) = survey_sources(run, &users, made);
    if !is_stale {
        return Ok(Configured::default());
    }

    // The two checks share the folder, and take turns.
    let folders = &launch.folders;
    let (folder, record) = (folders.build.join("cmake"), folders.build.with_extension("json"));
    platform::ensure_private_dir(&folders.build)?;
    let turn = File::open(&folders.build)?;
    turn.lock()?;
    let last =
        fs::read(&record).ok().and_then(|bytes| serde_json::from_slice::<Configured>(&bytes).ok());
    if let Some(last) = last.filter(|last| last.state == state) {
        return Ok(last);
    }
    let program = launch
        .users_program("cmake")
        .context("a build file has changed, and cmake is not installed")?;
    let mut command = launch.command_for(&program).into_std();
    command.arg("-S").arg(&*launch.root).arg("-B").arg(&*folder).args(settings(&cache, &users));
    let output = run.execute(command)?;
    let complaint = if output.status.success() { String::new() } else { output.stderr + "\n\n\n" };
    let configured =
        Configured { state, folder: complaint.is_empty().then_some(folder), complaint };
    fs::write(record, serde_json::to_vec(&configured)?)?;
    Ok(configured)
}

/// A hash of the build files and of the sources' names, and whether any of that is newer than `made`.
fn survey_sources(run: &Run<'_>, users: &AbsPath, made: i64) -> (u64, bool) {
    let (mut walk, users) = (ignore::WalkBuilder::new(&run.launch.root), users.clone());
    walk.ignore(false)
        .require_git(false)
        .filter_entry(move |entry| entry.path() != &*users || entry.depth() == 0);
    let (mut state, mut is_stale) = (made as u64, false);
    for entry in walk.build().flatten() {
        let path = entry.path();
        let is_build_file = path.ends_with("CMakeLists.txt")
            || path.extension().is_some_and(|it| it == "cmake" || it == "in");
        // A folder's time moves when a file comes or goes.
        let stamp = (is_build_file || path.is_dir()).then(|| Stamp::at(path)).flatten();
        is_stale |= stamp.is_some_and(|stamp| stamp.changed_ns > made);
        if is_build_file || run.launch.spec.handles(path) {
            state ^= xxh3_64(format!("{} {stamp:?}", path.display()).as_bytes());
        }
    }
    (state, is_stale)
}

/// The user's choices, as arguments.
fn settings(cache: &str, users: &AbsPath) -> Vec<String> {
    let entries = cache
        .lines()
        .filter(|line| !line.starts_with(['#', '/']))
        .filter_map(|line| line.split_once('='));
    let argument = |(name, value): (&str, &str)| match name.rsplit_once(':')? {
        ("CMAKE_GENERATOR", _) => Some(format!("-G{value}")),
        (_, "INTERNAL" | "STATIC") => None,
        ("FETCHCONTENT_BASE_DIR", _) => None,
        _ => (!value.ends_with("NOTFOUND")).then(|| format!("-D{name}={value}")),
    };
    // What was downloaded for the user's build is taken from there.
    let fetched = lsphook_tools::survey::list(&users.join("_deps")).into_iter().filter_map(|it| {
        Some(format!(
            "-DFETCHCONTENT_SOURCE_DIR_{}={users}/_deps/{it}",
            it.strip_suffix("-src")?.to_uppercase()
        ))
    });
    entries
        .filter_map(argument)
        .chain(fetched)
        .chain(["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON".into()])
        .collect()
}
