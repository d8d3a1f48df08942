use lsphook_model::event::Start;

use super::*;
use crate::input::Observed;
use crate::report::{ReportItem, Topic};
use crate::testing::{ANN, error, path};
use crate::verdict::Ruling;

const CAPS: Caps =
    Caps { max_per_file: 20, max_per_report: 50, max_bytes: 4_000, quick_fixes: true };

/// An error in each of these files, numbered from 0.
fn draft(topic: Topic, files: &[&str]) -> Draft {
    let mut draft = Draft { stop: (topic == Topic::Standing).then_some(false), ..Draft::default() };
    for (id, file) in (0..).zip(files) {
        let finding = error(id as u32 + 1, "bad");
        let observed = Observed { finding, fails_check: true, meaning: None };
        let item = ReportItem::new(path(file), &observed, "checker", Ruling::Fails);
        draft.news.items.push(ReportItem { id, topic, ..item });
    }
    draft
}

fn send(outbox: &mut Outbox, draft: Draft, is_delivered: bool) -> String {
    let report = outbox.send(HookId(1), ANN, draft, &CAPS, &path(""));
    outbox.close(HookId(1), is_delivered);
    report.text
}

#[test]
fn only_what_was_delivered_is_told_and_compaction_forgets_it() {
    let mut outbox = Outbox::default();
    send(&mut outbox, draft(Topic::New, &["a"]), false);
    assert_eq!(outbox.mailbox(ANN).told(0), None);
    send(&mut outbox, draft(Topic::New, &["a"]), true);
    assert_eq!(outbox.mailbox(ANN).told(0), Some(Told::Listed));
    outbox.mailbox(ANN).start(&Start::Compact { previous_session: None });
    assert_eq!(outbox.mailbox(ANN).told(0), None);
}

#[test]
fn only_a_told_error_is_said_to_be_fixed() {
    let mut outbox = Outbox::default();
    send(&mut outbox, draft(Topic::New, &["a"]), true);
    outbox.forget(&[0, 1].map(|id| Gone { id, is_fixed: true }));
    assert_eq!(send(&mut outbox, Draft::default(), true), "lsphook: 1 earlier error is fixed.");
    assert_eq!(send(&mut outbox, Draft::default(), true), "");
}

#[test]
fn a_turn_is_held_once_for_the_same_errors() {
    let mut outbox = Outbox::default();
    let held = [&["a"][..], &["a"], &["a", "b"]]
        .map(|files| !send(&mut outbox, draft(Topic::Standing, files), true).is_empty());
    assert_eq!(held, [true, false, true]);
}

#[test]
fn an_error_that_returns_before_the_check_has_seen_it_mended_holds_the_turn_again() {
    let mut outbox = Outbox::default();
    send(&mut outbox, draft(Topic::Standing, &["a"]), true);
    outbox.forget_duplicates(&[Duplicate { fixed: 7, outdated: 0 }]);
    outbox.forget(&[Gone { id: 7, is_fixed: true }]);
    assert_eq!(send(&mut outbox, Draft::default(), true), "lsphook: 1 earlier error is fixed.");
    assert_ne!(send(&mut outbox, draft(Topic::Standing, &["a"]), true), "");
}

#[test]
fn an_error_that_two_runs_of_one_check_find_is_told_as_if_one_had() {
    let mut twice = draft(Topic::New, &["a"]);
    twice.news.items.push(ReportItem { id: 1, ..twice.news.items[0].clone() });
    let once = draft(Topic::New, &["a"]);
    assert_eq!(send(&mut Outbox::default(), twice, true), send(&mut Outbox::default(), once, true));
}

#[test]
fn a_missing_checker_is_named_once() {
    let mut outbox = Outbox::default();
    let said = [(); 2].map(|()| {
        outbox
            .mailbox(ANN)
            .notify(Notice::Unavailable("checker: it is missing".into()), Some(&path("a")));
        send(&mut outbox, Draft::default(), true).contains("it is missing")
    });
    assert_eq!(said, [true, false]);
}

#[test]
fn a_flood_in_one_file_hides_no_other_and_says_how_to_see_the_rest() {
    let others = Vec::from_iter((0..40).map(|number| format!("other{number}.x")));
    let files =
        Vec::from_iter(["many.x"; 200].into_iter().chain(others.iter().map(String::as_str)));
    for is_alike in [true, false] {
        let mut draft = draft(Topic::New, &files);
        for item in draft.news.items.iter_mut().filter(|_| !is_alike) {
            item.finding.message = format!("fault {}", item.id);
        }
        let text = send(&mut Outbox::default(), draft, true);
        assert!(
            text.len() <= CAPS.max_bytes && text.contains("lsphook check lists them"),
            "{text}"
        );
        assert!(files.iter().all(|file| text.contains(file)), "{text}");
    }
}
