//! C, by the project's real compiler.

use super::{assert_holds, assert_holds_for};
use crate::support::{Change, Claude, Codex, Sandbox};

fn configured(tools: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(
        "
        //- .gitignore
        build
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.16)
        project(demo C)
        add_library(report report.c)
        target_compile_options(report PRIVATE -Werror=duplicated-cond)
        //- shapes.h
        int area(int w);
        //- report.c
        #include \"shapes.h\"
        int report(int n) { return area(n); }
        int old(void) { return gone; }
        ",
    )
    .with_tools(&["cmake", "ninja", "cc", "as", "ld", "ar"])
    .with_tools(tools);
    sandbox.sh("cmake -GNinja -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON").ok();
    sandbox.with_git()
}

#[test]
fn the_compiler_alone_sees_what_a_header_breaks() {
    assert_holds(&configured(&[]), ["shapes.h", "int w", "int w, int h"], &["report.c:2"]);
}

#[test]
fn what_only_the_real_compiler_rejects_holds_the_turn() {
    let edit =
        ["report.c", "{ return area", "{ if (n) return 1; else if (n) return 2; return area"];
    assert_holds(&configured(&["clangd"]), edit, &["report.c:2"]).assert_has("duplicated");
}

#[test]
fn a_fatal_warning_that_comes_only_as_code_is_made_holds_the_turn() {
    let sandbox = configured(&[]);
    let strict = "add_library(tool tool.c)\ntarget_compile_options(tool PRIVATE -O2 -Wall -Werror)";
    sandbox.write("CMakeLists.txt", format!("{}\n{strict}\n", sandbox.read("CMakeLists.txt")));
    sandbox.write("tool.c", "#include <string.h>\nchar name[4];\nvoid set(void) {}\n");
    sandbox.sh("cmake -B build").ok();
    let unused = ["tool.c", "{}", "{}\nstatic void unused(void) {}"];
    assert_holds(&sandbox, unused, &["tool.c:4"]).assert_has("unused-function");
    let overflow = ["tool.c", "{}", "{ strcpy(name, \"too long\"); }"];
    assert_holds(&sandbox, overflow, &["tool.c:3"]);
}

#[test]
fn a_build_for_coverage_is_checked_and_writes_nothing() {
    let sandbox = configured(&[]);
    sandbox.write("CMakeLists.txt", sandbox.read("CMakeLists.txt").replace("-Werror=", "-W"));
    sandbox.sh("cmake -B build -DCMAKE_C_FLAGS=--coverage").ok();
    assert_holds(&sandbox, ["shapes.h", "int w", "int w, int h"], &["report.c:2"]);
}

#[test]
fn a_new_cmake_target_is_compiled_with_its_own_flags() {
    let sandbox = configured(&["clangd"]);
    let agent = sandbox.agent(Codex).started();
    let target = "add_library(tool tool.c)\ntarget_compile_definitions(tool PRIVATE LEVEL=1)\nadd_library(report";
    agent.patch(&[
        Change::Update("CMakeLists.txt", "add_library(report", target),
        Change::Add("tool.c", "int level(void) { return LEVEL; }\n"),
    ]);
    agent.later();
    agent.stop().assert_silent();
    assert!(!sandbox.read("build/compile_commands.json").contains("tool.c"));

    let agent = sandbox.agent(Claude).started();
    assert_holds_for(&agent, ["CMakeLists.txt", "LEVEL=1", "RANK=1"], &["tool.c:1"]);
    assert_holds_for(
        &agent,
        ["CMakeLists.txt", "tool tool.c", "tool gone.c"],
        &["CMakeLists.txt:3"],
    );
}
