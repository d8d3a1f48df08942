use lsphook_model::text::LineHashes;

use super::*;
use crate::input::{ChangeSet, CommitDiff, FileFindings, Observed, RenamedWord};
use crate::testing::{ANN, BOB, by, change, edit, error, path, profile};

/// A ledger of whole projects, in which every line that starts with `bad` is an error.
struct Fixture {
    ledger: Ledger,
    changes: Changes,
    ids: Counter,
}

type Files<'a> = &'a [(&'a str, &'a str)];

impl Fixture {
    fn new(files: Files<'_>) -> Self {
        let ledger = Ledger::new(&profile(Scope::Project), StateId(0));
        let mut fixture = Self { ledger, changes: Changes::default(), ids: Counter::default() };
        fixture.see(None, files);
        fixture
    }

    fn record(&mut self, author: Author, change: &ChangeSet) {
        self.changes.record(by(author, self.changes.now().0), change, &BTreeSet::new());
        self.ledger.outdate_all(self.changes.now());
    }

    fn see(&mut self, older: Option<StateId>, files: Files<'_>) {
        let page = |text: &str| {
            let bad = text.lines().zip(1..).filter(|(line, _)| line.starts_with("bad"));
            let observed = |(text, line)| Observed {
                finding: error(line, text),
                fails_check: true,
                meaning: None,
            };
            FileFindings {
                lines: LineHashes::exact(text.lines()),
                findings: bad.map(observed).collect(),
                ..FileFindings::default()
            }
        };
        let (root, by_file) =
            ([path("")], files.iter().map(|(name, text)| (path(name), page(text))).collect());
        let answer = JobResult { by_subject: [(path(""), by_file)].into(), ..JobResult::default() };
        let (state, asked) = (older.unwrap_or(self.changes.now()), older.map(|_| &root[..]));
        self.ledger.observe(state, asked, &answer, &self.changes, &mut self.ids);
    }

    fn write(&mut self, author: Author, files: Files<'_>) {
        self.record(
            author,
            &change(&Vec::from_iter(files.iter().map(|(name, _)| edit(name, 1, 2)))),
        );
        self.see(None, files);
        self.ledger.confirm_gone(&self.changes, |_| false);
    }

    fn origins(&self) -> Vec<Option<AgentId>> {
        self.ledger.entries().map(|entry| entry.tracked.origin.suspect()).collect()
    }
}

#[test]
fn a_shifted_error_is_old_and_an_identical_second_is_not() {
    let mut fixture = Fixture::new(&[("a", "one\nbad\ntwo")]);
    fixture.write(Author::Agent(ANN), &[("a", "zero\none\nbad\ntwo\nbad")]);
    assert_eq!(fixture.origins(), [None, Some(ANN)]);
}

#[test]
fn an_error_that_moves_to_another_file_keeps_its_origin() {
    let mut fixture = Fixture::new(&[("a", "bad\none"), ("b", "two")]);
    fixture.write(Author::Agent(ANN), &[("a", "one"), ("b", "two\nbad")]);
    assert_eq!(fixture.origins(), [None]);
}

#[test]
fn an_error_that_a_rename_rewords_is_old() {
    let mut fixture = Fixture::new(&[("a", "bad area")]);
    let renames = vec![RenamedWord { old: "area".into(), new: "size".into(), is_lone: false }];
    fixture.record(Author::Agent(ANN), &ChangeSet { renames, ..change(&[edit("a", 1, 2)]) });
    fixture.see(None, &[("a", "bad size")]);
    assert_eq!(fixture.origins(), [None]);
}

#[test]
fn an_error_is_old_if_only_the_members_of_a_quoted_type_have_changed() {
    let mut fixture = Fixture::new(&[("a", "bad '{ size: number; }' for 'Box'")]);
    fixture.write(Author::Agent(ANN), &[("a", "bad '{ size: any; }' for 'Box'")]);
    assert_eq!(fixture.origins(), [None]);
    fixture.write(Author::Agent(ANN), &[("a", "bad '{ size: any; }' for 'Ball'")]);
    assert_eq!(fixture.origins(), [Some(ANN)]);
}

#[test]
fn an_error_that_a_person_fixed_is_new_when_an_agent_brings_it_back() {
    let mut fixture = Fixture::new(&[("a", "bad")]);
    fixture.write(Author::Outsider, &[("a", "good")]);
    fixture.write(Author::Agent(ANN), &[("a", "bad")]);
    assert_eq!(fixture.origins(), [Some(ANN)]);
}

#[test]
fn an_error_that_returns_beside_a_standing_syntax_error_was_not_hidden_by_it() {
    let mut fixture = Fixture::new(&[("a", "bad"), ("b", "good")]);
    fixture.record(Author::Agent(BOB), &change(&[edit("b", 1, 2)]));
    fixture.see(None, &[("a", ""), ("b", "bad syntax")]);
    fixture.write(Author::Agent(ANN), &[("a", "bad"), ("b", "bad syntax")]);
    assert_eq!(fixture.origins(), [Some(ANN), Some(BOB)]);
}

#[test]
fn an_agents_error_is_its_own_again_when_git_brings_it_back() {
    let mut fixture = Fixture::new(&[("a", "good")]);
    fixture.write(Author::Agent(ANN), &[("a", "bad")]);
    for text in ["good", "bad"] {
        let commit_diffs = vec![CommitDiff { is_own: false, files: Vec::new() }];
        fixture
            .record(Author::Agent(BOB), &ChangeSet { commit_diffs, ..change(&[edit("a", 1, 2)]) });
        fixture.see(None, &[("a", text)]);
    }
    assert_eq!(fixture.origins(), [Some(ANN)]);
}

#[test]
fn an_error_that_was_fixed_long_ago_is_its_agents_only_if_git_brings_it_back() {
    let by_git = vec![CommitDiff { is_own: false, files: Vec::new() }];
    for (commit_diffs, owner) in [(by_git, ANN), (Vec::new(), BOB)] {
        let mut fixture = Fixture::new(&[("a", "good")]);
        fixture.write(Author::Agent(ANN), &[("a", "bad")]);
        fixture.write(Author::Agent(ANN), &[("a", "good")]);
        fixture.ledger.tidy(fixture.changes.now(), |_| true);
        assert_eq!(fixture.ledger.owed(true), [(path(""), ANN)].into());
        fixture
            .record(Author::Agent(BOB), &ChangeSet { commit_diffs, ..change(&[edit("a", 1, 2)]) });
        fixture.see(None, &[("a", "bad")]);
        assert_eq!(fixture.origins(), [Some(owner)]);
    }
}

#[test]
fn the_state_between_two_authors_is_seen_before_either_is_blamed() {
    let mut fixture = Fixture::new(&[("a", "good")]);
    fixture.record(Author::Agent(ANN), &change(&[edit("a", 1, 2)]));
    fixture.write(Author::Agent(BOB), &[("a", "bad one\nbad two")]);
    assert_eq!(fixture.ledger.awaited_state(&path("")), Some(StateId(1)));
    assert_eq!(fixture.origins(), []);
    fixture.see(Some(StateId(1)), &[("a", "bad one")]);
    assert_eq!(fixture.origins(), [Some(ANN), Some(BOB)]);
}

#[test]
fn an_old_error_that_a_merge_fixed_is_new_when_the_merger_brings_it_back() {
    let mut fixture = Fixture::new(&[("a", "bad")]);
    let theirs = vec![CommitDiff { is_own: false, files: vec![edit("b", 2, 3)] }];
    fixture.record(
        Author::Agent(ANN),
        &ChangeSet { commit_diffs: theirs, ..change(&[edit("b", 1, 3)]) },
    );
    fixture.write(Author::Agent(ANN), &[("a", "bad"), ("b", "")]);
    while let Some(state) = fixture.ledger.awaited_state(&path("")) {
        let is_merged = state == StateId(2);
        fixture.see(Some(state), &[("a", if is_merged { "good" } else { "bad" })]);
    }
    assert_eq!(fixture.origins(), [Some(ANN)]);
}

#[test]
fn a_fixed_error_is_paired_with_its_duplicate_in_a_ledger_that_lags() {
    let [mut ahead, mut lagging] = [(); 2].map(|()| Fixture::new(&[("a", "bad one\nbad two")]));
    for fixture in [&mut ahead, &mut lagging] {
        fixture.record(Author::Agent(ANN), &change(&[edit("a", 1, 2)]));
    }
    ahead.see(None, &[("a", "good\nbad two")]);
    let fixed = ahead.ledger.confirm_gone(&ahead.changes, |_| false);
    let duplicates = ahead.ledger.duplicates_in(&lagging.ledger, &fixed);
    let first = lagging.ledger.entries().next().unwrap().tracked.id;
    assert_eq!(Vec::from_iter(duplicates.iter().map(|pair| pair.outdated)), [first]);
    assert!(lagging.ledger.duplicates_in(&ahead.ledger, &fixed).is_empty());
}

#[test]
fn five_thousand_errors_that_were_hidden_for_a_while_are_old() {
    let text: String = (0..5_000).map(|number| format!("bad {number}\n")).collect();
    let mut fixture = Fixture::new(&[("a", &text)]);
    let hidden = [("a", "bad syntax")];
    fixture.write(Author::Agent(ANN), &hidden);
    fixture.write(Author::Agent(ANN), &[("a", &text)]);
    assert_eq!(fixture.origins(), [None; 5_000]);
}
