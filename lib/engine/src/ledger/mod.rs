//! What one checker has found, and whose fault each finding is.
//!
//! A subject's record moves from state to state. A finding that the record has keeps its origin,
//! one that appears is its span's author's, and one that vanishes becomes absent. Where a span has
//! several authors, the states between them are replayed first.

mod absent;
mod comparison;
mod findings;
mod judge;
mod masks;
mod matching;
mod progress;
mod replays;

use std::collections::{BTreeMap, BTreeSet};

pub use absent::{Gone, Mended};
pub use comparison::new_findings;
pub use findings::{Origin, Tracked};
use lsphook_model::finding::{Fix, Stage};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use self::findings::{Findings, Step};
use self::matching::Likeness;
use self::progress::Progress;
use self::replays::{Known, Sightings};
use crate::changes::{Author, Changes, Handwriting, Viewpoint};
use crate::ids::{AgentId, CheckerId, Counter, FindingId, StateId, StretchId};
use crate::input::{FileFindings, FindingsByFile, JobResult, Profile, Reach, Scope};
use crate::verdict::Extent;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ledger {
    view: Viewpoint,
    scope: Scope,
    root: AbsPath,
    progress: Progress,
    /// Sightings that cannot be judged until an older state has been seen, which is given too.
    undecided: BTreeMap<AbsPath, (Sightings, StateId)>,
    findings: Findings,
    /// The new errors that a running job has shown, and the state that it checks.
    early: (StateId, Vec<(AbsPath, Tracked)>),
    /// Subjects that stay until the step that deleted them is forgotten.
    deleted: BTreeMap<AbsPath, StateId>,
    extent: Extent,
}

/// A finding in a ledger.
#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub file: &'a AbsPath,
    pub tracked: &'a Tracked,
    pub is_unconfirmed: bool,
    /// Otherwise it lies in a file that other subjects may share, and have it in too.
    pub is_in_subject: bool,
    /// No change since it was seen can have mended it.
    pub is_current: bool,
}

impl Ledger {
    pub fn new(profile: &Profile, now: StateId) -> Self {
        Self::with(profile.id, profile.scope, profile.root.clone(), now)
    }

    fn with(checker: CheckerId, scope: Scope, root: AbsPath, enlisted_at: StateId) -> Self {
        let earlier_reach =
            if scope == Scope::LoneFile { Reach::ChangedFiles } else { Reach::Everything };
        let mut progress = Progress::default();
        if scope != Scope::LoneFile {
            progress.outdate_all(enlisted_at);
        }
        if scope == Scope::Project {
            progress.add(&root);
        }
        Self {
            view: Viewpoint { checker, enlisted_at, earlier_reach },
            findings: Findings::new(scope),
            scope,
            root,
            progress,
            undecided: BTreeMap::new(),
            early: Default::default(),
            deleted: BTreeMap::new(),
            extent: Extent::default(),
        }
    }

    pub fn view(&self) -> Viewpoint {
        self.view
    }

    /// What must be checked to know about this file.
    pub fn subject_of<'a>(&'a self, file: &'a AbsPath) -> &'a AbsPath {
        if self.scope == Scope::Project { &self.root } else { file }
    }

    /// Takes the checker's list of files, and gives up the records of those that have left it. A
    /// list that `is_partial` leaves files to the checks, so those with findings stay, and those
    /// whose answer `is_wanted`.
    pub fn set_subjects(
        &mut self,
        files: &[AbsPath],
        is_partial: bool,
        is_wanted: impl Fn(&AbsPath) -> bool,
        changes: &Changes,
    ) -> Vec<Handover> {
        let listed: BTreeSet<_> = files.iter().collect();
        files.iter().for_each(|file| self.progress.add(file));
        let is_in_use = |it: &AbsPath| is_wanted(it) || self.findings.of(it).next().is_some();
        let stays = |it: &AbsPath| listed.contains(it) || (is_partial && is_in_use(it));
        // One that has just been deleted has yet to be judged.
        let has_left =
            |it: &&AbsPath| !stays(it) && changes.version_in(changes.floor(), it).is_none();
        let left: Vec<_> = self.progress.subjects().filter(has_left).cloned().collect();
        left.iter().flat_map(|subject| self.give_up(subject)).collect()
    }

    pub fn add(&mut self, file: &AbsPath) {
        self.progress.add(&self.subject_of(file).clone());
    }

    /// The step that leads to `state` has outdated the answer for this file.
    pub fn outdate(&mut self, file: &AbsPath, state: StateId, is_deleted: bool) {
        match is_deleted && self.scope != Scope::Project {
            true => self.deleted.insert(file.clone(), state),
            false => self.deleted.remove(file),
        };
        self.progress.outdate(&self.subject_of(file).clone(), state);
    }

    pub fn outdate_all(&mut self, state: StateId) {
        self.progress.outdate_all(state);
    }

    /// Has the file checked again although nothing is known to have changed.
    pub fn doubt(&mut self, file: &AbsPath) {
        self.progress.doubt(&self.subject_of(file).clone());
    }

    /// Forgets the records that may have been taken after a change, and so hold its errors as old.
    pub fn distrust(&mut self) {
        let subjects: Vec<_> = self.progress.subjects().cloned().collect();
        for subject in subjects {
            if self.findings.of(&subject).all(|(.., tracked)| tracked.origin == Origin::Old) {
                self.give_up(&subject);
                self.progress.add(&subject);
            }
        }
    }

    /// Takes a job's answer about `state`. `asked` is set if that is an older state.
    pub fn observe(
        &mut self,
        state: StateId,
        asked: Option<&[AbsPath]>,
        answer: &JobResult,
        changes: &Changes,
        ids: &mut Counter,
    ) -> Vec<Gone> {
        let mut touched = Vec::new();
        if let Some(asked) = asked {
            for subject in asked {
                if let Some((by_subject, _)) = self.undecided.get_mut(subject) {
                    by_subject.add(state, answer.by_subject.get(subject), answer.is_inexact);
                    touched.push(subject.clone());
                }
            }
        } else {
            if self.scope == Scope::Project {
                self.extent = Extent::of(answer);
            } else {
                self.extent.update(answer);
            }
            answer.untouched.iter().for_each(|subject| self.progress.pass(subject, state));
            for (subject, _) in answer.excused.iter().filter(|_| self.scope != Scope::Project) {
                self.progress.excuse(subject, state);
            }
            for (subject, by_file) in &answer.by_subject {
                self.progress.add(subject);
                let (by_subject, _) = self.undecided.entry(subject.clone()).or_default();
                by_subject.add(state, Some(by_file), false);
                touched.push(subject.clone());
            }
        }
        let seen =
            answer.by_subject.values().flat_map(FindingsByFile::values).flat_map(|it| &it.findings);
        let may_be_masked = self.findings.masked().any(|(_, since)| since > StateId::default())
            || seen.map(|it| &it.finding).any(|it| it.is_error() && it.stage == Stage::Parse);
        let ready = self.plan(touched, may_be_masked, changes);
        self.judge(ready, changes, ids)
    }

    /// Finds the next state that each subject needs. Gives the sightings of those that need none.
    fn plan(
        &mut self,
        subjects: Vec<AbsPath>,
        may_be_masked: bool,
        changes: &Changes,
    ) -> Vec<(AbsPath, Sightings)> {
        let mut ready = Vec::new();
        for subject in subjects {
            let Some((mut by_subject, _)) = self.undecided.remove(&subject) else { continue };
            let known = Known {
                subject: &subject,
                scope: self.scope,
                view: self.view,
                seen: self.progress.seen(&subject),
                record: self.progress.has_record(&subject).then(|| self.findings.record(&subject)),
                is_owed: self.findings.is_owed(&subject),
                may_be_masked,
            };
            match by_subject.next_needed(&known, changes) {
                Some(state) => drop(self.undecided.insert(subject, (by_subject, state))),
                None => ready.push((subject, by_subject)),
            }
        }
        ready
    }

    /// Moves the records on, state by state, so that each sees the others as they were then.
    fn judge(
        &mut self,
        ready: Vec<(AbsPath, Sightings)>,
        changes: &Changes,
        ids: &mut Counter,
    ) -> Vec<Gone> {
        let mut by_state = BTreeMap::<_, Vec<_>>::new();
        for (subject, by_subject) in ready {
            for (state, by_file, suspect) in by_subject.into_seen(&subject, self.view, changes) {
                by_state.entry(state).or_default().push((subject.clone(), by_file, suspect));
            }
        }
        let mut gone = Vec::new();
        for (state, sighted) in by_state {
            let steps = sighted.into_iter().map(|(subject, by_file, suspect)| {
                let step = self.step(&subject, state, by_file, changes);
                self.progress.record(&subject, state);
                Step { suspect, ..step }
            });
            let steps = steps.collect();
            gone.extend(self.findings.advance(state, steps, changes.handwriting(), ids));
        }
        gone
    }

    fn step<'a>(
        &self,
        subject: &AbsPath,
        state: StateId,
        by_file: FindingsByFile,
        changes: &'a Changes,
    ) -> Step<'a> {
        let (from, is_first) = (self.progress.seen(subject), !self.progress.has_record(subject));
        let mut span = changes.span(from, state, self.view, subject);
        if span.is_empty() && !is_first {
            // A second answer about one state is a late effect of the step before it.
            span = changes.span(changes.floor(), state, self.view, subject).into_last();
        }
        Step { subject: subject.clone(), from, is_first, span, by_file, suspect: None }
    }

    /// Takes the errors that a job about the present has shown so far. An old error that it has
    /// not got to yet looks fixed, which only makes it slower to blame. Says whether any is new.
    pub fn glimpse(
        &mut self,
        by_file: FindingsByFile,
        changes: &Changes,
        ids: &mut Counter,
    ) -> bool {
        let (root, state) = (self.root.clone(), changes.now());
        let step = self.step(&root, state, by_file, changes);
        let is_plain = !step.is_first && step.span.sole_author().and_then(Author::agent).is_some();
        // A syntax error that it has not got to yet would seem to have uncovered the others.
        if !is_plain || !self.undecided.is_empty() || self.findings.masked().next().is_some() {
            return false;
        }
        self.early = (state, self.findings.foresee(state, step, changes.handwriting(), ids));
        !self.early.1.is_empty()
    }

    /// The absent findings that finished work has not brought back.
    pub fn confirm_gone(
        &mut self,
        changes: &Changes,
        is_unfinished: impl Fn(StretchId) -> bool,
    ) -> Vec<Mended> {
        let lags = |(file, state)| self.progress.has(file) && self.progress.asked(file) < state;
        let mut may_have_moved = BTreeMap::new();
        self.findings.absent_mut().confirm(|subject, stretch| {
            let is_checked = || {
                !self.progress.is_outdated(subject)
                    || changes.last_step_of(stretch) <= Some(self.progress.seen(subject))
            };
            !is_unfinished(stretch)
                && is_checked()
                && !*may_have_moved
                    .entry(stretch)
                    .or_insert_with(|| changes.receivers(stretch).any(lags))
        })
    }

    /// The findings that a ledger which lags behind this one still has on the mended lines.
    pub fn twins_in(&self, other: &Self, mended: &[Mended]) -> Vec<Twins> {
        fn line_of(it: Standing<'_>) -> (&AbsPath, u64) {
            (it.file, Likeness::of(it.tracked.finding()).line)
        }
        let seen = |ledger: &Self, file| ledger.last_seen(ledger.subject_of(file));
        let ahead = mended.iter().filter(|it| seen(self, &it.file) > seen(other, &it.file));
        let mut lines: BTreeMap<_, _> = ahead.map(|it| ((&it.file, it.line), it.gone.id)).collect();
        let files: BTreeSet<_> = lines.keys().map(|(file, _)| *file).collect();
        for still_broken in self.standing().filter(|it| files.contains(it.file)) {
            lines.remove(&line_of(still_broken));
        }
        let outdated = other.standing().filter(|it| !it.is_current && files.contains(it.file));
        let with_twin =
            |it| Some(Twins { mended: *lines.get(&line_of(it))?, outdated: it.tracked.id });
        outdated.filter_map(with_twin).collect()
    }

    pub fn tidy(&mut self, floor: StateId, is_here: impl Fn(AgentId) -> bool) {
        for (subject, _) in Vec::from_iter(self.deleted.extract_if(.., |_, state| *state <= floor))
        {
            self.give_up(&subject);
        }
        self.findings.absent_mut().tidy(floor, is_here);
    }

    pub fn set_fixes(&mut self, fixes: &BTreeMap<FindingId, Vec<Fix>>) {
        self.findings.set_fixes(fixes);
    }

    fn give_up(&mut self, subject: &AbsPath) -> Vec<Handover> {
        self.progress.remove(subject);
        self.undecided.remove(subject);
        self.findings.take(subject).map(|(file, tracked)| Handover { file, tracked }).collect()
    }

    /// Its findings, for the ledgers that take its place.
    pub fn retire(mut self) -> Vec<Handover> {
        let subjects: Vec<_> = self.findings.subjects().cloned().collect();
        subjects.iter().flat_map(|subject| self.give_up(subject)).collect()
    }

    /// Takes over another ledger's finding, for a check to confirm. Says whether it is this one's.
    pub fn inherit(&mut self, Handover { file, tracked }: &Handover, now: StateId) -> bool {
        let subject = self.subject_of(file).clone();
        let is_ours = file.starts_with(&self.root)
            && (self.scope == Scope::LoneFile || self.progress.has(&subject));
        if is_ours {
            self.findings.absent_mut().expect(&subject, file, tracked, now);
            self.progress.add(&subject);
            self.progress.doubt(&subject);
        }
        is_ours
    }

    pub fn has_record(&self, file: &AbsPath) -> bool {
        self.progress.has_record(self.subject_of(file))
    }

    pub fn was_asked(&self, file: &AbsPath) -> bool {
        self.progress.was_asked(self.subject_of(file))
    }

    /// Whether its last answer is current, and covers the file.
    pub fn has_built(&self, file: &AbsPath) -> bool {
        self.is_current(file)
            && self.extent.coverage.contains(file)
            && !self.extent.excused.contains_key(file)
    }

    /// Whether it has been judged since the last change that may bear on it.
    pub fn is_current(&self, file: &AbsPath) -> bool {
        self.progress.is_current(self.subject_of(file))
    }

    /// Whether another check of it could tell nothing new: it is current, or was excused.
    pub fn is_settled(&self, file: &AbsPath) -> bool {
        self.progress.is_settled(self.subject_of(file))
    }

    /// It has no findings now. Only what it had before is still to be seen.
    pub fn is_clean_but_undecided(&self, file: &AbsPath) -> bool {
        let subject = self.subject_of(file);
        self.findings.of(subject).next().is_none()
            && self.undecided.get(subject).is_some_and(|(by_subject, _)| {
                by_subject.ends_clean().is_some_and(|state| state >= self.progress.due(subject))
            })
    }

    /// The older state that the subject's judgement waits for.
    pub fn awaited_state(&self, subject: &AbsPath) -> Option<StateId> {
        self.undecided.get(subject).map(|(_, state)| *state)
    }

    pub fn is_undecided(&self, file: &AbsPath) -> bool {
        self.undecided.contains_key(self.subject_of(file))
    }

    pub fn undecided(&self) -> impl Iterator<Item = &AbsPath> {
        self.undecided.keys()
    }

    /// The earliest state that any subject was last checked in.
    pub fn checked_through(&self) -> StateId {
        self.progress.checked_through()
    }

    pub fn last_seen(&self, subject: &AbsPath) -> StateId {
        self.progress.seen(subject)
    }

    /// The subjects that were last checked before `state`, starting after `cursor`.
    pub fn behind<'a>(
        &'a self,
        state: StateId,
        cursor: Option<&'a AbsPath>,
    ) -> impl Iterator<Item = &'a AbsPath> {
        self.progress.behind(state, cursor)
    }

    pub fn subjects(&self) -> impl ExactSizeIterator<Item = &AbsPath> {
        self.progress.subjects()
    }

    pub fn extent(&self) -> &Extent {
        &self.extent
    }

    /// All recorded findings, current or not, but for those in a file with merge conflicts.
    pub fn standing(&self) -> impl Iterator<Item = Standing<'_>> {
        let recorded = self.findings.subjects().flat_map(move |subject| {
            let is_current = self.progress.is_current(subject);
            let sound = self.findings.of(subject).filter(|(_, page, _)| page.conflicts.is_empty());
            sound.map(move |(file, page, tracked)| Standing {
                file,
                tracked,
                is_unconfirmed: page.is_unconfirmed,
                is_in_subject: self.subject_of(file) == subject,
                is_current,
            })
        });
        let (state, early) = &self.early;
        let holds = *state >= self.progress.due(&self.root) && !self.is_current(&self.root);
        recorded.chain(early.iter().filter(move |_| holds).map(|(file, tracked)| Standing {
            file,
            tracked,
            is_unconfirmed: false,
            is_in_subject: true,
            is_current: true,
        }))
    }

    pub fn page(&self, file: &AbsPath) -> Option<&FileFindings<Tracked>> {
        self.findings.record(self.subject_of(file)).get(file)
    }

    pub fn broken_files(&self, subject: &AbsPath) -> impl Iterator<Item = &AbsPath> {
        self.findings.record(subject).keys()
    }

    /// The files with findings that some agent answers for.
    pub fn owed_files(&self) -> impl Iterator<Item = &AbsPath> {
        self.standing().filter(|it| it.tracked.origin != Origin::Old).map(|it| it.file)
    }

    /// Each subject in which one of these agents has a current error of this stage.
    pub fn owners_of(&self, stage: Stage, agents: &[AgentId]) -> BTreeSet<(AbsPath, AgentId)> {
        let current = self.findings.subjects().filter(|subject| self.progress.is_current(subject));
        let owners = current.flat_map(|subject| {
            self.findings.of(subject).filter_map(move |(.., tracked)| match tracked.origin {
                Origin::Agent(agent) if tracked.finding().stage == stage => {
                    Some((subject.clone(), agent))
                }
                _ => None,
            })
        });
        owners.filter(|(_, agent)| agents.contains(agent)).collect()
    }

    /// Each subject in which an agent may have a finding, with that agent. `or_return` adds those
    /// whose findings may come back.
    pub fn owed(&self, or_return: bool) -> BTreeSet<(AbsPath, AgentId)> {
        self.findings.owed(or_return).map(|(subject, agent)| (subject.clone(), agent)).collect()
    }

    /// Each subject in which an error may be hiding what an agent has written since, with that agent.
    pub fn unseen(&self, handwriting: &Handwriting) -> Vec<(AbsPath, AgentId)> {
        let Some(since) = self.findings.masked().map(|(_, since)| since).min() else {
            return Vec::new();
        };
        let writers = handwriting.writers_since(since);
        let masked = self.findings.masked().map(|(subject, _)| subject);
        masked.flat_map(|subject| writers.iter().map(|agent| (subject.clone(), *agent))).collect()
    }
}

/// One fault as two checkers have it, of which only one has seen it go.
pub struct Twins {
    pub mended: FindingId,
    pub outdated: FindingId,
}

/// A finding whose file has gone to another ledger.
pub struct Handover {
    pub file: AbsPath,
    pub tracked: Tracked,
}

#[cfg(test)]
mod tests;
