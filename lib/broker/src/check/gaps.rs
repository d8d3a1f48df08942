//! The files that `lsphook check` has no answer for.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_engine::input::Excuse;
use lsphook_engine::verdict::CheckRun;
use lsphook_languages::Lack;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::plain;
use lsphook_workspace::files::text;
use serde::{Deserialize, Serialize};

use super::runner::CheckerResult;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unchecked {
    pub files: Vec<String>,
    pub reason: String,
    /// The files were only met in a folder, and are data or part of no build. The check counts as
    /// complete without them.
    pub minor: bool,
}

/// The files by reason, and by whether that reason is minor.
#[derive(Default)]
pub struct Gaps(BTreeMap<(String, bool), BTreeSet<AbsPath>>);

impl Gaps {
    pub fn add(&mut self, file: &AbsPath, reason: &str) {
        self.insert(file, reason, false);
    }

    pub fn add_minor(&mut self, file: &AbsPath, reason: &str) {
        self.insert(file, reason, true);
    }

    fn insert(&mut self, file: &AbsPath, reason: &str, is_minor: bool) {
        self.0.entry((reason.to_owned(), is_minor)).or_default().insert(file.clone());
    }

    /// Adds each file that some checker has excused, and counts the files that were checked.
    /// `named` are the files that the user gave by name.
    pub fn add_excused(&mut self, results: &[CheckerResult], named: &[AbsPath]) -> usize {
        let mut checked = BTreeSet::new();
        let mut built = BTreeSet::new();
        for result in results {
            checked.extend(answered_files(&result.run));
            if !result.launch.spec.only_lints() {
                built.extend(answered_files(&result.run));
            }
        }
        for CheckerResult { launch, run, .. } in results {
            // CI cannot reject what this checker would have found, and no other file depends on it.
            let is_extra = launch.spec.single_file && launch.is_outside_ci;
            for (file, excuse) in &run.extent.excused {
                let (reason, is_slight) = match excuse {
                    Excuse::Unbuilt(_) if built.contains(file) => continue,
                    Excuse::Unbuilt(reason) => (reason.as_str(), true),
                    Excuse::Skipped(reason) => {
                        (reason.as_str(), launch.spec.single_file && text::read(file).is_err())
                    }
                    Excuse::Silent => ("it said nothing, so the file is unconfirmed", false),
                };
                let is_minor = (is_slight || is_extra) && !named.contains(file);
                self.insert(file, &format!("{}: {reason}", run.name), is_minor);
                if !launch.spec.is_check {
                    checked.remove(file);
                }
            }
        }
        checked.len()
    }

    /// Adds each file with a finding that only its uninstalled packages could settle.
    pub fn add_in_doubt(&mut self, results: &[CheckerResult]) {
        for CheckerResult { launch, run, .. } in results {
            if launch.uninstalled.is_empty() || launch.is_advice {
                continue;
            }
            for findings in run.findings.chunk_by(|one, other| one.file == other.file) {
                let file = &findings[0].file;
                let text = text::read(file).unwrap_or_default();
                let Some(lack) = Lack::of(launch, file, &text) else { continue };
                if findings.iter().any(|found| lack.may_cause(&found.observed.finding)) {
                    self.add(file, Lack::REASON);
                }
            }
        }
    }

    pub fn list(self, folder: &AbsPath) -> Vec<Unchecked> {
        let mut list = Vec::new();
        for ((reason, minor), files) in self.0 {
            let names = files.iter().map(|file| plain(&file.relative_to(folder).to_string_lossy()));
            list.push(Unchecked { files: names.collect(), reason: plain(&reason), minor });
        }
        list
    }
}

fn answered_files(run: &CheckRun) -> impl Iterator<Item = &AbsPath> {
    let extent = &run.extent;
    let covered = run.files.iter().filter(|file| extent.coverage.contains(file));
    covered.filter(|file| !extent.excused.contains_key(*file))
}
