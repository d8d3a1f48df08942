//! Passes on what a job shows before it ends, so that a hook need not wait for a whole build.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use lsphook_engine::Input;
use lsphook_engine::ids::JobId;
use lsphook_engine::input::{self, FileFindings, Observed};
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::task::Grader;
use super::{OnReport, Report};
use lsphook_checkers::checker::{BuildProgress, OnProgress};
use lsphook_checkers::routing::Launch;
use lsphook_tools::answer::Answer;
use lsphook_tools::outcome::Failing;
use lsphook_workspace::config::Config;
use lsphook_workspace::files::text;

/// A build's errors are passed on one by one up to this many, and then each time that they double.
const EAGER_ERRORS: usize = 8;

pub struct Progress {
    pub job: JobId,
    pub report: OnReport,
    pub launch: Arc<Launch>,
    pub config: Arc<Config>,
}

impl Progress {
    /// A server has compiled the edited files, and these are harmed.
    pub fn note_trial(&self, harmed: BTreeMap<AbsPath, Answer>) {
        let page = |(file, Answer { text, seen, .. })| {
            self.page(&file, &text, seen.into_iter().map(|seen| seen.finding))
        };
        self.send(if harmed.is_empty() {
            input::PartialResult::EditIsClean
        } else {
            input::PartialResult::EditIsBroken(harmed.into_iter().map(page).collect())
        });
    }

    /// For a command that streams its errors.
    pub fn into_listener(self) -> OnProgress {
        let errors = Mutex::new(BTreeMap::<AbsPath, Vec<Finding>>::new());
        Box::new(move |event| {
            let BuildProgress::Error(file, finding) = event else {
                return self.send(input::PartialResult::EditIsClean);
            };
            let mut errors = errors.lock().expect("no holder panics");
            errors.entry(file).or_default().push(*finding);
            let count: usize = errors.values().map(Vec::len).sum();
            let page = |(file, findings): (&AbsPath, &Vec<Finding>)| {
                let text = text::read(file).unwrap_or_default();
                self.page(
                    file,
                    &text,
                    findings.iter().map(|finding| finding.clone().quoting(&text)),
                )
            };
            if count <= EAGER_ERRORS || count.is_power_of_two() {
                self.send(input::PartialResult::ErrorsSoFar(errors.iter().map(page).collect()));
            }
        })
    }

    fn page(
        &self,
        file: &AbsPath,
        text: &Text,
        findings: impl Iterator<Item = Finding>,
    ) -> (AbsPath, FileFindings<Observed>) {
        let grader = Grader {
            launch: &self.launch,
            config: &self.config,
            heeds_paths: true,
            failing: Failing::Errors,
        };
        (file.clone(), grader.page(file, text, findings))
    }

    fn send(&self, event: input::PartialResult) {
        (self.report)(Report::Input(Input::Partial(self.job, event)));
    }
}
