//! What a hook says when no broker has answered it, since silence would pass for clean.

use std::collections::BTreeSet;
use std::io;

use lsphook_broker::client::Unreachable;
use lsphook_broker::configuration;
use lsphook_engine::report::Notice;
use lsphook_model::event::{Call, Event, EventKind, Report};
use lsphook_workspace::files::workspace::Workspace;

pub fn excuse(workspace: &Workspace, event: &Event, error: &anyhow::Error) -> Report {
    if workspace.mute_file().exists() || !workspace.root.is_dir() {
        return Report::default();
    }
    let config = configuration::last_in_force(workspace);
    let folder = event.folder.canonical();
    let notice = Notice::Unchecked(format!("{error:#}"));
    let line = |files| format!("lsphook: {}", notice.line(&files, &folder));
    let of_all = line([workspace.root.clone()].into());
    let to_agent = |text| Report { text, ..Report::default() };
    // With no broker to remember it, a lasting fault would be named after every command.
    match (&event.kind, is_lasting(error)) {
        (EventKind::After(Call { writes, failed: false, .. }), _) if !writes.is_empty() => {
            let written = writes.iter().map(|write| write.path.clone());
            let sources = BTreeSet::from_iter(written.filter(|file| config.is_source(file)));
            if sources.is_empty() { Report::default() } else { to_agent(line(sources)) }
        }
        (EventKind::After(Call { shell: Some(_), .. }) | EventKind::BatchEnd, false)
        | (EventKind::Start(_), true) => to_agent(of_all),
        (EventKind::Stop(_), _) if !config.policy.stop_check => Report::default(),
        (EventKind::Stop(stop), false) if !stop.repeated => {
            to_agent(format!("{of_all} Run `lsphook check` before you finish."))
        }
        (EventKind::Stop(_), _) => Report { summary: of_all, ..Report::default() },
        _ => Report::default(),
    }
}

/// Whether the next hook will fail too. A broker that was slow, or that died, may well answer it.
fn is_lasting(error: &anyhow::Error) -> bool {
    let is_slow = error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::TimedOut);
    matches!(error.downcast_ref(), Some(Unreachable::Denied | Unreachable::NoStart)) && !is_slow
}
