//! What a hook waits for. After an edit that is the files that it names and the dependents that it
//! probably touches. At a stop it is everything that the agent's changes may bear on.

use std::collections::BTreeSet;
use std::time::Duration;

use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;

use crate::changes::Changes;
use crate::checkers::{Checker, Checkers};
use crate::hooks::Parked;
use crate::ids::{AgentId, EnvironmentId, StateId, Time};
use crate::input::{HookKind, Settings, Urgency};
use crate::ledger::{Origin, Standing};
use crate::news;
use crate::outbox::Mailbox;
use crate::scheduler::{Queue, Scheduler, Want};
use crate::sessions::Sessions;
use crate::verdict::{self, Authority, FileStatus, Ruling};

/// The remaining dependents are waited for too if they should take no longer than this.
const CHEAP: Duration = Duration::from_millis(600);
/// A second hold costs the agent a round with its model, so a stop waits this long to avoid one.
const WORTH_ONE_HOLD: Duration = Duration::from_secs(3);

/// The core's state as it bears on one hook. It can only be read.
pub struct View<'a> {
    pub parked: &'a Parked,
    pub mailbox: &'a Mailbox,
    pub checkers: &'a Checkers,
    pub scheduler: &'a Scheduler,
    pub changes: &'a Changes,
    pub sessions: &'a Sessions,
    pub settings: &'a Settings,
    /// The agents whose changes the hook answers for.
    pub agents: Vec<AgentId>,
    pub environments: BTreeSet<EnvironmentId>,
}

pub enum Wait {
    No,
    /// Until the hook's deadline, or this earlier time.
    Yes(Option<Time>),
    /// The stop is sure to hold the turn, and waits until this time for checks that are nearly done.
    BeforeHold(Time),
}

impl<'a> View<'a> {
    /// The checkers that the hook hears from, each with its queue.
    pub fn heard(&self) -> impl Iterator<Item = (&Checker, &Queue)> {
        let heard = self.checkers.heard_in(&self.environments);
        heard.filter_map(|checker| Some((checker, self.scheduler.get(checker.id())?)))
    }

    pub fn last_change(&self) -> StateId {
        self.agents.iter().map(|agent| self.sessions.last_change(*agent)).max().unwrap_or_default()
    }

    pub fn has_unanswered_change(&self) -> bool {
        self.sessions.last_change(self.parked.agent()) > self.mailbox.answered()
    }

    /// Whether the hook is to say nothing, and so has nothing to wait for.
    pub fn is_silent(&self) -> bool {
        let hook = self.parked.hook();
        let by_policy = match &hook.kind {
            HookKind::Before(_) | HookKind::End => true,
            HookKind::Start(_) => false,
            HookKind::Stop(_) => !self.settings.stop_check,
            _ if hook.from_command => return false,
            HookKind::After(call) if call.batch_follows => true,
            HookKind::After(_) if self.sessions.ends_batches(self.parked.agent()) => true,
            _ => self.settings.end_of_turn_only,
        };
        by_policy || hook.is_muted
    }

    pub fn is_theirs(&self, standing: &Standing<'_>) -> bool {
        matches!(standing.tracked.origin, Origin::Agent(agent) if self.agents.contains(&agent))
    }

    /// Whether the checker has yet to judge something that these agents did.
    pub fn is_unfinished(&self, checker: &Checker, queue: &Queue) -> bool {
        let is_theirs = |agent| self.agents.contains(&agent);
        queue.wants().iter().any(|(_, want)| self.has_interest(want))
            || self.checkers.sweep_target(checker, self.changes, is_theirs).is_some()
    }

    pub fn ruling(&self, checker: &Checker, standing: &Standing<'_>) -> Ruling {
        let authority = self.authority(checker, standing.file);
        verdict::rule(&standing.tracked.observed, authority, self.settings.stop_for_lint)
    }

    pub fn authority(&self, checker: &Checker, file: &AbsPath) -> Authority {
        if !checker.profile().yields {
            return Authority::Itself;
        }
        let checks = self.checkers.checks_of(checker).filter(|check| check.looks_at(file));
        Authority::from_checks(checks.map(|check| self.file_status(check, file)))
    }

    fn file_status(&self, check: &Checker, file: &AbsPath) -> FileStatus {
        if check.failure().is_some() {
            return FileStatus::Unchecked;
        }
        let ledger = check.ledger();
        let status = ledger.extent().status(file);
        let queue = self.scheduler.get(check.id());
        if queue.is_some_and(|queue| !self.is_unfinished(check, queue)) {
            return status;
        }
        // The last run cannot have listed a file that was made after it.
        let last_run = ledger.last_seen(ledger.subject_of(file));
        let is_new = self.changes.version_in(last_run, file) == Some(Version::Absent);
        if status == FileStatus::LeftOut && !is_new { status } else { FileStatus::Pending }
    }

    fn has_interest(&self, want: &Want) -> bool {
        want.interests().any(|(agent, _)| self.agents.contains(&agent))
    }

    /// A server that yields to checks counts only while it is yet to see a file in which one of
    /// them takes a finding for git's. The server may know that as the agent's.
    pub fn counts_at_stop(&self, checker: &Checker, queue: &Queue) -> bool {
        let may_be_theirs = |Standing { file, tracked, .. }| {
            tracked.origin == Origin::Old
                && self.changes.has_git_between(StateId::default(), tracked.born)
                && queue.wants().get(file).is_some_and(|want| self.has_interest(want))
        };
        let mut judged = self.checkers.checks_of(checker).flat_map(|it| it.ledger().standing());
        !self.checkers.defers_to_checks(checker) || judged.any(may_be_theirs)
    }

    /// The checkers that have yet to judge something, and that a stop would wait for.
    pub fn awaited_at_stop(&self) -> impl Iterator<Item = (&Checker, &Queue)> {
        self.heard().filter(|(checker, queue)| {
            !queue.is_stalled()
                && self.is_unfinished(checker, queue)
                && self.counts_at_stop(checker, queue)
        })
    }

    /// The files with untold findings from the agent's last change, or from one that the checker
    /// was behind with, which someone else's change has put in doubt again.
    pub fn held_back(&self, checker: &'a Checker) -> impl Iterator<Item = &AbsPath> {
        let (agent, ledger) = (self.parked.agent(), checker.ledger());
        let was_behind = self.mailbox.behind().contains(&checker.id());
        let is_held_back = move |it: &Standing<'_>| {
            !it.is_current
                && it.tracked.finding().stage != Stage::Format
                && it.tracked.origin.suspect() == Some(agent)
                && (was_behind || it.tracked.appeared > self.mailbox.answered())
                && self.mailbox.told(it.tracked.id).is_none()
                && !ledger.is_settled(it.file)
        };
        let standing = self.has_unanswered_change().then(|| ledger.standing());
        standing.into_iter().flatten().filter(is_held_back).map(|it| it.file)
    }
}

pub fn must_wait(view: &View<'_>, now: Time) -> Wait {
    let mut working = view.heard().filter(|(_, queue)| !queue.is_stalled());
    let is_before = matches!(view.parked.kind(), HookKind::Before(_));
    if view.is_silent() && !is_before {
        return Wait::No;
    }
    if let HookKind::Stop(stop) = view.parked.kind() {
        return wait_at_stop(view, stop.repeated, now);
    }
    if view.parked.waits_for_all() {
        let waits = working.any(|(checker, queue)| view.is_unfinished(checker, queue));
        return if waits { Wait::Yes(None) } else { Wait::No };
    }
    let awaited = working.filter(|(checker, queue)| match is_before {
        true => lacks_baseline(view, checker, queue),
        false => awaits_answer(view, checker, queue),
    });
    let patiences = awaited.map(|(_, queue)| queue.patience(now, view.settings.write_budget));
    let waits: Vec<_> = patiences.filter(|until| until.is_none_or(|until| until > now)).collect();
    if waits.is_empty() { Wait::No } else { Wait::Yes(waits.into_iter().flatten().min()) }
}

/// A stop waits for every checker, unless the turn is sure to be held. Then the next stop comes
/// anyway, and judges what the slower checks have found meanwhile.
fn wait_at_stop(view: &View<'_>, is_repeated: bool, now: Time) -> Wait {
    let awaited = Vec::from_iter(view.awaited_at_stop());
    if awaited.is_empty() {
        return Wait::No;
    }
    if !view.mailbox.can_hold_twice(is_repeated) || !news::is_sure_to_hold(view) {
        return Wait::Yes(None);
    }
    let until = view.parked.sure_since().unwrap_or(now) + WORTH_ONE_HOLD;
    let is_close = |(_, queue): &(_, &Queue)| queue.expected_answer(now) <= until;
    if now < until && awaited.iter().any(is_close) { Wait::BeforeHold(until) } else { Wait::No }
}

fn awaits_answer(view: &View<'_>, checker: &Checker, queue: &Queue) -> bool {
    let (kind, mailbox, agent) = (view.parked.kind(), view.mailbox, view.parked.agent());
    // A hook with a change of its own, or for a file of no known language, does not linger for
    // earlier ones: one stuck server must not slow every other edit.
    let is_general = matches!(kind, HookKind::BatchEnd) || kind.is_command();
    let follows_up = is_general && !view.has_unanswered_change();
    let reports_reads = is_general || kind.call().is_some_and(|call| call.has_reads);
    let (mut dependents, mut lacks_history) = (0, false);
    for (file, want) in queue.wants().iter() {
        let is_read = mailbox.has_just_read(file) || (follows_up && mailbox.reads().contains(file));
        let is_awaited =
            match want.interest(agent).map(|it| (it.urgency, it.state > mailbox.answered())) {
                _ if reports_reads && is_read && checker.profile().answers_with_edit => true,
                Some((Urgency::Named | Urgency::Likely, true)) => true,
                Some((Urgency::Named, false)) => follows_up && !want.is_excused(),
                Some((Urgency::Dependent, true)) => {
                    dependents += 1;
                    false
                }
                _ => false,
            };
        match is_awaited && checker.ledger().is_clean_but_undecided(file) {
            true => lacks_history = true,
            false if is_awaited => return true,
            false => {}
        }
    }
    // What a clean file had before matters only if it may have moved to another.
    let has_news = || {
        let mut standing = checker.ledger().standing();
        standing.any(|it| view.is_theirs(&it) && mailbox.told(it.tracked.id).is_none())
    };
    (dependents > 0 && queue.pace().per_file() * dependents <= CHEAP)
        || (lacks_history && has_news())
        || (checker.profile().answers_with_edit && view.held_back(checker).next().is_some())
}

/// Whether the call may change what only a private copy could undo, before the checker has seen it
/// as it is. That would not lose the answer, but would delay it.
fn lacks_baseline(view: &View<'_>, checker: &Checker, queue: &Queue) -> bool {
    let (Some(call), profile) = (view.parked.kind().call(), checker.profile()) else {
        return false;
    };
    let may_write_its_files = call.command.is_some() || view.parked.needs(checker.id());
    let is_at_risk = call.reconfigures || (profile.reads_disk && may_write_its_files);
    let is_too_late = view.is_unfinished(checker, queue);
    let has_work = queue.wants().iter().any(|(_, want)| !want.is_excused());
    profile.answers_with_edit && is_at_risk && !is_too_late && has_work
}
