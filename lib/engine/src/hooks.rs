//! The hooks that are waiting for an answer, and how long each may wait.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::{AgentId, CheckerId, HookId, Time};
use crate::input::{HookCall, HookKind, Settings};

/// How long a hook whose time is up waits for a last scan of the disk.
const LAST_SCAN: Duration = Duration::from_millis(60);
/// Quick fixes get this share of the time that the hook has taken without them,
const FIX_SHARE_OF_WAIT: u32 = 5;
/// and this share of the hook's budget, which is 15 ms of the usual 3 s.
const FIX_SHARE_OF_BUDGET: u32 = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Hooks {
    pending: Vec<PendingHook>,
    /// The callers that wait until there is no work left, as `lsphook status --wait` does.
    watchers: Vec<HookId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PendingHook {
    hook: HookCall,
    agent: AgentId,
    started: Time,
    deadline: Time,
    /// When the first scan that began after the hook came had returned.
    admitted: Option<Time>,
    /// The checkers of the files that the hook names.
    needed: BTreeSet<CheckerId>,
    fixes: Fixes,
    /// Since when this stop has been sure to hold the turn.
    sure_since: Option<Time>,
    /// When it is worth asking again whether the hook must wait, if that is before its deadline.
    recheck_at: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Fixes {
    NotAsked,
    AwaitedUntil(Time),
    Done,
}

impl PendingHook {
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

    /// No later hook may come, so this one waits for the background work too.
    pub fn waits_for_all(&self) -> bool {
        (self.hook.is_patient && !self.kind().is_before()) || self.kind().is_stop()
    }

    pub fn is_late(&self, now: Time) -> bool {
        now >= self.deadline
    }

    /// The hook must be answered even if nothing is known of the disk.
    pub fn is_overdue(&self, now: Time) -> bool {
        let grace = if self.admitted.is_some() { LAST_SCAN } else { Duration::ZERO };
        now >= self.deadline + grace
    }

    /// A hook with no change to answer for gets only the budget of a read, whatever its tool.
    pub fn admit(&mut self, now: Time, has_change: bool, settings: &Settings) {
        self.admitted = Some(now);
        if !has_change && !self.waits_for_all() && !self.kind().is_before() {
            self.deadline = self.deadline.min(self.started + settings.read_budget);
        }
    }

    pub fn need(&mut self, checkers: impl Iterator<Item = CheckerId>) {
        self.needed.extend(checkers);
    }

    pub fn wait(&mut self, until: Option<Time>) {
        self.recheck_at = until;
    }

    pub fn sure_since(&self) -> Option<Time> {
        self.sure_since
    }

    pub fn note_sure_hold(&mut self, now: Time) {
        self.sure_since.get_or_insert(now);
    }

    pub fn may_ask_for_fixes(&self) -> bool {
        self.fixes == Fixes::NotAsked
    }

    pub fn await_fixes(&mut self, now: Time, settings: &Settings) {
        let of_wait = (now - self.started) / FIX_SHARE_OF_WAIT;
        let of_budget = settings.write_budget / FIX_SHARE_OF_BUDGET;
        self.fixes = Fixes::AwaitedUntil(now + of_wait + of_budget);
    }

    pub fn got_fixes(&mut self) {
        self.fixes = Fixes::Done;
    }

    pub fn awaits_fixes(&self, now: Time) -> bool {
        matches!(self.fixes, Fixes::AwaitedUntil(until) if now < until)
    }

    fn wake(&self, now: Time) -> Time {
        let mut times = vec![self.deadline];
        times.extend(self.recheck_at);
        if let Fixes::AwaitedUntil(until) = self.fixes {
            times.push(until);
        }
        times.into_iter().filter(|time| *time > now).min().unwrap_or(self.deadline + LAST_SCAN)
    }
}

impl Hooks {
    pub fn add(&mut self, now: Time, hook: HookCall, agent: AgentId) {
        let started = now - hook.spent;
        self.pending.push(PendingHook {
            deadline: started + hook.budget,
            hook,
            agent,
            started,
            admitted: None,
            needed: BTreeSet::new(),
            fixes: Fixes::NotAsked,
            sure_since: None,
            recheck_at: None,
        });
    }

    pub fn watch(&mut self, id: HookId) {
        self.watchers.push(id);
    }

    pub fn iter(&self) -> impl Iterator<Item = &PendingHook> {
        self.pending.iter()
    }

    pub fn get(&self, id: HookId) -> Option<&PendingHook> {
        self.pending.iter().find(|pending| pending.hook.id == id)
    }

    pub fn get_mut(&mut self, id: HookId) -> Option<&mut PendingHook> {
        self.pending.iter_mut().find(|pending| pending.hook.id == id)
    }

    /// Removes the hook or the watcher with this id.
    pub fn remove(&mut self, id: HookId) -> Option<PendingHook> {
        self.watchers.retain(|watcher| *watcher != id);
        let index = self.pending.iter().position(|pending| pending.hook.id == id)?;
        Some(self.pending.remove(index))
    }

    pub fn has_watchers(&self) -> bool {
        !self.watchers.is_empty()
    }

    pub fn take_watchers(&mut self) -> Vec<HookId> {
        std::mem::take(&mut self.watchers)
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.watchers.is_empty()
    }

    /// Whether any caller waits for all work to end.
    pub fn wait_for_all(&self) -> bool {
        self.has_watchers() || self.pending.iter().any(PendingHook::waits_for_all)
    }

    pub fn wake(&self, now: Time) -> Option<Time> {
        self.pending.iter().map(|pending| pending.wake(now)).min()
    }
}
