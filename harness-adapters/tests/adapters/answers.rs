//! Each answer, key for key: a harness drops one that is slightly off, and says nothing.

use lsphook_adapters::Hook;
use lsphook_model::event::Report;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{Run, seeded};

fn report(text: &str, summary: &str) -> Report {
    Report { text: text.into(), summary: summary.into(), ..Report::default() }
}

fn answer(run: &Run, report: &Report) -> Value {
    serde_json::from_str(&run.exchange().answer(report)).unwrap()
}

#[test]
fn each_harness_is_answered_in_its_own_form() {
    let context = |event: &str, text: &str| {
        let output = json!({"hookEventName": event, "additionalContext": text});
        json!({"hookSpecificOutput": output, "systemMessage": "S"})
    };
    let block = |text: &str| json!({"decision": "block", "reason": text, "systemMessage": "S"});
    let wrapped = "<system-reminder>\nT\n</system-reminder>";
    let cursor = |event| Run::new(json!({"conversation_id": "c", "hook_event_name": event}));
    for (run, expected) in [
        (Run::captured("claude/post-edit"), context("PostToolUse", "T")),
        (Run::captured("claude/failure-bash"), context("PostToolUseFailure", "T")),
        (Run::captured("claude/post-tool-batch"), context("PostToolBatch", "T")),
        (Run::captured("claude/stop"), block("T")),
        (Run::captured("claude/stop").under_claude("2-1-162"), block("T")),
        (Run::captured("claude/stop").under_claude("2-1-163"), context("Stop", "T")),
        (Run::captured("codex/subagent-start"), context("SubagentStart", "T")),
        (Run::captured("codex/subagent-stop"), block("T")),
        (Run::captured("droid/post-edit"), context("PostToolUse", wrapped)),
        (Run::captured("droid/stop"), block(wrapped)),
        (Run::captured("gemini/after-replace"), context("AfterTool", "T")),
        (Run::captured("gemini/after-agent"), block("T")),
        (Run::captured("copilot/via-claude-settings-post-edit"), json!({"additionalContext": "T"})),
        (
            Run::captured("copilot/agent-stop").hook(Hook::Stop),
            json!({"decision": "block", "reason": "T"}),
        ),
        (Run::captured("opencode/after-edit"), json!({"text": "T"})),
        (Run::captured("cline/post-editor"), json!({"contextModification": "T"})),
        (cursor("sessionStart"), json!({"additional_context": "T"})),
        (cursor("stop"), json!({"followup_message": "T"})),
    ] {
        assert_eq!(answer(&run, &report("T", "S")), expected);
        assert_eq!(run.exchange().answer(&Report::default()), "");
    }
}

#[test]
fn a_summary_alone_never_continues_the_turn() {
    for name in ["claude/stop", "codex/stop", "droid/stop"] {
        assert_eq!(answer(&Run::captured(name), &report("", "S")), json!({"systemMessage": "S"}));
    }
}

#[test]
fn nothing_is_said_before_a_tool_or_at_the_end() {
    for name in ["claude/pre-edit", "codex/session-end", "droid/pre-compact"] {
        assert_eq!(Run::captured(name).exchange().answer(&report("T", "S")), "");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_closes_droids_wrapper(text in "x(</?|/| |system-reminder>?|SYSTEM-Reminder>|é){0,9}") {
        let answer = answer(&Run::captured("droid/stop"), &report(&text, ""));
        let reason = answer["reason"].as_str().unwrap();
        let squeezed = reason.to_lowercase().replace(' ', "");
        prop_assert_eq!(squeezed.matches("</system-reminder").count(), 1);
        let expected = format!("<system-reminder>\n{}\n</system-reminder>", text.trim_end());
        prop_assert_eq!(reason.replace("&lt;", "<"), expected);
    }
}
