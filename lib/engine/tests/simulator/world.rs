//! Runs one history: a clock, a queue of what is to happen, and the core in the middle of it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use lsphook_engine::effect::{AnalysisRequest, HookReply, Job, ScanRequest};
use lsphook_engine::ids::{HookId, Time};
use lsphook_engine::input::{
    AnalysisResult, FailureKind, HookCall, HookKind, JobFailure, PartialResult, Settings, ToolCall,
};
use lsphook_engine::report::Caps;
use lsphook_engine::{Effect, Engine, Input};
use lsphook_model::event::{Start, Stop};

use crate::agent::{self, Agent, WRITE_BUDGET};
use crate::broker::{self, Broker, CHECK};
use crate::desk::{Desk, Move, Way};
use crate::history::{AGENTS, Action, Deed, History, Layout, Manner, Setup, Temper};
use crate::oracle::{Occasion, Oracle, Totals, Who};
use crate::project::{FileNumber, Line, Tree};

/// What a hook's client allows for the answer to travel.
const GRACE: Duration = Duration::from_millis(150);
const MOST_EVENTS: usize = 100_000;

enum Event {
    NextAction,
    /// The agent goes on with its action, now that its session has started.
    Begin(usize),
    Write(usize),
    Scan(ScanRequest),
    Scanned(ScanRequest, Tree, Unseen),
    Study(AnalysisRequest),
    /// A checker reads the disk, unless it has a copy.
    Read(Job, Option<Tree>),
    Input(Input),
}

/// What has happened on disk since the last look.
#[derive(Default)]
struct Unseen {
    files: BTreeSet<FileNumber>,
    /// Each with who drew on it, and whether they made it.
    commits: Vec<(Who, (bool, Tree))>,
}

pub struct World<'a> {
    history: &'a History,
    rng: Rng,
    now: Time,
    events: BTreeMap<(Time, u64), Event>,
    count: u64,
    actions: VecDeque<Action>,
    core: Engine,
    broker: Broker,
    oracle: Oracle,
    agents: [Agent; AGENTS],
    desk: Desk,
    unseen: Unseen,
    /// Those that a look has seen, and no study yet.
    commits: Vec<(Who, (bool, Tree))>,
    reads: BTreeMap<u64, FileNumber>,
    crashed: BTreeSet<u64>,
    log: Vec<String>,
}

impl<'a> World<'a> {
    /// The error tells the story up to the broken promise.
    pub fn run(history: &'a History) -> Result<Totals, String> {
        let mut world = Self::new(history);
        world.after(0, Event::NextAction);
        for _ in 0..MOST_EVENTS {
            match world.next() {
                Ok(true) => {}
                Ok(false) => return Ok(world.oracle.totals),
                Err(fault) => return Err(format!("{}\nFAULT: {fault}", world.log.join("\n"))),
            }
        }
        Err(format!("{}\nFAULT: the core never comes to rest", world.log.join("\n")))
    }

    fn new(history: &'a History) -> Self {
        let tree = History::tree(&history.start, Tree::default());
        let caps =
            Caps { max_per_file: 99, max_per_report: 99, max_bytes: 99_999, quick_fixes: true };
        let stop = |agent| Action {
            pause_ms: 0,
            agent: Some(agent),
            deed: Deed::Stop,
            manner: Manner::Tool,
        };
        let agents: BTreeSet<_> =
            history.actions.iter().filter_map(|action| action.agent).collect();
        Self {
            history,
            rng: Rng::with_seed(history.seed),
            now: Time(Duration::from_secs(1)),
            events: BTreeMap::new(),
            count: 0,
            actions: history.actions.iter().copied().chain(agents.into_iter().map(stop)).collect(),
            core: Engine::new(Settings {
                caps,
                end_of_turn_only: false,
                stop_check: true,
                stop_for_lint: true,
                write_budget: WRITE_BUDGET,
                read_budget: Duration::from_secs(1),
                works_ahead: true,
                parallel_checks: 2,
            }),
            broker: Broker::new(history.setup, &tree),
            oracle: Oracle::new(&tree),
            agents: Default::default(),
            desk: Desk::new(tree.clone(), History::tree(&history.theirs, tree)),
            unseen: Unseen::default(),
            commits: Vec::new(),
            reads: BTreeMap::new(),
            crashed: BTreeSet::new(),
            log: Vec::new(),
        }
    }

    fn after(&mut self, milliseconds: u64, event: Event) {
        self.count += 1;
        self.events.insert((self.now + Duration::from_millis(milliseconds), self.count), event);
    }

    fn note(&mut self, who: Who, what: impl std::fmt::Display) {
        let who = who.map_or("person".into(), |agent| format!("agent {agent}"));
        self.log.push(format!("{:9.3}  {who}: {what}", self.now.0.as_secs_f64()));
    }

    fn disk(&self) -> Tree {
        let mut disk = self.desk.tree().clone();
        for (index, agent) in self.agents.iter().enumerate() {
            for &file in &agent.emptied {
                let rest = match self.history.layout {
                    Layout::Flat => Vec::new(),
                    Layout::Packages => vec![Line::truncated(index, file)],
                };
                disk.0.insert(file, rest);
            }
        }
        disk
    }

    /// Says whether anything was left to happen.
    fn next(&mut self) -> Result<bool, String> {
        let first = self.events.keys().next().map(|(time, _)| *time);
        if let Some(wake) =
            self.core.next_wake().filter(|wake| first.is_none_or(|time| *wake < time))
        {
            self.now = self.now.max(wake);
            return self.step(Input::Tick).map(|()| true);
        }
        let Some(((time, _), event)) = self.events.pop_first() else {
            return if self.actions.is_empty() {
                Ok(false)
            } else {
                Err("everything is stuck".into())
            };
        };
        self.now = time;
        match event {
            Event::NextAction => self.act()?,
            Event::Begin(agent) => self.begin(agent)?,
            Event::Write(agent) => self.write(agent)?,
            Event::Scan(look) => self.scan(look),
            Event::Scanned(look, disk, mut unseen) => {
                self.commits.append(&mut unseen.commits);
                for query in &look.queries {
                    let is_its = |agent: &&mut Agent| {
                        agent.hook.as_ref().is_some_and(|(hook, _)| hook.id == query.hook)
                    };
                    for agent in self.agents.iter_mut().filter(is_its) {
                        agent.id = Some(query.agent);
                    }
                }
                let looked = self
                    .broker
                    .looked(&look, &disk, &unseen.files, |hook| self.reads.get(&hook).copied());
                self.step(Input::Scanned(looked))?;
            }
            Event::Study(study) => self.study(&study)?,
            Event::Read(job, copy) => self.read(&job, copy),
            Event::Input(input) => self.step(input)?,
        }
        Ok(true)
    }

    /// A compiler can see a file emptied before the watcher hears of that. A scan that no hook waits
    /// for then finds it only by asking the disk about that very file.
    fn scan(&mut self, look: ScanRequest) {
        let (mut disk, mut unseen) = (self.disk(), std::mem::take(&mut self.unseen));
        if self.history.setup == Setup::Compiler && look.queries.is_empty() {
            for &file in self.agents.iter().flat_map(|agent| &agent.emptied) {
                if let Some(known) = self.broker.known_text(file)
                    && self.desk.tree().0.get(&file) == Some(known)
                    && !look.verify.contains(&broker::path(file))
                    && unseen.files.remove(&file)
                {
                    disk.0.insert(file, known.clone());
                    self.unseen.files.insert(file);
                }
            }
        }
        self.soon(Event::Scanned(look, disk, unseen));
    }

    fn soon(&mut self, event: Event) {
        let delay = self.rng.u64(..3);
        self.after(delay, event);
    }

    fn checker_delay(&mut self) -> u64 {
        let delays: &[u64] = match self.history.temper {
            Temper::Quick => &[1, 5, 40],
            Temper::Slow | Temper::Crashing => &[1, 5, 40, 40, 400, 400, 2_500, 9_000],
        };
        delays[self.rng.usize(..delays.len())]
    }

    fn step(&mut self, input: Input) -> Result<(), String> {
        for effect in self.core.step(self.now, input) {
            match effect {
                Effect::Scan(look) => self.soon(Event::Scan(look)),
                Effect::Analyse(study) => self.soon(Event::Study(study)),
                Effect::Run(job) => {
                    let (delay, copy) = (self.checker_delay(), self.broker.copies(&job));
                    self.after(delay, Event::Read(job, copy));
                }
                // A job that is cancelled may answer all the same.
                Effect::Cancel(_) | Effect::AtRest(_) => {}
                Effect::FindFixes(hook, _) => {
                    let delay = self.checker_delay();
                    self.after(delay, Event::Input(Input::Fixes(hook, Vec::new())));
                }
                Effect::Reply(reply) => self.reply(&reply)?,
            }
        }
        Ok(())
    }

    fn study(&mut self, study: &AnalysisRequest) -> Result<(), String> {
        let (mut changes, mut authors) = (Vec::new(), BTreeSet::new());
        for claim in &study.claims {
            let who = claim
                .author
                .agent()
                .and_then(|id| self.agents.iter().position(|agent| agent.id == Some(id)));
            let commits: Vec<_> = self
                .commits
                .extract_if(.., |commit| commit.0 == who)
                .map(|commit| commit.1)
                .collect();
            authors.insert(who);
            changes.push(self.broker.study(claim, &commits, &mut self.rng));
        }
        if authors.len() > 1 {
            self.oracle.blur(&authors);
        }
        self.step(Input::Analysed(AnalysisResult { changes, ..AnalysisResult::default() }))
    }

    fn read(&mut self, job: &Job, copy: Option<Tree>) {
        let mut answer = self.broker.check(job, copy.unwrap_or_else(|| self.disk()));
        let delay = self.checker_delay();
        answer.took = Some(Duration::from_millis(2 * delay));
        if self.broker.is_whole(job) && job.checker != CHECK {
            let mut so_far = answer.by_subject[&broker::root_of(job.checker)].clone();
            so_far.retain(|_, _| self.rng.bool());
            self.after(
                delay / 2,
                Event::Input(Input::Partial(job.id, PartialResult::ErrorsSoFar(so_far))),
            );
        }
        let mut result = Ok(answer);
        if self.history.temper == Temper::Crashing && self.rng.u8(..8) == 0 {
            self.crashed.insert(job.checker.0);
            result = Err(JobFailure { cause: "it crashed".into(), kind: FailureKind::Passing });
        }
        self.after(delay, Event::Input(Input::Answered(job.id, result)));
    }

    /// Takes up the next action, once nobody could be blamed for it but its author.
    fn act(&mut self) -> Result<(), String> {
        let Some(&action) = self.actions.front() else { return Ok(()) };
        let others = (0..AGENTS)
            .filter(|other| Some(*other) != action.agent)
            .map(|other| &self.agents[other]);
        if let Some(blocker) = others
            .into_iter()
            .find(|other| other.blocks(action))
            .or(action.agent.map(|own| &self.agents[own]).filter(|own| own.doing.is_some()))
        {
            if blocker.doing.is_none() {
                // Its failed or lingering command is still open, until it stops.
                let agent = self.agents.iter().position(|agent| std::ptr::eq(agent, blocker));
                self.actions.push_front(Action {
                    pause_ms: 0,
                    agent,
                    deed: Deed::Stop,
                    manner: Manner::Tool,
                });
            }
            self.after(250, Event::NextAction);
            return Ok(());
        }
        self.actions.pop_front();
        let pause = self.actions.front().map_or(0, |next| next.pause_ms);
        self.after(pause, Event::NextAction);
        match (action.deed, action.agent) {
            (Deed::RestartBroker, _) => self.restart(),
            // Until a broker has read the disk, nothing that the person does is a change.
            (_, None) if self.agents.iter().all(|agent| agent.id.is_none()) => Ok(()),
            (deed, None) => {
                self.perform(None, deed);
                Ok(())
            }
            (_, Some(agent)) => {
                self.agents[agent].doing = Some(action);
                self.agents[agent].has_background |= action.lingers();
                self.begin(agent)
            }
        }
    }

    fn begin(&mut self, agent: usize) -> Result<(), String> {
        let action = self.agents[agent].action();
        if !std::mem::replace(&mut self.agents[agent].has_started, true) {
            self.agents[agent].holds = action.files();
            self.agents[agent].holds_command = !self.agents[agent].holds.is_empty();
            return self.fire(agent, HookKind::Start(Start::Fresh));
        }
        match action.deed {
            Deed::Stop => self.fire(agent, HookKind::Stop(Stop::default())),
            Deed::Read(file) => {
                self.reads.insert(self.count + 1, file);
                self.agents[agent].has_read.insert(file);
                let sources = [broker::path(file)].into();
                self.fire(
                    agent,
                    HookKind::After(ToolCall { has_reads: true, sources, ..ToolCall::default() }),
                )
            }
            _ => {
                let (call, files) = (action.call(), action.files());
                self.agents[agent].holds.extend(files);
                self.agents[agent].holds_command |= call.command.is_some();
                self.fire(agent, HookKind::Before(call))
            }
        }
    }

    fn fire(&mut self, agent: usize, kind: HookKind) -> Result<(), String> {
        self.count += 1;
        let hook = agent::hook(HookId(self.count), agent, kind);
        self.agents[agent].hook = Some((hook.clone(), self.now));
        self.oracle.hook_arrives(agent, &self.disk(), self.desk.tree());
        self.step(Input::Hook(Box::new(hook)))
    }

    fn reply(&mut self, HookReply { hook, report, .. }: &HookReply) -> Result<(), String> {
        let is_its = |agent: &Agent| agent.hook.as_ref().is_some_and(|(call, _)| call.id == *hook);
        let agent = self.agents.iter().position(is_its).ok_or("a reply is for no hook")?;
        let (hook, started) = self.agents[agent].hook.take().expect("it was just found");
        if self.now - started > hook.budget + GRACE {
            return Err("a hook has missed its deadline".into());
        }
        let action = self.agents[agent].action();
        match &hook.kind {
            HookKind::Start(_) => {
                self.soon(Event::Begin(agent));
                return Ok(());
            }
            HookKind::Before(call) => {
                self.agents[agent].holds = action.files();
                self.agents[agent].holds_command = call.command.is_some();
                self.soon(Event::Write(agent));
                return Ok(());
            }
            _ => {}
        }
        let is_stop = matches!(hook.kind, HookKind::Stop(_));
        let is_delivered = action.manner != Manner::LostReport;
        let text = if report.text.is_empty() { "nothing" } else { &report.text };
        let occasion = if is_stop { "stops, and is told" } else { "is told" };
        let lost = if is_delivered { "" } else { " (never printed)" };
        self.note(
            Some(agent),
            format_args!("{occasion}{lost} {}", text.replace('\n', "\n                ")),
        );
        let own = &mut self.agents[agent];
        let occasion = Occasion {
            is_stop,
            is_delivered,
            written: std::mem::take(&mut own.written),
            has_read: own.has_read.clone(),
            has_crashed: !self.crashed.is_empty(),
            check_has_crashed: self.crashed.contains(&CHECK.0),
        };
        own.has_background &= !is_stop;
        if report.text.contains("still running") {
            if self.actions.is_empty() {
                self.after(250, Event::NextAction);
            }
            self.actions.push_front(Action { manner: Manner::Tool, ..action });
        }
        let own = &mut self.agents[agent];
        own.doing.take_if(|_| !own.is_lingering);
        if !matches!(action.deed, Deed::Read(_)) {
            (own.holds, own.holds_command) = ([].into(), false);
        }
        if own.is_lingering {
            let delay = self.checker_delay();
            self.after(delay, Event::Write(agent));
        }
        self.after(0, Event::Input(Input::Receipt { hook: hook.id, delivered: is_delivered }));
        self.oracle.judge(agent, report, &occasion)
    }

    /// The agent's tool runs.
    fn write(&mut self, agent: usize) -> Result<(), String> {
        let action = self.agents[agent].action();
        let (files, call) = (action.files(), action.call());
        if action.lingers() && !std::mem::replace(&mut self.agents[agent].is_lingering, true) {
            self.note(Some(agent), "leaves a command running");
            return self.fire(agent, HookKind::After(call));
        }
        let is_halfway = !self.agents[agent].emptied.is_empty();
        if action.manner == Manner::SlowShell && files.len() <= 2 && !is_halfway {
            let emptied: BTreeSet<_> =
                files.into_iter().filter(|file| self.desk.tree().0.contains_key(file)).collect();
            if !emptied.is_empty() {
                self.note(Some(agent), format_args!("empties {emptied:?} for a moment"));
                self.unseen.files.extend(&emptied);
                self.oracle.empty(Some(agent), self.desk.tree(), &emptied);
                self.agents[agent].emptied = emptied;
                self.oracle.see(&self.disk(), self.desk.tree());
                let delay = self.checker_delay();
                self.after(delay, Event::Write(agent));
                return Ok(());
            }
        }
        self.unseen.files.append(&mut self.agents[agent].emptied);
        let written = self.perform(Some(agent), action.deed);
        if action.manner == Manner::FailingShell || action.lingers() {
            (self.agents[agent].doing, self.agents[agent].is_lingering) = (None, false);
            return Ok(());
        }
        self.agents[agent].written =
            if call.command.is_some() && action.files().len() > 2 { [].into() } else { written };
        self.fire(agent, HookKind::After(call))
    }

    /// Gives the files that the deed has changed.
    fn perform(&mut self, who: Who, deed: Deed) -> BTreeSet<FileNumber> {
        let mut changed = BTreeSet::new();
        let mut before = self.desk.tree().clone();
        for Move { after, what, way } in self.desk.perform(deed) {
            self.note(who, what);
            self.oracle.write(who, &before, &after, &way);
            let commit = match way {
                Way::Git(commit) => Some((false, commit)),
                Way::OwnCommit => Some((true, after.clone())),
                Way::Edit | Way::Restore => None,
            };
            let files = before.differing(&after);
            self.unseen
                .commits
                .extend(commit.filter(|_| !files.is_empty()).map(|commit| (who, commit)));
            changed.extend(files);
            before = after;
        }
        self.unseen.files.extend(&changed);
        let halfway = (0..AGENTS).filter(|agent| !self.agents[*agent].emptied.is_empty()).map(Some);
        let authors: BTreeSet<_> = halfway.chain([who]).collect();
        if authors.len() > 1 {
            self.oracle.blur(&authors);
            self.oracle.blur_next_write(&authors);
        }
        self.oracle.see(&self.disk(), self.desk.tree());
        changed
    }

    /// All that was in flight is lost, and each waiting hook asks the new broker.
    fn restart(&mut self) -> Result<(), String> {
        self.note(None, "kills the broker");
        for (key, event) in std::mem::take(&mut self.events) {
            match event {
                Event::Scanned(_, _, mut unseen) => {
                    unseen.files.append(&mut self.unseen.files);
                    unseen.commits.append(&mut self.unseen.commits);
                    self.unseen = unseen;
                }
                Event::NextAction | Event::Begin(_) | Event::Write(_) => {
                    drop(self.events.insert(key, event))
                }
                Event::Input(receipt @ Input::Receipt { .. }) => {
                    drop(self.core.step(self.now, receipt))
                }
                _ => {}
            }
        }
        self.step(Input::Restarted)?;
        for (hook, started) in
            Vec::from_iter(self.agents.iter().filter_map(|agent| agent.hook.clone()))
        {
            self.step(Input::Hook(Box::new(HookCall { spent: self.now - started, ..hook })))?;
        }
        Ok(())
    }
}
