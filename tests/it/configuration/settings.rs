//! Each key of `[broker]`, `[servers.NAME]` and `[languages.ID]` shows its effect.

use serde_json::json;

use super::{check, servers, table_for};
use crate::support::{Droid, Sandbox, is_alive, wait_until};

fn pid_of(start: &serde_json::Value) -> u32 {
    start["pid"].as_u64().unwrap() as u32
}

#[test]
fn the_runtime_folder_and_the_log_can_be_moved() {
    let sandbox = Sandbox::new("//- a.fake\nERROR broken");
    sandbox.fake("");
    sandbox.configure("[broker]\nruntime_dir = '~/run'\nlog_file = 'my.log'\nlog_level = 'Debug'");
    check(&sandbox, &["a.fake"]).assert_errors(&["a.fake:1"]);
    let broker = sandbox.broker_pid();
    assert!(sandbox.home.join("run/lsphook").is_dir() && !sandbox.runtime_dir().exists());
    assert!(sandbox.read(sandbox.config_file().with_file_name("my.log")).contains("fake"));

    sandbox.configure("[policy]\nno_such_key = 1");
    assert_eq!(sandbox.broker_pid(), broker, "a mistake must not strand the broker");
    sandbox.lsphook(&["stop"]).ok();
}

#[test]
fn the_log_has_a_level_and_a_size() {
    let log_after_edits = |settings: &str| {
        let sandbox = Sandbox::new("").with_config(&format!("[broker]\n{settings}"));
        sandbox.fake("");
        let agent = sandbox.agent(Droid);
        for round in 0..12 {
            drop(agent.write("a.fake", &format!("ERROR {round}\n")));
        }
        sandbox.logs().len()
    };
    assert_eq!(log_after_edits("log_level = 'off'"), 0);
    assert!(log_after_edits("log_level = 'trace'") > 600);
    assert!(log_after_edits("log_level = 'trace'\nmax_log_bytes = 300") <= 600);
}

#[test]
fn an_idle_server_stops_and_then_the_broker() {
    let sandbox = Sandbox::new("//- a.fake\nfine").with_config("[broker]\nserver_idle_seconds = 1");
    let fake = sandbox.fake("");
    check(&sandbox, &["a.fake"]);
    let (broker, server) = (sandbox.broker_pid(), pid_of(&fake.starts()[0]));
    wait_until("the server stops", || !is_alive(server));
    assert!(is_alive(broker));
    sandbox.configure("[broker]\nidle_seconds = 1");
    sandbox.lsphook(&["reload"]).ok();
    wait_until("the broker exits", || !is_alive(broker));
}

#[test]
fn each_marked_folder_gets_a_server_up_to_the_cap() {
    let sandbox =
        Sandbox::new("//- a/x.proj\n//- a/deep/a.fake\n//- b/y.proj\n//- b/b.fake\n//- c.fake");
    let fake = sandbox.fake("");
    sandbox.configure("[broker]\nmax_servers = 2\n[servers.fake]\nroot_markers = ['*.proj']");
    for file in ["a/deep/a.fake", "b/b.fake", "c.fake"] {
        sandbox.lsphook(&["check", file]).ok();
    }
    let folders: Vec<_> = fake.starts().iter().map(|start| start["cwd"].clone()).collect();
    assert_eq!(folders[..3], ["a", "b", "."].map(|folder| json!(sandbox.path(folder))));
    let live = || fake.starts().iter().filter(|start| is_alive(pid_of(start))).count();
    wait_until("only two servers live", || live() == 2);
}

#[test]
fn a_server_gets_its_environment_settings_and_options() {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    let fake = sandbox.fake("");
    sandbox.configure(
        "[servers.fake]
        env = { CACHE = '${scratch}/c', KEPT = '${unknown}' }
        settings.fake.depth = 1
        initialization_options.top = '${root}'
        language_id = 'fakish'",
    );
    sandbox.lsphook(&["check", "a.fake"]).ok();
    let env = &fake.starts()[0]["env"];
    for name in ["CACHE", "TMPDIR"] {
        assert!(env[name].as_str().unwrap().starts_with(sandbox.runtime_dir().to_str().unwrap()));
    }
    assert_eq!((&env["KEPT"], &env["RUSTUP_AUTO_INSTALL"]), (&json!("${unknown}"), &json!("0")));
    assert_eq!(
        fake.received("initialize")[0]["initializationOptions"]["top"],
        json!(sandbox.project)
    );
    assert_eq!(fake.received("textDocument/didOpen")[0]["textDocument"]["languageId"], "fakish");
    fake.wait_for(r#""depth":1"#);

    sandbox.configure("[servers.fake]\nsettings.fake.depth = 2");
    sandbox.lsphook(&["check", "a.fake"]).ok();
    fake.wait_for(r#""depth":2"#);
}

#[test]
fn files_are_chosen_by_name_and_by_language() {
    let sandbox = Sandbox::new("");
    let fake = sandbox.unconfigured_fake("mine");
    sandbox.configure(&format!(
        "[languages.recipe]\nname = 'Recipe'\nextensions = ['rcp']\nfilenames = ['Recipefile']
        {}languages = ['recipe', 'typescriptreact', 'javascript', 'cpp']
        {}filenames = ['Make*.in']",
        table_for("mine", &fake, ""),
        table_for("named", &fake, ""),
    ));
    sandbox.configure("[servers.clangd]\nenabled = false");
    let agent = sandbox.agent(Droid);
    for (file, id) in [
        ("Recipefile", "recipe"),
        ("a.rcp", "recipe"),
        ("a b[1]é.tsx", "typescriptreact"),
        ("a.mjs", "javascript"),
        ("a.hpp", "cpp"),
        ("Makefile.in", "plaintext"),
    ] {
        agent
            .write(file, "ERROR broken\n")
            .assert_errors(&[&format!("{file}:1")])
            .assert_lacks("not checked");
        let opened = fake.received("textDocument/didOpen");
        assert_eq!(opened.last().unwrap()["textDocument"]["languageId"], id, "{file}");
    }
    agent.write("notes.md", "ERROR ignored\n").assert_silent();
    sandbox.lsphook(&["servers"]).ok().assert_line(&["mine", "Recipe"]);
}

#[test]
fn a_server_hears_of_its_manifests() {
    let sandbox = Sandbox::new("//- a.fake\nIMPORT deps.lock x\n//- deps.lock\nEXPORT x");
    sandbox.fake("");
    sandbox.configure("[servers.fake]\nmanifests = ['deps.lock']");
    let agent = sandbox.agent(Droid).started();
    agent.read("a.fake").assert_silent();
    agent.write("deps.lock", "\n").and(agent.later()).assert_errors(&["a.fake:1"]);
}

#[test]
fn one_server_of_a_group_runs() {
    let sandbox = Sandbox::new("//- a.fake\nERROR broken");
    let fake = sandbox.unconfigured_fake("fake");
    let shared = "extensions = ['fake']\ngroup = 'checker'";
    for (name, more) in [
        ("a", "only_if_configured = true\nconfigured_by = ['a.ini']"),
        ("b", ""),
        ("c", "configured_by = ['pyproject.toml:tool.c']"),
    ] {
        let table = table_for(name, &fake, &format!("--source from-{name}"));
        sandbox.configure(&format!("{table}{shared}\n{more}"));
    }
    check(&sandbox, &["a.fake"]).assert_errors(&["a.fake:1"]).assert_has("from-b");
    assert_eq!(servers(&sandbox), ["b ."]);
    sandbox.write("pyproject.toml", "[tool.c]");
    check(&sandbox, &["a.fake"]).assert_errors(&["a.fake:1"]).assert_has("from-c");
    sandbox.write("a.ini", "");
    check(&sandbox, &["a.fake"]).assert_errors(&["a.fake:1"]).assert_has("from-a");
    sandbox.configure("[servers.a]\nenabled = false");
    check(&sandbox, &["a.fake"]).assert_errors(&["a.fake:1"]).assert_has("from-c");
}

#[test]
fn the_strategy_decides_how_a_server_is_asked() {
    for (strategy, pulls) in [("auto", false), ("pull", true)] {
        let sandbox = Sandbox::new("//- a.fake\nERROR broken");
        let fake = sandbox.fake("--mode push");
        sandbox.configure(&format!("[servers.fake]\nstrategy = '{strategy}'"));
        check(&sandbox, &["a.fake"]);
        assert_eq!(!fake.received("textDocument/diagnostic").is_empty(), pulls, "{strategy}");
    }
}

#[test]
fn the_waits_for_a_server_with_no_barrier_can_be_set() {
    for (flags, key, verdict) in
        [("", "quiet_ms", "b.fake:1"), ("--silent-when-clean", "silence_ms", "said nothing")]
    {
        let sandbox = Sandbox::new("");
        sandbox.fake(&format!("--mode unversioned {flags}"));
        let text = if flags.is_empty() { "ERROR broken\n" } else { "fine\n" };
        let agent = sandbox.agent(Droid);
        sandbox.configure(&format!("[servers.fake]\n{key} = 10"));
        agent.write("b.fake", text).assert_has(verdict);
        sandbox
            .configure(&format!("[policy]\nwrite_budget_ms = 3000\n[servers.fake]\n{key} = 25000"));
        agent
            .write("a.fake", text)
            .assert_errors(&[])
            .assert_pending("a.fake")
            .assert_lacks(verdict);
    }
}
