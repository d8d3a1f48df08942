//! Errors that were told while their build still ran. They keep their ids when it ends, or when a
//! later one does, so none is told twice.

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::matching::likeness;
use super::{FindingId, Tracked};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Foretold(Vec<(AbsPath, Tracked)>);

impl Foretold {
    /// Takes all that the running build has shown. What only an earlier one showed is hidden.
    pub fn renew(&mut self, mut shown: Vec<(AbsPath, Tracked)>, last_id: &mut FindingId) {
        for (file, tracked) in &mut shown {
            tracked.id = self.claim(file, &tracked.finding, last_id);
        }
        self.0.iter_mut().for_each(|(_, earlier)| earlier.hidden = true);
        self.0.append(&mut shown);
    }

    /// The id that this finding was foretold under, else a new one.
    pub fn claim(
        &mut self,
        file: &AbsPath,
        finding: &Finding,
        last_id: &mut FindingId,
    ) -> FindingId {
        let wanted = likeness(finding);
        let is_it = |(own, Tracked { finding: earlier, .. }): &(AbsPath, Tracked)| {
            own == file && likeness(earlier) == wanted
        };
        match self.0.iter().position(is_it) {
            Some(at) => self.0.remove(at).1.id,
            None => {
                *last_id += 1;
                *last_id
            }
        }
    }

    pub fn current(&self) -> impl Iterator<Item = (&AbsPath, &Tracked)> {
        self.0.iter().filter(|(_, tracked)| !tracked.hidden).map(|(file, tracked)| (file, tracked))
    }

    /// Those that a finished build has not claimed are gone.
    pub fn take_all(&mut self) -> Vec<Tracked> {
        self.0.drain(..).map(|(_, tracked)| tracked).collect()
    }
}
