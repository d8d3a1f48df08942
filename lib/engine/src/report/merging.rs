//! One entry for each fault, however many servers or including files tell of it.

use std::collections::HashMap;

use lsphook_model::finding::{ECHO, FindingId, Stage};

use super::{Entry, Topic};

/// Sorted for showing, errors first, with one entry for each fault. The ids of the others go to
/// `merged`.
pub(super) fn merge(mut entries: Vec<Entry>, merged: &mut Vec<FindingId>) -> Vec<Entry> {
    let is_included = |entry: &Entry| entry.meaning.as_deref() == Some(ECHO);
    entries.sort_by_key(|entry| {
        (is_included(entry), std::cmp::Reverse(entry.topic), entry.finding.severity)
    });
    let (mut kept, mut by_line) = (Vec::<Entry>::new(), HashMap::<_, Vec<usize>>::new());
    for entry in entries {
        // An error in a header shows again in each file that includes it.
        let origin = entry.finding.related.first().filter(|_| is_included(&entry));
        let place = origin.map_or((entry.file.clone(), entry.finding.start.line), |note| {
            (note.file.clone(), note.at.line)
        });
        let here = by_line.entry(place).or_default();
        match here.iter().find(|&&index| origin.is_some() || kept[index].says_same(&entry)) {
            Some(&index) => {
                merged.extend((entry.topic != Topic::Known).then_some(entry.id));
                let tags = &mut kept[index].tags;
                let is_new = |tag: &String| origin.is_none() && !tags.contains(tag);
                tags.extend(Vec::from_iter(entry.tags.into_iter().filter(is_new)));
            }
            None => {
                here.push(kept.len());
                kept.push(entry);
            }
        }
    }
    kept.sort_by(|a, b| {
        (a.finding.severity, &a.file, a.finding.start).cmp(&(
            b.finding.severity,
            &b.file,
            b.finding.start,
        ))
    });
    kept
}

impl Entry {
    fn says_same(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.finding, &other.finding);
        let is_syntax = |entry: &Self| {
            entry.finding.stage == Stage::Parse
                && entry.meaning.is_none()
                && !entry.finding.message.to_lowercase().contains("import")
        };
        let overlap = own.start <= theirs.end && theirs.start <= own.end;
        let same_meaning = self.meaning.is_some() && self.meaning == other.meaning;
        if self.server == other.server {
            // One check may run in several ways.
            return (own.start, &own.message) == (theirs.start, &theirs.message);
        }
        overlap
            && (same_meaning
                || own.message.eq_ignore_ascii_case(&theirs.message)
                || (is_syntax(self) && is_syntax(other)))
    }
}
