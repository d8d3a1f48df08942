//! A hook's way through the engine: it arrives, is admitted once the workspace has been read, and
//! is answered when its checks are done or its time is up.

use std::time::{Duration, Instant, SystemTime};

use lsphook_decisions::report::Notice;
use lsphook_model::event::{Call, ContextId, EventKind, Start};

use super::status::HookTiming;
use super::{Engine, Replies};
use crate::broker::wire::{Caller, Delivery, HookRequest, Response};
use crate::files::text::Unreadable;
use crate::ledger::AgentId;

/// An answer given sooner than this after admission needs no second look at the disk.
const AT_ONCE: Duration = Duration::from_millis(1);

pub struct Hook {
    pub request: HookRequest,
    pub agent: AgentId,
    pub deadline: Instant,
    pub timing: HookTiming,
    started: Instant,
    admitted: Option<SystemTime>,
    replies: Replies,
}

impl Hook {
    pub fn kind(&self) -> &EventKind {
        &self.request.event.kind
    }

    /// No later hook may come, so it waits for the background too.
    pub fn waits_for_all(&self) -> bool {
        self.request.patience.is_some() || matches!(self.kind(), EventKind::Stop(_))
    }

    pub fn is_admitted(&self) -> bool {
        self.admitted.is_some()
    }

    pub fn call(&self) -> Option<&Call> {
        self.kind().call()
    }
}

impl Engine {
    pub(super) fn receive_hook(&mut self, request: HookRequest, caller: Caller, replies: Replies) {
        let started = Instant::now().checked_sub(request.spent).unwrap_or_else(Instant::now);
        self.refresh_setup();
        let kind = &request.event.kind;
        let budget = request.patience.unwrap_or(self.config.policy.budget_for(kind));
        let _ = replies.send(Response::Budget(budget));
        if let EventKind::Before(call) = kind {
            // Now, in case the tool runs before the first reading of the workspace gets there.
            self.name_files(call);
        }
        let (agent, timing) = (self.enter(&request, caller), HookTiming::new(kind));
        let deadline = started + budget;
        self.hooks.push(Hook {
            request,
            agent,
            deadline,
            timing,
            started,
            admitted: None,
            replies,
        });
    }

    fn enter(&mut self, request: &HookRequest, caller: Caller) -> AgentId {
        let (event, toolchain) = (&request.event, self.toolchain(caller.environment));
        let start = if let EventKind::Start(start) = &event.kind { Some(start) } else { None };
        let context =
            if request.from_command { self.host_of(&event.context) } else { event.context.clone() };
        let (id, is_new, agent) = self.agents.enter(&context, toolchain, start);
        let may_change_anything = |call: &Call| {
            call.shell.is_some() || call.files().any(|file| self.config.is_manifest(file))
        };
        if start.is_some()
            || is_new && matches!(&event.kind, EventKind::Before(call) if may_change_anything(call))
        {
            agent.warm_up = Some(event.folder.canonical());
        }
        if request.from_command && event.kind.call().is_some_and(|call| !call.writes.is_empty()) {
            // A refactoring says outright that it caused no errors, so it must know the unchecked.
            agent.noticed.retain(|notice| !matches!(notice, Notice::Unavailable(_)));
        }
        agent.elsewhere.extend(request.elsewhere.iter().cloned());
        for problem in self.loader.problems() {
            agent.notify(Notice::Configuration(problem.clone()), None);
        }
        // A command's environment is the shell's, which would start servers of its own.
        if !request.from_command && std::mem::replace(&mut agent.toolchain, toolchain) != toolchain
        {
            self.reroute();
        }
        id
    }

    /// The context of the agent whose shell is running a command of ours, else the one given.
    fn host_of(&self, given: &ContextId) -> ContextId {
        let runs_us =
            |command: &str| command.contains("lsphook") || command.contains("apply_patch");
        let hosts = self.open_calls().filter(|(_, call)| runs_us(&call.command));
        let hosts =
            hosts.filter_map(|(id, call)| Some((&self.agents.get(id)?.context, call.opened)));
        let host =
            hosts.max_by_key(|(context, opened)| (context.session == given.session, *opened));
        host.map_or(given, |(context, _)| context).clone()
    }

    fn name_files(&mut self, call: &Call) {
        for write in &call.writes {
            write.moved_from.iter().chain([&write.path]).for_each(|file| self.tree.name(file));
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.hooks.iter().map(|hook| hook.deadline).min()
    }

    pub(super) fn admit_hooks(&mut self) {
        while let Some(at) = self.hooks.iter().position(|hook| self.can_admit(hook)) {
            let (mut hook, arrived) = (self.hooks.remove(at), Instant::now());
            self.find_changes(&hook);
            self.take_note(&hook);
            hook.timing.add_phase("waiting for the broker", arrived - hook.started);
            hook.timing.add_phase("finding changes", arrived.elapsed());
            hook.admitted = Some(SystemTime::now());
            let has_change =
                self.agents.get(hook.agent).is_some_and(|agent| agent.has_unanswered_change());
            let has_own_budget =
                hook.waits_for_all() || matches!(hook.kind(), EventKind::Before(_));
            if !has_change && !has_own_budget {
                hook.deadline = hook.deadline.min(hook.started + self.config.policy.read_budget);
            }
            self.hooks.push(hook);
        }
    }

    fn can_admit(&self, hook: &Hook) -> bool {
        let needs_tree = || match hook.kind() {
            EventKind::Start(_) | EventKind::End | EventKind::Poll => false,
            EventKind::BatchEnd | EventKind::Stop(_) => true,
            EventKind::Before(call) | EventKind::After(call) => {
                call.shell.is_some() || call.files().any(|file| self.tree.follows(file))
            }
        };
        !hook.is_admitted()
            && (self.tree.is_ready() || !needs_tree() || Instant::now() >= hook.deadline)
    }

    fn find_changes(&mut self, hook: &Hook) {
        self.warm();
        let after_shell = hook.call().is_none_or(|call| call.shell.is_some());
        self.refresh(after_shell || self.open_calls().any(|(_, call)| call.is_shell));
        if let EventKind::After(call) = hook.kind() {
            self.name_files(call);
            self.pass_on_events();
            self.backdate(hook.agent, call);
            self.agents.get_mut(hook.agent).into_iter().for_each(|agent| agent.open(call));
        }
        self.settle(Some(hook.agent));
        self.answerable_for(hook).into_iter().for_each(|agent| self.finish_writes(agent));
    }

    fn take_note(&mut self, hook: &Hook) {
        let Some(agent) = self.agents.get_mut(hook.agent) else { return };
        if !matches!(hook.kind(), EventKind::Before(_)) {
            let own = self.projects.iter_mut().filter(|(id, _)| agent.projects.contains(id));
            own.for_each(|(_, project)| project.stalled = false);
        }
        match hook.kind() {
            EventKind::Before(call) => {
                agent.announces |= !hook.request.from_command;
                if self.tree.is_ready() && !hook.request.from_command {
                    agent.close_earlier(call);
                }
                // So that a checker that reads the disk can have its baseline first.
                call.files().for_each(|file| drop(self.projects_for(hook.agent, file)));
            }
            EventKind::After(call) => {
                agent.background |= call.shell.as_ref().is_some_and(|shell| shell.background);
                for file in call.writes.iter().map(|write| &write.path).filter(|_| !call.failed) {
                    // The tree follows regular files only.
                    if self.config.is_source(file)
                        && self.tree.get(file).is_none()
                        && file.symlink_metadata().is_ok()
                    {
                        agent.notify(
                            Notice::Unchecked(Unreadable::NotAFile.to_string()),
                            Some(file),
                        );
                    }
                }
                if !call.writes.is_empty() {
                    agent.shown.clone_from(&call.shown);
                }
                if !call.failed && self.config.policy.report_reads {
                    call.reads.iter().for_each(|read| self.note_read(hook.agent, read));
                }
            }
            EventKind::BatchEnd => agent.batches = true,
            EventKind::Stop(stop) => {
                agent.background = stop.background;
                self.recheck_standing(hook);
            }
            EventKind::End => (agent.ended, agent.background) = (true, false),
            EventKind::Start(_) | EventKind::Poll => {}
        }
    }

    /// Says whether any was answered.
    pub(super) fn answer_hooks(&mut self) -> bool {
        let mut answered = false;
        while let Some(at) = self.hooks.iter().position(|hook| self.is_due(hook)) {
            // The answer must be true of the disk as it is now, not as it was when the wait began.
            let waited = self.hooks[at].admitted.and_then(|admitted| admitted.elapsed().ok());
            if waited.is_none_or(|waited| waited > AT_ONCE) {
                self.catch_up();
                if !self.is_due(&self.hooks[at]) {
                    self.schedule();
                    continue;
                }
            }
            let hook = self.hooks.remove(at);
            self.answer(hook);
            answered = true;
        }
        answered
    }

    fn is_due(&self, hook: &Hook) -> bool {
        let is_over = || hook.replies.is_closed() || Instant::now() >= hook.deadline;
        hook.is_admitted() && (is_over() || !self.must_wait(hook))
    }

    fn answer(&mut self, hook: Hook) {
        let mut delivery =
            if hook.replies.is_closed() { Delivery::default() } else { self.deliver(&hook) };
        if let Some(agent) = self.agents.get_mut(hook.agent) {
            delivery.elsewhere = agent.elsewhere.iter().cloned().collect();
            match (hook.kind(), hook.admitted) {
                // Only now does the tool run: what changed while the hook waited is not its doing.
                (EventKind::Before(call), _) => agent.open(call),
                // Until the workspace has been read, its calls still have changes to claim.
                _ if !self.tree.is_ready() => {}
                (EventKind::After(call), Some(admitted)) => agent.close(call, admitted),
                (EventKind::Poll | EventKind::Start(Start::Compact { .. }), _) => {}
                _ => agent.calls.clear(),
            }
        }
        let receipt = delivery.receipt;
        if matches!(hook.kind(), EventKind::Before(_)) || receipt != 0 {
            // A successor must know whose tool runs next, and which errors were called fixed.
            self.save();
        }
        if hook.replies.send(Response::Report(delivery)).is_err() {
            self.close_receipt(receipt, false);
        }
        self.note_timing(hook.timing, hook.started.elapsed());
    }
}
