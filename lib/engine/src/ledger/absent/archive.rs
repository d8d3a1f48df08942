//! Agents' errors that were fixed long ago. Only git can bring one back, and a long session has
//! thousands, so each is kept in three numbers.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::finding::AbsentFinding;
use crate::ids::{AgentId, StateId};
use crate::ledger::matching::Fingerprint;
use crate::ledger::tracked::{Identity, Origin};

/// For each subject, its findings sorted by key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Archive(BTreeMap<AbsPath, Vec<Archived>>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Archived {
    key: u64,
    owner: AgentId,
    born: StateId,
}

impl Archive {
    pub fn add(&mut self, subject: &AbsPath, findings: impl Iterator<Item = AbsentFinding>) {
        let mut new = Vec::new();
        for AbsentFinding { file, fingerprints, origin, born, .. } in findings {
            let Some(owner) = origin.suspect() else { continue };
            for key in BTreeSet::from(fingerprints.map(|fingerprint| key(&file, fingerprint))) {
                new.push(Archived { key, owner, born });
            }
        }
        if !new.is_empty() {
            let all = self.0.entry(subject.clone()).or_default();
            all.append(&mut new);
            all.sort_by_key(|archived| archived.key);
        }
    }

    pub fn take(
        &mut self,
        subject: &AbsPath,
        file: &AbsPath,
        fingerprint: Fingerprint,
    ) -> Option<Identity> {
        let all = self.0.get_mut(subject)?;
        let index =
            all.binary_search_by_key(&key(file, fingerprint), |archived| archived.key).ok()?;
        let Archived { owner, born, .. } = all.remove(index);
        Some(Identity { id: None, origin: Origin::Agent(owner), born, arrival: None })
    }

    pub fn has(&self, subject: &AbsPath) -> bool {
        self.0.contains_key(subject)
    }

    pub fn owed(&self) -> impl Iterator<Item = (&AbsPath, AgentId)> {
        self.0
            .iter()
            .flat_map(|(subject, all)| all.iter().map(move |archived| (subject, archived.owner)))
    }

    pub fn forget_agents(&mut self, is_here: impl Fn(AgentId) -> bool) {
        for all in self.0.values_mut() {
            all.retain(|archived| is_here(archived.owner));
        }
        self.0.retain(|_, all| !all.is_empty());
    }
}

fn key(file: &AbsPath, Fingerprint { message, line }: Fingerprint) -> u64 {
    xxh3_64_with_seed(file.as_os_str().as_encoded_bytes(), message ^ line.rotate_left(1))
}
