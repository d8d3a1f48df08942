//! One item for each fault, however many checkers or including files tell of it.

use std::cmp::Reverse;
use std::collections::HashMap;

use lsphook_model::finding::{ECHO, FindingId, Stage};

use super::{ReportItem, Topic};

/// Gives one item for each fault, sorted for showing, errors first. The ids of the other items
/// go to `merged`.
pub(super) fn merge(mut items: Vec<ReportItem>, merged: &mut Vec<FindingId>) -> Vec<ReportItem> {
    items.sort_by_key(|item| (item.is_echo(), Reverse(item.topic), item.finding.severity));
    let mut kept = Vec::<ReportItem>::new();
    let mut kept_by_line = HashMap::<_, Vec<usize>>::new();
    for item in items {
        // An error in a header shows again in each file that includes the header.
        let original = item.finding.related.first().filter(|_| item.is_echo());
        let line = match original {
            Some(note) => (note.file.clone(), note.at.line),
            None => (item.file.clone(), item.finding.start.line),
        };
        let is_echo = original.is_some();
        let on_line = kept_by_line.entry(line).or_default();
        let Some(&same) = on_line.iter().find(|&&index| is_echo || kept[index].says_same(&item))
        else {
            on_line.push(kept.len());
            kept.push(item);
            continue;
        };
        if item.topic != Topic::Known {
            merged.push(item.id);
        }
        kept[same].fails |= item.fails;
        if !is_echo {
            kept[same].absorb(item);
        }
    }
    kept.sort_by_key(|item| (item.finding.severity, item.file.clone(), item.finding.start));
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
        if self.checker == other.checker {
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
