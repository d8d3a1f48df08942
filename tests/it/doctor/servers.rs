//! Set-ups in which a language goes unchecked.

use super::{assert_problem, doctor, healthy, kinds, python_project};
use crate::support::{Droid, Sandbox, binary, run};

fn fake_project() -> Sandbox {
    Sandbox::new("//- a.fake\nsound")
}

#[test]
fn a_missing_server() {
    let sandbox = Sandbox::new("//- a.vhd\nentity a is end;");
    assert_problem(&sandbox, "no_server", &["vhdl_ls is not installed"], "cargo install vhdl_ls");
    (doctor(&sandbox, 1).assert_line(&["✗ VHDL", "1 file, not checked"]))
        .assert_line(&["problem", "vhdl_ls is not installed"])
        .assert_line(&["remedy", "cargo install vhdl_ls"])
        .assert_line(&["1 problem"]);
}

#[test]
fn a_server_whose_interpreter_is_gone() {
    let sandbox = Sandbox::new("//- a.zig");
    sandbox.write_script("../bin/zls", "#!/usr/bin/env absent-runtime\n");
    assert_problem(&sandbox, "no_server", &["zls cannot run", "absent-runtime"], "install");
}

#[test]
fn a_server_that_crashes() {
    let sandbox = fake_project();
    sandbox.fake("--fault crash");
    assert_problem(&sandbox, "server_failed", &["fake", "crashed on request"], "--fault crash");
}

#[test]
fn a_server_that_finds_nothing() {
    let sandbox = fake_project();
    sandbox.fake("");
    assert_problem(&sandbox, "missed", &["fake", "missed an error planted in a.fake"], "--debug");
}

#[test]
fn servers_that_hang_are_waited_for_side_by_side_and_only_until_the_timeout() {
    let sandbox = Sandbox::new("//- a.one\n//- a.two");
    let fakes = ["one", "two"].map(|name| sandbox.fake_named(name, "--fault hang --stubborn"));
    let text = sandbox.lsphook(&["doctor", "--timeout=8", "--no-broker"]).assert_code(1).stdout;
    text.assert_has("one gave no answer in 8s").assert_has("two gave no answer in 8s");
    for fake in &fakes {
        assert_eq!(fake.received("initialize").len(), 1);
    }
}

#[test]
fn a_server_that_fails_only_for_the_agent() {
    let sandbox = fake_project();
    sandbox.fake("--fault crash --on textDocument/didOpen");
    sandbox.agent(Droid).started().write("b.fake", "sound\n");
    sandbox.sh("rm *.fake").ok();
    assert_problem(&sandbox, "server_failed", &["fake", "last failed", "crashed"], "restart");
}

#[test]
fn a_disabled_server() {
    let sandbox = python_project().with_config("[servers.ty]\nenabled = false");
    assert_problem(&sandbox, "server_disabled", &["ty is disabled", "config.toml:"], "enabled");
}

#[test]
fn an_untrusted_server_inside_the_project_does_not_run() {
    let sandbox = Sandbox::new("//- a.zig").with_config("[servers.zls]\nconfine = false");
    sandbox.write_script("node_modules/.bin/zls", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
    assert_problem(&sandbox, "untrusted", &["node_modules/.bin/zls"], "lsphook trust");
    assert!(!sandbox.home.join("ran").exists());
}

#[test]
fn a_toolchain_that_is_restricted() {
    let sandbox = Sandbox::new("//- Cargo.toml\n//- src/lib.rs").with_tools(&["cargo"]);
    sandbox.configure("restricted = true");
    assert_problem(&sandbox, "untrusted", &["cargo", "`restricted`"], "lsphook trust");
}

#[test]
fn c_without_compile_flags() {
    let sandbox = Sandbox::new("//- a.c\nint v;").with_tools(&["clangd"]);
    assert_problem(&sandbox, "no_server", &["no compile flags"], "compile_commands.json");
}

#[test]
fn a_cargo_manifest_that_does_not_load() {
    let sandbox = Sandbox::new("//- Cargo.toml\n[workspace]\nmembers = ['gone']\n//- src/lib.rs");
    let cause = ["cargo works", "manifest does not load", "gone"];
    assert_problem(&sandbox.with_tools(&["cargo"]), "bad_manifest", &cause, "correct it");
}

#[test]
fn a_cargo_command_may_name_the_projects_own_package_and_features() {
    let manifest = "[package]\nname = 'own'\n[features]\nextra = []";
    let sandbox = Sandbox::new(&format!("//- Cargo.toml\n{manifest}\n//- src/lib.rs"));
    let flags = "'-p', 'own', '--features=extra', '--locked', '--message-format=json'";
    sandbox.configure(&format!("[servers.cargo]\ncommand = ['cargo', 'check', {flags}]"));
    assert_eq!(healthy(&sandbox.with_tools(&["cargo"]))["languages"][0]["state"], "caught");
}

#[test]
fn a_checker_that_the_project_has_turned_down_is_noted() {
    let sandbox = python_project();
    sandbox.write(
        "ty.toml",
        "[rules]\ninvalid-assignment = 'ignore'\nunresolved-reference = 'ignore'",
    );
    assert!(kinds(&healthy(&sandbox)["notes"]).contains(&"syntax_only"));
}

#[test]
fn text_from_a_server_or_a_file_name_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new("");
    sandbox.fake("");
    sandbox.write("a\x1b[2J\n.fake", "");
    let mut command = sandbox.command(binary("lsphook"));
    let text = run(command.env("CLICOLOR_FORCE", "1").arg("doctor"), "").assert_code(1).stdout;
    text.assert_has("a\\u{1b}[2J\\n.fake").assert_lacks("\x1b[2J");
}

#[test]
fn a_finding_that_any_text_gets_is_not_the_planted_error() {
    let sandbox = Sandbox::new("//- a.py\nv = 1").with_tools(&["ruff"]);
    let only_headers = "[lint]\nselect = ['D100']\n";
    sandbox.write("ruff.toml", only_headers);
    let report = doctor(&sandbox, 0);
    report.assert_lacks("Missing docstring").assert_has("Expected a statement");
}
