//! Finishes a change, so that the project's lint and format checks pass without another call.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use lsphook_checkers::routing::{Launch, Route};
use lsphook_languages::syntax::{Source, without_orphaned_imports};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;
use tokio::task::JoinSet;

use super::context::QueryContext;
use super::edit::{Draft, Revision};
use super::format::run_formatter;
use super::import_order;

/// After this long, no formatter is started for another file.
const FORMATTING_TIME: Duration = Duration::from_secs(20);

/// Removes the imports whose last use the change has taken away.
pub async fn drop_orphaned_imports(
    context: &QueryContext<'_>,
    draft: &mut Draft<'_>,
) -> Result<()> {
    let revisions = draft.revisions()?;
    for Revision { old, new } in &revisions {
        // Each name that was asked about, and whether another file needs it. One import's going can
        // orphan another, so this repeats until no new name comes up.
        let mut is_needed = BTreeMap::new();
        loop {
            let unknown = RefCell::new(BTreeSet::new());
            let tidied = without_orphaned_imports(old, new, &|name| match is_needed.get(name) {
                Some(known) => *known,
                None => {
                    unknown.borrow_mut().insert(name.to_owned());
                    true
                }
            })?;
            let unknown = unknown.into_inner();
            if unknown.is_empty() {
                if tidied.text != new.text {
                    draft.rewrite(&tidied)?;
                    if let Some(expansion) = tidied.syntax.expansion(&tidied) {
                        let changes = tidied.syntax.import_in_examples(new, &expansion);
                        draft.rewrite_examples(&expansion, changes)?;
                    }
                }
                break;
            }
            for name in unknown {
                let answer = is_taken_through(context, &revisions, old, &name).await?;
                is_needed.insert(name, answer);
            }
        }
    }
    Ok(())
}

/// Whether another file, once changed, may get the name from this file's import of it.
async fn is_taken_through(
    context: &QueryContext<'_>,
    revisions: &[Revision],
    importer: &Source,
    name: &str,
) -> Result<bool> {
    let mut mentions = context.mentions(name).await?;
    mentions
        .retain(|mention| revisions.iter().all(|revision| revision.old.file != *mention.file()));
    for revision in revisions.iter().filter(|revision| revision.old.file != importer.file) {
        mentions.extend(revision.new.mentions(name));
    }
    mentions.retain(|mention| mention.source.is_same_language(importer));
    Ok(mentions.iter().any(|mention| importer.syntax.takes_through(mention, &importer.file)))
}

/// Sorts the changed imports and formats the changed files, as the project does. Gives notes on what
/// it could not do. `target` is where a move leads.
pub async fn format_changes(
    context: &QueryContext<'_>,
    draft: &mut Draft<'_>,
    target: Option<&AbsPath>,
) -> Result<Vec<String>> {
    import_order::sort(context, draft, target).await?;
    let since = Instant::now();
    let at_once = std::thread::available_parallelism().map_or(2, usize::from);
    let mut running = JoinSet::new();
    let mut results = Vec::new();
    let mut skipped = 0;
    for revision in draft.revisions()? {
        let Some(Route::Ready(launch)) =
            context.access.formatter(revision.old.file.clone()).await?
        else {
            continue;
        };
        if running.len() >= at_once {
            results.extend(running.join_next().await.transpose()?);
        }
        if since.elapsed() > FORMATTING_TIME {
            skipped += 1;
        } else {
            running.spawn(formatted(launch, revision));
        }
    }
    results.extend(running.join_all().await);
    context.spent("format", since);

    let mut notes = Vec::new();
    for result in results {
        match result {
            Ok(Some(source)) => draft.rewrite(&source)?,
            Ok(None) => {}
            Err(error) => notes = vec![format!("the change is not formatted: {error:#}")],
        }
    }
    if skipped > 0 {
        notes.push(format!(
            "there was no time to format {}; run `lsphook format --apply`",
            counted(skipped, "file")
        ));
    }
    Ok(notes)
}

/// `None` if the formatter has nothing to change, or if the project did not keep the file formatted.
async fn formatted(
    launch: Arc<Launch>,
    Revision { old, new }: Revision,
) -> Result<Option<Arc<Source>>> {
    let is_same = |one: &Source, other: &Source| one.text.lines().eq(other.text.lines());
    let formatted = run_formatter(&launch, &new).await?;
    if is_same(&new, &formatted) {
        return Ok(None);
    }
    if !old.as_str().is_empty() && !is_same(&old, &*run_formatter(&launch, &old).await?) {
        return Ok(None);
    }
    Ok(Some(formatted))
}
