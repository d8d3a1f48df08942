//! rust-analyzer only navigates, since it misses errors and can be stale. cargo gives the findings.

use anyhow::{Result, bail};
use async_trait::async_trait;
use lsphook_lsp::strategy::Reports;
use lsphook_lsp::{Behaviour, Coverage, Inbox, Server, Strategy};
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

pub struct RustAnalyzer;

#[async_trait]
impl Strategy for RustAnalyzer {
    fn behaviour(&self) -> Behaviour {
        Behaviour {
            only_navigates: true,
            // It reads changed files in the background, but takes an opened text at once.
            loads_lazily: true,
            // Otherwise it works out diagnostics after each change, to push them.
            may_be_pulled: true,
            tells_status: true,
            coverage: Coverage::Lagging,
            ..Behaviour::default()
        }
    }

    async fn diagnose(&self, _: &mut Server, _: &[AbsPath]) -> Result<Reports> {
        bail!("it is not a source of diagnostics")
    }

    fn hear(&self, inbox: &mut Inbox, method: &str, params: &Value) {
        if method == "experimental/serverStatus" {
            inbox.is_loaded = params["quiescent"] == true;
        }
    }

    fn amend_capabilities(&self, capabilities: &mut Value) {
        capabilities["experimental"] = json!({"serverStatusNotification": true});
        // Given this, it leaves all text edits out of a module's rename.
        capabilities["workspace"]["fileOperations"]["willRename"] = false.into();
    }
}
