//! Another agent's hook has a file checked while it is half written. That state counts for nothing.

use super::{clang, fixed_count, go, python, rust, typescript};
use crate::support::{Claude, Codex, Droid, Sandbox};

/// A file with an old error, in which the agent makes one of its own.
struct Subject {
    project: fn(&str) -> Sandbox,
    fixture: &'static str,
    file: &'static str,
    /// Some text, and the same with an error.
    edit: (&'static str, &'static str),
    own_error: &'static str,
}

const PYTHON: Subject = Subject {
    project: python,
    fixture: "//- a.py\nold = gone\nown = 1",
    file: "a.py",
    edit: ("= 1", "= lost"),
    own_error: "a.py:2",
};

/// Has the broker check the disk as it is.
fn look(sandbox: &Sandbox) {
    sandbox.agent(Claude).later().assert_errors(&[]);
    sandbox.settle();
}

fn a_rewrite_changes_nothing(Subject { project, fixture, file, edit, own_error }: Subject) {
    let sandbox = project(fixture);
    let agent = sandbox.agent(Codex).started();
    agent.edit(file, edit.0, edit.1).assert_errors(&[own_error]);
    let text = sandbox.read(file);
    for first_step in [": >", "rm"] {
        let told = agent.shell_as(&format!("generate {file}"), || {
            agent.sh(&format!("{first_step} {file}")).ok();
            look(&sandbox);
            sandbox.write(file, &text);
            agent.sh("true")
        });
        told.and(agent.later()).assert_silent();
    }
    agent.stop().assert_errors(&[own_error]);
}

#[test]
fn in_python() {
    a_rewrite_changes_nothing(PYTHON);
}

#[test]
fn in_typescript() {
    a_rewrite_changes_nothing(Subject {
        project: typescript,
        fixture: "//- a.ts\nexport const old = gone;\nexport const own = 1;",
        file: "a.ts",
        edit: ("= 1", "= lost"),
        own_error: "a.ts:2",
    });
}

#[test]
fn in_go() {
    a_rewrite_changes_nothing(Subject {
        project: go,
        fixture: "//- a.go\npackage a\nvar Old = gone\nvar Own = 1\n//- b.go\npackage a",
        file: "a.go",
        edit: ("= 1", "= lost"),
        own_error: "a.go:3",
    });
}

#[test]
fn in_rust() {
    a_rewrite_changes_nothing(Subject {
        project: rust,
        fixture: "//- src/lib.rs\nmod a;\n//- src/a.rs\nconst _: i32 = gone;\nconst _: i32 = 1;",
        file: "src/a.rs",
        edit: ("= 1", "= lost"),
        own_error: "src/a.rs:2",
    });
}

#[test]
fn in_c() {
    a_rewrite_changes_nothing(Subject {
        project: clang,
        fixture: "//- a.c\nint old = gone;\nint own = 1;",
        file: "a.c",
        edit: ("= 1", "= lost"),
        own_error: "a.c:2",
    });
}

#[test]
fn a_file_that_was_never_checked_keeps_its_old_errors() {
    // C gets no baselines ahead of need, but for the first file.
    let sandbox = clang("//- a.c\nint a;\n//- b.c\nint old = gone;");
    let agent = sandbox.agent(Codex).started();
    let told = agent.shell_as("generate b.c", || {
        sandbox.write("b.c", "");
        look(&sandbox);
        agent.sh("printf 'int old = gone;\\nint own = lost;\\n' > b.c")
    });
    told.assert_errors(&["b.c:2"]);
}

#[test]
fn a_write_that_was_complete_after_all_is_told_in_full() {
    let sandbox = clang("//- a.c\nint a = 1;\n//- b.c\nint b = 1;");
    let agent = sandbox.agent(Codex).started();
    agent.edit("a.c", "1", "lost").assert_errors(&["a.c:1"]);
    let told = agent.shell_as("generate a.c b.c", || {
        let output = agent.sh(": > a.c; echo 'int b = gone;' > b.c");
        look(&sandbox);
        output
    });
    assert_eq!(fixed_count(told.assert_errors(&["b.c:1"])), 1, "{told}");
    agent.write("a.c", "int a = lost;\n").assert_errors(&["a.c:1"]);
}

#[test]
fn a_persons_slow_save_leaves_the_agent_its_errors() {
    let Subject { project, fixture, file, edit, own_error } = PYTHON;
    let sandbox = project(fixture);
    let agent = sandbox.agent(Droid).started();
    agent.edit(file, edit.0, edit.1).assert_errors(&[own_error]);
    let text = sandbox.read(file);
    sandbox.write(file, "");
    sandbox.settle();
    agent.next_hook().assert_silent();
    sandbox.write(file, text);
    agent.later().assert_silent();
    agent.stop().assert_errors(&[own_error]);
}
