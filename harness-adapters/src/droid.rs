//! Factory Droid. Its tool results are strings, which for edits hold JSON, and it passes a hook's
//! text to the model bare, as if the user had typed it.

use lsphook_model::event::{Call, Event, OldText, Replacement, Shown, Write};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::call::{self, Command, Phase, Place};
use crate::claude;
use crate::diff::{self, Hunk, Side};
use crate::payload::{self, Fields, Payload};
use crate::protocol::{self, Channel};
use crate::shell::Dialect;

const TAG: &str = "system-reminder";
const QUIET_TOOLS: &[&str] = &["AskUser", "ExitSpecMode", "FetchUrl"];

pub(crate) fn event(payload: &Payload<'_>) -> Option<Event> {
    let (json, cwd) = (payload.json, payload.cwd());
    let kind = protocol::kind(protocol::event_name(payload), json, |at| tool(json, &cwd, at))?;
    Some(payload::event_in(cwd, protocol::context(json), kind))
}

pub(crate) fn channel(payload: &Payload<'_>) -> Channel {
    Channel::for_event(protocol::event_name(payload))
}

/// Marks `text` as not the user's. Nothing in it can open or close the tag.
pub(crate) fn wrap(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let mut pieces = text.trim_end().split('<');
    let mut wrapped = format!("<{TAG}>\n{}", pieces.next().unwrap_or_default());
    for piece in pieces {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let is_tag = name.get(..TAG.len()).is_some_and(|name| name.eq_ignore_ascii_case(TAG));
        wrapped.extend([if is_tag { "&lt;" } else { "<" }, piece]);
    }
    format!("{wrapped}\n</{TAG}>")
}

fn tool(json: &Value, cwd: &AbsPath, phase: Phase) -> Option<Call> {
    let input = &json["tool_input"];
    let call = match json.text("tool_name")? {
        "Execute" => call::shell(&Command {
            dialect: Dialect::NATIVE,
            text: input.text("command"),
            place: Place::StartedIn(cwd),
            output: json.text("tool_response"),
            background: input.flag("fireAndForget"),
        }),
        "Create" | "Edit" | "MultiEdit" | "ApplyPatch" => {
            let response = json.unpacked("tool_response");
            let call = edit(input, &response, cwd);
            let shown = shown_by_ide(&response, &call.writes);
            Call { shown, failed: response["success"] == false, ..call }
        }
        name if QUIET_TOOLS.contains(&name) => return None,
        _ => claude::tool(json, cwd, phase)?,
    };
    Some(call)
}

fn edit(input: &Value, response: &Value, cwd: &AbsPath) -> Call {
    let writes: Vec<_> = response.items("files").iter().filter_map(|f| patched(f, cwd)).collect();
    if !writes.is_empty() {
        return Call { writes, ..Call::default() };
    }
    if let Some(envelope) = input.first_text(&["input", "patch"]).or(input.as_str()) {
        return call::patch(cwd, Some(envelope));
    }
    let old_text = match call::undone(diff_lines(response.items("diffLines"))) {
        OldText::Unknown if !input.flag("change_all") && response["success"] != false => {
            call::replaced(input.text("old_str"), input.text("new_str"))
        }
        known => known,
    };
    call::write(cwd, response.text("file_path").or(input.text("file_path")), old_text)
}

fn patched(file: &Value, cwd: &AbsPath) -> Option<Write> {
    let to = file.text("moved_to").map(|path| cwd.join(path));
    let old_text = call::undone(file.text("diff").and_then(diff::unified));
    Some(call::moved(cwd.join(file.text("file_path")?), to, old_text))
}

/// A row without line numbers stands for a gap between hunks.
fn diff_lines(rows: &[Value]) -> Option<Vec<Replacement>> {
    let runs = rows.split(|row| !row.has("lineNumber")).filter(|run| !run.is_empty());
    runs.map(|run| {
        let start = run.iter().find_map(|row| row["lineNumber"]["new"].as_u64());
        let mut hunk = Hunk::at(start?.try_into().ok()?);
        for row in run {
            let side = match row.text("type")? {
                "removed" => Side::Old,
                "added" => Side::New,
                _ => Side::Both,
            };
            hunk.push(side, row["content"].as_str()?, "\n");
        }
        Some(hunk.finish())
    })
    .collect()
}

/// With an IDE attached, Droid lists new errors itself: a heading that ends in the file's name,
/// then rows like `  - Line 2: message (source)`.
fn shown_by_ide(response: &Value, writes: &[Write]) -> Vec<Shown> {
    let reminders = std::iter::once(response).chain(response.items("files"));
    let mut file = None;
    let mut shown = Vec::new();
    for row in reminders.filter_map(|holder| holder.text("systemReminder")).flat_map(str::lines) {
        if let Some(finding) = row.trim_start().strip_prefix("- Line ") {
            let Some((line, message)) = finding.split_once(": ") else { continue };
            let write = if let [only] = writes { Some(only) } else { file };
            if let (Some(Write { path, .. }), Ok(line)) = (write, line.parse()) {
                shown.push(Shown { path: path.clone(), line, message: message.into() });
            }
        } else if let Some((_, name)) = row.split_once(" after editing ") {
            let mut named = writes.iter().filter(|w| w.path.ends_with(name.trim_end_matches(':')));
            file = named.next().filter(|_| named.next().is_none());
        }
    }
    shown
}
