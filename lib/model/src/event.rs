//! What happened in an agent's session, in terms that name no harness. All of it is a hint: the
//! disk is the truth.

use serde::{Deserialize, Serialize};

use crate::path::AbsPath;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub context: ContextId,
    /// Where the session started. Reports give paths relative to it.
    pub folder: AbsPath,
    /// Where the agent's shell is now.
    pub cwd: AbsPath,
    pub kind: EventKind,
}

/// One conversation with a model: a session, or a subagent within it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ContextId {
    pub session: String,
    pub agent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EventKind {
    Start(Start),
    /// A tool that may write is about to run. Nothing is reported.
    Before(Call),
    /// A tool has run.
    After(Call),
    /// All of one model turn's calls have ended.
    BatchEnd,
    /// Any other chance to deliver late results.
    Poll,
    Stop(Stop),
    End,
}

impl EventKind {
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Before(call) | Self::After(call) => Some(call),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// A new conversation, or a subagent's.
    Fresh,
    /// The conversation was emptied, whether or not the session's id changes.
    Clear,
    Resume,
    /// `previous_session` is set where compaction changes the session's id.
    Compact {
        previous_session: Option<String>,
    },
    /// A subagent that has a session id of its own.
    Child {
        parent_session: String,
    },
}

impl Start {
    /// Whether the model has lost what it was told.
    pub fn forgets(&self) -> bool {
        matches!(self, Self::Clear | Self::Compact { .. })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    /// A stop hook has already continued this turn.
    pub repeated: bool,
    /// Commands are still running in the background.
    pub background: bool,
    pub subagents: Subagents,
}

/// Which of a session's subagents are still at work when it stops.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subagents {
    /// These, by their [`ContextId::agent`].
    Running(Vec<String>),
    /// The harness does not say. Its subagents run beside their parent, and each ends with a stop.
    RunUntilTheyStop,
}

impl Default for Subagents {
    fn default() -> Self {
        Self::Running(Vec::new())
    }
}

/// One tool call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// Pairs `Before` with `After`. Without ids, a context's calls are taken to run one at a time.
    pub id: Option<String>,
    /// The call that this one stands in for, which gets no `After` of its own.
    pub replaces: Option<String>,
    /// Files that the tool names as written, created or deleted.
    pub writes: Vec<Write>,
    pub reads: Vec<Read>,
    /// Set when the tool may write anywhere.
    pub shell: Option<Shell>,
    pub failed: bool,
    /// A `BatchEnd` is certain to follow, so the report can wait for it.
    pub batch_follows: bool,
    /// What the harness has itself shown the model in this call's result.
    pub shown: Vec<Shown>,
}

impl Call {
    pub fn only_reads(&self) -> bool {
        self.writes.is_empty() && self.shell.is_none()
    }

    /// Gives each file by the name that it has on disk, past any links.
    pub fn canonicalize(&mut self) {
        for write in &mut self.writes {
            write.path = write.path.canonical();
            write.moved_from = write.moved_from.as_ref().map(AbsPath::canonical);
        }
        for read in &mut self.reads {
            read.path = read.path.canonical();
        }
    }

    /// Those written and those read.
    pub fn files(&self) -> impl Iterator<Item = &AbsPath> {
        self.writes.iter().map(|write| &write.path).chain(self.reads.iter().map(|read| &read.path))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    pub path: AbsPath,
    pub moved_from: Option<AbsPath>,
    pub old_text: OldText,
}

/// What the payload says a written file held. Used only when no snapshot has it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OldText {
    #[default]
    Unknown,
    /// The file did not exist.
    Absent,
    Whole(String),
    /// The old text is the new one with these taken back. They are in the file's order.
    Undo(Vec<Replacement>),
}

/// `old` became `new`. Line ends are `\n`, whatever the file has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replacement {
    /// The line at which `new` starts, counted from 1. Without it, `new` is searched for.
    pub line: Option<u32>,
    pub old: String,
    pub new: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Read {
    pub path: AbsPath,
    /// Set when `path` is a guess, because the payload does not say where the command ran.
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    /// The relative path as the command spelled it.
    pub spelled: String,
    /// The start of the command's output, which shows which file it was.
    pub output: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shell {
    /// Tells apart the changes of agents whose commands overlap. Never stored or logged.
    pub command: String,
    /// It goes on after the call has returned.
    pub background: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown {
    pub path: AbsPath,
    /// Counted from 1.
    pub line: u32,
    /// Text that holds the finding's message, or its first line.
    pub message: String,
}

/// What a hook has to say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// For the model; empty when there is no news. After a `Stop`, text continues the turn.
    /// It holds no control character but line feeds, and nothing that closes a wrapper tag.
    pub text: String,
    /// One line for the person watching, or empty.
    pub summary: String,
    /// The findings that `text` lists.
    pub diagnostics: Vec<crate::finding::Diagnostic>,
    /// How many of the findings that `text` tells as the agent's own are of a kind that holds a
    /// turn. Those that it only counts are included.
    pub failing: usize,
}
