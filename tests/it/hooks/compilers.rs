//! What is particular to `cargo check` and to clangd.

use super::{clang, rust};
use crate::support::{Codex, Droid};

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
