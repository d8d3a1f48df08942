//! Cargo's toolchain prefix and aliases, cargo-hack, and rustup.

use std::path::Path;

use super::launch;
use crate::context::Context;
use crate::files::{entries, strings};
use crate::finder::{Finder, Kind};
use crate::plan::SkipKind;
use crate::programs::Purpose;
use crate::words::{self, Options, UNKNOWN, owned};

/// Of the builds of one call of cargo-hack.
const MOST_BUILDS: usize = 16;
pub const TOOLCHAIN: &str = "RUSTUP_TOOLCHAIN";
/// An alias cannot replace these.
const BUILT_IN: &[&str] = &["bench", "build", "check", "doc", "install", "run", "test", "update"];
const HACK_FLAGS: &str = "--each-feature --feature-powerset --no-dev-deps --remove-dev-deps --optional-deps \
    --ignore-private --no-private --ignore-unknown-features --rust-version --clean-per-run \
    --clean-per-version --keep-going --exclude-no-default-features --exclude-all-features \
    --include-deps-features --no-manifest-path --direct --detach-path-deps";
const HACK_VALUED: &str = "--skip --exclude-features --depth --group-features --include-features \
    --version-range --version-step --at-least-one-of --mutually-exclusive-features --log-group --partition";

pub fn cargo(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    if let Some(toolchain) = words.get(1).and_then(|word| word.strip_prefix('+')) {
        return with_toolchain(finder, toolchain, &[&words[..1], &words[2..]].concat(), context);
    }
    let options = Options::leading(&words[1..], "-Z --config --color -C");
    let subcommand = options.first();
    let leading = &words[..words.len() - options.rest.len()];
    let replaced = |alias: &[String]| [leading, alias, options.after_first()].concat();
    match subcommand {
        "" => false,
        "b" => launch(finder, &replaced(&owned(&["build"])), context),
        "c" => launch(finder, &replaced(&owned(&["check"])), context),
        "d" => launch(finder, &replaced(&owned(&["doc"])), context),
        "t" => launch(finder, &replaced(&owned(&["test"])), context),
        "hack" | "minimal-versions" | "no-dev-deps" => hack(finder, &replaced(&[]), context),
        "nextest" if options.after_first().first().is_some_and(|word| word == "run") => {
            finder.classify(words, context);
            launch(finder, &as_cargo_test(&options.after_first()[1..]), context)
        }
        _ if BUILT_IN.contains(&subcommand) => false,
        _ => match alias(finder, subcommand, &context.folder) {
            // The alias says more to a reader than `cargo run --package xtask` does.
            Some(alias)
                if alias.first().is_some_and(|first| first != "run" && first != subcommand) =>
            {
                launch(finder, &replaced(&alias), context)
            }
            _ => false,
        },
    }
}

pub fn rustup(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::leading(words.get(2..).unwrap_or_default(), "");
    words.get(1).is_some_and(|word| word == "run")
        && with_toolchain(finder, options.first(), options.after_first(), context)
}

/// The call of `cargo test` that compiles what `cargo nextest run` does, which is no doc test.
fn as_cargo_test(arguments: &[String]) -> Vec<String> {
    const VALUED: &str =
        "-p --package --exclude -F --features --target --manifest-path --test --bin --example";
    const FLAGS: &str = "--workspace --all --all-features --no-default-features --all-targets --lib --bins \
        --tests --benches --examples --release --locked";
    let options = Options::anywhere(arguments, VALUED);
    let mut words = owned(&["cargo", "test", "--no-run"]);
    words.extend(FLAGS.split_whitespace().filter(|flag| options.has(flag)).map(str::to_owned));
    for flag in VALUED.split_whitespace() {
        words.extend(options.values(flag).into_iter().flat_map(|value| owned(&[flag, value])));
    }
    words
}

fn with_toolchain(
    finder: &mut Finder,
    toolchain: &str,
    words: &[String],
    context: &Context,
) -> bool {
    let mut context = context.clone();
    if !toolchain.is_empty() && !toolchain.contains(UNKNOWN) {
        context.env.insert(TOOLCHAIN.into(), toolchain.into());
    }
    launch(finder, words, &context)
}

fn alias(finder: &mut Finder, name: &str, folder: &Path) -> Option<Vec<String>> {
    folder.ancestors().find_map(|above| {
        let path = finder.files.first(above, &[".cargo/config.toml", ".cargo/config"])?;
        let config = finder.files.toml(&path)?;
        let alias = config["alias"].get(name)?;
        Some(alias.as_str().map_or_else(|| strings(alias), words::split))
    })
}

/// `words` is the call without `hack`.
fn hack(finder: &mut Finder, words: &[String], context: &Context) -> bool {
    let options = Options::anywhere(
        &words[1..],
        &format!("{HACK_VALUED} -p --package --manifest-path --exclude"),
    );
    let is_listed = |list: &str, word: &str| {
        list.split_whitespace().any(|name| word.split('=').next() == Some(name))
    };
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let mut plain = Vec::new();
    let mut arguments = words[..end].iter();
    while let Some(word) = arguments.next() {
        if is_listed(HACK_VALUED, word) && !word.contains('=') {
            arguments.next();
        } else if !is_listed(HACK_VALUED, word) && !is_listed(HACK_FLAGS, word) {
            plain.push(word.clone());
        }
    }
    if options.rest.is_empty() {
        finder.add(Kind::Call(Purpose::Other), words, context);
        return true;
    }
    if !options.has("--each-feature --feature-powerset") {
        return launch(finder, &[&plain, &words[end..]].concat(), context);
    }

    let packages = packages(finder, &options, &context.folder);
    let mut builds = Vec::new();
    for (name, features) in &packages {
        let mut base = plain.clone();
        if packages.len() > 1 || options.has("--workspace --all") {
            base = without_selection(&plain);
            base.extend(owned(&["-p", name]));
        }
        for (rank, selection) in feature_sets(features, &options).into_iter().enumerate() {
            builds.push((rank, [&base, &selection, &words[end..]].concat()));
        }
    }
    // Every package gets its widest and narrowest builds before any gets the rest.
    builds.sort_by_key(|(rank, _)| *rank);
    let step = words::line(&[&owned(&["cargo", "hack"]), &words[1..]].concat());
    let count = finder.items.len();
    for (_, build) in builds.iter().take(MOST_BUILDS) {
        finder.call(build, context);
    }
    let are_checks = finder.items[count..].iter().any(|item| item.kind == Kind::Check);
    if builds.is_empty() {
        finder.lose(&step, "its packages were not found", context);
    } else if are_checks && builds.len() > MOST_BUILDS {
        let reason = format!("only {MOST_BUILDS} of its sets of features are checked");
        finder.skip(SkipKind::Static, &step, reason, context);
    }
    true
}

fn without_selection(words: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if ["-p", "--package", "--exclude"].contains(&&**word) {
            words.next();
        } else if !["--workspace", "--all"].contains(&&**word)
            && !word.starts_with("--exclude=")
            && !word.starts_with("--package=")
        {
            kept.push(word.clone());
        }
    }
    kept
}

/// The names and features of the packages that a call of cargo-hack selects.
fn packages(finder: &mut Finder, options: &Options, folder: &Path) -> Vec<(String, Vec<String>)> {
    let path =
        finder.stage.resolve(folder, options.value("--manifest-path").unwrap_or("Cargo.toml"));
    let Some(manifest) = finder.files.toml(&path) else { return Vec::new() };
    let wanted = options.values("-p --package");
    let mut manifests = vec![manifest.clone()];
    if options.has("--workspace --all") || !wanted.is_empty() || manifest["package"].is_null() {
        for pattern in strings(&manifest["workspace"]["members"]) {
            for member in
                finder.files.glob(&crate::files::folder_of(&path), &format!("{pattern}/Cargo.toml"))
            {
                manifests.extend(finder.files.toml(&member).filter(|_| member != path));
            }
        }
    }
    let mut packages = Vec::new();
    for manifest in manifests {
        let Some(name) = manifest["package"]["name"].as_str() else { continue };
        let is_private =
            manifest["package"]["publish"] == false && options.has("--ignore-private --no-private");
        if is_private
            || options.values("--exclude").contains(&name)
            || !(wanted.is_empty() || wanted.contains(&name))
        {
            continue;
        }
        let mut features: Vec<String> =
            entries(&manifest["features"]).map(|(name, _)| name.clone()).collect();
        if options.has("--optional-deps") {
            let all_features = manifest["features"].to_string();
            let optional = entries(&manifest["dependencies"])
                .filter(|(_, dependency)| dependency["optional"] == true);
            features.extend(
                optional
                    .map(|(name, _)| name.clone())
                    .filter(|name| !all_features.contains(&format!("\"dep:{name}\""))),
            );
        }
        packages.push((name.to_owned(), features));
    }
    packages
}

/// The flags of each build of a package: no feature, all, each alone, and then the larger sets.
fn feature_sets(features: &[String], options: &Options) -> Vec<Vec<String>> {
    let listed = |names: &str| -> Vec<&str> {
        options.values(names).into_iter().flat_map(|list| list.split([',', ' '])).collect()
    };
    let (excluded, included) = (listed("--skip --exclude-features"), listed("--include-features"));
    let groups = options.values("--group-features");
    let grouped = listed("--group-features");
    let mut units: Vec<&str> = features.iter().map(String::as_str).collect();
    if units.is_empty() {
        return vec![Vec::new()];
    }
    units.retain(|name| {
        !excluded.contains(name)
            && !grouped.contains(name)
            && (included.is_empty() || included.contains(name))
    });
    units.extend(groups);

    let depth = options.value("--depth").and_then(|depth| depth.parse().ok());
    let depth = if options.has("--each-feature") { 1 } else { depth.unwrap_or(units.len()) };
    let mut sets: Vec<Vec<usize>> = vec![Vec::new()];
    let mut next = 0;
    while next < sets.len() && sets.len() <= 4 * MOST_BUILDS {
        let set = sets[next].clone();
        if set.len() < depth {
            let first = set.last().map_or(0, |last| last + 1);
            sets.extend((first..units.len()).map(|unit| [&set[..], &[unit]].concat()));
        }
        next += 1;
    }

    let count_in = |names: &str, list: &str| {
        names.split(',').filter(|name| list.split(',').any(|other| other == *name)).count()
    };
    let is_allowed = |names: &str| {
        options.values("--at-least-one-of").iter().all(|list| count_in(names, list) > 0)
            && options
                .values("--mutually-exclusive-features")
                .iter()
                .all(|list| count_in(names, list) < 2)
            && !(names.is_empty()
                && (options.has("--exclude-no-default-features") || !included.is_empty()))
    };
    let mut builds = Vec::new();
    for set in sets {
        let names = set.iter().map(|unit| units[*unit]).collect::<Vec<_>>().join(",");
        if !is_allowed(&names) {
            continue;
        }
        let flags = ["--no-default-features", "--features", &names];
        builds.push(owned(if names.is_empty() { &flags[..1] } else { &flags }));
    }
    let limits = "--exclude-all-features --skip --exclude-features --include-features --mutually-exclusive-features";
    if !options.has(limits) && units.len() > 1 {
        builds.insert(builds.len().min(1), owned(&["--all-features"]));
    }
    builds
}
