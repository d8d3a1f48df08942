//! The protocol. An answer describes the text as it was when the question came, however long a
//! gate then holds it, so a held answer is a truly stale one.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::control::Control;
use crate::faults::{self, Fault};
use crate::{Mode, Options, analysis, wire};

pub struct Server {
    options: Options,
    control: Control,
    root_uri: String,
    open: BTreeMap<PathBuf, Document>,
    /// How many requests must be answered before anything else is handled.
    awaited: usize,
    requests_sent: usize,
    mute: bool,
}

#[derive(Default)]
struct Document {
    /// The `uri` and `version` that the client last gave.
    identity: Value,
    text: String,
    pushed: Vec<Value>,
}

impl Server {
    pub fn new(options: Options, control: Control) -> Self {
        let (root_uri, open) = Default::default();
        Self { options, control, root_uri, open, awaited: 0, requests_sent: 0, mute: false }
    }

    pub fn serve(mut self, messages: Receiver<Value>) {
        let mut queue = VecDeque::new();
        for message in messages {
            match message["method"].as_str() {
                Some("exit") => return,
                Some(_) => queue.push_back(message),
                None => self.awaited = self.awaited.saturating_sub(1),
            }
            while self.awaited == 0
                && let Some(message) = queue.pop_front()
            {
                self.handle(&message);
            }
        }
    }

    fn handle(&mut self, message: &Value) {
        if let Some(fault) = faults::due(&self.options, message) {
            self.mute |= fault == Fault::Mute;
            fault.strike();
        }
        let (id, params) = (&message["id"], &message["params"]);
        let document = &params["textDocument"];
        let path = wire::path_of(document["uri"].as_str().unwrap_or_default());
        match message["method"].as_str().unwrap_or_default() {
            "initialize" => self.initialize(id, params),
            "initialized" => self.initialized(),
            "shutdown" => wire::send(json!({"id": id, "result": null})),
            "textDocument/didOpen" => self.update(path, document, &document["text"]),
            "textDocument/didChange" => {
                let change = &params["contentChanges"][0];
                assert!(self.open.contains_key(&path), "a change to a closed document");
                assert!(change["range"].is_null(), "only full changes were advertised");
                self.update(path, document, &change["text"]);
            }
            "textDocument/didClose" => drop(self.open.remove(&path)),
            "workspace/didChangeWatchedFiles" => self.push(None),
            "textDocument/diagnostic" if self.options.mode == Mode::IgnoredPull => {}
            "textDocument/diagnostic" if self.options.mode == Mode::Pull => self.pull(id, path),
            method if !id.is_null() => self.answer_from_script(id, method),
            _ => {}
        }
    }

    fn initialize(&mut self, id: &Value, params: &Value) {
        self.control.pass("start");
        let root = params["rootUri"].as_str().or(params["workspaceFolders"][0]["uri"].as_str());
        self.root_uri = root.unwrap_or_default().to_owned();
        let mut capabilities = json!({"textDocumentSync": {"openClose": true, "change": 1}});
        if matches!(self.options.mode, Mode::Pull | Mode::IgnoredPull) {
            capabilities["diagnosticProvider"] =
                json!({"interFileDependencies": true, "workspaceDiagnostics": false});
        }
        let script = self.control.script(&self.root_uri);
        for (name, value) in script["capabilities"].as_object().into_iter().flatten() {
            capabilities[name] = value.clone();
        }
        wire::send(json!({"id": id, "result": {"capabilities": capabilities}}));
    }

    fn initialized(&mut self) {
        if self.options.asks {
            let watch = json!({
                "id": "watch",
                "method": "workspace/didChangeWatchedFiles",
                "registerOptions": {"watchers": [{"globPattern": "**/*"}]},
            });
            self.request("client/registerCapability", json!({"registrations": [watch]}));
            let items = json!([{"section": "fake"}, {"section": "fake.absent"}]);
            self.request("workspace/configuration", json!({"items": items}));
            self.request("window/workDoneProgress/create", json!({"token": "unused"}));
            self.request("fake/unknown", json!({}));
            self.awaited = self.requests_sent;
        }
        if self.options.endless_progress {
            self.begin_progress();
        }
    }

    fn request(&mut self, method: &str, params: Value) {
        self.requests_sent += 1;
        wire::send(json!({"id": self.requests_sent, "method": method, "params": params}));
    }

    fn begin_progress(&mut self) -> String {
        let token = format!("work-{}", self.requests_sent);
        self.request("window/workDoneProgress/create", json!({"token": token}));
        let begin = json!({"kind": "begin", "title": "Checking"});
        wire::notify("$/progress", json!({"token": token, "value": begin}));
        token
    }

    fn update(&mut self, path: PathBuf, identity: &Value, text: &Value) {
        let document = self.open.entry(path.clone()).or_default();
        document.identity = json!({"uri": identity["uri"], "version": identity["version"]});
        document.text = text.as_str().expect("a document has text").to_owned();
        self.push(Some(&path));
    }

    fn diagnose(&self, path: &Path) -> Vec<Value> {
        let text = |path: &Path| match self.open.get(path) {
            Some(document) => document.text.clone(),
            None => fs::read_to_string(path).unwrap_or_default(),
        };
        let sibling = |name: &str| text(&path.with_file_name(name));
        let mut found = analysis::diagnose(&text(path), &self.options.source, sibling);
        if self.options.off_spec && !found.is_empty() {
            found.extend(analysis::off_spec());
        }
        found
    }

    /// Each pull has a thread, so that a held file delays no other.
    fn pull(&self, id: &Value, path: PathBuf) {
        if self.mute {
            return;
        }
        let answer = json!({"id": id, "result": {"kind": "full", "items": self.diagnose(&path)}});
        let control = self.control.clone();
        thread::spawn(move || {
            pass_answer_gates(&control, &path);
            wire::send(answer);
        });
    }

    /// Pushes for the changed document, and for every other whose diagnostics now differ.
    fn push(&mut self, changed: Option<&Path>) {
        if self.options.mode == Mode::Pull || self.mute {
            return;
        }
        for path in self.open.keys().cloned().collect::<Vec<_>>() {
            let found = self.diagnose(&path);
            let silent = self.options.silent_when_clean && found.is_empty();
            if found == self.open[&path].pushed && (changed != Some(&path) || silent) {
                continue;
            }
            let token = self.options.progress.then(|| self.begin_progress());
            if token.is_some() {
                self.publish(&path, Vec::new());
            }
            pass_answer_gates(&self.control, &path);
            self.publish(&path, found);
            if let Some(token) = token {
                wire::notify("$/progress", json!({"token": token, "value": {"kind": "end"}}));
            }
        }
    }

    fn publish(&mut self, path: &Path, diagnostics: Vec<Value>) {
        let document = self.open.get_mut(path).expect("only open documents are published");
        let mut params = json!({"uri": document.identity["uri"], "diagnostics": diagnostics});
        if self.options.mode != Mode::Unversioned {
            params["version"] = document.identity["version"].clone();
        }
        document.pushed = diagnostics;
        if self.options.doubled {
            wire::notify("textDocument/publishDiagnostics", params.clone());
        }
        wire::notify("textDocument/publishDiagnostics", params);
    }

    fn answer_from_script(&mut self, id: &Value, method: &str) {
        let script = self.control.script(&self.root_uri);
        let unknown = json!({"code": -32601, "message": format!("no such method: {method}")});
        wire::send(match script["results"].get(method) {
            Some(result) => json!({"id": id, "result": result}),
            None => json!({"id": id, "error": unknown}),
        });
    }
}

fn pass_answer_gates(control: &Control, path: &Path) {
    control.pass("answers");
    control.pass(&format!("answers-{}", path.file_name().unwrap_or_default().display()));
}
