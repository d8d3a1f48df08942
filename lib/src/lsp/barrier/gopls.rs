//! `gopls.diagnose_files` pushes the whole workspace's diagnostics, and only then answers.

use anyhow::Result;
use serde_json::json;

use super::{Assurance, Raw};
use crate::lsp::{Server, uri_of};
use crate::path::AbsPath;

impl Server {
    pub(super) async fn diagnose_files(&mut self, files: &[AbsPath]) -> Result<Raw> {
        let uris: Vec<_> = files.iter().map(|file| uri_of(file)).collect();
        let params = json!({"command": "gopls.diagnose_files", "arguments": [{"Files": uris}]});
        self.request("workspace/executeCommand", params).await?;
        let mut raw: Raw = files.iter().map(|file| (file.clone(), Default::default())).collect();
        for (file, push) in &self.connection.inbox().pushes {
            if !push.items.is_empty() && (self.is_open(file) || file.exists()) {
                raw.insert(file.clone(), (push.items.clone(), Assurance::Final));
            }
        }
        // Once a cycle is gone, gopls may hide a package's real errors for good.
        let mut messages =
            raw.values().flat_map(|(items, _)| items).filter_map(|item| item["message"].as_str());
        let has_cycle = messages.any(|message| message.contains("import cycle"));
        self.habits.spoiled |= self.habits.had_import_cycle && !has_cycle;
        self.habits.had_import_cycle = has_cycle;
        Ok(raw)
    }
}
