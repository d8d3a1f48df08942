//! The hook protocol that began with Claude Code. Codex, Droid, Gemini, Copilot and Cursor each
//! speak a dialect of it; what they share is here.

use lsphook_model::event::{Call, ContextId, EventKind, Start, Stop, Subagents};
use serde_json::{Map, Value, json};

use crate::Hook;
use crate::call::Phase;
use crate::payload::{self, Fields, Payload};

/// The payload's own name for its event, else the one that the binary and the fields imply.
pub(crate) fn event_name<'a>(payload: &Payload<'a>) -> &'a str {
    let json = payload.json;
    let has_run = ["tool_response", "tool_result", "toolResult"].iter().any(|key| json.has(key));
    json.text("hook_event_name").unwrap_or(match payload.invocation.hook {
        Hook::SessionStart => "SessionStart",
        Hook::Stop => "Stop",
        Hook::SessionEnd => "SessionEnd",
        Hook::Read | Hook::Write if json.has("error") => "PostToolUseFailure",
        Hook::Read | Hook::Write if json.has("prompt") => "UserPromptSubmit",
        // Only the write hook runs before a tool, and then the call has no result yet.
        Hook::Write if !has_run && (json.has("toolName") || json.has("tool_use_id")) => {
            "PreToolUse"
        }
        Hook::Read | Hook::Write => "PostToolUse",
    })
}

pub(crate) fn context(json: &Value) -> ContextId {
    payload::context(json.first_text(&["session_id", "sessionId"]), json.text("agent_id"))
}

/// `tool` translates the payload's tool call, if the event has one.
pub(crate) fn kind(
    name: &str,
    json: &Value,
    tool: impl FnOnce(Phase) -> Option<Call>,
) -> Option<EventKind> {
    let phase = match name {
        "PreToolUse" => Phase::Before,
        "PostToolUse" => Phase::After,
        "PostToolUseFailure" => Phase::Failed,
        "SessionStart" => return Some(EventKind::Start(start(json))),
        "PostToolBatch" => return Some(EventKind::BatchEnd),
        "UserPromptSubmit" => return Some(EventKind::Poll),
        "Stop" => return Some(EventKind::Stop(stop(json))),
        "SessionEnd" => return Some(EventKind::End),
        // Without the subagent's id these would pass for the parent's own. An empty type marks the
        // agent that writes a compaction's summary.
        _ if json.text("agent_id").is_none() || json["agent_type"] == "" => return None,
        "SubagentStart" => return Some(EventKind::Start(Start::Fresh)),
        "SubagentStop" => return Some(EventKind::Stop(stop(json))),
        _ => return None,
    };
    phase.event(Call { id: json.text("tool_use_id").map(Into::into), ..tool(phase)? })
}

fn start(json: &Value) -> Start {
    match (json.text("source"), json.text("calling_session_id")) {
        (Some("compact"), _) => {
            Start::Compact { previous_session: json.text("previous_session_id").map(Into::into) }
        }
        (Some("resume"), _) => Start::Resume,
        (Some("clear"), _) => Start::Clear,
        (_, Some(parent)) => Start::Child { parent_session: parent.into() },
        _ => Start::Fresh,
    }
}

fn stop(json: &Value) -> Stop {
    let mut stop = Stop { repeated: json.flag("stop_hook_active"), ..Stop::default() };
    let mut subagents = Vec::new();
    for task in json.items("background_tasks") {
        if task["type"] != "subagent" {
            stop.background = true;
        } else if task.text("status").is_none_or(|status| ["running", "pending"].contains(&status))
        {
            subagents.extend(task.text("id").map(str::to_owned));
        }
    }
    Stop { subagents: Subagents::Running(subagents), ..stop }
}

/// How text gets to the model.
pub(crate) enum Channel {
    /// `hookSpecificOutput.additionalContext`, which must name the event that it answers.
    Context(String),
    /// `"decision": "block"`, which continues a turn that was about to end.
    Block,
    /// A top-level key.
    Key(&'static str),
}

impl Channel {
    pub fn for_event(name: &str) -> Self {
        if is_stop(name) { Self::Block } else { Self::Context(name.into()) }
    }

    /// Holds no key but those needed, since Codex drops an answer with one it does not know.
    pub fn render(&self, text: &str, summary: &str) -> String {
        let mut answer = Map::new();
        let mut put = |key: &str, value: Value| answer.insert(key.into(), value);
        if !text.is_empty() {
            match self {
                Self::Context(event) => put(
                    "hookSpecificOutput",
                    json!({"hookEventName": event, "additionalContext": text}),
                ),
                Self::Block => {
                    put("decision", "block".into());
                    put("reason", text.into())
                }
                Self::Key(key) => put(key, text.into()),
            };
        }
        if !summary.is_empty() {
            put("systemMessage", summary.into());
        }
        if answer.is_empty() { String::new() } else { Value::Object(answer).to_string() }
    }
}

pub(crate) fn is_stop(name: &str) -> bool {
    matches!(name, "Stop" | "SubagentStop")
}
