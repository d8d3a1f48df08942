//! Whose a change is, and whose work a stop judges.

use insta::assert_snapshot;
use lsphook_engine::input::HookKind;
use lsphook_model::event::{Start, Stop, Subagents};

use crate::checkers::Checker;
use crate::workspace::Workspace;

/// The agent's edit has the words of an error, but only a formatter puts them together.
const EDITED: &str = "error: server";
const FORMATTED: &str = "error:server";

fn workspace() -> Workspace {
    Workspace::new(&[Checker::server("server")], &[("a.x", "fine"), ("b.x", EDITED)])
}

fn is_held(workspace: &mut Workspace) -> bool {
    workspace.stop().starts_with("held")
}

#[test]
fn what_a_formatter_does_straight_after_an_edit_is_the_agents() {
    let mut workspace = workspace();
    workspace.write(&[("a.x", EDITED)]);
    workspace.think(2);
    workspace.save("a.x", FORMATTED);
    workspace.think(60);
    assert_snapshot!(workspace.stop(), @"
    held after 0 s
    lsphook: 1 error that your changes caused still stands. Fix it before you finish, or say why not:
    a.x:1:1: error: server objects [server]
        error:server
    ");
}

#[test]
fn a_change_that_is_late_or_adds_words_or_is_in_another_file_is_a_persons() {
    for (pause, file, text) in
        [(60, "a.x", FORMATTED), (0, "a.x", "new error:server"), (0, "b.x", FORMATTED)]
    {
        let mut workspace = workspace();
        workspace.write(&[("a.x", EDITED)]);
        workspace.think(pause);
        workspace.save(file, text);
        assert!(!is_held(&mut workspace), "{text} in {file} after {pause} s");
    }
}

#[test]
fn where_batches_end_all_that_comes_before_the_end_is_the_agents_and_nothing_after() {
    let mut workspace = workspace();
    workspace.fire(HookKind::BatchEnd);
    workspace.write(&[("a.x", EDITED)]);
    workspace.fire(HookKind::BatchEnd);
    workspace.save("a.x", FORMATTED);
    assert!(!is_held(&mut workspace));

    workspace.write(&[("b.x", "changed")]);
    workspace.save("b.x", "new words error:server");
    assert_snapshot!(workspace.fire(HookKind::BatchEnd), @"
    lsphook: the change was applied. 1 new error:
    b.x:1:1: error: server objects [server]
        new words error:server
    ");
}

/// Has a subagent make an error, and goes back to its parent.
fn with_subagent_at_work() -> Workspace {
    let mut workspace = workspace();
    workspace.context.agent = Some("helper".into());
    workspace.fire(HookKind::Start(Start::Fresh));
    workspace.write(&[("a.x", "error:server")]);
    workspace.context.agent = None;
    workspace
}

#[test]
fn a_parent_answers_for_a_subagent_once_the_harness_no_longer_lists_it() {
    let mut workspace = with_subagent_at_work();
    let subagents = Subagents::Running(vec!["helper".into()]);
    assert_snapshot!(workspace.stop_with(Stop { subagents, ..Stop::default() }), @"ends after 0 s");
    assert!(is_held(&mut workspace));
}

#[test]
fn with_no_list_a_subagent_works_until_it_stops_or_falls_silent() {
    let stop = Stop { subagents: Subagents::RunUntilTheyStop, ..Stop::default() };
    let mut workspace = with_subagent_at_work();
    assert!(workspace.stop_with(stop.clone()).starts_with("ends"));
    workspace.context.agent = Some("helper".into());
    assert!(workspace.stop_with(stop.clone()).starts_with("held"));
    workspace.context.agent = None;
    assert!(workspace.stop_with(stop.clone()).starts_with("held"));

    let mut workspace = with_subagent_at_work();
    workspace.think(600);
    assert!(workspace.stop_with(stop).starts_with("held"));
}
