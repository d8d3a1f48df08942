//! Cursor, through its own hooks or Claude Code's. User hooks do not run in the project, so only the
//! payload says where that is. Written from descriptions of the protocol, and never run.

use lsphook_model::event::{Call, Event, EventKind, OldText, Start, Stop};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::call::{self, Command, Phase, Place};
use crate::claude;
use crate::payload::{self, Fields, Payload};
use crate::protocol::{self, Channel};
use crate::shell::Dialect;

pub(crate) fn event(payload: &Payload<'_>) -> Option<Event> {
    let json = payload.json;
    let folder = payload.first_root("workspace_roots").unwrap_or_else(|| payload.cwd());
    let cwd = folder.join(json.text("cwd").unwrap_or_default());
    let tool = |phase: Phase| {
        let id = json.text("tool_use_id").map(Into::into);
        phase.event(Call { id, ..tool(json, &cwd, phase)? })
    };
    // The other events cannot add to the model's context.
    let kind = match protocol::event_name(payload).to_ascii_lowercase().as_str() {
        "sessionstart" => EventKind::Start(Start::Fresh),
        "pretooluse" => tool(Phase::Before)?,
        "posttooluse" => tool(Phase::After)?,
        "stop" if json.text("status").is_none_or(|status| status == "completed") => {
            let repeated = json["loop_count"].as_u64().is_some_and(|count| count > 0);
            EventKind::Stop(Stop { repeated, ..Stop::default() })
        }
        "sessionend" => EventKind::End,
        _ => return None,
    };
    let context = payload::context(json.first_text(&["conversation_id", "session_id"]), None);
    Some(Event { context, folder, cwd, kind })
}

pub(crate) fn channel(payload: &Payload<'_>) -> Channel {
    let stops = protocol::event_name(payload).eq_ignore_ascii_case("stop");
    Channel::Key(if stops { "followup_message" } else { "additional_context" })
}

fn tool(json: &Value, cwd: &AbsPath, phase: Phase) -> Option<Call> {
    let input = &json["tool_input"];
    match json.text("tool_name")? {
        "Shell" => Some(call::shell(&Command {
            dialect: Dialect::NATIVE,
            text: input.text("command"),
            place: Place::Perhaps(&cwd.join(input.text("working_directory").unwrap_or_default())),
            output: json.text("tool_output"),
            background: input.flag("is_background"),
        })),
        // Every edit is a `Write`, and its arguments are not documented.
        "Write" | "Delete" => {
            Some(call::write(cwd, input.first_text(&["file_path", "path"]), OldText::Unknown))
        }
        _ => claude::tool(json, cwd, phase),
    }
}
