//! Gives each checker its most urgent files, one job at a time, and takes in the results.
//! Background work comes in small batches and gives way to a hook's question.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tokio::task::AbortHandle;

use super::job::{FixBudget, Job, Others, Verdicts};
use super::projects::{Project, ProjectId};
use super::{Engine, Message, Mode};
use crate::checker::GaveUp;
use crate::config::Strategy;
use crate::ledger::{Author, ChangeId, Due, Rank, Subject};
use crate::lsp::Assurance;
use crate::path::AbsPath;
use crate::report::Notice;

/// The aim for a batch that a hook waits for, and for one that a hook may have to wait behind.
const URGENT_BATCH: Duration = Duration::from_millis(250);
const BACKGROUND_BATCH: Duration = Duration::from_millis(20);
const MOST_FILES: usize = 64;
const FIX_TIME: Duration = Duration::from_millis(400);
/// Kept free before a hook's deadline, so that fixes never cost it the errors.
const FIX_MARGIN: Duration = Duration::from_millis(60);
/// Background work rests this long once a tool is about to write.
const WRITE_PAUSE: Duration = Duration::from_millis(400);

pub struct Running {
    pub task: AbortHandle,
    number: u64,
    /// The last change that it knows of.
    as_of: ChangeId,
    pub files: Vec<AbsPath>,
    rank: Rank,
    /// The disk changed under it.
    pub spoiled: bool,
    was_warm: bool,
}

/// How fast a checker has been.
pub struct Pace {
    pub per_file: Duration,
    /// Its last answers about a changed file, once warm.
    pub recent: VecDeque<Duration>,
    /// Since when it has had work and finished none.
    pub busy_since: Option<Instant>,
    pub has_answered: bool,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            per_file: Duration::from_millis(15),
            recent: VecDeque::new(),
            busy_since: None,
            has_answered: false,
        }
    }
}

impl Pace {
    /// Whether waiting would only use up the budget.
    pub fn is_hopeless(&self, budget: Duration) -> bool {
        let always_slower = self.recent.len() >= 2 && self.recent.iter().all(|took| *took > budget);
        always_slower || self.busy_since.is_some_and(|since| since.elapsed() > 2 * budget)
    }

    fn learn(&mut self, running: &Running, took: Duration) {
        if running.was_warm {
            self.per_file = (3 * self.per_file + took / running.files.len().max(1) as u32) / 4;
            if running.rank == Rank::Named && running.files.len() <= 2 {
                self.recent.push_front(took);
                self.recent.truncate(2);
            }
        }
        (self.busy_since, self.has_answered) = (None, true);
    }
}

impl Project {
    fn urgency(&self) -> Rank {
        self.ledger.dues.values().map(|due| due.rank).min().unwrap_or(Rank::Idle)
    }

    /// A first build may take minutes, and is not lost by finishing. A server that only pushes
    /// would go on with the old text anyway, and its push would pass for the next one.
    fn can_cancel(&self) -> bool {
        self.spec.strategy != Strategy::Auto && (!self.reads_disk() || self.pace.has_answered)
    }
}

impl Engine {
    pub(super) fn has_work(&self) -> bool {
        self.projects.values().any(|project| {
            project.running.is_some() || (!project.stalled && project.urgency() < Rank::Idle)
        })
    }

    pub(super) fn schedule(&mut self) {
        let is_about_to_write = |call: &super::agents::OpenCall| {
            !call.is_shell && call.opened.elapsed().is_ok_and(|age| age < WRITE_PAUSE)
        };
        let paused =
            self.hooks.is_empty() && self.open_calls().any(|(_, call)| is_about_to_write(call));
        for id in self.projects.keys().copied().collect::<Vec<_>>() {
            let Some(project) = self.projects.get_mut(&id) else { continue };
            let rank = project.urgency();
            if let Some(running) = &project.running {
                let is_in_the_way = running.rank > Rank::Likely
                    && (paused || rank <= Rank::Likely)
                    && project.ledger.whole.is_none();
                if !project.can_cancel() || !(running.spoiled || is_in_the_way) {
                    continue;
                }
                project.cancel();
            }
            let lowest = if paused { Rank::Likely } else { Rank::Baseline };
            // What is on disk but in no change yet would be blamed on nobody, or on the wrong one.
            let is_clear = || {
                self.tree.is_ready()
                    && !self.installed.contains(&id)
                    && !self.tree.unsettled().any(|file| project.heeds(file, &self.tree))
            };
            if rank <= lowest && !project.stalled && is_clear() {
                self.start_job(id, rank);
            }
        }
    }

    fn start_job(&mut self, id: ProjectId, rank: Rank) {
        let number = self.next_number();
        let Some(job) = self.plan(id, rank) else { return };
        let Some(project) = self.projects.get_mut(&id) else { return };
        let (handle, files) = (self.handle.clone(), job.files.clone());
        let was_warm = project.pace.has_answered
            && (project.reads_disk() || project.checker.health().pid.is_some());
        let task = self.runtime.spawn(job.run());
        project.running = Some(Running {
            task: task.abort_handle(),
            number,
            as_of: self.history.last,
            files,
            rank,
            spoiled: false,
            was_warm,
        });
        project.pace.busy_since.get_or_insert_with(Instant::now);
        self.runtime.spawn(async move {
            let result = match task.await {
                Err(error) if error.is_cancelled() => return,
                result => result.unwrap_or_else(|_| {
                    Err(anyhow!("lsphook failed; `lsphook logs` has the cause"))
                }),
            };
            handle.send(Message::Finished { project: id, job: number, result });
        });
    }

    fn plan(&mut self, id: ProjectId, rank: Rank) -> Option<Job> {
        let project = self.projects.get_mut(&id)?;
        let ledger = &mut project.ledger;
        let subject = |ledger: &crate::ledger::Ledger, file: &AbsPath, due: Option<&Due>| Subject {
            file: file.clone(),
            record: ledger.records.get(file).cloned(),
            epochs: due.map(|due| due.epochs.clone()).unwrap_or_default(),
        };
        let (mut files, subjects, others, masks);
        if let Some(root) = &ledger.whole {
            let due = ledger.dues.get(root);
            files = ledger
                .dues
                .keys()
                .filter(|file| self.tree.get(file).is_some())
                .cloned()
                .collect::<Vec<_>>();
            if files.is_empty() && project.spec.strategy != Strategy::Cargo {
                files.extend(
                    self.tree.sources(root).find(|file| project.spec.handles(file)).cloned(),
                );
            }
            subjects = ledger.records.keys().map(|file| subject(ledger, file, due)).collect();
            others = Some(Others {
                known_clean: ledger.complete,
                epochs: due.map(|due| due.epochs.clone()).unwrap_or_default(),
            });
            masks = Vec::new();
        } else {
            let time = if rank <= Rank::Likely || !self.hooks.is_empty() {
                URGENT_BATCH
            } else {
                BACKGROUND_BATCH
            };
            let size = (time.as_micros() / project.pace.per_file.as_micros().max(1)) as usize;
            // The last to be touched come first: those are the ones that a hook is waiting for.
            let mut due: Vec<_> = ledger.dues.iter().filter(|(_, due)| due.rank == rank).collect();
            due.sort_by_key(|(_, due)| {
                std::cmp::Reverse(due.epochs.last().map_or(u64::MAX, |epoch| epoch.ranked_at))
            });
            let least = if rank == Rank::Named { 8 } else { 1 };
            due.truncate(size.clamp(least, MOST_FILES));
            files = due.iter().map(|(file, _)| (*file).clone()).collect::<Vec<_>>();
            subjects = due.iter().map(|(file, due)| subject(ledger, file, Some(due))).collect();
            others = None;
            masks = ledger.masks().filter(|mask| !files.contains(&mask.file)).collect();
        }
        let is_named =
            |file: &&AbsPath| ledger.dues.get(*file).is_some_and(|due| due.rank == Rank::Named);
        let deadline = self.hooks.iter().map(|hook| hook.deadline - FIX_MARGIN).min();
        Some(Job {
            checker: project.checker.clone(),
            open: files.iter().filter(is_named).take(MOST_FILES).cloned().collect(),
            files,
            subjects,
            others,
            masks,
            history: self.history.clone(),
            store: self.tree.store.reader.clone(),
            floor: self.config.policy.min_severity,
            fixes: self.config.policy.quick_fixes.then_some(FixBudget { most: FIX_TIME, deadline }),
            shadow: None,
        })
    }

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
            self.agents.forget(&ledger.commit(&file, Some(record), by_git, &mut self.last_finding));
        }
        if ledger.whole.is_some() {
            ledger.dues.clear();
            ledger.complete = true;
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
