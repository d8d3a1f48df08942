//! What one checker has found, whose fault each finding is, and what must be checked again.
//! Plain data: nothing here asks a server or reads a clock.
//!
//! A record is the truth only while its file has no due.

mod case;
mod due;
mod evidence;
mod foretold;
mod history;
mod mask;
mod matching;
mod missing;
mod moves;
mod shelf;
mod trial;

use std::collections::{BTreeMap, HashSet};

pub use case::Sighting;
pub use due::{Due, Epoch, Rank};
pub use history::{AgentId, Author, Change, ChangeId, FileChange, History};
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::LineHashes;
pub use mask::Mask;
pub use matching::gist;
pub use moves::find_moves;
use serde::{Deserialize, Serialize};
pub use trial::{Subject, Trial};

use self::foretold::Foretold;
use self::missing::Missing;
use self::shelf::Shelf;

/// For one file. A whole project's due keeps as many as can be replayed.
const MOST_EPOCHS: usize = 12;

pub type FindingId = u64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// Set for a checker that answers for a whole project at once. Its root stands for all files.
    pub whole: Option<AbsPath>,
    /// With `whole`: a check has finished, so a file with no record is clean.
    pub complete: bool,
    pub records: BTreeMap<AbsPath, Record>,
    pub dues: BTreeMap<AbsPath, Due>,
    pub foretold: Foretold,
    shelf: Shelf,
    missing: Missing,
}

/// What led to a file's new record.
#[derive(Clone, Copy)]
pub struct Cause {
    pub by_git: bool,
    /// The write may be only half done.
    pub unfinished: Option<Epoch>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// Of the text that the findings refer to. Empty when there are none.
    pub lines: LineHashes,
    pub findings: Vec<Tracked>,
    pub as_of: ChangeId,
    pub unconfirmed: bool,
    /// Where blocks of conflict markers start.
    pub conflicts: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracked {
    /// Zero until the ledger has it.
    pub id: FindingId,
    pub finding: Finding,
    pub origin: Origin,
    /// A newer error keeps the checker from seeing it. It is neither standing nor fixed.
    pub hidden: bool,
    pub born: ChangeId,
    pub last_seen: ChangeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Old,
    Agent(AgentId),
    /// It may be this agent's. Only one in a file that the agent edited is worth listing.
    Unknown {
        agent: AgentId,
        listed: bool,
    },
}

impl Tracked {
    /// The ledger does not have it yet, and it is not old.
    pub fn is_fresh_error(&self) -> bool {
        self.id == 0 && self.origin != Origin::Old && self.finding.is_error()
    }

    fn unjudged(finding: Finding, last_seen: ChangeId) -> Self {
        Self { id: 0, finding, origin: Origin::Old, hidden: false, born: 0, last_seen }
    }
}

impl From<Author> for Origin {
    fn from(author: Author) -> Self {
        author.agent().map_or(Self::Old, Self::Agent)
    }
}

impl Origin {
    pub fn suspect(self) -> Option<AgentId> {
        match self {
            Self::Old => None,
            Self::Agent(agent) | Self::Unknown { agent, .. } => Some(agent),
        }
    }
}

impl Ledger {
    pub fn new(whole: Option<AbsPath>) -> Self {
        Self { whole, ..Self::default() }
    }

    pub fn mark(&mut self, file: &AbsPath, author: Author, change: ChangeId, rank: Rank) {
        for key in [Some(file.clone()), self.whole.clone()].into_iter().flatten() {
            let is_root = self.whole.as_ref() == Some(&key);
            let due = self.want(key, rank);
            due.add(author, change, rank);
            due.trim(if is_root { history::MOST_CHANGES } else { MOST_EPOCHS });
        }
    }

    /// Has the file checked at least this soon.
    pub fn want(&mut self, file: AbsPath, rank: Rank) -> &mut Due {
        let due = self.dues.entry(file).or_insert(Due::new(rank));
        due.rank = due.rank.min(rank);
        due
    }

    /// Forgets the old findings that may in truth have come with a change to `file`.
    pub fn doubt(&mut self, file: &AbsPath, dependents: &[AbsPath]) {
        let has_only_old =
            |record: &Record| record.findings.iter().all(|tracked| tracked.origin == Origin::Old);
        if self.whole.is_some() && self.records.values().all(has_only_old) {
            self.records.clear();
            self.complete = false;
        }
        for file in dependents.iter().chain([file]) {
            if self.whole.is_none() && self.records.get(file).is_some_and(has_only_old) {
                self.records.remove(file);
            }
        }
    }

    /// Whether findings went away without being fixed, and may come back.
    pub fn may_return(&self, file: &AbsPath) -> bool {
        self.shelf.has(file) || self.missing.has(file)
    }

    /// Where the shelf knows what a returning file had, no replay of its old text must decide.
    pub fn welcome_back(&mut self, file: &AbsPath) {
        if self.whole.is_none() && self.may_return(file) {
            self.records.entry(file.clone()).or_default();
        }
    }

    pub fn rename(&mut self, from: &AbsPath, to: &AbsPath) {
        if let Some(record) = self.records.remove(from) {
            self.records.insert(to.clone(), record);
        }
        if let Some(due) = self.dues.remove(from) {
            self.dues.insert(to.clone(), due);
        }
        self.missing.rename(from, to);
    }

    /// The dues that will be checked unasked.
    pub fn active_dues(&self) -> impl Iterator<Item = (&AbsPath, &Due)> {
        self.dues.iter().filter(|(_, due)| due.rank < Rank::Idle)
    }

    pub fn is_current(&self, file: &AbsPath) -> bool {
        match self.whole {
            Some(_) => self.complete && self.dues.is_empty(),
            None => self.records.contains_key(file) && !self.dues.contains_key(file),
        }
    }

    /// The findings that are known to stand.
    pub fn standing(&self) -> impl Iterator<Item = (&AbsPath, &Record, &Tracked)> {
        let current = self
            .records
            .iter()
            .filter(|(file, record)| !record.findings.is_empty() && self.is_current(file));
        current.flat_map(|(file, record)| {
            record
                .findings
                .iter()
                .filter(|tracked| !tracked.hidden)
                .map(move |tracked| (file, record, tracked))
        })
    }

    /// Whether some agent answers for a finding in the file, or did before git took it away.
    pub fn is_owed(&self, file: &AbsPath) -> bool {
        let owed =
            |record: &Record| record.findings.iter().any(|tracked| tracked.origin != Origin::Old);
        if self.whole.as_ref() == Some(file) {
            return self.records.values().any(owed) || self.shelf.owed().next().is_some();
        }
        self.records.get(file).is_some_and(owed) || self.shelf.owed().any(|shelved| shelved == file)
    }

    /// Half a write makes no baseline. Says whether the file had none, and now waits for its writer.
    pub fn postpone_first_record(&mut self, file: &AbsPath) -> bool {
        let is_first = self.whole.is_none() && !self.records.contains_key(file);
        let due = self.dues.get_mut(file).filter(|_| is_first);
        due.map(|due| (due.rank, due.postponed) = (Rank::Idle, true)).is_some()
    }

    /// Puts a check's result in place, or with `None` forgets the file. Gives the findings gone.
    pub fn commit(
        &mut self,
        file: &AbsPath,
        record: Option<Record>,
        Cause { by_git, unfinished }: Cause,
        last_id: &mut FindingId,
    ) -> Vec<Tracked> {
        let mut gone = self.records.remove(file).map(|old| old.findings).unwrap_or_default();
        let is_deleted = record.is_none();
        if let Some(mut record) = record {
            for tracked in record.findings.iter_mut().filter(|tracked| tracked.id == 0) {
                self.identify(file, tracked, by_git, last_id);
            }
            let kept: HashSet<_> = record.findings.iter().map(|tracked| tracked.id).collect();
            gone.retain(|old| !kept.contains(&old.id));
            if self.whole.is_none() || !record.findings.is_empty() {
                self.records.insert(file.clone(), record);
            }
        }
        if by_git || is_deleted {
            gone.append(&mut self.missing.take(file));
            let may_return = |old: &&Tracked| is_deleted || old.origin != Origin::Old;
            self.shelf.put(file, gone.iter().filter(may_return), by_git);
        }
        if let Some(write) = unfinished {
            self.missing.put(file, write, std::mem::take(&mut gone));
        }
        gone
    }

    /// A finding that the file's record lacks may be known all the same.
    fn identify(
        &mut self,
        file: &AbsPath,
        tracked: &mut Tracked,
        by_git: bool,
        last_id: &mut FindingId,
    ) {
        let shelved = self.shelf.take(file, &tracked.finding, by_git);
        if let Some(Tracked { id, origin, born, .. }) = self.missing.claim(file, &tracked.finding) {
            (tracked.id, tracked.origin, tracked.born) = (id, origin, born);
        } else {
            tracked.id = self.foretold.claim(file, &tracked.finding, last_id);
            tracked.origin = shelved.unwrap_or(tracked.origin);
        }
    }

    /// Takes over what another ledger knew of the file, for its next check to confirm.
    pub fn inherit(&mut self, file: &AbsPath, findings: Vec<Tracked>) {
        let is_owed = findings.iter().any(|tracked| tracked.origin != Origin::Old);
        self.want(file.clone(), if is_owed { Rank::Likely } else { Rank::Baseline });
        self.missing.put(file, Epoch::new(Author::Nobody, 0, Rank::Idle), findings);
    }

    /// The missing findings that are gone for good: the write is over, and its result checked.
    pub fn release_missing(&mut self, is_over: impl Fn(&AbsPath, &Epoch) -> bool) -> Vec<Tracked> {
        self.missing.release(|file, write| is_over(file, write) && !self.dues.contains_key(file))
    }

    /// Without the records that a check can bring back unchanged.
    pub fn essentials(&self, is_told: impl Fn(FindingId) -> bool) -> Self {
        let matters = |tracked: &Tracked| {
            tracked.origin != Origin::Old || tracked.hidden || is_told(tracked.id)
        };
        let has_epochs =
            |file: &AbsPath| self.dues.get(file).is_some_and(|due| !due.epochs.is_empty());
        let records = self.records.iter().filter(|(file, record)| {
            self.whole.is_some() || has_epochs(file) || record.findings.iter().any(matters)
        });
        let dues = self
            .dues
            .iter()
            .filter(|(_, due)| due.rank != Rank::Baseline || !due.epochs.is_empty());
        Self {
            whole: self.whole.clone(),
            complete: self.complete,
            records: records.map(|(file, record)| (file.clone(), record.clone())).collect(),
            dues: dues.map(|(file, due)| (file.clone(), due.clone())).collect(),
            foretold: self.foretold.clone(),
            shelf: self.shelf.clone(),
            missing: self.missing.clone(),
        }
    }
}
