//! OpenCode, through our plugin. The payload is `{hook, cwd, input, output}`: the name of the
//! plugin's callback or of the bus event, and the callback's two arguments.

use lsphook_model::event::{Call, Event, EventKind, OldText, Shown, Start, Stop};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::Hook;
use crate::call::{self, Command, Phase, Place};
use crate::payload::{self, Fields, Payload};
use crate::shell::Dialect;

const QUIET_TOOLS: &[&str] = &[
    "glob",
    "grep",
    "list",
    "lsp",
    "question",
    "skill",
    "task",
    "todoread",
    "todowrite",
    "webfetch",
    "websearch",
];

pub(crate) fn event(payload: &Payload<'_>) -> Option<Event> {
    let (json, cwd) = (payload.json, payload.cwd());
    let input = &json["input"];
    let kind = match (json.text("hook"), payload.invocation.hook) {
        (Some("tool.execute.before"), _) => Phase::Before.event(tool(json, &cwd)?)?,
        (Some("tool.execute.after"), _) | (None, Hook::Read | Hook::Write) => {
            Phase::After.event(tool(json, &cwd)?)?
        }
        (Some("session.created"), _) | (None, Hook::SessionStart) => {
            EventKind::Start(match input.text("parentID") {
                Some(parent) => Start::Child { parent_session: parent.into() },
                None => Start::Fresh,
            })
        }
        (Some("session.compacted"), _) => {
            EventKind::Start(Start::Compact { previous_session: None })
        }
        (Some("session.idle"), _) | (None, Hook::Stop) => {
            EventKind::Stop(Stop { repeated: input.flag("repeated"), ..Stop::default() })
        }
        (Some("session.deleted"), _) | (None, Hook::SessionEnd) => EventKind::End,
        (Some(_), _) => return None,
    };
    Some(payload::event_in(cwd, payload::context(input.text("sessionID"), None), kind))
}

fn tool(json: &Value, cwd: &AbsPath) -> Option<Call> {
    let (input, output) = (&json["input"], &json["output"]);
    // Before a call, its arguments are in the second parameter, where a plugin may change them.
    let args = if input.has("args") { &input["args"] } else { &output["args"] };
    let path = args.text("filePath");
    let call = match input.text("tool")? {
        "read" => call::read(cwd, path),
        "write" if output["metadata"]["exists"] == false => call::write(cwd, path, OldText::Absent),
        // The diff in the result is no help: OpenCode strips its common indentation.
        "edit" if !args.flag("replaceAll") => {
            call::write(cwd, path, call::replaced(args.text("oldString"), args.text("newString")))
        }
        "write" | "edit" | "multiedit" => call::write(cwd, path, OldText::Unknown),
        "apply_patch" | "patch" => call::patch(cwd, args.text("patchText")),
        "bash" => call::shell(&Command {
            dialect: Dialect::NATIVE,
            text: args.text("command"),
            place: Place::StartedIn(&cwd.join(args.text("workdir").unwrap_or_default())),
            output: output.text("output"),
            background: false,
        }),
        name if QUIET_TOOLS.contains(&name) => return None,
        _ => call::opaque(),
    };
    Some(Call { id: input.text("callID").map(Into::into), shown: shown(output, cwd), ..call })
}

/// The metadata has all that OpenCode's own servers found; the model sees only some of it.
fn shown(output: &Value, cwd: &AbsPath) -> Vec<Shown> {
    let text = output.text("output").unwrap_or_default();
    let mut shown = Vec::new();
    for (file, diagnostics) in output["metadata"]["diagnostics"].as_object().into_iter().flatten() {
        let Some((_, rest)) = text.split_once(&format!("<diagnostics file=\"{file}\">")) else {
            continue;
        };
        let listed = rest.split("</diagnostics>").next().unwrap_or_default();
        shown.extend(diagnostics.as_array().into_iter().flatten().filter_map(|diagnostic| {
            let line = u32::try_from(diagnostic["range"]["start"]["line"].as_u64()?).ok()?;
            let (line, message) = (line.checked_add(1)?, diagnostic.text("message")?);
            let is_listed = listed.contains(&format!("[{line}:")) && listed.contains(message);
            is_listed.then(|| Shown { path: cwd.join(file), line, message: message.into() })
        }));
    }
    shown
}
