//! Why a file must be checked again, and how soon.

use serde::{Deserialize, Serialize};

use super::{AgentId, Author, ChangeId};

/// How soon a file is checked, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rank {
    /// Written or read by the agent.
    Named,
    /// It mentions what changed. The hook waits for it.
    Likely,
    /// Any other dependent. The report says how many remain.
    Rest,
    /// A dependent that the change should not touch. Checked to be sure, and not announced.
    Quiet,
    /// Checked only to have a baseline.
    Baseline,
    /// Not checked until someone asks.
    Idle,
}

/// A run of changes by one author.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Epoch {
    pub author: Author,
    pub first: ChangeId,
    pub last: ChangeId,
    pub rank: Rank,
    /// The last change that gave the file this rank.
    pub ranked_at: ChangeId,
}

impl Epoch {
    pub fn new(author: Author, change: ChangeId, rank: Rank) -> Self {
        Self { author, first: change, last: change, rank, ranked_at: change }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Due {
    /// The changes that may have touched the file since its record, oldest first.
    pub epochs: Vec<Epoch>,
    pub rank: Rank,
    /// Its authors know that it could not be checked.
    pub excused: bool,
    /// Its check waits until its author has finished writing.
    pub postponed: bool,
}

impl Due {
    pub fn new(rank: Rank) -> Self {
        Self { epochs: Vec::new(), rank, excused: false, postponed: false }
    }

    pub fn add(&mut self, author: Author, change: ChangeId, rank: Rank) {
        self.excused &= rank != Rank::Named;
        match self.epochs.last_mut() {
            Some(epoch) if epoch.author == author => {
                epoch.last = epoch.last.max(change);
                if rank <= epoch.rank.max(Rank::Likely) {
                    (epoch.rank, epoch.ranked_at) = (epoch.rank.min(rank), change);
                }
            }
            _ => self.epochs.push(Epoch::new(author, change, rank)),
        }
    }

    /// What a dropped epoch caused is laid to the one before, so the least likely cause goes.
    pub fn trim(&mut self, most: usize) {
        let count = self.epochs.len();
        if count > most
            && let Some(at) = (1..count - 1).rev().max_by_key(|at| self.epochs[*at].rank)
        {
            self.epochs.remove(at);
        }
    }

    pub fn last_change(&self) -> ChangeId {
        self.epochs.last().map_or(0, |epoch| epoch.last)
    }

    /// Its last run of changes, unless another agent has a hand in it too.
    pub fn sole_epoch(&self) -> Option<Epoch> {
        let last = *self.epochs.last()?;
        let is_other =
            |epoch: &Epoch| epoch.author.agent().is_some() && epoch.author != last.author;
        (!self.epochs.iter().any(is_other)).then_some(last)
    }

    pub fn is_by_git(&self) -> bool {
        self.epochs.iter().any(|epoch| epoch.author == Author::Git)
    }

    pub fn relax(&mut self, rank: Rank) {
        self.rank = self.rank.max(rank);
        self.epochs.iter_mut().for_each(|epoch| epoch.rank = epoch.rank.max(rank));
    }

    /// How soon this agent's changes need the file checked.
    pub fn rank_for(&self, agent: AgentId) -> Rank {
        self.epochs_of(agent).map(|epoch| epoch.rank).min().unwrap_or(Rank::Idle)
    }

    pub fn epochs_of(&self, agent: AgentId) -> impl Iterator<Item = &Epoch> {
        self.epochs.iter().filter(move |epoch| epoch.author == Author::Agent(agent))
    }
}
