//! A workspace in memory with the engine around it, and the harness of the agents that work there.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lsphook_engine::effect::{AnalysisRequest, Job, ScanRequest};
use lsphook_engine::ids::{HookId, JobId, Time};
use lsphook_engine::input::{
    AnalysisResult, ChangeSet, CheckerUpdate, Difference, HookCall, HookKind, HookNotes, Impact,
    Reach, Rewrite, ScanResult, Scope, Settings, ToolCall, Urgency,
};
use lsphook_engine::report::{Caps, Listing, Notice};
use lsphook_engine::verdict::{self, CheckRun, Extent, Located};
use lsphook_engine::{Effect, Engine, Input};
use lsphook_model::event::{ContextId, Report, Start, Stop};
use lsphook_model::path::AbsPath;
use lsphook_model::text::words;
use lsphook_model::version::{Blob, Version};

use crate::checkers::{Checker, Files, path};

pub struct Workspace {
    core: Engine,
    settings: Settings,
    checkers: Vec<Checker>,
    now: Time,
    disk: Files,
    /// The disk as the engine was last told of it.
    seen: Files,
    texts: Vec<String>,
    /// The jobs that run, by when they end.
    running: BTreeMap<(Time, JobId), Input>,
    last_write: Time,
    is_enlisted: bool,
    last_hook: HookId,
    reply: Option<Report>,
    /// How many findings of the last report would fail `lsphook check`.
    pub failing: usize,
    /// Whose hooks fire.
    pub context: ContextId,
    /// What each scan finds worth telling.
    pub notices: Vec<Notice>,
}

pub fn settings() -> Settings {
    Settings {
        caps: Caps { max_per_file: 20, max_per_report: 50, max_bytes: 9_000, quick_fixes: false },
        end_of_turn_only: false,
        stop_check: true,
        stop_for_lint: true,
        write_budget: Duration::from_secs(3),
        read_budget: Duration::from_secs(1),
        works_ahead: true,
        parallel_checks: 2,
    }
}

impl Workspace {
    /// Starts a session, and lets the checkers take their baselines.
    pub fn new(checkers: &[Checker], files: &[(&str, &str)]) -> Self {
        Self::with_settings(settings(), checkers, files)
    }

    pub fn with_settings(settings: Settings, checkers: &[Checker], files: &[(&str, &str)]) -> Self {
        let disk: Files = files.iter().map(|(name, text)| (path(name), text.to_string())).collect();
        let mut workspace = Self {
            core: Engine::new(settings.clone()),
            settings,
            checkers: checkers.to_vec(),
            now: Time(Duration::from_secs(100)),
            seen: disk.clone(),
            disk,
            texts: Vec::new(),
            running: BTreeMap::new(),
            last_write: Time::default(),
            is_enlisted: false,
            last_hook: HookId(0),
            reply: None,
            failing: 0,
            context: ContextId { session: "main".into(), agent: None },
            notices: Vec::new(),
        };
        workspace.fire(HookKind::Start(Start::Fresh));
        workspace.think(600);
        workspace
    }

    /// One tool call that writes these files. An empty text deletes its file.
    pub fn write(&mut self, files: &[(&str, &str)]) -> String {
        let writes: BTreeSet<_> = files.iter().map(|(name, _)| path(name)).collect();
        let call = ToolCall { sources: writes.clone(), writes, ..ToolCall::default() };
        self.fire(HookKind::Before(call.clone()));
        for (name, text) in files {
            self.save(name, text);
        }
        self.fire(HookKind::After(call))
    }

    /// Writes a file with no hook around it.
    pub fn save(&mut self, name: &str, text: &str) {
        self.last_write = self.now;
        if text.is_empty() {
            self.disk.remove(&path(name));
        } else {
            self.disk.insert(path(name), text.to_owned());
        }
    }

    pub fn poll(&mut self) -> String {
        self.fire(HookKind::Poll)
    }

    /// Says whether the turn is held, how long the agent waited, and what it was told.
    pub fn stop(&mut self) -> String {
        self.stop_with(Stop::default())
    }

    pub fn stop_again(&mut self) -> String {
        self.stop_with(Stop { repeated: true, ..Stop::default() })
    }

    pub fn stop_with(&mut self, stop: Stop) -> String {
        let began = self.now;
        let text = self.fire(HookKind::Stop(stop));
        let outcome = if text.is_empty() { "ends" } else { "held" };
        format!("{outcome} after {} s\n{text}", (self.now - began).as_secs())
    }

    /// What `lsphook check` lists, and whether it fails.
    pub fn check(&self) -> String {
        let index_of = |id| self.checkers.iter().position(|checker| checker.profile.id == id);
        let mut runs = Vec::new();
        for checker in &self.checkers {
            let answer = checker.answer(&[path("")], &self.disk);
            let mut run = CheckRun {
                only_lints: checker.profile.only_lints,
                single_file: checker.profile.scope == Scope::LoneFile,
                name: checker.profile.name.clone(),
                files: self.disk.keys().cloned().collect(),
                extent: Extent::of(&answer),
                findings: Vec::new(),
                checks: checker.profile.checks.iter().filter_map(|id| index_of(*id)).collect(),
                yields: checker.profile.yields,
            };
            for (file, page) in answer.by_subject.into_values().flatten() {
                for observed in page.findings {
                    let file = file.clone();
                    run.findings.push(Located { file, observed, is_unconfirmed: false, raw: None });
                }
            }
            runs.push(run);
        }
        let listing = Listing::new(verdict::judge(&runs, self.settings.stop_for_lint), &path(""));
        let fails = listing.findings.iter().any(|listed| listed.fails);
        let mut lines = vec![if fails { "fails" } else { "passes" }.to_owned()];
        lines.extend(listing.findings.into_iter().map(|listed| listed.text));
        lines.extend(listing.remedies);
        lines.join("\n")
    }

    /// Fires a hook, and gives what it prints.
    pub fn fire(&mut self, kind: HookKind) -> String {
        self.last_hook.0 += 1;
        let is_stop = matches!(kind, HookKind::Stop(_));
        self.step(Input::Hook(Box::new(HookCall {
            id: self.last_hook,
            context: self.context.clone(),
            folder: path(""),
            environment: Default::default(),
            kind,
            budget: Duration::from_secs(if is_stop { 30 } else { 3 }),
            spent: Duration::ZERO,
            from_command: false,
            is_patient: false,
            is_muted: false,
            command_path: None,
            elsewhere: Vec::new(),
            problems: Vec::new(),
        })));
        while self.reply.is_none() {
            assert!(self.advance(Time(Duration::MAX)), "the hook is never answered");
        }
        let report = self.reply.take().unwrap();
        self.step(Input::Receipt { hook: self.last_hook, delivered: true });
        self.failing = report.failing;
        report.text
    }

    /// Lets this many seconds pass with no hook.
    pub fn think(&mut self, seconds: u64) {
        let end = self.now + Duration::from_secs(seconds);
        while self.advance(end) {}
        self.now = end;
    }

    /// Takes the next thing that happens, and says whether there was one before `end`.
    fn advance(&mut self, end: Time) -> bool {
        let job_ends = self.running.keys().next().map(|(time, _)| *time);
        let Some(next) = job_ends.into_iter().chain(self.core.next_wake()).min() else {
            return false;
        };
        if next > end {
            return false;
        }
        self.now = self.now.max(next);
        if job_ends == Some(next) {
            let (_, answer) = self.running.pop_first().unwrap();
            self.step(answer);
        } else {
            self.step(Input::Tick);
        }
        true
    }

    fn step(&mut self, input: Input) {
        for effect in self.core.step(self.now, input) {
            match effect {
                Effect::Scan(look) => self.scan(&look),
                Effect::Analyse(study) => self.analyse(&study),
                Effect::Run(job) => self.start(&job),
                Effect::Cancel(job) => self.running.retain(|(_, id), _| *id != job),
                Effect::Reply(reply) => self.reply = Some(reply.report),
                Effect::FindFixes(..) | Effect::AtRest(_) => {}
            }
        }
    }

    fn version(&mut self, text: Option<&String>) -> Version {
        let Some(text) = text else { return Version::Absent };
        if !self.texts.contains(text) {
            self.texts.push(text.clone());
        }
        let offset = self.texts.iter().position(|known| known == text).unwrap();
        Version::Stored(Blob { offset: offset as u64, length: text.len() as u32 })
    }

    fn scan(&mut self, look: &ScanRequest) {
        let before = std::mem::replace(&mut self.seen, self.disk.clone());
        let after = self.disk.clone();
        let ids = Vec::from_iter(self.checkers.iter().map(|checker| checker.profile.id));
        let mut looked = ScanResult::default();
        for file in BTreeSet::from_iter(before.keys().chain(after.keys())) {
            let old = self.version(before.get(file));
            let new = self.version(after.get(file));
            if old != new {
                let path = file.clone();
                let difference =
                    Difference { path, old, new, missed_at: None, is_backdated: false };
                looked.differences.push(difference);
                looked.disturbed.extend(&ids);
            }
            if let (Some(old), Some(new)) = (before.get(file), after.get(file))
                && old != new
                && look.just_written.contains(file)
            {
                let adds_words = words(new).any(|word| !words(old).any(|known| known == word));
                looked.rewrites.insert(file.clone(), Rewrite { at: self.last_write, adds_words });
            }
        }
        for query in &look.queries {
            let mut notes =
                HookNotes { hook: query.hook, agent: query.agent, ..HookNotes::default() };
            notes.notices.extend(self.notices.iter().map(|notice| (notice.clone(), None)));
            if let Some(sample) = after.keys().next().filter(|_| query.warm.is_some()) {
                notes.needed.extend(ids.iter().map(|id| (*id, sample.clone())));
            }
            looked.notes.push(notes);
        }
        if !self.is_enlisted {
            self.is_enlisted = true;
            for Checker { profile, .. } in &self.checkers {
                let files = (profile.scope == Scope::File).then(|| after.keys().cloned().collect());
                looked
                    .checker_updates
                    .enlisted
                    .push(CheckerUpdate { profile: profile.clone(), files });
            }
        }
        self.step(Input::Scanned(looked));
    }

    fn analyse(&mut self, study: &AnalysisRequest) {
        let mut studied = AnalysisResult::default();
        for claim in &study.claims {
            let mut change = ChangeSet { files: claim.files.clone(), ..ChangeSet::default() };
            let named = claim.files.iter().map(|file| (file.path.clone(), Urgency::Named));
            let impact = Impact { reach: Reach::Everything, files: named.collect(), spreads: true };
            for checker in &self.checkers {
                change.impacts.insert(checker.profile.id, impact.clone());
            }
            studied.changes.push(change);
        }
        self.step(Input::Analysed(studied));
    }

    fn start(&mut self, job: &Job) {
        let checker = self.checkers.iter().find(|known| known.profile.id == job.checker).unwrap();
        let answer = checker.answer(&job.subjects, &self.files_in(job.past.iter().flatten()));
        self.running
            .insert((self.now + checker.takes, job.id), Input::Answered(job.id, Ok(answer)));
    }

    /// The disk with these versions put back.
    fn files_in<'a>(&self, past: impl Iterator<Item = &'a (AbsPath, Version)>) -> Files {
        let mut files = self.disk.clone();
        for (file, version) in past {
            match version {
                Version::Stored(blob) => {
                    files.insert(file.clone(), self.texts[blob.offset as usize].clone())
                }
                Version::Absent | Version::Unknown => files.remove(file),
            };
        }
        files
    }
}
