//! The folder shared with the test. Without one, nothing is recorded and every gate is open.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::{env, process};

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Control(Option<PathBuf>);

impl Control {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self(folder)
    }

    /// Returns how many processes started before this one.
    pub fn record_start(&self, child: Option<u32>) -> usize {
        let earlier = self.read("starts.jsonl").lines().count();
        let start = json!({
            "pid": process::id(),
            "child": child,
            "program": env::args().next(),
            "args": env::args().skip(1).collect::<Vec<_>>(),
            "cwd": env::current_dir().ok(),
            "env": env::vars().collect::<BTreeMap<_, _>>(),
        });
        self.append("starts.jsonl", &start);
        earlier
    }

    pub fn record_message(&self, message: &Value) {
        self.append("messages.jsonl", message);
    }

    /// Waits for as long as the test holds the lock on the gate's file.
    pub fn pass(&self, gate: &str) {
        let file =
            self.0.as_ref().and_then(|dir| File::open(dir.join(format!("{gate}.gate"))).ok());
        if let Some(file) = file {
            file.lock_shared().expect("the gate can be locked");
        }
    }

    /// Read anew each time, so that a test can change it. `$ROOT` stands for the root's URI.
    pub fn script(&self, root_uri: &str) -> Value {
        let text = self.read("script.json").replace("$ROOT", root_uri.trim_end_matches('/'));
        if text.is_empty() { Value::Null } else { text.parse().expect("the script is JSON") }
    }

    fn read(&self, name: &str) -> String {
        self.0.as_ref().and_then(|dir| fs::read_to_string(dir.join(name)).ok()).unwrap_or_default()
    }

    fn append(&self, name: &str, entry: &Value) {
        let Some(dir) = &self.0 else { return };
        // One write a line keeps the lines of several processes apart.
        File::options()
            .create(true)
            .append(true)
            .open(dir.join(name))
            .and_then(|mut file| file.write_all(format!("{entry}\n").as_bytes()))
            .expect("the record can be written");
    }
}
