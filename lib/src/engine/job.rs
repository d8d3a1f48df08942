//! One round with one checker: check the files, replay older text where that is needed to tell
//! whose fault a finding is, and ask for fixes. It shares no state with the engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use lsphook_decisions::report::DETAILED;
use lsphook_model::finding::Severity;
use lsphook_model::path::AbsPath;

use super::headers::{Hosts, drop_unreal_errors};
use super::replay::Replay;
use crate::checkers::checker::{Checker, Lease, OnSign};
use crate::checkers::lsp::{Answer, Assurance, Seen};
use crate::files::text;
use crate::files::tree::Reader;
use crate::ledger::{Epoch, History, Mask, Record, Sighting, Subject, Trial};

/// Fixes are asked for only this many errors of one job.
const ERRORS_WITH_FIXES: usize = 5;

pub struct Job {
    pub checker: Arc<Checker>,
    /// The files to ask about, and those of them that the agent is working in.
    pub files: Vec<AbsPath>,
    pub open: Vec<AbsPath>,
    pub hosts: Hosts,
    pub subjects: Vec<Subject>,
    /// For a checker of whole projects, what holds for each file that is no subject.
    pub others: Option<Others>,
    pub masks: Vec<Mask>,
    pub history: History,
    pub store: Reader,
    pub floor: Severity,
    pub fixes: Option<FixBudget>,
    pub on_sign: Option<OnSign>,
    /// The workspace and a private folder, if a copy may be made to replay what text cannot.
    pub shadow: Option<(AbsPath, AbsPath)>,
}

pub struct Others {
    pub known_clean: bool,
    pub epochs: Vec<Epoch>,
}

pub struct FixBudget {
    pub most: Duration,
    pub deadline: Option<Instant>,
    /// The hook still waits for other files, whose errors matter more.
    pub holds_up_others: bool,
}

#[derive(Default)]
pub struct Verdicts {
    pub records: BTreeMap<AbsPath, Record>,
    /// Files that the server was silent about or could not check.
    pub unanswered: Vec<(AbsPath, Assurance)>,
    /// The server's own answers.
    pub answers: BTreeMap<AbsPath, Answer>,
    pub phases: Phases,
}

#[derive(Clone, Copy, Default)]
pub struct Phases {
    pub start: Duration,
    pub check: Duration,
    pub replay: Duration,
    pub fixes: Duration,
}

impl Job {
    pub async fn run(mut self) -> Result<Verdicts> {
        let (mut verdicts, mut clock) = (Verdicts::default(), Instant::now());
        let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed();
        let mut lease = self.checker.lease().await?;
        verdicts.phases.start = lap();
        lease.on_sign(self.on_sign.take());
        let mut answers = lease.check(&self.files, &self.open).await?;
        drop_unreal_errors(&mut lease, &mut answers, &self.hosts).await?;
        verdicts.phases.check = lap();

        let mut subjects: BTreeMap<_, _> =
            self.subjects.drain(..).map(|subject| (subject.file.clone(), subject)).collect();
        answers.retain(|file, answer| {
            let answered = matches!(answer.assurance, Assurance::Final | Assurance::Unconfirmed);
            if !answered {
                verdicts.unanswered.push((file.clone(), answer.assurance.clone()));
                subjects.retain(|subject, _| subject != file || self.others.is_some());
            }
            answered
        });
        let mut trial = Trial::new(
            &self.history,
            &self.store,
            self.others.is_some(),
            std::mem::take(&mut self.masks),
        );
        for (file, answer) in &answers {
            if let Some(subject) = subjects.remove(file).or_else(|| self.other(file)) {
                trial.add(subject, self.sighting(file, answer));
            }
        }
        for (file, subject) in subjects {
            trial.add(subject, self.sighting(&file, &Answer::default()));
        }
        while let Some((first, files)) = trial.next_replay() {
            let replay = Replay::new(&self, first).run(&mut lease, &files).await?;
            for file in replay.sightings.keys() {
                if let Some(subject) =
                    self.other(file).filter(|subject| !trial.has(file) && subject.record.is_none())
                {
                    trial.add(subject, self.sighting(file, &Answer::default()));
                }
            }
            trial.hear(first, replay.sightings, replay.exact);
        }
        verdicts.records = trial.close();
        verdicts.phases.replay = lap();

        for (file, record) in &mut verdicts.records {
            record.unconfirmed =
                answers.get(file).is_some_and(|answer| answer.assurance == Assurance::Unconfirmed);
        }
        if let Some(budget) = &self.fixes {
            let until = Instant::now() + budget.most / if budget.holds_up_others { 2 } else { 1 };
            let until = budget.deadline.map_or(until, |deadline| deadline.min(until));
            let _ = tokio::time::timeout_at(
                until.into(),
                add_fixes(&mut lease, &mut verdicts.records, &answers, budget),
            )
            .await;
        }
        verdicts.phases.fixes = lap();
        Ok(Verdicts { answers, ..verdicts })
    }

    fn other(&self, file: &AbsPath) -> Option<Subject> {
        let others = self.others.as_ref()?;
        Some(Subject {
            file: file.clone(),
            record: others.known_clean.then(Record::default),
            epochs: others.epochs.clone(),
        })
    }

    pub(super) fn sighting(&self, file: &AbsPath, answer: &Answer) -> Sighting {
        let findings = answer
            .seen
            .iter()
            .map(|seen| &seen.finding)
            .filter(|finding| finding.severity <= self.floor)
            .cloned()
            .collect();
        match answer.text.as_str() {
            "" => Sighting::new(&text::read(file).unwrap_or_default(), findings),
            _ => Sighting::new(&answer.text, findings),
        }
    }
}

async fn add_fixes(
    lease: &mut Lease,
    records: &mut BTreeMap<AbsPath, Record>,
    answers: &BTreeMap<AbsPath, Answer>,
    budget: &FixBudget,
) {
    let all = records
        .iter_mut()
        .flat_map(|(file, record)| record.findings.iter_mut().map(move |tracked| (file, tracked)));
    let fresh: Vec<_> = all.filter(|(_, tracked)| tracked.is_fresh_error()).collect();
    // A longer list has one cause, or is shown without fixes.
    let of_a_long_list = usize::from(!budget.holds_up_others);
    let most = if fresh.len() > DETAILED { of_a_long_list } else { ERRORS_WITH_FIXES };
    for (file, tracked) in fresh.into_iter().take(most) {
        let is_it = |seen: &&Seen| seen.finding == tracked.finding;
        if let Some(seen) = answers.get(file).and_then(|answer| answer.seen.iter().find(is_it)) {
            tracked.finding.fixes = lease.fixes(file, seen).await.unwrap_or_default();
        }
    }
}
