//! A check that is kept alive, or given only the edited files, has the verdict of its whole command.

use super::{assert_holds_for, assert_passes, install_packages, with_ci};
use crate::support::{Claude, Sandbox};

const TYPED: &str = r#"
    //- .gitignore
    node_modules
    //- package.json
    {"type": "module"}
    //- tsconfig.json
    {"compilerOptions": {"strict": true, "target": "es2022", "module": "preserve", "types": [], "resolveJsonModule": true}, "include": ["src"]}
    //- eslint.config.js
    import ts from 'typescript-eslint';
    import rules from './rules.js';
    export default [{ ignores: ['src/unlinted.ts', '*.js'] }, ts.configs.base, {
      files: ['**/*.ts'],
      languageOptions: { parserOptions: { projectService: true } },
      rules,
    }];
    //- rules.js
    export default {
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-deprecated': 'error',
      '@typescript-eslint/no-unnecessary-condition': 'error',
      'no-debugger': 'error',
    };
    //- src/save.ts
    /** Saves. */
    export function save() {
      return 1;
    }
    //- src/store.ts
    import { save } from './save';
    export const store = { flush: () => save() };
    //- src/unlinted.ts
    export function load() {}
    //- src/ambient.d.ts
    declare function start(): void;
    //- src/settings.json
    {"name": "a"}
    //- src/main.ts
    import { store } from './store';
    import { load } from './unlinted';
    import settings from './settings.json';
    store.flush();
    load();
    start();
    export var name: string = settings.name;
"#;

fn typed() -> Sandbox {
    let sandbox = Sandbox::new(TYPED);
    install_packages(&sandbox, ".");
    with_ci(
        sandbox.with_tools(&["vscode-json-languageserver"]),
        &["npx tsc --noEmit", "npx eslint ."],
    )
}

fn workers(sandbox: &Sandbox) -> Vec<u32> {
    let processes = sandbox.processes().into_iter();
    let is_worker = |line: &str| line.contains("--format=json") || line.contains("--listFiles");
    processes.filter(|(_, line)| is_worker(line)).map(|(pid, _)| pid).collect()
}

#[test]
fn tsc_and_eslint_stay_alive_and_follow_types_through_unchanged_files() {
    let sandbox = typed();
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["src/save.ts", "1", "2"]).assert_silent();
    let alive = workers(&sandbox);
    assert_eq!(alive.len(), 2, "{:?}", sandbox.processes());

    assert_holds_for(&agent, ["src/save.ts", "return", "debugger; return"], &["src/save.ts:3"]);
    let to_async = ["src/save.ts", "export function", "export async function"];
    assert_holds_for(&agent, to_async, &["src/main.ts:4"]);
    assert_holds_for(&agent, ["src/save.ts", "Saves.", "@deprecated"], &["src/store.ts:2"]);
    assert_holds_for(&agent, ["src/save.ts", "save()", "save(_: 1)"], &["src/store.ts:2"]);
    assert_holds_for(&agent, ["src/ambient.d.ts", "void", "Promise<1>"], &["src/main.ts:6"]);
    assert_eq!(workers(&sandbox), alive);
}

#[test]
fn a_change_to_what_eslint_does_not_lint_reaches_what_it_does() {
    let sandbox = typed();
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["src/save.ts", "1", "2"]).assert_silent();
    let to_async = ["src/unlinted.ts", "export function", "export async function"];
    assert_holds_for(&agent, to_async, &["src/main.ts:5"]);
    assert_holds_for(&agent, ["rules.js", "'no-debugger'", "'no-var'"], &["src/main.ts:7"]);
    assert_holds_for(&agent, ["src/settings.json", "\"a\"", "1"], &["src/main.ts:7"]);
    agent.write("src/new.ts", "import { store } from './store';\nif (store) debugger;\n");
    agent.stop().assert_has("src/new.ts:2").assert_has("no-unnecessary-condition");
}

#[test]
fn a_tool_that_judges_each_file_alone_gets_only_the_edited_ones() {
    let fixture = "//- app/a.py\nv = 1\n//- app/b.py\nimport os\n//- app/old/c.py\nv = 1\n//- ruff.toml\nexclude = ['old']";
    let sandbox = with_ci(Sandbox::new(fixture).with_tools(&["ruff"]), &["ruff check app"]);
    let log = sandbox.root.join("calls");
    let real = sandbox.bin.join("ruff").canonicalize().unwrap();
    sandbox.write(&log, "");
    sandbox.write(".venv/pyvenv.cfg", "");
    let script = format!("#!/bin/sh\necho \"$@\" >> {log:?}\nexec {real:?} \"$@\"\n");
    sandbox.write_script(".venv/bin/ruff", &script);
    sandbox.configure(&format!(
        "[checks.ruff]\nallow_write = [{log:?}]\n[servers.ruff]\nenabled = false"
    ));
    let given = || -> Vec<String> {
        let calls = sandbox.read(&log);
        sandbox.write(&log, "");
        let checks = calls.lines().filter(|line| line.starts_with("check"));
        checks.map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect()
    };
    let agent = sandbox.agent(Claude).started();
    sandbox.settle();
    assert_passes(&agent, ["app/a.py", "1", "2"]);
    given();

    assert_passes(&agent, ["app/a.py", "2", "3"]);
    assert_eq!(given(), ["app/a.py"]);
    // Ruff checks a file that it is given by name, though its search leaves that file out.
    assert_passes(&agent, ["app/old/c.py", "v = 1", "import os"]).assert_lacks("F401");
    assert_eq!(given(), ["app/old/c.py", "app"]);
    assert_holds_for(&agent, ["app/a.py", "v = 3", "import os"], &["app/a.py:1"]);
    sandbox.lsphook(&["check", "app/b.py"]).assert_code(1).all().assert_has("app/b.py:1");
}
