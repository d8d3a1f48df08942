//! The hooks that are waiting for an answer, and how long each may.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::{AgentId, CheckerId, HookId, Time};
use crate::input::{HookCall, HookKind, Settings};

/// How long a hook whose time is up waits for a last look at the disk.
const LAST_LOOK: Duration = Duration::from_millis(60);
/// Quick fixes get this share of the time that the hook has taken without them,
const FIX_SHARE_OF_WAIT: u32 = 5;
/// and this share of its budget, which is 15 ms of the usual 3 s.
const FIX_SHARE_OF_BUDGET: u32 = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Hooks {
    parked: Vec<Parked>,
    /// Those who wait until there is no work left.
    watchers: Vec<HookId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Parked {
    hook: HookCall,
    agent: AgentId,
    started: Time,
    deadline: Time,
    /// When a look that began after it came had returned.
    admitted: Option<Time>,
    /// The checkers of the files that it names.
    needed: BTreeSet<CheckerId>,
    fixes: Fixes,
    /// Since when this stop has been sure to hold the turn.
    sure_since: Option<Time>,
    /// When it is worth asking again whether it must wait, if before its deadline.
    patience: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Fixes {
    NotAsked,
    AwaitedUntil(Time),
    Done,
}

impl Parked {
    pub fn hook(&self) -> &HookCall {
        &self.hook
    }

    pub fn kind(&self) -> &HookKind {
        &self.hook.kind
    }

    pub fn agent(&self) -> AgentId {
        self.agent
    }

    pub fn admitted(&self) -> Option<Time> {
        self.admitted
    }

    pub fn needs(&self, checker: CheckerId) -> bool {
        self.needed.contains(&checker)
    }

    /// No later hook may come, so it waits for the background too.
    pub fn waits_for_all(&self) -> bool {
        let is_before = matches!(self.kind(), HookKind::Before(_));
        (self.hook.is_patient && !is_before) || matches!(self.kind(), HookKind::Stop(_))
    }

    pub fn is_late(&self, now: Time) -> bool {
        now >= self.deadline
    }

    /// It must be answered even if nothing is known of the disk.
    pub fn is_overdue(&self, now: Time) -> bool {
        now >= self.deadline + if self.admitted.is_some() { LAST_LOOK } else { Duration::ZERO }
    }

    /// A hook with no change to answer for is a read, whatever its tool.
    pub fn admit(&mut self, now: Time, has_change: bool, settings: &Settings) {
        self.admitted = Some(now);
        if !has_change && !self.waits_for_all() && !matches!(self.kind(), HookKind::Before(_)) {
            self.deadline = self.deadline.min(self.started + settings.read_budget);
        }
    }

    pub fn need(&mut self, checkers: impl Iterator<Item = CheckerId>) {
        self.needed.extend(checkers);
    }

    pub fn wait(&mut self, patience: Option<Time>) {
        self.patience = patience;
    }

    pub fn sure_since(&self) -> Option<Time> {
        self.sure_since
    }

    pub fn note_sure_hold(&mut self, now: Time) {
        self.sure_since.get_or_insert(now);
    }

    pub fn may_ask_for_fixes(&self, now: Time) -> bool {
        self.fixes == Fixes::NotAsked && !self.is_late(now)
    }

    pub fn await_fixes(&mut self, now: Time, settings: &Settings) {
        let share = (now - self.started) / FIX_SHARE_OF_WAIT;
        self.fixes = Fixes::AwaitedUntil(now + share + settings.write_budget / FIX_SHARE_OF_BUDGET);
    }

    pub fn got_fixes(&mut self) {
        self.fixes = Fixes::Done;
    }

    pub fn awaits_fixes(&self, now: Time) -> bool {
        matches!(self.fixes, Fixes::AwaitedUntil(until) if now < until)
    }

    fn wake(&self, now: Time) -> Time {
        let fixes = if let Fixes::AwaitedUntil(until) = self.fixes { Some(until) } else { None };
        let times = [Some(self.deadline), self.patience, fixes].into_iter().flatten();
        times.filter(|time| *time > now).min().unwrap_or(self.deadline + LAST_LOOK)
    }
}

impl Hooks {
    pub fn park(&mut self, now: Time, hook: HookCall, agent: AgentId) {
        let started = now - hook.spent;
        self.parked.push(Parked {
            deadline: started + hook.budget,
            hook,
            agent,
            started,
            admitted: None,
            needed: BTreeSet::new(),
            fixes: Fixes::NotAsked,
            sure_since: None,
            patience: None,
        });
    }

    pub fn watch(&mut self, id: HookId) {
        self.watchers.push(id);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Parked> {
        self.parked.iter()
    }

    pub fn get(&self, id: HookId) -> Option<&Parked> {
        self.parked.iter().find(|parked| parked.hook.id == id)
    }

    pub fn get_mut(&mut self, id: HookId) -> Option<&mut Parked> {
        self.parked.iter_mut().find(|parked| parked.hook.id == id)
    }

    pub fn remove(&mut self, id: HookId) -> Option<Parked> {
        self.watchers.retain(|watcher| *watcher != id);
        self.parked.extract_if(.., |parked| parked.hook.id == id).next()
    }

    pub fn has_watchers(&self) -> bool {
        !self.watchers.is_empty()
    }

    pub fn take_watchers(&mut self) -> Vec<HookId> {
        std::mem::take(&mut self.watchers)
    }

    pub fn is_empty(&self) -> bool {
        self.parked.is_empty() && self.watchers.is_empty()
    }

    pub fn wait_for_all(&self) -> bool {
        self.has_watchers() || self.parked.iter().any(Parked::waits_for_all)
    }

    pub fn wake(&self, now: Time) -> Option<Time> {
        self.parked.iter().map(|parked| parked.wake(now)).min()
    }
}
