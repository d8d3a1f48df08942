//! From version 7, TypeScript is its own server, and answers pulls.

use anyhow::Result;
use async_trait::async_trait;
use lsphook_lsp::strategy::Reports;
use lsphook_lsp::strategy::pull::Pull;
use lsphook_lsp::{Behaviour, Server, Strategy, uri_of};
use lsphook_model::path::AbsPath;
use serde_json::json;

use super::tsserver::{excuse_stray, has_config};

pub struct NativeServer;

#[async_trait]
impl Strategy for NativeServer {
    fn behaviour(&self) -> Behaviour {
        Pull.behaviour()
    }

    async fn diagnose(&self, server: &mut Server, files: &[AbsPath]) -> Result<Reports> {
        let mut reports = Pull.diagnose(server, files).await?;
        let mut doubtful = Vec::new();
        let mut questions = Vec::new();
        for (file, report) in &mut reports {
            if (server.is_open(file) || !report.0.is_empty()) && has_config(server, file) {
                doubtful.push(report);
                questions.push(json!({"textDocument": {"uri": uri_of(file)}}));
            }
        }
        let answers = server.connection().request_all("custom/projectInfo", &questions).await?;
        for (report, project) in doubtful.into_iter().zip(answers) {
            excuse_stray(report, &project.unwrap_or_default()["configFilePath"]);
        }
        Ok(reports)
    }
}
