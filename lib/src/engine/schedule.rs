//! Gives each checker its most urgent files, one job at a time. Background work comes in small
//! batches and gives way to a hook's question.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use lsphook_decisions::report::DETAILED;
use lsphook_model::path::AbsPath;
use tokio::task::AbortHandle;

use super::early::Early;
use super::hooks::Hook;
use super::job::{FixBudget, Job, Others};
use super::projects::{Project, ProjectId};
use super::{Engine, Message, headers};
use crate::config::Strategy;
use crate::ledger::{ChangeId, Rank, Subject};

/// The aim for a batch that a hook waits for, and for one that a hook may have to wait behind.
const URGENT_BATCH: Duration = Duration::from_millis(250);
const BACKGROUND_BATCH: Duration = Duration::from_millis(20);
const MOST_FILES: usize = 256;
const MOST_OPENED: usize = 32;
/// The files of one patch are judged together, however slow the server.
const NAMED_FILES: usize = 8;
/// Fixes get at most this share of a write's budget.
const FIX_SHARE: u32 = 5;
/// Kept free before a hook's deadline, so that fixes never cost it the errors.
const FIX_MARGIN: Duration = Duration::from_millis(60);
/// Background work rests this long once a tool is about to write.
const WRITE_PAUSE: Duration = Duration::from_millis(400);
/// Dependents that should be untouched wait for a lull of this length, unless they are quick: a
/// server cannot always be interrupted, and the next edit would queue behind them.
const LULL: Duration = Duration::from_secs(2);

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
    pub started: Instant,
    pub early: Early,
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
            if self.may_start(id, rank, paused) {
                self.start_job(id, rank);
            }
        }
    }

    fn may_start(&self, id: ProjectId, rank: Rank, paused: bool) -> bool {
        let project = &self.projects[&id];
        let is_awaited = || !self.watchers.is_empty() || self.hooks.iter().any(Hook::waits_for_all);
        let is_quick = || {
            project.ledger.whole.is_some()
                || project.pace.per_file * project.ledger.active_dues().count() as u32
                    <= URGENT_BATCH
        };
        let is_time = match rank {
            Rank::Named | Rank::Likely => true,
            Rank::Rest | Rank::Baseline => !paused,
            Rank::Quiet => {
                !paused && (self.last_change.elapsed() >= LULL || is_awaited() || is_quick())
            }
            Rank::Idle => false,
        };
        // What is on disk but in no change yet would be blamed on nobody, or on the wrong one.
        let is_settled = || {
            !self.installed.contains(&id)
                && !self.tree.unsettled().any(|file| project.heeds(file, &self.tree))
        };
        is_time && !project.stalled && self.tree.is_ready() && is_settled()
    }

    fn start_job(&mut self, id: ProjectId, rank: Rank) {
        let number = self.next_number();
        let job = self.plan(id, number, rank);
        let Some(project) = self.projects.get_mut(&id) else { return };
        let (handle, files, started) = (self.handle.clone(), job.files.clone(), Instant::now());
        let is_live = project.reads_disk() || project.checker.health().pid.is_some();
        let task = self.runtime.spawn(job.run());
        project.running = Some(Running {
            task: task.abort_handle(),
            number,
            as_of: self.history.last,
            files,
            rank,
            spoiled: false,
            was_warm: project.pace.has_answered && is_live,
            started,
            early: Early::new(project),
        });
        project.pace.busy_since.get_or_insert(started);
        self.runtime.spawn(async move {
            let result = match task.await {
                Ok(result) => result,
                Err(error) if error.is_cancelled() => return,
                Err(_) => Err(anyhow!("lsphook failed; `lsphook logs` has the cause")),
            };
            handle.send(Message::Finished { project: id, job: number, result });
        });
    }

    fn plan(&self, id: ProjectId, number: u64, rank: Rank) -> Job {
        let (project, policy) = (&self.projects[&id], &self.config.policy);
        let ledger = &project.ledger;
        let epochs = |file: &AbsPath| {
            ledger
                .dues
                .get(ledger.whole.as_ref().unwrap_or(file))
                .map(|due| due.epochs.clone())
                .unwrap_or_default()
        };
        let subject = |file: &AbsPath| Subject {
            file: file.clone(),
            record: ledger.records.get(file).cloned(),
            epochs: epochs(file),
        };
        let files = if ledger.whole.is_some() {
            self.changed_files(project)
        } else {
            self.batch(project, rank)
        };
        let subjects: Vec<_> = match ledger.whole {
            Some(_) => ledger.records.keys().map(subject).collect(),
            None => files.iter().map(subject).collect(),
        };
        let is_named =
            |file: &&AbsPath| ledger.dues.get(*file).is_some_and(|due| due.rank == Rank::Named);
        let on_trial: HashSet<_> = subjects.iter().map(|subject| &subject.file).collect();
        let masks: Vec<_> = ledger.masks().filter(|mask| !on_trial.contains(&mask.file)).collect();
        let wants_fixes = policy.quick_fixes && (rank == Rank::Named || masks.len() < DETAILED);
        let fixes = wants_fixes.then(|| self.fix_budget(project, &files));
        let handle = self.handle.clone();
        let on_sign = move |sign| handle.send(Message::Sign { project: id, job: number, sign });
        Job {
            checker: project.checker.clone(),
            open: files.iter().filter(is_named).take(MOST_OPENED).cloned().collect(),
            hosts: headers::hosts(&files, &self.tree),
            others: ledger
                .whole
                .as_ref()
                .map(|root| Others { known_clean: ledger.complete, epochs: epochs(root) }),
            masks,
            files,
            subjects,
            history: self.history.clone(),
            store: self.tree.store.reader.clone(),
            floor: policy.min_severity,
            fixes,
            on_sign: Some(Box::new(on_sign)),
            shadow: None,
        }
    }

    fn fix_budget(&self, project: &Project, files: &[AbsPath]) -> FixBudget {
        let awaited = project.ledger.dues.values().filter(|due| due.rank <= Rank::Likely).count();
        FixBudget {
            most: self.config.policy.write_budget / FIX_SHARE,
            deadline: self.hooks.iter().map(|hook| hook.deadline - FIX_MARGIN).min(),
            holds_up_others: project.ledger.whole.is_none() && awaited > files.len(),
        }
    }

    /// A server of whole projects must be given some file to know which project is meant.
    fn changed_files(&self, project: &Project) -> Vec<AbsPath> {
        let due = project.ledger.dues.keys().filter(|file| self.tree.get(file).is_some());
        let mut files: Vec<_> = due.cloned().collect();
        if files.is_empty() && project.spec.strategy != Strategy::Cargo {
            files.extend(
                self.tree.sources(&project.root).find(|file| project.spec.handles(file)).cloned(),
            );
        }
        files
    }

    fn batch(&self, project: &Project, rank: Rank) -> Vec<AbsPath> {
        let is_urgent = rank <= Rank::Likely || !self.hooks.is_empty();
        let time = if is_urgent { URGENT_BATCH } else { BACKGROUND_BATCH };
        let size = time.div_duration_f64(project.pace.per_file) as usize;
        let least = if rank == Rank::Named { NAMED_FILES } else { 1 };
        let last_change = self.history.since(self.history.last).filter(|_| rank == Rank::Likely);
        let changed = last_change.flat_map(|change| &change.files).take(MOST_FILES);
        let importers: HashSet<_> =
            changed.flat_map(|file| self.tree.imports.importers(&file.path)).collect();
        // The last to be touched come first, since a hook is waiting for those. Should its budget
        // end, the files that import the change are the likeliest to have errors.
        let mut due: Vec<_> =
            project.ledger.dues.iter().filter(|(_, due)| due.rank == rank).collect();
        due.sort_by_cached_key(|(file, due)| {
            let touched = due.epochs.last().map_or(u64::MAX, |epoch| epoch.ranked_at);
            (Reverse(touched), !importers.contains(file))
        });
        due.into_iter().take(size.clamp(least, MOST_FILES)).map(|(file, _)| file.clone()).collect()
    }
}
