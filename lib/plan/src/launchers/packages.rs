//! The packages of a JavaScript workspace.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use crate::files::{Files, entries, folder_of, join, strings};
use crate::finder::Finder;

#[derive(Clone)]
pub struct Package {
    pub folder: PathBuf,
    pub manifest: Rc<Value>,
}

impl Package {
    /// The package that `folder` is in.
    pub fn around(files: &mut Files, folder: &Path) -> Option<Self> {
        let path = files.nearest(folder, &["package.json"])?;
        Some(Self { folder: folder_of(&path), manifest: files.json(&path)?.into() })
    }

    pub fn name(&self) -> &str {
        self.manifest["name"].as_str().unwrap_or("")
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str()
    }

    pub fn script_names(&self) -> impl Iterator<Item = &String> {
        entries(&self.manifest["scripts"]).map(|(name, _)| name)
    }

    pub fn depends_on(&self, other: &Package) -> bool {
        let kinds = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
        self.folder != other.folder
            && kinds.iter().any(|kind| self.manifest[kind].get(other.name()).is_some())
    }
}

/// The top folder of the workspace that `folder` is in, and its packages, each after those that it
/// depends on. The package at the top is not among them.
pub fn workspace_packages(finder: &mut Finder, folder: &Path) -> (PathBuf, Vec<Package>) {
    let files = &mut finder.files;
    for top in folder.ancestors() {
        let mut patterns =
            files.yaml(&top.join("pnpm-workspace.yaml")).unwrap_or_default()["packages"].texts();
        if patterns.is_empty() {
            let manifest = files.json(&top.join("package.json")).unwrap_or_default();
            patterns =
                [strings(&manifest["workspaces"]), strings(&manifest["workspaces"]["packages"])]
                    .concat();
        }
        if patterns.is_empty() {
            patterns =
                strings(&files.json(&top.join("lerna.json")).unwrap_or_default()["packages"]);
        }
        if !patterns.is_empty() {
            let known = finder.workspaces.entry(top.to_owned());
            let packages = known.or_insert_with(|| in_order(members(files, top, &patterns)));
            return (top.to_owned(), packages.clone());
        }
    }
    (folder.to_owned(), Vec::new())
}

fn members(files: &mut Files, top: &Path, patterns: &[String]) -> Vec<Package> {
    let mut negated = GlobSet::builder();
    for pattern in patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')) {
        if let Ok(glob) =
            GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build()
        {
            negated.add(glob);
        }
    }
    let negated = negated.build().unwrap_or_default();
    let mut packages: Vec<Package> = Vec::new();
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
        for path in files.glob(top, &format!("{}/package.json", pattern.trim_end_matches('/'))) {
            let folder = folder_of(&path);
            let relative = folder.strip_prefix(top).unwrap_or(&folder).to_string_lossy();
            let is_left_out = negated.is_match(&*relative)
                || negated.is_match(format!("{relative}/package.json"));
            if !is_left_out
                && folder != top
                && packages.iter().all(|package| package.folder != folder)
            {
                packages.extend(
                    files.json(&path).map(|manifest| Package { folder, manifest: manifest.into() }),
                );
            }
        }
    }
    packages
}

fn in_order(mut waiting: Vec<Package>) -> Vec<Package> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |package: &Package| !waiting.iter().any(|other| package.depends_on(other));
        // In a cycle, any package may go first.
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ordered.push(waiting.remove(next));
    }
    ordered
}

/// Applies the filters of pnpm and turbo. One that asks for changed packages selects all.
pub fn select(packages: &[Package], filters: &[&str], base: &Path) -> Vec<Package> {
    let has_positive = filters.iter().any(|filter| !filter.starts_with('!'));
    let mut chosen = vec![!has_positive; packages.len()];
    for negated in [false, true] {
        for filter in filters.iter().filter(|filter| filter.starts_with('!') == negated) {
            for index in matching(packages, filter.trim_start_matches('!'), base) {
                chosen[index] = !negated;
            }
        }
    }
    packages
        .iter()
        .zip(chosen)
        .filter(|(_, is_chosen)| *is_chosen)
        .map(|(package, _)| package.clone())
        .collect()
}

fn matching(packages: &[Package], filter: &str, base: &Path) -> Vec<usize> {
    let selector = filter.trim_start_matches("...").trim_end_matches("...").trim_matches('^');
    let selector = selector.split('[').next().unwrap_or("");
    let compile = |pattern: &str, stops_at_slash| {
        GlobBuilder::new(pattern)
            .literal_separator(stops_at_slash)
            .build()
            .map(|glob| glob.compile_matcher())
    };
    let by_name = compile(selector, false);
    let by_folder = compile(&join(base, selector.trim_matches(['{', '}'])).to_string_lossy(), true);
    let is_named = |index: &usize| {
        let package = &packages[*index];
        selector.is_empty()
            || package.name().rsplit('/').next() == Some(selector)
            || by_name.as_ref().is_ok_and(|glob| glob.is_match(package.name()))
            || by_folder
                .as_ref()
                .is_ok_and(|glob| glob.is_match(&package.folder) && selector != "*")
    };
    let mut found: Vec<usize> = (0..packages.len()).filter(is_named).collect();
    let named_count = found.len();
    let mut next = 0;
    while let Some(package) = found.get(next).map(|index| &packages[*index]) {
        for (index, other) in packages.iter().enumerate() {
            let is_linked = (filter.ends_with("...") && package.depends_on(other))
                || (filter.starts_with("...") && other.depends_on(package));
            if is_linked && !found.contains(&index) {
                found.push(index);
            }
        }
        next += 1;
    }
    if filter.contains('^') { found.split_off(named_count) } else { found }
}
