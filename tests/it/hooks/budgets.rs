//! Cold servers under the budgets that users have. However loaded the machine is, an error is told
//! at once or its edit is called unchecked, and it is told once the checkers are done. Nor does a
//! stop pass in silence.

use super::{clang, go, python, rust, typescript};
use crate::support::{Droid, Sandbox};

#[track_caller]
fn is_told_or_owned_up_to(sandbox: Sandbox, file: &str, [old, new]: [&str; 2], broken: &str) {
    sandbox.configure("[policy]\nwrite_budget_ms = 3000\nread_budget_ms = 1000");
    let agent = sandbox.agent(Droid);
    agent.start();
    let at_once = agent.edit(file, old, new);
    if at_once.errors().is_empty() {
        at_once.assert_has("not checked yet");
    }
    at_once.and(agent.later()).assert_errors(&[broken]);

    agent.edit(file, new, old).and(agent.later()).assert_has("fixed");
    sandbox.lsphook(&["stop"]).ok();
    agent.edit(file, old, new);
    let held = agent.stop();
    if held.errors() != [broken] {
        held.assert_errors(&[]).assert_has("did not finish");
    }
}

#[test]
fn in_python() {
    let sandbox = python("//- a.py\ndef f() -> None: ...\n//- b.py\nfrom a import f\nf()");
    is_told_or_owned_up_to(sandbox, "a.py", ["f()", "f(x: int)"], "b.py:2");
}

#[test]
fn in_typescript() {
    let sandbox =
        typescript("//- a.ts\nexport function f() {}\n//- b.ts\nimport { f } from './a';\nf();");
    is_told_or_owned_up_to(sandbox, "a.ts", ["f()", "f(x: number)"], "b.ts:2");
}

#[test]
fn in_go() {
    let sandbox =
        go("//- a.go\npackage demo\nfunc F() {}\n//- b.go\npackage demo\nfunc G() { F() }");
    is_told_or_owned_up_to(sandbox, "a.go", ["F()", "F(x int)"], "b.go:2");
}

#[test]
fn in_rust() {
    let sandbox =
        rust("//- src/a.rs\npub fn f() {}\n//- src/lib.rs\npub mod a;\npub fn g() { a::f() }");
    is_told_or_owned_up_to(sandbox, "src/a.rs", ["f()", "f(_: u8)"], "src/lib.rs:2");
}

#[test]
fn in_c() {
    let sandbox =
        clang("//- a.h\nint f(void);\n//- b.c\n#include \"a.h\"\nint g(void) { return f(); }");
    is_told_or_owned_up_to(sandbox, "a.h", ["void", "int x"], "b.c:2");
}
