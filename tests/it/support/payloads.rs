//! Each harness's tool calls and its rules for hook output, as captured from the real programs.
//! Nothing here uses the product's adapters, which it is there to test.

use std::path::Path;

use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::{Output, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    Droid,
    Codex,
    Claude,
}

pub const HARNESSES: [Harness; 3] = [Harness::Droid, Harness::Codex, Harness::Claude];

/// One file's part in a patch.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// The path and its text.
    Add(&'a str, &'a str),
    /// The path, some text in it, and what replaces that.
    Update(&'a str, &'a str, &'a str),
    Move(&'a str, &'a str),
    Delete(&'a str),
}

/// A tool call: its name, its input, and its response if it succeeds.
pub struct Tool {
    pub name: &'static str,
    pub input: Value,
    pub response: Value,
}

/// What a change does to one file. `None` stands for no file.
pub struct Effect<'a> {
    pub path: &'a str,
    pub moved_to: Option<&'a str>,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Harness {
    pub fn name(self) -> &'static str {
        match self {
            Self::Droid => "droid",
            Self::Codex => "codex",
            Self::Claude => "claude",
        }
    }

    /// What the model gets from a hook. Fails on anything that the harness would refuse.
    #[track_caller]
    pub fn told(self, event: &str, output: Output) -> Text {
        let output = output.assert_code(0);
        if output.stdout.trim().is_empty() {
            return Text::default();
        }
        let answer = output.json();
        let specific = &answer["hookSpecificOutput"];
        let only = |object: &Value, known: &[&str]| {
            object.as_object().into_iter().flatten().all(|(key, _)| known.contains(&key.as_str()))
        };
        if self == Self::Codex {
            let known =
                only(&answer, &["hookSpecificOutput", "systemMessage", "decision", "reason"])
                    && only(specific, &["hookEventName", "additionalContext"]);
            assert!(known, "Codex refuses an unknown field: {output}");
        }
        let stopping = event.ends_with("Stop");
        let text = if stopping && answer["decision"] == "block" {
            &answer["reason"]
        } else {
            assert!(
                only(&answer, &["hookSpecificOutput", "systemMessage", "suppressOutput"]),
                "only a stop hook may decide anything: {output}"
            );
            if specific.is_null() {
                return Text::default();
            }
            assert!(!stopping || self == Self::Claude, "a stop hook gives a reason: {output}");
            assert!(specific["hookEventName"] == event, "expected the event {event}: {output}");
            &specific["additionalContext"]
        };
        let text = text.as_str().unwrap_or_default();
        assert!(!text.trim().is_empty(), "an empty message: {output}");
        assert!(text.len() < 10_000, "harnesses cut a text of {} bytes", text.len());
        let wrapped = text.trim().strip_prefix("<system-reminder>");
        let unwrapped = wrapped.and_then(|text| text.strip_suffix("</system-reminder>"));
        assert!(
            stopping || unwrapped.is_some() == (self == Self::Droid),
            "only Droid's text is wrapped: {output}"
        );
        Text(unwrapped.unwrap_or(text).trim().to_owned())
    }

    /// Codex has no tool for this.
    pub(super) fn read(self, path: &Path, text: &str) -> Tool {
        let lines = text.split('\n').count();
        let file = json!({
            "filePath": path, "content": text, "numLines": lines, "startLine": 1, "totalLines": lines,
        });
        let response =
            if self == Self::Droid { json!(text) } else { json!({"type": "text", "file": file}) };
        Tool { name: "Read", input: json!({"file_path": path}), response }
    }

    /// Codex has no tool for this.
    pub(super) fn write(self, path: &Path, before: Option<&str>, text: &str) -> Tool {
        let input = json!({"file_path": path, "content": text});
        if self == Self::Droid {
            let response = json!({"success": true, "file_path": path}).to_string().into();
            return Tool { name: "Create", input, response };
        }
        let response = json!({
            "type": if before.is_some() { "update" } else { "create" },
            "filePath": path,
            "content": text,
            "originalFile": before.map(|text| text.replace("\r\n", "\n")),
            "userModified": false,
        });
        Tool { name: "Write", input, response }
    }

    /// Codex has no tool for this.
    pub(super) fn edit(self, path: &Path, before: &str, old: &str, new: &str) -> Tool {
        if self == Self::Droid {
            let rows = diff_rows(before, &before.replacen(old, new, 1));
            let response = json!({"success": true, "file_path": path, "diffLines": rows});
            let input = json!({"file_path": path, "old_str": old, "new_str": new});
            return Tool { name: "Edit", input, response: response.to_string().into() };
        }
        let input =
            json!({"file_path": path, "old_string": old, "new_string": new, "replace_all": false});
        let response = json!({
            "filePath": path,
            "oldString": old,
            "newString": new,
            "originalFile": before.replace("\r\n", "\n"),
            "userModified": false,
            "replaceAll": false,
        });
        Tool { name: "Edit", input, response }
    }

    /// Claude Code has no tool for this.
    pub(super) fn patch(self, cwd: &Path, effects: &[Effect<'_>]) -> Tool {
        let mut patch = "*** Begin Patch\n".to_owned();
        let mut summary = "Exit code: 0\nWall time: 0.1 seconds\nOutput:\n".to_owned();
        summary += "Success. Updated the following files:\n";
        let mut files = Vec::new();
        for Effect { path, moved_to, before, after } in effects {
            let mut file = json!({"file_path": cwd.join(path)});
            let (letter, operation) = match (before, after) {
                (_, None) => {
                    patch += &format!("*** Delete File: {path}\n");
                    ('D', "delete")
                }
                (None, Some(text)) => {
                    patch += &format!("*** Add File: {path}\n");
                    patch.extend(text.lines().flat_map(|line| ["+", line, "\n"]));
                    file["content"] = json!(text.trim_end());
                    ('A', "create")
                }
                (Some(before), Some(after)) => {
                    patch += &format!("*** Update File: {path}\n");
                    if let Some(target) = moved_to {
                        patch += &format!("*** Move to: {target}\n");
                        file["moved_to"] = json!(cwd.join(target));
                    }
                    let diff = TextDiff::from_lines(before, after).unified_diff().to_string();
                    let unnumbered = |line| if str::starts_with(line, "@@") { "@@" } else { line };
                    patch.extend(diff.lines().flat_map(|line| [unnumbered(line), "\n"]));
                    file["diff"] = json!(format!("--- previous\t\n+++ current\t\n{diff}"));
                    ('M', "update")
                }
            };
            summary += &format!("{letter} {}\n", moved_to.unwrap_or(path));
            file["display_operation"] = json!(operation);
            files.push(file);
        }
        patch += "*** End Patch\n";
        if self == Self::Droid {
            let response = json!({"success": true, "files": files}).to_string().into();
            return Tool { name: "ApplyPatch", input: json!({"input": patch}), response };
        }
        Tool { name: "apply_patch", input: json!({"command": patch}), response: json!(summary) }
    }

    pub(super) fn shell(self, command: &str, output: &str) -> Tool {
        let input = json!({"command": command});
        match self {
            Self::Droid => Tool {
                name: "Execute",
                input: json!({"command": command, "summary": "run", "riskLevel": "low"}),
                response: json!(format!("{output}\n\n[Process exited with code 0]")),
            },
            Self::Codex => Tool { name: "Bash", input, response: json!(output) },
            Self::Claude => {
                let response = json!({"stdout": output, "stderr": "", "interrupted": false});
                Tool { name: "Bash", input, response }
            }
        }
    }
}

/// Droid's `diffLines`.
fn diff_rows(before: &str, after: &str) -> Vec<Value> {
    let diff = TextDiff::from_lines(before, after);
    let row = |change: similar::Change<&str>| {
        let (old, new) = (change.old_index().map(|i| i + 1), change.new_index().map(|i| i + 1));
        let (kind, numbers) = match change.tag() {
            ChangeTag::Equal => ("unchanged", json!({"old": old, "new": new})),
            ChangeTag::Delete => ("removed", json!({"old": old})),
            ChangeTag::Insert => ("added", json!({"new": new})),
        };
        let content = change.value().trim_end_matches(['\r', '\n']);
        json!({"type": kind, "content": content, "lineNumber": numbers})
    };
    diff.iter_all_changes().map(row).collect()
}
