//! Set-ups in which a harness does not run the hooks, or runs more than ours.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{assert_problem, doctor, healthy, kinds};
use crate::support::{Codex, Droid, HOOKS, Sandbox, approve_hooks, run, tool};

fn with_hooks(harness: &str) -> Sandbox {
    let sandbox = Sandbox::new("");
    sandbox.lsphook(&["install", "--harness", harness]).ok();
    sandbox
}

/// With and without a `hooks.json`, doctor tells "installed" from "seen firing".
#[test]
fn installed_is_not_taken_for_seen_firing() {
    let users = json!({"PostToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]});
    for (file, text) in [("settings.json", json!({})), ("hooks.json", users)] {
        let sandbox = Sandbox::new(&format!("//- ../home/.factory/{file}\n{text}"));
        assert_problem(&sandbox, "not_installed", &["droid"], "lsphook install --harness droid");
        sandbox.lsphook(&["install"]).ok();
        doctor(&sandbox, 0).assert_line(&["droid", "hooks installed", "not seen firing"]);

        // Neither a hook run by hand nor another harness's counts.
        sandbox.run("session-start", &[], "").ok();
        sandbox.agent(Codex).start();
        assert_eq!(healthy(&sandbox)["harnesses"][0]["last_fired"], Value::Null);

        sandbox.agent(Droid).start();
        assert!(healthy(&sandbox)["harnesses"][0]["last_fired"].is_u64());
        let fired = File::open(sandbox.runtime_dir().join("fired/droid")).unwrap();
        fired.set_modified(SystemTime::now() - Duration::from_secs(3 * 3600)).unwrap();
        doctor(&sandbox, 0)
            .assert_line(&["✓ droid", "last fired 3 hours ago"])
            .assert_lacks("codex");
    }
}

/// Doctor names Codex's trust step until it is done, and not again after an update.
#[test]
fn codexs_trust_step_is_named_until_it_is_done() {
    let sandbox = with_hooks("codex");
    assert_problem(&sandbox, "untrusted", &["Codex skips a hook until you trust it"], "/hooks");
    approve_hooks(&sandbox);
    sandbox.lsphook(&["install"]).ok();
    doctor(&sandbox, 0).assert_line(&["codex", "installed and trusted"]);
}

#[test]
fn hooks_that_are_switched_off() {
    let sandbox = with_hooks("claude");
    sandbox.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    assert_problem(&sandbox, "disabled", &["settings.local.json", "disableAllHooks"], "remove");
}

#[test]
fn a_hook_that_was_lost() {
    let sandbox = with_hooks("claude");
    sandbox.sh("sed -i s/on-stop/other/ ~/.claude/settings.json").ok();
    assert_problem(&sandbox, "incomplete", &["settings.json", "incomplete"], "lsphook install");
}

#[test]
fn hooks_that_another_file_hides() {
    let sandbox = with_hooks("droid");
    sandbox.write("../home/.factory/hooks.json", r#"{"PostToolUse": []}"#);
    assert_problem(&sandbox, "shadowed", &["hooks.json", "PostToolUse"], "lsphook install");
}

#[test]
fn settings_that_the_harness_cannot_read() {
    let sandbox = with_hooks("claude");
    sandbox.sh("echo '// mine' >>~/.claude/settings.json").ok();
    assert_problem(&sandbox, "unreadable", &["settings.json", "comments"], "correct the file");
}

#[test]
fn hook_binaries_that_are_gone_or_cannot_run() {
    let sandbox = Sandbox::new("");
    let folder = sandbox.root.join("other");
    for hook in HOOKS {
        sandbox.write_script(folder.join(hook), "#!/bin/sh\n");
    }
    run(sandbox.command("cp").arg(tool("lsphook")).arg(&folder), "").ok();
    sandbox.sh("../other/lsphook install --harness gemini").ok();
    assert!(kinds(&healthy(&sandbox)["notes"]).contains(&"other_copy"));
    sandbox.sh("chmod -x ../other/on-write").ok();
    assert_problem(&sandbox, "missing_binary", &["on-write is not executable"], "chmod +x");
    fs::remove_file(folder.join("on-write")).unwrap();
    assert_problem(&sandbox, "missing_binary", &["on-write is missing"], "lsphook install");
}

#[test]
fn a_plugin_that_finds_no_lsphook() {
    let enabled = r#"{"enabledPlugins": {"lsphook@lsphook": true}}"#;
    let sandbox = Sandbox::new(&format!("//- ../home/.claude/settings.json\n{enabled}"));
    assert_problem(&sandbox, "missing_binary", &["plugin", "PATH"], ".local/bin");
    healthy(&sandbox.with_tools(&["lsphook"]));
}

#[test]
fn what_doubles_the_reports() {
    let sandbox = with_hooks("claude");
    sandbox.write(".claude/settings.json", r#"{"enabledPlugins": {"pyright-lsp@official": true}}"#);
    assert_problem(&sandbox, "doubled", &["pyright-lsp", "the same errors"], "disable it");
    sandbox.write(".claude/settings.json", "{}");
    sandbox.lsphook(&["install", "--project"]).ok();
    assert_problem(&sandbox, "doubled", &["both run lsphook"], "remove either");
}

#[test]
fn opencodes_own_language_servers_double_the_reports() {
    let sandbox = with_hooks("opencode");
    sandbox.write("../home/.config/opencode/opencode.jsonc", r#"{"lsp": true} // mine"#);
    assert_problem(&sandbox, "doubled", &["opencode.jsonc", "the same errors"], "`lsp` to false");
    sandbox.write("opencode.json", r#"{"lsp": false}"#);
    healthy(&sandbox);
}

#[test]
fn a_hooks_failure_is_a_problem_until_another_hook_fires() {
    let sandbox = with_hooks("droid");
    sandbox.run("on-write", &["--harness", "droid"], "not a payload").ok();
    assert_problem(&sandbox, "hook_failed", &["on-write", "malformed"], "lsphook logs");
    sandbox.agent(Droid).start();
    assert!(kinds(&healthy(&sandbox)["notes"]).contains(&"hook_failed"));
}

#[test]
fn a_harness_that_the_user_has_left_out_is_no_problem() {
    let sandbox = Sandbox::new(
        "//- ../home/.factory/settings.json\n{}\n//- ../home/.claude/settings.json\n{}",
    );
    sandbox.lsphook(&["install", "--harness", "droid"]).ok();
    doctor(&sandbox, 0).assert_line(&["claude", "hooks not installed"]);
}
