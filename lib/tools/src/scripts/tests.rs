use std::fs;
use std::sync::Arc;

use super::*;
use lsphook_workspace::config::{Environment, Loader};

/// Each run of `tool` that one script makes, as `folder: arguments`. A `?` marks an uncertain one.
fn runs(tool: &str, name: &str, text: &str) -> Vec<String> {
    runs_among(tool, &[(name, text)])
}

fn runs_among(tool: &str, files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let root = AbsPath::new(folder.path()).unwrap();
    for inner in [".github/workflows", "scripts", "api/app"] {
        fs::create_dir_all(root.join(inner)).unwrap();
    }
    for (name, text) in files {
        fs::write(root.join(name), text).unwrap();
    }
    let config = Loader::new(&root, None, &lsphook_languages::BUILT_IN).config().clone();
    let environment = Arc::new(Environment::from_iter([]));
    let survey = Survey::new(config, root.clone(), root.join("scratch"), environment);
    let shown = |run: Invocation| {
        let (folder, doubt) =
            (run.folder.relative_to(&root), if run.is_certain { "" } else { "?" });
        format!("{}:{doubt} {}", folder.display(), run.arguments.join(" ")).trim().to_owned()
    };
    let mut runs = Vec::from_iter(invocations(&survey, &root, tool).into_iter().map(shown));
    runs.sort();
    runs
}

fn workflow(tool: &str, job: &str) -> Vec<String> {
    runs(tool, ".github/workflows/ci.yml", &format!("on: push\njobs:\n  mypy:\n{job}"))
}

#[test]
fn a_shell_script_has_variables_continued_lines_and_a_folder() {
    let text = r#"
        cd "$(dirname "$0")/.."
        export FILES="app tests"
        # mypy --no
        ${PREFIX}mypy \
            $FILES && ruff check .
        (cd scripts && mypy a)
        python -m mypy b
        cd api || exit 1
        mypy c
        mypy --strict || true
        mypy --version
        pip install mypy
    "#;
    let expected = [".: app tests", ".: b", "api: c", "scripts: a"];
    assert_eq!(runs("mypy", "scripts/lint.sh", text), expected);
}

#[test]
fn only_the_commands_that_lead_to_an_excuse_may_fail() {
    let text = "
        mypy a; rm x || true
        mypy no && mypy nor ||: ; mypy b
        mypy no || true && mypy c
        (mypy no; mypy nor) || true
        { mypy no; } || exit 0
        mypy d || true_story
        cd api || true
        mypy e
    ";
    assert_eq!(runs("mypy", "scripts/lint.sh", text), [".: a", ".: b", ".: c", ".: d", "api: e"]);
}

#[test]
fn a_subshells_folder_ends_with_it() {
    let text = "(\n cd api\n mypy a\n (cd app; mypy b); mypy c\n)\nmypy d";
    let expected = [".: d", "api/app: b", "api: a", "api: c"];
    assert_eq!(runs("mypy", "scripts/lint.sh", text), expected);
}

#[test]
fn a_loop_is_read_once_for_each_value() {
    let text = r#"
        VERSIONS="1 2"
        flags=(
            --strict  # for it in all; do
            "-v -x"
        )
        for version in $VERSIONS
        do
            for flag in "${flags[@]}"; do mypy $version $flag; done
            while false; do echo done; done
            mypy "last of ${version}"
        done
        mypy $version
    "#;
    let passes = ["1 --strict", "1 -v -x", "2 --strict", "2 -v -x", "last of 1", "last of 2"];
    let expected = Vec::from_iter(["$version"].iter().chain(&passes).map(|it| format!(".: {it}")));
    assert_eq!(runs("mypy", "scripts/lint.sh", text), expected);
}

#[test]
fn a_loop_goes_through_the_folders_of_a_glob_and_leaves_one_of_files_whole() {
    let text = "lint:\n\t@for it in */; do \\\n\t(cd $$it && mypy a) || exit 1; \\\n\tdone; mypy b";
    assert_eq!(runs("mypy", "Makefile", text), [".: b", "api: a", "scripts: a"]);
    let text = "for it in api/*.py; do mypy $it; done";
    assert_eq!(runs("mypy", "scripts/lint.sh", text), [".: api/*.py"]);
}

#[test]
fn a_loop_whose_values_are_unknown_or_too_many_is_read_once() {
    for list in ["$(ls)", "a $OTHERS", "`ls`", &"a ".repeat(33)] {
        let text = format!("for it in {list}; do mypy $it; done");
        assert_eq!(runs("mypy", "scripts/lint.sh", &text), [".: $it"], "{list}");
    }
    let text = format!("{}mypy\n{}", "for it in a b; do\n".repeat(999), "done\n".repeat(999));
    assert_eq!(runs("mypy", "scripts/lint.sh", &text).len(), 32);
}

#[test]
fn a_function_is_read_where_it_stands_and_with_the_arguments_of_each_call() {
    let text = r#"
        types() { mypy $1 "$2"; }
        function all {
            local first="$1"
            test -d . || { echo lost; exit 1; }
            types $first
            for it in "$@"; do
                types $it z
            done
        }
        types a "b c"
        types no || true
        all d e
    "#;
    let expected = [".: $1 $2", ".: $it z", ".: a b c", ".: d $2", ".: d z", ".: e z", ".:? $1 $2"];
    assert_eq!(runs("mypy", "scripts/lint.sh", text), expected);
}

#[test]
fn a_function_that_keeps_calling_itself_does_not_stop_the_reading() {
    let text = format!("again() {{\n{}}}\nmypy b", "again $1\n".repeat(99));
    assert_eq!(runs("mypy", "scripts/lint.sh", &text), [".: b"]);
}

#[test]
fn a_script_that_another_calls_is_read_once_and_starts_in_its_callers_folder() {
    let files = [
        ("Makefile", "lint:\n\tcd api && CI=1 bash -e lint.sh\n\tshellcheck unused.sh"),
        ("api/lint.sh", "mypy a\n./app/more.sh\n./lint.sh"),
        ("api/app/more.sh", "mypy b"),
        ("unused.sh", "mypy no"),
    ];
    assert_eq!(runs_among("mypy", &files), ["api: a", "api: b"]);
}

#[test]
fn a_quoted_word_does_not_end_its_command() {
    let text = r#"mypy --exclude '(a|b);' --strict | tee log; mypy "c&\"" d\;e"#;
    assert_eq!(runs("mypy", "Makefile", text), [".: --exclude (a|b); --strict", ".: c&\" d;e"]);
}

#[test]
fn a_shells_variable_is_no_place_for_a_task_runners_arguments() {
    let script = "args=--strict\nmypy ${args} a";
    assert_eq!(runs("mypy", "scripts/lint.sh", script), [".: --strict a"]);
    let task = format!("[tool.poe.tasks]\ntypes.shell = '''{script}'''");
    assert_eq!(runs("mypy", "pyproject.toml", &task), [".: --strict a"]);
}

#[test]
fn a_variable_that_keeps_doubling_does_not_stop_the_reading() {
    let text = format!("A=a\n{}mypy b", "A=$A$A\n".repeat(64));
    assert_eq!(runs("mypy", "scripts/lint.sh", &text), [".: b"]);
}

#[test]
fn each_line_of_a_recipe_starts_at_the_top() {
    let text =
        "MYPY := mypy\nlint:\n\t@cd api && $(MYPY) app\n\tuv run --frozen mypy\n\ttox -e mypy";
    assert_eq!(runs("mypy", "Makefile", text), [".:", ".:?", ".:?", "api: app"]);
}

#[test]
fn a_step_has_its_jobs_folder_and_variables() {
    let job = "
    defaults: { run: { working-directory: api } }
    env: { FLAGS: --strict }
    steps:
      - name: Run mypy
        run: >
          mypy $FLAGS
          app
      - run: mypy ${{ env.FLAGS }} b
        working-directory: scripts
      - run: mypy advice
        continue-on-error: true
      - { id: types, run: mypy c, continue-on-error: true }
    ";
    assert_eq!(workflow("mypy", job), ["api: --strict app", "api: c", "scripts: --strict b"]);
}

#[test]
fn a_matrix_gives_a_run_for_each_combination_that_may_not_fail() {
    let job = "
    continue-on-error: ${{ matrix.is_trial }}
    strategy:
      matrix:
        os: [a, b]
        set: [{ name: one }, { name: two }, { name: three }]
        exclude: [{ os: b, set: { name: two } }]
        include:
          - { set: { name: three }, is_trial: true }
          - { os: c, set: { name: four } }
    steps:
      - run: cargo test ${{ matrix.os }} ${{matrix.set.name}}
    ";
    assert_eq!(workflow("cargo test", job), [".: a one", ".: a two", ".: b one", ".: c four"]);
}

#[test]
fn an_action_stands_for_its_command() {
    let job = "
    steps:
      - uses: astral-sh/ruff-action@v3
      - uses: astral-sh/ruff-action@v3
        with: { args: format --check }
      - uses: astral-sh/ruff-action@v3
        with: { args: check --select I, src: api }
    ";
    assert_eq!(workflow("ruff check", job), [".:", ".: --select I api"]);
}

#[test]
fn the_lines_of_a_gitlab_job_share_a_shell() {
    let text = "lint:\n  script:\n    - cd api\n    - mypy app\n";
    assert_eq!(runs("mypy", ".gitlab-ci.yml", text), ["api: app"]);
    // One that is no plain YAML is still read by its words.
    assert_eq!(runs("mypy", ".gitlab-ci.yml", "lint: [\n  - mypy app"), [".: app"]);
}

#[test]
fn task_runners_keep_their_commands_in_pyproject() {
    let text = r#"
        dependency-groups.lint = ["mypy"]
        [tool.hatch.envs.lint.scripts]
        mypy = "mypy {args:a}"
        all = ["mypy", "mypy b"]
        [tool.poe.tasks]
        types = { cmd = "mypy c", help = "Runs mypy on it", cwd = "api" }
        [tool.tox.env.types]
        deps = ["mypy"]
        commands = [["mypy", { replace = "posargs", default = ["d"], extend = true }]]
    "#;
    assert_eq!(runs("mypy", "pyproject.toml", text), [".: a", ".: b", ".: d", "api: c"]);
}

#[test]
fn only_the_commands_of_tox_and_nox_are_runs() {
    let tox = "[testenv]\ndeps =\n  mypy\ncommands =\n  py3-types: mypy {posargs:a}\n\n  - mypy b\n  \
               mypy {posargs:{toxinidir}{/}c}\nextras =\n  mypy\n[testenv:d]\ncommands = mypy d";
    for tox in [tox.to_owned(), tox.replace('\n', "\r\n")] {
        assert_eq!(runs("mypy", "tox.ini", &tox), [".: ./c", ".: a", ".: d"]);
    }
    let nox =
        "session.install('mypy')\nsession.run(\n 'mypy', # Types, all\n '-p', name(),\n \"a\",\n)";
    assert_eq!(runs("mypy", "noxfile.py", nox), [".: -p $_ a"]);
}

#[test]
fn a_hook_has_its_own_arguments_or_else_its_makers() {
    let text = "
repos:
  - hooks:
      - id: mypy
      - { id: mypy, args: [--strict, --fix] }
      - { id: mypy, args: [--by-hand], stages: [manual] }
      - { id: types, entry: uv run mypy, args: [a] }
    ";
    let expected = [".: --ignore-missing-imports --scripts-are-modules", ".: --strict", ".: a"];
    assert_eq!(runs("mypy", ".pre-commit-config.yaml", text), expected);
}

fn invocation(folder: &AbsPath, arguments: &str) -> Invocation {
    Invocation {
        lead: Vec::new(),
        script: folder.join("Makefile"),
        folder: folder.clone(),
        arguments: arguments.split(' ').map(String::from).collect(),
        selection: None,
        is_certain: true,
    }
}

#[test]
fn flags_are_taken_in_any_spelling_and_keep_their_order() {
    let arguments = "--allow=a -Db --all false -A c --allowed -D $D -D=e";
    let run = invocation(&AbsPath::new("/").unwrap(), arguments);
    let patterns = ["-A=", "-D=", "--all", "--allow="].map(String::from);
    assert_eq!(run.flags(&patterns).join(" "), "--allow a -D b --all false -A c -D e");
}

#[test]
fn a_glob_leaves_out_none_of_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let root = AbsPath::new(folder.path()).unwrap();
    fs::create_dir(root.join("src")).unwrap();
    ["a.ts", "b.js"].iter().for_each(|name| fs::write(root.join(name), "").unwrap());
    let paths = invocation(&root, "src/**/*.{ts,js} *.ts $MORE gone").paths(&[]);
    assert_eq!(paths, [root.join("src"), root.join("a.ts")]);
}
