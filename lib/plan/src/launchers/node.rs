//! npm, pnpm, Yarn and Bun, and the packages that run several scripts.

use regex::Regex;

use super::packages::{Package, select, workspace_packages};
use super::{launch, with_program};
use crate::context::Context;
use crate::files;
use crate::finder::{Finder, Kind};
use crate::programs::Purpose;
use crate::scripts::PLAIN;
use crate::words::{self, Options};

const VALUED: &str = "--prefix -C --dir --cwd --filter -F --filter-prod --workspace --loglevel --reporter \
    --workspace-concurrency --package --include --exclude --from -j --jobs";
/// No package manager takes these for the name of a script or a program.
const OWN_COMMANDS: &str = "add audit bin cache config create dedupe deploy env fetch global import info \
    init licenses link list login ls outdated pack patch plugin pm prune publish rebuild remove set setup \
    store uninstall unlink up update upgrade version view whoami why npm constraints";

pub fn manager(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let manager = &*words[0];
    // npm reads its own options after the script's name too.
    let options = match manager {
        "npm" => Options::anywhere(&words[1..], &format!("{VALUED} -w -c")),
        _ => Options::leading(&words[1..], VALUED),
    };
    let subcommand = options.first().to_owned();
    let rest = options.after_first().to_vec();
    let folder = finder
        .stage
        .resolve(&context.folder, options.value("--prefix -C --dir --cwd").unwrap_or(""));
    let context = context.in_folder(folder);
    match (manager, &*subcommand) {
        ("yarn", "") | (_, "install" | "i" | "ci" | "clean-install") => {
            install(finder, words, &context);
            true
        }
        ("yarn", "workspace") if !rest.is_empty() => {
            let packages = workspace_packages(finder, &context.folder).1;
            for package in select(&packages, &[&rest[0]], &context.folder) {
                finder.call(&with_program("yarn", &rest), &context.in_folder(package.folder));
            }
            true
        }
        ("yarn", "workspaces") => yarn_workspaces(finder, words, &rest, &context),
        ("npm", "run" | "run-script" | "test" | "t" | "exec" | "x") => {
            let mut call = [&rest[..], &options.passed].concat();
            if subcommand.starts_with('t') {
                call.insert(0, "test".into());
            }
            run(finder, words, &options, &call, subcommand.contains('x'), &context)
        }
        ("npm", _) | ("bun", "test" | "build") | (_, "") => false,
        (_, "run" | "run-script" | "exec" | "dlx" | "x" | "recursive") => {
            let inner = Options::leading(&rest, VALUED);
            let folder = inner.value("-C --dir --cwd").unwrap_or("");
            let context = context.in_folder(finder.stage.resolve(&context.folder, folder));
            let options = options.then(inner);
            let is_program = ["exec", "dlx", "x"].contains(&&*subcommand);
            run(finder, words, &options, &options.rest, is_program, &context)
        }
        _ if OWN_COMMANDS.split_whitespace().any(|name| name == subcommand) => false,
        _ => run(finder, words, &options, &options.rest, false, &context),
    }
}

/// Runs a script or a program in each package that the options select.
fn run(
    finder: &mut Finder,
    words: &[String],
    options: &Options,
    call: &[String],
    is_program: bool,
    context: &Context,
) -> bool {
    let Some((name, arguments)) = call.split_first() else { return false };
    let manager = &*words[0];
    let arguments = if arguments.first().is_some_and(|word| word == "--") {
        &arguments[1..]
    } else {
        arguments
    };
    let filters = options.values(if manager == "npm" {
        "-w --workspace"
    } else {
        "--filter -F --filter-prod"
    });
    let is_recursive = options.has("-r --recursive --workspaces -ws") || filters.contains(&"s");
    let filters: Vec<&str> = filters.into_iter().filter(|filter| *filter != "s").collect();

    let mut packages = Vec::new();
    if is_recursive || !filters.is_empty() {
        let (top, members) = workspace_packages(finder, &context.folder);
        packages = select(&members, &filters, &context.folder);
        if options.has("--include-workspace-root") || members.is_empty() {
            packages.extend(Package::around(&mut finder.files, &top));
        }
        if packages.is_empty() {
            finder.lose(&words::line(words), "no package matches its filter", &context.named(name));
        }
        for package in &packages {
            if is_program {
                run_package(finder, call, &context.in_folder(&package.folder));
            } else {
                run_matching(finder, package, name, arguments, context);
            }
        }
        return true;
    }
    if is_program {
        return run_package(finder, call, context);
    }
    let mut folder = context.folder.clone();
    if manager == "pnpm" && options.has("-w --workspace-root")
        || manager == "yarn" && options.has("-T --top-level")
    {
        folder = workspace_packages(finder, &folder).0;
    }
    packages.extend(Package::around(&mut finder.files, &folder));
    if packages.iter().any(|package| run_matching(finder, package, name, arguments, context))
        || options.has("--if-present")
    {
        return true;
    }
    if manager == "npm" || packages.is_empty() {
        finder.lose(
            &words::line(words),
            format!("no package.json here has the script {name}"),
            &context.named(name),
        );
    } else if name.contains('.') && manager == "bun" {
        finder.classify(&[&words[..1], call].concat(), context);
    } else {
        finder.call(call, context);
    }
    true
}

/// pnpm takes `/pattern/` for all the scripts that match. Returns whether any ran.
fn run_matching(
    finder: &mut Finder,
    package: &Package,
    name: &str,
    arguments: &[String],
    context: &Context,
) -> bool {
    let pattern = name.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    let Some(regex) = pattern.and_then(|pattern| Regex::new(pattern).ok()) else {
        return run_script(finder, package, name, arguments, context);
    };
    for name in package.script_names().filter(|name| regex.is_match(name)) {
        run_script(finder, package, name, arguments, context);
    }
    true
}

/// Runs a script between its `pre` and `post` scripts. Returns whether the package has it.
pub fn run_script(
    finder: &mut Finder,
    package: &Package,
    name: &str,
    arguments: &[String],
    context: &Context,
) -> bool {
    let Some(script) = package.script(name) else { return false };
    let mut context = context.in_folder(&package.folder).named(name);
    context.env.insert("npm_execpath".into(), "npm".into());
    // Yarn has dropped the `pre` and `post` scripts with its version 2.
    let has_hooks = finder.files.nearest(&package.folder, &[".yarnrc.yml"]).is_none();
    let hook = |prefix: &str| package.script(&format!("{prefix}{name}")).filter(|_| has_hooks);
    let main = words::with_arguments(script, arguments);
    for script in [hook("pre"), Some(&main), hook("post")].into_iter().flatten() {
        finder.script(script, PLAIN, &context);
    }
    true
}

/// Installing runs the package's own scripts, which may generate what a check reads.
fn install(finder: &mut Finder, words: &[String], context: &Context) {
    finder.add(Kind::Call(Purpose::Other), words, context);
    let options = Options::anywhere(&words[1..], VALUED);
    if options.rest.len() > 1 || options.has("--ignore-scripts -g --global") {
        return;
    }
    let mut packages = workspace_packages(finder, &context.folder).1;
    packages.extend(Package::around(&mut finder.files, &context.folder));
    let count = finder.items.len();
    for package in packages {
        for name in ["postinstall", "prepare"] {
            run_script(finder, &package, name, &[], context);
        }
    }
    // What else they do, such as setting up git hooks, is part of the install.
    let mut added = finder.items.split_off(count);
    added.retain(|item| matches!(item.kind, Kind::Check | Kind::Call(Purpose::Build)));
    finder.items.extend(added);
}

fn yarn_workspaces(
    finder: &mut Finder,
    words: &[String],
    rest: &[String],
    context: &Context,
) -> bool {
    let options = match rest.first().map(String::as_str) {
        Some("foreach") => Options::leading(&rest[1..], VALUED),
        Some("run") => Options::leading(rest, ""),
        _ => return false,
    };
    let excluded: Vec<String> =
        options.values("--exclude").iter().map(|name| format!("!{name}")).collect();
    let mut filters = options.values("--include --from");
    filters.extend(excluded.iter().map(String::as_str));
    let packages = workspace_packages(finder, &context.folder).1;
    let call = if ["run", "exec"].contains(&options.first()) {
        options.after_first()
    } else {
        &options.rest
    };
    let Some((name, arguments)) = call.split_first() else { return false };
    if packages.is_empty() {
        finder.lose(&words::line(words), "no package was found", context);
    }
    for package in select(&packages, &filters, &context.folder) {
        if options.first() == "exec" {
            finder.call(call, &context.in_folder(&package.folder));
        } else {
            run_script(finder, &package, name, arguments, context);
        }
    }
    true
}

pub fn npx(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::leading(&words[1..], "-p --package -c --call");
    if let Some(script) = options.value("-c --call") {
        finder.script(script, PLAIN, context);
        return true;
    }
    run_package(finder, &options.rest, context)
}

/// The first word may be a package with a scope and a version, as in `@biomejs/biome@2`.
fn run_package(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let Some(first) = words.first() else { return false };
    let name = first
        .rsplit_once('@')
        .map_or(&**first, |(name, _)| if name.is_empty() { first } else { name });
    let program = match name {
        "@arethetypeswrong/cli" => "attw",
        "@typescript/native-preview" => "tsgo",
        "typescript" => "tsc",
        _ if name.starts_with('@') => {
            words::base_name(name.trim_end_matches("/cli")).trim_start_matches('@')
        }
        _ => name,
    };
    launch(finder, &with_program(program, words), context)
}

/// `node --run`, and a package's program that is called by its path.
pub fn node(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::leading(&words[1..], "--run -r --require --import --loader -e -p");
    if let Some(name) = options.value("--run") {
        let package = Package::around(&mut finder.files, &context.folder);
        return package
            .is_some_and(|package| run_script(finder, &package, name, &options.rest, context));
    }
    let Some((_, inside)) = options.first().rsplit_once("node_modules/") else { return false };
    let mut program = words::base_name(inside).split('.').next().unwrap_or("");
    if ["bin", "cli", "index"].contains(&program) {
        program = inside.split('/').find(|part| !part.starts_with('@')).unwrap_or(program);
    }
    launch(finder, &with_program(program, &options.rest), context)
}

/// run-s, run-p and npm-run-all, whose patterns treat `:` as a glob treats `/`.
pub fn run_all(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let Some(package) = Package::around(&mut finder.files, &context.folder) else { return false };
    let options = Options::anywhere(&words[1..], "--max-parallel --npm-path");
    for task in &options.rest {
        let mut task = words::split(task);
        task.retain(|word| word != "--" && !word.starts_with('{'));
        let Some((pattern, arguments)) = task.split_first() else { continue };
        let is_match =
            |name: &&String| files::matches(&pattern.replace(':', "/"), &name.replace(':', "/"));
        for name in package.script_names().filter(is_match) {
            run_script(finder, &package, name, arguments, context);
        }
    }
    true
}

pub fn concurrently(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let valued =
        "-n --names -c --prefix-colors -p --prefix -m --max-processes -s --success --restart-tries";
    for command in Options::anywhere(&words[1..], valued).rest {
        let shorthand = command
            .split_once(':')
            .filter(|(manager, _)| ["npm", "pnpm", "yarn", "bun"].contains(manager));
        let package = Package::around(&mut finder.files, &context.folder);
        let (Some((_, task)), Some(package)) = (shorthand, package) else {
            finder.script(&command, PLAIN, context);
            continue;
        };
        // As `npm:lint:*(!fix)`.
        let (task, left_out) = task
            .split_once("(!")
            .map_or((task, None), |(task, rest)| (task, rest.split(')').next()));
        let task = words::split(task);
        let Some((pattern, arguments)) = task.split_first() else { continue };
        for name in package.script_names().filter(|name| files::matches(pattern, name)) {
            if !left_out.is_some_and(|parts| parts.split('|').any(|part| name.contains(part))) {
                run_script(finder, &package, name, arguments, context);
            }
        }
    }
    true
}
