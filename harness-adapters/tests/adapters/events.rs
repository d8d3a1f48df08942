//! What each captured payload means.

use lsphook_adapters::Hook;
use lsphook_model::event::{EventKind, OldText, Replacement, Shell, Shown, Start, Stop, Subagents};
use serde_json::json;

use crate::{Run, project};

fn undo(hunks: &[(Option<u32>, &str, &str)]) -> OldText {
    let replacement = |&(line, old, new): &(_, &str, &str)| Replacement {
        line,
        old: old.into(),
        new: new.into(),
    };
    OldText::Undo(hunks.iter().map(replacement).collect())
}

#[test]
fn the_life_of_a_session() {
    let start = |start| Some(EventKind::Start(start));
    let compact = |id: Option<&str>| start(Start::Compact { previous_session: id.map(Into::into) });
    let stop = |repeated| Some(EventKind::Stop(Stop { repeated, ..Stop::default() }));
    let in_codex =
        Stop { repeated: true, background: false, subagents: Subagents::RunUntilTheyStop };
    for (name, expected) in [
        ("claude/session-start-startup", start(Start::Fresh)),
        ("claude/session-start-clear", start(Start::Clear)),
        ("claude/subagent-start", start(Start::Fresh)),
        ("codex/subagent-start", start(Start::Fresh)),
        ("gemini/session-start", start(Start::Fresh)),
        ("codex/session-start-resume", start(Start::Resume)),
        ("claude/session-start-compact", compact(None)),
        ("droid/session-start-compact", compact(Some("8a655593-9cc2-4ab0-bb0a-da39200601d1"))),
        ("opencode/session-created", start(Start::Fresh)),
        ("cline/agent-start", start(Start::Resume)),
        ("cline/agent-end", None),
        ("copilot/via-claude-settings-stop", stop(false)),
        ("claude/pre-compact", None),
        ("codex/post-compact", None),
        ("claude/user-prompt-submit", Some(EventKind::Poll)),
        ("claude/post-tool-batch", Some(EventKind::BatchEnd)),
        ("droid/stop", stop(false)),
        ("codex/stop-after-block", Some(EventKind::Stop(in_codex))),
        ("claude/subagent-stop", stop(false)),
        ("gemini/after-agent", stop(false)),
        ("claude/session-end-clear", Some(EventKind::End)),
    ] {
        // The payload names its event, so the binary does not matter.
        assert_eq!(Run::captured(name).hook(Hook::Read).kind(), expected, "{name}");
    }
    assert_eq!(Run::captured("copilot/agent-stop").hook(Hook::Stop).kind(), stop(false));
    let copilot = Run::captured("copilot/session-start").hook(Hook::SessionStart);
    assert_eq!(copilot.kind(), start(Start::Fresh));
}

#[test]
fn subagents_have_contexts_of_their_own() {
    for name in ["claude/post-write-in-subagent", "codex/post-apply-patch-in-subagent"] {
        let run = Run::captured(name);
        assert_eq!(run.event().context.agent.as_deref(), run.json["agent_id"].as_str());
    }
    let child = Run::captured("droid/session-start-startup").with("calling_session_id", "p");
    assert_eq!(child.kind(), Some(EventKind::Start(Start::Child { parent_session: "p".into() })));
    assert_eq!(Run::captured("claude/subagent-stop").with("agent_type", "").kind(), None);
    assert_eq!(Run::captured("droid/stop").with("hook_event_name", "SubagentStop").kind(), None);
}

#[test]
fn old_text_comes_from_the_payload() {
    let whole = |text: &str| OldText::Whole(text.into());
    let app = |name| format!("def add(a, b):\n    return a + {name}\n\n\nprint(add(1, 2))");
    let numbered = undo(&[(Some(1), &app("b"), &app("c"))]);
    let searched = undo(&[(None, "a + b", "a + c")]);
    let two_hunks = undo(&[
        (Some(1), "X\n0\n1\n2", "Y\n0\n1\n2"),
        (Some(19), "17\n18\n19\nX", "17\n18\n19\nY"),
    ]);
    let hunk = undo(&[(None, "    return 1\n", "    return y\n")]);
    for (name, path, old_text) in [
        ("claude/post-edit", "src/a.py", whole("def a():\n    return 1\n")),
        ("claude/post-write-update", "src/a.py", whole("def a():\n    return 1\n")),
        ("claude/post-write-create", "src/n.py", OldText::Absent),
        ("codex/post-apply-patch-update", "src/a.py", hunk),
        ("codex/post-apply-patch-heredoc-after-cd", "src/h2.py", OldText::Unknown),
        ("codex/post-bash-heredoc-not-intercepted", "h.py", OldText::Unknown),
        ("droid/post-edit", "src/app.py", numbered.clone()),
        ("droid/post-apply-patch-update", "src/app.py", numbered),
        ("droid/post-edit-two-hunks", "far.txt", two_hunks),
        ("droid/post-create-overwrite", "src/new.py", OldText::Unknown),
        ("droid/post-apply-patch-delete", "src/del.py", OldText::Unknown),
        ("gemini/after-write-file", "src/new.py", OldText::Absent),
        ("gemini/after-write-file-overwrite", "src/new.py", whole("x = 1\n")),
        ("copilot/post-edit", "src/app.py", searched.clone()),
        ("opencode/after-edit", "src/app.py", searched),
        ("cline/post-editor", "a.py", undo(&[(None, "return 1", "return 2")])),
        ("opencode/after-write", "src/new.py", OldText::Absent),
    ] {
        let writes = Run::captured(name).after().writes;
        assert_eq!(writes.len(), 1, "{name}");
        assert_eq!((&writes[0].path, &writes[0].old_text), (&project(path), &old_text), "{name}");
    }
}

#[test]
fn a_call_that_has_yet_to_run_names_its_files_and_no_old_text() {
    for name in [
        "claude/pre-edit",
        "droid/pre-edit",
        "droid/pre-apply-patch",
        "copilot/pre-edit",
        "copilot/via-claude-settings-pre-edit",
        "opencode/before-edit",
        "cline/pre-editor",
    ] {
        let Some(EventKind::Before(call)) = Run::captured(name).kind() else { panic!("{name}") };
        assert_eq!(call.writes[0].old_text, OldText::Unknown, "{name}");
    }
    assert_eq!(
        Run::captured("claude/post-read").with("hook_event_name", "PreToolUse").kind(),
        None
    );
}

#[test]
fn one_patch_adds_updates_moves_and_deletes() {
    let writes = Run::captured("codex/post-apply-patch-multi").after().writes;
    let names: Vec<_> = writes.into_iter().map(|write| (write.path, write.moved_from)).collect();
    let expected = [
        (project("src/new.py"), None),
        (project("src/a.py"), None),
        (project("src/moved.py"), Some(project("src/b.py"))),
        (project("src/c.py"), None),
    ];
    assert_eq!(names, expected);
    let moved = Run::captured("droid/post-apply-patch-move").after().writes.remove(0);
    assert_eq!(moved.path, project("src/moved.py"));
    assert_eq!(moved.moved_from, Some(project("src/new.py")));
}

#[test]
fn a_patch_that_codex_lifts_out_of_a_command_replaces_that_call() {
    let Some(EventKind::Before(outer)) = Run::captured("codex/pre-bash-heredoc-after-cd").kind()
    else {
        panic!("not a call")
    };
    let inner = Run::captured("codex/post-apply-patch-heredoc-after-cd").after();
    assert!(outer.id.is_some() && inner.replaces == outer.id);
    assert_eq!(outer.writes, inner.writes);
}

#[test]
fn reads_by_tool_and_by_shell() {
    for (name, path, doubted) in [
        ("claude/post-read-range", "src/big.py", false),
        ("claude/post-bash-read", "src/b.py", false),
        ("claude/post-bash-after-cd", "src/a.py", false),
        ("codex/post-bash-read", "src/a.py", true),
        ("droid/post-read", "src/app.py", false),
        ("gemini/after-read-file", "src/app.py", false),
        ("copilot/post-view", "src/app.py", false),
        ("cline/post-read-files", "a.py", false),
        ("opencode/after-read", "src/app.py", false),
    ] {
        let reads = Run::captured(name).after().reads;
        let reads: Vec<_> = reads.into_iter().map(|r| (r.path, r.doubt.is_some())).collect();
        assert_eq!(reads, [(project(path), doubted)], "{name}");
    }
    let doubt = Run::captured("codex/post-bash-read").after().reads.remove(0).doubt.unwrap();
    assert_eq!((&*doubt.spelled, &*doubt.output), ("src/a.py", "def a():\n    return 1\n"));
    let absolute = Run::captured("codex/post-bash-read").with("tool_input.command", "cat /a.py");
    assert_eq!(absolute.after().reads[0].doubt, None);
}

#[test]
fn claudes_cwd_is_the_folder_after_the_command() {
    for (command, path, doubted) in [
        ("cd src && cat a.py", "src/a.py", false),
        ("cat top.py; cd src", "top.py", false),
        ("cd /home/user/project/src && cat a.py", "src/a.py", false),
        ("(cd deep && cat a.py)", "src/deep/a.py", false),
        ("cd ../src && cat a.py", "src/a.py", true),
        ("cd deep && cat a.py", "src/deep/a.py", true),
    ] {
        let run = Run::captured("claude/post-bash-after-cd").with("tool_input.command", command);
        let read = run.after().reads.remove(0);
        assert_eq!((read.path, read.doubt.is_some()), (project(path), doubted), "{command}");
    }
}

#[test]
fn failed_and_background_commands_are_marked() {
    assert!(Run::captured("claude/failure-bash").after().failed);
    assert!(Run::captured("cline/post-run-commands-exit-3").after().failed);
    assert!(Run::captured("claude/post-bash-background").after().shell.unwrap().background);
    assert!(!Run::captured("claude/post-bash-edit").after().shell.unwrap().background);
    let detached = Run::captured("droid/post-execute").with("tool_input.command", "make &");
    assert!(detached.after().shell.unwrap().background);
    let busy = Run::captured("claude/stop").with("background_tasks", json!([{"id": "b1"}]));
    assert_eq!(busy.kind(), Some(EventKind::Stop(Stop { background: true, ..Stop::default() })));
    let tasks = json!([
        {"id": "a1", "type": "subagent", "status": "running"},
        {"id": "a2", "type": "subagent", "status": "completed"},
    ]);
    let subagents = Subagents::Running(vec!["a1".into()]);
    let waiting = Run::captured("claude/stop").with("background_tasks", tasks);
    assert_eq!(waiting.kind(), Some(EventKind::Stop(Stop { subagents, ..Stop::default() })));
    for name in [
        "claude/failure-read",
        "gemini/after-read-file-error",
        "copilot/post-failure-view",
        "copilot/via-claude-settings-post-failure",
        "cline/post-read-files-missing",
    ] {
        assert_eq!(Run::captured(name).kind(), None, "{name}");
    }
}

#[test]
fn an_unknown_tool_may_write_anywhere() {
    for name in ["claude/post-edit", "codex/post-bash-read", "droid/post-edit"] {
        let call = Run::captured(name).with("tool_name", "mcp__files__write").after();
        assert_eq!((call.shell, call.writes), (Some(Shell::default()), vec![]), "{name}");
    }
    assert_eq!(Run::captured("claude/post-edit").with("tool_name", "Agent").kind(), None);
    let remote = Run::captured("codex/post-apply-patch-add").with("tool_target_is_remote", true);
    assert_eq!(remote.kind(), None);
}

#[test]
fn both_of_copilots_forms_give_one_event() {
    for (own, claudes) in [("post-edit", "post-edit"), ("post-view", "post-read")] {
        let claudes = Run::captured(&format!("copilot/via-claude-settings-{claudes}"));
        assert_eq!(Run::captured(&format!("copilot/{own}")).event(), claudes.event());
    }
}

#[test]
fn what_the_harness_showed_is_passed_on() {
    let shown =
        |message: &str| [Shown { path: project("src/app.py"), line: 2, message: message.into() }];
    let droid = Run::captured("droid/post-edit-with-ide-diagnostics").after();
    assert_eq!(droid.shown, shown("IDE-DIAG undefined c (x)"));

    let at = |line: u32, text| json!({"range": {"start": {"line": line}}, "message": text});
    let file = "/home/user/project/src/app.py";
    let output = format!("<diagnostics file=\"{file}\">\nERROR [2:16] no c\n</diagnostics>");
    let opencode = Run::captured("opencode/after-edit").with("output.output", output).with(
        "output.metadata.diagnostics",
        json!({file: [at(1, "no c"), at(4, "a hint")], "/other.py": [at(1, "no c")]}),
    );
    assert_eq!(opencode.after().shown, shown("no c"));
}

#[test]
fn cursor_takes_its_folder_from_the_payload() {
    let run = Run::new(json!({
        "conversation_id": "c", "workspace_roots": ["/work"], "hook_event_name": "postToolUse",
        "tool_name": "Write", "tool_input": {"file_path": "a.py"},
    }));
    assert_eq!(run.after().writes[0].path, project("/work/a.py"));
    assert_eq!(run.with("hook_event_name", "afterFileEdit").kind(), None);
}
