//! One file that holds hooks of ours: what it should hold, and how its text comes to that.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow};
use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::IS_WINDOWS;

use super::command::{self, HooksDir};
use super::json::Document;
use super::ledger::Found;
use super::settings::{self, Wanted};
use super::{Kind, Problem, aider};

pub const BOM: &str = "\u{feff}";

/// A whole file is ours for as long as it says this.
pub const MARK: &str = "`lsphook install` writes this file";

/// Windows PowerShell reads a script as UTF-8 only if it has a byte order mark.
const SCRIPT_START: &str = if IS_WINDOWS { BOM } else { "#!/bin/sh\n" };
const SCRIPT_CALL: &str = if IS_WINDOWS { "" } else { "exec " };

pub struct Target {
    pub file: AbsPath,
    pub form: Form,
}

/// In each form, `None` or no events means that nothing of ours is wanted.
pub enum Form {
    /// JSON that we share with the user.
    Settings(Wanted),
    /// An executable of ours that runs this command line.
    Script(Option<String>),
    /// A JavaScript module of ours, with this text.
    Module(Option<String>),
    /// Aider's YAML, with this command line.
    LintCommand(Option<String>),
}

impl Target {
    pub fn wants_nothing(&self) -> bool {
        match &self.form {
            Form::Settings(wanted) => wanted.events.is_empty(),
            Form::Script(wanted) | Form::Module(wanted) | Form::LintCommand(wanted) => {
                wanted.is_none()
            }
        }
    }

    /// What of the user's stands where ours would go, and what they can do about it.
    pub fn obstacle(&self, old: Option<&str>) -> Option<Problem> {
        let text = without_bom(old?);
        let (what, remedy) = match &self.form {
            Form::Script(Some(command)) if !text.contains(MARK) && !text.contains(command) => {
                ("is your own hook", format!("have it pass its input to: {command}"))
            }
            Form::Module(Some(_)) if !text.contains(MARK) => {
                ("is your own file", "rename it and install again".to_owned())
            }
            Form::LintCommand(Some(command)) if aider::has_other_command(text) => (
                "has your own lint-cmd, which ours would replace",
                format!("have it run: {command} FILE"),
            ),
            _ => return None,
        };
        Some(Problem { kind: Kind::Incomplete, cause: format!("{} {what}", self.file), remedy })
    }

    /// The file's text as it should be; `None` for no file.
    pub fn edit(&self, old: Option<&str>, found: &mut Found) -> Result<Option<String>> {
        let whole = old.unwrap_or_default();
        let text = without_bom(whole);
        let new = match &self.form {
            Form::Script(_) | Form::Module(_) if old.is_some() && !text.contains(MARK) => {
                return Ok(old.map(str::to_owned));
            }
            Form::Script(command) => return Ok(command.as_deref().map(script)),
            Form::Module(text) => return Ok(text.clone()),
            Form::Settings(wanted) => settings::reconcile(text, wanted, found),
            Form::LintCommand(command) => aider::reconcile(text, command.as_deref()),
        };
        let bom = &whole[..whole.len() - text.len()];
        let new = format!("{bom}{}", new.with_context(|| self.file.to_string())?);
        if new == whole {
            return Ok(old.map(str::to_owned));
        }
        if self.hooks_dirs(whole).is_empty() {
            found.existed = old.is_some();
        }
        Ok((found.existed || !new.is_empty()).then_some(new))
    }

    /// For each hook of ours in this text of the file, the folder of its binary.
    pub fn hooks_dirs(&self, text: &str) -> Vec<HooksDir> {
        let text = without_bom(text);
        match &self.form {
            Form::Settings(wanted) => {
                let Ok(document) = Document::parse(text) else { return Vec::new() };
                let entries = settings::entries(&settings::events(&document, wanted.under));
                entries.iter().filter_map(|entry| command::dir_of(entry.command())).collect()
            }
            Form::Script(_) | Form::Module(_) if !text.contains(MARK) => Vec::new(),
            Form::Script(_) => text
                .lines()
                .filter_map(|line| command::dir_of(line.strip_prefix(SCRIPT_CALL)?))
                .collect(),
            Form::Module(_) => text.lines().filter_map(module_dir).collect(),
            Form::LintCommand(_) => aider::our_command(text)
                .and_then(|line| command::dir_of(&line))
                .into_iter()
                .collect(),
        }
    }
}

fn script(command: &str) -> String {
    format!("{SCRIPT_START}# {MARK} and `lsphook uninstall` removes it.\n{SCRIPT_CALL}{command}\n")
}

fn module_dir(line: &str) -> Option<HooksDir> {
    let literal = line.strip_prefix("const HOOKS_DIR = ")?.strip_suffix(';')?;
    serde_json::from_str(literal).ok().map(HooksDir)
}

/// `None` if there is no such file.
pub fn read(file: &AbsPath) -> Result<Option<String>> {
    match fs::read(file).map(String::from_utf8) {
        Ok(Ok(text)) => Ok(Some(text)),
        Ok(Err(error)) => {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|byte| *byte == b'\n').count();
            Err(anyhow!("{file}: line {line}: the text is not UTF-8"))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {file}")),
    }
}

/// A missing file is a blank document.
pub fn read_json(file: &AbsPath) -> Result<Document> {
    Document::parse(without_bom(&read(file)?.unwrap_or_default())).with_context(|| file.to_string())
}

fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}
