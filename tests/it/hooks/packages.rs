//! Go packages that gopls has not loaded, and files that are in none.

use super::go;
use crate::support::{Codex, Droid};

const SHAPES: &str = "
    //- shapes/shapes.go
    package shapes
    func Area(width int) int { return width }
";
const CALLER: &str = "package report\nimport \"demo/shapes\"\nvar Size = shapes.Area(1)\n";

#[test]
fn the_first_file_of_a_package_is_checked() {
    let sandbox = go(SHAPES);
    let agent = sandbox.agent(Codex).started();
    agent.write("one/a.go", "package one\nvar A = gone\n").assert_errors(&["one/a.go:2"]);
    agent.write("two/a.go", "func NoPackageClause() {}\n").assert_errors(&["two/a.go:1"]);
    let test = "package shapes_test\nvar A = gone\n";
    agent.write("shapes/a_test.go", test).assert_errors(&["shapes/a_test.go:2"]);
    let many = "for n in 1 2 3 4 5 6; do mkdir p$n; cp one/a.go p$n; done";
    assert_eq!(agent.shell(many).errors().len(), 6);
}

#[test]
fn a_package_that_someone_else_added_counts_among_the_callers() {
    let sandbox = go(SHAPES);
    let agent = sandbox.agent(Droid).started();
    sandbox.write("report/a.go", CALLER);
    sandbox.lsphook(&["references", "shapes/shapes.go", "Area"]).ok().assert_has("report/a.go:3");
    sandbox.write("other/a.go", CALLER);
    let told = agent.edit("shapes/shapes.go", "width int", "width, height int");
    told.assert_errors(&["other/a.go:3", "report/a.go:3"]);
}

#[test]
fn a_file_in_no_build_is_not_called_clean() {
    let sandbox = go(SHAPES);
    let agent = sandbox.agent(Codex).started();
    let broken = "package shapes\nvar A = gone\n";
    for (file, head, reason) in [
        ("shapes/tagged.go", "//go:build ignore\n\n", "build constraints"),
        ("shapes/testdata/a.go", "", "testdata"),
    ] {
        let told = agent.write(file, &format!("{head}{broken}"));
        // The check is asked whether some tag builds it.
        let told = told.and(agent.later());
        told.assert_errors(&[]).assert_line(&["not checked", file, reason]).assert_lacks("warning");
        sandbox.lsphook(&["check", file]).assert_code(3);
    }
    sandbox.lsphook(&["check"]).assert_code(0).stdout.assert_lacks("warning:");
    agent.write("shapes/tagged.go", broken).assert_errors(&["shapes/tagged.go:2"]);
    let told = agent.shell("sed -i '1i //go:build ignore' shapes/tagged.go");
    told.and(agent.later()).assert_has("not checked");
}

#[test]
fn a_program_for_go_run_is_checked() {
    let sandbox = go(SHAPES);
    let agent = sandbox.agent(Codex).started();
    let program = "//go:build ignore\n\npackage main\nfunc main() { gone() }\n";
    agent.write("shapes/generate.go", program).assert_errors(&["shapes/generate.go:4"]);
}
