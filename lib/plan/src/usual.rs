//! Where a project has no CI, its tasks with the usual names say how it is checked.

use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::finder::Finder;
use crate::launchers::{self, Package};
use crate::words::{self, owned};

const NAMES: &[&str] =
    &["lint", "check", "types", "typecheck", "typing", "type-check", "check-types"];
const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: &[&str] = &["justfile", "Justfile", ".justfile"];

pub fn read(finder: &mut Finder) {
    let top = Path::new("");
    let mut folders = vec![PathBuf::new()];
    let members = launchers::workspace_packages(finder, top).1;
    folders.extend(members.into_iter().map(|package| package.folder));
    // Projects side by side, as `frontend` and `backend`, with nothing that lists them.
    if !finder.files.exists("package.json") {
        for entry in finder.files.list(top) {
            if finder.files.workspace.join(&entry).is_dir()
                && finder.files.exists(entry.join("package.json"))
            {
                folders.push(entry);
            }
        }
    }
    for folder in folders {
        read_package(finder, &folder);
        read_recipes(finder, &folder, "make", MAKEFILES);
        read_recipes(finder, &folder, "just", JUSTFILES);
    }
    for (file, name, call) in launchers::named_tasks(finder, NAMES) {
        let context = task_context(finder, &file, name);
        finder.call(&words::split(&format!("{call} {name}")), &context);
    }
}

/// The context of a task that nothing else calls.
fn task_context(finder: &mut Finder, file: &Path, name: &str) -> Context {
    let source = finder.files.source_of(file, name);
    let mut context = finder.job(source).in_folder(crate::files::folder_of(file)).named(name);
    // Here `eslint --fix` is how the project lints, and not a job that mends it.
    context.fixers_check = true;
    context
}

fn read_package(finder: &mut Finder, folder: &Path) {
    let path = folder.join("package.json");
    let Some(manifest) = finder.files.json(&path) else { return };
    let package = Package { folder: folder.to_owned(), manifest: manifest.into() };
    for name in NAMES.iter().filter(|name| package.script(name).is_some()) {
        let context = task_context(finder, &path, name);
        launchers::run_script(finder, &package, name, &[], &context);
    }
}

fn read_recipes(finder: &mut Finder, folder: &Path, runner: &str, file_names: &[&str]) {
    let Some(path) = finder.files.first(folder, file_names) else { return };
    let text = finder.files.text(&path).unwrap_or_default();
    let defines = |line: &str, name: &str| {
        let Some((head, rest)) = line.split_once(':') else { return false };
        let mut names = head.trim_start_matches('@').split(' ');
        let is_named = if runner == "make" {
            names.any(|word| word == name)
        } else {
            names.next() == Some(name)
        };
        is_named && !rest.starts_with('=') && !line.starts_with([' ', '\t', '#'])
    };
    for name in NAMES.iter().filter(|name| text.lines().any(|line| defines(line, name))) {
        let context = task_context(finder, &path, name);
        finder.call(&owned(&[runner, name]), &context);
    }
}
