//! tox: which environments a call runs, and their commands.

use std::path::{Path, PathBuf};

use super::python::in_environment;
use super::tox_config::{Config, Environment, has_factors, names_in};
use crate::context::Context;
use crate::files::folder_of;
use crate::finder::{Finder, Kind};
use crate::programs::Purpose;
use crate::words::{self, Options, UNKNOWN};

const CONFIGS: &[&str] = &["tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"];
const VALUED: &str = "-e -m -f -c --conf -x --override --installpkg --workdir --root --result-json --discover \
    --hashseed --colored --skip-env --runner";
const NOT_RUNNING: &[&str] =
    &["c", "config", "d", "devenv", "de", "depends", "e", "exec", "l", "list", "q", "quickstart"];

/// The configuration in `folder`, with its path.
pub fn config_in(finder: &mut Finder, folder: &Path) -> Option<(PathBuf, Config)> {
    CONFIGS
        .iter()
        .map(|name| folder.join(name))
        .find_map(|path| Some((path.clone(), Config::read(&mut finder.files, &path)?)))
}

pub fn tox(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::anywhere(&words[1..], VALUED);
    if NOT_RUNNING.contains(&options.first())
        || options.has("--notest -n -l -a --listenvs --showconfig")
    {
        finder.add(Kind::Call(Purpose::Other), words, context);
        return true;
    }
    let given = finder.stage.resolve(&context.folder, options.value("-c --conf").unwrap_or(""));
    let found = if finder.files.workspace.join(&given).is_file() {
        Config::read(&mut finder.files, &given).map(|config| (given, config))
    } else {
        given.ancestors().find_map(|folder| config_in(finder, folder))
    };
    let Some((path, config)) = found else {
        finder.lose(&words::line(words), "its configuration was not found", context);
        return true;
    };

    let folder = folder_of(&path);
    let root = Path::new(&finder.stage.top())
        .join(&folder)
        .to_string_lossy()
        .trim_end_matches('/')
        .to_owned();
    let temporary = finder.stage.path("tmp");
    let base = Environment {
        config: &config,
        name: "",
        root: &root,
        temporary: &temporary,
        arguments: &options.passed,
        env: &context.env,
    };
    let all_names = config.all_names();
    let mut names = selected(&config, &options, context);
    for label in options.values("-m") {
        names.extend(config.mapped_names("tox", "labels", Some(label)));
        for name in &all_names {
            let labels = Environment { name, ..base }.list("labels").join(",");
            if names_in(&labels).iter().any(|own| own == label) {
                names.push(name.clone());
            }
        }
    }
    for name in &names {
        if name.contains(UNKNOWN) {
            finder.lose(
                &words::line(words),
                "only CI knows which environment it runs",
                &context.named(name),
            );
        }
        run(finder, &Environment { name, ..base }, &folder, context);
    }
    true
}

fn selected(config: &Config, options: &Options, context: &Context) -> Vec<String> {
    let mut named = options.values("-e");
    if named.is_empty() && !options.has("-m -f") {
        let variable = context.env.get("TOXENV").or(context.env.get("TOX_ENV"));
        named.extend(variable.map(String::as_str));
    }
    let named: Vec<String> = named.into_iter().flat_map(names_in).collect();
    if named.iter().any(|name| name == "ALL") {
        return config.all_names();
    }
    if options.has("-f") {
        let mut names = config.all_names();
        names.retain(|name| options.values("-f").iter().any(|factors| has_factors(name, factors)));
        return names;
    }
    if !named.is_empty() || options.has("-m") {
        return named;
    }
    // The plugins tox-gh and tox-gh-actions choose by the version of Python.
    let by_name = config.mapped_names("gh", "python", None);
    let by_factor = config.mapped_names("gh-actions", "python", None);
    let mut names = config.default_names();
    if context.env.contains_key("GITHUB_ACTIONS") && !by_name.is_empty() {
        return by_name;
    }
    if context.env.contains_key("GITHUB_ACTIONS") && !by_factor.is_empty() {
        names.retain(|name| by_factor.iter().any(|factors| has_factors(name, factors)));
    }
    names
}

fn run(finder: &mut Finder, environment: &Environment, root: &Path, outer: &Context) {
    let name = environment.name;
    let install = format!("tox run -e {} --notest", words::quote(name));
    let mut context =
        in_environment(finder, &root.join(".tox").join(name), install, outer).named(name);
    context.folder = finder.stage.resolve(root, environment.list("change_dir").concat());
    context.env.retain(|variable, _| variable != "TOXENV" && variable != "TOX_ENV");
    for line in environment.list("set_env") {
        if let Some((variable, value)) = line.split_once('=') {
            context.env.insert(variable.trim().to_owned(), value.trim().to_owned());
        }
    }
    if environment.list("ignore_outcome").concat().eq_ignore_ascii_case("true") {
        context.allow_failure("tox ignores its outcome");
    }
    let environment = Environment { env: &context.env, ..*environment };
    for mut command in ["commands_pre", "commands", "commands_post"]
        .iter()
        .flat_map(|key| environment.commands(key))
    {
        let mut context = context.clone();
        if let Some(program) = command.first().and_then(|first| first.strip_prefix(['-', '!'])) {
            context.allow_failure("tox ignores its status");
            command[0] = program.to_owned();
            command.retain(|word| !word.is_empty());
        }
        finder.call(&command, &context);
    }
}
