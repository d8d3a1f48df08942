//! For a server that builds the whole project when asked, and has pushed all by the time it answers.

use std::time::Duration;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Raw;
use crate::checkers::lsp::{Assurance, Server, uri_of};
use crate::tools::template::{Variables, fill};

/// Of more changed files than this it only hears.
const MOST_OPENED: usize = 8;
/// Loading may take minutes, but it says at once that it has begun.
const FIRST_STATUS: Duration = Duration::from_secs(20);

impl Server {
    pub(super) async fn build(&mut self, files: &[AbsPath]) -> Result<Raw> {
        let has_begun = self.connection.until(|inbox| inbox.has_told_status.then_some(()));
        timeout(FIRST_STATUS, has_begun).await.context("it never began to load the project")??;
        self.idle().await?;
        let spec = self.launch.spec.clone();
        // It takes a saved text in at once, and a watched file's when it gets round to it.
        for file in std::mem::take(&mut self.documents.unloaded).iter().take(MOST_OPENED) {
            let _ = self.open(file);
        }
        self.ask_all(&spec.build_requests["project"], &Variables::new()).await?;
        for file in self.documents.open.keys() {
            self.ask_all(&spec.build_requests["file"], &[("uri", json!(uri_of(file)))].into())
                .await?;
        }
        let mut raw: Raw = files.iter().map(|file| (file.clone(), Default::default())).collect();
        for (file, push) in &self.connection.inbox().pushes {
            if !push.items.is_empty() && file.is_file() {
                raw.insert(file.clone(), (push.items.clone(), Assurance::Final));
            }
        }
        self.excuse_unloaded(&mut raw);
        Ok(raw)
    }

    async fn ask_all(&self, requests: &Value, variables: &Variables) -> Result<()> {
        for request in requests.as_array().into_iter().flatten() {
            let params = fill(&request["params"], variables).unwrap_or_default();
            self.request(request["method"].as_str().unwrap_or_default(), params).await?;
        }
        Ok(())
    }

    /// Of a module whose manifest it cannot load, and of a file in none, it says nothing true.
    fn excuse_unloaded(&self, raw: &mut Raw) {
        let spec = &self.launch.spec;
        let fault = |(file, (items, _)): (&AbsPath, &(Vec<Value>, _))| {
            let error = items.iter().find(|it| spec.is_manifest(file) && it["severity"] == 1)?;
            Some((file.join(".."), error["message"].as_str()?.lines().next()?.to_owned()))
        };
        let faults: Vec<_> = raw.iter().filter_map(fault).collect();
        let says_stray = |item: &Value| {
            let message = item["message"].as_str().zip(spec.build_requests["stray"].as_str());
            message.is_some_and(|(message, sign)| message.contains(sign))
        };
        for (file, answer) in raw.iter_mut().filter(|(file, _)| spec.handles(file)) {
            if let Some((_, why)) = faults.iter().find(|(module, _)| file.starts_with(module)) {
                *answer = super::skipped(format!("the project did not import: {why}"));
            } else if answer.0.iter().any(says_stray) {
                *answer = (Vec::new(), Assurance::Unbuilt("no module includes it"));
            }
        }
    }
}
