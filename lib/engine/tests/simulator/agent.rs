//! One agent and its harness: what it is doing, and the calls and hooks that tell the core of that.

use std::collections::BTreeSet;
use std::time::Duration;

use lsphook_engine::ids::{AgentId, HookId, Time};
use lsphook_engine::input::{HookCall, HookKind, ShellCommand, ToolCall};
use lsphook_model::event::ContextId;

use crate::broker;
use crate::history::{Action, Deed, Manner};
use crate::project::FileNumber;

pub const WRITE_BUDGET: Duration = Duration::from_secs(3);
const STOP_BUDGET: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Agent {
    pub id: Option<AgentId>,
    pub doing: Option<Action>,
    /// The hook that it waits for, and when that started.
    pub hook: Option<(HookCall, Time)>,
    /// The files that its call may be blamed for writing. A failed call keeps them until the next.
    pub holds: BTreeSet<FileNumber>,
    pub holds_command: bool,
    /// A command of its own has outlived its call, and could be writing any file.
    pub has_background: bool,
    /// That command has yet to write.
    pub is_lingering: bool,
    /// The files that its slow command has emptied, and is yet to write.
    pub emptied: BTreeSet<FileNumber>,
    pub written: BTreeSet<FileNumber>,
    pub has_read: BTreeSet<FileNumber>,
    pub has_started: bool,
}

impl Agent {
    pub fn action(&self) -> Action {
        self.doing.expect("it is at work")
    }

    /// Whether it could be blamed for what another does in this action.
    pub fn blocks(&self, action: Action) -> bool {
        let needs = if action.lingers() { all_files() } else { action.files() };
        let is_named = action.agent.is_some() && needs.len() < usize::from(FileNumber::MAX);
        let may_write_any = self.has_background || (self.holds_command && !is_named);
        !self.holds.is_disjoint(&needs) || (may_write_any && !needs.is_empty())
    }
}

impl Action {
    /// The files that it may write.
    pub fn files(self) -> BTreeSet<FileNumber> {
        match self.deed {
            Deed::Insert(file, ..) | Deed::Remove(file, _) | Deed::Delete(file) => [file].into(),
            Deed::MoveLine(from, _, to) | Deed::MoveFile(from, to) => [from, to].into(),
            Deed::Read(_) | Deed::Stop | Deed::RestartBroker => [].into(),
            _ => all_files(),
        }
    }

    pub fn lingers(self) -> bool {
        self.manner == Manner::BackgroundShell && (1..=2).contains(&self.files().len())
    }

    pub fn call(self) -> ToolCall {
        let files = self.files();
        let is_git = files.len() > 2;
        let paths = || files.iter().filter(|_| !is_git).map(|file| broker::path(*file));
        if is_git || !matches!(self.manner, Manner::Tool | Manner::LostReport) {
            let text: String = paths().map(|path| format!("{path} ")).collect();
            let command = Some(ShellCommand::new(&text, self.lingers(), false));
            return ToolCall { command, ..ToolCall::default() };
        }
        ToolCall { writes: paths().collect(), sources: paths().collect(), ..ToolCall::default() }
    }
}

fn all_files() -> BTreeSet<FileNumber> {
    (0..FileNumber::MAX).collect()
}

pub fn hook(id: HookId, agent: usize, kind: HookKind) -> HookCall {
    HookCall {
        id,
        context: ContextId { session: agent.to_string(), agent: None },
        folder: broker::root(),
        environment: Default::default(),
        budget: if matches!(kind, HookKind::Stop(_)) { STOP_BUDGET } else { WRITE_BUDGET },
        kind,
        spent: Duration::ZERO,
        from_command: false,
        is_patient: false,
        is_muted: false,
        command_path: None,
        elsewhere: Vec::new(),
        problems: Vec::new(),
    }
}
