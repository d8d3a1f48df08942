//! CI services other than GitHub's.

use crate::Project;

#[test]
fn gitlab_includes_extends_and_refers() {
    let pipeline = "\
spec: {inputs: {level: {default: --strict}}}
---
include: [{local: /ci/*.yml}, {project: some/where, file: lint.yml}]
variables: {PATHS: app}
.setup: {script: [cd app]}
types:
  extends: .python
  variables: {FLAGS: '$[[ inputs.level ]]'}
  script:
    - !reference [.setup, script]
    - ruff check . && ruff format --check .
    - mypy $FLAGS
";
    let included = "\
.python: {variables: {FLAGS: --pretty, MYPYPATH: $CI_PROJECT_DIR/stubs}}
advice: {script: [pylint $PATHS], allow_failure: true}
nightly: {script: [pyright], rules: [{if: $CI_PIPELINE_SOURCE == \"schedule\"}]}
tagged: {script: [flake8], only: [tags]}
merge:
  script: [black --check $PATHS]
  rules: [{if: $CI_COMMIT_TAG, when: never}, {if: $CI_PIPELINE_SOURCE =~ /^merge/ && $CI_MERGE_REQUEST_IID}]
";
    Project::new(&[(".gitlab-ci.yml", pipeline), ("ci/more.yml", included), ("app/a.py", "")]).expect(
        ".gitlab-ci.yml:11 check in app: FLAGS=--strict MYPYPATH=${workspace}/stubs PATHS=app ruff check .
         .gitlab-ci.yml:11 check in app: FLAGS=--strict MYPYPATH=${workspace}/stubs PATHS=app ruff format --check .
         .gitlab-ci.yml:12 check in app: FLAGS=--strict MYPYPATH=${workspace}/stubs PATHS=app mypy --strict
         more.yml:6 check: PATHS=app black --check app
         .gitlab-ci.yml:3 Unreadable: some/where (the file that it includes is not in the project)
         more.yml:2 NoGate: pylint app (CI allows it to fail)
         more.yml:3 NoGate: job nightly (it does not run for a push to a branch or for a pull request)
         more.yml:4 NoGate: job tagged (it does not run for a push to a branch or for a pull request)",
    );
}

#[test]
fn gitlab_takes_many_aliases_but_not_ones_that_multiply() {
    let jobs: String = (0..150).map(|number| format!("job{number}: {{<<: *base}}\n")).collect();
    let project =
        Project::new(&[(".gitlab-ci.yml", &format!(".base: &base {{script: [mypy]}}\n{jobs}"))]);
    project.expect(".gitlab-ci.yml:1 check: mypy");

    let levels: String = (1..9)
        .map(|level| format!(".a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(10)))
        .collect();
    project.write(".gitlab-ci.yml", &format!(".a0: &a0 x\n{levels}"));
    project.expect(".gitlab-ci.yml:8 Unreadable: .gitlab-ci.yml (it does not parse: it is too large or too deep with its aliases expanded)");
}

#[test]
fn include_cannot_read_outside_the_project() {
    let project = Project::new(&[(".gitlab-ci.yml", "include: ../private.yml\n")]);
    project.write("../private.yml", "job: {script: [mypy secret]}\n");
    project.expect("private.yml:1 Unreadable: ../private.yml (it is outside the project)");
}

#[test]
fn circleci() {
    let config = "\
commands:
  types:
    parameters: {flags: {default: ''}}
    steps: [{run: mypy << parameters.flags >>}]
jobs:
  ci:
    parameters: {version: {}}
    steps:
      - checkout
      - types: {flags: --python-version << parameters.version >>}
      - run: {command: ruff check ., working_directory: ~/project/app}
  unused: {steps: [{run: pylint app}]}
workflows:
  main: {jobs: [{ci: {matrix: {parameters: {version: ['3.12', '3.13']}}}}, orb/lint]}
";
    Project::new(&[(".circleci/config.yml", config), ("app/a.py", "")]).expect(
        "config.yml:4 check: mypy --python-version 3.12
         config.yml:11 check in app: ruff check .
         config.yml:4 check: mypy --python-version 3.13
         config.yml:14 Unreadable: orb/lint (the job is an orb's)",
    );
}

#[test]
fn azure() {
    let pipeline = "\
variables: {paths: app}
jobs:
  - job: ci
    steps:
      - script: ruff check $(paths)
      - {bash: pylint app, continueOnError: true}
      - {template: ci/types.yml, parameters: {flags: --strict}}
";
    let template = "parameters: [{name: flags, default: ''}]\nsteps:\n  - script: mypy ${{ parameters.flags }}\n";
    Project::new(&[("azure-pipelines.yml", pipeline), ("ci/types.yml", template)]).expect(
        "azure-pipelines.yml:5 check: PATHS=app ruff check app
         types.yml:3 check: PATHS=app mypy --strict
         azure-pipelines.yml:6 NoGate: pylint app (CI allows it to fail)",
    );
}

#[test]
fn travis() {
    let config = "\
env: [TOOL=mypy, TOOL=pyright]
script:
  - $TOOL app
jobs:
  include: [{script: ruff check .}]
  allow_failures: [{env: TOOL=pyright}]
";
    Project::new(&[(".travis.yml", config)]).expect(
        ".travis.yml:3 check: TOOL=mypy mypy app
         .travis.yml:5 check: ruff check .
         .travis.yml:3 NoGate: pyright app (CI allows it to fail)",
    );
}

#[test]
fn bitbucket() {
    let config = "\
pipelines:
  default:
    - parallel:
        - step: {script: [mypy]}
        - step: {script: [ruff check .]}
  custom:
    weekly: [{step: {script: [pylint app]}}]
";
    Project::new(&[("bitbucket-pipelines.yml", config)]).expect(
        "bitbucket-pipelines.yml:4 check: mypy
         bitbucket-pipelines.yml:5 check: ruff check .",
    );
}
