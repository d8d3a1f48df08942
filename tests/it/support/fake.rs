//! The test's side of the scripted server. `tests/fake-server/main.rs` lists its flags, and
//! `analysis.rs` beside it gives its language: in short, a line with `ERROR message` is an error.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{binary, wait_until};

pub struct Fake {
    control: PathBuf,
}

impl Fake {
    pub(super) fn new(control: PathBuf) -> Self {
        fs::create_dir_all(&control).unwrap();
        Self { control }
    }

    /// The command line that runs this server, for a test that writes its own configuration.
    pub fn command(&self, flags: &str) -> Vec<String> {
        let shown = |path: &Path| path.display().to_string();
        let start = [shown(&binary("fake-server")), "--control".to_owned(), shown(&self.control)];
        start.into_iter().chain(shlex::split(flags).expect("the flags are well quoted")).collect()
    }

    /// Sets canned answers. `$ROOT` in any string stands for the URI of the server's root.
    ///
    /// | Key | Holds |
    /// |---|---|
    /// | `capabilities` | more server capabilities; read at `initialize` |
    /// | `results` | by method, the response's `result` |
    pub fn script(&self, script: Value) {
        fs::write(self.control.join("script.json"), script.to_string()).unwrap();
    }

    /// Holds back the answer to `initialize`.
    pub fn hold_start(&self) -> Gate {
        Gate::close(&self.control.join("start.gate"))
    }

    /// Holds back all diagnostics.
    pub fn hold_answers(&self) -> Gate {
        Gate::close(&self.control.join("answers.gate"))
    }

    /// Holds back the diagnostics of files with this name.
    pub fn hold_answers_for(&self, file_name: &str) -> Gate {
        Gate::close(&self.control.join(format!("answers-{file_name}.gate")))
    }

    /// Each process so far: `{pid, child, program, args, cwd, env}`.
    pub fn starts(&self) -> Vec<Value> {
        self.record("starts.jsonl")
    }

    /// Everything that the client has sent, responses included.
    pub fn messages(&self) -> Vec<Value> {
        self.record("messages.jsonl")
    }

    /// The `params` of each message with this method.
    pub fn received(&self, method: &str) -> Vec<Value> {
        let calls = self.messages().into_iter().filter(|message| message["method"] == method);
        calls.map(|mut message| message["params"].take()).collect()
    }

    /// Returns once a message that holds `text` has arrived.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let arrived = || self.messages().iter().any(|message| message.to_string().contains(text));
        wait_until(&format!("the server is sent {text:?}"), arrived);
    }

    fn record(&self, name: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.control.join(name)).unwrap_or_default();
        // The last line may be half written.
        text.lines().filter_map(|line| line.parse().ok()).collect()
    }
}

/// A locked file. Whoever takes a shared lock on it waits until the gate is opened or dropped.
#[must_use = "the gate opens when it is dropped"]
pub struct Gate(File);

impl Gate {
    pub fn close(path: &Path) -> Self {
        let file = File::create(path).unwrap();
        file.lock().unwrap();
        Self(file)
    }

    pub fn open(self) {}
}

impl Drop for Gate {
    fn drop(&mut self) {
        // Closing is not enough while another test's fork holds a copy of the descriptor.
        let _ = self.0.unlock();
    }
}
