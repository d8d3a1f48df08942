//! Servers, documents, descriptors, logs and build folders stay within bounds.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::{backdate, brokers, project, server_pids, state_dir};
use crate::support::{Droid, Fake, Gate, Sandbox, descriptors, is_alive, tool, wait_until};

const DAY: Duration = Duration::from_secs(24 * 3600);

fn live(fake: &Fake) -> Vec<usize> {
    let pids = server_pids(fake).into_iter().enumerate();
    pids.filter(|(_, pid)| is_alive(*pid)).map(|(start, _)| start).collect()
}

/// Twelve roots, and room for three servers.
#[test]
fn servers_are_capped_and_an_evicted_root_works_on_return() {
    let (sandbox, fake) = project("");
    sandbox.configure("[broker]\nmax_servers = 3\n[servers.fake]\nroot_markers = ['marker']");
    let agent = sandbox.agent(Droid);
    for n in 0..12 {
        sandbox.write(format!("r{n}/marker"), "");
        let file = format!("r{n}/a.fake");
        agent.write(&file, "ERROR first\n").assert_errors(&[&format!("{file}:1")]);
        wait_until("at most three servers live", || live(&fake).len() <= 3);
    }
    agent.write("r0/a.fake", "ERROR first\nERROR second\n").assert_errors(&["r0/a.fake:2"]);
}

#[test]
fn the_cap_spans_work_trees_and_takes_the_least_recently_used() {
    let (sandbox, fake) = project("");
    sandbox.configure("[broker]\nmax_servers = 2");
    let agents = ["../one", "../two", "../three"].map(|folder| {
        sandbox.write(format!("{folder}/.git/HEAD"), "");
        sandbox.agent(Droid).in_folder(folder)
    });
    for (n, tree) in [0, 1, 0, 2].into_iter().enumerate() {
        let file = format!("f{n}.fake");
        agents[tree].write(&file, "ERROR new\n").assert_errors(&[&format!("{file}:1")]);
    }
    wait_until("the second tree's server has gone", || live(&fake) == [0, 2]);
    agents[1].write("back.fake", "ERROR new\n").assert_errors(&["back.fake:1"]);
}

#[test]
fn idle_documents_and_servers_close() {
    let (sandbox, fake) = project("");
    let agent = sandbox.agent(Droid).started();
    agent.shell("for n in $(seq 30); do echo fine > f$n.fake; done").assert_silent();
    sandbox.settle();
    sandbox.lsphook(&["check", "a.fake"]).ok();
    let count = |method: &str| fake.received(&format!("textDocument/{method}")).len();
    assert!(count("didOpen") > 30 && count("didOpen") - count("didClose") <= 13);

    sandbox.configure("[broker]\nserver_idle_seconds = 1");
    agent.next_hook().assert_silent();
    wait_until("the server has gone", || live(&fake).is_empty());
    agent.edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
}

/// The agent's own build runs to its end while ours is held inside the build script.
#[test]
fn the_agents_build_never_waits_for_ours() {
    let sandbox = Sandbox::new(
        r#"
        //- Cargo.toml
        [package]
        name = "demo"
        edition = "2021"
        //- build.rs
        fn main() {
            if let Ok(gate) = std::env::var("GATE") {
                std::fs::write(format!("{gate}.reached"), "").unwrap();
                std::fs::File::open(gate).unwrap().lock_shared().unwrap();
            }
        }
        //- src/lib.rs
        pub fn f() -> u8 { 1 }
        "#,
    )
    .with_tools(&["cargo"])
    .with_gates_for_cargo();
    let _gate = Gate::close(&sandbox.root.join("gate"));
    let agent = sandbox.agent(Droid).with_env("GATE", sandbox.root.join("gate"));
    agent.start();
    wait_until("our check is in the build script", || sandbox.root.join("gate.reached").exists());
    sandbox.configure("[policy]\nwrite_budget_ms = 300");
    agent.edit("src/lib.rs", "1", "2");
    let build = sandbox.sh(&format!("{} build", tool("cargo").display())).assert_code(0);
    build.stderr.assert_lacks("lock on build").assert_lacks("lock on artifact");
    assert_eq!(sandbox.status()["servers"][0]["state"], "busy");
}

/// 20,000 ignored folders, and 256 descriptors.
#[test]
fn ignored_folders_cost_no_descriptors() {
    let (sandbox, _fake) = project("");
    sandbox.install("lsphook");
    sandbox.write(".gitignore", "out/\n");
    for n in 0..20_000 {
        fs::create_dir_all(sandbox.path(format!("out/{}/{n}", n % 100))).unwrap();
    }
    sandbox.sh("ulimit -n 256; lsphook start").ok();
    let agent = sandbox.agent(Droid).started();
    agent.read("a.fake").assert_silent();
    let (broker, mut counts) = (sandbox.broker_pid(), Vec::new());
    for _ in 0..10 {
        agent.shell("echo ERROR new > a.fake").assert_errors(&["a.fake:1"]);
        agent.shell("echo fine > a.fake").assert_has("is fixed");
        counts.push(descriptors(broker));
    }
    assert!(counts[9] <= counts[0] + 2 && counts[9] < 40, "{counts:?}");
    let limits = fs::read_to_string(format!("/proc/{broker}/limits")).unwrap();
    assert!(
        limits.lines().any(|line| line.starts_with("Max open files") && line.contains(" 256 "))
    );
    // Watches are no descriptors, and have a limit of their own.
    assert!(sandbox.status()["folders"].as_u64().unwrap() <= 2_001);
}

/// Ten sessions in a home folder of 100,000 files.
#[test]
fn a_session_in_a_home_folder_or_the_root_crawls_nothing() {
    let (sandbox, fake) = project("");
    for folder in 0..100 {
        let first = sandbox.home.join(format!("d{folder}/0.fake"));
        sandbox.write(&first, "ERROR old\n");
        for n in 1..1_000 {
            fs::hard_link(&first, first.with_file_name(format!("{n}.fake"))).unwrap()
        }
    }
    for (earlier, folder) in [sandbox.home.to_str().unwrap(), "/"].into_iter().enumerate() {
        for _ in 0..10 {
            let agent = sandbox.agent(Droid).in_folder(folder);
            agent.start();
            agent.next_hook().assert_errors(&[]).assert_lacks("not checked");
            agent.end();
        }
        let status = sandbox.lsphook(&["status", "--json", "--workspace", folder]).json();
        assert_eq!(status["ready"], true);
        assert!(status["files"] == 0 && status["folders"].as_u64() <= Some(1), "{status}");
        assert!(brokers(&sandbox).len() <= earlier + 1);
    }
    assert_eq!(fake.starts().len(), 0);
    let agent = sandbox.agent(Droid).in_folder(&sandbox.home);
    agent.write("note.fake", "ERROR new\n").assert_errors(&["note.fake:1"]);
}

#[test]
fn a_log_keeps_to_its_size() {
    let (sandbox, _fake) = project("");
    sandbox.configure("[broker]\nlog_level = 'debug'\nmax_log_bytes = 2000");
    let agent = sandbox.agent(Droid).started();
    for n in 0..30 {
        agent.write("a.fake", &format!("ERROR {n} {}\n", "long ".repeat(n * 20)));
    }
    let state = state_dir(&sandbox);
    let size = |name: String| fs::metadata(state.join(name)).map_or(0, |file| file.len());
    let total = |name: &str| size(name.into()) + size(format!("{name}.1"));
    assert!((1..=2000).contains(&total("broker.log")), "{}", total("broker.log"));
    assert!((1..=2000).contains(&total("reports.log")), "{}", total("reports.log"));
}

/// The state of a workspace beside the project, with 1,000 bytes of build output of this age.
fn used_workspace(sandbox: &Sandbox, name: &str, age: Duration, keep_running: bool) -> PathBuf {
    sandbox.write(format!("../{name}/.git/HEAD"), "");
    let lsphook = |verb| sandbox.lsphook(&[verb, "--json", "--workspace", &format!("../{name}")]);
    lsphook("start").ok();
    let state = PathBuf::from(lsphook("status").json()["log"].as_str().unwrap()).with_file_name("");
    if !keep_running {
        lsphook("stop").ok();
    }
    sandbox.write(state.join("scratch/build/root/output"), [0; 1_000]);
    backdate(&state.join("scratch/build/root/output"), age);
    state
}

#[test]
fn build_folders_are_held_to_their_size_and_obsolete_state_is_removed() {
    let sandbox = Sandbox::new("");
    let [older, newer, gone, unused] = [("older", 3), ("newer", 2), ("gone", 0), ("unused", 0)]
        .map(|(name, days)| used_workspace(&sandbox, name, DAY * days, false));
    let running = used_workspace(&sandbox, "running", DAY * 9, true);
    fs::remove_dir_all(sandbox.path("../gone")).unwrap();
    let entries = fs::read_dir(&unused).unwrap().map(|entry| entry.unwrap().path());
    for entry in entries.collect::<Vec<_>>() {
        sandbox.sh(&format!("touch -d 2001-01-01 '{}'", entry.display())).ok();
    }
    let own = sandbox.runtime_dir().join("notes/root");
    sandbox.write(&own, "/no/such/folder");
    sandbox.write(newer.join("scratch/tmp/left"), "");
    backdate(&newer.join("scratch/tmp/left"), DAY);

    sandbox.configure("[broker]\nmax_build_bytes = 2500");
    sandbox.lsphook(&["start"]).ok();
    let has_build = |state: &PathBuf| state.join("scratch/build/root").exists();
    wait_until("the sweep is done", || !has_build(&older) && !gone.exists() && !unused.exists());
    assert!(has_build(&running) && has_build(&newer) && older.exists() && own.exists());
    assert!(!newer.join("scratch/tmp/left").exists());
}

#[test]
fn an_idle_broker_trims_its_own_build_folder_as_it_leaves() {
    let sandbox = Sandbox::new("").with_config("[broker]\nmax_build_bytes = 10");
    let state = used_workspace(&sandbox, "only", DAY, false);
    sandbox.configure("[broker]\nidle_seconds = 1");
    sandbox.lsphook(&["start", "--workspace", "../only"]).ok();
    wait_until("it is gone", || !state.join("scratch/build/root").exists());
}
