//! The real harnesses, driven by a scripted model, with the hooks that `lsphook install` gives
//! them. The scripts and their checks are in `tests/rig`.

use std::env;
use std::process::Command;

use crate::support::{Sandbox, repository, run, tool};

/// Runs a script of the rig, on a PATH whose only Python server is the quick one.
#[track_caller]
fn rig(harness: &str, script: &str, args: &[&str]) {
    let sandbox = Sandbox::new("").with_tools(&["lsphook", "ty", "node", harness]);
    let path = env::join_paths([&*sandbox.bin, "/usr/bin".as_ref(), "/bin".as_ref()]).unwrap();
    let mut python = Command::new(tool("python3"));
    python.arg("-B").arg(repository().join("tests/rig").join(script)).args(args);
    run(python.env_clear().env("PATH", path).env("HOME", &sandbox.home), "").ok();
}

#[track_caller]
fn scenarios(harness: &str, options: &str) {
    let args = format!("--harness {harness} --language python --patient {options}");
    rig(harness, "scenarios.py", &args.split_whitespace().collect::<Vec<_>>());
}

#[track_caller]
fn behaviour(harness: &str, name: &str) {
    rig(harness, "behaviours.py", &[name, harness]);
}

/// The scenarios in which it matters which tool edits.
const EDITS: &str = "--only new-error old-errors-shift twin-error read unopened-caller";

#[test]
fn droid_gets_everyday_errors() {
    scenarios("droid", "");
}

#[test]
fn droid_gets_them_from_a_gpt_models_patches() {
    scenarios("droid", &format!("--model gpt-5.5 {EDITS}"));
}

#[test]
fn codex_gets_everyday_errors_in_code_mode() {
    scenarios("codex", "");
}

#[test]
fn codex_gets_them_with_direct_tools() {
    scenarios("codex", &format!("--model gpt-5.5 {EDITS}"));
}

#[test]
fn codex_patches_and_reads_through_the_shell_in_any_folder() {
    behaviour("codex", "shell_patches_and_workdirs");
}

#[test]
fn a_codex_subagent_is_told_its_errors_and_stopped_for_them() {
    behaviour("codex", "subagent_answers_for_its_errors");
}

#[test]
fn claude_gets_everyday_errors() {
    scenarios("claude", "");
}

#[test]
fn claude_gets_one_report_for_a_turns_edits() {
    behaviour("claude", "one_report_per_batch");
}

#[test]
fn a_claude_subagent_is_told_its_errors_and_stopped_for_them() {
    behaviour("claude", "subagent_answers_for_its_errors");
}

#[test]
fn gemini_gets_everyday_errors() {
    scenarios("gemini", "");
}

#[test]
fn copilot_gets_everyday_errors() {
    scenarios("copilot", "");
}

#[test]
fn copilot_gets_them_from_a_gpt_models_patches() {
    scenarios("copilot", &format!("--model gpt-5.5 {EDITS}"));
}

#[test]
fn copilot_gets_one_report_from_its_own_hooks_and_claudes() {
    behaviour("copilot", "one_report_from_two_sets_of_hooks");
}

#[test]
fn copilot_answers_for_a_command_that_outlasts_its_wait() {
    behaviour("copilot", "command_that_outlasts_its_wait");
}

#[test]
fn opencode_gets_everyday_errors() {
    scenarios("opencode", "--skip end-of-turn");
}

#[test]
fn opencode_gets_them_from_a_gpt_models_patches() {
    scenarios("opencode", &format!("--model gpt-5.5 {EDITS}"));
}

#[test]
fn opencode_gets_a_second_turn_for_errors_that_still_stand() {
    behaviour("opencode", "second_turn_for_standing_errors");
}

#[test]
fn cline_gets_everyday_errors() {
    scenarios("cline", "--skip end-of-turn");
}

#[test]
fn aider_gets_a_new_error_and_an_unopened_caller() {
    behaviour("aider", "lint_command");
}
