//! Nothing that the agent can write decides what runs, until the user has trusted that content.

use serde_json::json;

use super::{check, script_for, table_for};
use crate::support::{Droid, Sandbox};

#[test]
fn a_projects_servers_wait_for_trust_and_an_edit_withdraws_it() {
    let sandbox = Sandbox::new("//- a.fake\nERROR major\nWARNING minor");
    let fake = sandbox.unconfigured_fake("fake");
    let server = table_for("fake", &fake, "");
    let text = format!("[policy]\nmin_severity = 'error'\n{server}extensions = ['fake']\n");
    sandbox.write(".lsphook.toml", &text);
    let told = sandbox.agent(Droid).write("b.fake", "ERROR unseen\n");
    told.assert_errors(&[]).assert_line(&[".lsphook.toml:4", "lsphook trust"]);
    sandbox.lsphook(&["trust", "--dry-run"]).ok().assert_has("fake-server");
    check(&sandbox, &["a.fake"]).assert_errors(&[]);
    assert!(fake.starts().is_empty());

    let trusted = sandbox.lsphook(&["trust", "--json"]).json();
    assert_eq!(trusted["settings"][0]["value"], json!(fake.command("")));
    check(&sandbox, &["a.fake"]).assert_errors(&["a.fake:1"]).assert_lacks("minor");

    for edited in [format!("{text}env.A = 'b'\n"), format!("{text}broken")] {
        sandbox.write(".lsphook.toml", edited);
        check(&sandbox, &["a.fake"]).assert_errors(&[]);
    }
    sandbox.lsphook(&["trust"]).assert_code(1).all().assert_has("nothing was trusted");
    assert_eq!(fake.starts().len(), 1);

    sandbox.write(".lsphook.toml", &text);
    check(&sandbox, &["a.fake"]).assert_errors(&["a.fake:1"]);
    sandbox.lsphook(&["trust", "--revoke"]).ok();
    check(&sandbox, &["a.fake"]).assert_errors(&[]);
}

#[test]
fn only_policy_is_free() {
    let sandbox = Sandbox::new("");
    let text = "restricted = false\n[broker]\nlog_file = 'x'\n[servers.ty]\nenv.A = 'b'\n\
        [languages.python]\nextensions = ['x']\n[policy]\nmax_per_file = 1\n";
    sandbox.write(".lsphook.toml", text);
    let from_project = || {
        let config = sandbox.lsphook(&["config", "--json"]).json();
        let is_projects =
            |it: &&serde_json::Value| it["origin"].to_string().contains(".lsphook.toml");
        config["settings"].as_array().unwrap().iter().filter(is_projects).count()
    };
    assert_eq!(from_project(), 1);
    sandbox.lsphook(&["trust"]).ok();
    assert_eq!(from_project(), 5);

    sandbox.sh("cp -r . ../copy").ok();
    assert_eq!(
        sandbox.lsphook(&["config", "--json", "--workspace", "../copy"]).json()["trusted"],
        false
    );
    sandbox.sh("sed -i.old 's/\"version\": 1/\"version\": 2/' ~/.config/lsphook/trusted/*").ok();
    assert_eq!(from_project(), 1);
    sandbox.lsphook(&["config"]).all().assert_has("from another version");
}

#[test]
fn a_program_in_the_workspace_waits_for_trust_however_it_is_reached() {
    for (place, link) in [("sub/node_modules/.bin/x-ls", false), ("tools/x-ls", false), ("x", true)]
    {
        let sandbox = Sandbox::new("//- sub/top\n//- sub/a.x\nERROR broken");
        let path = std::env::join_paths([sandbox.path("tools"), sandbox.bin.clone()]).unwrap();
        let sandbox = sandbox.with_env("PATH", path);
        sandbox.configure(
            "[servers.x]\ncommand = ['x-ls']\nextensions = ['x']\nroot_markers = ['top']",
        );
        let fake = sandbox.unconfigured_fake("x");
        sandbox.write_script(place, &script_for(&fake, ""));
        if link {
            std::os::unix::fs::symlink(sandbox.path(place), sandbox.bin.join("x-ls")).unwrap();
        }
        check(&sandbox, &["sub/a.x"]).assert_line(&["not checked", "lsphook trust"]);
        sandbox.lsphook(&["servers"]).ok();
        sandbox.lsphook(&["trust"]).ok().assert_has(place);
        assert!(fake.starts().is_empty());
        check(&sandbox, &["sub/a.x"]).assert_errors(&["sub/a.x:1"]);

        sandbox.sh(&format!("echo '# edited' >> {place}")).ok();
        check(&sandbox, &["sub/a.x"]).assert_line(&["not checked", "lsphook trust"]);
    }
}

#[test]
fn a_script_that_a_trusted_command_names_is_trusted_for_its_content() {
    let sandbox = Sandbox::new("//- a.x\nERROR broken");
    sandbox.write(".lsphook.toml", "[servers.x]\ncommand = ['sh', 'serve.sh']\nextensions = ['x']");
    sandbox.write("serve.sh", script_for(&sandbox.unconfigured_fake("x"), ""));
    sandbox.lsphook(&["trust"]).ok();
    check(&sandbox, &["a.x"]).assert_errors(&["a.x:1"]);
    sandbox.write("serve.sh", "touch ran");
    check(&sandbox, &["a.x"]).assert_line(&["serve.sh", "lsphook trust"]);
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn the_users_copy_stands_in_for_an_untrusted_one() {
    let sandbox = Sandbox::new("//- a.py\nv: int = 'one'").with_tools(&["ty"]);
    sandbox.write_script(".venv/bin/ty", "#!/bin/sh\ntouch ~/ran\n");
    check(&sandbox, &["a.py"]).assert_errors(&["a.py:1"]);
    assert!(!sandbox.home.join("ran").exists());
}

#[test]
fn restricted_withholds_build_scripts() {
    let sandbox = Sandbox::new(
        "
        //- Cargo.toml
        package = { name = 'a', edition = '2021' }
        //- src/lib.rs
        pub const A: u8 = \"one\";
        ",
    )
    .with_tools(&["cargo"]);
    // The second is a mistake, which must not lift the protection.
    for config in ["restricted = true", "[policy]\nrestricted = true"] {
        sandbox.write(sandbox.config_file(), config);
        check(&sandbox, &["src/lib.rs"]).assert_line(&[
            "not checked",
            "restricted",
            "lsphook trust",
        ]);
        sandbox.lsphook(&["stop"]).ok();
    }
    assert!(!sandbox.path("Cargo.lock").exists());
    sandbox.lsphook(&["trust"]).ok();
    check(&sandbox, &["src/lib.rs"]).assert_errors(&["src/lib.rs:1"]);
}

#[test]
fn restricted_withholds_the_projects_typescript() {
    let sandbox = Sandbox::new("//- tsconfig.json\n{}\n//- a.ts\nexport const n: number = 'one';")
        .with_typescript(7)
        .with_tools(&["typescript-language-server"])
        .with_config("restricted = true");
    check(&sandbox, &["a.ts"]).assert_line(&["not checked", "TypeScript 7", "lsphook trust"]);
    sandbox.lsphook(&["trust"]).ok();
    check(&sandbox, &["a.ts"]).assert_errors(&["a.ts:1"]);
}

#[test]
fn restricted_reads_the_projects_packages_but_does_not_run_its_interpreter() {
    let sandbox = Sandbox::new("//- a.py\nimport only_here\nv: int = only_here.NAME")
        .with_tools(&["pyright"])
        .with_config("restricted = true");
    super::python::make_virtualenv(&sandbox, ".venv", "only_here");
    sandbox.sh("rm .venv/bin/python").ok();
    sandbox.write_script(
        ".venv/bin/python",
        "#!/bin/sh\ntouch \"$TMPDIR/ran\"\nexec \"$0\"3 \"$@\"\n",
    );
    let has_run = || !sandbox.sh("find ~ -name ran").ok().is_empty();
    check(&sandbox, &["a.py"]).assert_errors(&["a.py:2"]);
    assert!(!has_run());
    sandbox.lsphook(&["trust"]).ok();
    check(&sandbox, &["a.py"]).assert_errors(&["a.py:2"]);
    assert!(has_run());
}
