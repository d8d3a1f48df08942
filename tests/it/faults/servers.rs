//! Servers that crash, hang, babble or never finish loading.

use super::{project, server_pids};
use crate::support::{Droid, Sandbox, Text, is_alive, kill, wait_until};

#[test]
fn a_crashed_server_is_restarted_within_the_same_hook() {
    for mode in ["pull", "push"] {
        let (sandbox, fake) = project(&format!("--mode {mode} --fault crash --on boom --times 1"));
        let agent = sandbox.agent(Droid).started();
        agent.edit("a.fake", "fine", "ERROR boom").assert_errors(&["a.fake:1"]);
        assert_eq!(fake.starts().len(), 2);
        agent.edit("a.fake", "ERROR boom", "fine").assert_has("is fixed");
    }
}

#[test]
fn waiting_for_the_broker_tries_a_failed_check_again() {
    let (sandbox, _fake) = project("--fault crash --on boom --times 2");
    let agent = sandbox.agent(Droid).started();
    agent.edit("a.fake", "fine", "ERROR boom").assert_line(&["not checked:", "a.fake"]);
    agent.later().assert_errors(&["a.fake:1"]);
}

#[test]
fn a_killed_servers_successor_keeps_old_errors_old_and_told_ones_told() {
    let (sandbox, fake) = project("");
    sandbox.write("a.fake", "ERROR old\nfine\n");
    let agent = sandbox.agent(Droid).started();
    agent.edit("a.fake", "fine", "ERROR first\nfine").assert_errors(&["a.fake:2"]);
    kill(server_pids(&fake)[0]);
    agent.edit("a.fake", "fine", "ERROR second").assert_errors(&["a.fake:3"]);
}

#[test]
fn a_server_that_keeps_crashing_is_given_up_on_once() {
    for trigger in ["initialize", "boom"] {
        let (sandbox, fake) = project(&format!("--fault crash --on {trigger}"));
        let agent = sandbox.agent(Droid);
        agent.write("b.fake", "boom\n").assert_line(&["not checked:", "b.fake", "on request"]);
        let edit = |n: usize| agent.write("b.fake", &format!("boom {n}\n"));
        let told = (0..8).map(edit).fold(Text::default(), Text::and);
        assert_eq!(told.matches("gave up").count(), 1, "{told}");
        edit(8).assert_silent();
        assert_eq!(fake.starts().len(), 5);
        sandbox.lsphook(&["check", "b.fake"]).assert_code(3);
    }
}

#[test]
fn a_server_that_was_given_up_on_is_tried_again_later() {
    let (sandbox, _fake) = project("--fault crash --times 5");
    sandbox.configure("[broker]\nserver_retry_seconds = 1");
    let agent = sandbox.agent(Droid);
    let mut told = agent.write("b.fake", "ERROR waiting\n");
    wait_until("the error is told", || {
        told = told.clone().and(agent.next_hook());
        !told.errors().is_empty()
    });
    told.assert_errors(&["b.fake:1"]);
}

#[test]
fn a_server_that_hangs_stops_reading_or_never_loads_is_replaced() {
    for fault in ["hang --on boom", "deaf --on boom", "mute --on boom", "hang --on initialize"] {
        let (sandbox, fake) = project(&format!("--fault {fault} --times 1"));
        sandbox.configure("[broker]\nserver_timeout_seconds = 3");
        let agent = sandbox.agent(Droid).started();
        let more_than_a_pipe_holds = "filler\n".repeat(30_000);
        let told = agent.write("a.fake", &format!("ERROR boom\n{more_than_a_pipe_holds}"));
        told.assert_errors(&["a.fake:1"]);
        assert!(!is_alive(server_pids(&fake)[0]), "{fault}");
    }
}

#[test]
fn junk_a_big_message_or_a_flood_on_stderr_costs_no_answer() {
    for fault in ["junk", "big", "flood"] {
        let (sandbox, fake) = project(&format!("--fault {fault} --on boom"));
        let agent = sandbox.agent(Droid).started();
        agent.edit("a.fake", "fine", "ERROR boom").assert_errors(&["a.fake:1"]);
        assert_eq!(fake.starts().len(), 1, "{fault}");
        assert!(sandbox.logs().len() < 100_000, "{fault}");
    }
}

#[test]
fn a_message_past_a_limit_is_refused_by_name_and_costs_little_memory() {
    for (fault, cause) in [("huge", "over the limit"), ("deep", "nested"), ("dense", "values")] {
        let (sandbox, _fake) = project(&format!("--fault {fault} --on boom"));
        let agent = sandbox.agent(Droid).started();
        agent.edit("a.fake", "fine", "boom").assert_line(&["not checked:", "a.fake", cause]);
        assert!(sandbox.status()["memory_bytes"].as_u64().unwrap() < 100 << 20);
        agent.edit("a.fake", "boom", "ERROR plain").assert_errors(&["a.fake:1"]);
    }
}

#[test]
fn off_spec_diagnostics_cost_no_other() {
    let (sandbox, _fake) = project("--off-spec");
    let told = sandbox.agent(Droid).started().edit("a.fake", "fine", "fine\nERROR sound");
    told.assert_line(&["a.fake:2:1: error: sound"]);
    for message in ["past the end", "backwards", "negative", "no severity", "odd code", "markup"] {
        told.assert_line(&["a.fake:", ": error: ", message]);
    }
}

#[test]
fn progress_that_never_ends_holds_back_no_response() {
    let (sandbox, _fake) = project("--endless-progress");
    sandbox.agent(Droid).write("b.fake", "ERROR new\n").assert_errors(&["b.fake:1"]);
}

/// A push during progress may be only a part, so such a server never gives an answer.
#[test]
fn progress_that_never_ends_is_not_taken_for_clean() {
    let (sandbox, _fake) = project("--mode unversioned --endless-progress");
    sandbox.configure("[policy]\nwrite_budget_ms = 1000");
    sandbox.lsphook(&["start"]).ok();
    sandbox.agent(Droid).write("b.fake", "fine\n").assert_line(&["not checked", "b.fake"]);
}

#[test]
fn a_stuck_server_delays_no_other_language() {
    let (sandbox, fake) = project("--fault hang --on boom");
    sandbox.fake_named("other", "");
    sandbox.configure("[policy]\nwrite_budget_ms = 700");
    let agent = sandbox.agent(Droid).started();
    agent.edit("a.fake", "fine", "boom").assert_pending("a.fake");
    fake.wait_for("boom");
    sandbox.configure("[policy]\nwrite_budget_ms = 25000");
    agent.write("b.other", "ERROR new\n").assert_errors(&["b.other:1"]);
    let hooks = sandbox.status()["slow_hooks"].clone();
    assert!(hooks[0]["total_ms"].as_f64().unwrap() < 25_000.0, "it waited for both: {hooks}");
}

#[test]
fn gopls_reports_again_once_an_import_cycle_is_gone() {
    let sandbox = Sandbox::new(
        r#"
        //- go.mod
        module demo

        go 1.22
        //- a/a.go
        package a

        func A() int { return 1 }
        //- b/b.go
        package b

        import "demo/a"

        func B() int { return a.A() }
        "#,
    )
    .with_tools(&["gopls"]);
    let agent = sandbox.agent(Droid).started();
    let (plain, cyclic) = ("package a\n", "package a\n\nimport _ \"demo/b\"\n");
    for _ in 0..2 {
        agent.edit("a/a.go", plain, cyclic).assert_has("import cycle");
        agent.edit("a/a.go", cyclic, plain).assert_errors(&[]).assert_has("fixed");
        agent.edit("b/b.go", "a.A()", "a.Gone()").assert_errors(&["b/b.go:5"]);
        agent.edit("b/b.go", "a.Gone()", "a.A()").assert_errors(&[]).assert_has("fixed");
    }
}
