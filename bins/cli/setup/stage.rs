//! Plays a harness against the installed hook binaries. The project and the runtime state are
//! temporary, so it neither leaves a trace nor counts as a hook that has fired.

use crate::cli::Globals;
use crate::cli::output;
use crate::install::HooksDir;
use anyhow::{Context, Result, ensure};
use lsphook_broker::client;
use lsphook_model::path::AbsPath;
use lsphook_workspace::files::workspace::Runtime;
use serde_json::{Value, json};
use std::fs;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

/// The user's own policy might hold a report back.
const POLICY: &str =
    "[policy]\nwrite_budget_ms = 25000\nend_of_turn_only = false\nstop_check = true\n";

/// A project and its broker, both gone on drop.
pub struct Stage<'a> {
    hooks: &'a HooksDir,
    root: AbsPath,
    pub project: AbsPath,
    pub config_file: Option<AbsPath>,
    _temporary: tempfile::TempDir,
}

impl<'a> Stage<'a> {
    pub fn new(hooks: &'a HooksDir, globals: &Globals) -> Result<Self> {
        let temporary = tempfile::Builder::new().prefix("lsphook-").tempdir()?;
        let root = globals.cwd()?.join(temporary.path()).canonical();
        let config_file =
            globals.config.as_ref().map(|file| globals.cwd().map(|cwd| cwd.join(file)));
        let (project, config_file) = (root.join("shapes"), config_file.transpose()?);
        // So that it is a workspace of its own, wherever temporary files go.
        fs::create_dir_all(project.join(".git"))?;
        fs::write(project.join(".lsphook.toml"), POLICY)?;
        Ok(Self { hooks, root, project, config_file, _temporary: temporary })
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let file = self.project.join(name);
        fs::create_dir_all(file.join(".."))?;
        Ok(fs::write(file, text)?)
    }

    /// Starts a session. Returns once the server has loaded, as it would have while the model
    /// thought. The error is why it has not checked the file.
    pub fn start(&self, file: &str) -> Result<Result<(), String>> {
        self.hook("session-start", "SessionStart", json!({"source": "startup"}))?;
        let check = self.command("lsphook").args(["check", file]).output()?;
        let said =
            String::from_utf8_lossy(&[check.stdout, check.stderr].concat()).trim().to_owned();
        self.command("lsphook").args(["status", "--wait"]).output()?;
        Ok(if check.status.code() == Some(output::UNCHECKED.into()) { Err(said) } else { Ok(()) })
    }

    /// Replaces text in a file, with the edit tool or as if by a command. Gives the report.
    pub fn edit(&self, name: &str, [old, new]: [&str; 2], by_shell: bool) -> Result<String> {
        let file = self.project.join(name);
        let call = if by_shell {
            json!({"tool_name": "Bash", "tool_input": {"command": "make"}})
        } else {
            json!({"tool_name": "Edit", "tool_input": {"file_path": file, "old_string": old, "new_string": new}})
        };
        let text = fs::read_to_string(&file)?;
        ensure!(text.contains(old), "{name} does not have `{old}`");
        self.hook("on-write", "PreToolUse", call.clone())?;
        fs::write(&file, text.replacen(old, new, 1))?;
        let report = self.after(call)?;
        // A slow machine is no fault of the server's.
        Ok(if report.contains("is still working") {
            report + "\n" + &self.later()?
        } else {
            report
        })
    }

    /// What the next hook brings, once the checkers are done.
    fn later(&self) -> Result<String> {
        self.command("lsphook").args(["status", "--wait"]).output()?;
        self.after(json!({"tool_name": "Bash", "tool_input": {"command": "true"}}))
    }

    fn after(&self, call: Value) -> Result<String> {
        let answer = self.hook("on-write", "PostToolUse", call)?;
        Ok(answer["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap_or_default()
            .to_owned())
    }

    /// What keeps the turn from ending.
    pub fn stop(&self) -> Result<String> {
        let answer = self.hook("on-stop", "Stop", json!({}))?;
        Ok(answer["reason"].as_str().unwrap_or_default().to_owned())
    }

    pub fn hook_log(&self) -> String {
        fs::read_to_string(self.runtime().hook_log()).unwrap_or_default()
    }

    /// Sends one event in Claude Code's form, and returns the answer; null for none.
    fn hook(&self, name: &str, event: &str, mut payload: Value) -> Result<Value> {
        payload["session_id"] = "demo".into();
        payload["hook_event_name"] = event.into();
        payload["cwd"] = json!(self.project);
        let mut input = tempfile::tempfile_in(&self.root)?;
        input.write_all(payload.to_string().as_bytes())?;
        input.rewind()?;
        let output = self.command(name).args(["--harness", "claude"]).stdin(input).output();
        let output = output.with_context(|| format!("cannot run {}", self.hooks.0.join(name)))?;
        Ok(serde_json::from_slice(&output.stdout).unwrap_or_default())
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(self.hooks.0.join(name));
        command.current_dir(&self.project).stdin(Stdio::null());
        // An agent may be the one who runs the installer.
        let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in inherited.filter(|name| lsphook_adapters::is_harness_variable(name)) {
            command.env_remove(name);
        }
        command.env("LSPHOOK_RUNTIME_DIR", &self.root);
        command.envs(self.config_file.iter().map(|file| ("LSPHOOK_CONFIG", file)));
        command
    }

    fn runtime(&self) -> Runtime {
        Runtime { dir: self.root.join("lsphook"), config_file: self.config_file.clone() }
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        if let Err(error) = client::stop_all(&self.runtime()) {
            output::remark(format_args!("lsphook: {error:#}"));
        }
    }
}
