//! Which tasks of given names the runners at the project's top have.

use std::path::{Path, PathBuf};

use super::taskfile::TASKFILES;
use super::tasks::{CALLS, Tasks};
use super::{hatch, tox};
use crate::finder::Finder;

/// Each task's file and name, and the words that run it when the name is added.
pub fn named_tasks(
    finder: &mut Finder,
    names: &[&'static str],
) -> Vec<(PathBuf, &'static str, &'static str)> {
    let top = Path::new("");
    let mut found = Vec::new();
    let mut add = |file: &Path, call: &'static str, has: &dyn Fn(&str) -> bool| {
        found.extend(
            names.iter().filter(|name| has(name)).map(|name| (file.to_owned(), *name, call)),
        );
    };
    for call in CALLS {
        let runner = call.split(' ').next().unwrap_or(call);
        if let Some(tasks) = Tasks::find(finder, runner, top) {
            add(&tasks.file, call, &|name| tasks.has(name));
        }
    }
    if let Some(file) = finder.files.first(top, TASKFILES) {
        let document = finder.files.yaml(&file).unwrap_or_default();
        add(&file, "task", &|name| document["tasks"].has(name));
    }
    if let Some((file, config)) = tox::config_in(finder, top) {
        add(&file, "tox -e", &|name| config.all_names().iter().any(|own| own == name));
    }
    if let Some(file) = finder.files.first(top, &["hatch.toml", "pyproject.toml"]) {
        let environments = hatch::environments(finder, top);
        add(&file, "hatch run", &|name| environments["default"]["scripts"].get(name).is_some());
    }
    for (file, runner, call) in [("noxfile.py", "nox", "nox -s"), ("tasks.py", "invoke", "invoke")]
    {
        // A `tasks.py` may as well be a module of the project, which an edit must not outdate the plan by.
        if finder.files.exists(file) && imports(finder, file, runner) {
            let text = finder.files.text(Path::new(file)).unwrap_or_default();
            add(Path::new(file), call, &|name| text.contains(&format!("\ndef {name}(")));
        }
    }
    found
}

fn imports(finder: &Finder, file: &str, module: &str) -> bool {
    let text = lsphook_workspace::config::read_text(&finder.files.workspace.join(file))
        .unwrap_or_default();
    text.contains(&format!("import {module}")) || text.contains(&format!("from {module}"))
}
