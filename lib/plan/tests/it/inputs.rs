//! When a plan is out of date.

use lsphook_plan::{Plan, Request, Sandbox, Start, find};

use crate::{Project, WORKFLOW};

/// Whether writing a file outdates the plan. `depends_on` must have foreseen it.
fn is_outdated_by(project: &Project, path: &str, text: &str) -> bool {
    let stored = serde_json::to_string(&project.plan()).unwrap();
    let inputs = serde_json::from_str::<Plan>(&stored).unwrap().inputs;
    assert!(inputs.is_current(&project.top));
    let came = !project.top.join(path).exists();
    project.write(path, text);
    let is_outdated = !inputs.is_current(&project.top);
    let is_foreseen = inputs.depends_on(&project.top, &project.top.join(path), came);
    assert!(if came { is_foreseen || !is_outdated } else { is_foreseen == is_outdated }, "{path}");
    is_outdated
}

#[test]
fn what_a_step_has_read_outdates_the_plan_and_a_source_edit_does_not() {
    let project = Project::with_steps(
        &["make lint", "grep -c import app/a.py"],
        &[
            (".gitignore", "*.log\n"),
            ("Makefile", "include flags.mk\nlint:\n\t./ci/lint $(FLAGS)\n"),
            ("flags.mk", "FLAGS = --strict\n"),
            ("ci/lint", "#!/bin/sh\nmypy \"$@\"\n"),
            ("app/a.py", "import os\n"),
        ],
    );
    assert!(!is_outdated_by(&project, "app/a.py", "import sys\n"));
    assert!(!is_outdated_by(&project, "ignored.log", ""));
    assert!(is_outdated_by(&project, "flags.mk", "FLAGS = --pretty\n"));
    assert!(is_outdated_by(&project, "ci/lint", "#!/bin/sh\npyright\n"));
    assert!(is_outdated_by(&project, ".github/workflows/new.yml", "on: push\n"));
    assert!(is_outdated_by(&project, "lefthook.yml", "{}\n"));
    assert!(is_outdated_by(&project, WORKFLOW, "on: push\n"));
}

#[test]
fn new_file_outdates_the_plan_only_if_files_were_listed() {
    for (step, is_listing) in
        [("mypy app", false), ("mypy app/*.py", true), ("mypy $(git ls-files app)", true)]
    {
        let project = Project::with_steps(&[step], &[("app/a.py", "")]);
        assert_eq!(is_outdated_by(&project, "app/b.py", ""), is_listing, "{step}");
        assert!(!is_outdated_by(&project, "app/b.py", "b = 1\n"), "{step}");
    }
}

#[test]
fn without_trust_or_confinement_nothing_is_found_or_written() {
    let project = Project::with_steps(&["mypy app/*.py"], &[]);
    let scratch = project.top.join("../scratch");
    let plan = find(&Request {
        workspace: &project.top,
        scratch: &scratch,
        env: &project.variables(),
        sandbox: Sandbox::Untrusted,
        is_check: &|_| true,
        known_programs: &[],
    });
    assert_eq!(plan, Plan { start: Start::Untrusted, ..Plan::default() });
    assert!(!scratch.exists());
}

#[test]
fn script_that_changes_while_the_plan_is_found_outdates_it() {
    let project = Project::with_steps(
        &["sh lint.sh ${{ github.workspace }}"],
        &[("lint.sh", "mypy $1/app\n")],
    );
    let scratch = project.top.join("../with a space");
    let edit_meanwhile = |_: &[String]| {
        project.write("lint.sh", "pyright\n");
        true
    };
    let plan = find(&Request {
        workspace: &project.top,
        scratch: &scratch,
        env: &project.variables(),
        sandbox: Sandbox::Trusted,
        is_check: &edit_meanwhile,
        known_programs: &[],
    });
    assert_eq!(plan.commands[0].words, ["mypy", "${workspace}/app"]);
    assert!(!plan.inputs.is_current(&project.top));
}
