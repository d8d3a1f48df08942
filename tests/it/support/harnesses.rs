//! The real harnesses, outside any session.

use std::fs::OpenOptions;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Sandbox, run, tool};

/// One of a harness's own commands, cut off from the network where the machine allows that.
pub fn offline(sandbox: &Sandbox, harness: &str) -> Command {
    sandbox.install(harness);
    let unshare = || {
        let mut command = sandbox.command(tool("unshare"));
        command.args(["--net", "--map-root-user"]);
        command
    };
    let mut command =
        if run(unshare().arg("true"), "").code == 0 { unshare() } else { sandbox.command("env") };
    command.arg(harness);
    command
}

/// Does what the user does in Codex's review of hooks: saves the hash that Codex gives for each.
pub fn approve_hooks(sandbox: &Sandbox) {
    let mut server = offline(sandbox, "codex");
    server.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = server.spawn().unwrap();
    let client = json!({"clientInfo": {"name": "test", "version": "1"}});
    let hello = json!({"id": 1, "method": "initialize", "params": client});
    let list = json!({"id": 2, "method": "hooks/list", "params": {"cwds": [sandbox.project]}});
    writeln!(server.stdin.as_ref().unwrap(), "{hello}\n{list}").unwrap();
    let lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
    let answer = lines.map(|line| line.unwrap().parse::<Value>().unwrap()).find(|it| it["id"] == 2);
    server.wait_with_output().unwrap();

    let config = sandbox.home.join(".codex/config.toml");
    let mut config = OpenOptions::new().create(true).append(true).open(config).unwrap();
    for hook in answer.unwrap()["result"]["data"][0]["hooks"].as_array().unwrap() {
        let (key, hash) = (&hook["key"], &hook["currentHash"]);
        writeln!(config, "[hooks.state.{key}]\ntrusted_hash = {hash}").unwrap();
    }
}
