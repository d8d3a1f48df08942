//! Task, with its `Taskfile.yml`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::context::Context;
use crate::files::folder_of;
use crate::finder::Finder;
use crate::scripts::STRICT;
use crate::stage::Env;
use crate::words::{self, Options, UNKNOWN};
use crate::yaml::Node;

pub const TASKFILES: &[&str] = &[
    "Taskfile.yml",
    "taskfile.yml",
    "Taskfile.yaml",
    "taskfile.yaml",
    "Taskfile.dist.yml",
    "Taskfile.dist.yaml",
];

const VALUED: &str =
    "-d --dir -t --taskfile -o --output --output-group-begin --output-group-end -C --concurrency";

struct Taskfile {
    path: PathBuf,
    document: Node,
    /// Where its tasks run.
    folder: PathBuf,
}

pub fn task(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::anywhere(&words[1..], VALUED);
    let folder = finder.stage.resolve(&context.folder, options.value("-d --dir").unwrap_or(""));
    let given = options.value("-t --taskfile").map(|path| finder.stage.resolve(&folder, path));
    // taskipy's program has the same name.
    let Some(path) = given.or_else(|| finder.files.nearest(&folder, TASKFILES)) else {
        return super::tasks::run(finder, words, context);
    };
    let Some(document) = finder.files.yaml(&path) else { return false };
    let file = Taskfile { folder: folder_of(&path), path, document };

    let (assignments, mut names): (Vec<_>, Vec<_>) =
        options.rest.iter().map(String::as_str).partition(|word| word.contains('='));
    let pairs = assignments.iter().filter_map(|word| word.split_once('='));
    let mut variables: Env =
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    variables.insert("CLI_ARGS".into(), words::line(&options.passed));
    let root = Path::new(&finder.stage.top())
        .join(&file.folder)
        .to_string_lossy()
        .trim_end_matches('/')
        .to_owned();
    variables.extend(["ROOT_DIR", "TASKFILE_DIR"].map(|name| (name.to_owned(), root.clone())));
    if names.is_empty() {
        names.push("default");
    }
    for name in names {
        file.run(finder, name, &variables, context);
    }
    true
}

impl Taskfile {
    fn run(&self, finder: &mut Finder, name: &str, given: &Env, outer: &Context) {
        let step = format!("task {name}");
        let Some(mut context) = finder.descend(&step, &outer.named(name)) else { return };
        let mut variables = given.clone();
        define(&mut variables, &self.document["vars"], given);
        let is_named = |(key, task): &&(String, Node)| {
            key == name || task["aliases"].texts().iter().any(|alias| alias == name)
        };
        let Some((_, task)) = self.document["tasks"].entries().iter().find(is_named) else {
            let (prefix, rest) = name.split_once(':').unwrap_or((name, "default"));
            match self.included(finder, prefix) {
                Some(included) => included.run(finder, rest, &variables, &context),
                None => finder.lose(&step, "the task was not found", &context),
            }
            return;
        };
        define(&mut variables, &task["vars"], &Env::new());
        context.folder = finder.stage.resolve(&self.folder, fill(task["dir"].text(), &variables));
        for (variable, value) in self.document["env"].variables().chain(task["env"].variables()) {
            context.env.insert(variable, fill(&value, &variables));
        }

        let commands = if task.is_map() { task["cmds"].or(&task["cmd"]) } else { task };
        let needed =
            task["deps"].items().iter().map(|step| (step, step["task"].or(step).as_text()));
        for (step, other_task) in
            needed.chain(commands.items().iter().map(|step| (step, step["task"].as_text())))
        {
            let mut context = context.clone();
            if step["ignore_error"].or(&task["ignore_error"]).is_true() {
                context.allow_failure("Task ignores its status");
            }
            if let Some(other) = other_task {
                let mut passed = variables.clone();
                define(&mut passed, &step["vars"], &Env::new());
                self.run(finder, &fill(other, &variables), &passed, &context);
            } else if let Some(script) = step["cmd"].or(step).as_text() {
                finder.script(&fill(script, &variables), STRICT, &context);
            }
        }
    }

    fn included(&self, finder: &mut Finder, prefix: &str) -> Option<Taskfile> {
        let entry = &self.document["includes"][prefix];
        let mut path =
            finder.stage.resolve(&folder_of(&self.path), entry["taskfile"].or(entry).as_text()?);
        if path.extension().is_none() {
            path = finder.files.first(&path, TASKFILES)?;
        }
        let folder = finder.stage.resolve(&self.folder, entry["dir"].text());
        Some(Taskfile { document: finder.files.yaml(&path)?, path, folder })
    }
}

/// Adds definitions, but for those in `kept`. One that a command gives is left to the shell.
fn define(variables: &mut Env, definitions: &Node, kept: &Env) {
    for (name, definition) in
        definitions.entries().iter().filter(|(name, _)| !kept.contains_key(name))
    {
        let text = definition["sh"]
            .as_text()
            .map_or(definition.texts().join(" "), |script| format!("$({})", script.trim()));
        variables.insert(name.clone(), fill(&text, variables));
    }
}

/// Fills `{{.NAME}}` and `{{.NAME | default "x"}}`. Any other template has an unknown value.
fn fill(text: &str, variables: &Env) -> String {
    static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\{\{-?\s*\.(\w+)\s*(?:\|\s*default\s+"([^"]*)"\s*)?-?\}\}|\{\{(.*?)\}\}"#)
            .unwrap()
    });
    let value = |found: &Captures| {
        let Some(name) = found.get(1) else {
            return if found[3].trim() == "exeExt" { String::new() } else { UNKNOWN.to_owned() };
        };
        let value =
            variables.get(name.as_str()).map(String::as_str).filter(|value| !value.is_empty());
        value.or(found.get(2).map(|default| default.as_str())).unwrap_or("").to_owned()
    };
    TEMPLATE.replace_all(text, value).into_owned()
}
