//! Who imports whom. Edges are only ever added, as a stale one costs no more than an early check.

use std::collections::{BTreeSet, HashMap, HashSet};

use lsphook_model::path::AbsPath;
use xxhash_rust::xxh3::xxh3_64;

use super::Language;
use lsphook_workspace::files::tree::Index;

#[derive(Default)]
pub struct Graph {
    files: Vec<AbsPath>,
    numbers: HashMap<AbsPath, u32>,
    /// The hash of a key, and a file that imports it.
    edges: BTreeSet<(u32, u32)>,
    /// A key, and another that stands for the same file.
    aliases: BTreeSet<(u32, u32)>,
}

impl Index for Graph {
    fn wants(file: &AbsPath) -> bool {
        Language::of_file(file).syntax.has_imports()
    }

    fn learn(&mut self, file: &AbsPath, text: &str) {
        let syntax = Language::of_file(file).syntax;
        self.aliases
            .extend(syntax.aliases(file, text).iter().map(|(key, alias)| (hash(key), hash(alias))));
        for key in syntax.imported(file, text) {
            let number = *self.numbers.entry(file.clone()).or_insert_with(|| {
                self.files.push(file.clone());
                self.files.len() as u32 - 1
            });
            self.edges.insert((hash(&key), number));
        }
    }
}

impl Graph {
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
        let own = Vec::from_iter(
            Language::of_file(file).syntax.provided(file).iter().map(|key| hash(key)),
        );
        let aliases = own.iter().flat_map(|key| self.aliases.range((*key, 0)..=(*key, u32::MAX)));
        aliases.map(|(_, alias)| *alias).chain(own.iter().copied()).collect()
    }
}

fn hash(key: &str) -> u32 {
    xxh3_64(key.as_bytes()) as u32
}
