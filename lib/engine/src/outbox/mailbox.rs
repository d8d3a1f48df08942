//! One agent's share of the outbox.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use lsphook_model::event::{Report, Shown, Start};
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::ids::{CheckerId, FindingId, StateId};
use crate::ledger::{Gone, Twins};
use crate::report::{self, Asides, Caps, News, Notice};

/// However the errors differ from one stop to the next, the turn ends after this many.
const MOST_HOLDS: u32 = 3;

type Notices = BTreeMap<Notice, BTreeSet<AbsPath>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mailbox {
    told: BTreeMap<FindingId, Told>,
    /// How many told errors have gone since the last report.
    fixed: usize,
    notices: Notices,
    /// The notices that are given once, and have been.
    noticed: BTreeSet<Notice>,
    /// The start at which it was last told what it has, until it gets to work.
    introduced: Option<Start>,
    /// Its last change that a report has answered for.
    answered: StateId,
    /// Files that it has read, whose findings it has not been given yet.
    reads: BTreeSet<AbsPath>,
    /// Those of them that no hook waits for again.
    excused_reads: BTreeSet<AbsPath>,
    /// What its harness has itself shown it.
    shown: Vec<Shown>,
    /// The checkers that it knows to be behind.
    behind: BTreeSet<CheckerId>,
    /// The findings that a turn has been held for.
    held_for: BTreeSet<FindingId>,
    /// Its last change when a turn was held for checks that had not finished.
    held_unfinished: Option<StateId>,
    holds_in_a_row: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Told {
    Listed,
    /// Only in a total, for want of room.
    Counted,
    /// An error that was told as a warning, so its end is no fixed error.
    Advised,
    /// Another finding said the same.
    Merged,
    /// It was told, and then that it needs no fix.
    Withdrawn,
}

/// What there is to say to one agent, before it is put in words.
#[derive(Default)]
pub struct Letter {
    pub news: News,
    pub asides: Asides,
    /// Findings that are left out because another checker's says the same.
    pub twins: Vec<FindingId>,
    /// Checkers that have failed to judge its work, each with its root.
    pub failures: Vec<(Notice, AbsPath)>,
    /// The checkers that the agent will know to be behind.
    pub behind: BTreeSet<CheckerId>,
    /// The files that it has read, and that are still being checked.
    pub open_reads: BTreeSet<AbsPath>,
    pub last_change: StateId,
    /// It answers a command of ours, and no hook.
    pub is_for_command: bool,
    /// Set at the end of a turn: whether a stop has already held it.
    pub stop: Option<bool>,
}

/// What a report took from its mailbox, to be put back if it never arrives.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    told: Vec<(FindingId, Option<Told>)>,
    held_for: Vec<FindingId>,
    fixed: usize,
    answered: StateId,
    notices: Notices,
    reads: BTreeSet<AbsPath>,
    behind: BTreeSet<CheckerId>,
}

impl Mailbox {
    pub fn told(&self, id: FindingId) -> Option<Told> {
        self.told.get(&id).copied()
    }

    pub fn answered(&self) -> StateId {
        self.answered
    }

    pub fn reads(&self) -> &BTreeSet<AbsPath> {
        &self.reads
    }

    pub fn has_just_read(&self, file: &AbsPath) -> bool {
        self.reads.contains(file) && !self.excused_reads.contains(file)
    }

    pub fn behind(&self) -> &BTreeSet<CheckerId> {
        &self.behind
    }

    pub fn has_held_for(&self, id: FindingId) -> bool {
        self.held_for.contains(&id)
    }

    /// Whether this stop can hold the turn, and the next one too.
    pub fn can_hold_twice(&self, is_repeated: bool) -> bool {
        !is_repeated || self.holds_in_a_row + 2 <= MOST_HOLDS
    }

    pub fn has_fixed(&self) -> bool {
        self.fixed > 0
    }

    pub fn was_shown(&self, file: &AbsPath, finding: &Finding) -> bool {
        let first_line = finding.message.lines().next().unwrap_or_default();
        self.shown.iter().any(|shown| {
            (&shown.path, shown.line) == (file, finding.start.line)
                && shown.message.contains(first_line)
        })
    }

    pub fn note_read(&mut self, file: &AbsPath) {
        self.reads.insert(file.clone());
    }

    pub fn note_shown(&mut self, shown: &[Shown]) {
        self.shown = shown.to_vec();
    }

    /// Its changes from this state on have not been answered for after all.
    pub fn reopen(&mut self, state: StateId) {
        self.answered = self.answered.min(state.previous());
    }

    pub fn notify(&mut self, notice: Notice, file: Option<&AbsPath>) {
        if !self.noticed.contains(&notice) {
            self.notices.entry(notice).or_default().extend(file.cloned());
        }
    }

    /// For a report that says outright that there are no errors, and so must know the unchecked.
    pub fn repeat_unavailable(&mut self) {
        self.noticed.retain(|notice| !matches!(notice, Notice::Unavailable(_)));
    }

    pub(super) fn outdate_notices(
        &mut self,
        is_its: impl Fn(&Notice) -> bool,
        is_answered: impl Fn(&AbsPath) -> bool,
    ) {
        self.noticed.retain(|notice| !(is_its(notice) && matches!(notice, Notice::Unavailable(_))));
        self.notices.retain(|notice, files| {
            if is_its(notice) && !files.is_empty() {
                files.retain(|file| !is_answered(file));
                return !files.is_empty();
            }
            true
        });
    }

    pub(super) fn forget(&mut self, gone: &[Gone]) {
        for Gone { id, is_fixed } in gone {
            self.held_for.remove(id);
            let was_told = matches!(self.told.remove(id), Some(Told::Listed | Told::Counted));
            self.fixed += usize::from(*is_fixed && was_told);
        }
    }

    pub(super) fn forget_twins(&mut self, twins: &[Twins]) {
        for Twins { mended, outdated } in twins {
            self.held_for.remove(outdated);
            // Whichever of them was listed, the agent is to hear that it is fixed.
            if self.told.remove(outdated) == Some(Told::Listed) {
                self.told.insert(*mended, Told::Listed);
            }
        }
    }

    /// Says whether the model needs telling what it has.
    pub fn start(&mut self, start: &Start) -> bool {
        if start.forgets() {
            let (answered, introduced) = (self.answered, self.introduced.take());
            let notices = std::mem::take(&mut self.notices);
            *self = Self { answered, introduced, notices, ..Self::default() };
        }
        // A start can come twice, as when the hooks are installed twice.
        let last = self.introduced.replace(start.clone());
        last.is_none_or(|last| last != *start && start.forgets())
    }

    pub(super) fn send(
        &mut self,
        mut letter: Letter,
        caps: &Caps,
        folder: &Path,
    ) -> (Report, Receipt) {
        letter.failures.iter().for_each(|(notice, root)| self.notify(notice.clone(), Some(root)));
        let behind = self.behind.clone();
        let mut receipt = Receipt { answered: self.answered, behind, ..Receipt::default() };
        match letter.stop {
            Some(is_repeated) => {
                if !self.hold(&mut letter, is_repeated, &mut receipt) {
                    return (report::turn_ended(letter.news.dependents.len()), receipt);
                }
            }
            None => {
                self.answered = letter.last_change;
                self.introduced = self.introduced.take().map(|_| Start::Fresh);
                receipt.reads = &self.reads - &letter.open_reads;
                self.excused_reads.clone_from(&letter.open_reads);
                (self.reads, self.behind) = (letter.open_reads, letter.behind);
                letter.news.fixed = std::mem::take(&mut self.fixed);
                // A refactoring prints the report as its verdict, where advice has no place.
                let is_due = |notice: &Notice| {
                    !letter.is_for_command || !matches!(notice, Notice::NotRun(_))
                };
                letter.news.notices =
                    self.notices.extract_if(.., |notice, _| is_due(notice)).collect();
            }
        }
        let Letter { news, asides, twins, .. } = letter;
        let rendered = report::render(&news, &asides, caps, folder);
        let untold = rendered.counted.iter().filter(|id| !self.told.contains_key(id));
        let demoted = news.entries.iter().filter(|entry| entry.is_demoted);
        let demoted = demoted.filter(|entry| rendered.listed.contains(&entry.id));
        let marks: Vec<_> = (untold.map(|id| (*id, Told::Counted)))
            .chain(rendered.merged.iter().chain(&twins).map(|id| (*id, Told::Merged)))
            .chain(rendered.listed.iter().map(|id| (*id, Told::Listed)))
            .chain(demoted.map(|entry| (entry.id, Told::Advised)))
            .chain(asides.withdrawn.iter().map(|entry| (entry.id, Told::Withdrawn)))
            .collect();
        receipt.told =
            marks.into_iter().map(|(id, told)| (id, self.told.insert(id, told))).collect();
        self.noticed.extend(news.notices.keys().filter(|it| it.is_given_once()).cloned());
        (receipt.fixed, receipt.notices) = (news.fixed, news.notices);
        (rendered.report, receipt)
    }

    /// Says whether the turn goes on. It does so once for a given set of findings, once for checks
    /// that cannot finish, and once for each thing that went unchecked and has not been said.
    fn hold(&mut self, letter: &mut Letter, is_repeated: bool, receipt: &mut Receipt) -> bool {
        if !is_repeated {
            self.holds_in_a_row = 0;
        }
        if self.held_unfinished == Some(letter.last_change) {
            letter.asides.unfinished.clear();
        } else if letter.asides.unfinished.is_empty() && letter.asides.still_running.is_empty() {
            self.behind.clear();
        }
        let has_finding = letter.news.entries.iter().any(|it| !self.held_for.contains(&it.id));
        let has_gap =
            !letter.asides.unfinished.is_empty() || self.notices.keys().any(Notice::holds_turn);
        if !(has_finding || has_gap) || self.holds_in_a_row >= MOST_HOLDS {
            return false;
        }
        if !has_finding {
            letter.news.entries.clear();
        }
        self.holds_in_a_row += 1;
        let ids =
            letter.news.entries.iter().map(|entry| entry.id).chain(letter.twins.iter().copied());
        receipt.held_for = ids.filter(|id| self.held_for.insert(*id)).collect();
        if !letter.asides.unfinished.is_empty() {
            self.held_unfinished = Some(letter.last_change);
        }
        letter.news.notices =
            self.notices.extract_if(.., |notice, _| notice.is_told_at_stop()).collect();
        letter.news.dependents.clear();
        true
    }

    pub(super) fn take_back(&mut self, receipt: Receipt) {
        for (id, before) in receipt.told.into_iter().rev() {
            match before {
                Some(before) => self.told.insert(id, before),
                None => self.told.remove(&id),
            };
        }
        receipt.held_for.iter().for_each(|id| _ = self.held_for.remove(id));
        self.held_unfinished = None;
        self.fixed += receipt.fixed;
        self.answered = self.answered.min(receipt.answered);
        self.reads.extend(receipt.reads);
        self.behind = receipt.behind;
        for (notice, mut files) in receipt.notices {
            self.noticed.remove(&notice);
            self.notices.entry(notice).or_default().append(&mut files);
        }
    }
}
