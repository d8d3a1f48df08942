//! Programs that only start others, such as `npm run` and `uv run`. Each chooses its own PATH, so
//! it cannot run among stand-ins, and its configuration is read instead.

mod cargo;
mod hatch;
mod named;
mod node;
mod packages;
mod python;
mod sessions;
mod taskfile;
mod tasks;
mod tox;
mod tox_config;
mod turbo;
mod wrappers;

use crate::context::Context;
use crate::finder::Finder;
use crate::hooks;
pub use cargo::TOOLCHAIN;
pub use named::named_tasks;
pub use node::run_script;
pub use packages::{Package, workspace_packages};

/// Follows a call whose words start with the launcher's name. Returns false if the call launches
/// nothing, as `npm publish`.
type Launcher = fn(&mut Finder, &[String], &Context) -> bool;

const LAUNCHERS: &[(&str, Launcher)] = &[
    ("bun", node::manager),
    ("bundle", wrappers::bundle),
    ("bunx", node::npx),
    ("cargo", cargo::cargo),
    ("concurrently", node::concurrently),
    ("conda", wrappers::conda),
    ("corepack", wrappers::corepack),
    ("cross-env", wrappers::cross_env),
    ("cross-env-shell", wrappers::cross_env),
    ("deno", tasks::run),
    ("dotenv", wrappers::dotenv),
    ("go", wrappers::go),
    ("gotestsum", wrappers::go_test),
    ("gradlew", wrappers::downloader),
    ("hatch", hatch::hatch),
    ("inv", sessions::invoke),
    ("invoke", sessions::invoke),
    ("lefthook", hooks::lefthook),
    ("lerna", turbo::lerna),
    ("mamba", wrappers::conda),
    ("micromamba", wrappers::conda),
    ("mise", tasks::run),
    ("mvnw", wrappers::downloader),
    ("node", node::node),
    ("nox", sessions::nox),
    ("npm", node::manager),
    ("npm-run-all", node::run_all),
    ("npm-run-all2", node::run_all),
    ("npx", node::npx),
    ("nx", turbo::nx),
    ("pdm", tasks::run),
    ("pipenv", python::environment_run),
    ("pipx", python::pipx),
    ("pixi", tasks::run),
    ("pnpm", node::manager),
    ("pnpx", node::npx),
    ("poe", tasks::run),
    ("poetry", python::environment_run),
    ("pre-commit", hooks::pre_commit),
    ("prek", hooks::pre_commit),
    ("python", python::python),
    ("python3", python::python),
    ("richgo", wrappers::go_test),
    ("run-p", node::run_all),
    ("run-s", node::run_all),
    ("rustup", cargo::rustup),
    ("sudo", wrappers::sudo),
    ("task", taskfile::task),
    ("tox", tox::tox),
    ("turbo", turbo::turbo),
    ("uv", python::uv),
    ("uvx", python::uv),
    ("xvfb-run", wrappers::xvfb_run),
    ("yarn", node::manager),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    LAUNCHERS.iter().map(|(name, _)| *name)
}

pub fn follow(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let program = if python::is_interpreter(&words[0]) { "python" } else { &words[0] };
    let launcher = LAUNCHERS.iter().find(|(name, _)| *name == program);
    launcher.is_some_and(|(_, launch)| launch(finder, words, context))
}

/// Follows `words`, unless there are none.
fn launch(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    finder.call(words, context);
    !words.is_empty()
}

/// `words` with another first word.
fn with_program(program: &str, words: &[String]) -> Vec<String> {
    [&[program.to_owned()], words.get(1..).unwrap_or_default()].concat()
}
