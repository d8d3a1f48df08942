//! What a hook waits for. After an edit, that is the files that the edit names and the dependents
//! that it probably touches. At a stop, it is everything that the agent's changes may bear on.

use std::time::Duration;

use lsphook_model::path::AbsPath;

use crate::checkers::CheckerState;
use crate::ids::Time;
use crate::input::{HookKind, Urgency};
use crate::news;
use crate::scheduler::{Queue, Want};
use crate::view::HookView;

/// The remaining dependents are waited for too if they should take no longer than this.
const CHEAP: Duration = Duration::from_millis(600);
/// A second hold costs the agent a round with its model, so a stop waits this long to avoid one.
const WORTH_ONE_HOLD: Duration = Duration::from_secs(3);

pub enum Wait {
    No,
    /// Until the hook's deadline, or until this earlier time.
    Yes(Option<Time>),
    /// The stop is sure to hold the turn, and waits until this time for checks that are nearly done.
    BeforeHold(Time),
}

pub fn must_wait(view: &HookView<'_>, now: Time) -> Wait {
    let kind = view.pending.kind();
    if view.is_silent() && !kind.is_before() {
        return Wait::No;
    }
    if let HookKind::Stop(stop) = kind {
        return wait_at_stop(view, stop.repeated, now);
    }
    let mut working = view.own_checkers().filter(|(_, queue)| !queue.is_stalled());
    if view.pending.waits_for_all() {
        let waits = working.any(|(checker, _)| view.is_unfinished(checker));
        return if waits { Wait::Yes(None) } else { Wait::No };
    }
    let mut limits = Vec::new();
    for (checker, queue) in working {
        let is_awaited = if kind.is_before() {
            lacks_baseline(view, checker, queue)
        } else {
            awaits_answer(view, checker, queue)
        };
        let limit = queue.worth_waiting_until(now, view.settings.write_budget);
        if is_awaited && limit.is_none_or(|limit| limit > now) {
            limits.push(limit);
        }
    }
    if limits.is_empty() { Wait::No } else { Wait::Yes(limits.into_iter().flatten().min()) }
}

/// A stop waits for every checker, unless the turn is sure to be held. Then the next stop comes
/// anyway, and judges what the slower checks have found meanwhile.
fn wait_at_stop(view: &HookView<'_>, is_repeated: bool, now: Time) -> Wait {
    let awaited = Vec::from_iter(view.awaited_at_stop());
    if awaited.is_empty() {
        return Wait::No;
    }
    if !view.mailbox.can_hold_twice(is_repeated) || !news::is_sure_to_hold(view) {
        return Wait::Yes(None);
    }
    let until = view.pending.sure_since().unwrap_or(now) + WORTH_ONE_HOLD;
    let has_close_check = awaited.iter().any(|(_, queue)| queue.expected_answer(now) <= until);
    if now < until && has_close_check { Wait::BeforeHold(until) } else { Wait::No }
}

fn awaits_answer(view: &HookView<'_>, checker: &CheckerState, queue: &Queue) -> bool {
    let ledger = checker.ledger();
    let mut dependents = 0;
    let mut lacks_history = false;
    for (file, want) in queue.wants().iter() {
        if awaits_file(view, checker, file, want) {
            if !ledger.is_clean_but_undecided(file) {
                return true;
            }
            lacks_history = true;
        } else if want.interest(view.agent()).is_some_and(|interest| {
            interest.urgency == Urgency::Dependent && interest.state > view.mailbox.answered()
        }) {
            dependents += 1;
        }
    }
    // What a clean file had before matters only if a finding may have moved from it to another.
    let has_news = || ledger.entries().any(|entry| view.is_own(&entry) && view.is_untold(&entry));
    (dependents > 0 && queue.pace().per_file() * dependents <= CHEAP)
        || (lacks_history && has_news())
        || (checker.profile().answers_with_edit && !view.held_back(checker).is_empty())
}

fn awaits_file(view: &HookView<'_>, checker: &CheckerState, file: &AbsPath, want: &Want) -> bool {
    let kind = view.pending.kind();
    let mailbox = view.mailbox;
    // A hook with a change of its own, or for a file of no known language, does not linger for
    // earlier changes. One stuck server must not slow every other edit.
    let is_general = matches!(kind, HookKind::BatchEnd) || kind.is_command();
    let follows_up = is_general && !view.has_unanswered_change();

    let reports_reads = is_general || kind.has_reads();
    let is_read = mailbox.has_just_read(file) || (follows_up && mailbox.reads().contains(file));
    if reports_reads && is_read && checker.profile().answers_with_edit {
        return true;
    }
    let Some(interest) = want.interest(view.agent()) else { return false };
    if interest.state > mailbox.answered() {
        interest.urgency <= Urgency::Likely
    } else {
        interest.urgency == Urgency::Named && follows_up && !want.is_excused()
    }
}

/// Whether the call may change what only a private copy could undo, before the checker has seen the
/// workspace as it is. That would not lose the answer, but would delay it.
fn lacks_baseline(view: &HookView<'_>, checker: &CheckerState, queue: &Queue) -> bool {
    let Some(call) = view.pending.kind().call() else { return false };
    let profile = checker.profile();
    let may_write_its_files = call.command.is_some() || view.pending.needs(checker.id());
    let is_at_risk = call.reconfigures || (profile.reads_disk && may_write_its_files);
    let is_too_late = view.is_unfinished(checker);
    let has_work = queue.wants().iter().any(|(_, want)| !want.is_excused());
    profile.answers_with_edit && is_at_risk && !is_too_late && has_work
}
