//! `lsphook config import` and `lsphook servers`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{check, script_for};
use crate::support::Sandbox;

#[test]
fn an_imported_file_works_and_its_losses_are_named() {
    let sandbox = Sandbox::new("//- a.fake\nWARNING minor\nERROR major").without_config();
    let fake = sandbox.unconfigured_fake("fake");
    let command = fake.command("");
    let (program, args) = (json!(command[0]), json!(command[1..]));
    sandbox.write_all(&format!(
        "
        //- lspd.yaml
        \u{feff}log_format: json
        languages:
          mine:
            command: {program}
            args: {args}
            extensions: [.fake]
            root_markers: [top]
            env: {{LEVEL: 3}}
            initialization_options: {{depth: 2, gone: null}}
            max_restarts: 3
          go:
            command: gopls
            settings: {{gopls: {{staticcheck: true}}}}
        policy:
          minimum_severity: 1
          max_diagnostics_per_file: 4
          max_diagnostics_per_turn: 9
          attach_code_actions: false
          source_denylist: [lint]
        "
    ));
    let preview = sandbox.lsphook(&["config", "import", "--json"]).json();
    let config: Value = toml::from_str(preview["toml"].as_str().unwrap()).unwrap();
    let policy = json!({
        "min_severity": "error", "max_per_file": 4, "max_per_report": 9,
        "quick_fixes": false, "deny_sources": ["lint"],
    });
    assert_eq!(config["policy"], policy);
    assert_eq!(config["servers"]["gopls"]["settings"], json!({"gopls": {"staticcheck": true}}));
    assert!(!sandbox.config_file().exists());

    let told = sandbox.lsphook(&["config", "import", "lspd.yaml", "--apply"]).assert_code(0).all();
    for lost in ["log_format", "languages.mine.max_restarts", "initialization_options.gone"] {
        told.assert_line(&["left out", lost]);
    }
    told.assert_line(&["max_diagnostics_per_turn became max_per_report"]);
    check(&sandbox, &["a.fake"]).assert_errors(&["a.fake:2"]).assert_lacks("minor");
    assert_eq!(fake.starts()[0]["env"]["LEVEL"], "3");

    let saved = sandbox.read(sandbox.config_file());
    sandbox.write("lspd.yaml", "policy: {max_per_file: 1}");
    sandbox.lsphook(&["config", "import", "--apply"]).assert_code(1).all().assert_has("left alone");
    assert_eq!(sandbox.read(sandbox.config_file()), saved);
}

#[test]
fn a_file_that_cannot_be_imported_says_why() {
    let sandbox = Sandbox::new("");
    sandbox.lsphook(&["config", "import"]).assert_code(1).all().assert_has("found no lspd.yaml");
    for (text, cause) in [("policy:\n  a: [", "not valid YAML"), ("- 1", "nothing to import")] {
        sandbox.write("x.yaml", text);
        sandbox.lsphook(&["config", "import", "x.yaml"]).assert_code(1).all().assert_has(cause);
    }
}

#[test]
fn the_list_tells_installed_from_missing_and_verified_from_untested() {
    let sandbox = Sandbox::new("").with_tools(&["ty"]);
    sandbox.configure("[servers.ruff]\nenabled = false");
    let list = sandbox.lsphook(&["servers"]).ok();
    list.assert_line(&["ty ", "Python", "verified", &sandbox.bin.join("ty").display().to_string()]);
    list.assert_line(&["ruby-lsp", "Ruby", "untested", "not installed", "gem install ruby-lsp"]);
    list.assert_line(&["ruff", "disabled"]);

    let list = sandbox.lsphook(&["servers", "--json"]).json();
    let servers = list["servers"].as_array().unwrap();
    assert!(servers.iter().all(|server| server["install"].is_string()), "{list:#}");
    let languages = servers.iter().flat_map(|server| server["languages"].as_array().unwrap());
    let languages: BTreeSet<_> = languages.filter_map(Value::as_str).collect();
    assert!(languages.len() >= 40 && !languages.contains("Markdown"), "{languages:?}");
}

#[test]
fn a_server_is_installed_on_request_only() {
    let sandbox = Sandbox::new("//- a.rb\nERROR broken");
    let fake = sandbox.unconfigured_fake("ruby");
    // The scripted server keeps its records outside any folder that a confined one may use.
    sandbox.configure("[servers.ruby-lsp]\nconfine = false");
    sandbox.write_script("../ruby-lsp", &script_for(&fake, ""));
    let gem = "#!/bin/sh\necho \"$*\" > ~/asked; echo chatter; mkdir -p ~/.local/bin\n\
        mv ~/../ruby-lsp ~/.local/bin/\n";
    sandbox.write_script(sandbox.bin.join("gem"), gem);

    check(&sandbox, &["a.rb"]).assert_line(&["not checked", "gem install ruby-lsp"]);
    sandbox.lsphook(&["servers", "install", "Ruby", "--dry-run"]).ok().assert_has("gem install");
    assert!(!sandbox.home.join("asked").exists());

    let installed = sandbox.lsphook(&["servers", "install", "ruby-lsp", "--json"]).json();
    assert_eq!(installed["program"], json!(sandbox.home.join(".local/bin/ruby-lsp")));
    assert_eq!(sandbox.read(sandbox.home.join("asked")), "install ruby-lsp\n");
    check(&sandbox, &["a.rb"]).assert_errors(&["a.rb:1"]);
}

#[test]
fn an_install_that_cannot_work_says_why() {
    let sandbox = Sandbox::new("");
    let install =
        |name, code| sandbox.lsphook(&["servers", "install", name]).assert_code(code).all();
    install("pyrigth", 2).assert_has("did you mean `pyright`?");
    install("dart", 1).assert_has("comes with the Dart");
    for (command, cause) in [("no-such-manager", "is not installed"), ("false", "failed")] {
        sandbox.configure(&format!("[servers.zls]\ninstall = ['{command}']"));
        install("zls", 1).assert_line(&[command, cause]);
    }
}
