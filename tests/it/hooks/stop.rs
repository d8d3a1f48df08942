//! The check before a turn ends.

use std::thread;

use super::{clang, go, python, rust, shorten_budgets};
use crate::support::{Claude, Codex, Droid, HARNESSES, Sandbox};

const ONE_OLD_ERROR: &str = "//- a.py\nold: int = 'text'\nv: int = 1\nw: int = 2";

#[test]
fn standing_errors_continue_the_turn_once() {
    for harness in HARNESSES {
        let sandbox = python(ONE_OLD_ERROR);
        let agent = sandbox.agent(harness).started();
        agent.read("a.py").assert_errors(&["a.py:1"]);
        agent.edit("a.py", "= 1", "= 'one'").assert_errors(&["a.py:2"]);
        agent.stop().assert_errors(&["a.py:2"]);
        agent.stop_again().assert_silent();
        agent.edit("a.py", "old", "# moved\nold").assert_silent();
        agent.stop().assert_silent();
    }
}

#[test]
fn a_further_error_in_a_later_turn_continues_it_again() {
    let sandbox = python(ONE_OLD_ERROR);
    let agent = sandbox.agent(Codex).started();
    agent.edit("a.py", "= 1", "= 'one'");
    agent.stop().assert_errors(&["a.py:2"]);
    agent.stop_again().assert_silent();
    agent.edit("a.py", "= 2", "= 'two'");
    assert!(agent.stop().errors().contains(&"a.py:3".to_owned()));
}

/// Droid and Codex set no limit of their own.
#[test]
fn an_agent_that_keeps_making_new_errors_is_not_held_in_a_loop() {
    let sandbox = python("");
    let agent = sandbox.agent(Droid).started();
    agent.write("a.py", "print(gone)\n");
    agent.stop().assert_errors(&["a.py:1"]);
    let is_let_go = |n| {
        agent.write("a.py", &format!("print(gone{n})\n"));
        agent.stop_again().is_empty()
    };
    assert!((0..8).any(is_let_go));
}

#[test]
fn warnings_and_mended_errors_let_the_turn_end() {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    sandbox.fake("");
    let agent = sandbox.agent(Claude).started();
    agent.write("a.fake", "ERROR wrong\nWARNING odd\n").assert_errors(&["a.fake:1"]);
    // Mended by someone else, with no hook since.
    sandbox.write("a.fake", "fine\nWARNING odd\n");
    agent.stop().assert_silent();
}

#[test]
fn outstanding_checks_are_finished_first() {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    let fake = sandbox.fake("");
    let agent = sandbox.agent(Droid).started();
    shorten_budgets(&sandbox);
    let gate = fake.hold_answers();
    agent.edit("a.fake", "fine", "ERROR late").assert_pending("a.fake");
    let told = thread::scope(|scope| {
        let stop = scope.spawn(|| agent.stop());
        // Another session's hook runs out its whole budget meanwhile.
        sandbox.agent(Codex).write("b.fake", "fine\n").assert_pending("b.fake");
        gate.open();
        stop.join().unwrap()
    });
    told.assert_errors(&["a.fake:1"]);
}

#[test]
fn a_check_that_never_ends_is_named_once_with_the_command_that_finishes_it() {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    let fake = sandbox.fake("");
    let agent = sandbox.agent(Droid).started();
    sandbox.configure("[policy]\nwrite_budget_ms = 300\nstop_budget_ms = 300");
    let _gate = fake.hold_answers();
    agent.edit("a.fake", "fine", "ERROR unseen").assert_pending("a.fake");
    agent.stop().assert_line(&["fake did not finish", "lsphook check"]);
    agent.stop_again().assert_silent();
}

#[test]
fn a_change_that_fired_no_hook_after_it_is_caught() {
    let sandbox = python(ONE_OLD_ERROR);
    let agent = sandbox.agent(Droid).started();
    agent.failing_shell("sed -i 's/= 1/= gone/' a.py && false").assert_silent();
    agent.stop().assert_errors(&["a.py:2"]);
}

#[test]
fn a_subagent_is_held_for_its_own_errors_only() {
    for harness in HARNESSES {
        let sandbox = python(ONE_OLD_ERROR);
        let parent = sandbox.agent(harness).started();
        parent.edit("a.py", "= 1", "= 'one'").assert_errors(&["a.py:2"]);
        let child = parent.subagent();
        child.edit("a.py", "= 2", "= 'two'").assert_errors(&["a.py:3"]);
        child.stop().assert_errors(&["a.py:3"]);
        child.stop_again().assert_silent();
        child.edit("a.py", "'two'", "2");
        parent.stop().assert_errors(&["a.py:2"]);
    }
}

#[test]
fn an_error_that_an_unfollowed_file_has_mended_holds_no_turn() {
    let embedding = "package a\nimport _ \"embed\"\n//go:embed data/*.txt\nvar Data string\n";
    let including = "pub const DATA: &str = include_str!(\"../data/a.txt\");\n";
    for (sandbox, file, text) in [
        (go("//- a.go\npackage a"), "a.go", embedding),
        (rust("//- src/lib.rs\n"), "src/lib.rs", including),
        (clang("//- a.c\n"), "a.c", "#include \"data/a.txt\"\n"),
    ] {
        let agent = sandbox.agent(Codex).started();
        assert_eq!(agent.write(file, text).errors().len(), 1);
        assert_eq!(agent.stop().errors().len(), 1);
        agent.write(file, &text.replace("data/", "files/")).assert_has("1 new error");
        agent.write("files/a.txt", "\n");
        agent.stop().assert_silent();
        sandbox.lsphook(&["check", file]).assert_code(0);
    }
}
