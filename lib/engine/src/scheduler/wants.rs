//! The files that someone wants one checker to look at, and how soon.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::ids::{AgentId, StateId};
use crate::input::Urgency;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Wants(BTreeMap<AbsPath, Want>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Want {
    urgency: Urgency,
    interests: BTreeMap<AgentId, Interest>,
    /// The state that it was first wanted for.
    since: StateId,
    /// The latest wish comes first, and within one the file that was listed first.
    order: (Reverse<StateId>, usize),
    /// Those who want it know that it could not be checked.
    is_excused: bool,
}

/// How soon one agent's changes need a file checked, and the last of them that made it so.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Interest {
    pub urgency: Urgency,
    pub state: StateId,
}

impl Want {
    pub fn interest(&self, agent: AgentId) -> Option<Interest> {
        self.interests.get(&agent).copied()
    }

    pub fn interests(&self) -> impl Iterator<Item = (AgentId, Urgency)> {
        self.interests.iter().map(|(agent, interest)| (*agent, interest.urgency))
    }

    pub fn is_excused(&self) -> bool {
        self.is_excused
    }
}

impl Wants {
    pub fn add(&mut self, file: &AbsPath, urgency: Urgency, state: StateId) -> &mut Want {
        let order = (Reverse(state), self.0.len());
        let fresh = Want { urgency, interests: [].into(), since: state, order, is_excused: false };
        let want = self.0.entry(file.clone()).or_insert(fresh);
        if urgency <= want.urgency {
            want.urgency = urgency;
            want.order = order;
        }
        want.is_excused &= urgency != Urgency::Named;
        want
    }

    /// `urgency` is how soon it is checked, and `interest` what that is to the agent.
    pub fn add_for(
        &mut self,
        file: &AbsPath,
        urgency: Urgency,
        agent: AgentId,
        interest: Interest,
    ) {
        let want = self.add(file, urgency, interest.state);
        let known = want.interests.entry(agent).or_insert(interest);
        if interest.urgency <= known.urgency.max(Urgency::Likely) {
            *known = Interest { urgency: known.urgency.min(interest.urgency), ..interest };
        }
    }

    pub fn get(&self, file: &AbsPath) -> Option<&Want> {
        self.0.get(file)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&AbsPath, &Want)> {
        self.0.iter()
    }

    pub fn urgency(&self) -> Option<Urgency> {
        self.0.values().map(|want| want.urgency).min()
    }

    /// The state before the earliest change that an agent still waits to have judged.
    pub fn needed_state(&self) -> Option<StateId> {
        let awaited = self.0.values().filter(|want| !want.interests.is_empty());
        awaited.map(|want| want.since.previous()).min()
    }

    /// In the order in which to check them.
    pub fn at(&self, urgency: Urgency) -> Vec<&AbsPath> {
        let mut wanted: Vec<_> =
            self.0.iter().filter(|(_, want)| want.urgency == urgency).collect();
        wanted.sort_by_key(|(_, want)| want.order);
        wanted.into_iter().map(|(file, _)| file).collect()
    }

    pub fn remove_if(&mut self, is_done: impl Fn(&AbsPath) -> bool) {
        self.0.retain(|file, _| !is_done(file));
    }

    /// Nobody need wait for any of the files.
    pub fn relax(&mut self) {
        for want in self.0.values_mut() {
            want.urgency = want.urgency.max(Urgency::Background);
            for interest in want.interests.values_mut() {
                interest.urgency = interest.urgency.max(Urgency::Background);
            }
        }
    }

    /// Marks all files as known to be unchecked. Gives those that were not marked before.
    pub fn excuse(&mut self) -> Vec<AbsPath> {
        let mut files = Vec::new();
        for (file, want) in &mut self.0 {
            if !want.is_excused {
                want.is_excused = true;
                files.push(file.clone());
            }
        }
        files
    }

    pub fn forget_agents(&mut self, is_here: impl Fn(AgentId) -> bool) {
        for want in self.0.values_mut() {
            want.interests.retain(|agent, _| is_here(*agent));
        }
    }
}
