//! A server's quick fixes for one finding. Only those that are plain edits are kept.

use anyhow::Result;
use lsphook_model::finding::{Fix, Splice};
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::{Operation, Seen, Server, operations, tsserver, uri_of};
use lsphook_workspace::config::DoneWhen;
use lsphook_workspace::files::notebook::is_notebook;

/// Silencing a finding does not fix it.
const SUPPRESSIONS: &[&str] = &["ignore", "disable", "suppress", "noqa"];

impl Server {
    /// The server's preferred fix comes first.
    pub async fn fixes(&mut self, file: &AbsPath, seen: &Seen) -> Result<Vec<Fix>> {
        let provider = self.capability("/codeActionProvider");
        if provider.is_null() || provider == false || is_notebook(file) {
            return Ok(Vec::new());
        }
        self.open(file)?;
        if self.launch.spec.manner.done_when == DoneWhen::CompilerAnswers {
            return self.compilers_fixes(file, seen).await;
        }
        let params = json!({
            "textDocument": {"uri": uri_of(file)},
            "range": seen.raw["range"],
            "context": {"diagnostics": [seen.raw], "only": ["quickfix"]},
        });
        let answer = self.request("textDocument/codeAction", params).await?;
        let mut actions: Vec<_> = answer.as_array().into_iter().flatten().collect();
        actions.sort_by_key(|action| action["isPreferred"] != true);
        Ok(actions.into_iter().filter_map(|action| self.fix(action)).collect())
    }

    /// The server in front of tsserver waits half a second for diagnostics of its own first.
    async fn compilers_fixes(&self, file: &AbsPath, seen: &Seen) -> Result<Vec<Fix>> {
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
        let answer =
            self.request(tsserver::EXECUTE, tsserver::command("getCodeFixes", arguments)).await?;
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let edit = |it: Value| json!({"range": tsserver::range(&it), "newText": it["newText"]});
        let of_file = |it: Value| {
            Some((
                uri_of(it["fileName"].as_str()?.as_ref()),
                list(&it["textChanges"]).into_iter().map(edit).collect::<Value>(),
            ))
        };
        let action = |it: Value| json!({"title": it["description"], "edit": {"changes": list(&it["changes"]).into_iter().filter_map(of_file).collect::<Value>()}});
        Ok(list(&answer["body"]).into_iter().filter_map(|it| self.fix(&action(it))).collect())
    }

    fn fix(&self, action: &Value) -> Option<Fix> {
        let title = action["title"].as_str()?;
        let kind = action["kind"].as_str().unwrap_or("quickfix");
        let verb = title.split(['\'', '"', '`']).next().unwrap_or(title).to_lowercase();
        let silences =
            SUPPRESSIONS.iter().any(|word| verb.contains(word)) || title.contains(": ignore");
        if !kind.starts_with("quickfix") || silences || !action["disabled"].is_null() {
            return None;
        }
        let mut edits = Vec::new();
        for operation in operations(&action["edit"]).ok()? {
            let Operation::Edit(file, raw_edits) = operation else { return None };
            let text = self.text_of(&file).ok()?;
            for edit in raw_edits.as_array()? {
                edits.push(Splice {
                    file: file.clone(),
                    start: self.point(&edit["range"]["start"], &text),
                    end: self.point(&edit["range"]["end"], &text),
                    text: edit["newText"].as_str()?.to_owned(),
                });
            }
        }
        (!edits.is_empty()).then(|| Fix { title: title.to_owned(), edits })
    }
}
