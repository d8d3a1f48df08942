//! One item for each fault, however many checkers or including files tell of it.

use std::cmp::Reverse;
use std::collections::HashMap;

use lsphook_model::finding::{ECHO, FindingId, Stage};

use super::{ReportItem, Topic};

/// Gives one item for each fault, sorted for showing, errors first. The ids of the other items
/// go to `merged`.
pub(super) fn merge(mut items: Vec<ReportItem>, merged: &mut Vec<FindingId>) -> Vec<ReportItem> {
    // The first item of a fault words it. The order in which checkers come must not decide that.
    items.sort_by_cached_key(|item| {
        let checker = (item.is_from_lone_file, item.checker.clone());
        (item.is_echo(), Reverse(item.topic), item.finding.severity, checker)
    });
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Observed;
    use crate::testing::{error, path};
    use crate::verdict::Ruling;

    fn told_by(checker: &str, is_from_lone_file: bool) -> ReportItem {
        let finding = error(1, checker);
        let observed = Observed { finding, fails_check: true, meaning: Some("undefined".into()) };
        let item = ReportItem::new(path("a"), &observed, checker, Ruling::Fails);
        ReportItem { is_from_lone_file, ..item }
    }

    #[test]
    fn a_fault_is_worded_the_same_in_any_order_of_its_checkers() {
        let mut items =
            vec![told_by("linter", true), told_by("types", false), told_by("zeal", false)];
        for _ in 0..items.len() {
            items.rotate_left(1);
            let kept = merge(items.clone(), &mut Vec::new());
            assert_eq!(Vec::from_iter(kept.iter().map(ReportItem::message)), ["`types` is wrong"]);
        }
    }
}
