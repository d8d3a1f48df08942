//! Reads the workspace's files, and notes each as an input of the plan.

use std::collections::HashMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use lsphook_model::path::AbsPath;
use lsphook_workspace::config::read_text;
use serde_json::Value;

use crate::inputs::{Inputs, walk};
use crate::plan::{SkipKind, Skipped, Source};
use crate::yaml::{self, Node};

pub struct Files {
    pub workspace: AbsPath,
    pub inputs: Inputs,
    /// The files that could not be read.
    pub problems: Vec<Skipped>,
    /// A monorepo's packages are looked for at every call of its package manager.
    listings: HashMap<PathBuf, Vec<PathBuf>>,
    /// The folders outside the workspace that may be read, which are those of installed hooks.
    pub stores: Vec<AbsPath>,
}

impl Files {
    pub fn new(workspace: &AbsPath) -> Self {
        Self {
            workspace: workspace.clone(),
            inputs: Inputs::default(),
            problems: Vec::new(),
            listings: HashMap::new(),
            stores: Vec::new(),
        }
    }

    pub fn exists(&mut self, path: impl AsRef<Path>) -> bool {
        let is_there = self.workspace.join(&path).exists();
        self.inputs.note_presence(path.as_ref(), is_there);
        is_there
    }

    /// The first of these names that is in `folder`.
    pub fn first(&mut self, folder: &Path, names: &[&str]) -> Option<PathBuf> {
        names.iter().map(|name| folder.join(name)).find(|path| self.exists(path))
    }

    /// As [`Self::first`], in `folder` or the nearest folder above it.
    pub fn nearest(&mut self, folder: &Path, names: &[&str]) -> Option<PathBuf> {
        folder.ancestors().find_map(|above| self.first(above, names))
    }

    /// The entries of a folder that git does not ignore.
    pub fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        self.inputs.note_listing(folder);
        let list = || {
            let entries = walk(&self.workspace.join(folder), Some(1));
            entries.iter().map(|entry| folder.join(entry.file_name())).collect()
        };
        self.listings.entry(folder.to_owned()).or_insert_with(list).clone()
    }

    /// The paths below `folder` that match a pattern. Only the folders that could hold one are listed.
    pub fn glob(&mut self, folder: &Path, pattern: &str) -> Vec<PathBuf> {
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        if pattern.is_empty() {
            return vec![folder.to_owned()];
        }
        let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        if !first.contains(['*', '?', '[', '{']) {
            let next = join(folder, first);
            return if self.exists(&next) { self.glob(&next, rest) } else { Vec::new() };
        }
        let mut found = if first == "**" { self.glob(folder, rest) } else { Vec::new() };
        for entry in self.list(folder) {
            let whole = self.workspace.join(&entry);
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            if first == "**" {
                if whole.is_dir() && !whole.is_symlink() {
                    found.extend(self.glob(&entry, pattern));
                }
            } else if matches(first, &name) && (rest.is_empty() || whole.is_dir()) {
                found.extend(self.glob(&entry, rest));
            }
        }
        found
    }

    pub fn text(&mut self, path: &Path) -> Option<String> {
        self.inputs.note_content(&self.workspace, path);
        // This process is not confined, so a link or an include must not lead it to the user's other files.
        let real = self.workspace.join(path).canonical();
        let is_allowed = self
            .stores
            .iter()
            .chain([&self.workspace])
            .any(|folder| real.starts_with(folder.canonical()));
        if !is_allowed && real.exists() {
            self.problem(path, 1, "it is outside the project".into());
            return None;
        }
        match read_text(&real) {
            Ok(text) => Some(text.replace("\r\n", "\n")),
            Err(error) => {
                if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
                    self.problem(path, 1, format!("it cannot be read: {error}"));
                }
                None
            }
        }
    }

    /// The last document of a YAML file.
    pub fn yaml(&mut self, path: &Path) -> Option<Node> {
        self.yaml_documents(path)?.pop()
    }

    pub fn yaml_documents(&mut self, path: &Path) -> Option<Vec<Node>> {
        match yaml::parse(&self.text(path)?, path) {
            Ok(documents) => Some(documents),
            Err((line, message)) => self.does_not_parse(path, line, &message),
        }
    }

    /// Comments are allowed.
    pub fn json(&mut self, path: &Path) -> Option<Value> {
        match jsonc_parser::parse_to_serde_value(&self.text(path)?, &Default::default()) {
            Ok(value) => Some(value),
            Err(error) => {
                self.does_not_parse(path, error.line_display() as u32, &error.kind().to_string())
            }
        }
    }

    pub fn toml(&mut self, path: &Path) -> Option<Value> {
        let text = self.text(path)?;
        match toml::from_str(&text) {
            Ok(value) => Some(value),
            Err(error) => {
                let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
                self.does_not_parse(path, before.split('\n').count() as u32, error.message())
            }
        }
    }

    /// The first line of a file that starts with `key`, for formats whose parser gives no lines.
    pub fn source_of(&mut self, path: &Path, key: &str) -> Source {
        let text = self.text(path).unwrap_or_default();
        let has_key = |line: &str| {
            let rest = line.trim_start_matches([' ', '\t', '"', '\'', '@']).strip_prefix(key);
            rest.is_some_and(|rest| rest.starts_with(['"', '\'', ':', ' ', '=']))
        };
        let line = text.lines().position(has_key).unwrap_or(0);
        Source { file: path.to_owned(), line: line as u32 + 1 }
    }

    fn does_not_parse<T>(&mut self, path: &Path, line: u32, message: &str) -> Option<T> {
        self.problem(path, line, format!("it does not parse: {message}"));
        None
    }

    fn problem(&mut self, path: &Path, line: u32, reason: String) {
        self.problems.push(Skipped {
            kind: SkipKind::Unreadable,
            step: path.display().to_string(),
            reason,
            source: Source { file: path.to_owned(), line },
        });
    }
}

/// `folder/other` without `.` and, as far as it goes, without `..`. The top is the empty path.
pub fn join(folder: &Path, other: impl AsRef<Path>) -> PathBuf {
    let mut joined = PathBuf::new();
    for part in folder.join(other).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if joined.file_name().is_some() => {
                joined.pop();
            }
            _ => joined.push(part),
        }
    }
    joined
}

pub fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(Path::new("")).to_owned()
}

/// Whether a glob, whose `*` stops at a slash, matches.
pub fn matches(pattern: &str, text: &str) -> bool {
    if !pattern.contains(['*', '?', '[', '{']) {
        return pattern == text;
    }
    if pattern == "*" {
        return !text.contains('/');
    }
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

/// A string, or the strings of a list.
pub fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(list) => list.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}

/// The entries of a table, and none for any other value.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The entries of a table that are strings.
pub fn variables(value: &Value) -> impl Iterator<Item = (String, String)> {
    entries(value).filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
}
