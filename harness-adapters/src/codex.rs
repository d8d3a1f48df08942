//! Codex CLI. It reads through the shell and writes through `apply_patch`.

use lsphook_model::event::{Call, Event, EventKind, Subagents};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::call::{self, Command, Phase, Place};
use crate::claude;
use crate::payload::{Fields, Payload};
use crate::protocol::{self, Channel};
use crate::shell::Dialect;

const QUIET_TOOLS: &[&str] = &[
    "close_agent",
    "request_user_input",
    "send_input",
    "spawn_agent",
    "update_plan",
    "view_image",
    "wait_agent",
    "web_search",
];

pub(crate) fn event(payload: &Payload<'_>) -> Option<Event> {
    let (json, cwd) = (payload.json, payload.cwd());
    let mut kind = protocol::kind(protocol::event_name(payload), json, |phase| {
        let replaces = json.text("parent_tool_use_id").map(Into::into);
        Some(Call { replaces, ..tool(json, &cwd, phase)? })
    })?;
    if let EventKind::Stop(stop) = &mut kind {
        stop.subagents = Subagents::RunUntilTheyStop;
    }
    Some(Event { context: protocol::context(json), folder: folder(payload), cwd, kind })
}

pub(crate) fn channel(payload: &Payload<'_>) -> Channel {
    Channel::for_event(protocol::event_name(payload))
}

/// A shell call's `cwd` is its `workdir`, and no field then names the session's folder. Codex runs
/// hooks there, though, and they can tell by the folder of helper programs that it puts on PATH.
fn folder(payload: &Payload<'_>) -> AbsPath {
    let run_by_codex = || payload.variable("PATH").is_some_and(|path| path.contains("codex-arg0"));
    match payload.path("workspace_cwd") {
        Some(folder) => folder,
        None if payload.json["tool_name"] == "Bash" && run_by_codex() => {
            payload.invocation.cwd.clone()
        }
        None => payload.cwd(),
    }
}

fn tool(json: &Value, cwd: &AbsPath, phase: Phase) -> Option<Call> {
    let input = &json["tool_input"];
    let text = input.first_text(&["command", "cmd", "input", "patch"]).or(input.as_str());
    match json.text("tool_name")? {
        "apply_patch" => Some(call::patch(cwd, text)),
        "Bash" | "exec_command" | "shell" | "shell_command" => Some(call::shell(&Command {
            dialect: Dialect::NATIVE,
            text,
            // Earlier releases give the session's folder, whatever the call's `workdir`.
            place: Place::Perhaps(cwd),
            output: json.text("tool_response"),
            background: false,
        })),
        name if QUIET_TOOLS.contains(&name) => None,
        _ => claude::tool(json, cwd, phase),
    }
}
