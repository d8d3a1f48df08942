//! Finds absent findings by their fingerprints, and some by their message alone.

use std::collections::HashMap;

use super::finding::AbsentFinding;
use crate::ledger::matching::Fingerprint;

/// Holds positions in the caller's list, by message and source line. `None` stands for any line.
#[derive(Clone, Default)]
pub struct FingerprintIndex(HashMap<(u64, Option<u64>), Vec<usize>>);

impl FingerprintIndex {
    pub fn add(&mut self, finding: &AbsentFinding, matches_any_line: bool, position: usize) {
        let [plain, renamed] = finding.fingerprints;
        let distinct = if plain == renamed { &[plain][..] } else { &finding.fingerprints };
        for Fingerprint { message, line } in distinct {
            self.0.entry((*message, Some(*line))).or_default().push(position);
            if matches_any_line {
                self.0.entry((*message, None)).or_default().push(position);
            }
        }
    }

    /// Takes the latest position that suits, and has one of these fingerprints.
    pub fn take_exact(
        &mut self,
        fingerprints: [Fingerprint; 2],
        suits: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        self.take_first(fingerprints.map(|print| (print.message, Some(print.line))), suits)
    }

    /// The same, or else one that matches any line and has one of these messages.
    pub fn take(
        &mut self,
        fingerprints: [Fingerprint; 2],
        suits: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        self.take_exact(fingerprints, &suits)
            .or_else(|| self.take_first(fingerprints.map(|print| (print.message, None)), suits))
    }

    fn take_first(
        &mut self,
        keys: [(u64, Option<u64>); 2],
        suits: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        for key in keys {
            if let Some(positions) = self.0.get_mut(&key)
                && let Some(latest) = positions.iter().rposition(|position| suits(*position))
            {
                return Some(positions.remove(latest));
            }
        }
        None
    }
}
