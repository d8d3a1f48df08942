//! Sound set-ups, on real servers. The project stays as it was, and nothing is left running.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{doctor, healthy, kinds, python_project};
use crate::support::{Droid, Sandbox, Text, binary, run, tool, wait_until};

/// The bytes and time stamps of everything under the path, and of the path itself.
fn snapshot(path: &Path) -> BTreeMap<PathBuf, (Vec<u8>, [i64; 4])> {
    let it = path.symlink_metadata().unwrap();
    let stamps = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
    let bytes = if it.is_file() { fs::read(path).unwrap() } else { Vec::new() };
    let mut all = BTreeMap::from([(path.to_owned(), (bytes, stamps))]);
    if it.is_dir() {
        all.extend(fs::read_dir(path).unwrap().flat_map(|entry| snapshot(&entry.unwrap().path())));
    }
    all
}

/// Returns the report on the project's main language.
#[track_caller]
fn assert_sound(sandbox: Sandbox, server: &str, root: &str, message: &str) -> Value {
    let sandbox = sandbox.with_git();
    sandbox.lsphook(&["install", "--harness", "droid"]).ok();
    let before = snapshot(&sandbox.project);
    let report = healthy(&sandbox);
    assert!(snapshot(&sandbox.project) == before, "the project was touched");
    wait_until("all that doctor started has ended", || sandbox.processes().is_empty());
    assert_eq!(sandbox.sh("ls -A \"$TMPDIR\"").ok().trim(), "");

    assert_eq!(kinds(&report["notes"]), ["never_fired"], "{report:#}");
    let language = report["languages"][0].clone();
    assert_eq!([&language["server"], &language["state"]], [server, "caught"], "{language:#}");
    assert_eq!(language["root"].as_str(), sandbox.path(root).to_str());
    let version = language["version"].as_str().unwrap_or_default();
    let says = format!("{server} --version || {server} version");
    assert!(!version.is_empty(), "{language:#}");
    sandbox.sh(&says).ok().assert_has(version);
    Text(language["round_trip"]["message"].to_string()).assert_has(message);
    language
}

#[test]
fn python() {
    let sandbox = Sandbox::new(
        "
        //- api/pyproject.toml
        [project]
        name = 'api'
        //- api/a.py
        v: int = 1
        ",
    )
    .with_tools(&["pyright"]);
    sandbox.sh("python3 -m venv --without-pip api/.venv").ok();
    let language = assert_sound(sandbox, "pyright", "api", "not assignable");
    Text(language["toolchain"].to_string()).assert_has("api/.venv/bin/python");
}

#[test]
fn typescript() {
    let sandbox = Sandbox::new(
        r#"
        //- tsconfig.json
        {"compilerOptions": {"lib": ["es5"], "types": []}, "include": ["src"]}
        //- src/a.ts
        export const v: number = 1;
        //- vite.config.js
        export default [];
        "#,
    );
    let sandbox = sandbox.with_tools(&["typescript-language-server"]).with_typescript(5);
    let language = assert_sound(sandbox, "typescript-language-server", ".", "not assignable");
    Text(language["toolchain"].to_string()).assert_has("TypeScript 5.");
}

/// With no `Cargo.lock`, which a check of the project itself would write.
#[test]
fn rust() {
    let sandbox = Sandbox::new(
        "
        //- Cargo.toml
        [package]
        name = 'sound'
        edition = '2021'
        //- src/lib.rs
        pub const V: u32 = 1;
        ",
    );
    assert_sound(sandbox.with_tools(&["cargo"]), "cargo", ".", "mismatched types");
}

#[test]
fn go() {
    let sandbox = Sandbox::new(
        "
        //- go.mod
        module sound
        go 1.21
        //- a.go
        // Package sound is sound.
        package sound
        ",
    );
    assert_sound(sandbox.with_tools(&["gopls"]), "gopls", ".", "cannot use");
}

#[test]
fn c() {
    let sandbox = Sandbox::new("//- compile_flags.txt\n-std=c11\n//- a.c\nint v = 1;");
    let language = assert_sound(sandbox.with_tools(&["clangd"]), "clangd", ".", "undeclared");
    Text(language["toolchain"].to_string()).assert_has("compile_flags.txt");
}

#[test]
fn a_language_without_a_planted_text_of_its_own_gets_one_that_does_not_parse() {
    let sandbox = Sandbox::new("//- a.toml\nv = 1").with_tools(&["tombi"]);
    assert_sound(sandbox, "tombi", ".", "invalid");
}

#[test]
fn a_server_that_reads_only_the_disk_gets_a_throwaway_project() {
    let sandbox = Sandbox::new("//- a.f90\nprogram a\nend program a").with_tools(&["fortls"]);
    let language = assert_sound(sandbox, "fortls", ".", "twice");
    assert_eq!(language["round_trip"]["file"], Value::Null);
}

#[test]
fn the_text_gives_the_server_its_root_and_the_round_trip() {
    let sandbox = python_project();
    let output = sandbox.lsphook(&["doctor"]).assert_code(0);
    output.stderr.assert_silent();
    (output.stdout.assert_line(&["✓ Python", "1 file, with ty "]))
        .assert_line(&["root", sandbox.project.to_str().unwrap()])
        .assert_line(&["round trip", "caught an error planted in a.py"])
        .assert_line(&["No problems, 1 note."])
        .assert_lacks("\x1b");
}

#[test]
fn a_terminal_gets_colour_and_progress() {
    let sandbox = python_project().with_env("TERM", "xterm");
    let in_terminal = "import pty, sys; pty.spawn(sys.argv[1:])";
    let mut command = sandbox.command(tool("python3"));
    let shown = run(command.args(["-c", in_terminal]).arg(binary("lsphook")).arg("doctor"), "");
    shown.ok().assert_has("\x1b[32m✓").assert_has("Planting an error for ty\r\x1b[K");
}

#[test]
fn a_session_never_hears_of_the_planted_error_and_keeps_its_broker() {
    let sandbox = python_project();
    let agent = sandbox.agent(Droid).started();
    let pid = sandbox.broker_pid();
    doctor(&sandbox, 0).assert_line(&["broker", &format!("pid {pid}"), "1 session"]);
    agent.later().assert_silent();
    assert_eq!(sandbox.broker_pid(), pid);
}

#[test]
fn missing_servers_for_data_and_for_stray_files_are_only_notes() {
    let sandbox = python_project();
    sandbox.write_all("//- a.yaml\nv: 1\n//- b.zig\n//- node_modules/c.nim");
    for number in 0..10 {
        sandbox.write(format!("m{number}.py"), "");
    }
    let report = healthy(&sandbox);
    assert_eq!(kinds(&report["notes"]), ["no_harness", "no_server", "no_server"], "{report:#}");
}

#[test]
fn of_many_roots_a_few_are_tried_and_always_the_current_one() {
    let sandbox = Sandbox::new("").with_tools(&["ty"]).with_git();
    for name in ["a", "b", "c"] {
        sandbox.write_all(&format!("//- {name}/setup.py\n//- {name}/m.py"));
    }
    let mut command = sandbox.command(binary("lsphook"));
    let text = run(command.current_dir(sandbox.path("c")).args(["doctor", "--limit=1"]), "").ok();
    text.assert_has("planted in a/").assert_has("planted in c/").assert_lacks("planted in b/");
    text.assert_has("not tried in 1 more root");
}
