//! Compile commands: how each unit is compiled.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_workspace::platform;
use serde::{Deserialize, Serialize};

pub const FILE_NAME: &str = "compile_commands.json";

#[derive(Default)]
pub struct Database {
    units: BTreeMap<AbsPath, Vec<Entry>>,
    /// It was made in another place, such as a container, and its paths have been moved here.
    pub was_moved: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub directory: AbsPath,
    pub file: String,
    #[serde(skip_serializing)]
    pub command: Option<String>,
    #[serde(default)]
    pub arguments: Vec<String>,
}

impl Entry {
    fn unit(&self) -> AbsPath {
        self.directory.join(&self.file)
    }

    /// The same entry with each of its texts changed.
    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        let directory = AbsPath::new(change(&self.directory.to_string()));
        Self {
            directory: directory.unwrap_or(self.directory.clone()),
            file: change(&self.file),
            command: None,
            arguments: self.arguments.iter().map(|word| change(word)).collect(),
        }
    }
}

impl Database {
    /// `root` is the top of the project that it describes.
    pub fn read(file: &AbsPath, root: &AbsPath) -> Result<Self> {
        let bytes = fs::read(file).with_context(|| format!("cannot read {file}"))?;
        let mut entries: Vec<Entry> =
            serde_json::from_slice(&bytes).with_context(|| file.to_string())?;
        for entry in &mut entries {
            let words = entry.command.take().and_then(|command| shlex::split(&command));
            entry.arguments.extend(words.into_iter().flatten());
        }
        let Some(old_root) = former_root(&entries, root) else { return Ok(Self::of(entries)) };
        let moved = entries.iter().map(|entry| entry.map(|text| with_root(text, &old_root, root)));
        Ok(Self { was_moved: true, ..Self::of(moved.collect()) })
    }

    pub fn of(entries: Vec<Entry>) -> Self {
        let mut database = Self::default();
        for entry in entries {
            database.units.entry(entry.unit().canonical()).or_default().push(entry);
        }
        database
    }

    pub fn commands_of(&self, unit: &AbsPath) -> Option<&[Entry]> {
        self.units.get(unit).map(Vec::as_slice)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.units.values().flatten()
    }
}

/// Leaves a file alone that has these entries already, since a new one restarts clangd.
pub fn write<'a>(file: &AbsPath, entries: impl Iterator<Item = &'a Entry>) -> Result<()> {
    let bytes = serde_json::to_vec(&Vec::from_iter(entries))?;
    if fs::read(file).ok().as_ref() != Some(&bytes) {
        platform::ensure_private_dir(&file.join(".."))?;
        platform::write_atomically(file, &bytes)?;
    }
    Ok(())
}

/// Where the project lay when the entries were made, if none of them lies in it now. That is the
/// folder below which the most units have a counterpart in `root`.
fn former_root(entries: &[Entry], root: &AbsPath) -> Option<String> {
    if entries.iter().any(|entry| entry.unit().canonical().starts_with(root)) {
        return None;
    }
    let mut votes = BTreeMap::<AbsPath, usize>::new();
    for unit in entries.iter().map(Entry::unit) {
        for folder in unit.ancestors().skip(1).filter(|folder| Path::parent(folder).is_some()) {
            if root.join(unit.relative_to(&folder)).is_file() {
                *votes.entry(folder).or_default() += 1;
            }
        }
    }
    // Of equals the last is taken, which is now the outermost.
    votes.into_iter().rev().max_by_key(|(_, count)| *count).map(|(folder, _)| folder.to_string())
}

/// Only a path that starts with `old` is moved, so `/src` leaves `-I/usr/src` alone.
fn with_root(word: &str, old: &str, new: &AbsPath) -> String {
    let (flag, path) = word.split_at(word.find('/').unwrap_or(word.len()));
    let is_flag = flag.is_empty() || (flag.starts_with(['-', '@']) && !flag.ends_with('.'));
    match path.strip_prefix(old) {
        Some(rest) if is_flag && (rest.is_empty() || rest.starts_with('/')) => {
            format!("{flag}{new}{rest}")
        }
        _ => word.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_start_in_the_old_root_are_moved() {
        let moved = |word| with_root(word, "/src", &AbsPath::new("/new").unwrap());
        assert_eq!(moved("/src"), "/new");
        assert_eq!(moved("-isystem/src/include"), "-isystem/new/include");
        for word in ["-I/usr/src", "/srcs/a.c", "../src/a.c", "-I../src", "lib/src/a.c"] {
            assert_eq!(moved(word), word);
        }
    }
}
