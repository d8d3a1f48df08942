//! The options and the output of `install`, `uninstall`, `demo`, `completions` and `man`.

use serde_json::json;

use super::{install, lose_servers, machine, snapshot, uninstall};
use crate::support::{Claude, Sandbox, is_alive, run};

#[test]
fn harnesses_are_found_by_program_or_by_folder() {
    let sandbox = machine("");
    sandbox.lsphook(&["install"]).ok().assert_has("No harness was found");
    assert!(snapshot(&sandbox.home).is_empty());

    sandbox.write_script(sandbox.bin.join("droid"), "#!/bin/sh\n");
    sandbox.sh("mkdir ~/.gemini").ok();
    let report = sandbox.lsphook(&["install", "--json"]).assert_code(0).json();
    let found = report["harnesses"].as_array().unwrap().iter();
    let found: Vec<_> = found.map(|it| json!([it["harness"], it["state"]])).collect();
    assert_eq!(found, [json!(["droid", "installed"]), json!(["gemini", "installed"])]);

    install(&sandbox, "emacs").assert_code(2).stderr.assert_has("droid, codex, claude");
}

#[test]
fn a_dry_run_shows_the_diff_and_touches_nothing() {
    let sandbox = machine("");
    let text = sandbox.lsphook(&["install", "--harness", "codex", "--dry-run"]).ok();
    text.assert_has("--- /dev/null").assert_line(&["+", "on-stop --harness codex"]);
    assert!(snapshot(&sandbox.home).is_empty());

    install(&sandbox, "codex").ok();
    let installed = snapshot(&sandbox.home);
    let text = sandbox.lsphook(&["uninstall", "--dry-run", "--purge"]).ok();
    text.assert_has("would remove").assert_line(&["-", "on-stop --harness codex"]);
    assert_eq!(snapshot(&sandbox.home), installed);
}

#[test]
fn project_hooks_go_to_the_top_of_the_work_tree_and_an_uninstall_finds_them() {
    let sandbox = Sandbox::new("//- src/a.py").with_git().with_tools(&["lsphook"]);
    let before = snapshot(&sandbox.project);
    let all = "--harness droid,codex,claude,gemini,copilot,opencode,cline,cursor,aider";
    for removal in ["lsphook uninstall --project", "cd ~ && lsphook uninstall"] {
        sandbox.sh(&format!("cd src && lsphook install --project {all}")).ok();
        assert!(sandbox.read(".github/hooks/lsphook.json").contains("--harness copilot"));
        assert!(!sandbox.home.join(".claude").exists());
        sandbox.sh(removal).ok();
        assert_eq!(snapshot(&sandbox.project), before);
    }
    sandbox
        .sh("cd ~ && lsphook install --project")
        .assert_code(1)
        .stderr
        .assert_has("not a project");
}

#[test]
fn uninstall_takes_one_harness_or_everything_but_the_configuration() {
    let sandbox = Sandbox::new("//- a.fake");
    sandbox.fake("");
    install(&sandbox, "claude,codex").ok();
    sandbox.agent(Claude).start();
    let broker = sandbox.broker_pid();

    uninstall(&sandbox, "codex").ok();
    assert!(!sandbox.home.join(".codex").exists() && sandbox.home.join(".claude").exists());
    assert!(is_alive(broker));
    sandbox.lsphook(&["uninstall", "--harness", "codex", "--purge"]).assert_code(2);

    let text = sandbox.lsphook(&["uninstall"]).ok();
    text.assert_has("Stopped the broker").assert_has("install.sh did not put them there");
    assert!(!sandbox.runtime_dir().exists() && sandbox.config_file().exists());

    sandbox.lsphook(&["uninstall", "--purge"]).ok();
    assert!(!sandbox.home.join(".config/lsphook").exists());
}

#[test]
fn uninstall_spares_the_users_files_in_a_runtime_folder_of_their_choice() {
    let sandbox = machine("//- ../code/lsphook/notes.txt\nmine");
    let code = sandbox.root.join("code");
    let sandbox = sandbox.with_env("LSPHOOK_RUNTIME_DIR", &code);
    sandbox.lsphook(&["start"]).ok();
    sandbox.lsphook(&["uninstall"]).ok().assert_has("Stopped the broker");
    let left: Vec<_> = snapshot(&code.join("lsphook")).into_keys().collect();
    assert_eq!(left, [code.join("lsphook/notes.txt")]);
}

#[test]
fn the_demonstration_needs_only_cargo_and_leaves_nothing() {
    let sandbox = machine("").with_tools(&["cargo"]);
    sandbox.lsphook(&["demo"]).ok().assert_errors(&["src/lib.rs:2"]).assert_has("1 new error");
    assert_eq!(sandbox.processes(), []);
    for folder in [&sandbox.home, &sandbox.project, &sandbox.root.join("tmp")] {
        assert_eq!(snapshot(folder), [].into());
    }
}

#[test]
fn the_demonstration_says_when_there_is_no_checker() {
    let sandbox = machine("");
    lose_servers(&sandbox);
    sandbox.lsphook(&["demo"]).assert_code(3).stderr.assert_has("no checker");
}

#[test]
fn completions_load_and_the_manual_names_the_commands() {
    let sandbox = machine("");
    let script = sandbox.lsphook(&["completions", "bash"]).ok();
    let complete =
        "COMP_WORDS=(lsphook unin) COMP_CWORD=1; _lsphook lsphook unin lsphook; echo $COMPREPLY";
    let offered = run(&mut sandbox.command("bash"), format!("{script}\n{complete}")).ok();
    assert_eq!(offered.trim(), "uninstall");
    let page = sandbox.lsphook(&["man", "--json"]).json();
    assert!(page["text"].as_str().unwrap().contains("lsphook\\-install"));
}
