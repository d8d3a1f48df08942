//! Converts an `lspd.yaml`. Whatever is left out or changes its meaning is named.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use super::coerce::coerce;
use super::layer::OTHER_NAMES;
use super::patterns::fault_in_globs;
use super::schema::Heading;

const SERVER_KEYS: &[&str] =
    &["extensions", "root_markers", "settings", "initialization_options", "env", "enabled"];
const SEVERITIES: [&str; 4] = ["error", "warning", "info", "hint"];

#[derive(Debug)]
pub struct Imported {
    pub toml: String,
    /// One line for each thing left out or reinterpreted.
    pub notes: Vec<String>,
}

pub fn import(yaml: &str, built_in: &super::BuiltIn) -> Result<Imported> {
    let document: Value = serde_saphyr::from_str(yaml).context("it is not valid YAML")?;
    let is_lspds =
        |table: &&Map<_, _>| table.contains_key("languages") || table.contains_key("policy");
    let Some(document) = document.as_object().filter(is_lspds) else {
        bail!("it has neither `languages` nor `policy`, so there is nothing to import");
    };
    let mut importer = Importer::default();
    for (name, value) in document {
        match (name.as_str(), value) {
            (_, Value::Null) => {}
            ("policy", Value::Object(policy)) => importer.policy(policy),
            ("languages", Value::Object(languages)) => {
                for (name, language) in languages {
                    importer.language(name, language, built_in);
                }
            }
            ("policy" | "languages", _) => importer.leave_out(name, "it is not a mapping"),
            _ => importer.leave_out(name, NO_SUCH_SETTING),
        }
    }
    let tables = [("policy", importer.policy), ("servers", importer.servers)];
    let texts = tables.into_iter().filter(|(_, table)| !table.is_empty());
    let texts = texts.map(|(name, table)| toml::to_string(&json!({name: table})));
    Ok(Imported { toml: texts.collect::<Result<Vec<_>, _>>()?.join("\n"), notes: importer.notes })
}

const NO_SUCH_SETTING: &str = "lsphook has no such setting";

#[derive(Default)]
struct Importer {
    policy: Map<String, Value>,
    servers: Map<String, Value>,
    notes: Vec<String>,
}

impl Importer {
    fn leave_out(&mut self, path: &str, why: &str) {
        self.notes.push(format!("left out {path}: {why}"));
    }

    /// The value as our key takes it, or else a note.
    fn convert(&mut self, path: &str, section: Heading, key: &str, value: &Value) -> Option<Value> {
        let value = self.without_nulls(path, value)?;
        let key = section.key(key).ok_or_else(|| NO_SUCH_SETTING.to_owned());
        let converted = key.and_then(|key| {
            let value = coerce(key, value, Path::new(""))?;
            match fault_in_globs(key, &value) {
                Some(fault) => Err(fault),
                None => Ok(value),
            }
        });
        converted.map_err(|why| self.leave_out(path, &why)).ok()
    }

    fn without_nulls(&mut self, path: &str, value: &Value) -> Option<Value> {
        match value {
            Value::Null => {
                self.leave_out(path, "it has no value");
                None
            }
            Value::Array(items) => {
                Some(items.iter().filter_map(|item| self.without_nulls(path, item)).collect())
            }
            Value::Object(map) => {
                let kept = map.iter().filter_map(|(key, item)| {
                    Some((key.clone(), self.without_nulls(&format!("{path}.{key}"), item)?))
                });
                Some(kept.collect())
            }
            other => Some(other.clone()),
        }
    }

    fn policy(&mut self, policy: &Map<String, Value>) {
        for (theirs, value) in policy {
            let path = format!("policy.{theirs}");
            let renamed = OTHER_NAMES.iter().find(|(other, _)| other == theirs);
            let key = renamed.map_or(theirs.as_str(), |(_, ours)| ours);
            let level = value.as_u64().filter(|_| key == "min_severity");
            let level = level.and_then(|number| SEVERITIES.get(number.checked_sub(1)? as usize));
            let named = level.map_or_else(|| value.clone(), |name| json!(name));
            if let Some(first) = self.policy.get(key) {
                self.leave_out(&path, &format!("{key} is {first} already"));
            } else if let Some(ours) = self.convert(&path, Heading::Policy, key, &named) {
                if theirs.ends_with("per_turn") {
                    self.notes
                        .push(format!("{path} became {key}: it caps each report, not the turn"));
                } else if level.is_some() {
                    self.notes.push(format!("{path}: {value} became {key} = {ours}"));
                }
                self.policy.insert(key.to_owned(), ours);
            }
        }
    }

    fn language(&mut self, name: &str, language: &Value, built_in: &super::BuiltIn) {
        let path = format!("languages.{name}");
        let command = match &language["command"] {
            Value::String(program) => vec![json!(program)],
            Value::Array(words) => words.clone(),
            _ => return self.leave_out(&path, "it has no command"),
        };
        let args = match &language["args"] {
            Value::Array(args) => args.clone(),
            Value::Null => Vec::new(),
            one => vec![one.clone()],
        };
        let command = json!([command, args].concat());
        let Some(command) = self.convert(&path, Heading::Server, "command", &command) else {
            return;
        };
        let built_in =
            built_in_name(&command, built_in).filter(|name| !self.servers.contains_key(name));
        let mut server = Map::from_iter([("command".to_owned(), command)]);
        for (key, value) in language.as_object().into_iter().flatten() {
            let path = format!("{path}.{key}");
            if SERVER_KEYS.contains(&key.as_str()) || key == "language_id" {
                let value = self.convert(&path, Heading::Server, key, value);
                server.extend(value.map(|value| (key.clone(), value)));
            } else if key != "command" && key != "args" {
                self.leave_out(&path, NO_SUCH_SETTING);
            }
        }
        match built_in {
            // Under another name it would run twice, and without its strategy.
            Some(ours) => {
                self.notes.push(format!("{path} became [servers.{ours}], the built-in server"));
                self.servers.insert(ours, server.into());
            }
            None if server.contains_key("extensions") => {
                self.servers.insert(name.to_owned(), server.into());
            }
            None => self.leave_out(&path, "it has no extensions"),
        }
    }
}

fn built_in_name(command: &Value, built_in: &super::BuiltIn) -> Option<String> {
    let program = Path::new(command[0].as_str()?).file_name()?;
    let table = built_in.values();
    let mut servers = table.tables(Heading::Server);
    let found = servers
        .find(|(_, table)| table.list("command").first().is_some_and(|name| **name == *program));
    found.map(|(name, _)| name.to_owned())
}
