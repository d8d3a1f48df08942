//! GitHub Copilot CLI, through its own hooks or a project's Claude Code hooks. Both forms of a call
//! give the same event, so that whichever hook comes second has no news.

use lsphook_model::event::{Call, Event, OldText};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::call::{self, Command, Place};
use crate::payload::{self, Fields, Payload};
use crate::protocol::{self, Channel};
use crate::shell::Dialect;

/// In lower case, as the two forms differ in that.
const QUIET_TOOLS: &[&str] = &[
    "agent",
    "ask_user",
    "glob",
    "grep",
    "report_intent",
    "rg",
    "skill",
    "task",
    "update_todo",
    "web_fetch",
    "webfetch",
];

/// In the result of a command that has outlasted its `initial_wait`.
const STILL_RUNNING: &str = "is still running after";

pub(crate) fn event(payload: &Payload<'_>) -> Option<Event> {
    let (json, cwd) = (payload.json, payload.cwd());
    let name = protocol::event_name(payload);
    // Copilot's own hook for this event has its answer ignored.
    if name == "UserPromptSubmit" {
        return None;
    }
    let kind = protocol::kind(name, json, |_| tool(json, &cwd))?;
    Some(payload::event_in(cwd, protocol::context(json), kind))
}

pub(crate) fn channel(payload: &Payload<'_>) -> Channel {
    if protocol::is_stop(protocol::event_name(payload)) {
        Channel::Block
    } else {
        Channel::Key("additionalContext")
    }
}

fn tool(json: &Value, cwd: &AbsPath) -> Option<Call> {
    let input = json.unpacked(if json.has("toolArgs") { "toolArgs" } else { "tool_input" });
    let path = input.first_text(&["path", "file_path"]);
    let envelope = input.as_str().or(input.first_text(&["input", "patch"]));
    let output = json["toolResult"].text("textResultForLlm");
    let output = output.or(json["tool_result"].text("text_result_for_llm"));
    Some(match json.first_text(&["toolName", "tool_name"])?.to_ascii_lowercase().as_str() {
        "view" | "read" => call::read(cwd, path),
        "str_replace_editor" if input["command"] == "view" => call::read(cwd, path),
        "apply_patch" | "edit" | "write" if envelope.is_some() => call::patch(cwd, envelope),
        "create" | "write" => call::write(cwd, path, OldText::Unknown),
        "edit" | "str_replace_editor" => {
            call::write(cwd, path, call::replaced(input.text("old_str"), input.text("new_str")))
        }
        name @ ("bash" | "powershell") => call::shell(&Command {
            dialect: if name == "bash" { Dialect::Posix } else { Dialect::PowerShell },
            text: input.text("command"),
            // A shell that is used again stays where its last command left it.
            place: Place::Perhaps(cwd),
            output,
            background: input["mode"] == "async"
                || input.flag("detach")
                || output.is_some_and(|output| output.contains(STILL_RUNNING)),
        }),
        name if QUIET_TOOLS.contains(&name) => return None,
        _ => call::opaque(),
    })
}
