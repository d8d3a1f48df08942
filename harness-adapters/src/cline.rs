//! Cline's CLI and its editor extension, which name their events and tools differently. Every tool
//! runs the same two hooks, and no hook can continue a finished task.

use lsphook_model::event::{Call, Event, EventKind, OldText, Shell, Start};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::call::{self, Command, Phase, Place};
use crate::payload::{self, Fields, Payload};
use crate::shell::Dialect;

const QUIET_TOOLS: &[&str] = &[
    "ask_followup_question",
    "ask_question",
    "attempt_completion",
    "fetch_web_content",
    "list_code_definition_names",
    "list_files",
    "plan_mode_respond",
    "search_codebase",
    "search_files",
    "skills",
    "spawn_agent",
    "submit_and_exit",
    "web_fetch",
];

pub(crate) fn event(payload: &Payload<'_>) -> Option<Event> {
    let json = payload.json;
    let folder = payload.first_root("workspaceRoots").unwrap_or_else(|| payload.cwd());
    let kind = match json.text("hookName") {
        Some("TaskStart") => EventKind::Start(Start::Fresh),
        // The CLI starts its agent anew for each prompt of a conversation.
        Some("TaskResume" | "agent_start" | "agent_resume") => EventKind::Start(Start::Resume),
        // The CLI's own name for this is left out: it does not wait for that hook's answer.
        Some("UserPromptSubmit") => EventKind::Poll,
        _ => tool_event(json, &folder)?,
    };
    let session = json["sessionContext"].text("rootSessionId").or(json.text("taskId"));
    let agent = json.text("parent_agent_id").and(json.text("agent_id"));
    Some(payload::event_in(folder, payload::context(session, agent), kind))
}

fn tool_event(json: &Value, cwd: &AbsPath) -> Option<EventKind> {
    let has_run = json.has("postToolUse");
    let (used, record) =
        if has_run { ("postToolUse", "tool_result") } else { ("preToolUse", "tool_call") };
    let (used, record) = (&json[used], &json[record]);
    // The CLI gives a result for each file or command of a call.
    let results = match used.unpacked("result") {
        Value::Array(results) => results,
        result => vec![result],
    };
    let phase = match results.iter().chain([used]).any(|result| result["success"] == false) {
        true => Phase::Failed,
        false if has_run => Phase::After,
        false => Phase::Before,
    };
    let call = tool(used, &results, cwd)?;
    phase.event(Call { id: record.text("id").map(Into::into), ..call })
}

fn tool(used: &Value, results: &[Value], cwd: &AbsPath) -> Option<Call> {
    let input = &used["parameters"];
    let path = input.first_text(&["path", "absolutePath"]);
    Some(match used.text("toolName")? {
        "read_file" => call::read(cwd, path),
        "read_files" => {
            let files = input.unpacked("files");
            let files = files.as_array().into_iter().flatten();
            call::read(cwd, files.filter_map(|file| file.text("path").or(file.as_str())))
        }
        "write_to_file" | "replace_in_file" => call::write(cwd, path, OldText::Unknown),
        "editor" => {
            call::write(cwd, path, call::replaced(input.text("old_text"), input.text("new_text")))
        }
        "apply_patch" => call::patch(cwd, input.text("input")),
        "execute_command" => call::shell(&Command {
            dialect: Dialect::NATIVE,
            text: input.text("command"),
            // The editor's terminal stays where the last command left it.
            place: Place::Perhaps(cwd),
            output: used.text("result"),
            background: false,
        }),
        "run_commands" => commands(&input.unpacked("commands"), results, cwd),
        name if QUIET_TOOLS.contains(&name) || name.starts_with("team_") => return None,
        _ => call::opaque(),
    })
}

/// Each command has a shell of its own.
fn commands(commands: &Value, results: &[Value], cwd: &AbsPath) -> Call {
    let texts: Vec<_> = commands.as_array().into_iter().flatten().map(Value::as_str).collect();
    let mut whole = Call::default();
    let mut background = false;
    for (index, &text) in texts.iter().enumerate() {
        let output = results.get(index).and_then(|result| result.text("result"));
        let place = Place::StartedIn(cwd);
        let part = call::shell(&Command {
            dialect: Dialect::NATIVE,
            text,
            place,
            output,
            background: false,
        });
        whole.reads.extend(part.reads);
        whole.writes.extend(part.writes);
        background |= part.shell.is_some_and(|shell| shell.background);
    }
    let command = texts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    Call { shell: Some(Shell { command, background }), ..whole }
}
