use super::*;
use crate::input::{ShellCommand, ToolCall};
use crate::testing::{at, hook, path};

fn shell(text: &str, is_background: bool) -> ToolCall {
    ToolCall { command: Some(ShellCommand::new(text, is_background, false)), ..ToolCall::default() }
}

/// Takes a hook through its whole life.
fn pass(sessions: &mut Sessions, now: u64, session: &str, kind: HookKind) -> AgentId {
    let hook = hook(session, kind);
    let agent = sessions.arrive(at(now), &hook).agent;
    sessions.admit(at(now), agent, &hook);
    sessions.depart(at(now), agent, &hook, Some(at(now)));
    agent
}

fn author(sessions: &Sessions, file: &str, written: Option<u64>) -> Option<AgentId> {
    let evidence = Evidence { file: Some(&path(file)), missed_at: written.map(at), rewrite: None };
    sessions.author_of(evidence, &BTreeSet::new()).agent()
}

#[test]
fn a_file_is_its_naming_tools_before_any_commands() {
    let mut sessions = Sessions::default();
    let write = ToolCall { writes: [path("a.x")].into(), ..ToolCall::default() };
    let writer = pass(&mut sessions, 100, "one", HookKind::Before(write));
    let runner = pass(&mut sessions, 200, "two", HookKind::Before(shell("make a.x", false)));
    assert_eq!(author(&sessions, "a.x", None), Some(writer));
    assert_eq!(author(&sessions, "b.x", None), Some(runner));
}

#[test]
fn a_finished_command_has_only_what_was_written_while_it_ran() {
    let mut sessions = Sessions::default();
    let agent = pass(&mut sessions, 100, "one", HookKind::Before(shell("make", false)));
    pass(&mut sessions, 200, "one", HookKind::After(shell("make", false)));
    assert_eq!(author(&sessions, "a.x", Some(150)), Some(agent));
    assert_eq!(author(&sessions, "a.x", Some(300)), None);
    assert_eq!(author(&sessions, "a.x", None), None);
}

#[test]
fn a_command_left_running_has_later_writes_until_a_stop_says_that_it_is_over() {
    let mut sessions = Sessions::default();
    let agent = pass(&mut sessions, 100, "one", HookKind::After(shell("watch", true)));
    assert_eq!(author(&sessions, "a.x", None), Some(agent));
    pass(&mut sessions, 200, "one", HookKind::Stop(Stop::default()));
    assert_eq!(author(&sessions, "a.x", None), None);
}

#[test]
fn a_session_answers_for_its_child_and_keeps_its_id_through_compaction() {
    let mut sessions = Sessions::default();
    let parent = pass(&mut sessions, 0, "one", HookKind::Start(Start::Fresh));
    let start = Start::Child { parent_session: "one".into() };
    let child = pass(&mut sessions, 0, "two", HookKind::Start(start));
    let compact = Start::Compact { previous_session: Some("one".into()) };
    assert_eq!(pass(&mut sessions, 0, "three", HookKind::Start(compact)), parent);
    assert_eq!(sessions.judged_at(parent, &Stop::default()), [parent, child]);
    assert_eq!(sessions.judged_at(child, &Stop::default()), [child]);
    assert_ne!(pass(&mut sessions, 0, "three", HookKind::Start(Start::Clear)), parent);
}
