//! Runs one checker for `lsphook check`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use lsphook_checkers::checker::{Checker, Question};
use lsphook_checkers::routing::Launch;
use lsphook_engine::input::{Excuse, FindingsByFile};
use lsphook_engine::new_findings;
use lsphook_engine::verdict::{CheckRun, Extent, Located};
use lsphook_languages::behaviour;
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::plain;
use lsphook_scout::Access;
use lsphook_tools::answer::Seen;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use super::CheckRequest;
use super::since::Since;
use crate::callers::Replies;
use crate::wire::Response;

/// A server is asked about this many files at once. Hooks get their turn between batches.
const BATCH: usize = 16;

/// What the checkers of one request have in common.
pub struct Runner {
    pub request: CheckRequest,
    pub access: Access,
    pub since: Option<Since>,
    /// The last commit. CI has accepted it, whatever the checkers that CI does not run say of it.
    pub head: Option<Since>,
    pub deadline: Instant,
    pub progress: Replies,
    /// Limits how many commands run at once.
    pub slots: Semaphore,
}

/// All that one checker has said.
pub struct CheckerResult {
    pub launch: Arc<Launch>,
    pub run: CheckRun,
    pub trace: Vec<String>,
}

/// A checker's answers about one state, joined.
#[derive(Default)]
struct Answers {
    pages: FindingsByFile,
    /// The files and roots whose answers had findings.
    broken_subjects: BTreeSet<AbsPath>,
    raw: BTreeMap<AbsPath, Vec<Seen>>,
    extent: Extent,
    /// Why a run was cut short.
    incomplete: Option<String>,
    trace: Vec<String>,
}

impl Runner {
    pub async fn run(self: Arc<Self>, checker: Arc<Checker>, files: Vec<AbsPath>) -> CheckerResult {
        let launch = checker.launch();
        let name = &launch.spec.name;
        let batch_size =
            if behaviour(&launch.spec).covers_project { files.len().max(1) } else { BATCH };
        let mut answers = Answers::default();
        let mut done = 0;
        for batch in files.chunks(batch_size) {
            let progress = format!("{name}: {done} of {} files", files.len());
            let _ = self.progress.send(Response::Progress(progress));
            let open = if files.len() <= BATCH { batch.to_vec() } else { Vec::new() };
            let question = Question { files: batch.to_vec(), open, ..Question::default() };
            if let Err(error) = self.ask(&checker, question, None, &mut answers).await {
                answers.skip(&files[done..], &format!("{error:#}"));
                break;
            }
            if let Some(reason) = answers.incomplete.take() {
                answers.skip(batch, &reason);
            }
            done += batch.len();
        }
        let findings = match self.findings(&checker, &mut answers).await {
            Ok(findings) => findings,
            Err(error) => {
                answers.skip(&files, &format!("{error:#}"));
                Vec::new()
            }
        };
        answers.trace.extend(checker.log());
        let trace = answers.trace.iter().map(|line| plain(&format!("{name}: {line}"))).collect();
        let run = CheckRun {
            name: name.clone(),
            files: files.into_iter().collect(),
            extent: answers.extent,
            findings,
            ..CheckRun::default()
        };
        CheckerResult { launch, run, trace }
    }

    /// All findings, or with `--since` those that the revision does not have.
    async fn findings(&self, checker: &Arc<Checker>, now: &mut Answers) -> Result<Vec<Located>> {
        let mut new = None;
        if !now.broken_subjects.is_empty() {
            if let Some(since) = &self.since {
                new = Some(self.compare(checker, since, now).await?);
            } else if let Some(head) = &self.head
                && checker.launch().is_outside_ci
            {
                // If the commit cannot be checked, every finding counts.
                new = self.compare(checker, head, now).await.ok();
            }
        }
        let mut findings = Vec::new();
        for (file, page) in &now.pages {
            for (index, observed) in page.findings.iter().enumerate() {
                let is_old = new.as_ref().is_some_and(|new| !new.contains(&(file.clone(), index)));
                let mut observed = observed.clone();
                if is_old && page.conflicts.is_empty() {
                    if self.since.is_some() {
                        continue;
                    }
                    observed.fails_check = false;
                }
                let raw = if self.request.raw { now.raw_of(file, &observed.finding) } else { None };
                findings.push(Located {
                    file: file.clone(),
                    observed,
                    is_unconfirmed: page.is_unconfirmed,
                    raw,
                });
            }
        }
        Ok(findings)
    }

    /// Checks the revision too. Gives the file of each new finding, and its index there.
    async fn compare(
        &self,
        checker: &Arc<Checker>,
        since: &Since,
        now: &mut Answers,
    ) -> Result<BTreeSet<(AbsPath, usize)>> {
        let launch = checker.launch();
        // A finding may have moved here, with its code, from any changed file.
        let mut files = now.broken_subjects.clone();
        files.extend(since.files().filter(|file| file.starts_with(&launch.root)).cloned());
        let question = Question { files: Vec::from_iter(files), ..Question::default() };
        let mut before = Answers::default();
        self.ask(checker, question, Some(since), &mut before).await?;
        now.trace.append(&mut before.trace);
        if let Some(reason) = before.incomplete {
            bail!("the revision could not be checked: {reason}");
        }
        Ok(new_findings(&self.access.workspace, before.pages, &since.change, now.pages.clone()))
    }

    async fn ask(
        &self,
        checker: &Arc<Checker>,
        question: Question,
        since: Option<&Since>,
        answers: &mut Answers,
    ) -> Result<()> {
        let work = async {
            let is_command = checker.launch().spec.is_command();
            let _slot = if is_command { Some(self.slots.acquire().await?) } else { None };
            let mut task = self.access.task(checker, question, since.map(Since::past)).await?;
            if let Some(since) = &self.since {
                task.config = since.config.clone();
            }
            task.run().await
        };
        let mut done = timeout_at(self.deadline, work)
            .await
            .map_err(|_| anyhow!("no answer in time; --timeout gives it longer"))??;
        let phase = if since.is_some() { "baseline" } else { "check" };
        answers.trace.push(format!("start {:.1?}, {phase} {:.1?}", done.starting, done.checking));
        answers.raw.append(&mut done.raw);
        let was_partial = answers.extent.is_partial;
        answers.extent.update(&done.answer);
        answers.extent.is_partial |= was_partial;
        answers.incomplete = done.answer.incomplete;
        for (subject, pages) in done.answer.by_subject {
            answers.add(subject, pages);
        }
        Ok(())
    }
}

impl Answers {
    fn add(&mut self, subject: AbsPath, pages: FindingsByFile) {
        if pages.values().any(|page| !page.findings.is_empty()) {
            self.broken_subjects.insert(subject);
        }
        for (file, mut page) in pages {
            // Each unit that includes a header has the header's findings.
            if let Some(known) = self.pages.remove(&file) {
                page.findings
                    .retain(|new| known.findings.iter().all(|known| known.finding != new.finding));
                page.findings.extend(known.findings);
            }
            self.pages.insert(file, page);
        }
    }

    fn skip(&mut self, files: &[AbsPath], reason: &str) {
        for file in files {
            self.extent.excused.insert(file.clone(), Excuse::Skipped(reason.to_owned()));
        }
    }

    fn raw_of(&self, file: &AbsPath, finding: &Finding) -> Option<String> {
        let is_same = |seen: &&Seen| {
            seen.finding.start == finding.start && seen.finding.message == finding.message
        };
        Some(self.raw.get(file)?.iter().find(is_same)?.raw.to_string())
    }
}
