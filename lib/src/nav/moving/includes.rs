//! C and C++: rewrites the `#include` lines that lead to the moved file, and its own.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::{Move, relative};
use crate::languages::impact::is_header;
use crate::nav::edit::Edit;
use crate::nav::language::Family;
use crate::nav::source::Source;

pub async fn update(work: &mut Move<'_>) -> Result<()> {
    let (old, new) = (work.old, work.new);
    let name = old.file_name().unwrap_or_default();
    let survey = work.inquiry.survey().await?;
    let namesakes: Vec<_> =
        survey.sources.iter().filter(|it| it.file_name() == Some(name)).collect();
    let mut sources = work.inquiry.containing(&name.to_string_lossy()).await?;
    sources.retain(|source| source.language.family == Family::C && source.file != *old);
    for source in sources {
        let (Some(folder), mut edits) = (source.file.parent(), Vec::new()) else { continue };
        for range in included(&source) {
            let spelled = Path::new(&source.as_str()[range.clone()]);
            let beside = folder.join(spelled).canonical();
            let path = if beside == *old {
                relative(&folder, new)
            } else if beside.exists() || !old.ends_with(spelled) {
                continue;
            } else {
                // It is found through an include folder, which is what comes before its spelling.
                let root = old.ancestors().nth(spelled.iter().count());
                let is_quoted = source.as_str()[range.end..].starts_with('"');
                let is_sure = namesakes.iter().all(|it| *it == old || !it.ends_with(spelled));
                match root.and_then(|root| Some(new.strip_prefix(root).ok()?.to_owned())) {
                    Some(path) if is_sure => path,
                    None if is_sure && is_quoted => relative(&folder, new),
                    _ => {
                        work.doubtful.push(source.spot(range.start));
                        continue;
                    }
                }
            };
            edits.push(Edit { range, text: path.display().to_string() });
        }
        work.draft.edit(&source.file, edits)?;
    }
    let (Some(from), Some(to)) = (old.parent(), new.parent()) else { return Ok(()) };
    let source = work.inquiry.source(old)?;
    let follow = |range: Range<usize>| {
        let target = from.join(&source.as_str()[range.clone()]);
        let text = relative(&to, &target).display().to_string();
        (from != to && target.exists()).then_some(Edit { range, text })
    };
    work.draft.edit(old, included(&source).filter_map(follow).collect())?;
    if !is_header(old) {
        work.inquiry.gap("build files that list this source file are not updated".to_owned());
    }
    Ok(())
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
