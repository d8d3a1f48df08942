//! Passes each input to the parts that it concerns, and gathers what those parts want done.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use lsphook_model::event::{ContextId, Report};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::changes::{Changes, MOST_STEPS};
use crate::checkers::Checkers;
use crate::effect::{AnalysisRequest, Depth, Effect, HookReply};
use crate::hooks::{Hooks, PendingHook};
use crate::ids::{CheckerId, Counter, HookId, Time};
use crate::input::{AnalysisResult, HookCall, HookKind, Input, ScanResult, Settings};
use crate::intake::Intake;
use crate::news;
use crate::outbox::{Mailbox, Outbox};
use crate::report::{self, Notice};
use crate::scans::{JobMessage, Scans};
use crate::scheduler::{Conditions, Scheduler};
use crate::sessions::{SessionState, Sessions};
use crate::view::HookView;
use crate::waiting::{self, Wait};

/// How often what is no longer needed is dropped, while inputs keep coming.
const TIDY_PERIOD: Duration = Duration::from_millis(500);

#[derive(Clone, Serialize, Deserialize)]
pub struct Engine {
    settings: Settings,
    sessions: Sessions,
    changes: Changes,
    checkers: Checkers,
    scheduler: Scheduler,
    outbox: Outbox,
    hooks: Hooks,
    scans: Scans,
    finding_ids: Counter,
    /// Why some of the workspace is not followed.
    gap: Option<String>,
    /// The store of old texts should be emptied, as soon as none of them is needed.
    is_wasteful: bool,
    now: Time,
    tidied: Time,
}

/// What `lsphook status` says of the engine.
pub struct Overview {
    pub sessions: usize,
    /// How many files wait for each checker.
    pub pending: BTreeMap<CheckerId, usize>,
    /// The names of the checkers that have a job.
    pub running: Vec<String>,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            sessions: Sessions::default(),
            changes: Changes::default(),
            checkers: Checkers::default(),
            scheduler: Scheduler::default(),
            outbox: Outbox::default(),
            hooks: Hooks::default(),
            scans: Scans::default(),
            finding_ids: Counter::default(),
            gap: None,
            is_wasteful: false,
            now: Time::default(),
            tidied: Time::default(),
        }
    }

    pub fn step(&mut self, now: Time, input: Input) -> Vec<Effect> {
        self.now = now;
        let mut effects = Vec::new();
        let is_scan = matches!(input, Input::Scanned(_) | Input::Analysed(_));
        self.receive(input, &mut effects);
        // The disk is known as it is only at the moment when a scan has been dealt with in full.
        let knows_disk = is_scan && !self.scans.is_busy();
        if now - self.tidied >= TIDY_PERIOD {
            self.tidy();
        }
        self.answer_hooks(knows_disk, &mut effects);
        self.dispatch(&mut effects);
        self.answer_watchers(knows_disk, &mut effects);
        self.begin_scan(&mut effects);
        effects
    }

    /// When the engine wants an [`Input::Tick`], unless another input comes first.
    pub fn next_wake(&self) -> Option<Time> {
        let for_jobs = if self.scans.is_busy() { None } else { self.scheduler.wake() };
        self.hooks.wake(self.now).into_iter().chain(for_jobs).min()
    }

    pub fn overview(&self) -> Overview {
        let sessions = self.sessions.live_sessions();
        let mut overview = Overview { sessions, pending: BTreeMap::new(), running: Vec::new() };
        for checker in self.checkers.iter() {
            let Some(queue) = self.scheduler.get(checker.id()) else { continue };
            overview.pending.insert(checker.id(), queue.wants().iter().len());
            if queue.running().is_some() {
                overview.running.push(checker.profile().name.clone());
            }
        }
        overview
    }

    /// The session that may have written this file at this time.
    pub fn session_writing(&self, file: &AbsPath, written: Time) -> Option<&str> {
        self.sessions.session_writing(file, written).map(String::as_str)
    }

    /// The session whose shell may be running `lsphook`.
    pub fn session_running_lsphook(&self, now: Time) -> Option<&str> {
        self.sessions.session_running_lsphook(now).map(String::as_str)
    }

    /// The session that answers for the work of this context.
    pub fn top_session<'a>(&'a self, context: &'a ContextId) -> &'a str {
        self.sessions.top_session(context)
    }

    pub fn session_state(&self, session: &str, now: Time) -> SessionState {
        self.sessions.state_of(session, now)
    }
}

/// Taking in an input.
impl Engine {
    fn intake(&mut self) -> Intake<'_> {
        Intake {
            now: self.now,
            settings: &self.settings,
            sessions: &mut self.sessions,
            changes: &mut self.changes,
            checkers: &mut self.checkers,
            scheduler: &mut self.scheduler,
            outbox: &mut self.outbox,
            finding_ids: &mut self.finding_ids,
        }
    }

    fn receive(&mut self, input: Input, effects: &mut Vec<Effect>) {
        match input {
            Input::Scanned(scan) => self.take_scan(scan, effects),
            Input::Analysed(analysis) => self.take_analysis(analysis, effects),
            Input::Settings(settings) => self.settings = settings,
            Input::Hook(hook) => self.take_hook(*hook),
            Input::Watch(id) => {
                for queue in self.scheduler.queues() {
                    queue.revive();
                }
                self.hooks.watch(id);
                self.scans.request(Depth::AfterCommand);
            }
            Input::Left(id) => {
                if let Some(pending) = self.hooks.remove(id) {
                    self.depart(&pending);
                }
            }
            Input::Receipt { hook, delivered } => self.outbox.close(hook, delivered),
            Input::Answered(job, Ok(result)) => self.scans.hold(job, JobMessage::Result(result)),
            Input::Answered(job, Err(failure)) => {
                self.scans.hold(job, JobMessage::Failure(failure))
            }
            Input::Partial(job, partial) => self.scans.hold(job, JobMessage::Partial(partial)),
            Input::Revised(checker, file) => {
                self.intake().take_revision(checker, &file);
                self.scans.request(Depth::Quick);
            }
            Input::Fixes(hook, fixes) => {
                let fixes = fixes.into_iter().collect();
                for checker in self.checkers.iter_mut() {
                    checker.ledger_mut().set_fixes(&fixes);
                }
                if let Some(pending) = self.hooks.get_mut(hook) {
                    pending.got_fixes();
                }
            }
            Input::Tick => {}
            Input::Restarted => self.restart(effects),
        }
    }

    fn restart(&mut self, effects: &mut Vec<Effect>) {
        self.hooks = Hooks::default();
        for queue in self.scheduler.queues() {
            queue.restart();
        }
        self.outbox.restart();
        self.scans.restart();
        if self.scans.is_busy() {
            effects.push(self.analysis_request());
        }
    }

    fn take_hook(&mut self, hook: HookCall) {
        let query = self.sessions.arrive(self.now, &hook);
        let agent = query.agent;
        let mailbox = self.outbox.mailbox(agent);
        if let Some(call) = hook.kind.call()
            && !call.writes.is_empty()
        {
            mailbox.note_shown(&call.shown);
            if hook.from_command {
                mailbox.repeat_unavailable();
            }
        }
        for problem in &hook.problems {
            mailbox.notify(Notice::Configuration(problem.clone()), None);
        }
        let may_follow_command = hook.kind.call().is_none_or(|call| call.command.is_some());
        let depth = if hook.kind.is_stop() {
            Depth::Thorough
        } else if may_follow_command || self.sessions.has_running_command() {
            Depth::AfterCommand
        } else {
            Depth::Quick
        };
        self.scans.request_for_hook(query, depth);
        self.hooks.add(self.now, hook, agent);
    }

    fn take_scan(&mut self, mut scan: ScanResult, effects: &mut Vec<Effect>) {
        let present: BTreeSet<_> = self.hooks.iter().map(PendingHook::agent).collect();
        if let Some(gap) = &scan.gap
            && self.scans.has_read_disk()
            && scan.gap != self.gap
        {
            for agent in &present {
                self.outbox.mailbox(*agent).notify(Notice::Gap(gap.clone()), None);
            }
        }
        self.gap = scan.gap.take();
        self.is_wasteful = scan.is_wasteful;
        self.intake().update_checkers(std::mem::take(&mut scan.checker_updates), effects);
        self.intake().spoil_jobs(&scan);
        for (job, message) in self.scans.take_result(scan) {
            self.intake().take_message(job, message);
        }
        // A call that is still running may not be done with its files.
        let may_claim = !self.hooks.is_empty() || !self.sessions.has_open_call();
        if may_claim && self.scans.claim(self.now, &mut self.sessions, &present) {
            effects.push(self.analysis_request());
        } else {
            self.finish_scan();
        }
    }

    fn analysis_request(&self) -> Effect {
        let owed = self.checkers.iter().flat_map(|checker| checker.ledger().owed_files());
        let broken = owed.cloned().collect();
        Effect::Analyse(AnalysisRequest { claims: self.scans.claims(), broken })
    }

    fn take_analysis(&mut self, analysis: AnalysisResult, effects: &mut Vec<Effect>) {
        self.intake().update_checkers(analysis.checker_updates, effects);
        for (claimed, change) in self.scans.take_claimed().into_iter().zip(analysis.changes) {
            self.intake().take_change(claimed.by, &change, &claimed.added);
            if let Some(agent) = claimed.by.author.agent()
                && let Some(gap) = &self.gap
            {
                self.outbox.mailbox(agent).notify(Notice::Gap(gap.clone()), None);
            }
        }
        self.finish_scan();
    }

    /// Admits the hooks that were waiting for the scan.
    fn finish_scan(&mut self) {
        let (admitted, all_notes) = self.scans.finish();
        for notes in all_notes {
            if let Some(pending) = self.hooks.get_mut(notes.hook) {
                pending.need(notes.needed.iter().map(|(checker, _)| *checker));
            }
            self.intake().take_notes(notes);
        }
        for id in admitted {
            self.admit(id);
        }
        // An agent that waits for a hook has no write half done.
        let mut waiting = Vec::new();
        for pending in self.hooks.iter().filter(|pending| pending.admitted().is_some()) {
            waiting.extend(self.view(pending).agents);
        }
        for agent in waiting {
            self.sessions.end_operation(agent);
        }
    }

    fn admit(&mut self, id: HookId) {
        let Some(pending) = self.hooks.get(id) else { return };
        let view = self.view(pending);
        let has_change = view.has_unanswered_change();
        let is_silent = view.is_silent();
        let agents = view.agents;
        let hook = pending.hook().clone();
        self.sessions.admit(self.now, pending.agent(), &hook);
        self.intake().admit(&hook.kind, &agents, is_silent);
        if let Some(pending) = self.hooks.get_mut(id) {
            pending.admit(self.now, has_change, &self.settings);
        }
    }

    fn tidy(&mut self) {
        self.tidied = self.now;
        self.sessions.forget_stale(self.now);
        let mut needed = self.scheduler.needed_state(&self.checkers, &self.changes);
        if let Some(unserved) = self.sessions.first_unserved() {
            needed = needed.min(unserved.previous());
        }
        let is_replaying =
            self.checkers.iter().any(|checker| checker.ledger().undecided().next().is_some());
        let may_join = !is_replaying && !self.scheduler.is_running();
        for agent in self.changes.trim(needed, may_join) {
            let reason =
                format!("over {MOST_STEPS} changes were waiting, so the oldest were dropped");
            self.outbox.mailbox(agent).notify(Notice::Unchecked(reason), None);
        }
        let is_here = |agent| self.sessions.has(agent);
        self.changes.forget_agents(is_here);
        self.outbox.forget_agents(is_here);
        for queue in self.scheduler.queues() {
            queue.wants_mut().forget_agents(is_here);
        }
        for checker in self.checkers.iter_mut() {
            checker.ledger_mut().tidy(self.changes.floor(), is_here);
        }
    }
}

/// Answering hooks, and starting work.
impl Engine {
    fn view<'a>(&'a self, pending: &'a PendingHook) -> HookView<'a> {
        static EMPTY: LazyLock<Mailbox> = LazyLock::new(Mailbox::default);
        let agents = match pending.kind() {
            HookKind::Stop(stop) => self.sessions.judged_at(pending.agent(), stop),
            _ => vec![pending.agent()],
        };
        HookView {
            pending,
            mailbox: self.outbox.get(pending.agent()).unwrap_or(&EMPTY),
            checkers: &self.checkers,
            scheduler: &self.scheduler,
            changes: &self.changes,
            sessions: &self.sessions,
            settings: &self.settings,
            environments: agents.iter().filter_map(|id| self.sessions.environment(*id)).collect(),
            agents,
        }
    }

    fn answer_hooks(&mut self, knows_disk: bool, effects: &mut Vec<Effect>) {
        for id in Vec::from_iter(self.hooks.iter().map(|pending| pending.hook().id)) {
            let Some(pending) = self.hooks.get(id) else { continue };
            let is_admitted = pending.admitted().is_some();
            let is_overdue = pending.is_overdue(self.now) && !(knows_disk && is_admitted);
            if is_overdue || self.needs_no_scan(pending) {
                self.reply(id, false, effects);
                continue;
            }
            if !is_admitted || self.goes_on_waiting(id, effects) {
                continue;
            }
            if knows_disk {
                self.reply(id, true, effects);
            } else if self.scans.is_idle() {
                // The answer must be true of the disk as it is, not as it was when the wait began.
                self.scans.request(Depth::Quick);
            }
        }
    }

    /// A session's start never waits for the disk. A hook that could only be told late news does
    /// not wait for the first reading of the disk.
    fn needs_no_scan(&self, pending: &PendingHook) -> bool {
        let is_idle = match pending.kind() {
            HookKind::Start(_) | HookKind::End => return true,
            HookKind::Before(call) | HookKind::After(call) => {
                call.command.is_none() && call.sources.is_empty() && !call.reconfigures
            }
            HookKind::Poll => true,
            HookKind::BatchEnd | HookKind::Stop(_) => false,
        };
        is_idle && !self.scans.has_read_disk()
    }

    /// Whether the hook waits for a checker, or else for quick fixes, which this may ask for.
    fn goes_on_waiting(&mut self, id: HookId, effects: &mut Vec<Effect>) -> bool {
        let Some(pending) = self.hooks.get(id).filter(|pending| !pending.is_late(self.now)) else {
            return false;
        };
        let view = self.view(pending);
        let wait = waiting::must_wait(&view, self.now);
        let wants_fixes = matches!(wait, Wait::No)
            && self.settings.caps.quick_fixes
            && pending.may_ask_for_fixes()
            && !view.is_silent()
            && !pending.kind().is_stop();
        let fixable = if wants_fixes { news::fixable(&view) } else { Vec::new() };

        let Some(pending) = self.hooks.get_mut(id) else { return false };
        match wait {
            Wait::Yes(until) => pending.wait(until),
            Wait::BeforeHold(until) => {
                pending.note_sure_hold(self.now);
                pending.wait(Some(until));
            }
            Wait::No => {
                if !fixable.is_empty() {
                    pending.await_fixes(self.now, &self.settings);
                    effects.push(Effect::FindFixes(id, fixable));
                }
                return pending.awaits_fixes(self.now);
            }
        }
        true
    }

    fn reply(&mut self, id: HookId, knows_disk: bool, effects: &mut Vec<Effect>) {
        let Some(pending) = self.hooks.remove(id) else { return };
        self.intake().confirm_gone();
        let report = self.report_for(&pending, knows_disk);
        self.depart(&pending);
        let elsewhere = self.sessions.elsewhere(pending.agent());
        effects.push(Effect::Reply(HookReply { hook: id, report, elsewhere }));
    }

    fn report_for(&mut self, pending: &PendingHook, knows_disk: bool) -> Report {
        let hook = pending.hook();
        let view = self.view(pending);
        let is_silent = view.is_silent();
        let draft = match &hook.kind {
            HookKind::Start(start) => {
                let mut report = Report::default();
                if self.outbox.mailbox(pending.agent()).start(start) && !is_silent {
                    report.text = report::introduction(hook.command_path.as_deref());
                }
                return report;
            }
            _ if is_silent => return Report::default(),
            _ if !knows_disk => news::without_scan(&view),
            HookKind::Stop(stop) => news::at_stop(&view, stop.repeated, pending.is_late(self.now)),
            _ => news::after_call(&view),
        };
        self.outbox.send(hook.id, pending.agent(), draft, &self.settings.caps, &hook.folder)
    }

    fn depart(&mut self, pending: &PendingHook) {
        self.sessions.depart(self.now, pending.agent(), pending.hook(), pending.admitted());
    }

    fn answer_watchers(&mut self, knows_disk: bool, effects: &mut Vec<Effect>) {
        if !self.hooks.has_watchers()
            || !self.scans.is_idle()
            || self.scheduler.has_work(&self.checkers, &self.changes)
        {
            return;
        }
        if knows_disk {
            effects.extend(self.hooks.take_watchers().into_iter().map(Effect::AtRest));
        } else {
            self.scans.request(Depth::Quick);
        }
    }

    fn dispatch(&mut self, effects: &mut Vec<Effect>) {
        if self.scans.is_busy() || !self.scans.has_read_disk() {
            return;
        }
        let conditions = Conditions {
            now: self.now,
            is_awaited: self.hooks.wait_for_all(),
            write_announced: if self.hooks.is_empty() {
                self.sessions.write_announced()
            } else {
                None
            },
            disturbed: self.scans.disturbed(),
            parallel_checks: self.settings.parallel_checks,
        };
        self.scheduler.dispatch(&self.checkers, &self.changes, &conditions, effects);
    }

    fn begin_scan(&mut self, effects: &mut Vec<Effect>) {
        let Some(mut request) = self.scans.begin() else { return };
        request.just_written = self.sessions.just_written();
        request.environments = self.sessions.environments();
        request.is_all_claimed = !self.scans.holds_versions();
        request.may_compact = self.is_wasteful
            && request.is_all_claimed
            && !self.scheduler.has_work(&self.checkers, &self.changes);
        if request.may_compact {
            self.changes.forget_all();
        }
        effects.push(Effect::Scan(request));
    }
}
