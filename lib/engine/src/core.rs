//! Passes each input to the parts that it concerns, and gathers what they want done.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lsphook_model::event::{ContextId, Report};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::changes::{Changes, MOST_STEPS};
use crate::checkers::Checkers;
use crate::disk::Disk;
use crate::effect::{AnalysisRequest, Depth, Effect, HookReply};
use crate::hooks::{Hooks, Parked};
use crate::ids::{CheckerId, Counter, HookId, Time};
use crate::input::{AnalysisResult, HookCall, HookKind, Input, ScanResult, Settings};
use crate::intake::Intake;
use crate::news;
use crate::outbox::{Mailbox, Outbox};
use crate::report::{self, Notice};
use crate::scheduler::{Conditions, Scheduler};
use crate::sessions::{SessionState, Sessions};
use crate::waiting::{self, View, Wait};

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
    disk: Disk,
    finding_ids: Counter,
    /// Why some of the workspace is not followed.
    gap: Option<String>,
    /// The store of old texts should be emptied, as soon as none is needed.
    is_wasteful: bool,
    now: Time,
    tidied: Time,
}

/// The core's account of itself.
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
            disk: Disk::default(),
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
        let has_just_looked = self.receive(input, &mut effects);
        if now - self.tidied >= TIDY_PERIOD {
            self.tidy();
        }
        self.answer_hooks(has_just_looked, &mut effects);
        self.dispatch(&mut effects);
        if self.hooks.has_watchers() && !self.scheduler.has_work(&self.checkers, &self.changes) {
            match has_just_looked && self.disk.is_idle() {
                true => effects.extend(self.hooks.take_watchers().into_iter().map(Effect::AtRest)),
                false if self.disk.is_idle() => _ = self.disk.want_look(Depth::Quick),
                false => {}
            }
        }
        self.begin_look(&mut effects);
        effects
    }

    /// When the core wants an [`Input::Tick`], unless another input comes first.
    pub fn next_wake(&self) -> Option<Time> {
        let scheduled = self.scheduler.wake().filter(|_| !self.disk.is_busy());
        self.hooks.wake(self.now).into_iter().chain(scheduled).min()
    }

    pub fn overview(&self) -> Overview {
        let queues = self.checkers.iter().filter_map(|it| Some((it, self.scheduler.get(it.id())?)));
        Overview {
            sessions: self.sessions.live_sessions(),
            pending: queues
                .clone()
                .map(|(it, queue)| (it.id(), queue.wants().iter().len()))
                .collect(),
            running: queues
                .filter(|(_, it)| it.running().is_some())
                .map(|(it, _)| it.profile().name.clone())
                .collect(),
        }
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

    /// Says whether the input has completed a look, so that the disk is known as it is.
    fn receive(&mut self, input: Input, effects: &mut Vec<Effect>) -> bool {
        match input {
            Input::Scanned(looked) => return self.looked(looked, effects),
            Input::Analysed(studied) => {
                self.studied(studied, effects);
                return true;
            }
            Input::Settings(settings) => self.settings = settings,
            Input::Hook(hook) => self.arrive(*hook),
            Input::Watch(id) => {
                self.scheduler.queues().for_each(|queue| queue.revive());
                self.hooks.watch(id);
                self.disk.want_look(Depth::AfterCommand);
            }
            Input::Left(id) => {
                if let Some(parked) = self.hooks.remove(id) {
                    self.sessions.depart(
                        self.now,
                        parked.agent(),
                        parked.hook(),
                        parked.admitted(),
                    );
                }
            }
            Input::Receipt { hook, delivered } => self.outbox.close(hook, delivered),
            Input::Answered(job, result) => self.disk.hold_answer(job, result),
            Input::Partial(job, sign) => self.disk.hold_sign(job, sign),
            Input::Revised(checker, file) => {
                self.intake().revision(checker, &file);
                self.disk.want_look(Depth::Quick);
            }
            Input::Fixes(hook, fixes) => {
                let fixes = fixes.into_iter().collect();
                self.checkers.iter_mut().for_each(|it| it.ledger_mut().set_fixes(&fixes));
                self.hooks.get_mut(hook).into_iter().for_each(Parked::got_fixes);
            }
            Input::Tick => {}
            Input::Restarted => {
                self.hooks = Hooks::default();
                self.scheduler.queues().for_each(|queue| queue.restart());
                self.outbox.restart();
                self.disk.restart();
                effects.extend(self.disk.is_busy().then(|| self.study()));
            }
        }
        false
    }

    fn arrive(&mut self, hook: HookCall) {
        let query = self.sessions.arrive(self.now, &hook);
        let (agent, mailbox) = (query.agent, self.outbox.mailbox(query.agent));
        if let Some(call) = hook.kind.call().filter(|call| !call.writes.is_empty()) {
            mailbox.note_shown(&call.shown);
            hook.from_command.then(|| mailbox.repeat_unavailable());
        }
        for problem in &hook.problems {
            mailbox.notify(Notice::Configuration(problem.clone()), None);
        }
        let is_after_command = hook.kind.call().is_none_or(|call| call.command.is_some());
        let depth = match hook.kind {
            HookKind::Stop(_) => Depth::Thorough,
            _ if is_after_command || self.sessions.has_running_command() => Depth::AfterCommand,
            _ => Depth::Quick,
        };
        self.disk.want_look_for(query, depth);
        self.hooks.park(self.now, hook, agent);
    }

    fn looked(&mut self, mut looked: ScanResult, effects: &mut Vec<Effect>) -> bool {
        let is_new_gap = self.disk.has_been_read() && looked.gap != self.gap;
        (self.gap, self.is_wasteful) = (looked.gap.take(), looked.is_wasteful);
        let present: BTreeSet<_> = self.hooks.iter().map(Parked::agent).collect();
        for (agent, gap) in present.iter().zip(self.gap.iter().cycle()).filter(|_| is_new_gap) {
            self.outbox.mailbox(*agent).notify(Notice::Gap(gap.clone()), None);
        }
        self.intake().checker_updates(std::mem::take(&mut looked.checker_updates), effects);
        self.intake().disturbance(&looked);
        for (job, word) in self.disk.looked(looked) {
            self.intake().word(job, word);
        }
        // A call that is still running may not be done with its files.
        let may_claim = !self.hooks.is_empty() || !self.sessions.has_open_call();
        if may_claim && self.disk.claim(self.now, &mut self.sessions, &present) {
            effects.push(self.study());
            return false;
        }
        self.finish_look();
        true
    }

    fn study(&self) -> Effect {
        let owed = self.checkers.iter().flat_map(|checker| checker.ledger().owed_files());
        Effect::Analyse(AnalysisRequest {
            claims: self.disk.claims(),
            broken: owed.cloned().collect(),
        })
    }

    fn studied(
        &mut self,
        AnalysisResult { checker_updates, changes }: AnalysisResult,
        effects: &mut Vec<Effect>,
    ) {
        self.intake().checker_updates(checker_updates, effects);
        for ((signature, added), change) in self.disk.take_studied().into_iter().zip(changes) {
            self.intake().change(signature, &change, &added);
            if let Some((agent, gap)) = signature.author.agent().zip(self.gap.clone()) {
                self.outbox.mailbox(agent).notify(Notice::Gap(gap), None);
            }
        }
        self.finish_look();
    }

    fn finish_look(&mut self) {
        let (admitted, all_notes) = self.disk.finish();
        for notes in all_notes {
            let needed = notes.needed.iter().map(|(checker, _)| *checker);
            self.hooks.get_mut(notes.hook).into_iter().for_each(|it| it.need(needed.clone()));
            self.intake().notes(notes);
        }
        for id in admitted {
            let Some(parked) = self.hooks.get(id) else { continue };
            let (has_change, view) = (self.view(parked).has_unanswered_change(), self.view(parked));
            let (hook, agent, agents) =
                (parked.hook().clone(), parked.agent(), view.agents.clone());
            let is_silent = view.is_silent();
            self.sessions.admit(self.now, agent, &hook);
            self.intake().admission(&hook.kind, &agents, is_silent);
            self.hooks
                .get_mut(id)
                .into_iter()
                .for_each(|it| it.admit(self.now, has_change, &self.settings));
        }
        let waiting = self.hooks.iter().filter(|parked| parked.admitted().is_some());
        for agent in Vec::from_iter(waiting.flat_map(|parked| self.view(parked).agents)) {
            self.sessions.end_stretch(agent);
        }
    }

    fn view<'a>(&'a self, parked: &'a Parked) -> View<'a> {
        static EMPTY: std::sync::LazyLock<Mailbox> = std::sync::LazyLock::new(Mailbox::default);
        let agents = match parked.kind() {
            HookKind::Stop(stop) => self.sessions.judged_at(parked.agent(), stop),
            _ => vec![parked.agent()],
        };
        View {
            parked,
            mailbox: self.outbox.get(parked.agent()).unwrap_or(&EMPTY),
            checkers: &self.checkers,
            scheduler: &self.scheduler,
            changes: &self.changes,
            sessions: &self.sessions,
            settings: &self.settings,
            environments: agents.iter().filter_map(|it| self.sessions.environment(*it)).collect(),
            agents,
        }
    }

    fn answer_hooks(&mut self, has_just_looked: bool, effects: &mut Vec<Effect>) {
        for id in Vec::from_iter(self.hooks.iter().map(|parked| parked.hook().id)) {
            let Some(parked) = self.hooks.get(id) else { continue };
            if self.needs_no_look(parked) || (parked.is_overdue(self.now) && !has_just_looked) {
                self.reply(id, false, effects);
            } else if parked.admitted().is_none() {
                parked.is_overdue(self.now).then(|| self.reply(id, false, effects));
            } else if self.goes_on_waiting(id, effects) {
            } else if has_just_looked {
                self.reply(id, true, effects);
            } else if self.disk.is_idle() {
                // The answer must be true of the disk as it is, not as it was when the wait began.
                self.disk.want_look(Depth::Quick);
            }
        }
    }

    /// A hook that could only be told late news does not wait for the first reading of the disk.
    fn needs_no_look(&self, parked: &Parked) -> bool {
        let is_idle = match parked.kind() {
            HookKind::Start(_) | HookKind::End => return true,
            HookKind::Before(call) | HookKind::After(call) => {
                call.command.is_none() && call.sources.is_empty() && !call.reconfigures
            }
            HookKind::Poll => true,
            HookKind::BatchEnd | HookKind::Stop(_) => false,
        };
        is_idle && !self.disk.has_been_read()
    }

    fn goes_on_waiting(&mut self, id: HookId, effects: &mut Vec<Effect>) -> bool {
        let Some(parked) = self.hooks.get(id).filter(|it| !it.is_late(self.now)) else {
            return false;
        };
        let view = self.view(parked);
        let wait = waiting::must_wait(&view, self.now);
        let wants_fixes = matches!(wait, Wait::No)
            && self.settings.caps.quick_fixes
            && parked.may_ask_for_fixes(self.now)
            && !view.is_silent()
            && !matches!(parked.kind(), HookKind::Stop(_));
        let fixable = if wants_fixes { news::fixable(&view) } else { Vec::new() };
        let Some(parked) = self.hooks.get_mut(id) else { return false };
        match wait {
            Wait::No => {}
            Wait::Yes(patience) => {
                parked.wait(patience);
                return true;
            }
            Wait::BeforeHold(until) => {
                parked.note_sure_hold(self.now);
                parked.wait(Some(until));
                return true;
            }
        }
        if !fixable.is_empty() {
            parked.await_fixes(self.now, &self.settings);
            effects.push(Effect::FindFixes(id, fixable));
        }
        parked.awaits_fixes(self.now)
    }

    fn reply(&mut self, id: HookId, knows_disk: bool, effects: &mut Vec<Effect>) {
        let Some(parked) = self.hooks.remove(id) else { return };
        let (hook, agent) = (parked.hook(), parked.agent());
        self.intake().confirm_gone();
        let view = self.view(&parked);
        let is_silent = view.is_silent();
        let letter = match &hook.kind {
            HookKind::Start(_) => None,
            _ if is_silent => None,
            _ if !knows_disk => Some(news::blind(&view)),
            HookKind::Stop(stop) => {
                Some(news::at_stop(&view, stop.repeated, parked.is_late(self.now)))
            }
            _ => Some(news::after_call(&view)),
        };
        let mut report = letter.map_or_else(Report::default, |letter| {
            self.outbox.send(id, agent, letter, &self.settings.caps, &hook.folder)
        });
        if let HookKind::Start(start) = &hook.kind
            && self.outbox.mailbox(agent).start(start)
            && !is_silent
        {
            report.text = report::introduction(hook.command_path.as_deref());
        }
        self.sessions.depart(self.now, agent, hook, parked.admitted());
        effects.push(Effect::Reply(HookReply {
            hook: id,
            report,
            elsewhere: self.sessions.elsewhere(agent),
        }));
    }

    fn dispatch(&mut self, effects: &mut Vec<Effect>) {
        if self.disk.is_busy() || !self.disk.has_been_read() {
            return;
        }
        let conditions = Conditions {
            now: self.now,
            is_awaited: self.hooks.wait_for_all(),
            write_announced: self.sessions.write_announced().filter(|_| self.hooks.is_empty()),
            disturbed: self.disk.disturbed(),
            parallel_checks: self.settings.parallel_checks,
        };
        self.scheduler.dispatch(&self.checkers, &self.changes, &conditions, effects);
    }

    fn begin_look(&mut self, effects: &mut Vec<Effect>) {
        let Some(mut look) = self.disk.begin_look() else { return };
        look.just_written = self.sessions.just_written();
        look.environments = self.sessions.environments();
        look.is_all_claimed = !self.disk.holds_versions();
        look.may_compact = self.is_wasteful
            && !self.disk.holds_versions()
            && !self.scheduler.has_work(&self.checkers, &self.changes);
        if look.may_compact {
            self.changes.forget_all();
        }
        effects.push(Effect::Scan(look));
    }

    fn tidy(&mut self) {
        self.tidied = self.now;
        self.sessions.forget_stale(self.now);
        let is_here = |agent| self.sessions.has(agent);
        let needed = self.scheduler.needed_state(&self.checkers, &self.changes);
        let unserved = self.sessions.first_unserved().map(|state| state.previous());
        let is_replaying = self.checkers.iter().any(|it| it.ledger().undecided().next().is_some());
        let may_join = !is_replaying && !self.scheduler.is_running();
        for agent in self.changes.trim(unserved.map_or(needed, |it| it.min(needed)), may_join) {
            let reason =
                format!("over {MOST_STEPS} changes were waiting, so the oldest were dropped");
            self.outbox.mailbox(agent).notify(Notice::Unchecked(reason), None::<&AbsPath>);
        }
        self.changes.forget_agents(is_here);
        self.outbox.forget_agents(is_here);
        self.scheduler.queues().for_each(|queue| queue.wants_mut().forget_agents(is_here));
        let floor = self.changes.floor();
        self.checkers.iter_mut().for_each(|checker| checker.ledger_mut().tidy(floor, is_here));
    }
}
