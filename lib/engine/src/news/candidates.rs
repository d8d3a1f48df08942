//! The findings that a hook could tell, and which of them say the same.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::finding::{Finding, Point, Stage};
use lsphook_model::path::AbsPath;

use crate::checkers::CheckerState;
use crate::ids::{CheckerId, FindingId};
use crate::input::{Scope, Urgency};
use crate::ledger::{Ledger, LedgerEntry, Origin};
use crate::outbox::Told;
use crate::report::{ReportItem, Topic};
use crate::scheduler::Queue;
use crate::verdict::{self, Ruling};
use crate::view::HookView;

/// A finding, and the checker that has it.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub checker: &'a CheckerState,
    /// See [`crate::checkers::Checkers::family_of`].
    pub family: CheckerId,
    pub entry: LedgerEntry<'a>,
}

/// Checkers of one family word a fault differently, but agree on all of this.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot<'a> {
    family: CheckerId,
    file: &'a AbsPath,
    is_error: bool,
    line: u32,
}

/// The same for a fault wherever its line moves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark<'a> {
    family: CheckerId,
    is_error: bool,
    source_line: &'a str,
}

impl<'a> Candidate<'a> {
    pub fn id(&self) -> FindingId {
        self.entry.tracked.id
    }

    pub fn finding(&self) -> &'a Finding {
        self.entry.finding()
    }

    pub fn line(&self) -> u32 {
        self.finding().start.line
    }

    pub fn spot(&self) -> Spot<'a> {
        let is_error = self.finding().is_error();
        Spot { family: self.family, file: self.entry.file, is_error, line: self.line() }
    }

    pub fn mark(&self) -> Mark<'a> {
        let finding = self.finding();
        Mark { family: self.family, is_error: finding.is_error(), source_line: &finding.text }
    }

    fn is_formatting(&self) -> bool {
        self.finding().stage == Stage::Format
    }

    /// For a finding in a file that several subjects share, what all their copies have in common.
    fn copy_key(&self) -> Option<(CheckerId, Spot<'a>, Point, &'a str)> {
        if self.entry.is_in_subject {
            return None;
        }
        Some((self.checker.id(), self.spot(), self.finding().start, &self.finding().message))
    }

    pub fn item(&self, view: &HookView<'_>, topic: Topic) -> ReportItem {
        let LedgerEntry { file, tracked, is_unconfirmed, .. } = self.entry;
        let ruling = view.ruling(self.checker, &self.entry);
        let name = &self.checker.profile().name;
        let item = ReportItem::new(file.clone(), &tracked.observed, name, ruling);
        let is_from_lone_file = self.checker.profile().scope == Scope::LoneFile;
        ReportItem { id: tracked.id, topic, unconfirmed: is_unconfirmed, is_from_lone_file, ..item }
    }

    /// Why the finding would be in a report after a call. `None` if it is nothing to this agent.
    pub fn topic(&self, view: &HookView<'_>) -> Option<Topic> {
        let LedgerEntry { file, tracked, .. } = self.entry;
        let mailbox = view.mailbox;
        let is_counted = match mailbox.told(tracked.id) {
            None => false,
            Some(Told::Counted) => true,
            Some(Told::Listed | Told::Advised | Told::Merged | Told::Withdrawn) => {
                return Some(Topic::Known);
            }
        };
        let was_read = mailbox.reads().contains(file);
        let is_suspect = tracked.origin.suspect() == Some(view.agent());
        let is_own = tracked.origin == Origin::Agent(view.agent());
        if !was_read && !is_suspect {
            None
        } else if !is_counted && mailbox.was_shown(file, self.finding()) {
            Some(Topic::Shown)
        } else if !is_counted && is_own {
            Some(Topic::New)
        } else if was_read {
            Some(Topic::Read)
        } else if !self.finding().is_error() {
            None
        } else if is_counted {
            is_own.then_some(Topic::Counted)
        } else if matches!(tracked.origin, Origin::Unknown { is_listed: true, .. }) {
            Some(Topic::Unknown)
        } else {
            Some(Topic::UnknownElsewhere)
        }
    }
}

/// All findings of the hook's checkers, whoever they belong to.
pub fn all<'a>(view: &'a HookView<'_>) -> Vec<Candidate<'a>> {
    let is_stop = view.pending.kind().is_stop();
    let mut all = Vec::new();
    for (checker, _) in view.own_checkers() {
        let family = view.checkers.family_of(checker.id());
        for entry in checker.ledger().entries() {
            let candidate = Candidate { checker, family, entry };
            // Code that is half written need not be formatted yet.
            let is_early = candidate.is_formatting() && !is_stop;
            if !is_early && !verdict::is_secondhand(&entry.tracked.observed) {
                all.push(candidate);
            }
        }
    }
    // Of two that say the same, the first is told. Those that answer with the edit have the fixes.
    all.sort_by_key(|candidate| !candidate.checker.profile().answers_with_edit);
    all
}

/// The current findings, less those that may prove to be known ones once all files of the agent's
/// change have been judged.
pub fn judged<'a>(view: &HookView<'_>, all: &[Candidate<'a>]) -> Vec<Candidate<'a>> {
    let mut halfway = BTreeMap::new();
    for (checker, queue) in view.own_checkers() {
        if is_halfway(view, queue) {
            halfway.insert(checker.id(), checker.ledger());
        }
    }
    let is_in_doubt = |candidate: &Candidate<'_>, of_family: &Ledger| {
        let profile = candidate.checker.profile();
        if profile.id == candidate.family {
            profile.scope != Scope::Project && candidate.entry.tracked.may_have_moved()
        } else {
            !view.pending.waits_for_all() && of_family.is_undecided(candidate.entry.file)
        }
    };
    let is_judged = |candidate: &&Candidate<'_>| {
        candidate.entry.is_current
            && !halfway.get(&candidate.family).is_some_and(|ledger| is_in_doubt(candidate, ledger))
    };
    all.iter().filter(is_judged).copied().collect()
}

/// Whether the checker has yet to see a file that the agent's change probably touches.
fn is_halfway(view: &HookView<'_>, queue: &Queue) -> bool {
    let tries_again = view.pending.waits_for_all() && !queue.is_stalled();
    let open = queue.wants().iter().filter(|(_, want)| tries_again || !want.is_excused());
    let mut interests = open.filter_map(|(_, want)| want.interest(view.agent()));
    interests.any(|interest| interest.urgency <= Urgency::Likely)
}

/// Keeps one checker's findings for each line, and one of those that several subjects have in a
/// file that they share. The ids of the others go to `duplicates`.
pub fn without_duplicates(
    view: &HookView<'_>,
    chosen: Vec<(Candidate<'_>, Topic)>,
    all: &[Candidate<'_>],
    duplicates: &mut Vec<FindingId>,
) -> Vec<ReportItem> {
    let is_old = |candidate: &&Candidate<'_>| {
        candidate.entry.is_current && candidate.entry.tracked.origin == Origin::Old
    };
    let old_copies: BTreeSet<_> =
        all.iter().filter(is_old).filter_map(Candidate::copy_key).collect();
    let (known, fresh): (Vec<_>, Vec<_>) =
        chosen.into_iter().partition(|(_, topic)| *topic == Topic::Known);
    let mut copies = BTreeSet::new();
    let mut items = Vec::new();
    for (candidate, topic) in known {
        copies.extend(candidate.copy_key());
        items.push(candidate.item(view, topic));
    }
    // A server's wording stands for its check's finding too, and takes that one's verdict.
    let failing_spots: BTreeSet<_> = fresh
        .iter()
        .filter(|(fresh, _)| !fresh.is_formatting())
        .filter(|(fresh, _)| view.ruling(fresh.checker, &fresh.entry) == Ruling::Fails)
        .map(|(fresh, _)| fresh.spot())
        .collect();
    let mut first_checkers = BTreeMap::new();
    for (candidate, topic) in fresh {
        if candidate.is_formatting() {
            items.push(candidate.item(view, topic));
            continue;
        }
        let is_copy = candidate.copy_key().is_some_and(|key| {
            (topic != Topic::Read && old_copies.contains(&key)) || !copies.insert(key)
        });
        let checker = candidate.checker.id();
        let first_checker = *first_checkers.entry(candidate.spot()).or_insert(checker);
        if is_copy || first_checker != checker {
            duplicates.push(candidate.id());
        } else {
            let mut item = candidate.item(view, topic);
            if view.ruling(candidate.checker, &candidate.entry) == Ruling::Overruled {
                item.fails = failing_spots.contains(&candidate.spot());
            }
            items.push(item);
        }
    }
    items
}
