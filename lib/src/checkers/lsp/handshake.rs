//! What we tell a server about ourselves. Only what is implemented is advertised.

use std::sync::Arc;

use serde_json::{Value, json};

use super::connection::Connection;
use super::uri_of;
use crate::checkers::routing::Launch;
use crate::config::Strategy;

/// Runs as a task of its own, so that a caller who gives up leaves no server half started.
pub async fn perform(connection: Arc<Connection>, launch: Arc<Launch>) {
    let params = json!({
        "processId": std::process::id(),
        "clientInfo": {"name": "lsphook", "version": env!("CARGO_PKG_VERSION")},
        "rootUri": uri_of(&launch.root),
        "rootPath": launch.root,
        "workspaceFolders": connection.folders(),
        "initializationOptions": launch.initialization_options,
        "capabilities": capabilities(launch.spec.strategy),
    });
    match connection.request("initialize", params).await {
        Ok(result) => {
            connection.notify("initialized", json!({}));
            // Some servers never ask for their settings.
            if launch.spec.strategy == Strategy::Auto
                && launch.settings.as_object().is_some_and(|all| !all.is_empty())
            {
                connection.notify(
                    "workspace/didChangeConfiguration",
                    json!({"settings": launch.settings}),
                );
            }
            connection.amend(|inbox| inbox.capabilities = Some(result["capabilities"].clone()));
        }
        Err(error) => connection.end(format!("it did not initialize: {error}")),
    }
}

fn capabilities(strategy: Strategy) -> Value {
    let symbol_kinds = json!({"valueSet": (1..=26).collect::<Vec<u8>>()});
    let mut text_document = json!({
        "synchronization": {"didSave": true},
        "publishDiagnostics": {"versionSupport": true, "relatedInformation": true},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}},
            "isPreferredSupport": true,
        },
        "hover": {"contentFormat": ["plaintext", "markdown"]},
        "definition": {"linkSupport": true},
        "implementation": {"linkSupport": true},
        "references": {},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": true, "symbolKind": symbol_kinds},
        "rename": {"prepareSupport": true},
        "formatting": {},
        "callHierarchy": {},
        "typeHierarchy": {},
    });
    if matches!(strategy, Strategy::Auto | Strategy::Pull | Strategy::RustAnalyzer) {
        // Pyright keeps pushing unless this is dynamic.
        text_document["diagnostic"] =
            json!({"dynamicRegistration": true, "relatedInformation": true});
    }
    json!({
        "general": {"positionEncodings": ["utf-8", "utf-16", "utf-32"]},
        "textDocument": text_document,
        "window": {"workDoneProgress": true},
        "workspace": {
            "configuration": true,
            "workspaceFolders": true,
            "didChangeWatchedFiles": {"dynamicRegistration": true, "relativePatternSupport": true},
            "symbol": {"symbolKind": symbol_kinds},
            "workspaceEdit": {
                "documentChanges": true,
                "resourceOperations": ["create", "rename", "delete"],
            },
            // Given this, rust-analyzer leaves all text edits out of a module's rename.
            "fileOperations": {"willRename": strategy != Strategy::RustAnalyzer},
        },
        "experimental": {"serverStatusNotification": true},
    })
}
