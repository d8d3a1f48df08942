//! Tells a program from a stand-in that cannot run. In doubt, the program gets its chance.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use lsphook_model::path::AbsPath;
use serde_json::json;

use super::survey::{Survey, stable_hash};
use super::{denial, launch, programs, rights};
use lsphook_workspace::config::{CheckerSpec, Origin};
use lsphook_workspace::platform::{self, ProcessGroup};

const TIMEOUT: Duration = Duration::from_millis(1500);

/// Shells and version managers give these for a program that is not there.
const NOT_FOUND: [i32; 2] = [126, 127];

/// Outlives routers, which are made anew whenever a manifest changes.
static PASSED: LazyLock<Mutex<HashSet<u64>>> = LazyLock::new(Mutex::default);

/// The error says why the program cannot run.
pub fn check(
    survey: &Survey,
    spec: &CheckerSpec,
    program: &AbsPath,
    root: &AbsPath,
) -> Result<(), String> {
    let interpreter = interpreter_of(program);
    if let Some(name) = interpreter.as_deref() {
        let present = match AbsPath::new(name) {
            Some(path) => survey.watch(&path).is_some(),
            None => {
                // On Windows `/bin/sh` is no absolute path, and its last name is looked up.
                let name = name.rsplit('/').next().unwrap_or(name);
                programs::on_path(survey, name).next().is_some()
            }
        };
        if !present {
            return Err(format!("it needs {name}"));
        }
    }
    let is_shim = program.parent().is_some_and(|folder| folder.ends_with("shims"));
    let is_wrapper = spec.command_origin == Origin::BuiltIn
        && spec.driver() != Some("hook")
        && interpreter.is_some_and(|name| name.ends_with("sh"));
    if spec.probe.is_empty() && !is_shim && !is_wrapper {
        return Ok(());
    }

    // A project's files tell a version manager what to run.
    let folder =
        if survey.config.restricted || !root.is_dir() { root.join("/") } else { root.clone() };
    let choices =
        ["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "HOME"].map(|name| survey.environment.get(name));
    let key = stable_hash(&json!([
        program,
        survey.watch(program),
        folder,
        choices,
        survey.confines(spec)
    ]));
    if PASSED.lock().is_ok_and(|passed| passed.contains(&key)) {
        return Ok(());
    }
    let installed = || {
        let stamps = installations(survey, program).into_iter().map(|folder| survey.watch(&folder));
        stable_hash(&json!([key, stamps.collect::<Vec<_>>()]))
    };
    let failed_before = !survey.failed_probes.borrow().is_empty();
    if failed_before && let Some(why) = survey.failed_probes.borrow().get(&installed()) {
        return Err(why.clone());
    }

    let version = ["--version".to_owned()];
    let args = if spec.probe.is_empty() { &version[..] } else { &spec.probe };
    // Not every program knows `--version`, so most failures of that prove nothing.
    let failed = |status: ExitStatus, output: &str| {
        let is_absent = status.code().is_some_and(|code| NOT_FOUND.contains(&code));
        !status.success() && (!spec.probe.is_empty() || is_absent || denial::is_denial(output))
    };
    let why = match run(survey, spec, program, args, &folder) {
        Ok(Some((status, output))) if failed(status, &output) => {
            let first = output.lines().find(|line| !line.trim().is_empty());
            first.map_or(status.to_string(), |line| line.trim().chars().take(200).collect())
        }
        Err(error) => error.to_string(),
        Ok(_) => {
            PASSED.lock().map(|mut passed| passed.insert(key)).ok();
            return Ok(());
        }
    };
    let key = installed();
    survey.failed_probes.borrow_mut().insert(key, why.clone());
    Err(why)
}

/// The exit status and the start of the output, or `None` if it takes too long.
pub fn run(
    survey: &Survey,
    spec: &CheckerSpec,
    program: &AbsPath,
    args: &[String],
    folder: &AbsPath,
) -> std::io::Result<Option<(ExitStatus, String)>> {
    let env = launch::base_environment(survey, None);
    // A file, not a pipe, which a grandchild could hold open.
    let Ok(mut log) = tempfile::tempfile_in(survey.scratch.join("tmp")) else { return Ok(None) };
    let mut command = if rights::apply(survey, spec, program) {
        let mut rights = rights::basic(survey);
        rights.readable.extend(survey.folder_of("RUSTUP_HOME", ".rustup"));
        rights::with_programs(rights, program, &env).command(program)
    } else {
        platform::command(program)
    };
    command
        .args(args)
        .current_dir(folder)
        .env_clear()
        .envs(env)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    let (group, mut child) = ProcessGroup::spawn_blocking(&mut command)?;
    let start = Instant::now();
    // The standard library cannot wait for a child with a timeout.
    while start.elapsed() < TIMEOUT {
        if let Some(status) = child.try_wait()? {
            log.rewind()?;
            return Ok(Some((status, head(log))));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    drop(group);
    child.wait()?;
    Ok(None)
}

/// What changes when a version manager gains a toolchain or a component.
fn installations(survey: &Survey, shim: &AbsPath) -> Vec<AbsPath> {
    let rustup = survey.folder_of("RUSTUP_HOME", ".rustup").map(|home| home.join("toolchains"));
    let mut paths = vec![shim.join("../../version")];
    for folder in
        rustup.into_iter().chain([shim.join("../../versions"), shim.join("../../installs")])
    {
        paths.extend(survey.listing(&folder).iter().map(|name| folder.join(name).join("bin")));
        paths.push(folder);
    }
    paths
}

/// A script's interpreter: a path, or a name that `env` looks up.
fn interpreter_of(program: &Path) -> Option<String> {
    let head = head(File::open(program).ok()?);
    let mut words = head.strip_prefix("#!")?.lines().next()?.split_whitespace();
    let first = words.next()?;
    let is_name = |word: &&str| !word.starts_with('-') && !word.contains('=');
    Some(if first.ends_with("/env") { words.find(is_name)? } else { first }.to_owned())
}

fn head(file: File) -> String {
    let mut bytes = Vec::new();
    let _ = file.take(1024).read_to_end(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}
