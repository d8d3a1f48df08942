//! Each key of `[policy]` shows its effect on what an agent is told.

use serde_json::json;

use crate::support::{Droid, Sandbox, Text};

const MIXED: &str = "ERROR[E501] one\nERROR[F401] two\nWARNING three\nINFO four\n";

fn with_policy(policy: &str) -> Sandbox {
    let sandbox = Sandbox::new("//- old.fake\nERROR old");
    sandbox.write(".lsphook.toml", format!("[policy]\n{policy}"));
    sandbox
}

fn told(policy: &str, text: &str) -> Text {
    let sandbox = with_policy(policy);
    sandbox.fake("");
    sandbox.agent(Droid).write("a.fake", text)
}

fn distinct_errors(count: u8) -> String {
    (0..count)
        .map(|it| format!("ERROR[C{it}] {}\n", char::from(b'a' + it).to_string().repeat(30)))
        .collect()
}

#[test]
fn min_severity_is_the_floor() {
    told("", MIXED).assert_has("three").assert_lacks("four");
    told("min_severity = 'error'", MIXED).assert_has("two").assert_lacks("three");
    told("min_severity = 'info'", MIXED).assert_has("four");
}

#[test]
fn caps_shorten_the_list_and_keep_the_total() {
    for cap in ["max_per_file = 2", "max_per_report = 2"] {
        let report = told(cap, &distinct_errors(9));
        assert_eq!(report.assert_has("9 new errors").errors().len(), 2, "{cap}: {report}");
    }
    let report = told("max_bytes = 500", &distinct_errors(19));
    assert!(report.assert_has("19 new errors").len() <= 500, "{report}");
}

#[test]
fn codes_are_allowed_and_denied() {
    told("deny_codes = ['e5*']", MIXED).assert_errors(&["a.fake:2"]);
    told("deny_codes = ['fake F401']", MIXED).assert_errors(&["a.fake:1"]);
    told("allow_codes = ['F401']", MIXED).assert_errors(&["a.fake:2"]).assert_lacks("three");
}

#[test]
fn sources_are_allowed_and_denied() {
    for policy in ["deny_sources = ['Lint']", "allow_sources = ['fake']"] {
        let sandbox = with_policy(policy);
        sandbox.fake("");
        sandbox.fake_named("lint", "--source lint");
        let agent = sandbox.agent(Droid);
        agent.write("a.lint", "ERROR style\n").assert_silent();
        agent.write("a.fake", "ERROR type\n").assert_errors(&["a.fake:1"]);
    }
}

#[test]
fn paths_are_included_and_excluded() {
    let sandbox = with_policy("include = ['./src']\nexclude = ['*.gen.fake', 'vendor/']");
    sandbox.fake("");
    let agent = sandbox.agent(Droid);
    for path in ["a.fake", "src/deep/a.gen.fake", "src/vendor/a.fake"] {
        agent.write(path, "ERROR unwanted\n").assert_silent();
    }
    agent.write("src/deep/a.fake", "ERROR wanted\n").assert_errors(&["src/deep/a.fake:1"]);
}

#[test]
fn quick_fixes_can_be_left_out() {
    for (policy, shown) in [("", true), ("quick_fixes = false", false)] {
        let sandbox = with_policy(policy);
        let range =
            json!({"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 5}});
        let edit = json!({"changes": {"$ROOT/a.fake": [{"range": range, "newText": "fine"}]}});
        sandbox.fake("").script(json!({
            "capabilities": {"codeActionProvider": true},
            "results": {"textDocument/codeAction": [{"title": "Mend it", "kind": "quickfix", "edit": edit}]},
        }));
        let report = sandbox.agent(Droid).write("a.fake", "ERROR broken\n");
        assert_eq!(report.assert_errors(&["a.fake:1"]).contains("Mend it"), shown, "{report}");
    }
}

#[test]
fn reads_can_be_silent() {
    for (policy, errors) in [("", &["old.fake:1"][..]), ("report_reads = false", &[])] {
        let sandbox = with_policy(policy);
        sandbox.fake("");
        sandbox.agent(Droid).read("old.fake").assert_errors(errors);
    }
}

#[test]
fn reports_can_wait_for_the_end_of_the_turn() {
    let sandbox = with_policy("end_of_turn_only = true");
    sandbox.fake("");
    let agent = sandbox.agent(Droid);
    agent.write("a.fake", "ERROR broken\n").assert_silent();
    agent.stop().assert_errors(&["a.fake:1"]);
}

#[test]
fn the_check_at_the_end_of_the_turn_can_be_off() {
    let sandbox = with_policy("stop_check = false");
    sandbox.fake("");
    let agent = sandbox.agent(Droid);
    agent.write("a.fake", "ERROR broken\n").assert_errors(&["a.fake:1"]);
    agent.stop().assert_silent();
}

#[test]
fn budgets_end_the_wait_for_a_server() {
    let sandbox = with_policy("");
    let fake = sandbox.fake("");
    let agent = sandbox.agent(Droid).started();
    let budgets = |ms: u32| {
        let keys = ["write", "read", "stop"].map(|hook| format!("{hook}_budget_ms = {ms}\n"));
        sandbox.configure(&format!("[policy]\n{}", keys.concat()));
    };
    let gate = fake.hold_answers();
    sandbox.write("unseen.fake", "ERROR old\n");
    budgets(200);
    agent.write("a.fake", "ERROR late\n").assert_pending("a.fake");
    agent.read("unseen.fake").assert_silent();
    agent.stop().assert_errors(&[]);
    // Each hook waits for as long as its budget, which the sandbox's own would have made 25 s.
    let slowest = sandbox.status()["slow_hooks"][0]["total_ms"].as_f64().unwrap();
    assert!((200.0..25_000.0).contains(&slowest), "{slowest}");
    gate.open();
    budgets(25_000);
    agent.later().assert_has("a.fake:1");
}
