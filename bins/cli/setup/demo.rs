//! `demo`: plays a harness against the installed hook binaries. What it shows is what they said.
//! The project and the runtime state are temporary, so it neither leaves a trace nor counts as a
//! hook that has fired.

use std::fs;
use std::io::{Seek, Write};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use lsphook_core::client;
use lsphook_core::path::AbsPath;
use lsphook_core::workspace::Runtime;
use serde_json::{Value, json};

use crate::cli::Globals;
use crate::cli::output::{self, STRONG};
use crate::install::HooksDir;

/// Each sample has this expression once, and the edit misspells a name in it.
const RIGHT: &str = "width * height";
const WRONG: &str = "width * heigth";

/// The user's own policy might hold the report back.
const POLICY: &str = "[policy]\nwrite_budget_ms = 25000\nend_of_turn_only = false\n";

struct Sample {
    language: &'static str,
    file: &'static str,
    text: &'static str,
    /// The name and text of the file that makes it a project.
    manifest: (&'static str, &'static str),
}

const SAMPLES: [Sample; 5] = [
    Sample {
        language: "Python",
        file: "shapes.py",
        text: "def area(width: int, height: int) -> int:\n    return width * height\n",
        manifest: ("pyproject.toml", "[project]\nname = \"shapes\"\nversion = \"0.1.0\"\n"),
    },
    Sample {
        language: "TypeScript",
        file: "shapes.ts",
        text: "export function area(width: number, height: number) {\n  return width * height;\n}\n",
        manifest: ("tsconfig.json", "{}\n"),
    },
    Sample {
        language: "Rust",
        file: "src/lib.rs",
        text: "pub fn area(width: u32, height: u32) -> u32 {\n    width * height\n}\n",
        manifest: ("Cargo.toml", "[package]\nname = \"shapes\"\nedition = \"2021\"\n[workspace]\n"),
    },
    Sample {
        language: "Go",
        file: "shapes.go",
        text: "package shapes\n\nfunc Area(width, height int) int {\n\treturn width * height\n}\n",
        manifest: ("go.mod", "module shapes\n\ngo 1.18\n"),
    },
    Sample {
        language: "C",
        file: "shapes.c",
        text: "int area(int width, int height) {\n  return width * height;\n}\n",
        manifest: ("compile_flags.txt", "-std=c11\n"),
    },
];

pub fn run(globals: &Globals) -> Result<ExitCode> {
    let hooks = HooksDir::locate()?;
    hooks.ensure_complete()?;
    for sample in &SAMPLES {
        let Some(report) = Stage::new(&hooks, globals)?.play(sample)? else { continue };
        let Sample { language, file, .. } = sample;
        if globals.json {
            output::json(&json!({"language": language, "file": file, "report": report}));
        } else {
            output::line(format_args!(
                "{STRONG}In a temporary {language} project, an edit turns `{RIGHT}` into \
                 `{WRONG}`. The hooks tell the agent:{STRONG:#}\n\n{}",
                report.trim_end()
            ));
        }
        return Ok(ExitCode::SUCCESS);
    }
    let message = "no checker for Python, TypeScript, Rust, Go or C works here, so there is no \
        error to show. `lsphook servers` says how to install one; then run `lsphook demo`";
    Err(output::Failure { message: message.into(), data: Value::Null, code: output::UNCHECKED }
        .into())
}

/// A project and its broker, both gone on drop.
struct Stage<'a> {
    hooks: &'a HooksDir,
    root: AbsPath,
    project: AbsPath,
    config_file: Option<AbsPath>,
    _temporary: tempfile::TempDir,
}

impl<'a> Stage<'a> {
    fn new(hooks: &'a HooksDir, globals: &Globals) -> Result<Self> {
        let temporary = tempfile::Builder::new().prefix("lsphook-").tempdir()?;
        let root = globals.cwd()?.join(temporary.path()).canonical();
        let config_file =
            globals.config.as_ref().map(|file| globals.cwd().map(|cwd| cwd.join(file)));
        let (project, config_file) = (root.join("shapes"), config_file.transpose()?);
        Ok(Self { hooks, root, project, config_file, _temporary: temporary })
    }

    /// The hooks' report on the edit, or `None` if nothing here can check this language.
    fn play(&self, sample: &Sample) -> Result<Option<String>> {
        let file = self.project.join(sample.file);
        fs::create_dir_all(file.join(".."))?;
        // So that it is a workspace of its own, wherever temporary files go.
        fs::create_dir(self.project.join(".git"))?;
        for (name, text) in [(sample.file, sample.text), sample.manifest, (".lsphook.toml", POLICY)]
        {
            fs::write(self.project.join(name), text)?;
        }

        self.hook("session-start", "SessionStart", json!({"source": "startup"}))?;
        // Returns once the server has loaded, as it would have while the model thought.
        let check = self.command("lsphook").args(["check", sample.file]).output()?;
        if check.status.code() == Some(output::UNCHECKED.into()) {
            return Ok(None);
        }
        let input = json!({"file_path": file, "old_string": RIGHT, "new_string": WRONG});
        let call = json!({"tool_name": "Edit", "tool_use_id": "edit", "tool_input": input});
        self.hook("on-write", "PreToolUse", call.clone())?;
        fs::write(&file, sample.text.replace(RIGHT, WRONG))?;
        let answer = self.hook("on-write", "PostToolUse", call)?;

        let report = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default();
        if !report.lines().any(|line| line.starts_with(sample.file)) {
            let log = fs::read_to_string(self.runtime().hook_log()).unwrap_or_default();
            bail!("the hooks missed an error in {}. They said: {report:?}\n{log}", sample.language);
        }
        Ok(Some(report.to_owned()))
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
