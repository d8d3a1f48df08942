//! The sole use of a checker. Taking it starts the server, again and again with a growing wait.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use lsphook_model::finding::Fix;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use tokio::sync::OwnedMutexGuard;

use super::{Backend, Checker, Examined, OnProgress, Question, Site};
use lsphook_languages::Language;
use lsphook_lsp::{DiskEvents, Server};
use lsphook_tools::answer::{Answer, Seen};
use lsphook_tools::launch::Launch;
use lsphook_tools::worker::WorkerLimits;
use lsphook_workspace::platform::Stamp;

/// The wait before a restart, by the number of failures in a row. After these, we give up.
const BACK_OFF_MS: [u64; 4] = [0, 100, 400, 1_000];
/// Failures that lie further apart than this are not in a row.
const FORGIVEN: Duration = Duration::from_secs(3600);

/// The checks that stay alive between runs get one part in so many of the memory budget.
const WORKERS_SHARE: u64 = 4;

/// The server kept failing, and is left alone for a while.
#[derive(Debug)]
pub struct GaveUp(String);

impl fmt::Display for GaveUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gave up after repeated failures, and will try again later: {}", self.0)
    }
}

impl std::error::Error for GaveUp {}

pub struct Lease {
    pub(super) checker: Arc<Checker>,
    pub(super) backend: OwnedMutexGuard<Backend>,
    pub(super) on_progress: Option<OnProgress>,
}

impl Lease {
    /// Fails for a command, which is no language server.
    pub fn server(&mut self) -> Result<&mut Server> {
        let server = self.backend.server.as_mut().map(|(server, _)| server);
        server
            .ok_or_else(|| anyhow!("{} is not a language server", self.checker.launch().spec.name))
    }

    /// For the next check.
    pub fn on_progress(&mut self, call: Option<OnProgress>) {
        self.on_progress = call;
    }

    /// The findings as the disk is now. `open` are the files that the agent is working in.
    pub async fn check(
        &mut self,
        files: &[AbsPath],
        open: &[AbsPath],
    ) -> Result<BTreeMap<AbsPath, Answer>> {
        let question =
            Question { files: files.to_vec(), open: open.to_vec(), ..Question::default() };
        Ok(self.examine(question).await?.answers)
    }

    pub async fn examine(&mut self, question: Question) -> Result<Examined> {
        let launch = self.checker.launch();
        if launch.spec.is_server() {
            let examined = self.ask_server(&question).await?;
            return self.note_result(examined);
        }
        let events = self
            .checker
            .mailbox()
            .events
            .iter()
            .map(|(file, event)| (file.clone(), event))
            .collect();
        self.examine_at(
            Site { launch, written: events, checkout: None, all_files: Vec::new() },
            question,
        )
        .await
    }

    /// Runs a command on the present state, in the workspace or in a checkout.
    pub async fn examine_at(&mut self, site: Site, question: Question) -> Result<Examined> {
        let began = Stamp::now_ns();
        self.pass_on_changes(&site.launch);
        let config = self.checker.mailbox().config.clone();
        let limits = WorkerLimits {
            idle: config.broker.server_idle,
            bytes: config.max_memory_bytes.map_or(u64::MAX, |bytes| bytes / WORKERS_SHARE),
        };
        let on_progress = self.on_progress.take().unwrap_or_else(|| Box::new(drop));
        let examined =
            self.backend.command.run(site, question, on_progress, Some(limits)).await.map(
                |(examined, inputs)| {
                    let mut mailbox = self.checker.mailbox();
                    mailbox.is_blocked = examined.is_blocked || examined.incomplete.is_some();
                    if let Some(inputs) = inputs {
                        mailbox.inputs = Some((Arc::new(inputs), began));
                    }
                    examined
                },
            );
        self.note_result(examined)
    }

    fn pass_on_changes(&self, launch: &Launch) {
        let mut mailbox = self.checker.mailbox();
        let events = std::mem::take(&mut mailbox.events);
        if std::mem::take(&mut mailbox.restart) || events.reconfigure {
            self.backend.command.note_reshaping();
        }
        for (file, event) in events.iter() {
            self.backend.command.note_change(launch, &launch.place_of(file), event);
        }
    }

    /// Runs a command on an older state, which says nothing of its health or its inputs now.
    pub async fn examine_past_at(&mut self, site: Site, question: Question) -> Result<Examined> {
        Ok(self.backend.command.run(site, question, Box::new(drop), None).await?.0)
    }

    fn note_result(&mut self, examined: Result<Examined>) -> Result<Examined> {
        if examined.is_ok() {
            self.backend.failures = 0;
        }
        self.checker.mailbox().fault = examined.as_ref().err().map(|error| format!("{error:#}"));
        examined
    }

    /// The outer error is a failure to start.
    async fn ask_server(&mut self, question: &Question) -> Result<Result<Examined>> {
        let mut answers = Err(anyhow!("it was never asked"));
        // A server that died since its last answer deserves one more try.
        for _ in 0..2 {
            self.prepare().await?;
            let server = self.server_with(&question.open)?;
            answers = server.check(&question.files).await;
            if server.is_spoiled {
                self.checker.restart();
            } else if answers.is_ok() || server.ended().is_none() {
                break;
            }
        }
        Ok(answers.map(|answers| Examined { answers, ..Examined::default() }))
    }

    /// Where a server can compile the edited files ahead of its build: those that are harmed.
    pub async fn try_edited(
        &mut self,
        Question { open, changed, .. }: &Question,
    ) -> Option<BTreeMap<AbsPath, Answer>> {
        changed.as_ref().filter(|all| all.iter().all(|file| open.contains(file)))?;
        self.server_with(open).ok()?.try_alone(open).await
    }

    fn server_with(&mut self, open: &[AbsPath]) -> Result<&mut Server> {
        let server = self.server()?;
        for file in open {
            // One that cannot be read is reported by the check.
            let _ = server.open(file);
        }
        Ok(server)
    }

    /// The findings if these files held these texts. The next use of the lease undoes that.
    pub async fn check_as(
        &mut self,
        texts: Vec<(AbsPath, Text)>,
        files: &[AbsPath],
    ) -> Result<BTreeMap<AbsPath, Answer>> {
        let server = self.server()?;
        for (file, text) in texts {
            server.pretend(&file, Arc::new(text));
        }
        server.check(files).await
    }

    /// A command gives its fixes along with its findings.
    pub async fn fixes(&mut self, file: &AbsPath, seen: &Seen) -> Result<Vec<Fix>> {
        match self.backend.server.as_mut() {
            Some((server, _)) => {
                server.catch_up(DiskEvents::default());
                server.fixes(file, seen).await
            }
            None => Ok(seen.finding.fixes.clone()),
        }
    }

    pub(super) async fn prepare(&mut self) -> Result<()> {
        if self.checker.launch().spec.is_command() {
            return Ok(());
        }
        let launch = self.checker.launch();
        let has_new_manifest =
            || self.checker.mailbox().events.files().any(|file| launch.spec.is_manifest(file));
        // A server that builds takes new settings in at no time that we could know.
        let is_outdated = launch.mirror().is_some() && has_new_manifest();
        if std::mem::take(&mut self.checker.mailbox().restart) || is_outdated {
            *self.backend = Backend::default();
        }
        if let Some(fault) = self.checker.overgrowth() {
            bail!(GaveUp(fault));
        }
        if self.checker.mailbox().events.has_new_names() && launch.mirror().is_some() {
            let launch = launch.clone();
            tokio::task::spawn_blocking(move || launch.refresh_mirror()).await??;
        }
        let mut tries_left = 2;
        loop {
            match self.start().await {
                Ok(()) => break,
                Err(error) if tries_left > 1 && !error.is::<GaveUp>() => tries_left -= 1,
                Err(error) => return Err(error),
            }
        }
        self.server()?.hear_out().await;
        let events = std::mem::take(&mut self.checker.mailbox().events);
        self.server()?.catch_up(events);
        Ok(())
    }

    async fn start(&mut self) -> Result<()> {
        if let Some(reason) = self.backend.server.as_ref().and_then(|(server, _)| server.ended()) {
            self.fail(reason);
        }
        if self.backend.server.is_none() {
            self.back_off().await?;
            let (launch, config) = {
                let mailbox = self.checker.mailbox();
                (mailbox.launch.clone(), mailbox.config.clone())
            };
            let ticket = self.checker.tickets.take(&self.checker, config.broker.max_servers).await;
            log::info!("{}: starting {} in {}", launch.spec.name, launch.program, launch.root);
            let spec = launch.spec.as_server().context("it is not a language server")?;
            let strategy = lsphook_languages::strategy(spec);
            let language = Language::of_checker(&launch.spec);
            match Server::spawn(launch, strategy, language, config, self.checker.on_push.clone()) {
                Ok(server) => {
                    let mut mailbox = self.checker.mailbox();
                    mailbox.connection = Some(server.connection().clone());
                    mailbox.events = DiskEvents::default();
                    mailbox.starts += 1;
                    mailbox.ticket = ticket.path();
                    self.backend.server = Some((server, ticket));
                }
                Err(error) => {
                    self.fail(format!("{error:#}"));
                    return Err(error);
                }
            }
        }
        let started = self.server()?.started().await;
        started.inspect_err(|error| self.fail(error.to_string()))
    }

    async fn back_off(&mut self) -> Result<()> {
        let Some(failed_at) = self.backend.failed_at.filter(|_| self.backend.failures > 0) else {
            return Ok(());
        };
        if let Some(&wait) = BACK_OFF_MS.get(self.backend.failures - 1) {
            tokio::time::sleep_until((failed_at + Duration::from_millis(wait)).into()).await;
            return Ok(());
        }
        if failed_at.elapsed() < self.checker.mailbox().config.broker.server_retry {
            bail!(GaveUp(self.backend.first_fault.clone()));
        }
        Ok(())
    }

    fn fail(&mut self, reason: String) {
        let mut mailbox = self.checker.mailbox();
        log::warn!("{}: {reason}", mailbox.launch.spec.name);
        if self.backend.failed_at.is_some_and(|at| at.elapsed() > FORGIVEN) {
            self.backend.failures = 0;
        }
        if self.backend.failures == 0 {
            self.backend.first_fault.clone_from(&reason);
        }
        (mailbox.connection, mailbox.fault) = (None, Some(reason));
        self.backend.server = None;
        self.backend.failures += 1;
        self.backend.failed_at = Some(Instant::now());
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.checker.mailbox().used = Instant::now();
        self.checker.mailbox().at_work.end = Stamp::now_ns();
        if let Some((_, ticket)) = &self.backend.server {
            ticket.renew();
        }
    }
}
