use super::package;
use crate::support::{Claude, Sandbox};

#[test]
fn each_work_tree_is_told_its_own_errors_from_the_first_edit() {
    let sandbox = package("//- src/lib.rs\npub const ONE: u8 = 1;\npub const OLD: u8 = \"text\";");
    sandbox.sh("cargo generate-lockfile").ok();
    let sandbox = sandbox.with_git();
    let first = sandbox.agent(Claude).started();
    first.edit("src/lib.rs", "= 1", "= true").assert_errors(&["src/lib.rs:1"]);

    sandbox.sh("git worktree add -q ../second && git worktree add -q ../third").ok();
    let [second, third] =
        ["../second", "../third"].map(|tree| sandbox.agent(Claude).in_folder(tree));
    second.start();
    let told = second.edit("src/lib.rs", "\";", "\";\npub const NEW: u8 = 'c';");
    told.assert_errors(&["src/lib.rs:3"]).assert_lacks("unknown origin");
    third.start();
    third.edit("src/lib.rs", "= 1", "= 2").assert_silent();

    third.stop().assert_silent();
    second.stop().assert_errors(&["src/lib.rs:3"]);
    first.stop().assert_errors(&["src/lib.rs:1"]);
}

#[test]
fn trust_holds_for_the_same_content_in_every_work_tree() {
    let sandbox = Sandbox::new(
        "
        //- .lsphook.toml
        [checks.notes]
        command = ['sh', 'check.sh']
        extensions = ['note']
        confine = false
        //- check.sh
        echo a.note:1:1: error: it ran
        //- a.note
        ",
    )
    .with_tools(&["lsphook"])
    .with_git();
    sandbox.sh("git worktree add -q ../second").ok();
    let check = || sandbox.sh("cd ../second && lsphook check a.note").all();
    check().assert_lacks("it ran");
    sandbox.lsphook(&["trust"]).ok();
    check().assert_has("it ran");
    sandbox.sh("echo '# changed' >> ../second/.lsphook.toml").ok();
    check().assert_lacks("it ran");
}

#[test]
fn a_dependency_can_be_added_and_is_compiled_once_for_all_work_trees() {
    let sandbox = package("").with_git();
    let first = sandbox.agent(Claude).started();
    // These tests were built with it, so cargo has it at hand.
    first.edit("Cargo.toml", "}", "}\ndependencies.shlex = '2'").and(first.later()).assert_silent();
    sandbox.sh("git add -A && git commit -qm more && git worktree add -q ../second").ok();
    let second = sandbox.agent(Claude).in_folder("../second");
    second.start();
    second.edit("src/lib.rs", "= 1", "= shlex::split(\"\")").assert_errors(&["src/lib.rs:1"]);
    // A copy keeps the time of the file, and is another file.
    let compiled =
        sandbox.sh("find ~/.cache/lsphook -name 'libshlex*.rmeta' -printf '%T@ %n\\n'").ok();
    let files = Vec::from_iter(compiled.lines());
    assert!(
        files.len() > 1 && files.iter().all(|file| *file == files[0] && file.ends_with(" 1")),
        "{files:?}"
    );
}

#[test]
fn a_build_script_spoils_no_other_work_trees_build() {
    let sandbox = package("//- src/lib.rs\npub use shlex;\npub const ONE: u8 = 1;");
    sandbox.sh("echo \"dependencies.shlex = '2'\" >> Cargo.toml").ok();
    let sandbox = sandbox.with_git();
    sandbox.sh("git worktree add -q ../second && git worktree add -q ../third").ok();
    let check = |tree| sandbox.lsphook(&["--workspace", tree, "check"]);
    check(".").ok();
    let script = r#"fn main() {
        for file in std::fs::read_dir(std::env::var("OUT_DIR").unwrap() + "/../../../deps").unwrap().flatten() {
            if file.file_name().to_string_lossy().starts_with("libshlex") {
                std::fs::write(file.path(), "").unwrap();
            }
        }
    }"#;
    sandbox.write("../second/build.rs", script);
    check("../second").assert_code(1);
    // Neither the folder that it was seeded from, nor one that is seeded later.
    sandbox.sh("echo >> src/lib.rs").ok();
    check("../third").ok();
    check(".").ok();
}
