//! Azure Pipelines: stages, jobs, matrices, variables and the project's own templates.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{MAY_FAIL, OTHER_EVENTS};
use crate::context::{Context, System};
use crate::files::{folder_of, join};
use crate::finder::Finder;
use crate::plan::SkipKind;
use crate::stage::Env;
use crate::words::UNKNOWN;
use crate::yaml::Node;

const FILES: &[&str] = &["azure-pipelines.yml", "azure-pipelines.yaml", ".azure-pipelines.yml"];

pub fn read(finder: &mut Finder) {
    let Some(path) = finder.files.first(Path::new(""), FILES) else { return };
    let Some(pipeline) = finder.files.yaml(&path) else { return };
    let context = finder.job(pipeline.source());
    if pipeline["trigger"].text() == "none" && pipeline["pr"].text() == "none" {
        return finder.skip(SkipKind::NoGate, &path.to_string_lossy(), OTHER_EVENTS, &context);
    }
    let top = finder.stage.top();
    let variables = ["Build.SourcesDirectory", "System.DefaultWorkingDirectory"]
        .map(|name| (name.to_owned(), top.clone()));
    read_part(finder, &with_parameters(&pipeline, &Node::default()), &variables.into(), &context);
}

/// A pipeline, a stage, a job, a step or a template. Each passes its settings on to what it holds.
fn read_part(finder: &mut Finder, part: &Node, inherited: &Env, outer: &Context) {
    let mut context =
        outer.at(part.source()).in_job_named(part["job"].text()).named(part["displayName"].text());
    if part["enabled"].text() == "false"
        || part["condition"].text().trim() == "failed()"
        || part.has("deployment")
    {
        return;
    }
    if part["continueOnError"].is_true() {
        context.allow_failure(MAY_FAIL);
    }
    let mut variables = inherited.clone();
    variables.extend(part["variables"].variables());
    for entry in part["variables"].items().iter().filter(|entry| entry.has("name")) {
        variables.insert(entry["name"].text().into(), entry["value"].text().into());
    }
    let rows =
        part["strategy"]["matrix"].entries().iter().map(|(_, row)| row.variables().collect());
    let mut rows: Vec<Env> = rows.collect();
    if rows.is_empty() {
        rows.push(Env::new());
    }
    for row in rows {
        let mut variables = variables.clone();
        variables.extend(row);
        let mut context = context.clone();
        if part.has("job") {
            context.job = finder.job(part.source()).job;
        }
        let image = expand(part["pool"]["vmImage"].text(), &variables).to_lowercase();
        if !image.is_empty() {
            context.system = System::of_runner(&image);
        }
        read_contents(finder, part, &variables, &context);
    }
}

fn read_contents(finder: &mut Finder, part: &Node, variables: &Env, context: &Context) {
    if let Some(name) = part["template"].as_text() {
        let Some(context) = finder.descend(name, context) else { return };
        let folder =
            if name.starts_with('/') { Default::default() } else { folder_of(&part.source().file) };
        match finder
            .files
            .yaml(&join(&folder, name.trim_start_matches('/').trim_end_matches("@self")))
        {
            Some(template) => read_part(
                finder,
                &with_parameters(&template, &part["parameters"]),
                variables,
                &context,
            ),
            None => finder.lose(name, "the template is not in the project", &context),
        }
    }
    if let Some(script) = part["script"].or(&part["bash"]).or(&part["inputs"]["script"]).as_text() {
        let folder = expand(
            part["workingDirectory"].or(&part["inputs"]["workingDirectory"]).text(),
            variables,
        );
        let mut context = context.in_folder(finder.stage.resolve(Path::new(""), folder));
        let exported = variables.iter().filter(|(name, _)| !name.contains('.'));
        context
            .env
            .extend(exported.map(|(name, value)| (name.to_uppercase(), expand(value, variables))));
        context
            .env
            .extend(part["env"].variables().map(|(name, value)| (name, expand(&value, variables))));
        // Only the last command's status counts, unless the script says otherwise.
        finder.script(&expand(script, variables), "", &context);
    }
    for (key, inner) in part.entries() {
        // A key such as `${{ if ... }}` holds parts that are taken to be there.
        if ["stages", "jobs", "steps", "extends"].contains(&&**key) || key.starts_with("${{") {
            for inner in inner.items() {
                read_part(finder, inner, variables, context);
            }
        }
    }
}

/// Replaces `$(name)`. What is no variable stays, as it may be the shell's.
fn expand(text: &str, variables: &Env) -> String {
    static MACRO: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\(([\w.]+)\)|\$\{\{\s*variables\.([\w.]+)\s*\}\}|\$\{\{.*?\}\}").unwrap()
    });
    let value = |found: &Captures| {
        let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        let is_shells = found.get(1).is_some() && !name.contains('.');
        variables
            .get(name)
            .map_or(if is_shells { &found[0] } else { UNKNOWN }, String::as_str)
            .to_owned()
    };
    MACRO.replace_all(text, value).into_owned()
}

fn with_parameters(template: &Node, given: &Node) -> Node {
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{\{\s*parameters\.(\w+)\s*\}\}").unwrap());
    let declared = &template["parameters"];
    let value = |found: &Captures| {
        let listed = declared.items().iter().find(|entry| entry["name"].text() == &found[1]);
        let default = listed.map_or(&declared[&found[1]], |entry| &entry["default"]);
        given[&found[1]].or(default).as_text().unwrap_or(UNKNOWN).to_owned()
    };
    template.rewritten(&|text| PARAMETER.replace_all(text, value).into_owned())
}
