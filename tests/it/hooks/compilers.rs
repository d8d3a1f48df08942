//! What is particular to `cargo check` and to clangd.

use super::{clang, restore_budgets, rust, shorten_budgets};
use crate::support::{Codex, Droid, Gate, Sandbox, wait_until};

const CRATE: &str = "
    //- src/lib.rs
    pub fn area(w: i32, h: i32) -> i32 {
        w * h
    }

    #[cfg(test)]
    mod tests {
        #[test]
        fn works() {
            assert_eq!(super::area(2, 3), 6);
        }
    }
    //- tests/outer.rs
    #[test]
    fn works() {
        assert_eq!(demo::area(1, 1), 1);
    }
";

#[test]
fn errors_in_rusts_test_code_come_with_the_edit() {
    let sandbox = rust(CRATE);
    let agent = sandbox.agent(Codex).started();
    agent.edit("src/lib.rs", "w * h", "h * w").assert_silent();
    agent.edit("src/lib.rs", "(2, 3), 6", "(2, 3), gone").assert_errors(&["src/lib.rs:9"]);
    agent.edit("src/lib.rs", "gone", "6").assert_has("1 earlier error is fixed");
    agent.edit("tests/outer.rs", "(1, 1), 1", "(1, 1), gone").assert_errors(&["tests/outer.rs:3"]);
    agent.edit("tests/outer.rs", "gone", "1").assert_has("fixed");
    let told = agent.edit("src/lib.rs", "h: i32)", "h: i32, _d: i32)");
    told.assert_errors(&["src/lib.rs:9", "tests/outer.rs:3"]);
}

#[test]
fn a_rust_file_with_an_old_time_is_not_taken_for_built() {
    let sandbox = rust(CRATE);
    sandbox.write("../older.rs", "pub fn area(_: i32, _: i32) -> i32 {\n    gone\n}\n");
    sandbox.sh("touch -t 202001010000 ../older.rs").ok();
    let agent = sandbox.agent(Droid).started();
    agent.shell("mv ../older.rs src/lib.rs").assert_errors(&["src/lib.rs:2"]);
}

#[test]
fn a_rust_file_in_no_crate_is_not_called_clean() {
    let sandbox = rust(CRATE);
    let agent = sandbox.agent(Droid).started();
    let told = agent.write("src/extra.rs", "pub fn extra() -> i32 {\n    gone\n}\n");
    told.assert_line(&["not checked:", "src/extra.rs", "no crate includes it"]);
    let told = agent.edit("src/lib.rs", "pub fn area", "pub mod extra;\npub fn area");
    told.assert_errors(&["src/extra.rs:2"]);
}

#[test]
fn the_lock_file_that_cargo_writes_costs_no_baseline() {
    let sandbox =
        rust("//- src/lib.rs\npub fn old() -> i32 { \"text\" }\npub fn new() -> i32 { 1 }");
    let told = sandbox.agent(Codex).shell("sed -i 's/{ 1 }/{ gone }/' src/lib.rs");
    told.assert_errors(&["src/lib.rs:2"]).assert_has("1 new error");
}

#[test]
fn a_header_that_leans_on_earlier_includes_has_only_its_real_errors() {
    let sandbox = clang(
        "
        //- base.h
        typedef int size;
        //- box.h
        struct box {
          size w;
        };
        //- main.c
        #include \"base.h\"
        #include \"box.h\"
        int main(void) { return sizeof(struct box); }
    ",
    );
    let agent = sandbox.agent(Droid).started();
    agent.read("box.h").assert_silent();
    agent.edit("box.h", "  size w;", "  size w;\n  size h;").assert_errors(&[]);
    agent.edit("box.h", "size h;", "gone h;").assert_errors(&["box.h:3"]);
}

#[test]
fn a_source_file_that_another_includes_is_a_header_to_it() {
    let sandbox = clang(
        "
        //- part.c
        static int area(int w, int h) { return w * h; }
        //- whole.c
        #include \"part.c\"
        int main(void) { return area(2, 3); }
    ",
    );
    let agent = sandbox.agent(Droid).started();
    agent.read("whole.c").assert_silent();
    agent.edit("part.c", "int h)", "int h, int d)").assert_errors(&["whole.c:2"]);
}

#[test]
fn clang_tidy_runs_only_where_the_project_asks_for_it() {
    let sandbox = clang("//- a.c\nint one(void) { return 1; }\nint two(void) { return 2; }");
    let agent = sandbox.agent(Droid).started();
    agent.edit("a.c", "return 1", "return sizeof(1)").assert_silent();
    sandbox.write(".clang-tidy", "Checks: bugprone-sizeof-expression\n");
    agent.later().assert_silent();
    let told = agent.edit("a.c", "return 2", "return sizeof(2)");
    told.assert_line(&["a.c:2:", "warning", "bugprone-sizeof-expression"]).assert_lacks("a.c:1:");
}

/// Crate `slow` holds up each build in its script, while `quick` has long been checked.
const QUICK_AND_SLOW: &str = r#"
    //- Cargo.toml
    [workspace]
    members = ["quick", "slow"]
    resolver = "2"
    //- quick/Cargo.toml
    [package]
    name = "quick"
    //- quick/src/lib.rs
    pub fn old() -> u8 { "old" }
    pub fn one() -> u8 { 1 }
    pub fn two() -> u8 { 2 }
    //- slow/Cargo.toml
    [package]
    name = "slow"
    //- slow/src/lib.rs
    //- slow/build.rs
    fn main() {
        println!("cargo:rerun-if-changed=../quick/src");
        if let Ok(gate) = std::fs::File::open("../../gate") {
            gate.lock_shared().unwrap();
        }
    }
"#;

#[test]
fn errors_of_a_build_that_outlasts_the_budget_are_told_at_once_and_only_once() {
    let sandbox = Sandbox::new(QUICK_AND_SLOW).with_tools(&["cargo"]);
    let sandbox = sandbox.with_env("CARGO_BUILD_JOBS", "3").with_gates_for_cargo();
    let agent = sandbox.agent(Droid).started();
    shorten_budgets(&sandbox);
    let gate = Gate::close(&sandbox.root.join("gate"));
    for (old, new, place) in
        [("{ 1 }", "{ '1' }", "quick/src/lib.rs:2"), ("{ 2 }", "{ true }", "quick/src/lib.rs:3")]
    {
        let mut told = agent.edit("quick/src/lib.rs", old, new);
        // That cargo is behind is said once.
        assert_eq!(told.contains("not checked yet"), old == "{ 1 }", "{told}");
        wait_until("the error is told", || {
            told = told.clone().and(agent.next_hook());
            !told.errors().is_empty()
        });
        told.assert_errors(&[place]);
    }
    agent.edit("quick/src/lib.rs", "{ '1' }", "{ 1 }").assert_errors(&[]);
    gate.open();
    restore_budgets(&sandbox);
    agent.later().assert_errors(&[]).assert_has("1 earlier error is fixed");
    agent.stop().assert_errors(&["quick/src/lib.rs:3"]);
}
