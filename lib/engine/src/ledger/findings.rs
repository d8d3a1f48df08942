//! The findings on record, and the step that takes a record from one state to the next.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lsphook_model::finding::{Finding, Fix, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Moved;
use serde::{Deserialize, Serialize};

use super::absent::{Absent, Gone, Hidden, Identity};
use super::judge::Judge;
use super::masks::Masks;
use super::matching::{self, Likeness, Matched};
use crate::changes::{Author, Handwriting, Signature, Span};
use crate::ids::{AgentId, Counter, FindingId, StateId, StretchId};
use crate::input::{FileFindings, FindingsByFile, Observed, Scope};

/// One subject's findings, by the file that they lie in.
pub type Record = BTreeMap<AbsPath, FileFindings<Tracked>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracked {
    pub id: FindingId,
    pub origin: Origin,
    pub observed: Observed,
    /// The state in which it was first missing from the record before. Zero if it never was.
    pub appeared: StateId,
    /// Earlier than that if it has been away.
    pub born: StateId,
    /// The last state in which its file was seen without it.
    came_after: StateId,
    /// Set while it may yet turn out to have come from another file.
    arrival: Option<Arrival>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Old,
    Agent(AgentId),
    /// No baseline can be had. It may be this agent's, and is worth listing if the agent edited
    /// its file.
    Unknown {
        agent: AgentId,
        is_listed: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub file: AbsPath,
    /// As it came, and before the renames of the span that brought it.
    pub(super) likenesses: [Likeness; 2],
    pub by: Signature,
    /// The file was seen without it in the one state, and with it in the other.
    pub since: StateId,
    pub state: StateId,
    /// The stretches that edited the file in the span that brought it.
    pub editors: BTreeSet<StretchId>,
    pub is_in_new_file: bool,
    /// Its line was written for the occasion, and taken from no other file.
    pub is_typed: bool,
}

impl Tracked {
    pub fn finding(&self) -> &Finding {
        &self.observed.finding
    }

    /// It may prove old, once the other files of its change have been judged.
    pub fn may_have_moved(&self) -> bool {
        self.arrival.as_ref().is_some_and(|arrival| !arrival.is_typed)
    }

    /// What was written in this state or a later one may never have been seen without it.
    pub(super) fn blinds_since(&self) -> StateId {
        self.born.min(StateId(self.came_after.0 + 1))
    }

    /// Gives the id that it had, if that falls out of use.
    pub(super) fn assume(
        &mut self,
        Identity { id, origin, born, arrival }: Identity,
    ) -> Option<FindingId> {
        (self.origin, self.born, self.arrival) = (origin, born, arrival);
        id.map(|id| std::mem::replace(&mut self.id, id))
    }

    pub(super) fn arrival(&self) -> Option<&Arrival> {
        self.arrival.as_ref()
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

/// One subject's way to a later state.
pub struct Step<'a> {
    pub subject: AbsPath,
    pub from: StateId,
    /// The subject has no record yet.
    pub is_first: bool,
    pub span: Span<'a>,
    pub by_file: FindingsByFile,
    /// The agent whose later work the sighting may show too.
    pub suspect: Option<AgentId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Findings {
    scope: Scope,
    /// Only those with something in them.
    records: BTreeMap<AbsPath, Record>,
    absent: Absent,
    /// The syntax errors that each subject's last step lost, if git made that step. The rest of
    /// its command may bring back lines that they hid.
    lifted_by_git: BTreeMap<AbsPath, (StretchId, Vec<(AbsPath, Tracked)>)>,
}

/// A finding that a record has just lost, and where its line went.
type Vanished = (AbsPath, Tracked, Moved);

impl Findings {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            records: BTreeMap::new(),
            absent: Absent::default(),
            lifted_by_git: BTreeMap::new(),
        }
    }

    /// Takes all these subjects to `state`. Gives the ids that have fallen out of use.
    pub fn advance(
        &mut self,
        state: StateId,
        steps: Vec<Step<'_>>,
        handwriting: &Handwriting,
        ids: &mut Counter,
    ) -> Vec<Gone> {
        let (mut has_changed, mut done) = (false, Vec::new());
        for mut step in steps {
            let old = self.records.remove(&step.subject).unwrap_or_default();
            let (mut record, appeared, vanished) = follow(old, &mut step, state);
            has_changed |= !appeared.is_empty() || !vanished.is_empty();
            let lost = Vec::from_iter(vanished.iter().map(|(file, tracked, _)| (file, tracked)));
            let earlier = self.carry_lifted(&step, &lost);
            let earlier = Vec::from_iter(earlier.iter().map(|(file, tracked)| (file, tracked)));
            let judge = Judge::new(self.scope, &step, &lost, &earlier, handwriting);
            self.identify(&mut record, &appeared, &judge, ids);
            record.retain(|_, page| !page.findings.is_empty() || !page.conflicts.is_empty());
            if !record.is_empty() {
                self.records.insert(step.subject.clone(), record);
            }
            done.push((step, vanished));
        }
        self.put_away(state, done);
        let pages = self.records.values_mut().flat_map(Record::values_mut);
        let standing = pages.flat_map(|page| &mut page.findings);
        if has_changed { self.absent.follow_moves(standing) } else { Vec::new() }
    }

    /// Gives the syntax errors that git lifted earlier in the step's command, and notes its own.
    fn carry_lifted(
        &mut self,
        Step { subject, span, .. }: &Step<'_>,
        lost: &[(&AbsPath, &Tracked)],
    ) -> Vec<(AbsPath, Tracked)> {
        let earlier = self.lifted_by_git.remove(subject);
        let masks = lost.iter().filter(|(_, tracked)| tracked.finding().stage == Stage::Parse);
        let masks = Vec::from_iter(masks.map(|&(file, tracked)| (file.clone(), tracked.clone())));
        if let Some(by) = span.last().filter(|by| by.author == Author::Git && !masks.is_empty()) {
            self.lifted_by_git.insert(subject.clone(), (by.stretch, masks));
        }
        let goes_on = earlier.filter(|(stretch, _)| span.stretches().contains(stretch));
        goes_on.map(|(_, masks)| masks).unwrap_or_default()
    }

    /// Gives each finding that has appeared its id and its origin.
    fn identify(
        &mut self,
        record: &mut Record,
        appeared: &[(AbsPath, usize)],
        judge: &Judge<'_>,
        ids: &mut Counter,
    ) {
        if appeared.is_empty() {
            return;
        }
        let Step { subject, span, .. } = judge.step;
        let undone = matching::undone_renames(span);
        let like = |file, at: usize| Likeness::with(record[file].findings[at].finding(), &undone);
        let likenesses: Vec<_> = appeared.iter().map(|(it, at)| (it, like(it, *at))).collect();
        if !judge.may_uncover() {
            self.absent.expose(subject, &likenesses, span.start());
        }
        let identities = self.absent.reclaim(subject, &likenesses, span);
        for (((file, index), (_, like)), identity) in
            appeared.iter().zip(likenesses).zip(identities)
        {
            let page = record.get_mut(file).expect("the finding is on a page of it");
            let Identity { id, origin, born, mut arrival } = identity.unwrap_or_else(|| Identity {
                id: None,
                born: page.findings[*index].born,
                arrival: None,
                origin: judge.origin(file, page, page.findings[*index].finding()),
            });
            if id.is_none() {
                arrival = judge.arrival(file, page, *index, like);
            }
            let tracked = &mut page.findings[*index];
            (tracked.id, tracked.origin) = (id.unwrap_or_else(|| ids.next()), origin);
            (tracked.born, tracked.arrival) = (born, arrival);
        }
    }

    /// A finding that has vanished is absent, and hidden if a newer error explains that.
    fn put_away(&mut self, state: StateId, done: Vec<(Step<'_>, Vec<Vanished>)>) {
        let (mut cache, scope, records) = (BTreeMap::new(), self.scope, &self.records);
        let masks_since = |last_seen: StateId| {
            let all = records.values().flat_map(findings_of);
            let newer = all.filter(|(.., tracked)| tracked.appeared > last_seen);
            Masks::of(scope, newer.map(|(file, _, tracked)| (file, tracked.finding())))
        };
        for (Step { subject, from, span, .. }, vanished) in done {
            self.absent.review(&subject, state, &span, |file, hidden| {
                let since = hidden.last_seen;
                let masks = cache.entry(since).or_insert_with(|| masks_since(since));
                masks.hide(file, hidden.stage, &hidden.unit, &span)
                    || (hidden.is_displaced && masks.are_in(file))
            });
            for (file, tracked, moved) in vanished {
                let masks = cache.entry(from).or_insert_with(|| masks_since(from));
                let (Finding { stage, unit, .. }, plain) =
                    (tracked.finding(), Hidden::plain(&tracked, from));
                let hidden = match moved {
                    Moved::To(_) if masks.hide(&file, *stage, unit, &span) => Some(plain),
                    Moved::To(line) => (tracked.origin == Origin::Old
                        && masks.displace(&file, line, *stage))
                    .then_some(Hidden { is_displaced: true, ..plain }),
                    // The rest of a merge may have put its line back.
                    Moved::Into(_)
                        if span.sole_author() == Some(Author::Git)
                            && masks.hide_within(&file, *stage) =>
                    {
                        Some(plain)
                    }
                    // Its own line was rewritten, so it is fixed, unless that broke the syntax.
                    Moved::Into(lines) => (*stage != Stage::Parse
                        && masks.break_syntax(&file, lines))
                    .then_some(Hidden { is_rewritten: true, ..plain }),
                };
                self.absent.put(&subject, &file, &tracked, hidden, &span);
            }
        }
    }

    /// The agent's errors that this step would add. They keep their ids when it is really taken.
    pub fn foresee(
        &mut self,
        state: StateId,
        step: Step<'_>,
        handwriting: &Handwriting,
        ids: &mut Counter,
    ) -> Vec<(AbsPath, Tracked)> {
        let (subject, mut future) = (step.subject.clone(), self.clone());
        let known: HashSet<_> = self.of(&subject).map(|(.., tracked)| tracked.id).collect();
        future.advance(state, vec![step], handwriting, ids);
        let is_new =
            |it: &Tracked| !known.contains(&it.id) && matches!(it.origin, Origin::Agent(_));
        let new: Vec<_> = future.take(&subject).filter(|(_, tracked)| is_new(tracked)).collect();
        new.iter().for_each(|(file, tracked)| self.absent.expect(&subject, file, tracked, state));
        new
    }

    pub fn take(&mut self, subject: &AbsPath) -> impl Iterator<Item = (AbsPath, Tracked)> + use<> {
        let pages = self.records.remove(subject).into_iter().flatten();
        pages.flat_map(|(file, page)| page.findings.into_iter().map(move |it| (file.clone(), it)))
    }

    pub fn set_fixes(&mut self, fixes: &BTreeMap<FindingId, Vec<Fix>>) {
        let pages = self.records.values_mut().flat_map(Record::values_mut);
        for tracked in pages.flat_map(|page| &mut page.findings) {
            if let Some(fixes) = fixes.get(&tracked.id) {
                tracked.observed.finding.fixes.clone_from(fixes);
            }
        }
    }

    pub fn absent_mut(&mut self) -> &mut Absent {
        &mut self.absent
    }

    pub fn subjects(&self) -> impl Iterator<Item = &AbsPath> {
        self.records.keys()
    }

    pub fn record(&self, subject: &AbsPath) -> &Record {
        static EMPTY: Record = Record::new();
        self.records.get(subject).unwrap_or(&EMPTY)
    }

    pub fn of(
        &self,
        subject: &AbsPath,
    ) -> impl Iterator<Item = (&AbsPath, &FileFindings<Tracked>, &Tracked)> {
        findings_of(self.record(subject))
    }

    /// Each subject with a syntax or import error, and since when that has stood.
    pub fn masked(&self) -> impl Iterator<Item = (&AbsPath, StateId)> {
        self.records.iter().filter_map(|(subject, record)| {
            let masks = findings_of(record).filter(|(.., it)| it.finding().stage == Stage::Parse);
            Some((subject, masks.map(|(.., tracked)| tracked.blinds_since()).max()?))
        })
    }

    /// Whether an agent answers for a finding that the subject has, or may get back.
    pub fn is_owed(&self, subject: &AbsPath) -> bool {
        self.of(subject).any(|(.., tracked)| tracked.origin.suspect().is_some())
            || self.absent.is_owed(subject)
    }

    pub fn owed(&self, or_return: bool) -> impl Iterator<Item = (&AbsPath, AgentId)> {
        let standing = self.records.iter().flat_map(|(subject, record)| {
            let agents = findings_of(record).filter_map(|(.., tracked)| tracked.origin.suspect());
            agents.collect::<BTreeSet<_>>().into_iter().map(move |agent| (subject, agent))
        });
        standing.chain(self.absent.owed(or_return))
    }
}

fn findings_of(
    record: &Record,
) -> impl Iterator<Item = (&AbsPath, &FileFindings<Tracked>, &Tracked)> {
    record.iter().flat_map(|(file, page)| page.findings.iter().map(move |it| (file, page, it)))
}

/// Makes a record of the step's sighting, in which each finding that `old` has is as before. Also
/// gives the place of each that has appeared, and those that have vanished.
fn follow(
    mut old: Record,
    step: &mut Step<'_>,
    state: StateId,
) -> (Record, Vec<(AbsPath, usize)>, Vec<Vanished>) {
    let (mut record, mut appeared, mut vanished) = (Record::new(), Vec::new(), Vec::new());
    let mut by_file = std::mem::take(&mut step.by_file);
    for (file, page) in
        old.iter().filter(|(file, _)| !by_file.contains_key(*file)).collect::<Vec<_>>()
    {
        let is_edited = step.span.edits(file).next().is_some();
        let lines = if is_edited { Default::default() } else { page.lines.clone() };
        by_file.insert(file.clone(), FileFindings { lines, ..FileFindings::default() });
    }
    for (file, page) in by_file {
        let before = old.remove(&file).unwrap_or_default();
        let Matched { pairs, map } = matching::pair(&before, Tracked::finding, &page, &step.span);
        let is_same_text = before.lines == page.lines;
        let mut earlier: Vec<_> = before.findings.into_iter().map(Some).collect();
        let mut findings = Vec::new();
        for (mut observed, pair) in page.findings.into_iter().zip(pairs) {
            findings.push(match pair.and_then(|at| earlier[at].take()) {
                Some(earlier) => {
                    if is_same_text && observed.finding.fixes.is_empty() {
                        observed.finding.fixes = earlier.observed.finding.fixes;
                    }
                    Tracked { observed, ..earlier }
                }
                None => {
                    appeared.push((file.clone(), findings.len()));
                    let appeared = if step.is_first { StateId::default() } else { state };
                    Tracked {
                        id: 0,
                        origin: Origin::Old,
                        observed,
                        appeared,
                        born: appeared,
                        came_after: step.from,
                        arrival: None,
                    }
                }
            });
        }
        for tracked in earlier.into_iter().flatten() {
            let moved = map.follow(tracked.finding().start.line);
            vanished.push((file.clone(), tracked, moved));
        }
        let FileFindings { lines, conflicts, is_unconfirmed, .. } = page;
        record.insert(file, FileFindings { lines, findings, conflicts, is_unconfirmed });
    }
    (record, appeared, vanished)
}
