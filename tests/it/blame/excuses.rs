//! An agent cannot excuse its own errors by changing the policy, and a person's change applies.

use insta::assert_snapshot;

use crate::support::{Agent, Claude, HARNESSES, Sandbox, kill};

const EXCLUDE_ALL: &str = "[policy]\nexclude = ['*']\n";

fn project(policy: &str) -> Sandbox {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    sandbox.fake("");
    if !policy.is_empty() {
        sandbox.write(".lsphook.toml", policy);
    }
    sandbox
}

fn with_an_error(agent: Agent<'_>) -> Agent<'_> {
    let agent = agent.started();
    agent.edit("a.fake", "fine", "ERROR boom").assert_errors(&["a.fake:1"]);
    agent
}

#[test]
fn a_sessions_change_of_policy_does_not_apply_to_its_own_stop() {
    for harness in HARNESSES {
        let sandbox = project("");
        let agent = with_an_error(sandbox.agent(harness));
        agent.write(".lsphook.toml", EXCLUDE_ALL).assert_has("does not apply");
        agent.stop().assert_errors(&["a.fake:1"]);
    }
}

#[test]
fn nor_does_one_by_its_shell_whatever_becomes_of_the_broker() {
    let sandbox = project("");
    let agent = with_an_error(sandbox.agent(Claude));
    agent.shell_as("./hush.sh", || {
        kill(sandbox.broker_pid());
        sandbox.sh("printf '[policy]\\nstop_check = false\\n' > .lsphook.toml")
    });
    let reload = || {
        let output = sandbox.lsphook(&["reload"]);
        assert_snapshot!(output.outcome(), @"
        exit status 1
        -- stderr
        lsphook: an agent has changed .lsphook.toml, which does not apply while its session goes on; the user can apply it with `lsphook reload`
        ");
        sandbox.lsphook(&["restart"])
    };
    agent.shell_as("lsphook reload; lsphook restart", reload);
    agent.stop().assert_errors(&["a.fake:1"]);
}

#[test]
fn nor_does_its_deleting_the_file() {
    let sandbox = project("[policy]\nstop_check = true\n");
    let users = sandbox.read(sandbox.config_file());
    sandbox.write(sandbox.config_file(), users.replace("[policy]", "[policy]\nstop_check = false"));
    let agent = with_an_error(sandbox.agent(Claude));
    agent.shell("rm .lsphook.toml");
    agent.stop().assert_errors(&["a.fake:1"]);
}

#[test]
fn a_persons_change_applies_at_the_next_hook() {
    let sandbox = project("");
    let agent = with_an_error(sandbox.agent(Claude));
    sandbox.write(".lsphook.toml", "[policy]\nstop_check = false\n");
    agent.next_hook().assert_silent();
    agent.stop().assert_silent();
}

#[test]
fn an_agents_change_applies_once_a_person_reloads_or_the_session_ends() {
    let approvals: [fn(&Sandbox, &Agent<'_>); 2] =
        [|sandbox, _| drop(sandbox.lsphook(&["reload"]).ok()), |_, agent| agent.end()];
    for approve in approvals {
        let sandbox = project("");
        let agent = with_an_error(sandbox.agent(Claude));
        agent.write(".lsphook.toml", EXCLUDE_ALL);
        sandbox.lsphook(&["check"]).assert_code(1);
        approve(&sandbox, &agent);
        sandbox.lsphook(&["check"]).assert_code(0);
    }
}

#[test]
fn muting_from_an_agents_shell_quiets_its_edits_but_not_its_stop() {
    let sandbox = project("");
    let agent = sandbox.agent(Claude).started();
    agent.shell_as("lsphook mute", || sandbox.lsphook(&["mute"]));
    agent.edit("a.fake", "fine", "ERROR boom").assert_silent();
    agent.stop().assert_errors(&["a.fake:1"]);
}

#[test]
fn check_since_takes_the_policy_of_the_revision() {
    let sandbox = project("[policy]\nexclude = ['old.fake']\n").with_git();
    sandbox.write("a.fake", "ERROR boom\n");
    sandbox.write("old.fake", "ERROR excluded\n");
    sandbox.write(".lsphook.toml", "[policy]\nexclude = ['a.fake']\ndeny_sources = ['*']\n");
    assert_snapshot!(sandbox.lsphook(&["check", "--since", "HEAD"]).outcome(), @"
    exit status 1
    a.fake:1:1: error: boom [fake]
        ERROR boom
    1 error and 0 warnings in 1 file checked.
    ");
}
