//! One entry for each fault, however many checkers or including files tell of it.

use std::cmp::Reverse;
use std::collections::HashMap;

use lsphook_model::finding::{ECHO, FindingId, Stage};

use super::{ReportItem, Topic};

/// Gives one entry for each fault, sorted for showing, errors first. The ids of the other entries
/// go to `merged`.
pub(super) fn merge(mut entries: Vec<ReportItem>, merged: &mut Vec<FindingId>) -> Vec<ReportItem> {
    entries.sort_by_key(|entry| (entry.is_echo(), Reverse(entry.topic), entry.finding.severity));
    let mut kept = Vec::<ReportItem>::new();
    let mut kept_by_line = HashMap::<_, Vec<usize>>::new();
    for entry in entries {
        // An error in a header shows again in each file that includes the header.
        let original = entry.finding.related.first().filter(|_| entry.is_echo());
        let line = match original {
            Some(note) => (note.file.clone(), note.at.line),
            None => (entry.file.clone(), entry.finding.start.line),
        };
        let is_echo = original.is_some();
        let on_line = kept_by_line.entry(line).or_default();
        let Some(&same) = on_line.iter().find(|&&index| is_echo || kept[index].says_same(&entry))
        else {
            on_line.push(kept.len());
            kept.push(entry);
            continue;
        };
        if entry.topic != Topic::Known {
            merged.push(entry.id);
        }
        kept[same].fails |= entry.fails;
        if !is_echo {
            kept[same].absorb(entry);
        }
    }
    kept.sort_by_key(|entry| (entry.finding.severity, entry.file.clone(), entry.finding.start));
    kept
}

impl ReportItem {
    fn is_echo(&self) -> bool {
        self.meaning.as_deref() == Some(ECHO)
    }

    fn is_syntax_error(&self) -> bool {
        self.finding.stage == Stage::Parse
            && self.meaning.is_none()
            && !self.finding.message.to_lowercase().contains("import")
    }

    fn says_same(&self, other: &Self) -> bool {
        if self.is_formatting() || other.is_formatting() {
            return self.is_formatting() && other.is_formatting();
        }
        let own = &self.finding;
        let theirs = &other.finding;
        if self.server == other.server {
            // One check may run in several ways, as tsc does for each tsconfig.
            return own.start == theirs.start && own.message == theirs.message;
        }
        let overlaps = own.start <= theirs.end && theirs.start <= own.end;
        let has_same_meaning = self.meaning.is_some() && self.meaning == other.meaning;
        overlaps
            && (has_same_meaning
                || own.message.eq_ignore_ascii_case(&theirs.message)
                || (self.is_syntax_error() && other.is_syntax_error()))
    }

    fn absorb(&mut self, other: Self) {
        for tag in other.tags {
            if !self.tags.contains(&tag) {
                self.tags.push(tag);
            }
        }
        // Each formatter that rejects the file must run.
        for fix in other.finding.fixes {
            if self.is_formatting() && !self.finding.fixes.contains(&fix) {
                self.finding.fixes.push(fix);
            }
        }
    }
}
