//! Asks tsserver directly, through the language server in front of it. Its pushes are ignored:
//! during a load, an empty one can come for a broken file.

use anyhow::Result;
use async_trait::async_trait;
use lsphook_lsp::strategy::{Change, Report, Reports, skipped};
use lsphook_lsp::{Behaviour, Coverage, Document, Refusal, Server, Strategy, uri_of};
use lsphook_model::finding::Point;
use lsphook_model::path::AbsPath;
use lsphook_model::text::{Encoding, Text};
use lsphook_tools::answer::{Assurance, Seen};
use serde_json::{Map, Value, json};

/// The method that carries a [`command`].
pub const EXECUTE: &str = "workspace/executeCommand";
const SEMANTIC: &str = "semanticDiagnosticsSync";
const KINDS: [&str; 2] = ["syntacticDiagnosticsSync", SEMANTIC];

pub struct Tsserver;

#[async_trait]
impl Strategy for Tsserver {
    fn behaviour(&self) -> Behaviour {
        Behaviour { works_ahead: true, coverage: Coverage::Projects, ..Behaviour::default() }
    }

    async fn diagnose(&self, server: &mut Server, files: &[AbsPath]) -> Result<Reports> {
        let mut reports = ask(server, files).await?;
        for (file, report) in &mut reports {
            // tsserver knows only the projects that have a file open. An earlier file may have
            // brought this one's in.
            if !is_settled(report) {
                *report = ask_one(server, file).await?;
            }
            if !is_settled(report) && server.open(file).is_ok() {
                *report = ask_one(server, file).await?;
            }
        }
        // The projects of open files have been asked for along with their findings.
        let mut doubtful = Vec::new();
        let mut questions = Vec::new();
        for (file, report) in &mut reports {
            if !server.is_open(file) && !report.0.is_empty() && has_config(server, file) {
                doubtful.push(report);
                questions.push(project_question(file));
            }
        }
        let answers = server.connection().request_all(EXECUTE, &questions).await?;
        for (report, project) in doubtful.into_iter().zip(answers) {
            excuse_stray(report, &project.unwrap_or_default()["body"]["configFileName"]);
        }
        Ok(reports)
    }

    /// tsserver checks nothing until it is asked.
    fn begin_check(&self, server: &Server, file: &AbsPath) {
        server.connection().prompt(EXECUTE, command(SEMANTIC, json!({"file": file})));
    }

    /// The server in front of tsserver would first wait half a second for diagnostics of its own.
    async fn code_actions(&self, server: &Server, file: &AbsPath, seen: &Seen) -> Result<Value> {
        let at =
            |end: &str, key: &str| seen.raw["range"][end][key].as_u64().unwrap_or_default() + 1;
        let arguments = json!({
            "file": file,
            "startLine": at("start", "line"),
            "startOffset": at("start", "character"),
            "endLine": at("end", "line"),
            "endOffset": at("end", "character"),
            "errorCodes": [seen.raw["code"]],
        });
        let answer = server.request(EXECUTE, command("getCodeFixes", arguments)).await?;
        Ok(items(&answer["body"]).map(as_code_action).collect())
    }

    /// tsserver ends lines at these characters too, so no range of ours would be right.
    fn needs_reopening(&self, _: &Server, _: &AbsPath, open: &Document) -> bool {
        open.text.as_str().contains(['\u{2028}', '\u{2029}'])
    }

    fn change(&self, _: &Server, open: &Document, text: &Text) -> Change {
        let params = json!({"contentChanges": [ranged_change(&open.text, text)]});
        Change { params, is_built: false }
    }
}

pub fn command(name: &str, arguments: Value) -> Value {
    json!({"command": "typescript.tsserverRequest", "arguments": [name, arguments]})
}

/// The protocol's range for a span of tsserver's, which counts from 1.
pub fn range(span: &Value) -> Value {
    let less_one = |number: &Value| number.as_u64().unwrap_or(1).saturating_sub(1);
    let position =
        |at: &Value| json!({"line": less_one(&at["line"]), "character": less_one(&at["offset"])});
    json!({"start": position(&span["start"]), "end": position(&span["end"])})
}

pub fn has_config(server: &Server, file: &AbsPath) -> bool {
    let mut folders = file.ancestors().take_while(|folder| folder.starts_with(&server.launch.root));
    folders.any(|folder| folder.join("tsconfig.json").exists())
}

/// For a file that its tsconfig leaves out, TypeScript makes up settings, and with them errors.
pub fn excuse_stray(report: &mut Report, config_file: &Value) {
    if config_file.as_str().is_some_and(|name| name.is_empty() || name.contains("inferredProject"))
    {
        *report = (Vec::new(), Assurance::Unbuilt("no tsconfig includes it"));
    }
}

fn is_settled((_, assurance): &Report) -> bool {
    matches!(assurance, Assurance::Final | Assurance::Unbuilt(_))
}

async fn ask_one(server: &Server, file: &AbsPath) -> Result<Report> {
    Ok(ask(server, std::slice::from_ref(file)).await?.remove(file).unwrap_or_default())
}

async fn ask(server: &Server, files: &[AbsPath]) -> Result<Reports> {
    let mut batch = Vec::new();
    for file in files {
        // By plain path: only the URIs of open files get converted.
        batch.extend(KINDS.map(|kind| command(kind, json!({"file": file}))));
    }
    let open: Vec<_> =
        files.iter().filter(|file| server.is_open(file) && has_config(server, file)).collect();
    batch.extend(open.iter().copied().map(project_question));
    let mut answers = server.connection().request_all(EXECUTE, &batch).await?;
    let projects = answers.split_off(files.len() * KINDS.len());
    let mut reports: Reports =
        files.iter().cloned().zip(answers.chunks(KINDS.len()).map(report)).collect();
    for (file, project) in open.into_iter().zip(projects) {
        let report = reports.entry(file.clone()).or_default();
        excuse_stray(report, &project.unwrap_or_default()["body"]["configFileName"]);
    }
    Ok(reports)
}

fn report(answers: &[Result<Value, Refusal>]) -> Report {
    let mut items = Vec::new();
    for answer in answers {
        match answer.as_ref().map(|answer| answer["body"].as_array()) {
            Ok(Some(body)) => items.extend(body.iter().map(as_lsp)),
            Ok(None) => return skipped("tsserver gave no report for it"),
            Err(refusal) => return skipped(refusal),
        }
    }
    (items, Assurance::Final)
}

fn project_question(file: &AbsPath) -> Value {
    command("projectInfo", json!({"file": file, "needFileNameList": false}))
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn as_code_action(fix: &Value) -> Value {
    let mut changes = Map::new();
    for change in items(&fix["changes"]) {
        let Some(file) = change["fileName"].as_str() else { continue };
        let edits = items(&change["textChanges"])
            .map(|edit| json!({"range": range(edit), "newText": edit["newText"]}));
        changes.insert(uri_of(file.as_ref()), edits.collect());
    }
    json!({"title": fix["description"], "edit": {"changes": changes}})
}

fn as_lsp(item: &Value) -> Value {
    let related = items(&item["relatedInformation"]).filter_map(|note| {
        let uri = uri_of(note["span"]["file"].as_str()?.as_ref());
        let location = json!({"uri": uri, "range": range(&note["span"])});
        Some(json!({"message": note["message"], "location": location}))
    });
    let severity = match item["category"].as_str() {
        Some("error") => 1,
        Some("warning") => 2,
        _ => 4,
    };
    json!({
        "range": range(item),
        "severity": severity,
        "message": item["text"],
        "code": item["code"],
        "source": item["source"].as_str().unwrap_or("ts"),
        "relatedInformation": related.collect::<Value>(),
    })
}

/// Only the lines that differ. tsserver then parses less, and vtsls crashes on a change of the
/// whole text.
fn ranged_change(old: &Text, new: &Text) -> Value {
    let line = |text: &Text, number| text.offset(Point { line: number, column: 1 });
    let same = |old_line: u32, new_line: u32| {
        old.as_str()[line(old, old_line)..line(old, old_line + 1)]
            == new.as_str()[line(new, new_line)..line(new, new_line + 1)]
    };
    let (old_count, new_count) = (old.line_count(), new.line_count());
    let shorter = old_count.min(new_count);
    let head = (1..shorter).take_while(|&number| same(number, number)).count() as u32;
    let tail = (0..shorter - head)
        .take_while(|&back| same(old_count - back, new_count - back))
        .count() as u32;
    let position = |number| old.position(Point { line: number, column: 1 }, Encoding::Utf16);
    json!({
        "range": {"start": position(head + 1), "end": position(old_count + 1 - tail)},
        "text": new.as_str()[line(new, head + 1)..line(new, new_count + 1 - tail)],
    })
}
