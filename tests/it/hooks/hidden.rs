//! An error that a syntax or import error had been hiding is still old.

use super::{clang, go, python, rust, typescript};
use crate::support::{Droid, Sandbox};

/// A file with an old error that depends on an import, and two ways to hide that error.
struct Subject {
    project: fn(&str) -> Sandbox,
    fixture: &'static str,
    file: &'static str,
    old_error: &'static str,
    /// Some text, and the same with a syntax error.
    syntax: (&'static str, &'static str),
    /// Some text, and the same with an import that does not resolve.
    import: (&'static str, &'static str),
}

fn hidden_errors_stay_old(subject: Subject) {
    let Subject { project, fixture, file, old_error, syntax, import } = subject;
    for (sound, broken) in [syntax, import] {
        // The project starts out with the error hidden, so no check has ever seen it.
        let sandbox = project(&fixture.replacen(sound, broken, 1));
        let agent = sandbox.agent(Droid).started();
        agent.edit(file, broken, sound).and(agent.later()).assert_errors(&[]);
        sandbox.lsphook(&["check", file]).stdout.assert_errors(&[old_error]);

        // The agent hides it, and reveals it again.
        let told = agent.edit(file, sound, broken);
        assert!(!told.errors().is_empty(), "{broken:?} was not reported: {told}");
        agent.edit(file, broken, sound).and(agent.later()).assert_errors(&[]);
        agent.stop().assert_silent();
    }
}

#[test]
fn in_python() {
    hidden_errors_stay_old(Subject {
        project: python,
        fixture: "
            //- a.py
            from shapes import area
            label = '''text'''
            size: str = area()
            //- shapes.py
            def area() -> int:
                return 1
        ",
        file: "a.py",
        old_error: "a.py:3",
        syntax: ("'''text'''", "'''text"),
        import: ("from shapes", "from shapez"),
    });
}

#[test]
fn under_zuban_whose_missing_import_has_the_code_of_a_missing_attribute() {
    hidden_errors_stay_old(Subject {
        project: |fixture| Sandbox::new(fixture).with_tools(&["zuban"]),
        fixture: "
            //- a.py
            from shapes import area
            label = (1 + 2)
            size: str = area()
            //- shapes.py
            def area() -> int:
                return 1
        ",
        file: "a.py",
        old_error: "a.py:3",
        syntax: ("(1 + 2)", "(1 + 2"),
        import: ("import area", "import aera"),
    });
}

#[test]
fn in_typescript() {
    hidden_errors_stay_old(Subject {
        project: typescript,
        fixture: "
            //- a.ts
            import { area } from './shapes';
            export const label = `text`;
            export const size: string = area();
            //- shapes.ts
            export const area = () => 1;
        ",
        file: "a.ts",
        old_error: "a.ts:3",
        syntax: ("`text`", "`text"),
        import: ("./shapes", "./shapez"),
    });
}

#[test]
fn in_go() {
    hidden_errors_stay_old(Subject {
        project: go,
        fixture: r#"
            //- a.go
            package a
            import shapes "demo/shapes"
            var Label = (1 + 2)
            var Size string = shapes.Area()
            //- shapes/shapes.go
            package shapes
            func Area() int { return 1 }
        "#,
        file: "a.go",
        old_error: "a.go:4",
        syntax: ("(1 + 2)", "(1 + 2"),
        import: ("demo/shapes", "demo/shapez"),
    });
}

#[test]
fn in_rust() {
    hidden_errors_stay_old(Subject {
        project: rust,
        fixture: "
            //- src/lib.rs
            pub mod shapes;
            use crate::shapes::area;
            pub const LABEL: [i32; 1] = [1];
            pub fn size() -> String { area() }
            //- src/shapes.rs
            pub fn area() -> i32 { 1 }
        ",
        file: "src/lib.rs",
        old_error: "src/lib.rs:4",
        syntax: ("= [1];", "= [1;"),
        import: ("crate::shapes", "crate::shapez"),
    });
}

#[test]
fn in_c() {
    hidden_errors_stay_old(Subject {
        project: clang,
        fixture: r#"
            //- a.c
            #include "shapes.h"
            int label; /* text */
            int size(struct shape *s) { return s->depth; }
            //- shapes.h
            struct shape { int width; };
        "#,
        file: "a.c",
        old_error: "a.c:3",
        syntax: ("/* text */", "/* text"),
        import: ("\"shapes.h\"", "\"shapez.h\""),
    });
}

#[test]
fn an_error_made_while_others_were_hidden_is_told_once_it_shows() {
    let sandbox = rust(
        "
        //- src/lib.rs
        pub const LABEL: [i32; 1] = [1];
        pub fn old() -> String { 1 }
        pub fn new() -> i32 { 2 }
        ",
    );
    let agent = sandbox.agent(Droid).started();
    agent.edit("src/lib.rs", "= [1];", "= [1;").assert_has("new error");
    agent.edit("src/lib.rs", "{ 2 }", "{ true }").assert_errors(&[]);
    agent.edit("src/lib.rs", "= [1;", "= [1];").assert_errors(&["src/lib.rs:3"]);
}

#[test]
fn a_syntax_error_in_an_unrelated_file_hides_no_fix() {
    let in_python = python(
        "
        //- a/shapes.py
        def area(width: object) -> None: ...
        //- a/report.py
        from .shapes import area
        area('wide')
        ",
    );
    let in_go = go(r#"
        //- a/shapes.go
        package a
        func area(width any) any { return width }
        //- a/report.go
        package a
        var Size = area("wide")
    "#);
    for (sandbox, ending, lenient) in
        [(in_python, "py", "width: object"), (in_go, "go", "width any")]
    {
        let (agent, shapes) = (sandbox.agent(Droid).started(), format!("a/shapes.{ending}"));
        let strict = format!("{} int", lenient.split(' ').next().unwrap());
        let caller = format!("a/report.{ending}:2");
        agent.edit(&shapes, lenient, &strict).assert_errors(&[&caller]);
        let mend = format!("sed -i 's/{strict}/{lenient}/' {shapes}");
        let told = agent.shell(&format!("mkdir other; echo '(' > other/x.{ending}; {mend}"));
        told.assert_has("1 earlier error is fixed");
        agent.edit(&shapes, lenient, &strict).assert_errors(&[&caller]);
    }
}
