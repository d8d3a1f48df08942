//! GitHub Actions.

use crate::{Project, WORKFLOW};

#[test]
fn only_what_gates_a_change_counts() {
    let job = |script: &str| format!("jobs:\n  a:\n    steps:\n      - run: {script}\n");
    let ci = "\
on: [pull_request]
jobs:
  lint:
    if: github.event_name == 'pull_request' && !github.event.pull_request.draft
    steps:
      - run: ruff check .
        if: steps.cache.outputs.cache-hit != 'true'
      - run: pylint app
        continue-on-error: true
      - run: flake8
        if: failure()
  labelled:
    if: contains(github.event.pull_request.labels.*.name, 'strict')
    steps:
      - run: mypy --strict
  after:
    needs: labelled
    steps:
      - run: pyright
";
    Project::new(&[
        (WORKFLOW, ci),
        (".github/workflows/tags.yml", &format!("on: {{push: {{tags: ['v*']}}}}\n{}", job("tsc"))),
        (".github/workflows/weekly.yml", &format!("on: [schedule, workflow_dispatch]\n{}", job("xo"))),
    ])
    .expect(
        "ci.yml:6 check: ruff check .
         ci.yml:8 NoGate: pylint app (CI allows it to fail)
         ci.yml:13 NoGate: job labelled (its condition is false for a push or a pull request)
         ci.yml:17 NoGate: job after (its condition is false for a push or a pull request)
         tags.yml:1 NoGate: .github/workflows/tags.yml (it does not run for a push to a branch or for a pull request)
         weekly.yml:1 NoGate: .github/workflows/weekly.yml (it does not run for a push to a branch or for a pull request)",
    );
}

#[test]
fn matrix_gives_each_command_once() {
    let ci = "\
on: push
jobs:
  ci:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [ubuntu-latest, windows-latest]
        python: ${{ fromJSON('[3.9, ''3.10'', 3.11]') }}
        exclude: [{python: '3.11'}]
        include: [{python: '3.10', strict: true}]
    steps:
      - run: mypy --python-version ${{ matrix.python }} ${{ matrix.strict && '--strict' || '' }}
      - run: ruff check .
      - run: go vet ./...
      - run: cargo clippy
        if: runner.os == 'Windows'
";
    Project::new(&[(WORKFLOW, ci)]).expect(
        "ci.yml:12 check: mypy --python-version 3.9
         ci.yml:13 check: ruff check .
         ci.yml:14 check: go vet ./...
         ci.yml:12 check: mypy --python-version 3.10 --strict
         ci.yml:14 check: GOOS=windows go vet ./...
         ci.yml:15 Static: cargo clippy (CI runs it only on Windows)",
    );
}

#[test]
fn unknown_program_that_is_given_a_secret_is_no_static_step() {
    let ci = r#"on: push
jobs:
  ci:
    steps:
      - run: tx push --source && ruff check
        env: {TX_TOKEN: "${{ secrets.TX_TOKEN }}"}
      - run: zizmor .
        env: {GH_TOKEN: "${{ secrets.GITHUB_TOKEN }}"}
"#;
    Project::new(&[(WORKFLOW, ci)]).expect(
        "ci.yml:5 check: ruff check
         ci.yml:7 Static: zizmor . (lsphook does not know this check)",
    );
}

#[test]
fn steps_inherit_variables_folders_and_outputs() {
    let ci = r#"on: push
env: {A: top, TOKEN: "${{ secrets.TOKEN }}"}
defaults: {run: {working-directory: app}}
jobs:
  ci:
    env: {A: job}
    steps:
      - id: pick
        run: |
          echo B=exported >> "$GITHUB_ENV"
          echo flags=--strict >> "$GITHUB_OUTPUT"
      - run: |
          echo checking
          mypy ${{ steps.pick.outputs.flags }} | tee log
        shell: bash
      - run: ruff check ${{ github.workspace }}/app
        working-directory: .
      - run: pylint ${{ vars.PATHS }}
"#;
    Project::new(&[(WORKFLOW, &format!("\u{feff}{}", ci.replace('\n', "\r\n"))), ("app/a.py", "")])
        .expect(
            "ci.yml:14 check in app: A=job B=exported mypy --strict
         ci.yml:16 check: A=job B=exported ruff check ${workspace}/app
         ci.yml:18 Unreadable: cd app && pylint <unknown> (it has a value that only CI knows)",
        );
}

#[test]
fn own_actions_and_workflows_are_followed() {
    let ci = "\
on: push
jobs:
  own:
    uses: ./.github/workflows/shared.yml
    with: {folder: app}
  foreign:
    uses: some/where/.github/workflows/node.yml@v1
";
    let shared = "\
on: {workflow_call: {inputs: {folder: {type: string}, slow: {type: boolean, default: false}}}}
jobs:
  a:
    steps:
      - uses: ./.github/actions/types
        with: {path: '${{ inputs.folder }}'}
      - run: pylint app
        if: inputs.slow
";
    let action = "\
inputs: {path: {}, flags: {default: --strict}}
runs:
  using: composite
  steps:
    - {run: 'mypy ${{ inputs.flags }} ${{ inputs.path }}', shell: bash}
";
    Project::new(&[(WORKFLOW, ci), (".github/workflows/shared.yml", shared), (".github/actions/types/action.yml", action)]).expect(
        "action.yml:5 check: mypy --strict app
         ci.yml:7 Unreadable: some/where/.github/workflows/node.yml@v1 (the workflow is in another repository)",
    );
}

#[test]
fn usual_actions_give_their_commands_and_others_are_named() {
    let ci = "\
on: push
jobs:
  python:
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
      - uses: astral-sh/ruff-action@v3
        with: {args: format --check, src: app}
      - uses: psf/black@stable
      - uses: golangci/golangci-lint-action@v8
        with: {working-directory: app, args: --timeout 5m}
      - uses: ludeeus/action-shellcheck@master
        with: {ignore_paths: vendor, severity: error}
      - uses: someone/prose-police@v1
      - uses: codecov/codecov-action@v5
  stable:
    steps:
      - uses: actions-rust-lang/setup-rust-toolchain@v1
      - uses: actions-rs/cargo@v1
        with: {command: clippy, args: --all-targets}
  nightly:
    steps:
      - uses: dtolnay/rust-toolchain@nightly
      - run: cargo fmt --check
";
    Project::new(&[(WORKFLOW, ci), ("app/a.sh", ""), ("vendor/b.sh", "")]).expect(
        "ci.yml:7 check: ruff format --check app
         ci.yml:9 check: black --check --diff .
         ci.yml:10 check in app: golangci-lint run --timeout 5m
         ci.yml:12 check: shellcheck -S error ./app/a.sh
         ci.yml:19 check: RUSTFLAGS=-D warnings cargo clippy --all-targets
         ci.yml:24 check: RUSTUP_TOOLCHAIN=nightly cargo fmt --check
         ci.yml:14 Static: someone/prose-police (lsphook does not know this action)",
    );
}

#[test]
fn checkout_in_a_folder_is_still_the_top() {
    let ci = "\
on: push
jobs:
  own:
    steps:
      - {uses: actions/checkout@v5, with: {path: here}}
      - {run: mypy, working-directory: here/app}
      - run: cd here && ruff check .
  nested:
    steps:
      - {uses: actions/checkout@v5, with: {path: '${{ github.workspace }}/src/${{ github.repository }}'}}
      - {run: go vet ./..., working-directory: 'src/${{ github.repository }}'}
  downstream:
    steps:
      - {uses: actions/checkout@v5, with: {repository: some/user}}
      - run: cargo check
";
    Project::new(&[(WORKFLOW, ci), ("app/a.py", "")]).expect(
        "ci.yml:6 check in app: mypy
         ci.yml:7 check: ruff check .
         ci.yml:11 check: go vet ./...",
    );
}

#[test]
fn file_that_does_not_parse_is_named() {
    let plan = Project::new(&[
        (WORKFLOW, "on: push\njobs: [\n"),
        (".pre-commit-config.yaml", "repos:\n\t- repo: local\n"),
    ])
    .plan();
    let named: Vec<_> = plan.skipped.iter().map(|step| (&*step.step, step.kind)).collect();
    let unreadable = lsphook_plan::SkipKind::Unreadable;
    assert_eq!(named, [(WORKFLOW, unreadable), (".pre-commit-config.yaml", unreadable)]);
    assert_eq!(plan.skipped[1].source.line, 2);
}

#[test]
fn of_two_jobs_with_one_check_the_one_that_builds_less_counts() {
    let ci = "\
on: push
jobs:
  built:
    steps:
      - run: rollup -c
      - run: tsc --noEmit
  plain:
    steps:
      - run: tsc --noEmit
";
    Project::new(&[(WORKFLOW, ci)]).expect("ci.yml:9 check: tsc --noEmit");
}
