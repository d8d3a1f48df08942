//! CircleCI: workflows, jobs with their parameters, and reusable commands.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::OTHER_EVENTS;
use crate::context::Context;
use crate::finder::Finder;
use crate::plan::SkipKind;
use crate::stage::Env;
use crate::words::UNKNOWN;
use crate::yaml::Node;

pub fn read(finder: &mut Finder) {
    let Some(config) = finder.files.yaml(Path::new(".circleci/config.yml")) else { return };
    if config["workflows"].is_null() {
        read_job(finder, &config, "build", &config["jobs"]["build"], &Env::new());
    }
    for (name, workflow) in config["workflows"].entries() {
        if workflow.has("triggers") {
            let context = finder.job(workflow.source());
            finder.skip(SkipKind::NoGate, &format!("workflow {name}"), OTHER_EVENTS, &context);
            continue;
        }
        for entry in workflow["jobs"].items() {
            let (name, settings) = name_and_settings(entry);
            let ignores_branches =
                settings["filters"]["branches"]["ignore"].texts().contains(&"/.*/".to_owned());
            if ignores_branches || settings["type"].text() == "approval" {
                continue;
            }
            for row in super::rows(finder, &settings["matrix"]["parameters"]) {
                read_job(finder, &config, name, entry, &settings.variables().chain(row).collect());
            }
        }
    }
}

fn read_job(finder: &mut Finder, config: &Node, name: &str, entry: &Node, arguments: &Env) {
    let mut context = finder.job(entry.source()).in_job_named(name);
    if !config["jobs"].has(name) {
        return finder.lose(name, "the job is an orb's", &context);
    }
    let job = with_parameters(config, &config["jobs"][name], arguments);
    context.env.extend(job["environment"].variables());
    read_steps(finder, config, &job["steps"], &context);
}

fn read_steps(finder: &mut Finder, config: &Node, steps: &Node, outer: &Context) {
    for step in steps.items() {
        let (name, settings) = name_and_settings(step);
        let mut context = outer.at(settings["command"].or(settings).or(step).source());
        if name == "run" {
            if settings["when"].text() == "on_fail" || settings["background"].is_true() {
                continue;
            }
            context.env.extend(settings["environment"].variables());
            let folder = settings["working_directory"].text();
            // The project is checked out in a folder such as `~/project`.
            let folder = folder
                .strip_prefix("~/")
                .map_or(folder, |rest| rest.split_once('/').map_or("", |(_, inner)| inner));
            let context = context
                .in_folder(finder.stage.resolve(Path::new(""), folder))
                .named(settings["name"].text());
            finder.script(settings["command"].or(settings).text(), "-e -o pipefail", &context);
        } else if name == "when" || name == "unless" {
            let condition = &settings["condition"];
            let holds = match (condition.as_text(), &condition["equal"].texts()[..]) {
                (Some(text), _) if !text.contains(UNKNOWN) => {
                    Some(!["", "false", "0"].contains(&text))
                }
                (_, [one, other]) if !one.contains(UNKNOWN) && !other.contains(UNKNOWN) => {
                    Some(one == other)
                }
                _ => None,
            };
            if holds != Some(name == "unless") {
                read_steps(finder, config, &settings["steps"], outer);
            }
        } else if config["commands"].has(name) {
            let Some(context) = finder.descend(name, &context.named(name)) else { continue };
            let command =
                with_parameters(config, &config["commands"][name], &settings.variables().collect());
            read_steps(finder, config, &command["steps"], &context);
        } else if let Some((_, command)) = name.split_once('/') {
            finder.lose(name, "the step is an orb's", &context.named(command));
        }
    }
}

/// An entry is a name, or a map from a name to its settings.
fn name_and_settings(entry: &Node) -> (&str, &Node) {
    entry.entries().first().map_or((entry.text(), &entry[""]), |(name, settings)| (name, settings))
}

fn with_parameters(config: &Node, definition: &Node, arguments: &Env) -> Node {
    static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<<\s*(parameters|pipeline\.parameters|pipeline)\.([\w.-]+)\s*>>").unwrap()
    });
    let value = |found: &Captures| {
        let owner = if &found[1] == "parameters" { definition } else { config };
        let given = arguments.get(&found[2]).map(String::as_str);
        given.or(owner["parameters"][&found[2]]["default"].as_text()).unwrap_or(UNKNOWN).to_owned()
    };
    definition.rewritten(&|text| PARAMETER.replace_all(text, value).into_owned())
}
