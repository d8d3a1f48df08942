//! One job with one checker, on the disk as it is or on an older state. It shares nothing with the
//! scout but what it was given.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use lsphook_engine::input::{self, Coverage, Excuse, FileFindings, FindingsByFile, Observed};
use lsphook_languages::{Lack, behaviour};
use lsphook_model::finding::{Finding, Severity, Source};
use lsphook_model::path::AbsPath;
use lsphook_model::text::{LineHashes, Text};

use super::Handle;
use super::checkouts::{self, SharedCheckout};
use super::headers::{Hosts, drop_unreal_errors};
use super::progress::Progress;
use super::replay::{Replay, ReplayChecker};
use lsphook_checkers::checker::{Checker, Examined, Question};
use lsphook_checkers::routing::Launch;
use lsphook_tools::answer::{Answer, Assurance, Seen};
use lsphook_tools::outcome::Failing;
use lsphook_workspace::config::Config;
use lsphook_workspace::files::text;

/// What a checker's tasks keep between them.
#[derive(Default)]
pub struct TaskState {
    pub replay_checker: tokio::sync::Mutex<Option<ReplayChecker>>,
    /// The round of its own checkout when it last ran there.
    pub round: Mutex<u64>,
    /// The server's own form of the errors that it last gave for each file, for asking about fixes.
    pub errors: Mutex<BTreeMap<AbsPath, Vec<Seen>>>,
}

pub struct Task {
    pub checker: Arc<Checker>,
    pub state: Arc<TaskState>,
    pub config: Arc<Config>,
    pub question: Question,
    /// Each needs a page, with or without findings.
    pub paged: Vec<AbsPath>,
    pub hosts: Hosts,
    /// Findings in files that the policy leaves out are dropped.
    pub heeds_paths: bool,
    /// Set for an older state.
    pub replay: Option<Replay>,
    /// Set for a command that runs in a checkout of the present, with the scout that knows that state.
    pub checkout: Option<(SharedCheckout, Handle)>,
    pub progress: Option<Progress>,
}

pub struct Done {
    pub answer: input::JobResult,
    /// The protocol's object for each finding.
    pub raw: BTreeMap<AbsPath, Vec<Seen>>,
    pub starting: Duration,
    pub checking: Duration,
}

/// What a checker has said, of files that are named as in the workspace.
#[derive(Default)]
pub struct Checked {
    pub examined: Examined,
    /// The texts that differ from the disk's, for the pages that have no finding.
    pub texts: BTreeMap<AbsPath, Option<Text>>,
    pub is_inexact: bool,
}

impl Checked {
    /// A server that is silent about an older state has nothing to add to what it last said.
    fn with_silence_as_word(mut self) -> Self {
        let silent = self
            .examined
            .answers
            .values_mut()
            .filter(|answer| answer.assurance == Assurance::Silent);
        for answer in silent {
            answer.assurance = Assurance::Unconfirmed;
        }
        self
    }
}

impl Task {
    pub async fn run(mut self) -> Result<Done> {
        let (began, launch) = (Instant::now(), self.checker.launch());
        let was_warm = launch.spec.is_command() || self.checker.health().pid.is_some();
        let (mut checked, starting) = match self.replay.take() {
            Some(replay) => (replay.run(&self).await?.with_silence_as_word(), Duration::ZERO),
            None => self.examine(began).await?,
        };
        let checking = began.elapsed() - starting;
        let with_findings =
            checked.examined.answers.iter().filter(|(_, answer)| !answer.seen.is_empty());
        let raw = with_findings.map(|(file, answer)| (file.clone(), answer.seen.clone())).collect();
        // It may read every file, and the hooks' sockets are served on this thread.
        let answer =
            tokio::task::spawn_blocking(move || self.answer(&launch, &mut checked)).await?;
        let answer = input::JobResult { took: was_warm.then_some(checking), ..answer };
        Ok(Done { answer, raw, starting, checking })
    }

    /// What the checker says of the present, in its own form.
    pub async fn answers(mut self) -> Result<BTreeMap<AbsPath, Answer>> {
        let (checked, _) = self.examine(Instant::now()).await?;
        Ok(checked.examined.answers)
    }

    async fn examine(&mut self, began: Instant) -> Result<(Checked, Duration)> {
        let (mut question, mut settled) = (self.question.clone(), BTreeMap::new());
        if self.checker.launch().spec.is_server() {
            settled = set_aside(&mut question.files, |file| text::read(file).err());
        }
        let mut checkout = None;
        if let Some((shared, scout)) = &self.checkout {
            checkout = Some(checkouts::at_present(shared, scout).await?);
        }
        let mut lease = self.checker.lease().await?;
        let starting = began.elapsed();
        if let Some(progress) = self.progress.take() {
            if let Some(trial) = lease.try_edited(&question).await {
                progress.note_trial(trial);
            }
            lease.on_progress(Some(progress.into_listener()));
        }
        let mut examined = match checkout {
            Some(checkout) => {
                // The site has the checkout's events, which a wait that is cancelled would lose.
                let site = checkouts::own_site(&self.checker.launch(), checkout, &self.state);
                lease.examine_at(site, question).await?
            }
            None => lease.examine(question).await?,
        };
        drop_unreal_errors(&mut lease, &mut examined.answers, &self.hosts).await?;
        examined.answers.append(&mut settled);
        Ok((Checked { examined, ..Checked::default() }, starting))
    }

    fn answer(
        &self,
        launch: &Launch,
        Checked { examined, texts, is_inexact }: &mut Checked,
    ) -> input::JobResult {
        let Examined {
            answers,
            included,
            untouched,
            covered,
            is_blocked,
            finished,
            incomplete,
            failing,
        } = std::mem::take(examined);
        let mut answer = input::JobResult {
            untouched,
            is_blocked,
            finished,
            incomplete,
            coverage: covered.map_or(Coverage::Everything, Coverage::Only),
            is_inexact: *is_inexact,
            ..input::JobResult::default()
        };
        let mut page = |file: &AbsPath, checked: &Answer| {
            let mut text =
                || texts.remove(file).unwrap_or_else(|| text::read(file).ok()).unwrap_or_default();
            let text = if checked.text.as_str().is_empty() {
                Arc::new(text())
            } else {
                checked.text.clone()
            };
            let findings = checked.seen.iter().map(|seen| seen.finding.clone());
            FileFindings {
                is_unconfirmed: checked.assurance == Assurance::Unconfirmed,
                ..Grader { launch, config: &self.config, heeds_paths: self.heeds_paths, failing }
                    .page(file, &text, findings)
            }
        };
        let (is_whole, mut whole) = (behaviour(&launch.spec).covers_project, FindingsByFile::new());
        for (file, checked) in &answers {
            match &checked.assurance {
                Assurance::Silent => answer.excused.push((file.clone(), Excuse::Silent)),
                Assurance::Skipped(why) => {
                    answer.excused.push((file.clone(), Excuse::Skipped(why.clone())))
                }
                Assurance::Unbuilt(why) => {
                    answer.excused.push((file.clone(), Excuse::Unbuilt((*why).to_owned())))
                }
                _ if is_whole => drop(whole.insert(file.clone(), page(file, checked))),
                _ if answer.untouched.contains(file) => {}
                _ => {
                    let others = included.get(file).into_iter().flatten();
                    let pages = others
                        .chain([(file, checked)])
                        .map(|(file, checked)| (file.clone(), page(file, checked)));
                    answer.by_subject.insert(file.clone(), pages.collect());
                }
            }
        }
        if is_whole {
            for file in &self.paged {
                whole.entry(file.clone()).or_insert_with(|| page(file, &Answer::default()));
            }
            answer.by_subject.insert(launch.root.clone(), whole);
        }
        answer
    }
}

/// Takes out the files that no server could be asked about, and gives what there is to say of them.
pub fn set_aside(
    files: &mut Vec<AbsPath>,
    fault: impl Fn(&AbsPath) -> Option<text::Unreadable>,
) -> BTreeMap<AbsPath, Answer> {
    let mut answers = BTreeMap::new();
    files.retain(|file| {
        let assurance = match fault(file) {
            None => return true,
            Some(text::Unreadable::Missing) => Assurance::Final,
            Some(reason) => Assurance::Skipped(reason.to_string()),
        };
        answers.insert(file.clone(), Answer { assurance, ..Answer::default() });
        false
    });
    answers
}

/// Grades the findings of one run as the project's CI would.
pub struct Grader<'a> {
    pub launch: &'a Launch,
    pub config: &'a Config,
    /// Findings in files that the policy leaves out are dropped.
    pub heeds_paths: bool,
    pub failing: Failing,
}

impl Grader<'_> {
    /// Those of a file's findings that the policy lets through.
    pub fn page(
        &self,
        file: &AbsPath,
        text: &Text,
        findings: impl Iterator<Item = Finding>,
    ) -> FileFindings<Observed> {
        let spec = &self.launch.spec;
        let policy = &self.config.policy;
        let is_covered =
            !self.heeds_paths || policy.covers(file.relative_to(&self.launch.folders.workspace));
        // A command is given the paths that CI names, but a server answers about any file.
        let is_in_ci = !self.launch.is_advice && (spec.is_command() || self.launch.is_run_on(file));
        let mut findings = findings.peekable();
        let lack = findings.peek().and_then(|_| Lack::of(self.launch, file, text));
        let mut page = FileFindings {
            lines: LineHashes::of(text),
            conflicts: text.conflicts(),
            ..FileFindings::default()
        };
        for finding in findings {
            if !is_covered || !policy.admits(&finding) || spec.grading.ignores(&finding) {
                continue;
            }
            let is_warning = finding.severity == Severity::Warning;
            let (finding, is_rejected) = spec.grading.grade(finding);
            let fails = match self.failing {
                Failing::Nothing => false,
                Failing::Errors => is_rejected,
                Failing::Warnings => is_rejected || is_warning,
            };
            let is_in_doubt = lack.as_ref().is_some_and(|lack| lack.may_cause(&finding));
            page.findings.push(Observed {
                meaning: spec.meaning(&finding),
                finding,
                fails_check: fails && is_in_ci && !is_in_doubt,
            });
        }
        page
    }
}
