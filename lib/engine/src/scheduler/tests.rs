use super::*;
use crate::changes::Author;
use crate::effect::Job;
use crate::input::{CheckerUpdate, CheckerUpdates, Profile};
use crate::testing::{ANN, CHECKER, at, by, change, edit, path, profile};

/// A scheduler with one checker, for which Ann changed the file `a` at time 0.
struct Fixture {
    scheduler: Scheduler,
    checkers: Checkers,
    changes: Changes,
}

impl Fixture {
    fn new(profile: Profile) -> Self {
        let mut fixture = Self {
            scheduler: Scheduler::default(),
            checkers: Checkers::default(),
            changes: Changes::default(),
        };
        let enlisted = vec![CheckerUpdate { profile, files: None }];
        fixture.checkers.update(
            CheckerUpdates { enlisted, retired: Vec::new() },
            &fixture.changes,
            |_, _| false,
        );
        let change = change(&[edit("a", 1, 2)]);
        fixture.changes.record(by(Author::Agent(ANN), 1), &change, &BTreeSet::new());
        let (checker, impact) = (fixture.checkers.get(CHECKER).unwrap(), &change.impacts[&CHECKER]);
        fixture.scheduler.note_change(
            at(0),
            checker,
            impact,
            Some(ANN),
            Vec::new(),
            fixture.changes.now(),
        );
        fixture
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
    let mut fixture = Fixture::new(profile(Scope::File));
    let job = fixture.job(0, false).unwrap();
    assert_eq!((job.subjects, job.is_background), (vec![path("a")], false));
    assert!(fixture.job(1, false).is_none());
}

#[test]
fn a_check_waits_for_a_lull_and_then_runs_in_the_background() {
    let mut fixture = Fixture::new(check());
    assert!(fixture.job(0, false).is_none());
    assert_eq!(fixture.scheduler.wake(), Some(at(0) + SHORT_LULL));
    assert!(fixture.job(SHORT_LULL.as_millis() as u64, false).unwrap().is_background);
}

#[test]
fn a_check_waits_longer_until_two_edits_in_a_row_have_left_it_time() {
    let mut fixture = Fixture::new(check());
    for (now, lull) in
        [(100, SHORT_LULL), (1_000, LONG_LULL), (5_000, LONG_LULL), (9_000, SHORT_LULL)]
    {
        fixture.scheduler.queue(CHECKER).note_change(at(now), false);
        assert!(fixture.job(now, false).is_none());
        assert_eq!(fixture.scheduler.wake(), Some(at(now) + lull));
    }
}

#[test]
fn a_check_does_not_start_while_a_server_is_at_work_on_an_edit() {
    let mut fixture = Fixture::new(profile(Scope::File));
    let (id, state) = (CheckerId(2), fixture.changes.now());
    let enlisted = vec![CheckerUpdate { profile: Profile { id, ..check() }, files: None }];
    fixture.checkers.update(
        CheckerUpdates { enlisted, retired: Vec::new() },
        &fixture.changes,
        |_, _| false,
    );
    fixture.scheduler.queue(id).wants_mut().add(&path(""), Urgency::Background, state);
    assert_eq!(fixture.job(0, false).unwrap().checker, CHECKER);
    assert!(fixture.job(9_000, false).is_none());
    assert_eq!(fixture.job(9_001, true).unwrap().checker, id);
}

#[test]
fn a_stop_does_not_wait_for_a_lull() {
    assert!(!Fixture::new(check()).job(0, true).unwrap().is_background);
}

#[test]
fn a_spoiled_job_is_cancelled_unless_it_is_a_first_build() {
    for (profile, is_cancelled) in [(profile(Scope::File), true), (check(), false)] {
        let mut fixture = Fixture::new(profile);
        fixture.job(0, true).unwrap();
        fixture.scheduler.queue(CHECKER).spoil();
        assert_eq!(
            matches!(fixture.dispatch(1, true).first(), Some(Effect::Cancel(_))),
            is_cancelled
        );
    }
}

#[test]
fn a_checker_that_has_failed_rests_until_something_gives_it_cause() {
    let mut fixture = Fixture::new(profile(Scope::File));
    fixture.job(0, false).unwrap();
    assert!(matches!(fixture.scheduler.queue(CHECKER).fail(), AfterFailure::Stalled));
    assert!(fixture.job(1, true).is_none());
    fixture.scheduler.queue(CHECKER).revive();
    assert!(fixture.job(2, false).is_some());
}

#[test]
fn no_hook_waits_for_a_checker_that_has_been_busy_for_twice_its_budget() {
    let mut fixture = Fixture::new(profile(Scope::File));
    fixture.job(0, false).unwrap();
    let patience = |now| {
        fixture.scheduler.get(CHECKER).unwrap().worth_waiting_until(at(now), Duration::from_secs(3))
    };
    assert_eq!((patience(5_000), patience(7_000)), (None, Some(at(7_000))));
}
