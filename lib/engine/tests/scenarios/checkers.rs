//! Scripted checkers. Each finds what a file's lines say that it should find.
//!
//! | A line that holds | Gives the checker `NAME` |
//! |---|---|
//! | `error:NAME` | An error |
//! | `lint:NAME` | A warning that CI rejects |
//! | `advice:NAME` | An error that CI does not reject |
//! | `ugly:NAME` | A formatting fault in that file |

use std::collections::BTreeMap;
use std::time::Duration;

use lsphook_engine::ids::CheckerId;
use lsphook_engine::input::{FileFindings, FindingsByFile, JobResult, Observed, Profile, Scope};
use lsphook_model::finding::{Finding, Fix, Point, Severity, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::LineHashes;

pub type Files = BTreeMap<AbsPath, String>;

pub fn path(name: &str) -> AbsPath {
    AbsPath::new(format!("/p/{name}")).unwrap()
}

#[derive(Clone)]
pub struct Checker {
    pub profile: Profile,
    pub takes: Duration,
    /// Changes each answer before the engine gets it.
    pub adjust: fn(&mut JobResult),
}

impl Checker {
    /// A language server, which answers for single files and with the edit.
    pub fn server(name: &str) -> Self {
        let profile = Profile {
            id: CheckerId(name.bytes().fold(0, |id, byte| id * 131 + u64::from(byte))),
            name: name.to_owned(),
            root: path(""),
            environments: [Default::default()].into(),
            scope: Scope::File,
            answers_with_edit: true,
            reads_disk: false,
            is_interruptible: true,
            surveys_cheaply: false,
            least_batch: 1,
            checks: [].into(),
            endings: [].into(),
            only_lints: false,
            yields: false,
            is_covered: false,
        };
        Self { profile, takes: Duration::from_millis(10), adjust: |_| {} }
    }

    /// One of the project's checks, which answers for the whole project in the background.
    pub fn check(name: &str) -> Self {
        let mut check = Self::server(name).taking(1);
        check.profile.scope = Scope::Project;
        check.profile.answers_with_edit = false;
        check.profile.reads_disk = true;
        check
    }

    pub fn taking(self, seconds: u64) -> Self {
        Self { takes: Duration::from_secs(seconds), ..self }
    }

    pub fn adjusted(self, adjust: fn(&mut JobResult)) -> Self {
        Self { adjust, ..self }
    }

    /// Gives the last word on this server's files to a check.
    pub fn under(mut self, check: &Self) -> Self {
        self.profile.checks.insert(check.profile.id);
        self.profile.yields = true;
        self.profile.is_covered = true;
        self
    }

    pub fn answer(&self, subjects: &[AbsPath], files: &Files) -> JobResult {
        let mut answer = JobResult { took: Some(self.takes), ..JobResult::default() };
        for subject in subjects {
            let mut pages = FindingsByFile::new();
            for (file, text) in files.iter().filter(|(file, _)| file.starts_with(subject)) {
                pages.insert(file.clone(), self.page(text));
            }
            answer.by_subject.insert(subject.clone(), pages);
        }
        (self.adjust)(&mut answer);
        answer
    }

    fn page(&self, text: &str) -> FileFindings<Observed> {
        let name = &self.profile.name;
        let mut page =
            FileFindings { lines: LineHashes::exact(text.lines()), ..FileFindings::default() };
        let says = |text: &str, kind: &str| {
            text.split_whitespace().any(|word| word == format!("{kind}:{name}"))
        };
        for (number, line) in (1..).zip(text.lines()) {
            let kinds = [
                ("error", Severity::Error, Stage::Type, true),
                ("lint", Severity::Warning, Stage::Lint, true),
                ("advice", Severity::Error, Stage::Type, false),
            ];
            for (kind, severity, stage, fails_check) in kinds {
                if says(line, kind) {
                    let finding = Finding { severity, stage, ..self.finding(number, line) };
                    page.findings.push(Observed { finding, fails_check, meaning: None });
                }
            }
        }
        if says(text, "ugly") {
            let finding = Finding {
                message: "not formatted".into(),
                severity: Severity::Warning,
                stage: Stage::Format,
                fixes: vec![Fix { title: format!("{name} {{files}}"), edits: Vec::new() }],
                ..self.finding(1, text.lines().next().unwrap_or_default())
            };
            page.findings.push(Observed { finding, fails_check: true, meaning: None });
        }
        page
    }

    fn finding(&self, line: u32, text: &str) -> Finding {
        let place = Point { line, column: 1 };
        Finding {
            start: place,
            end: place,
            severity: Severity::Error,
            message: format!("{} objects", self.profile.name),
            text: text.to_owned(),
            source: self.profile.name.clone(),
            code: String::new(),
            stage: Stage::Type,
            unit: String::new(),
            related: Vec::new(),
            fixes: Vec::new(),
        }
    }
}
