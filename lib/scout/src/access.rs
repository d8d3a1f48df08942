//! What a command needs from the scout: the workspace's files and their checkers, as of now.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use lsphook_engine::ids::{CheckerId, EnvironmentId};
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;

use super::task::Task;
use super::{Handle, Scout, environment_id};
use lsphook_checkers::checker::{Checker, Question};
use lsphook_checkers::routing::{Purpose, Route, Unavailable};
use lsphook_tools::answer::Answer;
use lsphook_workspace::config::{Config, Environment};
use lsphook_workspace::files::tree::Reader;

/// How many files are routed at once. Hooks get their turn between batches.
const BATCH: usize = 250;

#[derive(Clone)]
pub struct Access {
    pub workspace: AbsPath,
    pub scratch: AbsPath,
    pub environment: Environment,
    pub caller: EnvironmentId,
    pub server_command: Option<Vec<String>>,
    pub scout: Handle,
}

/// Files, sorted by who can answer for them.
#[derive(Default)]
#[non_exhaustive]
pub struct Routed {
    /// A file with several servers is in several groups, its main server's first.
    pub groups: Vec<(Arc<Checker>, Vec<AbsPath>)>,
    pub unavailable: Vec<(Unavailable, Vec<AbsPath>)>,
}

/// The workspace after every write that has finished.
pub struct Survey {
    pub config: Arc<Config>,
    /// The files of known languages that are not ignored, sorted.
    pub sources: Vec<AbsPath>,
    pub manifests: Vec<AbsPath>,
    /// Why `sources` may lack some.
    pub gap: Option<String>,
    pub nested_work_trees: Vec<AbsPath>,
}

impl Access {
    /// As for a caller with this variable set, which may lead to other servers.
    pub fn with_variable(&self, name: &str, value: &str) -> Self {
        let mut other = self.clone();
        other.environment.set(name, value);
        other.caller = environment_id(&other.environment);
        other
    }

    pub async fn survey(&self) -> Result<Survey> {
        self.ask(|Scout { files, pool, pending, .. }| {
            pending.note_plans(true, files, pool);
            let manifests = files
                .within(files.root())
                .filter(|(file, entry)| !entry.ignored && files.config().is_manifest(file));
            Survey {
                config: files.config().clone(),
                sources: files.sources(files.root()).cloned().collect(),
                manifests: manifests.map(|(file, _)| file.clone()).collect(),
                gap: files.gap().cloned(),
                nested_work_trees: files.nested().cloned().collect(),
            }
        })
        .await
    }

    /// The files that only a linter may read, and that are not ignored.
    pub async fn documents(&self) -> Result<Vec<AbsPath>> {
        self.ask(|Scout { files, .. }| {
            let followed = files.within(files.root()).filter(|(_, entry)| !entry.ignored);
            followed
                .map(|(file, _)| file)
                .filter(|file| files.config().is_document(file))
                .cloned()
                .collect()
        })
        .await
    }

    /// The checkers learn of every write that has finished. Paths must be canonical.
    pub async fn route(&self, files: Vec<AbsPath>, purpose: Purpose) -> Result<Routed> {
        self.sort(files, Some(purpose)).await
    }

    /// The same for the project's own checks.
    pub async fn checks(&self, files: Vec<AbsPath>) -> Result<Routed> {
        self.sort(files, None).await
    }

    pub async fn formatter(&self, file: AbsPath) -> Result<Option<Route>> {
        let (caller, is_chosen) = (self.caller, self.server_command.is_some());
        self.ask(move |scout| scout.pool.router(caller).filter(|_| !is_chosen)?.formatter(&file))
            .await
    }

    /// A task for one of the checkers that were routed to. `past` is an older state, with its texts.
    pub async fn task(
        &self,
        checker: &Checker,
        mut question: Question,
        past: Option<(Vec<(AbsPath, Version)>, Reader)>,
    ) -> Result<Task> {
        let id = CheckerId(checker.launch().identity);
        let make = move |Scout { files, pool, jobs, .. }: &mut Scout| {
            let member = pool.get(id).context("it is no longer configured")?;
            question.files.retain(|file| member.may_answer_for(file));
            Ok(Task { heeds_paths: false, ..jobs.task(member, question, past, files) })
        };
        self.scout.ask(make).await?
    }

    /// The findings in these files as the disk is now, from wherever the checker runs.
    pub async fn answers(
        &self,
        checker: &Checker,
        files: &[AbsPath],
    ) -> Result<BTreeMap<AbsPath, Answer>> {
        let question =
            Question { files: files.to_vec(), open: files.to_vec(), ..Question::default() };
        self.task(checker, question, None).await?.answers().await
    }

    async fn sort(&self, files: Vec<AbsPath>, purpose: Option<Purpose>) -> Result<Routed> {
        let mut routed = Routed::default();
        for batch in files.chunks(BATCH).map(Vec::from) {
            let (caller, command) = (self.caller, self.server_command.clone());
            let sort = move |scout: &mut Scout| {
                for file in &batch {
                    routed.add(file, scout, caller, purpose, command.as_deref());
                }
                routed
            };
            routed = self.ask(sort).await?;
        }
        Ok(routed)
    }

    async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Scout) -> T + Send + 'static,
    ) -> Result<T> {
        let (caller, environment) = (self.caller, self.environment.clone());
        let after_catching_up = move |scout: &mut Scout| {
            scout.pool.admit(caller, environment, &scout.files);
            scout.catch_up(true);
            call(scout)
        };
        self.scout.ask(after_catching_up).await
    }
}

impl Routed {
    pub fn has(&self, file: &AbsPath) -> bool {
        let served = self.groups.iter().map(|(_, files)| files);
        served
            .chain(self.unavailable.iter().map(|(_, files)| files))
            .any(|files| files.contains(file))
    }

    pub fn append(&mut self, mut other: Self) {
        self.groups.append(&mut other.groups);
        self.unavailable.append(&mut other.unavailable);
    }

    fn add(
        &mut self,
        file: &AbsPath,
        Scout { files, pool, .. }: &mut Scout,
        caller: EnvironmentId,
        purpose: Option<Purpose>,
        command: Option<&[String]>,
    ) {
        if files.get(file).is_none() {
            files.name(file);
        }
        let routes = pool.router(caller).map(|router| match (purpose, command) {
            (Some(_), Some(command)) => vec![router.with_command(file, command)],
            (Some(purpose), None) => router.route(file, purpose),
            (None, Some(_)) => Vec::new(),
            (None, None) => router.checks(file),
        });
        for route in routes.into_iter().flatten() {
            match route {
                Route::Ready(launch) => {
                    let member = pool.member(launch, file, files);
                    member.is_commanded = true;
                    add(&mut self.groups, member.checker.clone(), file, Arc::ptr_eq);
                }
                Route::Unavailable(reason) => {
                    add(&mut self.unavailable, reason, file, Unavailable::eq)
                }
            }
        }
    }
}

fn add<K>(
    groups: &mut Vec<(K, Vec<AbsPath>)>,
    key: K,
    file: &AbsPath,
    same: impl Fn(&K, &K) -> bool,
) {
    match groups.iter_mut().find(|(known, _)| same(known, &key)) {
        Some((_, files)) => files.push(file.clone()),
        None => groups.push((key, vec![file.clone()])),
    }
}
