//! Starts and cancels the engine's jobs, and reports how they end.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::anyhow;
use lsphook_engine::Input;
use lsphook_engine::effect::{Fixable, Job};
use lsphook_engine::ids::{HookId, JobId};
use lsphook_engine::input::{FailureKind, JobFailure, Scope};
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use tokio::task::AbortHandle;

use super::baselines::Baseline;
use super::checkouts::Checkouts;
use super::member::Member;
use super::pool::Pool;
use super::progress::Progress;
use super::replay::Replay;
use super::task::Task;
use super::{Files, Handle, OnReport, Report, headers};
use lsphook_checkers::checker::{GaveUp, Question};
use lsphook_tools::outcome::{NotDownloaded, Unready};
use lsphook_workspace::files::tree::Reader;

const MOST_OPENED: usize = 32;
/// How many files' errors are kept for asking about fixes.
const FIXABLE_FILES: usize = 64;

pub struct Jobs {
    runtime: tokio::runtime::Handle,
    report: OnReport,
    scout: Handle,
    checkouts: Checkouts,
    running: HashMap<JobId, AbortHandle>,
}

impl Jobs {
    pub fn new(
        runtime: tokio::runtime::Handle,
        report: OnReport,
        scout: Handle,
        scratch: AbsPath,
    ) -> Self {
        Self { runtime, report, scout, checkouts: Checkouts::new(scratch), running: HashMap::new() }
    }

    /// `past` is an older state, with the store of its texts.
    pub fn task(
        &mut self,
        member: &Member,
        mut question: Question,
        past: Option<(Vec<(AbsPath, Version)>, Reader)>,
        files: &Files,
    ) -> Task {
        let spec = &member.launch.spec;
        // A server of whole projects must be given some file to know which project is meant.
        if member.scope() == Scope::Project
            && spec.is_server()
            && question.files.iter().all(|file| files.get(file).is_none())
        {
            question.files.extend(
                files.sources(&member.launch.root).find(|file| spec.handles(file)).cloned(),
            );
        }
        question.open.extend(
            question
                .files
                .iter()
                .filter(|file| files.get(file).is_some_and(|entry| entry.is_recoded))
                .cloned(),
        );
        let launch = &member.launch;
        let replay = past.map(|(past, store)| {
            let checkout = self.checkouts.for_launch(launch, true);
            Replay::plan(member, &question.files, past, store, files, checkout, self.scout.clone())
        });
        let runs_in_checkout = replay.is_none() && launch.checkout.is_some();
        Task {
            checker: member.checker.clone(),
            state: member.state.clone(),
            config: files.config().clone(),
            paged: Vec::new(),
            heeds_paths: true,
            hosts: if spec.is_server() {
                headers::hosts(&question.files, files)
            } else {
                headers::Hosts::new()
            },
            replay,
            checkout: runs_in_checkout
                .then(|| (self.checkouts.for_launch(launch, false), self.scout.clone())),
            progress: None,
            question,
        }
    }

    pub fn start(&mut self, job: Job, files: &Files, pool: &Pool) {
        let (id, report) = (job.id, self.report.clone());
        let Some(member) = pool.get(job.checker) else {
            let failure = JobFailure {
                cause: "it is no longer configured".into(),
                kind: FailureKind::Passing,
            };
            return report(Report::Input(Input::Answered(id, Err(failure))));
        };
        let is_replay = job.past.is_some();
        let is_shared = is_replay || job.is_background;
        let baseline = Baseline::of(member, job.past.as_deref().unwrap_or_default(), files)
            .filter(|_| is_shared);
        if let Some(answer) = baseline.as_ref().filter(|_| is_replay).and_then(Baseline::load) {
            return report(Report::Input(Input::Answered(id, Ok(answer))));
        }
        if job.is_doubtful {
            member.checker.unsettle();
        }
        let is_whole = member.scope() == Scope::Project;
        let mut asked = if is_whole { job.named.clone() } else { job.subjects };
        asked.retain(|file| member.may_answer_for(file));
        let question = Question {
            open: job
                .named
                .into_iter()
                .filter(|file| asked.contains(file) && files.get(file).is_some())
                .take(MOST_OPENED)
                .collect(),
            files: asked,
            changed: Some(job.changed).filter(|_| !is_replay && !job.is_doubtful),
            is_background: job.is_background,
        };
        let mut task = self.task(
            member,
            question,
            job.past.map(|past| (past, files.store.reader.clone())),
            files,
        );
        task.paged = job.broken;
        let spec = &member.launch.spec;
        let reports_progress = spec.as_command().map_or(is_whole, |command| command.with_edit);
        task.progress = (reports_progress && !is_replay).then(|| Progress {
            job: id,
            report: report.clone(),
            launch: member.launch.clone(),
            config: files.config().clone(),
        });

        let (name, state, scout) =
            (member.launch.spec.name.clone(), member.state.clone(), self.scout.clone());
        let work = self.runtime.spawn(task.run());
        self.running.retain(|_, task| !task.is_finished());
        self.running.insert(id, work.abort_handle());
        self.runtime.spawn(async move {
            let done = match work.await {
                Ok(done) => done,
                Err(error) if error.is_cancelled() => return,
                Err(_) => Err(anyhow!("lsphook failed; `lsphook logs` has the cause")),
            };
            let failure = |error: anyhow::Error| {
                log::warn!("{name}: {error:#}");
                JobFailure { cause: format!("{error:#}"), kind: kind_of(&error) }
            };
            let result = done.map_err(failure).map(|mut done| {
                let checking = format!("{name} {}", if is_replay { "baseline" } else { "check" });
                report(Report::Spent(vec![
                    (format!("{name} start"), done.starting),
                    (checking, done.checking),
                ]));
                let mut errors = state.errors.lock().expect("no holder panics");
                if !is_replay {
                    // A hook may ask about the answer before last.
                    if errors.len() > 4 * FIXABLE_FILES && !done.raw.is_empty() {
                        errors.clear();
                    }
                    errors.extend(std::mem::take(&mut done.raw).into_iter().take(FIXABLE_FILES));
                }
                done.answer
            });
            let to_share = baseline.zip(
                result
                    .as_ref()
                    .ok()
                    .filter(|answer| !answer.is_inexact && answer.incomplete.is_none())
                    .cloned(),
            );
            report(Report::Input(Input::Answered(id, result)));
            if let Some((baseline, answer)) = to_share {
                scout.send(move |scout| {
                    scout.catch_up(false);
                    let now = scout
                        .pool
                        .get(job.checker)
                        .and_then(|member| Baseline::of(member, &[], &scout.files));
                    (is_replay
                        || (now.as_ref() == Some(&baseline)
                            && !scout.pending.has_disturbed(job.checker)))
                    .then(|| baseline.save(&answer));
                });
            }
        });
    }

    pub fn cancel(&mut self, id: JobId) {
        if let Some(task) = self.running.remove(&id) {
            task.abort();
        }
    }

    pub fn cancel_all(&mut self) {
        for (_, task) in self.running.drain() {
            task.abort();
        }
    }

    /// `patience` bounds how long the checkers are kept from other work.
    pub fn find_fixes(&self, hook: HookId, wanted: Vec<Fixable>, pool: &Pool, patience: Duration) {
        let question = |fixable: Fixable| {
            let member = pool.get(fixable.checker)?;
            let errors = member.state.errors.lock().expect("no holder panics");
            let is_it = |seen: &&lsphook_tools::answer::Seen| {
                (seen.finding.start, &seen.finding.message)
                    == (fixable.finding.start, &fixable.finding.message)
            };
            Some((
                fixable.id,
                member.checker.clone(),
                errors.get(&fixable.file)?.iter().find(is_it)?.clone(),
                fixable.file,
            ))
        };
        let (questions, report) =
            (Vec::from_iter(wanted.into_iter().filter_map(question)), self.report.clone());
        self.runtime.spawn(async move {
            let (mut found, began) = (Vec::new(), tokio::time::Instant::now());
            for (id, checker, seen, file) in questions {
                let fixes = async { checker.lease().await?.fixes(&file, &seen).await };
                found.extend(
                    tokio::time::timeout_at(began + patience, fixes)
                        .await
                        .into_iter()
                        .flatten()
                        .map(|found| (id, found)),
                );
            }
            report(Report::Spent(vec![("fixes".into(), began.elapsed())]));
            report(Report::Input(Input::Fixes(hook, found)));
        });
    }
}

fn kind_of(error: &anyhow::Error) -> FailureKind {
    if error.is::<GaveUp>() {
        FailureKind::Lasting
    } else if error.is::<Unready>() {
        FailureKind::Unready
    } else if error.is::<NotDownloaded>() {
        FailureKind::NotDownloaded
    } else {
        FailureKind::Passing
    }
}
