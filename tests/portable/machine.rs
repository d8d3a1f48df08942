//! A throwaway home and project, whose paths have a space, and an agent that works there.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::{SYSTEM_VARIABLES, native_spelling};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::output::{Output, Text, run};

/// So generous that a loaded machine, or Wine, cannot fail a test about what is told.
const POLICY: &str = "
[policy]
write_budget_ms = 25000
read_budget_ms = 25000
stop_budget_ms = 25000
";
const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n";
const TYPE_CHECKERS: [&str; 4] = ["ty", "pyright", "basedpyright", "pyrefly"];

pub struct Machine {
    pub home: AbsPath,
    pub project: AbsPath,
    calls: Cell<u32>,
    _temporary: TempDir,
}

impl Machine {
    /// A repository with these files committed, which `server` checks.
    pub fn new(server: &str, files: &[(&str, &str)]) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let top = AbsPath::new(temporary.path()).unwrap().canonical();
        let machine = Self {
            home: top.join("Jo Doe"),
            project: top.join("My Project"),
            calls: Cell::new(0),
            _temporary: temporary,
        };
        let mut config = POLICY.to_owned();
        for other in TYPE_CHECKERS.iter().filter(|name| **name != server) {
            config += &format!("[servers.{other}]\nenabled = false\n");
        }
        machine.write(machine.config_file(), &config);
        machine.write(machine.home.join(".gitconfig"), GIT_CONFIG);
        for (name, text) in files {
            machine.write(name, text);
        }
        for arguments in [&["init", "-q"][..], &["add", "-A"], &["commit", "-q", "-m", "start"]] {
            machine.git(arguments);
        }
        machine
    }

    fn config_file(&self) -> AbsPath {
        self.home.join(".config/lsphook/config.toml")
    }

    pub fn configure(&self, more: &str) {
        self.write(self.config_file(), &(self.read(self.config_file()) + more));
    }

    /// Here and below, a relative path is taken from the project.
    pub fn write(&self, file: impl AsRef<Path>, text: &str) {
        let file = self.project.join(file);
        fs::create_dir_all(file.join("..")).unwrap();
        fs::write(file, text).unwrap();
    }

    pub fn read(&self, file: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(file)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(native_spelling(&self.project));
        for name in SYSTEM_VARIABLES.iter().chain(&["TEMP", "TMP"]) {
            command.envs(env::var_os(name).map(|value| (name, value)));
        }
        let home = native_spelling(&self.home);
        command.env("HOME", &home).env("USERPROFILE", &home).env("GIT_CONFIG_NOSYSTEM", "1");
        // This is how Windows spells the name.
        command.env(if cfg!(windows) { "Path" } else { "PATH" }, search_path());
        command
    }

    pub fn git(&self, arguments: &[&str]) {
        run(self.command("git").args(arguments), "").ok();
    }

    #[track_caller]
    pub fn lsphook(&self, arguments: &[&str]) -> Output {
        run(self.command(binary("lsphook")).args(arguments), "")
    }

    /// Claude Code's payload for this event, with paths as the system spells them.
    pub fn payload(&self, event: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = event.into();
        fields["session_id"] = "session".into();
        fields["cwd"] = native_spelling(&self.project).into();
        fields.to_string()
    }

    fn fire(&self, hook: &str, event: &str, fields: Value) -> Text {
        let mut command = self.command(binary(hook));
        told(&run(command.args(["--harness", "claude"]), self.payload(event, fields)).ok())
    }

    pub fn started(self) -> Self {
        self.fire("session-start", "SessionStart", json!({"source": "startup"}));
        self.lsphook(&["status", "--wait"]).ok();
        self
    }

    /// Has `effect` happen as a call of this tool, and gives what the agent is told of it.
    pub fn call(&self, tool: &str, input: Value, effect: impl FnOnce()) -> Text {
        self.calls.set(self.calls.get() + 1);
        let id = format!("call-{}", self.calls.get());
        let mut fields = json!({"tool_name": tool, "tool_input": input, "tool_use_id": id});
        self.fire("on-write", "PreToolUse", fields.clone());
        effect();
        fields["tool_response"] = json!({});
        self.fire("on-write", "PostToolUse", fields)
    }

    pub fn edit(&self, file: &str, old: &str, new: &str) -> Text {
        self.edit_as(&native_spelling(&self.project.join(file)), old, new)
    }

    /// The same with the file's path as the tool spells it.
    pub fn edit_as(&self, path: &str, old: &str, new: &str) -> Text {
        let input = json!({"file_path": path, "old_string": old, "new_string": new});
        self.call("Edit", input, || self.write(path, &self.read(path).replacen(old, new, 1)))
    }

    pub fn stop(&self) -> Text {
        self.fire("on-stop", "Stop", json!({}))
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let logs = self.lsphook(&["logs"]).all();
        let stopped = self.lsphook(&["stop", "--all"]);
        if thread::panicking() {
            let hooks = fs::read_to_string(self.home.join(".cache/lsphook/hooks.log"));
            eprintln!("-- the logs\n{logs}\n{}", hooks.unwrap_or_default());
        } else {
            stopped.ok();
            logs.assert_lacks("panicked");
        }
    }
}

/// The text in a hook's answer.
pub fn told(answer: &str) -> Text {
    let answer: Value = if answer.is_empty() { Value::Null } else { answer.parse().unwrap() };
    let text = answer["hookSpecificOutput"]["additionalContext"].as_str();
    Text(text.or(answer["reason"].as_str()).unwrap_or_default().to_owned())
}

pub fn binary(name: &str) -> AbsPath {
    // Under Wine, the path that cargo gives lacks a drive.
    let lsphook = std::path::absolute(env!("CARGO_BIN_EXE_lsphook")).unwrap();
    AbsPath::new(lsphook).unwrap().join(format!("../{name}{}", env::consts::EXE_SUFFIX))
}

/// The pinned tools of `tests/tools/install.sh` come first, where there are any.
fn search_path() -> std::ffi::OsString {
    let usual = || Some(env::home_dir()?.join(".cache/lsphook-tools"));
    let tools = env::var_os("LSPHOOK_TOOLS").map(PathBuf::from).or_else(usual);
    let pinned = tools.map(|tools| tools.join("bin")).filter(|_| cfg!(target_os = "linux"));
    let path = env::var_os("PATH").unwrap();
    env::join_paths(pinned.into_iter().chain(env::split_paths(&path))).unwrap()
}
