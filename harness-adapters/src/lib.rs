//! Pure translation between each harness's hooks and the core's events. Knows no LSP.

mod call;
mod claude;
mod cline;
mod codex;
mod copilot;
mod cursor;
pub mod diff;
mod droid;
mod gemini;
mod opencode;
pub mod patch;
mod payload;
mod protocol;
mod recognise;
pub mod shell;
mod variables;

use anyhow::Result;
use lsphook_model::event::{Event, EventKind, Report};
use lsphook_model::path::AbsPath;

use crate::payload::{Fields, Payload};
use crate::protocol::Channel;
pub use crate::variables::{SESSION_VARIABLES, is_harness_variable};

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

    /// Whether its shell has the hook's PATH. Codex runs a login shell, whose profile may replace it.
    pub fn shares_path(self) -> bool {
        self != Self::Codex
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

impl Hook {
    pub const ALL: [Self; 5] =
        [Self::SessionStart, Self::Read, Self::Write, Self::Stop, Self::SessionEnd];

    /// The binary's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "session-start",
            Self::Read => "on-read",
            Self::Write => "on-write",
            Self::Stop => "on-stop",
            Self::SessionEnd => "session-end",
        }
    }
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
    /// `None` for an event or a tool that is of no interest, and for an event whose answer the
    /// harness would drop: what cannot be delivered must not count as told.
    pub event: Option<Event>,
    channel: Channel,
}

impl Exchange {
    /// Fails only when the payload is not a JSON object. The error quotes none of it.
    pub fn parse(payload: &[u8], invocation: &Invocation<'_>) -> Result<Self> {
        let json = payload::decode(payload)?;
        let payload = Payload { json: &json, invocation };
        let harness = recognise::caller(&payload);
        let (event, channel) = match harness {
            Harness::Droid => (droid::event(&payload), droid::channel(&payload)),
            Harness::Codex => (codex::event(&payload), codex::channel(&payload)),
            Harness::Claude => (claude::event(&payload), claude::channel(&payload)),
            Harness::Gemini => (gemini::event(&payload), gemini::channel(&payload)),
            Harness::Copilot => (copilot::event(&payload), copilot::channel(&payload)),
            Harness::OpenCode => (opencode::event(&payload), Channel::Key("text")),
            Harness::Cline => (cline::event(&payload), Channel::Key("contextModification")),
            Harness::Cursor => (cursor::event(&payload), cursor::channel(&payload)),
            Harness::Aider => anyhow::bail!("Aider sends no payload: give the file's name instead"),
        };
        // A tool that runs on another machine changes nothing here.
        let event = event.filter(|_| !json.flag("tool_target_is_remote"));
        Ok(Self { harness, event, channel })
    }

    /// What to print for the harness; empty for nothing.
    pub fn answer(&self, report: &Report) -> String {
        let kind = self.event.as_ref().map(|event| &event.kind);
        if matches!(kind, None | Some(EventKind::Before(_) | EventKind::End)) {
            return String::new();
        }
        let text = match self.harness {
            Harness::Droid => &droid::wrap(&report.text),
            _ => &report.text,
        };
        let has_user_channel = matches!(
            self.harness,
            Harness::Droid | Harness::Codex | Harness::Claude | Harness::Gemini
        );
        self.channel.render(text, if has_user_channel { &report.summary } else { "" })
    }
}
