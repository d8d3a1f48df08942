//! An error that may keep a checker from seeing other findings.

use lsphook_model::finding::{Finding, Stage};
use lsphook_model::path::AbsPath;

use super::{ChangeId, Ledger, Record, Tracked};

#[derive(Clone, Debug)]
pub struct Mask {
    pub file: AbsPath,
    pub line: u32,
    pub stage: Stage,
    pub unit: String,
    pub born: ChangeId,
}

impl Mask {
    pub fn of(file: &AbsPath, finding: &Finding, born: ChangeId) -> Option<Self> {
        let (line, stage) = (finding.start.line, finding.stage);
        finding.is_error().then(|| Self {
            file: file.clone(),
            line,
            stage,
            unit: finding.unit.clone(),
            born,
        })
    }

    pub fn hides(&self, file: &AbsPath, finding: &Finding) -> bool {
        self.stage == Stage::Parse
            || self.unit != finding.unit
            || (self.stage < finding.stage && (finding.stage == Stage::Lint || self.file == *file))
    }
}

impl Ledger {
    pub fn masks(&self) -> impl Iterator<Item = Mask> {
        let seen = self
            .records
            .iter()
            .flat_map(|(file, record)| record.findings.iter().map(move |tracked| (file, tracked)));
        // What has always been there hid nothing that was ever seen.
        seen.filter(|(_, tracked)| !tracked.hidden && tracked.born > 0)
            .filter_map(|(file, tracked)| Mask::of(file, &tracked.finding, tracked.born))
    }

    /// Gives up the file's hidden findings that only a mask in an unrelated file could explain.
    /// `reaches` says whether an error in some other file can bear on this one.
    pub fn drop_unmasked(
        &mut self,
        file: &AbsPath,
        mut reaches: impl FnMut(&AbsPath) -> bool,
    ) -> Vec<Tracked> {
        let has_hidden = |record: &Record| record.findings.iter().any(|tracked| tracked.hidden);
        if !self.records.get(file).is_some_and(has_hidden) {
            return Vec::new();
        }
        let masks: Vec<_> = self.masks().collect();
        let mut is_masked = |old: &Tracked| {
            let mut newer = masks.iter().filter(|mask| mask.born > old.last_seen);
            newer.any(|mask| {
                mask.file == *file || (mask.hides(file, &old.finding) && reaches(&mask.file))
            })
        };
        let Some(record) = self.records.get_mut(file) else { return Vec::new() };
        record.findings.extract_if(.., |old| old.hidden && !is_masked(old)).collect()
    }
}
