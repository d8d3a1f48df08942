//! GitHub Actions: which workflows and jobs gate a change, and what their steps inherit.

mod actions;
mod expression;
mod matrix;
mod steps;

use std::path::Path;

use serde_json::{Value, json};

use super::{MAY_FAIL, OTHER_EVENTS};
use crate::context::{Context, System};
use crate::files::join;
use crate::finder::Finder;
use crate::plan::SkipKind;
use crate::programs::Purpose;
use crate::words::UNKNOWN;
use crate::yaml::Node;
use expression::OPEN;
use steps::Job;

const CHANGING_ACTIVITIES: &[&str] = &["opened", "synchronize", "ready_for_review"];
const NOT_FOR_CHANGES: &str = "its condition is false for a push or a pull request";

pub fn read(finder: &mut Finder) {
    let mut workflows = Vec::new();
    for path in finder.files.list(Path::new(".github/workflows")) {
        if path.extension().is_some_and(|ending| ending == "yml" || ending == "yaml") {
            workflows.extend(finder.files.yaml(&path).map(|workflow| (path, workflow)));
        }
    }
    // A command that a release repeats is shown where a pull request runs it.
    workflows.sort_by_key(|(_, workflow)| trigger(&workflow["on"], "pull_request").is_none());
    for (path, workflow) in workflows {
        let context = finder.job(workflow["on"].or(&workflow).source());
        let events = events(&workflow["on"], &finder.stage.top());
        if !events.is_empty() {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let context = context.in_job_named(&name);
            read_workflow(finder, &workflow, &events, &json!({}), &context);
        } else if trigger(&workflow["on"], "workflow_call").is_none() {
            finder.skip(SkipKind::NoGate, &path.to_string_lossy(), OTHER_EVENTS, &context);
        }
    }
}

/// The filters of a trigger, if the workflow has it.
fn trigger<'a>(on: &'a Node, event: &str) -> Option<&'a Node> {
    let is_listed = on.has(event) || on.texts().iter().any(|name| name == event);
    if is_listed { Some(&on[event]) } else { None }
}

/// The `github` context of each event by which a change starts the workflow.
fn events(on: &Node, top: &str) -> Vec<Value> {
    let describe = |name: &str, branch: &str, reference: String, pull_request: Value| {
        json!({
            OPEN: true, "event_name": name, "workspace": top, "actor": "contributor",
            "ref": reference, "ref_name": branch, "ref_type": "branch",
            "head_ref": if pull_request.is_null() { "" } else { "change" },
            "event": {
                OPEN: true, "pull_request": pull_request, "inputs": null, "schedule": null,
                "head_commit": { OPEN: true, "message": "Change" },
            },
        })
    };
    let mut events = Vec::new();
    if let Some(filters) = trigger(on, "pull_request") {
        let types = filters["types"].texts();
        if types.is_empty() || types.iter().any(|name| CHANGING_ACTIVITIES.contains(&&**name)) {
            let pull_request = json!({
                OPEN: true, "draft": false, "merged": false, "labels": [], "title": "Change", "body": "",
                "user": { OPEN: true, "login": "contributor" },
            });
            events.push(describe(
                "pull_request",
                "1/merge",
                "refs/pull/1/merge".into(),
                pull_request,
            ));
        }
    }
    if trigger(on, "merge_group").is_some() {
        events.push(describe("merge_group", "queue", "refs/heads/queue".into(), Value::Null));
    }
    if let Some(filters) = trigger(on, "push") {
        let branches = filters["branches"].texts();
        let is_for_tags = (filters.has("tags") || filters.has("tags-ignore"))
            && !filters.has("branches")
            && !filters.has("branches-ignore");
        let is_side_branch = |name: &String| {
            ["release", "gh-pages", "!", "dependabot", "renovate"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        let ignores_all = filters["branches-ignore"].texts().iter().any(|name| name == "**");
        let branch = branches.iter().find(|name| !is_side_branch(name));
        if !is_for_tags && !ignores_all && (branches.is_empty() || branch.is_some()) {
            let branch = branch.map_or("change", String::as_str);
            events.push(describe("push", branch, format!("refs/heads/{branch}"), Value::Null));
        }
    }
    events
}

fn read_workflow(
    finder: &mut Finder,
    workflow: &Node,
    events: &[Value],
    inputs: &Value,
    outer: &Context,
) {
    let mut needs = json!({ OPEN: true });
    let mut left_out: Vec<&str> = Vec::new();
    for (name, job) in workflow["jobs"].entries() {
        let context = outer.at(job.source()).in_job_named(name).in_job_named(job["name"].text());
        let shared = json!({ OPEN: true, "inputs": inputs, "needs": needs, "env": {} });
        let contexts_for = |event: &Value| {
            let mut contexts = shared.clone();
            contexts["github"] = event.clone();
            contexts
        };
        let condition = job["if"].text();
        let runs = |contexts: &Value| expression::condition(condition, contexts) != Some(false);
        let waits_in_vain = job["needs"].texts().iter().any(|needed| left_out.contains(&&**needed))
            && !["always()", "cancelled()"].iter().any(|call| condition.contains(call));
        let contexts = events.iter().map(contexts_for).find(runs);
        let Some(mut contexts) = contexts.filter(|_| !waits_in_vain) else {
            finder.skip(SkipKind::NoGate, &format!("job {name}"), NOT_FOR_CHANGES, &context);
            left_out.push(name);
            continue;
        };
        let Some(rows) = matrix::rows(&expression::json(&job["strategy"]["matrix"], &contexts))
        else {
            let reason = format!("its matrix has more than {} rows", matrix::MOST_ROWS);
            finder.skip(SkipKind::Unreadable, &format!("job {name}"), reason, &context);
            continue;
        };
        for row in rows {
            contexts["matrix"] = row;
            let mut context = context.clone();
            if expression::json(&job["continue-on-error"], &contexts) == true {
                context.allow_failure(MAY_FAIL);
            }
            if job.has("uses") {
                call_workflow(finder, job, &contexts, &context);
            } else {
                let outputs = read_job(finder, workflow, job, contexts.clone(), context);
                needs[name] = json!({ "result": "success", "outputs": outputs });
            }
        }
    }
}

fn call_workflow(finder: &mut Finder, job: &Node, contexts: &Value, context: &Context) {
    let name = job["uses"].text();
    let context = context.at(job["uses"].source());
    if !name.starts_with("./") {
        let file = name.split('@').next().and_then(|path| path.rsplit('/').next()).unwrap_or(name);
        let outer_purpose = context.purpose;
        let mut context = context.named(file);
        // A shared workflow for tests or builds often lints as well.
        let is_other = actions::is_plumbing(file)
            || outer_purpose == Some(Purpose::Other)
            || context.purpose == Some(Purpose::Other);
        context.purpose = if is_other { Some(Purpose::Other) } else { None };
        return finder.lose(name, "the workflow is in another repository", &context);
    }
    let Some(context) = finder.descend(name, &context) else { return };
    let path = join(Path::new(""), name);
    if !finder.files.exists(&path) {
        return finder.lose(name, "the file does not exist", &context);
    }
    let Some(workflow) = finder.files.yaml(&path) else { return };
    let inputs = inputs(&workflow["on"]["workflow_call"]["inputs"], &job["with"], contexts);
    read_workflow(finder, &workflow, std::slice::from_ref(&contexts["github"]), &inputs, &context);
}

/// The inputs that a workflow or an action is given, with its defaults.
fn inputs(declared: &Node, given: &Node, contexts: &Value) -> Value {
    let mut inputs = json!({});
    for (name, declaration) in declared.entries() {
        inputs[name] = expression::json(&declaration["default"], contexts);
    }
    for (name, value) in given.entries() {
        inputs[name] = expression::json(value, contexts);
    }
    inputs
}

/// Reads one row of a job. Gives the job's outputs.
fn read_job(
    finder: &mut Finder,
    workflow: &Node,
    job: &Node,
    mut contexts: Value,
    mut context: Context,
) -> Value {
    context.job = finder.job(job.source()).job;
    context.system = System::of_runner(&expression::json(&job["runs-on"], &contexts).to_string());
    let os = context.system.name();
    let (top, temporary) = (finder.stage.top(), finder.stage.path("tmp"));
    contexts["runner"] =
        json!({ OPEN: true, "os": os, "arch": "X64", "temp": temporary, "debug": null });
    contexts["steps"] = json!({ OPEN: true });

    let github = |key: &str| expression::to_text(&contexts["github"][key]);
    let service = [
        ("GITHUB_ACTIONS", "true".to_owned()),
        ("GITHUB_WORKSPACE", top),
        ("GITHUB_EVENT_NAME", github("event_name")),
        ("GITHUB_REF", github("ref")),
        ("GITHUB_REF_NAME", github("ref_name")),
        ("GITHUB_BASE_REF", UNKNOWN.to_owned()),
        ("GITHUB_REPOSITORY", UNKNOWN.to_owned()),
        ("GITHUB_SHA", UNKNOWN.to_owned()),
        ("RUNNER_OS", os.to_owned()),
        ("RUNNER_TEMP", temporary),
    ];
    context.env = service.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();

    let defaults =
        workflow["defaults"]["run"].merged(job["defaults"]["run"].or(&workflow["defaults"]["run"]));
    let mut state = Job { context, contexts, defaults, checkout: None };
    state.set_variables(&workflow["env"]);
    state.set_variables(&job["env"]);
    state.read_steps(finder, &job["steps"]);
    let outputs = expression::json(&job["outputs"], &state.contexts);
    if outputs.is_object() { outputs } else { json!({ OPEN: true }) }
}
