//! The answer to `textDocument/diagnostic` is the barrier.

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::{Assurance, Raw, skipped};
use crate::lsp::{Refusal, Server, uri_of};

impl Server {
    pub(super) async fn pull(&mut self, files: &[AbsPath]) -> Result<Raw> {
        let mut raw = self.pull_once(files).await?;
        // Pyright says "unchanged" about a file that it has not discovered yet.
        let mut unknown = Vec::new();
        for (file, (_, assurance)) in &raw {
            if *assurance != Assurance::Final && !self.is_open(file) && self.open(file).is_ok() {
                unknown.push(file.clone());
            }
        }
        raw.extend(self.pull_once(&unknown).await?);
        Ok(raw)
    }

    async fn pull_once(&self, files: &[AbsPath]) -> Result<Raw> {
        let answers = self.request_pulls(files).await?;
        Ok(files.iter().cloned().zip(answers.into_iter().map(items_of)).collect())
    }

    pub(super) async fn request_pulls(
        &self,
        files: &[AbsPath],
    ) -> Result<Vec<Result<Value, Refusal>>> {
        let batch: Vec<_> =
            files.iter().map(|file| json!({"textDocument": {"uri": uri_of(file)}})).collect();
        self.connection.request_all("textDocument/diagnostic", &batch).await
    }
}

pub(super) fn items_of(answer: Result<Value, Refusal>) -> (Vec<Value>, Assurance) {
    match answer.map(|mut report| report.get_mut("items").map(Value::take)) {
        Ok(Some(Value::Array(items))) => (items, Assurance::Final),
        Ok(_) => skipped("the server gave no report for it"),
        Err(refusal) => skipped(refusal),
    }
}
