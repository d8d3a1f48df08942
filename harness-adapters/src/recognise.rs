//! Who is calling. Harnesses run each other's hooks and inherit each other's variables, so the
//! payload decides, and `--harness` only settles what the payload leaves open.

use crate::Harness;
use crate::payload::{Fields, Payload};

pub(crate) fn caller(payload: &Payload<'_>) -> Harness {
    by_shape(payload)
        .or_else(|| by_transcript(payload))
        .or_else(|| by_fields(payload))
        .or_else(|| by_environment(payload))
        .or(payload.invocation.claimed)
        .unwrap_or(Harness::Claude)
}

/// Payloads that are not in Claude Code's form at all.
fn by_shape(Payload { json, .. }: &Payload<'_>) -> Option<Harness> {
    if json.has("clineVersion") || json.has("hookName") && json.has("taskId") {
        Some(Harness::Cline)
    } else if json.has("cursor_version") || json.has("conversation_id") {
        Some(Harness::Cursor)
    } else if json["input"].has("sessionID") {
        Some(Harness::OpenCode)
    } else if json.has("sessionId") || json.has("toolName") || json.has("tool_result") {
        Some(Harness::Copilot)
    } else {
        None
    }
}

/// Each harness has its own layout for transcripts, wherever its settings folder is.
fn by_transcript(payload: &Payload<'_>) -> Option<Harness> {
    let parts: Vec<&str> = payload.json.text("transcript_path")?.rsplit(['/', '\\']).collect();
    match parts[..] {
        [_, _, "sessions", ".factory", ..] | [_, "sessions", ".factory", ..] => {
            Some(Harness::Droid)
        }
        [_, _, "projects", ".claude", ..] => Some(Harness::Claude),
        [_, _, "session-state", ..] => Some(Harness::Copilot),
        [name, "chats", ..] if name.starts_with("session-") => Some(Harness::Gemini),
        [name, ..] if name.starts_with("rollout-") => Some(Harness::Codex),
        _ => None,
    }
}

fn by_fields(Payload { json, invocation }: &Payload<'_>) -> Option<Harness> {
    match (json.text("hook_event_name"), json.text("tool_name")) {
        (Some("BeforeTool" | "AfterTool" | "BeforeAgent" | "AfterAgent"), _) => {
            Some(Harness::Gemini)
        }
        _ if json.has("timestamp") => match invocation.claimed {
            Some(claimed @ (Harness::Gemini | Harness::Copilot)) => Some(claimed),
            _ if !json.has("transcript_path") => Some(Harness::Copilot),
            claimed => claimed.or(Some(Harness::Gemini)),
        },
        (Some("PostToolBatch"), _) => Some(Harness::Claude),
        (_, Some("Create" | "Execute" | "ApplyPatch")) => Some(Harness::Droid),
        (_, Some("apply_patch")) => Some(Harness::Codex),
        _ if json["tool_input"].has("old_str") => Some(Harness::Droid),
        _ if json.has("turn_id") => Some(Harness::Codex),
        _ if json.has("prompt_id") => Some(Harness::Claude),
        _ => None,
    }
}

fn by_environment(payload: &Payload<'_>) -> Option<Harness> {
    if payload.variable("DROID_PROJECT_DIR").is_some() && payload.session_is_in("session_id") {
        Some(Harness::Droid)
    } else if payload.session_is_in("GEMINI_SESSION_ID") {
        Some(Harness::Gemini)
    } else {
        payload.session_is_in("CLAUDE_CODE_SESSION_ID").then_some(Harness::Claude)
    }
}
