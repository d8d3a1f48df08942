//! Never in the way: whatever happens, a hook exits 0 with valid output or none.

use serde_json::json;

use super::python;
use crate::support::{Droid, HARNESSES, HOOKS, kill};

/// An error, a clean file and a dead broker. `Agent` checks each hook's output.
#[test]
fn each_harness_gets_valid_output_with_a_live_or_a_dead_broker() {
    for harness in HARNESSES {
        let sandbox = python("//- a.py\na: int = 1");
        let agent = sandbox.agent(harness).started();
        agent.edit("a.py", "1", "2").assert_silent();
        agent.edit("a.py", "2", "'two'").assert_errors(&["a.py:1"]);
        kill(sandbox.broker_pid());
        agent.write("b.py", "print(gone)\n").assert_errors(&["b.py:1"]);
        kill(sandbox.broker_pid());
        agent.stop();
        agent.end();
    }
}

/// Bad input.
#[test]
fn a_malformed_payload_is_logged_and_otherwise_ignored() {
    let sandbox = python("");
    let deep = "[".repeat(100_000);
    let inputs: [&[u8]; 7] = [
        b"",
        b"not JSON",
        b"{\"session_id\": \"cut",
        b"[]",
        b"null",
        b"\xff\xfe\0",
        deep.as_bytes(),
    ];
    for harness in HARNESSES {
        let agent = sandbox.agent(harness);
        for (hook, input) in HOOKS.iter().flat_map(|hook| inputs.map(|input| (hook, input))) {
            agent.hook_with_input(hook, input).ok().assert_silent();
        }
        for tool_input in
            [json!(null), json!(7), json!({"file_path": 7, "command": [], "input": {}})]
        {
            for tool in ["Edit", "apply_patch", "ApplyPatch", "Bash", "Unheard"] {
                let fields = json!({"tool_name": tool, "tool_input": tool_input});
                agent.hook("on-write", "PostToolUse", fields).assert_silent();
            }
        }
    }
    sandbox.logs().assert_has("payload");
}

#[test]
fn a_bad_flag_exits_0() {
    let sandbox = python("");
    for hook in HOOKS {
        for flags in [&["--no-such-flag"][..], &["--harness"], &["--harness", "unheard-of"]] {
            sandbox.run(hook, flags, r#"{"hook_event_name": "Notification"}"#).ok().assert_silent();
        }
    }
}

#[test]
fn a_payload_is_answered_for_the_harness_that_sent_it_whatever_the_flag_says() {
    let sandbox = python("//- a.py\na: int = 'text'");
    let fields = json!({"tool_name": "Read", "tool_input": {"file_path": sandbox.path("a.py")}});
    let payload = sandbox.agent(Droid).payload("PostToolUse", fields).to_string();
    let output = sandbox.run("on-read", &["--harness", "claude"], payload);
    Droid.told("PostToolUse", output).assert_errors(&["a.py:1"]);
}

#[test]
fn the_hooks_work_by_hand_as_filters() {
    let sandbox = python("//- a.py\nold: int = 'text'").with_git();
    sandbox.run("on-read", &["a.py"], "").ok().assert_errors(&["a.py:1"]);
    sandbox.write("b.py", "print(gone)\n");
    sandbox.run("on-write", &["b.py"], "").ok().assert_errors(&["b.py:1"]);
    sandbox.write("c.py", "print(gone)\n");
    let report = sandbox.lsphook(&["hook", "on-write", "--json", "c.py"]).assert_code(0).json();
    assert!(report["text"].as_str().unwrap().contains("c.py:1:7: error"), "{report}");
    assert_eq!(report["diagnostics"].as_array().unwrap().len(), 1, "{report}");
}
