//! The further languages that `lsphook servers` calls verified, each on its real server.

use crate::support::{Droid, Sandbox, wait_until};

/// A clean edit also gets its answer, and does not wait for a silence to end.
#[track_caller]
fn verify(tools: &[&str], file: &str, sound: &str, edit: (&str, &str), line: u32) {
    let sandbox = break_and_mend(tools, file, sound, edit, line);
    let report = sandbox.agent(Droid).write(file, &format!("{sound}\n"));
    report.assert_errors(&[]).assert_lacks("not checked");
}

/// `sound` breaks on `line` when `old` gives way to `new`.
#[track_caller]
fn break_and_mend(
    tools: &[&str],
    file: &str,
    sound: &str,
    (old, new): (&str, &str),
    line: u32,
) -> Sandbox {
    let sandbox = Sandbox::new("").with_tools(tools);
    sandbox.write(file, sound);
    let agent = sandbox.agent(Droid).started();
    // A loaded machine can make a server outlast the silence. Its answer must then come later.
    let edit = |old, new, expected| {
        let mut told = agent.edit(file, old, new);
        if told.contains("said nothing") {
            wait_until("the answer comes", || {
                told = told.clone().and(agent.later());
                told.contains(expected)
            });
        }
        told.assert_has(expected).clone()
    };
    for _ in 0..2 {
        edit(old, new, ": error: ").assert_line(&[&format!("{file}:{line}:"), ": error: "]);
        edit(new, old, "fixed").assert_errors(&[]);
    }
    assert_eq!(sandbox.sh("ls -A").ok().trim(), file, "the server wrote into the project");
    sandbox
}

#[test]
fn bash() {
    let tools = ["bash-language-server", "shellcheck", "node"];
    verify(
        &tools,
        "a.sh",
        "#!/bin/sh\nname=one\necho \"$name\"\n",
        ("name=one", "name= $[ one"),
        2,
    );
}

#[test]
fn dockerfile() {
    verify(
        &["docker-langserver", "node"],
        "Dockerfile",
        "FROM scratch\nCOPY a b\n",
        ("COPY", "COPI"),
        2,
    );
}

#[test]
fn json() {
    let tools = ["vscode-json-languageserver", "node"];
    verify(&tools, "a.json", "{\n  \"a\": true\n}\n", ("true", "yes"), 2);
}

/// Its server says nothing while a file stays clean, and silence never passes for clean.
#[test]
fn lua() {
    let sound = "local a = 1\nreturn a + 2\n";
    let sandbox = break_and_mend(&["lua-language-server"], "a.lua", sound, ("+ 2", "+ + )"), 2);
    let report = sandbox.agent(Droid).write("a.lua", &format!("{sound}\n"));
    report.assert_errors(&[]).assert_line(&["a.lua", "unconfirmed"]);
}

/// A syntax error, since undefined names come only after indexing, whose end has no usual sign.
#[test]
fn php() {
    verify(&["intelephense", "node"], "a.php", "<?php\necho strlen('a');\n", ("'a')", "'a'"), 2);
}

#[test]
fn prisma() {
    let sound = "model A {\n  id Int @id\n}\n";
    verify(&["prisma-language-server", "node"], "a.prisma", sound, ("Int", "Whole"), 2);
}

#[test]
fn svelte() {
    let sound = "<script lang=\"ts\">\n  const n: number = 1;\n</script>\n<p>{n}</p>\n";
    verify(&["svelteserver", "node"], "A.svelte", sound, ("= 1", "= 'one'"), 2);
}

#[test]
fn toml() {
    verify(&["tombi"], "a.toml", "a = 1\nb = 2\n", ("b = 2", "a = 3"), 2);
}

#[test]
fn yaml() {
    verify(&["yaml-language-server", "node"], "a.yaml", "a: 1\nb: 2\n", ("b: 2", "a: 3"), 2);
}
