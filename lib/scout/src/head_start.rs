//! Sets a server to work as soon as a tool has written the file that it announced. The harness takes
//! some milliseconds to start the next hook, and a fast server needs few more for its answer.
//!
//! No answer rests on this. The one that counts is that of the job which the engine starts later.

use std::sync::Arc;

use anyhow::Result;
use lsphook_languages::behaviour;
use lsphook_model::event::Call;
use lsphook_model::path::AbsPath;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::member::Member;
use super::pool::Pool;
use lsphook_checkers::checker::Checker;
use lsphook_workspace::files::tree::DiskEvent;
use lsphook_workspace::platform::WriteWatcher;

pub struct HeadStart(UnboundedSender<Announcement>);

struct Announcement {
    file: AbsPath,
    servers: Vec<Arc<Checker>>,
}

impl HeadStart {
    pub fn new() -> Self {
        let (sender, announcements) = unbounded_channel();
        tokio::spawn(await_writes(announcements));
        Self(sender)
    }

    /// Only a call that writes one file gets one, since half of a patch is not worth compiling.
    pub fn expect(&self, call: &Call, pool: &Pool) {
        let [write] = call.writes.as_slice() else { return };
        let would_gain = |member: &&Member| {
            behaviour(&member.launch.spec).works_ahead && member.touched.contains(&write.path)
        };
        let servers =
            Vec::from_iter(pool.enlisted().filter(would_gain).map(|member| member.checker.clone()));
        if !servers.is_empty() {
            let _ = self.0.send(Announcement { file: write.path.clone(), servers });
        }
    }
}

/// A later announcement replaces an earlier one, whose call may have been denied.
async fn await_writes(mut announcements: UnboundedReceiver<Announcement>) -> Option<()> {
    let mut awaited = announcements.recv().await?;
    let watcher = WriteWatcher::new()?;
    loop {
        awaited = tokio::select! {
            next = announcements.recv() => next?,
            Ok(()) = watcher.written(awaited.file.clone()) => {
                for server in awaited.servers {
                    tokio::spawn(begin_if_idle(server, awaited.file.clone()));
                }
                announcements.recv().await?
            }
        };
    }
}

async fn begin_if_idle(server: Arc<Checker>, file: AbsPath) -> Result<()> {
    let health = server.health();
    if health.pid.is_none() || health.busy {
        return Ok(());
    }
    server.tell(file.clone(), DiskEvent::Changed, false);
    server.lease().await?.server()?.begin_check(&file)
}
