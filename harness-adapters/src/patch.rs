//! The `*** Begin Patch` envelope of `apply_patch`. Any text is safe to parse, and the parser is at
//! least as lenient as the programs that apply it, so that no written file goes unnamed.

use lsphook_model::event::Replacement;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePatch {
    /// As spelled: absolute, or relative to where the patch is applied.
    pub path: String,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Add,
    Delete,
    Update { move_to: Option<String>, hunks: Vec<Hunk> },
}

/// Whole lines, context included, each ending in `\n`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hunk {
    /// The text after `@@`: a line somewhere above the hunk.
    pub anchor: Option<String>,
    pub old: String,
    pub new: String,
}

/// The files of the first envelope in `text`, or `None` if it has none. What surrounds the
/// envelope, such as a here-document's delimiters, is skipped.
pub fn parse(text: &str) -> Option<Vec<FilePatch>> {
    let mut lines = text.lines();
    lines.find(|line| line.trim() == "*** Begin Patch")?;
    let mut files: Vec<FilePatch> = Vec::new();
    for line in lines {
        // Within an update, a line that starts with a space is context, whatever it says.
        let updating =
            matches!(files.last(), Some(FilePatch { change: Change::Update { .. }, .. }));
        let marker = if updating { line.trim_end() } else { line.trim() };
        if marker == "*** End Patch" {
            break;
        }
        if let Some(file) = header(marker) {
            files.push(file);
        } else if let Some(FilePatch { change: Change::Update { move_to, hunks }, .. }) =
            files.last_mut()
        {
            match marker.strip_prefix("*** Move to:") {
                Some(path) => *move_to = Some(path.trim().into()),
                None => extend(hunks, line),
            }
        }
    }
    Some(files)
}

fn header(line: &str) -> Option<FilePatch> {
    let (verb, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
    let change = match verb {
        "Add" => Change::Add,
        "Delete" => Change::Delete,
        "Update" => Change::Update { move_to: None, hunks: Vec::new() },
        _ => return None,
    };
    let path = path.trim();
    (!path.is_empty()).then(|| FilePatch { path: path.into(), change })
}

fn extend(hunks: &mut Vec<Hunk>, line: &str) {
    if let Some(anchor) = line.strip_prefix("@@") {
        let anchor = Some(anchor.trim()).filter(|anchor| !anchor.is_empty());
        return hunks.push(Hunk { anchor: anchor.map(Into::into), ..Hunk::default() });
    }
    let (in_old, in_new, content) = match line.split_at_checked(1) {
        Some(("-", content)) => (true, false, content),
        Some(("+", content)) => (false, true, content),
        Some((" ", content)) => (true, true, content),
        None if line.is_empty() && !hunks.is_empty() => (true, true, ""),
        _ => return,
    };
    let mut hunk = hunks.pop().unwrap_or_default();
    for (wanted, side) in [(in_old, &mut hunk.old), (in_new, &mut hunk.new)] {
        if wanted {
            side.extend([content, "\n"]);
        }
    }
    hunks.push(hunk);
}

/// What takes these hunks back. `None` if one only deletes, since it leaves nothing to find.
pub fn replacements(hunks: &[Hunk]) -> Option<Vec<Replacement>> {
    let mut replacements = Vec::new();
    let mut push = |old: &String, new: &String| {
        replacements.push(Replacement { line: None, old: old.clone(), new: new.clone() });
    };
    for Hunk { anchor, old, new } in hunks {
        // An anchor changes nothing, but moves the search past earlier copies of the hunk's text.
        if let Some(anchor) = anchor.as_ref().filter(|anchor| !new.contains(*anchor)) {
            push(anchor, anchor);
        }
        match (old.is_empty(), new.is_empty()) {
            (true, true) => {}
            (false, true) => return None,
            (_, false) => push(old, new),
        }
    }
    Some(replacements)
}
