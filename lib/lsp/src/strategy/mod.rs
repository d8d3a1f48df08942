//! How to ask a server for its findings, and know that its answer is final. A response is
//! final, and a push need not be. The two strategies here need only the protocol. Those for one server
//! lie in its language's folder.

pub mod auto;
pub mod pull;

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_tools::answer::{Answer, Assurance, Seen};
use serde_json::{Value, json};

use crate::{Document, Inbox, Server, uri_of};

/// For each file, its diagnostics in the protocol's form, and how far they can be trusted.
pub type Reports = BTreeMap<AbsPath, Report>;
pub type Report = (Vec<Value>, Assurance);

/// A strategy has no state. What it learns about a running server goes in [`Server::notes`].
#[async_trait]
pub trait Strategy: Sync {
    fn behaviour(&self) -> Behaviour;

    /// The diagnostics of `files`, and those of any other files that the same answer covers.
    async fn diagnose(&self, server: &mut Server, files: &[AbsPath]) -> Result<Reports>;

    /// Sets the server to work on an open file, so that the next check ends sooner.
    fn begin_check(&self, _server: &Server, _file: &AbsPath) {}

    /// Compiles these open files alone, ahead of a slow build, and gives those with new errors. No
    /// other file has changed. `None` if that cannot be done.
    async fn try_alone(
        &self,
        _server: &mut Server,
        _files: &[AbsPath],
    ) -> Option<BTreeMap<AbsPath, Answer>> {
        None
    }

    /// Makes sure that the next answer covers the files that the server has only been told about.
    async fn load_changes(&self, server: &mut Server) -> Result<()> {
        for file in server.take_unloaded() {
            // One that cannot be read is reported by the check.
            let _ = server.open(&file);
        }
        Ok(())
    }

    /// The quick fixes for a finding, as the protocol's code actions.
    async fn code_actions(&self, server: &Server, file: &AbsPath, seen: &Seen) -> Result<Value> {
        let params = json!({
            "textDocument": {"uri": uri_of(file)},
            "range": seen.raw["range"],
            "context": {"diagnostics": [seen.raw], "only": ["quickfix"]},
        });
        server.request("textDocument/codeAction", params).await
    }

    /// Whether the server cannot be trusted with a change to this open document.
    fn needs_reopening(&self, _server: &Server, _file: &AbsPath, _open: &Document) -> bool {
        false
    }

    /// How to tell the server that an open document has a new text.
    fn change(&self, _server: &Server, _open: &Document, text: &Text) -> Change {
        Change::whole(text)
    }

    /// Takes in a message of the server's own making.
    fn hear(&self, _inbox: &mut Inbox, _method: &str, _params: &Value) {}

    /// Amends what the client says of itself in the handshake.
    fn amend_capabilities(&self, _capabilities: &mut Value) {}
}

pub struct Change {
    /// The parameters of `didChange`, less the document's name and version.
    pub params: Value,
    /// The server's next push for the document rests on the present texts of all other files.
    pub is_built: bool,
}

impl Change {
    pub fn whole(text: &Text) -> Self {
        Self { params: json!({"contentChanges": [{"text": text.as_str()}]}), is_built: false }
    }
}

/// What the rest of lsphook must know about the checkers of one strategy.
#[derive(Clone, Copy, Default)]
pub struct Behaviour {
    /// Nothing is known of the server, so it may have more to say after any answer.
    pub is_unknown: bool,
    /// It is for navigation, and gives no findings.
    pub only_navigates: bool,
    /// One answer covers every file of the project.
    pub covers_project: bool,
    /// It answers only about open files, whatever its table says.
    pub needs_open_files: bool,
    /// It takes a changed file in only when it is asked about it.
    pub loads_lazily: bool,
    /// It remembers that a folder was missing, or was there, until it is told otherwise.
    pub remembers_folders: bool,
    /// Each file that it is asked about costs a build.
    pub is_costly: bool,
    /// It can be set to work on a file before it is asked, and keeps what it finds.
    pub works_ahead: bool,
    /// It is offered `textDocument/diagnostic`.
    pub may_be_pulled: bool,
    /// It asks for its settings again when it is told only that they have changed.
    pub pulls_settings: bool,
    /// It may never ask for its settings, and may check a file only when that is saved.
    pub needs_settings_and_saves: bool,
    /// Its strategy knows when it has loaded the project, and keeps [`Inbox::is_loaded`].
    pub tells_status: bool,
    pub coverage: Coverage,
}

/// Which files a server's answers to look-ups cover.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Coverage {
    /// All of them.
    Whole,
    /// All of them, but it reads a changed file only some time after it was told.
    Lagging,
    /// Those that it has found so far, or that have been open.
    Discovered,
    /// Those of the projects that have a file open.
    Projects,
    /// Those that it has built, as they were then.
    Built,
    /// Perhaps only the open ones.
    #[default]
    Open,
}

/// The report for a file that could not be checked.
pub fn skipped(reason: impl ToString) -> Report {
    let reason = reason.to_string();
    (Vec::new(), Assurance::Skipped(reason.lines().take(2).collect::<Vec<_>>().join(" ")))
}
