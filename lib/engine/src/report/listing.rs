//! Every finding in both its forms, for a command that does its own capping.

use std::path::Path;

use lsphook_model::finding::Diagnostic;
use serde::{Deserialize, Serialize};

use super::merging::merge;
use super::{ReportItem, formatting};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    /// Errors come first, and then the warnings that fail.
    pub findings: Vec<Listed>,
    pub unconfirmed: bool,
    /// The lines to print after the findings, such as the command that formats the listed files.
    pub remedies: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub diagnostic: Diagnostic,
    /// The finding is of a kind that holds a turn.
    pub fails: bool,
    pub text: String,
    pub raw: Option<String>,
}

impl Listing {
    pub fn new(entries: Vec<ReportItem>, folder: &Path) -> Self {
        let mut entries = merge(entries, &mut Vec::new());
        entries.sort_by_key(|entry| (entry.finding.severity, !entry.fails));
        let mut listing = Self::default();
        for entry in &entries {
            let mut lines = vec![entry.headline(folder)];
            lines.extend(entry.source_line());
            lines.extend(entry.note_lines(folder));
            listing.unconfirmed |= entry.unconfirmed;
            listing.findings.push(Listed {
                diagnostic: entry.diagnostic(folder),
                fails: entry.fails,
                text: lines.join("\n"),
                raw: entry.raw.clone(),
            });
        }
        listing.remedies.extend(formatting::command_line(&entries, folder, usize::MAX));
        listing
    }
}
