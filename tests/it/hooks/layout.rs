//! A project whose shape changes while its server runs.

use super::{clang, go, python};
use crate::support::{Codex, Sandbox};

const PACKAGE: &str = "
    //- app/__init__.py
    from .shapes import area
    //- app/shapes.py
    def area() -> None: ...
    //- main.py
    from app import area
";

fn python_projects() -> [Sandbox; 2] {
    [python(PACKAGE), Sandbox::new(PACKAGE).with_tools(&["pyright"])]
}

#[test]
fn a_python_package_comes_moves_and_goes() {
    for sandbox in python_projects() {
        let agent = sandbox.agent(Codex).started();
        agent.write("user.py", "from later.deep import VALUE\n").assert_errors(&["user.py:1"]);
        agent.write("later/deep.py", "VALUE = 1\n").assert_errors(&[]).assert_has("is fixed");
        agent.shell("rm -r later").assert_errors(&["user.py:1"]);
        agent.shell("mv app geometry").assert_errors(&["main.py:1"]);
    }
}

#[test]
fn a_new_src_folder_holds_the_projects_packages() {
    for sandbox in python_projects() {
        let agent = sandbox.agent(Codex).started();
        agent.write("src/tools/count.py", "def count(text: str) -> None: ...\n").assert_silent();
        let test = "from tools.count import count\ncount(1)\n";
        agent.write("tests/test_count.py", test).assert_errors(&["tests/test_count.py:2"]);
    }
}

#[test]
fn errors_from_new_compile_flags_are_the_agents() {
    let sandbox = clang("//- a.c\nint old = gone;\n#ifdef EXTRA\nint extra = lost;\n#endif");
    let agent = sandbox.agent(Codex).started();
    agent.shell("sed -i 's/cc /cc -DEXTRA /' compile_commands.json").assert_errors(&["a.c:3"]);
}

#[test]
fn errors_keep_their_origin_when_their_files_join_another_project() {
    let modules = go("
        //- a.go
        package a
        //- sub/go.mod
        module sub
        //- sub/b.go
        package b
        var Old = gone
        var Own = 1
    ");
    let packages = python("//- sub/pyproject.toml\n//- sub/b.py\n\nold = gone\nown = 1");
    for (sandbox, file, join) in [
        (modules, "sub/b.go", "go work init . sub"),
        (packages, "sub/b.py", "rm sub/pyproject.toml"),
    ] {
        let (agent, own) = (sandbox.agent(Codex).started(), format!("{file}:3"));
        agent.edit(file, "= 1", "= lost").assert_errors(&[&own]);
        agent.shell(join).and(agent.later()).assert_silent();
        agent.stop().assert_errors(&[&own]);
    }
}

#[test]
fn a_change_made_with_no_compile_flags_is_checked_once_there_are_some() {
    let sandbox = clang(
        "//- a.h\nint area(int);\n//- a.c\n#include \"a.h\"\nint a(void) { return area(1); }",
    );
    sandbox.sh("mv compile_commands.json flags.txt").ok();
    let agent = sandbox.agent(Codex).started();
    agent.edit("a.h", "(int)", "(void)").assert_has("no compile flags");
    agent.shell("mv flags.txt compile_commands.json").assert_errors(&["a.c:2"]);
}
