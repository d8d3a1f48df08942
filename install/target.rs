//! The files that make up each harness's hooks, and what each should hold.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow};
use lsphook_adapters::Harness;
use lsphook_core::path::AbsPath;
use serde_json::Value;

use super::command::{HooksDir, PLACEHOLDER};
use super::json::Document;
use super::ledger::Found;
use super::places::Site;
use super::settings::{self, Wanted};

const BOM: &str = "\u{feff}";

pub struct Target {
    pub file: AbsPath,
    pub form: Form,
}

pub enum Form {
    /// JSON settings that we share with the user.
    Settings(Wanted),
}

/// Every file that may hold our hooks. With no `hooks`, each is wanted without them.
pub fn targets(site: &Site, hooks: Option<&HooksDir>) -> Result<Vec<Target>> {
    let wanted = |template| from_template(template, site.harness, hooks);
    let one =
        |name, wanted| vec![Target { file: site.folder.join(name), form: Form::Settings(wanted) }];
    Ok(match site.harness {
        Harness::Droid => droid(site, wanted(include_str!("../hooks/droid.json"))?)?,
        Harness::Codex => one("hooks.json", wanted(include_str!("../hooks/codex.json"))?),
        Harness::Claude => one("settings.json", wanted(include_str!("../hooks/claude.json"))?),
        Harness::Gemini => one("settings.json", wanted(include_str!("../hooks/gemini.json"))?),
        Harness::Copilot => {
            one("hooks/lsphook.json", wanted(include_str!("../hooks/copilot.json"))?)
        }
        Harness::Cursor => one("hooks.json", wanted(include_str!("../hooks/cursor.json"))?),
        Harness::OpenCode | Harness::Cline | Harness::Aider => Vec::new(),
    })
}

impl Target {
    /// The file's text as it should be; `None` for no file.
    pub fn edit(&self, old: Option<&str>, found: &mut Found) -> Result<Option<String>> {
        let whole = old.unwrap_or_default();
        let text = without_bom(whole);
        let new = match &self.form {
            Form::Settings(wanted) => settings::reconcile(text, wanted, found),
        };
        let new = new.with_context(|| self.file.to_string())?;
        let new = format!("{}{new}", &whole[..whole.len() - text.len()]);
        if new == whole {
            return Ok(old.map(str::to_owned));
        }
        if self.commands(whole).is_empty() {
            found.existed = old.is_some();
        }
        Ok((found.existed || !new.is_empty()).then_some(new))
    }

    /// Our command lines in this text of the file.
    pub fn commands(&self, text: &str) -> Vec<String> {
        match &self.form {
            Form::Settings(wanted) => {
                let Ok(document) = Document::parse(without_bom(text)) else { return Vec::new() };
                let entries = settings::our_entries(&settings::events(&document, wanted.under));
                entries.iter().map(|entry| entry.command().to_owned()).collect()
            }
        }
    }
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

fn from_template(template: &str, harness: Harness, hooks: Option<&HooksDir>) -> Result<Wanted> {
    let mut template: Value = serde_json::from_str(template)?;
    let version = template.get("version").cloned();
    let mut wanted = Wanted { under: &["hooks"], version, ..Wanted::default() };
    if let Some(hooks) = hooks {
        fill(&mut template, harness, hooks)?;
        wanted.events = serde_json::from_value(template["hooks"].take())?;
    }
    Ok(wanted)
}

fn fill(value: &mut Value, harness: Harness, hooks: &HooksDir) -> Result<()> {
    match value {
        Value::Object(map) => map.values_mut().try_for_each(|each| fill(each, harness, hooks)),
        Value::Array(list) => list.iter_mut().try_for_each(|each| fill(each, harness, hooks)),
        Value::String(text) => {
            if let Some(hook) =
                text.strip_prefix(PLACEHOLDER).and_then(|rest| rest.split(' ').next())
            {
                *text = hooks.command(hook.trim_start_matches('/'), harness)?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// For each event Droid runs only the first file that names it. So ours join that file, and
/// otherwise go in `settings.json`, which shadows nothing.
fn droid(site: &Site, mut rest: Wanted) -> Result<Vec<Target>> {
    let mut targets = Vec::new();
    for name in ["hooks.json", "hooks/hooks.json"] {
        let file = site.folder.join(name);
        let mut wanted = Wanted::default();
        if !rest.events.is_empty() {
            for event in settings::events(&read_json(&file)?, &[]).keys() {
                wanted
                    .events
                    .extend(rest.events.shift_remove(event).map(|ours| (event.clone(), ours)));
            }
        }
        targets.push(Target { file, form: Form::Settings(wanted) });
    }
    targets.push(Target { file: site.folder.join("settings.json"), form: Form::Settings(rest) });
    Ok(targets)
}
