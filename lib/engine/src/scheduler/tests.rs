use super::*;
use crate::changes::Author;
use crate::effect::Job;
use crate::input::{CheckerUpdate, CheckerUpdates, Profile};
use crate::testing::{ANN, CHECKER, at, by, change, edit, path, profile};

/// A scheduler with one checker, for which Ann changed the file `a` at time 0.
struct Shop {
    scheduler: Scheduler,
    checkers: Checkers,
    changes: Changes,
}

impl Shop {
    fn new(profile: Profile) -> Self {
        let mut shop = Self {
            scheduler: Scheduler::default(),
            checkers: Checkers::default(),
            changes: Changes::default(),
        };
        let enlisted = vec![CheckerUpdate { profile, files: None }];
        shop.checkers.update(
            CheckerUpdates { enlisted, retired: Vec::new() },
            &shop.changes,
            |_, _| false,
        );
        let change = change(&[edit("a", 1, 2)]);
        shop.changes.record(by(Author::Agent(ANN), 1), &change, &BTreeSet::new());
        let (checker, impact) = (shop.checkers.get(CHECKER).unwrap(), &change.impacts[&CHECKER]);
        shop.scheduler.note_change(
            at(0),
            checker,
            impact,
            Some(ANN),
            [].into_iter(),
            shop.changes.now(),
        );
        shop
    }

    fn dispatch(&mut self, now: u64, is_awaited: bool) -> Vec<Effect> {
        let (disturbed, mut effects) = (&BTreeSet::new(), Vec::new());
        let conditions = Conditions {
            now: at(now),
            is_awaited,
            write_announced: None,
            disturbed,
            parallel_checks: 2,
        };
        self.scheduler.dispatch(&self.checkers, &self.changes, &conditions, &mut effects);
        effects
    }

    fn job(&mut self, now: u64, is_awaited: bool) -> Option<Job> {
        let run = |effect| if let Effect::Run(job) = effect { Some(job) } else { None };
        self.dispatch(now, is_awaited).into_iter().find_map(run)
    }
}

fn check() -> Profile {
    Profile { answers_with_edit: false, reads_disk: true, ..profile(Scope::Project) }
}

#[test]
fn a_server_starts_on_an_edit_at_once_and_has_one_job_at_a_time() {
    let mut shop = Shop::new(profile(Scope::File));
    let job = shop.job(0, false).unwrap();
    assert_eq!((job.subjects, job.is_background), (vec![path("a")], false));
    assert!(shop.job(1, false).is_none());
}

#[test]
fn a_check_waits_for_a_lull_and_then_runs_in_the_background() {
    let mut shop = Shop::new(check());
    assert!(shop.job(0, false).is_none());
    assert_eq!(shop.scheduler.wake(), Some(at(0) + SHORT_LULL));
    assert!(shop.job(SHORT_LULL.as_millis() as u64, false).unwrap().is_background);
}

#[test]
fn a_check_waits_longer_until_two_edits_in_a_row_have_left_it_time() {
    let mut shop = Shop::new(check());
    for (now, lull) in
        [(100, SHORT_LULL), (1_000, LONG_LULL), (5_000, LONG_LULL), (9_000, SHORT_LULL)]
    {
        shop.scheduler.queue(CHECKER).note_change(at(now), false);
        assert!(shop.job(now, false).is_none());
        assert_eq!(shop.scheduler.wake(), Some(at(now) + lull));
    }
}

#[test]
fn a_check_does_not_start_while_a_server_is_at_work_on_an_edit() {
    let mut shop = Shop::new(profile(Scope::File));
    let (id, state) = (CheckerId(2), shop.changes.now());
    let enlisted = vec![CheckerUpdate { profile: Profile { id, ..check() }, files: None }];
    shop.checkers.update(
        CheckerUpdates { enlisted, retired: Vec::new() },
        &shop.changes,
        |_, _| false,
    );
    shop.scheduler.queue(id).wants_mut().add(&path(""), Urgency::Background, state);
    assert_eq!(shop.job(0, false).unwrap().checker, CHECKER);
    assert!(shop.job(9_000, false).is_none());
    assert_eq!(shop.job(9_001, true).unwrap().checker, id);
}

#[test]
fn a_stop_does_not_wait_for_a_lull() {
    assert!(!Shop::new(check()).job(0, true).unwrap().is_background);
}

#[test]
fn a_spoiled_job_is_cancelled_unless_it_is_a_first_build() {
    for (profile, is_cancelled) in [(profile(Scope::File), true), (check(), false)] {
        let mut shop = Shop::new(profile);
        shop.job(0, true).unwrap();
        shop.scheduler.queue(CHECKER).spoil(|_| true);
        assert_eq!(matches!(shop.dispatch(1, true).first(), Some(Effect::Cancel(_))), is_cancelled);
    }
}

#[test]
fn a_checker_that_has_failed_rests_until_something_gives_it_cause() {
    let mut shop = Shop::new(profile(Scope::File));
    shop.job(0, false).unwrap();
    assert!(matches!(shop.scheduler.queue(CHECKER).fail(), Setback::Stalled));
    assert!(shop.job(1, true).is_none());
    shop.scheduler.queue(CHECKER).revive();
    assert!(shop.job(2, false).is_some());
}

#[test]
fn no_hook_waits_for_a_checker_that_has_been_busy_for_twice_its_budget() {
    let mut shop = Shop::new(profile(Scope::File));
    shop.job(0, false).unwrap();
    let patience =
        |now| shop.scheduler.get(CHECKER).unwrap().patience(at(now), Duration::from_secs(3));
    assert_eq!((patience(5_000), patience(7_000)), (None, Some(at(7_000))));
}
