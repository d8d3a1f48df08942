use super::assert_holds;
use crate::support::Sandbox;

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
fn assert_lint(tool: &str, config: &str) -> crate::support::Text {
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

const SAME_OPERANDS: [&str; 3] = ["a.go", "return true", "return w-w > 0"];
const OLD: &str = "//- old.go\npackage demo\n\nfunc Old(w int) int { return w - w }\n";

#[test]
fn golangci_lint() {
    let config = "//- .golangci.yml\nversion: '2'\nlinters: {default: none, enable: [staticcheck]}";
    let sandbox = module("golangci-lint", &format!("{OLD}{config}"));
    assert_holds(&sandbox, SAME_OPERANDS, &["a.go:4"]).assert_has("SA4000");
}

#[test]
fn staticcheck() {
    let sandbox = module("staticcheck", &format!("{OLD}//- staticcheck.conf\nchecks = ['SA4000']"));
    assert_holds(&sandbox, SAME_OPERANDS, &["a.go:4"]).assert_has("SA4000");
}
