//! Installing, updating and removing: the settings files, the scripts, and the real harnesses.

mod commands;
mod firing;
mod packages;
mod scripts;
mod settings;
mod status;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{HOOKS, Output, Sandbox, binary, repository, run, tool};

/// A machine whose home folder holds nothing.
fn machine(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(fixture).without_config();
    fs::remove_file(sandbox.home.join(".gitconfig")).unwrap();
    sandbox
}

#[track_caller]
fn install(sandbox: &Sandbox, harness: &str) -> Output {
    sandbox.lsphook(&["install", "--harness", harness])
}

#[track_caller]
fn uninstall(sandbox: &Sandbox, harness: &str) -> Output {
    sandbox.lsphook(&["uninstall", "--harness", harness])
}

/// An empty PATH is not enough, since servers are also looked for in the system's usual folders.
fn lose_servers(sandbox: &Sandbox) {
    for check in ["go-build", "go-vet", "tsc"] {
        sandbox.configure(&format!("[checks.{check}]\nenabled = false"));
    }
    let listing = sandbox.lsphook(&["servers", "--json"]).json();
    for server in listing["servers"].as_array().unwrap() {
        sandbox.configure(&format!("[servers.{}]\ncommand = ['absent']", server["name"]));
    }
}

/// Everything under the folder: its mode, and its text or a link's target.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        let content = if metadata.is_dir() {
            all.extend(snapshot(&path));
            String::new()
        } else if metadata.is_symlink() {
            fs::read_link(&path).unwrap().display().to_string()
        } else {
            fs::read(&path).unwrap().escape_ascii().to_string()
        };
        all.insert(path, format!("{:o} {content}", metadata.mode()));
    }
    all
}

/// A copy of `lsphook` in a folder of its own, beside hooks that only log their name and payload.
fn with_canaries(sandbox: &Sandbox, folder: &str) -> PathBuf {
    let (folder, log) = (sandbox.root.join(folder), sandbox.root.join("fired"));
    for hook in HOOKS {
        let script =
            format!("#!/bin/sh\nprintf '%s %s\\n' {hook} \"$(cat)\" >>{}\n", log.display());
        sandbox.write_script(folder.join(hook), &script);
    }
    run(sandbox.command("cp").arg(binary("lsphook")).arg(&folder), "").ok();
    folder.join("lsphook")
}

/// Takes what the canaries have logged: for each call the hook, the event and any tool.
fn fired(sandbox: &Sandbox) -> Vec<String> {
    let log = sandbox.root.join("fired");
    let text = fs::read_to_string(&log).unwrap_or_default();
    let _ = fs::remove_file(log);
    let call = |line: &str| {
        let (hook, payload) = line.split_once(' ').unwrap();
        let payload: Value = payload.parse().unwrap();
        let names = ["hook_event_name", "tool_name"].map(|key| payload[key].as_str());
        [Some(hook)].into_iter().chain(names).flatten().collect::<Vec<_>>().join(" ")
    };
    text.lines().map(call).collect()
}

/// Plays the steps in the real harness, and returns the rig's report of what reached the model.
#[track_caller]
fn drive(sandbox: &Sandbox, harness: &str, steps: &Value, options: &[&str]) -> Value {
    let script = sandbox.root.join("steps.json");
    sandbox.write(&script, steps.to_string());
    sandbox.install(harness);
    sandbox.install("unshare");
    let mut command = sandbox.command(tool("python3"));
    command.arg("-B").arg(repository().join("tests/rig/drive.py")).args(["--harness", harness]);
    command.arg("--home").arg(&sandbox.home).arg("--project").arg(&sandbox.project);
    run(command.arg("--script").arg(script).args(options), "").assert_code(0).json()
}
