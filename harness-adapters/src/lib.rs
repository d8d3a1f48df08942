//! Pure translation between each harness's hooks and the core's events. Knows no LSP.

use anyhow::Result;
use lsphook_core::event::{Event, Report};
use lsphook_core::path::AbsPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Harness {
    Droid,
    Codex,
    Claude,
    Gemini,
    Copilot,
    OpenCode,
    Cline,
    Cursor,
    Aider,
}

impl Harness {
    pub const ALL: [Self; 9] = [
        Self::Droid,
        Self::Codex,
        Self::Claude,
        Self::Gemini,
        Self::Copilot,
        Self::OpenCode,
        Self::Cline,
        Self::Cursor,
        Self::Aider,
    ];

    /// As `--harness` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Droid => "droid",
            Self::Codex => "codex",
            Self::Claude => "claude",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::OpenCode => "opencode",
            Self::Cline => "cline",
            Self::Cursor => "cursor",
            Self::Aider => "aider",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|harness| harness.name().eq_ignore_ascii_case(name))
    }
}

/// The binary that was run. Some payloads do not name their event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    SessionStart,
    Read,
    Write,
    Stop,
    SessionEnd,
}

/// What a hook knows besides its payload.
pub struct Invocation<'a> {
    pub hook: Hook,
    /// From `--harness`. The payload overrules it.
    pub claimed: Option<Harness>,
    pub cwd: &'a AbsPath,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

/// A payload, understood.
pub struct Exchange {
    pub harness: Harness,
    /// `None` for an event or a tool that is of no interest.
    pub event: Option<Event>,
}

impl Exchange {
    pub fn parse(_payload: &[u8], _invocation: &Invocation<'_>) -> Result<Self> {
        todo!()
    }

    /// What to print for the harness; empty for nothing.
    pub fn answer(&self, _report: &Report) -> String {
        todo!()
    }
}

/// Whether a harness sets this variable for its own ends, so that servers must not get it.
pub fn is_harness_variable(_name: &str) -> bool {
    todo!()
}
