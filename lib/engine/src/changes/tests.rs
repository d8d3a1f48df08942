use super::*;
use crate::input::CommitDiff;
use crate::testing::{ANN, BOB, CHECKER, by, change, edit, path, version};

const FILTER: StepFilter =
    StepFilter { checker: CHECKER, added_at: StateId(0), earlier_reach: Reach::Everything };

fn record(changes: &mut Changes, author: Author, change: &ChangeSet) -> Recorded {
    changes.record(by(author, changes.now().0), change, &BTreeSet::new())
}

#[test]
fn a_merge_is_a_step_of_gits_and_then_one_of_its_authors() {
    let mut changes = Changes::default();
    let theirs = CommitDiff { is_own: false, files: vec![edit("ours", 1, 2)] };
    let merge = ChangeSet { commit_diffs: vec![theirs], ..change(&[edit("theirs", 3, 4)]) };
    let recorded = record(&mut changes, Author::Agent(ANN), &merge);
    assert_eq!((recorded.brought, recorded.has_own_step), (2, true));
    let span = changes.span(StateId(0), changes.now(), FILTER, &path("ours"));
    assert_eq!(Vec::from_iter(span.authors()), [Author::Git, Author::Agent(ANN)]);
    assert_eq!(changes.versions_in(StateId(1)), [(path("ours"), version(1))]);
}

#[test]
fn a_checkout_has_no_step_of_its_authors() {
    let commit = CommitDiff { is_own: false, files: Vec::new() };
    let checkout = ChangeSet { commit_diffs: vec![commit], ..change(&[edit("a", 1, 2)]) };
    assert!(!record(&mut Changes::default(), Author::Agent(ANN), &checkout).has_own_step);
}

#[test]
fn one_author_in_anothers_file_may_have_undone_its_work() {
    let mut changes = Changes::default();
    record(&mut changes, Author::Outsider, &change(&[edit("a", 1, 2)]));
    record(&mut changes, Author::Agent(ANN), &change(&[edit("b", 3, 4)]));
    assert!(!changes.span(StateId(0), changes.now(), FILTER, &path("a")).is_contested());
    record(&mut changes, Author::Agent(ANN), &change(&[edit("a", 2, 1)]));
    assert!(changes.span(StateId(0), changes.now(), FILTER, &path("a")).is_contested());
}

#[test]
fn one_authors_many_steps_are_joined_and_still_lead_back() {
    let mut changes = Changes::default();
    for number in 1..=2 * MOST_STEPS as u64 {
        record(&mut changes, Author::Agent(ANN), &change(&[edit("a", number, number + 1)]));
    }
    assert_eq!(changes.trim(StateId(0), true), BTreeSet::new());
    assert_eq!(changes.version_in(StateId(0), &path("a")), Some(version(1)));
}

#[test]
fn authors_are_named_when_their_steps_must_be_dropped() {
    let mut changes = Changes::default();
    for number in 0..=MOST_STEPS as u64 {
        let author = Author::Agent([ANN, BOB][number as usize % 2]);
        record(&mut changes, author, &change(&[edit("a", number, number + 1)]));
    }
    assert_eq!(changes.trim(StateId(0), true), [ANN].into());
}
