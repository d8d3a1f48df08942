//! The broker's account of itself. The field names are public, through `status --json`.

use std::time::Duration;

use lsphook_model::event::EventKind;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::Engine;
use super::job::Phases;
use crate::broker::logging;
use crate::ledger::Rank;
use crate::platform;

const REMEMBERED_HOOKS: usize = 50;
const SHOWN_HOOKS: usize = 3;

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

    pub(super) fn add(&mut self, server: &str, phases: Phases) {
        let Phases { start, check, replay, fixes } = phases;
        for (phase, time) in
            [("start", start), ("check", check), ("baseline", replay), ("fixes", fixes)]
        {
            self.add_phase(&format!("{server} {phase}"), time);
        }
    }

    pub(super) fn add_phase(&mut self, name: &str, time: Duration) {
        match self.phases.iter_mut().find(|(known, _)| known == name) {
            Some((_, total)) => *total += milliseconds(time),
            None => self.phases.push((name.into(), milliseconds(time))),
        }
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

impl Engine {
    pub(super) fn note_timing(&mut self, mut timing: HookTiming, total: Duration) {
        timing.total_ms = milliseconds(total);
        let unexplained = timing.total_ms - timing.phases.iter().map(|(_, time)| time).sum::<f64>();
        if unexplained > timing.total_ms / 2.0 {
            let busy = self.projects.values().filter(|project| project.running.is_some());
            timing.phases.extend(
                busy.map(|project| (format!("{} unfinished", project.spec.name), unexplained)),
            );
        }
        timing.phases.retain(|(_, time)| *time >= 0.1);
        timing.phases.sort_by(|a, b| b.1.total_cmp(&a.1));
        log::debug!("{} took {:.1} ms: {:.1?}", timing.event, timing.total_ms, timing.phases);
        self.timings.push_front(timing);
        self.timings.truncate(REMEMBERED_HOOKS);
    }

    pub(super) fn status(&self) -> Status {
        let servers: Vec<_> = self.projects.values().map(server_status).collect();
        let mut slow_hooks: Vec<_> = self.timings.iter().cloned().collect();
        slow_hooks.sort_by(|a, b| b.total_ms.total_cmp(&a.total_ms));
        slow_hooks.truncate(SHOWN_HOOKS);
        let (files, folders) = self.tree.size();
        Status {
            running: true,
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            workspace: self.workspace.root.clone(),
            socket: self.workspace.socket(),
            log: logging::file(&self.workspace, &self.config.broker),
            uptime_seconds: self.started.elapsed().as_secs(),
            memory_bytes: platform::resident_bytes(),
            muted: self.workspace.mute_file().exists(),
            files,
            folders,
            watching: self.tree.is_watching(),
            ready: self.tree.is_ready(),
            pending: servers.iter().map(|server| server.pending).sum(),
            sessions: self
                .agents
                .iter()
                .filter(|(_, agent)| !agent.ended && agent.context.agent.is_none())
                .count(),
            servers,
            slow_hooks,
            problems: self.loader.problems().iter().chain(self.tree.gap()).cloned().collect(),
        }
    }
}

fn server_status(project: &super::projects::Project) -> ServerStatus {
    let (launch, health) = (project.checker.launch(), project.checker.health());
    let state = match () {
        () if health.busy => "busy",
        () if health.fault.is_some() => "failed",
        () if health.pid.is_some() || (project.reads_disk() && project.pace.has_answered) => {
            "ready"
        }
        () => "stopped",
    };
    ServerStatus {
        name: launch.spec.name.clone(),
        root: launch.root.clone(),
        program: launch.program.clone(),
        toolchain: launch.toolchain.clone(),
        state: state.into(),
        pid: health.pid,
        starts: health.starts,
        pending: project.ledger.dues.values().filter(|due| due.rank < Rank::Idle).count(),
        fault: health.fault,
    }
}
