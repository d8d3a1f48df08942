//! Whatever happens to the broker or its files, the next hook heals it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use super::{backdate, brokers, project, server_pids, state_dir};
use crate::support::{
    Agent, Claude, Codex, Droid, Gate, Sandbox, Text, is_alive, kill, signal, tool, wait_until,
};

/// Twenty hooks at once in a workspace of five crates.
#[test]
fn many_hooks_at_once_share_one_broker_and_one_server() {
    let sandbox = Sandbox::new("//- Cargo.toml\n[workspace]\nmembers = ['c*']\nresolver = '2'")
        .with_tools(&["cargo"])
        .with_gates_for_cargo();
    for n in 0..5 {
        sandbox.write(
            format!("c{n}/Cargo.toml"),
            format!("[package]\nname = 'c{n}'\nedition = '2021'"),
        );
        sandbox.write(format!("c{n}/src/lib.rs"), "pub fn f() {}\n");
        sandbox.write(format!("c{n}/a.fake"), "ERROR old\n");
    }
    let fake = sandbox.fake("");
    let (cargo, flock, home) = (tool("cargo"), tool("flock"), &sandbox.home);
    let notes_overlap = format!(
        "#!/bin/sh\nif [ $1 = check ]; then exec 9>{home:?}/running\n\
         {flock:?} -n 9 || : >{home:?}/overlap; fi\nexec {cargo:?} \"$@\"\n"
    );
    fs::remove_file(sandbox.bin.join("cargo")).unwrap();
    sandbox.write_script(sandbox.bin.join("cargo"), &notes_overlap);
    thread::scope(|scope| {
        for n in 0..20 {
            let (agent, member) = (sandbox.agent(Droid), format!("c{}", n % 5));
            scope.spawn(move || {
                let file = format!("{member}/{}", if n < 10 { "src/lib.rs" } else { "a.fake" });
                let told = agent.read(&file).and(agent.later());
                let old = format!("{file}:1");
                told.assert_errors(&[old.as_str()][..usize::from(n >= 10)])
                    .assert_lacks("not checked:");
            });
        }
    });
    assert!(sandbox.home.join("running").exists(), "cargo never checked");
    assert!(!sandbox.home.join("overlap").exists(), "two checks ran at once");
    wait_until("the losers of the race have left", || brokers(&sandbox).len() == 1);
    assert_eq!(sandbox.logs().matches("started for").count(), 1);
    assert_eq!(fake.starts().len(), 1);
    let status = sandbox.status();
    assert_eq!(status["servers"].as_array().unwrap().len(), 2, "{status}");
}

/// A server and its child ignore the end of input and SIGTERM.
#[test]
fn a_killed_broker_leaves_no_orphan() {
    let (sandbox, fake) = project("--stubborn");
    sandbox.agent(Droid).started().read("a.fake").assert_silent();
    let child = fake.starts()[0]["child"].as_u64().unwrap() as u32;
    assert!(is_alive(child));
    kill(sandbox.broker_pid());
    wait_until("both are gone", || !is_alive(server_pids(&fake)[0]) && !is_alive(child));
}

#[test]
fn after_a_restart_own_errors_are_still_own_and_old_ones_old() {
    let restarts: [fn(&Sandbox); 2] =
        [|sandbox| kill(sandbox.broker_pid()), |sandbox| drop(sandbox.lsphook(&["restart"]).ok())];
    for restart in restarts {
        let (sandbox, _fake) = project("");
        sandbox.write("a.fake", "ERROR old\nfine\n");
        let (agent, other) = (sandbox.agent(Droid).started(), sandbox.agent(Codex).started());
        agent.edit("a.fake", "fine", "ERROR first\nfine").assert_errors(&["a.fake:2"]);
        other.write("b.fake", "ERROR theirs\n").assert_errors(&["b.fake:1"]);
        restart(&sandbox);
        agent.edit("a.fake", "fine", "ERROR second").assert_errors(&["a.fake:3"]);
        restart(&sandbox);
        agent.stop().assert_errors(&["a.fake:2", "a.fake:3"]);
        other.stop().assert_errors(&["b.fake:1"]);
        restart(&sandbox);
        agent.edit("a.fake", "ERROR first", "mended").assert_errors(&[]).assert_has("is fixed");
    }
}

#[test]
fn a_broker_killed_during_a_tool_call_or_a_hook_loses_no_error() {
    let (sandbox, fake) = project("");
    sandbox.write("a.fake", "ERROR old\n");
    let agent = sandbox.agent(Droid).started();
    let told = agent.shell_as("generate", || {
        kill(sandbox.broker_pid());
        agent.sh("echo ERROR first >> a.fake")
    });
    told.assert_errors(&["a.fake:2"]);

    let (gate, broker) = (fake.hold_answers(), sandbox.broker_pid());
    thread::scope(|scope| {
        let hook = scope.spawn(|| agent.shell("echo ERROR second >> a.fake"));
        fake.wait_for("second");
        kill(broker);
        gate.open();
        hook.join().unwrap().assert_errors(&["a.fake:3"]);
    });
}

#[test]
fn a_hook_whose_brokers_all_die_says_so_and_the_next_tells_the_error() {
    let command: fn(&Agent<'_>) -> Text = |agent| agent.shell("echo ERROR new >> a.fake");
    // Droid fires no hook after a command that fails.
    let stop: fn(&Agent<'_>) -> Text =
        |agent| agent.failing_shell("echo ERROR new >> a.fake; false").and(agent.stop());
    for (harness, hook) in [(Droid, command), (Claude, command), (Droid, stop)] {
        let (sandbox, fake) = project("");
        let (agent, gate) = (sandbox.agent(harness).started(), fake.hold_answers());
        thread::scope(|scope| {
            let hook = scope.spawn(|| hook(&agent));
            fake.wait_for("new");
            let mut kills = 0;
            while !hook.is_finished() {
                kill(sandbox.broker_pid());
                kills += 1;
                let has_successor = || fake.starts().len() > kills;
                wait_until("the hook goes on or gives up", || {
                    has_successor() || hook.is_finished()
                });
            }
            assert!(kills > 3, "it gave up after {kills}");
            hook.join().unwrap().assert_line(&["not checked: this project", "keeps failing"]);
        });
        gate.open();
        agent.stop().assert_errors(&["a.fake:2"]);
    }
}

#[test]
fn a_broker_that_cannot_start_is_named_at_the_start_and_to_the_user_at_the_stop() {
    let (sandbox, _fake) = project("");
    let socket = sandbox.status()["socket"].as_str().unwrap().to_owned();
    fs::create_dir_all(Path::new(&socket).with_file_name("lock")).unwrap();
    let agent = sandbox.agent(Claude);
    agent.start().assert_line(&["not checked: this project", "does not start"]);
    agent.edit("a.fake", "fine", "ERROR new").assert_line(&["a.fake", "does not start"]);
    agent.shell("true").assert_silent();
    let answer =
        agent.hook_with_input("on-stop", agent.payload("Stop", json!({})).to_string()).json();
    assert!(answer["systemMessage"].as_str().unwrap().contains("does not start"));
    assert_eq!(answer.get("decision"), None);
}

#[test]
fn damaged_state_is_dropped() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    let state = state_dir(&sandbox);
    kill(sandbox.broker_pid());
    for name in ["state.0", "state.1", "texts", "root", "lock"] {
        fs::write(state.join(name), [0xfd; 300]).unwrap();
    }
    agent.edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
    sandbox.lsphook(&["stop", "--all"]).ok().assert_has("Stopped 1 broker");
}

/// A dead socket, and a recorded process id that now belongs to another program.
#[test]
fn a_stale_socket_is_replaced_and_a_stale_pid_is_left_alone() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    let state = state_dir(&sandbox);
    kill(sandbox.broker_pid());
    let mut sleep = sandbox.command("sleep").arg("600").spawn().unwrap();
    fs::write(state.join("lock"), sleep.id().to_string()).unwrap();
    mark_as_frozen(&state);
    sandbox.lsphook(&["stop"]).ok().assert_has("No broker");
    agent.edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
    assert!(sleep.try_wait().unwrap().is_none());
    sleep.kill().unwrap();
    sleep.wait().unwrap();
}

/// Plays a broker of another version, which knows only the greeting, until it is told to stop.
fn old_broker(state: &Path) -> thread::JoinHandle<()> {
    let lock = File::open(state.join("lock")).unwrap();
    lock.lock().unwrap();
    let (listener, socket) = (listen_in(state), state.join("socket"));
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut greeting = [0; 13];
            if stream.read_exact(&mut greeting).is_ok() && greeting[4] == 1 {
                break;
            }
            let _ = stream.write_all(b"LSPH\0previous");
        }
        fs::remove_file(socket).unwrap();
        lock.unlock().unwrap();
    })
}

fn listen_in(state: &Path) -> UnixListener {
    let _ = fs::remove_file(state.join("socket"));
    UnixListener::bind(state.join("socket")).unwrap()
}

/// Whatever holds the lock is silent, and the process id in it is another program's.
#[test]
fn a_recorded_pid_that_is_not_the_listeners_is_never_killed() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    let state = state_dir(&sandbox);
    sandbox.lsphook(&["stop"]).ok();
    let mut sleep = sandbox.command("sleep").arg("600").spawn().unwrap();
    let (lock, _listener) = (Gate::close(&state.join("lock")), listen_in(&state));
    fs::write(state.join("lock"), sleep.id().to_string()).unwrap();
    mark_as_frozen(&state);
    sandbox.configure("[policy]\nwrite_budget_ms = 200");
    agent.edit("a.fake", "fine", "ERROR new").assert_line(&["a.fake", "did not answer"]);
    assert!(sleep.try_wait().unwrap().is_none());
    lock.open();
    sleep.kill().unwrap();
    sleep.wait().unwrap();
}

/// A new client meets an old broker, and an old client a new one.
#[test]
fn a_broker_of_another_version_gives_way_and_can_be_stopped() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    let (state, pid) = (state_dir(&sandbox), sandbox.broker_pid());
    UnixStream::connect(state.join("socket")).unwrap().write_all(b"LSPH\x01previous").unwrap();
    wait_until("the broker heeds an old client", || !is_alive(pid));

    let old = old_broker(&state);
    sandbox.lsphook(&["ping"]).assert_code(1).stderr.assert_has("another version");
    sandbox.lsphook(&["stop"]).ok().assert_has("Stopped 1 broker");
    old.join().unwrap();

    let old = old_broker(&state);
    agent.edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
    old.join().unwrap();
}

#[test]
fn a_listener_that_is_no_broker_is_sent_nothing_and_is_replaced() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    let state = state_dir(&sandbox);
    sandbox.lsphook(&["stop"]).ok();
    let stranger = listen_in(&state);
    agent.edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
    assert_eq!(stranger.accept().unwrap().0.read(&mut [0]).unwrap(), 0);
}

#[test]
fn junk_and_idle_clients_do_not_disturb_the_broker() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    let (socket, pid) = (state_dir(&sandbox).join("socket"), sandbox.broker_pid());
    let greeted = |rest: &[u8]| [&lsphook_broker::wire::Greeting::ours(false), rest].concat();
    let inputs = [
        vec![],
        vec![b'x'; 99],
        greeted(&[0xff; 4]),
        greeted(b"\x09\0\0\0\xfd\xff\xff\xff\xff\xff\xff\xff\x7f"),
    ];
    let _clients = inputs.map(|bytes| {
        let mut client = UnixStream::connect(&socket).unwrap();
        client.write_all(&bytes).unwrap();
        client
    });
    agent.edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
    assert_eq!(sandbox.broker_pid(), pid);
}

/// As if hooks had gone unanswered for a minute.
fn mark_as_frozen(state: &Path) {
    fs::write(state.join("unanswered"), "").unwrap();
    backdate(&state.join("unanswered"), Duration::from_secs(60));
}

#[test]
fn a_frozen_broker_costs_one_budget_and_is_then_replaced() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    let (state, frozen) = (state_dir(&sandbox), sandbox.broker_pid());
    signal(frozen, Signal::STOP);

    // Past the default budget, which must not stand in for the configured one.
    sandbox.configure("[policy]\nwrite_budget_ms = 4000");
    let since = Instant::now();
    let told = sandbox.run("on-write", &["a.fake"], "").ok();
    assert!(since.elapsed() >= Duration::from_secs(4));
    told.assert_line(&["not checked:", "a.fake", "did not answer"]);
    assert!(state.join("unanswered").exists() && is_alive(frozen));

    sandbox.configure("[policy]\nwrite_budget_ms = 200");
    fs::remove_file(state.join("unanswered")).unwrap();
    agent.stop().assert_line(&["not checked:", "did not answer", "lsphook check"]);
    fs::remove_file(state.join("unanswered")).unwrap();
    agent.stop_again().assert_silent();

    sandbox.configure("[policy]\nwrite_budget_ms = 25000");
    mark_as_frozen(&state);
    agent.edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
    assert!(!is_alive(frozen));

    let frozen = sandbox.broker_pid();
    signal(frozen, Signal::STOP);
    mark_as_frozen(&state);
    sandbox.lsphook(&["stop"]).ok().assert_has("Stopped 1 broker");
    wait_until("it is gone", || !is_alive(frozen));
}

#[test]
fn a_broker_that_was_only_slow_clears_its_name() {
    let (sandbox, _fake) = project("");
    sandbox.lsphook(&["start"]).ok();
    let mark = state_dir(&sandbox).join("unanswered");
    fs::write(&mark, "").unwrap();
    wait_until("the mark is gone", || !mark.exists());
}

#[test]
fn the_next_hook_heals_a_removed_socket_lock_or_runtime_folder() {
    for removed in ["socket", "lock", "../../lsphook"] {
        let (sandbox, _fake) = project("");
        let agent = sandbox.agent(Droid).started();
        let (path, old) = (sandbox.path(state_dir(&sandbox).join(removed)), sandbox.broker_pid());
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        agent.edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
        wait_until("the old broker has left", || !is_alive(old));
        assert_eq!(brokers(&sandbox), [sandbox.broker_pid()]);
    }
}

#[test]
fn a_broker_leaves_with_its_workspace_and_a_new_workspace_gets_a_new_one() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    fs::remove_dir_all(&sandbox.project).unwrap();
    sandbox.write("a.fake", "fine\n");
    agent.shell("echo ERROR new > b.fake").assert_errors(&["b.fake:1"]);
    fs::remove_dir_all(&sandbox.project).unwrap();
    wait_until("all have left", || sandbox.processes().is_empty());
}

/// `ulimit -f` fails writes as a full disk does, and needs no privileges.
#[test]
fn errors_are_told_when_nothing_can_be_written() {
    let sandbox =
        Sandbox::new("//- pyproject.toml\n//- a.py\nold: int = ''").with_tools(&["ty", "lsphook"]);
    let hook = |arguments: &str| sandbox.sh(&format!("ulimit -f 0; {arguments}")).ok();
    hook("session-start --no-such-flag");
    sandbox.settle();
    sandbox.write("a.py", "old: int = ''\nnew: int = ''\n");
    hook("on-write a.py").assert_line(&["a.py:2:", "error"]);
    sandbox.write("b.py", "print(gone)\n");
    hook("on-write b.py").assert_errors(&["b.py:1"]);
    sandbox.lsphook(&["stop"]).ok().assert_has("Stopped 1 broker");
}

#[test]
fn long_or_unusable_temporary_and_cache_paths_do_no_harm() {
    let (sandbox, _fake) = project("");
    let long = sandbox.root.join("d".repeat(200));
    let sandbox = sandbox.with_env("XDG_CACHE_HOME", &long).with_env("TMPDIR", "/dev/null/none");
    let sandbox = sandbox.with_env("XDG_RUNTIME_DIR", "/dev/null/none");
    sandbox.agent(Droid).started().edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
    let socket = sandbox.status()["socket"].as_str().unwrap().to_owned();
    sandbox.lsphook(&["stop"]).ok().assert_has("Stopped 1 broker");
    fs::remove_file(socket).unwrap();
}

#[test]
fn the_broker_keeps_none_of_a_hooks_descriptors() {
    let (sandbox, _fake) = project("");
    sandbox.install("lsphook");
    // The command's output ends only when every copy of it is closed.
    sandbox.sh("on-read a.fake 7>&1 8>&2 9>leaked").ok();
    assert_eq!(sandbox.status()["running"], json!(true));
    for (pid, command) in sandbox.processes() {
        let open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
        let mut targets = open.filter_map(|entry| fs::read_link(entry.path()).ok());
        assert!(!targets.any(|target| target.ends_with("leaked")), "{command}");
    }
}
