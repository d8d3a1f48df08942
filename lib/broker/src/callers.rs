//! Those who wait for an answer from the engine, and where their time goes.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use lsphook_engine::effect::HookReply;
use lsphook_engine::ids::HookId;
use lsphook_model::event::ContextId;
use lsphook_model::plain::plain;
use tokio::sync::mpsc::UnboundedSender;

use super::status::HookTiming;
use super::wire::{Delivery, HookRequest, Response};

const REMEMBERED_HOOKS: usize = 50;
const SHOWN_HOOKS: usize = 3;

pub type Replies = UnboundedSender<Response>;

#[derive(Default)]
pub struct Callers {
    last_id: u64,
    hooks: BTreeMap<HookId, Waiting>,
    /// Those who wait until there is no work left.
    watchers: BTreeMap<HookId, Replies>,
    /// The log's entry for each report that is on its way.
    sent: BTreeMap<HookId, String>,
    timings: VecDeque<HookTiming>,
}

struct Waiting {
    replies: Replies,
    context: ContextId,
    started: Instant,
    timing: HookTiming,
}

impl Callers {
    pub fn add_hook(&mut self, request: &HookRequest, replies: Replies) -> HookId {
        let (id, mut timing) = (self.next_id(), HookTiming::new(&request.event.kind));
        timing.add("waiting for the broker", request.spent);
        let started = Instant::now().checked_sub(request.spent).unwrap_or_else(Instant::now);
        self.hooks.insert(
            id,
            Waiting { replies, context: request.event.context.clone(), started, timing },
        );
        id
    }

    pub fn add_watcher(&mut self, replies: Replies) -> HookId {
        let id = self.next_id();
        self.watchers.insert(id, replies);
        id
    }

    pub fn take_watcher(&mut self, id: HookId) -> Option<Replies> {
        self.watchers.remove(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.hooks.is_empty() && self.watchers.is_empty()
    }

    /// Those whose process has gone.
    pub fn take_departed(&mut self) -> Vec<HookId> {
        let hooks = self.hooks.extract_if(.., |_, hook| hook.replies.is_closed()).map(|(id, _)| id);
        let watchers =
            self.watchers.extract_if(.., |_, replies| replies.is_closed()).map(|(id, _)| id);
        hooks.chain(watchers).collect()
    }

    pub fn note_spent(&mut self, phases: &[(String, Duration)]) {
        for hook in self.hooks.values_mut() {
            for (name, time) in phases {
                hook.timing.add(name, hook.started.elapsed().min(*time));
            }
        }
    }

    /// Says whether the hook was still there. `running` names the checkers that have a job.
    pub fn answer(
        &mut self,
        HookReply { hook: id, report, elsewhere }: HookReply,
        running: impl FnOnce() -> Vec<String>,
    ) -> bool {
        let Some(Waiting { replies, context, started, mut timing }) = self.hooks.remove(&id) else {
            return false;
        };
        let mut receipt = 0;
        if !report.text.is_empty() {
            let subagent = context.agent.map(|agent| format!("/{agent}")).unwrap_or_default();
            let who = plain(&format!("{}{subagent}", context.session));
            self.sent.insert(id, format!("{}, to {who}:\n{}", timing.event, report.text));
            receipt = id.0;
        }
        let is_sent =
            replies.send(Response::Report(Delivery { report, elsewhere, receipt })).is_ok();
        timing.conclude(started.elapsed(), running);
        self.timings.push_front(timing);
        self.timings.truncate(REMEMBERED_HOOKS);
        is_sent
    }

    /// Gives the log's entry for the report.
    pub fn close(&mut self, id: HookId) -> Option<String> {
        self.sent.remove(&id)
    }

    pub fn slow_hooks(&self) -> Vec<HookTiming> {
        let mut slowest = Vec::from(self.timings.clone());
        slowest.sort_by(|a, b| b.total_ms.total_cmp(&a.total_ms));
        slowest.truncate(SHOWN_HOOKS);
        slowest
    }

    fn next_id(&mut self) -> HookId {
        self.last_id += 1;
        HookId(self.last_id)
    }
}
