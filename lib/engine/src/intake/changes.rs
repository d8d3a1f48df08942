//! Takes in one author's change: records its steps, and orders the work that it makes.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;

use super::Intake;
use crate::changes::Authorship;
use crate::checkers::CheckerState;
use crate::ids::AgentId;
use crate::input::{ChangeSet, Impact, Reach, Urgency};
use crate::report::Notice;
use crate::scheduler::OwedCheck;

/// From this many files on, what git has brought is worth a line.
const NOTEWORTHY_FILES: usize = 10;
/// With no more broken files than this, a hook waits to hear whether its change has fixed them.
const FEW_BROKEN: usize = 8;

impl Intake<'_> {
    /// `added` are the files that the author's tools called new.
    pub fn take_change(&mut self, by: Authorship, change: &ChangeSet, added: &BTreeSet<AbsPath>) {
        if change.files.is_empty() && change.commit_diffs.is_empty() && change.impacts.is_empty() {
            return;
        }
        let recorded = self.changes.record(by, change, added);
        let state = self.changes.now();
        let environment = by.author.agent().and_then(|agent| self.sessions.environment(agent));
        let in_commits = change.commit_diffs.iter().flat_map(|commit| &commit.files);
        let changed: BTreeSet<_> =
            change.files.iter().chain(in_commits).map(|file| &file.path).collect();
        let deleted = change.files.iter().filter(|file| file.new == Version::Absent);
        let deleted: BTreeSet<_> = deleted.map(|file| &file.path).collect();
        let may_bring_back =
            recorded.brought > 0 || change.files.iter().any(|file| file.old.is_blank());

        for (id, impact) in &change.impacts {
            let Some(checker) = self.checkers.get_mut(*id) else { continue };
            let ledger = checker.ledger_mut();
            for (file, _) in &impact.files {
                if changed.contains(file) {
                    ledger.outdate(file, state, deleted.contains(file));
                } else {
                    ledger.add(file);
                }
            }
            if impact.reach != Reach::ChangedFiles {
                ledger.outdate_all(state);
            }

            let profile = checker.profile();
            let is_authors = environment.is_some_and(|own| profile.environments.contains(&own));
            let agent = if is_authors { by.author.agent() } else { None };
            let mut owed = owed_checks(checker, change, impact, agent, may_bring_back);
            for (subject, agent) in checker.ledger().masked_work(self.changes.line_blame()) {
                if changed.contains(&subject) || subject == profile.root {
                    owed.push(OwedCheck { subject, agent, urgency: Urgency::Background });
                }
            }
            let writer = if recorded.has_own_step { agent } else { None };
            self.scheduler.note_change(self.now, checker, impact, writer, owed, state);
        }

        let Some(agent) = by.author.agent() else { return };
        self.sessions.note_change(agent, recorded.first, state, &change.unserved);
        let mailbox = self.outbox.mailbox(agent);
        if recorded.brought >= NOTEWORTHY_FILES {
            mailbox.notify(Notice::Git(recorded.brought), None);
        }
        if recorded.has_own_step {
            for (notice, file) in &change.notices {
                mailbox.notify(notice.clone(), file.as_ref());
            }
        }
    }
}

/// The subjects with an agent's findings that the change may have fixed. The change's own author
/// hears at once of what it has fixed. `or_return` adds the subjects whose findings may come back.
fn owed_checks(
    checker: &CheckerState,
    change: &ChangeSet,
    impact: &Impact,
    author: Option<AgentId>,
    or_return: bool,
) -> Vec<OwedCheck> {
    let ledger = checker.ledger();
    let subjects_up_to = |least: Urgency| {
        let files = impact.files.iter().filter(|(_, urgency)| *urgency <= least);
        BTreeSet::from_iter(files.map(|(file, _)| ledger.subject_of(file)))
    };
    let mut owed = ledger.owed(or_return);

    // A finding that leaves one changed file may have gone to any other.
    let named = subjects_up_to(Urgency::Named);
    let has_git = !change.commit_diffs.is_empty();
    let touched = owed.iter().filter(|(subject, _)| has_git || named.contains(subject));
    for owner in BTreeSet::from_iter(touched.map(|(_, owner)| *owner)) {
        owed.extend(named.iter().map(|subject| ((*subject).clone(), owner)));
    }
    owed.retain(|(subject, _)| !ledger.is_settled(subject));

    let listed = subjects_up_to(Urgency::Dependent);
    let may_depend = |subject: &AbsPath| {
        change.unrelated.is_empty() || change.unrelated.values().any(|far| !far.contains(subject))
    };
    let is_few = owed.iter().filter(|(subject, _)| may_depend(subject)).count() <= FEW_BROKEN;
    let mut checks = Vec::new();
    for (subject, agent) in owed {
        let is_likely = impact.reach == Reach::Irreversible
            || listed.contains(&subject)
            || (is_few && may_depend(&subject));
        let is_awaited = is_likely && author == Some(agent);
        let urgency = if is_awaited { Urgency::Likely } else { Urgency::Background };
        checks.push(OwedCheck { subject, agent, urgency });
    }
    checks
}
