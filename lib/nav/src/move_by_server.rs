//! Has a server move a symbol, in a language for which lsphook has no move of its own.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use lsphook_languages::syntax::{Definition, Edit, ImportItem, SymbolMove, sources_of};

use super::context::QueryContext;
use super::edit::Draft;
use super::symbol::Symbol;

pub async fn ask_server(
    context: &QueryContext<'_>,
    draft: &mut Draft<'_>,
    symbol: &Symbol,
    work: &SymbolMove<'_>,
) -> Result<()> {
    let from = work.from;
    let mut client = context.client(&symbol.checker).await?;
    let Some(requests) = client.project_requests(from) else {
        bail!("{} cannot move a symbol; `insert` and `delete` can do it in steps", client.name());
    };
    // The server takes all that lies between two positions.
    for pair in work.definitions.windows(2) {
        let between = pair[0].extent.end..from.with_comments(pair[1].extent.start);
        ensure!(
            from.slice(&between).trim().is_empty(),
            "the declarations of `{}` do not stand together",
            symbol.name
        );
    }
    // A file that is not open may have changed since the server read it.
    let mut edited = sources_of(work.uses);
    edited.push(from.clone());
    edited.extend(context.source(&work.to.file).ok());
    client.present(&edited).await?;
    let start = client.at(&from.spot(work.definitions[0].extent.start));
    let end = client.at(&from.spot(work.definitions[work.definitions.len() - 1].extent.end));
    let request =
        requests.move_statements(&from.file, &start["position"], &end["position"], &work.to.file);
    draft.take(client.ask_for_edits(requests, request).await?, client.encoding)?;
    draft.verify()?;
    restore_moved_text(draft, work)?;
    draft.refuse_syntax_errors()
}

/// The server prints what it moves in a style of its own. The text is put back as it was written.
fn restore_moved_text(draft: &mut Draft<'_>, work: &SymbolMove<'_>) -> Result<()> {
    let revisions = draft.revisions()?;
    let Some(revision) = revisions.iter().find(|revision| revision.new.file == work.to.file) else {
        return Ok(());
    };
    let to = &revision.new;
    let is_moved = |definition: &&Definition| {
        to.slice(&definition.name) == work.name() && to.facts().is_top_level(definition.name.start)
    };
    let printed = Vec::from_iter(to.facts().definitions.iter().filter(is_moved));
    if printed.len() != work.definitions.len() {
        return Ok(());
    }
    let mut edits = Vec::new();
    for (written, printed) in work.definitions.iter().zip(&printed) {
        // What stands before the name may have gained an `export`.
        let text = without_own_namespace(work, written.name.start..written.extent.end);
        edits.push(Edit::replace(printed.name.start..printed.extent.end, text));
    }
    let start = to.with_comments(printed[0].extent.start);
    if start > 0 && !to.text.line(to.line_of(start) - 1).trim().is_empty() {
        edits.push(Edit::insert(start, "\n"));
    }
    draft.rewrite(&*to.edited(&edits)?)
}

/// Moved code with `name` for `space.name`, where `space` stands for the file that it moves to.
/// A name that the code also has by itself may mean something else there, so it keeps its prefix.
fn without_own_namespace(work: &SymbolMove<'_>, range: Range<usize>) -> String {
    let from = work.from;
    let mut prefixes = Vec::new();
    for (offset, file) in from.syntax.loaded_files(from, &|path| path.is_file()) {
        let Some(import) = from.facts().import_around(offset) else { continue };
        let is_space = |item: &&ImportItem| from.slice(&item.range).starts_with('*');
        let space = import.items.iter().find(is_space).and_then(|item| from.binding(item));
        let Some(space) = space.filter(|_| file == work.to.file) else { continue };
        for spot in from.mentions_in(space, range.clone()) {
            let end = spot.offset + space.len();
            if spot.is_code() && !spot.is_accessed() && from.as_str()[end..].starts_with('.') {
                let namesakes = from.mentions_in(from.spot(end + 1).word(), range.clone());
                if namesakes.iter().all(|other| !other.is_code() || other.is_accessed()) {
                    prefixes.push(spot.offset..end + 1);
                }
            }
        }
    }
    prefixes.sort_by_key(|prefix| prefix.start);
    let mut text = from.slice(&range).to_owned();
    for prefix in prefixes.into_iter().rev() {
        text.replace_range(prefix.start - range.start..prefix.end - range.start, "");
    }
    text
}
