//! What we tell a server about ourselves. Only what is implemented is advertised.

use std::sync::Arc;

use serde_json::{Value, json};

use super::connection::Connection;
use super::uri_of;
use crate::Behaviour;

/// Runs as a task of its own, so that a caller who gives up leaves no server half started.
pub async fn perform(connection: Arc<Connection>) {
    let launch = &connection.launch;
    let behaviour = connection.strategy.behaviour();
    let mut capabilities = capabilities(behaviour);
    connection.strategy.amend_capabilities(&mut capabilities);
    let params = json!({
        // A confined server cannot see whether we live, and would take us for dead.
        "processId": (!launch.is_confined()).then(std::process::id),
        "clientInfo": {"name": "lsphook", "version": env!("CARGO_PKG_VERSION")},
        "rootUri": uri_of(&launch.root),
        "rootPath": launch.mirror().unwrap_or(launch.root.clone()),
        "workspaceFolders": connection.folders(),
        "initializationOptions": launch.initialization_options,
        "capabilities": capabilities,
    });
    match connection.request("initialize", params).await {
        Ok(result) => {
            connection.notify("initialized", json!({}));
            let has_settings = launch.settings.as_object().is_some_and(|all| !all.is_empty());
            // Some servers never ask for their settings. pyright 1.1.400 to 1.1.408 asks only when
            // it hears of a change, and answers nothing until then.
            if has_settings && (behaviour.needs_settings_and_saves || behaviour.pulls_settings) {
                connection.tell_settings();
            }
            connection.amend(|inbox| inbox.capabilities = Some(result["capabilities"].clone()));
        }
        Err(error) => connection.end(format!("it did not initialize: {error}")),
    }
}

fn capabilities(behaviour: Behaviour) -> Value {
    let symbol_kinds = json!({"valueSet": (1..=26).collect::<Vec<u8>>()});
    let mut text_document = json!({
        "synchronization": {"didSave": true},
        "publishDiagnostics": {"versionSupport": true, "relatedInformation": true},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "refactor", "source.fixAll", "source.organizeImports"]}},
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
    if behaviour.may_be_pulled {
        // A server may keep pushing unless this is dynamic.
        text_document["diagnostic"] =
            json!({"dynamicRegistration": true, "relatedInformation": true});
    }
    json!({
        "general": {"positionEncodings": ["utf-8", "utf-16", "utf-32"]},
        "textDocument": text_document,
        "window": {"workDoneProgress": true},
        "workspace": {
            "applyEdit": true,
            "configuration": true,
            "workspaceFolders": true,
            "didChangeWatchedFiles": {"dynamicRegistration": true, "relativePatternSupport": true},
            "diagnostics": {"refreshSupport": behaviour.is_unknown},
            "symbol": {"symbolKind": symbol_kinds},
            "workspaceEdit": {
                "documentChanges": true,
                "resourceOperations": ["create", "rename", "delete"],
            },
            "fileOperations": {"willRename": true},
        },
    })
}
