//! The report's form and size.

use super::{python, python_errors, typescript, typescript_5};
use crate::support::wait_until;
use crate::support::{Claude, Codex, Droid, HARNESSES, Sandbox};

const SHAPES: &str = r#"
    //- src/shapes.ts
    export function area(w: number, h: number): number {
      return w * h;
    }
    export const size = area(2, 3);
"#;

#[test]
fn a_finding_gives_its_place_message_code_and_source_line() {
    let sandbox = typescript(SHAPES);
    let told = sandbox.agent(Droid).edit("src/shapes.ts", "w * h", "\"wide\"");
    let expected = "lsphook: the change was applied. 1 new error:\n\
        src/shapes.ts:2:3: error: Type 'string' is not assignable to type 'number'. [ts 2322]\n    \
        return \"wide\";";
    assert_eq!(&*told, expected);
}

#[test]
fn paths_are_relative_to_the_sessions_folder_and_absolute_outside_it() {
    let sandbox = python("//- app/a.py\na: int = 1\n//- b.py\nb: int = 1").with_git();
    let agent = sandbox.agent(Claude).in_folder("app").started();
    agent.edit("a.py", "1", "'one'").assert_errors(&["a.py:1"]);
    let outside = format!("{}:1", sandbox.path("b.py").display());
    agent.edit("../b.py", "1", "'one'").assert_errors(&[&outside]);
}

#[test]
fn errors_come_before_warnings_and_hints_are_left_out() {
    let sandbox = Sandbox::new("");
    sandbox.fake("");
    let text = "HINT faint\nINFO mild\nWARNING odd\nERROR wrong\n";
    let told = sandbox.agent(Codex).write("a.fake", text);
    told.assert_errors(&["a.fake:4"]).assert_lacks("faint").assert_lacks("mild");
    assert_eq!(told.warnings(), ["a.fake:3"]);
    assert!(told.find(": error: ") < told.find(": warning: "), "{told}");
}

#[test]
fn a_nested_explanation_keeps_its_first_line_and_its_innermost_cause() {
    let sandbox = typescript(
        "
        //- a.ts
        const found = { outer: [{ inner: [{ leaf: 1 }] }] };
        export const wanted: { outer: { inner: { leaf: number }[] }[] } = found;
        ",
    );
    let told = sandbox.agent(Droid).edit("a.ts", "leaf: 1", "leaf: 'one'");
    told.assert_errors(&["a.ts:2"]).assert_line(&["a.ts:2", "outer"]);
    told.assert_has("'string' is not assignable to type 'number'").assert_lacks("property 'inner'");
}

#[test]
fn a_flood_with_one_cause_is_short_and_gives_its_total() {
    let sandbox = python("");
    let told = sandbox.agent(Claude).write("a.py", &python_errors("value", 200));
    assert!(told.lines().next().unwrap().contains("200 new errors"), "{told}");
    assert!(told.errors().contains(&"a.py:1".to_owned()), "{told}");
    assert!(told.len() < 1500, "{} bytes:\n{told}", told.len());
}

/// `Agent` refuses a text that a harness would cut.
#[test]
fn long_messages_stay_under_every_harnesss_limit() {
    let sandbox = Sandbox::new("");
    sandbox.fake("");
    sandbox.configure("[policy]\nmax_per_file = 50");
    let message = |n: usize| format!("ERROR[E{n}] {}\n", format!("cause{n:02} é ").repeat(300));
    let text: String = (0..50).map(message).collect();
    for harness in HARNESSES {
        let told = sandbox.agent(harness).write(&format!("{}.fake", harness.name()), &text);
        let listed = told.assert_has("50 new errors").errors().len();
        assert!((1..50).contains(&listed), "{told}");
        told.assert_has(&format!("{} more", 50 - listed));
    }
}

#[test]
fn a_real_servers_quick_fix_is_shown_under_its_error() {
    let sandbox = typescript_5("typescript-language-server", SHAPES);
    let agent = sandbox.agent(Droid).started();
    // A hook waits only briefly for fixes, so a busy machine may need several tries.
    wait_until("the fix is shown", || {
        let told = agent.edit("src/shapes.ts", "= area(", "= areas(");
        told.assert_errors(&["src/shapes.ts:4"]);
        agent.edit("src/shapes.ts", "= areas(", "= area(");
        told.contains("\n    fix: Change spelling to 'area' (lsphook fix src/shapes.ts:4)")
    });
}
