//! The hooks of pre-commit and prek.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use super::stores::{Origin, Stores};
use super::{known, selection};
use crate::context::Context;
use crate::finder::{Finder, Item, Kind};
use crate::plan::SkipKind;
use crate::programs::{Purpose, purpose_of_call};
use crate::words::{self, FILES, Options};
use crate::yaml::Node;

const CONFIGS: &[&str] = &["prek.toml", ".pre-commit-config.yaml", ".pre-commit-config.yml"];
/// A hook in these languages runs what is on the PATH or in the repository.
const WITHOUT_ENVIRONMENT: &[&str] = &["system", "script", "unsupported", "unsupported_script"];
/// They look at git's branch or index, or at the hooks themselves, and not at what files hold.
const NOT_OF_FILES: &str = "check-added-large-files check-case-conflict check-executables-have-shebangs \
    check-hooks-apply check-merge-conflict check-shebang-scripts-are-executable check-symlinks \
    check-useless-excludes destroyed-symlinks forbid-new-submodules forbid-submodules identity \
    no-commit-to-branch";

/// Which hooks a call runs.
struct Call<'a> {
    runner: &'a str,
    config: PathBuf,
    stages: Vec<&'a str>,
    only: &'a [String],
    skipped: Vec<&'a str>,
}

/// The hooks that run on a commit or a push, unless CI has run them already.
pub fn read(finder: &mut Finder) {
    let Some(config) = finder.files.first(Path::new(""), CONFIGS) else { return };
    let runner = if config.ends_with("prek.toml") { "prek" } else { "pre-commit" };
    let context = finder.job(crate::plan::Source { file: config.clone(), line: 1 });
    let call =
        Call { runner, config, stages: vec!["commit", "push"], only: &[], skipped: Vec::new() };
    run(finder, &call, &context);
}

pub fn launch(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let valued = "-c --config --hook-stage --stage --from-ref --to-ref -s -o --source --origin --color --skip -C --cd";
    // The files that follow `--files` are no ids of hooks.
    let end = words.iter().position(|word| word == "--files").unwrap_or(words.len());
    let options = Options::anywhere(&words[1..end], valued);
    if !["run", ""].contains(&options.first()) {
        return false;
    }
    let config = match options.value("-c --config") {
        Some(path) => Some(finder.stage.resolve(&context.folder, path)),
        None => finder
            .files
            .nearest(&context.folder, if words[0] == "prek" { CONFIGS } else { &CONFIGS[1..] }),
    };
    let Some(config) = config.filter(|config| finder.files.exists(config)) else {
        finder.lose(&words::line(words), "its configuration was not found", context);
        return true;
    };
    let stage =
        options.value("--hook-stage --stage").unwrap_or("commit").trim_start_matches("pre-");
    let mut skipped = options.values("--skip");
    skipped.extend(
        context.env.get("SKIP").into_iter().flat_map(|list| list.split(',')).map(str::trim),
    );
    let call = Call {
        runner: &words[0],
        config,
        stages: vec![stage],
        only: options.after_first(),
        skipped,
    };

    // A hook also runs on a commit, with none of CI's variables and in no environment of tox's.
    let mut context = context.in_folder("");
    context.env.clear();
    context.programs = None;
    context.install = None;
    run(finder, &call, &context);
    true
}

fn run(finder: &mut Finder, call: &Call, context: &Context) {
    let Some(config) = load(finder, &call.config) else { return };
    let stores = match &finder.stores {
        Some(stores) => stores.clone(),
        None => Rc::new(Stores::read(finder)),
    };
    finder.stores = Some(stores.clone());

    let mut missing: Vec<&Node> = Vec::new();
    for repository in config["repos"].items() {
        let origin = Origin {
            repository: repository["repo"].text().into(),
            revision: repository["rev"].text().into(),
        };
        let manifest = stores
            .clone_of(&origin)
            .and_then(|clone| finder.files.yaml(&clone.join(".pre-commit-hooks.yaml")));
        for written in repository["hooks"].items() {
            let id = written["id"].text();
            let installed =
                manifest.iter().flat_map(Node::items).find(|hook| hook["id"].text() == id);
            let definition =
                installed.cloned().or_else(|| known::definition(&origin.repository, id));
            let hook = definition
                .filter(|_| origin.repository != "local")
                .unwrap_or_default()
                .merged(written);
            let mut context = context.at(written.source());
            if !call.selects(&config, &hook) {
                continue;
            }
            if NOT_OF_FILES.split_whitespace().any(|name| name == id) {
                finder.skip(
                    SkipKind::Other,
                    &format!("hook {id}"),
                    "it does not check what files hold",
                    &context,
                );
                continue;
            }
            context.purpose = Some(Purpose::Static);
            context.fixers_check = true;
            if !hook.has("entry")
                || !read_hook(finder, call, &config, &hook, &origin, &stores, context)
            {
                missing.push(written);
            }
        }
    }
    if let Some(first) = missing.first() {
        let mut ids: Vec<&str> = missing.iter().map(|hook| hook["id"].text()).collect();
        ids.dedup();
        let reason = format!(
            "these hooks are not installed, or only {} can run them: {}",
            call.runner,
            ids.join(", ")
        );
        let stage = if call.stages == ["manual"] { " --hook-stage manual" } else { "" };
        let step = format!("{} run --all-files{stage}", call.runner);
        let source = first.source();
        let is_told = |item: &Item| {
            matches!(item.kind, Kind::Skip(SkipKind::Static, _))
                && item.context.source == source
                && item.context.gate == context.gate
        };
        if !finder.items.iter().any(is_told) {
            finder.skip(SkipKind::Static, &step, reason, &context.at(source.clone()));
        }
    }
}

impl Call<'_> {
    fn selects(&self, config: &Node, hook: &Node) -> bool {
        let stages = hook["stages"].or(&config["default_stages"]).texts();
        let is_named = |name: &str| name == hook["id"].text() || name == hook["alias"].text();
        (stages.is_empty()
            || stages.iter().any(|stage| self.stages.contains(&stage.trim_start_matches("pre-"))))
            && (self.only.is_empty() || self.only.iter().any(|name| is_named(name)))
            && !self.skipped.iter().any(|name| !name.is_empty() && is_named(name))
    }
}

/// Returns false for a hook that cannot be run as things are.
fn read_hook(
    finder: &mut Finder,
    call: &Call,
    config: &Node,
    hook: &Node,
    origin: &Origin,
    stores: &Stores,
    mut context: Context,
) -> bool {
    let language = hook["language"].as_text().unwrap_or("python");
    let is_script = language.ends_with("script");
    if ["fail", "pygrep", "docker", "docker_image"].contains(&language)
        || (is_script && origin.repository != "local")
    {
        return false;
    }
    let mut words = words::split(hook["entry"].text());
    words.extend(hook["args"].texts());
    if words.is_empty() {
        return false;
    }
    if is_script && !words[0].contains('/') {
        words[0] = format!("./{}", words[0]);
    }
    if hook["pass_filenames"].text().to_lowercase() != "false" {
        words.push(FILES.into());
    }
    context.env.extend(hook["env"].variables());
    match selection::of_hook(config, hook) {
        Ok(filter) => context.hook = Some(filter),
        Err(pattern) => {
            let step = format!("{} run --all-files {}", call.runner, hook["id"].text());
            let reason = format!("lsphook cannot use its pattern {pattern}");
            finder.skip(SkipKind::Unreadable, &step, reason, &context);
            return true;
        }
    }

    if WITHOUT_ENVIRONMENT.contains(&language) {
        let count = finder.items.len();
        finder.call(&words, &context);
        // A hook fails by its status or by changing a file, so its tool need not be known.
        if let [item] = &mut finder.items[count..]
            && item.kind == Kind::Call(Purpose::Static)
            && item.words.last().is_some_and(|word| word == FILES)
        {
            item.kind = Kind::Check;
        }
        return finder.has_gate_since(count) || !context.gates();
    }
    context.programs =
        stores.programs(finder, origin, language, &hook["additional_dependencies"].texts());
    if context.programs.is_some() {
        // As `uv lock` or `pytest`, which need the network or run the project.
        if matches!(purpose_of_call(&words), Some(Purpose::Other | Purpose::Test))
            && !(finder.request.is_check)(&words)
        {
            return false;
        }
        finder.add(Kind::Check, &words, &context);
        return true;
    }
    context.install = Some(format!("{} install-hooks", call.runner));
    let count = finder.items.len();
    finder.call(&words, &context);
    if finder.items[count..].iter().any(|item| item.kind == Kind::Check) {
        return true;
    }
    finder.items.truncate(count);
    false
}

fn load(finder: &mut Finder, path: &Path) -> Option<Node> {
    if path.extension().is_none_or(|ending| ending != "toml") {
        return finder.files.yaml(path);
    }
    let text = finder.files.text(path)?;
    let line_of = |table: &Value| {
        let id = table["id"].as_str().map(|id| format!("\"{id}\""));
        let line = id
            .and_then(|id| text.lines().position(|line| line.contains("id") && line.contains(&id)));
        line.unwrap_or(0) as u32 + 1
    };
    Some(Node::from_json(&finder.files.toml(path)?, path, &line_of))
}
