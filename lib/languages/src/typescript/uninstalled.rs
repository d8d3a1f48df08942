//! The packages that a `package.json` requires, and that no `node_modules` has.

use std::collections::BTreeSet;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_tools::project::{Project, Uninstalled};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

use super::TypeScript;
use super::packages::{INSTALLED, members, plug_and_play};
use crate::uninstalled::Packages;

/// A module or its types cannot be found.
const IMPORT_CODES: &[&str] = &["2307", "2792", "2882", "7016"];
/// A value has no known type, or a global that some package declares is missing.
const UNTYPED_CODES: &[&str] = &[
    "2347", "2503", "2578", "2580", "2582", "2591", "2593", "2688", "2875", "7006", "7019", "7026",
    "7031", "18046",
];
/// Those of Node's modules that are often imported without `node:`.
const NODE_MODULES: &[&str] = &[
    "assert",
    "buffer",
    "child_process",
    "crypto",
    "events",
    "fs",
    "http",
    "https",
    "module",
    "net",
    "os",
    "path",
    "process",
    "stream",
    "url",
    "util",
    "zlib",
];
const TYPES: &str = "@types/";

impl Packages for TypeScript {
    fn uninstalled(&self, survey: &Survey, _: &CheckerSpec, project: &Project) -> Vec<Uninstalled> {
        let root = &project.root;
        // Yarn's loader and Deno keep packages elsewhere.
        let has_deno = |folder: AbsPath| {
            ["deno.json", "deno.jsonc"].iter().any(|name| survey.has(&folder, name))
        };
        if plug_and_play(survey, root).is_some() || survey.upwards(root).any(has_deno) {
            return Vec::new();
        }
        let folders = survey.upwards(root).chain(members(survey, root));
        let packages = folders.filter(|folder| survey.has(folder, "package.json"));
        packages.map(|folder| Uninstalled { names: lacking(survey, &folder), folder }).collect()
    }

    /// A package of types needs no import.
    fn used_in<'a>(&self, packages: &'a BTreeSet<String>, text: &Text) -> Vec<&'a String> {
        let is_used = |name: &&String| name.starts_with(TYPES) || quotes(text.as_str(), name);
        packages.iter().filter(is_used).collect()
    }

    fn may_come_of_lacking(&self, package: &str, line: &str, finding: &Finding) -> bool {
        let code = finding.code.as_str();
        if !IMPORT_CODES.contains(&code) {
            return UNTYPED_CODES.contains(&code) || code.contains("/no-unsafe-");
        }
        match package.strip_prefix(TYPES) {
            Some("node") => {
                line.contains("node:") || NODE_MODULES.iter().any(|module| quotes(line, module))
            }
            typed => quotes(line, typed.unwrap_or(package)),
        }
    }
}

fn lacking(survey: &Survey, folder: &AbsPath) -> BTreeSet<String> {
    let manifest = survey.document(&folder.join("package.json"));
    let stores: Vec<_> = folder
        .ancestors()
        .map(|above| above.join(INSTALLED))
        .filter(|store| store.is_dir())
        .collect();
    let is_installed = |name: &str| {
        let (scope, name) = name.split_once('/').unwrap_or(("", name));
        stores.iter().any(|store| survey.has(&store.join(scope), name))
    };
    let tables = ["dependencies", "devDependencies"].map(|kind| manifest[kind].as_object());
    let required = tables.into_iter().flatten().flat_map(|table| table.keys());
    required.filter(|name| !is_installed(name)).cloned().collect()
}

/// Whether a string in the text is the package's name, or a path within the package.
fn quotes(text: &str, package: &str) -> bool {
    text.match_indices(package).any(|(start, _)| {
        text[..start].ends_with(['"', '\''])
            && text[start + package.len()..].starts_with(['"', '\'', '/'])
    })
}
