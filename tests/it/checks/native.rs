//! C, by the project's real compiler.

use super::{assert_holds, assert_holds_for, assert_passes, with_ci};
use crate::support::{Change, Claude, Codex, Sandbox};

const COMPILER: &[&str] = &["cc", "as", "ld", "ar"];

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
    .with_tools(&["cmake", "ninja"])
    .with_tools(COMPILER)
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

/// Each build generates `limits_of.h` from `limit.txt`, and makes warnings fatal only if asked.
fn cloned(build: &str, tools: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(
        r##"
        //- .gitignore
        build
        limits_of.h
        //- limit.txt
        LIMIT
        //- generate.sh
        echo "#define $(cat "$1") 3" > "$2"
        //- report.c
        #include "limits_of.h"
        int report(void) { return LIMIT; }
        "##,
    );
    sandbox.write_all(build);
    sandbox.with_tools(COMPILER).with_tools(tools)
}

const CMAKE: &str = "
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.16)
    project(demo C)
    add_library(report report.c limits_of.h)
    set(top ${CMAKE_SOURCE_DIR})
    add_custom_command(OUTPUT limits_of.h COMMAND sh ${top}/generate.sh ${top}/limit.txt limits_of.h DEPENDS limit.txt)
    target_include_directories(report PRIVATE ${CMAKE_BINARY_DIR})
    if(STRICT)
      target_compile_options(report PRIVATE -Wall -Werror)
    endif()
    ";
const MESON: &str = "
    //- meson.build
    project('demo', 'c')
    header = custom_target(input: ['generate.sh', 'limit.txt'], output: 'limits_of.h', command: ['sh', '@INPUT@', '@OUTPUT@'])
    static_library('report', 'report.c', header)
    ";
const MAKE: &str = "
    //- Makefile
    all: report.o
    report.o: report.c limits_of.h ; $(CC) $(CFLAGS) `echo -DLEVEL=1` -c report.c
    limits_of.h: limit.txt ; sh generate.sh $< $@
    ";
const UNUSED: [&str; 3] = ["report.c", "{ return", "{ int unused; return"];

/// `fault` is an edit of the build file, with the place of its finding.
#[track_caller]
fn assert_follows_ci(sandbox: Sandbox, ci: &str, (fault, place): ([&str; 3], &str)) {
    let sandbox = with_ci(sandbox, &[ci]).with_git();
    assert_holds(&sandbox, ["limit.txt", "LIMIT", "BOUND"], &["report.c:2"]).assert_has("LIMIT");
    assert_holds(&sandbox, UNUSED, &["report.c:2"]).assert_has("unused");
    let agent = sandbox.agent(Claude).started();
    agent.edit(fault[0], fault[1], fault[2]);
    agent.stop().assert_has("still stand").assert_has(place);
}

#[test]
fn a_fresh_clone_is_configured_by_cmake_with_the_options_of_ci() {
    let ci = "mkdir build && cd build && cmake -DSTRICT=ON .. && make";
    let fault = (["CMakeLists.txt", "report.c", "gone.c"], "CMakeLists.txt:3");
    assert_follows_ci(cloned(CMAKE, &["cmake", "ninja"]), ci, fault);
}

#[test]
fn a_fresh_clone_is_configured_by_meson_with_the_options_of_ci() {
    let ci = "meson setup --werror build && meson compile -C build";
    let fault = (["meson.build", "report.c", "gone.c"], "meson.build:3");
    assert_follows_ci(cloned(MESON, &["meson", "ninja"]), ci, fault);
}

#[test]
fn a_fresh_clone_gets_its_flags_from_the_make_that_ci_runs() {
    let fault = (["Makefile", ": report.c", ": gone.c"], "Makefile:1");
    assert_follows_ci(cloned(MAKE, &["make"]), "make -j 2 CFLAGS='-Wall -Werror'", fault);
}

#[test]
fn cmake_needs_neither_ninja_nor_ci() {
    let sandbox = cloned(CMAKE, &["cmake", "make"]).with_git();
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, UNUSED);
    assert_holds_for(&agent, ["limit.txt", "LIMIT", "BOUND"], &["report.c:2"]);
}

#[test]
fn clangd_gets_the_private_flags_and_the_users_own_build_holds_no_turn() {
    let sandbox = cloned(CMAKE, &["cmake", "ninja", "clangd"]).with_git();
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, UNUSED).assert_errors(&[]);
    sandbox.lsphook(&["references", "report"]).ok().assert_has("report.c:2");
    agent.shell("cmake -GNinja -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
    assert_passes(&agent, ["report.c", "unused", "spare"]);
    assert_holds_for(&agent, ["report.c", "return LIMIT", "return gone"], &["report.c:2"]);
}

#[test]
fn a_containers_compile_commands_are_moved_to_the_workspace() {
    let sandbox = Sandbox::new(
        r#"
        //- compile_commands.json
        [{"directory": "/work/app/build", "file": "../src/a.c", "command": "/opt/gone/cc -I/work/app/include -c ../src/a.c"}]
        //- include/fee.h
        int fee(int n);
        //- src/a.c
        int one(void) { return 1; }
        "#,
    );
    let sandbox = sandbox.with_tools(COMPILER).with_tools(&["clangd"]).with_git();
    let agent = sandbox.agent(Claude).started();
    let calls = [
        "src/a.c",
        "int one(void) { return 1",
        "#include \"fee.h\"\nint one(void) { return fee(1)",
    ];
    assert_passes(&agent, calls).assert_silent();
    assert_holds_for(&agent, ["include/fee.h", "int n", "void"], &["src/a.c:2"]);
}
