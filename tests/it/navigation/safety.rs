//! A change is whole and harmless, or is not kept.

use std::fs;
use std::process::Stdio;

use super::Navigate;
use crate::support::{Sandbox, binary, wait_until};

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
    let (sandbox, maker) = (project(), "def make(kind):\n    return kind(area=1)\n");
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
fn switched_off_code_stops_a_rename_unless_it_is_spelled_like_another_symbol_there() {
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
    sandbox.ask("rename Other.make create --apply").assert_code(1).all().assert_has("src/lib.rs:7");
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

#[test]
fn a_change_that_the_projects_check_rejects_is_taken_back() {
    let sandbox = project();
    sandbox.write_script("../bin/no-sizes", "#!/bin/sh\ngrep -n size *.py | sed -E 's/^([^:]*:[0-9]+):.*/\\1:1: error: no sizes/' | grep . && exit 1\nexit 0\n");
    sandbox.configure("[checks.sizes]\ncommand = ['no-sizes']\nlanguages = ['python']");
    sandbox
        .ask("rename area size --apply")
        .assert_code(1)
        .all()
        .assert_has("no sizes")
        .assert_has("nothing was kept");
    assert!(sandbox.read("report.py").ends_with("area()\n"));
}

#[test]
fn undo_refuses_once_a_file_has_changed() {
    let sandbox = project();
    sandbox.tell("rename area size --apply");
    sandbox.write("report.py", "# mine\n");
    sandbox.refusal("undo").assert_has("report.py");
    assert!(sandbox.read("shapes.py").contains("size"));
}

#[test]
fn a_killed_rename_is_whole_or_gone_after_the_next_command() {
    let (sandbox, users) = (project(), Vec::from_iter((0..300).map(|n| format!("a{n:03}.py"))));
    users.iter().for_each(|file| sandbox.write(file, "from shapes import area\n"));
    let is_renamed = |file: &&String| sandbox.read(file).contains("size");
    let mut command = sandbox.command(binary("lsphook"));
    let mut rename =
        command.args(["rename", "area", "size", "--apply"]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the first file is written", || is_renamed(&&users[0]));
    rename.kill().unwrap();
    rename.wait().unwrap();
    sandbox.lsphook(&["check"]).ok();
    assert!([0, users.len()].contains(&users.iter().filter(is_renamed).count()));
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
