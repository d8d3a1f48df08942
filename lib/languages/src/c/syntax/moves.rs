//! Rewrites the `#include` lines that lead to a moved file, and its own.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::is_header;
use crate::syntax::{Changes, Edit, FileMove, Hazard, Source, relative};

pub fn update(work: &FileMove<'_>) -> Changes {
    let mut changes = Changes::default();
    for source in work.importers.iter().chain(&work.moved) {
        for range in included(source) {
            match respelled(work, source, &range) {
                Some(path) => changes.edit(source, Edit::replace(range, path.to_string_lossy())),
                None => changes.hazards.push((source.spot(range.start), Hazard::Unverified)),
            }
        }
    }
    if work.moved.iter().any(|source| !is_header(&source.file)) {
        changes.gaps.push("build files that list this source file are not updated".to_owned());
    }
    changes
}

/// The path in each `#include` line, without its quotes or brackets.
pub fn included(source: &Source) -> Vec<Range<usize>> {
    let mut paths = Vec::new();
    for directive in source.facts().marked("include") {
        let line = source.line_range(source.line_of(directive.end));
        let Some(rest) =
            source.as_str()[directive.end..line.end].trim_start().strip_prefix(['"', '<'])
        else {
            continue;
        };
        let start = line.end - rest.len();
        paths.extend(rest.find(['"', '>']).map(|length| start..start + length));
    }
    paths
}

/// How an included path must be written after the move. `None` if that is not sure.
fn respelled(work: &FileMove<'_>, source: &Source, range: &Range<usize>) -> Option<PathBuf> {
    let relocation = work.relocation;
    let written = Path::new(source.slice(range));
    let folder = source.file.join("..");
    let new_folder = relocation.of(&source.file).join("..");
    let beside = folder.join(written).canonical();
    if beside.exists() {
        if new_folder == folder && relocation.of(&beside) == beside {
            return Some(written.into());
        }
        return Some(relative(&new_folder, &relocation.of(&beside)));
    }
    let Some(old) = work.moved.iter().map(|moved| &moved.file).find(|file| file.ends_with(written))
    else {
        return Some(written.into());
    };
    // It is found through an include folder, which is what comes before the written path.
    let root = old.ancestors().nth(written.iter().count())?;
    let has_namesake = work.files.iter().any(|file| file != old && file.ends_with(written));
    if has_namesake || root.starts_with(&relocation.old) {
        return None;
    }
    let new = relocation.of(old);
    if let Ok(path) = new.strip_prefix(root) {
        return Some(path.to_owned());
    }
    let is_quoted = source.as_str()[range.end..].starts_with('"');
    is_quoted.then(|| relative(&new_folder, &new))
}
