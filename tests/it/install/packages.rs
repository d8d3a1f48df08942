//! The copy that the hooks run when lsphook came in a package. `tests/packages.sh` has real ones.

use std::path::{Path, PathBuf};

use super::{fired, machine, snapshot, with_canaries};
use crate::support::{Sandbox, Text, run};

const COPY: &str = "~/.local/share/lsphook/bin";

/// Gives the package's `lsphook`.
fn package(sandbox: &Sandbox, folder: &str, checksum: &str) -> PathBuf {
    let program = with_canaries(sandbox, folder);
    sandbox.write(program.with_file_name("package-checksum"), checksum);
    let script = format!("#!/bin/sh\necho {checksum}\n");
    sandbox.write_script(program.with_file_name("on-stop"), &script);
    program
}

#[track_caller]
fn call(sandbox: &Sandbox, program: &Path, arguments: &[&str]) -> Text {
    run(sandbox.command(program).args(arguments), "").ok()
}

#[test]
fn the_hooks_outlive_their_package_and_follow_only_its_upgrades() {
    let sandbox = machine("");
    let hooks_version = || sandbox.sh(&format!("{COPY}/on-stop")).ok().trim().to_owned();
    let program = package(&sandbox, "cache", "first");
    call(&sandbox, &program, &["install", "--harness", "droid", "--dry-run"]);
    assert_eq!(snapshot(&sandbox.home), [].into());

    call(&sandbox, &program, &["install", "--harness", "droid"]);
    let settings = sandbox.read("../home/.factory/settings.json");
    assert!(settings.contains("/.local/share/lsphook/bin/on-write") && !settings.contains("cache"));

    call(&sandbox, &package(&sandbox, "another", "other"), &["stop"]);
    assert_eq!(hooks_version(), "first");
    call(&sandbox, &package(&sandbox, "cache", "second"), &["stop"]);
    assert_eq!(hooks_version(), "second");
    assert_eq!(sandbox.read("../home/.factory/settings.json"), settings);

    std::fs::remove_dir_all(program.parent().unwrap()).unwrap();
    sandbox.sh(&format!("echo {{}} | {COPY}/on-write")).ok();
    assert_eq!(fired(&sandbox), ["on-write"]);
    sandbox.sh(&format!("{COPY}/lsphook uninstall")).ok().assert_lacks("stay");
    assert_eq!(snapshot(&sandbox.home), [].into());
}
