//! Runs a check on a thread of its own. Dropping the wait for it ends its processes.

mod edits;
mod formatting;
mod hooks;
mod narrowing;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};
use lsphook_languages::Language;
use lsphook_model::path::AbsPath;
use lsphook_tools::answer::{Answer, Seen};
use lsphook_tools::builds;
use lsphook_tools::outcome::{Found, Inputs, Outcome};
use lsphook_tools::run::{BuildProgress, Cancellation, Memory, OnProgress, Run};
use lsphook_tools::worker::WorkerLimits;
use lsphook_workspace::files::checkout::Checkout;
use lsphook_workspace::files::text;
use lsphook_workspace::files::tree::DiskEvent;
use tokio::sync::OwnedMutexGuard;

use self::edits::Edits;
use super::{Examined, Question};
use crate::routing::Launch;

#[derive(Default)]
pub struct Command {
    /// A run that was cancelled holds it until its processes are gone.
    kept: Arc<Mutex<Kept>>,
    /// What has changed since the last run began.
    edits: Arc<Mutex<Edits>>,
}

/// What one run leaves for the next.
#[derive(Default)]
struct Kept {
    memory: Memory,
    /// What has changed between the last run that ended and the last that began.
    edits: Edits,
    /// That of the last run that ended, for a tool that can be given the edited files alone.
    outcome: Option<Outcome>,
}

/// Where one run takes place.
pub struct Site {
    pub launch: Arc<Launch>,
    /// The files there that have changed since the last run began.
    pub written: Vec<(AbsPath, DiskEvent)>,
    /// A checkout that must not change before the run's processes are gone.
    pub checkout: Option<OwnedMutexGuard<Checkout>>,
    /// The project's files, for a git hook, which is given a list of them.
    pub all_files: Vec<AbsPath>,
}

struct CancelOnDrop(Arc<Cancellation>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Command {
    /// For a change that the command can notice. The file is named as in the run's own place.
    pub fn note_change(&self, launch: &Launch, file: &AbsPath, event: DiskEvent) {
        let mut edits = self.edits.lock().expect("no holder panics");
        edits.add(&launch.spec, file, event);
        edits.is_reshaped |= !launch.spec.handles(file);
    }

    /// For a change that no file's event tells of.
    pub fn note_reshaping(&self) {
        self.edits.lock().expect("no holder panics").is_reshaped = true;
    }

    /// The question and the answer name files as the workspace does, wherever the run takes place.
    pub async fn run(
        &mut self,
        mut site: Site,
        question: Question,
        on_progress: OnProgress,
        worker_limits: Option<WorkerLimits>,
    ) -> Result<(Examined, Option<Inputs>)> {
        let guard = CancelOnDrop(Arc::default());
        let cancellation = guard.0.clone();
        let kept = self.kept.clone();
        let edits = self.edits.clone();
        for (file, event) in &site.written {
            edits.lock().expect("no holder panics").add(&site.launch.spec, file, *event);
        }
        let work = move || {
            let started = Instant::now();
            let launch = site.launch.clone();
            let placed = |files: &[AbsPath]| -> Vec<_> {
                files.iter().map(|file| launch.place_of(file)).collect()
            };
            let files = placed(&question.files);
            let changed = question.changed.as_deref().map(placed);
            let on_progress = |event| match event {
                BuildProgress::Error(file, mut finding) => {
                    launch.finding_in_workspace(&mut finding);
                    on_progress(BuildProgress::Error(launch.in_workspace(&file), finding));
                }
                BuildProgress::Unharmed => on_progress(event),
            };
            let kept = &mut *kept.lock().unwrap_or_else(PoisonError::into_inner);
            // The edits are left for the run that has taken this one's place.
            ensure!(!cancellation.is_cancelled(), "it was cancelled");
            kept.edits.absorb(std::mem::take(&mut edits.lock().expect("no holder panics")));
            let edited = kept.edits.only_sources();
            let written: Vec<_> = site.written.drain(..).map(|(file, _)| file).collect();
            let mut run = Run {
                launch: &launch,
                files: &files,
                written: &written,
                edited: edited.as_deref(),
                worker_limits,
                changed: changed.as_deref(),
                is_background: question.is_background,
                on_progress: &on_progress,
                memory: &mut kept.memory,
                cancellation: &cancellation,
            };
            let narrowed = kept.outcome.as_ref().and_then(|last| narrowing::run(&mut run, last));
            let mut outcome = match narrowed {
                Some(outcome) => outcome,
                None => drive(&mut run, &mut site)?,
            };
            kept.edits = Edits::default();
            if launch.spec.as_command().is_some_and(|command| command.takes_files) {
                kept.outcome = Some(outcome.clone());
            }
            launch.note_cost(started.elapsed());
            let inputs = outcome.inputs.take().map(|inputs| Inputs {
                paths: inputs.paths.iter().map(|path| launch.in_workspace(path)).collect(),
                ..inputs
            });
            Ok((examined(&launch, outcome, &question.files), inputs))
        };
        tokio::task::spawn_blocking(work).await?
    }
}

fn drive(run: &mut Run<'_>, site: &mut Site) -> Result<Outcome> {
    let launch = run.launch;
    if let Some(checkout) = site.checkout.as_deref_mut() {
        if Language::of_checker(&launch.spec).projects.starts_clean(&launch.spec) {
            checkout.remove_outputs();
        }
        if let Some(step) = &launch.step {
            builds::run_all(run, &step.builds, checkout)?;
        }
    }
    let mut outcome = hooks::run(run, site)?;
    if launch.step.is_some() && launch.spec.only_lints() {
        // CI has none of the ignored files that a checkout links to.
        outcome.found.retain(|found| found.file.canonical().starts_with(&launch.folders.workspace));
    }
    formatting::mark(launch, &mut outcome.found);
    Ok(outcome)
}

fn examined(launch: &Launch, outcome: Outcome, files: &[AbsPath]) -> Examined {
    let home = |file: &AbsPath| launch.in_workspace(file);
    let mut examined = Examined {
        untouched: outcome.untouched.iter().map(home).collect(),
        covered: outcome.covered.map(|covered| covered.iter().map(home).collect()),
        is_blocked: outcome.is_blocked,
        finished: outcome.finished.iter().map(home).collect(),
        incomplete: outcome.incomplete.map(|reason| launch.text_in_workspace(&reason)),
        failing: outcome.failing,
        ..Examined::default()
    };
    examined.answers.extend(files.iter().map(|file| (file.clone(), Answer::default())));
    for (file, assurance) in outcome.excused {
        examined.answers.insert(home(&file), Answer { assurance, ..Answer::default() });
    }
    let mut texts = BTreeMap::new();
    for Found { file, mut finding, unit } in outcome.found {
        let text = texts
            .entry(file.clone())
            .or_insert_with(|| Arc::new(text::read(&file).unwrap_or_default()));
        if finding.text.is_empty() {
            finding = finding.quoting(text);
        }
        launch.finding_in_workspace(&mut finding);
        let answer = match unit.filter(|unit| *unit != file) {
            Some(unit) => {
                examined.included.entry(home(&unit)).or_default().entry(home(&file)).or_default()
            }
            None => examined.answers.entry(home(&file)).or_default(),
        };
        answer.text = text.clone();
        answer.seen.push(Seen { finding, raw: Default::default() });
    }
    examined
}
