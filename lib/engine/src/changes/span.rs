//! The steps between two states, as far as they bear on one subject.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;

use super::{Author, Changes, Signature, Step, Viewpoint};
use crate::ids::{AgentId, CheckerId, StateId, StretchId};
use crate::input::{FileChange, Reach, RenamedWord};

pub struct Span<'a> {
    from: StateId,
    /// It begins with steps that are forgotten. Those count as an outsider's.
    has_forgotten: bool,
    steps: Vec<&'a Step>,
    changes: &'a Changes,
    checker: CheckerId,
}

impl<'a> Span<'a> {
    pub(super) fn new(
        changes: &'a Changes,
        from: StateId,
        to: StateId,
        view: Viewpoint,
        subject: &AbsPath,
    ) -> Self {
        let bears = |step: &&Step| match view.reach_of(step) {
            Some(Reach::ChangedFiles) => step.file(subject).is_some(),
            reach => reach.is_some(),
        };
        let steps = changes.after(from).take_while(|step| step.state <= to).filter(bears).collect();
        let has_forgotten = from < changes.forgotten_by(view);
        Self { from, has_forgotten, steps, changes, checker: view.checker }
    }

    pub fn start(&self) -> StateId {
        self.from
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && !self.has_forgotten
    }

    /// The states at which the author changes, the latest first.
    pub fn boundaries(&self) -> impl Iterator<Item = StateId> {
        let authors = self.steps.iter().map(|step| Some(step.signature.author));
        let before: Vec<_> =
            [self.has_forgotten.then_some(Author::Outsider)].into_iter().chain(authors).collect();
        let steps = self.steps.iter().zip(before).rev();
        let handovers =
            steps.filter(|(step, before)| before.is_some_and(|it| it != step.signature.author));
        handovers.map(|(step, _)| step.state.previous())
    }

    /// The states that git went on to take away, and that may hold findings of `authors`' making.
    pub fn departures(&self, is_wanted: impl Fn(Author) -> bool) -> impl Iterator<Item = StateId> {
        let first = self.steps.iter().find(|step| is_wanted(step.signature.author));
        let since = match self.has_forgotten && is_wanted(Author::Outsider) {
            true => Some(self.from),
            false => first.map(|step| step.state),
        };
        let is_git = |step: &Step| step.signature.author == Author::Git;
        let takes_its_own = is_wanted(Author::Git);
        let follows_git = move |at: usize| at > 0 && is_git(self.steps[at - 1]);
        let steps = self.steps.iter().enumerate().rev();
        let by_git =
            steps.filter(move |(at, step)| is_git(step) && (takes_its_own || !follows_git(*at)));
        by_git
            .map(|(_, it)| it.state.previous())
            .filter(move |it| since.is_some_and(|since| *it >= since))
    }

    /// The states after each combination that a later step may have undone. What a combination
    /// has mended is the work of others, so its return is news even to the same author.
    pub fn reworked_combinations(&self) -> impl Iterator<Item = StateId> {
        let is_reworked = |(at, step): &(usize, &&Step)| {
            let later = self.steps[at + 1..].iter().flat_map(|later| &later.files);
            step.resumes_stretch && later.into_iter().any(|file| step.file(&file.path).is_some())
        };
        self.steps.iter().enumerate().rev().filter(is_reworked).map(|(_, step)| step.state)
    }

    /// Whether one author may have undone what another did.
    pub fn is_contested(&self) -> bool {
        self.steps.iter().any(|step| step.overwrites > Some(self.from))
    }

    /// The state before such an author first had a hand in it.
    pub fn before(&self, is_such: impl Fn(Author) -> bool) -> Option<StateId> {
        let first = self.steps.iter().find(|step| is_such(step.signature.author))?;
        Some(first.state.previous())
    }

    /// `None` if it has several.
    pub fn sole_author(&self) -> Option<Author> {
        let last = self.last().map_or(Author::Outsider, |last| last.author);
        self.boundaries().next().is_none().then_some(last)
    }

    pub fn authors(&self) -> impl DoubleEndedIterator<Item = Author> {
        let forgotten = self.has_forgotten.then_some(Author::Outsider);
        forgotten.into_iter().chain(self.steps.iter().map(|step| step.signature.author))
    }

    pub fn last_agent(&self) -> Option<AgentId> {
        self.authors().rev().find_map(Author::agent)
    }

    pub fn last(&self) -> Option<Signature> {
        self.steps.last().map(|step| step.signature)
    }

    /// Who may have carried a finding to or from the file, the latest first. One that git has
    /// moved may show only in the rest of the merge.
    pub fn carriers(&self, file: &AbsPath) -> impl Iterator<Item = Signature> {
        let steps = self.steps.iter().copied().rev().chain(self.prelude());
        steps.filter(|step| step.file(file).is_some()).map(|step| step.signature)
    }

    pub fn carrying_stretches(&self, file: &AbsPath) -> BTreeSet<StretchId> {
        self.carriers(file).map(|by| by.stretch).collect()
    }

    /// Git's steps just before it, in the command that it goes on with. The latest is first.
    fn prelude(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        let gits = self.steps.first().map(|it| Signature { author: Author::Git, ..it.signature });
        self.changes.until(self.from).rev().take_while(move |step| Some(step.signature) == gits)
    }

    /// The state in which the last of its stretches left the disk.
    pub fn finish(&self) -> StateId {
        self.last().and_then(|by| self.changes.last_step_of(by.stretch)).unwrap_or(self.from)
    }

    /// Who last changed the file. One that only git's commit had is no work of the merger's.
    pub fn last_editor(&self, file: &AbsPath) -> Option<Signature> {
        let editors = || self.edits(file).map(|(by, _)| by);
        let gits = || Some(Signature { author: Author::Git, ..editors().next()? });
        editors().find(|by| !self.passes_through(file, by.stretch)).or_else(gits)
    }

    /// Whether its last change to the file is in a command that neither found nor left it there.
    pub fn is_passing(&self, file: &AbsPath) -> bool {
        self.edits(file).next().is_some_and(|(by, _)| self.passes_through(file, by.stretch))
    }

    fn passes_through(&self, file: &AbsPath, stretch: StretchId) -> bool {
        let steps = self.changes.steps.iter().filter(|step| step.signature.stretch == stretch);
        let mut edits = steps.filter_map(|step| Some((step.signature.author, step.file(file)?)));
        edits.next().is_some_and(|(by, first)| by == Author::Git && first.old.is_blank())
            && edits.next_back().is_some_and(|(_, last)| last.new.is_blank())
    }

    pub fn stretches(&self) -> BTreeSet<StretchId> {
        self.steps.iter().map(|step| step.signature.stretch).collect()
    }

    /// The changes to the file itself, the latest first.
    pub fn edits(&self, file: &AbsPath) -> impl Iterator<Item = (Signature, &FileChange)> {
        self.steps.iter().rev().filter_map(|step| Some((step.signature, step.file(file)?)))
    }

    pub fn edits_only(&self, file: &AbsPath) -> bool {
        let is_it = |step: &&Step| matches!(&step.files[..], [only] if only.path == *file);
        !self.has_forgotten && self.steps.iter().all(is_it)
    }

    /// Whether the file has lost lines that have gone to another, or may yet. `None` is any file.
    pub fn has_given(&self, file: Option<&AbsPath>) -> bool {
        match file {
            Some(file) => self.edits(file).any(|(_, edit)| edit.gave_lines),
            None => self.steps.iter().flat_map(|step| &step.files).any(|edit| edit.gave_lines),
        }
    }

    /// The state that the last change to the file led to.
    pub fn last_edited(&self, file: &AbsPath) -> Option<StateId> {
        self.steps.iter().rev().find(|step| step.file(file).is_some()).map(|step| step.state)
    }

    pub fn created(&self, file: &AbsPath) -> bool {
        self.edits(file).any(|(_, edit)| edit.old == Version::Absent)
    }

    /// Whether it was written when it was missing or empty.
    pub fn refilled(&self, file: &AbsPath) -> bool {
        self.edits(file).any(|(_, edit)| edit.old.is_blank())
    }

    /// Whether the file was deleted or emptied, if only for a while.
    pub fn cleared(&self, file: &AbsPath) -> bool {
        self.edits(file).any(|(_, edit)| edit.new.is_blank())
    }

    /// Whether the file ends up empty.
    pub fn emptied(&self, file: &AbsPath) -> bool {
        let outcome = self.edits(file).next().map(|(_, edit)| edit.new);
        matches!(outcome, Some(Version::Stored(blob)) if blob.length == 0)
    }

    /// Only its last step.
    pub fn into_last(mut self) -> Self {
        self.steps.drain(..self.steps.len().saturating_sub(1));
        self
    }

    /// Whether a tool said outright that it made the file anew.
    pub fn added(&self, file: &AbsPath) -> bool {
        self.steps.iter().any(|step| step.added.contains(file))
    }

    pub fn has_guess(&self) -> bool {
        self.steps.iter().any(|step| step.files.iter().any(|file| file.is_guessed))
    }

    /// The author of the last step that cannot be undone for the checker.
    pub fn irreversible(&self) -> Option<Author> {
        let is_it = |step: &&&Step| step.reach.get(&self.checker) == Some(&Reach::Irreversible);
        self.steps.iter().rev().find(is_it).map(|step| step.signature.author)
    }

    /// The oldest first.
    pub fn renames(&self) -> impl Iterator<Item = &RenamedWord> {
        self.steps.iter().flat_map(|step| &step.renames)
    }

    /// Whether the study of a change to `changed` found that `file` cannot depend on it.
    pub fn are_unrelated(&self, changed: &AbsPath, file: &AbsPath) -> bool {
        let mut studies = self.steps.iter().rev().filter_map(|step| step.unrelated.get(changed));
        studies.next().is_some_and(|unrelated| unrelated.contains(file))
    }
}
