use super::{assert_holds, assert_holds_for, assert_passes, places, with_ci};
use crate::support::{Claude, Sandbox};

const RETYPE: [&str; 3] = ["src/lib.rs", "_: u32", "_: bool"];

fn package(tables: &str, fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new("//- src/lib.rs\npub fn area(_: u32) {}").with_tools(&["cargo"]);
    let manifest = "[package]\nname = 'demo'\nversion = '0.1.0'\nedition = '2021'";
    sandbox.write("Cargo.toml", format!("{manifest}\n{tables}\n"));
    sandbox.write_all(fixture);
    sandbox
}

#[test]
fn code_behind_a_feature_is_checked() {
    let sandbox = package(
        "[features]\nextra = []\n[[bin]]\nname = 'tool'\nrequired-features = ['extra']",
        "
        //- src/lib.rs
        pub fn area(_: u32) {}
        #[cfg(feature = \"extra\")]
        pub fn extra(n: u8) -> u8 { n }
        //- src/bin/tool.rs
        fn main() { demo::area(1) }
        const _OLD: u8 = \"text\";
        ",
    );
    assert_holds(&sandbox, RETYPE, &["src/bin/tool.rs:1"]);
    assert_holds(&sandbox, ["src/lib.rs", "{ n }", "{ n > 1 }"], &["src/lib.rs:3"]);
}

#[test]
fn tests_are_built_without_the_default_features_only_where_ci_does_that() {
    let fixture = "
        //- src/lib.rs
        #[cfg(feature = \"std\")]
        pub fn read() {}
        //- tests/read.rs
        #[test]
        fn reads() {}
    ";
    let edit = ["tests/read.rs", "{}", "{ demo::read() }"];
    let with_task = |command| {
        let sandbox = package("[features]\ndefault = ['std']\nstd = []", fixture);
        sandbox.write("Makefile", format!("check:\n\tcargo {command}\n"));
        sandbox
    };
    for verb in ["check", "test --doc", "test --lib", "run --"] {
        let sandbox = with_task(format!("{verb} --no-default-features"));
        let told = assert_passes(&sandbox.agent(Claude).started(), edit);
        told.assert_errors(&[]);
    }
    for command in ["test --no-default-features", "hack test --each-feature"] {
        assert_holds(&with_task(command.into()), edit, &["tests/read.rs:2"]);
    }
    let unit_test = ["src/lib.rs", "{}", "{}\n#[test]\nfn reads() { read() }"];
    for profile in ["", "--release"] {
        let sandbox = with_task(format!("test --lib --no-default-features {profile}"));
        assert_holds(&sandbox, unit_test, &["src/lib.rs:4"]);
    }
}

#[test]
fn features_are_built_together_only_where_ci_does_that() {
    let with_task = |commands| {
        let sandbox = package("[features]\none = ['base']\ntwo = []\nbase = []", "");
        sandbox.write("Makefile", format!("check:\n\t{commands}\n"));
        sandbox
    };
    let clash = "{}\n#[cfg(all(feature = \"one\", feature = \"two\"))] compile_error!(\"both\");";
    let edit = ["src/lib.rs", "{}", clash];
    for apart in [
        "cargo test --features one",
        "cargo test --features one && cargo check -F two",
        "cargo hack check --feature-powerset --exclude-features two",
    ] {
        assert_passes(&with_task(apart).agent(Claude).started(), edit).assert_silent();
    }
    for together in [
        "cargo test --features one && cargo test --features two; cargo doc --all-features",
        "cargo hack check --each-feature",
        "cargo hack check --feature-powerset --exclude-features base",
    ] {
        assert_holds(&with_task(together), edit, &["src/lib.rs:2"]);
    }
}

#[test]
fn each_feature_is_built_alone_where_a_script_that_ci_calls_loops_over_them() {
    let sandbox = package(
        "[features]\ndefault = ['one', 'two']\none = []\ntwo = []",
        r#"
        //- .github/workflows/ci.yml
        on: push
        jobs: { test: { runs-on: ubuntu-latest, steps: [{ run: bash contrib/test.sh }] } }
        //- contrib/test.sh
        FEATURES=(one two)
        for feature in "${FEATURES[@]}"; do
            cargo build --no-default-features --features "$feature"
        done
        //- src/lib.rs
        #[cfg(feature = "one")]
        pub fn one() {}
        #[cfg(feature = "two")]
        pub fn two() {}
        "#,
    );
    assert_holds(&sandbox, ["src/lib.rs", "two() {}", "two() { one() }"], &["src/lib.rs:4"]);
}

#[test]
fn code_is_built_for_release_where_ci_does_that() {
    let sandbox = package("", "//- Makefile\ncheck: ; cargo build --release");
    let edit = ["src/lib.rs", "{}", "{ log() }\n#[cfg(debug_assertions)]\nfn log() {}"];
    assert_holds(&sandbox, edit, &["src/lib.rs:1"]);
}

#[test]
fn a_twin_build_is_made_only_once_it_can_differ() {
    let steps = ["cargo build", "cargo build --release", "cargo doc"];
    let sandbox = with_ci(package("", "").with_tools(&["rustdoc"]), &steps);
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["src/lib.rs", "pub fn", "/// See [`gone`].\npub fn"]).assert_silent();
    sandbox.sh("find ~/.cache -type d -name release -o -type d -name doc").ok().assert_silent();

    let denial = ["src/lib.rs", "/// See", "#![deny(rustdoc::all)]\n//! Shapes.\n/// See"];
    assert_holds_for(&agent, denial, &["src/lib.rs:3"]);
    let only_debug = ["src/lib.rs", "{}", "{ log() }\n#[cfg(debug_assertions)]\nfn log() {}"];
    assert_holds_for(&agent, only_debug, &["src/lib.rs:2"]);
}

#[test]
fn a_package_that_ci_never_builds_gives_advice() {
    let sandbox = package(
        "[features]\nextra = []",
        "
        //- Makefile
        check: ; cargo test --features extra
        //- fuzz/Cargo.toml
        package = { name = 'fuzz', version = '0.1.0', edition = '2021' }
        dependencies.demo.path = '..'
        //- fuzz/src/lib.rs
        pub fn fuzz() { demo::area(1) }
        ",
    );
    let told = assert_passes(&sandbox.agent(Claude).started(), RETYPE);
    assert_eq!(told.assert_errors(&[]).warnings(), ["fuzz/src/lib.rs:1"], "{told}");
}

#[test]
fn a_run_that_cannot_be_made_is_named_once_while_the_others_go_on() {
    let ci = "//- Makefile\ncheck: ; cargo build --features gone && cargo build --all-features";
    let sandbox = package("[features]\nextra = []", ci);
    let agent = sandbox.agent(Claude).started();
    let turn = |old, new| agent.edit("src/lib.rs", old, new).and(agent.later()).and(agent.stop());
    turn("{}", "{ /* one */ }").assert_has("not checked:").assert_has("gone");
    turn("one", "two").assert_silent();
}

#[test]
fn code_behind_an_optional_dependency_is_checked() {
    let sandbox = package(
        "[dependencies]\nside = { path = 'side', optional = true }",
        "
        //- side/Cargo.toml
        package = { name = 'side', version = '0.1.0', edition = '2021' }
        //- side/src/lib.rs
        //- src/lib.rs
        pub fn area(_: u32) {}
        #[cfg(feature = \"side\")]
        pub fn extra() { area(1) }
        ",
    );
    assert_holds(&sandbox, RETYPE, &["src/lib.rs:3"]);
}

#[test]
fn where_ci_tests_only_with_all_features_those_answer_with_the_edit_and_its_other_builds_count() {
    let sandbox = package(
        "[features]\nextra = []",
        "
        //- Makefile
        check: ; cargo build && cargo test --all-features
        //- src/lib.rs
        pub fn area(_: u32) {}
        #[cfg(feature = \"extra\")]
        pub fn extra(n: u8) -> u8 { n }
        ",
    );
    let agent = sandbox.agent(Claude).started();
    agent.edit("src/lib.rs", "{ n }", "{ n > 1 }").assert_errors(&["src/lib.rs:3"]);
    agent.edit("src/lib.rs", "{ n > 1 }", "{ n }");
    assert_holds_for(&agent, ["src/lib.rs", "{}", "{ extra(1); }"], &["src/lib.rs:1"]);
}

#[test]
fn a_member_is_built_with_each_feature_alone_where_ci_does_that() {
    let fixture = "
        //- side/Cargo.toml
        package = { name = 'side', version = '0.1.0', edition = '2021' }
        features = { one = [], two = [] }
        //- side/src/lib.rs
        #[cfg(feature = \"one\")]
        pub fn one() {}
        #[cfg(feature = \"two\")]
        pub fn two() { () }
    ";
    let matrix = "on: push\njobs: { test: { runs-on: ubuntu-latest, strategy: { matrix: { set: [one, two] } }, steps: [\
        { working-directory: side, run: 'cargo build --features ${{ matrix.set }}' }] } }";
    let hack = "check:\n\tcd side && cargo hack check --each-feature";
    for (script, text) in [(".github/workflows/ci.yml", matrix), ("Makefile", hack)] {
        let sandbox = package("[workspace]\nmembers = ['side']", fixture);
        sandbox.write(script, text);
        assert_holds(&sandbox, ["side/src/lib.rs", "{ () }", "{ one() }"], &["side/src/lib.rs:4"]);
    }
}

#[test]
fn a_member_that_is_no_default_is_checked() {
    let sandbox = package(
        "[workspace]\nmembers = ['side']\ndefault-members = ['.']",
        "
        //- side/Cargo.toml
        package = { name = 'side', version = '0.1.0', edition = '2021' }
        dependencies.demo.path = '..'
        //- side/src/lib.rs
        pub fn side() { demo::area(1) }
        ",
    );
    assert_holds(&sandbox, RETYPE, &["side/src/lib.rs:1"]);
}

#[test]
fn what_a_build_script_reads_is_an_input() {
    let sandbox = package(
        "",
        r#"
        //- kind.txt
        u32
        //- build.rs
        fn main() {
            println!("cargo:rerun-if-changed=kind.txt");
            let code = format!("type Kind = {};", std::fs::read_to_string("kind.txt").unwrap());
            std::fs::write(std::env::var("OUT_DIR").unwrap() + "/kind.rs", code).unwrap();
        }
        //- src/lib.rs
        include!(concat!(env!("OUT_DIR"), "/kind.rs"));
        pub const ONE: Kind = 1;
        "#,
    );
    assert_holds(&sandbox, ["kind.txt", "u32", "bool"], &["src/lib.rs:2"]);
}

#[test]
fn a_broken_manifest_holds_the_turn() {
    assert_holds(&package("", ""), ["Cargo.toml", "'0.1.0'", "'0.1.0"], &["Cargo.toml:3"]);
}

#[test]
fn clippy_runs_where_the_project_configures_it() {
    let sandbox =
        package("[lints.clippy]\nneedless_return = 'deny'", "").with_tools(&["cargo-clippy"]);
    let edit = ["src/lib.rs", "{}", "{}\npub fn one() -> u8 { return 1; }"];
    assert_holds(&sandbox, edit, &["src/lib.rs:2"]).assert_has("needless_return");
    // A mere warning fails nothing, until CI denies warnings.
    let agent = sandbox.agent(Claude).started();
    let edit = ["src/lib.rs", "{}", "{}\npub fn none(v: &[u8]) -> bool { v.len() == 0 }"];
    assert_eq!(places(&assert_passes(&agent, edit)), ["src/lib.rs:2"]);

    let sandbox =
        with_ci(package("", "").with_tools(&["cargo-clippy"]), &["cargo clippy -- -D warnings"]);
    assert_holds_for(&sandbox.agent(Claude).started(), edit, &["src/lib.rs:2"])
        .assert_has("len_zero");
}

#[test]
fn a_warning_holds_the_turn_where_a_variable_of_ci_denies_warnings() {
    let with_step = |step| {
        let sandbox = package("", "//- tests/side.rs\n// Empty.").with_tools(&["cargo-clippy"]);
        with_ci(sandbox, &[step, "cargo test"])
    };
    let unused = ["src/lib.rs", "{}", "{}\nfn unused() {}"];
    let for_clippy = r#"run: 'RUSTFLAGS="--deny warnings" cargo clippy'"#;
    for step in [
        for_clippy,
        "run: cargo build, env: { RUSTFLAGS: -C debuginfo=0 -D warnings }",
        "run: cargo build, env: { CARGO_BUILD_WARNINGS: deny }",
        r#"run: 'echo "RUSTFLAGS=$RUSTFLAGS -Dwarnings" >> $GITHUB_ENV'"#,
        "uses: actions-rust-lang/setup-rust-toolchain@v1",
    ] {
        assert_holds(&with_step(step), unused, &["src/lib.rs:2"]);
    }
    for (step, edit) in [
        ("run: RUSTFLAGS=-g RUSTDOCFLAGS=-Dwarnings cargo doc", unused),
        ("uses: actions-rust-lang/setup-rust-toolchain@v1, with: { rustflags: '' }", unused),
        (for_clippy, ["tests/side.rs", "// Empty.", "fn unused() {}"]),
    ] {
        assert_passes(&with_step(step).agent(Claude).started(), edit).assert_has("never used");
    }
}

#[test]
fn a_lint_has_the_level_that_a_variable_of_ci_gives_it() {
    let with_task = |flags, command| {
        let ci = format!("//- Makefile\nexport RUSTFLAGS = {flags}\ncheck: ; cargo {command}");
        package("", &ci).with_tools(&["cargo-clippy"])
    };
    let unused = ["src/lib.rs", "{}", "{}\nfn unused() {}"];
    let risky = ["src/lib.rs", "{}", "{}\npub fn read(p: &*const u8) -> u8 { unsafe { **p } }"];
    let narrowing = ["src/lib.rs", "{}", "{}\npub fn low(a: u64) -> u8 { a as u8 }"];
    for (flags, command, edit) in [
        ("-Dunused", "build", unused),
        ("--forbid=unsafe-code", "test", risky),
        ("-D warnings -W unsafe_code", "build", risky),
        ("-D warnings -A unsafe_code", "build", unused),
        ("-Dclippy::pedantic", "clippy", narrowing),
    ] {
        assert_holds(&with_task(flags, command), edit, &["src/lib.rs:2"]);
    }
    for flags in ["-Dunsafe_code", "-Dwarnings -Adead_code"] {
        assert_passes(&with_task(flags, "build").agent(Claude).started(), unused);
    }
}

#[test]
fn clippy_gets_the_levels_that_ci_gives_in_any_spelling_and_in_their_order() {
    let narrowing = ["src/lib.rs", "{}", "{}\npub fn low(a: u64) -> u8 { a as u8 }"];
    for levels in
        ["-Dclippy::pedantic", "-A clippy::pedantic --deny=clippy::cast_possible_truncation"]
    {
        let ci = format!("//- Makefile\nlint:\n\tcargo +stable clippy -- {levels}");
        let sandbox = package("", &ci).with_tools(&["cargo-clippy"]);
        assert_holds(&sandbox, narrowing, &["src/lib.rs:2"]).assert_has("cast_possible_truncation");
    }
}

#[test]
fn a_build_script_that_always_writes_into_the_project_does_not_spoil_every_run() {
    let script = "//- build.rs\nfn main() { std::fs::write(\"generated.txt\", \"text\").unwrap() }";
    let sandbox = package("", script).with_config("[servers.cargo]\nconfine = false");
    assert_holds_for(
        &sandbox.agent(Claude).started(),
        ["src/lib.rs", "{}", "{ 1 }"],
        &["src/lib.rs:1"],
    );
}

#[test]
fn what_ci_never_builds_holds_no_turn() {
    let sandbox = with_ci(package("", "//- benches/b.rs\n#![feature(test)]\n"), &["cargo test"]);
    assert_passes(
        &sandbox.agent(Claude).started(),
        ["benches/b.rs", "]", "]\nfn f() -> u8 { true }"],
    )
    .assert_errors(&[]);
}

#[test]
fn doc_tests_are_compiled_and_not_run() {
    let library = "//- src/lib.rs\n/// ```\n/// demo::area(1);\n/// panic!();\n/// ```\npub fn area(_: u32) {}";
    let sandbox = with_ci(package("", library).with_tools(&["rustdoc"]), &["cargo test"]);
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["src/lib.rs", "{}", "{ /* harmless */ }"]).assert_silent();
    agent.edit(RETYPE[0], RETYPE[1], RETYPE[2]);
    agent.stop().assert_line(&["src/lib.rs:", "E0308"]);
}

#[test]
fn rustdoc_fails_on_a_warning_where_ci_says_so() {
    let step = "run: cargo doc --no-deps, env: { RUSTDOCFLAGS: -D warnings }";
    let sandbox = with_ci(package("", "").with_tools(&["rustdoc"]), &[step]);
    assert_holds(
        &sandbox,
        ["src/lib.rs", "pub fn", "/// See [`gone`].\npub fn"],
        &["src/lib.rs:1"],
    );
}

#[test]
fn a_toolchain_or_a_target_that_is_not_installed_is_named() {
    let steps = ["cargo check", "cargo +1.31.0 check", "cargo check --target thumbv6m-none-eabi"];
    let sandbox = with_ci(package("", ""), &steps);
    let told =
        assert_passes(&sandbox.agent(Claude).started(), ["src/lib.rs", "{}", "{ /* harmless */ }"]);
    told.assert_has("rustup toolchain install 1.31.0")
        .assert_has("rustup target add thumbv6m-none-eabi");
}

#[test]
fn a_lock_file_that_ci_will_not_update_holds_the_turn() {
    let side =
        "//- side/Cargo.toml\npackage = { name = 'side', version = '0.1.0' }\n//- side/src/lib.rs";
    let sandbox = with_ci(package("", side), &["cargo check --locked"]);
    sandbox.sh("cargo generate-lockfile").ok();
    let edit = ["Cargo.toml", "'2021'", "'2021'\n[dependencies]\nside.path = 'side'"];
    assert_holds(&sandbox, edit, &["Cargo.toml:1"]).assert_has("--locked");
}
