//! The interpreter's `-m`, uv, pipx, and the `run` of Poetry and Pipenv.

use std::path::Path;

use super::{launch, with_program};
use crate::context::Context;
use crate::finder::Finder;
use crate::words::{Options, owned};

const UV_VALUED: &str = "--cache-dir --color --config-file -c --constraints --default-index --directory \
    --env-file --exclude-newer --extra --extra-index-url -f --find-links --from --group -i --index \
    --index-strategy --index-url --link-mode --no-extra --no-group --only-group --package --prerelease \
    --project -p --python --python-platform --python-preference --refresh-package --reinstall-package \
    --resolution -P --upgrade-package -w --with --with-editable --with-requirements";

pub fn is_interpreter(program: &str) -> bool {
    let version = program.strip_prefix("python").or(program.strip_prefix("pypy"));
    program == "py"
        || version.is_some_and(|rest| rest.chars().all(|letter| "0123456789.t".contains(letter)))
}

pub fn python(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let mut rest = &words[1..];
    while let Some(option) =
        rest.first().filter(|word| word.starts_with('-') && !word.starts_with("--"))
    {
        if option == "-W" || option == "-X" {
            rest = rest.get(2..).unwrap_or_default();
        } else if option.starts_with("-W") || option.starts_with("-X") {
            rest = &rest[1..];
        } else if let Some((_, attached)) = option.split_once('m') {
            // As `-m mypy`, `-Im mypy` or `-mmypy`.
            let module =
                if attached.is_empty() { rest[1..].to_vec() } else { with_program(attached, rest) };
            return run_module(finder, &module, context);
        } else if option.ends_with('c') || option == "-" {
            return false;
        } else {
            rest = &rest[1..];
        }
    }
    if rest.first().is_some_and(|script| script == "setup.py") {
        finder.classify(rest, context);
        return true;
    }
    false
}

/// A module that is no known tool keeps its `python -m`, since it may have no program of its name.
fn run_module(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let Some(module) = words.first() else { return false };
    let program = match &**module {
        "pre_commit" => "pre-commit",
        "codespell_lib" => "codespell",
        other => other,
    };
    let call = with_program(program, words);
    let is_known = finder.request.known_programs.iter().any(|name| name == program)
        || super::names().chain(crate::programs::names()).any(|name| name == program);
    if is_known && !crate::stage::needs_shell(program) {
        return launch(finder, &call, context);
    }
    finder.classify(&[&owned(&["python", "-m"]), words].concat(), context);
    true
}

pub fn uv(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let mut options = Options::leading(&words[1..], UV_VALUED);
    if words[0] == "uv" {
        let skipped = match (options.first(), options.rest.get(1).map(String::as_str)) {
            ("run", _) => 1,
            ("tool", Some("run")) => 2,
            _ => return false,
        };
        let inner = Options::leading(&options.rest[skipped..], UV_VALUED);
        options = options.then(inner);
    }
    let folder = finder.stage.resolve(&context.folder, options.value("--directory").unwrap_or(""));
    let context = context.in_folder(folder);
    if options.has("-m --module") {
        return run_module(finder, &options.rest, &context);
    }
    run_package(finder, &options.rest, &context)
}

pub fn pipx(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    words.get(1).is_some_and(|word| word == "run")
        && run_package(
            finder,
            &Options::leading(&words[2..], "--spec --python --pip-args").rest,
            context,
        )
}

/// The first word may carry a version or extras, as in `ruff@0.5` and `black[jupyter]==24.1`.
fn run_package(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let Some(first) = words.first() else { return false };
    if first.ends_with(".py") {
        return launch(finder, &[&owned(&["python"]), words].concat(), context);
    }
    let program = first.split(['@', '=', '[', '<', '>', '~']).next().unwrap_or(first);
    launch(finder, &with_program(program, words), context)
}

pub fn environment_run(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::leading(&words[1..], "-C --directory -P --project");
    let folder =
        finder.stage.resolve(&context.folder, options.value("-C --directory").unwrap_or(""));
    options.first() == "run"
        && launch(
            finder,
            &Options::leading(options.after_first(), "").rest,
            &context.in_folder(folder),
        )
}

/// The context in a virtual environment that a runner makes. `install` is the command that would.
pub fn in_environment(
    finder: &mut Finder,
    folder: &Path,
    install: String,
    outer: &Context,
) -> Context {
    let mut context = outer.clone();
    let is_made = finder.files.exists(folder.join("bin"));
    context.programs =
        if is_made { Some(finder.files.workspace.join(folder).join("bin")) } else { None };
    context.install = if is_made { None } else { Some(install) };
    context
}
