//! `lsphook check`.

use insta::assert_snapshot;

use super::commands::FILES;
use super::python;
use crate::support::Sandbox;

#[test]
fn check_takes_files_folders_or_the_whole_workspace() {
    let sandbox = python(FILES);
    let check = |args: &[&str], code| sandbox.lsphook(args).assert_code(code).stdout;
    check(&["check"], 1).assert_errors(&["other.py:1", "src/broken.py:1"]);
    check(&["check", "src"], 1).assert_errors(&["src/broken.py:1"]);
    check(&["check", "src/clean.py"], 0).assert_errors(&[]);
    for alias in ["diag", "diagnostics"] {
        check(&[alias, "other.py", "src/clean.py"], 1).assert_errors(&["other.py:1"]);
    }
    sandbox.write("other.py", "\nprint(gone)\n");
    check(&["check", "other.py"], 1).assert_errors(&["other.py:2"]);
    check(&["check", "--no-such-flag"], 2);
}

#[test]
fn check_caps_its_list_and_gives_the_total() {
    let sandbox = python(&format!("//- a.py\n{}", super::python_errors("v", 37)));
    let listed = sandbox.lsphook(&["check", "--limit", "2"]).assert_code(1).stdout;
    listed.assert_errors(&["a.py:1", "a.py:2"]).assert_has("37");
}

#[test]
fn check_passes_with_warnings_alone() {
    let sandbox = Sandbox::new("//- a.fake\nWARNING odd");
    sandbox.fake("");
    assert_eq!(sandbox.lsphook(&["check"]).ok().warnings(), ["a.fake:1"]);
}

#[test]
fn check_fails_on_a_new_lint_that_would_hold_a_turn() {
    let sandbox =
        Sandbox::new("//- ruff.toml\nlint.select = ['T20']\n//- a.py\nprint(1)\n//- b.py\nv = 1")
            .with_tools(&["ty", "ruff"])
            .with_git();
    sandbox.write("b.py", "v = 1\nprint(v)\n");
    assert_snapshot!(sandbox.lsphook(&["check", "--since", "HEAD"]).outcome(), @"
    exit status 1
    b.py:2:1: warning: `print` found [ruff T201]
        print(v)
    0 errors and 1 warning in 3 files checked; the project's checks reject 1 warning.
    ");
    sandbox.configure("[policy]\nstop_for_lint = false");
    assert_snapshot!(sandbox.lsphook(&["check", "--since", "HEAD"]).outcome(), @"
    exit status 0
    b.py:2:1: warning: `print` found [ruff T201]
        print(v)
    0 errors and 1 warning in 3 files checked.
    ");
}

#[test]
fn check_exits_3_when_it_could_not_check() {
    let sandbox = Sandbox::new(FILES);
    sandbox.lsphook(&["check", "other.py"]).assert_code(3).all().assert_has("pyright");
}

#[test]
fn check_names_a_path_that_does_not_exist() {
    let output = python(FILES).lsphook(&["check", "absent.py"]);
    assert_ne!(output.code, 0, "{output}");
    output.all().assert_has("absent.py");
}

#[test]
fn check_adds_the_servers_own_answer_and_its_times_on_request() {
    let sandbox = python("//- a.py\nprint(gone)");
    let output = sandbox.lsphook(&["--raw", "check", "--json", "a.py", "--debug"]).assert_code(1);
    let diagnostic = &output.json()["diagnostics"][0];
    assert_eq!(diagnostic["column"], 7);
    assert_eq!(diagnostic["raw"]["range"]["start"]["character"], 6);
    output.stderr.assert_line(&["ty: start", "check"]);
}
