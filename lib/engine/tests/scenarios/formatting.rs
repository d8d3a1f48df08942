//! Formatting faults, which are about a whole file and are told only at the stop.

use insta::assert_snapshot;

use crate::checkers::Checker;
use crate::workspace::Workspace;

fn workspace(files: &[(&str, &str)]) -> Workspace {
    Workspace::new(&[Checker::check("black"), Checker::check("isort")], files)
}

#[test]
fn each_file_gets_one_line_at_the_stop_and_one_command_mends_all() {
    let mut workspace = workspace(&[("a.x", "fine")]);
    let files = [("a.x", "ugly:black ugly:isort"), ("b c.x", "ugly:black"), ("-d.x", "ugly:isort")];
    assert_eq!(workspace.write(&files), "");
    workspace.think(60);
    assert_eq!(workspace.poll(), "");
    assert_snapshot!(workspace.stop(), @"
    held after 0 s
    lsphook: 3 warnings that your changes caused still stand, which the project's checks reject. Fix them before you finish, or say why not:
    -d.x:1:1: warning: not formatted [isort]
    a.x:1:1: warning: not formatted [black, isort]
    b c.x:1:1: warning: not formatted [black]
    To format, run: black a.x 'b c.x' && isort ./-d.x a.x
    ");
    assert_snapshot!(workspace.check(), @"
    fails
    -d.x:1:1: warning: not formatted [isort]
    a.x:1:1: warning: not formatted [black, isort]
    b c.x:1:1: warning: not formatted [black]
    To format, run: black a.x 'b c.x' && isort ./-d.x a.x
    ");
}

#[test]
fn a_file_that_was_unformatted_before_holds_nothing_even_when_moved() {
    let mut workspace = workspace(&[("a.x", "first\nugly:black")]);
    workspace.write(&[("a.x", "new top\nfirst\nugly:black")]);
    assert!(workspace.stop().starts_with("ends"));
    let long = "1\n2\n3\n4\n5\n6\nugly:black";
    workspace.write(&[("a.x", ""), ("moved.x", long)]);
    assert!(workspace.stop().starts_with("ends"));
}

#[test]
fn formatting_one_file_does_not_excuse_another() {
    let mut workspace = workspace(&[("a.x", "ugly:black"), ("b.x", "fine")]);
    workspace.write(&[("a.x", "fine"), ("b.x", "ugly:black")]);
    assert_snapshot!(workspace.stop(), @"
    held after 1 s
    lsphook: 1 warning that your changes caused still stands, which the project's checks reject. Fix it before you finish, or say why not:
    b.x:1:1: warning: not formatted [black]
    To format, run: black b.x
    ");
}

#[test]
fn a_command_that_does_not_fit_says_so() {
    let mut workspace = workspace(&[("a.x", "fine")]);
    let names = Vec::from_iter((0..400).map(|number| format!("some/folder/file{number}.x")));
    workspace.write(&Vec::from_iter(names.iter().map(|name| (name.as_str(), "ugly:black"))));
    let held = workspace.stop();
    assert!(held.len() < 9_100 && held.contains("400 warnings"), "{held}");
    assert!(held.contains("(lsphook check gives the whole command), run: black some/"), "{held}");
    assert_eq!(workspace.check().lines().last().unwrap().matches("some/folder").count(), 400);
}
