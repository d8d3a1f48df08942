//! The broker's account of itself. The field names are public, through `status --json`.

use std::time::Duration;

use lsphook_engine::Overview;
use lsphook_model::event::EventKind;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::logging;
use crate::configuration::Configuration;
use lsphook_scout::Scout;
use lsphook_scout::member::Member;
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform;

/// Ends the name of a check, which may be that of a server too.
const CHECK: &str = " (check)";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: u32,
    pub version: String,
    pub workspace: AbsPath,
    pub socket: AbsPath,
    pub log: AbsPath,
    pub uptime_seconds: u64,
    pub memory_bytes: Option<u64>,
    pub muted: bool,
    pub files: usize,
    pub folders: usize,
    /// Changes are notified; otherwise the tree is walked.
    pub watching: bool,
    /// The first reading of the workspace is done.
    pub ready: bool,
    /// Files waiting to be checked.
    pub pending: usize,
    pub sessions: usize,
    pub servers: Vec<ServerStatus>,
    /// The slowest of the recent hooks.
    pub slow_hooks: Vec<HookTiming>,
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerStatus {
    pub name: String,
    pub root: AbsPath,
    pub program: AbsPath,
    pub toolchain: Option<String>,
    /// `busy`, `ready`, `failed` or `stopped`.
    pub state: String,
    pub pid: Option<u32>,
    pub starts: u32,
    pub pending: usize,
    pub fault: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookTiming {
    pub event: String,
    pub total_ms: f64,
    /// What the time went to. Servers work side by side, so these can add up to more.
    pub phases: Vec<(String, f64)>,
}

impl HookTiming {
    pub(super) fn new(kind: &EventKind) -> Self {
        let event = match kind {
            EventKind::Start(_) => "start",
            EventKind::Before(_) => "before a tool",
            EventKind::After(call) if call.shell.is_some() => "after a command",
            EventKind::After(call) if call.writes.is_empty() => "after a read",
            EventKind::After(_) => "after a write",
            EventKind::BatchEnd => "after a batch",
            EventKind::Poll => "prompt",
            EventKind::Stop(_) => "stop",
            EventKind::End => "end",
        };
        Self { event: event.into(), total_ms: 0.0, phases: Vec::new() }
    }

    pub(super) fn add(&mut self, phase: &str, time: Duration) {
        match self.phases.iter_mut().find(|(known, _)| known == phase) {
            Some((_, total)) => *total += milliseconds(time),
            None => self.phases.push((phase.into(), milliseconds(time))),
        }
    }

    /// Time that no phase explains went to the checkers that are still `running`.
    pub(super) fn conclude(&mut self, total: Duration, running: impl FnOnce() -> Vec<String>) {
        self.total_ms = milliseconds(total);
        let unexplained = self.total_ms - self.phases.iter().map(|(_, time)| time).sum::<f64>();
        if unexplained > self.total_ms / 2.0 {
            self.phases
                .extend(running().iter().map(|name| (format!("{name} unfinished"), unexplained)));
        }
        self.phases.retain(|(_, time)| *time >= 0.1);
        self.phases.sort_by(|a, b| b.1.total_cmp(&a.1));
        log::debug!("{} took {:.1} ms: {:.1?}", self.event, self.total_ms, self.phases);
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

impl Status {
    /// All that the deciding thread knows.
    pub(super) fn begin(
        workspace: &Workspace,
        configuration: &Configuration,
        uptime: Duration,
        sessions: usize,
        slow_hooks: Vec<HookTiming>,
    ) -> Self {
        Self {
            running: true,
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            workspace: workspace.root.clone(),
            socket: workspace.socket(),
            log: logging::file(workspace, &configuration.config().broker),
            uptime_seconds: uptime.as_secs(),
            memory_bytes: platform::resident_bytes(),
            muted: workspace.mute_file().exists(),
            files: 0,
            folders: 0,
            watching: false,
            ready: false,
            pending: 0,
            sessions,
            servers: Vec::new(),
            slow_hooks,
            problems: configuration.problems(),
        }
    }

    pub(super) fn complete(
        mut self,
        Scout { files, pool, .. }: &Scout,
        overview: &Overview,
    ) -> Self {
        let pending = |member: &Member| overview.pending.get(&member.id()).copied().unwrap_or(0);
        let mut members = Vec::from_iter(pool.all().filter(|member| {
            member.is_commanded || member.checker.was_used() || pending(member) > 0
        }));
        members.sort_by_key(|member| member.launch.spec.is_check);
        self.servers =
            members.into_iter().map(|member| ServerStatus::of(member, pending(member))).collect();
        self.pending = self.servers.iter().map(|server| server.pending).sum();
        (self.files, self.folders) = files.size();
        (self.watching, self.ready) = (files.is_watching(), files.is_ready());
        self.problems.extend(files.gap().cloned());
        self
    }
}

impl ServerStatus {
    fn of(Member { launch, checker, .. }: &Member, pending: usize) -> Self {
        let health = checker.health();
        let state = match () {
            () if health.busy => "busy",
            () if health.fault.is_some() => "failed",
            () if health.pid.is_some() || (launch.spec.is_command() && checker.was_used()) => {
                "ready"
            }
            () => "stopped",
        };
        Self {
            name: format!("{}{}", launch.spec.name, if launch.spec.is_check { CHECK } else { "" }),
            root: launch.root.clone(),
            program: launch.program.clone(),
            toolchain: launch.toolchain.clone(),
            state: state.into(),
            pid: health.pid,
            starts: health.starts,
            pending,
            fault: health.fault,
        }
    }

    /// Its name, if it is one of the project's checks and no server.
    pub fn check_name(&self) -> Option<&str> {
        self.name.strip_suffix(CHECK)
    }
}
