//! Each context of each session: what it is doing, and what it has been told.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::{Duration, SystemTime};

use lsphook_decisions::report::Notice;
use lsphook_model::event::{Call, ContextId, Shown, Start};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::projects::{ProjectId, ToolchainId};
use crate::ledger::{AgentId, ChangeId, FindingId, Tracked};

/// A session that has been silent this long is not coming back.
pub const LIFETIME: Duration = Duration::from_secs(24 * 3600);
const MOST_AGENTS: usize = 256;
const MOST_OPEN_CALLS: usize = 32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Agents {
    all: BTreeMap<AgentId, Agent>,
    last_id: AgentId,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Agent {
    pub context: ContextId,
    /// For a subagent that has a session of its own.
    parent_session: Option<String>,
    pub toolchain: ToolchainId,
    pub projects: BTreeSet<ProjectId>,
    pub elsewhere: BTreeSet<AbsPath>,
    last_seen: SystemTime,
    pub ended: bool,
    /// The folder whose servers are yet to be warmed.
    pub warm_up: Option<AbsPath>,

    pub calls: Vec<OpenCall>,
    /// A command of its own may still be writing.
    pub background: bool,
    /// Its harness announces tools before they run.
    pub announces: bool,
    /// Its harness announces the end of each batch.
    pub batches: bool,
    /// Changed files that had no server, in case one gets installed.
    pub unserved: BTreeMap<AbsPath, ChangeId>,

    /// Its last change, and the last that a report has answered for.
    pub last_change: ChangeId,
    pub answered: ChangeId,
    /// Its last change as of its last hook. Later ones belong to a call that is still running.
    pub finished: ChangeId,
    /// Files that it has read, whose findings it has not been given yet.
    pub reads: BTreeSet<AbsPath>,
    /// Those of them that it knows to be pending.
    pub reads_excused: BTreeSet<AbsPath>,
    pub shown: Vec<Shown>,
    pub told: HashMap<FindingId, Told>,
    pub fixed: usize,
    pub notices: BTreeMap<Notice, BTreeSet<AbsPath>>,
    /// The notices that are given once, and have been.
    pub noticed: BTreeSet<Notice>,
    /// The start at which it was last told what it has, until it gets to work.
    pub introduced: Option<Start>,
    /// The errors that a turn has been continued for.
    pub stopped_for: HashSet<FindingId>,
    pub stops_in_a_row: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Told {
    Listed,
    /// Only in a total, for want of room.
    Counted,
    /// Another finding said the same.
    Merged,
}

/// A tool call that has begun and is not known to be over.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenCall {
    id: Option<String>,
    /// Each file, and where it is moved from.
    pub writes: Vec<(AbsPath, Option<AbsPath>)>,
    pub is_shell: bool,
    #[serde(skip)]
    pub command: String,
    /// Hashes of the file names in the command, which unlike its text outlive the broker.
    mentions: BTreeSet<u64>,
    pub opened: SystemTime,
}

fn mentions(command: &str) -> BTreeSet<u64> {
    let words = command.split(|it: char| !it.is_alphanumeric() && !"._-".contains(it));
    let names = words.filter(|word| word.contains('.'));
    names.map(|name| xxhash_rust::xxh3::xxh3_64(name.as_bytes())).take(256).collect()
}

impl OpenCall {
    pub fn mentions(&self, name: &str) -> bool {
        self.command.contains(name) || !self.mentions.is_disjoint(&mentions(name))
    }

    pub fn names(&self, file: &AbsPath) -> bool {
        self.writes.iter().any(|(path, from)| path == file || from.as_ref() == Some(file))
    }
}

impl Agent {
    fn new(context: ContextId, toolchain: ToolchainId) -> Self {
        Self {
            context,
            parent_session: None,
            toolchain,
            projects: BTreeSet::new(),
            elsewhere: BTreeSet::new(),
            last_seen: SystemTime::now(),
            ended: false,
            warm_up: None,
            calls: Vec::new(),
            background: false,
            announces: false,
            batches: false,
            unserved: BTreeMap::new(),
            last_change: 0,
            answered: 0,
            finished: 0,
            reads: BTreeSet::new(),
            reads_excused: BTreeSet::new(),
            shown: Vec::new(),
            told: HashMap::new(),
            fixed: 0,
            notices: BTreeMap::new(),
            noticed: BTreeSet::new(),
            introduced: None,
            stopped_for: HashSet::new(),
            stops_in_a_row: 0,
        }
    }

    pub fn has_unanswered_change(&self) -> bool {
        self.last_change > self.answered
    }

    pub fn open(&mut self, call: &Call) {
        if call.only_reads() {
            return;
        }
        self.calls.retain(|open| open.id.is_none() || open.id != call.id);
        self.calls.drain(..self.calls.len().saturating_sub(MOST_OPEN_CALLS));
        self.calls.push(OpenCall {
            id: call.id.clone(),
            writes: call
                .writes
                .iter()
                .map(|write| (write.path.clone(), write.moved_from.clone()))
                .collect(),
            is_shell: call.shell.is_some(),
            command: call.shell.as_ref().map(|shell| shell.command.clone()).unwrap_or_default(),
            mentions: call.shell.as_ref().map(|it| mentions(&it.command)).unwrap_or_default(),
            opened: SystemTime::now(),
        });
    }

    /// Calls with no id run one at a time, and so do calls that name their files. Any such call
    /// that is open when another begins has failed without a word.
    pub fn close_earlier(&mut self, next: &Call) {
        self.calls.retain(|open| open.is_shell && open.id.is_some() && open.id != next.replaces);
    }

    pub fn close(&mut self, call: &Call, before: SystemTime) {
        self.calls.retain(|open| {
            open.opened > before
                || (open.id != call.id && (open.id.is_none() || open.id != call.replaces))
        });
    }

    pub fn notify(&mut self, notice: Notice, file: Option<&AbsPath>) {
        if !self.noticed.contains(&notice) {
            self.notices.entry(notice).or_default().extend(file.cloned());
        }
    }

    fn forget_what_was_told(&mut self) {
        self.told.clear();
        self.noticed.clear();
        self.stopped_for.clear();
        self.fixed = 0;
    }
}

impl Agents {
    pub fn iter(&self) -> impl Iterator<Item = (AgentId, &Agent)> {
        self.all.iter().map(|(id, agent)| (*id, agent))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (AgentId, &mut Agent)> {
        self.all.iter_mut().map(|(id, agent)| (*id, agent))
    }

    pub fn get(&self, id: AgentId) -> Option<&Agent> {
        self.all.get(&id)
    }

    pub fn get_mut(&mut self, id: AgentId) -> Option<&mut Agent> {
        self.all.get_mut(&id)
    }

    pub fn find(&self, context: &ContextId) -> Option<AgentId> {
        self.iter().find(|(_, agent)| agent.context == *context).map(|(id, _)| id)
    }

    /// The context's agent, with its id and whether it is new. `start` is set as a session starts.
    pub fn enter(
        &mut self,
        context: &ContextId,
        toolchain: ToolchainId,
        start: Option<&Start>,
    ) -> (AgentId, bool, &mut Agent) {
        if let Some(Start::Compact { previous_session: Some(previous) }) = start {
            for agent in self.all.values_mut() {
                let sessions = [Some(&mut agent.context.session), agent.parent_session.as_mut()];
                sessions
                    .into_iter()
                    .flatten()
                    .filter(|session| *session == previous)
                    .for_each(|session| session.clone_from(&context.session));
            }
        }
        let goes_on = matches!(start, Some(Start::Resume | Start::Compact { .. }));
        let is_over = |agent: &Agent| start == Some(&Start::Clear) || (agent.ended && !goes_on);
        self.all.retain(|_, agent| agent.context != *context || !is_over(agent));
        let known = self.find(context);
        let id = known.unwrap_or_else(|| {
            self.last_id += 1;
            self.last_id
        });
        let agent = self.all.entry(id).or_insert_with(|| Agent::new(context.clone(), toolchain));
        (agent.ended, agent.last_seen) = (false, SystemTime::now());
        match start {
            Some(Start::Compact { .. }) => agent.forget_what_was_told(),
            Some(Start::Child { parent_session }) => {
                agent.parent_session = Some(parent_session.clone())
            }
            _ => {}
        }
        (id, known.is_none(), agent)
    }

    /// A session answers for its subagents too; a subagent only for itself.
    pub fn family(&self, id: AgentId) -> Vec<AgentId> {
        let Some(ContextId { session, agent: None }) = self.get(id).map(|agent| &agent.context)
        else {
            return vec![id];
        };
        let related = |agent: &Agent| {
            agent.context.session == *session || agent.parent_session.as_ref() == Some(session)
        };
        self.iter().filter(|(_, agent)| related(agent)).map(|(id, _)| id).collect()
    }

    /// An error that is gone is forgotten, so that its return is news.
    pub fn forget(&mut self, gone: &[Tracked], are_fixed: bool) {
        for agent in self.all.values_mut() {
            for tracked in gone {
                agent.stopped_for.remove(&tracked.id);
                let was_told =
                    matches!(agent.told.remove(&tracked.id), Some(Told::Listed | Told::Counted));
                agent.fixed += usize::from(are_fixed && was_told && tracked.finding.is_error());
            }
        }
    }

    pub fn forget_stale(&mut self) {
        self.all.retain(|_, agent| agent.last_seen.elapsed().unwrap_or_default() < LIFETIME);
        while self.all.len() > MOST_AGENTS {
            let stalest = self
                .iter()
                .min_by_key(|(_, agent)| (!agent.ended, agent.last_seen))
                .map(|(id, _)| id);
            self.all.retain(|id, _| Some(*id) != stalest);
        }
    }
}
