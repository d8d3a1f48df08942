//! The steps between two states, as far as they bear on one subject.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;

use super::{Author, Authorship, Changes, Step, StepFilter};
use crate::ids::{AgentId, CheckerId, OperationId, StateId};
use crate::input::{FileChange, Reach, RenamedWord};

pub struct Span<'a> {
    from: StateId,
    /// The span begins with steps that are forgotten. Those count as an outsider's.
    has_forgotten: bool,
    steps: Vec<&'a Step>,
    changes: &'a Changes,
    checker: CheckerId,
}

/// The span as a whole.
impl<'a> Span<'a> {
    pub(super) fn new(
        changes: &'a Changes,
        from: StateId,
        to: StateId,
        filter: StepFilter,
        subject: &AbsPath,
    ) -> Self {
        let bears = |step: &&Step| match filter.reach_of(step) {
            Some(Reach::ChangedFiles) => step.changes(subject),
            reach => reach.is_some(),
        };
        let steps = changes.after(from).take_while(|step| step.state <= to).filter(bears).collect();
        let has_forgotten = from < changes.forgotten_by(filter);
        Self { from, has_forgotten, steps, changes, checker: filter.checker }
    }

    /// Keeps only the last step.
    pub fn into_last(mut self) -> Self {
        self.steps.drain(..self.steps.len().saturating_sub(1));
        self
    }

    pub fn start(&self) -> StateId {
        self.from
    }

    /// The state in which the span's last operation left the disk.
    pub fn finish(&self) -> StateId {
        self.last().and_then(|by| self.changes.last_step_of(by.operation)).unwrap_or(self.from)
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && !self.has_forgotten
    }

    pub fn last(&self) -> Option<Authorship> {
        self.steps.last().map(|step| step.by)
    }

    pub fn operations(&self) -> BTreeSet<OperationId> {
        self.steps.iter().map(|step| step.by.operation).collect()
    }

    pub fn authors(&self) -> impl DoubleEndedIterator<Item = Author> {
        let forgotten = self.has_forgotten.then_some(Author::Outsider);
        forgotten.into_iter().chain(self.steps.iter().map(|step| step.by.author))
    }

    pub fn has_author(&self, wanted: Author) -> bool {
        self.authors().any(|author| author == wanted)
    }

    /// `None` if the span has several authors.
    pub fn sole_author(&self) -> Option<Author> {
        let last = self.last().map_or(Author::Outsider, |last| last.author);
        self.authors().all(|author| author == last).then_some(last)
    }

    pub fn last_agent(&self) -> Option<AgentId> {
        self.authors().rev().find_map(Author::agent)
    }

    /// Whether one author may have undone what another did.
    pub fn is_contested(&self) -> bool {
        self.steps.iter().any(|step| step.overwrites > Some(self.from))
    }

    /// Whether the old text of some file is only a guess.
    pub fn has_guess(&self) -> bool {
        self.steps.iter().flat_map(|step| &step.files).any(|file| file.is_guessed)
    }

    /// The author of the last step that cannot be undone for the checker.
    pub fn irreversible(&self) -> Option<Author> {
        let is_irreversible =
            |step: &&&Step| step.reach.get(&self.checker) == Some(&Reach::Irreversible);
        self.steps.iter().rfind(is_irreversible).map(|step| step.by.author)
    }

    /// The oldest first.
    pub fn renames(&self) -> impl Iterator<Item = &RenamedWord> {
        self.steps.iter().flat_map(|step| &step.renames)
    }

    /// Whether an outsider has changed the declaration of a name, after the given state.
    pub fn has_outsider_changed(&self, name: &str, after: StateId) -> bool {
        self.steps.iter().any(|step| step.state > after && step.names.contains(name))
    }

    /// Whether the analysis of a change to `changed` found that `file` cannot depend on it.
    pub fn are_unrelated(&self, changed: &AbsPath, file: &AbsPath) -> bool {
        let latest = self.steps.iter().rev().find_map(|step| step.unrelated.get(changed));
        latest.is_some_and(|unrelated| unrelated.contains(file))
    }
}

/// The states within the span that may be worth a replay. Each list has the latest first.
impl Span<'_> {
    /// The states at which the author changes.
    pub fn boundaries(&self) -> Vec<StateId> {
        let mut boundaries = Vec::new();
        let mut previous = self.has_forgotten.then_some(Author::Outsider);
        for step in &self.steps {
            if previous.is_some_and(|author| author != step.by.author) {
                boundaries.push(step.state.previous());
            }
            previous = Some(step.by.author);
        }
        boundaries.reverse();
        boundaries
    }

    /// The states that git went on to take away, and that may hold findings of a wanted author.
    pub fn taken_by_git(&self, is_wanted: impl Fn(Author) -> bool) -> Vec<StateId> {
        let since = if self.has_forgotten && is_wanted(Author::Outsider) {
            self.from
        } else if let Some(first) = self.steps.iter().find(|step| is_wanted(step.by.author)) {
            first.state
        } else {
            return Vec::new();
        };
        let mut states = Vec::new();
        for (index, step) in self.steps.iter().enumerate().rev() {
            let follows_git = index > 0 && self.steps[index - 1].is_by_git();
            let before = step.state.previous();
            if step.is_by_git() && (is_wanted(Author::Git) || !follows_git) && before >= since {
                states.push(before);
            }
        }
        states
    }

    /// The states after each merge that a later step may have undone. What a merge has fixed is the
    /// work of others, so its return is news even to the author of the merge.
    pub fn reworked_merges(&self) -> Vec<StateId> {
        let mut states = Vec::new();
        for (index, step) in self.steps.iter().enumerate().rev() {
            let mut later_files = self.steps[index + 1..].iter().flat_map(|later| &later.files);
            if step.resumes_operation && later_files.any(|file| step.changes(&file.path)) {
                states.push(step.state);
            }
        }
        states
    }

    /// The state before the first step of such an author.
    pub fn before_first(&self, is_such: impl Fn(Author) -> bool) -> Option<StateId> {
        let first = self.steps.iter().find(|step| is_such(step.by.author))?;
        Some(first.state.previous())
    }

    /// The state before the last change to the file, unless the span starts with that change.
    pub fn before_last_edit(&self, file: &AbsPath) -> Option<StateId> {
        let last = self.steps.iter().skip(1).rfind(|step| step.changes(file))?;
        Some(last.state.previous())
    }
}

/// What the span did to one file.
impl<'a> Span<'a> {
    /// The changes to the file, the latest first.
    pub fn edits(&self, file: &AbsPath) -> impl Iterator<Item = (Authorship, &FileChange)> {
        self.steps.iter().rev().filter_map(|step| Some((step.by, step.file(file)?)))
    }

    pub fn has_edited(&self, file: &AbsPath) -> bool {
        self.steps.iter().any(|step| step.changes(file))
    }

    pub fn edits_only(&self, file: &AbsPath) -> bool {
        let is_only_file = |step: &&Step| step.files.len() == 1 && step.changes(file);
        !self.has_forgotten && self.steps.iter().all(is_only_file)
    }

    /// The state that the last change to the file led to.
    pub fn last_edited(&self, file: &AbsPath) -> Option<StateId> {
        self.steps.iter().rfind(|step| step.changes(file)).map(|step| step.state)
    }

    /// Who last changed the file. A file that only git's commit had is no work of the merger's.
    pub fn last_editor(&self, file: &AbsPath) -> Option<Authorship> {
        let mut editors = self.edits(file).map(|(by, _)| by).peekable();
        let as_git = Authorship { author: Author::Git, ..*editors.peek()? };
        Some(editors.find(|by| !self.passes_through(file, by.operation)).unwrap_or(as_git))
    }

    /// Whether the last change to the file is in a command that neither found nor left it there.
    pub fn is_passing(&self, file: &AbsPath) -> bool {
        self.edits(file).next().is_some_and(|(by, _)| self.passes_through(file, by.operation))
    }

    fn passes_through(&self, file: &AbsPath, operation: OperationId) -> bool {
        let steps = self.changes.steps_of(operation);
        let mut edits = steps.filter_map(|step| Some((step.is_by_git(), step.file(file)?)));
        edits.next().is_some_and(|(is_by_git, first)| is_by_git && first.old.is_blank())
            && edits.next_back().is_some_and(|(_, last)| last.new.is_blank())
    }

    /// Who may have carried a finding to or from the file, the latest first. A finding that git
    /// has moved may show only in the rest of the merge.
    pub fn carriers(&self, file: &AbsPath) -> impl Iterator<Item = Authorship> {
        let steps = self.steps.iter().copied().rev().chain(self.git_steps_before());
        steps.filter(|step| step.changes(file)).map(|step| step.by)
    }

    pub fn carrying_operations(&self, file: &AbsPath) -> BTreeSet<OperationId> {
        self.carriers(file).map(|by| by.operation).collect()
    }

    /// Git's steps just before the span, in the command that the span goes on with.
    fn git_steps_before(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        let by_git = self.steps.first().map(|first| Authorship { author: Author::Git, ..first.by });
        self.changes.until(self.from).rev().take_while(move |step| Some(step.by) == by_git)
    }

    /// Whether the file has lost lines that have gone to another, or may yet. `None` is any file.
    pub fn has_given(&self, file: Option<&AbsPath>) -> bool {
        match file {
            Some(file) => self.edits(file).any(|(_, edit)| edit.gave_lines),
            None => self.steps.iter().flat_map(|step| &step.files).any(|edit| edit.gave_lines),
        }
    }

    pub fn created(&self, file: &AbsPath) -> bool {
        self.edits(file).any(|(_, edit)| edit.old == Version::Absent)
    }

    /// Whether a tool said outright that it made the file anew.
    pub fn added(&self, file: &AbsPath) -> bool {
        self.steps.iter().any(|step| step.added.contains(file))
    }

    /// Whether the file was written when it was missing or empty.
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
}
