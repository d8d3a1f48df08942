//! Which program a caller gets, and what is said when there is none.

use serde_json::json;

use super::{check, script_for, servers};
use crate::support::{Droid, Sandbox};

/// The project and its server appear after the session has started.
#[test]
fn a_project_and_its_server_may_come_later() {
    let sandbox = Sandbox::new("").with_git();
    let agent = sandbox.agent(Droid).started();
    agent.write("pyproject.toml", "[project]\nname = 'a'\nversion = '1'\n").assert_silent();
    agent.write("a.py", "v: int = 1\n").assert_line(&["not checked", "npm install -g pyright"]);
    agent.write("b.py", "v: int = 1\n").assert_silent();
    sandbox.install("ty");
    agent.edit("a.py", "1", "'one'").assert_errors(&["a.py:1"]);
}

/// Each caller's server has that caller's environment, and outlives its TMPDIR.
#[test]
fn callers_with_different_environments_get_their_own_servers() {
    let sandbox = Sandbox::new("//- ../tmp-a/x\n//- ../tmp-b/x");
    let fake = sandbox.fake("");
    let [first, second] = ["a", "b"].map(|name| {
        (sandbox.agent(Droid))
            .with_env("VIRTUAL_ENV", sandbox.root.join(name))
            .with_env("TMPDIR", sandbox.root.join(format!("tmp-{name}")))
    });
    first.write("a.fake", "ERROR one\n").assert_errors(&["a.fake:1"]);
    sandbox.sh("rm -r ../tmp-a").ok();
    second.write("b.fake", "ERROR two\n").assert_errors(&["b.fake:1"]);

    let starts = fake.starts();
    let environments: Vec<_> = starts.iter().map(|it| it["env"]["VIRTUAL_ENV"].clone()).collect();
    assert_eq!(environments, ["a", "b"].map(|name| json!(sandbox.root.join(name))));
    assert!(starts.iter().all(|it| sandbox.path(it["env"]["TMPDIR"].as_str().unwrap()).is_dir()));
}

/// The program comes from the caller's PATH, not from the broker's.
#[test]
fn each_caller_gets_the_program_on_its_own_path() {
    let sandbox =
        Sandbox::new("").with_config("[servers.x]\ncommand = ['x-ls']\nextensions = ['x']");
    let fake = sandbox.unconfigured_fake("x");
    sandbox.lsphook(&["start"]).ok();
    for (name, folders) in [("a", "a"), ("b", "b"), ("a", "unrelated:/nowhere:a")] {
        let source = format!("from-{name}");
        let program = sandbox.root.join(name).join("x-ls");
        if !program.exists() {
            sandbox.write_script(program, &script_for(&fake, &format!("--source {source}")));
        }
        let folders = folders.split(':').chain(["bin"]).map(|it| sandbox.root.join(it));
        let agent = sandbox.agent(Droid).with_env("PATH", std::env::join_paths(folders).unwrap());
        agent
            .write(&format!("{name}.x"), &format!("ERROR {}\n", fake.starts().len()))
            .assert_has(&source);
    }
    assert_eq!(fake.starts().len(), 2, "callers who find one program share it");
}

#[test]
fn a_program_that_cannot_run_counts_as_missing() {
    let sandbox = Sandbox::new("//- a.py\nv: int = 'one'");
    let dead_shim =
        "#!/bin/sh\necho 'pyenv: pyright-langserver: command not found' >&2\nexit 127\n";
    sandbox.write_script(sandbox.bin.join("pyright-langserver"), dead_shim);
    sandbox.write_script(sandbox.bin.join("basedpyright-langserver"), "#!/gone/bin/python\n");
    let proxy = "#!/bin/sh\necho \"error: Unknown binary in official toolchain\" >&2\nexit 1\n";
    sandbox.write_script(sandbox.bin.join("ty"), proxy);
    check(&sandbox, &["a.py"]).assert_line(&[
        "cannot run",
        "command not found",
        "npm install -g pyright",
    ]);

    // A working copy further along is used.
    let local = sandbox.home.join(".local/bin");
    std::fs::create_dir_all(&local).unwrap();
    std::os::unix::fs::symlink(crate::support::tool("ty"), local.join("ty")).unwrap();
    check(&sandbox, &["a.py"]).assert_errors(&["a.py:1"]);
}

#[test]
fn a_users_server_runs_beside_the_built_in_one_and_excuses_its_absence() {
    let sandbox = Sandbox::new("//- a.py\nv: int = 'one'\n# ERROR mine");
    sandbox.fake("");
    sandbox.configure("[servers.fake]\nextensions = ['py']");
    check(&sandbox, &["a.py"]).assert_errors(&["a.py:2"]).assert_lacks("pyright");
    sandbox.install("ty");
    check(&sandbox, &["a.py"]).assert_errors(&["a.py:1", "a.py:2"]);
    assert_eq!(servers(&sandbox), ["fake .", "ty ."]);
}

#[test]
fn a_users_missing_server_is_named_with_its_line() {
    let sandbox = Sandbox::new("//- a.x\n");
    sandbox.write(sandbox.config_file(), "[servers.x]\ncommand = ['x-ls']\nextensions = ['x']");
    check(&sandbox, &["a.x"]).assert_line(&[
        "not checked",
        "`x-ls` was not found",
        "config.toml:2",
    ]);
}

#[test]
fn a_manifest_does_not_ask_for_a_server_of_its_own() {
    let sandbox = Sandbox::new("");
    let agent = sandbox.agent(Droid);
    for manifest in ["package.json", "tsconfig.build.json", "ruff.toml"] {
        agent.write(manifest, if manifest.ends_with("json") { "{}" } else { "\n" }).assert_silent();
    }
    agent.write(".lsphook.toml", "\n").assert_lacks("not checked");
    agent.write("data.json", "{}").assert_line(&["not checked", "npm install"]);
}

/// `nice` is in `/usr/bin`, which is not on the sandbox's PATH.
#[test]
fn the_systems_servers_are_found_off_path_unless_that_is_switched_off() {
    let sandbox = Sandbox::new("//- a.one\nfine");
    sandbox.configure("[servers.one]\ncommand = ['nice']\nextensions = ['one']");
    let program = || {
        let listed = sandbox.lsphook(&["servers", "--json"]).json();
        let mut servers = listed["servers"].as_array().unwrap().iter();
        servers.find(|server| server["name"] == "one").unwrap()["program"].clone()
    };
    assert!(program().is_null());
    sandbox.configure("system_servers = true");
    assert!(program().as_str().unwrap().ends_with("/bin/nice"));
}
