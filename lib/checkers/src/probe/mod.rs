//! Shows that a project's servers work, by having each find an error that was planted for it.
//!
//! The planted text never reaches the project's disk, and the servers are the probe's own: no
//! broker's server is shown it, or stopped to make room.

mod census;
mod plants;
mod version;

use std::fs;
use std::process::Output;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use census::{Census, Coverage, Group, checks};
use lsphook_languages::behaviour;
use lsphook_model::finding::{Finding, Severity};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout_at;

use crate::checker::{Checker, Lease, Tickets};
use crate::routing::Launch;
use lsphook_languages::Language;
use lsphook_tools::answer::{Answer, Assurance};
use lsphook_workspace::config::Config;
use lsphook_workspace::platform::ProcessGroup;

/// Each server may take a gigabyte.
const AT_ONCE: usize = 6;
const WAITS_FOR_SILENT: usize = 3;

/// How one server did.
pub struct Trial {
    pub verdict: Verdict,
    pub version: Option<String>,
    /// From the server's start to its answer.
    pub took: Duration,
    /// The last lines that the server logged.
    pub log: Vec<String>,
}

pub enum Verdict {
    Caught(Catch),
    /// It answered, and had nothing to say. It may have given a reason.
    Missed(Option<String>),
    /// It works, but cannot load this project, for this reason.
    BadManifest(String),
    Failed(String),
    TimedOut,
}

pub struct Catch {
    /// The project's file that the text stood in for; `None` in a throwaway project.
    pub file: Option<AbsPath>,
    /// Never empty. The gravest comes first.
    pub findings: Vec<Finding>,
    /// It passed an error that parses, and caught only one that does not.
    pub syntax_only: bool,
    /// The server gives no sign that an answer is final.
    pub unconfirmed: bool,
}

/// Tries the groups' servers side by side, and gives a trial for each group that has one.
/// `progress` is told the names of those that are not done. All have ended when this returns.
pub fn try_all(
    groups: &[&Group],
    config: &Arc<Config>,
    scratch: &AbsPath,
    deadline: Instant,
    progress: impl Fn(&[&str]),
) -> Result<Vec<Option<Trial>>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let places = Arc::new(Semaphore::new(AT_ONCE));
    let mut running = JoinSet::new();
    for (index, group) in groups.iter().enumerate() {
        let Some(launch) = group.launch().cloned() else { continue };
        let (config, samples) = (config.clone(), group.samples.clone());
        let probe = Probe { launch, config, samples, scratch: scratch.join(index.to_string()) };
        let places = places.clone();
        let trial = async move {
            let _place = places.acquire().await;
            (index, probe.run(deadline).await)
        };
        running.spawn_on(trial, runtime.handle());
    }
    let mut trials: Vec<_> = groups.iter().map(|_| None).collect();
    loop {
        let waiting = groups.iter().zip(&trials).filter(|(_, trial)| Option::is_none(trial));
        let names = waiting.filter_map(|(group, _)| Some(group.launch()?.spec.name.as_str()));
        progress(&names.collect::<Vec<_>>());
        let Some(done) = runtime.block_on(running.join_next()) else { return Ok(trials) };
        let (index, trial) = done?;
        trials[index] = Some(trial);
    }
}

struct Probe {
    launch: Arc<Launch>,
    config: Arc<Config>,
    samples: Vec<AbsPath>,
    scratch: AbsPath,
}

impl Probe {
    async fn run(self, deadline: Instant) -> Trial {
        let (started, mut log) = (Instant::now(), Vec::new());
        let round_trip = async {
            let verdict = if self.launch.spec.is_command() {
                timeout_at(deadline.into(), self.in_throwaway_project()).await
            } else {
                timeout_at(deadline.into(), self.in_memory(&mut log)).await
            };
            let failed = |error| Verdict::Failed(format!("{error:#}"));
            (
                verdict.map_or(Verdict::TimedOut, |result| result.unwrap_or_else(failed)),
                started.elapsed(),
            )
        };
        let version = timeout_at(deadline.into(), version::of_program(&self.launch));
        let ((verdict, took), version) = tokio::join!(round_trip, version);
        let version = version.ok().flatten().or_else(|| version::in_log(&log));
        Trial { verdict, version, took, log }
    }

    async fn lease(&self, launch: Arc<Launch>) -> Result<Lease> {
        let tickets = Tickets::new(self.scratch.join("tickets"));
        Checker::new(launch, self.config.clone(), tickets, Arc::new(drop)).lease().await
    }

    async fn in_memory(&self, log: &mut Vec<String>) -> Result<Verdict> {
        let mut lease = self.lease(self.launch.clone()).await?;
        let mut tries: Vec<_> = (self.samples.iter())
            .map(|file| (file, plants::text_for(&self.config, file), false))
            .collect();
        // After the files that can hold an error that parses, and before those that cannot.
        let typed =
            self.samples.iter().filter(|file| plants::exists_for(&self.config, file)).count();
        if typed > 0 {
            tries.insert(typed, (&self.samples[0], plants::unparsable(), true));
        }
        let mut excuse = None;
        for (file, text, syntax_only) in tries {
            let answer = show(&mut lease, file, text).await;
            *log = lease.server()?.log();
            let verdict = match judge(answer?) {
                Ok(catch) => self.less_what_any_text_gets(&mut lease, file, catch).await?,
                missed => missed,
            };
            match verdict {
                Ok(catch) => {
                    let file = Some(file.clone());
                    return Ok(Verdict::Caught(Catch { file, syntax_only, ..catch }));
                }
                Err(reason) => excuse = excuse.or(reason),
            }
        }
        drop(lease);
        if behaviour(&self.launch.spec).is_unknown
            && let Ok(Some(catch)) = self.in_throwaway_folder().await
        {
            return Ok(Verdict::Caught(catch));
        }
        Ok(Verdict::Missed(excuse))
    }

    /// A finding such as "File ignored" also comes when nothing is planted.
    async fn less_what_any_text_gets(
        &self,
        lease: &mut Lease,
        file: &AbsPath,
        mut catch: Catch,
    ) -> Result<Result<Catch, Option<String>>> {
        let texts = vec![(file.clone(), plants::without_error(file))];
        let mut answers = lease.check_as(texts, std::slice::from_ref(file)).await?;
        let answer = answers.remove(file).unwrap_or_default();
        // Any other answer may still be about the planted text.
        if answer.assurance != Assurance::Final {
            return Ok(Ok(catch));
        }
        let said = format!("it says only `{}`", catch.findings[0].message);
        catch.findings.retain(|finding| {
            answer.seen.iter().all(|seen| seen.finding.message != finding.message)
        });
        Ok(if catch.findings.is_empty() { Err(Some(said)) } else { Ok(catch) })
    }

    /// For a server that reads a file from the disk, whatever it is shown.
    async fn in_throwaway_folder(&self) -> Result<Option<Catch>> {
        let (root, sample) = (self.scratch.join("project"), &self.samples[0]);
        let file = root.join(sample.file_name().unwrap_or_default());
        let text = plants::text_for(&self.config, sample);
        fs::create_dir_all(&root).and_then(|()| fs::write(&file, text.as_str()))?;
        let mut lease = self.lease(Arc::new(self.launch.elsewhere(root))).await?;
        let mut answers = lease.check(std::slice::from_ref(&file), &[]).await?;
        Ok(judge(answers.remove(&file).unwrap_or_default()).ok())
    }

    async fn in_throwaway_project(&self) -> Result<Verdict> {
        let (projects, text) = (
            Language::of_checker(&self.launch.spec).projects,
            plants::text_for(&self.config, &self.samples[0]),
        );
        let planted = projects.plant(&self.launch, &self.scratch.join("project"), text.as_str());
        let (launch, file) = planted.context("no error can be planted for it")??;
        let mut lease = self.lease(Arc::new(launch)).await?;
        let mut answers = lease.check(std::slice::from_ref(&file), &[]).await?;
        Ok(match projects.manifest_fault(&self.launch) {
            Some(fault) => Verdict::BadManifest(fault),
            None => judge(answers.remove(&file).unwrap_or_default())
                .map_or_else(Verdict::Missed, Verdict::Caught),
        })
    }
}

/// A server that is still loading may be silent for longer than a hook would wait.
async fn show(lease: &mut Lease, file: &AbsPath, text: Text) -> Result<Answer> {
    let files = std::slice::from_ref(file);
    let mut answers = lease.check_as(vec![(file.clone(), text)], files).await?;
    for _ in 0..WAITS_FOR_SILENT {
        if answers.get(file).is_some_and(|answer| answer.assurance == Assurance::Silent) {
            answers = lease.check_as(Vec::new(), files).await?;
        }
    }
    Ok(answers.remove(file).unwrap_or_default())
}

/// The error is why the server had nothing to say, if it has given a reason.
fn judge(Answer { seen, assurance, .. }: Answer) -> Result<Catch, Option<String>> {
    let findings = seen.into_iter().map(|seen| seen.finding);
    let mut findings: Vec<_> =
        findings.filter(|finding| finding.severity <= Severity::Warning).collect();
    findings.sort_by_key(|finding| finding.severity);
    match assurance {
        Assurance::Skipped(reason) => Err(Some(reason)),
        _ if findings.is_empty() => Err(None),
        _ => {
            let unconfirmed = assurance != Assurance::Final;
            Ok(Catch { file: None, findings, syntax_only: false, unconfirmed })
        }
    }
}

/// Runs the server's program with other arguments. Dropping the wait ends it.
async fn output_of(launch: &Launch, args: &[&str]) -> Result<Output> {
    let (_group, child) = ProcessGroup::spawn(launch.command().args(args))?;
    child.wait_with_output().await.with_context(|| launch.program.to_string())
}
