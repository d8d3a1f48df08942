//! Launchers that need no file to be read.

use super::{launch, with_program};
use crate::context::Context;
use crate::finder::Finder;
use crate::programs::Purpose;
use crate::scripts::PLAIN;
use crate::words::{Options, owned, split};

pub fn sudo(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::leading(&words[1..], "-u -g");
    let (mut context, words) = context.with_assignments(&options.rest);
    context.purpose = Some(Purpose::Other);
    // The shell's own tools would really run, and under sudo they are meant for the system.
    words.first().is_some_and(|program| !crate::stage::needs_shell(program) || program == "make")
        && launch(finder, words, &context)
}

pub fn xvfb_run(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    launch(finder, &Options::leading(&words[1..], "-s -n -e -f --server-args").rest, context)
}

pub fn corepack(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let is_manager = words.get(1).is_some_and(|name| ["npm", "pnpm", "yarn"].contains(&&**name));
    is_manager && launch(finder, &words[1..], context)
}

pub fn conda(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    words.get(1).is_some_and(|word| word == "run")
        && launch(finder, &Options::leading(&words[2..], "-n --name -p --prefix").rest, context)
}

pub fn cross_env(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let (context, rest) = context.with_assignments(&words[1..]);
    if words[0] == "cross-env-shell" {
        finder.script(&rest.join(" "), PLAIN, &context);
        return true;
    }
    launch(finder, rest, &context)
}

pub fn dotenv(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    match words.iter().position(|word| word == "--") {
        Some(position) => launch(finder, &words[position + 1..], context),
        None => launch(finder, &Options::leading(&words[1..], "-e -v -c -f").rest, context),
    }
}

/// `go run` of a tool that another module holds, `go tool`, and `go -C`.
pub fn go(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::leading(&words[1..], "-C");
    if let Some(folder) = options.value("-C") {
        let context = context.in_folder(finder.stage.resolve(&context.folder, folder));
        return launch(finder, &[&words[..1], &options.rest].concat(), &context);
    }
    let inner = Options::leading(options.after_first(), "-modfile -tags -mod -ldflags -C");
    let package = inner.first().split('@').next().unwrap_or("");
    let is_remote = package
        .split_once('/')
        .is_some_and(|(host, _)| host.contains('.') && !host.starts_with('.'));
    let is_tool =
        options.first() == "tool" && !["", "cover", "covdata", "dist", "pprof"].contains(&package);
    if !(is_tool || options.first() == "run" && is_remote) {
        return false;
    }
    let is_major_version =
        |part: &&str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
    let program = package.rsplit('/').find(|part| !is_major_version(part)).unwrap_or(package);
    launch(finder, &with_program(program, &inner.rest), context)
}

pub fn bundle(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    words.get(1).is_some_and(|word| word == "exec") && launch(finder, &words[2..], context)
}

/// `mvnw` and `gradlew` download the program that they are named for.
pub fn downloader(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    launch(finder, &with_program(words[0].trim_end_matches('w'), words), context)
}

/// richgo and gotestsum only dress up the output of `go test`.
pub fn go_test(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    if words[0] == "richgo" {
        return launch(finder, &with_program("go", words), context);
    }
    let options = Options::anywhere(&words[1..], "--packages");
    if options.has("--raw-command") || options.first() == "tool" {
        return false;
    }
    let default = if options.passed.is_empty() { "./..." } else { "" };
    let packages = split(options.value("--packages").unwrap_or(default));
    launch(finder, &[owned(&["go", "test"]), options.passed, packages].concat(), context)
}
