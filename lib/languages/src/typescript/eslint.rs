//! ESLint's command, which is kept alive, and its server.

use anyhow::Result;
use async_trait::async_trait;
use lsphook_lsp::strategy::Reports;
use lsphook_lsp::strategy::pull::Pull;
use lsphook_lsp::{Behaviour, Inbox, Server, Strategy};
use lsphook_model::path::AbsPath;
use lsphook_tools::outcome::Outcome;
use lsphook_tools::run::{self, Run};
use lsphook_tools::worker::Worker;
use serde_json::Value;

use super::workers;

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    // Parsers and plugins cache which files there are, and what the manifests say.
    if run.edited.is_none() {
        run.memory::<Worker>().stop();
    }
    match workers::ask(run, "eslint.js", run.command()) {
        Some(output) => run::read_plainly(run, &output),
        None => run::plain(run),
    }
}

/// It answers pulls, and tells in messages of its own that it cannot check.
pub struct EslintServer;

#[async_trait]
impl Strategy for EslintServer {
    fn behaviour(&self) -> Behaviour {
        Behaviour { loads_lazily: true, ..Pull.behaviour() }
    }

    async fn diagnose(&self, server: &mut Server, files: &[AbsPath]) -> Result<Reports> {
        // Typed rules go on seeing an imported file as it was, until it is opened and asked about.
        let mut changed = Vec::from_iter(server.take_unloaded());
        changed.retain(|file| server.open(file).is_ok());
        Pull.diagnose(server, &changed).await?;
        Pull.diagnose(server, files).await
    }

    fn hear(&self, inbox: &mut Inbox, method: &str, _: &Value) {
        let fault = match method {
            "eslint/noLibrary" => "the project's ESLint is not installed",
            "eslint/noConfig" => "it found no configuration",
            _ => return,
        };
        inbox.fault = Some(fault.to_owned());
    }
}
