//! The commands that look after the broker.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::python;
use crate::support::{Codex, Droid, binary, is_alive, wait_until};

pub(super) const FILES: &str = "
    //- src/broken.py
    print(gone)
    //- src/clean.py
    v: int = 1
    //- other.py
    print(gone)
";

#[test]
fn start_restart_and_stop() {
    let sandbox = python(FILES);
    assert_eq!(sandbox.status()["running"], false);
    sandbox.lsphook(&["ping"]).assert_code(1);

    sandbox.lsphook(&["start"]).ok();
    let first = sandbox.broker_pid();
    sandbox.lsphook(&["start"]).ok();
    sandbox.lsphook(&["ping"]).ok();
    assert_eq!(sandbox.broker_pid(), first);

    sandbox.lsphook(&["restart"]).ok();
    assert_ne!(sandbox.broker_pid(), first);

    sandbox.lsphook(&["check"]).assert_code(1);
    sandbox.lsphook(&["stop"]).ok();
    assert_eq!(sandbox.status()["running"], false);
    wait_until("the broker and its server are gone", || sandbox.processes().is_empty());
    sandbox.lsphook(&["stop"]).ok();
}

#[test]
fn start_in_the_foreground_runs_until_stopped() {
    let sandbox = python(FILES);
    let mut start = sandbox.command(binary("lsphook"));
    let start = start.args(["start", "--foreground"]).stdout(Stdio::null()).stderr(Stdio::null());
    let mut broker = start.spawn().unwrap();
    wait_until("the broker answers", || sandbox.lsphook(&["ping"]).code == 0);
    assert_eq!(sandbox.broker_pid(), broker.id());
    sandbox.lsphook(&["stop"]).ok();
    wait_until("it has left", || broker.try_wait().unwrap().is_some());
    assert!(broker.wait().unwrap().success());
}

#[test]
fn an_idle_broker_exits_and_the_next_hook_starts_another() {
    let sandbox = python(FILES);
    let agent = sandbox.agent(Droid).started();
    let broker = sandbox.broker_pid();
    sandbox.configure("[broker]\nidle_seconds = 1");
    agent.next_hook();
    wait_until("the broker exits", || !is_alive(broker));
    sandbox.configure("[broker]\nidle_seconds = 600");
    agent.edit("src/clean.py", "1", "gone").assert_errors(&["src/clean.py:1"]);
}

#[test]
fn status_describes_the_workspace_its_servers_and_its_sessions() {
    let sandbox = python(FILES).with_git();
    let agent = sandbox.agent(Droid).in_folder("src").started();
    agent.read("broken.py");
    let status = sandbox.status();
    assert_eq!(status["workspace"], sandbox.project.to_str().unwrap());
    assert_eq!((&status["sessions"], &status["pending"]), (&1.into(), &0.into()), "{status}");
    let server = &status["servers"][0];
    assert_eq!((&server["name"], &server["starts"]), (&"ty".into(), &1.into()), "{status}");
    assert!(is_alive(server["pid"].as_u64().unwrap() as u32));
    sandbox.lsphook(&["status"]).ok().assert_has("ty").assert_has(&status["pid"].to_string());
    agent.end();
    assert_eq!(sandbox.status()["sessions"], 0);
}

#[test]
fn every_broker_command_speaks_json() {
    let sandbox = python(FILES);
    for command in ["start", "ping", "status", "check", "logs", "mute", "unmute", "restart", "stop"]
    {
        let output = sandbox.lsphook(&[command, "--json"]);
        assert!(output.json().is_object(), "{output}");
    }
}

#[test]
fn logs_show_what_the_broker_did_and_what_the_agent_was_told() {
    let sandbox = python(FILES);
    let told = sandbox.agent(Codex).started().edit("src/clean.py", "1", "unheard_of");
    sandbox.lsphook(&["logs"]).ok().assert_has("ty: starting");
    let reports = sandbox.lsphook(&["logs", "--reports"]).ok();
    reports.assert_has(told.lines().find(|line| line.contains(": error: ")).unwrap());
}

#[test]
fn logs_can_be_followed() {
    let sandbox = python(FILES);
    let agent = sandbox.agent(Droid).started();
    let mut logs = sandbox.command(binary("lsphook"));
    let mut follower =
        logs.args(["logs", "--reports", "-f"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(follower.stdout.take().unwrap()).lines().map_while(Result::ok);
    let (sender, received) = std::sync::mpsc::channel();
    std::thread::spawn(move || lines.into_iter().try_for_each(|line| sender.send(line)));
    for name in ["first_name", "second_name"] {
        agent.write("new.py", &format!("print({name})\n"));
        wait_until("the report is printed", || received.try_iter().any(|line| line.contains(name)));
    }
    follower.kill().unwrap();
    follower.wait().unwrap();
}

#[test]
fn mute_silences_the_hooks_until_unmute() {
    let sandbox = python(FILES);
    let agent = sandbox.agent(Droid).started();
    sandbox.lsphook(&["mute"]).ok();
    agent.edit("src/clean.py", "1", "gone").assert_silent();
    agent.read("other.py").assert_silent();
    agent.stop().assert_silent();
    sandbox.lsphook(&["check", "other.py"]).assert_code(1);
    sandbox.lsphook(&["unmute"]).ok();
    assert!(agent.read("other.py").errors().contains(&"other.py:1".to_owned()));
}
