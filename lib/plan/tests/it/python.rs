//! Python's launchers and task runners.

use crate::Project;

#[test]
fn launchers_are_taken_off() {
    let steps = [
        "uv run --frozen --group lint ruff check .",
        "uvx --from 'black[jupyter]' black@24 --check .",
        "uv run --directory app -m mypy .",
        "poetry run python -Im flake8",
        "pipx run isort==6 --check .",
        "python3.12 -m pytest && python -m pip install . && python -c 'import app'",
        "python -m tools.verify",
    ];
    Project::with_steps(&steps, &[("app/a.py", "")]).expect(
        "ci.yml:5 check: ruff check .
         ci.yml:6 check: black --check .
         ci.yml:7 check in app: mypy .
         ci.yml:8 check: flake8
         ci.yml:9 check: isort --check .
         ci.yml:10 Test: pytest (it runs tests)
         ci.yml:11 Static: python -m tools.verify (lsphook does not know this check)",
    );
}

const TOX_INI: &str = "\
[tox]
env_list = py3{12,13}-types, lint
[base]
paths = app tools
[testenv]
skip_install = true
commands =
    py312: mypy --python-version 3.12 {posargs:app}
    !py312-types: mypy \\
        {env:FLAGS:--strict} {toxinidir}/app
[testenv:{lint,style}]
commands =
    ruff check {[base]paths}  # Both.
    style: black --check {posargs}
";
const TOX_TOML: &str = r#"
env_list = ["types", "lint"]
[env_run_base]
skip_install = true
commands = [["mypy", { replace = "posargs", default = ["app", "tools"], extend = true }]]
[env.lint]
commands = [["ruff", "check", "{tox_root}"], { replace = "ref", of = ["env_run_base", "commands"], extend = true }]
"#;

#[test]
fn commands_are_those_that_tox_itself_shows() {
    let cases = [
        ("tox.ini", TOX_INI, ""),
        ("tox.ini", TOX_INI, "-e style,py312-types -- a.py"),
        ("tox.toml", TOX_TOML, "-e lint"),
    ];
    for (name, config, arguments) in cases {
        let project = Project::with_steps(&[&format!("tox run {arguments}")], &[(name, config)]);
        let selection =
            if arguments.is_empty() { "-e py312-types,py313-types,lint" } else { arguments };
        let shown = project.run(&format!("tox config --colored no -k commands {selection}"));
        let shown = shown.replace(&*project.top.to_string_lossy(), "${workspace}");
        let lines = shown.lines().map(|line| line.trim_start_matches("commands =").trim());
        let real: Vec<_> =
            lines.filter(|line| !line.is_empty() && !line.starts_with('[')).collect();
        let found: Vec<_> =
            project.plan().commands.iter().map(|command| command.words.join(" ")).collect();
        assert!(real.len() >= 2);
        assert_eq!(found, real, "{name} {arguments}");
    }
}

#[test]
fn tox_environment_is_used_once_it_is_made() {
    let config = "[testenv:types]\nskip_install = true\nchangedir = app\nsetenv = A = b\ncommands =\n  mypy .\n  - pylint .\n";
    let project = Project::with_steps(&["tox -e types"], &[("tox.ini", config), ("app/a.py", "")]);
    let advice = "ci.yml:5 NoGate: cd app && pylint . (tox ignores its status)";
    project.expect(&format!(
        "ci.yml:5 check in app: A=b mypy . [needs tox run -e types --notest]\n{advice}"
    ));
    let before = project.plan();
    // Where `CI` is set, tox lists the packages with pip, which this environment lacks.
    project.run("VIRTUALENV_NO_SEED=1 tox run -e types --notest --no-list-dependencies");
    assert!(!before.inputs.is_current(&project.top));
    project.expect(&format!("ci.yml:5 check in app: A=b mypy . [own environment]\n{advice}"));
}

const NOXFILE: &str = r#"
import nox

nox.options.sessions = ["types", "tests"]


@nox.session
@nox.parametrize("platform", ["linux", "win32"])
def types(session, platform):
    session.run("mypy", "--platform", platform, *session.posargs)


@nox.session
def tests(session):
    session.run("pytest")


@nox.session(name="style")
def other(session):
    with session.chdir("app"):
        session.run("ruff", "check", env={"A": "b"})
    session.run("pylint", "app", success_codes=[0, 1])
"#;

#[test]
fn nox_sessions_run_as_under_nox_itself() {
    let echo = "#!/bin/sh\necho \"${0##*/}\" \"$@\"\n";
    let files = [
        ("noxfile.py", NOXFILE),
        ("app/a.py", ""),
        ("fake/mypy", echo),
        ("fake/pytest", "#!/bin/sh\n"),
    ];
    let project = Project::with_steps(&["nox -- app"], &files);
    let real = project.run("PATH=$PWD/fake:$PATH nox --no-venv -- app");
    let found: String =
        project.plan().commands.iter().map(|command| command.words.join(" ") + "\n").collect();
    assert_eq!(real, "mypy --platform linux app\nmypy --platform win32 app\n");
    assert_eq!(found, real);

    Project::with_steps(&["pipx run nox -s style", "nox -s gone"], &files).expect(
        "ci.yml:5 check in app: A=b ruff check [needs nox -s style --install-only]
         ci.yml:5 NoGate: pylint app (the script passes even if it fails)
         ci.yml:6 Unreadable: nox -s gone (it names no session of the noxfile)",
    );
}

#[test]
fn invoke_tasks() {
    let tasks = "from invoke import task\nimport not_installed\n\n@task\ndef style(c):\n    c.run('ruff check . && flake8')\n\n\
        @task(pre=[style])\ndef type_check(c):\n    c.run('mypy app')\n    c.run('pylint app', warn=True)\n";
    Project::with_steps(&["invoke type-check"], &[("tasks.py", tasks)]).expect(
        "ci.yml:5 check: ruff check .
         ci.yml:5 check: flake8
         ci.yml:5 check: mypy app
         ci.yml:5 NoGate: pylint app (the script passes even if it fails)",
    );
}

#[test]
fn hatch_scripts() {
    let project = r#"
[project]
name = "p"
[tool.hatch.envs.default.scripts]
types = "mypy {args:app}"
[tool.hatch.envs.lint]
env-vars = { A = "b" }
scripts = { all = ["ruff check .", "types --strict", "- pylint app"] }
"#;
    Project::with_steps(&["hatch run types", "hatch run lint:all"], &[("pyproject.toml", project)])
        .expect(
            "ci.yml:5 check: mypy app [needs hatch env create default]
         ci.yml:6 check: A=b ruff check . [needs hatch env create lint]
         ci.yml:6 check: A=b mypy --strict [needs hatch env create lint]
         ci.yml:6 NoGate: pylint app (Hatch ignores its status)",
        );
}
