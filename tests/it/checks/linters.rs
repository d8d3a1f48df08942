//! The linters that run only as the project's CI runs them.

use std::os::unix::fs::symlink;

use super::{assert_holds, with_ci};
use crate::support::{Sandbox, tools_dir};

#[track_caller]
fn assert_lints(sandbox: Sandbox, command: &str, edit: [&str; 3], place: &str) {
    let name = command.split(' ').find(|word| *word != "npx").unwrap();
    assert_holds(&with_ci(sandbox.with_git(), &[command]), edit, &[place]).assert_has(name);
}

#[test]
fn flake8_and_pylint() {
    for command in ["flake8 --show-source --statistics .", "pylint -f colorized --disable=C a.py"] {
        let tool = command.split(' ').next().unwrap();
        let sandbox = Sandbox::new("//- a.py\nimport sys\nV = 1").with_tools(&[tool, "ty"]);
        assert_lints(sandbox, command, ["a.py", "V = 1", "import os"], "a.py:2");
    }
}

#[test]
fn typos_and_codespell_read_any_kind_of_file() {
    // Split, so that no such tool finds it here.
    let misspelt = ["reci", "eve"].concat();
    for tool in ["typos", "codespell"] {
        let sandbox = Sandbox::new("//- notes.txt\nWe\nreceive").with_tools(&[tool]);
        assert_lints(sandbox, tool, ["notes.txt", "receive", &misspelt], "notes.txt:2");
    }
}

#[test]
fn shellcheck() {
    let sandbox = Sandbox::new("//- a.sh\n#!/bin/sh\necho \"$1\"").with_tools(&["shellcheck"]);
    let sandbox = sandbox.with_config("[servers.bash-language-server]\nenabled = false");
    assert_lints(sandbox, "shellcheck ./*.sh", ["a.sh", "\"$1\"", "$1"], "a.sh:2");
}

#[test]
fn actionlint() {
    let file = ".github/workflows/weekly.yml";
    let workflow =
        "on: workflow_dispatch\njobs: { a: { runs-on: ubuntu-latest, steps: [{ run: ls }] } }";
    let sandbox = Sandbox::new(&format!("//- {file}\n{workflow}")).with_tools(&["actionlint"]);
    let sandbox = sandbox.with_config("[servers.yaml-language-server]\nenabled = false");
    assert_lints(sandbox, "actionlint", [file, "ubuntu-latest", "nowhere"], &format!("{file}:2"));
}

#[test]
fn xo_and_stylelint() {
    let project = |fixture: &str| {
        let sandbox = Sandbox::new(fixture).with_tools(&["node"]);
        sandbox.write_all("//- .gitignore\nnode_modules\n//- package.json\n{\"type\": \"module\"}");
        symlink(tools_dir().join("web-linters/node_modules"), sandbox.path("node_modules"))
            .unwrap();
        sandbox.with_config(
            "[servers]\nvscode-css-language-server.enabled = false\ntypescript-language-server.enabled = false\n\
             vtsls.enabled = false\ntsc.enabled = false\nvue.enabled = false",
        )
    };
    assert_lints(
        project("//- a.js\nexport const one = 1;"),
        "npx xo",
        ["a.js", "const", "var"],
        "a.js:1",
    );
    let styles = "//- .stylelintrc\n{\"rules\": {\"color-no-invalid-hex\": true}}\n//- a.css\na { color: #fff; }";
    assert_lints(project(styles), "npx stylelint '*.css'", ["a.css", "#fff", "#ffz"], "a.css:1");
}
