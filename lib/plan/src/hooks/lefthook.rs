//! The hooks of lefthook.

use std::path::Path;

use super::selection::any_glob;
use crate::context::Context;
use crate::files::join;
use crate::finder::Finder;
use crate::plan::{FileFilter, Source};
use crate::programs::Purpose;
use crate::scripts::PLAIN;
use crate::words::{self, FILES, Options};
use crate::yaml::Node;

const CONFIGS: &[&str] =
    &["lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml", ".config/lefthook.yml"];
const OTHER_CONFIGS: &[&str] =
    &["lefthook.toml", ".lefthook.toml", "lefthook.json", ".lefthook.json"];
const FILE_LISTS: &[&str] = &["{staged_files}", "{push_files}", "{all_files}", "{files}"];

pub fn read(finder: &mut Finder) {
    let Some(config) = load(finder) else { return };
    let context = finder.job(Source { line: 1, ..config.source() });
    for name in ["pre-commit", "pre-push"] {
        read_hook(finder, &config, name, &context);
    }
}

pub fn launch(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::anywhere(&words[1..], "--command --commands --job --jobs --tag --file");
    let (Some(name), "run") = (options.rest.get(1), options.first()) else { return false };
    let Some(config) = load(finder) else { return false };
    let mut context = context.in_folder("");
    context.env.clear();
    read_hook(finder, &config, name, &context);
    true
}

fn load(finder: &mut Finder) -> Option<Node> {
    let top = Path::new("");
    let mut config = match finder.files.first(top, CONFIGS) {
        Some(path) => finder.files.yaml(&path)?,
        None => {
            let path = finder.files.first(top, OTHER_CONFIGS)?;
            let is_toml = path.extension().is_some_and(|ending| ending == "toml");
            let value = if is_toml { finder.files.toml(&path) } else { finder.files.json(&path) }?;
            Node::from_json(&value, &path, &|_| 1)
        }
    };
    for pattern in config["extends"].texts() {
        for path in finder.files.glob(top, &pattern) {
            config = config.merged(&finder.files.yaml(&path).unwrap_or(config.clone()));
        }
    }
    for remote in config["remotes"].items() {
        let context = finder.job(remote.source());
        finder.lose(remote["git_url"].text(), "its hooks are in another repository", &context);
    }
    Some(config)
}

fn read_hook(finder: &mut Finder, config: &Node, name: &str, context: &Context) {
    let hook = &config[name];
    let mut context = context.clone();
    context.purpose = Some(Purpose::Static);
    context.fixers_check = true;
    context.hook = Some(FileFilter::default());
    // By default `*` also matches a slash.
    let stops_at_slash = config["glob_matcher"].text() == "doublestar";
    read_group(finder, hook, name, stops_at_slash, &narrowed(hook, stops_at_slash, &context));
}

fn read_group(
    finder: &mut Finder,
    group: &Node,
    hook: &str,
    stops_at_slash: bool,
    outer: &Context,
) {
    if group["skip"].is_true() {
        return;
    }
    let named = group["commands"]
        .entries()
        .iter()
        .chain(group["scripts"].entries())
        .map(|(name, job)| (&**name, job));
    for (name, job) in
        named.chain(group["jobs"].items().iter().map(|job| (job["name"].text(), job)))
    {
        if job["skip"].is_true() {
            continue;
        }
        let context =
            narrowed(job, stops_at_slash, &outer.at(job["run"].or(job).source()).named(name));
        if job.has("group") {
            read_group(finder, &job["group"], hook, stops_at_slash, &context);
        } else if let Some(script) = job["run"].as_text() {
            let script = FILE_LISTS
                .iter()
                .fold(script.to_owned(), |script, list| script.replace(list, FILES));
            finder.script(&script, PLAIN, &context);
        } else {
            let path = format!(".lefthook/{hook}/{}", job["script"].as_text().unwrap_or(name));
            finder.script(
                &format!("{} {}", job["runner"].text(), words::quote(&path)),
                PLAIN,
                &context,
            );
        }
    }
}

/// The context with a job's folder, variables and choice of files.
fn narrowed(job: &Node, stops_at_slash: bool, outer: &Context) -> Context {
    let mut context = outer.clone();
    context.env.extend(job["env"].variables());
    let filter = context.hook.get_or_insert_default();
    filter.include.push(any_glob(&job["glob"].texts(), stops_at_slash));
    // A single text is a regular expression, and a list holds globs.
    let regex = job["exclude"].as_text().filter(|text| regex::Regex::new(text).is_ok());
    filter.exclude.push(
        regex.map_or_else(|| any_glob(&job["exclude"].texts(), stops_at_slash), str::to_owned),
    );
    let root = join(Path::new(""), job["root"].text());
    if !root.as_os_str().is_empty() {
        filter.include.push(format!("^{}/", regex::escape(&root.to_string_lossy())));
        context.folder = root;
    }
    filter.include.retain(|pattern| !pattern.is_empty());
    filter.exclude.retain(|pattern| !pattern.is_empty());
    context
}
