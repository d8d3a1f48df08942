//! The findings on record, and the transition that takes a record from one state to the next.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lsphook_model::finding::{Finding, Fix, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Moved;
use serde::{Deserialize, Serialize};

use super::absent::{Absent, Gone, Hidden};
use super::attribution::Attribution;
use super::masks::Masks;
use super::matching::{self, Fingerprint, Matched};
use super::tracked::{Origin, Tracked};
use crate::changes::{Author, LineBlame, Span};
use crate::ids::{AgentId, Counter, FindingId, OperationId, StateId};
use crate::input::{FileFindings, FindingsByFile, Scope};

/// One subject's findings, by the file that they lie in.
pub type Record = BTreeMap<AbsPath, FileFindings<Tracked>>;

/// One subject's way from the state of its record to a later state.
pub struct Transition<'a> {
    pub subject: AbsPath,
    pub from: StateId,
    /// The subject has no record yet.
    pub is_first: bool,
    pub span: Span<'a>,
    /// What the checker found in the later state.
    pub found: FindingsByFile,
    /// The agent whose later work those findings may show too.
    pub suspect: Option<AgentId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Records {
    scope: Scope,
    /// Only the records that have something in them.
    by_subject: BTreeMap<AbsPath, Record>,
    absent: Absent,
    /// The syntax errors that each subject lost in its last transition, if git took them away. The
    /// rest of that operation may bring back lines that those errors hid.
    lifted_by_git: BTreeMap<AbsPath, (OperationId, Vec<(AbsPath, Tracked)>)>,
}

/// A finding that a record has just lost.
struct Vanished {
    file: AbsPath,
    tracked: Tracked,
    /// Where its line went.
    moved: Moved,
}

/// A record in its later state, before the new findings have been identified.
struct Followed {
    record: Record,
    /// The file of each finding that has appeared, and the finding's index there.
    appeared: Vec<(AbsPath, usize)>,
    vanished: Vec<Vanished>,
}

impl Records {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            by_subject: BTreeMap::new(),
            absent: Absent::default(),
            lifted_by_git: BTreeMap::new(),
        }
    }

    /// Takes all these subjects to `state`. Gives the ids that have fallen out of use.
    pub fn advance(
        &mut self,
        state: StateId,
        transitions: Vec<Transition<'_>>,
        line_blame: &LineBlame,
        ids: &mut Counter,
    ) -> Vec<Gone> {
        let mut has_changed = false;
        let mut losses = Vec::new();
        for mut transition in transitions {
            let old = self.by_subject.remove(&transition.subject).unwrap_or_default();
            let Followed { mut record, appeared, vanished } = follow(old, &mut transition, state);
            has_changed |= !appeared.is_empty() || !vanished.is_empty();

            let lost = Vec::from_iter(vanished.iter().map(|lost| (&lost.file, &lost.tracked)));
            let earlier = self.carry_lifted(&transition, &lost);
            let earlier = Vec::from_iter(earlier.iter().map(|(file, tracked)| (file, tracked)));
            let attribution =
                Attribution::new(self.scope, &transition, &lost, &earlier, line_blame);
            self.identify(&mut record, &appeared, &attribution, ids);

            record.retain(|_, page| !page.findings.is_empty() || !page.conflicts.is_empty());
            if !record.is_empty() {
                self.by_subject.insert(transition.subject.clone(), record);
            }
            losses.push((transition, vanished));
        }
        self.put_away(state, losses);
        if !has_changed {
            return Vec::new();
        }
        let pages = self.by_subject.values_mut().flat_map(Record::values_mut);
        self.absent.follow_moves(pages.flat_map(|page| &mut page.findings))
    }

    /// Gives the syntax errors that git lifted earlier in the same operation, and notes those that
    /// git lifts in this transition.
    fn carry_lifted(
        &mut self,
        Transition { subject, span, .. }: &Transition<'_>,
        lost: &[(&AbsPath, &Tracked)],
    ) -> Vec<(AbsPath, Tracked)> {
        let earlier = self.lifted_by_git.remove(subject);
        let masks = lost.iter().filter(|(_, tracked)| tracked.is_parse_error());
        let masks = Vec::from_iter(masks.map(|&(file, tracked)| (file.clone(), tracked.clone())));
        if let Some(by) = span.last()
            && by.author == Author::Git
            && !masks.is_empty()
        {
            self.lifted_by_git.insert(subject.clone(), (by.operation, masks));
        }
        match earlier {
            Some((operation, masks)) if span.operations().contains(&operation) => masks,
            _ => Vec::new(),
        }
    }

    /// Gives each finding that has appeared its id and its origin.
    fn identify(
        &mut self,
        record: &mut Record,
        appeared: &[(AbsPath, usize)],
        attribution: &Attribution<'_>,
        ids: &mut Counter,
    ) {
        if appeared.is_empty() {
            return;
        }
        let Transition { subject, span, .. } = attribution.transition;
        let undone = matching::undone_renames(span);
        let mut fingerprinted = Vec::new();
        for (file, index) in appeared {
            let finding = record[file].findings[*index].finding();
            fingerprinted.push((file, Fingerprint::before_and_after(finding, &undone)));
        }
        if !attribution.may_uncover() {
            self.absent.expose(subject, &fingerprinted, span.start());
        }
        let identities = self.absent.reclaim(subject, &fingerprinted, span);

        for (number, identity) in identities.into_iter().enumerate() {
            let (file, fingerprints) = fingerprinted[number];
            let index = appeared[number].1;
            let page = record.get_mut(file).expect("the finding lies in this file");
            let keeps_id = identity.as_ref().is_some_and(|identity| identity.id.is_some());
            match identity {
                Some(identity) => {
                    page.findings[index].assume(identity);
                }
                None => {
                    let origin = attribution.origin(file, page, page.findings[index].finding());
                    page.findings[index].origin = origin;
                }
            }
            if !keeps_id {
                page.findings[index].arrival = attribution.arrival(file, page, index, fingerprints);
                page.findings[index].id = ids.next();
            }
        }
    }

    /// A finding that has vanished is absent. It is hidden too, if a newer error explains that.
    fn put_away(&mut self, state: StateId, losses: Vec<(Transition<'_>, Vec<Vanished>)>) {
        let scope = self.scope;
        let records = &self.by_subject;
        let masks_since = |last_seen: StateId| {
            let all = records.values().flat_map(findings_of);
            let newer = all.filter(|(.., tracked)| tracked.appeared > last_seen);
            Masks::of(scope, newer.map(|(file, _, tracked)| (file, tracked.finding())))
        };
        let mut masks_by_state = BTreeMap::new();
        for (Transition { subject, from, span, .. }, vanished) in losses {
            self.absent.review(&subject, state, &span, |file, hidden| {
                let since = hidden.last_seen;
                let masks = masks_by_state.entry(since).or_insert_with(|| masks_since(since));
                masks.hide(file, hidden.stage, &hidden.unit, &span)
                    || (hidden.is_displaced && masks.are_in(file))
            });
            for lost in vanished {
                let masks = masks_by_state.entry(from).or_insert_with(|| masks_since(from));
                let hidden = lost.hidden_by(masks, from, &span);
                self.absent.put(&subject, &lost.file, &lost.tracked, hidden, &span);
            }
        }
    }

    /// The agents' findings that this transition would add. They keep their ids when the
    /// transition is really made.
    pub fn preview(
        &mut self,
        state: StateId,
        transition: Transition<'_>,
        line_blame: &LineBlame,
        ids: &mut Counter,
    ) -> Vec<(AbsPath, Tracked)> {
        let subject = transition.subject.clone();
        let known: HashSet<_> = self.of(&subject).map(|(.., tracked)| tracked.id).collect();
        let mut future = self.clone();
        future.advance(state, vec![transition], line_blame, ids);
        let mut new = future.take(&subject);
        new.retain(|(_, tracked)| {
            !known.contains(&tracked.id) && matches!(tracked.origin, Origin::Agent(_))
        });
        for (file, tracked) in &new {
            self.absent.expect(&subject, file, tracked, state);
        }
        new
    }

    /// Removes the subject's record, and gives its findings.
    pub fn take(&mut self, subject: &AbsPath) -> Vec<(AbsPath, Tracked)> {
        let mut findings = Vec::new();
        for (file, page) in self.by_subject.remove(subject).unwrap_or_default() {
            findings.extend(page.findings.into_iter().map(|tracked| (file.clone(), tracked)));
        }
        findings
    }

    pub fn set_fixes(&mut self, fixes: &BTreeMap<FindingId, Vec<Fix>>) {
        let pages = self.by_subject.values_mut().flat_map(Record::values_mut);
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
        self.by_subject.keys()
    }

    pub fn record(&self, subject: &AbsPath) -> &Record {
        static EMPTY: Record = Record::new();
        self.by_subject.get(subject).unwrap_or(&EMPTY)
    }

    pub fn of(
        &self,
        subject: &AbsPath,
    ) -> impl Iterator<Item = (&AbsPath, &FileFindings<Tracked>, &Tracked)> {
        findings_of(self.record(subject))
    }

    pub fn has_findings(&self, subject: &AbsPath) -> bool {
        self.of(subject).next().is_some()
    }

    /// Each subject with a syntax or import error, and since when its latest one has stood.
    pub fn masked(&self) -> impl Iterator<Item = (&AbsPath, StateId)> {
        self.by_subject.iter().filter_map(|(subject, record)| {
            let masks = findings_of(record).filter(|(.., tracked)| tracked.is_parse_error());
            Some((subject, masks.map(|(.., tracked)| tracked.masks_since()).max()?))
        })
    }

    /// Whether an agent answers for a finding that the subject has, or may get back.
    pub fn is_owed(&self, subject: &AbsPath) -> bool {
        self.of(subject).any(|(.., tracked)| tracked.origin.suspect().is_some())
            || self.absent.is_owed(subject)
    }

    /// Each subject in which an agent may have a finding, with that agent. `or_return` adds the
    /// subjects whose findings may come back.
    pub fn owed(&self, or_return: bool) -> BTreeSet<(&AbsPath, AgentId)> {
        let mut owed = self.absent.owed(or_return);
        for (subject, record) in &self.by_subject {
            let agents = findings_of(record).filter_map(|(.., tracked)| tracked.origin.suspect());
            owed.extend(agents.map(|agent| (subject, agent)));
        }
        owed
    }
}

impl Vanished {
    /// How these errors may be hiding the finding, which was last seen in the state `last_seen`.
    fn hidden_by(&self, masks: &Masks, last_seen: StateId, span: &Span<'_>) -> Option<Hidden> {
        let Self { file, tracked, moved } = self;
        let Finding { stage, unit, .. } = tracked.finding();
        let hidden = Hidden::of(tracked, last_seen);
        match moved {
            Moved::To(_) if masks.hide(file, *stage, unit, span) => Some(hidden),
            Moved::To(line) => {
                let is_displaced =
                    tracked.origin == Origin::Old && masks.displace(file, *line, *stage);
                is_displaced.then_some(Hidden { is_displaced, ..hidden })
            }
            // The rest of a merge may have put the finding's line back.
            Moved::Into(_)
                if span.sole_author() == Some(Author::Git) && masks.hide_within(file, *stage) =>
            {
                Some(hidden)
            }
            // The finding's line was rewritten. So the finding is fixed, unless that broke the syntax.
            Moved::Into(lines) => {
                let is_rewritten =
                    *stage != Stage::Parse && masks.break_syntax(file, lines.clone());
                is_rewritten.then_some(Hidden { is_rewritten, ..hidden })
            }
        }
    }
}

pub fn findings_of(
    record: &Record,
) -> impl Iterator<Item = (&AbsPath, &FileFindings<Tracked>, &Tracked)> {
    record
        .iter()
        .flat_map(|(file, page)| page.findings.iter().map(move |tracked| (file, page, tracked)))
}

/// Makes a record of what the transition has found, in which each finding of `old` is as before.
fn follow(mut old: Record, transition: &mut Transition<'_>, state: StateId) -> Followed {
    let mut found = std::mem::take(&mut transition.found);
    let span = &transition.span;
    for (file, page) in &old {
        if !found.contains_key(file) {
            let lines = if span.has_edited(file) { Default::default() } else { page.lines.clone() };
            found.insert(file.clone(), FileFindings { lines, ..FileFindings::default() });
        }
    }
    // One syntax error may take over from another, with no check between them that saw everything.
    let masks = findings_of(&old).filter(|(.., tracked)| tracked.is_parse_error());
    let unmasked_in = masks.map(|(.., tracked)| tracked.masks_since().previous()).min();
    let appeared_in = if transition.is_first { StateId::default() } else { state };
    let mut followed =
        Followed { record: Record::new(), appeared: Vec::new(), vanished: Vec::new() };
    for (file, page) in found {
        let before = old.remove(&file).unwrap_or_default();
        let Matched { pairs, map } = matching::pair(&before, Tracked::finding, &page, span);
        let is_same_text = before.lines == page.lines;
        let mut unpaired: Vec<_> = before.findings.into_iter().map(Some).collect();
        let mut findings = Vec::new();
        for (mut observed, pair) in page.findings.into_iter().zip(pairs) {
            let Some(earlier) = pair.and_then(|index| unpaired[index].take()) else {
                followed.appeared.push((file.clone(), findings.len()));
                let mut came_after = transition.from;
                if observed.finding.stage == Stage::Parse {
                    came_after = unmasked_in.unwrap_or(came_after);
                }
                findings.push(Tracked::unidentified(observed, came_after, appeared_in));
                continue;
            };
            if is_same_text && observed.finding.fixes.is_empty() {
                observed.finding.fixes = earlier.observed.finding.fixes;
            }
            findings.push(Tracked { observed, ..earlier });
        }
        for tracked in unpaired.into_iter().flatten() {
            let moved = map.follow(tracked.finding().start.line);
            followed.vanished.push(Vanished { file: file.clone(), tracked, moved });
        }
        let FileFindings { lines, conflicts, is_unconfirmed, .. } = page;
        followed.record.insert(file, FileFindings { lines, findings, conflicts, is_unconfirmed });
    }
    let mut lost = followed.vanished.iter().map(|lost| &lost.tracked);
    if lost.any(|tracked| tracked.is_parse_error() && tracked.may_hide_old()) {
        for (file, index) in &followed.appeared {
            let page = followed.record.get_mut(file).expect("the finding lies in this file");
            page.findings[*index].follows_old_mask = page.findings[*index].is_parse_error();
        }
    }
    followed
}
