//! Old errors stay old and new ones are told, however little was seen before the change.

use serde_json::json;

use super::{clang, go, python, typescript_5};
use crate::support::{Claude, Codex, Droid, Gate, Sandbox};

const OLD_AND_NEW: [&str; 2] =
    ["old: int = 'text'\nv: int = 1\n", "old: int = 'text'\nv: int = 'two'\n"];

/// Too many files for the project to be checked whole in the background.
fn enlarge(sandbox: &Sandbox, ending: &str, text: &str) {
    for number in 0..510 {
        sandbox.write(format!("filler/m{number}.{ending}"), text);
    }
}

#[test]
fn the_payload_gives_the_old_text_when_its_hook_starts_the_broker() {
    let edit = json!({"file_path": "a.py", "old_string": "= 1", "new_string": "= 'two'"});
    let patch =
        "*** Begin Patch\n*** Update File: a.py\n@@\n-v: int = 1\n+v: int = 'two'\n*** End Patch\n";
    let calls = [
        (
            Claude,
            json!({"tool_name": "Edit", "tool_input": edit, "tool_response": {"originalFile": OLD_AND_NEW[0]}}),
        ),
        (
            Codex,
            json!({"tool_name": "apply_patch", "tool_input": {"command": patch}, "tool_response": "Exit code: 0\nM a.py\n"}),
        ),
    ];
    for (harness, call) in calls {
        let sandbox = python("");
        sandbox.write("a.py", OLD_AND_NEW[1]);
        let told = sandbox.agent(harness).without_batches().hook("on-write", "PostToolUse", call);
        told.assert_errors(&["a.py:2"]).assert_has("1 new error");
    }
}

#[test]
fn with_no_old_text_at_all_errors_are_of_unknown_origin_and_hold_no_turn() {
    let sandbox = python("");
    sandbox.write("a.py", OLD_AND_NEW[1]);
    let agent = sandbox.agent(Droid);
    let call = json!({"tool_name": "Create", "tool_input": {"file_path": "a.py"}, "tool_response": "{\"success\":true}"});
    let told = agent.hook("on-write", "PostToolUse", call);
    told.assert_errors(&["a.py:1", "a.py:2"]).assert_has("unknown origin");
    agent.stop().assert_silent();
}

/// A check that waits for a signal, so that its first run cannot end before the command.
#[test]
fn an_input_that_changes_before_a_checks_first_answer_is_not_passed_over() {
    let script = "#!/bin/sh\n\
        flock --shared \"$1\" true\n\
        [ -e page.txt ] && ! grep -q bad page.txt || echo 'a.page:1:1: error: no good page'\n";
    for (command, expected) in
        [("rm page.txt", "that your changes caused"), ("echo bad > page.txt", "of unknown origin")]
    {
        let sandbox = Sandbox::new("//- a.page\none\n//- .gitignore\ngo");
        // A walk may keep the text of a small file, and the error's origin would then be known.
        sandbox.write("page.txt", "good\n".repeat(100_000));
        sandbox.write_script(sandbox.bin.join("pages"), script);
        let table = format!(
            "[checks.pages]\ncommand = ['pages', '{}']\nextensions = ['page']\nlearns_inputs = true",
            sandbox.path("go").display(),
        );
        let sandbox = sandbox.with_config(&table).with_tools(&["flock"]);
        let gate = Gate::close(&sandbox.path("go"));
        let agent = sandbox.agent(Claude);
        agent.read("a.page");
        agent.shell(command);
        gate.open();
        agent.stop().assert_has(expected);
        agent.stop_again().assert_silent();
    }
}

#[test]
fn a_large_project_needs_no_check_from_before_the_change() {
    let python = Sandbox::new(
        "
        //- shapes.py
        def area(w: int, h: int) -> int:
            return w * h
        //- report.py
        from shapes import area
        old: int = 'text'
        size: int = area(2, 3)
        //- other.py
        import shapes
        old: int = 'text'
    ",
    )
    .with_tools(&["pyright"]);
    enlarge(&python, "py", "v = 1\n");
    let agent = python.agent(Codex).started();
    agent.edit("shapes.py", "h: int)", "h: int, d: int)").assert_errors(&["report.py:3"]);
    agent.shell("rm shapes.py").assert_errors(&["other.py:1", "report.py:1"]);

    let typescript = typescript_5(
        "typescript-language-server",
        "
        //- src/shapes.ts
        export const area = (w: number, h: number) => w * h;
        //- src/report.ts
        import { area } from './shapes';
        export const old: number = 'text';
        export const size = area(2, 3);
    ",
    );
    enlarge(&typescript, "ts", "export const v = 1;\n");
    let agent = typescript.agent(Codex).started();
    agent.shell("mv src/shapes.ts src/forms.ts").assert_errors(&["src/report.ts:1"]);
}

#[test]
fn a_moved_folder_takes_its_old_errors_along() {
    let sandbox = python(
        "
        //- old/a.py
        a: int = 'text'
        //- old/deep/b.py
        b: int = 'text'
        //- main.py
        from old.a import a
    ",
    );
    let agent = sandbox.agent(Droid).started();
    agent.shell("mv old new").assert_errors(&["main.py:1"]);
    agent.shell("echo 'print(gone)' >> new/deep/b.py").assert_errors(&["new/deep/b.py:2"]);
}

#[test]
fn go_files_come_and_go() {
    let sandbox = go("
        //- main.go
        package main

        var old int = \"text\"

        func main() { helper() }
        //- helper.go
        package main

        func helper() {}
    ");
    let agent = sandbox.agent(Codex).started();
    agent
        .write("twin.go", "package main\n\nvar twin int = \"text\"\n")
        .assert_errors(&["twin.go:3"]);
    agent.shell("rm helper.go twin.go").assert_errors(&["main.go:5"]).assert_has("fixed");
}

#[test]
fn without_a_watcher_the_tree_is_walked() {
    let sandbox = python("//- a.py\nv: int = 1").with_config("[broker]\nwatch = false");
    let agent = sandbox.agent(Codex).started();
    assert_eq!(sandbox.status()["watching"], false);
    for _ in 0..5 {
        // The same size, and often the same tick of the clock.
        agent.shell("printf 'v: int = x\\n' > a.py").assert_errors(&["a.py:1"]);
        agent.shell("printf 'v: int = 1\\n' > a.py").assert_errors(&[]).assert_has("fixed");
    }
    agent.shell("mkdir new && echo 'print(gone)' > new/b.py").assert_errors(&["new/b.py:1"]);
}

/// A hard link stands in for a network mount, whose other side's writes give no event.
#[test]
fn a_write_that_gives_no_event_is_its_commands_whichever_look_finds_it() {
    for is_read_first in [false, true] {
        let sandbox = python("//- a.py\nv: int = 1");
        std::fs::hard_link(sandbox.path("a.py"), sandbox.path("../other-side")).unwrap();
        let agent = sandbox.agent(Droid).started();
        agent.shell("echo 'w: int = None' >> ../other-side");
        if is_read_first {
            agent.read("a.py");
        }
        agent.stop().assert_errors(&["a.py:2"]);
    }
}

#[test]
fn a_file_that_is_deleted_and_put_back_has_only_its_old_errors() {
    let sandboxes = [
        (python("//- a.py\nold: int = 'text'"), "a.py"),
        (go("//- a.go\npackage a\nvar Old int = \"text\"\n//- b.go\npackage a"), "a.go"),
        (clang("//- a.c\nint old = gone;\n//- 0.c\nint first;"), "a.c"),
    ];
    for (sandbox, file) in sandboxes {
        let agent = sandbox.agent(Codex).started();
        agent.shell(&format!("mv {file} ../away")).assert_errors(&[]);
        agent.shell(&format!("mv ../away {file}")).assert_errors(&[]);
        agent.stop().assert_silent();
    }
}
