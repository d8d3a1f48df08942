//! Gives each checker its most urgent files, one job at a time. Background work comes in small
//! batches and gives way to a hook's question.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use tokio::task::AbortHandle;

use super::job::{FixBudget, Job, Others};
use super::projects::{Project, ProjectId};
use super::{Engine, Message, headers};
use crate::config::Strategy;
use crate::ledger::{ChangeId, Due, Rank, Subject};
use crate::path::AbsPath;

/// The aim for a batch that a hook waits for, and for one that a hook may have to wait behind.
const URGENT_BATCH: Duration = Duration::from_millis(250);
const BACKGROUND_BATCH: Duration = Duration::from_millis(20);
const MOST_FILES: usize = 64;
/// Fixes get at most this share of a write's budget.
const FIX_SHARE: u32 = 5;
/// Kept free before a hook's deadline, so that fixes never cost it the errors.
const FIX_MARGIN: Duration = Duration::from_millis(60);
/// Background work rests this long once a tool is about to write.
const WRITE_PAUSE: Duration = Duration::from_millis(400);

pub struct Running {
    pub task: AbortHandle,
    pub number: u64,
    /// The last change that it knows of.
    pub as_of: ChangeId,
    pub files: Vec<AbsPath>,
    pub rank: Rank,
    /// The disk changed under it.
    pub spoiled: bool,
    pub was_warm: bool,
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
            hosts: headers::hosts(&files, &self.tree),
            files,
            subjects,
            others,
            masks,
            history: self.history.clone(),
            store: self.tree.store.reader.clone(),
            floor: self.config.policy.min_severity,
            fixes: self.config.policy.quick_fixes.then_some(FixBudget {
                most: self.config.policy.write_budget / FIX_SHARE,
                deadline,
            }),
            shadow: None,
        })
    }
}
