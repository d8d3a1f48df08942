//! The few kinds of tool call, which every harness spells in its own way. Old text is given only
//! when the payload settles it; a guess would make a wrong baseline.

use std::path::Path;

use lsphook_model::event::{Call, Doubt, EventKind, OldText, Read, Replacement, Shell, Write};
use lsphook_model::path::AbsPath;

use crate::patch::{self, Change, FilePatch};
use crate::shell::{self, Dialect, Script};

/// Enough of a command's output to tell two files of one name apart.
const DOUBT_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Before,
    After,
    Failed,
}

impl Phase {
    /// A call that has not succeeded has shown no file, and its arguments prove nothing about the
    /// old text. If it cannot write either, it is of no interest.
    pub fn event(self, mut call: Call) -> Option<EventKind> {
        if self != Self::After {
            call.reads.clear();
            for write in &mut call.writes {
                write.old_text = OldText::Unknown;
            }
        }
        if call.reads.is_empty() && call.writes.is_empty() && call.shell.is_none() {
            return None;
        }
        Some(match self {
            Self::Before => EventKind::Before(call),
            Self::After => EventKind::After(call),
            Self::Failed => EventKind::After(Call { failed: true, ..call }),
        })
    }
}

pub(crate) fn read<'a>(cwd: &AbsPath, paths: impl IntoIterator<Item = &'a str>) -> Call {
    let reads = paths.into_iter().map(|path| Read { path: cwd.join(path), doubt: None });
    Call { reads: reads.collect(), ..Call::default() }
}

/// Without a path, the tool may have written anywhere.
pub(crate) fn write(cwd: &AbsPath, path: Option<&str>, old_text: OldText) -> Call {
    let Some(path) = path else { return opaque() };
    let write = Write { path: cwd.join(path), moved_from: None, old_text };
    Call { writes: vec![write], ..Call::default() }
}

/// A tool that may write and does not say where, such as an MCP server's.
pub(crate) fn opaque() -> Call {
    Call { shell: Some(Shell::default()), ..Call::default() }
}

/// The old text after one `old` was replaced by `new`.
pub(crate) fn replaced(old: Option<&str>, new: Option<&str>) -> OldText {
    match (old, new) {
        // An empty `new` cannot be found again, and an empty `old` stands for a new file.
        (Some(old), Some(new)) if !old.is_empty() && !new.is_empty() => {
            let [old, new] = [old, new].map(|text| text.replace("\r\n", "\n"));
            OldText::Undo(vec![Replacement { line: None, old, new }])
        }
        _ => OldText::Unknown,
    }
}

pub(crate) fn undone(replacements: Option<Vec<Replacement>>) -> OldText {
    replacements.filter(|all| !all.is_empty()).map_or(OldText::Unknown, OldText::Undo)
}

pub(crate) fn patch(cwd: &AbsPath, envelope: Option<&str>) -> Call {
    let writes = patched(cwd, envelope.and_then(patch::parse).unwrap_or_default());
    if writes.is_empty() { opaque() } else { Call { writes, ..Call::default() } }
}

fn patched(cwd: &AbsPath, files: Vec<FilePatch>) -> Vec<Write> {
    let mut writes: Vec<Write> = Vec::new();
    for FilePatch { path, change } in files {
        let path = cwd.join(path);
        let write = match change {
            // `Add File` also overwrites, so it does not prove that the file is new.
            Change::Add | Change::Delete => {
                Write { path, moved_from: None, old_text: OldText::Unknown }
            }
            Change::Update { move_to, hunks } => {
                moved(path, move_to.map(|to| cwd.join(to)), undone(patch::replacements(&hunks)))
            }
        };
        match writes.iter_mut().find(|earlier| earlier.path == write.path) {
            Some(earlier) => {
                earlier.old_text = OldText::Unknown;
                earlier.moved_from = earlier.moved_from.take().or(write.moved_from);
            }
            None => writes.push(write),
        }
    }
    writes
}

pub(crate) fn moved(from: AbsPath, to: Option<AbsPath>, old_text: OldText) -> Write {
    match to.filter(|to| *to != from) {
        Some(path) => Write { path, moved_from: Some(from), old_text },
        None => Write { path: from, moved_from: None, old_text },
    }
}

/// What the folder in a payload has to do with the command.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    StartedIn(&'a AbsPath),
    EndedIn(&'a AbsPath),
    /// The command may have started somewhere else.
    Perhaps(&'a AbsPath),
}

pub(crate) struct Command<'a> {
    pub dialect: Dialect,
    pub text: Option<&'a str>,
    pub place: Place<'a>,
    pub output: Option<&'a str>,
    /// The harness itself leaves it running.
    pub background: bool,
}

pub(crate) fn shell(command: &Command<'_>) -> Call {
    let text = command.text.unwrap_or_default();
    let output = command.output.unwrap_or_default();
    let script = shell::parse_as(command.dialect, text);
    let locate = |folder: &Path| locate(command.place, &script, folder);

    let mut reads: Vec<Read> = Vec::new();
    for file in script.reads.iter().filter(|_| !command.background) {
        let (folder, sure) = locate(&file.folder);
        let path = folder.join(&file.path);
        let doubt = (!sure && Path::new(&file.path).is_relative()).then(|| Doubt {
            spelled: file.folder.join(&file.path).to_string_lossy().into_owned(),
            output: output[..output.floor_char_boundary(DOUBT_BYTES)].into(),
        });
        if reads.iter().all(|read| read.path != path) {
            reads.push(Read { path, doubt });
        }
    }

    // The rest of the script may have changed these files too, so the hunks are no baseline.
    let writes = script
        .patches
        .iter()
        .flat_map(|patch| patched(&locate(&patch.folder).0, patch.files.clone()))
        .map(|write| Write { old_text: OldText::Unknown, ..write })
        .collect();
    let background = command.background || script.background;
    Call {
        reads,
        writes,
        shell: Some(Shell { command: text.into(), background }),
        ..Call::default()
    }
}

/// Where the script was when its `cd` commands had added up to `folder`, and whether that is sure.
fn locate(place: Place<'_>, script: &Script, folder: &Path) -> (AbsPath, bool) {
    let (start, sure) = match (place, &script.last_folder) {
        (Place::StartedIn(start), _) => (start.clone(), true),
        (Place::Perhaps(start), _) | (Place::EndedIn(start), None) => (start.clone(), false),
        (Place::EndedIn(end), Some(last)) if last.is_relative() && end.ends_with(last) => {
            let start = end.ancestors().nth(last.components().count());
            (start.unwrap_or_else(|| end.clone()), true)
        }
        (Place::EndedIn(end), Some(last)) if folder.is_relative() && last.starts_with("..") => {
            // A `cd` upwards cannot be retraced.
            return (end.join(folder.strip_prefix(last).unwrap_or(folder)), false);
        }
        // The harness took the `cd` back, as it does for a subagent.
        (Place::EndedIn(end), Some(_)) => (end.clone(), false),
    };
    (start.join(folder), sure || folder.is_absolute())
}
