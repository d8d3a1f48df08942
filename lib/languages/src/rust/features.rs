//! A package's features, and whether the project's scripts build them all.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::project::{MANIFEST, dependency_tables, packages};
use lsphook_tools::project::strings;
use lsphook_tools::scripts::Invocation;
use lsphook_tools::survey::Survey;

pub(super) const ENABLING: [&str; 2] = ["--features", "-F"];
/// These are cargo-hack's.
pub(super) const EXCLUDING: [&str; 2] = ["--skip", "--exclude-features"];

/// Those that a run gives to these flags.
pub(super) fn named<'a>(
    run: &'a Invocation,
    flags: &'a [&str],
) -> impl Iterator<Item = &'a str> + use<'a> {
    run.values(flags).flat_map(|list| list.split([',', ' ']))
}

pub(super) fn declared(manifest: &Value) -> impl Iterator<Item = &str> {
    manifest["features"].as_object().into_iter().flat_map(|it| it.keys()).map(String::as_str)
}

pub(super) fn has_any(manifest: &Value) -> bool {
    all(manifest).next().is_some()
}

/// Whether some feature is neither a default, nor turned on or left out by one of these runs.
pub(super) fn has_unbuilt(survey: &Survey, root: &AbsPath, runs: &[Invocation]) -> bool {
    packages(survey, root).iter().any(|package| {
        let manifest = survey.document(&package.join(MANIFEST));
        let is_for_it = |run: &&Invocation| {
            let chosen = Vec::from_iter(run.values(&["-p", "--package"]));
            let is_chosen = chosen.iter().any(|name| manifest["package"]["name"] == *name);
            is_chosen || (chosen.is_empty() && package == root)
        };
        let own = runs.iter().filter(is_for_it);
        let names = own.flat_map(|run| named(run, &ENABLING).chain(named(run, &EXCLUDING)));
        let built = with_implied(&manifest, names.chain(["default"]).collect());
        all(&manifest).any(|it| !built.contains(it))
    })
}

/// An optional dependency is a feature too.
fn all(manifest: &Value) -> impl Iterator<Item = &str> {
    let dependencies = dependency_tables(manifest).filter_map(Value::as_object).flatten();
    let optional = dependencies.filter(|(_, it)| it["optional"] == true);
    declared(manifest).chain(optional.map(|(name, _)| name.as_str()))
}

/// `dep:name` and `name/feature` both turn on `name`, and `name?/feature` does not.
fn with_implied<'a>(manifest: &'a Value, mut waiting: Vec<&'a str>) -> BTreeSet<&'a str> {
    let mut seen = BTreeSet::new();
    while let Some(entry) = waiting.pop() {
        let entry = entry.trim_start_matches("dep:");
        let name = entry.split_once('/').map_or(entry, |(name, _)| name);
        if seen.insert(name) {
            waiting.extend(strings(&manifest["features"][name]));
        }
    }
    seen
}
