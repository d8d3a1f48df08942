//! The commands of the project's CI run as CI runs them, and the rest is named.

use super::typescript::{SOURCES, TSCONFIG};
use super::{assert_holds, assert_holds_for, assert_passes, install_packages, places, with_ci};
use crate::support::{Claude, Sandbox};

const UNTYPED: [&str; 3] = ["app/a.py", "v = 1", "def f(x): ..."];

fn python(steps: &[&str]) -> Sandbox {
    with_ci(Sandbox::new("//- app/a.py\nv = 1").with_tools(&["mypy", "ruff", "python3"]), steps)
}

fn typescript(fixture: &str, steps: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(fixture).with_typescript(5).with_tools(&["node"]);
    sandbox.write(".gitignore", "node_modules\ndist\ngenerated\n");
    with_ci(sandbox, steps)
}

fn eslint(rules: &str, command: &str) -> Sandbox {
    let sandbox = Sandbox::new(
        "//- package.json\n{\"type\": \"module\"}\n//- old.js\ndebugger;\n//- a.js\nexport {};",
    );
    sandbox.write_all("//- .gitignore\nnode_modules\n//- eslint.config.js\nimport rules from './rules.js';\nexport default [{ rules }];");
    sandbox.write("rules.js", format!("export default {{ {rules} }};"));
    install_packages(&sandbox, ".");
    with_ci(
        sandbox.with_tools(&["vscode-eslint-language-server", "typescript-language-server"]),
        &[command],
    )
}

#[test]
fn the_plan_lists_each_step_with_its_place() {
    let sandbox = python(&[
        "pip install mypy",
        "mypy --strict app",
        "vulture app",
        "pytest",
        "flake8",
        "ruff check || true",
    ]);
    insta::assert_snapshot!(sandbox.lsphook(&["plan"]).outcome(), @r"
    exit status 0
    Run:
      .github/workflows/ci.yml:7: mypy --strict app

    Not run, so run these yourself:
      .github/workflows/ci.yml:8: vulture app (lsphook does not know this check)
      .github/workflows/ci.yml:10: flake8 (flake8 is not installed; install it with `uv tool install flake8`)

    Not run, being no static checks:
      .github/workflows/ci.yml:6: pip install mypy (it is no check)
      .github/workflows/ci.yml:9: pytest (it runs tests)
      .github/workflows/ci.yml:11: ruff check (the script passes even if it fails)
    ");
    let plan = sandbox.lsphook(&["plan", "--json"]).json();
    let first = serde_json::json!({"command": "mypy --strict app", "words": ["mypy", "--strict", "app"], "folder": "", "env": {}, "file": ".github/workflows/ci.yml", "line": 7, "checks": ["mypy"]});
    assert_eq!(plan["commands"][0], first);
    sandbox
        .lsphook(&["doctor"])
        .all()
        .assert_line(&["plan", "1 command run, 2 static steps not run"]);
}

#[test]
fn a_step_that_differs_only_in_its_variables_is_listed_once() {
    let sandbox = python(&[]);
    sandbox.write_all(
        "
        //- .github/workflows/ci.yml
        on: push
        jobs:
          types:
            runs-on: ubuntu-latest
            strategy: { matrix: { stubs: [old, new] } }
            steps:
              - { run: mypy app, env: { MYPYPATH: '${{ matrix.stubs }}' } }
        ",
    );
    insta::assert_snapshot!(sandbox.lsphook(&["plan"]).outcome(), @r"
    exit status 0
    Run:
      .github/workflows/ci.yml:7: mypy app (2 times)
    ");
}

#[test]
fn the_agent_hears_once_which_static_steps_it_must_run_itself() {
    let sandbox = python(&["mypy app", "vulture app", "pytest"]);
    let agent = sandbox.agent(Claude).started();
    insta::assert_snapshot!(&*assert_passes(&agent, ["app/a.py", "1", "2"]), @"lsphook: these static steps of CI are not run for you, so run them yourself: `vulture app` (lsphook plan says why). This is said only once.");
    assert_passes(&agent, ["app/a.py", "2", "3"]).assert_silent();
}

#[test]
fn a_ci_file_that_does_not_parse_is_named() {
    let sandbox = python(&["mypy app"]);
    sandbox.write(".gitlab-ci.yml", "types:\n\t- mypy");
    sandbox.lsphook(&["plan"]).ok().assert_line(&[".gitlab-ci.yml:2", "does not parse"]);
}

#[test]
fn a_build_runs_again_for_the_packages_that_it_uses_and_for_no_others() {
    let sandbox = typescript(
        r#"
        //- package.json
        {"workspaces": ["packages/*"]}
        //- packages/base/package.json
        {"name": "base"}
        //- packages/base/v.txt
        export const v = 1;
        //- packages/other/package.json
        {"name": "other"}
        //- packages/other/notes.txt
        one
        //- packages/app/package.json
        {"name": "app", "dependencies": {"base": "*"}}
        //- packages/app/build.js
        require("fs").cpSync("../base/v.txt", "generated/v.ts");
        //- packages/app/tsconfig.json
        {"compilerOptions": {"noEmit": true, "types": []}}
        //- packages/app/a.ts
        import { v } from "./generated/v";
        export const n: number = v;
        //- .env.example
        A=1
        "#,
        &["cp .env.example .env", "cd packages/app && node build.js && tsc"],
    );
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["packages/app/a.ts", "const n", "const m"]);
    // Each run notes its cost.
    sandbox.sh("find ~/.cache/lsphook -name cost -delete").ok();
    assert_passes(&agent, ["packages/other/notes.txt", "one", "two"]);
    sandbox.sh("find ~/.cache/lsphook -name cost").ok().assert_silent();
    assert_holds_for(&agent, ["packages/base/v.txt", "1", "'one'"], &["packages/app/a.ts:2"]);
}

#[test]
fn a_step_has_its_own_variables() {
    let sandbox = python(&["run: mypy app, env: { MYPYPATH: stubs }"]);
    sandbox.write("stubs/outer.pyi", "def g() -> int: ...\n");
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["app/a.py", "v = 1", "import outer\n\nv = outer.g()"]).assert_silent();
    assert_holds_for(&agent, ["app/a.py", "g()", "g(1)"], &["app/a.py:3"]);
}

#[test]
fn a_command_that_the_agent_adds_to_ci_judges_its_earlier_edits() {
    let sandbox = python(&["mypy app"]);
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["app/a.py", "v = 1", "v = 1\nw = 2"]);
    agent.edit(UNTYPED[0], UNTYPED[1], UNTYPED[2]);
    agent.edit(".github/workflows/ci.yml", "mypy", "mypy --strict");
    agent.stop().assert_errors(&["app/a.py:1"]);
}

#[test]
fn a_saved_plan_can_be_corrected_and_needs_no_trust() {
    let sandbox = python(&["ruff format --check .", "mypy app"]);
    sandbox.write(".lsphook.toml", "# Ours.\r\n[policy]\r\nmax_per_file = 5");
    sandbox.lsphook(&["plan", "--write"]).ok();
    let saved = sandbox.read(".lsphook.toml");
    assert!(
        saved.starts_with("# Ours.\r\n[policy]\r\nmax_per_file = 5\r\n\r\n[checks."),
        "{saved}"
    );
    sandbox.lsphook(&["plan", "--write"]).assert_code(1).all().assert_has("already");

    sandbox.write(".lsphook.toml", saved.replace("\"mypy\",", "\"mypy\", \"--strict\","));
    sandbox.lsphook(&["plan"]).ok().assert_has("mypy --strict app").assert_lacks("mypy app");
    sandbox.agent(Claude).start().assert_lacks("trust");
    assert_holds(&sandbox, UNTYPED, &["app/a.py:1"]);
}

#[test]
fn without_confinement_the_scripts_wait_for_trust_and_that_is_said() {
    let sandbox = python(&["mypy --strict app"]).with_config("confine = false");
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, UNTYPED).assert_has("lsphook trust");
    sandbox.lsphook(&["trust"]).ok();
    sandbox.lsphook(&["check"]).assert_code(1).stdout.assert_errors(&["app/a.py:1"]);
}

#[test]
fn the_exit_status_is_the_verdict() {
    let edit = ["a.js", "export {};", "debugger;"];
    let lenient = eslint("'no-debugger': 'warn'", "npx eslint --max-warnings 2");
    assert_passes(&lenient.agent(Claude).started(), edit).assert_has("no-debugger");
    assert_holds(
        &eslint("'no-debugger': 'warn'", "npx eslint --max-warnings 1"),
        edit,
        &["a.js:1"],
    );
}

#[test]
fn a_rule_in_a_module_that_eslints_configuration_imports_counts() {
    let sandbox = eslint("", "npx eslint .");
    let agent = sandbox.agent(Claude).started();
    agent.read("old.js");
    agent.edit("rules.js", "{ ", "{ 'no-debugger': 'error'");
    assert_eq!(places(&agent.stop()), ["old.js:1"]);
}

#[test]
fn a_generator_runs_first_and_not_in_the_project() {
    let fixture = r#"
        //- kind.txt
        number
        //- generate.js
        const fs = require("fs");
        fs.mkdirSync("src/generated", { recursive: true });
        fs.writeFileSync("src/generated/kind.ts", `export type Kind = ${fs.readFileSync("kind.txt")};`);
        //- src/a.ts
        import type { Kind } from "./generated/kind.ts";
        export const one: Kind = 1;
    "#;
    let sandbox = typescript(fixture, &["node generate.js && npx tsc"]);
    sandbox.write("tsconfig.json", TSCONFIG);
    sandbox.write("src/generated/kind.ts", "export type Kind = unknown;");
    assert_holds(&sandbox, ["kind.txt", "number", "string"], &["src/a.ts:2"]);
}

#[test]
fn a_package_is_seen_through_a_fresh_build_of_it() {
    let fixture = r#"
        //- lib/package.json
        {"name": "lib", "types": "dist/index.d.ts"}
        //- lib/tsconfig.json
        {"compilerOptions": {"declaration": true, "outDir": "dist", "lib": ["es5"], "types": []}, "include": ["src"]}
        //- lib/src/index.ts
        export const width = 1;
        //- app/tsconfig.json
        {"compilerOptions": {"noEmit": true, "module": "preserve", "lib": ["es5"], "types": []}}
        //- app/main.ts
        import { width } from "lib";
        export const size: number = width;
    "#;
    let sandbox = typescript(fixture, &["npx tsc -p lib", "npx tsc -p app"]);
    sandbox.sh("ln -s ../lib node_modules/lib && node_modules/.bin/tsc -p lib").ok();
    assert_holds(&sandbox, ["lib/src/index.ts", "1", "'wide'"], &["app/main.ts:2"]);
}

#[test]
fn a_build_step_that_fails_is_named_with_its_cause() {
    let sandbox = typescript(SOURCES, &["node generate.js && npx tsc"]);
    sandbox.write("tsconfig.json", TSCONFIG);
    sandbox.write("generate.js", "console.error('no schema'); process.exit(3);");
    let agent = sandbox.agent(Claude).started();
    let told = agent.edit("src/shapes.ts", "(w)", "(w + 1)").and(agent.later()).and(agent.stop());
    told.assert_line(&["not checked", "node generate.js", "no schema"]);
}

#[test]
fn a_declaration_error_counts_in_a_project_with_references() {
    let options =
        r#""compilerOptions": {"composite": true, "outDir": "dist", "types": [], "lib": ["es5"]}"#;
    for steps in [&["npx tsc -b"][..], &["npm test"]] {
        let sandbox = typescript(
            "//- src/b.ts\nexport const b = 1;\n//- lib/l.ts\nexport const l = 1;",
            steps,
        );
        sandbox.write(
            "tsconfig.json",
            format!(r#"{{{options}, "include": ["src"], "references": [{{"path": "lib"}}]}}"#),
        );
        sandbox.write("lib/tsconfig.json", format!("{{{options}}}"));
        assert_holds(&sandbox, ["src/b.ts", "1", "class { private x = 1; }"], &["src/b.ts:1"]);
    }
}

#[test]
fn what_a_checker_outside_ci_finds_in_the_last_commit_does_not_fail_check() {
    let sandbox = Sandbox::new("//- a.py\nold: int = 'one'").with_tools(&["ty", "ruff", "git"]);
    let sandbox = with_ci(sandbox, &["ruff check ."]);
    sandbox.sh("git init -q && git add . && git commit -qm first").ok();
    sandbox.lsphook(&["check"]).ok().assert_has("a.py:1");

    sandbox.write("b.py", "new: int = 'two'\n");
    sandbox.lsphook(&["check"]).assert_code(1).stdout.assert_errors(&["b.py:1"]);
}
