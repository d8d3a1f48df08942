//! A user's own checks, and what is said of any check.

use super::{assert_holds, assert_passes};
use crate::support::{Claude, Sandbox};

const EDIT: [&str; 3] = ["a.note", "fine", "BAD again"];

/// Its check finds each `BAD`, and prints `format` with the file and the line.
fn project(format: &str) -> Sandbox {
    let sandbox = Sandbox::new("//- a.note\nBAD\nfine");
    let script = format!(
        "#!/bin/sh\nawk '/BAD/ {{ printf {format:?} \"\\n\", FILENAME, FNR; bad = 1 }} END {{ exit bad }}' *.note\n"
    );
    sandbox.write_script(sandbox.bin.join("find-bad"), &script);
    sandbox
}

const TABLE: &str = "[checks.notes]\ncommand = ['find-bad']\nextensions = ['note']\n";
const USUAL: &str = "%s:%d:1: error: it is bad";

#[test]
fn each_form_of_output_is_read() {
    let sarif = r#"{"runs": [{"results": [{"level": "error", "ruleId": "B1", "message": {"text": "it is bad"},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": "%s"}, "region": {"startLine": %d}}}]}]}]}"#;
    let fields = "output = 'json'\nfields = { each = '/all/*', file = '/in', line = '/at', message = '/say' }";
    for (format, keys) in [
        (USUAL, ""),
        ("it is bad in %s at %d", r"pattern = '^(?<message>.+) in (?<file>\S+) at (?<line>\d+)$'"),
        (sarif, "output = 'sarif'"),
        (r#"{"all": [{"in": "%s", "at": %d, "say": "it is bad"}]}"#, fields),
    ] {
        let sandbox = project(format).with_config(&format!("{TABLE}{keys}"));
        assert_holds(&sandbox, EDIT, &["a.note:2"]).assert_line(&["it is bad", "[notes"]);
    }
}

#[test]
fn a_finding_in_another_kind_of_file_goes_when_that_file_is_mended() {
    let sandbox = project(USUAL).with_config(TABLE);
    sandbox.write("index.json", "[\"fine\"]");
    let script =
        "grep -q \"$(tr -d '[]\"' < index.json)\" a.note || echo 'index.json:1:1: error: lost'";
    sandbox.write_script(sandbox.bin.join("find-bad"), &format!("#!/bin/sh\n{script}\n"));
    let agent = sandbox.agent(Claude).started();
    agent.edit("a.note", "fine", "good");
    agent.stop().assert_errors(&["index.json:1"]);
    agent.edit("index.json", "fine", "good").and(agent.later()).assert_has("fixed");
    agent.stop().assert_silent();
}

#[test]
fn a_confined_check_in_the_projects_file_needs_no_trust() {
    let sandbox = project(USUAL);
    sandbox.write(".lsphook.toml", TABLE);
    assert_holds(&sandbox, EDIT, &["a.note:2"]).assert_lacks("trust");
}

#[test]
fn a_check_that_is_not_confined_or_asks_for_more_is_withheld() {
    let withheld = [
        ("", format!("{TABLE}confine = false")),
        ("", format!("{TABLE}allow_read = ['~']")),
        ("", format!("{TABLE}env.PATH = 'bin'")),
        ("", format!("{TABLE}env.GOROOT = '/home'")),
        ("", TABLE.replace("find-bad", "../find-bad")),
        ("", TABLE.replace("notes", "mypy")),
        ("restricted = true\n", TABLE.to_owned()),
        ("confine = false\n", TABLE.to_owned()),
    ];
    let sandbox = project(USUAL);
    for (users, projects) in withheld {
        sandbox.write(sandbox.config_file(), users);
        sandbox.write(".lsphook.toml", &projects);
        sandbox.lsphook(&["reload"]).assert_code(1).all().assert_has("lsphook trust");
    }
}

#[test]
fn a_check_in_the_projects_file_that_loosens_its_confinement_needs_trust() {
    let sandbox = project(USUAL);
    sandbox.write(".lsphook.toml", format!("{TABLE}allow_network = true"));
    let agent = sandbox.agent(Claude);
    let told = agent.start().and(assert_passes(&agent, ["a.note", "BAD", "BAD\nBAD"]));
    told.assert_errors(&[]).assert_has("lsphook trust");
    sandbox.lsphook(&["trust"]).ok().assert_has("find-bad");
    assert_holds(&sandbox, EDIT, &["a.note:3"]);
}

#[test]
fn a_check_that_fails_to_run_is_named_with_its_cause() {
    let sandbox = project(USUAL).with_config(TABLE);
    sandbox
        .write_script(sandbox.bin.join("find-bad"), "#!/bin/sh\necho 'no licence' >&2\nexit 2\n");
    let agent = sandbox.agent(Claude).started();
    let told = agent.edit(EDIT[0], EDIT[1], EDIT[2]).and(agent.later()).and(agent.stop());
    told.assert_errors(&[]).assert_line(&["not checked", "notes", "no licence"]);
}

#[test]
fn a_servers_error_that_the_check_accepts_is_withdrawn() {
    // The server's own settings make an error of what the project's let pass.
    let sandbox = Sandbox::new("//- ty.toml\n//- a.py\nv = 1")
        .with_tools(&["ty", "python3"])
        .with_config("[servers.ty.settings.ty.configuration.rules]\ndivision-by-zero = 'error'");
    let agent = sandbox.agent(Claude).started();
    let told = agent.edit("a.py", "1", "1 / 0").and(agent.later());
    told.assert_errors(&["a.py:1"]).assert_line(&["accepts", "a.py:1"]);
    agent.stop().assert_silent();
}

#[test]
fn the_doctor_says_which_checks_apply_and_why() {
    let sandbox =
        Sandbox::new("//- ty.toml\n//- mypy.ini\n//- a.py\nv = 1").with_tools(&["ty", "python3"]);
    let agent = sandbox.agent(Claude).started();
    agent.edit("a.py", "1", "2");
    agent.stop();
    let chart = sandbox.lsphook(&["doctor", "--json"]).json();
    let check = |name: &str| {
        let found = chart["checks"].as_array().unwrap().iter().find(|it| it["check"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {:#}", chart["checks"]))
    };
    assert_eq!(check("ty")["reason"], "configured by ty.toml");
    assert!(check("ty")["last_ms"].is_u64() && check("ty")["confined"] == true, "{}", check("ty"));
    assert_eq!(check("mypy")["state"], "unavailable");
}

#[test]
fn a_check_that_outlasts_the_stop_is_named_with_the_command_that_finishes_it() {
    let sandbox = project(USUAL).with_config(TABLE).with_config("[policy]\nstop_budget_ms = 500");
    let slow = "#!/bin/sh\nwhile grep -q again a.note && ! test -e go; do sleep 0.05; done\n";
    sandbox.write_script(sandbox.bin.join("find-bad"), slow);
    let agent = sandbox.agent(Claude).started();
    agent.edit(EDIT[0], EDIT[1], EDIT[2]);
    agent.stop().assert_line(&["notes", "lsphook check"]);
    sandbox.write("go", "");
}

#[test]
fn a_run_that_does_not_finish_is_no_proof_though_it_has_a_finding() {
    let old = "echo 'a.note:1:1: error: it is bad'";
    let json =
        "output = 'json'\nfields = { each = '/*', file = '/in', line = '/at', message = '/say' }";
    for (keys, usual, after_the_edit) in [
        ("", old, "kill -9 $$"),
        ("", old, "exit 137"),
        (
            json,
            r#"echo '[{"in": "a.note", "at": 1, "say": "it is bad"}]'"#,
            r#"echo '[{"in": "a.no'"#,
        ),
        (
            json,
            r#"echo '[{"in": "a.note", "at": 1, "say": "it is bad"}]'"#,
            r#"echo '[{"say": "worse"}]'"#,
        ),
    ] {
        let sandbox = project(USUAL).with_config(&format!("{TABLE}{keys}"));
        let script = format!(
            "#!/bin/sh\n{usual}\nif grep -q again a.note; then {after_the_edit}; fi\nexit 1\n"
        );
        sandbox.write_script(sandbox.bin.join("find-bad"), &script);
        let agent = sandbox.agent(Claude).started();
        let told = agent.edit(EDIT[0], EDIT[1], EDIT[2]).and(agent.later()).and(agent.stop());
        told.assert_line(&["not checked", "notes"]);
    }
}

#[test]
fn a_pattern_that_names_the_line_end_reads_every_line() {
    let pattern = r"pattern = '^(?<file>[^:\n]+):(?<line>\d+):(?<message>.*)$'";
    assert_holds(&project(USUAL).with_config(&format!("{TABLE}{pattern}")), EDIT, &["a.note:2"]);
}
