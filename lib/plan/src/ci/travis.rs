//! Travis CI: the phases of each job, and its rows of variables.

use std::path::Path;

use super::MAY_FAIL;
use crate::context::System;
use crate::finder::Finder;
use crate::scripts::STRICT;
use crate::words;
use crate::yaml::Node;

/// What a language runs where no `script` is given.
const DEFAULT_SCRIPTS: &[(&str, &str)] = &[
    ("go", "go test ./..."),
    ("node_js", "npm test"),
    ("rust", "cargo build --verbose && cargo test --verbose"),
];

pub fn read(finder: &mut Finder) {
    let Some(config) = finder.files.yaml(Path::new(".travis.yml")) else { return };
    let matrix = config["jobs"].or(&config["matrix"]);
    let env = &config["env"];
    let rows = if env.is_map() { env["jobs"].or(&env["matrix"]) } else { env };
    let included = if matrix.is_list() { matrix.items() } else { matrix["include"].items() };

    for row in rows.items() {
        read_job(finder, &config, &Node::default(), row);
    }
    if rows.is_null() && (included.is_empty() || config.has("script")) {
        read_job(finder, &config, &Node::default(), rows);
    }
    for job in included {
        if !job.has("deploy")
            && !job["if"].text().contains("tag")
            && !job["if"].text().contains("= cron")
        {
            read_job(finder, &config, job, &job["env"]);
        }
    }
}

fn read_job(finder: &mut Finder, config: &Node, job: &Node, row: &Node) {
    let mut context = finder
        .job(job.or(config).source())
        .in_job_named(job["stage"].text())
        .in_job_named(job["name"].text());
    context.system = System::of_runner(job["os"].text());
    for entry in config["env"]["global"].items().iter().chain(row.items()) {
        let assignments = words::split(entry.text());
        let pairs = assignments.iter().filter_map(|word| word.split_once('='));
        context.env.extend(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
        context.env.extend(entry.variables().filter(|(name, _)| name != "secure"));
    }
    let is_this_job = |allowed: &Node| {
        let has = |(key, value): &(String, Node)| {
            value.texts() == if key == "env" { row.texts() } else { job[&**key].texts() }
        };
        allowed.is_map() && allowed.entries().iter().all(has)
    };
    if config["jobs"].or(&config["matrix"])["allow_failures"].items().iter().any(is_this_job) {
        context.allow_failure(MAY_FAIL);
    }
    let phase = |name: &str| job[name].or(&config[name]).items();
    let mut lines = [phase("before_script"), phase("script")].concat();
    lines.retain(|line| line.text() != "skip");
    super::read_lines(finder, &lines, STRICT, &context);
    let language = job["language"].or(&config["language"]).text();
    if let Some((_, script)) =
        DEFAULT_SCRIPTS.iter().find(|(name, _)| *name == language && phase("script").is_empty())
    {
        finder.script(script, STRICT, &context);
    }
}
