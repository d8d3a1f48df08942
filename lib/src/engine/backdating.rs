//! For a write that no snapshot preceded, as when its own hook started the broker: the payload may
//! say what the file held.

use lsphook_model::event::{Call, OldText, Replacement, Write};

use super::Engine;
use crate::files::tree::Version;
use crate::ledger::AgentId;

impl Engine {
    pub(super) fn backdate(&mut self, id: AgentId, call: &Call) {
        let announced = self.agents.get(id).is_some_and(|agent| agent.announces);
        for write in call.writes.iter().filter(|_| !call.failed) {
            if !self.tree.follows(&write.path) || !self.was_missed(write, announced) {
                continue;
            }
            let old = match &write.old_text {
                OldText::Whole(text) => Some(text.clone()),
                OldText::Undo(replacements) => {
                    self.tree.string(&write.path).and_then(|text| undo(&text, replacements))
                }
                OldText::Unknown | OldText::Absent => None,
            };
            let dependents =
                self.tree.imports.dependents(std::slice::from_ref(&write.path), usize::MAX);
            for project in
                self.projects.values_mut().filter(|project| project.spec.handles(&write.path))
            {
                // Whatever it has seen so far had the change in it already.
                project.cancel();
                project.ledger.doubt(&write.path, &dependents);
            }
            match &write.moved_from {
                Some(from) => {
                    self.tree.backdate(from, old.as_deref(), true);
                    self.tree.backdate(&write.path, None, false);
                }
                None => self.tree.backdate(
                    &write.path,
                    old.as_deref(),
                    write.old_text != OldText::Absent,
                ),
            }
        }
    }

    /// Whether the tree first saw the file after this write.
    fn was_missed(&self, write: &Write, announced: bool) -> bool {
        let mut seen = self.history.since(0).flat_map(|change| &change.files);
        match (self.tree.old_version(&write.path), self.tree.get(&write.path)) {
            (Some(old), _) => old == Version::Unknown,
            _ if announced => false,
            (None, Some(entry)) => entry.pristine,
            (None, None) => !seen.any(|change| change.path == write.path),
        }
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
