//! The jobs of CI services that run for a push or a pull request.

mod azure;
mod bitbucket;
mod circleci;
mod github;
mod gitlab;
mod gitlab_rules;
mod travis;

use crate::context::Context;
use crate::finder::Finder;
use crate::stage::Env;
use crate::yaml::Node;

/// The reason for a job or a step that CI lets fail.
const MAY_FAIL: &str = "CI allows it to fail";
/// The reason for a workflow or a job that other events start.
const OTHER_EVENTS: &str = "it does not run for a push to a branch or for a pull request";

/// GitLab and CircleCI refuse a larger matrix.
const MOST_ROWS: usize = 200;

pub fn read(finder: &mut Finder) {
    github::read(finder);
    gitlab::read(finder);
    circleci::read(finder);
    azure::read(finder);
    travis::read(finder);
    bitbucket::read(finder);
}

/// Follows lines that one shell runs in turn, and gives each call the place of its line.
fn read_lines(finder: &mut Finder, lines: &[Node], options: &'static str, context: &Context) {
    let mut script = String::new();
    let mut sources = Vec::new();
    for node in lines {
        for (offset, line) in node.text().lines().enumerate() {
            script = script + line + "\n";
            let mut source = node.source();
            source.line += offset as u32;
            sources.push(source);
        }
        // The service looks at each line's status, which `-e` would not for `a && b`.
        if options.contains("-e") && node.text().contains("&&") {
            script += "(exit $?)\n";
            sources.push(node.source());
        }
    }
    let Some(first) = sources.first() else { return };
    let count = finder.items.len();
    finder.script(&script, options, &context.at(first.clone()));
    for item in &mut finder.items[count..] {
        let source = &mut item.context.source;
        let offset = source.line.checked_sub(first.line).filter(|_| source.file == first.file);
        if let Some(written) = offset.and_then(|offset| sources.get(offset as usize)) {
            *source = written.clone();
        }
    }
}

/// Each way to give every key one of its values. Too many are named, and give no row.
fn rows(finder: &mut Finder, axes: &Node) -> Vec<Env> {
    let mut rows = vec![Env::new()];
    for (name, values) in axes.entries() {
        let mut wider = Vec::new();
        for row in &rows {
            for value in values.texts() {
                let mut row = row.clone();
                row.insert(name.clone(), value);
                wider.push(row);
            }
        }
        if wider.len() > MOST_ROWS {
            let context = finder.job(axes.source());
            finder.lose("a matrix", format!("it has more than {MOST_ROWS} rows"), &context);
            return Vec::new();
        }
        rows = wider;
    }
    rows
}
