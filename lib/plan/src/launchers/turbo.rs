//! Runners of a monorepo's tasks: Turborepo, Lerna and Nx.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::node::run_script;
use super::packages::{Package, select, workspace_packages};
use crate::context::Context;
use crate::files::strings;
use crate::finder::{Finder, Kind};
use crate::programs::Purpose;
use crate::words::{self, Options};

const TURBO_VALUED: &str = "--filter -F --concurrency --cache-dir --cache --log-order --output-logs \
    --env-mode --ui --cwd --token --team --api --log-prefix";
const TURBO_COMMANDS: &[&str] =
    &["", "daemon", "gen", "link", "login", "ls", "prune", "query", "telemetry", "watch"];

/// Tasks and what they depend on.
struct Graph<'a> {
    /// The table of tasks in `turbo.json`, or the `targetDefaults` of Nx.
    tasks: &'a Value,
    root: Option<Package>,
    packages: &'a [Package],
    done: BTreeSet<(PathBuf, String)>,
}

pub fn turbo(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::anywhere(&words[1..], TURBO_VALUED);
    if TURBO_COMMANDS.contains(&options.first()) || options.has("--dry --dry-run") {
        finder.add(Kind::Call(Purpose::Other), words, context);
        return true;
    }
    let names = if options.first() == "run" { options.after_first() } else { &options.rest };
    let (top, packages) = workspace_packages(finder, &context.folder);
    let path = finder.files.first(&top, &["turbo.json", "turbo.jsonc"]);
    let config = path.and_then(|path| finder.files.json(&path)).unwrap_or_default();
    let tasks = config.get("tasks").unwrap_or(&config["pipeline"]);

    let filters = options.values("--filter -F");
    let mut chosen = select(&packages, &filters, &top);
    if filters.is_empty() && context.folder != top {
        chosen.retain(|package| context.folder.starts_with(&package.folder));
    }
    let root = Package::around(&mut finder.files, &top);
    let mut graph = Graph { tasks, root, packages: &packages, done: BTreeSet::new() };
    for name in names {
        if name.contains('#') {
            graph.run_qualified(finder, name, context);
            continue;
        }
        for package in &chosen {
            graph.run(finder, package, name, &options.passed, context);
        }
        let root_task = format!("//#{name}");
        if tasks.get(&root_task).is_some() && (filters.is_empty() || filters.contains(&"//")) {
            graph.run_qualified(finder, &root_task, context);
        }
    }
    true
}

impl Graph<'_> {
    /// As `web#build`, or `//#lint` for the package at the top.
    fn run_qualified(&mut self, finder: &mut Finder, task: &str, context: &Context) {
        let Some((owner, name)) = task.split_once('#') else { return };
        let member = self.packages.iter().find(|package| package.name() == owner).cloned();
        if let Some(package) = if owner == "//" { self.root.clone() } else { member } {
            self.run(finder, &package, name, &[], context);
        }
    }

    fn run(
        &mut self,
        finder: &mut Finder,
        package: &Package,
        name: &str,
        arguments: &[String],
        context: &Context,
    ) {
        if !self.done.insert((package.folder.clone(), name.to_owned())) {
            return;
        }
        let is_root = self.root.as_ref().is_some_and(|root| root.folder == package.folder);
        let owner = if is_root { "//" } else { package.name() };
        let own = finder
            .files
            .json(&package.folder.join("turbo.json"))
            .filter(|_| !is_root)
            .unwrap_or_default();
        let definitions =
            [&own["tasks"][name], &self.tasks[format!("{owner}#{name}")], &self.tasks[name]];
        let needed = definitions
            .iter()
            .find_map(|task| task.get("dependsOn"))
            .map(strings)
            .unwrap_or_default();
        for task in needed {
            if let Some(task) = task.strip_prefix('^') {
                for dependency in self.packages.iter().filter(|other| package.depends_on(other)) {
                    self.run(finder, dependency, task, &[], context);
                }
            } else if task.contains('#') {
                self.run_qualified(finder, &task, context);
            } else {
                self.run(finder, package, &task, &[], context);
            }
        }
        run_script(finder, package, name, arguments, context);
    }
}

pub fn lerna(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::anywhere(&words[1..], "--scope --ignore --concurrency --since");
    let Some(name) = options.rest.get(1).filter(|_| options.first() == "run") else {
        finder.add(Kind::Call(Purpose::Other), words, context);
        return true;
    };
    let ignored: Vec<String> =
        options.values("--ignore").iter().map(|name| format!("!{name}")).collect();
    let mut filters = options.values("--scope");
    filters.extend(ignored.iter().map(String::as_str));
    let (top, packages) = workspace_packages(finder, &context.folder);
    for package in select(&packages, &filters, &top) {
        run_script(finder, &package, name, &options.passed, context);
    }
    true
}

/// Follows the targets that are scripts of packages. Those that Nx's plugins add are named.
pub fn nx(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::anywhere(&words[1..], "--exclude --base --head -p --projects -c");
    if !["run-many", "affected"].contains(&options.first()) {
        return false;
    }
    let lists = options
        .values("-t --target --targets")
        .into_iter()
        .chain(options.after_first().iter().map(String::as_str));
    let names: Vec<&str> =
        lists.flat_map(|list| list.split(',')).filter(|name| !name.is_empty()).collect();
    let (top, packages) = workspace_packages(finder, &context.folder);
    let config = finder.files.json(&top.join("nx.json")).unwrap_or_default();
    let excluded = options.values("--exclude").into_iter().flat_map(|list| list.split(','));
    let excluded: Vec<String> = excluded.map(|name| format!("!{name}")).collect();
    let mut filters: Vec<&str> =
        options.values("-p --projects").into_iter().flat_map(|list| list.split(',')).collect();
    filters.extend(excluded.iter().map(String::as_str));

    let mut graph = Graph {
        tasks: &config["targetDefaults"],
        root: None,
        packages: &packages,
        done: BTreeSet::new(),
    };
    for name in names {
        for package in select(&packages, &filters, &top) {
            graph.run(finder, &package, name, &[], context);
        }
        let has_script = packages.iter().any(|package| package.script(name).is_some());
        if !has_script || config.get("plugins").is_some() {
            let step = words::line(&words::owned(&["nx", "run-many", "-t", name]));
            finder.lose(
                &step,
                "only the targets that are scripts of packages are followed",
                &context.named(name),
            );
        }
    }
    true
}
