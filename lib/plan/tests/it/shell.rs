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

#[test]
fn just_expands_a_recipe_and_those_before_it() {
    let justfile = "flags := '--strict'\nci: lint\n    mypy {{flags}} `echo app`\nlint:\n    #!/bin/bash\n    set -e\n    \
        for folder in app tools; do ruff check $folder; done\nunused:\n    pylint app\n";
    Project::with_steps(&["just ci"], &[("justfile", justfile)]).expect(
        "ci.yml:5 check: ruff check app
         ci.yml:5 check: ruff check tools
         ci.yml:5 check: mypy --strict app",
    );
}

#[test]
fn scripts_are_followed_with_their_folders_and_variables() {
    let script = "#!/bin/sh -e\r\nexport MYPYPATH=\"$PWD/stubs\"\r\ncd app\r\nmypy \"$@\"\r\n";
    let steps = ["script/lint --strict", "sh script/lint", "cd gone && ruff check ."];
    Project::with_steps(&steps, &[("script/lint", script), ("app/a.py", "")]).expect(
        "ci.yml:5 check in app: MYPYPATH=${workspace}/stubs mypy --strict
         ci.yml:6 check in app: MYPYPATH=${workspace}/stubs mypy
         ci.yml:7 Unreadable: cd gone && ruff check . (it stops early among stand-ins: line 1: cd: gone: No such file or directory)",
    );
}

#[test]
fn programs_that_ci_installs_are_stood_in_for_wherever_they_lie() {
    let steps = [
        ". .venv/bin/activate && .venv/bin/ruff check .",
        "command -v newlint >/dev/null || exit 1; echo a.py | xargs otherlint; newlint .",
        "\"$(go env GOPATH)/bin/staticcheck\" ./...",
        "/usr/local/bin/flake8 .",
        "./tools/verify.py",
    ];
    Project::with_steps(
        &steps,
        &[("tools/verify.py", "#!/usr/bin/python3\nraise SystemExit(1)\n")],
    )
    .expect(
        "ci.yml:5 check: ruff check .
         ci.yml:7 check: staticcheck ./...
         ci.yml:8 check: flake8 .
         ci.yml:6 Static: otherlint a.py (lsphook does not know this check)
         ci.yml:6 Static: newlint . (lsphook does not know this check)
         ci.yml:9 Static: python3 ./tools/verify.py (lsphook does not know this check)",
    );
}

#[test]
fn listings_get_real_answers_and_other_output_stays_unknown() {
    let steps = [
        "git ls-files -z '*.sh' | xargs -0 shellcheck",
        "go vet $(go list ./... | grep -v /skipped)",
        "ruff check $(git diff --name-only origin/main)",
    ];
    let files = [
        ("a b.sh", ""),
        ("go.mod", "module example.com/p\n\ngo 1.21\n"),
        ("p.go", "package p\n"),
        ("skipped/s.go", "package s\n"),
    ];
    Project::with_steps(&steps, &files).expect(
        "ci.yml:5 check: shellcheck a b.sh
         ci.yml:6 check: go vet example.com/p
         ci.yml:7 Unreadable: ruff check <unknown> (it has a value that only CI knows)",
    );
}

#[test]
fn listing_that_fails_is_named() {
    Project::with_steps(&["for p in $(go list ./... | grep app); do go vet $p; done"], &[("go.mod", "nonsense\n")]).expect(
        "ci.yml:5 Unreadable: for p in $(go list ./... | grep app); do go vet $p; done (it needs the output of `go list ./...`, which fails here)",
    );
}

#[test]
fn checks_that_rest_on_text_tools_are_named() {
    let steps = [
        "! grep -r TODO app",
        "test -z \"$(gofmt -l . | grep -v generated)\"",
        "./check-headers.sh",
    ];
    let script = "#!/bin/sh\nhead -1 app/a.py | grep -q Copyright\n";
    Project::with_steps(&steps, &[("app/a.py", "# Copyright\n"), ("check-headers.sh", script)])
        .expect(
            "ci.yml:5 Static: ! grep -r TODO app (it checks with the shell's own tools)
         ci.yml:6 Static: gofmt -l . (the script searches its output)
         ci.yml:7 Static: ./check-headers.sh (it checks with the shell's own tools)",
        );
}

#[test]
fn printing_a_diff_does_not_make_a_fixer_a_gate() {
    Project::with_steps(
        &["ruff format . && git diff", "git diff --quiet || git commit -am Format"],
        &[],
    )
    .expect("ci.yml:5 NoGate: ruff format . (it fixes files, and no step looks for the changes)");
}

#[test]
fn generator_runs_before_a_check_and_is_named_before_a_diff() {
    let steps = ["go generate ./...", "git diff --exit-code", "go vet ./...", "protoc a.proto"];
    Project::with_steps(&steps, &[]).expect(
        "ci.yml:5 build: go generate ./...
         ci.yml:7 check: go vet ./...
         ci.yml:5 Static: go generate ./... (CI fails if it changes a file)",
    );
}

#[test]
fn own_script_before_a_diff_is_named_whatever_its_name() {
    let steps = ["pip install .", "redis-server &", "python sync-deps.py", "git diff --exit-code"];
    Project::with_steps(&steps, &[("sync-deps.py", "")])
        .expect("ci.yml:7 Static: python sync-deps.py (CI fails if it changes a file)");
}

#[test]
fn nothing_really_runs_and_the_project_is_untouched() {
    let steps = [
        "rm -r app; /bin/rm kept; echo changed > kept; sed -i d app/a.py; mkdir made; pytest; curl example.invalid",
    ];
    let project = Project::with_steps(&steps, &[("app/a.py", "a = 1\n"), ("kept", "kept\n")]);
    project.expect("ci.yml:5 Test: pytest (it runs tests)");
    assert_eq!(project.run("git diff --stat; git ls-files -o --directory"), "");
}

#[cfg(target_os = "linux")]
#[test]
fn script_cannot_write_outside_the_copy() {
    let project = Project::new(&[("kept", "kept\n")]);
    // With `/.` before it, the path is not taken for one of the script's own in `/tmp`.
    let step = format!("echo changed > /.{}/kept || ruff check .", project.top.display());
    project.write(
        crate::WORKFLOW,
        &format!("on: push\njobs:\n  ci:\n    steps:\n      - run: {step}\n"),
    );
    project.expect("ci.yml:5 check: ruff check .");
    assert_eq!(project.run("cat kept"), "kept\n");
}

#[test]
fn endless_steps_are_named_and_later_ones_are_still_found() {
    let steps = [
        "until curl localhost | grep -q up; do sleep 1; done; mypy",
        "npm run again",
        "ruff check .",
    ];
    Project::with_steps(&steps, &[("package.json", r#"{"scripts": {"again": "npm run again"}}"#)]).expect(
        "ci.yml:7 check: ruff check .
         ci.yml:5 Unreadable: until curl localhost | grep -q up; do sleep 1; done; mypy (it stops early among stand-ins)
         ci.yml:6 Unreadable: npm run again (it is more than 24 calls deep)",
    );
}

#[test]
fn linter_that_fixes_still_fails_for_the_rest() {
    let steps = ["eslint --fix .", "prettier --write --list-different .", "npm run lint"];
    let package = r#"{"scripts": {"lint": "! ts-prune | grep -v used"}}"#;
    Project::with_steps(&steps, &[("package.json", package)]).expect(
        "ci.yml:5 Static: eslint --fix . (it fixes what it can, and fails for the rest)
         ci.yml:6 NoGate: prettier --write --list-different . (it fixes files, and no step looks for the changes)
         ci.yml:7 Static: ts-prune (lsphook does not know this check)",
    );
}

#[test]
fn formatter_needs_no_build_and_setting_up_is_no_check() {
    let steps = [
        "sudo newctl enable kvm",
        "${{ needs.all.outputs.verdict }}",
        "tsup",
        "prettier --check .",
    ];
    Project::with_steps(&steps, &[]).expect("ci.yml:8 check: prettier --check .");
}

#[test]
fn script_may_keep_output_in_tmp() {
    Project::with_steps(&["gofmt -l . >/tmp/unformatted; test ! -s /tmp/unformatted"], &[])
        .expect("ci.yml:5 check: gofmt -l . [Output]");
}

#[test]
fn comparisons_with_a_saved_copy_and_between_own_files() {
    let steps = [
        "cp go.mod before; go mod tidy || true; diff before go.mod",
        "diff README.md app/README.md",
    ];
    Project::with_steps(&steps, &[("go.mod", ""), ("README.md", ""), ("app/README.md", "")])
        .expect(
            "ci.yml:5 check: go mod tidy [Changes]
         ci.yml:6 Static: diff README.md app/README.md (lsphook does not know this check)",
        );
}
