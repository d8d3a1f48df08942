use super::{assert_holds, assert_holds_for};
use crate::support::{Claude, Sandbox, Text};

fn module(tool: &str, fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(fixture).with_tools(&[tool, "go"]);
    sandbox.write("go.mod", "module demo\n\ngo 1.22\n");
    sandbox.write("a.go", "package demo\n\nfunc Area(w int) bool {\n\treturn true\n}\n");
    sandbox
}

#[test]
fn code_behind_a_tag_is_compiled() {
    let tagged =
        "//- b.go\n//go:build extra\n\npackage demo\n\nvar _ = Area(1)\nvar _ int = \"old\"";
    for tool in ["go", "gopls"] {
        assert_holds(&module(tool, tagged), ["a.go", "w int", "w string"], &["b.go:5"]);
    }
}

/// The edit and the old file both assign a variable to itself.
fn assert_lint(tool: &str, config: &str) -> Text {
    let old = "//- old.go\npackage demo\n\nfunc Old(w int) {\n\tw = w\n}\n";
    let edit = ["a.go", "\treturn true", "\tw = w\n\treturn true"];
    assert_holds(&module(tool, &format!("{old}{config}")), edit, &["a.go:4"])
}

#[test]
fn go_vet() {
    assert_lint("go", "").assert_has("self-assignment");
    let held = assert_lint("gopls", "");
    assert_eq!(held.assert_errors(&[]).warnings(), ["a.go:4"], "{held}");
}

/// The second work tree has the content that the first had, and no baseline before its edit.
fn assert_linter(tool: &str, config: &str) {
    let old = "//- old.go\npackage demo\n\nfunc Old(w int) int { return w - w }\n";
    let (sandbox, edit) = (
        module(tool, &format!("{old}{config}")).with_git(),
        ["a.go", "return true", "return w-w > 0"],
    );
    assert_holds(&sandbox, edit, &["a.go:4"]).assert_has("SA4000");
    sandbox.sh("git worktree add -q ../second").ok();
    assert_holds_for(&sandbox.agent(Claude).in_folder("../second"), edit, &["a.go:4"]);
}

#[test]
fn golangci_lint() {
    assert_linter(
        "golangci-lint",
        "//- .golangci.yml\nversion: '2'\nlinters: {default: none, enable: [staticcheck]}",
    );
}

#[test]
fn staticcheck() {
    assert_linter("staticcheck", "//- staticcheck.conf\nchecks = ['SA4000']");
}
