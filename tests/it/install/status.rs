//! What keeps installed hooks from running, or doubles their work, is found and named.

use std::fs;

use lsphook::install::status::{Scope, Status};
use lsphook::install::{Installer, Kind};
use lsphook_adapters::Harness;
use lsphook_model::path::AbsPath;

use super::{install, machine, with_canaries};
use crate::support::{Sandbox, run};

fn status(sandbox: &Sandbox, harness: Harness) -> Status {
    let home = [("HOME".to_owned(), sandbox.home.display().to_string())];
    let installer = Installer::with(home.into_iter().collect()).unwrap();
    installer.status(harness, AbsPath::new(&sandbox.project).as_ref())
}

fn kinds(sandbox: &Sandbox, harness: Harness) -> Vec<Kind> {
    status(sandbox, harness).problems.iter().map(|problem| problem.kind).collect()
}

#[test]
fn a_fresh_install_is_whole_until_its_binaries_go() {
    let sandbox = machine("");
    let program = with_canaries(&sandbox, "private");
    for harness in Harness::ALL {
        let before = status(&sandbox, harness);
        assert!(!before.present && before.installed.is_empty(), "{before:?}");
        run(sandbox.command(&program).args(["install", "--harness", harness.name()]), "").ok();
        let after = status(&sandbox, harness);
        assert!(after.present && after.installed[0].scope == Scope::User, "{after:?}");
        assert!(after.problems.iter().all(|it| it.kind == Kind::Untrusted), "{after:?}");
    }
    fs::remove_file(program.with_file_name("on-write")).unwrap();
    for harness in Harness::ALL {
        assert_eq!(kinds(&sandbox, harness)[0], Kind::MissingBinary);
    }
}

#[test]
fn lost_and_hidden_hooks_are_found_and_an_install_mends_them() {
    let sandbox = machine("");
    install(&sandbox, "claude,droid").ok();
    sandbox.sh("sed -i s/on-stop/other/ ~/.claude/settings.json").ok();
    sandbox.write("../home/.factory/hooks.json", r#"{"PostToolUse": []}"#);
    assert_eq!(kinds(&sandbox, Harness::Claude), [Kind::Incomplete]);
    assert_eq!(kinds(&sandbox, Harness::Droid), [Kind::Shadowed]);
    sandbox.lsphook(&["install"]).ok();
    assert!(
        kinds(&sandbox, Harness::Claude).is_empty() && kinds(&sandbox, Harness::Droid).is_empty()
    );
}

#[test]
fn install_names_what_would_stop_or_double_the_hooks() {
    use Harness::{Aider, Claude, Codex, Droid, Gemini};
    use Kind::{Disabled, Doubled, Unreadable};
    let lspd = r#"{"PostToolUse": [{"hooks": [{"command": "~/.local/bin/lsp-read-hook"}]}]}"#;
    let plugin =
        r#"{"enabledPlugins": {"pyright-lsp@official": true, "gopls-lsp@official": false}}"#;
    for (harness, file, text, kind, words) in [
        (Droid, ".factory/hooks.json", r#"{"hooksDisabled": true}"#, Disabled, "hooksDisabled"),
        (Droid, ".factory/settings.json", "\u{feff}{}", Unreadable, "byte order mark"),
        (Droid, ".factory/hooks.json", lspd, Doubled, "lspd"),
        (Claude, ".claude/settings.json", r#"{"disableAllHooks": true}"#, Disabled, "disableAll"),
        (Claude, ".claude/settings.json", "{} // mine", Unreadable, "comments"),
        (Claude, ".claude/settings.json", plugin, Doubled, "pyright-lsp"),
        (Codex, ".codex/config.toml", "[features]\nhooks = false", Disabled, "features.hooks"),
        (Codex, ".codex/config.toml", "a = 1\n[features", Unreadable, "line 2"),
        (Codex, ".codex/hooks.json", r#"{"hooks": {},}"#, Unreadable, "trailing comma"),
        (Codex, ".codex/hooks.json", r#"{"Stop": []}"#, Unreadable, "top-level key"),
        (
            Gemini,
            ".gemini/settings.json",
            r#"{"hooksConfig":{"enabled":false}}"#,
            Disabled,
            "enabled",
        ),
        (Aider, ".aider.conf.yml", "auto-lint: false", Disabled, "auto-lint"),
    ] {
        let sandbox = machine("");
        sandbox.write(sandbox.home.join(file), text);
        install(&sandbox, harness.name()).ok().assert_line(&["note:", file, words]);
        let mut found = kinds(&sandbox, harness);
        found.retain(|kind| *kind != Kind::Untrusted);
        assert_eq!(found, [kind], "{text}");
    }
}

#[test]
fn hooks_in_both_scopes_are_doubled() {
    let sandbox = machine("");
    install(&sandbox, "droid").ok();
    sandbox.lsphook(&["install", "--project"]).ok().assert_has("each hook may run twice");
    let scopes: Vec<_> =
        status(&sandbox, Harness::Droid).installed.iter().map(|it| it.scope).collect();
    assert_eq!(scopes, [Scope::User, Scope::Project]);
}
