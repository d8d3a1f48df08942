//! The answer to `textDocument/diagnostic` is final.

use anyhow::Result;
use async_trait::async_trait;
use lsphook_model::path::AbsPath;
use lsphook_tools::answer::Assurance;
use serde_json::{Value, json};

use super::{Behaviour, Coverage, Report, Reports, Strategy, skipped};
use crate::{Refusal, Server, uri_of};

pub struct Pull;

#[async_trait]
impl Strategy for Pull {
    fn behaviour(&self) -> Behaviour {
        Behaviour {
            remembers_folders: true,
            may_be_pulled: true,
            pulls_settings: true,
            coverage: Coverage::Discovered,
            ..Behaviour::default()
        }
    }

    async fn diagnose(&self, server: &mut Server, files: &[AbsPath]) -> Result<Reports> {
        let mut reports = pull(server, files).await?;
        // A server may say "unchanged" about a file that it has not discovered yet.
        let mut unknown = Vec::new();
        for (file, (_, assurance)) in &reports {
            if *assurance != Assurance::Final && !server.is_open(file) && server.open(file).is_ok()
            {
                unknown.push(file.clone());
            }
        }
        reports.extend(pull(server, &unknown).await?);
        Ok(reports)
    }
}

async fn pull(server: &Server, files: &[AbsPath]) -> Result<Reports> {
    let answers = request(server, files).await?;
    Ok(files.iter().cloned().zip(answers.into_iter().map(report)).collect())
}

pub(super) async fn request(
    server: &Server,
    files: &[AbsPath],
) -> Result<Vec<Result<Value, Refusal>>> {
    let batch: Vec<_> =
        files.iter().map(|file| json!({"textDocument": {"uri": uri_of(file)}})).collect();
    server.connection.request_all("textDocument/diagnostic", &batch).await
}

pub(super) fn report(answer: Result<Value, Refusal>) -> Report {
    match answer.map(|mut report| report.get_mut("items").map(Value::take)) {
        Ok(Some(Value::Array(items))) => (items, Assurance::Final),
        Ok(_) => skipped("the server gave no report for it"),
        Err(refusal) => skipped(refusal),
    }
}
