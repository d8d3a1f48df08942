//! The broker's life, and the rule of trust.

use std::thread;

use lsphook_workspace::platform;
use serde_json::Value;

use crate::hooks::FILES;
use crate::machine::{Machine, binary};
use crate::output::run;

fn broker_pid(machine: &Machine) -> u32 {
    machine.lsphook(&["ping", "--json"]).json()["pid"].as_u64().unwrap() as u32
}

#[test]
fn of_brokers_that_start_at_once_one_serves() {
    let machine = Machine::new("ty", FILES);
    let starts = [(); 4].map(|()| {
        let mut command = machine.command(binary("lsphook"));
        thread::spawn(move || run(command.args(["start", "--json"]), "").json()["pid"].clone())
    });
    let pids: [Value; 4] = starts.map(|start| start.join().unwrap());
    assert_eq!(pids, [(); 4].map(|()| Value::from(broker_pid(&machine))));
    machine.lsphook(&["stop"]).ok().assert_has("Stopped 1 broker");
    machine.lsphook(&["ping"]).all().assert_has("no broker is running");
}

#[test]
fn a_killed_broker_is_replaced_by_one_that_knows_whose_each_error_is() {
    let machine = Machine::new("ty", FILES).started();
    machine.edit("app/report.py", "(2)", "('2')").assert_errors(&["app/report.py:3"]);
    machine.lsphook(&["status", "--wait"]).ok();
    let killed = broker_pid(&machine);
    platform::kill(killed);
    machine.stop().assert_errors(&["app/report.py:3"]);
    assert_ne!(broker_pid(&machine), killed);
}

/// Windows confines nothing. On the other systems, this shows that the proof has passed.
#[test]
fn a_check_that_the_project_adds_runs_confined_or_waits_for_trust() {
    let table = "[checks.own]\n\
        command = ['ruff', 'check', '--no-cache', '--select=T', '--output-format=concise']\n\
        extensions = ['py']\n";
    let files = [(".lsphook.toml", table), ("loud.py", "print(1)\n")];
    let machine = Machine::new("ty", &files);
    let doctor = machine.lsphook(&["doctor", "--json"]).stdout;
    assert_eq!(doctor.contains("\"unavailable\""), cfg!(windows), "{doctor}");
    if cfg!(windows) {
        let before = machine.lsphook(&["check", "loud.py"]).all();
        before.assert_lacks("T201").assert_has("lsphook trust");
        machine.lsphook(&["trust"]).ok();
    }
    machine.lsphook(&["check", "loud.py"]).stdout.assert_has("T201");
}

/// cmd.exe looks in the current folder first, and pyright's shim starts `node` by its name.
#[cfg(windows)]
#[test]
fn a_program_in_the_project_is_not_run_without_trust() {
    let script = "@echo ran > \"%~dp0ran.txt\"\r\n";
    let planted = [("node.cmd", script), ("node_modules/.bin/pyright-langserver.cmd", script)];
    let machine = Machine::new("pyright", &[FILES, &planted].concat());
    machine.lsphook(&["check", "app/old.py"]).stdout.assert_errors(&["app/old.py:1"]);
    assert!(!machine.project.join("ran.txt").exists());
    assert!(!machine.project.join("node_modules/.bin/ran.txt").exists());
}

#[test]
fn the_plan_is_read_from_ci_or_says_why_not() {
    let workflow = "on: push\njobs:\n  lint:\n    runs-on: ubuntu-latest\n    steps:\n      - run: ruff check app\n";
    let machine = Machine::new("ty", &[FILES, &[(".github/workflows/ci.yml", workflow)]].concat());
    let expected =
        if cfg!(windows) { "only with bash on Linux or macOS" } else { "ruff check app" };
    machine.lsphook(&["plan"]).ok().assert_has(expected);
}
