//! Findings that went away without being fixed: with a deleted file, or with a stash or checkout.
//! What git brings back keeps its origin, and so does an old finding whose file is put back.

use std::collections::VecDeque;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::matching::{Likeness, likeness};
use super::{Origin, Tracked};

const MOST_FINDINGS: usize = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shelf(VecDeque<Shelved>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Shelved {
    file: AbsPath,
    likeness: Likeness,
    origin: Origin,
    /// Git took it away.
    by_git: bool,
}

impl Shelf {
    pub fn put<'a>(
        &mut self,
        file: &AbsPath,
        gone: impl Iterator<Item = &'a Tracked>,
        by_git: bool,
    ) {
        for Tracked { finding, origin, .. } in gone {
            self.0.push_back(Shelved {
                file: file.clone(),
                likeness: likeness(finding),
                origin: *origin,
                by_git,
            });
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_FINDINGS));
    }

    /// The origin that this finding had, if it is one that has come back.
    pub fn take(&mut self, file: &AbsPath, finding: &Finding, by_git: bool) -> Option<Origin> {
        let at = self
            .0
            .iter()
            .position(|shelved| shelved.file == *file && shelved.likeness == likeness(finding))?;
        self.0
            .remove(at)
            .filter(|shelved| if shelved.by_git { by_git } else { shelved.origin == Origin::Old })
            .map(|shelved| shelved.origin)
    }

    pub fn has(&self, file: &AbsPath) -> bool {
        self.0.iter().any(|shelved| shelved.file == *file)
    }

    /// The files in which git may bring back an agent's errors.
    pub fn owed(&self) -> impl Iterator<Item = &AbsPath> {
        self.0
            .iter()
            .filter(|shelved| shelved.by_git && shelved.origin != Origin::Old)
            .map(|shelved| &shelved.file)
    }
}
