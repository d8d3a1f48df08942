//! The language server client. Documents are keyed by decoded path, never by URI.

mod check;
mod connection;
mod diagnostics;
mod documents;
mod fixes;
pub mod framing;
mod handshake;
mod inbox;
mod notebooks;
mod pipes;
mod registrations;
pub mod strategy;
mod workspace_edit;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
pub use connection::{Connection, METHOD_NOT_FOUND, OnPush, Refusal};
pub use diagnostics::LanguageRules;
pub use documents::{DiskEvents, Document};
pub use inbox::Inbox;
use lsp_types::{Position, Url};
use lsphook_model::path::AbsPath;
use lsphook_model::text::{Encoding, Text};
use lsphook_tools::launch::Launch;
use lsphook_workspace::config::{Config, ServerSpec};
use lsphook_workspace::platform::Stamp;
use serde_json::Value;
pub use strategy::{Behaviour, Coverage, Strategy};
pub use workspace_edit::{Operation, operations};

/// A running server and the documents that it has open. Dropping it ends the server.
pub struct Server {
    pub launch: Arc<Launch>,
    pub behaviour: Behaviour,
    /// On the scale of a file's [`Stamp`].
    pub started_ns: i64,
    /// Its answers can no longer be trusted, and a new server's can.
    pub is_spoiled: bool,
    strategy: &'static dyn Strategy,
    language: &'static dyn LanguageRules,
    config: Arc<Config>,
    connection: Arc<Connection>,
    documents: documents::Documents,
    observed: strategy::auto::Observed,
    notes: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
}

impl Server {
    pub fn spawn(
        launch: Arc<Launch>,
        strategy: &'static dyn Strategy,
        language: &'static dyn LanguageRules,
        config: Arc<Config>,
        on_push: OnPush,
    ) -> Result<Self> {
        let patience = config.broker.server_timeout;
        let connection = Connection::spawn(launch.clone(), strategy, patience, on_push)?;
        tokio::spawn(handshake::perform(connection.clone()));
        Ok(Self {
            launch,
            behaviour: strategy.behaviour(),
            started_ns: Stamp::now_ns(),
            is_spoiled: false,
            strategy,
            language,
            config,
            connection,
            documents: Default::default(),
            observed: Default::default(),
            notes: HashMap::new(),
        })
    }

    fn spec(&self) -> &ServerSpec {
        self.launch.spec.as_server().expect("only a server is spawned")
    }

    pub fn name(&self) -> &str {
        &self.launch.spec.name
    }

    pub fn connection(&self) -> &Arc<Connection> {
        &self.connection
    }

    /// What a caller keeps about this very process. It ends with it.
    pub fn notes<T: Any + Default + Send + Sync>(&mut self) -> &mut T {
        let notes = self.notes.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        notes.downcast_mut().expect("notes are kept by their type")
    }

    /// Waits for the handshake. Nothing else may be sent before.
    pub async fn started(&self) -> Result<()> {
        self.connection.until(|inbox| inbox.capabilities.as_ref().map(drop)).await
    }

    /// Waits until the server reports no work in progress.
    pub async fn idle(&self) -> Result<()> {
        let idle = |inbox: &Inbox| {
            if self.behaviour.tells_status {
                inbox.is_loaded || inbox.fault.is_some()
            } else {
                inbox.progress.is_empty()
            }
        };
        self.connection.until(|inbox| idle(inbox).then_some(())).await
    }

    /// An error that is a [`Refusal`] leaves the server usable.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value> {
        self.connection.request(method, params).await
    }

    /// What the server declared at this JSON pointer; null if nothing.
    pub fn capability(&self, pointer: &str) -> Value {
        let inbox = self.connection.inbox();
        inbox
            .capabilities
            .as_ref()
            .and_then(|all| all.pointer(pointer))
            .cloned()
            .unwrap_or_default()
    }

    pub fn encoding(&self) -> Encoding {
        match self.capability("/positionEncoding").as_str() {
            Some("utf-8") => Encoding::Utf8,
            Some("utf-32") => Encoding::Utf32,
            _ => Encoding::Utf16,
        }
    }

    /// The last lines that the server logged.
    pub fn log(&self) -> Vec<String> {
        self.connection.inbox().log.iter().cloned().collect()
    }

    /// Why the server is gone, if it is.
    pub fn ended(&self) -> Option<String> {
        self.connection.inbox().ended.clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn(self.connection.clone().shut_down())),
            Err(_) => self.connection.end("it was stopped"),
        }
    }
}

pub fn uri_of(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

/// `None` for a URI that names no file.
pub fn path_of(uri: &str) -> Option<AbsPath> {
    AbsPath::new(Url::parse(uri).ok()?.to_file_path().ok()?)
}

fn position(raw: &Value) -> Position {
    // The cast saturates, which suits negative and huge numbers alike.
    let number = |key: &str| raw[key].as_f64().unwrap_or_default() as u32;
    Position::new(number("line"), number("character"))
}

/// Where a position from a server lies in the text, in bytes.
pub fn offset_of(raw: &Value, text: &Text, encoding: Encoding) -> usize {
    text.offset(text.point(position(raw), encoding))
}
