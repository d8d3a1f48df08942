//! Only news: an error is told when a change caused it, once, and in a neutral tone.

use super::{fixed_count, go, python, python_errors, typescript};
use crate::support::{Claude, Codex, Droid, HARNESSES, Sandbox};

/// Ten thousand old errors are not listed, and a flood of new ones has its true total.
#[test]
fn old_errors_are_left_out_and_new_ones_are_capped() {
    let sandbox = python("");
    for n in 0..50 {
        sandbox.write(format!("legacy{n}.py"), python_errors("old", 200));
    }
    let agent = sandbox.agent(Droid).started();
    agent.write("clean.py", "v: int = 1\n").assert_errors(&[]);
    agent.later().assert_silent();
    let told = agent.write("clean.py", &python_errors("new", 500));
    told.assert_line(&["lsphook:", "500 new errors"]).assert_lacks("legacy");
    assert!((1..=20).contains(&told.errors().len()), "{told}");
}

/// A change made in two steps is not scolded halfway.
#[test]
fn work_in_progress_draws_no_order_to_fix() {
    let steps = [
        (
            python("//- a.py\ndef run() -> None:\n    pass"),
            "a.py",
            "import os\ndef run() -> None:\n    unused = 1\n    pass\n",
            ("pass", "print(os.sep, unused)"),
        ),
        (
            typescript("//- a.ts\nexport function run() {}\n//- b.ts\nexport const b = 1;"),
            "a.ts",
            "import { b } from './b';\nexport function run() {\n  const unused = 1;\n  return;\n}\n",
            ("return", "return b + unused"),
        ),
        (
            go("//- a.go\npackage a\n//- b/b.go\npackage b\n\nconst B = 1"),
            "a.go",
            "package a\n\nimport \"demo/b\"\n\nfunc Run() int {\n\tunused := 1\n\treturn 0\n}\n",
            ("return 0", "return b.B + unused"),
        ),
    ];
    for (sandbox, file, halfway, (old, new)) in steps {
        let agent = sandbox.agent(Claude).started();
        let told = agent.write(file, halfway);
        if file == "a.go" {
            told.assert_errors(&["a.go:3", "a.go:6"]).assert_has("was applied");
        }
        for order in ["must", "should", "lease ", "Fix ", "fix them", "fix it", "before "] {
            told.assert_lacks(order);
        }
        agent.edit(file, old, new).assert_errors(&[]);
        agent.stop().assert_silent();
    }
}

/// An import of a file that is still to be written is mentioned once.
#[test]
fn a_file_still_to_come_is_mentioned_once() {
    let sandbox = typescript("//- other.ts\nexport const other = 0;");
    let agent = sandbox.agent(Codex).started();
    agent
        .write("a.ts", "import { b } from './b';\nexport const a = b;\n")
        .assert_errors(&["a.ts:1"]);
    agent.edit("other.ts", "0", "1").assert_errors(&[]);
    agent.edit("a.ts", "import", "// a\nimport").assert_errors(&[]);
    agent.edit("a.ts", "= b", "= [b]").assert_errors(&[]);
    agent.write("b.ts", "export const b = 1;\n").assert_errors(&[]).assert_has("fixed");
    agent.stop().assert_silent();
}

/// A moved error is not new, and an identical second one is.
#[test]
fn old_errors_are_followed_through_the_diff() {
    let filler: String = (1..50).map(|n| format!("# line {n}\n")).collect();
    let fourteen: String = (1..15).map(|n| format!("# line {n}\n")).collect();
    for harness in HARNESSES {
        let sandbox = python(&format!("//- a.py\n{filler}print(gone)\n# end"));
        let agent = sandbox.agent(harness).started();
        agent.edit("a.py", &fourteen, "").assert_silent();
        agent.edit("a.py", "# end", "# end\nprint(gone)").assert_errors(&["a.py:38"]);
        agent.edit("a.py", "# line 20\n", "# line 20\nprint(gone)\n").assert_errors(&["a.py:7"]);
    }
}

#[test]
fn an_old_error_stays_old_when_its_line_is_touched_or_its_file_is_moved() {
    let sandbox = python("//- a.py\ndef run() -> None:\n    print(gone)");
    let agent = sandbox.agent(Codex).started();
    agent
        .edit("a.py", "    print(gone)", "    if run:\n        print(gone)  # ok")
        .assert_errors(&[]);
    agent.shell("mkdir src && mv a.py src/b.py").assert_errors(&[]);
    agent.stop().assert_silent();
}

/// Conflict markers give one line in place of a flood of syntax errors.
#[test]
fn a_file_with_conflicts_gets_one_line() {
    let block = |n| format!("<<<<<<< ours\nv{n} = 1\n=======\nv{n} = 2\n>>>>>>> theirs\n");
    let sandbox = python(&format!("//- a.py\n{}", (0..10).map(block).collect::<String>()));
    let agent = sandbox.agent(Droid).started();
    let told = agent.edit("a.py", &block(0), "v0 = 1\n");
    told.assert_errors(&[]).assert_line(&["conflict", "a.py"]);
    assert_eq!(told.lines().count(), 1, "{told}");

    sandbox.lsphook(&["mute"]).ok();
    agent.edit("a.py", &block(1), "v1 = 1\n").assert_silent();
}

/// An error never makes the edit look failed. `Agent` refuses any decision to block.
#[test]
fn a_report_says_that_the_change_was_applied() {
    let sandbox = python("");
    for harness in HARNESSES {
        let file = format!("{}.py", harness.name());
        let told = sandbox.agent(harness).write(&file, "v: int = 'text'\n");
        told.assert_errors(&[&format!("{file}:1")]);
        assert!(told.starts_with("lsphook: the change was applied. 1 new error"), "{told}");
    }
}

#[test]
fn a_fixed_error_is_forgotten_so_that_its_return_is_news() {
    let sandbox = python("//- a.py\nv: int = 'old'\nw: int = 1");
    let agent = sandbox.agent(Droid).started();
    agent.edit("a.py", "'old'", "0").assert_silent();
    agent.edit("a.py", "= 0", "= 'old'").assert_errors(&["a.py:1"]);
    let told = agent.write("a.py", "v: int = 0\nw: int = gone\n");
    assert_eq!(fixed_count(told.assert_errors(&["a.py:2"])), 1, "{told}");
    assert_eq!(&*agent.edit("a.py", "gone", "1"), "lsphook: 1 earlier error is fixed.");
}

#[test]
fn a_read_tells_the_files_known_errors_once() {
    let sandbox = python("//- a.py\nv: int = 'one'\nw: int = 'two'\n//- b.py\nx: int = 'three'");
    for harness in HARNESSES {
        let agent = sandbox.agent(harness).started();
        agent.read("a.py").assert_errors(&["a.py:1", "a.py:2"]).assert_has("a.py has 2 errors");
        agent.read("a.py").assert_silent();
        agent.stop().assert_silent();
    }
}

#[test]
fn an_error_told_after_an_edit_is_not_told_again_by_a_read() {
    let sandbox = python("//- a.py\nold: int = 'text'\nv: int = 1");
    let agent = sandbox.agent(Claude).started();
    agent.edit("a.py", "= 1", "= 'one'").assert_errors(&["a.py:2"]);
    agent.read("a.py").assert_errors(&["a.py:1"]);
}

#[test]
fn reads_through_the_shell_count() {
    let sandbox = python("//- src/a.py\nv: int = 'text'");
    for command in [
        "cat src/a.py",
        "sed -n '1,200p' src/a.py",
        "nl -ba src/a.py | sed -n '1,80p'",
        "head -n 50 src/a.py",
        "tail -n 50 src/a.py",
        "cd src && cat a.py",
    ] {
        let told = sandbox.agent(Codex).shell(command);
        assert_eq!(told.errors(), ["src/a.py:1"], "{command}: {told}");
    }
    sandbox.agent(Codex).shell("ls src/a.py").assert_silent();
}

#[test]
fn an_error_that_a_cap_left_out_is_not_counted_as_told() {
    let sandbox = Sandbox::new("//- a.fake\nfine").with_config("[policy]\nmax_per_file = 2");
    sandbox.fake("");
    let agent = sandbox.agent(Droid).started();
    let told = agent.write("a.fake", "ERROR one\nERROR two\nERROR three\n");
    told.assert_errors(&["a.fake:1", "a.fake:2"]).assert_has("3 new errors");
    agent.read("a.fake").assert_errors(&["a.fake:3"]);
}
