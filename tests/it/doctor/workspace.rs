//! Set-ups in which the configuration, the folder or the broker keeps every hook quiet.

use std::fs;
use std::path::Path;

use super::{assert_problem, healthy, kinds, python_project};
use crate::support::{Sandbox, binary, run};

#[test]
fn a_mistake_in_the_configuration() {
    let sandbox = Sandbox::new("//- .lsphook.toml\n[policy]\nmin_severty = 'error'");
    assert_problem(&sandbox, "configuration", &[".lsphook.toml:2", "min_severity"], "correct");
}

#[test]
fn a_projects_configuration_that_awaits_trust() {
    let sandbox = Sandbox::new("//- .lsphook.toml\n[servers.zls]\ncommand = ['other']");
    assert_problem(&sandbox, "untrusted", &[".lsphook.toml:2", "not trusted"], "lsphook trust");
    sandbox.lsphook(&["trust"]).ok();
    healthy(&sandbox);
}

#[test]
fn a_muted_workspace() {
    let sandbox = Sandbox::new("");
    sandbox.lsphook(&["mute"]).ok();
    assert_problem(&sandbox, "muted", &["muted"], "lsphook unmute");
    sandbox.lsphook(&["unmute"]).ok();
    healthy(&sandbox);
}

#[test]
fn a_policy_that_hides_everything() {
    for (policy, key) in [
        ("exclude = ['*']", "exclude"),
        ("include = ['scr/']", "include"),
        ("deny_sources = ['ty']", "deny_sources"),
        ("allow_sources = ['pyright']", "allow_sources"),
        ("deny_codes = ['*']", "deny_codes"),
        ("end_of_turn_only = true\nstop_check = false", "stop_check"),
    ] {
        let sandbox = python_project();
        sandbox.write(".lsphook.toml", format!("[policy]\n{policy}\n"));
        assert_problem(&sandbox, "policy", &[key, ".lsphook.toml:"], "remove");
    }
}

#[test]
fn a_policy_that_hides_a_part_is_no_problem() {
    let sandbox = python_project().with_config(
        "[policy]
        exclude = ['*.zig']
        deny_codes = ['invalid-assignment', 'unresolved-reference']
        end_of_turn_only = true",
    );
    sandbox.write("a.zig", "");
    assert_eq!(kinds(&healthy(&sandbox)["notes"]), ["policy", "no_harness", "policy"]);
}

#[test]
fn a_folder_too_wide_to_search() {
    let sandbox = Sandbox::new("//- ../home/a.zig");
    let mut command = sandbox.command(binary("lsphook"));
    let text = run(command.current_dir(&sandbox.home).arg("doctor"), "").assert_code(1).stdout;
    text.assert_line(&["problem", "home is too wide"]).assert_line(&["remedy", "project's folder"]);
    text.assert_lacks("Zig");
}

#[test]
fn a_broker_that_cannot_start() {
    let sandbox = Sandbox::new("");
    let status = sandbox.status();
    let folder = Path::new(status["socket"].as_str().unwrap()).parent().unwrap();
    fs::create_dir_all(folder.join("lock")).unwrap();
    assert_problem(&sandbox, "broker", &["does not start", "lock"], folder.to_str().unwrap());
    fs::remove_dir_all(folder).unwrap();
    assert_eq!(healthy(&sandbox)["broker"]["state"], "starts");
}

#[test]
fn a_sandbox_that_denies_the_socket() {
    let sandbox = Sandbox::new("");
    let library = sandbox.socket_denial();
    let sandbox = sandbox.with_env("LD_PRELOAD", library);
    assert_problem(&sandbox, "socket_denied", &["sandbox denies"], "outside the agent's sandbox");
}
