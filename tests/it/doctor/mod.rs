//! `lsphook doctor` names the cause in a broken set-up, and finds nothing in a sound one.

mod harnesses;
mod servers;
mod sound;
mod workspace;

use serde_json::Value;

use crate::support::{Sandbox, Text};

/// The scripted server takes the planted text for clean, so a server that works is a real one.
fn python_project() -> Sandbox {
    Sandbox::new("//- a.py\nv: int = 1").with_tools(&["ty"])
}

#[track_caller]
fn doctor(sandbox: &Sandbox, code: i32) -> Text {
    sandbox.lsphook(&["doctor"]).assert_code(code).stdout
}

/// The report on a set-up that must have no problem.
#[track_caller]
fn healthy(sandbox: &Sandbox) -> Value {
    let report = sandbox.lsphook(&["doctor", "--json"]).assert_code(0).json();
    assert!(report["ok"] == true && kinds(&report["problems"]).is_empty(), "{report:#}");
    report
}

/// There is exactly one problem, of this kind, with these words in its cause and in its remedy.
#[track_caller]
fn assert_problem(sandbox: &Sandbox, kind: &str, cause: &[&str], remedy: &str) {
    let report = sandbox.lsphook(&["doctor", "--json"]).assert_code(1).json();
    assert_eq!(kinds(&report["problems"]), [kind], "{report:#}");
    let text = |key: &str| Text(report["problems"][0][key].as_str().unwrap().to_owned());
    text("cause").assert_line(cause);
    text("remedy").assert_has(remedy);
}

fn kinds(remarks: &Value) -> Vec<&str> {
    remarks.as_array().unwrap().iter().map(|remark| remark["kind"].as_str().unwrap()).collect()
}
