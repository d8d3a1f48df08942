//! For a write that no snapshot preceded, as when its own hook started the broker: the payload may
//! say what the file held.

use lsphook_model::event::{Call, OldText, Replacement, Write};
use lsphook_model::version::Version;

use super::Files;

/// `was_announced` is set if the agent's harness has a hook before each tool.
pub fn backdate(files: &mut Files, call: &Call, was_announced: bool) {
    for write in call.writes.iter().filter(|_| !call.failed) {
        if !files.keeps(&write.path) || !was_missed(files, write, was_announced) {
            continue;
        }
        let old = match &write.old_text {
            OldText::Whole(text) => Some(text.clone()),
            OldText::Undo(replacements) => {
                files.string(&write.path).and_then(|text| undo(&text, replacements))
            }
            OldText::Unknown | OldText::Absent => None,
        };
        match &write.moved_from {
            Some(from) => {
                files.backdate(from, old.as_deref(), true);
                files.backdate(&write.path, None, false);
            }
            None => files.backdate(&write.path, old.as_deref(), write.old_text != OldText::Absent),
        }
    }
}

/// Whether the tree first saw the file after this write.
fn was_missed(files: &Files, write: &Write, was_announced: bool) -> bool {
    match (files.old_version(&write.path), files.get(&write.path)) {
        (Some(old), _) => old == Version::Unknown,
        _ if was_announced => false,
        (None, Some(entry)) => entry.pristine,
        (None, None) => !files.has_seen_go(&write.path),
    }
}

/// The text before these replacements, with `\n` for line ends. `None` unless that is certain.
fn undo(text: &str, replacements: &[Replacement]) -> Option<String> {
    let text = text.replace("\r\n", "\n");
    let (mut old, mut done) = (String::new(), 0);
    for Replacement { line, old: was, new } in replacements {
        let rest = &text[done..];
        let at = match line {
            Some(line) => {
                let above = text.split_inclusive('\n').take(line.saturating_sub(1) as usize);
                above.map(str::len).sum::<usize>().checked_sub(done)?
            }
            None => rest.find(new).filter(|at| !new.is_empty() && rest.rfind(new) == Some(*at))?,
        };
        // The last line may lack its line end.
        let found = [new, new.trim_end_matches('\n')]
            .into_iter()
            .find(|new| rest[at..].starts_with(new))?;
        old.extend([&rest[..at], was]);
        done += at + found.len();
    }
    Some(old + &text[done..])
}
