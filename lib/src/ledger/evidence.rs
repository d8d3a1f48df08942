//! Who probably caused a finding, for when no checker can say: whoever wrote its line, or changed
//! a name that it mentions.

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::{LineHashes, LineMap};

use super::{Author, Change, ChangeId, History};
use crate::files::tree::{Reader, Version};
use crate::languages::impact::mentions;

/// The changes, newest first, each with how the file differs from what it was before that one.
pub struct Evidence<'a> {
    changes: Vec<(&'a Change, Option<LineMap>)>,
    folder: AbsPath,
}

impl<'a> Evidence<'a> {
    pub fn gather(
        history: &'a History,
        first: ChangeId,
        store: &Reader,
        file: &AbsPath,
        lines: &LineHashes,
    ) -> Self {
        let map = |change: &Change| {
            let entry = change.files.iter().find(|entry| entry.path == *file)?;
            let source = entry
                .moved_from
                .as_ref()
                .and_then(|from| change.files.iter().find(|entry| entry.path == *from));
            let old = match source.unwrap_or(entry).old {
                Version::Absent => LineHashes::default(),
                version => LineHashes::of(&store.text(version)?),
            };
            Some(LineMap::between(&old, lines))
        };
        let changes = history.since(first).rev().map(|change| (change, map(change))).collect();
        Self { changes, folder: file.join("..") }
    }

    pub fn author(&self, finding: &Finding) -> Option<Author> {
        let wrote = |map: &LineMap| map.wrote(finding.start.line);
        let writer = self.changes.iter().find(|(_, map)| map.as_ref().is_some_and(wrote));
        let names_it =
            |change: &&Change| change.names.iter().any(|name| mentions(&finding.text, name));
        // A name may be declared in many places.
        let is_far = |change: &&Change| {
            change.files.iter().all(|entry| entry.path.join("..") != self.folder)
        };
        let namers = self.changes.iter().map(|(change, _)| *change).filter(names_it);
        let change = writer.map(|(change, _)| *change).or_else(|| namers.min_by_key(is_far));
        change.map(|change| change.author)
    }

    /// The last to change the file at all.
    pub fn editor(&self) -> Option<Author> {
        self.changes.iter().find(|(_, map)| map.is_some()).map(|(change, _)| change.author)
    }
}
