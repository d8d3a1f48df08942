//! The repositories and environments that pre-commit and prek have installed.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::files::strings;
use crate::finder::Finder;
use crate::words::owned;

/// pre-commit keeps its index in SQLite, and wherever it is installed there is Python to read it.
const READ_INDEX: &str = "import json, pathlib, sqlite3, sys
index = sqlite3.connect(pathlib.Path(sys.argv[1]).as_uri() + '?immutable=1', uri=True)
print(json.dumps(index.execute('select repo, ref, path from repos').fetchall()))";

/// A repository at a revision. A local hook has the repository `local`.
#[derive(Clone, PartialEq)]
pub struct Origin {
    pub repository: String,
    pub revision: String,
}

#[derive(Default)]
pub struct Stores {
    clones: Vec<(Origin, AbsPath)>,
    /// pre-commit's clones, each with the name in its index, which ends in the added packages.
    indexed: Vec<(String, String, AbsPath)>,
    prek_environments: Vec<(Value, AbsPath)>,
}

impl Stores {
    pub fn read(finder: &mut Finder) -> Self {
        let mut stores = Self::default();
        if let Some(home) = home(finder, "PRE_COMMIT_HOME", "pre-commit") {
            stores.read_pre_commit(finder, &home);
        }
        if let Some(home) = home(finder, "PREK_HOME", "prek") {
            for (record, folder) in records(finder, &home.join("repos"), ".prek-repo.json") {
                let text = |key: &str| record[key].as_str().unwrap_or("").to_owned();
                stores
                    .clones
                    .push((Origin { repository: text("repo"), revision: text("rev") }, folder));
            }
            stores.prek_environments = records(finder, &home.join("hooks"), ".prek-hook.json");
        }
        finder.files.stores = stores.clones.iter().map(|(_, folder)| folder.clone()).collect();
        stores
    }

    fn read_pre_commit(&mut self, finder: &mut Finder, home: &AbsPath) {
        finder.files.inputs.note_store(home);
        let index = home.join("db.db");
        if !index.exists() {
            return;
        }
        let words = owned(&["python3", "-I", "-S", "-c", READ_INDEX, &index.to_string_lossy()]);
        let answer = finder
            .stage
            .ask(&words, Path::new(""), std::slice::from_ref(&index))
            .unwrap_or_default();
        let rows: Vec<(String, String, String)> =
            serde_json::from_str(&answer.output).unwrap_or_default();
        for (name, revision, path) in rows {
            // The store may have been moved since, so only the folder's name counts.
            let folder = home.join(crate::words::base_name(&path));
            self.clones.push((
                Origin { repository: name.clone(), revision: revision.clone() },
                folder.clone(),
            ));
            self.indexed.push((name, revision, folder));
        }
    }

    /// The folder that holds the repository's `.pre-commit-hooks.yaml`.
    pub fn clone_of(&self, origin: &Origin) -> Option<&AbsPath> {
        self.clones
            .iter()
            .find(|(other, folder)| other == origin && folder.is_dir())
            .map(|(_, folder)| folder)
    }

    /// The `bin` folder of a hook's environment.
    pub fn programs(
        &self,
        finder: &mut Finder,
        origin: &Origin,
        language: &str,
        packages: &[String],
    ) -> Option<AbsPath> {
        let is_local = origin.repository == "local";
        let name = if packages.is_empty() {
            origin.repository.clone()
        } else {
            format!("{}:{}", origin.repository, packages.join(","))
        };
        let prefix = match language {
            "python" => "py_env-",
            "node" => "node_env-",
            "golang" => "golangenv-",
            "rust" => "rustenv-",
            "ruby" => "rbenv-",
            other => other,
        };
        for (_, _, clone) in self
            .indexed
            .iter()
            .filter(|row| row.0 == name && (is_local || row.1 == origin.revision))
        {
            finder.files.inputs.note_store(clone);
            for folder in children(clone) {
                let is_named = folder
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with(prefix));
                let marks = [".install_state_v2", ".install_state_v1"];
                if is_named && marks.iter().any(|mark| finder.files.exists(folder.join(mark))) {
                    return Some(folder.join("bin"));
                }
            }
        }
        let wanted = BTreeSet::from_iter(packages.iter().cloned());
        let fits = |record: &Value| {
            let repository = &record["repo"];
            let is_from = if is_local {
                repository.is_null()
            } else {
                repository["url"] == *origin.repository && repository["rev"] == *origin.revision
            };
            is_from
                && record["language"] == language
                && BTreeSet::from_iter(strings(&record["dependencies"])) == wanted
        };
        self.prek_environments
            .iter()
            .find(|(record, _)| fits(record))
            .map(|(_, folder)| folder.join("bin"))
    }
}

fn home(finder: &Finder, variable: &str, name: &str) -> Option<AbsPath> {
    let path = |variable: &str| finder.request.env.get(variable).and_then(AbsPath::new);
    let cache = path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
    path(variable).or(cache.map(|cache| cache.join(name)))
}

/// The folders in `store` that have a record of this name, each with the record.
fn records(finder: &mut Finder, store: &AbsPath, name: &str) -> Vec<(Value, AbsPath)> {
    finder.files.inputs.note_store(store);
    let mut found = Vec::new();
    for folder in children(store) {
        // It is written last, so a folder without it is still being installed.
        if finder.files.exists(folder.join(name)) {
            let text = fs::read_to_string(folder.join(name)).unwrap_or_default();
            found.extend(serde_json::from_str(&text).ok().map(|record| (record, folder)));
        }
    }
    found
}

fn children(folder: &AbsPath) -> Vec<AbsPath> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut children: Vec<_> = entries.map(|entry| folder.join(entry.file_name())).collect();
    children.sort();
    children
}
