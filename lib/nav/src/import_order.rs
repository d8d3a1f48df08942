//! Has the project's linter sort the imports that a change has touched.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use lsphook_checkers::routing::Purpose;
use lsphook_languages::Language;
use lsphook_languages::syntax::{Edit, Import, Source, whole_lines};
use lsphook_model::path::AbsPath;

use super::context::QueryContext;
use super::edit::{Draft, Revision};

const SORT: &str = "source.organizeImports";

/// A linter sorts a file's imports if they have changed, and if it had nothing to sort before.
pub async fn sort(
    context: &QueryContext<'_>,
    draft: &mut Draft<'_>,
    target: Option<&AbsPath>,
) -> Result<()> {
    let new_module = target
        .filter(|path| !path.exists())
        .map(|path| Language::of_file(path).syntax.module_name(path));
    let mut revisions = draft.revisions()?;
    revisions
        .retain(|Revision { old, new }| old.file == new.file && statements(old) != statements(new));
    let files = revisions.iter().map(|revision| revision.new.file.clone()).collect();
    for (checker, files) in context.access.route(files, Purpose::Navigation).await?.groups {
        if !checker.launch().spec.single_file {
            continue;
        }
        let Ok(mut client) = context.client(&checker).await else { continue };
        for Revision { old, new } in
            revisions.iter().filter(|revision| files.contains(&revision.new.file))
        {
            if let Ok(sorted) = client.improve(new.clone(), SORT).await
                && sorted.text != new.text
                && client
                    .improve(old.clone(), SORT)
                    .await
                    .is_ok_and(|before| before.text == old.text)
            {
                draft.rewrite(&*corrected(new, sorted, new_module.as_deref())?)?;
            }
            client.stop_pretending();
        }
    }
    Ok(())
}

/// A linter looks on the disk to tell the project's modules from a library's, so it may put the
/// import of a new module in another group. Such an import is sorted within its own group instead.
fn corrected(
    unsorted: &Arc<Source>,
    sorted: Arc<Source>,
    new_module: Option<&str>,
) -> Result<Arc<Source>> {
    let is_new = |statement: &&str| {
        let mut words = statement.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.any(|word| Some(word) == new_module)
    };
    let mut new_imports = statements(unsorted);
    new_imports.retain(is_new);
    let keeps_group = |statement: &&str| {
        modules_beside(unsorted, statement) == modules_beside(&sorted, statement)
    };
    if new_imports.iter().all(keeps_group) {
        return Ok(sorted);
    }
    let mut source = unsorted.clone();
    for statement in new_imports {
        source = in_alphabetical_place(&source, statement)?;
    }
    Ok(source)
}

fn in_alphabetical_place(source: &Arc<Source>, statement: &str) -> Result<Arc<Source>> {
    let order =
        |import: &Import| (import.module.is_some(), module_of(source, import).to_lowercase());
    let group = group_of(source, statement);
    let Some(own) = group.iter().find(|import| source.slice(&import.statement) == statement) else {
        return Ok(source.clone());
    };
    let lines = |import: &Import| whole_lines(source, import.statement.clone());
    let place = match group.iter().find(|other| order(other) > order(own)) {
        Some(next) => lines(next).start,
        None => lines(&group[group.len() - 1]).end,
    };
    let own = lines(own);
    if (own.start..=own.end).contains(&place) {
        return Ok(source.clone());
    }
    source.edited(&[Edit::insert(place, source.slice(&own)), Edit::delete(own)])
}

/// The imports that no blank line parts from the one that starts as this statement does.
fn group_of<'a>(source: &'a Source, statement: &str) -> &'a [Import] {
    let is_next = |one: &Import, next: &Import| {
        let lines = source.line_of(one.statement.end)..source.line_of(next.statement.start);
        lines.into_iter().all(|line| !source.text.line(line).trim().is_empty())
    };
    // A linter may wrap or reorder the names, which follow the first two words.
    let is_it = |import: &Import| {
        let own = source.slice(&import.statement);
        own.split_whitespace().take(2).eq(statement.split_whitespace().take(2))
    };
    let mut groups = source.facts().imports.chunk_by(is_next);
    groups.find(|group| group.iter().any(is_it)).unwrap_or_default()
}

fn modules_beside<'a>(source: &'a Source, statement: &str) -> BTreeSet<&'a str> {
    group_of(source, statement).iter().map(|import| module_of(source, import)).collect()
}

fn module_of<'a>(source: &'a Source, import: &Import) -> &'a str {
    let name = import.module.as_ref().or(import.items.first().map(|item| &item.name));
    source.slice(name.unwrap_or(&import.statement))
}

fn statements(source: &Source) -> Vec<&str> {
    source.facts().imports.iter().map(|import| source.slice(&import.statement)).collect()
}
