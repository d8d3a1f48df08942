//! Cline. Every tool runs the same two hooks, and no hook can continue a finished task.

use lsphook_core::event::{Call, Event, EventKind, OldText, Start};
use lsphook_core::path::AbsPath;
use serde_json::Value;

use crate::call::{self, Command, Phase, Place};
use crate::payload::{self, Fields, Payload};
use crate::protocol::Channel;

const QUIET_TOOLS: &[&str] = &[
    "ask_followup_question",
    "attempt_completion",
    "list_code_definition_names",
    "list_files",
    "plan_mode_respond",
    "search_files",
    "web_fetch",
];

pub(crate) fn event(payload: &Payload<'_>) -> Option<Event> {
    let json = payload.json;
    let folder = payload.first_root("workspaceRoots").unwrap_or_else(|| payload.cwd());
    let (before, after) = (&json["preToolUse"], &json["postToolUse"]);
    let kind = match json.text("hookName") {
        _ if after["success"] == false => Phase::Failed.event(tool(after, &folder)?)?,
        _ if after.is_object() => Phase::After.event(tool(after, &folder)?)?,
        _ if before.is_object() => Phase::Before.event(tool(before, &folder)?)?,
        Some("TaskStart") => EventKind::Start(Start::Fresh),
        Some("TaskResume") => EventKind::Start(Start::Resume),
        Some("UserPromptSubmit") => EventKind::Poll,
        _ => return None,
    };
    Some(payload::event_in(folder, payload::context(json.text("taskId"), None), kind))
}

pub(crate) fn channel(_: &Payload<'_>) -> Channel {
    Channel::Key("contextModification")
}

fn tool(call: &Value, cwd: &AbsPath) -> Option<Call> {
    let input = &call["parameters"];
    let path = input.first_text(&["path", "absolutePath"]);
    Some(match call.text("toolName")? {
        "read_file" => call::read(cwd, path),
        "write_to_file" | "replace_in_file" => call::write(cwd, path, OldText::Unknown),
        "apply_patch" => call::patch(cwd, input.text("input")),
        "execute_command" => call::shell(&Command {
            text: input.text("command"),
            place: Place::Perhaps(cwd),
            output: call.text("result"),
            background: false,
        }),
        name if QUIET_TOOLS.contains(&name) => return None,
        _ => call::opaque(),
    })
}
