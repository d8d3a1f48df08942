//! The commands behind GitHub's actions and pre-commit's hooks. Each check's table lists its own.

use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::{Passage, places};
use crate::project::strings;
use lsphook_workspace::config::{Config, Selection};

/// A hook that mends a file fails, so with these it still judges.
const MENDING: [&str; 2] = ["--fix", "--write"];

pub(super) fn of_action(
    step: &Value,
    config: &Config,
    text_of: impl Fn(&Value) -> Option<String>,
) -> Option<String> {
    let name = step["uses"].as_str()?.split('@').next()?;
    Some(filled(template(name, config)?, |input| text_of(&step["with"][input])))
}

/// A hook for the manual stage counts only if some script `runs_manual_stage`.
pub(super) fn of_hooks(
    document: &Value,
    top: &AbsPath,
    config: &Config,
    runs_manual_stage: bool,
) -> Vec<Passage> {
    let repositories = document["repos"].as_array().into_iter().flatten();
    let hooks = repositories.filter_map(|it| it["hooks"].as_array()).flatten();
    let is_run = |hook: &&Value| runs_manual_stage || !strings(&hook["stages"]).eq(["manual"]);
    let passage = |hook: &Value| {
        let patterns = |key| {
            let patterns = [&document[key], &hook[key]].into_iter().filter_map(Value::as_str);
            patterns.map(str::to_owned).collect()
        };
        let (wanted, unwanted) = (patterns("files"), patterns("exclude"));
        let selection = Selection { top: top.clone(), wanted, unwanted };
        let selection = (hook["pass_filenames"] != false).then_some(selection);
        Some(Passage { selection, ..Passage::command(command_of(hook, config)?, top) })
    };
    hooks.filter(is_run).filter_map(passage).collect()
}

fn command_of(hook: &Value, config: &Config) -> Option<String> {
    let arguments =
        shlex::try_join(strings(&hook["args"])).ok().filter(|_| hook["args"].is_array());
    let command = match hook["entry"].as_str() {
        Some(entry) => format!("{entry} {}", arguments.unwrap_or_default()),
        None => filled(template(hook["id"].as_str()?, config)?, |_| arguments.clone()),
    };
    Some(Vec::from_iter(command.split(' ').filter(|word| !MENDING.contains(word))).join(" "))
}

fn template<'a>(name: &str, config: &'a Config) -> Option<&'a String> {
    let mut traits = config.checks.iter().filter_map(|check| check.traits.as_ref());
    traits.find_map(|it| it.wrappers.get(&name.to_lowercase()))
}

fn filled(template: &str, input: impl Fn(&str) -> Option<String>) -> String {
    places::filled(template, |name, default| input(name).or(Some(default.into())))
        .replace('\n', " ")
}
