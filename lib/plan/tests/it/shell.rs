//! Scripts, make and just on the stage.

use crate::Project;

#[test]
fn make_expands_its_variables_and_only_the_target_that_ci_makes() {
    let makefile = "FLAGS = --pretty\nFLAGS += --strict\ntypes: style\n\tmypy $(FLAGS) $(wildcard app/*.py)\n\
        style:\n\t-ruff check .\nambitious:\n\tpylint app\n";
    Project::with_steps(&["make types"], &[("Makefile", makefile), ("app/a.py", "")]).expect(
        "ci.yml:5 check: mypy --pretty --strict app/a.py
         ci.yml:5 NoGate: ruff check . (the script passes even if it fails)",
    );
}

#[test]
fn second_pass_shows_how_a_command_fails_its_step() {
    let steps = [
        "mypy app; mypy --strict app || echo advice",
        "test -z \"$(gofmt -l .)\"",
        "pylint app | tee log",
        "go mod tidy",
        "git diff --exit-code",
        "prettier --write .",
    ];
    Project::with_steps(&steps, &[]).expect(
        "ci.yml:5 check: mypy app
         ci.yml:6 check: gofmt -l . [Output]
         ci.yml:8 check: go mod tidy [Changes]
         ci.yml:5 NoGate: mypy --strict app (the script passes even if it fails)
         ci.yml:7 NoGate: pylint app (the script passes even if it fails)
         ci.yml:10 NoGate: prettier --write . (it fixes files, and no step looks for the changes)",
    );
}
