//! The real harnesses run what was installed: each hook once, and the user's own beside them.

use serde_json::{Value, json};

use super::{drive, fired, install, machine, with_canaries};
use crate::support::{Sandbox, Text, approve_hooks, offline, repository, run};

const PROJECT: &str = "//- a.py\nv: int = 1";

fn read_and_edit() -> Value {
    json!([{"read": "a.py"}, {"edit": "a.py", "old": "1", "new": "'one'"}])
}

fn users_hook(sandbox: &Sandbox) -> Value {
    let command = format!("echo 'mine {{}}' >>{}/fired", sandbox.root.display());
    json!([{"matcher": "Edit", "hooks": [{"type": "command", "command": command}]}])
}

fn install_canaries(sandbox: &Sandbox, harness: &str) -> Text {
    let program = with_canaries(sandbox, "private folder");
    run(sandbox.command(program).args(["install", "--harness", harness]), "").ok()
}

#[track_caller]
fn assert_fired(sandbox: &Sandbox, expected: &[&str]) {
    let (mut calls, mut expected) = (fired(sandbox), expected.to_vec());
    calls.sort();
    expected.sort_unstable();
    assert_eq!(calls, expected);
}

/// With and without a `hooks.json`, our hooks fire once and the user's still do.
#[test]
fn droid_runs_our_hooks_once_and_the_users_too() {
    for file in ["settings.json", "hooks.json"] {
        let sandbox = machine(PROJECT);
        let events = json!({"PostToolUse": users_hook(&sandbox)});
        let settings = if file == "hooks.json" { events } else { json!({"hooks": events}) };
        sandbox.write(sandbox.home.join(".factory").join(file), settings.to_string());
        install_canaries(&sandbox, "droid");
        drive(&sandbox, "droid", &read_and_edit(), &[]);
        let expected = [
            "session-start SessionStart",
            "on-read PostToolUse Read",
            "on-write PreToolUse Edit",
            "on-write PostToolUse Edit",
            "mine",
            "on-stop Stop",
            "session-end SessionEnd",
        ];
        assert_fired(&sandbox, &expected);
    }
}

#[test]
fn claude_runs_one_hook_for_each_event_and_tool() {
    let sandbox = machine(PROJECT);
    let settings = json!({"hooks": {"PostToolUse": users_hook(&sandbox)}});
    sandbox.write("../home/.claude/settings.json", settings.to_string());
    install_canaries(&sandbox, "claude");
    let steps = json!([{"parallel": [{"read": "a.py"}, read_and_edit()[1], {"shell": "false"}]}]);
    drive(&sandbox, "claude", &steps, &[]);
    let expected = [
        "session-start SessionStart",
        "on-write UserPromptSubmit",
        "on-read PostToolUse Read",
        "on-write PreToolUse Edit",
        "on-write PostToolUse Edit",
        "mine",
        "on-write PreToolUse Bash",
        "on-write PostToolUseFailure Bash",
        "on-write PostToolBatch",
        "on-stop Stop",
        "session-end SessionEnd",
    ];
    assert_fired(&sandbox, &expected);
}

/// The installer names Codex's trust step and leaves it to the user, and an update keeps
/// the definitions that were trusted.
#[test]
fn codex_runs_the_hooks_once_they_are_trusted_and_after_an_update() {
    let sandbox = machine(PROJECT);
    install_canaries(&sandbox, "codex").assert_line(&["trust", "/hooks"]);
    drive(&sandbox, "codex", &json!([]), &["--require-hook-trust"]);
    assert_fired(&sandbox, &[]);

    approve_hooks(&sandbox);
    install_canaries(&sandbox, "codex").assert_has("already installed").assert_lacks("trust");
    drive(&sandbox, "codex", &read_and_edit(), &["--require-hook-trust"]);
    let expected = [
        "session-start SessionStart",
        "on-write UserPromptSubmit",
        "on-write PreToolUse Bash",
        "on-write PostToolUse Bash",
        "on-write PreToolUse apply_patch",
        "on-write PostToolUse apply_patch",
        "on-stop Stop",
        "session-end SessionEnd",
    ];
    assert_fired(&sandbox, &expected);

    // Binaries in another folder make other definitions.
    install(&sandbox, "codex").ok().assert_has("8 of 8");
}

#[test]
fn codex_runs_a_projects_hooks_once_the_project_is_trusted() {
    let sandbox = machine(PROJECT);
    let program = with_canaries(&sandbox, "private");
    let args = ["install", "--harness", "codex", "--project"];
    let install = || run(sandbox.command(&program).args(args), "").ok();
    install().assert_has("trust this project");
    let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'\n", sandbox.project);
    sandbox.write("../home/.codex/config.toml", trust);
    approve_hooks(&sandbox);
    install().assert_lacks("trust");
    drive(&sandbox, "codex", &json!([]), &["--require-hook-trust"]);
    assert!(fired(&sandbox).contains(&"on-stop Stop".to_owned()));
}

/// `verb` is the harness's word for installing a plugin.
fn plugin_alone_and_with_the_hooks(harness: &str, verb: &str) -> Sandbox {
    let sandbox = Sandbox::new(PROJECT).with_tools(&["lsphook", "ty"]);
    run(offline(&sandbox, harness).args(["plugin", "marketplace", "add"]).arg(repository()), "")
        .ok();
    run(offline(&sandbox, harness).args(["plugin", verb, "lsphook@lsphook"]), "").ok();
    for with_hooks in [false, true] {
        if with_hooks {
            install(&sandbox, harness).ok().assert_has("the plugin both run lsphook");
        }
        sandbox.write_all(PROJECT);
        let report = drive(&sandbox, harness, &read_and_edit(), &[]);
        for (turn, words) in [
            (&report["start"], "lsphook symbols"),
            (&report["steps"][1], "a.py:1:10: error"),
            (&report["after"][0], "a.py:1:10: error"),
        ] {
            let told = turn["text"].as_str().unwrap_or_default();
            assert_eq!(
                told.matches(words).count(),
                1,
                "{words:?}, hooks too: {with_hooks}\n{told}"
            );
        }
    }
    sandbox
}

#[test]
fn claudes_plugin_gives_one_report_with_or_without_the_hooks() {
    plugin_alone_and_with_the_hooks("claude", "install");
}

#[test]
fn codexs_plugin_gives_one_report_with_or_without_the_hooks() {
    let sandbox = plugin_alone_and_with_the_hooks("codex", "add");
    approve_hooks(&sandbox);
    install(&sandbox, "codex").ok().assert_lacks("trust");
}

#[test]
fn the_plugin_never_fails_a_hook_and_has_our_version() {
    let (sandbox, plugin) = (machine(""), repository().join("hooks/plugin"));
    let hook = || run(sandbox.command("sh").arg(plugin.join("run.sh")).arg("on-write"), "{}");
    hook().assert_code(0).all().assert_silent();
    sandbox.write_script("../home/.local/bin/lsphook", "#!/bin/sh\necho \"$*\"; exit 2\n");
    hook().ok().assert_has("hook on-write --harness claude");
    let manifest: Value = sandbox.read(plugin.join(".claude-plugin/plugin.json")).parse().unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}
