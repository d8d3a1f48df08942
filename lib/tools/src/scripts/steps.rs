//! Finds the commands in a CI file or in a task runner's table, by the keys that such formats share.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use serde_json::{Map, Value};

use super::variables::with_variables;
use super::{Passage, matrix, wrappers};
use lsphook_workspace::config::Config;

/// What lies under one of these is run.
#[rustfmt::skip]
const COMMAND_KEYS: &[&str] = &[
    "bash", "before_script", "cmd", "cmds", "command", "commands", "run", "script", "scripts", "tasks",
];
/// But not what lies under one of these, further in.
#[rustfmt::skip]
const OTHER_KEYS: &[&str] = &[
    "depends", "depends-on", "deps", "desc", "description", "env", "environment", "help", "name",
    "ref", "summary", "task",
];
const VARIABLE_KEYS: [&str; 3] = ["env", "environment", "variables"];
#[rustfmt::skip]
const FOLDER_POINTERS: &[&str] = &[
    "/working-directory", "/with/working-directory", "/defaults/run/working-directory",
    "/working_directory", "/workingDirectory", "/change_dir", "/cwd", "/dir",
];
/// A step with one of these cannot fail the run.
const ADVISORY_KEYS: &[&str] =
    &["allow_failure", "continue-on-error", "continueOnError", "ignore_error", "ignore_outcome"];

/// What holds at one place in the document.
#[derive(Clone)]
struct Scope {
    folder: AbsPath,
    variables: Map<String, Value>,
    matrix: Value,
    /// The names by which one task of a runner calls another.
    tasks: Vec<String>,
    is_command: bool,
}

impl Scope {
    fn text_of(&self, value: &Value) -> Option<String> {
        let lookup = |name: &str| match name.strip_prefix("matrix.") {
            Some(path) => scalar(self.matrix.pointer(&format!("/{}", path.replace('.', "/")))?),
            None => scalar(self.variables.get(name.trim_start_matches("env."))?),
        };
        Some(with_variables(&scalar(value)?, lookup).into_owned())
    }
}

struct Reader<'a> {
    config: &'a Config,
    top: &'a AbsPath,
    passages: BTreeSet<Passage>,
}

/// `top` is where its commands run, unless it says otherwise.
pub(super) fn read(document: &Value, top: &AbsPath, config: &Config) -> Vec<Passage> {
    let mut reader = Reader { config, top, passages: BTreeSet::new() };
    let (folder, variables, matrix, tasks) = (top.clone(), Map::new(), Value::Null, Vec::new());
    reader.read("", document, &Scope { folder, variables, matrix, tasks, is_command: false });
    Vec::from_iter(reader.passages)
}

impl Reader<'_> {
    fn read(&mut self, key: &str, value: &Value, scope: &Scope) {
        match value {
            Value::Object(_) => {
                match value.pointer("/strategy/matrix").filter(|_| scope.matrix.is_null()) {
                    Some(matrix) => matrix::combinations(matrix).into_iter().for_each(|it| {
                        self.read_table(value, Scope { matrix: it.into(), ..scope.clone() });
                    }),
                    None => self.read_table(value, scope.clone()),
                }
            }
            Value::Array(words) if key == "cmd" => self.add(key, &command_line(words), scope),
            Value::Array(items) if scope.is_command => self.read_commands(key, items, scope),
            Value::Array(items) => items.iter().for_each(|item| self.read(key, item, scope)),
            _ => self.add(key, value, scope),
        }
    }

    /// Those that are plain text may share a shell.
    fn read_commands(&mut self, key: &str, items: &[Value], scope: &Scope) {
        let mut lines = Vec::new();
        for item in items {
            match item {
                Value::String(line) if scope.tasks.contains(line) => {}
                Value::String(line) => lines.push(line.as_str()),
                Value::Array(words) => self.add(key, &command_line(words), scope),
                _ => self.read(key, item, scope),
            }
        }
        self.add(key, &lines.join("\n").into(), scope);
    }

    fn read_table(&mut self, table: &Value, mut scope: Scope) {
        let is_set = |key: &&str| scope.text_of(&table[key]).as_deref() == Some("true");
        // By its id, a later step may fail the run for it.
        if ADVISORY_KEYS.iter().any(is_set) && table["id"].is_null() {
            return;
        }
        for (name, value) in VARIABLE_KEYS.iter().filter_map(|it| table[it].as_object()).flatten() {
            scope.variables.insert(name.clone(), scope.text_of(value).into());
        }
        let named = FOLDER_POINTERS.iter().filter_map(|it| scope.text_of(table.pointer(it)?));
        let mut folders = named.map(|name| self.top.join(name));
        // One that is not here is mostly where CI puts its checkout.
        let folder = folders.find(|it| it.starts_with(self.top) && it.is_dir());
        scope.folder = folder.unwrap_or(scope.folder);
        let tasks = ["scripts", "tasks"].iter().filter_map(|key| table[key].as_object());
        scope.tasks.extend(tasks.flat_map(Map::keys).cloned());

        let action = wrappers::of_action(table, self.config, |input| scope.text_of(input));
        self.passages.extend(action.map(|text| Passage::command(text, &scope.folder)));
        let is_within_command = scope.is_command;
        for (key, value) in table.as_object().into_iter().flatten() {
            scope.is_command = COMMAND_KEYS.contains(&key.as_str())
                || (is_within_command && !OTHER_KEYS.contains(&key.as_str()));
            self.read(key, value, &scope);
        }
    }

    fn add(&mut self, key: &str, value: &Value, scope: &Scope) {
        let Some(text) = scope.text_of(value) else { return };
        let text = if scope.is_command { text } else { format!("{key}: {text}") };
        let passage = Passage::command(text, &scope.folder);
        self.passages.insert(Passage { is_command: scope.is_command, ..passage });
    }
}

/// A command that is given word by word. tox puts a table where its caller's arguments go.
fn command_line(words: &[Value]) -> Value {
    let words = words.iter().flat_map(|word| match word["default"].as_array() {
        Some(defaults) => defaults.as_slice(),
        None => std::slice::from_ref(word),
    });
    shlex::try_join(words.filter_map(Value::as_str)).ok().into()
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}
