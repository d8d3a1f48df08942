use std::time::SystemTime;

use super::{assert_holds, assert_holds_for, assert_passes, places, with_ci, without_server};
use crate::support::{Claude, Sandbox, tools_dir};

const WIDER: [&str; 3] = ["shapes.py", "-> int:\n    return w", "-> str:\n    return str(w)"];

fn project(tool: &str, table: &str) -> Sandbox {
    let fixture = "
        //- shapes.py
        def area(w: int) -> int:
            return w
        //- report.py
        from shapes import area

        old: int = 'text'
        total: int = area(1)
    ";
    let sandbox = Sandbox::new(fixture).with_tools(&[tool, "python3"]);
    sandbox.write("pyproject.toml", format!("[project]\nname = 'demo'\nversion = '1'\n{table}\n"));
    sandbox
}

/// With its server the two are heard as one. Without, the command alone is heard.
fn assert_type_checker(name: &str) {
    let project = || project(name, &format!("[tool.{name}]"));
    let held = assert_holds(&project(), WIDER, &["report.py:4"]);
    held.assert_errors(&["report.py:4"]);
    assert_holds(&without_server(project(), name), WIDER, &["report.py:4"]).assert_has(name);
}

#[test]
fn pyright() {
    assert_type_checker("pyright");
}

#[test]
fn basedpyright() {
    assert_type_checker("basedpyright");
}

#[test]
fn ty() {
    assert_type_checker("ty");
}

#[test]
fn pyrefly() {
    assert_type_checker("pyrefly");
}

#[test]
fn a_new_package_that_shadows_a_module_breaks_its_users() {
    let sandbox = project("pyright", "");
    let agent = sandbox.agent(Claude).started();
    agent.write("shapes/__init__.py", "x = 1\n");
    agent.stop().assert_errors(&["report.py:1"]);
}

#[test]
fn in_a_mypy_project_mypy_is_heard_and_pyright_is_not() {
    let sandbox = project("mypy", "[tool.mypy]\nstrict = true").with_tools(&["pyright"]);
    assert_holds(&sandbox, WIDER, &["report.py:4"]).assert_has("[mypy assignment]");

    let agent = sandbox.agent(Claude).started();
    let untyped = ["shapes.py", "w: int) -> int", "w) -> int"];
    assert_holds_for(&agent, untyped, &["shapes.py:1", "shapes.py:2"]).assert_has("no-untyped-def");
    let possibly_unbound = ["shapes.py", "    return w", "    if w:\n        v = w\n    return v"];
    assert_passes(&agent, possibly_unbound).assert_silent();
}

#[test]
fn mypy_sees_an_edit_that_keeps_the_size_and_the_second() {
    let sandbox = project("mypy", "[tool.mypy]");
    let (agent, time) = (sandbox.agent(Claude), SystemTime::now());
    let write = |kind| {
        sandbox.write("value.py", format!("v: {kind} = 1\n"));
        std::fs::File::open(sandbox.path("value.py")).unwrap().set_modified(time).unwrap();
        sandbox.sh("true")
    };
    write("int");
    let agent = agent.started();
    for (kind, expected) in [("str", &["value.py:1"][..]), ("int", &[]), ("str", &["value.py:1"])] {
        agent.shell_as("sed -i -f script value.py", || write(kind));
        agent.stop().assert_errors(expected);
    }
}

#[test]
fn lint_is_a_warning_that_holds_the_turn_once() {
    for has_server in [true, false] {
        let sandbox = project("ruff", "[tool.ruff.lint]\nselect = ['F']");
        let sandbox = if has_server { sandbox } else { without_server(sandbox, "ruff") };
        sandbox.write("a.py", "import os\nv = 1\n");
        let agent = sandbox.agent(Claude).started();
        let told = agent.edit("a.py", "v = 1", "import sys").and(agent.later());
        assert_eq!(told.assert_errors(&[]).warnings(), ["a.py:2"], "{told}");
        assert_eq!(places(agent.stop().assert_has("F401")), ["a.py:2"]);
        agent.stop_again().assert_silent();
        assert!(!sandbox.path(".ruff_cache").exists());
    }
}

#[test]
fn a_policy_keeps_lint_from_holding_the_turn() {
    let sandbox = project("ruff", "[tool.ruff.lint]\nselect = ['F']")
        .with_config("[policy]\nstop_for_lint = false");
    let told =
        assert_passes(&sandbox.agent(Claude).started(), ["shapes.py", "def", "import os\ndef"]);
    assert_eq!(told.warnings(), ["shapes.py:1"], "{told}");
}

/// Returns the folder for its packages.
fn make_environment(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.sh(&format!("python3 -m venv --without-pip {folder}")).ok();
    sandbox.sh(&format!("echo {folder}/lib/python*/site-packages")).ok().trim().to_owned()
}

#[test]
fn a_change_reaches_the_users_of_an_editable_package() {
    for tool in ["ty", "mypy"] {
        let sandbox = Sandbox::new(&format!(
            "
            //- base/pyproject.toml
            [project]
            name = 'base'
            [tool.{tool}]
            //- base/src/base/py.typed
            //- base/src/base/__init__.py
            def size(w: int) -> int:
                return 1
            //- app/pyproject.toml
            [project]
            name = 'app'
            [tool.{tool}]
            //- app/main.py
            from base import size
            size(1)
            "
        ))
        .with_tools(&[tool, "python3"]);
        let packages = make_environment(&sandbox, "app/.venv");
        let source = format!("{}\n", sandbox.path("base/src").display());
        sandbox.write(format!("{packages}/_base.pth"), source);
        assert_holds(
            &sandbox,
            ["base/src/base/__init__.py", "w: int", "w: str"],
            &["app/main.py:2"],
        );
    }
}

#[test]
fn poetrys_environment_is_found_in_its_configured_folder() {
    let sandbox = project("ty", "[tool.poetry]\n[tool.ty]");
    sandbox.write(sandbox.home.join(".config/pypoetry/config.toml"), "virtualenvs.path = '~/envs'");
    let hash = "import base64, hashlib, os; \
        print(base64.urlsafe_b64encode(hashlib.sha256(os.getcwd().encode()).digest()).decode()[:8])";
    let hash = sandbox.sh(&format!("python3 -c '{hash}'")).ok();
    let packages = make_environment(&sandbox, &format!("~/envs/demo-{}-py3.11", hash.trim()));
    sandbox.write(format!("{packages}/installed.py"), "def half(n: int) -> int:\n    return n\n");
    let edit = ["shapes.py", "def area", "from installed import half\nhalf('two')\ndef area"];
    assert_holds(&sandbox, edit, &["shapes.py:2"]);
}

#[test]
fn a_scripts_inline_dependencies_are_no_errors() {
    let sandbox = project("ty", "");
    let agent = sandbox.agent(Claude).started();
    let script = "# /// script\n# dependencies = [\"httpx\"]\n# ///\nimport httpx\nv: int = 1\n";
    let told = agent.write("tool.py", script).and(agent.later());
    told.assert_errors(&[]).assert_has("inline dependencies");
    agent.stop().assert_silent();
    agent.edit("tool.py", "= 1", "= 'one'").assert_errors(&["tool.py:5"]);
}

#[test]
fn an_environments_own_mypy_runs_on_a_python_in_the_home_folder() {
    let sandbox = project("python3", "[tool.mypy]");
    // The pinned mypy's interpreter, installed as uv would.
    let install = format!(
        "pinned='{}' python=~/.local/share/uv/python/cpython && mkdir -p $python/bin $python/lib \
        && cp -L $pinned/bin/python $python/bin/python3 \
        && ln -s $($pinned/bin/python -c 'import os; print(os.path.dirname(os.__file__))') $python/lib \
        && $python/bin/python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages \
        && echo $pinned/lib/python*/site-packages > pinned.pth",
        tools_dir().join("py").display()
    );
    sandbox.sh(&install).ok();
    // Its library was linked only to save copying it.
    let library = sandbox.sh("dirname $(readlink ~/.local/share/uv/python/cpython/lib/*)").ok();
    sandbox.configure(&format!("[checks.mypy]\nallow_read = ['{}']", library.trim()));
    let python = sandbox.path(".venv/bin/python").display().to_string();
    let script = format!("#!{python}\nfrom mypy.__main__ import console_entry\nconsole_entry()\n");
    sandbox.write_script(".venv/bin/mypy", &script);
    assert_holds(&sandbox, WIDER, &["report.py:4"]).assert_has("[mypy assignment]");
}

#[test]
fn a_check_that_only_the_projects_scripts_name_runs_as_they_run_it() {
    let sandbox = project("mypy", "");
    sandbox
        .write("Makefile", "lint: mypy\nmypy:\n\tuv run mypy --disallow-untyped-defs shapes.py\n");
    let edit = ["shapes.py", "w: int) -> int", "w, h) -> int"];
    assert_holds(&sandbox, edit, &["shapes.py:1"]).assert_has("no-untyped-def");
}

#[test]
fn each_run_in_the_scripts_keeps_its_flags_to_its_own_files() {
    let sandbox = project("mypy", "");
    sandbox.write("Makefile", "lint:\n\tmypy --strict shapes.py\n\tmypy report.py\n");
    let agent = sandbox.agent(Claude).started();
    let untyped = "\ndef more(x): ...\n";
    let told = assert_passes(&agent, ["report.py", "area(1)\n", &format!("area(1){untyped}")]);
    told.assert_lacks("not checked:");
    assert_holds_for(
        &agent,
        ["shapes.py", "return w", &format!("return w{untyped}")],
        &["shapes.py:3"],
    );
    // Both runs find this, and it is told once.
    let wrong = ["shapes.py", "return w", "return 'w'"];
    assert_holds_for(&agent, wrong, &["shapes.py:2"]).assert_errors(&["shapes.py:2"]);
    assert_holds_for(&agent, WIDER, &["report.py:4"]);

    agent.edit(wrong[0], wrong[1], wrong[2]);
    sandbox.lsphook(&["check"]).stdout.assert_errors(&["report.py:3", "shapes.py:2"]);
}

#[test]
fn a_run_on_the_configured_files_counts_beside_one_on_others() {
    let sandbox = project("mypy", "[tool.mypy]\nfiles = ['report.py']");
    sandbox
        .write_all("//- Makefile\nlint:\n\tuv run mypy\n\tmypy side.py\n//- side.py\nv: int = 1");
    assert_holds(&sandbox, WIDER, &["report.py:4"]);
    assert_holds(&sandbox, ["side.py", "= 1", "= 'one'"], &["side.py:1"]);
}

#[test]
fn a_file_that_the_scripts_leave_out_of_a_type_check_is_named() {
    let sandbox = without_server(project("ty", ""), "ty");
    sandbox.write("Makefile", "lint:\n\tty check shapes.py");
    let told = assert_passes(&sandbox.agent(Claude).started(), ["report.py", "(1)", "('one')"]);
    told.assert_has("not checked: report.py (ty: the project does not run it on this file)");
}

#[test]
fn a_step_in_another_folder_is_a_check_of_that_folder() {
    let sandbox = project("mypy", "");
    sandbox.write_all(
        "
        //- .github/workflows/ci.yml
        on: push
        jobs:
          types:
            runs-on: ubuntu-latest
            strategy: { matrix: { version: ['3.13', '3.10'] } }
            steps:
              - run: mypy --python-version ${{ matrix.version }} app
                working-directory: api
        //- api/app/main.py
        from typing import Any
        //- api/trial.py
        v: int = 1
        ",
    );
    let agent = sandbox.agent(Claude).started();
    assert_holds_for(&agent, ["api/app/main.py", "Any", "Self"], &["api/app/main.py:1"]);
    assert_passes(&agent, ["api/trial.py", "= 1", "= 'one'"]).assert_has("does not run it");
}

#[test]
fn a_pre_commit_hook_is_run_with_its_flags_on_its_files() {
    let sandbox = project("mypy", "").with_tools(&["ruff"]);
    sandbox.write_all(
        "
        //- .pre-commit-config.yaml
        exclude: ^made/
        repos:
          - repo: local
            hooks:
              - { id: lint, name: lint, language: system, entry: ruff check, args: [--fix, --select=T20], types: [python] }
              - { id: types, name: types, language: system, entry: mypy --disallow-untyped-defs, files: '^(made/|[a-z]+[.]py)' }
        //- .gitignore
        /build.py
        //- build.py
        does not parse
        //- made/shapes.py
        v = 1
        ",
    );
    let (agent, faulty) = (sandbox.agent(Claude).started(), "def more(x):\n    print(x)\n");
    assert_passes(&agent, ["made/shapes.py", "v = 1", faulty]);
    agent.write("fresh.py", faulty);
    assert_eq!(places(&agent.stop()), ["fresh.py:1", "fresh.py:2"]);
}

#[test]
fn a_hook_that_is_not_installed_is_named_and_another_copy_of_its_tool_only_advises() {
    let sandbox = project("mypy", "[tool.mypy]\nstrict = true");
    let hooks = "repos: [{ repo: 'https://github.com/pre-commit/mirrors-mypy', rev: v1.18.1, hooks: [{ id: mypy }] }]";
    sandbox.write(".pre-commit-config.yaml", hooks);
    let told = assert_passes(&sandbox.agent(Claude).started(), WIDER);
    told.assert_errors(&[]).assert_has("pre-commit run --all-files");
    assert_eq!(told.warnings(), ["report.py:4"], "{told}");
}

#[test]
fn a_file_that_ci_leaves_out_of_its_type_check_gets_advice() {
    let sandbox = with_ci(project("ty", "[tool.ty]"), &["ty check shapes.py"]);
    let told = assert_passes(&sandbox.agent(Claude).started(), ["report.py", "(1)", "('one')"]);
    assert_eq!(told.assert_errors(&[]).warnings(), ["report.py:4"], "{told}");
    sandbox.lsphook(&["check"]).assert_code(0);
}

#[test]
fn a_folder_that_mypy_excludes_is_not_taken_for_its_target() {
    let sandbox = project("mypy", "");
    sandbox.write_all("//- Makefile\nlint:\n\tmypy --exclude old .\n//- old/a.py\nv = 1");
    assert_holds(&sandbox, WIDER, &["report.py:4"]);
}

#[test]
fn a_run_that_selects_a_few_rules_does_not_hide_the_rest() {
    let with_runs = |runs| with_ci(project("ruff", "[tool.ruff.lint]\nselect = ['F']"), runs);
    let edit = ["shapes.py", "    return w", "    unused = 1\n    return w"];
    let both = with_runs(&["ruff check --select=E9 .", "ruff check ."]);
    assert_holds(&both, edit, &["shapes.py:2"]).assert_has("F841");
    // Alone, it makes the rest advice.
    let alone = with_runs(&["ruff check --select I ."]);
    assert_passes(&alone.agent(Claude).started(), edit).assert_has("F841");
}

#[test]
fn a_module_hides_its_namesake_in_the_standard_library_as_it_does_at_run_time() {
    let sandbox = project("pyright", "");
    sandbox.write("dump.py", "import json\nprint(json.dumps(1))\n");
    let agent = sandbox.agent(Claude).started();
    agent.read("dump.py");
    agent.write("secrets.py", "KEY = 'key'\n").assert_silent();
    agent.write("client.py", "from secrets import KEY\n").assert_silent();
    agent.stop().assert_silent();
    agent.shell("rm secrets.py client.py");
    agent.write("json.py", "x = 1\n");
    agent.stop().assert_errors(&["dump.py:2"]);
}

#[test]
fn a_caller_that_an_ignore_file_hides_from_searches_is_checked() {
    let sandbox = project("pyright", "");
    sandbox.write(".ignore", "report.py\n");
    assert_holds(&sandbox.with_git(), WIDER, &["report.py:4"]);
}

#[test]
fn no_ignored_file_is_kept() {
    let sandbox = with_ci(project("mypy", ""), &["mypy ."]);
    let ignored = [".env", "key.pem", "secrets.json", "local.py"];
    sandbox.write(".gitignore", ignored.join("\n"));
    for file in ignored {
        sandbox.write(file, "'HUSH'\n");
    }
    let agent = sandbox.agent(Claude).started();
    agent.edit("secrets.json", "'HUSH'", "\"HUSH\"");
    assert_holds_for(&agent, WIDER, &["report.py:4"]);
    sandbox.lsphook(&["stop"]).ok();
    sandbox.sh("grep -rl HUSH ~/.cache/lsphook").assert_code(1);
}
