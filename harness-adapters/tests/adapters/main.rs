//! The adapters through their public interface, on payloads captured from the real harnesses.

mod answers;
mod callers;
mod diffs;
mod events;
mod patches;
mod shell;

use std::path::{Path, PathBuf};

use lsphook_adapters::{Exchange, Harness, Hook, Invocation};
use lsphook_model::event::{Call, Event, EventKind};
use lsphook_model::path::AbsPath;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn payloads() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/adapters/payloads")
}

fn project(path: &str) -> AbsPath {
    AbsPath::new("/home/user/project").unwrap().join(path)
}

/// One run of a hook binary.
struct Run {
    json: Value,
    hook: Hook,
    claimed: Option<Harness>,
    variables: Vec<(&'static str, String)>,
}

impl Run {
    fn new(json: Value) -> Self {
        Self { json, hook: Hook::Write, claimed: None, variables: Vec::new() }
    }

    fn captured(name: &str) -> Self {
        let bytes = std::fs::read(payloads().join(format!("{name}.json"))).unwrap();
        Self::new(serde_json::from_slice(&bytes).unwrap())
    }

    fn hook(self, hook: Hook) -> Self {
        Self { hook, ..self }
    }

    fn claim(self, harness: Harness) -> Self {
        Self { claimed: Some(harness), ..self }
    }

    /// Sets the field at a dotted path.
    fn with(mut self, path: &str, value: impl Into<Value>) -> Self {
        *path.split('.').fold(&mut self.json, |json, key| &mut json[key]) = value.into();
        self
    }

    fn variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// With the variables that this release of Claude Code gives its hooks.
    fn under_claude(self, version: &str) -> Self {
        let session = self.json["session_id"].as_str().unwrap().to_owned();
        self.variable("CLAUDE_CODE_SESSION_ID", &session)
            .variable("AI_AGENT", &format!("claude-code_{version}_harness"))
    }

    fn parse(&self, bytes: &[u8]) -> anyhow::Result<Exchange> {
        let variable = |name: &str| {
            self.variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.clone())
        };
        let (hook, claimed) = (self.hook, self.claimed);
        Exchange::parse(
            bytes,
            &Invocation { hook, claimed, cwd: &project(""), variable: &variable },
        )
    }

    fn exchange(&self) -> Exchange {
        self.parse(self.json.to_string().as_bytes()).unwrap()
    }

    fn event(&self) -> Event {
        self.exchange().event.expect("an event")
    }

    fn kind(&self) -> Option<EventKind> {
        self.exchange().event.map(|event| event.kind)
    }

    fn after(&self) -> Call {
        match self.kind() {
            Some(EventKind::After(call)) => call,
            other => panic!("not a finished call: {other:?}"),
        }
    }
}
