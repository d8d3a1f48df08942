//! What any checker says of one file.

use std::sync::Arc;

use lsphook_model::finding::Finding;
use lsphook_model::text::Text;
use serde_json::Value;

/// One file's findings.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// What the findings refer to. May be empty when there are none.
    pub text: Arc<Text>,
    pub seen: Vec<Seen>,
    pub assurance: Assurance,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Assurance {
    #[default]
    Final,
    /// The server spoke and then went quiet, which proves nothing.
    Unconfirmed,
    /// The server said nothing, and may yet. The findings are those of an earlier text.
    Silent,
    /// The file cannot be checked, for this reason.
    Skipped(String),
    /// The file is part of no build, for this reason.
    Unbuilt(&'static str),
}

/// A finding, with the server's own form of it for asking about fixes.
#[derive(Clone, Debug)]
pub struct Seen {
    pub finding: Finding,
    pub raw: Value,
}
