//! Callers that may not use a socket.

use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::{env, fs};

use serde_json::json;

use super::{Navigate, projects};
use crate::support::{Output, Sandbox, repository, run, tool};

/// Runs its arguments with `connect` and `bind` failing with EPERM, as Codex's sandbox has them.
const DENY_SOCKETS: &str = r#"
import ctypes, os, platform, struct, sys

calls = {"x86_64": (42, 49), "aarch64": (203, 200)}[platform.machine()]
LOAD, IF_EQUAL, RETURN, ALLOW, EPERM = 0x20, 0x15, 0x06, 0x7FFF0000, 0x00050001
rules = [(LOAD, 0, 0, 0), (IF_EQUAL, 2, 0, calls[0]), (IF_EQUAL, 1, 0, calls[1])]
rules += [(RETURN, 0, 0, ALLOW), (RETURN, 0, 0, EPERM)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
program = struct.pack("HP", len(rules), ctypes.addressof(code))
NO_NEW_PRIVILEGES, SECCOMP, FILTER = 38, 22, 2
libc = ctypes.CDLL(None)
assert libc.prctl(NO_NEW_PRIVILEGES, 1, 0, 0, 0) == 0 and libc.prctl(SECCOMP, FILTER, program) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"#;

fn project() -> Sandbox {
    Sandbox::new(projects::PYTHON).with_tools(&["lsphook", "ty", "ruff", "python3"])
}

fn denied(sandbox: &Sandbox, command: &str) -> Output {
    let mut python = sandbox.command(sandbox.bin.join("python3"));
    run(python.args(["-c", DENY_SOCKETS, "lsphook"]).args(command.split(' ')), "")
}

/// Without sockets, the engine runs in the command, and leaves nothing running.
#[test]
fn references_and_renames_work_where_sockets_are_denied() {
    let sandbox = project();
    let references = denied(&sandbox, "references area --json").json();
    assert_eq!(
        (&references["count"], &references),
        (&json!(5), &sandbox.json("references area --no-broker"))
    );
    denied(&sandbox, "rename area surface --apply").ok().assert_has("renamed area to surface");
    assert!(sandbox.read("app/report.py").contains("surface(2, 3)"));
    assert_eq!(sandbox.status()["running"], false);
}

/// A denied connection is not a dead broker.
#[test]
fn a_live_broker_is_left_alone_by_a_caller_that_cannot_reach_it() {
    let sandbox = project();
    sandbox.tell("definition area");
    let pid = sandbox.broker_pid();
    let socket = sandbox.status()["socket"].take();
    let inode = || fs::metadata(socket.as_str().unwrap()).unwrap().ino();
    let before = inode();
    denied(&sandbox, "rename area surface --apply").ok();
    assert_eq!((sandbox.broker_pid(), inode()), (pid, before));
    let processes = sandbox.processes();
    let is_ours = |command: &str| {
        command.split(' ').next().is_some_and(|program| program.ends_with("/lsphook"))
    };
    assert_eq!(
        processes.iter().filter(|(_, command)| is_ours(command)).count(),
        1,
        "{processes:?}"
    );
    sandbox.tell("definition surface").assert_has("app/shapes.py:5");
}

#[test]
fn a_rename_works_in_real_codexs_default_sandbox() {
    let sandbox = project().with_tools(&["codex"]).with_git();
    // Codex refuses a home under the temporary folder, and its sandbox may write there.
    let home = tempfile::Builder::new().prefix("lsphook-test-").tempdir_in("/var/tmp").unwrap();
    let script = sandbox.root.join("steps.json");
    let steps = json!([{"shell": "touch ~/probe; lsphook rename Square Box --apply"}]);
    sandbox.write(&script, steps.to_string());
    let mut python = Command::new(tool("python3"));
    python.arg("-B").arg(repository().join("tests/rig/drive.py")).args(["--harness", "codex"]);
    python.arg("--home").arg(home.path()).arg("--project").arg(&sandbox.project);
    python.arg("--script").arg(&script).args(["--", "-c", "allow_login_shell=false"]);
    let path = env::join_paths([&*sandbox.bin, "/usr/bin".as_ref(), "/bin".as_ref()]).unwrap();
    let report = run(python.env_clear().env("PATH", path).env("HOME", &sandbox.home), "").json();

    let told = report["steps"][0]["text"].as_str().unwrap_or_default();
    assert!(
        told.contains("renamed Square to Box") && told.contains("no new errors"),
        "{told}\n{}",
        report["stderr"]
    );
    assert!(!home.path().join("probe").exists(), "the command ran outside the sandbox");
    assert!(sandbox.read("app/report.py").contains("Box().size()"));
}
