//! Runs a check on a thread of its own. Dropping the wait for it ends its processes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::{Examined, Question};
use crate::routing::Launch;
use lsphook_tools::answer::{Answer, Seen};
use lsphook_tools::run::{Found, Inputs, Leash, Memory, OnSign, Outcome, Run};
use lsphook_tools::selection;
use lsphook_workspace::files::text;

#[derive(Default)]
pub struct Command {
    /// A run that was cancelled holds it until its processes are gone.
    memory: Arc<Mutex<Memory>>,
}

struct Cancel(Arc<Leash>);

impl Drop for Cancel {
    fn drop(&mut self) {
        self.0.pull();
    }
}

impl Command {
    /// `written` are the files that have changed since its last run began.
    pub async fn run(
        &mut self,
        launch: Arc<Launch>,
        question: Question,
        written: Vec<AbsPath>,
        on_sign: OnSign,
    ) -> Result<(Examined, Option<Inputs>)> {
        let (cancel, memory) = (Cancel(Arc::default()), self.memory.clone());
        let leash = cancel.0.clone();
        let work = move || {
            let started = Instant::now();
            let Some(launch) = selection::applied(&launch) else {
                return Ok((examined(Outcome::default(), &question.files), None));
            };
            let mut outcome = lsphook_languages::driver(&launch.spec)(&mut Run {
                launch: &launch,
                files: &question.files,
                written: &written,
                changed: question.changed.as_deref(),
                is_background: question.is_background,
                on_sign: &on_sign,
                memory: &mut memory.lock().unwrap_or_else(PoisonError::into_inner),
                leash: &leash,
            })?;
            launch.note_cost(started.elapsed());
            let inputs = outcome.inputs.take();
            Ok((examined(outcome, &question.files), inputs))
        };
        tokio::task::spawn_blocking(work).await?
    }
}

fn examined(
    Outcome { found, excused, untouched, is_blocked, .. }: Outcome,
    files: &[AbsPath],
) -> Examined {
    let mut examined = Examined { untouched, is_blocked, ..Examined::default() };
    examined.answers.extend(files.iter().map(|file| (file.clone(), Answer::default())));
    examined.answers.extend(
        excused
            .into_iter()
            .map(|(file, assurance)| (file, Answer { assurance, ..Answer::default() })),
    );
    let mut texts = BTreeMap::new();
    for Found { file, finding, unit } in found {
        let text = texts
            .entry(file.clone())
            .or_insert_with(|| Arc::new(text::read(&file).unwrap_or_default()));
        let answer = match unit.filter(|unit| *unit != file) {
            Some(unit) => examined.included.entry(unit).or_default().entry(file).or_default(),
            None => examined.answers.entry(file).or_default(),
        };
        answer.text = text.clone();
        let finding = if finding.text.is_empty() { finding.quoting(text) } else { finding };
        answer.seen.push(Seen { finding, raw: Default::default() });
    }
    examined
}
