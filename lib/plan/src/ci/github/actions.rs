//! Actions whose code is not read: those of other repositories, and those in JavaScript.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::expression;
use super::steps::{Effects, Job};
use crate::finder::Finder;
use crate::plan::SkipKind;
use crate::programs::{Purpose, purpose_of_name};
use crate::scripts::STRICT;
use crate::yaml::Node;

#[derive(Deserialize)]
struct Table {
    plumbing: String,
    actions: Vec<Action>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Action {
    names: Vec<String>,
    run: String,
    /// An input is a script. Any other input's lines are only more arguments.
    takes_script: bool,
    folder: String,
    exports: BTreeMap<String, String>,
    /// It exports nothing if the project has one of these files.
    yields_to: Vec<String>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("actions.toml")).expect("the table is valid"));

pub fn is_plumbing(name: &str) -> bool {
    let name = name.split('@').next().unwrap_or(name).to_lowercase();
    TABLE.plumbing.split_whitespace().any(|part| name.contains(part))
}

pub fn read(finder: &mut Finder, job: &Job, step: &Node) -> Effects {
    let uses = step["uses"].text();
    let (name, reference) = uses.split_once('@').unwrap_or((uses, ""));
    let bare_name =
        name.trim_start_matches("docker://").split(':').next().unwrap_or(name).to_lowercase();
    let Some(action) = TABLE.actions.iter().find(|action| action.names.contains(&bare_name)) else {
        name_unknown(finder, job, name);
        return Effects::default();
    };

    let mut contexts = job.contexts.clone();
    let inputs = step["with"].entries().iter();
    contexts["inputs"] = inputs.map(|(key, value)| (key.clone(), job.text(value))).collect();
    // Such a reference names a version of the action, and no toolchain.
    let is_version = reference.len() == 40 || reference.starts_with('v') || reference == "master";
    contexts["ref"] = if is_version { Value::Null } else { reference.into() };
    let fill = |template: &str| expression::text(template, &contexts);

    let mut effects = Effects::default();
    for (variable, template) in &action.exports {
        let value = fill(template);
        if !value.is_empty() && !action.yields_to.iter().any(|file| finder.files.exists(file)) {
            effects.exported.insert(variable.clone(), value);
        }
    }
    if let Some(toolchain) = effects.exported.get("RUSTUP_TOOLCHAIN") {
        effects.outputs["name"] = toolchain.as_str().into();
    }
    if action.run.is_empty() {
        finder.skip(SkipKind::Other, name, "it is no check", &job.context);
        return effects;
    }
    let mut script = fill(&action.run);
    if !action.takes_script {
        script = script.replace('\n', " ");
    }
    let context = job.context_in(finder, &fill(&action.folder));
    finder.script(&script, STRICT, &context);
    effects
}

fn name_unknown(finder: &mut Finder, job: &Job, name: &str) {
    let repository = name.split_once('/').map_or(name, |(_, repository)| repository);
    let purpose = purpose_of_name(repository).or(job.context.purpose);
    if is_plumbing(name) || matches!(purpose, Some(Purpose::Other | Purpose::Build)) {
        finder.skip(SkipKind::Other, name, "it is no check", &job.context);
    } else if purpose == Some(Purpose::Test) {
        finder.skip(SkipKind::Test, name, "it runs tests", &job.context);
    } else {
        finder.skip(SkipKind::Static, name, "lsphook does not know this action", &job.context);
    }
}
