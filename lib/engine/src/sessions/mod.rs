//! The agents: who is here, what each is doing, and so whose a changed file is.

mod calls;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use calls::Calls;
use lsphook_model::event::{ContextId, Start};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::Author;
use crate::changes::Signature;
use crate::effect::Errand;
use crate::ids::{AgentId, Counter, EnvironmentId, StateId, StretchId, Time, TurnId};
use crate::input::{Hook, HookKind};

/// An agent that has been silent this long is not coming back.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// Past this many agents, those that have ended are forgotten, the oldest first.
const MOST_AGENTS: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sessions {
    agents: BTreeMap<AgentId, Agent>,
    numbers: Counter,
}

#[derive(Clone, Serialize, Deserialize)]
struct Agent {
    context: ContextId,
    /// For a subagent that has a session of its own.
    parent_session: Option<String>,
    environment: EnvironmentId,
    elsewhere: BTreeSet<AbsPath>,
    first_seen: Time,
    last_seen: Time,
    has_ended: bool,
    calls: Calls,
    /// Its harness announces tools before they run.
    announces: bool,
    /// Its harness announces the end of each batch.
    batches: bool,
    stretch: StretchId,
    turn: TurnId,
    last_change: StateId,
    unserved: Arc<BTreeSet<AbsPath>>,
    unserved_since: StateId,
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

impl Sessions {
    /// Takes note of a hook as it arrives. Gives what the next look must find out for it.
    pub fn arrive(&mut self, now: Time, hook: &Hook) -> Errand {
        let start = if let HookKind::Start(start) = &hook.kind { Some(start) } else { None };
        let context = if hook.from_command { self.host_of(&hook.context) } else { &hook.context };
        let (id, is_new) = self.enter(now, context.clone(), hook.environment, start);
        let agent = self.agents.get_mut(&id).expect("it has just entered");
        agent.elsewhere.extend(hook.elsewhere.iter().cloned());
        // A command's environment is the shell's, which would lead to checkers of its own.
        if !hook.from_command {
            agent.environment = hook.environment;
        }
        let mut warms = start.is_some();
        match &hook.kind {
            HookKind::Before(call) => {
                warms |= is_new && (call.command.is_some() || call.reconfigures);
                agent.announces |= !hook.from_command;
            }
            // Not every harness has announced it.
            HookKind::After(call) => agent.calls.open(now, call),
            HookKind::BatchEnd => agent.batches = true,
            HookKind::End => {
                agent.has_ended = true;
                agent.calls = Calls::default();
            }
            HookKind::Start(_) | HookKind::Poll | HookKind::Stop(_) => {}
        }
        Errand {
            hook: hook.id,
            agent: id,
            environment: agent.environment,
            warm: warms.then(|| hook.folder.clone()),
            unserved: agent.unserved.clone(),
            was_announced: agent.announces,
        }
    }

    fn enter(
        &mut self,
        now: Time,
        context: ContextId,
        environment: EnvironmentId,
        start: Option<&Start>,
    ) -> (AgentId, bool) {
        if let Some(Start::Compact { previous_session: Some(previous) }) = start {
            for agent in self.agents.values_mut() {
                let sessions = [Some(&mut agent.context.session), agent.parent_session.as_mut()];
                for session in sessions.into_iter().flatten().filter(|it| *it == previous) {
                    session.clone_from(&context.session);
                }
            }
        }
        let goes_on = matches!(start, Some(Start::Resume | Start::Compact { .. }));
        let is_over = |agent: &Agent| start == Some(&Start::Clear) || (agent.has_ended && !goes_on);
        self.agents.retain(|_, agent| agent.context != context || !is_over(agent));

        let known = self.agents.iter().find(|(_, it)| it.context == context).map(|(id, _)| *id);
        let id = known.unwrap_or_else(|| AgentId(self.numbers.next()));
        let agent = self.agents.entry(id).or_insert_with(|| Agent {
            context,
            parent_session: None,
            environment,
            elsewhere: BTreeSet::new(),
            first_seen: now,
            last_seen: now,
            has_ended: false,
            calls: Calls::default(),
            announces: false,
            batches: false,
            stretch: StretchId(id.0),
            turn: TurnId(id.0),
            last_change: StateId::default(),
            unserved: Arc::default(),
            unserved_since: StateId::default(),
        });
        (agent.has_ended, agent.last_seen) = (false, now);
        if let Some(Start::Child { parent_session }) = start {
            agent.parent_session = Some(parent_session.clone());
        }
        (id, known.is_none())
    }

    /// The context of the agent whose shell is running a command of ours, else the one given.
    fn host_of<'a>(&'a self, given: &'a ContextId) -> &'a ContextId {
        let hosts = self.agents.values().filter_map(|it| Some((it, it.calls.running_us()?)));
        let host = hosts.max_by_key(|(it, since)| (it.context.session == given.session, *since));
        host.map_or(given, |(agent, _)| &agent.context)
    }

    /// The disk has been looked at since this hook came, so earlier calls have had their due.
    pub fn admit(&mut self, now: Time, id: AgentId, hook: &Hook) {
        let Some(agent) = self.agents.get_mut(&id) else { return };
        match &hook.kind {
            HookKind::Before(call) if !hook.from_command => agent.calls.close_earlier(now, call),
            HookKind::Stop(stop) => agent.calls.set_background(now, stop.background),
            _ => {}
        }
    }

    /// The hook is being answered. `admitted` is when the disk was looked at for it, if ever.
    pub fn depart(&mut self, now: Time, id: AgentId, hook: &Hook, admitted: Option<Time>) {
        let Some(agent) = self.agents.get_mut(&id) else { return };
        match (&hook.kind, admitted) {
            // Only now does the tool run: what changed while the hook waited is not its doing.
            (HookKind::Before(call), _) => agent.calls.open(now, call),
            // Its calls still have changes to claim.
            (_, None) | (HookKind::Poll | HookKind::Start(Start::Compact { .. }), _) => {}
            (HookKind::After(call), Some(admitted)) => agent.calls.close(now, call, admitted),
            (HookKind::Stop(_), _) => {
                agent.calls.end_turn();
                agent.turn = TurnId(self.numbers.next());
            }
            _ => agent.calls.close_all(now),
        }
    }

    /// The disk is as the agent has left it.
    pub fn end_stretch(&mut self, id: AgentId) {
        if let Some(agent) = self.agents.get_mut(&id) {
            agent.stretch = StretchId(self.numbers.next());
        }
    }

    pub fn is_unfinished(&self, stretch: StretchId) -> bool {
        self.agents.values().any(|agent| agent.stretch == stretch)
    }

    /// A file is the agent's whose tool names it, else that of one with a command to account for.
    ///
    /// `written` is set for a write that was found late. `present` are the agents with a hook
    /// here: of two commands that may have done it, the one that has ended is the likelier.
    pub fn author_of(
        &self,
        file: Option<&AbsPath>,
        written: Option<Time>,
        present: &BTreeSet<AgentId>,
    ) -> Author {
        let claims = self.agents.iter().filter_map(|(id, agent)| {
            let (strength, since) = agent.calls.claim_on(file, written)?;
            Some((strength, present.contains(id), since, *id))
        });
        claims.max().map_or(Author::Outsider, |(.., id)| Author::Agent(id))
    }

    pub fn activity(&self, author: Author) -> Activity {
        let Some(agent) = author.agent().and_then(|id| self.agents.get(&id)) else {
            return Activity::default();
        };
        Activity { environment: Some(agent.environment), ..agent.calls.activity() }
    }

    /// What a change that this author makes now is marked with.
    pub fn sign(&mut self, author: Author) -> Signature {
        match author.agent().and_then(|id| self.agents.get(&id)) {
            Some(agent) => Signature { author, stretch: agent.stretch, turn: agent.turn },
            None => {
                let number = self.numbers.next();
                Signature { author, stretch: StretchId(number), turn: TurnId(number) }
            }
        }
    }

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
        if let Some(agent) = self.agents.get_mut(&id).filter(|it| it.unserved.contains(file)) {
            Arc::make_mut(&mut agent.unserved).remove(file);
        }
    }

    /// The first change that still waits for a checker to be installed.
    pub fn first_unserved(&self) -> Option<StateId> {
        let waiting = self.agents.values().filter(|agent| !agent.unserved.is_empty());
        waiting.map(|agent| agent.unserved_since).min()
    }

    /// A session answers for its subagents too; a subagent only for itself.
    pub fn family(&self, id: AgentId) -> Vec<AgentId> {
        let context = self.agents.get(&id).map(|agent| &agent.context);
        let Some(ContextId { session, agent: None }) = context else { return vec![id] };
        let is_related = |agent: &Agent| {
            agent.context.session == *session || agent.parent_session.as_ref() == Some(session)
        };
        self.agents.iter().filter(|(_, agent)| is_related(agent)).map(|(id, _)| *id).collect()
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
        self.agents.get(&id).is_some_and(|agent| agent.batches)
    }

    pub fn elsewhere(&self, id: AgentId) -> Vec<AbsPath> {
        self.agents.get(&id).iter().flat_map(|agent| agent.elsewhere.iter().cloned()).collect()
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
        self.agents.values().filter(|it| !it.has_ended && it.context.agent.is_none()).count()
    }

    pub fn forget_stale(&mut self, now: Time) {
        self.agents.retain(|_, agent| now - agent.last_seen < LIFETIME);
        let ended = self.agents.iter().filter(|(_, agent)| agent.has_ended);
        let mut ended: Vec<_> = ended.map(|(id, agent)| (agent.last_seen, *id)).collect();
        ended.sort();
        for (_, id) in ended.into_iter().take(self.agents.len().saturating_sub(MOST_AGENTS)) {
            self.agents.remove(&id);
        }
    }
}

#[cfg(test)]
mod tests;
