//! A server's three pipes. Each has a task of its own, so a full one stalls nothing else.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use lsphook_model::limits;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;

use super::framing::Framer;
use super::{Connection, OnPush};

/// How long a dying server's last words may take to arrive.
const LAST_WORDS: Duration = Duration::from_millis(200);

impl Connection {
    /// Reads until the server is gone, and then says why it is.
    pub(super) async fn attend(
        self: Arc<Self>,
        mut child: Child,
        stdout: ChildStdout,
        stderr: ChildStderr,
        on_push: OnPush,
    ) {
        let complaints = tokio::spawn(self.clone().read_stderr(stderr));
        let fault = tokio::select! {
            read = self.read_messages(stdout, on_push) => read.err(),
            _ = child.wait() => None,
        };
        if let Some(fault) = fault {
            return self.end(fault.to_string());
        }
        let status = tokio::time::timeout(LAST_WORDS, child.wait()).await;
        let last_words = tokio::time::timeout(LAST_WORDS, complaints).await;
        let mut reason = match status {
            Ok(Ok(status)) => format!("it ended with {status}"),
            _ => "it closed its output".to_owned(),
        };
        if let Ok(Ok(Some(words))) = last_words {
            reason = format!("{reason}: {}", self.launch.explain(&words));
        }
        self.end(reason);
    }

    /// Returns the line most likely to explain an exit.
    async fn read_stderr(self: Arc<Self>, mut stderr: ChildStderr) -> Option<String> {
        let (mut chunk, mut telling) = (vec![0; 16 << 10], None);
        while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
            let text = String::from_utf8_lossy(&chunk[..length]);
            let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
            let grave = lines.clone().find(|line| line.contains("rror") || line.contains("panic"));
            telling = grave
                .or(lines.next_back())
                .map(|line| line.chars().take(200).collect())
                .or(telling);
            self.amend_quietly(|inbox| inbox.remember(&text));
            tokio::task::yield_now().await;
        }
        telling
    }

    async fn read_messages(&self, mut stdout: ChildStdout, on_push: OnPush) -> Result<()> {
        let (mut framer, mut chunk) = (Framer::default(), vec![0; 64 << 10]);
        while let length @ 1.. = stdout.read(&mut chunk).await? {
            framer.feed(&chunk[..length]);
            while let Some(body) = framer.next_body()? {
                if !limits::has_few_values(&body) {
                    bail!("it sent a message with over {} values", limits::JSON_VALUES);
                }
                let text = String::from_utf8_lossy(&body);
                let text =
                    self.mirror.as_ref().map(|mirror| mirror.inward(&text).into()).unwrap_or(text);
                match serde_json::from_str(&text) {
                    Ok(message @ Value::Object(_)) => self.receive(message, &on_push),
                    // Whoever waits for this message would wait in vain.
                    Err(error) if error.to_string().starts_with("recursion limit") => {
                        bail!("it sent a message that is nested too deeply")
                    }
                    _ => log::debug!("{} sent a message that is not JSON", self.launch.spec.name),
                }
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}

pub async fn write_all(
    mut queue: mpsc::UnboundedReceiver<Vec<u8>>,
    unread: Arc<AtomicUsize>,
    mut stdin: ChildStdin,
) {
    while let Some(bytes) = queue.recv().await {
        if stdin.write_all(&bytes).await.is_err() {
            break;
        }
        unread.fetch_sub(bytes.len(), Ordering::Relaxed);
    }
}
