//! Reads which hooks the user has approved in Codex. The approval is theirs: nothing here writes.

use std::fmt::Write;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::settings::Entry;
use super::target;

pub const SKIPS_UNTRUSTED: &str = "Codex skips a hook until you trust it";
pub const TRUST_STEP: &str =
    "start `codex` and approve lsphook's hooks when it asks, or with /hooks";

/// The plugin also names events that only Claude Code has.
const UNKNOWN_EVENTS: [&str; 2] = ["PostToolUseFailure", "PostToolBatch"];

#[derive(Clone, Debug, Serialize)]
pub struct HookTrust {
    /// Codex's name for the hook: its file, event and position.
    pub key: String,
    pub trusted: bool,
    /// The user can switch a hook off in `/hooks`.
    pub enabled: bool,
}

/// A missing file is an empty table.
pub fn read_config(file: &AbsPath) -> Result<Value> {
    toml::from_str(&target::read(file)?.unwrap_or_default()).with_context(|| file.to_string())
}

pub fn trusts_project(config: &Value, root: &AbsPath) -> bool {
    // On Windows, Codex may spell the folder in lower case.
    let is_root =
        |key: &str| AbsPath::new(key).is_some_and(|key| key.canonical() == root.canonical());
    let mut projects = config["projects"].as_object().into_iter().flatten();
    projects.any(|(key, project)| project["trust_level"] == "trusted" && is_root(key))
}

/// `source` is the hooks file's path, or for a plugin its id and the file's path in it.
pub fn trust(config: &Value, source: &str, entries: &[Entry]) -> Vec<HookTrust> {
    let known = entries.iter().filter(|entry| !UNKNOWN_EVENTS.contains(&entry.event.as_str()));
    known
        .map(|entry| {
            let (event, position) = (snake_case(&entry.event), entry.index_in_group.unwrap_or(0));
            let key = format!("{source}:{event}:{}:{position}", entry.index);
            let state = &config["hooks"]["state"][&key];
            // For a plugin's hook a second hash follows, which is not checked here.
            let saved = state["trusted_hash"].as_str().and_then(|both| both.split('/').next());
            let trusted = saved == Some(&hash(&event, entry));
            HookTrust { trusted, enabled: state["enabled"] != false, key }
        })
        .collect()
}

/// Codex hashes the definition as JSON with sorted keys and its defaults filled in.
fn hash(event: &str, entry: &Entry) -> String {
    let mut hook = entry.hook.clone();
    hook["async"] = (hook["async"] == true).into();
    let mut identity = json!({"event_name": event, "hooks": [hook]});
    if let Some(matcher) = &entry.matcher {
        identity["matcher"] = matcher.as_str().into();
    }
    identity.sort_all_objects();
    format!("sha256:{:x}", Sha256::digest(identity.to_string()))
}

fn snake_case(name: &str) -> String {
    name.chars().fold(String::new(), |mut snake, letter| {
        let gap = if letter.is_uppercase() && !snake.is_empty() { "_" } else { "" };
        let _ = write!(snake, "{gap}{}", letter.to_lowercase());
        snake
    })
}
