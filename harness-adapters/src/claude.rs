//! Claude Code. Its variables count only where they are shown to be this session's.

use lsphook_model::event::{Call, Event, OldText};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::call::{self, Command, Phase, Place};
use crate::payload::{Fields, Payload};
use crate::protocol::{self, Channel};
use crate::shell::Dialect;

type Version = [u32; 3];

/// PostToolBatch was documented before this release.
const HAS_BATCH_EVENT: Version = [2, 1, 126];
/// From this release on, context continues both a turn and a subagent.
const STOP_TAKES_CONTEXT: Version = [2, 1, 163];

/// Tools that write no project file themselves. A subagent's calls have hooks of their own.
const QUIET_TOOLS: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "LS",
    "LSP",
    "SendMessage",
    "Skill",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
];

pub(crate) fn event(payload: &Payload<'_>) -> Option<Event> {
    let (json, cwd) = (payload.json, payload.cwd());
    let batch_follows = version(payload) >= Some(HAS_BATCH_EVENT);
    let kind = protocol::kind(protocol::event_name(payload), json, |phase| {
        Some(Call { batch_follows, ..tool(json, &cwd, phase)? })
    })?;
    Some(Event { context: protocol::context(json), folder: folder(payload, &cwd), cwd, kind })
}

pub(crate) fn channel(payload: &Payload<'_>) -> Channel {
    let name = protocol::event_name(payload);
    // A block shows the model its reason twice, once framed as the hook's error.
    if version(payload) >= Some(STOP_TAKES_CONTEXT) {
        Channel::Context(name.into())
    } else {
        Channel::for_event(name)
    }
}

/// The running release, from `AI_AGENT=claude-code_2-1-358_harness`.
fn version(payload: &Payload<'_>) -> Option<Version> {
    let agent = payload.variable("AI_AGENT")?;
    let numbers = agent.strip_prefix("claude-code_")?.strip_suffix("_harness")?;
    let numbers: Option<Vec<u32>> = numbers.split('-').map(|number| number.parse().ok()).collect();
    numbers?.try_into().ok().filter(|_| payload.session_is_in("CLAUDE_CODE_SESSION_ID"))
}

/// `cwd` follows the agent's `cd`, so it is the last resort.
fn folder(payload: &Payload<'_>, cwd: &AbsPath) -> AbsPath {
    let declared = payload.variable("CLAUDE_PROJECT_DIR").and_then(AbsPath::new);
    let ours = payload.session_is_in("CLAUDE_CODE_SESSION_ID");
    declared
        .filter(|folder| ours || cwd.starts_with(folder))
        .or_else(|| named_by_transcript(payload, cwd))
        .unwrap_or_else(|| cwd.clone())
}

/// The transcript's folder is named after the session's, with dashes for all punctuation.
fn named_by_transcript(payload: &Payload<'_>, cwd: &AbsPath) -> Option<AbsPath> {
    let name = payload.json.text("transcript_path")?.rsplit(['/', '\\']).nth(1)?;
    cwd.ancestors().find(|folder| {
        folder.to_string().replace(|c: char| !c.is_ascii_alphanumeric(), "-") == name
    })
}

/// Other harnesses fall back on this for the tool names that they borrow.
pub(crate) fn tool(json: &Value, cwd: &AbsPath, phase: Phase) -> Option<Call> {
    let (input, response) = (&json["tool_input"], &json["tool_response"]);
    let path = input.first_text(&["file_path", "notebook_path", "path"]);
    Some(match json.text("tool_name")? {
        "Read" | "NotebookRead" => call::read(cwd, path),
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => {
            call::write(cwd, path, old_text(input, response))
        }
        name @ ("Bash" | "PowerShell") => call::shell(&Command {
            dialect: if name == "Bash" { Dialect::Posix } else { Dialect::PowerShell },
            text: input.text("command"),
            place: if phase == Phase::Before { Place::StartedIn(cwd) } else { Place::EndedIn(cwd) },
            output: response.text("stdout"),
            background: input.flag("run_in_background") || response.has("backgroundTaskId"),
        }),
        "Monitor" => call::shell(&Command {
            dialect: Dialect::Posix,
            text: input.text("command"),
            place: Place::Perhaps(cwd),
            output: None,
            background: true,
        }),
        name if QUIET_TOOLS.contains(&name) => return None,
        _ => call::opaque(),
    })
}

fn old_text(input: &Value, response: &Value) -> OldText {
    let original = ["originalFile", "original_file"].iter().find_map(|key| response[key].as_str());
    match original {
        _ if response["type"] == "create" => OldText::Absent,
        Some(text) => OldText::Whole(text.into()),
        _ if input.flag("replace_all") || response.flag("userModified") => OldText::Unknown,
        _ => call::replaced(input.text("old_string"), input.text("new_string")),
    }
}
