//! A change is found whoever made it and however.

use super::{go, python, rust, typescript};
use crate::support::Change::{Add, Delete, Move, Update};
use crate::support::{Claude, Codex, Droid, HARNESSES, Sandbox};

const SHAPES: &str = "
    //- shapes.py
    def area(w: int, h: int) -> int:
        return w * h
    //- report.py
    from shapes import area
    size: int = area(2, 3)
    //- legacy.py
    old: int = 'text'
";

fn with_and_without_git(fixture: &str) -> [Sandbox; 2] {
    [python(fixture).with_git(), python(fixture)]
}

#[test]
fn the_shell_edits_creates_moves_and_deletes() {
    for sandbox in with_and_without_git(SHAPES) {
        for harness in HARNESSES {
            let agent = sandbox.agent(harness).started();
            agent.shell("sed -i 's/w \\* h/gone/' shapes.py").assert_errors(&["shapes.py:2"]);
            agent.shell("sed -i 's/gone/w * h/' shapes.py").assert_errors(&[]).assert_has("fixed");
            let create = "mkdir -p new/deep && echo 'print(gone)' > new/deep/a.py";
            agent.shell(create).assert_errors(&["new/deep/a.py:1"]);
            agent.shell("rm -r new").assert_errors(&[]);
            agent.shell("mv shapes.py forms.py").assert_errors(&["report.py:1"]);
            agent
                .shell("cp forms.py shapes.py && rm forms.py")
                .assert_errors(&[])
                .assert_has("fixed");
            agent.stop().assert_silent();
        }
    }
}

#[test]
fn a_script_that_names_no_file_is_seen() {
    for sandbox in with_and_without_git(SHAPES) {
        let generator =
            "#!/bin/sh\nfor n in 1 2; do echo 'print(gone)' > made$n.py; done\nrm shapes.py\n";
        sandbox.write_script("../generate", generator);
        let told = sandbox.agent(Codex).started().shell("../generate");
        told.assert_errors(&["made1.py:1", "made2.py:1", "report.py:1"]);
    }
}

#[test]
fn a_formatter_makes_no_old_error_new() {
    let sandbox = python("//- a.py\ndef f( x ):\n  return [x,\n    gone]\nv:int='text'");
    let agent = sandbox.agent(Claude).started();
    let ruff = crate::support::tool("ruff");
    agent.shell(&format!("{} format --no-cache a.py", ruff.display())).assert_silent();
    assert!(sandbox.read("a.py").contains("v: int = \"text\""));
}

#[test]
fn ignored_files_are_not_reported() {
    for sandbox in
        with_and_without_git("//- .gitignore\nbuild/\n*_gen.py\n//- src/.gitignore\nlocal.py")
    {
        let files = "build/a.py b_gen.py src/local.py src/kept.py";
        let agent = sandbox.agent(Droid).started();
        let told = agent.shell(&format!("mkdir build && echo 'print(gone)' | tee {files}"));
        told.and(agent.later()).assert_errors(&["src/kept.py:1"]);
    }
}

#[test]
fn generated_code_in_an_ignored_folder_reaches_the_server() {
    let sandbox = typescript("//- .gitignore\ngenerated/\nnode_modules/").with_git();
    let agent = sandbox.agent(Droid).started();
    agent.write("a.ts", "export { api } from './generated/api';\n").assert_errors(&["a.ts:1"]);
    let told = agent.shell("mkdir generated && echo 'export const api = 1;' > generated/api.ts");
    told.and(agent.later()).assert_errors(&[]).assert_has("fixed");
    agent.stop().assert_silent();
}

/// One patch adds, updates, moves and deletes.
#[test]
fn every_part_of_a_patch_is_seen() {
    for harness in [Codex, Droid] {
        let sandbox = python(SHAPES);
        sandbox.write_all("//- a.py\na: int = 1\n//- doomed.py\nprint(gone)");
        let agent = sandbox.agent(harness).started();
        let told = agent.patch(&[
            Add("added.py", "print(gone)\n"),
            Update("a.py", "1", "'one'"),
            Move("shapes.py", "forms.py"),
            Move("legacy.py", "heritage.py"),
            Delete("doomed.py"),
        ]);
        told.assert_errors(&["added.py:1", "a.py:1", "report.py:1"]);
        told.and(agent.stop())
            .assert_lacks("doomed")
            .assert_lacks("legacy")
            .assert_lacks("heritage");
    }
}

/// Codex does not say in which folder a command ran.
#[test]
fn a_read_in_another_folder_is_not_taken_for_the_file_at_the_root() {
    let sandbox = python("//- a.py\nroot: int = 'text'\n//- sub/a.py\nsub: int = 1");
    let agent = sandbox.agent(Codex).started();
    agent.shell_as("cat a.py", || agent.sh("cd sub && cat a.py")).assert_errors(&[]);
    agent.shell("cat a.py").assert_errors(&["a.py:1"]);
}

/// A command that fails may still have written. Droid fires no hook after it.
#[test]
fn a_failed_commands_change_is_told_by_its_own_hook_or_the_next() {
    for harness in HARNESSES {
        let sandbox = python(SHAPES);
        let agent = sandbox.agent(harness).started();
        let told = agent.failing_shell("sed -i 's/w \\* h/gone/' shapes.py && false");
        let told = if harness == Droid { agent.read("report.py") } else { told };
        told.assert_errors(&["shapes.py:2"]);
        agent.next_hook().assert_silent();
    }
}

#[test]
fn a_background_commands_change_is_told_by_the_next_hook() {
    for harness in HARNESSES {
        let sandbox = python(SHAPES);
        let agent = sandbox.agent(harness).started();
        agent.background("./generate").assert_silent();
        sandbox.write("made.py", "print(gone)\n");
        agent.next_hook().assert_errors(&["made.py:1"]);
        agent.stop().assert_errors(&["made.py:1"]);
    }
}

#[test]
fn a_change_to_tsconfig_takes_effect() {
    let sandbox = typescript("//- a.ts\nexport const first: number = [1][0];");
    let agent = sandbox.agent(Claude).started();
    agent.read("a.ts").assert_silent();
    let told =
        agent.edit("tsconfig.json", "\"strict\"", "\"noUncheckedIndexedAccess\": true, \"strict\"");
    told.and(agent.later()).assert_errors(&["a.ts:1"]);
}

#[test]
fn a_change_to_pyproject_takes_effect() {
    for (server, silence) in [
        ("pyright", "[tool.pyright]\nreportUndefinedVariable = false\n"),
        ("ty", "[tool.ty.rules]\nunresolved-reference = 'ignore'\n"),
    ] {
        let sandbox = Sandbox::new("//- pyproject.toml\n").with_tools(&[server]);
        let agent = sandbox.agent(Droid).started();
        agent.write("a.py", "print(gone)\n").assert_errors(&["a.py:1"]);
        agent.write("pyproject.toml", silence).and(agent.later()).assert_has("fixed");
        agent.stop().assert_silent();
    }
}

#[test]
fn a_newly_installed_python_package_is_found() {
    for server in ["pyright", "ty"] {
        let sandbox = Sandbox::new("//- pyproject.toml\n//- .gitignore\n.venv");
        let sandbox = sandbox.with_tools(&[server, "python3"]).with_git();
        sandbox.sh("python3 -m venv --without-pip .venv").ok();
        let agent = sandbox.agent(Codex).started();
        agent.write("a.py", "import fresh\nprint(fresh.value)\n").assert_errors(&["a.py:1"]);
        let install =
            "cd .venv/lib/*/site-packages && mkdir fresh && echo 'value = 1' > fresh/__init__.py";
        let told = agent.shell_as("pip install fresh", || agent.sh(install));
        told.and(agent.later()).assert_errors(&[]).assert_has("fixed");
        agent.edit("a.py", "fresh.value", "fresh.other").assert_errors(&["a.py:2"]);
    }
}

#[test]
fn a_newly_installed_node_package_is_found() {
    let ignore = "//- .gitignore\nnode_modules";
    for sandbox in [typescript(ignore), super::typescript_5("typescript-language-server", ignore)] {
        let agent = sandbox.agent(Droid).started();
        agent.write("a.ts", "export { value } from 'fresh';\n").assert_errors(&["a.ts:1"]);
        let install = "mkdir node_modules/fresh && \
            echo 'export declare const value: number;' > node_modules/fresh/index.d.ts";
        let told = agent.shell_as("npm install --no-save fresh", || agent.sh(install));
        told.and(agent.later()).assert_errors(&[]).assert_has("fixed");
        agent.stop().assert_silent();
    }
}

#[test]
fn a_dependency_added_to_cargo_toml_is_found() {
    let sandbox = rust(
        "
        //- src/lib.rs
        //- ../helper/Cargo.toml
        [package]
        name = 'helper'
        edition = '2021'
        //- ../helper/src/lib.rs
        pub fn help() {}
        ",
    );
    let agent = sandbox.agent(Droid).started();
    agent.write("src/lib.rs", "pub use helper::help;\n").assert_errors(&["src/lib.rs:1"]);
    let told =
        agent.shell("printf '[dependencies]\\nhelper.path = \"../helper\"\\n' >> Cargo.toml");
    told.and(agent.later()).assert_errors(&[]).assert_has("fixed");
}

#[test]
fn a_change_to_go_mod_takes_effect() {
    let sandbox = go("//- a.go\npackage a\n\nfunc Run() {\n\tfor range 3 {\n\t}\n}");
    let agent = sandbox.agent(Codex).started();
    agent.edit("go.mod", "1.22", "1.21").and(agent.later()).assert_errors(&["a.go:4"]);
}
