//! The whole hook for a made-up harness, which runs it around each edit and at the end of a turn,
//! and shows the model what it prints. `lsphook` must be on PATH.
//!
//!     echo '{"session": "1", "after": "src/app.py"}' | cargo run -p lsphook-core --example new_harness

use lsphook_core::event::{Call, ContextId, Event, EventKind, OldText, Stop, Write};
use lsphook_core::{AbsPath, Project};
use serde::Deserialize;

#[derive(Deserialize)]
struct Payload {
    session: String,
    /// The file that is about to be written.
    before: Option<String>,
    /// The file that has been written. With neither, the turn is ending.
    after: Option<String>,
}

fn main() -> anyhow::Result<()> {
    let payload: Payload = serde_json::from_reader(std::io::stdin())?;
    let folder = AbsPath::current_dir()?;
    let writing = |file: String| {
        let write = Write { path: folder.join(file), moved_from: None, old_text: OldText::Unknown };
        Call { writes: vec![write], ..Call::default() }
    };
    let kind = match (payload.before, payload.after) {
        (Some(file), _) => EventKind::Before(writing(file)),
        (_, Some(file)) => EventKind::After(writing(file)),
        _ => EventKind::Stop(Stop::default()),
    };
    let context = ContextId { session: payload.session, agent: None };
    let project = Project::connect(&*folder, which::which("lsphook")?)?;
    let report = project.report(Event { context, folder: folder.clone(), cwd: folder, kind })?;
    print!("{}", report.text);
    Ok(())
}
