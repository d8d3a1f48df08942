//! How long a stop waits, and in which order the checks run.

use insta::assert_snapshot;
use lsphook_engine::input::Settings;

use crate::checkers::Checker;
use crate::workspace::{Workspace, settings};

const FILES: &[(&str, &str)] = &[("a.x", "fine")];

fn quick_and_slow() -> Workspace {
    Workspace::new(&[Checker::check("quick"), Checker::check("slow").taking(20)], FILES)
}

#[test]
fn a_turn_that_is_sure_to_be_held_does_not_wait_and_the_next_stop_judges_the_rest() {
    let mut workspace = quick_and_slow();
    workspace.write(&[("a.x", "error:quick\nerror:slow")]);
    assert_snapshot!(workspace.stop(), @"
    held after 1 s
    lsphook: 1 error that your changes caused still stands. Fix it before you finish, or say why not:
    a.x:1:1: error: quick objects [quick]
        error:quick
    lsphook: slow is still running. Anything more will be told when you stop again.
    ");
    // The agent says why not, and stops again.
    assert_snapshot!(workspace.stop_again(), @"
    held after 19 s
    lsphook: 2 errors that your changes caused still stand. Fix them before you finish, or say why not:
    a.x:1:1: error: quick objects [quick]
        error:quick
    a.x:2:1: error: slow objects [slow]
        error:slow
    ");
    assert_snapshot!(workspace.stop_again(), @"ends after 0 s");
}

#[test]
fn a_clean_turn_waits_for_every_check() {
    let mut workspace = quick_and_slow();
    workspace.write(&[("a.x", "changed")]);
    assert_snapshot!(workspace.stop(), @"ends after 20 s");
}

#[test]
fn the_last_stop_that_can_hold_a_turn_waits_for_every_check() {
    let mut workspace = quick_and_slow();
    workspace.write(&[("a.x", "error:slow\n1 error:quick")]);
    assert!(!workspace.stop().contains("slow objects"));
    workspace.write(&[("a.x", "error:slow\n1 error:quick\n2 error:quick")]);
    assert!(!workspace.stop_again().contains("slow objects"));
    workspace.write(&[("a.x", "error:slow\n1 error:quick\n2 error:quick\n3 error:quick")]);
    assert!(workspace.stop_again().contains("slow objects"));
}

#[test]
fn a_check_that_is_about_to_end_is_waited_for_so_that_one_stop_tells_all() {
    let checks = [Checker::check("quick"), Checker::check("close").taking(2)];
    let mut workspace = Workspace::new(&checks, FILES);
    workspace.write(&[("a.x", "error:quick\nerror:close")]);
    assert_snapshot!(workspace.stop(), @"
    held after 2 s
    lsphook: 2 errors that your changes caused still stand. Fix them before you finish, or say why not:
    a.x:1:1: error: quick objects [quick]
        error:quick
    a.x:2:1: error: close objects [close]
        error:close
    ");
}

#[test]
fn a_servers_error_that_its_check_may_withdraw_makes_no_hold_sure() {
    let slow = Checker::check("slow").taking(20);
    let checkers = [Checker::server("server").under(&slow), slow, Checker::check("quick")];
    let mut workspace = Workspace::new(&checkers, FILES);
    workspace.write(&[("a.x", "error:server")]);
    assert_snapshot!(workspace.stop(), @"ends after 20 s");
    workspace.write(&[("a.x", "fine\nanother error:server\nerror:quick")]);
    workspace.write(&[("b.x", "error:server")]);
    assert_snapshot!(workspace.stop(), @"
    held after 1 s
    lsphook: 1 error that your changes caused still stands. Fix it before you finish, or say why not:
    a.x:3:1: error: quick objects [quick]
        error:quick
    lsphook: slow is still running. Anything more will be told when you stop again.
    ");
}

#[test]
fn on_one_core_the_cheapest_check_runs_first_and_alone() {
    let checks = [Checker::check("dear").taking(12), Checker::check("economic").taking(4)];
    let settings = Settings { parallel_checks: 1, ..settings() };
    let mut workspace = Workspace::with_settings(settings, &checks, FILES);
    workspace.write(&[("a.x", "changed")]);
    assert_snapshot!(workspace.stop(), @"ends after 16 s");
    workspace.write(&[("a.x", "error:economic")]);
    assert_snapshot!(workspace.stop(), @"
    held after 4 s
    lsphook: 1 error that your changes caused still stands. Fix it before you finish, or say why not:
    a.x:1:1: error: economic objects [economic]
        error:economic
    lsphook: dear is still running. Anything more will be told when you stop again.
    ");
}
