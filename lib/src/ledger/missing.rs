//! Findings that went away while a write was under way, as when a file is empty for a moment. They
//! are neither standing nor fixed until the writer has finished. One that is back by then never left.

use std::collections::BTreeMap;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::matching::likeness;
use super::{Epoch, Tracked};

/// By file, with the last write that took any away.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Missing(BTreeMap<AbsPath, (Epoch, Vec<Tracked>)>);

impl Missing {
    pub fn put(&mut self, file: &AbsPath, write: Epoch, mut findings: Vec<Tracked>) {
        findings.append(&mut self.take(file));
        if !findings.is_empty() {
            self.0.insert(file.clone(), (write, findings));
        }
    }

    pub fn take(&mut self, file: &AbsPath) -> Vec<Tracked> {
        self.0.remove(file).map(|(_, findings)| findings).unwrap_or_default()
    }

    /// The finding's earlier self, if it is one that has come back.
    pub fn claim(&mut self, file: &AbsPath, finding: &Finding) -> Option<Tracked> {
        let ((_, findings), wanted) = (self.0.get_mut(file)?, likeness(finding));
        let at = findings.iter().position(|earlier| likeness(&earlier.finding) == wanted)?;
        Some(findings.remove(at))
    }

    pub fn has(&self, file: &AbsPath) -> bool {
        self.0.contains_key(file)
    }

    pub fn rename(&mut self, from: &AbsPath, to: &AbsPath) {
        if let Some(missing) = self.0.remove(from) {
            self.0.insert(to.clone(), missing);
        }
    }

    /// Gives those that are gone for good.
    pub fn release(&mut self, is_over: impl Fn(&AbsPath, &Epoch) -> bool) -> Vec<Tracked> {
        let over = self.0.extract_if(.., |file, (write, _)| is_over(file, write));
        over.flat_map(|(_, (_, findings))| findings).collect()
    }
}
