//! A fresh clone lacks the packages that CI installs before it checks.

use super::typescript::TSCONFIG;
use super::{assert_holds_for, places, with_ci};
use crate::support::{Claude, Sandbox};

const NOT_INSTALLED: &str = "not installed here";

fn python(tool: &str, command: &str) -> Sandbox {
    let fixture = "
        //- pyproject.toml
        [project]
        name = 'demo'
        version = '1'
        dependencies = ['python-tally>=2']
        //- report.py
        SIZE: int = 1
    ";
    with_ci(Sandbox::new(fixture).with_tools(&[tool, "python3"]), &["pip install .", command])
}

const USE: &str = "import tally\n\n\ndef count() -> int:\n    return tally.count()\n";

#[test]
fn a_declared_python_package_holds_no_turn_and_is_named() {
    for (tool, command) in [("mypy", "mypy --strict ."), ("pyright", "pyright"), ("ty", "ty check")]
    {
        let sandbox = python(tool, command);
        let agent = sandbox.agent(Claude).started();
        let told = agent.write("count.py", USE).and(agent.later());
        told.assert_errors(&[]).assert_line(&["not checked", "count.py", NOT_INSTALLED]);
        agent.stop().assert_silent();
        sandbox.lsphook(&["check"]).assert_code(3);

        // What the package has no part in still counts, and so does one that nothing declares.
        let wrong = ["count.py", "\n\n\ndef", "\n\nSIZE: int = 'text'\ndef"];
        agent.edit(wrong[0], wrong[1], wrong[2]);
        assert_eq!(places(&agent.stop()), ["count.py:3"]);
        agent.edit(wrong[0], wrong[2], wrong[1]);
        assert_holds_for(&agent, ["report.py", "SIZE", "import tallly\nSIZE"], &["report.py:1"]);
    }
}

#[test]
fn an_installed_python_package_is_checked() {
    let sandbox = python("mypy", "mypy --strict .");
    sandbox.sh("python3 -m venv --without-pip .venv && echo '*' > .venv/.gitignore").ok();
    let install = "cd .venv/lib/*/site-packages && mkdir tally && touch tally/py.typed";
    sandbox.sh(&format!("{install} && echo 'def count() -> int: ...' > tally/__init__.py")).ok();
    sandbox.write("count.py", USE);
    let agent = sandbox.agent(Claude).started();
    let edit = ["count.py", "import tally\n", "import tally\nimport tally.gone\n"];
    assert_holds_for(&agent, edit, &["count.py:2"]);

    // Without its declared stubs, it has no types.
    let manifest = sandbox.read("pyproject.toml").replace("'python", "'types-tally', 'python");
    sandbox.write("pyproject.toml", manifest);
    sandbox.sh("rm .venv/lib/*/site-packages/tally/py.typed").ok();
    sandbox.lsphook(&["check"]).assert_code(3).all().assert_has(NOT_INSTALLED);
}

#[test]
fn a_declared_javascript_package_holds_no_turn_and_is_named() {
    let fixture = r#"
        //- package.json
        {"dependencies": {"@demo/tally": "2"}, "devDependencies": {"@types/node": "22"}}
        //- src/report.ts
        export const size: number = 1;
    "#;
    let sandbox = with_ci(Sandbox::new(fixture).with_typescript(5), &["npm ci", "npx tsc"]);
    sandbox.write("tsconfig.json", TSCONFIG);
    let agent = sandbox.agent(Claude).started();
    let text = "import { each } from '@demo/tally/all';\nimport fs from 'node:fs';\n\
        each((item) => fs.rmSync(item, process.env));\n";
    let told = agent.write("src/count.ts", text).and(agent.later());
    told.assert_errors(&[]).assert_line(&["not checked", "src/count.ts", NOT_INSTALLED]);
    agent.stop().assert_silent();
    sandbox.lsphook(&["check"]).assert_code(3);

    agent.edit("src/count.ts", "@demo/tally/all", "@demo/tallly");
    assert_eq!(places(&agent.stop()), ["src/count.ts:1"]);
}
