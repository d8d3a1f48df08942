//! Reads both forms of a workspace edit into one.

use anyhow::{Context, Result, bail};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::path_of;

/// Each holds its text edits or its options as the server gave them.
#[derive(Clone)]
pub enum Operation {
    Edit(AbsPath, Value),
    Create(AbsPath, Value),
    Rename(AbsPath, AbsPath, Value),
    Delete(AbsPath, Value),
}

pub fn operations(edit: &Value) -> Result<Vec<Operation>> {
    let path = |uri: &Value| {
        uri.as_str().and_then(path_of).with_context(|| format!("the edit names {uri}, not a file"))
    };
    let Some(changes) = edit["documentChanges"].as_array().filter(|all| !all.is_empty()) else {
        let by_file = edit["changes"].as_object().into_iter().flatten();
        let read = |(uri, edits): (&String, &Value)| {
            Ok(Operation::Edit(path(&uri.as_str().into())?, edits.clone()))
        };
        return by_file.map(read).collect();
    };
    let read = |change: &Value| {
        let options = change["options"].clone();
        Ok(match change["kind"].as_str() {
            None => Operation::Edit(path(&change["textDocument"]["uri"])?, change["edits"].clone()),
            Some("create") => Operation::Create(path(&change["uri"])?, options),
            Some("rename") => {
                Operation::Rename(path(&change["oldUri"])?, path(&change["newUri"])?, options)
            }
            Some("delete") => Operation::Delete(path(&change["uri"])?, options),
            Some(other) => bail!("the edit has an operation of the unknown kind `{other}`"),
        })
    };
    changes.iter().map(read).collect()
}
