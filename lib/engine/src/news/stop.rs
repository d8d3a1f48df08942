//! What an agent is told when it is about to end its turn.

use std::collections::{BTreeMap, BTreeSet};

use super::add_failure;
use super::candidates::{self, Candidate, without_duplicates};
use crate::ids::FindingId;
use crate::ledger::Origin;
use crate::outbox::Draft;
use crate::report::Topic;
use crate::verdict::{Authority, Ruling};
use crate::view::HookView;

/// Tells what fails of the work of the agent and its subagents, and any error of unknown origin that
/// the agent has not heard of. `is_late` is set if the stop's time has run out.
pub fn at_stop(view: &HookView<'_>, is_repeated: bool, is_late: bool) -> Draft {
    let mut draft =
        Draft { stop: Some(is_repeated), last_change: view.last_change(), ..Draft::default() };
    let awaited = Vec::from_iter(view.awaited_at_stop());
    let is_early = !is_late && !awaited.is_empty();
    let all = candidates::all(view);
    let mut failing = failing_findings(view, &all);
    if is_early {
        failing.retain(|(candidate, _)| is_final(view, candidate));
    }
    draft.news.items = without_duplicates(view, failing, &all, &mut draft.duplicates);
    for (checker, queue) in awaited {
        let name = checker.profile().name.clone();
        if is_early {
            draft.news.still_running.insert(name);
        } else {
            draft.news.unfinished.insert(name);
            draft.news.dependents.extend(queue.wants().iter().map(|(file, _)| file.clone()));
        }
    }
    for (checker, queue) in view.own_checkers() {
        if view.counts_at_stop(checker, queue) {
            add_failure(view, checker, queue, &mut draft);
        }
    }
    draft
}

/// Whether a finding holds the turn whatever the checkers that are still running will say.
pub fn is_sure_to_hold(view: &HookView<'_>) -> bool {
    let all = candidates::all(view);
    let mut failing = failing_findings(view, &all);
    failing.retain(|(candidate, _)| is_final(view, candidate));
    let items = without_duplicates(view, failing, &all, &mut Vec::new());
    items.iter().any(|item| !view.mailbox.has_held_for(item.id))
}

/// No check can withdraw the finding, and its own checker cannot yet show it to be old.
fn is_final(view: &HookView<'_>, Candidate { checker, entry, .. }: &Candidate<'_>) -> bool {
    let may_prove_old = entry.tracked.may_have_moved() && view.is_unfinished(checker);
    !may_prove_old && view.authority(checker, entry.file) != Authority::Provisional
}

fn failing_findings<'a>(view: &HookView<'_>, all: &[Candidate<'a>]) -> Vec<(Candidate<'a>, Topic)> {
    let own_by_server = own_by_server(view, all);
    let told = all.iter().filter(|candidate| !view.is_untold(&candidate.entry));
    let told: BTreeSet<_> =
        told.map(|candidate| (candidate.entry.file, candidate.mark())).collect();
    let mut failing = Vec::new();
    for candidate in candidates::judged(view, all) {
        let entry = &candidate.entry;
        let is_unknown = matches!(entry.tracked.origin, Origin::Unknown { .. });
        let topic = if view.is_own(entry) || own_by_server.contains(&candidate.id()) {
            Some(Topic::Standing)
        } else if is_unknown && !told.contains(&(entry.file, candidate.mark())) {
            // No later hook would say that the finding may be the agent's.
            let topic = candidate.topic(view);
            topic.filter(|topic| [Topic::Unknown, Topic::UnknownElsewhere].contains(topic))
        } else {
            None
        };
        if let Some(topic) = topic
            && view.ruling(candidate.checker, entry) == Ruling::Fails
        {
            failing.push((candidate, topic));
        }
    }
    failing
}

/// The findings that a check takes for git's, but that a server knew as the agent's before. A check
/// is slower, and may have missed the state that shows whose they are.
fn own_by_server(view: &HookView<'_>, all: &[Candidate<'_>]) -> BTreeSet<FindingId> {
    // When each of the servers' own findings was born. A server may lag behind the check, and
    // then only the text of a finding's line identifies the finding.
    let mut current = BTreeMap::new();
    let mut outdated = BTreeMap::new();
    for candidate in all {
        let entry = &candidate.entry;
        if !view.is_own(entry) || !candidate.checker.profile().answers_with_edit {
            continue;
        }
        if entry.is_current {
            current.insert(candidate.spot(), entry.tracked.born);
        } else {
            outdated.insert((entry.file, candidate.mark()), entry.tracked.born);
        }
    }
    let mut own = BTreeSet::new();
    for candidate in all.iter().filter(|candidate| candidate.entry.tracked.origin == Origin::Old) {
        let tracked = candidate.entry.tracked;
        let mut born = current.get(&candidate.spot());
        if born.is_none() && !tracked.may_have_moved() {
            born = outdated.get(&(candidate.entry.file, candidate.mark()));
        }
        if born.is_some_and(|born| view.changes.has_git_between(*born, tracked.born)) {
            own.insert(candidate.id());
        }
    }
    own
}
