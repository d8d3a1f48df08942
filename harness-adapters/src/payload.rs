//! A lenient view of a payload: a field that is missing or of another type is simply absent.

use anyhow::{Result, bail};
use lsphook_model::event::{ContextId, Event, EventKind};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::Invocation;

/// Payloads that name no session share this one.
const UNNAMED_SESSION: &str = "unnamed";

pub(crate) struct Payload<'a> {
    pub json: &'a Value,
    pub invocation: &'a Invocation<'a>,
}

impl Payload<'_> {
    pub fn variable(&self, name: &str) -> Option<String> {
        (self.invocation.variable)(name).filter(|value| !value.is_empty())
    }

    /// Whether `variable` names this payload's session. If so, the environment was made for this
    /// hook, and is not one inherited from an outer agent.
    pub fn session_is_in(&self, variable: &str) -> bool {
        self.variable(variable).is_some_and(|id| self.json.text("session_id") == Some(&id))
    }

    pub fn path(&self, key: &str) -> Option<AbsPath> {
        self.json.text(key).map(|path| self.invocation.cwd.join(path))
    }

    pub fn cwd(&self) -> AbsPath {
        self.path("cwd").unwrap_or_else(|| self.invocation.cwd.clone())
    }

    /// The first of an editor's open folders.
    pub fn first_root(&self, key: &str) -> Option<AbsPath> {
        self.json[key][0].as_str().and_then(AbsPath::new)
    }
}

pub(crate) fn context(session: Option<&str>, agent: Option<&str>) -> ContextId {
    ContextId { session: session.unwrap_or(UNNAMED_SESSION).into(), agent: agent.map(Into::into) }
}

/// An event of a session whose shell always starts in its folder.
pub(crate) fn event_in(folder: AbsPath, context: ContextId, kind: EventKind) -> Event {
    Event { context, cwd: folder.clone(), folder, kind }
}

pub(crate) trait Fields {
    /// A string that is not empty.
    fn text(&self, key: &str) -> Option<&str>;
    fn first_text(&self, keys: &[&str]) -> Option<&str>;
    fn flag(&self, key: &str) -> bool;
    fn has(&self, key: &str) -> bool;
    fn items(&self, key: &str) -> &[Value];
    /// The field, decoded once more if it is a string that holds a JSON object or array.
    fn unpacked(&self, key: &str) -> Value;
}

impl Fields for Value {
    fn text(&self, key: &str) -> Option<&str> {
        self[key].as_str().filter(|text| !text.is_empty())
    }

    fn first_text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.text(key))
    }

    fn flag(&self, key: &str) -> bool {
        self[key] == true
    }

    fn has(&self, key: &str) -> bool {
        !self[key].is_null()
    }

    fn items(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn unpacked(&self, key: &str) -> Value {
        self.text(key)
            .and_then(|text| serde_json::from_str::<Value>(text).ok())
            .filter(|inner| inner.is_object() || inner.is_array())
            .unwrap_or_else(|| self[key].clone())
    }
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Value> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        bail!("the payload is empty");
    }
    match serde_json::from_str(text).or_else(|_| serde_json::from_str(&mend_surrogates(text))) {
        Ok(json @ Value::Object(_)) => Ok(json),
        Ok(_) => bail!("the payload is not a JSON object"),
        // Syntax errors give a position and never the text there.
        Err(error) => bail!("the payload is not valid JSON: {error}"),
    }
}

/// A harness written in JavaScript may cut a tool's output inside a surrogate pair. Each lone half
/// becomes U+FFFD.
fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(start) = rest.find('\\') {
        mended.push_str(&rest[..start]);
        rest = &rest[start..];
        let (kept, length) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (&rest[..12], 12),
            (Some(0xD800..=0xDFFF), _) => ("\\ufffd", 6),
            _ if rest.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        mended.push_str(kept);
        rest = &rest[length..];
    }
    mended + rest
}
