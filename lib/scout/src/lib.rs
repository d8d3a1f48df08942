//! Does for the engine all that needs the disk, git or a checker, on a thread of its own, so that no
//! hook's deadline waits on any of those. It knows nothing of sessions, or of who is told what.

mod access;
mod analysis;
mod backdating;
mod baselines;
mod checkouts;
mod clock;
mod dependencies;
mod dependents;
pub mod edits;
mod head_start;
mod headers;
pub mod history;
mod impact;
mod jobs;
pub mod member;
mod pool;
mod progress;
mod reads;
mod replay;
mod scan;
pub mod task;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

pub use access::{Access, Routed, Survey};
use anyhow::{Context, Result};
pub use clock::Clock;
use lsphook_engine::effect::{AnalysisRequest, Depth, ScanRequest};
use lsphook_engine::ids::{EnvironmentId, HookId};
use lsphook_engine::input::AnalysisResult;
use lsphook_engine::{Effect, Input};
use lsphook_model::event::{Call, EventKind};
pub use pool::{SavedPool, environment_id};
use serde::{Deserialize, Serialize};

use self::head_start::HeadStart;
use self::history::History;
use self::jobs::Jobs;
use self::pool::Pool;
use self::scan::PendingScan;
use lsphook_languages::Graph;
use lsphook_workspace::config::{Config, Environment};
use lsphook_workspace::files::tree::{Store, Tree};
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform::{self, Stamp};

const TICK: Duration = Duration::from_millis(500);
/// The longest that the first reading of the workspace keeps a message waiting.
const CRAWL_STEP: Duration = Duration::from_millis(2);
/// A server that was started ahead of need is stopped after this long, or at the end of a turn.
const UNTOUCHED: Duration = Duration::from_secs(120);
/// Fixes may keep a checker for this share of a write's budget.
const FIX_SHARE: u32 = 5;

pub type Files = Tree<Graph>;

/// What the scout tells the deciding thread.
pub enum Report {
    Input(Input),
    /// A scan or an analysis is done. The two are saved as one record: with only the second, a later
    /// broker would take changes for known that the engine has never heard of.
    Done(Input, Saved),
    /// Where time has gone.
    Spent(Vec<(String, Duration)>),
    /// It has panicked.
    Failed,
}

pub type OnReport = Arc<dyn Fn(Report) + Send + Sync>;

/// What a later broker needs, to go on where this one was.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Saved {
    /// How much of the store the engine has heard of, and how much of it the engine may refer to.
    pub settled: u64,
    pub length: u64,
    /// Until the first scan has ended, a file that the store lacks may only not have been read yet.
    pub has_scanned: bool,
    /// `None` while it is as it was.
    pub saved_pool: Option<SavedPool>,
}

impl Saved {
    pub fn update(&mut self, newer: Self) {
        *self = Self { saved_pool: newer.saved_pool.or(self.saved_pool.take()), ..newer };
    }
}

type Callback = Box<dyn FnOnce(&mut Scout) + Send>;

enum Message {
    /// It can wait for the first reading of the workspace.
    Later(Callback),
    Now(Callback),
    Stop,
}

#[derive(Clone)]
pub struct Handle(mpsc::Sender<Message>);

impl Handle {
    /// Runs once the workspace has been read, after all that was sent before.
    pub fn send(&self, call: impl FnOnce(&mut Scout) + Send + 'static) {
        let _ = self.0.send(Message::Later(Box::new(call)));
    }

    pub fn send_at_once(&self, call: impl FnOnce(&mut Scout) + Send + 'static) {
        let _ = self.0.send(Message::Now(Box::new(call)));
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Scout) -> T + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = tokio::sync::oneshot::channel();
        self.send(move |scout| drop(reply.send(call(scout))));
        answer.await.context("the broker is stopping")
    }

    pub fn stop(&self) {
        let _ = self.0.send(Message::Stop);
    }
}

pub struct Scout {
    pub files: Files,
    pub pool: Pool,
    pub jobs: Jobs,
    workspace: Workspace,
    clock: Clock,
    head_start: HeadStart,
    history: History,
    pending: PendingScan,
    report: OnReport,
    /// The events of the hooks that are waiting for a scan.
    events: HashMap<HookId, EventKind>,
    /// Those that some agent had at the last scan.
    environments: BTreeSet<EnvironmentId>,
    /// As last reported, by this broker or else by an earlier one.
    saved: Saved,
    is_first_scan: bool,
}

/// Tells of a panic, so that the broker does not go on without its scout.
struct PanicGuard(OnReport);

impl Drop for PanicGuard {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0(Report::Failed);
        }
    }
}

/// Gives the scout's handle, and its thread's work. `saved` is an earlier broker's.
pub fn prepare(
    workspace: &Workspace,
    files: Files,
    saved: Saved,
    clock: Clock,
    runtime: tokio::runtime::Handle,
    report: OnReport,
) -> (Handle, impl FnOnce() + Send + use<>) {
    let (sender, inbox) = mpsc::channel();
    let (handle, on_revised) = (Handle(sender), report.clone());
    let on_revised =
        Arc::new(move |checker, file| on_revised(Report::Input(Input::Revised(checker, file))));
    let (workspace, own) = (workspace.clone(), handle.clone());
    let work = move || {
        let (_guard, _in_runtime) = (PanicGuard(report.clone()), runtime.enter());
        let mut pool = Pool::new(&workspace, on_revised);
        if let Some(saved_pool) = &saved.saved_pool {
            pool.restore(saved_pool.clone(), &files);
        }
        let scout = Scout {
            jobs: Jobs::new(runtime.clone(), report.clone(), own, workspace.scratch_dir()),
            files,
            pool,
            workspace,
            clock,
            head_start: HeadStart::new(),
            history: History::default(),
            pending: PendingScan::default(),
            report,
            events: HashMap::new(),
            environments: BTreeSet::new(),
            saved,
            is_first_scan: true,
        };
        scout.run(&inbox, &runtime);
    };
    (handle, work)
}

impl Scout {
    fn run(mut self, inbox: &mpsc::Receiver<Message>, runtime: &tokio::runtime::Handle) {
        let (mut waiting, mut next_tick) = (VecDeque::new(), Instant::now() + TICK);
        let mut has_worked = false;
        loop {
            let patience = if self.files.is_ready() {
                next_tick.saturating_duration_since(Instant::now())
            } else {
                Duration::ZERO
            };
            match inbox.recv_timeout(patience) {
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => break,
                Ok(Message::Now(call)) => call(&mut self),
                Ok(Message::Later(call)) => waiting.push_back(call),
                Err(RecvTimeoutError::Timeout) => self.files.crawl(CRAWL_STEP),
            }
            while self.files.is_ready()
                && let Some(call) = waiting.pop_front()
            {
                call(&mut self);
                has_worked = true;
            }
            if Instant::now() >= next_tick {
                next_tick = Instant::now() + TICK;
                self.tidy();
                std::mem::take(&mut has_worked).then(platform::release_memory);
            }
        }
        self.jobs.cancel_all();
        let (ended, all_ended) = mpsc::channel::<()>();
        for (checker, ended) in
            self.pool.all().map(|member| (member.checker.clone(), ended.clone()))
        {
            runtime.spawn(async move { (checker.shut_down().await, drop(ended)) });
        }
        drop(ended);
        let _ = all_ended.recv_timeout(TICK);
    }

    pub fn configure(&mut self, config: Arc<Config>) {
        self.pending.adopt(config, &mut self.files, &mut self.pool);
    }

    /// Hears of a hook before the engine asks for its scan.
    pub fn expect(
        &mut self,
        hook: HookId,
        kind: EventKind,
        id: EnvironmentId,
        environment: Environment,
    ) {
        self.pool.admit(id, environment, &self.files);
        if let EventKind::Before(call) = &kind {
            // Now, in case the tool runs before the first reading of the workspace gets there.
            self.name_files(call);
            if self.files.is_watching() {
                self.head_start.expect(call, &self.pool);
            }
        }
        self.events.insert(hook, kind);
    }

    pub fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Scan(request) => self.scan(request),
            Effect::Analyse(request) => self.analyse(&request),
            Effect::Run(job) => self.jobs.start(job, &self.files, &self.pool),
            Effect::Cancel(job) => self.jobs.cancel(job),
            Effect::FindFixes(hook, wanted) => {
                self.jobs.find_fixes(
                    hook,
                    wanted,
                    &self.pool,
                    self.files.config().policy.write_budget / FIX_SHARE,
                );
            }
            Effect::Reply(_) | Effect::AtRest(_) => {
                unreachable!("these are for whoever has the callers")
            }
        }
    }

    /// Has the checkers learn of every write that has finished. Whose they are is for the engine to say.
    pub fn catch_up(&mut self, is_for_caller: bool) {
        self.files.refresh(is_for_caller);
        self.pending.pass_on(&mut self.files, &mut self.pool, is_for_caller);
    }

    fn name_files(&mut self, call: &Call) {
        for write in &call.writes {
            for file in write.moved_from.iter().chain([&write.path]) {
                self.files.name(file);
            }
        }
    }

    fn scan(&mut self, request: ScanRequest) {
        let (began, began_ns, environment) =
            (Instant::now(), Stamp::now_ns(), self.pool.environment(None));
        self.environments = request.environments;
        if request.may_compact
            && let Ok(store) = Store::create(&self.workspace)
        {
            self.files.compact(store);
        }
        self.files.refresh(request.depth > Depth::Quick);
        self.files.verify(request.verify.iter());
        if request.depth == Depth::Thorough {
            self.files.sweep();
            self.rest_untouched(Duration::ZERO);
        }
        let kinds: Vec<_> =
            request.queries.iter().map(|query| self.events.remove(&query.hook)).collect();
        let mut follows_command = request.depth == Depth::Thorough;
        for (query, kind) in request.queries.iter().zip(&kinds) {
            let Some(EventKind::After(call)) = kind else { continue };
            self.name_files(call);
            for read in call.reads.iter().filter(|_| !self.workspace.may_crawl()) {
                self.files.name(&read.path);
            }
            backdating::backdate(&mut self.files, call, query.was_announced);
            follows_command |= call.shell.is_some();
        }
        for query in &request.queries {
            self.pool.ensure_plan(query.environment, &self.files);
        }
        self.pending.pass_on(&mut self.files, &mut self.pool, !request.queries.is_empty());
        self.pending.note_plans(request.depth == Depth::Thorough, &self.files, &mut self.pool);
        if follows_command {
            self.pending.note_inputs(request.depth, &self.files, &mut self.pool);
        }
        let is_reruled = std::mem::take(&mut self.pending.is_reruled);
        if std::mem::take(&mut self.is_first_scan) || is_reruled || request.depth == Depth::Thorough
        {
            self.history.note_tracked(&mut self.files, &environment, is_reruled);
        }

        let mut scanned = self.pending.conclude(&mut self.files, &mut self.pool, self.clock);
        scanned.rewrites =
            edits::rewrites(&scanned, &request.just_written, &self.files, self.clock);
        self.history.note_scan(
            &self.files,
            &environment,
            began_ns,
            scanned.differences.is_empty() && request.is_all_claimed,
        );
        for (query, kind) in request.queries.iter().zip(&kinds) {
            scanned.notes.push(scan::notes(query, kind.as_ref(), &self.files, &mut self.pool));
        }
        scanned.checker_updates = self.pool.checker_updates(&self.files);
        (self.saved.settled, self.saved.has_scanned) = (self.files.store.length, true);
        self.answer(!scanned.checker_updates.is_empty(), Input::Scanned(scanned), began);
    }

    fn analyse(&mut self, AnalysisRequest { claims, broken }: &AnalysisRequest) {
        let began = Instant::now();
        let changes = claims.iter().map(|claim| {
            analysis::change(claim, broken, &mut self.files, &mut self.pool, &mut self.history)
        });
        let analysed = AnalysisResult {
            changes: changes.collect(),
            checker_updates: self.pool.checker_updates(&self.files),
        };
        self.history.note_analysis();
        self.answer(!analysed.checker_updates.is_empty(), Input::Analysed(analysed), began);
    }

    fn answer(&mut self, has_new_checkers: bool, input: Input, began: Instant) {
        let saved_pool = has_new_checkers.then(|| self.pool.saved_pool());
        let saved_pool =
            saved_pool.filter(|saved_pool| self.saved.saved_pool.as_ref() != Some(saved_pool));
        let news = Saved { saved_pool, length: self.files.store.length, ..self.saved };
        self.saved.update(news.clone());
        (self.report)(Report::Spent(vec![("finding changes".into(), began.elapsed())]));
        (self.report)(Report::Done(input, news));
    }

    fn rest_untouched(&self, patience: Duration) {
        let is_touched = |launch: &lsphook_checkers::routing::Launch| {
            self.pool.all().any(|member| {
                member.touched.iter().next().is_some_and(|file| {
                    launch.spec.handles(file) || launch.spec.also_reads.matches(file)
                })
            })
        };
        let any_is_touched = self.pool.all().any(|member| !member.touched.is_empty());
        let untouched = self
            .pool
            .enlisted()
            .filter(|member| !member.is_commanded && !is_touched(&member.launch));
        for member in untouched.filter(|member| {
            member.used.elapsed() >= patience && (any_is_touched || !patience.is_zero())
        }) {
            member.checker.rest();
        }
    }

    fn tidy(&mut self) {
        if !self.is_first_scan || self.pool.enlisted().next().is_none() {
            self.pool.forget_unused(&self.environments, &self.files);
        }
        self.rest_untouched(UNTOUCHED);
        if let Some(budget) = self.files.config().max_memory_bytes {
            self.pool.keep_within(budget);
        }
        for member in self.pool.all() {
            member.checker.shed();
            let second = member.state.replay_checker.try_lock();
            let second = second.iter().flat_map(|second| second.as_ref());
            for member in second {
                if member.used.elapsed() > replay::REPLAY_CHECKER_IDLE {
                    member.checker.rest()
                } else {
                    member.checker.shed()
                }
            }
        }
    }
}
