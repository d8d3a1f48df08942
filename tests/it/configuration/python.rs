//! Python's checkers, environments and roots, on the real servers.

use std::path::Path;

use super::{check, servers};
use crate::support::{Droid, Sandbox, run, tool};

/// Resolved, this has its only error on line 2. Unresolved, on line 1.
fn user_of(package: &str) -> String {
    format!("import {package}\nv: int = {package}.NAME\n")
}

/// A real environment with one package, whose `NAME` is a string.
pub fn make_virtualenv(sandbox: &Sandbox, prefix: impl AsRef<Path>, package: &str) {
    let prefix = sandbox.path(prefix);
    run(sandbox.command(tool("python3")).args(["-m", "venv", "--without-pip"]).arg(&prefix), "")
        .ok();
    let version = std::fs::read_dir(prefix.join("lib")).unwrap().next().unwrap().unwrap().path();
    sandbox.write(version.join(format!("site-packages/{package}.py")), "NAME: str = ''\n");
}

/// A type checker and a linter share a file, and a finding that both have is told once.
#[test]
fn pyright_and_ruff_report_together() {
    let sandbox =
        Sandbox::new("//- pyproject.toml\n[tool.pyright]\n[tool.ruff.lint]\nselect = ['F']")
            .with_tools(&["pyright", "ruff"]);
    let report =
        sandbox.agent(Droid).write("a.py", "v: int = 'one'\nprint(f'plain')\nprint(gone)\n");
    let mut lines = [report.errors(), report.warnings()].concat();
    lines.sort();
    assert_eq!(lines, ["a.py:1", "a.py:2", "a.py:3"], "{report}");
    report.assert_line(&["a.py:1", "yright"]).assert_line(&["a.py:2", "uff F541"]);
    assert_eq!(sandbox.sh("ls -A").ok().0, "a.py\npyproject.toml\n");
}

#[test]
fn the_project_chooses_its_checker_and_ruff_stands_in_for_none() {
    let sandbox = Sandbox::new("//- a.py\nprint(gone)").with_tools(&["ruff"]);
    let chosen = || {
        check(&sandbox, &["a.py"]).assert_has("a.py:1").assert_lacks("not checked");
        let chosen = servers(&sandbox);
        sandbox.lsphook(&["stop"]).ok();
        chosen
    };
    assert_eq!(chosen(), ["ruff ."]);
    sandbox.install("ty");
    assert_eq!(chosen(), ["ty ."]);
    sandbox.install("pyright");
    assert_eq!(chosen(), ["pyright ."]);
    sandbox.write("pyproject.toml", "[tool.ty.rules]\n");
    assert_eq!(chosen(), ["ty ."]);
}

#[test]
fn each_project_has_its_own_environment_before_the_callers() {
    for checker in ["pyright", "basedpyright", "ty"] {
        let sandbox = Sandbox::new("//- a/requirements.txt").with_tools(&[checker]);
        make_virtualenv(&sandbox, "a/env-3", "of_project");
        make_virtualenv(&sandbox, "../active", "of_caller");
        let active = sandbox.root.join("active");
        let sandbox = sandbox.with_env("VIRTUAL_ENV", active);
        sandbox.write("a/a.py", user_of("of_project"));
        sandbox.write("b/b.py", user_of("of_caller"));
        check(&sandbox, &["a/a.py", "b/b.py"]).assert_errors(&["a/a.py:2", "b/b.py:2"]);
    }
}

#[test]
fn environments_are_found_where_their_tools_keep_them() {
    let sandbox = Sandbox::new(
        "
        //- poetry/pyproject.toml
        [tool.poetry]
        //- pipenv/Pipfile
        //- conda/environment.yml
        name: science
        ",
    )
    .with_tools(&["ty", "python3"]);
    let hash = |path: &str| {
        let digest = "hashlib.sha256(sys.argv[1].encode()).digest()";
        let code = format!(
            "import base64, hashlib, sys; print(base64.urlsafe_b64encode({digest})[:8].decode())"
        );
        run(sandbox.command("python3").args(["-c", &code]).arg(sandbox.path(path)), "")
            .ok()
            .trim()
            .to_owned()
    };
    for (tool, prefix) in [
        ("poetry", format!(".cache/pypoetry/virtualenvs/app-{}-py3.11", hash("poetry"))),
        ("pipenv", format!(".local/share/virtualenvs/pipenv-{}", hash("pipenv/Pipfile"))),
        ("conda", "miniconda3/envs/science".to_owned()),
    ] {
        make_virtualenv(&sandbox, sandbox.home.join(prefix), &format!("of_{tool}"));
        sandbox.write(format!("{tool}/a.py"), user_of(&format!("of_{tool}")));
    }
    let science = "~/miniconda3/envs/science";
    sandbox.sh(&format!("rm {science}/pyvenv.cfg && mkdir {science}/conda-meta")).ok();
    check(&sandbox, &["poetry/a.py", "pipenv/a.py", "conda/a.py"]).assert_errors(&[
        "poetry/a.py:2",
        "pipenv/a.py:2",
        "conda/a.py:2",
    ]);
}

#[test]
fn a_new_environment_takes_effect_with_no_restart() {
    let sandbox = Sandbox::new("").with_tools(&["ty"]);
    sandbox.write("a.py", user_of("late"));
    check(&sandbox, &["a.py"]).assert_errors(&["a.py:1"]);
    make_virtualenv(&sandbox, ".venv", "late");
    check(&sandbox, &["a.py"]).assert_errors(&["a.py:2"]);
}

#[test]
fn a_workspaces_packages_share_a_server_and_resolve_each_other() {
    for checker in ["pyright", "ty"] {
        let sandbox = Sandbox::new(
            "
            //- pyproject.toml
            [tool.uv.workspace]
            members = ['packages/*']
            //- packages/core/pyproject.toml
            project = { name = 'core', version = '1' }
            //- packages/core/src/core/__init__.py
            NAME: str = ''
            //- packages/app/pyproject.toml
            project = { name = 'app', version = '1' }
            ",
        )
        .with_tools(&[checker]);
        sandbox.write("packages/app/src/app/main.py", user_of("core"));
        check(&sandbox, &["packages"]).assert_errors(&["packages/app/src/app/main.py:2"]);
        assert_eq!(servers(&sandbox), [format!("{checker} .")]);
    }
}

#[test]
fn sibling_projects_stay_apart_and_src_layouts_resolve() {
    for checker in ["pyright", "ty"] {
        let sandbox = Sandbox::new(
            "
            //- a/pyproject.toml
            project = { name = 'app', version = '1' }
            //- a/src/app/__init__.py
            NAME: str = ''
            //- a/tests/requirements.txt
            //- b/setup.py
            //- b/app/__init__.py
            NAME: int = 0
            ",
        )
        .with_tools(&[checker]);
        sandbox.write("a/tests/test.py", user_of("app"));
        sandbox.write("b/tests/test.py", user_of("app"));
        check(&sandbox, &["a/tests/test.py", "b/tests/test.py"])
            .assert_errors(&["a/tests/test.py:2"]);
        assert_eq!(servers(&sandbox), ["a", "b"].map(|root| format!("{checker} {root}")));
    }
}

#[test]
fn a_file_in_the_home_folder_is_checked() {
    for checker in ["pyright", "ty"] {
        let sandbox = Sandbox::new("//- ../home/a.py\nv: int = 1").with_tools(&[checker]);
        let agent = sandbox.agent(Droid).in_folder(&sandbox.home);
        let file = sandbox.home.join("a.py");
        agent.edit(file.to_str().unwrap(), "1", "'one'").assert_errors(&["a.py:1"]);
    }
}
