//! Takes in what checkers say. A result that the disk has overtaken is dropped, never told.

use anyhow::Result;
use lsphook_decisions::report::Notice;
use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;

use super::job::Verdicts;
use super::masking::Masking;
use super::projects::{Project, ProjectId};
use super::schedule::Running;
use super::unfinished::is_unfinished;
use super::{Engine, Mode};
use crate::checkers::checker::GaveUp;
use crate::checkers::lsp::Assurance;
use crate::ledger::{Cause, Due, Rank, Record};

impl Engine {
    pub(super) fn finish(&mut self, id: ProjectId, number: u64, result: Result<Verdicts>) {
        if let Ok(verdicts) = &result {
            self.tree.verify(verdicts.records.keys());
        }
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
        let Some(Project { ledger, .. }) = self.projects.get(&id) else { return };
        let is_overtaken = |file: &AbsPath| {
            ledger.dues.get(file).is_some_and(|due| due.last_change() > running.as_of)
        };
        if ledger.whole.as_ref().is_some_and(is_overtaken) {
            return;
        }
        let Verdicts { mut unanswered, mut records, .. } = verdicts;
        unanswered.retain(|(file, _)| !is_overtaken(file));
        records.retain(|file, _| {
            !is_overtaken(file) && (ledger.whole.is_some() || ledger.dues.contains_key(file))
        });
        let files: Vec<_> = records.keys().cloned().collect();
        // A whole project's check has a record for these too, which takes the due and any notice.
        let with_due = |(file, why)| Some((ledger.dues.get(&file)?.clone(), file, why));
        let unanswered: Vec<_> = unanswered.into_iter().filter_map(with_due).collect();
        for (file, record) in records {
            self.commit_record(id, &file, record);
        }
        for (due, file, assurance) in unanswered {
            self.leave_unanswered(id, &file, &due, assurance);
        }
        let Some(project) = self.projects.get_mut(&id) else { return };
        let (mut masking, ledger) = (Masking::new(project, &self.tree), &mut project.ledger);
        for file in &files {
            let gone = ledger.drop_unmasked(file, |broken| masking.reaches(broken, file));
            self.agents.forget(&gone, true);
        }
        if ledger.whole.is_some() {
            ledger.dues.clear();
            let is_masked = ledger.masks().any(|mask| mask.stage == Stage::Parse);
            self.agents.forget(&ledger.foretold.take_all(), !is_masked);
            (ledger.complete, project.needs_all_crates) = (true, false);
        }
    }

    fn leave_unanswered(&mut self, id: ProjectId, file: &AbsPath, due: &Due, why: Assurance) {
        let Some(Project { ledger, spec, .. }) = self.projects.get_mut(&id) else { return };
        ledger.dues.entry(file.clone()).and_modify(|due| due.rank = Rank::Idle);
        let server = &spec.name;
        let notice = match why {
            Assurance::Skipped(reason) => Notice::Unchecked(format!("{server}: {reason}")),
            Assurance::Unbuilt(reason) => Notice::Unchecked(format!("{server}: {reason}")),
            _ => Notice::Silent(server.clone()),
        };
        self.tell_of(file, due, notice);
    }

    fn commit_record(&mut self, id: ProjectId, file: &AbsPath, record: Record) {
        let Some(Project { ledger, spec, .. }) = self.projects.get_mut(&id) else { return };
        let unfinished = ledger.dues.get(file).and_then(Due::sole_epoch);
        let unfinished =
            unfinished.filter(|write| is_unfinished(&self.agents, &self.tree, file, write));
        let is_read = self.agents.iter().any(|(_, agent)| agent.reads.contains(file));
        if unfinished.is_some() && !is_read && ledger.postpone_first_record(file) {
            return;
        }
        let is_by_git = |key: &AbsPath| ledger.dues.get(key).is_some_and(Due::is_by_git);
        let cause = Cause { by_git: ledger.whole.iter().chain([file]).any(is_by_git), unfinished };
        let (due, server) = (ledger.dues.remove(file), &spec.name);
        for (_, agent) in self.agents.iter_mut().filter(|(_, agent)| agent.projects.contains(&id)) {
            agent.notices.retain(|notice, files| {
                !(notice.is_outdated_by(server) && files.remove(file) && files.is_empty())
            });
        }
        let notice = match (record.conflicts.as_slice(), record.unconfirmed) {
            ([first, ..], _) => {
                Some(Notice::Conflicts { line: *first, blocks: record.conflicts.len() })
            }
            ([], true) if record.findings.is_empty() => Some(Notice::Unconfirmed(server.clone())),
            _ => None,
        };
        let gone = ledger.commit(file, Some(record), cause, &mut self.last_finding);
        self.agents.forget(&gone, true);
        if let Some((notice, due)) = notice.zip(due) {
            self.tell_of(file, &due, notice);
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
