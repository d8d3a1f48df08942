//! Who imports whom. Edges are only ever added: a stale one costs a check, a missing one an error.

use std::collections::{BTreeSet, HashMap, HashSet};

use lsphook_model::path::AbsPath;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{Family, imports};

#[derive(Default)]
pub struct Graph {
    files: Vec<AbsPath>,
    numbers: HashMap<AbsPath, u32>,
    /// The hash of a key, and a file that imports it.
    edges: BTreeSet<(u32, u32)>,
    /// Each package's folder and name.
    packages: HashMap<AbsPath, String>,
    /// A module's own name, and another by which it is imported.
    aliases: BTreeSet<(String, String)>,
}

impl Graph {
    pub fn learn(&mut self, file: &AbsPath, text: &str) {
        let Some(family) = Family::of(file) else { return };
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name == "package.json" || name.contains("sconfig") && name.ends_with(".json") {
            self.learn_manifest(file, text);
        }
        for key in imports::imported(family, file, text) {
            let number = *self.numbers.entry(file.clone()).or_insert_with(|| {
                self.files.push(file.clone());
                self.files.len() as u32 - 1
            });
            self.edges.insert((hash(&key), number));
        }
    }

    fn learn_manifest(&mut self, file: &AbsPath, text: &str) {
        let Ok(manifest) = jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default())
        else {
            return;
        };
        if let Some(name) = manifest["name"].as_str() {
            self.packages.insert(file.join(".."), name.to_owned());
        }
        let tables = [&manifest["compilerOptions"]["paths"], &manifest["imports"]];
        for (alias, targets) in tables.into_iter().filter_map(Value::as_object).flatten() {
            // Targets are a string, a list or a table of conditions.
            for target in targets.to_string().split('"').filter(|part| part.contains(['/', '.'])) {
                self.aliases.insert((
                    imports::alias_name(&file.join("..").join(target).to_string()),
                    imports::alias_name(alias),
                ));
            }
        }
    }

    pub fn importers(&self, file: &AbsPath) -> impl Iterator<Item = &AbsPath> {
        self.keys(file).into_iter().flat_map(|key| self.importers_of_key(key))
    }

    /// The files that import any of these, directly or not, nearest first, at most `most`.
    pub fn dependents(&self, files: &[AbsPath], most: usize) -> Vec<AbsPath> {
        let mut queue: Vec<&AbsPath> = files.iter().collect();
        let (mut seen, mut seen_keys) =
            (queue.iter().copied().collect::<HashSet<_>>(), HashSet::new());
        let (mut next, most) = (0, most.saturating_add(files.len()));
        while next < queue.len() && queue.len() < most {
            for key in self.keys(queue[next]).into_iter().filter(|key| seen_keys.insert(*key)) {
                let room = most - queue.len();
                queue.extend(
                    self.importers_of_key(key).filter(|importer| seen.insert(importer)).take(room),
                );
            }
            next += 1;
        }
        queue.into_iter().skip(files.len()).cloned().collect()
    }

    fn importers_of_key(&self, key: u32) -> impl Iterator<Item = &AbsPath> {
        self.edges
            .range((key, 0)..=(key, u32::MAX))
            .map(|&(_, number)| &self.files[number as usize])
    }

    fn keys(&self, file: &AbsPath) -> Vec<u32> {
        let Some(family) = Family::of(file) else { return Vec::new() };
        let mut keys = imports::provided(family, file);
        if family == Family::JavaScript {
            let package =
                std::path::Path::ancestors(file).find_map(|folder| self.packages.get(folder));
            keys.extend(package.map(|name| format!("package:{name}")));
            let own = imports::alias_name(&file.to_string());
            let aliases = self
                .aliases
                .range((own.clone(), String::new())..)
                .take_while(|(name, _)| *name == own);
            keys.extend(aliases.map(|(_, alias)| format!("js:{alias}")));
        }
        keys.iter().map(|key| hash(key)).collect()
    }
}

fn hash(key: &str) -> u32 {
    xxh3_64(key.as_bytes()) as u32
}
