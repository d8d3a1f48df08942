//! Whether a hook could reach the broker. One that was started only for this is stopped again.

use std::time::{Duration, Instant};

use anyhow::Result;
use lsphook_broker::client::{self, Unreachable};
use lsphook_broker::status::Status;
use lsphook_broker::wire::{Command, Response};
use lsphook_model::plain::counted;
use serde_json::json;

use super::Patient;
use super::chart::{Entry, Remark};
use crate::cli::link::{ask_broker, unexpected};

/// Far more than a hook would wait.
const PATIENCE: Duration = Duration::from_secs(20);

pub fn examine(patient: &Patient) -> Entry {
    if patient.globals.no_broker {
        return Entry { facts: json!({"state": "skipped"}), ..Entry::default() };
    }
    let (answer, was_running) = match ask(patient, false) {
        Err(error) if error.downcast_ref() == Some(&Unreachable::NotRunning) => {
            (ask(patient, true), false)
        }
        answer => (answer, true),
    };
    let (state, pid, mut entry) = match answer {
        // A session may have found it meanwhile.
        Ok(status) if was_running || status.sessions > 0 => {
            ("running", Some(status.pid), running(&status, patient))
        }
        Ok(_) => {
            let _ = client::stop(&patient.workspace);
            ("starts", None, Entry::new("broker", "not running, but starts and answers"))
        }
        Err(error) => ("unreachable", None, unreachable(&error, patient)),
    };
    entry.facts = json!({"state": state, "pid": pid, "socket": patient.workspace.socket()});
    entry
}

fn running(status: &Status, patient: &Patient) -> Entry {
    let sessions = counted(status.sessions, "session");
    let mut entry = Entry::new("broker", format!("running as pid {}, for {sessions}", status.pid));
    // The configuration's problems have an entry of their own.
    for gap in status.problems.iter().filter(|problem| !patient.loader.problems().contains(problem))
    {
        let remedy = "start the agent in a smaller folder, or move what is not the project's";
        entry.remarks.push(Remark::problem("too_wide", gap, remedy));
    }
    // It runs servers with the agent's environment, which may not be this shell's.
    for server in &status.servers {
        let Some(fault) = &server.fault else { continue };
        let cause = format!("its {} in {} last failed: {fault}", server.name, server.root);
        let remedy = "`lsphook logs` has more; once that is mended, run `lsphook restart`";
        entry.remarks.push(Remark::problem("server_failed", cause, remedy));
    }
    entry
}

fn unreachable(error: &anyhow::Error, Patient { workspace, .. }: &Patient) -> Entry {
    let cause = format!("{error:#}");
    // A broker that the sandbox keeps from listening can only say so in words.
    let is_denied = error.downcast_ref() == Some(&Unreachable::Denied)
        || (cause.contains("cannot listen") && cause.contains("not permitted"));
    let remark = if is_denied {
        let remedy = format!(
            "run `lsphook doctor` outside the agent's sandbox, where hooks run; if they run inside \
             it, allow the socket {}",
            workspace.socket()
        );
        Remark::problem("socket_denied", cause, remedy)
    } else if error.downcast_ref() == Some(&Unreachable::NoStart) {
        let remedy = format!(
            "remove {}, or name a folder that you can write to as `runtime_dir` under [broker]",
            workspace.dir
        );
        Remark::problem("broker", cause, remedy)
    } else {
        Remark::from_message("broker", &cause, "run `lsphook restart`; `lsphook logs` may say more")
    };
    Entry { remarks: vec![remark], ..Entry::new("broker", "cannot be reached") }
}

fn ask(Patient { workspace, deadline, .. }: &Patient, start: bool) -> Result<Box<Status>> {
    let budget = deadline.saturating_duration_since(Instant::now()).min(PATIENCE);
    match ask_broker(workspace, &Command::Status { wait: false }, budget, start)? {
        Response::Status(status) => Ok(status),
        other => Err(unexpected(&other)),
    }
}
