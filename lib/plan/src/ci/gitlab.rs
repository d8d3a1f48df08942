//! GitLab CI: includes, `extends`, `!reference`, inputs, variables and rules.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::gitlab_rules::{self, Verdict};
use super::{MAY_FAIL, OTHER_EVENTS};
use crate::context::{Context, System};
use crate::finder::Finder;
use crate::plan::SkipKind;
use crate::programs::{Purpose, purpose_of_name};
use crate::stage::Env;
use crate::words::UNKNOWN;
use crate::yaml::Node;

const KEYWORDS: &[&str] = &[
    "after_script",
    "before_script",
    "cache",
    "default",
    "image",
    "include",
    "services",
    "spec",
    "stages",
    "variables",
    "workflow",
];
/// GitLab's own templates and components with these names need its servers, or run nothing.
const SCANNERS: &[&str] =
    &["Security/", "Workflows/", "danger-review", "-scanning", "sast", "secret-detection"];
/// GitLab's own limit on `extends` and on `!reference`.
const DEEPEST: usize = 11;

pub fn read(finder: &mut Finder) {
    let path = Path::new(".gitlab-ci.yml");
    if finder.files.exists(path) {
        let context = finder.job(crate::plan::Source { file: path.to_owned(), line: 1 });
        let pipeline = load(finder, path, &Node::default(), &context);
        read_pipeline(finder, &pipeline, &context);
    }
}

fn read_pipeline(finder: &mut Finder, pipeline: &Node, outer: &Context) {
    let mut events = gitlab_rules::events(&finder.stage.top());
    for event in &mut events {
        set_variables(event, &pipeline["variables"]);
    }
    events.retain(|event| {
        gitlab_rules::first_match(&flatten(pipeline, &pipeline["workflow"]["rules"], 0), event).runs
    });

    // If the time runs out, it should be in jobs that are less likely to hold a static check.
    let mut jobs: Vec<_> = pipeline.entries().iter().collect();
    jobs.sort_by_key(|(name, _)| purpose_of_name(name) != Some(Purpose::Static));
    for (name, job) in jobs {
        if name.starts_with('.') || KEYWORDS.contains(&&**name) || !job.is_map() {
            continue;
        }
        let mut context = outer.at(job.source());
        context.job = finder.job(job.source()).job;
        let job = extended(pipeline, job, 0);
        context = context.in_job_named(job["stage"].text()).in_job_named(name);
        let rules = flatten(pipeline, &job["rules"], 0);
        let judge = |event: &Env| {
            let mut env = event.clone();
            set_variables(&mut env, &resolved(pipeline, &job["variables"]));
            let verdict = gitlab_rules::of_job(&job, &rules, &env);
            if verdict.runs { Some((env, verdict)) } else { None }
        };
        let Some((env, Verdict { rule, .. })) = events.iter().find_map(judge) else {
            finder.skip(SkipKind::NoGate, &format!("job {name}"), OTHER_EVENTS, &context);
            continue;
        };
        context.env = env;
        set_variables(&mut context.env, &rule["variables"]);
        if rule["allow_failure"].or(&job["allow_failure"]).is_true() {
            context.allow_failure(MAY_FAIL);
        }
        if job["tags"].texts().iter().any(|tag| tag.contains("windows")) {
            context.system = System::Windows;
        }
        read_job(finder, pipeline, name, &job, &context);
    }
}

fn read_job(finder: &mut Finder, pipeline: &Node, name: &str, job: &Node, context: &Context) {
    if job.has("trigger") {
        let Some(context) = finder.descend(name, context) else { return };
        let child = include(finder, &job["trigger"]["include"], &context);
        return read_pipeline(finder, &child, &context);
    }
    let before = job["before_script"]
        .or(&pipeline["default"]["before_script"])
        .or(&pipeline["before_script"]);
    let lines = [flatten(pipeline, before, 0), flatten(pipeline, &job["script"], 0)].concat();
    let matrix = job["parallel"]["matrix"].items();
    let mut rows: Vec<Env> = matrix.iter().flat_map(|axes| super::rows(finder, axes)).collect();
    if matrix.is_empty() {
        rows.push(Env::new());
    }
    for row in rows {
        let mut context = context.clone();
        context.job = finder.job(job.source()).job;
        context.env.extend(row);
        super::read_lines(finder, &lines, "-e -o pipefail", &context);
    }
}

/// A file with its inputs filled in, over what it includes.
fn load(finder: &mut Finder, path: &Path, given: &Node, context: &Context) -> Node {
    static INPUT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\[\[\s*inputs\.([\w-]+)[^\]]*\]\]").unwrap());
    let documents = finder.files.yaml_documents(path).unwrap_or_default();
    let (Some(header), Some(body)) = (documents.first(), documents.last()) else {
        return Node::default();
    };
    let input = |found: &Captures| {
        let value = given[&found[1]].or(&header["spec"]["inputs"][&found[1]]["default"]);
        value.as_text().unwrap_or(UNKNOWN).to_owned()
    };
    let mut body = body.clone();
    if header.has("spec") {
        body = body.rewritten(&|text| INPUT.replace_all(text, input).into_owned());
    }
    include(finder, &body["include"], context).merged(&body)
}

fn include(finder: &mut Finder, includes: &Node, context: &Context) -> Node {
    let mut merged = Node::default();
    for entry in includes.items() {
        let mut context = context.at(entry.source());
        let local = entry["local"].or(entry).as_text().filter(|path| !path.contains("://"));
        let Some(pattern) = local else {
            let places = ["template", "component", "remote", "project"].map(|key| &entry[key]);
            let name =
                places.into_iter().chain([entry]).find_map(Node::as_text).unwrap_or("include");
            if SCANNERS.iter().any(|part| name.contains(part)) {
                context.purpose = Some(Purpose::Other);
            }
            finder.lose(name, "the file that it includes is not in the project", &context);
            continue;
        };
        let Some(context) = finder.descend(pattern, &context) else { continue };
        let paths = finder.files.glob(Path::new(""), &pattern.replace("**.", "**/*."));
        if paths.is_empty() && !pattern.contains('*') {
            finder.lose(pattern, "the file does not exist", &context);
        }
        for path in paths {
            let file = load(finder, &path, &entry["inputs"], &context);
            merged = merged.merged(file.or(&merged));
        }
    }
    merged
}

fn extended(pipeline: &Node, job: &Node, depth: usize) -> Node {
    let mut base = Node::default();
    if depth < DEEPEST {
        for name in job["extends"].texts() {
            base = base.merged(extended(pipeline, &pipeline[&*name], depth + 1).or(&base));
        }
    }
    base.merged(job)
}

/// What a `!reference` points to, or the node itself.
fn resolved(pipeline: &Node, node: &Node) -> Node {
    let keys = node.texts();
    let Some((job, keys)) = keys.split_first().filter(|_| node.is_reference) else {
        return node.clone();
    };
    let mut found = extended(pipeline, &pipeline[&**job], 0);
    for key in keys {
        found = found[&**key].clone();
    }
    found
}

/// The items of a list, with inner lists and references taken apart.
fn flatten(pipeline: &Node, list: &Node, depth: usize) -> Vec<Node> {
    if !list.is_list() {
        return list.items().to_vec();
    }
    if depth > DEEPEST {
        return Vec::new();
    }
    if list.is_reference {
        return flatten(pipeline, &resolved(pipeline, list), depth + 1);
    }
    list.items().iter().flat_map(|item| flatten(pipeline, item, depth + 1)).collect()
}

fn set_variables(env: &mut Env, variables: &Node) {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{(\w+)\}|\$(\w+)").unwrap());
    for (name, node) in variables.entries() {
        let lookup = |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            let sibling = variables[name].as_text().filter(|text| !text.contains('$'));
            sibling.or(env.get(name).map(String::as_str)).unwrap_or(UNKNOWN).to_owned()
        };
        let value = VARIABLE.replace_all(node["value"].or(node).text(), lookup).into_owned();
        env.insert(name.clone(), value);
    }
}
