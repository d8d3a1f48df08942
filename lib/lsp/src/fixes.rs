//! A server's quick fixes for one finding. Only those that are plain edits are kept.

use anyhow::Result;
use lsphook_model::finding::{Fix, Splice};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::{Operation, Server, operations};
use lsphook_tools::answer::Seen;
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
        let answer = self.strategy.code_actions(self, file, seen).await?;
        let mut actions: Vec<_> = answer.as_array().into_iter().flatten().collect();
        actions.sort_by_key(|action| action["isPreferred"] != true);
        Ok(actions.into_iter().filter_map(|action| self.fix(action)).collect())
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
