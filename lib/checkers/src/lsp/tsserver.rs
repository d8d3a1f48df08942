//! tsserver's own requests, which the language servers in front of it pass on.

use serde_json::{Value, json};

/// The method that carries a [`command`].
pub const EXECUTE: &str = "workspace/executeCommand";

pub fn command(name: &str, arguments: Value) -> Value {
    json!({"command": "typescript.tsserverRequest", "arguments": [name, arguments]})
}

/// The protocol's range for a span of tsserver's, which counts from 1.
pub fn range(span: &Value) -> Value {
    let less_one = |number: &Value| number.as_u64().unwrap_or(1).saturating_sub(1);
    let position =
        |at: &Value| json!({"line": less_one(&at["line"]), "character": less_one(&at["offset"])});
    json!({"start": position(&span["start"]), "end": position(&span["end"])})
}
