//! Reading configuration files: layers, mistakes, and files as people save them.

use serde_json::{Value, json};

use super::check;
use crate::support::{Droid, Sandbox};

fn setting(sandbox: &Sandbox, key: &str) -> Value {
    let config = sandbox.lsphook(&["config", "--json"]).json();
    let found = config["settings"].as_array().unwrap().iter().find(|it| it["key"] == key);
    found.unwrap_or_else(|| panic!("no {key} in {config:#}")).clone()
}

#[test]
fn each_value_has_its_origin_and_the_project_comes_last() {
    let sandbox = Sandbox::new("//- .lsphook.toml\n[policy]\n\nmax_per_file = 3");
    sandbox.write(sandbox.config_file(), "[policy]\nmax_per_file = 2\nmax_per_report = 7");
    for (key, value, origin) in [
        ("max_per_file", json!(3), format!("{}:3", sandbox.path(".lsphook.toml").display())),
        ("max_per_report", json!(7), format!("{}:3", sandbox.config_file().display())),
        ("min_severity", json!("warning"), "default".to_owned()),
    ] {
        let key = format!("policy.{key}");
        assert_eq!(setting(&sandbox, &key), json!({"key": key, "value": value, "origin": origin}));
    }
    sandbox.lsphook(&["config"]).ok().assert_line(&["max_per_file = 3", ".lsphook.toml:3"]);
}

#[test]
fn the_printed_configuration_can_be_read_back() {
    let sandbox = Sandbox::new("");
    sandbox
        .configure("[servers.'a b']\ncommand = [\"x\\ny\"]\nextensions = ['x']\nenv.'A.B' = '\"'");
    sandbox.write("../all.toml", sandbox.lsphook(&["config", "--all"]).ok().0);
    let again = sandbox.lsphook(&["config", "--config", "../all.toml"]).ok();
    again.assert_line(&[r#"command = ["x\ny"]"#, "all.toml:"]);
}

#[test]
fn a_mistake_gets_its_file_line_and_a_suggestion() {
    let sandbox = Sandbox::new("");
    for (text, suggestion) in [
        ("[policy]\nmax_per_fil = 3", "did you mean `max_per_file`?"),
        ("[policy]\nmax_diagnostics_per_turn = 3", "did you mean `max_per_report`?"),
        ("[policy]\nmax_per_file = '3'", "write max_per_file = 3"),
        ("[policy]\nmax_per_file = -1", "a whole number from 1"),
        ("[policy]\nmax_per_file = 99999999999999999999", "a whole number from 1"),
        ("[policy]\nquick_fixes = 'no'", "write quick_fixes = false"),
        ("[policy]\nmin_severity = 'wraning'", "write min_severity = \"warning\""),
        ("[policy]\nexclude = ['a{b']", "patterns are as in .gitignore"),
        ("[policy]\nrestricted = true", "it belongs at the top of the file"),
        ("\nmax_per_file = 3", "it belongs in [policy]"),
        ("\n[polcy]", "did you mean `policy`?"),
        ("[policy]\nmax_per_file = = 3", "not valid TOML"),
        ("[servers]\ncommand = ['x']", "put keys in [servers.NAME]"),
        ("[servers.pyrihgt]\nenabled = false", "did you mean [servers.pyright]?"),
        ("[servers.x]\ncommand = 'x --stdio'", r#"write command = ["x", "--stdio"]"#),
        ("[servers.x]\ncommand = []", "a program and its arguments"),
        ("[servers.x]\ncommand = ['x']", "has no files"),
        ("[servers.ty]\nlanguages = ['pyton']", "did you mean `python`?"),
    ] {
        sandbox.write(".lsphook.toml", text);
        let output = sandbox.lsphook(&["config"]).assert_code(1);
        output.all().assert_line(&[".lsphook.toml:2: ", suggestion]);
    }
}

#[test]
fn a_file_that_is_no_text_is_named() {
    let sandbox = Sandbox::new("");
    sandbox.sh("mkfifo .lsphook.toml").ok();
    sandbox.lsphook(&["config"]).assert_code(1).all().assert_has("not a regular file");
    sandbox.sh("rm .lsphook.toml && head -c 2000000 /dev/zero > .lsphook.toml").ok();
    sandbox.lsphook(&["config"]).assert_code(1).all().assert_has("is larger than");
}

#[test]
fn files_work_as_people_save_them() {
    let sandbox = Sandbox::new("");
    let text = "\u{feff}[Policy]\r\nmin-severity = 'Error'\r\ndeny_codes = [2322]\r\n\
        [servers.x]\r\ncommand = 'x'\r\nextensions = ['.rb', '*.rake', 'ru']\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        sandbox.write(sandbox.config_file(), bytes);
        assert_eq!(setting(&sandbox, "policy.min_severity")["value"], "error");
        assert_eq!(setting(&sandbox, "policy.deny_codes")["value"], json!(["2322"]));
        assert_eq!(setting(&sandbox, "servers.x.extensions")["value"], json!(["rb", "rake", "ru"]));
    }
}

#[test]
fn budgets_stay_under_the_harnesses_timeouts() {
    let sandbox = Sandbox::new("").with_config("[policy]\nwrite_budget_ms = 600000");
    assert_eq!(setting(&sandbox, "policy.write_budget_ms")["value"], 25_000);
}

#[test]
fn a_change_applies_at_once_and_a_faulty_one_leaves_the_last_good_in_force() {
    let sandbox = Sandbox::new("//- a.fake\nWARNING minor\nERROR major");
    sandbox.fake("");
    check(&sandbox, &["a.fake"]).assert_has("minor");
    sandbox.write(".lsphook.toml", "[policy]\nmin_severity = 'error'");
    check(&sandbox, &["a.fake"]).assert_has("major").assert_lacks("minor");

    sandbox.write(".lsphook.toml", "[policy]\nmin_severty = 'warning'");
    let told = sandbox.agent(Droid).write("b.fake", "WARNING minor\nERROR major\n");
    told.assert_errors(&["b.fake:2"]).assert_lacks("minor");
    told.assert_line(&[".lsphook.toml:2", "did you mean `min_severity`?"]);

    sandbox.sh("rm .lsphook.toml").ok();
    check(&sandbox, &["a.fake"]).assert_has("minor");
}

#[test]
fn with_no_last_good_file_the_other_layers_apply() {
    let sandbox = Sandbox::new("//- a.fake\nERROR major\n//- .lsphook.toml\n[policy");
    sandbox.fake("");
    check(&sandbox, &["a.fake"]).assert_errors(&["a.fake:1"]);
}

#[test]
fn another_file_stands_in_for_the_users() {
    let sandbox = Sandbox::new("//- a.fake\nERROR major");
    sandbox.fake("");
    sandbox.sh("mv ~/.config/lsphook/config.toml ../other.toml").ok();
    check(&sandbox, &["--config", "../other.toml", "a.fake"]).assert_errors(&["a.fake:1"]);
}
