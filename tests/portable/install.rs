//! The installer, and the commands that it writes.

use std::fs;

use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use crate::hooks::FILES;
use crate::machine::{Machine, binary};
use crate::output::{Output, run};

const HARNESSES: [&str; 9] =
    ["claude", "codex", "droid", "gemini", "copilot", "cursor", "opencode", "cline", "aider"];

/// Copies the programs to a folder whose path has a space, and gives `lsphook` there.
fn copy_programs(machine: &Machine) -> AbsPath {
    let folder = machine.home.join("programs");
    fs::create_dir(&folder).unwrap();
    let copy = |name| {
        let copy = folder.join(binary(name).file_name().unwrap());
        // A link where that can be, since a program that is still open for writing cannot start.
        fs::hard_link(binary(name), &copy)
            .or_else(|_| fs::copy(binary(name), &copy).map(drop))
            .unwrap();
        copy
    };
    for hook in ["on-read", "on-write", "on-stop", "session-start", "session-end"] {
        copy(hook);
    }
    copy("lsphook")
}

/// As Droid runs a hook.
#[cfg(unix)]
fn run_in_shell(machine: &Machine, line: &str, payload: &str) -> Output {
    run(machine.command("sh").args(["-c", line]), payload)
}

#[cfg(windows)]
fn run_in_shell(machine: &Machine, line: &str, payload: &str) -> Output {
    use std::os::windows::process::CommandExt;
    run(machine.command("cmd.exe").raw_arg(format!("/d /s /c \"{line}\"")), payload)
}

#[test]
fn an_installed_command_runs_from_a_folder_with_a_space() {
    let machine = Machine::new("ty", FILES);
    let lsphook = copy_programs(&machine);
    let installed = run(machine.command(&lsphook).args(["install", "--harness", "droid"]), "").ok();
    installed.assert_has("settings.json");

    let settings: Value =
        machine.read(machine.home.join(".factory/settings.json")).parse().unwrap();
    let line = |event: &str| settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
    let fire = |event: &str, fields| {
        run_in_shell(&machine, line(event), &machine.payload(event, fields)).ok()
    };
    fire("SessionStart", json!({"source": "startup"})).assert_has("lsphook");
    let call = json!({"tool_name": "Execute", "tool_input": {"command": "generate"}});
    fire("PreToolUse", call);
    machine.write("app/report.py", "TOTAL: int = 'text'\n");
    fire("Stop", json!({})).assert_has("app/report.py:1");
}

#[test]
fn every_harness_is_installed_whole_and_uninstalled_without_a_trace() {
    let machine = Machine::new("ty", FILES);
    let lsphook = copy_programs(&machine);
    let own = machine.home.join(".claude/settings.json");
    let text = "{\r\n  \"model\": \"own\"\r\n}\r\n";
    machine.write(&own, text);
    let for_all = |arguments: &[&str]| {
        let harnesses = HARNESSES.iter().flat_map(|harness| ["--harness", harness]);
        run(machine.command(&lsphook).args(arguments).args(harnesses), "").ok()
    };
    for_all(&["install"]);
    for_all(&["install", "--dry-run"]).assert_lacks("+");

    let copilot = machine.read(machine.home.join(".copilot/hooks/lsphook.json"));
    assert!(copilot.contains(if cfg!(windows) { "\"powershell\":" } else { "\"bash\":" }));
    let script = if cfg!(windows) { "PostToolUse.ps1" } else { "PostToolUse" };
    let script = machine.home.join("Documents/Cline/Hooks").join(script);
    assert!(machine.read(&script).contains("--harness cline"));

    for_all(&["uninstall"]);
    assert_eq!(machine.read(own), text);
    for folder in [".codex", ".copilot", ".cursor", ".factory", ".gemini", "Documents"] {
        assert!(!machine.home.join(folder).exists(), "{folder}");
    }
}

#[test]
fn the_demo_catches_its_own_error() {
    Machine::new("ty", FILES).lsphook(&["demo"]).ok().assert_has(": error: ");
}
