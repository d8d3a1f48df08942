//! Fresh, pending or unavailable: what was not checked is never passed off as clean.

use serde_json::Value;

use super::{python, restore_budgets, shorten_budgets};
use crate::support::{Claude, Codex, Droid, HARNESSES, Sandbox};

/// With no broker running and the default budgets, the baseline does not absorb an error.
#[test]
fn an_error_made_before_anything_is_warm_is_told() {
    for harness in HARNESSES {
        let sandbox = Sandbox::new("").with_tools(&["pyright"]).without_config();
        let agent = sandbox.agent(harness);
        agent.write("a.py", "v: int = 1\n").assert_errors(&[]);
        let told = agent.edit("a.py", "1", "\"t\"");
        if told.errors().is_empty() {
            told.assert_pending("a.py");
        }
        told.and(agent.later()).assert_errors(&["a.py:1"]);
    }
}

#[test]
fn a_cold_first_edit_tells_its_own_error_and_not_the_old_one() {
    for harness in HARNESSES {
        let sandbox = python("//- a.py\nold: int = 'text'\nv: int = 1");
        sandbox.agent(harness).edit("a.py", "= 1", "= 'one'").assert_errors(&["a.py:2"]);
    }
}

/// A server that stops answering has not thereby fixed anything.
#[test]
fn a_server_that_goes_mute_leaves_the_file_unchecked() {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    sandbox.fake("--fault mute --on hush");
    let agent = sandbox.agent(Droid).started();
    agent.edit("a.fake", "fine", "ERROR first").assert_errors(&["a.fake:1"]);
    shorten_budgets(&sandbox);
    let told = agent.edit("a.fake", "ERROR first", "hush");
    told.assert_line(&["not checked", "a.fake"]).assert_lacks("fixed");
    sandbox.lsphook(&["check", "--timeout", "1", "a.fake"]).assert_code(3);
}

/// An empty list that comes while the server says it is working is no answer.
#[test]
fn an_empty_push_during_progress_is_not_clean() {
    for mode in ["unversioned", "push"] {
        let sandbox = Sandbox::new("//- a.fake\nfine");
        let fake = sandbox.fake(&format!("--mode {mode} --progress"));
        let agent = sandbox.agent(Codex).started();
        shorten_budgets(&sandbox);
        let gate = fake.hold_answers();
        agent.edit("a.fake", "fine", "ERROR late").assert_pending("a.fake");
        gate.open();
        restore_budgets(&sandbox);
        agent.later().assert_errors(&["a.fake:1"]);
    }
}

/// However a server delivers, its error is in the edit's own report, once.
#[test]
fn every_way_of_delivering_diagnostics_works() {
    let servers = [
        ("pulled", "--mode pull"),
        ("pushed", "--mode push"),
        ("ignoring", "--mode ignored-pull"),
        ("unversioned", "--mode unversioned"),
        ("doubled", "--mode push --doubled"),
        ("busy", "--mode pull --endless-progress"),
    ];
    let sandbox = Sandbox::new("");
    for (name, flags) in servers {
        sandbox.fake_named(name, flags);
        sandbox.write(format!("a.{name}"), "ERROR old\nfine\n");
    }
    let agent = sandbox.agent(Claude);
    for (name, _) in servers {
        let file = format!("a.{name}");
        agent.edit(&file, "fine", "ERROR new").assert_errors(&[&format!("{file}:2")]);
    }
}

/// Each request from the server is answered, and in the form it asked for.
#[test]
fn a_server_that_waits_for_its_requests_gets_answers() {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    let fake = sandbox.fake("--asks");
    sandbox.configure("[servers.fake.settings.fake]\nlevel = 3");
    sandbox.agent(Droid).edit("a.fake", "fine", "ERROR new").assert_errors(&["a.fake:1"]);
    let messages = fake.messages();
    let answer = |id: u32| -> &Value {
        messages.iter().find(|it| it["id"] == id && it["method"].is_null()).unwrap()
    };
    assert_eq!(answer(2)["result"].as_array().unwrap().len(), 2, "one for each item");
    assert_eq!(answer(2)["result"][0]["level"], 3);
    assert_eq!(answer(4)["error"]["code"], -32601, "an unknown method");
}

/// A server that says nothing of a clean file cannot be told from one that is slow.
#[test]
fn silence_alone_is_never_clean() {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    sandbox.fake("--mode unversioned --silent-when-clean");
    sandbox.configure("[servers.fake]\nsilence_ms = 500");
    let agent = sandbox.agent(Droid);
    agent.edit("a.fake", "fine", "still fine").assert_line(&["unconfirmed", "a.fake"]);
    let told = agent.edit("a.fake", "still fine", "ERROR new");
    told.and(agent.later()).assert_errors(&["a.fake:1"]);
}

/// A server that is slow to start costs one budget, and is started once.
#[test]
fn a_slow_start_is_pending_and_then_answers() {
    let sandbox = Sandbox::new("//- a.fake\nERROR old\none\ntwo");
    let fake = sandbox.fake("");
    let gate = fake.hold_start();
    sandbox.lsphook(&["start"]).ok();
    shorten_budgets(&sandbox);
    let agent = sandbox.agent(Droid);
    agent.edit("a.fake", "one", "ERROR first").assert_pending("a.fake");
    restore_budgets(&sandbox);
    gate.open();
    agent.edit("a.fake", "two", "ERROR second").assert_errors(&["a.fake:2", "a.fake:3"]);
    assert_eq!(fake.starts().len(), 1);
}

#[test]
fn a_missing_server_is_named_once_with_its_install_command() {
    let sandbox = Sandbox::new("//- go.mod\nmodule demo\n//- a.go\npackage a\n//- b.go\npackage a");
    let agent = sandbox.agent(Codex);
    let told = agent.edit("a.go", "package a", "package a // one");
    told.assert_line(&["not checked:", "a.go", "gopls"]).assert_has("go install");
    agent.edit("a.go", "one", "two").assert_silent();
    agent.edit("b.go", "package a", "package a // one").assert_silent();
    agent.stop().assert_silent();
    sandbox.agent(Claude).edit("a.go", "two", "three").assert_has("go install");
}

#[test]
fn a_file_of_no_known_language_is_silent() {
    let sandbox = python("");
    let agent = sandbox.agent(Droid);
    agent.write("notes.unheard-of", "v: int = 'text'\n").assert_silent();
    agent.read("notes.unheard-of").assert_silent();
}
