//! Errors that a change causes in files that the agent never opened.

use super::{clang, go, python, restore_budgets, rust, shorten_budgets, typescript, typescript_5};
use crate::support::{Codex, Droid, Sandbox};

/// The callers mention the changed name, so they are in the edit's own report. Undoing it clears them.
#[track_caller]
fn breaks_callers(sandbox: Sandbox, file: &str, (old, new): (&str, &str), callers: &[&str]) {
    let agent = sandbox.agent(Droid).started();
    agent.edit(file, old, new).assert_errors(callers);
    agent.later().assert_errors(&[]);
    agent.edit(file, new, old).assert_errors(&[]).assert_has("fixed");
    agent.stop().assert_silent();
}

const PYTHON_PACKAGE: &str = "
    //- pyproject.toml
    //- pkg/__init__.py
    from .shapes import area as area
    //- pkg/shapes.py
    def area(w: int) -> int:
        return w
    //- pkg/sub/__init__.py
    //- pkg/sub/relative.py
    from ..shapes import area
    area(1)
    //- through_init.py
    import pkg
    old: int = 'text'
    pkg.area(1)
    //- unrelated.py
    def area() -> int:
        return 'old'
";

#[test]
fn python_callers_through_relative_and_init_imports() {
    for server in ["ty", "pyright"] {
        let sandbox = Sandbox::new(PYTHON_PACKAGE).with_tools(&[server]);
        let callers = ["pkg/sub/relative.py:2", "through_init.py:3"];
        breaks_callers(sandbox, "pkg/shapes.py", ("w: int", "w: int, h: int"), &callers);
    }
}

const BARRELS: &str = r#"
    //- tsconfig.json
    {"compilerOptions": {"strict": true, "noEmit": true, "paths": {"@lib/*": ["./lib/*"]}}}
    //- lib/shapes.ts
    export const area = (w: number) => w;
    //- lib/index.ts
    export * from "./shapes";
    //- lib/all.ts
    export * from "./index";
    //- app/barrel.ts
    import { area } from "../lib/all";
    export const size = area(1);
    //- app/alias.ts
    import { area } from "@lib/shapes";
    export const old: number = "text";
    export const size = area(1);
"#;

#[test]
fn typescript_callers_through_barrels_and_path_aliases() {
    for sandbox in [typescript(BARRELS), typescript_5("typescript-language-server", BARRELS)] {
        let callers = ["app/barrel.ts:2", "app/alias.ts:3"];
        breaks_callers(sandbox, "lib/shapes.ts", ("w: number", "w: number, h: number"), &callers);
    }
}

const PACKAGES: &str = r#"
    //- package.json
    {"private": true, "workspaces": ["packages/*"]}
    //- packages/shapes/package.json
    {"name": "shapes", "types": "index.ts"}
    //- packages/shapes/tsconfig.json
    {"compilerOptions": {"strict": true, "noEmit": true}}
    //- packages/shapes/index.ts
    export const area = (w: number) => w;
    //- packages/app/package.json
    {"name": "app", "dependencies": {"shapes": "*"}}
    //- packages/app/tsconfig.json
    {"compilerOptions": {"strict": true, "noEmit": true}}
    //- packages/app/main.ts
    import { area } from "shapes";
    export const size = area(1);
"#;

#[test]
fn typescript_callers_in_another_workspace_package() {
    for sandbox in [typescript(PACKAGES), typescript_5("typescript-language-server", PACKAGES)] {
        sandbox.sh("rm tsconfig.json && ln -s ../packages/shapes node_modules/shapes").ok();
        let change = ("w: number", "w: number, h: number");
        breaks_callers(sandbox, "packages/shapes/index.ts", change, &["packages/app/main.ts:2"]);
    }
}

#[test]
fn go_callers_in_other_packages() {
    let sandbox = go(r#"
        //- shapes/shapes.go
        package shapes
        func Area(w int) int { return w }
        //- shapes/square.go
        package shapes
        var Square = Area(1)
        //- main.go
        package main
        import "demo/shapes"
        func main() { println(shapes.Area(1)) }
    "#);
    breaks_callers(
        sandbox,
        "shapes/shapes.go",
        ("w int", "w, h int"),
        &["shapes/square.go:2", "main.go:3"],
    );
}

#[test]
fn rust_callers_in_another_crate_of_the_workspace() {
    let sandbox = rust(
        "
        //- Cargo.toml
        [workspace]
        members = ['shapes', 'app']
        resolver = '2'
        //- shapes/Cargo.toml
        package = { name = 'shapes', edition = '2021' }
        //- shapes/src/lib.rs
        pub fn area(w: i32) -> i32 { w }
        //- app/Cargo.toml
        package = { name = 'app', edition = '2021' }
        dependencies.shapes.path = '../shapes'
        //- app/src/lib.rs
        pub fn size() -> i32 { shapes::area(1) }
        ",
    );
    breaks_callers(
        sandbox,
        "shapes/src/lib.rs",
        ("w: i32", "w: i32, _h: i32"),
        &["app/src/lib.rs:1"],
    );
}

#[test]
fn c_callers_through_nested_headers() {
    let sandbox = clang(
        r#"
        //- include/shapes.h
        int area(int w);
        //- include/all.h
        #include "shapes.h"
        //- src/direct.c
        #include <shapes.h>
        int direct(void) { return area(1); }
        //- src/nested.c
        #include "all.h"
        int old(void) { return gone; }
        int nested(void) { return area(1); }
        "#,
    );
    breaks_callers(
        sandbox,
        "include/shapes.h",
        ("int w", "int w, int h"),
        &["src/direct.c:2", "src/nested.c:3"],
    );
}

#[test]
fn a_dependent_that_never_mentions_the_changed_name_is_told_later() {
    let sandbox = typescript(
        "
        //- shapes.ts
        export const area = () => 1;
        //- middle.ts
        import { area } from './shapes';
        export const size = area();
        //- renamed.ts
        export { size as extent } from './middle';
        //- far.ts
        import { extent } from './renamed';
        export const total: number = extent;
        ",
    );
    let agent = sandbox.agent(Codex).started();
    let told = agent.edit("shapes.ts", "=> 1", "=> 'one'");
    if told.errors().is_empty() {
        told.assert_has("not checked yet");
    }
    told.and(agent.later()).assert_errors(&["far.ts:2"]);
}

#[test]
fn dependents_that_remain_are_counted_and_then_told() {
    let sandbox = Sandbox::new("//- shapes.fake\nEXPORT area");
    let callers = ["one.fake", "two.fake", "three.fake"];
    for file in &callers {
        sandbox.write(file, "IMPORT shapes.fake area\n");
    }
    let fake = sandbox.fake("");
    let agent = sandbox.agent(Droid).started();
    shorten_budgets(&sandbox);
    let gates = callers.map(|file| fake.hold_answers_for(file));
    let told = agent.edit("shapes.fake", "area", "extent");
    told.assert_errors(&[]).assert_has("3 dependent files are not checked yet");
    drop(gates);
    restore_budgets(&sandbox);
    let told = agent.later();
    told.assert_errors(&["one.fake:1", "two.fake:1", "three.fake:1"]).assert_lacks("not checked");
}

#[test]
fn three_hundred_broken_callers_are_all_counted() {
    let sandbox = python("//- shapes.py\ndef area(w: int) -> int:\n    return w");
    for n in 0..300 {
        sandbox.write(format!("caller{n}.py"), "from shapes import area\narea(1)\n");
    }
    let agent = sandbox.agent(Droid).started();
    agent.edit("shapes.py", "w: int", "w: int, h: int").assert_has("new errors");
    agent.stop().assert_has("300 errors");
}
