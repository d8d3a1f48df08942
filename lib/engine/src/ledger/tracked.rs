//! A finding with its history: whose it is, since when it stands, and where it may have come from.

use std::collections::BTreeSet;

use lsphook_model::finding::{Finding, Stage};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::matching::Fingerprint;
use crate::changes::Authorship;
use crate::ids::{AgentId, FindingId, OperationId, StateId};
use crate::input::Observed;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracked {
    pub id: FindingId,
    pub origin: Origin,
    pub observed: Observed,
    /// The state in which it last appeared. Zero if its subject's first record had it.
    pub appeared: StateId,
    /// The state in which it first appeared, which is earlier if it has been absent since.
    pub born: StateId,
    /// The last state in which its file was seen without it. For a syntax error, that is the last
    /// state in which its subject was seen with no syntax error at all.
    pub(super) came_after: StateId,
    /// It is a syntax error that took over from one that no agent made.
    pub(super) follows_old_mask: bool,
    /// Set while it may yet turn out to have come from another file.
    pub(super) arrival: Option<Arrival>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Old,
    Agent(AgentId),
    /// No baseline can be had. The finding may be this agent's, and is worth listing if the agent
    /// edited the finding's file.
    Unknown {
        agent: AgentId,
        is_listed: bool,
    },
}

/// How a finding came to its file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub file: AbsPath,
    /// As the finding came, and as it would have been before the renames that came with it.
    pub(super) fingerprints: [Fingerprint; 2],
    pub by: Authorship,
    /// The file was last seen without the finding in this state.
    pub since: StateId,
    /// The file was first seen with the finding in this state.
    pub state: StateId,
    /// The operations that edited the file between those two.
    pub editors: BTreeSet<OperationId>,
    pub is_in_new_file: bool,
    /// The finding's line was newly written, and taken from no other file.
    pub is_typed: bool,
}

/// What a finding that comes back, or that has moved, takes over from its earlier self.
pub struct Identity {
    /// `None` if agents were told that the finding is gone, so that its return is news.
    pub id: Option<FindingId>,
    pub origin: Origin,
    pub born: StateId,
    pub arrival: Option<Arrival>,
}

impl Tracked {
    /// A finding that has yet to be given its id and its origin.
    pub(super) fn unidentified(observed: Observed, came_after: StateId, appeared: StateId) -> Self {
        Self {
            id: 0,
            origin: Origin::Old,
            observed,
            appeared,
            born: appeared,
            came_after,
            follows_old_mask: false,
            arrival: None,
        }
    }

    pub fn finding(&self) -> &Finding {
        &self.observed.finding
    }

    /// Whether it is a syntax or import error, which may hide any other finding.
    pub(super) fn is_parse_error(&self) -> bool {
        self.finding().stage == Stage::Parse
    }

    /// Whether it may be hiding findings that are older than any agent's work, and were never seen.
    pub(super) fn may_hide_old(&self) -> bool {
        self.follows_old_mask || !matches!(self.origin, Origin::Agent(_))
    }

    /// It may prove to be old, once the other files of its change have been judged.
    pub fn may_have_moved(&self) -> bool {
        self.arrival.as_ref().is_some_and(|arrival| !arrival.is_typed)
    }

    /// Whether an edit of this agent's, and not git, put the finding in its file.
    pub fn was_brought_by(&self, agent: AgentId) -> bool {
        self.arrival.as_ref().is_some_and(|arrival| arrival.by.author.agent() == Some(agent))
    }

    /// What was written in this state or a later one may never have been checked without it.
    pub(super) fn masks_since(&self) -> StateId {
        self.born.min(self.came_after.next())
    }

    /// Gives the id that it had, if that falls out of use.
    pub(super) fn assume(&mut self, identity: Identity) -> Option<FindingId> {
        self.origin = identity.origin;
        self.born = identity.born;
        self.arrival = identity.arrival;
        Some(std::mem::replace(&mut self.id, identity.id?))
    }
}

impl Origin {
    /// The agent that the finding belongs to, or may belong to.
    pub fn suspect(self) -> Option<AgentId> {
        match self {
            Self::Old => None,
            Self::Agent(agent) | Self::Unknown { agent, .. } => Some(agent),
        }
    }
}
