//! A change is whole and harmless, or is not kept.

use std::fs;
use std::process::Stdio;

use rustix::process::Signal;

use super::Navigate;
use crate::support::{Sandbox, binary, signal, wait_until};

const USERS: usize = 300;
const FILES: &str = "//- pyproject.toml\n//- shapes.py\ndef area() -> int:\n    return 1\n//- report.py\nfrom shapes import area\narea()";

fn project() -> Sandbox {
    Sandbox::new(FILES).with_tools(&["ty"])
}

#[test]
fn a_name_that_is_looked_up_at_run_time_stops_the_rename_until_it_is_forced() {
    let sandbox = project();
    sandbox.write("late.py", "import shapes\ngetattr(shapes, 'area')()\n");
    sandbox
        .ask("rename area size --apply")
        .assert_code(1)
        .all()
        .assert_has("late.py:2")
        .assert_has("--force");
    assert!(sandbox.read("shapes.py").contains("area"));
    sandbox
        .tell("rename area size --apply --force")
        .assert_has("not confirmed")
        .assert_lacks("no new errors");
}

#[test]
fn a_keyword_argument_of_the_same_name_does_not_stop_the_rename_of_a_function() {
    let sandbox = project();
    let maker = "def make(kind):\n    return kind(area=1)\n";
    sandbox.write("maker.py", maker);
    sandbox.tell("rename shapes.py area size --apply");
    assert!(sandbox.read("report.py").ends_with("size()\n"));
    assert_eq!(sandbox.read("maker.py"), maker);
}

#[test]
fn a_module_that_is_imported_under_the_same_name_does_not_stop_the_rename() {
    let fixture = r#"
        //- tsconfig.json
        {"compilerOptions": {"strict": true, "noEmit": true, "types": []}}
        //- parse.ts
        export const parse = () => 1;
        export const other = () => 2;
        //- user.ts
        import * as parse from "./parse";
        export const sum = parse.parse() + parse.other();
    "#;
    let sandbox =
        Sandbox::new(fixture).with_tools(&["typescript-language-server"]).with_typescript(5);
    sandbox.tell("rename parse.ts parse read --apply");
    assert!(sandbox.read("user.ts").contains("parse.read() + parse.other()"));
}

#[test]
fn neither_a_built_in_type_nor_another_folders_module_stops_a_change() {
    let fixture = r#"
        //- tsconfig.json
        {"compilerOptions": {"strict": true, "noEmit": true, "types": []}}
        //- a/patterns.ts
        export const number = /[0-9]/;
        //- b/patterns.ts
        import { number } from "../a/patterns";
        export const size: number = number.source.length;
        //- b/user.ts
        export { size } from "./patterns";
    "#;
    let sandbox =
        Sandbox::new(fixture).with_tools(&["typescript-language-server"]).with_typescript(5);
    sandbox.tell("rename a/patterns.ts number digit --apply");
    sandbox.tell("move a/patterns.ts a/rules.ts --apply");
    let text = sandbox.read("b/patterns.ts");
    assert!(text.contains("a/rules") && text.contains("size: number = digit."), "{text}");
}

#[test]
fn switched_off_code_is_renamed_where_it_resolves_and_otherwise_stops_a_rename() {
    let fixture = "
        //- Cargo.toml
        package = { name = 'demo', version = '0.1.0', edition = '2021' }
        //- src/lib.rs
        pub struct Own;
        impl Own { pub fn make() {} }
        pub struct Other;
        impl Other { pub fn make() {} }
        pub fn here() { Other::make() }
        #[cfg(windows)]
        pub fn there() { Other::make() }
    ";
    let sandbox = Sandbox::new(fixture).with_tools(&["rust-analyzer"]);
    sandbox.tell("rename Own.make build --apply");
    sandbox.tell("rename Other.make create --apply");
    let text = sandbox.read("src/lib.rs");
    assert!(text.ends_with("there() { Other::create() }\n"), "{text}");
    sandbox.write("src/lib.rs", text + "#[cfg(windows)]\npub fn far(w: win::W) { w.create() }\n");
    sandbox.ask("rename Other.create new --apply").assert_code(1).all().assert_has("src/lib.rs:9");
}

#[test]
fn a_look_up_tells_many_mentions_in_a_file_apart_and_follows_a_change() {
    let sandbox = project();
    let many = format!("from shapes import area\n{}", "area()\n".repeat(40));
    sandbox.write("many.py", &many);
    sandbox.tell("definition many.py area").assert_has("shapes.py:1");
    sandbox.write("shapes.py", format!("\n{}", sandbox.read("shapes.py")));
    sandbox.tell("definition many.py area").assert_has("shapes.py:2");
    sandbox.write("many.py", many + "def twice(area: int) -> int:\n    return 2 * area\n");
    sandbox.refusal("rename many.py area size").assert_has("ambiguous");
}

/// Adds a check that rejects the word `size`, and runs this script before it says so.
fn forbid_sizes(sandbox: &Sandbox, script: &str) {
    let check = format!(
        "#!/bin/sh\ngrep -q size shapes.py || exit 0\n{script}\necho 'shapes.py:1:1: error: no sizes'\nexit 1\n"
    );
    sandbox.write_script("../bin/no-sizes", &check);
    sandbox.configure("[checks.sizes]\ncommand = ['no-sizes']\nlanguages = ['python']");
}

#[test]
fn a_change_that_the_projects_check_rejects_is_taken_back_and_the_one_before_can_be_undone() {
    let sandbox = project();
    forbid_sizes(&sandbox, "");
    sandbox.tell("rename area surface --apply");
    sandbox
        .ask("rename surface size --apply")
        .assert_code(1)
        .all()
        .assert_has("no sizes")
        .assert_has("nothing was kept");
    assert!(sandbox.read("report.py").ends_with("surface()\n"));
    sandbox.tell("undo");
    assert!(sandbox.read("report.py").ends_with("area()\n"));
}

#[test]
fn a_roll_back_that_would_lose_an_edit_is_not_made_and_the_errors_are_named() {
    let sandbox = project();
    let user = sandbox.path("report.py");
    forbid_sizes(
        &sandbox,
        &format!("until grep -q mine '{}'; do sleep 0.05; done", user.display()),
    );
    let answer = std::thread::scope(|scope| {
        scope.spawn(|| {
            let read = || fs::read_to_string(&user).unwrap();
            wait_until("the rename is written", || read().contains("size"));
            fs::write(&user, read() + "mine = 1\n").unwrap();
        });
        sandbox.ask("rename area size --apply")
    });
    answer.assert_code(1).all().assert_has("no sizes").assert_line(&["stand", "report.py"]);
    assert!(sandbox.read("report.py").ends_with("size()\nmine = 1\n"));
    assert!(sandbox.read("shapes.py").contains("size"));
}

#[test]
fn undo_refuses_once_a_file_has_changed() {
    let sandbox = project();
    sandbox.tell("rename area size --apply");
    sandbox.write("report.py", "# mine\n");
    sandbox.refusal("undo").assert_has("report.py");
    assert!(sandbox.read("shapes.py").contains("size"));
}

/// Starts a rename of 300 files, and sends it the signal once the first is written.
fn interrupt_a_rename(sandbox: &Sandbox, flags: &[&str], which: Signal) {
    for number in 0..USERS {
        sandbox.write(format!("a{number:03}.py"), "from shapes import area\n");
    }
    let mut command = sandbox.command(binary("lsphook"));
    command.args(flags).args(["rename", "area", "size", "--apply"]).stdout(Stdio::null());
    let mut rename = command.spawn().unwrap();
    // The files are written within milliseconds, so this must not sleep.
    while rename.try_wait().unwrap().is_none() {
        if sandbox.read("a000.py").contains("size") {
            signal(rename.id(), which);
            break;
        }
    }
    rename.wait().unwrap();
}

fn renamed_users(sandbox: &Sandbox) -> usize {
    (0..USERS).filter(|number| sandbox.read(format!("a{number:03}.py")).contains("size")).count()
}

#[test]
fn a_rename_that_is_told_to_end_writes_all_of_its_files_first() {
    for flags in [&[][..], &["--no-broker"]] {
        let sandbox = project();
        interrupt_a_rename(&sandbox, flags, Signal::TERM);
        assert_eq!(renamed_users(&sandbox), USERS);
        sandbox.tell("outline shapes.py");
        assert_eq!(renamed_users(&sandbox), USERS);
    }
}

#[test]
fn a_killed_rename_is_left_alone_by_commands_that_read_and_taken_back_by_undo() {
    let sandbox = project();
    interrupt_a_rename(&sandbox, &[], Signal::KILL);
    let renamed = renamed_users(&sandbox);
    for command in ["outline shapes.py", "check", "status", "delete a000.py size"] {
        sandbox.ask(command);
        assert_eq!(renamed_users(&sandbox), renamed, "{command}");
    }
    sandbox.tell("undo");
    assert_eq!(renamed_users(&sandbox), 0);
    sandbox.sh("ls -A").ok().assert_lacks(".lsphook-");
}

#[test]
fn text_is_never_written_in_a_guessed_encoding() {
    let (sandbox, shift_jis) =
        (project(), b"# \x93\xfa\x96\x7b\ndef label() -> str:\n    return ''\n");
    sandbox.write("labels.py", shift_jis);
    let replaced = sandbox.run(
        "lsphook",
        &["replace", "label", "--apply"],
        "def label() -> str:\n    return 'é'\n",
    );
    replaced.assert_code(1).stderr.assert_has("encoding");
    assert_eq!(fs::read(sandbox.path("labels.py")).unwrap(), shift_jis);
}
