//! Saves the plan as `[checks]` tables at the end of the project's configuration.

use std::io::ErrorKind;

use anyhow::{Context, Result, ensure};
use lsphook_checkers::routing::can_be_declared;
use lsphook_plan::{Command, FailsBy, Plan, Role};
use lsphook_workspace::config::{Loader, PROJECT_FILE, read_text};
use lsphook_workspace::platform;
use serde_json::json;

/// Gives the number of commands that it saved. What the file holds already stays as it is.
pub fn save(plan: &Plan, loader: &Loader) -> Result<usize> {
    let file = loader.project_file();
    let mut text = match read_text(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {file}"))?,
    };
    let saved: toml::Table =
        toml::from_str(&text).with_context(|| format!("{file} is not valid TOML"))?;
    let checks = saved.get("checks").and_then(toml::Value::as_table).cloned().unwrap_or_default();
    ensure!(
        checks.values().all(|table| table.get("step").is_none()),
        "{PROJECT_FILE} has saved steps already, which you may have corrected; delete those tables first"
    );
    let commands: Vec<_> =
        plan.commands.iter().filter(|command| can_be_declared(command)).collect();
    ensure!(
        !commands.is_empty(),
        "the plan has no command that can be saved; `lsphook plan` shows why"
    );

    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut names =
        (1..).map(|number| format!("step-{number}")).filter(|name| !checks.contains_key(name));
    for (command, name) in commands.iter().zip(&mut names) {
        if !text.is_empty() {
            text += &line_end.repeat(if text.ends_with('\n') { 1 } else { 2 });
        }
        text += &table(&name, command)?.replace('\n', line_end);
    }
    toml::from_str::<toml::Table>(&text)
        .with_context(|| format!("tables cannot be added to {file} as it is"))?;
    platform::write_atomically(&file, text.as_bytes())
        .with_context(|| format!("cannot write {file}"))?;
    Ok(commands.len())
}

fn table(name: &str, command: &Command) -> Result<String> {
    let mut keys = vec![
        ("step", json!(if command.role == Role::Build { "build" } else { "check" })),
        ("command", json!(command.words)),
    ];
    if !command.folder.as_os_str().is_empty() {
        keys.push(("folder", json!(command.folder)));
    }
    if !command.env.is_empty() {
        keys.push(("env", json!(command.env)));
    }
    if let Some(files) = &command.files {
        keys.extend([
            ("files_matching", json!(files.include)),
            ("files_not_matching", json!(files.exclude)),
        ]);
    }
    if command.fails_by != FailsBy::Status {
        keys.push(("fails_by", json!(command.fails_by)));
    }
    keys.extend([("job", json!(command.job)), ("from", json!(command.source.file))]);

    let mut text = format!("[checks.{name}]\n");
    for (key, value) in keys {
        text += &format!("{key} = {}\n", toml::Value::try_from(value)?);
    }
    Ok(text)
}
