//! Tables of tasks, and projects that have no CI.

use lsphook_plan::Start;

use crate::{Project, WORKFLOW};

#[test]
fn tables_of_pdm_poe_pixi_and_mise() {
    let project = r#"
[tool.pdm.scripts]
types = { cmd = ["mypy", "{args:app}"], env = { A = "b" } }
all = { composite = ["types tools", "flake8"] }
[tool.poe.tasks]
style = "black --check ."
ci = ["style", { cmd = "isort --check ." }]
[tool.pixi.feature.lint.tasks]
first = "ruff check ."
lint = { cmd = "pylint .", cwd = "app", depends-on = ["first"] }
"#;
    let mise = "[tasks]\n'lint:sh' = 'shellcheck a.sh'\nci = { depends = ['lint:*'], run = ['typos', 'actionlint'] }\n";
    let steps =
        ["pdm run all", "uv run poe ci", "pixi run -e lint lint", "mise run ci", "pdm run pyright"];
    Project::with_steps(
        &steps,
        &[("pyproject.toml", project), ("mise.toml", mise), ("app/a.py", "")],
    )
    .expect(
        "ci.yml:5 check: A=b mypy tools
         ci.yml:5 check: flake8
         ci.yml:6 check: black --check .
         ci.yml:6 check: isort --check .
         ci.yml:7 check: ruff check .
         ci.yml:7 check in app: pylint .
         ci.yml:8 check: shellcheck a.sh
         ci.yml:8 check: typos
         ci.yml:8 check: actionlint
         ci.yml:9 check: pyright",
    );
}

#[test]
fn taskfile() {
    let taskfile = "\
includes: {web: {taskfile: web, dir: web}}
vars: {PACKAGES: {sh: echo ./...}}
tasks:
  ci:
    deps: [web:types]
    cmds:
      - go vet {{.PACKAGES}}
      - {task: lint, vars: {FLAGS: --fast}}
  lint: golangci-lint run {{.FLAGS}} {{.CLI_ARGS}}
";
    let files = [("Taskfile.yml", taskfile), ("web/Taskfile.yml", "tasks: {types: [tsc]}\n")];
    Project::with_steps(&["task ci -- -v"], &files).expect(
        "ci.yml:5 check in web: tsc
         ci.yml:5 check: go vet ./...
         ci.yml:5 check: golangci-lint run --fast -v",
    );
}

#[test]
fn without_ci_the_usual_names_count() {
    let package = "{\"workspaces\": [\"web\"], \"scripts\": {\n\"lint\": \"eslint --fix .\",\n\"strict\": \"xo\"}}";
    let project = Project::new(&[
        (WORKFLOW, "on: push\njobs: {label: {steps: [{uses: actions/labeler@v5}]}}\n"),
        ("package.json", package),
        (
            "web/package.json",
            r#"{"scripts": {"typecheck": "npm run generate && tsc", "generate": "node texts.js"}}"#,
        ),
        ("Makefile", "FLAGS := --strict\ntypes:\n\tmypy $(FLAGS)\nambitious:\n\tpylint app\n"),
        ("tox.ini", "[testenv:lint]\ncommands = flake8\n"),
    ]);
    assert_eq!(project.plan().start, Start::Tasks);
    project.expect(
        "package.json:2 check: eslint --fix . [Changes]
         Makefile:2 check: mypy --strict
         package.json:1 build in web: node texts.js
         package.json:1 check in web: tsc
         tox.ini:1 check: flake8 [needs tox run -e lint --notest]",
    );
}

#[test]
fn with_ci_they_do_not() {
    let project = Project::with_steps(&["pytest"], &[("Makefile", "lint:\n\tpylint app\n")]);
    assert_eq!(project.plan().start, Start::Ci);
    project.expect("ci.yml:5 Test: pytest (it runs tests)");
    assert_eq!(Project::new(&[("a.py", "")]).plan().start, Start::Configuration);
}
