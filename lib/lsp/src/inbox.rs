//! What a server has said so far, as plain data. Strategies wait for it to reach some state.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Instant;

use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::path_of;
use super::registrations::Registrations;
use lsphook_tools::launch::Launch;

pub const REFRESH: &str = "workspace/diagnostic/refresh";
const MOST_PROGRESS: usize = 1_000;
const LOG_LINES: usize = 40;
const LOG_LINE_CHARACTERS: usize = 400;

#[derive(Default)]
pub struct Inbox {
    /// Set once the handshake is done.
    pub capabilities: Option<Value>,
    pub registrations: Registrations,
    /// How often it has asked to be asked again, or has begun some work.
    pub stirrings: u64,
    /// Why it has not loaded the project, though it runs.
    pub fault: Option<String>,
    pub pushes: HashMap<AbsPath, Push>,
    pub push_count: u64,
    /// Set while a command of its own is run for the edits that it would make. None is written.
    pub asked_edits: Option<Vec<Value>>,
    pub progress: HashSet<String>,
    /// When it last said anything of its progress.
    pub progress_heard: Option<Instant>,
    /// When progress last ended.
    pub progress_ended: Option<Instant>,
    /// It has said that it has loaded the project.
    pub is_loaded: bool,
    /// The steps of its start that its strategy has heard of.
    pub milestones: HashSet<&'static str>,
    /// Since when we have waited without a response, a push or the end of some work.
    pub unanswered_since: Option<Instant>,
    pub log: VecDeque<String>,
    /// Why the server is of no more use.
    pub ended: Option<String>,
}

pub struct Push {
    pub version: Option<i64>,
    pub items: Vec<Value>,
    /// Its place among all of the server's pushes.
    pub number: u64,
    pub at: Instant,
}

impl Inbox {
    /// Returns the file whose diagnostics this changed, if any.
    pub fn notice(&mut self, method: &str, mut params: Value) -> Option<AbsPath> {
        if method == "$/progress" {
            self.progress_heard = Some(Instant::now());
        }
        match method {
            "textDocument/publishDiagnostics" => return self.push(&mut params),
            "$/progress" => match params["value"]["kind"].as_str() {
                Some("begin") if self.progress.len() < MOST_PROGRESS => {
                    self.progress.insert(params["token"].to_string());
                    self.stirrings += 1;
                }
                Some("end") => {
                    self.progress.remove(&params["token"].to_string());
                    self.unanswered_since = None;
                    self.progress_ended = Some(Instant::now());
                }
                _ => {}
            },
            "window/logMessage" | "window/showMessage" => {
                self.remember(params["message"].as_str().unwrap_or_default());
            }
            _ => {}
        }
        None
    }

    fn push(&mut self, params: &mut Value) -> Option<AbsPath> {
        let file = path_of(params["uri"].as_str()?)?;
        let version = params["version"].as_i64();
        let items = match params.get_mut("diagnostics")?.take() {
            Value::Array(items) => items,
            _ => return None,
        };
        self.unanswered_since = None;
        self.push_count += 1;
        let earlier = self.pushes.get(&file);
        if version.is_some() && earlier.is_some_and(|earlier| earlier.version > version) {
            return None;
        }
        let differs =
            earlier.is_none_or(|earlier| earlier.items != items || earlier.version != version);
        let push = Push { version, items, number: self.push_count, at: Instant::now() };
        self.pushes.insert(file.clone(), push);
        differs.then_some(file)
    }

    /// The result for a request from the server, or `None` for a method that we do not have.
    pub fn answer(
        &mut self,
        method: &str,
        params: &Value,
        launch: &Launch,
        folders: &Value,
    ) -> Option<Value> {
        let list = |key: &str| params[key].as_array().into_iter().flatten();
        Some(match method {
            "workspace/configuration" => list("items")
                .map(|item| section(&launch.settings, item["section"].as_str()))
                .collect(),
            "client/registerCapability" => {
                for item in list("registrations") {
                    self.registrations.add(item, &launch.root);
                }
                Value::Null
            }
            // The protocol has the first spelling.
            "client/unregisterCapability" => {
                for item in list("unregisterations").chain(list("unregistrations")) {
                    self.registrations.remove(item);
                }
                Value::Null
            }
            REFRESH => {
                self.stirrings += 1;
                Value::Null
            }
            "workspace/workspaceFolders" => folders.clone(),
            "workspace/applyEdit" => {
                if let Some(edits) = &mut self.asked_edits {
                    edits.push(params["edit"].clone());
                }
                json!({"applied": self.asked_edits.is_some()})
            }
            "window/workDoneProgress/create" | "window/showMessageRequest" => Value::Null,
            _ if method.ends_with("/refresh") => Value::Null,
            _ => return None,
        })
    }

    pub fn remember(&mut self, text: &str) {
        for line in text.lines().filter(|line| !line.trim().is_empty()).take(LOG_LINES) {
            if self.log.len() == LOG_LINES {
                self.log.pop_front();
            }
            self.log.push_back(line.chars().take(LOG_LINE_CHARACTERS).collect());
        }
    }

    pub fn offers_pull(&self, file: &AbsPath, language: &str) -> bool {
        let declared = self.capabilities.as_ref().map(|all| &all["diagnosticProvider"]);
        declared.is_some_and(|provider| provider.is_object() || *provider == true)
            || self.registrations.selects("textDocument/diagnostic", file, language)
    }
}

fn section(settings: &Value, name: Option<&str>) -> Value {
    let name = name.unwrap_or_default();
    let keys = name.split('.').filter(|key| !key.is_empty());
    settings.get(name).unwrap_or_else(|| keys.fold(settings, |value, key| &value[key])).clone()
}
