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
    pub fn new(items: Vec<ReportItem>, folder: &Path) -> Self {
        let mut items = merge(items, &mut Vec::new());
        items.sort_by_key(|item| (item.finding.severity, !item.fails));
        let mut listing = Self::default();
        for item in &items {
            let mut lines = vec![item.headline(folder)];
            lines.extend(item.source_line());
            lines.extend(item.note_lines(folder));
            listing.unconfirmed |= item.unconfirmed;
            listing.findings.push(Listed {
                diagnostic: item.diagnostic(folder),
                fails: item.fails,
                text: lines.join("\n"),
                raw: item.raw.clone(),
            });
        }
        listing.remedies.extend(formatting::command_line(&items, folder, usize::MAX));
        listing
    }
}
