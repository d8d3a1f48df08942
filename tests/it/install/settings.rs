//! The user's settings are theirs: every form of file comes back as it was, or is left alone.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::{fired, install, machine, snapshot, uninstall, with_canaries};
use crate::support::{Sandbox, run};

const CLAUDE: &str = "../home/.claude/settings.json";
const MINE: &str = r#"[{"hooks":[{"type":"command","command":"echo mine"}]}]"#;

const JSON_FILES: [(&str, &str); 6] = [
    ("droid", ".factory/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("claude", ".claude/settings.json"),
    ("gemini", ".gemini/settings.json"),
    ("copilot", ".copilot/hooks/lsphook.json"),
    ("cursor", ".cursor/hooks.json"),
];

const JSON_FORMS: [&str; 12] = [
    "",
    "\u{feff}",
    "// nothing yet",
    "{}",
    "{\n}\n",
    r#"{"version":1,"hooks":{}}"#,
    "{ \"hooks\": { \"Stop\": [ ], \"stop\": [\n] } }\n",
    "{\n\t\"model\": \"x\" // the best\n}",
    "\u{feff}{\r\n    \"a\": [1, 2,],\r\n    /* last */\r\n}\r\n",
    "{\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"command\": \"on-stop\"}]},\n    ]\n  }\n}\n",
    "{\"hooks\": {\"Stop\": []}, \"hooks\": {\n// none\n}}",
    "{\"big\": 1e999, \"name\": \"\\u00e9 é\"}",
];

/// Installs twice and uninstalls, and returns the file's text in between.
#[track_caller]
fn round_trip(sandbox: &Sandbox, harness: &str, file: &str) -> String {
    let before = snapshot(&sandbox.home);
    install(sandbox, harness).ok().assert_has("hooks installed");
    let (installed, text) = (snapshot(&sandbox.home), sandbox.read(sandbox.home.join(file)));
    install(sandbox, harness).ok().assert_has("already installed");
    assert_eq!(snapshot(&sandbox.home), installed);
    uninstall(sandbox, harness).ok().assert_has("hooks removed");
    assert_eq!(snapshot(&sandbox.home), before);
    text
}

fn json_in(sandbox: &Sandbox, file: &str) -> Value {
    sandbox.read(sandbox.home.join(file)).parse().unwrap()
}

#[test]
fn every_form_of_each_json_file_is_restored() {
    for (harness, file) in JSON_FILES {
        let sandbox = machine("");
        round_trip(&sandbox, harness, file);
        fs::create_dir_all(sandbox.home.join(file).parent().unwrap()).unwrap();
        round_trip(&sandbox, harness, file);
        for form in JSON_FORMS {
            sandbox.write(sandbox.home.join(file), form);
            let text = round_trip(&sandbox, harness, file);
            assert!(text.contains(&format!("/on-write --harness {harness}")), "{form:?}: {text}");
        }
    }
}

#[test]
fn our_entries_follow_the_files_layout() {
    let sandbox = machine("");
    sandbox.write(CLAUDE, "{\r\n\t\"model\": \"x\" // the best\r\n}");
    let text = round_trip(&sandbox, "claude", ".claude/settings.json");
    let start =
        "{\r\n\t\"model\": \"x\", // the best\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [\r\n";
    assert!(text.starts_with(start) && text.ends_with("\r\n\t}\r\n}"), "{text:?}");

    sandbox.write(CLAUDE, "{\"model\":\"x\"}\n");
    assert_eq!(round_trip(&sandbox, "claude", ".claude/settings.json").lines().count(), 1);
}

#[test]
fn what_the_user_changed_since_the_install_stays() {
    let sandbox = machine("");
    install(&sandbox, "cursor").ok();
    let mut settings = json_in(&sandbox, ".cursor/hooks.json");
    settings["hooks"]["stop"].as_array_mut().unwrap().push(json!({"command": "mine"}));
    sandbox.write("../home/.cursor/hooks.json", format!("{settings:#}"));
    uninstall(&sandbox, "cursor").ok();
    let expected = json!({"version": 1, "hooks": {"stop": [{"command": "mine"}]}});
    assert_eq!(sandbox.read("../home/.cursor/hooks.json"), format!("{expected:#}"));
}

#[test]
fn an_uninstall_does_without_the_ledger() {
    let sandbox = machine("");
    let original = format!("{{\"hooks\":{{\"Stop\":{MINE}}}}}");
    sandbox.write(CLAUDE, &original);
    install(&sandbox, "claude").ok();
    sandbox.write("../home/.local/state/lsphook/installed.json", "damaged");
    uninstall(&sandbox, "claude").ok();
    assert_eq!(sandbox.read(CLAUDE), original);
}

#[test]
fn links_and_modes_are_kept() {
    let sandbox = machine("");
    let (real, link) = (sandbox.home.join("dotfiles/claude.json"), sandbox.path(CLAUDE));
    sandbox.write(&real, "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink("../dotfiles/claude.json", &link).unwrap();
    assert!(round_trip(&sandbox, "claude", "dotfiles/claude.json").contains("on-write"));

    fs::remove_file(real).unwrap();
    assert!(round_trip(&sandbox, "claude", "dotfiles/claude.json").contains("on-write"));
}

#[test]
fn a_file_that_cannot_be_edited_is_left_alone_and_the_other_harnesses_are_done() {
    let broken: [(&[u8], &str); 6] = [
        (b"{\n  \"a\": 1\n  \"b\": 2\n}", "Expected comma"),
        (b"{\n\n  'a': 1}", "line 3"),
        (b"{\n\"hooks\": []}", "line 2: `hooks` is not an object"),
        (b"{\"hooks\": {\n\n\"Stop\": null}}", "line 3: `Stop` is not a list"),
        (b"[]", "line 1: the top level is not an object"),
        (b"{\n\"a\": \"\xe9\"}", "line 2: the text is not UTF-8"),
    ];
    for (bytes, cause) in broken {
        let sandbox = machine("");
        sandbox.write(CLAUDE, bytes);
        let output = install(&sandbox, "claude,codex").assert_code(1);
        output.stderr.assert_line(&[".claude/settings.json: line ", cause]);
        output.stdout.assert_has("codex: hooks installed");
        sandbox.lsphook(&["uninstall"]).ok();
        assert_eq!(fs::read(sandbox.path(CLAUDE)).unwrap(), bytes);
    }
}

#[test]
fn a_read_only_file_is_left_alone() {
    let sandbox = machine("");
    sandbox.write("../home/.factory/hooks.json", "{\"Stop\": []}");
    sandbox.write("../home/.factory/settings.json", "{}");
    sandbox.sh("chmod a-w ~/.factory/settings.json").ok();
    let before = snapshot(&sandbox.home);
    install(&sandbox, "droid").assert_code(1).stderr.assert_has("settings.json is read-only");
    sandbox.lsphook(&["install", "--dry-run"]).ok().assert_line(&["+", "on-write"]);
    assert_eq!(snapshot(&sandbox.home), before);
}

#[test]
fn command_lines_survive_any_folder_name_and_follow_a_move() {
    let sandbox = machine("");
    sandbox.write("../home/.codex/hooks.json", "{}");
    install(&sandbox, "codex").ok();
    let mut hooks = json_in(&sandbox, ".codex/hooks.json");
    hooks["hooks"]["Stop"].as_array_mut().unwrap().push(json!({"hooks": []}));
    sandbox.write("../home/.codex/hooks.json", hooks.to_string());

    let program = with_canaries(&sandbox, "it's \"$HOME\" é\\");
    symlink(program, sandbox.bin.join("lsphook")).unwrap();
    sandbox.sh("lsphook install").ok();
    let stop = &json_in(&sandbox, ".codex/hooks.json")["hooks"]["Stop"];
    assert_eq!(stop[1], json!({"hooks": []}), "the user's entry keeps its position");
    let command = stop[0]["hooks"][0]["command"].as_str().unwrap();
    run(sandbox.command("sh").args(["-c", command]), "{}").ok();
    assert_eq!(fired(&sandbox), ["on-stop"]);
}

#[test]
fn each_harnesss_variable_moves_its_folder() {
    for (harness, variable, file) in [
        ("droid", "FACTORY_HOME_OVERRIDE", ".factory/settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "hooks/lsphook.json"),
        ("opencode", "OPENCODE_CONFIG_DIR", "plugins/lsphook.js"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/lsphook.js"),
    ] {
        let sandbox = machine("");
        let folder = sandbox.home.join("some where/else");
        let text = round_trip(
            &sandbox.with_env(variable, folder),
            harness,
            &format!("some where/else/{file}"),
        );
        assert!(text.contains("on-write") && !text.contains("@HOOKS_DIR@"), "{text}");
    }
}

#[test]
fn droids_hooks_join_the_file_that_it_runs_for_each_event() {
    let sandbox = machine("");
    let events = |file| json_in(&sandbox, file).as_object().unwrap().len();
    let in_settings =
        |event| json_in(&sandbox, ".factory/settings.json")["hooks"][event].is_array();
    let legacy = format!("{{\"Stop\":{MINE}}}");
    sandbox.write("../home/.factory/hooks/hooks.json", &legacy);
    install(&sandbox, "droid").ok();
    assert_eq!(json_in(&sandbox, ".factory/hooks/hooks.json")["Stop"].as_array().unwrap().len(), 2);
    assert!(!in_settings("Stop") && in_settings("PreToolUse"));

    // From now on Droid ignores the legacy file.
    sandbox.write("../home/.factory/hooks.json", "{\"PreToolUse\": []}");
    install(&sandbox, "droid").ok();
    assert_eq!(sandbox.read("../home/.factory/hooks/hooks.json"), legacy);
    assert!(in_settings("Stop") && !in_settings("PreToolUse"));
    assert_eq!(events(".factory/hooks.json"), 1);

    uninstall(&sandbox, "droid").ok();
    assert_eq!(sandbox.read("../home/.factory/hooks.json"), "{\"PreToolUse\": []}");
    assert!(!sandbox.home.join(".factory/settings.json").exists());
}

#[test]
fn an_old_claude_code_gets_only_events_that_it_knows() {
    let sandbox = machine("");
    for (version, is_tolerant) in [("2.1.96", false), ("2.1.101", true), ("2.0.300", false)] {
        let script = format!("#!/bin/sh\necho '{version} (Claude Code)'\n");
        sandbox.write_script(sandbox.bin.join("claude"), &script);
        install(&sandbox, "claude").ok();
        let hooks = &json_in(&sandbox, ".claude/settings.json")["hooks"];
        assert_eq!(hooks.get("PostToolBatch").is_some(), is_tolerant, "{version}");
        assert!(hooks["PostToolUse"].is_array());
    }
}

#[test]
fn cline_keeps_the_users_own_executable() {
    let sandbox = machine("");
    let folder = sandbox.home.join("Documents/Cline/Hooks");
    round_trip(&sandbox, "cline", "Documents/Cline/Hooks/PostToolUse");

    sandbox.write_script(folder.join("PreToolUse"), "#!/bin/sh\necho mine\n");
    let before = snapshot(&sandbox.home);
    let mut command = sandbox.command(with_canaries(&sandbox, "private"));
    let output = run(command.args(["install", "--harness", "cline"]), "").assert_code(1);
    output.stdout.assert_line(&["PreToolUse is your own hook", "on-write --harness cline"]);
    run(&mut sandbox.command(folder.join("PostToolUse")), "{}").ok();
    assert_eq!(fired(&sandbox), ["on-write"]);
    uninstall(&sandbox, "cline").ok();
    assert_eq!(snapshot(&sandbox.home), before);
}

#[test]
fn every_form_of_aiders_file_is_restored() {
    let sandbox = machine("");
    round_trip(&sandbox, "aider", ".aider.conf.yml");
    for form in [
        "",
        "# lint-cmd: xxx\n",
        "model: x",
        "model: x\rread: a.md\r",
        "\u{feff}---\r\nmodel: x\r\nread:\r\n  - a.md",
        "read: [a, b] # two\n\n",
    ] {
        sandbox.write("../home/.aider.conf.yml", form);
        let text = round_trip(&sandbox, "aider", ".aider.conf.yml");
        assert!(
            text.trim_end().rsplit(['\r', '\n']).next().unwrap().starts_with("lint-cmd: \"/"),
            "{text:?}"
        );
    }
}

#[test]
fn aider_keeps_the_users_own_lint_command_and_a_file_we_cannot_extend() {
    let sandbox = machine("");
    for (text, cause) in [
        ("lint-cmd:\n  - 'python: flake8'\n", "your own lint-cmd"),
        ("{model: x}\n", "layout of YAML"),
        ("model: x\nread: [a\n", "line "),
    ] {
        sandbox.write("../home/.aider.conf.yml", text);
        let before = snapshot(&sandbox.home);
        install(&sandbox, "aider").assert_code(1).all().assert_line(&[".aider.conf.yml", cause]);
        assert_eq!(snapshot(&sandbox.home), before);
    }
}
