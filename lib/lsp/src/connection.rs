//! Requests to one server process. Sending never blocks, and any wait here may be dropped at any
//! point.

use std::collections::HashMap;
use std::fmt;
use std::process::Stdio;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use lsphook_model::limits;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use super::framing::frame;
use super::inbox::{Inbox, REFRESH};
use super::{Strategy, pipes, uri_of};
use lsphook_tools::launch::Launch;
use lsphook_workspace::files::mirror::Addresses;
use lsphook_workspace::platform::ProcessGroup;

pub const METHOD_NOT_FOUND: i64 = -32601;
/// Cancelled, content modified, cancelled by the server.
const ASK_AGAIN: [i64; 3] = [-32800, -32801, -32802];
/// Ours, for a cancellation that says not to ask again until the server calls for it.
pub(super) const NOT_NOW: i64 = 0x6c73;
const MOST_TRIES: usize = 50;
/// A server that reports progress gets this many times the usual patience.
const LOADING_PATIENCE: u32 = 5;
/// A server that left an old question unanswered still gets this long for a new one.
const FRESH_CHANCE: Duration = Duration::from_secs(2);

const FAREWELL: Duration = Duration::from_millis(200);

/// The server answered a request with an error.
#[derive(Debug)]
pub struct Refusal {
    pub code: i64,
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

/// Called when a push changes a file's diagnostics, and with the root when all may have changed.
pub type OnPush = Arc<dyn Fn(AbsPath) + Send + Sync>;

pub struct Connection {
    pub pid: u32,
    pub(super) launch: Arc<Launch>,
    pub(super) strategy: &'static dyn Strategy,
    pub(super) mirror: Option<Addresses>,
    patience: Duration,
    inbox: watch::Sender<Inbox>,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    /// The bytes in `outgoing`.
    unread: Arc<AtomicUsize>,
    waiting: Mutex<HashMap<i64, oneshot::Sender<Value>>>,
    last_id: AtomicI64,
    group: Mutex<Option<ProcessGroup>>,
}

impl Connection {
    /// A server that stays silent for `patience` while we wait is ended.
    pub fn spawn(
        launch: Arc<Launch>,
        strategy: &'static dyn Strategy,
        patience: Duration,
        on_push: OnPush,
    ) -> Result<Arc<Self>> {
        let mut command = launch.command();
        command.args(&launch.args).stdin(Stdio::piped());
        if let Some(mirror) = launch.refresh_mirror()? {
            command.current_dir(mirror);
        }
        let (group, mut child) = ProcessGroup::spawn(&mut command)
            .with_context(|| format!("{} does not start", launch.program))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let (outgoing, queue) = mpsc::unbounded_channel();
        let connection = Arc::new(Self {
            pid: child.id().unwrap_or_default(),
            mirror: launch.mirror().map(|mirror| Addresses::new(&launch.root, &mirror)),
            launch,
            strategy,
            patience,
            inbox: watch::Sender::default(),
            outgoing,
            unread: Arc::default(),
            waiting: Mutex::default(),
            last_id: AtomicI64::new(0),
            group: Mutex::new(Some(group)),
        });
        tokio::spawn(pipes::write_all(queue, connection.unread.clone(), stdin));
        tokio::spawn(connection.clone().attend(child, stdout, stderr, on_push));
        Ok(connection)
    }

    pub fn folders(&self) -> Value {
        let root = &self.launch.root;
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        json!([{"uri": uri_of(root), "name": name}])
    }

    pub fn inbox(&self) -> watch::Ref<'_, Inbox> {
        self.inbox.borrow()
    }

    pub fn amend(&self, change: impl FnOnce(&mut Inbox)) {
        self.inbox.send_modify(change);
    }

    /// For a change that no wait depends on.
    pub(super) fn amend_quietly(&self, change: impl FnOnce(&mut Inbox)) {
        self.inbox.send_if_modified(|inbox| {
            change(inbox);
            false
        });
    }

    /// Kills the server. The first reason given stands.
    pub fn end(&self, reason: impl Into<String>) {
        self.amend(|inbox| inbox.ended = inbox.ended.take().or(Some(reason.into())));
        drop(self.group.lock().expect("no holder panics").take());
    }

    /// Gives the server a moment to end by itself.
    pub async fn shut_down(self: Arc<Self>) {
        // Even if this task is dropped before it ends.
        let _group = self.group.lock().expect("no holder panics").take();
        let politely = async {
            self.ask("shutdown", &Value::Null).answer().await?.ok();
            self.notify("exit", Value::Null);
            self.watch(|_| None::<()>).await
        };
        if self.inbox().capabilities.is_some() {
            let _ = tokio::time::timeout(FAREWELL, politely).await;
        }
        self.end("it was stopped");
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    pub(super) fn tell_settings(&self) {
        let will_ask = self.strategy.behaviour().pulls_settings;
        let settings = if will_ask { &Value::Null } else { &self.launch.settings };
        self.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
    }

    /// For a request that only sets the server to work. Its answer is dropped.
    pub fn prompt(&self, method: &str, params: Value) {
        self.send(json!({"id": self.next_id(), "method": method, "params": params}));
    }

    /// Asks again when the server cancels.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value> {
        Ok(self.request_all(method, &[params]).await?.remove(0)?)
    }

    /// Sends all before it waits for any. The outer error means that the server is gone.
    pub async fn request_all(
        &self,
        method: &str,
        batch: &[Value],
    ) -> Result<Vec<Result<Value, Refusal>>> {
        let sent: Vec<_> = batch.iter().map(|params| self.ask(method, params)).collect();
        let mut results = Vec::with_capacity(batch.len());
        for (mut question, params) in sent.into_iter().zip(batch) {
            let mut result = question.answer().await?;
            for _ in 0..MOST_TRIES {
                match &result {
                    Err(refusal) if ASK_AGAIN.contains(&refusal.code) => {
                        result = self.ask(method, params).answer().await?;
                    }
                    _ => break,
                }
            }
            results.push(result);
        }
        Ok(results)
    }

    /// Waits until `probe` gives a value. Fails if the server ends, or is silent for too long.
    pub async fn until<T>(&self, probe: impl FnMut(&Inbox) -> Option<T>) -> Result<T> {
        tokio::select! {
            biased;
            found = self.watch(probe) => found,
            reason = self.hung() => Err(reason),
        }
    }

    /// Like [`Self::until`], where silence is no fault.
    pub async fn watch<T>(&self, mut probe: impl FnMut(&Inbox) -> Option<T>) -> Result<T> {
        let mut changes = self.inbox.subscribe();
        loop {
            {
                let inbox = changes.borrow_and_update();
                if let Some(reason) = &inbox.ended {
                    bail!("{reason}");
                }
                if let Some(found) = probe(&inbox) {
                    return Ok(found);
                }
            }
            changes.changed().await?;
        }
    }

    /// The clock runs on across abandoned waits, or a stream of edits would hide a hang for good.
    async fn hung(&self) -> anyhow::Error {
        let soonest = Instant::now() + FRESH_CHANCE.min(self.patience);
        loop {
            let (mut since, mut patience) = (Instant::now(), self.patience);
            self.amend_quietly(|inbox| {
                since = *inbox.unanswered_since.get_or_insert(since);
                patience *= if inbox.progress.is_empty() { 1 } else { LOADING_PATIENCE };
            });
            let deadline = soonest.max(since + patience);
            if Instant::now() >= deadline {
                let reason = format!("it gave no answer in {} s", patience.as_secs());
                self.end(&reason);
                return anyhow!(reason);
            }
            tokio::time::sleep_until(deadline.into()).await;
        }
    }

    fn next_id(&self) -> i64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn ask(&self, method: &str, params: &Value) -> Question<'_> {
        let id = self.next_id();
        let (sender, response) = oneshot::channel();
        self.waiting.lock().expect("no holder panics").insert(id, sender);
        self.send(json!({"id": id, "method": method, "params": params}));
        Question { connection: self, id, response }
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        if let Some(fields) = message.as_object_mut() {
            fields.retain(|key, value| key != "params" || !value.is_null());
        }
        let text = message.to_string();
        let bytes = frame(
            self.mirror.as_ref().map(|mirror| mirror.outward(&text)).unwrap_or(text).as_bytes(),
        );
        if self.unread.fetch_add(bytes.len(), Ordering::Relaxed) > limits::UNREAD_BYTES {
            return self.end("it has stopped reading");
        }
        // A closed pipe shows as the server's end.
        let _ = self.outgoing.send(bytes);
    }

    pub(super) fn receive(&self, mut message: Value, on_push: &OnPush) {
        let (id, params) = (message["id"].take(), message["params"].take());
        if let Some(method) = message["method"].as_str() {
            // Those who wait are woken below.
            self.amend_quietly(|inbox| self.strategy.hear(inbox, method, &params));
        }
        match message["method"].as_str() {
            Some(method) if id.is_null() => {
                let mut changed = None;
                self.amend(|inbox| changed = inbox.notice(method, params));
                if let Some(file) = changed {
                    on_push(file);
                }
            }
            Some(method) => {
                let mut result = None;
                self.amend(|inbox| {
                    result = inbox.answer(method, &params, &self.launch, &self.folders())
                });
                if method == REFRESH {
                    on_push(self.launch.root.clone());
                }
                self.send(match result {
                    Some(result) => json!({"id": id, "result": result}),
                    None => {
                        json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": method}})
                    }
                });
            }
            None => {
                self.amend(|inbox| inbox.unanswered_since = None);
                let id = id.as_i64().or_else(|| id.as_str()?.parse().ok());
                if let Some(asker) = id.and_then(|id| self.forget(id)) {
                    let _ = asker.send(message);
                }
            }
        }
    }

    fn forget(&self, id: i64) -> Option<oneshot::Sender<Value>> {
        self.waiting.lock().expect("no holder panics").remove(&id)
    }
}

/// A request in flight. Dropping it cancels it.
struct Question<'a> {
    connection: &'a Connection,
    id: i64,
    response: oneshot::Receiver<Value>,
}

impl Question<'_> {
    async fn answer(&mut self) -> Result<Result<Value, Refusal>> {
        let mut response = tokio::select! {
            biased;
            response = &mut self.response => response?,
            ended = self.connection.until(|_| None::<Value>) => ended?,
        };
        let error = response["error"].take();
        Ok(match error {
            Value::Null => Ok(response["result"].take()),
            _ if error["data"]["retriggerRequest"] == false => Err(Refusal {
                code: NOT_NOW,
                message: error["message"].as_str().unwrap_or("it is busy").to_owned(),
            }),
            _ => Err(Refusal {
                code: error["code"].as_i64().unwrap_or_default(),
                message: error["message"].as_str().unwrap_or("no reason given").to_owned(),
            }),
        })
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        if self.connection.forget(self.id).is_some() {
            self.connection.notify("$/cancelRequest", json!({"id": self.id}));
        }
    }
}
