//! What holds a turn, and that `lsphook check` fails for the same findings.

use insta::assert_snapshot;
use lsphook_engine::input::{Coverage, Excuse, JobResult, Settings};
use lsphook_engine::report::Notice;

use crate::checkers::{Checker, path};
use crate::workspace::{Workspace, settings};

const FILES: &[(&str, &str)] = &[("src/a.x", "fine"), ("examples/b.x", "fine")];

fn server_under(check: Checker) -> Workspace {
    Workspace::new(&[Checker::server("server").under(&check), check], FILES)
}

/// All that follows from one write.
fn turn(workspace: &mut Workspace, file: &str, text: &str) -> String {
    let told = workspace.write(&[(file, text)]);
    let stop = workspace.stop();
    format!("-- edit\n{told}\n-- stop: {stop}\n-- check: {}", workspace.check())
}

fn covers_only_src(answer: &mut JobResult) {
    answer.coverage = Coverage::Only([path("src")].into());
}

#[test]
fn a_lint_that_ci_rejects_holds_the_turn_and_fails_the_check() {
    let mut workspace = Workspace::new(&[Checker::check("linter")], FILES);
    assert_snapshot!(turn(&mut workspace, "src/a.x", "lint:linter"), @"
    -- edit

    -- stop: held after 1 s
    lsphook: 1 warning that your changes caused still stands, which the project's checks reject. Fix it before you finish, or say why not:
    src/a.x:1:1: warning: linter objects [linter]
        lint:linter
    -- check: fails
    src/a.x:1:1: warning: linter objects [linter]
        lint:linter
    ");
}

#[test]
fn without_stop_for_lint_a_lint_does_neither() {
    let settings = Settings { stop_for_lint: false, ..settings() };
    let mut workspace = Workspace::with_settings(settings, &[Checker::check("linter")], FILES);
    assert_snapshot!(turn(&mut workspace, "src/a.x", "lint:linter"), @"
    -- edit

    -- stop: ends after 1 s

    -- check: passes
    src/a.x:1:1: warning: linter objects [linter]
        lint:linter
    ");
}

#[test]
fn an_error_that_ci_does_not_reject_is_advice() {
    let mut workspace = Workspace::new(&[Checker::server("server")], FILES);
    assert_snapshot!(turn(&mut workspace, "src/a.x", "advice:server"), @"
    -- edit
    lsphook: the change was applied. 1 new warning:
    src/a.x:1:1: warning: server objects [server]
        advice:server
    -- stop: ends after 0 s

    -- check: passes
    src/a.x:1:1: warning: server objects [server]
        advice:server
    ");
    assert_eq!(workspace.write(&[("src/a.x", "fine")]), "", "no error was told, so none is fixed");
}

#[test]
fn an_error_that_the_check_confirms_has_the_servers_wording() {
    let mut workspace = server_under(Checker::check("check"));
    assert_snapshot!(turn(&mut workspace, "src/a.x", "error:server error:check"), @"
    -- edit
    lsphook: the change was applied. 1 new error:
    src/a.x:1:1: error: server objects [server]
        error:server error:check
    -- stop: held after 1 s
    lsphook: 1 error that your changes caused still stands. Fix it before you finish, or say why not:
    src/a.x:1:1: error: check objects [check]
        error:server error:check
    -- check: fails
    src/a.x:1:1: error: server objects [server]
        error:server error:check
    ");
}

#[test]
fn an_error_that_is_told_after_the_check_has_confirmed_it_counts_as_failing() {
    let check = Checker::check("check");
    let server = Checker::server("server").taking(10);
    let mut workspace = Workspace::new(&[server.under(&check), check], FILES);
    workspace.write(&[("src/a.x", "error:server error:check")]);
    workspace.think(600);
    assert_snapshot!(workspace.poll(), @"
    lsphook: 1 new error from earlier changes:
    src/a.x:1:1: error: server objects [server]
        error:server error:check
    lsphook: server caught up.
    ");
    assert_eq!(workspace.failing, 1);
}

#[test]
fn a_check_that_has_looked_at_the_file_withdraws_a_servers_error() {
    let mut workspace = server_under(Checker::check("check").adjusted(covers_only_src));
    assert_snapshot!(turn(&mut workspace, "src/a.x", "error:server"), @"
    -- edit
    lsphook: the change was applied. 1 new error:
    src/a.x:1:1: error: server objects [server]
        error:server
    -- stop: ends after 1 s

    -- check: passes
    ");
    assert_snapshot!(workspace.poll(), @"lsphook: the project's own check accepts src/a.x:1, so what was told there needs no fix.");
}

#[test]
fn an_error_in_a_file_that_the_check_leaves_out_is_advice() {
    let mut workspace = server_under(Checker::check("check").adjusted(covers_only_src));
    assert_snapshot!(turn(&mut workspace, "examples/b.x", "error:server"), @"
    -- edit
    lsphook: the change was applied. 1 new warning:
    examples/b.x:1:1: warning: server objects [server]
        error:server
    -- stop: ends after 1 s

    -- check: passes
    examples/b.x:1:1: warning: server objects [server]
        error:server
    ");
    assert_eq!(workspace.poll(), "", "the check has not accepted the file");
}

#[test]
fn a_new_file_is_not_left_out_by_a_list_from_before_it() {
    let mut workspace = server_under(Checker::check("check").adjusted(|answer| {
        let files = answer.by_subject.values().flat_map(|pages| pages.keys().cloned());
        answer.coverage = Coverage::Only(files.collect());
    }));
    assert_snapshot!(workspace.write(&[("src/new.x", "error:server")]), @"
    lsphook: the change was applied. 1 new error:
    src/new.x:1:1: error: server objects [server]
        error:server
    ");
}

#[test]
fn no_turn_is_held_to_say_that_no_build_includes_a_file() {
    let server = Checker::server("server").adjusted(|answer| {
        if answer.by_subject.remove(&path("examples/b.x")).is_some() {
            let excuse = Excuse::Unbuilt("no build includes it".into());
            answer.excused.push((path("examples/b.x"), excuse));
        }
    });
    let mut workspace = Workspace::new(&[server.taking(5)], FILES);
    workspace.write(&[("examples/b.x", "changed")]);
    assert_snapshot!(workspace.stop(), @"ends after 7 s");
    assert_snapshot!(workspace.poll(), @"lsphook: not checked: examples/b.x (server: no build includes it).");
}

#[test]
fn a_check_that_has_not_looked_at_the_file_withdraws_nothing() {
    let check = Checker::check("check");
    let skips_the_file = |answer: &mut JobResult| {
        answer.excused.push((path("src/a.x"), Excuse::Skipped("it is too large".into())));
    };
    let checks = [
        check.clone().adjusted(|answer| answer.is_blocked = true),
        check.clone().adjusted(|answer| answer.incomplete = Some("it was killed".into())),
        check.adjusted(skips_the_file),
    ];
    for check in checks {
        let mut workspace = server_under(check);
        workspace.write(&[("src/a.x", "error:server")]);
        assert!(workspace.stop().contains("src/a.x:1:1: error: server objects"));
        assert!(workspace.check().starts_with("fails"));
        assert!(!workspace.poll().contains("accepts"));
    }
}

#[test]
fn a_check_that_runs_out_of_time_withdraws_nothing() {
    let mut workspace = server_under(Checker::check("check").taking(100));
    workspace.write(&[("src/a.x", "error:server")]);
    assert_snapshot!(workspace.stop(), @"
    held after 30 s
    lsphook: 1 error that your changes caused still stands. Fix it before you finish, or say why not:
    src/a.x:1:1: error: server objects [server]
        error:server
    lsphook: not checked yet: check did not finish in time, so there may be new errors. Run `lsphook check` before you finish.
    ");
}

#[test]
fn an_incomplete_run_adds_its_findings_and_takes_none_away() {
    let check = Checker::check("check").adjusted(|answer| {
        let pages = answer.by_subject.get_mut(&path("")).unwrap();
        if !pages[&path("a.x")].findings.is_empty() {
            pages.remove(&path("old.x"));
            answer.incomplete = Some("it was killed".into());
        }
    });
    let mut workspace = Workspace::new(&[check], &[("a.x", "fine"), ("old.x", "error:check")]);
    workspace.write(&[("a.x", "error:check")]);
    assert_snapshot!(workspace.stop(), @"
    held after 1 s
    lsphook: 1 error that your changes caused still stands. Fix it before you finish, or say why not:
    a.x:1:1: error: check objects [check]
        error:check
    lsphook: not checked: this project (check: it was killed). This is said only once.
    ");
    workspace.write(&[("a.x", "mended")]);
    assert_snapshot!(workspace.stop_again(), @"ends after 1 s");
}

#[test]
fn the_steps_that_are_not_run_are_named_once_and_hold_nothing() {
    let mut workspace = Workspace::new(&[Checker::server("server")], FILES);
    workspace.notices.push(Notice::NotRun(vec!["make spell".into(), "cargo xtask lint".into()]));
    assert_snapshot!(workspace.stop(), @"ends after 0 s");
    assert_snapshot!(workspace.write(&[("src/a.x", "changed")]), @"lsphook: these static steps of CI are not run for you, so run them yourself: `make spell`, `cargo xtask lint` (lsphook plan says why). This is said only once.");
    assert_snapshot!(turn(&mut workspace, "src/a.x", "error:server"), @"
    -- edit
    lsphook: the change was applied. 1 new error:
    src/a.x:1:1: error: server objects [server]
        error:server
    -- stop: held after 0 s
    lsphook: 1 error that your changes caused still stands. Fix it before you finish, or say why not:
    src/a.x:1:1: error: server objects [server]
        error:server
    -- check: fails
    src/a.x:1:1: error: server objects [server]
        error:server
    ");
}
