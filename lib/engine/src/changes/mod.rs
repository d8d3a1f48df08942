//! The recent history of the workspace, as steps from one state to the next. A step has one author.
//!
//! A command that merges, stashes or checks out is several steps. Git brings a commit as it stands,
//! and the command's author then makes of that commit what is on disk. So an error that the commit
//! has is git's, and an error that only the combination has is the author's.

mod line_blame;
mod span;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use line_blame::{LineBlame, line_key};
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use serde::{Deserialize, Serialize};
pub use span::Span;

use crate::ids::{AgentId, CheckerId, OperationId, StateId, TurnId};
use crate::input::{ChangeSet, CommitDiff, FileChange, Reach, RenamedWord};

/// This many steps are kept even when nothing needs them, for a checker that is started late.
const SPARE_STEPS: usize = 32;
/// Past this many steps, neighbours by one author are joined.
const JOINED_FROM: usize = 256;
/// Past this many steps even so, the oldest are dropped, and their authors are told.
pub const MOST_STEPS: usize = 4_096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Author {
    /// The text stood in a commit or stash.
    Git,
    /// A person, or a program that no agent accounts for.
    Outsider,
    Agent(AgentId),
}

impl Author {
    pub fn agent(self) -> Option<AgentId> {
        if let Self::Agent(agent) = self { Some(agent) } else { None }
    }

    pub fn is_agent(self) -> bool {
        self.agent().is_some()
    }
}

/// Who made a step, and in which operation and turn. Git's steps have those of whoever ran git.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authorship {
    pub author: Author,
    pub operation: OperationId,
    pub turn: TurnId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// The state that the step leads to.
    state: StateId,
    by: Authorship,
    /// Sorted by path.
    files: Vec<FileChange>,
    reach: BTreeMap<CheckerId, Reach>,
    renames: Vec<RenamedWord>,
    /// For an outsider's step, the names whose declarations it changed. [`LineBlame`] has the agents'.
    names: BTreeSet<String>,
    /// See [`crate::input::ToolCall::adds`].
    added: BTreeSet<AbsPath>,
    /// See [`ChangeSet::unrelated`].
    unrelated: BTreeMap<AbsPath, BTreeSet<AbsPath>>,
    /// The last step by another author in one of the same files, which this step may have undone.
    overwrites: Option<StateId>,
    /// Its operation goes on after another author's step, as the rest of a merge does after git's.
    resumes_operation: bool,
}

impl Step {
    fn file(&self, path: &AbsPath) -> Option<&FileChange> {
        let index = self.files.binary_search_by(|file| file.path.cmp(path)).ok()?;
        Some(&self.files[index])
    }

    fn changes(&self, path: &AbsPath) -> bool {
        self.file(path).is_some()
    }

    fn is_by_git(&self) -> bool {
        self.by.author == Author::Git
    }

    /// Becomes the one step that does what `earlier` and this step did.
    fn absorb(&mut self, earlier: Self) {
        let mut files: BTreeMap<_, _> =
            self.files.drain(..).map(|file| (file.path.clone(), file)).collect();
        for mut file in earlier.files {
            if let Some(later) = files.get(&file.path) {
                file.new = later.new;
                file.gave_lines |= later.gave_lines;
            }
            files.insert(file.path.clone(), file);
        }
        self.files = files.into_values().collect();
        for (checker, reach) in earlier.reach {
            let known = self.reach.entry(checker).or_insert(reach);
            *known = reach.max(*known);
        }
        self.renames.splice(..0, earlier.renames);
        self.names.extend(earlier.names);
        self.unrelated.clear();
        self.overwrites = self.overwrites.max(earlier.overwrites);
    }
}

/// Says which steps one checker can notice.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StepFilter {
    pub checker: CheckerId,
    /// The steps up to this state were analysed before the checker was known.
    pub added_at: StateId,
    /// What those steps are taken to reach.
    pub earlier_reach: Reach,
}

impl StepFilter {
    fn reach_of(&self, step: &Step) -> Option<Reach> {
        match step.reach.get(&self.checker) {
            Some(reach) => Some(*reach),
            None if step.state <= self.added_at => Some(self.earlier_reach),
            None => None,
        }
    }
}

/// What became of one change.
pub struct Recorded {
    /// The state that its first step leads to.
    pub first: StateId,
    /// How many files git brought.
    pub brought: usize,
    /// Not all of the change is git's.
    pub has_own_step: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    steps: VecDeque<Step>,
    /// The oldest state that can still be shown to a checker.
    floor: StateId,
    /// For each checker, the last step below the floor that the checker could notice.
    forgotten: BTreeMap<CheckerId, StateId>,
    now: StateId,
    line_blame: LineBlame,
}

impl Changes {
    pub fn now(&self) -> StateId {
        self.now
    }

    pub fn floor(&self) -> StateId {
        self.floor
    }

    pub fn line_blame(&self) -> &LineBlame {
        &self.line_blame
    }

    /// Adds a step for each commit that played a part in the change, and one for the rest.
    pub fn record(
        &mut self,
        by: Authorship,
        change: &ChangeSet,
        added: &BTreeSet<AbsPath>,
    ) -> Recorded {
        let first = self.now.next();
        let completes = self.completes(by.operation, change);
        // For each file, `old` is its version after the steps so far, and `new` the disk's.
        let mut files = BTreeMap::new();
        for file in change.commit_diffs.iter().flat_map(|commit| &commit.files) {
            files.insert(file.path.clone(), FileChange::new(file.path.clone(), file.new, file.new));
        }
        for file in &change.files {
            files.insert(file.path.clone(), file.clone());
        }

        let mut brought = 0;
        for commit in &change.commit_diffs {
            let moved = move_to(commit, &mut files);
            if moved.is_empty() {
                continue;
            }
            if commit.is_own {
                // The renames lead to the disk, and not to a commit that the author has left.
                self.push(by, moved, change, added).renames.clear();
            } else {
                brought = brought.max(moved.len());
                self.push(Authorship { author: Author::Git, ..by }, moved, change, added);
            }
        }
        if let Some(last) = change.commit_diffs.last() {
            for in_commit in last.files.iter().filter(|file| file.gave_lines) {
                files.entry(in_commit.path.clone()).and_modify(|file| file.gave_lines = true);
            }
        }

        let differs = |file: &FileChange| file.old != file.new || file.new == Version::Unknown;
        let rest: Vec<_> = files.into_values().filter(differs).collect();
        let is_irreversible =
            change.impacts.values().any(|impact| impact.reach == Reach::Irreversible);
        if !rest.is_empty() || is_irreversible || self.now < first {
            self.push(by, rest, change, added);
        }
        self.line_blame.learn(by.author, change, self.now, completes);
        let has_own_step = self.after(first.previous()).any(|step| step.by == by);
        Recorded { first, brought, has_own_step }
    }

    /// Whether the change fills a file that the same operation has left empty.
    fn completes(&self, operation: OperationId, change: &ChangeSet) -> bool {
        let filled = Vec::from_iter(change.files.iter().filter(|file| file.old.is_blank()));
        self.steps_of(operation).any(|step| filled.iter().any(|file| step.changes(&file.path)))
    }

    fn push(
        &mut self,
        by: Authorship,
        mut files: Vec<FileChange>,
        change: &ChangeSet,
        added: &BTreeSet<AbsPath>,
    ) -> &mut Step {
        for file in &mut files {
            // What a deleted or emptied file held may come to another file with any later step.
            file.gave_lines |= file.new.is_blank() && !file.old.is_blank();
        }
        let is_overwritten = |earlier: &&Step| {
            earlier.by.author != by.author && files.iter().any(|file| earlier.changes(&file.path))
        };
        let overwrites = self.steps.iter().rfind(is_overwritten).map(|step| step.state);
        let resumes_operation = by.author != Author::Git
            && self.steps.back().is_some_and(|last| last.by.author != by.author)
            && self.last_step_of(by.operation).is_some();
        self.now = self.now.next();
        self.steps.push_back_mut(Step {
            state: self.now,
            by,
            files,
            reach: change.impacts.iter().map(|(id, impact)| (*id, impact.reach)).collect(),
            renames: change.renames.clone(),
            names: if by.author == Author::Outsider {
                change.names.clone()
            } else {
                BTreeSet::new()
            },
            added: added.clone(),
            unrelated: change.unrelated.clone(),
            overwrites,
            resumes_operation,
        })
    }

    fn after(&self, state: StateId) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.range(self.steps.partition_point(|step| step.state <= state)..)
    }

    fn until(&self, state: StateId) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.range(..self.steps.partition_point(|step| step.state <= state))
    }

    fn steps_of(&self, operation: OperationId) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(move |step| step.by.operation == operation)
    }

    /// The steps after `from` and up to `to` that may bear on a subject.
    pub fn span(
        &self,
        from: StateId,
        to: StateId,
        filter: StepFilter,
        subject: &AbsPath,
    ) -> Span<'_> {
        Span::new(self, from, to, filter, subject)
    }

    /// The state after the last forgotten step that the checker could notice.
    fn forgotten_by(&self, filter: StepFilter) -> StateId {
        let forgotten = self.forgotten.get(&filter.checker).copied().unwrap_or_default();
        forgotten.max(self.floor.min(filter.added_at))
    }

    /// The last step by one of these agents that may have outdated any of a checker's answers.
    pub fn last_sweeping_step(
        &self,
        filter: StepFilter,
        is_wanted: impl Fn(AgentId) -> bool,
    ) -> Option<StateId> {
        let is_sweeping = |step: &&Step| {
            step.by.author.agent().is_some_and(&is_wanted)
                && filter.reach_of(step) >= Some(Reach::Everything)
        };
        self.steps.iter().rfind(is_sweeping).map(|step| step.state)
    }

    pub fn last_step_of(&self, operation: OperationId) -> Option<StateId> {
        self.steps_of(operation).next_back().map(|step| step.state)
    }

    /// Whether git may have changed anything after `from` and up to `to`.
    pub fn has_git_between(&self, from: StateId, to: StateId) -> bool {
        let mut steps = self.after(from).take_while(|step| step.state <= to);
        from < to.min(self.floor) || steps.any(Step::is_by_git)
    }

    /// The files that lines may have moved to in this operation, each with the state that has them.
    pub fn receivers(&self, operation: OperationId) -> impl Iterator<Item = (&AbsPath, StateId)> {
        let giving =
            self.steps_of(operation).filter(|step| step.files.iter().any(|file| file.gave_lines));
        giving.flat_map(|step| step.files.iter().map(|file| (&file.path, step.state)))
    }

    /// Each file that has changed since this state, as the file was then.
    pub fn versions_in(&self, state: StateId) -> Vec<(AbsPath, Version)> {
        let mut oldest = BTreeMap::new();
        for file in self.after(state).flat_map(|step| &step.files) {
            oldest.entry(&file.path).or_insert(file.old);
        }
        oldest.into_iter().map(|(path, version)| (path.clone(), version)).collect()
    }

    /// `None` if the file has not changed since this state.
    pub fn version_in(&self, state: StateId, file: &AbsPath) -> Option<Version> {
        self.after(state).find_map(|step| step.file(file)).map(|file| file.old)
    }

    /// Drops the steps that lead up to `needed`, and keeps the rest few. Gives the agents whose
    /// steps had to go although they were needed.
    pub fn trim(&mut self, needed: StateId, may_join: bool) -> BTreeSet<AgentId> {
        while self.steps.len() > SPARE_STEPS && self.steps[0].state <= needed {
            self.drop_oldest();
        }
        if may_join && self.steps.len() > JOINED_FROM {
            self.join_neighbours();
        }
        let mut losers = BTreeSet::new();
        while self.steps.len() > MOST_STEPS {
            losers.extend(self.steps[0].by.author.agent());
            self.drop_oldest();
        }
        losers
    }

    fn join_neighbours(&mut self) {
        let recent = self.steps.split_off(self.steps.len() - SPARE_STEPS);
        for mut step in std::mem::take(&mut self.steps) {
            let author = step.by.author;
            if let Some(earlier) = self.steps.pop_back_if(|last| last.by.author == author) {
                step.absorb(earlier);
            }
            self.steps.push_back(step);
        }
        self.steps.extend(recent);
    }

    pub fn forget_all(&mut self) {
        while !self.steps.is_empty() {
            self.drop_oldest();
        }
    }

    pub fn forget_agents(&mut self, is_here: impl Fn(AgentId) -> bool) {
        self.line_blame.retain(is_here);
    }

    fn drop_oldest(&mut self) {
        let Some(step) = self.steps.pop_front() else { return };
        self.floor = step.state;
        self.forgotten.extend(step.reach.keys().map(|checker| (*checker, step.state)));
    }
}

/// Takes each file from its version so far to the commit's. Gives the changes that this makes.
fn move_to(commit: &CommitDiff, files: &mut BTreeMap<AbsPath, FileChange>) -> Vec<FileChange> {
    let in_commit: BTreeMap<_, _> =
        commit.files.iter().map(|file| (&file.path, file.old)).collect();
    let mut moved = Vec::new();
    for file in files.values_mut() {
        let version = in_commit.get(&file.path).copied().unwrap_or(file.new);
        if version != file.old {
            moved.push(FileChange { new: version, ..file.clone() });
            file.old = version;
            file.is_guessed = false;
        }
    }
    moved
}

#[cfg(test)]
mod tests;
