//! The globs and regular expressions in a file. Hooks never call this module, so that their
//! binaries hold no regex engine.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde_json::Value;

use super::layer::{Entry, Layer};
use super::schema::{Key, Kind};

/// Adds a mistake for each pattern that does not compile, or lacks a group that it needs.
pub(super) fn check_patterns(layer: &mut Layer) {
    if layer.is_unparsed {
        return;
    }
    for entry in &layer.entries {
        if let Some(fault) = fault_in(entry, &layer.entries) {
            layer.mistakes.push((entry.line, fault));
        }
    }
    layer.mistakes.sort_by_key(|(line, _)| *line);
}

/// Patterns mean what they do in `.gitignore`.
pub(super) fn path_set(patterns: &[String]) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(".");
    for pattern in patterns {
        let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
        builder.add_line(None, anchored.unwrap_or(pattern))?;
    }
    builder.build()
}

/// `None` too for a key that takes no globs.
pub(super) fn fault_in_globs(key: &Key, value: &Value) -> Option<String> {
    if !matches!(key.kind, Kind::Globs) {
        return None;
    }
    let globs = value.as_array()?.iter().filter_map(Value::as_str).map(str::to_owned);
    let error = path_set(&Vec::from_iter(globs)).err()?;
    Some(format!("`{}`: {error}; patterns are as in .gitignore", key.name))
}

fn fault_in(entry: &Entry, entries: &[Entry]) -> Option<String> {
    if entry.key != "pattern" {
        return fault_in_globs(entry.section.key(entry.key)?, &entry.value);
    }
    let has_message = entries.iter().any(|other| {
        other.section == entry.section && other.name == entry.name && other.key == "message"
    });
    fault_in_regex(entry.value.as_str()?, has_message)
}

/// `has_message` says that the table gives one message for all that the pattern finds.
fn fault_in_regex(pattern: &str, has_message: bool) -> Option<String> {
    let regex = match regex::Regex::new(pattern) {
        Ok(regex) => regex,
        Err(error) => return Some(format!("`pattern`: {}", error.to_string().lines().last()?)),
    };
    let lacks = |name: &&str| regex.capture_names().all(|group| group != Some(name));
    let needed: &[&str] = if has_message { &["file"] } else { &["file", "message"] };
    let name = needed.iter().copied().find(lacks)?;
    Some(format!("`pattern` needs a group named `{name}`, as in (?<{name}>.+)"))
}
