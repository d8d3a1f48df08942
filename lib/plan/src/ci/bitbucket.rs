//! Bitbucket Pipelines.

use std::path::Path;

use super::MAY_FAIL;
use crate::finder::Finder;
use crate::scripts::STRICT;
use crate::yaml::Node;

pub fn read(finder: &mut Finder) {
    let Some(config) = finder.files.yaml(Path::new("bitbucket-pipelines.yml")) else { return };
    let pipelines = &config["pipelines"];
    read_steps(finder, &pipelines["default"]);
    for (_, steps) in
        pipelines["pull-requests"].entries().iter().chain(pipelines["branches"].entries())
    {
        read_steps(finder, steps);
    }
}

fn read_steps(finder: &mut Finder, steps: &Node) {
    for entry in steps.items() {
        let group = entry["parallel"].or(&entry["stage"]);
        read_steps(finder, if group.is_map() { &group["steps"] } else { group });

        let step = &entry["step"];
        if step.is_null() || step.has("deployment") || step["trigger"].text() == "manual" {
            continue;
        }
        let mut context = finder.job(step.source()).in_job_named(step["name"].text());
        if step["on-fail"]["strategy"].text() == "ignore" {
            context.allow_failure(MAY_FAIL);
        }
        super::read_lines(finder, step["script"].items(), STRICT, &context);
    }
}
