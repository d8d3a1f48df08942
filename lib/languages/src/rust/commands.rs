//! Turns the cargo commands of CI into runs that compile the same code, and link and run nothing.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::project::Project;
use lsphook_tools::step::{Step, values, without_flags};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

use super::project::{self, MANIFEST};
use super::toolchains;

/// The flags that choose what is compiled. The other words of a test command are the test runner's.
#[rustfmt::skip]
const COMPILING_FLAGS: &[&str] = &[
    "--all", "--all-features", "--config=", "--exclude=", "--features=", "--frozen", "--ignore-rust-version", "--locked",
    "--manifest-path=", "--no-default-features", "--package=", "--release", "--target=", "--workspace", "-F=", "-Z=", "-Z*",
    "-p=", "-r",
];
#[rustfmt::skip]
const TARGET_FLAGS: &[&str] = &[
    "--all-targets", "--bench=", "--benches", "--bin=", "--bins", "--example=", "--examples", "--lib", "--test=", "--tests",
];
const NEWER: [&str; 2] = ["beta", "nightly"];
const DENYING: [&str; 4] = ["-D", "--deny", "-F", "--forbid"];
/// The checks share this build folder. The run that answers with the edit has its own.
pub const BACKGROUND: &str = "cargo in the background";

/// The runs of one of cargo's checks for these steps, each once.
pub fn planned(
    survey: &Survey,
    spec: &CheckerSpec,
    steps: Vec<Step>,
) -> Vec<Result<Project, Unavailable>> {
    let mut runs: Vec<Result<Project, Unavailable>> = Vec::new();
    for step in steps {
        let Some(run) = convert(survey, spec, step).transpose() else { continue };
        let mut known = runs.iter_mut().flatten();
        match run
            .as_ref()
            .ok()
            .and_then(|run| Some((known.find(|other| is_same(other, run))?, run)))
        {
            Some((same, run)) => same.is_strict |= run.is_strict,
            None => runs.push(run),
        }
    }
    drop_repeats_on_newer_toolchains(&mut runs);
    if is_for_doc_tests(spec) {
        keep_widest_of_each_package(&mut runs);
    }
    runs
}

/// Of CI's builds in `root`, the one that covers the most code on this machine's usual toolchain.
pub fn widest<'a>(runs: impl Iterator<Item = &'a Project>, root: &AbsPath) -> Option<&'a Project> {
    let is_usual = |run: &&Project| {
        let is_plain =
            run.step.as_ref().is_some_and(|step| !step.env.contains_key(toolchains::CHOICE));
        run.root == *root && is_plain && values(&run.arguments, &["--target"]).is_empty()
    };
    runs.filter(is_usual).min_by_key(|run| std::cmp::Reverse(width(run)))
}

pub fn is_same(one: &Project, other: &Project) -> bool {
    one.root == other.root && one.identity == other.identity
}

/// Whether `build` compiles the libraries and programs of `other`, with the same features.
pub fn compiles_the_same(build: &Project, other: &Project) -> bool {
    let choice = |run: &Project| {
        let env = run.step.as_ref().map(|step| step.env.clone());
        (run.root.clone(), only_flags(&run.arguments, COMPILING_FLAGS), env)
    };
    let targets = only_flags(&build.arguments, TARGET_FLAGS);
    let has = |flag: &str| targets.iter().any(|word| word == flag);
    let is_whole = targets.is_empty() || has("--all-targets") || (has("--lib") && has("--bins"));
    is_whole && choice(build) == choice(other)
}

fn width(run: &Project) -> impl Ord + use<> {
    let has = |flags: &[&str]| run.arguments.iter().any(|word| flags.contains(&word.as_str()));
    let features = values(&run.arguments, &["--features", "-F"]).join(",");
    (
        has(&["--workspace", "--all"]),
        !has(&["-p", "--package", "--manifest-path"]),
        has(&["--all-targets", "--tests"]),
        !has(&["--no-default-features"]),
        has(&["--all-features"]),
        features.split([',', ' ']).filter(|name| !name.is_empty()).count(),
        !has(&["--release", "-r"]),
    )
}

/// Beta and nightly accept what stable does, but for their new lints. So of the builds that CI makes
/// on both, only the widest is made on each of those.
fn drop_repeats_on_newer_toolchains(runs: &mut Vec<Result<Project, Unavailable>>) {
    let build_of = |run: &Project| {
        let mut env = run.step.as_ref().map(|step| step.env.clone()).unwrap_or_default();
        let toolchain = env.remove(toolchains::CHOICE);
        (toolchain, (run.root.clone(), run.arguments.clone(), env, run.is_strict))
    };
    let builds = runs.iter().flatten().map(build_of);
    let on_stable: BTreeSet<_> =
        builds.filter(|(toolchain, _)| toolchain.is_none()).map(|(_, build)| build).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.as_ref().ok().map(width)));
    let mut seen = BTreeSet::new();
    runs.retain(|run| match run.as_ref().map(build_of) {
        Ok((Some(toolchain), build)) if NEWER.iter().any(|name| toolchain.starts_with(name)) => {
            !on_stable.contains(&build) || seen.insert((toolchain, build.0))
        }
        _ => true,
    });
}

/// Each doc test is a crate of its own, so they are too dear to compile for every set of features.
fn keep_widest_of_each_package(runs: &mut Vec<Result<Project, Unavailable>>) {
    runs.retain(Result::is_ok);
    runs.sort_by_key(|run| std::cmp::Reverse(run.as_ref().ok().map(width)));
    let mut seen = BTreeSet::new();
    runs.retain(|run| {
        run.as_ref().is_ok_and(|run| {
            let packages =
                values(&run.arguments, &["-p", "--package", "--manifest-path"]).join(" ");
            seen.insert((run.root.clone(), packages))
        })
    });
}

fn is_for_doc_tests(spec: &CheckerSpec) -> bool {
    spec.command.iter().any(|word| word == "--doc")
}

/// `None` if the step has nothing for this check to do.
fn convert(
    survey: &Survey,
    spec: &CheckerSpec,
    mut step: Step,
) -> Result<Option<Project>, Unavailable> {
    let given = values(&step.arguments, &["--manifest-path"]).pop();
    let package = given.map_or(step.folder.clone(), |path| step.folder.join(path).join(".."));
    let mut plain = project::around(survey, spec, &package)?;
    let Some(mut arguments) = arguments(spec, &step, has_library(survey, &package, &step)) else {
        return Ok(None);
    };
    // Cargo names files from the workspace's root, so it runs there.
    let member = survey.upwards(&package).find(|folder| survey.has(folder, MANIFEST));
    if let Some(member) = member.filter(|member| *member != plain.root) {
        let manifest = member.join(MANIFEST);
        let path = manifest.relative_to(&plain.root).to_string_lossy();
        arguments.splice(..0, ["--manifest-path".to_owned(), path.into_owned()]);
    }
    if let Err(missing) = toolchains::choose(survey, &mut step, &values(&arguments, &["--target"]))
    {
        return Err(Unavailable::new(Cause::Unsuited, spec, missing));
    }

    let mut is_strict =
        step.env.remove("CARGO_BUILD_WARNINGS").is_some_and(|level| level == "deny");
    if let Some(start) = arguments.iter().position(|word| word == "--") {
        let mut of_compiler = arguments.split_off(start);
        is_strict |= allow_warnings(&mut of_compiler);
        if of_compiler.len() > 1 {
            arguments.append(&mut of_compiler);
        }
    }
    let is_rustdoc = spec.command[1] == "doc";
    for (name, counts) in [("RUSTFLAGS", !is_rustdoc), ("RUSTDOCFLAGS", is_rustdoc)] {
        let flags = step.env.remove(name).unwrap_or_default();
        let mut flags: Vec<_> = flags.split_whitespace().map(str::to_owned).collect();
        is_strict |= allow_warnings(&mut flags) && counts;
        let is_read = name == "RUSTFLAGS" || is_rustdoc || is_for_doc_tests(spec);
        if is_read && !flags.is_empty() {
            step.env.insert(name.into(), flags.join(" "));
        }
    }
    // These would only keep runs from sharing what they have compiled.
    step.env.retain(|name, _| {
        !["CARGO_INCREMENTAL", "CARGO_NET_RETRY", "RUST_BACKTRACE", "RUSTUP_MAX_RETRIES"]
            .contains(&name.as_str())
    });
    step.arguments = arguments;
    plain.builder = Some(BACKGROUND);
    Ok(Some(Project { is_strict, paths: Vec::new(), ..plain.running(spec, step) }))
}

/// The step's arguments for this check's own subcommand.
fn arguments(spec: &CheckerSpec, step: &Step, has_library: bool) -> Option<Vec<String>> {
    let given = without_flags(&step.arguments, &["--manifest-path="]);
    let verb = step.command.words[1..].iter().find(|word| !word.starts_with('-'))?;
    if !["test", "nextest", "bench", "run"].contains(&verb.as_str()) {
        return Some(given);
    }
    let own: Vec<_> = given.into_iter().take_while(|word| word != "--").collect();
    let mut arguments = only_flags(&own, COMPILING_FLAGS);
    let targets = only_flags(&own, TARGET_FLAGS);
    let has = |flag: &str| own.iter().any(|word| word == flag);
    if is_for_doc_tests(spec) {
        return (has_library && targets.is_empty()).then_some(arguments);
    }
    let words =
        |list: &[&str]| -> Vec<String> { list.iter().map(|word| (*word).to_owned()).collect() };
    match verb.as_str() {
        "run" => arguments.extend(targets),
        "bench" if targets.is_empty() => arguments.extend(words(&["--benches"])),
        _ if has("--doc") => arguments.extend(words(&["--lib"])),
        _ if targets.is_empty() => {
            arguments.extend(words(&["--tests", "--examples", "--bins"]));
            arguments.extend(words(if has_library { &["--lib"] } else { &[] }));
        }
        // Under this profile `cargo check` compiles a library or a program with its unit tests.
        _ if has("--lib") || has("--bins") || has("--bin") => {
            arguments = without_flags(&arguments, &["--release", "-r"]);
            arguments.extend(words(&["--profile", "test"]));
            arguments.extend(targets);
        }
        _ => arguments.extend(targets),
    }
    Some(arguments)
}

/// The reverse of [`without_flags`].
fn only_flags(words: &[String], flags: &[&str]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if without_flags(std::slice::from_ref(word), flags).is_empty() {
            kept.push(word.clone());
            if flags.contains(&format!("{word}=").as_str()) {
                kept.extend(words.next().cloned());
            }
        }
    }
    kept
}

/// Takes `-D warnings` out, and says whether it was there. With it, one old warning would keep the
/// compiler from every crate after. The run fails on each warning all the same.
fn allow_warnings(flags: &mut Vec<String>) -> bool {
    let before = flags.len();
    let mut at = 0;
    while at < flags.len() {
        let level = flags[at].strip_suffix("warnings").map(|level| level.trim_end_matches('='));
        if level.is_some_and(|level| DENYING.contains(&level)) {
            flags.remove(at);
        } else if DENYING.contains(&flags[at].as_str())
            && flags.get(at + 1).is_some_and(|lint| lint == "warnings")
        {
            flags.drain(at..at + 2);
        } else {
            at += 1;
        }
    }
    flags.len() < before
}

/// Cargo refuses `--lib` and `--doc` unless one of the chosen packages has a library.
fn has_library(survey: &Survey, folder: &AbsPath, step: &Step) -> bool {
    let names = values(&step.arguments, &["-p", "--package"]);
    let is_virtual = survey.document(&folder.join(MANIFEST)).get("package").is_none();
    let takes_all =
        is_virtual || step.arguments.iter().any(|word| word == "--workspace" || word == "--all");
    project::packages(survey, folder).iter().any(|package| {
        let manifest = survey.document(&package.join(MANIFEST));
        let is_chosen = if names.is_empty() {
            takes_all || package == folder
        } else {
            names.iter().any(|name| manifest["package"]["name"] == *name)
        };
        is_chosen && (manifest.get("lib").is_some() || survey.has(&package.join("src"), "lib.rs"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn each_spelling_of_denied_warnings_is_taken_out_and_other_levels_stay() {
        for denial in ["-D warnings", "-Dwarnings", "--deny warnings", "--deny=warnings"] {
            let mut flags = words(&format!("-A dead_code {denial} -D unsafe_code"));
            assert!(allow_warnings(&mut flags));
            assert_eq!(flags, words("-A dead_code -D unsafe_code"));
        }
        assert!(!allow_warnings(&mut words("-A warnings")));
    }

    #[test]
    fn a_test_runners_words_are_left_out() {
        let given = words(
            "--no-fail-fast -F a parser --features=b --retries 2 -Zminimal-versions --release",
        );
        assert_eq!(
            only_flags(&given, COMPILING_FLAGS),
            words("-F a --features=b -Zminimal-versions --release")
        );
    }
}
