//! nox and invoke, whose tasks are Python functions. `sessions.py` calls them on the stage.

use std::path::Path;

use super::python::in_environment;
use crate::context::Context;
use crate::files::folder_of;
use crate::finder::{Finder, Kind};
use crate::programs::Purpose;
use crate::scripts::STRICT;
use crate::words::{self, Options, UNKNOWN, owned};

const NOX_VALUED: &str = "-f --noxfile -p --python --pythons -P --force-python --force-pythons --extra-python \
    --extra-pythons -db --default-venv-backend -fb --force-venv-backend --envdir --report --reuse-venv -k --keywords";

/// A task's name, and whether it runs when none is named.
type Task = (String, bool);

pub fn nox(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    // `-s` and `-t` take any number of values, so those are the words that are left.
    let options = Options::anywhere(&words[1..], NOX_VALUED);
    if options.has("-l --list --list-sessions --install-only") {
        finder.add(Kind::Call(Purpose::Other), words, context);
        return true;
    }
    let file = finder
        .stage
        .resolve(&context.folder, options.value("-f --noxfile").unwrap_or("noxfile.py"));
    let mut named = options.rest.clone();
    named.extend(
        options.values("--session --sessions --tags -k --keywords").into_iter().map(str::to_owned),
    );
    named.extend(
        context
            .env
            .get("NOXSESSION")
            .into_iter()
            .flat_map(|list| list.split(','))
            .map(str::to_owned),
    );
    named.retain(|name| !name.is_empty());
    let tags = if options.has("-t --tags") { std::mem::take(&mut named) } else { Vec::new() };

    let context = context.in_folder(folder_of(&file));
    let Some(tasks) = list(finder, "nox", &file, &tags, &context) else { return true };
    // A name may carry a version of Python or parameters, as in `tests-3.12(extra='a')`.
    let is_called = |given: &str, name: &str| {
        let rest = given.strip_prefix(name);
        let is_version = |rest: &str| {
            rest.starts_with(|letter: char| letter.is_ascii_digit())
                || rest.starts_with("pypy")
                || rest.starts_with(UNKNOWN)
        };
        rest.is_some_and(|rest| {
            rest.is_empty()
                || rest.starts_with('(')
                || rest.strip_prefix('-').is_some_and(is_version)
        })
    };
    if named.iter().any(|given| !tasks.iter().any(|(name, _)| is_called(given, name))) {
        finder.lose(&words::line(words), "it names no session of the noxfile", &context);
    }
    for (name, is_default) in &tasks {
        if named.iter().any(|given| is_called(given, name)) || (named.is_empty() && *is_default) {
            let install = format!("nox -s {} --install-only", words::quote(name));
            let environment = context.folder.join(".nox").join(name);
            let context = in_environment(finder, &environment, install, &context).named(name);
            run(
                finder,
                "nox",
                &file,
                &[std::slice::from_ref(name), &options.passed].concat(),
                &context,
            );
        }
    }
    true
}

pub fn invoke(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let Some(file) = finder.files.nearest(&context.folder, &["tasks.py"]) else { return false };
    let context = context.in_folder(folder_of(&file));
    let Some(tasks) = list(finder, "invoke", &file, &[], &context) else { return true };
    let given = Options::anywhere(&words[1..], "").rest;
    let is_called =
        |name: &String| given.iter().any(|word| word.replace('-', "_") == name.replace('-', "_"));
    let called: Vec<_> =
        tasks.iter().map(|(name, _)| name).filter(|name| is_called(name)).collect();
    for name in &called {
        run(finder, "invoke", &file, std::slice::from_ref(name), &context.named(name));
    }
    !called.is_empty()
}

/// `None`, with the step named, if the file cannot be loaded.
fn list(
    finder: &mut Finder,
    runner: &str,
    file: &Path,
    tags: &[String],
    context: &Context,
) -> Option<Vec<Task>> {
    let step = format!("{runner} with {}", file.display());
    if finder.files.text(file).is_none() {
        finder.lose(&step, "the file does not exist", context);
        return None;
    }
    if let Err(error) = finder.stage.install_python_script(runner, include_str!("sessions.py")) {
        finder.lose(&step, error.to_string(), context);
        return None;
    }
    // Without CI's variables, one listing serves all rows of a matrix.
    let context = Context { env: Default::default(), ..context.clone() };
    let printed = run(finder, runner, file, &[&owned(&["--list"]), tags].concat(), &context)?;
    let tasks = printed.lines().filter_map(|line| line.strip_prefix("task ")?.split_once(' '));
    Some(tasks.map(|(kind, name)| (name.to_owned(), kind == "default")).collect())
}

/// Gives what the script printed, if it succeeded.
fn run(
    finder: &mut Finder,
    runner: &str,
    file: &Path,
    arguments: &[String],
    context: &Context,
) -> Option<String> {
    let program = finder.stage.path(&format!("runners/{runner}"));
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let script = words::line(&[&owned(&[&program, &name]), arguments].concat());
    let trace = finder.script(&script, STRICT, context)?;
    if trace.run.status == 0 { Some(trace.run.printed.clone()) } else { None }
}
