//! Every finding in both its forms, for a command that does its own capping.

use std::path::Path;

use lsphook_model::finding::Diagnostic;
use serde::{Deserialize, Serialize};

use super::Entry;
use super::merging::merge;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub findings: Vec<Listed>,
    pub unconfirmed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub diagnostic: Diagnostic,
    pub text: String,
    pub raw: Option<String>,
}

impl Listing {
    pub fn new(entries: Vec<Entry>, folder: &Path) -> Self {
        let entries = merge(entries, &mut Vec::new());
        let text = |entry: &Entry| {
            let lines = [entry.headline(folder)]
                .into_iter()
                .chain(entry.source_line())
                .chain(entry.note_lines(folder));
            lines.collect::<Vec<_>>().join("\n")
        };
        Self {
            findings: entries
                .iter()
                .map(|entry| Listed {
                    diagnostic: entry.diagnostic(folder),
                    text: text(entry),
                    raw: entry.raw.clone(),
                })
                .collect(),
            unconfirmed: entries.iter().any(|entry| entry.unconfirmed),
        }
    }
}
