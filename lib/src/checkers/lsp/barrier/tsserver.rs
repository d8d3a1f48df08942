//! Asks tsserver directly, through the language server in front of it. Its pushes are ignored:
//! during a load, an empty one can come for a broken file.

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::{Assurance, Raw, skipped};
use crate::checkers::lsp::tsserver::{EXECUTE, command, range};
use crate::checkers::lsp::{Server, uri_of};

const KINDS: [&str; 2] = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"];

impl Server {
    pub(super) async fn ask_tsserver(&mut self, files: &[AbsPath]) -> Result<Raw> {
        let mut raw = self.ask_once(files).await?;
        // tsserver knows only the projects that have a file open.
        for (file, answer) in &mut raw {
            for open_first in [false, true] {
                if answer.1 != Assurance::Final && (!open_first || self.open(file).is_ok()) {
                    *answer = self
                        .ask_once(std::slice::from_ref(file))
                        .await?
                        .remove(file)
                        .unwrap_or_default();
                }
            }
        }
        Ok(raw)
    }

    async fn ask_once(&self, files: &[AbsPath]) -> Result<Raw> {
        // By plain path: only the URIs of open files get converted.
        let of_kinds = |file| KINDS.map(|kind| command(kind, json!({"file": file})));
        let batch: Vec<_> = files.iter().flat_map(of_kinds).collect();
        let answers = self.connection.request_all(EXECUTE, &batch).await?;
        let of_file = |answers: &[Result<Value, _>]| {
            let mut items = Vec::new();
            for answer in answers {
                match answer.as_ref().map(|answer| answer["body"].as_array()) {
                    Ok(Some(body)) => items.extend(body.iter().map(as_lsp)),
                    Ok(None) => return skipped("tsserver gave no report for it"),
                    Err(refusal) => return skipped(refusal),
                }
            }
            (items, Assurance::Final)
        };
        Ok(files.iter().cloned().zip(answers.chunks(KINDS.len()).map(of_file)).collect())
    }
}

fn as_lsp(item: &Value) -> Value {
    let related = item["relatedInformation"].as_array().into_iter().flatten();
    let related = related.filter_map(|note| {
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
