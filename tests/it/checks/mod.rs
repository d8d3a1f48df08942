//! The project's own checks, each with its real program, have the last word.

mod custom;
mod data;
mod formatting;
mod further;
mod go;
mod incremental;
mod java;
mod linters;
mod native;
mod notebooks;
mod plan;
mod python;
mod rust;
mod typescript;
mod uninstalled;
mod web;

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Agent, Claude, Sandbox, Text, tools_dir};

/// The `path:line` of each error and warning, once each.
pub fn places(told: &Text) -> Vec<String> {
    let mut places = [told.errors(), told.warnings()].concat();
    places.sort();
    places.dedup();
    places
}

/// An edit brings findings at exactly these places, which hold the turn until it is undone. Nothing
/// else is told, and the project gains no file. Returns what held the turn.
#[track_caller]
pub fn assert_holds(sandbox: &Sandbox, edit: [&str; 3], expected: &[&str]) -> Text {
    let before = files(sandbox);
    let held = assert_holds_for(&sandbox.agent(Claude).started(), edit, expected);
    assert_eq!(files(sandbox), before, "a check wrote into the project");
    held
}

#[track_caller]
pub fn assert_holds_for(agent: &Agent<'_>, [file, old, new]: [&str; 3], expected: &[&str]) -> Text {
    let told = agent.edit(file, old, new).and(agent.later());
    let held = agent.stop();
    assert_eq!(places(&held), expected, "{told}\n-- at the stop\n{held}");
    let all = told.and(held.clone());
    assert_eq!(places(&all), expected, "{all}");
    all.assert_lacks("not checked:").assert_lacks("unknown origin");
    let mended = agent.edit(file, new, old).and(agent.later());
    assert!(places(&mended).is_empty(), "{mended}");
    agent.stop().assert_silent();
    held
}

/// An edit that the project's checks accept ends the turn. Returns what was told on the way.
#[track_caller]
fn assert_passes(agent: &Agent<'_>, [file, old, new]: [&str; 3]) -> Text {
    let told = agent.edit(file, old, new).and(agent.later());
    agent.stop().assert_silent();
    told
}

fn files(sandbox: &Sandbox) -> Text {
    sandbox.sh("find . -name .git -prune -o -print | sort").ok()
}

/// Gives the project a workflow of one job. Each step is the inside of a YAML mapping, or a command.
pub fn with_ci(sandbox: Sandbox, steps: &[&str]) -> Sandbox {
    let mut workflow =
        "on: push\njobs:\n  ci:\n    runs-on: ubuntu-latest\n    steps:\n".to_owned();
    for step in steps {
        if step.starts_with("run: ") || step.starts_with("uses: ") {
            workflow += &format!("      - {{ {step} }}\n");
        } else {
            workflow += &format!("      - run: {}\n", serde_json::json!(step));
        }
    }
    sandbox.write(".github/workflows/ci.yml", workflow);
    sandbox
}

/// Gives a folder the pinned web tools, as if its `npm install` had.
pub fn install_packages(sandbox: &Sandbox, folder: &str) {
    let modules = sandbox.path(folder).join("node_modules");
    fs::create_dir_all(&modules).unwrap();
    let installed = fs::read_dir(tools_dir().join("web/node_modules"));
    for package in installed.expect("tests/run.sh installs the web tools").flatten() {
        symlink(package.path(), modules.join(package.file_name())).unwrap();
    }
    sandbox.install("node");
}

/// Leaves the check alone with the files, so that no server can answer for it.
fn without_server(sandbox: Sandbox, server: &str) -> Sandbox {
    sandbox.with_config(&format!("[servers.{server}]\nenabled = false"))
}
