//! Each formatter that CI runs holds the turn with one line for a file, and a command that mends it.

use super::{install_packages, with_ci};
use crate::support::{Claude, Sandbox};

/// `before` and `after` are two texts of the file, of which CI's command accepts only the first.
#[track_caller]
fn assert_formats(sandbox: Sandbox, command: &str, file: &str, [before, after]: [&str; 2]) {
    sandbox.write(file, before);
    let sandbox = with_ci(sandbox, &[command]);
    let agent = sandbox.agent(Claude).started();
    let told = agent.write(file, after).and(agent.later());
    assert!(told.warnings().is_empty(), "{told}");
    let held = agent.stop();
    assert_eq!(held.warnings(), [format!("{file}:1")], "{told}\n{held}");
    assert_eq!(sandbox.read(file), after, "the check has written into the project");

    let remedy = held.split_once("To format, run: ").expect("a command is given").1.trim();
    agent.shell(remedy);
    assert_ne!(sandbox.read(file), after, "{held}");
    agent.stop().assert_silent();
}

fn with_tools(tools: &[&str]) -> Sandbox {
    Sandbox::new("//- README\nA project.").with_tools(tools)
}

#[test]
fn ruff_black_and_isort() {
    let spaces = ["v = 1\n", "v=2\n"];
    assert_formats(with_tools(&["ruff"]), "ruff format --check .", "a.py", spaces);
    assert_formats(with_tools(&["black"]), "black -q -l 100 --check --diff .", "a.py", spaces);
    let order = ["import os\n", "import sys\nimport os\n"];
    assert_formats(with_tools(&["isort"]), "isort --check-only .", "a.py", order);
}

#[test]
fn prettier_and_biome() {
    for command in ["npx prettier --check '**/*.js'", "npx biome ci", "npx biome format ."] {
        let sandbox = Sandbox::new("//- .gitignore\nnode_modules");
        install_packages(&sandbox, ".");
        assert_formats(sandbox, command, "a.js", ["export const v = 1;\n", "export const v=2\n"]);
    }
}

#[test]
fn rustfmt() {
    let sandbox = with_tools(&["cargo", "cargo-fmt", "rustfmt"]);
    sandbox.write("Cargo.toml", "package = { name = 'demo', version = '0.1.0', edition = '2021' }");
    assert_formats(
        sandbox,
        "cargo fmt --all -- --check",
        "src/lib.rs",
        ["pub fn f() {}\n", "pub fn g( ){}\n"],
    );
}

#[test]
fn gofmt_and_goimports() {
    let texts = ["package demo\n", "package demo\n\nvar V=1\n"];
    for command in [r#"test -z "$(gofmt -l .)""#, "goimports -w . && git diff --exit-code"] {
        let sandbox = with_tools(&["go", "gofmt", "goimports"]);
        sandbox.write("go.mod", "module demo\n\ngo 1.22\n");
        assert_formats(sandbox, command, "a.go", texts);
    }
}

#[test]
fn clang_format() {
    let command = "clang-format --dry-run --Werror $(find . -name '*.c')";
    assert_formats(with_tools(&["clang-format"]), command, "a.c", ["int v = 1;\n", "int v=2;\n"]);
}

#[test]
fn a_hook_of_no_known_tool_that_rewrites_a_file() {
    let hook = "{ id: trim, name: trim, language: system, entry: perl trim.pl, files: '[.]txt$' }";
    let sandbox = with_tools(&["perl"]);
    sandbox.write("trim.pl", "$^I = ''; while (<>) { s/ +$//; print }");
    sandbox
        .write(".pre-commit-config.yaml", format!("repos: [{{ repo: local, hooks: [{hook}] }}]"));
    assert_formats(sandbox, "pre-commit run --all-files", "a.txt", ["one\n", "two \n"]);
}

#[test]
fn a_formatter_that_cannot_fail_holds_no_turn() {
    for command in ["ruff format .", "ruff format --diff . || true"] {
        let sandbox = with_ci(with_tools(&["ruff"]), &[command]);
        let agent = sandbox.agent(Claude).started();
        agent.write("a.py", "v=2\n");
        agent.stop().assert_silent();
    }
}

#[test]
fn go_mod_tidy() {
    let sandbox = Sandbox::new(
        "
        //- go.mod
        module demo

        go 1.22

        require side v0.0.0

        replace side => ./side
        //- a.go
        package demo

        import _ \"side\"
        //- side/go.mod
        module side
        //- side/side.go
        package side
        ",
    );
    let sandbox = with_ci(sandbox.with_tools(&["go"]), &["go mod tidy -diff"]);
    let agent = sandbox.agent(Claude).started();
    agent.write("a.go", "package demo\n");
    assert_eq!(agent.stop().assert_has("run: go mod tidy").warnings(), ["go.mod:1"]);
}
