//! Each real server's barrier: every answer is the one for the text on disk, at once.

use super::{clang, fixed_count, go, python, rust, typescript, typescript_5};
use crate::support::{Codex, Droid, HARNESSES, Sandbox};

/// A file whose second line holds `w * h`, a way to break that, and its comment marker.
struct Subject {
    file: &'static str,
    broken: &'static str,
    comment: &'static str,
}

const PYTHON_FILE: &str = "
    //- shapes.py
    def area(w: int, h: int) -> int:
        return w * h + 0
";
const PYTHON: Subject = Subject { file: "shapes.py", broken: "w * h * depth", comment: "#" };

const TYPESCRIPT_FILE: &str = "
    //- shapes.ts
    export function area(w: number, h: number): number {
      return w * h + 0;
    }
";
const TYPESCRIPT: Subject = Subject { file: "shapes.ts", broken: "w * h * depth", comment: "//" };

/// Forty of the edits go from clean to clean, where some servers push nothing. A hook
/// that waited for a push would run out its budget and say so.
fn is_right_100_times(sandbox: Sandbox, server: &str, subject: Subject) {
    let Subject { file, broken, comment } = subject;
    let agent = sandbox.agent(Droid).started();
    let original = sandbox.read(file);
    let first_line = original.lines().position(|line| line.contains("w * h")).unwrap() + 1;
    let mut comments = 0;
    for round in 0..20 {
        let place = format!("{file}:{}", first_line + comments);
        let mut add_comment = || {
            comments += 1;
            agent.write(file, &format!("{comment} note {comments}\n{}", sandbox.read(file)))
        };
        agent.edit(file, "w * h", broken).assert_errors(&[&place]).assert_has("1 new error");
        add_comment().assert_silent();
        let mended = agent.edit(file, broken, "w * h");
        assert_eq!(fixed_count(mended.assert_errors(&[])), 1, "round {round}: {mended}");
        add_comment().assert_silent();
        agent.edit(file, &format!("+ {round}"), &format!("+ {}", round + 1)).assert_silent();
    }
    agent.stop().assert_silent();
    let status = sandbox.status();
    let ran = |it: &serde_json::Value| it["program"].as_str().is_some_and(|it| it.contains(server));
    assert!(
        status["servers"].as_array().unwrap().iter().any(ran),
        "{server} did not run: {status}"
    );
}

#[test]
fn pyright_is_right_100_times() {
    is_right_100_times(Sandbox::new(PYTHON_FILE).with_tools(&["pyright"]), "pyright", PYTHON);
}

#[test]
fn basedpyright_is_right_100_times() {
    let sandbox = Sandbox::new(PYTHON_FILE).with_tools(&["basedpyright"]);
    // Its own default adds warnings about the unknown type that follows from the error.
    sandbox.write("pyproject.toml", "[tool.basedpyright]\ntypeCheckingMode = \"standard\"\n");
    is_right_100_times(sandbox, "basedpyright", PYTHON);
}

#[test]
fn ty_is_right_100_times() {
    is_right_100_times(python(PYTHON_FILE), "ty", PYTHON);
}

#[test]
fn ruff_is_right_100_times() {
    is_right_100_times(Sandbox::new(PYTHON_FILE).with_tools(&["ruff"]), "ruff", PYTHON);
}

#[test]
fn typescript_language_server_is_right_100_times() {
    let server = "typescript-language-server";
    is_right_100_times(typescript_5(server, TYPESCRIPT_FILE), server, TYPESCRIPT);
}

#[test]
fn vtsls_is_right_100_times() {
    is_right_100_times(typescript_5("vtsls", TYPESCRIPT_FILE), "vtsls", TYPESCRIPT);
}

#[test]
fn typescript_7_is_right_100_times() {
    is_right_100_times(typescript(TYPESCRIPT_FILE), "tsc", TYPESCRIPT);
}

#[test]
fn gopls_is_right_100_times() {
    let sandbox = go("
        //- shapes.go
        package shapes

        func Area(w, h int) int {
            return w * h + 0
        }
    ");
    is_right_100_times(sandbox, "gopls", Subject { file: "shapes.go", ..TYPESCRIPT });
}

#[test]
fn cargo_is_right_100_times() {
    let sandbox = rust(
        "
        //- src/lib.rs
        pub fn area(w: i32, h: i32) -> i32 {
            w * h + 0
        }
        ",
    );
    is_right_100_times(sandbox, "cargo", Subject { file: "src/lib.rs", ..TYPESCRIPT });
}

#[test]
fn clangd_is_right_100_times() {
    let sandbox = clang(
        "
        //- shapes.c
        int area(int w, int h) {
          return w * h + 0;
        }
        ",
    );
    is_right_100_times(sandbox, "clangd", Subject { file: "shapes.c", ..TYPESCRIPT });
}

fn checks_javascript_and_tsx(sandbox: Sandbox) {
    sandbox.write_all(
        "
        //- count.js
        /** @type {number} */
        export const count = 1;
        //- view.tsx
        declare global {
          namespace JSX {
            interface IntrinsicElements { bar: { width: number } }
          }
        }
        export const view = <bar width={1} />;
        ",
    );
    let agent = sandbox.agent(Codex).started();
    agent.edit("count.js", "= 1", "= 'one'").assert_errors(&["count.js:2"]);
    agent.edit("view.tsx", "{1}", "'wide'").assert_errors(&["view.tsx:6"]).assert_has("2322");
    agent.edit("view.tsx", "'wide'", "{2}").assert_errors(&[]).assert_has("fixed");
}

#[test]
fn typescript_7_checks_javascript_and_tsx() {
    checks_javascript_and_tsx(typescript(""));
}

#[test]
fn typescript_5_checks_javascript_and_tsx() {
    checks_javascript_and_tsx(typescript_5("typescript-language-server", ""));
}

#[test]
fn clangd_checks_cpp() {
    let sandbox = clang(
        "
        //- box.cpp
        template <typename T> struct Box { T value; };
        int open(Box<int> box) { return box.value; }
        ",
    );
    let agent = sandbox.agent(Droid).started();
    agent.edit("box.cpp", "box.value", "box.lid").assert_errors(&["box.cpp:2"]).assert_has("lid");
    agent.edit("box.cpp", "box.lid", "box.value").assert_errors(&[]).assert_has("fixed");
}

#[test]
fn clangd_finds_a_new_error_behind_more_than_twenty_old_ones() {
    let old: String = (0..25).map(|n| format!("int f{n}(void) {{ return gone{n}; }}\n")).collect();
    let sandbox = clang(&format!("//- a.c\n{old}int last(void) {{ return 0; }}"));
    let agent = sandbox.agent(Droid).started();
    agent.edit("a.c", "return 0", "return missing").assert_errors(&["a.c:26"]);
}

#[test]
fn columns_count_characters_whatever_the_server_counts() {
    let line = "pair = ('é😀', 1)\n";
    for server in ["ty", "pyright"] {
        let sandbox = Sandbox::new(&format!("//- a.py\n{line}")).with_tools(&[server]);
        sandbox.agent(Droid).edit("a.py", "1)", "gone)").assert_has("a.py:1:15: error");
    }
}

#[test]
fn odd_file_names_and_line_ends_are_checked() {
    let sandbox = python("");
    for harness in HARNESSES {
        let file = format!("my [app] é/{} #1%.py", harness.name());
        sandbox.write(&file, "old: int = 'text'\r\nv: int = 1\r\n");
        let agent = sandbox.agent(harness).started();
        agent.edit(&file, "= 1", "= 'one'").assert_errors(&[&format!("{file}:2")]);
    }
}

#[test]
fn checking_leaves_nothing_in_the_project_but_cargos_lock_file() {
    let sandbox = clang("//- a.c\nint a = 1;").with_tools(&["cargo", "ruff"]);
    sandbox.write_all(
        "
        //- Cargo.toml
        [package]
        name = 'demo'
        edition = '2021'
        //- src/lib.rs
        pub const A: i32 = 1;
        //- a.py
        a = 1
        ",
    );
    let sandbox = sandbox.with_git();
    let told = sandbox.agent(Droid).started().shell("sed -i 's/= 1/= gone/' a.c a.py src/lib.rs");
    told.assert_errors(&["a.c:1", "a.py:1", "src/lib.rs:1"]);
    let untracked = sandbox.sh("git ls-files --others --directory").ok();
    assert_eq!(untracked.replace("Cargo.lock\n", ""), "");
}

#[test]
fn tsserver_follows_edits_anywhere_in_a_file_that_was_read_first() {
    for server in ["typescript-language-server", "vtsls"] {
        let sandbox =
            typescript_5(server, "//- a.ts\nexport const a = 1;\n//- b.ts\nexport const b = 1;");
        let agent = sandbox.agent(Droid).started();
        agent.read("b.ts").assert_silent();
        let texts = [
            ("export const b = 1;\ngone1;", vec!["b.ts:2"]),
            ("gone2;\r\nexport const b = '\u{1f600}';\r\n", vec!["b.ts:1"]),
            ("export const b = '\u{2028}';\n", vec![]),
            ("", vec![]),
            ("export {};\n\n\ngone3;\n", vec!["b.ts:4"]),
            ("export {};\n", vec![]),
        ];
        for (text, errors) in texts {
            agent.write("b.ts", text).assert_errors(&errors).assert_lacks("not checked");
        }
        assert_eq!(sandbox.status()["servers"][0]["starts"], 1, "{server} crashed");
    }
}
