//! What an agent is told after a tool call: the findings that are news to it, and what is not
//! checked yet.

use std::collections::{BTreeMap, BTreeSet};

use super::add_failure;
use super::candidates::{self, Candidate, without_duplicates};
use crate::checkers::CheckerState;
use crate::effect::Fixable;
use crate::ids::CheckerId;
use crate::input::{HookKind, Scope, Urgency};
use crate::outbox::{Draft, Told};
use crate::report::{DETAILED, Topic};
use crate::scheduler::Queue;
use crate::verdict::Authority;
use crate::view::HookView;

/// Quick fixes are asked for only this many errors of one report.
const ERRORS_WITH_FIXES: usize = 5;

pub fn after_call(view: &HookView<'_>) -> Draft {
    let mut draft = Draft {
        last_change: view.last_change(),
        is_for_command: view.pending.hook().from_command,
        ..Draft::default()
    };
    draft.news.applied = view.has_unanswered_change();
    add_findings(view, &mut draft);
    for (checker, queue) in view.own_checkers() {
        add_pending(view, checker, queue, &mut draft);
        // The failure of a checker that answers with the edit is told with the files concerned.
        if !checker.profile().answers_with_edit || !view.held_back(checker).is_empty() {
            add_failure(view, checker, queue, &mut draft);
        }
    }
    draft
}

fn add_findings(view: &HookView<'_>, draft: &mut Draft) {
    let all = candidates::all(view);
    let refuted = refuted_servers(view, &all);
    // Most findings are old, and nothing was told that they could repeat.
    let told = all.iter().filter(|candidate| !view.is_untold(&candidate.entry));
    let mut alike: BTreeMap<_, _> = told.map(|candidate| (candidate.mark(), Vec::new())).collect();
    for candidate in &all {
        if let Some(group) = alike.get_mut(&candidate.mark()) {
            group.push(*candidate);
        }
    }

    let mut chosen = Vec::new();
    let mut has_listed_error = false;
    for candidate in candidates::judged(view, &all) {
        let Candidate { checker, entry, .. } = candidate;
        let is_own_error = view.is_own(&entry) && entry.finding().is_error();
        let is_listed = view.mailbox.told(candidate.id()) == Some(Told::Listed);
        if is_own_error
            && refuted.contains(&checker.id())
            && view.authority(checker, entry.file) == Authority::Check
        {
            if is_listed {
                draft.news.withdrawn.push(candidate.item(view, Topic::Known));
            }
            continue;
        }
        let Some(topic) = candidate.topic(view) else { continue };
        has_listed_error |= is_own_error && is_listed;
        let alike = alike.get(&candidate.mark()).map_or(&[][..], Vec::as_slice);
        if !view.is_untold(&entry) || alike.is_empty() {
            chosen.push((candidate, topic));
        } else if was_told_by_another(view, &candidate, alike) {
            draft.duplicates.push(candidate.id());
        } else if !may_be_told_one(view, &candidate, alike) {
            chosen.push((candidate, topic));
        }
    }
    // The errors that a cap left out get their turn once all that were listed are fixed.
    if !view.mailbox.has_fixed() || has_listed_error {
        chosen.retain(|(_, topic)| *topic != Topic::Counted);
    }
    if chosen.iter().any(|(_, topic)| *topic != Topic::Known) {
        draft.news.items = without_duplicates(view, chosen, &all, &mut draft.duplicates);
    }
}

/// Whether another checker of its family has told the same fault. `alike` have the same mark.
fn was_told_by_another(view: &HookView<'_>, own: &Candidate<'_>, alike: &[Candidate<'_>]) -> bool {
    let tracked = own.entry.tracked;
    let may_have_come = tracked.may_have_moved() || tracked.born < tracked.appeared;
    let mut own_lines = BTreeSet::new();
    let mut outdated_lines = BTreeSet::new();
    for other in alike {
        let is_in_same_file = other.entry.file == own.entry.file;
        let is_told = view.mailbox.told(other.id()).is_some_and(|told| told != Told::Withdrawn);
        if other.checker.id() == own.checker.id() {
            if is_in_same_file {
                own_lines.insert(other.line());
            }
        } else if is_told && !other.entry.is_current {
            if is_in_same_file || may_have_come {
                outdated_lines.insert(other.line());
            }
        } else if is_told && is_in_same_file && other.line() == own.line() {
            return true;
        }
    }
    // A checker that is behind may have its lines wrong, but not how many they are.
    outdated_lines.len() >= own_lines.len()
}

/// Whether another author may have moved a told finding here, from a file that the checker has yet
/// to see again. That answer will show whether the two findings are one.
fn may_be_told_one(view: &HookView<'_>, own: &Candidate<'_>, alike: &[Candidate<'_>]) -> bool {
    let is_unchecked_source = |other: &Candidate<'_>| {
        other.checker.id() == own.checker.id()
            && !other.checker.ledger().is_settled(other.entry.file)
            && !view.is_untold(&other.entry)
    };
    let tracked = own.entry.tracked;
    let is_from_this_call = view.has_unanswered_change() && tracked.was_brought_by(view.agent());
    tracked.may_have_moved()
        && !is_from_this_call
        && own.checker.failure().is_none()
        && alike.iter().any(is_unchecked_source)
}

/// The servers whose checks have judged all of the agent's work, and have found no error in it.
fn refuted_servers(view: &HookView<'_>, all: &[Candidate<'_>]) -> BTreeSet<CheckerId> {
    let own_errors = all.iter().filter(|own| view.is_own(&own.entry) && own.finding().is_error());
    let with_errors: BTreeSet<_> = own_errors.map(|error| error.checker.id()).collect();
    let accepts =
        |check: &CheckerState| !with_errors.contains(&check.id()) && !view.is_unfinished(check);
    let servers = with_errors.iter().filter_map(|id| view.checkers.get(*id));
    let refuted = servers.filter(|server| view.checkers.checks_of(server).all(accepts));
    refuted.map(CheckerState::id).collect()
}

/// That a checker is behind is said once, and holds until the agent hears that it has caught up.
fn add_pending(view: &HookView<'_>, checker: &CheckerState, queue: &Queue, draft: &mut Draft) {
    let profile = checker.profile();
    let ledger = checker.ledger();
    let mailbox = view.mailbox;
    let applied = draft.news.applied;
    let kind = view.pending.kind();
    let reports_reads = matches!(kind, HookKind::BatchEnd) || kind.has_reads();
    // What a clean file had before matters only if a finding may have moved from it to another.
    let withholds = ledger.entries().any(|entry| {
        view.is_own(&entry) && entry.tracked.may_have_moved() && view.is_untold(&entry)
    });

    let mut files = BTreeSet::new();
    let mut dependents = BTreeSet::new();
    let mut is_behind = false;
    for (file, want) in queue.wants().iter() {
        if !withholds && ledger.is_clean_but_undecided(file) {
            continue;
        }
        let is_read = profile.answers_with_edit && mailbox.reads().contains(file);
        if is_read {
            draft.open_reads.insert(file.clone());
        }
        let urgency = want.interest(view.agent()).map_or(Urgency::Baseline, |own| own.urgency);
        if want.is_excused() || (urgency > Urgency::Dependent && !is_read) {
            continue;
        }
        is_behind = true;
        let is_edited = applied && urgency == Urgency::Named;
        if is_edited || (reports_reads && mailbox.has_just_read(file)) {
            files.insert(file.clone());
        } else if applied && !is_read {
            dependents.insert(file.clone());
        }
    }
    if profile.answers_with_edit && !queue.is_stalled() {
        files.extend(view.held_back(checker).into_iter().cloned());
    }

    let is_last_hook = view.pending.waits_for_all();
    let is_cut_short = is_last_hook && !queue.is_stalled() && view.is_unfinished(checker);
    // The dependents of a whole project's check have no number, so the project is named instead.
    if profile.scope == Scope::Project || is_cut_short {
        if files.is_empty() && (is_cut_short || !dependents.is_empty()) {
            files.insert(profile.root.clone());
        }
        dependents.clear();
    }

    let has_pending = !files.is_empty() || !dependents.is_empty();
    let was_said = mailbox.behind().contains(&checker.id());
    if has_pending || (was_said && is_behind) {
        draft.behind.insert(checker.id());
    } else if was_said && !queue.is_stalled() {
        draft.news.caught_up.insert(profile.name.clone());
    }
    if was_said && !is_last_hook {
        return;
    }
    if files.is_empty() {
        draft.news.dependents.append(&mut dependents);
    } else {
        draft.news.pending.entry(profile.name.clone()).or_default().append(&mut files);
    }
}

/// The new errors that are worth asking quick fixes for.
pub fn fixable(view: &HookView<'_>) -> Vec<Fixable> {
    let mut new = candidates::all(view);
    new.retain(|candidate| {
        candidate.entry.is_current
            && candidate.finding().is_error()
            && candidate.topic(view) == Some(Topic::New)
    });
    // A longer list has one cause, or is shown without fixes.
    new.truncate(if new.len() > DETAILED { 1 } else { ERRORS_WITH_FIXES });
    let mut fixable = Vec::new();
    for candidate in new {
        if !candidate.checker.profile().reads_disk && candidate.finding().fixes.is_empty() {
            fixable.push(Fixable {
                id: candidate.id(),
                checker: candidate.checker.id(),
                file: candidate.entry.file.clone(),
                finding: candidate.finding().clone(),
            });
        }
    }
    fixable
}
