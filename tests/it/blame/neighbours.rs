//! Formatters' hooks, background subagents and other sessions, which work beside an agent.

use serde_json::json;

use crate::support::{Claude, Codex, HARNESSES, Sandbox};

const FILES: &str = "
    //- pyproject.toml
    //- base.py
    RATE = 2
    //- fees.py
    from base import RATE

    fee = RATE
    //- bill.py
    from fees import RATE
";

fn project() -> Sandbox {
    Sandbox::new(FILES).with_tools(&["ty"])
}

#[test]
fn an_import_that_a_formatters_hook_strips_is_the_agents_doing() {
    for harness in HARNESSES {
        let sandbox = project();
        let agent = sandbox.agent(harness).started();
        let edit_and_format = |agent: &crate::support::Agent<'_>| {
            agent.edit("fees.py", "fee = RATE", "fee = 3").assert_silent();
            sandbox.write("fees.py", "fee = 3\n");
        };
        if harness == Claude {
            agent.batch(edit_and_format).assert_errors(&["bill.py:1"]);
        } else {
            edit_and_format(&agent);
        }
        agent.stop().assert_errors(&["bill.py:1"]);
    }
}

#[test]
fn a_parent_is_not_held_for_a_subagent_that_still_works() {
    for harness in [Claude, Codex] {
        let sandbox = project();
        let parent = sandbox.agent(harness).started();
        let child = parent.subagent();
        child.edit("base.py", "RATE", "PACE").assert_has("fees.py:1");
        let id = &child.payload("Stop", json!({}))["agent_id"];
        let task = json!({"id": id, "type": "subagent", "status": "running"});
        let fields =
            if harness == Claude { json!({"background_tasks": [task]}) } else { json!({}) };
        parent.hook("on-stop", "Stop", fields).assert_silent();
        child.stop().assert_has("fees.py:1");
        parent.stop().assert_has("fees.py:1");
    }
}

/// An empty Go file is a syntax error, and `go vet` then says nothing of any other package.
#[test]
fn an_error_made_while_another_session_had_a_file_half_written_is_its_makers() {
    let library =
        |kind: &str| format!("package p\n\nfunc take(value {kind}) any {{ return value }}\n");
    let sandbox = Sandbox::new("//- go.mod\nmodule demo\n\ngo 1.22").with_tools(&["gopls"]);
    sandbox.write("one/library.go", library("any"));
    sandbox.write("two/library.go", library("any"));
    sandbox.write("two/user.go", "package p\n\nvar Call = take(\"text\")\n");
    let one = sandbox.agent(Claude).started();
    let two = sandbox.agent(Claude).started();
    let told = one.shell_as("generate > one/library.go", || {
        sandbox.write("one/library.go", "");
        two.write("two/library.go", &library("int")).assert_errors(&["two/user.go:3"]);
        sandbox.write("one/library.go", library("string"));
        sandbox.sh("true")
    });
    told.and(one.later()).and(one.stop()).assert_errors(&[]);
    two.stop().assert_errors(&["two/user.go:3"]);
}
