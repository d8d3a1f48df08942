//! Programs behind a version manager's shims run confined, in the workspace and in a checkout.

use std::fs;

use crate::checks::{assert_holds, with_ci};
use crate::support::{Sandbox, tool};

const PROJECT: &str = "//- ruff.toml\n//- a.py\nv = 1";
const BROKEN: [&str; 3] = ["a.py", "1", "gone"];
/// mise refuses a file with variables unless the user has trusted it.
const MISE_SETTINGS: &str = "[tools]\nnode = '24.0.0'\n[env]\nMODE = 'test'\n";

/// ruff is nowhere but among the programs of mise's Node.js, and the shims are first on PATH.
fn under_mise() -> Sandbox {
    let sandbox = Sandbox::new(PROJECT).with_tools(&["mise"]).with_env("MISE_OFFLINE", "1");
    let folder = sandbox.home.join("versions");
    let installed = folder.join("installs/node/24.0.0/bin");
    fs::create_dir_all(&installed).unwrap();
    std::os::unix::fs::symlink(tool("node"), installed.join("node")).unwrap();
    fs::copy(tool("ruff"), installed.join("ruff")).unwrap();
    let path = format!("{}:{}", folder.join("shims").display(), sandbox.bin.display());
    with_ci(sandbox.with_env("PATH", path).with_env("MISE_DATA_DIR", folder), &["ruff check"])
}

#[test]
fn mise_with_its_settings_in_the_project_or_above_it() {
    for file in ["mise.toml", "../mise.toml", "../.config/mise/config.toml"] {
        let sandbox = under_mise();
        sandbox.write(file, MISE_SETTINGS);
        sandbox.sh(&format!("mise trust {file} && mise reshim && ruff --version")).ok();
        assert_holds(&sandbox.with_git(), BROKEN, &["a.py:1"]);
    }
}

#[test]
fn mise_in_a_work_tree_whose_main_checkout_has_its_settings() {
    let sandbox = under_mise().with_git();
    sandbox.write("mise.toml", MISE_SETTINGS);
    sandbox.sh("mise trust && mise reshim && git worktree add -q .trees/other").ok();
    sandbox.write(".trees/other/a.py", "v = gone\n");
    let said = sandbox.lsphook(&["--workspace", ".trees/other", "check", ".trees/other/a.py"]);
    said.all().assert_has("F821").assert_lacks("not checked");
}
