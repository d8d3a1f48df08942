//! Gemini CLI. It has its own names for events, and drops the answer to a failed call.

use lsphook_model::event::{Call, Event, OldText};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::call::{self, Command, Place};
use crate::payload::{self, Fields, Payload};
use crate::protocol::{self, Channel};
use crate::shell::Dialect;

/// Each event's name here, and in the common protocol.
const EVENTS: [(&str, &str); 4] = [
    ("BeforeTool", "PreToolUse"),
    ("AfterTool", "PostToolUse"),
    ("BeforeAgent", "UserPromptSubmit"),
    ("AfterAgent", "Stop"),
];

const QUIET_TOOLS: &[&str] = &[
    "activate_skill",
    "ask_user",
    "glob",
    "google_web_search",
    "grep_search",
    "list_directory",
    "read_many_files",
    "save_memory",
    "search_file_content",
    "web_fetch",
    "write_todos",
];

fn names<'a>(payload: &Payload<'a>) -> (&'a str, &'a str) {
    let name = protocol::event_name(payload);
    EVENTS.into_iter().find(|(own, common)| name == *own || name == *common).unwrap_or((name, name))
}

pub(crate) fn event(payload: &Payload<'_>) -> Option<Event> {
    let (json, cwd) = (payload.json, payload.cwd());
    if json["tool_response"].has("error") {
        return None;
    }
    let kind = protocol::kind(names(payload).1, json, |_| tool(json, &cwd))?;
    Some(payload::event_in(cwd, protocol::context(json), kind))
}

pub(crate) fn channel(payload: &Payload<'_>) -> Channel {
    match names(payload) {
        (_, "Stop") => Channel::Block,
        (own, _) => Channel::Context(own.into()),
    }
}

fn tool(json: &Value, cwd: &AbsPath) -> Option<Call> {
    let (input, display) = (&json["tool_input"], &json["tool_response"]["returnDisplay"]);
    let path = input.first_text(&["file_path", "absolute_path"]);
    Some(match json.text("tool_name")? {
        "read_file" => call::read(cwd, path),
        "write_file" | "replace" => {
            let old_text = match display["originalContent"].as_str() {
                _ if display.flag("isNewFile") => OldText::Absent,
                Some(text) => OldText::Whole(text.into()),
                None => OldText::Unknown,
            };
            call::write(cwd, display.text("filePath").or(path), old_text)
        }
        "run_shell_command" => call::shell(&Command {
            dialect: Dialect::NATIVE,
            text: input.text("command"),
            place: Place::StartedIn(&cwd.join(input.text("dir_path").unwrap_or_default())),
            output: display.as_str(),
            background: input.flag("is_background"),
        }),
        name if QUIET_TOOLS.contains(&name) => return None,
        _ => call::opaque(),
    })
}
