//! Agents' errors that were mended long ago. Only git can bring one back, and a long session has
//! thousands, so each is kept in three numbers.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::entry::{Entry, Identity};
use crate::ids::{AgentId, StateId};
use crate::ledger::findings::Origin;
use crate::ledger::matching::Likeness;

/// For each subject, sorted by key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Archive(BTreeMap<AbsPath, Vec<Memento>>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Memento {
    key: u64,
    owner: AgentId,
    born: StateId,
}

impl Archive {
    pub fn add(&mut self, subject: &AbsPath, entries: impl Iterator<Item = Entry>) {
        let mut new = Vec::new();
        for Entry { file, likenesses, origin, born, .. } in entries {
            let keys = BTreeSet::from(likenesses.map(|likeness| key(&file, likeness)));
            let memento = |key| Some(Memento { key, owner: origin.suspect()?, born });
            new.extend(keys.into_iter().filter_map(memento));
        }
        if !new.is_empty() {
            let all = self.0.entry(subject.clone()).or_default();
            all.append(&mut new);
            all.sort_by_key(|memento| memento.key);
        }
    }

    pub fn take(&mut self, subject: &AbsPath, file: &AbsPath, like: Likeness) -> Option<Identity> {
        let all = self.0.get_mut(subject)?;
        let at = all.binary_search_by_key(&key(file, like), |memento| memento.key).ok()?;
        let Memento { owner, born, .. } = all.remove(at);
        Some(Identity { id: None, origin: Origin::Agent(owner), born, arrival: None })
    }

    pub fn has(&self, subject: &AbsPath) -> bool {
        self.0.contains_key(subject)
    }

    pub fn owed(&self) -> impl Iterator<Item = (&AbsPath, AgentId)> {
        self.0.iter().flat_map(|(subject, all)| all.iter().map(move |it| (subject, it.owner)))
    }

    pub fn forget_agents(&mut self, is_here: impl Fn(AgentId) -> bool) {
        self.0.retain(|_, all| {
            all.retain(|memento| is_here(memento.owner));
            !all.is_empty()
        });
    }
}

fn key(file: &AbsPath, Likeness { message, line }: Likeness) -> u64 {
    xxh3_64_with_seed(file.as_os_str().as_encoded_bytes(), message ^ line.rotate_left(1))
}
