//! Takes in what checkers say. A result that the disk has overtaken is dropped, never told.

use anyhow::Result;

use super::job::Verdicts;
use super::projects::ProjectId;
use super::schedule::Running;
use super::{Engine, Mode};
use crate::checker::GaveUp;
use crate::finding::Stage;
use crate::ledger::{Author, Due, Rank};
use crate::lsp::Assurance;
use crate::path::AbsPath;
use crate::report::Notice;

impl Engine {
    pub(super) fn finish(&mut self, id: ProjectId, number: u64, result: Result<Verdicts>) {
        self.refresh(false);
        self.heed_setup_changes();
        if !self.hooks.is_empty() {
            self.settle(None);
        }
        let Some(project) = self.projects.get_mut(&id) else { return };
        let Some(running) = project.running.take_if(|running| running.number == number) else {
            return;
        };
        match result {
            Ok(verdicts) => {
                project.pace.learn(&running, verdicts.phases.check);
                let name = project.spec.name.clone();
                self.hooks.iter_mut().for_each(|hook| hook.timing.add(&name, verdicts.phases));
                if !running.spoiled {
                    self.commit(id, &running, verdicts);
                }
            }
            Err(_) if running.spoiled && project.reads_disk() => {}
            Err(error) => self.excuse(id, &error),
        }
    }

    fn commit(&mut self, id: ProjectId, running: &Running, verdicts: Verdicts) {
        let Some(project) = self.projects.get_mut(&id) else { return };
        let (ledger, server) = (&mut project.ledger, &project.spec.name);
        let is_overtaken =
            |due: Option<&Due>| due.is_some_and(|due| due.last_change() > running.as_of);
        if ledger.whole.as_ref().is_some_and(|root| is_overtaken(ledger.dues.get(root))) {
            return;
        }
        let by_git = |due: Option<&Due>| {
            due.is_some_and(|due| due.epochs.iter().any(|epoch| epoch.author == Author::Git))
        };
        let whole_by_git = ledger.whole.as_ref().is_some_and(|root| by_git(ledger.dues.get(root)));
        let mut notices = Vec::new();
        for (file, assurance) in verdicts.unanswered {
            let Some(due) = ledger.dues.get_mut(&file).filter(|due| !is_overtaken(Some(due)))
            else {
                continue;
            };
            due.rank = Rank::Idle;
            let notice = match assurance {
                Assurance::Skipped(reason) => Notice::Unchecked(format!("{server}: {reason}")),
                Assurance::Unbuilt => {
                    Notice::Unchecked(format!("{server}: {}", Assurance::UNBUILT))
                }
                _ => Notice::Silent(server.clone()),
            };
            notices.push((notice, file, due.clone()));
        }
        for (file, record) in verdicts.records {
            if is_overtaken(ledger.dues.get(&file))
                || (ledger.whole.is_none() && !ledger.dues.contains_key(&file))
            {
                continue;
            }
            let due = ledger.dues.remove(&file);
            for (_, agent) in
                self.agents.iter_mut().filter(|(_, agent)| agent.projects.contains(&id))
            {
                agent.notices.retain(|notice, files| {
                    !(notice.is_outdated_by(server) && files.remove(&file) && files.is_empty())
                });
            }
            let notice = match (record.conflicts.as_slice(), record.unconfirmed) {
                ([first, ..], _) => {
                    Some(Notice::Conflicts { line: *first, blocks: record.conflicts.len() })
                }
                ([], true) if record.findings.is_empty() => {
                    Some(Notice::Unconfirmed(server.clone()))
                }
                _ => None,
            };
            let by_git = whole_by_git || by_git(due.as_ref());
            notices.extend(notice.zip(due).map(|(notice, due)| (notice, file.clone(), due)));
            let gone = ledger.commit(&file, Some(record), by_git, &mut self.last_finding);
            self.agents.forget(&gone, true);
        }
        if ledger.whole.is_some() {
            ledger.dues.clear();
            let is_masked = ledger.masks().any(|mask| mask.stage == Stage::Parse);
            self.agents.forget(&ledger.foretold.take_all(), !is_masked);
            (ledger.complete, project.needs_all_crates) = (true, false);
        }
        for (notice, file, due) in notices {
            self.tell_of(&file, &due, notice);
        }
    }

    /// Says why, and leaves the files due for the next try.
    fn excuse(&mut self, id: ProjectId, error: &anyhow::Error) {
        let Some(project) = self.projects.get_mut(&id) else { return };
        log::warn!("{}: {error:#}", project.spec.name);
        (project.stalled, project.pace.busy_since) = (true, None);
        let reason = format!("{}: {error:#}", project.spec.name);
        let notice = if error.is::<GaveUp>() {
            Notice::Unavailable(reason)
        } else {
            Notice::Unchecked(reason)
        };
        let fresh = project.ledger.dues.iter_mut().filter(|(_, due)| !due.excused);
        let fresh: Vec<_> = fresh
            .map(|(file, due)| {
                due.excused = true;
                (file.clone(), due.clone())
            })
            .collect();
        let only_root = fresh.len() == 1;
        for (file, due) in fresh.iter().filter(|(file, _)| only_root || !file.is_dir()) {
            self.tell_of(file, due, notice.clone());
        }
    }

    /// Tells whoever changed the file, changed what it probably needs, or read it.
    fn tell_of(&mut self, file: &AbsPath, due: &Due, notice: Notice) {
        let closest = if matches!(notice, Notice::Unchecked(_) | Notice::Unavailable(_)) {
            Rank::Likely
        } else {
            Rank::Named
        };
        for (id, agent) in self.agents.iter_mut() {
            if due.epochs_of(id).any(|epoch| epoch.rank <= closest)
                || (agent.reads.contains(file) && !matches!(notice, Notice::Unconfirmed(_)))
            {
                agent.notify(notice.clone(), Some(file));
            }
        }
    }

    /// A server with no barrier has spoken again, after its answer was taken.
    pub(super) fn heed_push(&mut self, id: ProjectId, file: &AbsPath) {
        let Some(project) = self.projects.get_mut(&id).filter(|_| self.mode == Mode::Broker) else {
            return;
        };
        if project.running.as_ref().is_some_and(|running| running.files.contains(file)) {
            return;
        }
        if let Some(due) = project.ledger.dues.get_mut(file) {
            due.rank = due.rank.min(Rank::Likely);
        } else if let Some(record) = project.ledger.records.get(file) {
            let cause = self.history.since(0).rev().find(|change| {
                change.files.iter().any(|entry| {
                    entry.path == *file
                        || (change.id > record.as_of && project.spec.handles(&entry.path))
                })
            });
            match cause {
                Some(change) => project.ledger.mark(file, change.author, change.id, Rank::Quiet),
                None => drop(project.ledger.want(file.clone(), Rank::Quiet)),
            }
        }
    }
}
