//! What is usual on macOS, as far as Linux can show it.

use std::os::unix::fs::symlink;

use super::python;
use crate::support::Droid;

const FILES: &str = "//- shapes.py\nSIDE = 1\n//- report.py\nfrom shapes import SIDE";

/// There `/tmp` is a link to `/private/tmp`, so a project, the temporary files and the runtime
/// folder each have two names.
#[test]
fn folders_behind_a_link_are_the_same_folders() {
    let sandbox = python(FILES).with_git();
    let link = sandbox.root.join("link");
    symlink(&sandbox.root, &link).unwrap();
    let sandbox = sandbox.with_env("TMPDIR", link.join("tmp")).with_env("HOME", link.join("home"));
    let agent = sandbox.agent(Droid).in_folder(link.join("project")).started();
    agent.edit("shapes.py", "SIDE", "EDGE").assert_errors(&["report.py:1"]);
    sandbox
        .lsphook(&["check", "--since", "HEAD"])
        .assert_code(1)
        .stdout
        .assert_errors(&["report.py:1"]);
    agent.stop().assert_errors(&["report.py:1"]);
}

/// Where case does not count, the system resolves any spelling to the stored one, as it does a link.
#[test]
fn a_file_that_a_tool_spells_in_another_case_is_one_file() {
    let sandbox = python(FILES);
    let agent = sandbox.agent(Droid).started();
    symlink("shapes.py", sandbox.path("Shapes.py")).unwrap();
    agent.edit("Shapes.py", "1", "gone").assert_errors(&["shapes.py:1"]);
}

#[test]
fn a_rename_that_changes_only_case_keeps_old_errors_old_and_breaks_the_importer() {
    let sandbox = python(FILES);
    sandbox.write("shapes.py", "SIDE = gone\n");
    sandbox.agent(Droid).started().shell("mv shapes.py Shapes.py").assert_errors(&["report.py:1"]);
}
