//! The packages of a JavaScript workspace.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::files::{self, Files, entries, folder_of, join, strings};

#[derive(Clone)]
pub struct Package {
    pub folder: PathBuf,
    pub manifest: Value,
}

impl Package {
    /// The package that `folder` is in.
    pub fn around(files: &mut Files, folder: &Path) -> Option<Self> {
        let path = files.nearest(folder, &["package.json"])?;
        Some(Self { folder: folder_of(&path), manifest: files.json(&path)? })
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

    /// Whether a name, a pattern of names or a folder from `base` selects this package.
    fn is_selected(&self, selector: &str, base: &Path) -> bool {
        let path = join(base, selector.trim_matches(['{', '}']));
        let unscoped = self.name().rsplit('/').next().unwrap_or("");
        let flat = |text: &str| text.replace('/', ":");
        files::matches(&flat(selector), &flat(self.name()))
            || selector == unscoped
            || path == self.folder
            || (selector.contains('/')
                && files::matches(&path.to_string_lossy(), &self.folder.to_string_lossy()))
    }
}

/// The top folder of the workspace that `folder` is in, and its packages, each after those that it
/// depends on. The package at the top is not among them.
pub fn workspace_packages(files: &mut Files, folder: &Path) -> (PathBuf, Vec<Package>) {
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
            return (top.to_owned(), in_order(members(files, top, &patterns)));
        }
    }
    (folder.to_owned(), Vec::new())
}

fn members(files: &mut Files, top: &Path, patterns: &[String]) -> Vec<Package> {
    let mut packages: Vec<Package> = Vec::new();
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
        for path in files.glob(top, &format!("{}/package.json", pattern.trim_end_matches('/'))) {
            let folder = folder_of(&path);
            let relative = folder.strip_prefix(top).unwrap_or(&folder).to_string_lossy();
            let mut negated = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!'));
            let is_left_out = negated.any(|pattern| {
                let pattern = pattern.trim_start_matches("./");
                files::matches(pattern, &relative)
                    || files::matches(pattern, &format!("{relative}/package.json"))
            });
            if !is_left_out
                && folder != top
                && packages.iter().all(|package| package.folder != folder)
            {
                packages.extend(files.json(&path).map(|manifest| Package { folder, manifest }));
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
    let is_named =
        |index: &usize| selector.is_empty() || packages[*index].is_selected(selector, base);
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
