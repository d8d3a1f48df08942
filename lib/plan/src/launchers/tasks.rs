//! Runners whose tasks are a table of command lines: PDM, Poe, pixi, mise, taskipy and Deno. They
//! differ in little but the names of their keys.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::launch;
use super::tox_config::replace_braces;
use crate::context::Context;
use crate::files::{entries, folder_of, strings, variables};
use crate::finder::Finder;
use crate::scripts::STRICT;
use crate::words::{self, Options};

/// Each runner with a file that may hold its tasks, and the path to them there.
const TABLES: &[(&str, &str, &str)] = &[
    ("deno", "deno.json", "/tasks"),
    ("deno", "deno.jsonc", "/tasks"),
    ("mise", "mise.toml", "/tasks"),
    ("mise", ".mise.toml", "/tasks"),
    ("mise", ".config/mise.toml", "/tasks"),
    ("pdm", "pyproject.toml", "/tool/pdm/scripts"),
    ("pixi", "pixi.toml", "/tasks"),
    ("pixi", "pyproject.toml", "/tool/pixi/tasks"),
    ("poe", "pyproject.toml", "/tool/poe/tasks"),
    ("poe", "poe_tasks.toml", "/tasks"),
    ("task", "pyproject.toml", "/tool/taskipy/tasks"),
];
/// How each runner is told to run a task.
pub const CALLS: &[&str] = &["deno task", "mise run", "pdm run", "pixi run", "poe", "task"];
const VALUED: &str = "-e --environment --env -p --project -C --cd --cwd --manifest-path -j --jobs --venv -c --config";

pub struct Tasks {
    runner: String,
    pub file: PathBuf,
    table: Value,
}

impl Tasks {
    pub fn find(finder: &mut Finder, runner: &str, folder: &Path) -> Option<Self> {
        let places = TABLES.iter().filter(|(name, _, _)| *name == runner);
        let mut places = folder
            .ancestors()
            .flat_map(|above| places.clone().map(move |(_, file, path)| (above.join(file), *path)));
        places.find_map(|(file, path)| {
            let is_toml = file.extension().is_some_and(|ending| ending == "toml");
            let document =
                if is_toml { finder.files.toml(&file) } else { finder.files.json(&file) }?;
            // pixi's features have tasks of their own.
            let features =
                document.pointer(&path.replace("/tasks", "/feature")).filter(|_| runner == "pixi");
            let features =
                features.into_iter().flat_map(entries).map(|(_, feature)| &feature["tasks"]);
            let tables = document.pointer(path).into_iter().chain(features);
            let table: Value =
                tables.flat_map(entries).map(|(name, task)| (name.clone(), task.clone())).collect();
            entries(&table).next()?;
            Some(Self { runner: runner.to_owned(), file, table })
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.table.get(name).is_some()
    }

    /// Runs the tasks that the first word names, or else the words as a command.
    fn call(&self, finder: &mut Finder, words: &[String], context: &Context) {
        let Some((pattern, arguments)) = words.split_first() else { return };
        let is_match = |name: &&String| {
            *name == pattern || (pattern.contains('*') && crate::files::matches(pattern, name))
        };
        let names: Vec<&String> =
            entries(&self.table).map(|(name, _)| name).filter(is_match).collect();
        if names.is_empty() {
            return finder.call(words, context);
        }
        for name in names {
            let Some(context) = finder.descend(name, &context.named(name)) else { return };
            let has_hooks = ["pdm", "task"].contains(&&*self.runner);
            for (prefix, arguments) in [("pre_", &[][..]), ("", arguments), ("post_", &[][..])] {
                if let Some(task) = self
                    .table
                    .get(format!("{prefix}{name}"))
                    .filter(|_| has_hooks || prefix.is_empty())
                {
                    self.run(finder, task, arguments, &context);
                }
            }
        }
    }

    fn run(&self, finder: &mut Finder, task: &Value, arguments: &[String], outer: &Context) {
        let field = |keys: &[&str]| keys.iter().find_map(|key| task.get(key));
        let root = folder_of(self.file.strip_prefix(".config").unwrap_or(&self.file));
        let mut context = outer.in_folder(&root);

        let is_sequence = task.is_array() && self.runner != "mise" && self.runner != "pdm";
        let steps = field(&["composite", "sequence", "parallel", "ref"])
            .or(Some(task).filter(|_| is_sequence));
        let needed = field(&["deps", "depends", "depends-on", "depends_on", "dependencies"]);
        context.env.extend(variables(&task["env"]));
        for step in needed
            .into_iter()
            .chain(steps)
            .flat_map(|list| list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice))
        {
            match step.as_str().or(step["task"].as_str()) {
                Some(line) => self.call(finder, &words::split(&fill(line, &[])), &context),
                None => self.run(finder, step, &[], &context),
            }
        }
        if let Some(folder) = field(&["cwd", "dir", "working_dir"]).and_then(Value::as_str) {
            context.folder = finder.stage.resolve(&root, folder.replace("{{config_root}}", "."));
        }
        if let Some(function) = field(&["call", "script", "file"]).and_then(Value::as_str) {
            finder.classify(&words::owned(&[&self.runner, function]), &context);
        }
        let Some(command) =
            field(&["cmd", "shell", "run", "command"]).or(Some(task).filter(|_| !is_sequence))
        else {
            return;
        };
        let mut scripts = strings(command);
        if command.is_array() && self.runner != "mise" {
            scripts =
                vec![
                    scripts
                        .iter()
                        .map(|word| {
                            if word.starts_with("{args") {
                                word.clone()
                            } else {
                                words::quote(word)
                            }
                        })
                        .collect::<Vec<_>>()
                        .join(" "),
                ];
        }
        for script in scripts {
            let is_one_command = self.runner == "poe" && task.get("shell").is_none();
            let script = if is_one_command { script.replace('\n', " ") } else { script };
            finder.script(&fill(&script, arguments), STRICT, &context);
        }
    }
}

/// Puts the arguments where `{args}` stands, or else at the end.
fn fill(script: &str, arguments: &[String]) -> String {
    let script = if script.contains("{args") {
        script.to_owned()
    } else {
        words::with_arguments(script, arguments)
    };
    replace_braces(&script, &|inner| match inner.split_once(':').unwrap_or((inner, "")) {
        ("args", default) if arguments.is_empty() => Some(default.to_owned()),
        ("args", _) => Some(words::line(arguments)),
        ("{config_root}", _) => Some(".".into()),
        ("pdm", _) => Some("pdm".into()),
        _ if inner.starts_with('{') => Some(words::UNKNOWN.into()),
        _ => None,
    })
}

pub fn run(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let runner = &*words[0];
    let mut options = Options::leading(&words[1..], VALUED);
    if runner == "mise" && ["exec", "x"].contains(&options.first()) {
        return launch(finder, &Options::anywhere(&words[1..], "").passed, context);
    }
    let keywords: &[&str] = match runner {
        "deno" => &["task"],
        "poe" | "task" => &[],
        _ => &["run", "r"],
    };
    let is_explicit = keywords.contains(&options.first());
    if is_explicit {
        let inner = Options::leading(options.after_first(), VALUED);
        options = options.then(inner);
    }
    let context = context.in_folder(
        finder.stage.resolve(&context.folder, options.value("-C --cd --cwd").unwrap_or("")),
    );
    let tasks = Tasks::find(finder, runner, &context.folder);
    let is_task = |tasks: &Tasks| tasks.has(options.first()) || options.first().contains('*');
    if let Some(tasks) =
        tasks.filter(is_task).filter(|_| is_explicit || !["deno", "pixi"].contains(&runner))
    {
        for call in options.rest.split(|word| word == ":::") {
            let call: Vec<String> = call.iter().filter(|word| *word != "--").cloned().collect();
            tasks.call(finder, &call, &context);
        }
        return true;
    }
    if is_explicit && ["mise", "deno"].contains(&runner) {
        finder.lose(
            &words::line(words),
            "the task is not in the runner's table of tasks",
            &context.named(options.first()),
        );
        return true;
    }
    is_explicit && launch(finder, &options.rest, &context)
}
