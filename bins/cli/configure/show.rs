//! `lsphook config`. Its text is itself a valid configuration, with the origins as comments.

use std::process::ExitCode;

use lsphook_workspace::config::schema::Heading;
use lsphook_workspace::config::{Given, Origin};
use serde_json::{Value, json};

use super::Setup;
use crate::cli::output::{self, DOUBTFUL, STRONG};

pub(super) fn run(setup: &Setup, all: bool) -> ExitCode {
    let loader = &setup.loader;
    let every: Vec<_> = loader.given().collect();
    let is_changed = |of: &Given| {
        let mut table =
            every.iter().filter(|other| other.section == of.section && other.name == of.name);
        table.any(|other| other.origin != Origin::BuiltIn)
    };
    let is_documented =
        |given: &Given| given.section.key(given.key).is_some_and(|key| !key.meaning.is_empty());
    let shown: Vec<_> = (every.iter())
        .filter(|setting| all || !setting.section.is_named() || is_changed(setting))
        .filter(|setting| all || is_documented(setting) || setting.origin != Origin::BuiltIn)
        .collect();

    if setup.globals.json {
        output::json(&json!({
            "user_file": loader.user_file(),
            "project_file": loader.project_file(),
            "trusted": loader.config().trust.covers_project(),
            "settings": shown.iter().map(|setting| as_json(setting)).collect::<Vec<_>>(),
            "problems": loader.problems(),
        }));
    } else {
        for file in loader.user_file().into_iter().chain([&loader.project_file()]) {
            let state = if file.exists() { "" } else { " (absent)" };
            output::line(format_args!("# {}{state}", file.to_string().escape_debug()));
        }
        print(&shown);
        for problem in loader.problems() {
            output::remark(format_args!("{DOUBTFUL}lsphook:{DOUBTFUL:#} {problem}"));
        }
    }
    if loader.mistakes().next().is_some() {
        ExitCode::from(output::FAILED)
    } else {
        ExitCode::SUCCESS
    }
}

pub(super) fn as_json(setting: &Given) -> Value {
    let parts = [setting.section.name(), &setting.name, setting.key];
    let key: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    json!({"key": key.join("."), "value": setting.value, "origin": setting.origin.to_string()})
}

pub(super) fn print(settings: &[&Given]) {
    for table in settings.chunk_by(|a, b| a.section == b.section && a.name == b.name) {
        let Given { section, name, .. } = table[0];
        match section {
            Heading::Top => output::line(""),
            _ if section.is_named() => {
                output::line(format_args!(
                    "\n{STRONG}[{}.{}]{STRONG:#}",
                    section.name(),
                    key(name)
                ));
            }
            _ => output::line(format_args!("\n{STRONG}[{}]{STRONG:#}", section.name())),
        }
        for setting in table {
            let pair = format!("{} = {}", setting.key, inline(&setting.value));
            output::line(format_args!(
                "{pair:<36} # {}",
                setting.origin.to_string().escape_debug()
            ));
        }
    }
}

/// On one line and with no raw control character, so that a value cannot pose as other lines.
fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            let pairs = map.iter().map(|(name, item)| format!(" {} = {}", key(name), inline(item)));
            format!("{{{} }}", pairs.collect::<Vec<_>>().join(","))
        }
        // JSON and TOML write these alike.
        scalar => scalar.to_string(),
    }
}

fn key(name: &str) -> String {
    let is_bare =
        name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    if is_bare && !name.is_empty() { name.to_owned() } else { json!(name).to_string() }
}
