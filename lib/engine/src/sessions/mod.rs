//! The agents: who is here, what each is doing, and so who has changed a file.

mod calls;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use lsphook_model::event::{ContextId, Start, Stop, Subagents};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use self::calls::Calls;
pub use self::calls::Evidence;
use crate::Author;
use crate::changes::Authorship;
use crate::effect::HookQuery;
use crate::ids::{AgentId, Counter, EnvironmentId, OperationId, StateId, Time, TurnId};
use crate::input::{HookCall, HookKind};

/// An agent that has been silent this long is not coming back.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// An agent that has been silent this long in the middle of a turn was interrupted.
const LONGEST_CALL: Duration = Duration::from_secs(15 * 60);
/// The same for a subagent, whose parent must not stay silent about its errors for that long.
const LONGEST_THOUGHT: Duration = Duration::from_secs(2 * 60);
/// Past this many agents, those that have ended are forgotten, the oldest first.
const MOST_AGENTS: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sessions {
    agents: BTreeMap<AgentId, Agent>,
    numbers: Counter,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Agent {
    context: ContextId,
    /// For a subagent that has a session of its own.
    parent_session: Option<String>,
    environment: EnvironmentId,
    /// The other workspaces that it has worked in.
    elsewhere: BTreeSet<AbsPath>,
    first_seen: Time,
    last_seen: Time,
    /// Its last hook was a stop.
    has_stopped: bool,
    has_ended: bool,
    calls: Calls,
    /// Its harness announces tools before they run.
    announces_tools: bool,
    /// Its harness announces the end of each batch of calls.
    ends_batches: bool,
    operation: OperationId,
    turn: TurnId,
    last_change: StateId,
    /// The files that it has changed and that have no checker yet.
    unserved: Arc<BTreeSet<AbsPath>>,
    unserved_since: StateId,
}

impl Agent {
    /// The session that answers for its work.
    fn top_session(&self) -> &String {
        self.parent_session.as_ref().unwrap_or(&self.context.session)
    }
}

/// What one author was doing when its files changed.
#[derive(Default)]
pub struct Activity {
    pub environment: Option<EnvironmentId>,
    pub named: BTreeSet<AbsPath>,
    pub added: BTreeSet<AbsPath>,
    pub commands: String,
    pub running_since: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionState {
    InTurn,
    BetweenTurns,
    Ended,
}

impl Sessions {
    /// Takes note of a hook as it arrives. Gives what the next scan must find out for the hook.
    pub fn arrive(&mut self, now: Time, hook: &HookCall) -> HookQuery {
        let start = if let HookKind::Start(start) = &hook.kind { Some(start) } else { None };
        let context = if hook.from_command { self.host_of(&hook.context) } else { &hook.context };
        let (id, is_new) = self.enter(now, context.clone(), hook.environment, start);
        let agent = self.agents.get_mut(&id).expect("it has just entered");
        agent.elsewhere.extend(hook.elsewhere.iter().cloned());
        agent.has_stopped = matches!(hook.kind, HookKind::Stop(_));
        // A command's environment is the shell's, which would lead to checkers of its own.
        if !hook.from_command {
            agent.environment = hook.environment;
        }
        let mut warms_up = start.is_some();
        match &hook.kind {
            HookKind::Before(call) => {
                warms_up |= is_new && (call.command.is_some() || call.reconfigures);
                agent.announces_tools |= !hook.from_command;
            }
            // Not every harness has announced the call.
            HookKind::After(call) => agent.calls.open(now, call),
            HookKind::BatchEnd => agent.ends_batches = true,
            HookKind::End => {
                agent.has_ended = true;
                agent.calls = Calls::default();
            }
            HookKind::Start(_) | HookKind::Poll | HookKind::Stop(_) => {}
        }
        HookQuery {
            hook: hook.id,
            agent: id,
            environment: agent.environment,
            warm: warms_up.then(|| hook.folder.clone()),
            unserved: agent.unserved.clone(),
            was_announced: agent.announces_tools,
        }
    }

    /// Gives the context's agent, and whether that agent is new.
    fn enter(
        &mut self,
        now: Time,
        context: ContextId,
        environment: EnvironmentId,
        start: Option<&Start>,
    ) -> (AgentId, bool) {
        if let Some(Start::Compact { previous_session: Some(previous) }) = start {
            self.rename_session(previous, &context.session);
        }
        let goes_on = matches!(start, Some(Start::Resume | Start::Compact { .. }));
        let is_over = |agent: &Agent| start == Some(&Start::Clear) || (agent.has_ended && !goes_on);
        self.agents.retain(|_, agent| agent.context != context || !is_over(agent));

        let known = self.find(&context);
        let id = known.unwrap_or_else(|| AgentId(self.numbers.next()));
        let agent = self.agents.entry(id).or_insert_with(|| Agent {
            context,
            environment,
            first_seen: now,
            operation: OperationId(id.0),
            turn: TurnId(id.0),
            ..Agent::default()
        });
        agent.has_ended = false;
        agent.last_seen = now;
        if let Some(Start::Child { parent_session }) = start {
            agent.parent_session = Some(parent_session.clone());
        }
        (id, known.is_none())
    }

    fn find(&self, context: &ContextId) -> Option<AgentId> {
        self.agents.iter().find(|(_, agent)| agent.context == *context).map(|(id, _)| *id)
    }

    fn rename_session(&mut self, old: &str, new: &str) {
        for agent in self.agents.values_mut() {
            if agent.context.session == old {
                agent.context.session = new.to_owned();
            }
            if agent.parent_session.as_deref() == Some(old) {
                agent.parent_session = Some(new.to_owned());
            }
        }
    }

    /// The context of the agent whose shell is running `lsphook`, or else the given context.
    fn host_of<'a>(&'a self, given: &'a ContextId) -> &'a ContextId {
        let hosts = self.agents.values().filter(|agent| agent.calls.running_lsphook().is_some());
        let host = hosts.max_by_key(|agent| {
            (agent.context.session == given.session, agent.calls.running_lsphook())
        });
        host.map_or(given, |agent| &agent.context)
    }

    /// The disk has been scanned since this hook came, so earlier calls have had their changes.
    pub fn admit(&mut self, now: Time, id: AgentId, hook: &HookCall) {
        let Some(agent) = self.agents.get_mut(&id) else { return };
        match &hook.kind {
            HookKind::Before(call) if !hook.from_command => agent.calls.close_earlier(now, call),
            // The harness lists the whole session's commands, which a subagent has no claim on.
            HookKind::Stop(stop) if stop.background && agent.context.agent.is_some() => {}
            HookKind::Stop(stop) if stop.background => agent.calls.note_background(now),
            HookKind::Stop(stop) => {
                for member in self.judged_at(id, stop) {
                    self.agents.entry(member).and_modify(|agent| agent.calls.end_background());
                }
            }
            _ => {}
        }
    }

    /// The hook is being answered. `admitted` is when the disk was scanned for it, if ever.
    pub fn depart(&mut self, now: Time, id: AgentId, hook: &HookCall, admitted: Option<Time>) {
        let Some(agent) = self.agents.get_mut(&id) else { return };
        match (&hook.kind, admitted) {
            // Only now does the tool run, so what changed while the hook waited is not its doing.
            (HookKind::Before(call), _) => agent.calls.open(now, call),
            // The agent's calls still have changes to claim.
            (_, None) | (HookKind::Poll | HookKind::Start(Start::Compact { .. }), _) => {}
            (HookKind::After(call), Some(admitted)) => {
                let awaits_batch_end =
                    !hook.from_command && (call.batch_follows || agent.ends_batches);
                agent.calls.close(now, call, admitted, awaits_batch_end);
            }
            (HookKind::Stop(_), _) => {
                agent.calls.end_turn();
                agent.turn = TurnId(self.numbers.next());
            }
            _ => agent.calls.close_all(now),
        }
    }

    /// The disk is as the agent has left it, with no write half done.
    pub fn end_operation(&mut self, id: AgentId) {
        if let Some(agent) = self.agents.get_mut(&id) {
            agent.operation = OperationId(self.numbers.next());
        }
    }

    pub fn is_unfinished(&self, operation: OperationId) -> bool {
        self.agents.values().any(|agent| agent.operation == operation)
    }

    /// The agent with the strongest claim on a change. `present` are the agents with a hook
    /// here, since of two commands that may have made the change, one that has ended is likelier.
    pub fn author_of(&self, evidence: Evidence<'_>, present: &BTreeSet<AgentId>) -> Author {
        let claims = self.agents.iter().filter_map(|(id, agent)| {
            let (strength, since) = agent.calls.claim_on(evidence)?;
            Some((strength, present.contains(id), since, *id))
        });
        claims.max().map_or(Author::Outsider, |(.., id)| Author::Agent(id))
    }

    /// The session that may have written a file that no checker reads, at this time.
    pub fn session_writing(&self, file: &AbsPath, written: Time) -> Option<&String> {
        let evidence = Evidence { file: Some(file), missed_at: Some(written), rewrite: None };
        let active = self.agents.values().filter(|agent| written - agent.last_seen < LONGEST_CALL);
        let claims = active.filter_map(|agent| Some((agent.calls.claim_on(evidence)?, agent)));
        Some(claims.max_by_key(|(claim, _)| *claim)?.1.top_session())
    }

    /// The session whose shell may be running `lsphook` at this time.
    pub fn session_running_lsphook(&self, now: Time) -> Option<&String> {
        let is_running = |agent: &&Agent| {
            agent.calls.running_lsphook().is_some_and(|since| now - since < LONGEST_CALL)
        };
        self.agents.values().find(is_running).map(Agent::top_session)
    }

    /// The session that answers for the work of this context.
    pub fn top_session<'a>(&'a self, context: &'a ContextId) -> &'a String {
        self.find(context).map_or(&context.session, |id| self.agents[&id].top_session())
    }

    pub fn state_of(&self, session: &str, now: Time) -> SessionState {
        let members =
            Vec::from_iter(self.agents.values().filter(|agent| agent.top_session() == session));
        let is_working = |agent: &&Agent| {
            !agent.has_stopped && !agent.has_ended && now - agent.last_seen < LONGEST_CALL
        };
        let has_ended = |agent: &&Agent| agent.has_ended && agent.context.session == session;
        if members.is_empty() || members.iter().any(has_ended) {
            SessionState::Ended
        } else if members.iter().any(is_working) {
            SessionState::InTurn
        } else {
            SessionState::BetweenTurns
        }
    }

    /// The files that a formatter's hook may be about to write.
    pub fn just_written(&self) -> BTreeSet<AbsPath> {
        self.agents.values().flat_map(|agent| agent.calls.just_written()).cloned().collect()
    }

    pub fn activity(&self, author: Author) -> Activity {
        let Some(agent) = author.agent().and_then(|id| self.agents.get(&id)) else {
            return Activity::default();
        };
        Activity { environment: Some(agent.environment), ..agent.calls.activity() }
    }

    /// What a change that this author makes now is marked with.
    pub fn authorship(&mut self, author: Author) -> Authorship {
        match author.agent().and_then(|id| self.agents.get(&id)) {
            Some(agent) => Authorship { author, operation: agent.operation, turn: agent.turn },
            None => {
                let number = self.numbers.next();
                Authorship { author, operation: OperationId(number), turn: TurnId(number) }
            }
        }
    }

    /// `first` and `last` are the states that the change's first and last steps lead to.
    pub fn note_change(
        &mut self,
        id: AgentId,
        first: StateId,
        last: StateId,
        unserved: &[AbsPath],
    ) {
        let Some(agent) = self.agents.get_mut(&id) else { return };
        agent.last_change = last;
        if agent.unserved.is_empty() {
            agent.unserved_since = first;
        }
        if !unserved.is_empty() {
            Arc::make_mut(&mut agent.unserved).extend(unserved.iter().cloned());
        }
    }

    pub fn note_served(&mut self, id: AgentId, file: &AbsPath) {
        if let Some(agent) = self.agents.get_mut(&id)
            && agent.unserved.contains(file)
        {
            Arc::make_mut(&mut agent.unserved).remove(file);
        }
    }

    /// The first change that still waits for a checker to be installed.
    pub fn first_unserved(&self) -> Option<StateId> {
        let waiting = self.agents.values().filter(|agent| !agent.unserved.is_empty());
        waiting.map(|agent| agent.unserved_since).min()
    }

    /// The agents whose work this stop judges. A subagent answers only for itself. A session
    /// answers for its subagents too, but not while they are still at work.
    pub fn judged_at(&self, id: AgentId, stop: &Stop) -> Vec<AgentId> {
        let Some(own) = self.agents.get(&id).filter(|own| own.context.agent.is_none()) else {
            return vec![id];
        };
        let session = &own.context.session;
        let is_related = |agent: &Agent| {
            agent.context.session == *session || agent.parent_session.as_ref() == Some(session)
        };
        let is_at_work = |agent: &Agent| match (&agent.context.agent, &stop.subagents) {
            (None, _) => false,
            (Some(name), Subagents::Running(names)) => names.contains(name),
            (Some(_), Subagents::RunUntilTheyStop) => {
                !agent.has_stopped && own.last_seen - agent.last_seen < LONGEST_THOUGHT
            }
        };
        let judged =
            self.agents.iter().filter(|(_, agent)| is_related(agent) && !is_at_work(agent));
        judged.map(|(id, _)| *id).collect()
    }

    pub fn has(&self, id: AgentId) -> bool {
        self.agents.contains_key(&id)
    }

    pub fn environment(&self, id: AgentId) -> Option<EnvironmentId> {
        Some(self.agents.get(&id)?.environment)
    }

    pub fn environments(&self) -> BTreeSet<EnvironmentId> {
        self.agents.values().map(|agent| agent.environment).collect()
    }

    pub fn last_change(&self, id: AgentId) -> StateId {
        self.agents.get(&id).map(|agent| agent.last_change).unwrap_or_default()
    }

    pub fn ends_batches(&self, id: AgentId) -> bool {
        self.agents.get(&id).is_some_and(|agent| agent.ends_batches)
    }

    pub fn elsewhere(&self, id: AgentId) -> Vec<AbsPath> {
        let Some(agent) = self.agents.get(&id) else { return Vec::new() };
        agent.elsewhere.iter().cloned().collect()
    }

    pub fn first_seen(&self) -> Option<Time> {
        self.agents.values().map(|agent| agent.first_seen).min()
    }

    pub fn has_open_call(&self) -> bool {
        self.agents.values().any(|agent| agent.calls.has_open())
    }

    pub fn has_running_command(&self) -> bool {
        self.agents.values().any(|agent| agent.calls.has_command())
    }

    /// When a tool that writes named files was last let go, if it has not returned.
    pub fn write_announced(&self) -> Option<Time> {
        self.agents.values().filter_map(|agent| agent.calls.write_announced()).max()
    }

    pub fn live_sessions(&self) -> usize {
        let is_live = |agent: &&Agent| !agent.has_ended && agent.context.agent.is_none();
        self.agents.values().filter(is_live).count()
    }

    pub fn forget_stale(&mut self, now: Time) {
        self.agents.retain(|_, agent| now - agent.last_seen < LIFETIME);
        let ended = self.agents.iter().filter(|(_, agent)| agent.has_ended);
        let mut ended: Vec<_> = ended.map(|(id, agent)| (agent.last_seen, *id)).collect();
        ended.sort();
        let surplus = self.agents.len().saturating_sub(MOST_AGENTS);
        for (_, id) in ended.into_iter().take(surplus) {
            self.agents.remove(&id);
        }
    }
}

#[cfg(test)]
mod tests;
