use super::{assert_holds, assert_holds_for, assert_passes, with_ci};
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

const ON_TWO_SYSTEMS: &str = "//- .github/workflows/ci.yml
on: push
jobs:
  build:
    strategy: { matrix: { os: [ubuntu-latest, windows-latest] } }
    runs-on: ${{ matrix.os }}
    steps: [{ run: go build ./... }]";

/// These files import nothing, so no library has to be compiled for each target.
const FOR_OTHER_SYSTEMS: &str = "\
    //- b_plan9.go\npackage demo\n\nvar _ = Area(1)\n\
    //- b_solaris.go\npackage demo\n\nvar _ = Area(1)\n";

#[test]
fn code_is_compiled_for_the_systems_that_ci_names_and_no_others() {
    let sandbox = with_ci(
        module("go", FOR_OTHER_SYSTEMS),
        &["for os in linux illumos; do GOOS=$os go build; done"],
    );
    assert_holds(&sandbox, ["a.go", "w int", "w string"], &["b_solaris.go:3"]);
}

#[test]
fn portable_code_is_compiled_for_another_system_or_word_size() {
    let wide = ["a.go", "return true", "return w < 1<<40"];
    assert_holds(&module("go", "//- Makefile\ncheck:\n\tGOARCH=386 go build"), wide, &["a.go:4"]);

    let killing = "//- k.go\npackage demo\n\nimport \"syscall\"\n\nvar _ = syscall.Exit\n";
    let sandbox = module("go", &format!("{killing}{ON_TWO_SYSTEMS}"));
    assert_holds(&sandbox, ["k.go", "Exit", "Kill"], &["k.go:5"]);
}

#[test]
fn a_target_holds_no_turn_for_what_ci_does_not_build_for_it() {
    let makefile = "//- Makefile\ncheck:\n\tGOARCH=386 go build ./small\n";
    let small = "//- small/s.go\npackage small\n\nvar _ int = 1\n\
                 //- small/s_test.go\npackage small\n\nvar _ int = 1\n";
    let sandbox = module("go", &format!("{makefile}{small}"));
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["a.go", "return true", "return w < 1<<40"]);
    assert_passes(&agent, ["small/s_test.go", "= 1", "= 1<<40"]);
    assert_holds_for(&agent, ["small/s.go", "= 1", "= 1<<40"], &["small/s.go:3"]);
}

#[test]
fn the_users_of_cgo_do_not_seem_broken_on_another_system() {
    let fixture = "//- c.go\npackage demo\n\nimport \"C\"\n\nconst FromC = true\n";
    let sandbox =
        module("go", &format!("{fixture}{ON_TWO_SYSTEMS}")).with_tools(&["go", "gcc", "as"]);
    assert_passes(&sandbox.agent(Claude).started(), ["a.go", "return true", "return FromC"]);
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

#[test]
fn linters_get_the_flags_of_their_actions() {
    let edit = ["a.go", "func Area", "// Measures.\nfunc Area"];
    let step = "uses: dominikh/staticcheck-action@v1, with: { checks: ST1020 }";
    assert_holds(&with_ci(module("staticcheck", ""), &[step]), edit, &["a.go:3"])
        .assert_has("ST1020");

    let edit = ["a.go", "func Area", "// Area is for what we recieve.\nfunc Area"];
    let step = "uses: golangci/golangci-lint-action@v8, with: { args: -E misspell }";
    assert_holds(&with_ci(module("golangci-lint", ""), &[step]), edit, &["a.go:3"])
        .assert_has("misspell");
}

#[test]
fn an_analyzer_that_ci_turns_off_holds_no_turn() {
    let sandbox = module("go", "//- Makefile\nlint:\n\tgo vet -assign=false ./...");
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["a.go", "\treturn true", "\tw = w\n\treturn true"]).assert_silent();
    assert_holds_for(&agent, ["a.go", "return true", "return w != 1 || w != 2"], &["a.go:5"]);
}

#[test]
fn go_test_vets_only_with_its_own_analyzers() {
    let sandbox = with_ci(module("go", ""), &["go test -race -count 1 -run Area ./..."]);
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["a.go", "\treturn true", "\tw = w\n\treturn true"]).assert_silent();
    assert_holds_for(&agent, ["a.go", "return true", "return w != 1 || w != 2"], &["a.go:5"]);
}

#[test]
fn an_old_finding_of_a_check_that_staticchecks_file_turns_on_stays_old() {
    let old = "//- staticcheck.conf\nchecks = ['ST1021']\n//- b.go\npackage demo\n\n// Counts.\ntype Old int";
    let sandbox = with_ci(module("staticcheck", old), &["staticcheck ./..."]);
    let agent = sandbox.agent(Claude).started();
    assert_holds_for(
        &agent,
        ["a.go", "func Area", "// Counts.\ntype New int\n\nfunc Area"],
        &["a.go:3"],
    );
}

#[test]
fn a_linter_of_another_major_version_is_named_once_and_holds_no_turn() {
    let fixture = "//- .golangci.yml\nlinters: { enable: [govet] }";
    let sandbox =
        with_ci(module("golangci-lint", fixture), &["go build ./...", "golangci-lint run"]);
    let agent = sandbox.agent(Claude).started();
    let told = assert_passes(&agent, ["a.go", "true", "false"]);
    told.assert_line(&["not run for you", "golangci-lint (the installed version is 2"]);
    assert_passes(&agent, ["a.go", "false", "true"]).assert_silent();
}
