//! Odd files, and input past a limit. What is skipped is named, never passed off as clean.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use lsphook_model::limits;
use serde_json::json;

use super::project;
use crate::support::{Claude, Droid, Output, Sandbox};

#[test]
fn a_file_that_cannot_be_source_is_named_as_not_checked() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    for (file, text, cause) in [
        ("binary.fake", "ERROR \0\n".to_owned(), "binary"),
        ("minified.fake", "x".repeat(limits::LINE_BYTES + 1), "minified"),
        ("large.fake", "1234567\n".repeat(limits::FILE_BYTES as usize / 8 + 1), "larger than"),
    ] {
        let told = agent.shell_as("generate", || {
            sandbox.write(file, &text);
            agent.sh("true")
        });
        told.assert_line(&["not checked:", file, cause]);
        sandbox.lsphook(&["check", file]).assert_code(3).all().assert_has(cause);
    }
    sandbox.lsphook(&["check"]).assert_code(3);
}

#[test]
fn a_broken_file_that_turns_binary_is_not_called_fixed() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    agent.edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
    agent
        .write("a.fake", "ERROR new\n\0")
        .assert_line(&["not checked:", "a.fake"])
        .assert_lacks("fixed");
}

#[test]
fn other_encodings_and_names_that_are_not_utf8_are_checked_or_named() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Droid).started();
    let told = agent.shell(r"printf 'caf\351 ERROR latin\n' > latin.fake");
    told.assert_line(&["latin.fake:1:6: error: latin"]).assert_has("café");
    let told = agent.shell(r"printf '\377\376E\0R\0R\0O\0R\0 \0w\0' > wide.fake");
    told.assert_errors(&["wide.fake:1"]);

    let sandbox = Sandbox::new("//- pyproject.toml").with_tools(&["ty"]);
    let agent = sandbox.agent(Droid).started();
    let told = agent.shell_as("generate", || {
        sandbox.write(OsStr::from_bytes(b"odd\xff.py"), "print(gone)\n");
        agent.sh("echo 'print(gone)' > usual.py")
    });
    told.assert_line(&["usual.py:1:7: error"]).assert_line(&["not checked:", "odd", "UTF-8"]);
}

#[test]
fn fifos_devices_and_link_loops_block_nothing_and_are_not_clean() {
    let (sandbox, _fake) = project("");
    let oddities = "mkfifo pipe.fake .gitignore .lsphook.toml; ln -s loop.fake loop.fake; ln -s . here; \
        ln -s /dev/zero zero.fake; mkdir folder.fake";
    sandbox.sh(oddities).ok();
    let agent = sandbox.agent(Droid).started();
    agent.shell("mkfifo later.fake; echo ERROR new > a.fake").assert_errors(&["a.fake:1"]);
    for file in ["pipe.fake", "loop.fake"] {
        let fields =
            json!({"tool_name": "Create", "tool_input": {"file_path": sandbox.path(file)}});
        agent.hook("on-write", "PreToolUse", fields.clone()).assert_silent();
        agent.hook("on-write", "PostToolUse", fields).assert_line(&["not checked:", file]);
    }
    for file in ["pipe.fake", "loop.fake", "zero.fake"] {
        sandbox.run("on-read", &[file], "").ok().assert_errors(&[]);
        assert_ne!(sandbox.lsphook(&["check", file]).code, 0, "{file}");
    }
}

#[test]
fn a_file_that_vanishes_while_it_is_checked_is_not_reported() {
    let (sandbox, fake) = project("");
    let agent = sandbox.agent(Droid).started();
    let gate = fake.hold_answers();
    std::thread::scope(|scope| {
        let hook = scope.spawn(|| agent.write("brief.fake", "ERROR fleeting\n"));
        fake.wait_for("fleeting");
        std::fs::remove_file(sandbox.path("brief.fake")).unwrap();
        gate.open();
        hook.join().unwrap().assert_errors(&[]);
    });
    agent.stop().assert_silent();
}

#[test]
fn folders_nested_past_the_limit_are_owned_up_to_and_named_files_still_checked() {
    let (sandbox, _fake) = project("");
    let deep = format!("{}deep.fake", "d/".repeat(limits::TREE_DEPTH + 5));
    sandbox.write(&deep, "fine\n");
    let agent = sandbox.agent(Droid);
    let told = agent.start().and(agent.edit(&deep, "fine", "ERROR new"));
    told.assert_errors(&[&format!("{deep}:1")]).assert_has("nested over");
}

/// From a file, since on a loaded machine a pipe may not bring so much in time.
fn on_write(sandbox: &Sandbox, payload: &str) -> Output {
    sandbox.write("../payload", payload);
    sandbox.install("lsphook");
    sandbox.sh("on-write --harness claude < ../payload")
}

#[test]
fn a_payload_past_a_limit_is_refused_by_name() {
    let (sandbox, _fake) = project("");
    let dense = format!("{{\"a\": [{}0]}}", "0,".repeat(limits::JSON_VALUES));
    for (payload, cause) in [
        (" ".repeat(limits::PAYLOAD_BYTES + 1), "limit of 64 MiB"),
        (dense, "limit of 2000000 values"),
        ("{\"a\":".repeat(10_000), "recursion limit"),
    ] {
        on_write(&sandbox, &payload).ok().assert_silent();
        sandbox.logs().assert_has(cause);
    }
}

#[test]
fn old_text_too_large_for_the_socket_does_not_cost_the_check() {
    let (sandbox, _fake) = project("");
    let agent = sandbox.agent(Claude).without_batches().started();
    sandbox.write("a.fake", "ERROR new\n");
    let fields = json!({
        "tool_name": "Write",
        "tool_input": {"file_path": sandbox.path("a.fake"), "content": "ERROR new\n"},
        "tool_response": {"type": "update", "originalFile": "BULK"},
    });
    let payload = agent.payload("PostToolUse", fields).to_string();
    let payload = payload.replace("BULK", &"x".repeat(limits::SOCKET_FRAME_BYTES));
    Claude.told("PostToolUse", on_write(&sandbox, &payload)).assert_errors(&["a.fake:1"]);
}
