//! What one agent has been told, and what it has yet to be told.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use lsphook_model::event::{Report, Shown, Start};
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::ids::{CheckerId, FindingId, StateId};
use crate::ledger::{Duplicate, Gone};
use crate::report::{self, Caps, News, Notice, Notices, Rendered};

/// However the errors differ from one stop to the next, the turn ends after this many holds.
const MOST_HOLDS: u32 = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mailbox {
    told: BTreeMap<FindingId, Told>,
    /// How many told errors have gone since the last report.
    fixed: usize,
    /// The notices that wait to be told.
    notices: Notices,
    /// The notices that are given only once, and have been given.
    given_notices: BTreeSet<Notice>,
    /// The start at which the agent was last told of lsphook, until the agent gets to work.
    introduced: Option<Start>,
    /// The agent's last change that a report has answered for.
    answered: StateId,
    /// The files that the agent has read, and whose findings it has not been given yet.
    reads: BTreeSet<AbsPath>,
    /// Those of them that a report has called pending. No hook waits for them again.
    pending_reads: BTreeSet<AbsPath>,
    /// What the agent's harness has itself shown it.
    shown: Vec<Shown>,
    /// The checkers that the agent knows to be behind.
    behind: BTreeSet<CheckerId>,
    /// The findings that a turn has been held for.
    held_for: BTreeSet<FindingId>,
    /// The agent's last change when a turn was held for checks that had not finished.
    held_unfinished: Option<StateId>,
    holds_in_a_row: u32,
}

/// How a finding was told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Told {
    Listed,
    /// Only in a total, for want of room.
    Counted,
    /// It is an error that was told as a warning, so its end is no fixed error.
    Advised,
    /// Another finding said the same.
    Merged,
    /// It was told, and then the agent was told that it needs no fix.
    Withdrawn,
}

/// What there is to say to one agent, before it is put in words.
#[derive(Default)]
pub struct Draft {
    pub news: News,
    /// The findings that are left out because another checker's finding says the same.
    pub duplicates: Vec<FindingId>,
    /// The checkers that have failed to judge the agent's work, each with its root.
    pub failures: Vec<(Notice, AbsPath)>,
    /// The checkers that the agent will know to be behind.
    pub behind: BTreeSet<CheckerId>,
    /// The files that the agent has read, and that are still being checked.
    pub open_reads: BTreeSet<AbsPath>,
    pub last_change: StateId,
    /// It answers a command such as `lsphook rename`, and no hook.
    pub is_for_command: bool,
    /// Set at the end of a turn, to whether a stop has already held that turn.
    pub stop: Option<bool>,
}

/// What a report took from its mailbox, to be put back if the report never arrives.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// Each finding with how it had been told before.
    told: Vec<(FindingId, Option<Told>)>,
    held_for: Vec<FindingId>,
    fixed: usize,
    answered: StateId,
    notices: Notices,
    reads: BTreeSet<AbsPath>,
    behind: BTreeSet<CheckerId>,
}

/// What the agent knows.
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
        self.reads.contains(file) && !self.pending_reads.contains(file)
    }

    pub fn behind(&self) -> &BTreeSet<CheckerId> {
        &self.behind
    }

    pub fn has_held_for(&self, id: FindingId) -> bool {
        self.held_for.contains(&id)
    }

    /// Whether this stop can hold the turn, and the next stop too.
    pub fn can_hold_twice(&self, is_repeated: bool) -> bool {
        !is_repeated || self.holds_in_a_row + 2 <= MOST_HOLDS
    }

    pub fn has_fixed(&self) -> bool {
        self.fixed > 0
    }

    pub fn was_shown(&self, file: &AbsPath, finding: &Finding) -> bool {
        let first_line = finding.message.lines().next().unwrap_or_default();
        self.shown.iter().any(|shown| {
            shown.path == *file
                && shown.line == finding.start.line
                && shown.message.contains(first_line)
        })
    }
}

/// What happens between reports.
impl Mailbox {
    pub fn note_read(&mut self, file: &AbsPath) {
        self.reads.insert(file.clone());
    }

    pub fn note_shown(&mut self, shown: &[Shown]) {
        self.shown = shown.to_vec();
    }

    /// The agent's changes from this state on have not been answered for after all.
    pub fn reopen(&mut self, state: StateId) {
        self.answered = self.answered.min(state.previous());
    }

    pub fn notify(&mut self, notice: Notice, file: Option<&AbsPath>) {
        if !self.given_notices.contains(&notice) {
            self.notices.entry(notice).or_default().extend(file.cloned());
        }
    }

    /// For a report that says outright that there are no errors, and so must name what is unchecked.
    pub fn repeat_unavailable(&mut self) {
        self.given_notices.retain(|notice| !matches!(notice, Notice::Unavailable(_)));
    }

    pub(super) fn outdate_notices(
        &mut self,
        is_outdated: impl Fn(&Notice) -> bool,
        is_answered: impl Fn(&AbsPath) -> bool,
    ) {
        // If the checker becomes unavailable again, that is news.
        self.given_notices
            .retain(|notice| !(is_outdated(notice) && matches!(notice, Notice::Unavailable(_))));
        self.notices.retain(|notice, files| {
            if !is_outdated(notice) || files.is_empty() {
                return true;
            }
            files.retain(|file| !is_answered(file));
            !files.is_empty()
        });
    }

    pub(super) fn forget(&mut self, gone: &[Gone]) {
        for Gone { id, is_fixed } in gone {
            self.held_for.remove(id);
            let was_told = matches!(self.told.remove(id), Some(Told::Listed | Told::Counted));
            if *is_fixed && was_told {
                self.fixed += 1;
            }
        }
    }

    pub(super) fn forget_duplicates(&mut self, duplicates: &[Duplicate]) {
        for Duplicate { fixed, outdated } in duplicates {
            self.held_for.remove(outdated);
            // Whichever of the two was listed, the agent is to hear that it is fixed.
            if self.told.remove(outdated) == Some(Told::Listed) {
                self.told.insert(*fixed, Told::Listed);
            }
        }
    }

    /// Takes the start of a conversation. Says whether the model needs to be told of lsphook.
    pub fn start(&mut self, start: &Start) -> bool {
        if start.forgets() {
            let Self { answered, introduced, notices, .. } = std::mem::take(self);
            *self = Self { answered, introduced, notices, ..Self::default() };
        }
        // A start can come twice, as when the hooks are installed twice.
        let last = self.introduced.replace(start.clone());
        last.is_none_or(|last| last != *start && start.forgets())
    }
}

/// Making a report.
impl Mailbox {
    pub(super) fn send(
        &mut self,
        mut draft: Draft,
        caps: &Caps,
        folder: &Path,
    ) -> (Report, Receipt) {
        for (notice, root) in &draft.failures {
            self.notify(notice.clone(), Some(root));
        }
        let behind = self.behind.clone();
        let mut receipt = Receipt { answered: self.answered, behind, ..Receipt::default() };
        if let Some(is_repeated) = draft.stop {
            if !self.hold(&mut draft, is_repeated, &mut receipt) {
                return (report::turn_ended(draft.news.dependents.len()), receipt);
            }
        } else {
            self.answer_call(&mut draft, &mut receipt);
        }
        let rendered = report::render(&draft.news, caps, folder);
        for (id, told) in self.newly_told(&draft, &rendered) {
            receipt.told.push((id, self.told.insert(id, told)));
        }
        let News { notices, fixed, .. } = draft.news;
        self.given_notices.extend(notices.keys().filter(|notice| notice.is_given_once()).cloned());
        (rendered.report, Receipt { notices, fixed, ..receipt })
    }

    fn answer_call(&mut self, draft: &mut Draft, receipt: &mut Receipt) {
        self.answered = draft.last_change;
        if self.introduced.is_some() {
            self.introduced = Some(Start::Fresh);
        }
        receipt.reads = &self.reads - &draft.open_reads;
        self.reads = std::mem::take(&mut draft.open_reads);
        self.pending_reads = self.reads.clone();
        self.behind = std::mem::take(&mut draft.behind);
        draft.news.fixed = std::mem::take(&mut self.fixed);
        // A refactoring prints the report as its verdict, where advice has no place.
        let is_due =
            |notice: &Notice| !draft.is_for_command || !matches!(notice, Notice::NotRun(_));
        draft.news.notices = self.notices.extract_if(.., |notice, _| is_due(notice)).collect();
    }

    /// Says whether the turn goes on. It does so once for a given set of findings, once for checks
    /// that cannot finish, and once for each thing that went unchecked and has not been said.
    fn hold(&mut self, draft: &mut Draft, is_repeated: bool, receipt: &mut Receipt) -> bool {
        let news = &mut draft.news;
        if !is_repeated {
            self.holds_in_a_row = 0;
        }
        if self.held_unfinished == Some(draft.last_change) {
            news.unfinished.clear();
        } else if news.unfinished.is_empty() && news.still_running.is_empty() {
            self.behind.clear();
        }
        let has_finding = news.items.iter().any(|item| !self.held_for.contains(&item.id));
        let has_gap = !news.unfinished.is_empty() || self.notices.keys().any(Notice::holds_turn);
        if !(has_finding || has_gap) || self.holds_in_a_row >= MOST_HOLDS {
            return false;
        }

        self.holds_in_a_row += 1;
        if !has_finding {
            news.items.clear();
        }
        for id in news.items.iter().map(|item| &item.id).chain(&draft.duplicates) {
            if self.held_for.insert(*id) {
                receipt.held_for.push(*id);
            }
        }
        if !news.unfinished.is_empty() {
            self.held_unfinished = Some(draft.last_change);
        }
        news.notices = self.notices.extract_if(.., |notice, _| notice.is_told_at_stop()).collect();
        news.dependents.clear();
        true
    }

    /// Where a finding comes twice, the later way of telling it counts.
    fn newly_told(&self, draft: &Draft, rendered: &Rendered) -> Vec<(FindingId, Told)> {
        let mut told = Vec::new();
        let counted = rendered.counted.iter().filter(|id| !self.told.contains_key(id));
        told.extend(counted.map(|id| (*id, Told::Counted)));
        told.extend(rendered.merged.iter().chain(&draft.duplicates).map(|id| (*id, Told::Merged)));
        told.extend(rendered.listed.iter().map(|id| (*id, Told::Listed)));
        for item in &draft.news.items {
            if item.is_demoted && rendered.listed.contains(&item.id) {
                told.push((item.id, Told::Advised));
            }
        }
        told.extend(draft.news.withdrawn.iter().map(|item| (item.id, Told::Withdrawn)));
        told
    }

    pub(super) fn take_back(&mut self, receipt: Receipt) {
        for (id, before) in receipt.told.into_iter().rev() {
            match before {
                Some(before) => self.told.insert(id, before),
                None => self.told.remove(&id),
            };
        }
        for id in &receipt.held_for {
            self.held_for.remove(id);
        }
        self.held_unfinished = None;
        self.fixed += receipt.fixed;
        self.answered = self.answered.min(receipt.answered);
        self.reads.extend(receipt.reads);
        self.behind = receipt.behind;
        for (notice, mut files) in receipt.notices {
            self.given_notices.remove(&notice);
            self.notices.entry(notice).or_default().append(&mut files);
        }
    }
}
