//! What a hook says, less all text from its payload that no decision needs.

use std::collections::BTreeSet;
use std::time::Duration;

use lsphook_model::event::{ContextId, Shown, Start, Stop};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::ids::{EnvironmentId, HookId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookCall {
    pub id: HookId,
    pub context: ContextId,
    /// Reports give paths relative to it.
    pub folder: AbsPath,
    pub environment: EnvironmentId,
    pub kind: HookKind,
    pub budget: Duration,
    /// How much of the budget went before the hook reached the broker.
    pub spent: Duration,
    /// It comes from a command, and speaks for the agent whose shell that runs in.
    pub from_command: bool,
    /// No later hook may come, so it waits for everything.
    pub is_patient: bool,
    pub is_muted: bool,
    /// Where the agent's shell finds `lsphook`, if not by its name.
    pub command_path: Option<AbsPath>,
    /// Other workspaces that the same event went to.
    pub elsewhere: Vec<AbsPath>,
    /// What is wrong with the configuration.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum HookKind {
    Start(Start),
    Before(ToolCall),
    After(ToolCall),
    BatchEnd,
    Poll,
    Stop(Stop),
    End,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: Option<String>,
    /// The call that this one stands in for, which gets no `After` of its own.
    pub replaces: Option<String>,
    /// The files that it names as written, created, moved or deleted.
    pub writes: BTreeSet<AbsPath>,
    /// Those of them that it calls new, in a form that could have called them moved.
    pub adds: BTreeSet<AbsPath>,
    /// The files that it names, written or read, and that some checker takes.
    pub sources: BTreeSet<AbsPath>,
    pub has_reads: bool,
    /// It names a file that configures a checker.
    pub reconfigures: bool,
    pub command: Option<ShellCommand>,
    /// A `BatchEnd` is certain to follow, so the report can wait for it.
    pub batch_follows: bool,
    /// What the harness has itself shown the model.
    pub shown: Vec<Shown>,
}

/// A shell command, which may write anywhere.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShellCommand {
    /// It goes on after its call has returned.
    pub is_background: bool,
    /// It may run `lsphook`.
    pub runs_lsphook: bool,
    /// Hashes of the file names in it.
    mentions: BTreeSet<u64>,
    /// Only handed on for an analysis. It may hold secrets, so it is never saved.
    #[serde(skip)]
    text: String,
}

impl ShellCommand {
    pub fn new(text: &str, is_background: bool, runs_lsphook: bool) -> Self {
        Self {
            is_background,
            runs_lsphook,
            mentions: file_names(text).collect(),
            text: text.to_owned(),
        }
    }

    pub(crate) fn mentions(&self, file: &AbsPath) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        file_names(&name).any(|hash| self.mentions.contains(&hash))
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }
}

fn file_names(text: &str) -> impl Iterator<Item = u64> {
    let words = text.split(|mark: char| !mark.is_alphanumeric() && !"._-".contains(mark));
    words.filter(|word| word.contains('.')).map(|name| xxh3_64(name.as_bytes()))
}

impl HookKind {
    pub fn call(&self) -> Option<&ToolCall> {
        match self {
            Self::Before(call) | Self::After(call) => Some(call),
            _ => None,
        }
    }

    pub(crate) fn is_before(&self) -> bool {
        matches!(self, Self::Before(_))
    }

    pub(crate) fn is_stop(&self) -> bool {
        matches!(self, Self::Stop(_))
    }

    pub(crate) fn has_reads(&self) -> bool {
        self.call().is_some_and(|call| call.has_reads)
    }

    pub(crate) fn is_command(&self) -> bool {
        self.call().is_some_and(|call| call.command.is_some())
    }
}
