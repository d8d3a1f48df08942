//! Reports for set-ups where a change fires no hook: `lsphook run` and the `apply_patch` wrapper.

use super::python;
use crate::support::{Agent, Codex, Sandbox, Text, repository};

const PATCH: &str = "apply_patch <<'EOF'
*** Begin Patch
*** Update File: a.py
@@
-v: int = 1
+v: int = gone
*** End Patch
EOF";

fn project() -> Sandbox {
    python("//- a.py\nold: int = 'text'\nv: int = 1").with_tools(&["lsphook"])
}

/// The wrapper stands first on PATH. The real program keeps its input, and ends with `status`.
fn with_wrapper(status: u8) -> Sandbox {
    let sandbox = project();
    let real = format!(
        "#!/bin/sh\ncat > ../input\nsed -i 's/= 1/= gone/' a.py\necho Patched.\necho Noted. >&2\nexit {status}\n"
    );
    sandbox.write_script(sandbox.bin.join("apply_patch"), &real);
    let wrapper = std::fs::read_to_string(repository().join("hooks/apply_patch")).unwrap();
    sandbox.write_script("../wrapper/apply_patch", &wrapper);
    let path = format!("{}:{}", sandbox.path("../wrapper").display(), sandbox.bin.display());
    sandbox.with_env("PATH", path)
}

/// What the command printed, and what the hooks around it said.
fn in_hooked_shell(agent: &Agent<'_>, command: &str) -> (Text, Text) {
    let mut printed = Text::default();
    let told = agent.shell_as(command, || {
        let output = agent.sh(command).assert_code(0);
        printed = output.all();
        output
    });
    (printed, told)
}

#[test]
fn run_appends_the_errors_that_its_command_caused() {
    let sandbox = project();
    let script = "cat; echo warned >&2; sed -i 's/= 1/= gone/' a.py; exit 7";
    let output =
        sandbox.run("lsphook", &["run", "--", "sh", "-c", script], "input\n").assert_code(7);
    assert!(
        output.stdout.starts_with("input\n") && output.stderr.starts_with("warned\n"),
        "{output}"
    );
    output.all().assert_errors(&["a.py:2"]);
}

#[test]
fn run_adds_nothing_when_there_is_no_news() {
    let output = project().lsphook(&["run", "--", "printf", "%s", "--json $HOME"]).assert_code(0);
    assert_eq!(&*output.all(), "--json $HOME");
}

#[test]
fn run_names_a_command_that_does_not_exist() {
    let output = project().lsphook(&["run", "--", "no-such-program"]);
    assert_ne!(output.code, 0);
    output.stderr.assert_has("no-such-program");
}

#[test]
fn run_and_the_shell_hook_report_once_between_them() {
    let sandbox = project();
    let agent = sandbox.agent(Codex).started();
    let (printed, told) = in_hooked_shell(&agent, "lsphook run -- sed -i 's/= 1/= gone/' a.py");
    printed.and(told).assert_errors(&["a.py:2"]);
    agent.stop().assert_errors(&["a.py:2"]);
}

#[test]
fn the_wrapper_passes_everything_through_and_appends_the_report() {
    for status in [0, 3] {
        let sandbox = with_wrapper(status);
        let output = sandbox.sh(PATCH).assert_code(status.into());
        assert!(output.stdout.starts_with("Patched.\n"), "{output}");
        assert!(output.stderr.starts_with("Noted.\n"), "{output}");
        output.all().assert_errors(&["a.py:2"]);
        assert_eq!(format!("apply_patch <<'EOF'\n{}EOF", sandbox.read("../input")), PATCH);
    }
}

#[test]
fn the_wrapper_never_doubles_a_hooks_report() {
    let sandbox = with_wrapper(0);
    let agent = sandbox.agent(Codex).started();
    let (printed, told) = in_hooked_shell(&agent, PATCH);
    printed.and(told).and(agent.later()).assert_errors(&["a.py:2"]);
}

#[test]
fn where_sockets_are_denied_the_wrapper_leaves_the_report_to_the_shell_hook() {
    let sandbox = with_wrapper(0);
    let denial = sandbox.socket_denial();
    let agent = sandbox.agent(Codex).started();
    let denied = format!("LD_PRELOAD={} {PATCH}", denial.display());
    let (printed, told) = in_hooked_shell(&agent, &denied);
    assert_eq!(printed.split_whitespace().collect::<Vec<_>>(), ["Patched.", "Noted."]);
    told.assert_errors(&["a.py:2"]);
}
