//! Who is told, and who is answerable: sessions, subagents, other agents and people.

use rustix::process::Signal;

use super::{go, python};
use crate::support::{Claude, Codex, Droid, HARNESSES, signal};

const FILES: &str = "
    //- broken.py
    old: int = 'text'
    //- a.py
    a: int = 1
    //- b.py
    b: int = 1
";

#[test]
fn a_session_starts_with_a_few_lines_on_what_it_has() {
    let sandbox = python(FILES);
    for harness in HARNESSES {
        let told = sandbox.agent(harness).start();
        told.assert_has("lsphook").assert_errors(&[]);
        assert!(told.lines().count() <= 12, "{told}");
    }
    sandbox.settle();
    assert!(sandbox.status()["servers"][0]["pid"].is_u64(), "the server is warmed");
}

#[test]
fn a_subagent_is_told_what_only_its_parent_has_seen() {
    let sandbox = python(FILES);
    for harness in HARNESSES {
        let parent = sandbox.agent(harness).started();
        parent.read("broken.py").assert_errors(&["broken.py:1"]);
        let child = parent.subagent();
        child.read("broken.py").assert_errors(&["broken.py:1"]);
        child.read("broken.py").assert_silent();
        parent.read("broken.py").assert_silent();
    }
}

#[test]
fn compaction_resets_what_was_told_but_not_who_is_answerable() {
    for harness in HARNESSES {
        let sandbox = python(FILES);
        let mut agent = sandbox.agent(harness).started();
        agent.read("broken.py").assert_errors(&["broken.py:1"]);
        agent.edit("a.py", "1", "'one'").assert_errors(&["a.py:1"]);
        agent.compact();
        assert!(agent.read("broken.py").errors().contains(&"broken.py:1".to_owned()));
        agent.stop().assert_errors(&["a.py:1"]);
    }
}

#[test]
fn resuming_keeps_both() {
    for harness in HARNESSES {
        let sandbox = python(FILES);
        let agent = sandbox.agent(harness).started();
        agent.read("broken.py").assert_errors(&["broken.py:1"]);
        agent.edit("a.py", "1", "'one'").assert_errors(&["a.py:1"]);
        agent.resume().assert_errors(&[]);
        agent.read("broken.py").assert_silent();
        agent.stop().assert_errors(&["a.py:1"]);
    }
}

#[test]
fn clearing_keeps_neither() {
    for harness in HARNESSES {
        let sandbox = python(FILES);
        let mut agent = sandbox.agent(harness).started();
        agent.edit("a.py", "1", "'one'").assert_errors(&["a.py:1"]);
        agent.clear().assert_errors(&[]);
        agent.read("a.py").assert_errors(&["a.py:1"]).assert_lacks("new error");
        agent.stop().assert_silent();
    }
}

#[test]
fn two_agents_answer_for_their_own_changes() {
    let sandbox = python(FILES);
    let (first, second) = (sandbox.agent(Droid).started(), sandbox.agent(Claude).started());
    first.edit("a.py", "1", "'one'").assert_errors(&["a.py:1"]);
    second.shell("sed -i 's/1/gone/' b.py").assert_errors(&["b.py:1"]);
    first.next_hook().assert_silent();
    second.edit("a.py", "a: int", "# moved\na: int").assert_silent();
    first.stop().assert_errors(&["a.py:2"]);
    second.stop().assert_errors(&["b.py:1"]);
}

#[test]
fn an_edit_during_another_agents_command_is_the_editors() {
    let sandbox = python(FILES);
    let (waiting, editing) = (sandbox.agent(Codex).started(), sandbox.agent(Claude).started());
    let told = waiting.shell_as("make generate", || {
        editing.edit("a.py", "1", "'one'").assert_errors(&["a.py:1"]);
        waiting.sh("sed -i 's/1/gone/' b.py")
    });
    told.assert_errors(&["b.py:1"]);
    waiting.stop().assert_errors(&["b.py:1"]);
    editing.stop().assert_errors(&["a.py:1"]);
}

#[test]
fn overlapping_commands_are_told_apart_by_the_files_they_name() {
    let sandbox = python(FILES);
    let (outer, inner) = (sandbox.agent(Codex).started(), sandbox.agent(Droid).started());
    let (on_a, on_b) = ("sed -i 's/1/gone/' a.py", "sed -i 's/1/gone/' b.py");
    let told = outer.shell_as(on_a, || {
        let told = inner.shell_as(on_b, || sandbox.sh(&format!("{on_a} && {on_b}")));
        told.assert_errors(&["b.py:1"]);
        sandbox.sh("true")
    });
    told.assert_errors(&["a.py:1"]);
}

#[test]
fn a_persons_save_between_calls_is_not_the_agents() {
    for harness in HARNESSES {
        let sandbox = python(FILES);
        let agent = sandbox.agent(harness).started();
        agent.next_hook().assert_silent();
        sandbox.write("a.py", "a: int = 'saved'\nmore = 1\n");
        agent.next_hook().assert_silent();
        sandbox.write("b.py", "b: int = 'saved'\nmore = 1\n");
        agent.edit("b.py", "= 1", "= gone").assert_errors(&["b.py:2"]);
        agent.read("a.py").assert_errors(&["a.py:1"]).assert_lacks("new error");
        agent.stop().assert_errors(&["b.py:2"]);
    }
}

#[test]
fn a_failed_command_accounts_for_changes_only_until_the_next_call() {
    let sandbox = python(FILES);
    let agent = sandbox.agent(Droid).started();
    agent.failing_shell("false");
    agent.next_hook().assert_silent();
    sandbox.write("a.py", "a: int = 'saved'\n");
    agent.next_hook().assert_silent();
    agent.stop().assert_silent();
}

/// Projects stay apart.
#[test]
fn another_projects_errors_stay_out_of_an_edits_report() {
    let sandbox = python(FILES).with_git();
    sandbox.write_all("//- ../other/pyproject.toml\n//- ../other/x.py\nx: int = 'text'");
    let agent = sandbox.agent(Claude).started();
    let other = format!("{}:1", sandbox.path("../other/x.py").display());
    agent.read("../other/x.py").assert_errors(&[&other]);
    agent.edit("a.py", "1", "2").assert_silent();
    agent.stop().assert_silent();
}

#[test]
fn work_trees_are_separate_workspaces() {
    let sandbox = python(FILES).with_git();
    sandbox.sh("git worktree add -q ../beside && git worktree add -q trees/nested").ok();
    let main = sandbox.agent(Droid).started();
    for tree in ["../beside", "trees/nested"] {
        let agent = sandbox.agent(Claude).in_folder(tree).started();
        let told = main.shell_as("make", || {
            agent.shell("sed -i 's/1/gone/' a.py").assert_errors(&["a.py:1"]);
            sandbox.sh("true")
        });
        told.assert_silent();
        let status = sandbox.lsphook(&["status", "--json", "--workspace", tree]).json();
        assert_eq!(status["workspace"], sandbox.path(tree).to_str().unwrap());
        assert_ne!(status["pid"], sandbox.broker_pid());
    }
    main.stop().assert_silent();
    sandbox.lsphook(&["check"]).stdout.assert_errors(&["broken.py:1"]);
}

#[test]
fn a_command_that_names_a_file_of_a_nested_repository_is_checked_there() {
    let sandbox = python("//- one/a.py\na = 1\n//- two/src/b.py\nb = 1");
    sandbox.sh("git init -q one && git init -q two").ok();
    let agent = sandbox.agent(Codex).started();
    agent.shell("sed -i s/1/gone/ one/a.py").assert_errors(&["one/a.py:1"]);
    agent.shell("cd two && echo gone>>src/b.py").assert_errors(&["two/src/b.py:2"]);
    sandbox.lsphook(&["check"]).assert_code(3).all().assert_line(&["one, two", "work tree"]);
    sandbox.lsphook(&["check", "one"]).stdout.assert_errors(&["one/a.py:1"]);
}

const CALLER: &str = "
    //- shapes.py
    def area(w: int) -> int:
        return w
    //- report.py
    from shapes import area
    area(1)
";

#[test]
fn a_batch_gets_one_report_on_its_final_state() {
    let sandbox = python(CALLER);
    let agent = sandbox.agent(Claude).started();
    agent.next_hook();
    let told = agent.batch(|agent| {
        agent.edit("shapes.py", "w: int", "w: int, h: int").assert_silent();
        agent.write("a.py", "print(gone)\n").assert_silent();
        agent.edit("report.py", "area(1)", "area(1, 2)").assert_silent();
        agent.shell("echo 'print(gone)' > b.py").assert_silent();
    });
    told.assert_errors(&["a.py:1", "b.py:1"]).assert_lacks("fixed");
}

#[test]
fn without_a_batch_event_each_edit_gets_its_report() {
    let sandbox = python(CALLER);
    let agent = sandbox.agent(Claude).without_batches().started();
    agent.edit("shapes.py", "w: int", "w: int, h: int").assert_errors(&["report.py:2"]);
    agent.edit("report.py", "area(1)", "area(1, 2)").assert_errors(&[]).assert_has("fixed");
}

#[test]
fn what_droids_ide_has_reported_is_dropped() {
    let sandbox = crate::support::Sandbox::new("//- a.fake\nfine");
    sandbox.fake("");
    let agent = sandbox.agent(Droid).started();
    let new = "ERROR seen by both\nERROR seen by lsphook";
    agent.edit_in_ide("a.fake", "fine", new, &[(1, "seen by both")]).assert_errors(&["a.fake:2"]);
    agent.next_hook().assert_silent();
    agent.stop().assert_errors(&["a.fake:1", "a.fake:2"]);
}

#[test]
fn many_turns_that_one_check_covers_each_keep_their_author() {
    let sandbox = go("//- a.go\npackage a").with_config("[policy]\nend_of_turn_only = true");
    let agents = [Droid, Codex].map(|harness| sandbox.agent(harness).started());
    let gopls = sandbox.status()["servers"][0]["pid"].as_u64().unwrap() as u32;
    signal(gopls, Signal::STOP);
    let mut places = [Vec::new(), Vec::new()];
    for turn in 10..26 {
        agents[turn % 2].write(&format!("f{turn}.go"), "package a\nvar _ = gone\n");
        places[turn % 2].push(format!("f{turn}.go:2"));
    }
    signal(gopls, Signal::CONT);
    for (agent, places) in agents.iter().zip(places) {
        assert_eq!(agent.stop().errors(), places);
    }
}
