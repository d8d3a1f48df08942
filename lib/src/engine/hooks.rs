//! A hook's way through the engine: it arrives, is admitted once the workspace has been read, and
//! is answered when its checks are done or its time is up.

use std::time::{Duration, Instant, SystemTime};

use super::status::HookTiming;
use super::{Engine, Replies};
use crate::event::{Call, ContextId, EventKind, OldText, Replacement, Start};
use crate::ledger::AgentId;
use crate::report::Notice;
use crate::tree::Version;
use crate::wire::{Caller, Delivery, HookRequest, Response};

pub struct Hook {
    pub request: HookRequest,
    pub agent: AgentId,
    pub started: Instant,
    pub deadline: Instant,
    /// When it was admitted.
    pub admitted: Option<SystemTime>,
    pub timing: HookTiming,
    replies: Replies,
}

impl Hook {
    pub fn kind(&self) -> &EventKind {
        &self.request.event.kind
    }

    pub fn call(&self) -> Option<&Call> {
        match self.kind() {
            EventKind::Before(call) | EventKind::After(call) => Some(call),
            _ => None,
        }
    }
}

impl Engine {
    pub(super) fn receive_hook(&mut self, request: HookRequest, caller: Caller, replies: Replies) {
        let started = Instant::now().checked_sub(request.spent).unwrap_or_else(Instant::now);
        self.refresh_setup();
        let toolchain = self.toolchain(caller.environment);
        let event = &request.event;
        let start = if let EventKind::Start(start) = &event.kind { Some(start) } else { None };
        let context =
            if request.from_command { self.host_of(&event.context) } else { event.context.clone() };
        let (id, is_new) = self.agents.enter(&context, toolchain, start);
        let policy = &self.config.policy;
        let budget = request.patience.unwrap_or(match &event.kind {
            EventKind::Stop(_) => policy.stop_budget,
            _ => policy.write_budget.max(policy.read_budget),
        });
        let _ = replies.send(Response::Budget(budget));
        let timing = HookTiming::new(&event.kind);
        let hook = Hook {
            request,
            agent: id,
            started,
            deadline: started + budget,
            admitted: None,
            timing,
            replies,
        };

        let runs_anything = hook.call().is_some_and(|call| {
            call.shell.is_some()
                || call.writes.iter().any(|write| self.config.is_manifest(&write.path))
        });
        let warms = matches!(hook.kind(), EventKind::Start(_))
            || (is_new && runs_anything && matches!(hook.kind(), EventKind::Before(_)));
        let mut moved = false;
        if let Some(agent) = self.agents.get_mut(id) {
            agent.elsewhere.extend(hook.request.elsewhere.iter().cloned());
            agent.warm_up =
                warms.then(|| hook.request.event.folder.canonical()).or(agent.warm_up.take());
            // A command's environment is the shell's, which would start servers of its own.
            moved = !hook.request.from_command
                && std::mem::replace(&mut agent.toolchain, toolchain) != toolchain;
            self.loader
                .problems()
                .iter()
                .for_each(|problem| agent.notify(Notice::Configuration(problem.clone()), None));
        }
        if moved {
            self.reroute();
        }
        if let EventKind::Before(call) = hook.kind().clone() {
            // Now, in case the tool runs before the first reading of the workspace gets there.
            self.name_files(&call);
        }
        self.hooks.push(hook);
    }

    /// The context of the agent whose shell is running a command of ours, else the one given.
    fn host_of(&self, given: &ContextId) -> ContextId {
        let runs_us =
            |command: &str| command.contains("lsphook") || command.contains("apply_patch");
        let hosts = self
            .open_calls()
            .filter(|(_, call)| runs_us(&call.command))
            .filter_map(|(id, call)| Some((&self.agents.get(id)?.context, call.opened)));
        hosts
            .max_by_key(|(context, opened)| (context.session == given.session, *opened))
            .map_or(given, |(context, _)| context)
            .clone()
    }

    fn name_files(&mut self, call: &Call) {
        for write in &call.writes {
            [Some(&write.path), write.moved_from.as_ref()]
                .into_iter()
                .flatten()
                .for_each(|path| self.tree.name(path));
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.hooks.iter().map(|hook| hook.deadline).min()
    }

    pub(super) fn admit_hooks(&mut self) {
        while let Some(at) =
            self.hooks.iter().position(|hook| hook.admitted.is_none() && self.can_admit(hook))
        {
            let mut hook = self.hooks.remove(at);
            let arrived = Instant::now();
            hook.timing.add_phase("waiting for the broker", arrived - hook.started);
            self.admit(&hook);
            hook.timing.add_phase("finding changes", arrived.elapsed());
            hook.admitted = Some(SystemTime::now());
            let has_change =
                self.agents.get(hook.agent).is_some_and(|agent| agent.has_unanswered_change());
            let policy = &self.config.policy;
            let budget = match hook.kind() {
                EventKind::Stop(_) => None,
                EventKind::Before(_) => Some(policy.write_budget),
                _ => Some(if has_change { policy.write_budget } else { policy.read_budget }),
            };
            if let Some(budget) = budget.filter(|_| hook.request.patience.is_none()) {
                hook.deadline = hook.started + budget;
            }
            self.hooks.push(hook);
        }
    }

    fn can_admit(&self, hook: &Hook) -> bool {
        let touches_sources = |call: &Call| {
            let mut files = call
                .writes
                .iter()
                .map(|write| &write.path)
                .chain(call.reads.iter().map(|read| &read.path));
            call.shell.is_some() || files.any(|file| self.tree.follows(file))
        };
        let needs_tree = match hook.kind() {
            EventKind::Start(_) | EventKind::End | EventKind::Poll => false,
            _ => hook.call().is_none_or(touches_sources),
        };
        let is_read =
            hook.call().is_some_and(|call| call.writes.is_empty() && call.shell.is_none());
        let waited_out = Instant::now() >= hook.deadline
            || (is_read && hook.started.elapsed() >= self.config.policy.read_budget);
        self.tree.is_ready() || !needs_tree || waited_out
    }

    fn admit(&mut self, hook: &Hook) {
        let (id, ready) = (hook.agent, self.tree.is_ready());
        let may_write_anywhere = |call: &Call| call.shell.is_some();
        let thorough = hook.call().is_none_or(may_write_anywhere)
            || self.open_calls().any(|(_, call)| call.is_shell);
        if ready {
            self.warm();
        }
        if let EventKind::After(call) = hook.kind() {
            self.name_files(call);
            self.refresh(thorough);
            self.backdate(id, call);
            self.agents.get_mut(id).into_iter().for_each(|agent| agent.open(call));
        } else {
            self.refresh(thorough);
        }
        self.settle(Some(id));
        let Some(agent) = self.agents.get_mut(id) else { return };
        for project in
            self.projects.iter_mut().filter(|(project, _)| agent.projects.contains(project))
        {
            project.1.stalled &= matches!(hook.kind(), EventKind::Before(_));
        }
        match hook.kind() {
            EventKind::Before(call) => {
                agent.announces |= !hook.request.from_command;
                if ready && !hook.request.from_command {
                    agent.close_earlier(call);
                }
                agent.open(call);
                for write in &call.writes {
                    // So that a checker that reads the disk can have its baseline first.
                    self.projects_for(id, &write.path);
                }
            }
            EventKind::After(call) => {
                agent.background |= call.shell.as_ref().is_some_and(|shell| shell.background);
                if !call.writes.is_empty() {
                    agent.shown.clone_from(&call.shown);
                }
                if !call.failed && self.config.policy.report_reads {
                    call.reads
                        .iter()
                        .for_each(|read| self.note_read(id, read, &hook.request.event.cwd));
                }
            }
            EventKind::BatchEnd => agent.batches = true,
            EventKind::Stop(stop) => agent.background = stop.background,
            EventKind::End => (agent.ended, agent.background) = (true, false),
            EventKind::Start(_) | EventKind::Poll => {}
        }
    }

    /// Where no snapshot was taken before the write, the payload may say what the file held.
    fn backdate(&mut self, id: AgentId, call: &Call) {
        let announced = self.agents.get(id).is_some_and(|agent| agent.announces);
        for write in call.writes.iter().filter(|_| !call.failed) {
            let is_unseen = match self.tree.old_version(&write.path) {
                Some(old) => old == Version::Unknown,
                None => {
                    !announced
                        && self.tree.get(&write.path).map_or(
                            matches!(write.old_text, OldText::Whole(_) | OldText::Unknown)
                                && !self.has_seen_go(&write.path),
                            |entry| entry.pristine,
                        )
                }
            };
            if !is_unseen || !self.tree.follows(&write.path) {
                continue;
            }
            let old = match &write.old_text {
                OldText::Whole(text) => Some(text.clone()),
                OldText::Undo(replacements) => {
                    self.tree.string(&write.path).and_then(|text| undo(&text, replacements))
                }
                OldText::Unknown | OldText::Absent => None,
            };
            for project in
                self.projects.values_mut().filter(|project| project.spec.handles(&write.path))
            {
                // Whatever it has seen so far had the change in it already.
                project.cancel();
                project.ledger.doubt(
                    &write.path,
                    &self.tree.imports.dependents(std::slice::from_ref(&write.path), usize::MAX),
                );
            }
            match (&write.moved_from, old) {
                (Some(from), old) => {
                    self.tree.backdate(from, old.as_deref(), true);
                    self.tree.backdate(&write.path, None, false);
                }
                (None, old) => self.tree.backdate(
                    &write.path,
                    old.as_deref(),
                    write.old_text != OldText::Absent,
                ),
            }
        }
    }

    fn has_seen_go(&self, file: &crate::path::AbsPath) -> bool {
        self.history.since(0).flat_map(|change| &change.files).any(|entry| entry.path == *file)
    }

    /// Says whether any was answered.
    pub(super) fn answer_hooks(&mut self) -> bool {
        let is_due = |engine: &Self, hook: &Hook| {
            hook.admitted.is_some()
                && (hook.replies.is_closed()
                    || Instant::now() >= hook.deadline
                    || !engine.must_wait(hook))
        };
        let mut answered = false;
        while let Some(at) = self.hooks.iter().position(|hook| is_due(self, hook)) {
            // The answer must be true of the disk as it is now, not as it was when the wait began.
            if self.hooks[at].admitted.is_some_and(|admitted| {
                admitted.elapsed().is_ok_and(|age| age > Duration::from_millis(1))
            }) {
                self.catch_up();
                if !is_due(self, &self.hooks[at]) {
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

    fn answer(&mut self, hook: Hook) {
        let mut delivery =
            if hook.replies.is_closed() { Delivery::default() } else { self.deliver(&hook) };
        if let Some(agent) = self.agents.get_mut(hook.agent) {
            delivery.elsewhere = agent.elsewhere.iter().cloned().collect();
            // Until the workspace has been read, its calls still have changes to claim.
            match (hook.kind(), hook.admitted.filter(|_| self.tree.is_ready())) {
                (EventKind::After(call), Some(admitted)) => agent.close(call, admitted),
                (
                    EventKind::BatchEnd
                    | EventKind::Stop(_)
                    | EventKind::End
                    | EventKind::Start(Start::Fresh | Start::Resume),
                    Some(_),
                ) => agent.calls.clear(),
                _ => {}
            }
        }
        let receipt = delivery.receipt;
        if hook.replies.send(Response::Report(delivery)).is_err() {
            self.close_receipt(receipt, false);
        }
        self.note_timing(hook.timing, hook.started.elapsed());
    }
}

/// The text before these replacements, with `\n` for line ends. `None` unless that is certain.
fn undo(text: &str, replacements: &[Replacement]) -> Option<String> {
    let text = text.replace("\r\n", "\n");
    let (mut old, mut done) = (String::new(), 0);
    for Replacement { line, old: was, new } in replacements {
        let rest = &text[done..];
        let at = match line {
            Some(line) => text
                .split_inclusive('\n')
                .take(line.saturating_sub(1) as usize)
                .map(str::len)
                .sum::<usize>()
                .checked_sub(done)?,
            None => rest
                .find(new.as_str())
                .filter(|at| !new.is_empty() && rest.rfind(new.as_str()) == Some(*at))?,
        };
        // The last line may lack its line end.
        let length = [new.as_str(), new.trim_end_matches('\n')]
            .into_iter()
            .find(|new| rest[at..].starts_with(new))?
            .len();
        old.extend([&rest[..at], was]);
        done += at + length;
    }
    Some(old + &text[done..])
}
