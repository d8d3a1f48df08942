use std::path::PathBuf;
use std::process::Command;

use crate::support::{Sandbox, binary, repository, run};

fn example(name: &str) -> PathBuf {
    // A whole run has built them already; one with `--test it` has not.
    let build = ["test", "--workspace", "--locked", "--no-run", "--quiet"];
    run(Command::new(env!("CARGO")).args(build).current_dir(repository()), "").ok();
    binary("fake-server").with_file_name("examples").join(name)
}

#[test]
fn a_program_checks_a_change() {
    let sandbox = Sandbox::new("//- a.fake\nERROR old").with_git();
    let _fake = sandbox.fake("");
    let check = || run(&mut sandbox.command(example("check_change")), "");
    check().ok().assert_silent();
    sandbox.write("a.fake", "ERROR new\nERROR old\n");
    assert_eq!(&*check().assert_code(1).stdout, "a.fake:1: new\n");
    assert_eq!(sandbox.processes(), []);
}

#[test]
fn a_hook_for_a_new_harness_tells_new_errors_and_holds_the_turn() {
    let sandbox = Sandbox::new("//- a.fake\nERROR old").with_tools(&["lsphook"]);
    let (_fake, program) = (sandbox.fake(""), example("new_harness"));
    let hook = |payload: &str| run(&mut sandbox.command(&program), payload).ok();
    hook(r#"{"session": "1", "before": "a.fake"}"#).assert_silent();
    sandbox.write("a.fake", "ERROR new\nERROR old\n");
    hook(r#"{"session": "1", "after": "a.fake"}"#).assert_errors(&["a.fake:1"]);
    hook(r#"{"session": "1"}"#).assert_errors(&["a.fake:1"]);
    hook(r#"{"session": "2"}"#).assert_silent();
}
