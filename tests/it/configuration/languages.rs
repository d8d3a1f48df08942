//! The further languages that `lsphook servers` calls verified, each on its real server.

use crate::support::{Droid, Sandbox};

/// `sound` becomes broken on `line` when `old` gives way to `new`.
#[track_caller]
fn verify(tools: &[&str], file: &str, sound: &str, (old, new): (&str, &str), line: u32) {
    let sandbox = Sandbox::new("").with_tools(tools);
    sandbox.write(file, sound);
    let agent = sandbox.agent(Droid).started();
    for _ in 0..2 {
        agent.edit(file, old, new).assert_line(&[&format!("{file}:{line}:"), ": error: "]);
        agent.edit(file, new, old).assert_errors(&[]).assert_has("fixed");
    }
    // A server that ends a clean edit only by staying silent would now leave it pending.
    let text = format!("{sound}\n");
    agent.write(file, &text).assert_errors(&[]).assert_lacks("not checked");
    assert_eq!(sandbox.sh("ls -A").ok().trim(), file, "the server wrote into the project");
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
fn fortran() {
    let sound = "program a\n  implicit none\n  integer :: n\n  integer :: m\nend program a\n";
    verify(&["fortls"], "a.f90", sound, ("integer :: m", "integer ::  n"), 4);
}

#[test]
fn json() {
    let tools = ["vscode-json-languageserver", "node"];
    verify(&tools, "a.json", "{\n  \"a\": true\n}\n", ("true", "yes"), 2);
}

#[test]
fn lua() {
    verify(&["lua-language-server"], "a.lua", "local a = 1\nreturn a + 2\n", ("+ 2", "+ + )"), 2);
}

#[test]
fn php() {
    verify(
        &["intelephense", "node"],
        "a.php",
        "<?php\necho strlen('a');\n",
        ("strlen", "lenstr"),
        2,
    );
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
