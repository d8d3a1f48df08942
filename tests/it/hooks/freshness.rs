//! The disk is the truth: no answer describes a text that has since changed.

use std::thread;

use super::{restore_budgets, rust, shorten_budgets, typescript, typescript_5};
use crate::support::{Claude, Codex, Droid, Gate, Sandbox};

/// Every breaking edit shows its error, and no mending edit does.
#[test]
fn an_error_comes_and_goes_with_each_edit() {
    let sandbox = typescript("//- a.ts\nexport const n: number = 1;");
    let agent = sandbox.agent(Claude).started();
    for _ in 0..20 {
        agent.edit("a.ts", "= 1", "= \"x\"").assert_errors(&["a.ts:1"]).assert_has("2322");
        agent.edit("a.ts", "= \"x\"", "= 1").assert_errors(&[]).assert_lacks("2322");
    }
}

/// A slow answer that still makes the budget is in the edit's own report.
#[test]
fn the_hook_waits_for_a_slow_server() {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    let fake = sandbox.fake("--mode push");
    let agent = sandbox.agent(Droid).started();
    let gate = fake.hold_answers();
    let told = thread::scope(|scope| {
        let edit = scope.spawn(|| agent.edit("a.fake", "fine", "ERROR slow"));
        fake.wait_for("ERROR slow");
        gate.open();
        edit.join().unwrap()
    });
    told.assert_errors(&["a.fake:1"]);
}

/// Only Linux tells of the end of a write.
#[cfg(target_os = "linux")]
#[test]
fn a_server_starts_on_an_announced_write_before_the_next_hook_and_the_last_text_counts() {
    let sandbox = Sandbox::new("//- a.fake\nfine").with_config("[broker]\nwatch = true");
    let fake = sandbox.unconfigured_fake("fake");
    let command = serde_json::json!(fake.command("--mode push"));
    sandbox.configure(&format!(
        "[servers.fake]\ncommand = {command}\nextensions = ['fake']\nstrategy = 'clangd'"
    ));
    let agent = sandbox.agent(Claude).started();
    agent.edit("a.fake", "fine", "warm").assert_silent();

    sandbox.settle();
    let in_place = || {
        sandbox.write("a.fake", "ERROR passing");
        fake.wait_for("ERROR passing");
        sandbox.write("a.fake", "clean");
    };
    agent.edit_as("a.fake", "warm", "clean", in_place).assert_silent();

    sandbox.settle();
    let by_renaming = || {
        sandbox.sh("printf 'ERROR lasting' > a.new && mv a.new a.fake").ok();
        fake.wait_for("ERROR lasting");
    };
    agent.edit_as("a.fake", "clean", "ERROR lasting", by_renaming).assert_errors(&["a.fake:1"]);
}

/// One that misses the budget is pending, and comes with the next hook of any kind.
#[test]
fn a_late_result_arrives_with_the_next_hook_and_names_its_file() {
    for mode in ["push", "pull"] {
        let sandbox = Sandbox::new("//- a.fake\nfine\n//- notes.txt\nhello");
        let fake = sandbox.fake(&format!("--mode {mode}"));
        let agent = sandbox.agent(Droid).started();
        shorten_budgets(&sandbox);
        let gate = fake.hold_answers();
        let told = agent.edit("a.fake", "fine", "ERROR late");
        told.assert_errors(&[]).assert_pending("a.fake");
        gate.open();
        restore_budgets(&sandbox);
        sandbox.settle();
        agent.read("notes.txt").assert_errors(&["a.fake:1"]);
        agent.next_hook().assert_silent();
    }
}

/// A late result is dropped once the file has changed again.
#[test]
fn an_overtaken_result_is_dropped() {
    for mode in ["push", "pull", "unversioned"] {
        let sandbox = Sandbox::new("//- a.fake\nfine\nsecond");
        let fake = sandbox.fake(&format!("--mode {mode}"));
        let agent = sandbox.agent(Codex).started();
        shorten_budgets(&sandbox);
        let gate = fake.hold_answers();
        let first = agent.edit("a.fake", "fine", "ERROR overtaken");
        let second = agent.write("a.fake", "fine\nERROR current\n");
        gate.open();
        restore_budgets(&sandbox);
        first.and(second).and(agent.later()).assert_errors(&["a.fake:2"]).assert_lacks("overtaken");
    }
}

/// An error that the shell has mended is gone.
#[test]
fn a_shell_edit_clears_an_error_that_was_read() {
    let sandbox = typescript("//- a.ts\nexport const n: number = 'x';");
    let agent = sandbox.agent(Claude).started();
    agent.read("a.ts").assert_errors(&["a.ts:1"]);
    agent.shell("sed -i \"s/'x'/1/\" a.ts").assert_errors(&[]).assert_has("fixed");
    agent.read("a.ts").assert_silent();
    sandbox.lsphook(&["check", "a.ts"]).assert_code(0);
}

/// Another hook reformats the file while ours waits.
#[test]
fn line_numbers_follow_a_formatter_that_runs_during_the_hook() {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    let fake = sandbox.fake("");
    let agent = sandbox.agent(Droid).started();
    let gate = fake.hold_answers();
    let told = thread::scope(|scope| {
        let edit = scope.spawn(|| agent.edit("a.fake", "fine", "ERROR moved"));
        fake.wait_for("ERROR moved");
        sandbox.write("a.fake", "header\n\nERROR moved\n");
        gate.open();
        edit.join().unwrap()
    });
    told.and(agent.later()).assert_errors(&["a.fake:3"]);
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let sandbox = typescript("//- a.ts\nexport const n: number = 111;");
    let agent = sandbox.agent(Codex).started();
    let edit = "cp -p a.ts ../old && sed \"s/111/'x'/\" ../old > a.ts && touch -r ../old a.ts";
    agent.shell(edit).assert_errors(&["a.ts:1"]);
}

const MOVED_TWICE: &str = "let a = String::new(); let b = a; drop(a); drop(b);";

/// While a slow build script holds up the check, the last check's errors are not repeated.
#[test]
fn a_slow_cargo_check_is_pending_and_never_stale() {
    let sandbox = rust(
        r#"
        //- build.rs
        fn main() {
            println!("cargo:rerun-if-changed=src");
            if let Ok(gate) = std::fs::File::open("../gate") {
                gate.lock_shared().unwrap();
            }
        }
        //- src/main.rs
        fn main() { /* body */ }
        "#,
    )
    .with_gates_for_cargo();
    let agent = sandbox.agent(Droid).started();
    agent.edit("src/main.rs", "/* body */", MOVED_TWICE).assert_has("E0382");
    shorten_budgets(&sandbox);
    let gate = Gate::close(&sandbox.path("../gate"));
    let told = agent.edit("src/main.rs", MOVED_TWICE, "/* mended */");
    told.assert_lacks("E0382").assert_pending("src/main.rs");
    sandbox.agent(Claude).read("src/main.rs").assert_lacks("E0382");
    gate.open();
    restore_budgets(&sandbox);
    agent.later().assert_errors(&[]).assert_has("fixed");
}

/// An error that only the compiler finds, with rust-analyzer installed too.
#[test]
fn a_use_after_move_appears_and_clears() {
    let sandbox = rust("//- src/main.rs\nfn main() { /* body */ }").with_tools(&["rust-analyzer"]);
    let agent = sandbox.agent(Codex).started();
    let told = agent.edit("src/main.rs", "/* body */", MOVED_TWICE);
    told.assert_errors(&["src/main.rs:1"]).assert_has("E0382");
    agent.edit("src/main.rs", MOVED_TWICE, "/* body */").assert_errors(&[]).assert_has("fixed");
}

#[test]
fn a_broken_manifest_does_not_pass_for_a_clean_crate() {
    let sandbox = rust("//- src/lib.rs\npub const A: i32 = 1;");
    let agent = sandbox.agent(Droid).started();
    agent.edit("Cargo.toml", "[package]", "[package").assert_has("Cargo.toml");
    assert_ne!(sandbox.lsphook(&["check", "src/lib.rs"]).code, 0);
}

const REFERENCED_PROJECT: &str = r#"
    //- tsconfig.json
    {"files": [], "references": [{"path": "lib"}, {"path": "app"}]}
    //- lib/package.json
    {"name": "lib", "types": "dist/index.d.ts"}
    //- lib/tsconfig.json
    {"compilerOptions": {"composite": true, "rootDir": "src", "outDir": "dist"}, "include": ["src"]}
    //- lib/src/index.ts
    export const one = 1;
    //- lib/dist/index.d.ts
    export declare const one = 1;
    //- app/tsconfig.json
    {"compilerOptions": {"strict": true, "noEmit": true}, "references": [{"path": "../lib"}]}
    //- app/main.ts
    import { one } from "lib";
    export const sum: number = one;
"#;

/// A referenced project is judged by its sources, not by its old build output.
#[test]
fn old_build_output_causes_no_false_error() {
    let server = "typescript-language-server";
    for sandbox in [typescript(REFERENCED_PROJECT), typescript_5(server, REFERENCED_PROJECT)] {
        sandbox.sh("ln -s ../lib node_modules/lib").ok();
        let agent = sandbox.agent(Droid).started();
        agent.edit("lib/src/index.ts", "1;", "1;\nexport const two = 2;").assert_silent();
        let uses_both =
            "import { one, two } from \"lib\";\nexport const sum: number = one + two;\n";
        agent.write("app/main.ts", uses_both).assert_silent();
        agent.edit("app/main.ts", "sum: number", "sum: string").assert_errors(&["app/main.ts:2"]);
    }
}
