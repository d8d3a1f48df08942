//! C and C++: rewrites the `#include` lines that lead to the moved file, and its own.

use std::ops::Range;
use std::path::Path;
use std::path::PathBuf;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::{Move, relative};
use crate::edit::Edit;
use crate::language::Family;
use crate::source::Source;
use lsphook_languages::c::is_header;

pub async fn update(work: &mut Move<'_, '_>) -> Result<()> {
    let moved = work.sources(Family::C)?;
    let names: Vec<_> =
        moved.iter().filter_map(|it| Some(it.file.file_name()?.to_str()?.to_owned())).collect();
    let names_one = move |bytes: &[u8]| {
        names.iter().any(|name| memchr::memmem::find(bytes, name.as_bytes()).is_some())
    };
    let mut sources = work.inquiry.search(names_one).await?;
    sources
        .retain(|source| source.language.family == Family::C && !work.files.contains(&source.file));
    let all = work.inquiry.survey().await?;
    for source in sources.iter().chain(&moved) {
        let mut edits = Vec::new();
        for range in included(source) {
            match respelled(work, source, range.clone(), &all.sources) {
                Some(path) => edits.push(Edit { range, text: path.display().to_string() }),
                None => work.doubtful.push(source.spot(range.start)),
            }
        }
        work.draft.edit(&source.file, edits)?;
    }
    if moved.iter().any(|source| !is_header(&source.file)) {
        work.inquiry.gap("build files that list this source file are not updated".to_owned());
    }
    Ok(())
}

/// How an included path must be spelled after the move. `None` if that is not sure.
fn respelled(
    work: &Move<'_, '_>,
    source: &Source,
    range: Range<usize>,
    all: &[AbsPath],
) -> Option<PathBuf> {
    let (spelled, folder) = (Path::new(&source.as_str()[range.clone()]), source.file.join(".."));
    let (beside, new_folder) =
        (folder.join(spelled).canonical(), work.relocated(&source.file).join(".."));
    if beside.exists() {
        let stays = new_folder == folder && work.relocated(&beside) == beside;
        return Some(if stays {
            spelled.into()
        } else {
            relative(&new_folder, &work.relocated(&beside))
        });
    }
    let Some(old) = work.files.iter().find(|it| it.ends_with(spelled)) else {
        return Some(spelled.into());
    };
    // It is found through an include folder, which is what comes before its spelling.
    let (root, new) = (old.ancestors().nth(spelled.iter().count())?, work.relocated(old));
    let is_sure =
        all.iter().all(|it| it == old || !it.ends_with(spelled)) && !root.starts_with(work.old);
    let is_quoted = source.as_str()[range.end..].starts_with('"');
    let path = new.strip_prefix(root).ok().map(Path::to_owned);
    path.or_else(|| is_quoted.then(|| relative(&new_folder, &new))).filter(|_| is_sure)
}

/// The path in each `#include` line.
fn included(source: &Source) -> impl Iterator<Item = Range<usize>> {
    (1..=source.text.line_count()).filter_map(|number| {
        let directive = source.text.line(number).trim_start().strip_prefix('#')?.trim_start();
        let rest = directive.strip_prefix("include")?.trim_start().strip_prefix(['"', '<'])?;
        let start = source.line_range(number).end - rest.len();
        Some(start..start + rest.find(['"', '>'])?)
    })
}
