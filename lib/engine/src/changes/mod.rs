//! The recent history of the workspace, as steps from one state to the next. Each has one author.
//!
//! A command that merges, stashes or checks out is several steps: git brings a commit as it
//! stands, and the author then makes of it what is on disk. So an error that the commit has is
//! git's, and one that only the combination has is the author's.

mod handwriting;
mod span;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use handwriting::{Handwriting, line_key};
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use serde::{Deserialize, Serialize};
pub use span::Span;

use crate::ids::{AgentId, CheckerId, StateId, StretchId, TurnId};
use crate::input::{ChangeSet, FileChange, Reach, RenamedWord};

/// Kept even when nothing needs them, for checkers that speak late or are started late.
const SPARE_STEPS: usize = 32;
/// Past this many, neighbours by one author are joined.
const JOINED_FROM: usize = 256;
/// Past this many even so, the oldest are dropped, and their authors told.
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
}

/// Who made a step, and when in their work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub author: Author,
    pub stretch: StretchId,
    pub turn: TurnId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// The state that it leads to.
    state: StateId,
    signature: Signature,
    /// Sorted.
    files: Vec<FileChange>,
    reach: BTreeMap<CheckerId, Reach>,
    renames: Vec<RenamedWord>,
    /// See [`crate::input::ToolCall::adds`].
    added: BTreeSet<AbsPath>,
    unrelated: BTreeMap<AbsPath, BTreeSet<AbsPath>>,
    /// The last step by another author in one of the same files. This one may have undone it.
    overwrites: Option<StateId>,
    /// Its stretch goes on after another's step, as the rest of a merge does after git's.
    resumes_stretch: bool,
}

impl Step {
    fn file(&self, path: &AbsPath) -> Option<&FileChange> {
        let at = self.files.binary_search_by(|file| file.path.cmp(path)).ok()?;
        Some(&self.files[at])
    }

    fn absorb(&mut self, earlier: Self) {
        let mut files: BTreeMap<_, _> =
            self.files.drain(..).map(|file| (file.path.clone(), file)).collect();
        for file in earlier.files {
            let new = files.get(&file.path).map_or(file.new, |later| later.new);
            let gave_lines =
                file.gave_lines || files.get(&file.path).is_some_and(|it| it.gave_lines);
            files.insert(file.path.clone(), FileChange { new, gave_lines, ..file });
        }
        self.files = files.into_values().collect();
        for (checker, reach) in earlier.reach {
            let known = self.reach.entry(checker).or_insert(reach);
            *known = reach.max(*known);
        }
        self.renames.splice(..0, earlier.renames);
        self.unrelated.clear();
        self.overwrites = self.overwrites.max(earlier.overwrites);
    }
}

/// Which steps one checker can notice.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Viewpoint {
    pub checker: CheckerId,
    /// Steps up to here were studied without it.
    pub enlisted_at: StateId,
    /// What those steps are taken to reach.
    pub earlier_reach: Reach,
}

impl Viewpoint {
    fn reach_of(&self, step: &Step) -> Option<Reach> {
        let earlier = (step.state <= self.enlisted_at).then_some(self.earlier_reach);
        step.reach.get(&self.checker).copied().or(earlier)
    }
}

/// What became of one change.
pub struct Recorded {
    pub first: StateId,
    /// How many files git brought.
    pub brought: usize,
    /// Not all of it is git's.
    pub has_own_step: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    steps: VecDeque<Step>,
    /// The oldest state that can still be shown to a checker.
    floor: StateId,
    /// For each checker, the last step below the floor that it could notice.
    forgotten: BTreeMap<CheckerId, StateId>,
    now: StateId,
    handwriting: Handwriting,
}

impl Changes {
    pub fn now(&self) -> StateId {
        self.now
    }

    pub fn floor(&self) -> StateId {
        self.floor
    }

    pub fn handwriting(&self) -> &Handwriting {
        &self.handwriting
    }

    pub fn record(
        &mut self,
        signature: Signature,
        change: &ChangeSet,
        added: &BTreeSet<AbsPath>,
    ) -> Recorded {
        let first = StateId(self.now.0 + 1);
        let completes = self.completes(signature.stretch, change);
        // Each file's version so far, and on disk.
        let in_commits = change.commit_diffs.iter().flat_map(|commit_diff| &commit_diff.files);
        let mut files: BTreeMap<_, _> = in_commits
            .map(|file| FileChange::new(file.path.clone(), file.new, file.new))
            .chain(change.files.iter().cloned())
            .map(|file| (file.path.clone(), file))
            .collect();
        let mut brought = 0;
        for commit_diff in &change.commit_diffs {
            let then: BTreeMap<_, _> =
                commit_diff.files.iter().map(|it| (&it.path, it.old)).collect();
            let mut moved = Vec::new();
            for file in files.values_mut() {
                let version = then.get(&file.path).copied().unwrap_or(file.new);
                if version != file.old {
                    moved.push(FileChange { new: version, ..file.clone() });
                    (file.old, file.is_guessed) = (version, false);
                }
            }
            if !moved.is_empty() {
                let author = if commit_diff.is_own { signature.author } else { Author::Git };
                brought = brought.max(if commit_diff.is_own { 0 } else { moved.len() });
                let step = self.push(Signature { author, ..signature }, moved, change, added);
                // They lead to the disk, and a commit that the author has left does not.
                step.renames.retain(|_| !commit_diff.is_own);
            }
        }
        for given in change.commit_diffs.last().iter().flat_map(|last| &last.files) {
            files.get_mut(&given.path).into_iter().for_each(|it| it.gave_lines |= given.gave_lines);
        }
        let differs = |file: &FileChange| file.old != file.new || file.new == Version::Unknown;
        let rest: Vec<_> = files.into_values().filter(differs).collect();
        let is_irreversible = change.impacts.values().any(|it| it.reach == Reach::Irreversible);
        if !rest.is_empty() || is_irreversible || self.now < first {
            self.push(signature, rest, change, added);
        }
        self.handwriting.learn(signature.author, change, self.now, completes);
        let has_own_step = self.after(first.previous()).any(|it| it.signature == signature);
        Recorded { first, brought, has_own_step }
    }

    /// Whether the change fills a file that the same stretch has left empty.
    fn completes(&self, stretch: StretchId, change: &ChangeSet) -> bool {
        let mut earlier = self.steps.iter().filter(|step| step.signature.stretch == stretch);
        let filled = || change.files.iter().filter(|file| file.old.is_blank());
        earlier.any(|step| filled().any(|file| step.file(&file.path).is_some()))
    }

    fn push(
        &mut self,
        signature: Signature,
        mut files: Vec<FileChange>,
        change: &ChangeSet,
        added: &BTreeSet<AbsPath>,
    ) -> &mut Step {
        // What a deleted or emptied file held may come to another with any later step.
        files.iter_mut().for_each(|it| it.gave_lines |= it.new.is_blank() && !it.old.is_blank());
        let is_overwritten = |earlier: &&Step| {
            earlier.signature.author != signature.author
                && files.iter().any(|file| earlier.file(&file.path).is_some())
        };
        let overwrites = self.steps.iter().rev().find(is_overwritten).map(|step| step.state);
        let resumes_stretch = signature.author != Author::Git
            && self.steps.back().is_some_and(|last| last.signature.author != signature.author)
            && self.last_step_of(signature.stretch).is_some();
        self.now.0 += 1;
        self.steps.push_back_mut(Step {
            state: self.now,
            signature,
            files,
            reach: change.impacts.iter().map(|(id, impact)| (*id, impact.reach)).collect(),
            renames: change.renames.clone(),
            added: added.clone(),
            unrelated: change.unrelated.clone(),
            overwrites,
            resumes_stretch,
        })
    }

    fn after(&self, state: StateId) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.range(self.steps.partition_point(|step| step.state <= state)..)
    }

    fn until(&self, state: StateId) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.range(..self.steps.partition_point(|step| step.state <= state))
    }

    /// The steps after `from` and up to `to` that may bear on a subject.
    pub fn span(&self, from: StateId, to: StateId, view: Viewpoint, subject: &AbsPath) -> Span<'_> {
        Span::new(self, from, to, view, subject)
    }

    /// The state after the last forgotten step that the checker could notice.
    fn forgotten_by(&self, view: Viewpoint) -> StateId {
        let forgotten = self.forgotten.get(&view.checker).copied().unwrap_or_default();
        forgotten.max(self.floor.min(view.enlisted_at))
    }

    /// The last step by one of these agents that may have outdated any of a checker's answers.
    pub fn last_sweeping_step(
        &self,
        view: Viewpoint,
        is_wanted: impl Fn(AgentId) -> bool,
    ) -> Option<StateId> {
        let theirs = |step: &Step| step.signature.author.agent().is_some_and(&is_wanted);
        let sweeps = |step: &Step| view.reach_of(step) >= Some(Reach::Everything);
        self.steps.iter().rev().find(|step| theirs(step) && sweeps(step)).map(|step| step.state)
    }

    pub fn last_step_of(&self, stretch: StretchId) -> Option<StateId> {
        self.steps.iter().rev().find(|step| step.signature.stretch == stretch).map(|it| it.state)
    }

    /// Whether git may have changed anything after the one state and up to the other.
    pub fn has_git_between(&self, from: StateId, to: StateId) -> bool {
        let mut steps = self.after(from).take_while(|step| step.state <= to);
        from < to.min(self.floor) || steps.any(|step| step.signature.author == Author::Git)
    }

    /// The files that lines may have moved to in this stretch, each with the state that has them.
    pub fn receivers(&self, stretch: StretchId) -> impl Iterator<Item = (&AbsPath, StateId)> {
        let steps = self.steps.iter().filter(move |step| step.signature.stretch == stretch);
        let giving = steps.filter(|step| step.files.iter().any(|file| file.gave_lines));
        giving.flat_map(|step| step.files.iter().map(|file| (&file.path, step.state)))
    }

    /// Each file that has changed since, as it was in that state.
    pub fn versions_in(&self, state: StateId) -> Vec<(AbsPath, Version)> {
        let files = self.after(state).rev().flat_map(|step| &step.files);
        let oldest: BTreeMap<_, _> = files.map(|file| (&file.path, file.old)).collect();
        oldest.into_iter().map(|(path, version)| (path.clone(), version)).collect()
    }

    /// `None` if it has not changed since.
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
            let recent = self.steps.split_off(self.steps.len() - SPARE_STEPS);
            for mut step in std::mem::take(&mut self.steps) {
                let author = step.signature.author;
                if let Some(earlier) = self.steps.pop_back_if(|it| it.signature.author == author) {
                    step.absorb(earlier);
                }
                self.steps.push_back(step);
            }
            self.steps.extend(recent);
        }
        let surplus = self.steps.len().saturating_sub(MOST_STEPS);
        (0..surplus).filter_map(|_| self.drop_oldest()?.agent()).collect()
    }

    pub fn forget_all(&mut self) {
        while self.drop_oldest().is_some() {}
    }

    pub fn forget_agents(&mut self, is_here: impl Fn(AgentId) -> bool) {
        self.handwriting.retain(is_here);
    }

    fn drop_oldest(&mut self) -> Option<Author> {
        let step = self.steps.pop_front()?;
        self.floor = step.state;
        self.forgotten.extend(step.reach.keys().map(|checker| (*checker, step.state)));
        Some(step.signature.author)
    }
}

#[cfg(test)]
mod tests;
