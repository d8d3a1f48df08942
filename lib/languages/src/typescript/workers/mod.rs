//! Keeps tsc and ESLint alive between runs. Node is told to load one of the scripts here ahead of
//! the tool's own, so the tool gets the same arguments, variables and packages as from its command.

use std::process::Command;

use lsphook_tools::run::{Output, Run};
use lsphook_tools::worker::Worker;
use lsphook_workspace::platform;

const SCRIPTS: [(&str, &str); 4] = [
    ("eslint.js", include_str!("eslint.js")),
    ("reach.js", include_str!("reach.js")),
    ("serve.js", include_str!("serve.js")),
    ("tsc.js", include_str!("tsc.js")),
];

/// What `command` would print. `None` if it must be run for that.
pub fn ask(run: &mut Run<'_>, script: &str, command: Command) -> Option<Output> {
    let worker = std::mem::take(run.memory::<Worker>());
    let output = worker.ask(run, || preloading(run, script, command));
    *run.memory() = worker;
    output
}

fn preloading(run: &Run<'_>, script: &str, mut command: Command) -> Option<Command> {
    let folder = &run.launch.folders.notes;
    platform::ensure_private_dir(folder).ok()?;
    for (name, text) in SCRIPTS {
        platform::write_atomically(&folder.join(name), text.as_bytes()).ok()?;
    }
    // Otherwise a `package.json` in a folder above would say what kind of module they are.
    platform::write_atomically(&folder.join("package.json"), b"{}").ok()?;
    let options = run.launch.env.get("NODE_OPTIONS").map_or("", String::as_str);
    let path = serde_json::to_string(&folder.join(script)).ok()?;
    command.env("LSPHOOK_NODE_OPTIONS", options);
    command.env("NODE_OPTIONS", format!("{options} --require {path}"));
    Some(command)
}
