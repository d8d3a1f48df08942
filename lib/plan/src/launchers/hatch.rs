//! The environments and scripts of Hatch.

use std::path::Path;

use lsphook_model::path::AbsPath;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::python::in_environment;
use super::tox_config::replace_braces;
use crate::context::Context;
use crate::files::{folder_of, strings, variables};
use crate::finder::Finder;
use crate::scripts::PLAIN;
use crate::words::{self, Options};

/// Of environments that are each other's templates.
const DEEPEST: usize = 8;

/// The tables of an environment and of its templates, the most specific first.
struct Environment<'a> {
    tables: Vec<&'a Value>,
    root: String,
}

/// The table `envs`, from `hatch.toml` or `pyproject.toml`.
pub fn environments(finder: &mut Finder, root: &Path) -> Value {
    let own = finder.files.toml(&root.join("hatch.toml")).unwrap_or_default();
    let project = finder.files.toml(&root.join("pyproject.toml")).unwrap_or_default();
    own.get("envs").unwrap_or(&project["tool"]["hatch"]["envs"]).clone()
}

pub fn hatch(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let mut options = Options::leading(&words[1..], "-e --env -p --project");
    let skipped = match (options.first(), options.rest.get(1).map(String::as_str)) {
        ("run", _) => 1,
        ("env", Some("run")) => 2,
        _ => return false,
    };
    let is_selector = |word: &&String| word.starts_with('+');
    let rest: Vec<String> =
        options.rest[skipped..].iter().skip_while(is_selector).cloned().collect();
    options = options.then(Options::leading(&rest, "-e --env -i --include -x --exclude"));
    let chosen = options.value("-e --env").or(context.env.get("HATCH_ENV").map(String::as_str));
    let (name, program) =
        options.first().split_once(':').unwrap_or((chosen.unwrap_or("default"), options.first()));
    // A row of a matrix is named as in `test.py3.12`.
    let name = name.split('.').next().filter(|name| !name.is_empty()).unwrap_or("default");
    let Some(file) = finder.files.nearest(&context.folder, &["hatch.toml", "pyproject.toml"])
    else {
        return false;
    };
    let root = folder_of(&file);

    let all = environments(finder, &root);
    let mut tables = vec![&all[name]];
    let mut current = name;
    while tables.len() < DEEPEST && all[current]["detached"] != true {
        let template = all[current]["template"].as_str().unwrap_or("default");
        if template == current {
            break;
        }
        tables.push(&all[template]);
        current = template;
    }
    let mut context = context.in_folder(&root).named(name);
    let place = tables[0]["path"]
        .as_str()
        .map(|path| root.join(path))
        .or_else(|| Some(default_place(finder, &root, name)?.to_path_buf()));
    if let Some(place) = place {
        context = in_environment(
            finder,
            &place,
            format!("hatch env create {}", words::quote(name)),
            &context,
        );
    }
    let environment = Environment {
        tables,
        root: Path::new(&finder.stage.top()).join(&root).to_string_lossy().into_owned(),
    };
    for table in environment.tables.iter().rev() {
        for (variable, value) in variables(&table["env-vars"]) {
            let value = environment.fill(&value, "", &context);
            context.env.insert(variable, value);
        }
    }
    environment.run(finder, &words::with_arguments(program, options.after_first()), &context);
    !program.is_empty()
}

impl Environment<'_> {
    /// Runs a command line, which may start with the name of a script.
    fn run(&self, finder: &mut Finder, line: &str, context: &Context) {
        let Some(mut context) = finder.descend(line, context) else { return };
        let line = match line.strip_prefix("- ") {
            Some(rest) => {
                context.allow_failure("Hatch ignores its status");
                rest
            }
            None => line,
        };
        let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let mut scripts =
            self.tables.iter().flat_map(|table| [&table["scripts"], &table["extra-scripts"]]);
        let Some(script) = scripts.find_map(|scripts| scripts.get(name)) else {
            finder.script(line, PLAIN, &context);
            return;
        };
        for command in strings(script) {
            self.run(finder, self.fill(&command, arguments, &context).trim(), &context.named(name));
        }
    }

    fn fill(&self, text: &str, arguments: &str, context: &Context) -> String {
        replace_braces(text, &|inner| {
            let (name, rest) = inner.split_once(':').unwrap_or((inner, ""));
            let (variable, default) = rest.split_once(':').unwrap_or((rest, ""));
            match name {
                "args" if arguments.is_empty() => Some(self.fill(rest, "", context)),
                "args" => Some(arguments.to_owned()),
                "root" => Some(self.root.trim_end_matches('/').to_owned()),
                "env" => Some(
                    context
                        .env
                        .get(variable)
                        .cloned()
                        .unwrap_or_else(|| self.fill(default, arguments, context)),
                ),
                "matrix" => Some(default.to_owned()),
                "verbosity" => Some(String::new()),
                "/" => Some("/".into()),
                _ => None,
            }
        })
    }
}

/// Hatch keeps environments by the project's name and a hash of its path.
fn default_place(finder: &mut Finder, root: &Path, name: &str) -> Option<AbsPath> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let project = finder.files.toml(&root.join("pyproject.toml"))?;
    let project = project["project"]["name"].as_str()?.to_lowercase().replace(['_', '.'], "-");
    let digest = Sha256::digest(
        finder.files.workspace.join(root).canonical().as_os_str().as_encoded_bytes(),
    );
    let bits = digest[..6].iter().fold(0u64, |bits, byte| bits << 8 | u64::from(*byte));
    let hash: String =
        (0..8).rev().map(|place| char::from(DIGITS[(bits >> (6 * place)) as usize & 63])).collect();

    let path = |variable: &str| finder.request.env.get(variable).and_then(AbsPath::new);
    let in_home =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    let data = path("XDG_DATA_HOME").or_else(|| Some(path("HOME")?.join(in_home)));
    let store = path("HATCH_DATA_DIR").or(data.map(|data| data.join("hatch")))?;
    Some(store.join("env/virtual").join(&project).join(hash).join(if name == "default" {
        &project
    } else {
        name
    }))
}
