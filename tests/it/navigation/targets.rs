//! Naming a symbol, and answers that are whole across projects.

use serde_json::json;

use super::{Navigate, places};
use crate::support::Sandbox;

/// A consumer that sees only build output is listed, and one that sees the source changes.
#[test]
fn a_rename_across_packages_changes_or_lists_each_consumer() {
    let sandbox = Sandbox::new(
        r#"
        //- package.json
        {"private": true, "workspaces": ["packages/*"]}
        //- .gitignore
        dist
        node_modules
        //- packages/lib/package.json
        {"name": "lib", "exports": {".": "./dist/index.js", "./source": "./src/index.ts"}}
        //- packages/lib/src/index.ts
        export function greet(): string { return "hi"; }
        //- packages/lib/dist/index.d.ts
        export declare function greet(): string;
        //- packages/built/main.ts
        import { greet } from "lib";
        greet();
        //- packages/direct/main.ts
        import { greet } from "lib/source";
        export const both = { greet, loud: greet() };
        "#,
    )
    .with_tools(&["typescript-language-server"]);
    let options = json!({"compilerOptions": {"module": "esnext", "moduleResolution": "bundler"}});
    for package in ["lib", "built", "direct"] {
        sandbox.write(format!("packages/{package}/tsconfig.json"), options.to_string());
    }
    sandbox.sh("mkdir node_modules && ln -s ../packages/lib node_modules/lib").ok();

    let command = "rename packages/lib/src/index.ts greet hail --apply";
    sandbox
        .ask(command)
        .assert_code(1)
        .all()
        .assert_has("packages/built/main.ts:2")
        .assert_has("--force");
    assert!(!sandbox.read("packages/direct/main.ts").contains("hail"));
    let renamed = sandbox.json(&format!("{command} --force"));
    assert_eq!(
        sandbox.read("packages/direct/main.ts"),
        "import { hail } from \"lib/source\";\nexport const both = { greet: hail, loud: hail() };\n"
    );
    assert_eq!(
        places(&renamed["leftovers"]),
        ["packages/built/main.ts:1", "packages/built/main.ts:2"]
    );
    assert_eq!(
        (&renamed["leftovers"][0]["reason"], &renamed["complete"]),
        (&json!("unverified"), &json!(false))
    );
}

/// Referenced projects, asked about back to back on a cold server.
#[test]
fn first_answers_about_referenced_projects_equal_later_ones() {
    let sandbox = Sandbox::new(
        r#"
        //- tsconfig.json
        {"files": [], "references": [{"path": "a"}, {"path": "b"}, {"path": "c"}]}
        //- a/tsconfig.json
        {"compilerOptions": {"composite": true}}
        //- a/index.ts
        export function firstStep() { return 1; }
        //- b/tsconfig.json
        {"compilerOptions": {"composite": true}, "references": [{"path": "../a"}]}
        //- b/index.ts
        import { firstStep as start } from "../a";
        export function secondStep() { return start(); }
        //- c/tsconfig.json
        {"compilerOptions": {"composite": true}, "references": [{"path": "../a"}, {"path": "../b"}]}
        //- c/index.ts
        import { firstStep } from "../a";
        import { secondStep } from "../b";
        export function thirdStep() { return firstStep() + secondStep(); }
        "#,
    )
    .with_tools(&["typescript-language-server"]);
    let commands = [
        "references a/index.ts firstStep",
        "symbols thirdStep",
        "callers secondStep",
        "symbols step",
    ];
    let first = commands.map(|command| sandbox.json(command));
    sandbox.lsphook(&["check"]).ok();
    assert_eq!(first, commands.map(|command| sandbox.json(command)));
    let mut references = places(&first[0]["references"]);
    references.dedup();
    assert_eq!(
        references,
        ["a/index.ts:1", "b/index.ts:1", "b/index.ts:2", "c/index.ts:1", "c/index.ts:3"]
    );
    assert_eq!(places(&first[2]["callers"]), ["c/index.ts:3"]);
    assert_eq!(places(&first[3]["symbols"]), ["a/index.ts:1", "b/index.ts:2", "c/index.ts:3"]);
}

/// A cold query by name alone. Names may be qualified by an alias, a package or a type.
#[test]
fn go_symbols_are_found_by_plain_and_qualified_names() {
    let sandbox = Sandbox::new(
        r#"
        //- go.mod
        module m

        go 1.22
        //- query/query.go
        package query

        type Request struct{}

        func Run() {}
        //- main.go
        package main

        import qs "m/query"

        type Server struct{ Request int }

        func (s *Server) Run(r qs.Request) {}

        // Reconcile does nothing.
        func Reconcile() {}

        func main() { Reconcile() }
        "#,
    )
    .with_tools(&["gopls"]);
    assert_eq!(&*sandbox.tell("definition Reconcile"), "main.go:10: func Reconcile() {}\n");
    for (target, place) in [
        ("qs.Request", "query/query.go:3"),
        ("query.Request", "query/query.go:3"),
        ("main.go query.Request", "query/query.go:3"),
        ("Server.Request", "main.go:5"),
        ("Server.Run", "main.go:7"),
        ("'(*Server).Run'", "main.go:7"),
        ("query.Run", "query/query.go:5"),
    ] {
        assert_eq!(
            sandbox.places(&format!("definition {target}"), "definitions"),
            [place],
            "{target}"
        );
    }
    sandbox
        .refusal("definition Client.Run")
        .assert_has("main.go:7:18")
        .assert_has("query/query.go:5:6");
}

/// Two symbols of one name on one line.
#[test]
fn namesakes_are_refused_and_each_can_be_chosen() {
    let source = "mod foo { pub struct S; }\nmod bar { pub struct S; }\nfn c(x: foo::S) -> bar::S { bar::S }\n";
    let sandbox = Sandbox::new("//- Cargo.toml\n[package]\nname = 'app'\nedition = '2021'")
        .with_tools(&["rust-analyzer"])
        // Nothing here needs the standard library, which is most of the load.
        .with_config(
            "[servers.rust-analyzer]\ninitialization_options.cargo.sysrootSrc = '/nonexistent'",
        );
    sandbox.write("src/lib.rs", source);
    let refused = sandbox.ask("rename src/lib.rs S T --apply --json").assert_code(1).json();
    let candidates = refused["error"]["data"]["candidates"].as_array().unwrap();
    let targets: Vec<_> =
        candidates.iter().map(|candidate| candidate["target"].as_str().unwrap()).collect();
    assert_eq!(targets, ["src/lib.rs:1:22", "src/lib.rs:2:22"]);
    assert_eq!(candidates[1]["text"], "mod bar { pub struct S; }");

    sandbox
        .tell(&format!("rename {} T", targets[0]))
        .assert_has("nothing written")
        .assert_has("foo::T) -> bar::S");
    assert_eq!(sandbox.read("src/lib.rs"), source);
    sandbox.tell("rename bar::S T --apply").assert_has("renamed S to T: 3 edits in 1 file");
    assert!(sandbox.read("src/lib.rs").ends_with("fn c(x: foo::S) -> bar::T { bar::T }\n"));
}

#[test]
fn one_python_symbol_is_one_however_often_it_is_declared() {
    let sandbox = Sandbox::new(
        r#"
        //- a.py
        from typing import overload

        limit = 1
        limit = limit + 1

        @overload
        def scale(x: int) -> int: ...
        @overload
        def scale(x: str) -> str: ...
        # Doubles.
        def scale(x):
            return x * 2

        TABLE = {
            "a": 1,
        }
        //- sub/b.py
        from a import scale, scale as grow

        def use(unknown):
            return scale(1), grow(2), unknown.scale(), "scale"
        "#,
    )
    .with_tools(&["ty"]);
    assert_eq!(sandbox.json("references limit")["count"], 3);
    assert_eq!(
        sandbox.places("definition sub/b.py grow", "definitions").last().unwrap(),
        "a.py:11"
    );
    sandbox.tell("references scale").assert_line(&["sub/b.py:4", "[unverified]"]);

    let capped = sandbox.json("references scale --limit 2");
    assert!(capped["count"].as_u64() > Some(4) && places(&capped["references"]).len() == 2);
    sandbox.tell("references scale --limit 2").assert_has("more (--limit 0 lists all)");
    assert!(sandbox.json("hover TABLE --raw")["raw"]["contents"].is_object());
    sandbox.ask("hover TABLE --debug").stderr.assert_line(&["ms", "textDocument/hover"]);
    let mut elsewhere = sandbox.command(crate::support::binary("lsphook"));
    elsewhere.current_dir(&sandbox.root).args([
        "definition",
        "a.py",
        "TABLE",
        "--workspace",
        "project",
    ]);
    crate::support::run(&mut elsewhere, "").ok().assert_has("a.py:14: TABLE");

    let replace = |target, text| sandbox.run("lsphook", &["replace", target, "--apply"], text).ok();
    replace("TABLE", "TABLE = {}");
    replace("scale", "# Triples.\ndef scale(x):\n    return missing * 3\n")
        .assert_errors(&["a.py:12"]);
    let end = "str: ...\n# Triples.\ndef scale(x):\n    return missing * 3\n\nTABLE = {}\n";
    assert!(sandbox.read("a.py").ends_with(end), "{}", sandbox.read("a.py"));

    for (command, cause) in [
        ("definition absent", "does not occur"),
        ("definition Triples", "only in strings and comments"),
        ("definition a.py 10:4", "in a comment"),
        ("definition a.py 3:7", "not on a name"),
        ("definition a.py 3:70", "past the end"),
        ("definition a.py 99:1", "has only 14 lines"),
        ("definition gone.py scale", "no such file"),
    ] {
        sandbox.refusal(command).assert_has(cause);
    }
}

#[test]
fn c_macros_and_statics_are_renamed_only_where_they_are_meant() {
    let sandbox = Sandbox::new(
        r#"
        //- compile_flags.txt
        -xc
        //- a.h
        #define SIDES 4
        struct box { int have; };
        //- a.c
        #include "a.h"
        static int helper(struct box b) { return b.have * SIDES; }
        int a(struct box b) { return helper(b); }
        //- b.c
        #include "a.h"
        #define DROP() have--
        static int helper(int have) { DROP(); return have * SIDES; }
        "#,
    )
    .with_tools(&["clangd"]);
    sandbox.refusal("rename helper aid").assert_has("2 symbols");
    assert_eq!(sandbox.places("rename a.c helper aid", "changes"), ["a.c:2", "a.c:3"]);
    assert_eq!(sandbox.places("rename SIDES EDGES", "changes"), ["a.c:2", "a.h:1", "b.c:3"]);
    let field = sandbox.json("rename box.have count");
    assert_eq!(places(&field["changes"]), ["a.c:2", "a.h:2"]);
    assert_eq!(places(&field["leftovers"]), ["b.c:2"]);
}

#[test]
fn c_names_are_renamed_in_macro_bodies_and_in_headers_that_cannot_stand_alone() {
    let sandbox = Sandbox::new(
        r#"
        //- compile_flags.txt
        -xc
        //- a.h
        #define SIDES 4
        int flush(int n);
        #define local static
        //- table.h
        local const int lengths[SIDES] = {1, 2, 3, 4};
        //- a.c
        #include "a.h"
        #include "table.h"
        int flush(int n) { return lengths[n]; }
        //- b.c
        #include "a.h"
        #define FINISH(n) flush(n)
        int b(void) { return FINISH(1); }
        "#,
    )
    .with_tools(&["clangd"]);
    assert_eq!(sandbox.places("rename a.h SIDES EDGES", "changes"), ["a.h:1", "table.h:1"]);
    assert_eq!(sandbox.places("rename a.c flush drain", "changes"), ["a.c:3", "a.h:2", "b.c:2"]);
}

#[test]
fn usage_errors_and_missing_servers_are_json_too() {
    let sandbox = Sandbox::new("//- a.py\nvalue = 1");
    for command in [
        "definition",
        "definition 3:4",
        "definition a.py",
        "definition a.py 0:1",
        "rename value",
        "replace value",
        "fix a.py --apply 1",
        "symbols ''",
        "hover value --server-cmd '\"'",
    ] {
        let failed = sandbox.ask(&format!("{command} --json")).assert_code(2).json();
        assert!(failed["error"]["message"].is_string(), "{command}: {failed}");
    }
    let failed = sandbox.ask("references value --json").assert_code(1).json();
    assert!(failed["error"]["message"].as_str().unwrap().contains("install"), "{failed}");
}

/// With many mentions, the server's references stand in for a question about each.
#[test]
fn an_embedded_type_is_one_symbol_however_often_it_is_named() {
    let sandbox = Sandbox::new("//- go.mod\nmodule m\n\ngo 1.21").with_tools(&["gopls"]);
    let types = "package m\n\ntype Inner struct{}\ntype Outer struct{ Inner }\n";
    for count in [0, 20] {
        let uses: String = (0..count).map(|n| format!("var V{n} Inner\n")).collect();
        sandbox.write("a.go", format!("{types}var Field = Outer{{}}.Inner\n{uses}"));
        assert_eq!(sandbox.places("definition Inner", "definitions"), ["a.go:3"]);
    }
}
