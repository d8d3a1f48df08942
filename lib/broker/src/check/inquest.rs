//! One checker's part in `lsphook check`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use lsphook_engine::input::{Excuse, Sighting};
use lsphook_engine::new_findings;
use lsphook_engine::report::Entry;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::plain;
use tokio::time::{Instant, timeout_at};

use super::CheckRequest;
use super::since::Since;
use crate::callers::Replies;
use crate::wire::Response;
use lsphook_checkers::checker::{Checker, Question};
use lsphook_checkers::lsp::Seen;
use lsphook_checkers::routing::Launch;
use lsphook_scout::Access;

/// Hooks get their turn between batches.
const BATCH: usize = 16;

/// What the checkers of one request have in common.
pub struct Inquest {
    pub request: CheckRequest,
    pub access: Access,
    pub since: Option<Since>,
    pub deadline: Instant,
    pub progress: Replies,
}

/// All that one checker has said.
pub struct Testimony {
    pub launch: Arc<Launch>,
    /// The files that it was asked about.
    pub files: BTreeSet<AbsPath>,
    pub entries: Vec<Entry>,
    /// The lines with an error, old or new.
    pub broken_lines: BTreeSet<(AbsPath, u32)>,
    pub excused: BTreeMap<AbsPath, Excuse>,
    /// An error kept it from looking at the whole project.
    pub is_blocked: bool,
    pub trace: Vec<String>,
}

/// The answers about one state, joined.
#[derive(Default)]
struct Heard {
    pages: Sighting,
    /// Those whose answers had findings.
    subjects: BTreeSet<AbsPath>,
    raw: BTreeMap<AbsPath, Vec<Seen>>,
    excused: BTreeMap<AbsPath, Excuse>,
    is_blocked: bool,
    trace: Vec<String>,
}

impl Inquest {
    pub async fn hear(self: Arc<Self>, checker: Arc<Checker>, files: Vec<AbsPath>) -> Testimony {
        let (launch, mut now) = (checker.launch(), Heard::default());
        let (name, size) = (
            &launch.spec.name,
            if launch.spec.manner.covers_project { files.len().max(1) } else { BATCH },
        );
        let mut failure = None;
        for (done, batch) in (0..).step_by(size).zip(files.chunks(size)) {
            let _ = self
                .progress
                .send(Response::Progress(format!("{name}: {done} of {} files", files.len())));
            if let Err(error) =
                self.ask(&checker, batch, files.len() <= BATCH, None, &mut now).await
            {
                failure = Some((done, error));
                break;
            }
        }
        let new = self.new_findings(&checker, &mut now).await.unwrap_or_else(|error| {
            failure = Some((0, error));
            BTreeSet::new()
        });
        if let Some((done, error)) = failure {
            now.excused.extend(
                files[done..]
                    .iter()
                    .map(|file| (file.clone(), Excuse::Skipped(format!("{error:#}")))),
            );
        }
        let all = now
            .pages
            .iter()
            .flat_map(|(file, page)| page.findings.iter().map(move |it| (file, &it.finding)));
        let broken_lines = all
            .filter(|(_, it)| it.is_error())
            .map(|(file, it)| (file.clone(), it.start.line))
            .collect();
        let entry = |(file, index): (AbsPath, usize)| {
            let (page, seen) = (&now.pages[&file], now.raw.get(&file).filter(|_| self.request.raw));
            let finding = page.findings[index].finding.clone();
            let is_it = |it: &&Seen| {
                (it.finding.start, &it.finding.message) == (finding.start, &finding.message)
            };
            let raw = seen.into_iter().flatten().find(is_it).map(|seen| seen.raw.to_string());
            Entry {
                unconfirmed: page.is_unconfirmed,
                raw,
                ..Entry::new(file, finding, &*launch.spec)
            }
        };
        let entries = new.into_iter().map(entry).collect();
        let trace = now
            .trace
            .iter()
            .chain(&checker.log())
            .map(|line| plain(&format!("{name}: {line}")))
            .collect();
        Testimony {
            files: files.into_iter().collect(),
            entries,
            broken_lines,
            excused: now.excused,
            is_blocked: now.is_blocked,
            trace,
            launch,
        }
    }

    /// Each one's file and its index there. With no revision to compare with, all are new.
    async fn new_findings(
        &self,
        checker: &Arc<Checker>,
        now: &mut Heard,
    ) -> Result<BTreeSet<(AbsPath, usize)>> {
        let indexed = now.pages.iter().flat_map(|(file, page)| {
            (0..page.findings.len()).map(move |index| (file.clone(), index))
        });
        let mut all: BTreeSet<_> = indexed.collect();
        let Some(since) = self.since.as_ref().filter(|_| !all.is_empty()) else { return Ok(all) };
        let (launch, mut before) = (checker.launch(), Heard::default());
        // A finding may have come from any changed file, with its code.
        let files =
            now.subjects.iter().chain(since.files().filter(|it| it.starts_with(&launch.root)));
        let files = BTreeSet::from_iter(files.cloned());
        self.ask(checker, &Vec::from_iter(files), false, Some(since), &mut before).await?;
        now.trace.append(&mut before.trace);
        let new =
            new_findings(&self.access.workspace, before.pages, &since.change, now.pages.clone());
        all.retain(|it| new.contains(it) || !now.pages[&it.0].conflicts.is_empty());
        Ok(all)
    }

    async fn ask(
        &self,
        checker: &Arc<Checker>,
        files: &[AbsPath],
        opens: bool,
        since: Option<&Since>,
        heard: &mut Heard,
    ) -> Result<()> {
        let question = Question {
            files: files.to_vec(),
            open: if opens { files.to_vec() } else { Vec::new() },
            ..Question::default()
        };
        let done = async {
            self.access.task(checker, question, since.map(Since::past)).await?.run().await
        };
        let mut done = timeout_at(self.deadline, done)
            .await
            .map_err(|_| anyhow!("no answer in time; --timeout gives it longer"))??;
        let phase = if since.is_some() { "baseline" } else { "check" };
        heard.trace.push(format!("start {:.1?}, {phase} {:.1?}", done.starting, done.checking));
        heard.raw.append(&mut done.raw);
        heard.excused.extend(done.answer.excused);
        heard.is_blocked |= done.answer.is_blocked;
        for (subject, sighting) in done.answer.sightings {
            heard
                .subjects
                .extend(sighting.values().any(|page| !page.findings.is_empty()).then_some(subject));
            for (file, mut page) in sighting {
                // Each unit that includes a file has its findings.
                if let Some(known) = heard.pages.remove(&file) {
                    page.findings.retain(|it| {
                        known.findings.iter().all(|known| known.finding != it.finding)
                    });
                    page.findings.extend(known.findings);
                }
                heard.pages.insert(file, page);
            }
        }
        Ok(())
    }
}
