//! `lsphook status`.

use anyhow::Result;
use lsphook_broker::status::Status;
use lsphook_broker::wire::{Command, Response};
use lsphook_model::plain::{counted, plain};
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform::family_bytes;
use serde_json::{Value, json};

use super::Globals;
use super::link::{ask_if_running, unexpected};
use super::output::{self, BAD, DOUBTFUL, GOOD, STRONG};

pub fn run(workspace: &Workspace, wait: bool, globals: &Globals) -> Result<()> {
    let root = &workspace.root;
    match ask_if_running(workspace, &Command::Status { wait }, globals.timeout)? {
        Some(Response::Status(status)) if globals.json => output::json(&as_json(&status)),
        Some(Response::Status(status)) => print(&status),
        Some(other) => return Err(unexpected(&other)),
        None if globals.json => output::json(&json!({
            "running": false,
            "workspace": root,
            "socket": workspace.socket(),
            "muted": workspace.mute_file().exists(),
        })),
        None => output::line(format!("The broker for {root} is not running. Any hook starts it.")),
    }
    Ok(())
}

fn as_json(status: &Status) -> Value {
    let (mut json, mut servers, mut checks) = (json!(status), Vec::new(), Vec::new());
    for server in &status.servers {
        let mut entry = json!(server);
        entry["name"] = server.check_name().unwrap_or(&server.name).into();
        entry["memory_bytes"] = json!(server.pid.and_then(family_bytes));
        if server.check_name().is_some() { &mut checks } else { &mut servers }.push(entry);
    }
    (json["servers"], json["checks"]) = (servers.into(), checks.into());
    json
}

fn print(status: &Status) {
    let memory =
        status.memory_bytes.map(|bytes| format!(", {} MB", bytes / 1_000_000)).unwrap_or_default();
    let muted = if status.muted { format!(", {DOUBTFUL}muted{DOUBTFUL:#}") } else { String::new() };
    output::line(format_args!("{STRONG}{}{STRONG:#}", plain(&status.workspace.to_string())));
    output::line(format_args!(
        "  broker   running as pid {}, version {}, for {} s{memory}{muted}",
        status.pid, status.version, status.uptime_seconds
    ));
    let manner = match (status.ready, status.watching) {
        (false, _) => "still being read",
        (true, true) => "watched",
        (true, false) => "walked at each hook",
    };
    output::line(format_args!(
        "  files    {} in {}, {manner}; {} to check",
        status.files,
        counted(status.folders, "folder"),
        status.pending
    ));
    output::line(format_args!(
        "  sessions {}\n  socket   {}\n  log      {}",
        status.sessions, status.socket, status.log
    ));
    for server in &status.servers {
        let style = if server.fault.is_some() { BAD } else { GOOD };
        let root = plain(&server.root.relative_to(&status.workspace).to_string_lossy());
        let details = [
            server.pid.map(|pid| format!("pid {pid}")),
            server.pid.and_then(family_bytes).map(|bytes| format!("{} MB", bytes / 1_000_000)),
            server.toolchain.clone(),
            server.fault.clone(),
        ];
        let details: String =
            details.into_iter().flatten().map(|detail| format!(", {}", plain(&detail))).collect();
        output::line(format_args!(
            "  {:8} {} in {root}: {style}{}{style:#}{details}",
            server.check_name().map_or("server", |_| "check"),
            plain(server.check_name().unwrap_or(&server.name)),
            server.state
        ));
    }
    for hook in &status.slow_hooks {
        let phases: Vec<_> =
            hook.phases.iter().map(|(phase, time)| format!("{} {time:.1}", plain(phase))).collect();
        output::line(format_args!(
            "  hook     {:.1} ms {}: {}",
            hook.total_ms,
            hook.event,
            phases.join(", ")
        ));
    }
    for problem in &status.problems {
        output::line(format_args!("  {DOUBTFUL}problem{DOUBTFUL:#}  {}", plain(problem)))
    }
}
