//! For a server that builds the whole project when asked, and has pushed all by the time it answers.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Raw;
use crate::lsp::inbox::Inbox;
use crate::lsp::{Answer, Assurance, DiskEvent, Server, uri_of};
use lsphook_tools::template::{Variables, fill};

/// Of more changed files than this it only hears.
const MOST_OPENED: usize = 8;
/// Outside every project, so that its deletion has nothing read again.
const MARKER: &str = "/lsphook-marker";
/// For what it should say at once. Loading may take minutes, but not saying that it has begun.
const PATIENCE: Duration = Duration::from_secs(20);

impl Server {
    pub(super) async fn build(&mut self, files: &[AbsPath]) -> Result<Raw> {
        let has_begun = self.connection.until(|inbox| inbox.has_told_status.then_some(()));
        timeout(PATIENCE, has_begun).await.context("it never began to load the project")??;
        self.idle().await?;
        let spec = self.launch.spec.clone();
        if self.habits.last_build.is_none() && spec.build_requests.get("after_event").is_some() {
            self.await_pushing().await;
        }
        // It takes a saved text in at once, and a watched file's when it gets round to it.
        for file in std::mem::take(&mut self.documents.unloaded).iter().take(MOST_OPENED) {
            let _ = self.open(file);
        }
        if spec.build_requests["queues_changes"] == true {
            self.await_changes().await?;
        }
        let (generation, mut tried) = std::mem::take(&mut self.habits.tried);
        tried.retain(|_| generation == self.generation());
        let outcome = self.ask_all(&spec.build_requests["project"], &Variables::new()).await?;
        if spec.build_requests.get("with_errors") == Some(&outcome) {
            self.await_an_error().await?;
        }
        for file in self.documents.open.keys().filter(|file| !tried.contains(file)) {
            self.build_file(file).await?;
        }
        let mut raw = self.pushed(files, |_| true);
        let messages = raw.iter().map(|(file, (items, _))| (file.clone(), messages(items)));
        self.habits.last_build = Some(messages.collect());
        self.excuse_unloaded(&mut raw);
        Ok(raw)
    }

    /// Compiles these open files alone, which takes far less than the next build. Gives those with
    /// anything that the last build did not find. No other file may have changed.
    pub async fn try_alone(&mut self, files: &[AbsPath]) -> Option<BTreeMap<AbsPath, Answer>> {
        self.habits.last_build.as_ref().filter(|_| !files.is_empty())?;
        for file in files {
            self.is_open(file).then_some(())?;
            self.build_file(file).await.ok()?;
        }
        self.habits.tried = (self.generation(), files.to_vec());
        let mut raw =
            self.pushed(files, |it| files.contains(it) || self.launch.spec.is_manifest(it));
        self.excuse_unloaded(&mut raw);
        let mut harmed = BTreeMap::new();
        for file in files {
            let is_pushed = self.connection.inbox().pushes.contains_key(file);
            let (items, assurance) =
                raw.remove(file).filter(|it| is_pushed && it.1 == Assurance::Final)?;
            let before = self.habits.last_build.as_ref()?.get(file);
            if !items.is_empty() && Some(&messages(&items)) != before {
                let (text, seen) = self.understand(file, items);
                harmed.insert(file.clone(), Answer { text, seen, assurance });
            }
        }
        Some(harmed)
    }

    /// What it has last said of these files, and of the wanted ones that have findings.
    fn pushed(&self, files: &[AbsPath], is_wanted: impl Fn(&AbsPath) -> bool) -> Raw {
        let mut raw: Raw = files.iter().map(|file| (file.clone(), Default::default())).collect();
        for (file, push) in &self.connection.inbox().pushes {
            if !push.items.is_empty() && is_wanted(file) && file.is_file() {
                raw.insert(file.clone(), (push.items.clone(), Assurance::Final));
            }
        }
        raw
    }

    async fn build_file(&self, file: &AbsPath) -> Result<Value> {
        let variables = [("uri", json!(uri_of(file)))].into();
        self.ask_all(&self.launch.spec.build_requests["file"], &variables).await
    }

    /// What a build finds before this is pushed late, and would be blamed on the next edit.
    async fn await_pushing(&self) {
        let has_begun = self
            .connection
            .watch(|inbox| (inbox.pushes_builds || inbox.fault.is_some()).then_some(()));
        // An older version, or one whose settings forbid it, never says so.
        if timeout(PATIENCE, has_begun).await.is_err() {
            log::warn!("{}: it has not said that it is done loading", self.launch.spec.name);
        }
    }

    /// A build could overtake the changes that it was told of. They are in once it has answered the
    /// deletion of a file that never was, which is queued behind them.
    async fn await_changes(&self) -> Result<()> {
        let (marker, before) = (self.launch.root.join(MARKER), self.connection.inbox().push_count);
        let deletion = json!({"uri": uri_of(&marker), "type": DiskEvent::Deleted as u8});
        self.connection.notify("workspace/didChangeWatchedFiles", json!({"changes": [deletion]}));
        let answered = |inbox: &Inbox| (inbox.pushes.get(&marker)?.number > before).then_some(());
        self.connection.until(answered).await
    }

    /// Just after loading, it may answer before it has pushed what the import found.
    async fn await_an_error(&self) -> Result<()> {
        let pushed = self.connection.watch(|inbox| {
            let mut items = inbox.pushes.values().flat_map(|push| &push.items);
            items.any(|item| item["severity"] == 1).then_some(())
        });
        timeout(PATIENCE, pushed).await.context("its build failed, and it has not said why")?
    }

    /// Gives the last answer.
    async fn ask_all(&self, requests: &Value, variables: &Variables) -> Result<Value> {
        let mut answer = Value::Null;
        for request in requests.as_array().into_iter().flatten() {
            let params = fill(&request["params"], variables).unwrap_or_default();
            answer = self.request(request["method"].as_str().unwrap_or_default(), params).await?;
        }
        Ok(answer)
    }

    /// Of a module whose manifest it cannot load, and of a file in none, it says nothing true.
    fn excuse_unloaded(&self, raw: &mut Raw) {
        let spec = &self.launch.spec;
        let fault = |(file, (items, _)): (&AbsPath, &(Vec<Value>, _))| {
            let error = items.iter().find(|it| spec.is_manifest(file) && it["severity"] == 1)?;
            Some((file.join(".."), error["message"].as_str()?.lines().next()?.to_owned()))
        };
        let faults: Vec<_> = raw.iter().filter_map(fault).collect();
        let says_stray = |item: &Value| {
            let message = item["message"].as_str().zip(spec.build_requests["stray"].as_str());
            message.is_some_and(|(message, sign)| message.contains(sign))
        };
        for (file, answer) in raw.iter_mut().filter(|(file, _)| spec.handles(file)) {
            if let Some((_, why)) = faults.iter().find(|(module, _)| file.starts_with(module)) {
                *answer = super::skipped(format!("the project did not import: {why}"));
            } else if answer.0.iter().any(says_stray) {
                *answer = (Vec::new(), Assurance::Unbuilt("no module includes it"));
            }
        }
    }
}

fn messages(items: &[Value]) -> Vec<String> {
    let mut messages: Vec<_> = items.iter().map(|item| item["message"].to_string()).collect();
    messages.sort();
    messages
}
