//! What one hook has to tell its agent. Only reads the core's state.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::finding::{Point, Stage};
use lsphook_model::path::AbsPath;

use crate::checkers::Checker;
use crate::effect::Fixable;
use crate::ids::{CheckerId, FindingId};
use crate::input::{HookKind, Scope, Urgency};
use crate::ledger::{Origin, Standing};
use crate::outbox::{Letter, Mailbox, Told};
use crate::report::{DETAILED, Notice, ReportItem, Topic};
use crate::scheduler::Queue;
use crate::verdict::{self, Authority, Ruling};
use crate::waiting::View;

/// The name under which our own delays are told.
const OURSELVES: &str = "lsphook";
/// Quick fixes are asked for only this many errors of one report.
const ERRORS_WITH_FIXES: usize = 5;

/// A finding, and the checker that has it.
#[derive(Clone, Copy)]
struct Found<'a> {
    checker: &'a Checker,
    /// See [`crate::checkers::Checkers::family_of`].
    family: CheckerId,
    standing: Standing<'a>,
}

/// Checkers of one family word a fault differently, but put it on the same line.
type Spot<'a, L> = (CheckerId, &'a AbsPath, bool, L);

impl<'a> Found<'a> {
    fn id(&self) -> FindingId {
        self.standing.tracked.id
    }

    fn spot<L>(&self, line: L) -> Spot<'a, L> {
        (self.family, self.standing.file, self.standing.tracked.finding().is_error(), line)
    }

    fn line(&self) -> u32 {
        self.standing.tracked.finding().start.line
    }

    /// Stays the same wherever its line moves.
    fn mark(&self) -> (CheckerId, bool, &'a str) {
        let finding = self.standing.tracked.finding();
        (self.family, finding.is_error(), &finding.text)
    }

    /// Whether `other` may be this finding where it stood before it came to its file.
    fn may_have_been(&self, other: &Found<'_>) -> bool {
        let tracked = self.standing.tracked;
        (tracked.may_have_moved() || tracked.born < tracked.appeared) && !other.standing.is_current
    }

    fn is_formatting(&self) -> bool {
        self.standing.tracked.finding().stage == Stage::Format
    }

    fn entry(&self, view: &View<'_>, topic: Topic) -> ReportItem {
        let Standing { file, tracked, is_unconfirmed, .. } = self.standing;
        let ruling = view.ruling(self.checker, &self.standing);
        let name = &self.checker.profile().name;
        let entry = ReportItem::new(file.clone(), &tracked.observed, name, ruling);
        ReportItem { id: tracked.id, topic, unconfirmed: is_unconfirmed, ..entry }
    }
}

fn all_findings<'a>(view: &'a View<'_>) -> Vec<Found<'a>> {
    let mut found = Vec::new();
    for (checker, _) in view.heard() {
        let family = view.checkers.family_of(checker.id());
        let is_own = |it: &Standing<'_>| !verdict::is_secondhand(&it.tracked.observed);
        let standing = checker.ledger().standing().filter(is_own);
        found.extend(standing.map(|standing| Found { checker, family, standing }));
    }
    // Code that is half written need not be formatted yet.
    if !matches!(view.parked.kind(), HookKind::Stop(_)) {
        found.retain(|found| !found.is_formatting());
    }
    // Those that answer with the edit have the fixes.
    found.sort_by_key(|it| !it.checker.profile().answers_with_edit);
    found
}

/// For a hook whose time ran out before the disk had been looked at.
pub fn blind(view: &View<'_>) -> Letter {
    let (hook, mailbox) = (view.parked.hook(), view.mailbox);
    let mut letter = Letter {
        behind: mailbox.behind().clone(),
        open_reads: mailbox.reads().clone(),
        last_change: mailbox.answered(),
        ..Letter::default()
    };
    let files = match &hook.kind {
        HookKind::Stop(stop) => {
            letter.asides.unfinished.insert(OURSELVES.to_owned());
            return Letter { stop: Some(stop.repeated), last_change: view.last_change(), ..letter };
        }
        HookKind::After(call) if call.command.is_none() => &call.sources & &call.writes,
        HookKind::After(_) | HookKind::BatchEnd => [hook.folder.clone()].into(),
        _ => BTreeSet::new(),
    };
    letter.news.pending.extend((!files.is_empty()).then(|| (OURSELVES.to_owned(), files)));
    letter
}

/// What fails of the work of the agent and its subagents, and any error of unknown origin that the
/// agent has not heard of. `is_late` is set if the stop's time has run out.
pub fn at_stop(view: &View<'_>, is_repeated: bool, is_late: bool) -> Letter {
    let mut letter =
        Letter { stop: Some(is_repeated), last_change: view.last_change(), ..Letter::default() };
    let awaited = Vec::from_iter(view.awaited_at_stop());
    let is_early = !is_late && !awaited.is_empty();
    let all = all_findings(view);
    let mut failing = failing_findings(view, &all);
    if is_early {
        failing.retain(|(found, _)| is_final(view, found));
    }
    letter.news.entries = without_twins(view, failing, &all, &mut letter.twins);
    for (checker, queue) in awaited {
        let name = checker.profile().name.clone();
        if is_early {
            letter.asides.still_running.insert(name);
        } else {
            letter.asides.unfinished.insert(name);
            letter.news.dependents.extend(queue.wants().iter().map(|(file, _)| file.clone()));
        }
    }
    for (checker, queue) in view.heard() {
        if view.counts_at_stop(checker, queue) {
            add_failure(view, checker, queue, &mut letter);
        }
    }
    letter
}

/// Whether a finding holds the turn whatever the checkers that are still running will say.
pub fn is_sure_to_hold(view: &View<'_>) -> bool {
    let all = all_findings(view);
    let mut failing = failing_findings(view, &all);
    failing.retain(|(found, _)| is_final(view, found));
    let entries = without_twins(view, failing, &all, &mut Vec::new());
    entries.iter().any(|entry| !view.mailbox.has_held_for(entry.id))
}

/// No check can withdraw the finding, and its own checker cannot yet show it to be old.
fn is_final(view: &View<'_>, found: &Found<'_>) -> bool {
    let queue = view.scheduler.get(found.checker.id());
    let may_prove_old = found.standing.tracked.may_have_moved()
        && queue.is_some_and(|queue| view.is_unfinished(found.checker, queue));
    !may_prove_old && view.authority(found.checker, found.standing.file) != Authority::Provisional
}

fn failing_findings<'a>(view: &'a View<'_>, all: &'a [Found<'a>]) -> Vec<(Found<'a>, Topic)> {
    let vouched_for = vouched_for(view, all);
    let told = all.iter().filter(|found| view.mailbox.told(found.id()).is_some());
    let told: BTreeSet<_> = told.map(|found| (found.standing.file, found.mark())).collect();
    let mut failing = Vec::new();
    for found in judged(view, all) {
        let standing = &found.standing;
        let is_unknown = matches!(standing.tracked.origin, Origin::Unknown { .. });
        let topic = if view.is_theirs(standing) || vouched_for.contains(&found.id()) {
            Some(Topic::Standing)
        } else if is_unknown && !told.contains(&(standing.file, found.mark())) {
            // No later hook would say that the finding may be the agent's.
            topic(view, standing)
                .filter(|topic| [Topic::Unknown, Topic::UnknownElsewhere].contains(topic))
        } else {
            None
        };
        if let Some(topic) = topic
            && view.ruling(found.checker, standing) == Ruling::Fails
        {
            failing.push((*found, topic));
        }
    }
    failing
}

/// The findings that git brought, for all that a check has seen, but that a server knew as the
/// agent's before. A check is slower, and may have missed the state that shows whose they are.
fn vouched_for(view: &View<'_>, all: &[Found<'_>]) -> BTreeSet<FindingId> {
    let is_own =
        |it: &&Found<'_>| view.is_theirs(&it.standing) && it.checker.profile().answers_with_edit;
    // Such a server may lag behind the check. Its last word holds for a line that nobody moved.
    let (current, outdated): (Vec<&Found<'_>>, Vec<&Found<'_>>) =
        all.iter().filter(is_own).partition(|it| it.standing.is_current);
    let current: BTreeMap<_, _> =
        current.iter().map(|it| (it.spot(it.line()), it.standing.tracked.born)).collect();
    let outdated: BTreeMap<_, _> =
        outdated.iter().map(|it| (it.spot(it.mark()), it.standing.tracked.born)).collect();
    let has_witness = |it: &&Found<'_>| {
        let tracked = it.standing.tracked;
        let last_word = || outdated.get(&it.spot(it.mark())).filter(|_| !tracked.may_have_moved());
        tracked.origin == Origin::Old
            && (current.get(&it.spot(it.line())).or_else(last_word))
                .is_some_and(|known| view.changes.has_git_between(*known, tracked.born))
    };
    all.iter().filter(has_witness).map(Found::id).collect()
}

/// What the agent has not been told yet.
pub fn after_call(view: &View<'_>) -> Letter {
    let mut letter = Letter { last_change: view.last_change(), ..Letter::default() };
    letter.is_for_command = view.parked.hook().from_command;
    letter.news.applied = view.has_unanswered_change();
    let chosen = choose(view, &mut letter);
    letter.news.entries = chosen;
    for (checker, queue) in view.heard() {
        add_pending(view, checker, queue, &mut letter);
        // The failure of one that answers with the edit is told with the files that it concerns.
        if !checker.profile().answers_with_edit || view.held_back(checker).next().is_some() {
            add_failure(view, checker, queue, &mut letter);
        }
    }
    letter
}

fn choose(view: &View<'_>, letter: &mut Letter) -> Vec<ReportItem> {
    let (all, mailbox) = (all_findings(view), view.mailbox);
    let refuted = refuted_checkers(view, &all);
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    let is_told = |it: &&Found<'_>| mailbox.told(it.id()).is_some();
    // Most findings are old, and nothing was told that they could repeat.
    alike.extend(all.iter().filter(is_told).map(|it| (it.mark(), Vec::new())));
    all.iter().for_each(|it| alike.get_mut(&it.mark()).into_iter().for_each(|all| all.push(it)));

    let (mut chosen, mut has_listed_error) = (Vec::new(), false);
    for it in judged(view, &all) {
        let is_own_error = view.is_theirs(&it.standing) && it.standing.tracked.finding().is_error();
        let told = mailbox.told(it.id());
        let is_refuted = || {
            refuted.contains(&it.checker.id())
                && view.authority(it.checker, it.standing.file) == Authority::Check
        };
        if is_own_error && is_refuted() {
            letter
                .asides
                .withdrawn
                .extend((told == Some(Told::Listed)).then(|| it.entry(view, Topic::Known)));
        } else if let Some(topic) = topic(view, &it.standing) {
            has_listed_error |= is_own_error && told == Some(Told::Listed);
            match told.is_none()
                && alike
                    .get(&it.mark())
                    .is_some_and(|alike| was_told_by_another(it, alike, mailbox))
            {
                true => letter.twins.push(it.id()),
                false => chosen.push((*it, topic)),
            }
        }
    }
    // Those that a cap left out get their turn once all that were listed are mended.
    if !mailbox.has_fixed() || has_listed_error {
        chosen.retain(|(_, topic)| *topic != Topic::Counted);
    }
    if chosen.iter().all(|(_, topic)| *topic == Topic::Known) {
        return Vec::new();
    }
    without_twins(view, chosen, &all, &mut letter.twins)
}

/// `alike` are all the findings with its mark.
fn was_told_by_another(it: &Found<'_>, alike: &[&Found<'_>], mailbox: &Mailbox) -> bool {
    let (mut own_lines, mut outdated_lines) = (BTreeSet::new(), BTreeSet::new());
    let is_near = |other: &&&Found<'_>| {
        other.standing.file == it.standing.file
            || (other.checker.id() != it.checker.id() && it.may_have_been(other))
    };
    for other in alike.iter().filter(is_near) {
        let is_told = mailbox.told(other.id()).is_some_and(|told| told != Told::Withdrawn);
        if other.checker.id() == it.checker.id() {
            own_lines.insert(other.line());
        } else if is_told && !other.standing.is_current {
            outdated_lines.insert(other.line());
        } else if is_told && other.line() == it.line() {
            return true;
        }
    }
    // A checker that is behind may have its lines wrong, but not how many they are.
    outdated_lines.len() >= own_lines.len()
}

/// The current findings, less those that may prove to be known ones once all files of the agent's
/// change have been judged.
fn judged<'a>(view: &'a View<'_>, all: &'a [Found<'a>]) -> impl Iterator<Item = &'a Found<'a>> {
    let is_halfway = |queue: &Queue| {
        let tries_again = view.parked.waits_for_all() && !queue.is_stalled();
        let open = queue.wants().iter().filter(|(_, want)| tries_again || !want.is_excused());
        let mut interests = open.filter_map(|(_, want)| want.interest(view.parked.agent()));
        interests.any(|it| it.urgency <= Urgency::Likely)
    };
    let halfway = view.heard().filter(|(_, queue)| is_halfway(queue));
    let halfway: BTreeMap<_, _> =
        halfway.map(|(checker, _)| (checker.id(), checker.ledger())).collect();
    all.iter().filter(move |it| {
        let Standing { file, tracked, is_current, .. } = it.standing;
        let is_in_doubt =
            halfway.get(&it.family).is_some_and(|ledger| match it.checker.profile() {
                profile if profile.id != it.family => {
                    !view.parked.waits_for_all() && ledger.is_undecided(file)
                }
                profile => profile.scope != Scope::Project && tracked.may_have_moved(),
            });
        is_current && !is_in_doubt
    })
}

fn topic(view: &View<'_>, Standing { file, tracked, .. }: &Standing<'_>) -> Option<Topic> {
    let (mailbox, finding) = (view.mailbox, tracked.finding());
    let was_read = mailbox.reads().contains(*file);
    let is_suspect = tracked.origin.suspect() == Some(view.parked.agent());
    Some(match (mailbox.told(tracked.id), tracked.origin) {
        (Some(Told::Listed | Told::Advised | Told::Merged | Told::Withdrawn), _) => Topic::Known,
        _ if !was_read && !is_suspect => return None,
        (None, _) if mailbox.was_shown(file, finding) => Topic::Shown,
        (None, Origin::Agent(_)) if is_suspect => Topic::New,
        _ if was_read => Topic::Read,
        _ if !finding.is_error() => return None,
        (None, Origin::Unknown { is_listed: true, .. }) => Topic::Unknown,
        (None, _) => Topic::UnknownElsewhere,
        (Some(Told::Counted), Origin::Agent(_)) => Topic::Counted,
        (Some(Told::Counted), _) => return None,
    })
}

/// Those whose checks have judged all of the agent's work, and found no error in it.
fn refuted_checkers(view: &View<'_>, all: &[Found<'_>]) -> BTreeSet<CheckerId> {
    let is_own_error =
        |it: &&Found<'_>| view.is_theirs(&it.standing) && it.standing.tracked.finding().is_error();
    let with_errors: BTreeSet<_> =
        all.iter().filter(is_own_error).map(|it| it.checker.id()).collect();
    let accepts = |check: &Checker| {
        !with_errors.contains(&check.id())
            && view.scheduler.get(check.id()).is_some_and(|queue| !view.is_unfinished(check, queue))
    };
    let doubted = with_errors.iter().filter_map(|id| view.checkers.get(*id));
    let refuted = doubted.filter(|checker| view.checkers.checks_of(checker).all(accepts));
    refuted.map(Checker::id).collect()
}

/// Keeps one checker's findings for each line, and one of those that several subjects have in a
/// file that they share. The ids of the others go to `twins`.
fn without_twins(
    view: &View<'_>,
    chosen: Vec<(Found<'_>, Topic)>,
    all: &[Found<'_>],
    twins: &mut Vec<FindingId>,
) -> Vec<ReportItem> {
    fn copy<'a>(it: &Found<'a>) -> Option<(CheckerId, Spot<'a, Point>, &'a str)> {
        let finding = it.standing.tracked.finding();
        (!it.standing.is_in_subject)
            .then(|| (it.checker.id(), it.spot(finding.start), &*finding.message))
    }
    let old =
        all.iter().filter(|it| it.standing.is_current && it.standing.tracked.origin == Origin::Old);
    let old: BTreeSet<_> = old.filter_map(copy).collect();
    let (known, fresh): (Vec<_>, Vec<_>) =
        chosen.into_iter().partition(|(_, it)| *it == Topic::Known);
    let mut copies: BTreeSet<_> = known.iter().filter_map(|(it, _)| copy(it)).collect();
    let mut speakers = BTreeMap::new();
    let mut entries: Vec<_> = known.iter().map(|(it, topic)| it.entry(view, *topic)).collect();
    for (it, topic) in fresh {
        if it.is_formatting() {
            entries.push(it.entry(view, topic));
            continue;
        }
        let is_copy = copy(&it).is_some_and(|copy| {
            (topic != Topic::Read && old.contains(&copy)) || !copies.insert(copy)
        });
        let speaker = *speakers.entry(it.spot(it.line())).or_insert(it.checker.id());
        match is_copy || speaker != it.checker.id() {
            true => twins.push(it.id()),
            false => entries.push(it.entry(view, topic)),
        }
    }
    entries
}

fn add_failure(view: &View<'_>, checker: &Checker, queue: &Queue, letter: &mut Letter) {
    if let Some(failure) = checker.failure().filter(|_| queue.is_stalled())
        && view.is_unfinished(checker, queue)
    {
        letter
            .failures
            .push((Notice::Unavailable(failure.clone()), checker.profile().root.clone()));
    }
}

/// That a checker is behind is said once, and holds until the agent hears that it has caught up.
fn add_pending(view: &View<'_>, checker: &Checker, queue: &Queue, letter: &mut Letter) {
    let (profile, mailbox, applied) = (checker.profile(), view.mailbox, letter.news.applied);
    let is_patient = view.parked.waits_for_all();
    let reports_reads = matches!(view.parked.kind(), HookKind::BatchEnd)
        || view.parked.kind().call().is_some_and(|call| call.has_reads);
    let (mut files, mut dependents, mut is_behind) = (BTreeSet::new(), BTreeSet::new(), false);
    // What a clean file had before matters only if it may have moved to another.
    let is_withheld = |it: Standing<'_>| {
        view.is_theirs(&it) && it.tracked.may_have_moved() && mailbox.told(it.tracked.id).is_none()
    };
    let withholds = checker.ledger().standing().any(is_withheld);
    let open = queue
        .wants()
        .iter()
        .filter(|(file, _)| withholds || !checker.ledger().is_clean_but_undecided(file));
    for (file, want) in open {
        let is_read = profile.answers_with_edit && mailbox.reads().contains(file);
        letter.open_reads.extend(is_read.then(|| file.clone()));
        let urgency = want.interest(view.parked.agent()).map_or(Urgency::Baseline, |it| it.urgency);
        if want.is_excused() || (urgency > Urgency::Dependent && !is_read) {
            continue;
        }
        is_behind = true;
        if (reports_reads && mailbox.has_just_read(file)) || (applied && urgency == Urgency::Named)
        {
            files.insert(file.clone());
        } else if applied && !is_read {
            dependents.insert(file.clone());
        }
    }
    if profile.answers_with_edit && !queue.is_stalled() {
        files.extend(view.held_back(checker).cloned());
    }
    let is_cut_short = is_patient && !queue.is_stalled() && view.is_unfinished(checker, queue);
    if profile.scope == Scope::Project || is_cut_short {
        // Its dependents have no number.
        let has_dependents = !std::mem::take(&mut dependents).is_empty();
        files.extend(
            (files.is_empty() && (has_dependents || is_cut_short)).then(|| profile.root.clone()),
        );
    }
    let is_said = !files.is_empty() || !dependents.is_empty();
    let was_said = mailbox.behind().contains(&checker.id());
    if is_said || (was_said && is_behind) {
        letter.behind.insert(checker.id());
    } else if was_said && !queue.is_stalled() {
        letter.asides.caught_up.insert(profile.name.clone());
    }
    if is_said && (!was_said || is_patient) {
        match files.is_empty() {
            true => letter.news.dependents.append(&mut dependents),
            false => {
                letter.news.pending.entry(profile.name.clone()).or_default().append(&mut files)
            }
        }
    }
}

/// The new errors that are worth asking quick fixes for.
pub fn fixable(view: &View<'_>) -> Vec<Fixable> {
    let is_news = |it: &Found<'_>| {
        it.standing.is_current
            && it.standing.tracked.finding().is_error()
            && topic(view, &it.standing) == Some(Topic::New)
    };
    let new: Vec<_> = all_findings(view).into_iter().filter(is_news).collect();
    // A longer list has one cause, or is shown without fixes.
    let most = if new.len() > DETAILED { 1 } else { ERRORS_WITH_FIXES };
    let can_ask = |it: &Found<'_>| {
        !it.checker.profile().reads_disk && it.standing.tracked.finding().fixes.is_empty()
    };
    let fixable = |it: Found<'_>| Fixable {
        id: it.id(),
        checker: it.checker.id(),
        file: it.standing.file.clone(),
        finding: it.standing.tracked.finding().clone(),
    };
    new.into_iter().take(most).filter(can_ask).map(fixable).collect()
}
