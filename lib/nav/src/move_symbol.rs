//! Moves one top-level symbol to another file, with the imports that this calls for.

use anyhow::{Result, bail, ensure};
use lsphook_languages::syntax::{
    Definition, Edit, Hazard, Kind, Source, Spot, SymbolMove, sources_of,
};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_workspace::files::text::{self, FileEncoding};

use super::collision::binds_at_top_level;
use super::context::QueryContext;
use super::edit::{Draft, GUESSED};
use super::extent::{main_definition, parsed_definition};
use super::leftover::{for_review, from_hazards};
use super::move_by_server::ask_server;
use super::place::Placed;
use super::references::{self, References};
use super::resolve::{Intent, resolve};
use super::symbol::Symbol;
use super::{Change, Refused, Reply, Subject, cycles, finish, hazards};

pub async fn plan(context: &QueryContext<'_>, subject: &Subject, file: &AbsPath) -> Result<Reply> {
    let mut symbol = resolve(context, subject, Intent::Change).await?;
    let from = main_definition(context, &symbol, subject.is_placed()).await?.0.source;
    let name = symbol.name.clone();
    let shown = context.shown(file);
    let mut draft = Draft::new(context);
    let mut to = Source::new(file.clone(), Text::default());
    if file.exists() {
        to = context.source(file)?;
    } else {
        draft.create(file);
    }
    ensure!(from.file != *file, "`{name}` is in {shown} already");
    ensure!(from.is_same_language(&to), "{shown} is a file of another language");
    let definitions = movable_definitions(&symbol, &from)?;
    let References { found: mut uses, hidden, mut leftovers } =
        references::find(context, &mut symbol).await?;
    let covers = |offset| definitions.iter().any(|definition| definition.extent.contains(&offset));
    uses.retain(|spot| *spot.file() != from.file || !covers(spot.offset));
    // Those in doc tests and notebooks are rewritten after the code.
    uses.retain(|spot| hidden.iter().all(|hidden| hidden.written != *spot));
    let work = SymbolMove { from: &from, to: &to, definitions: &definitions, uses: &uses };
    if let Some(rival) =
        to.mentions(&name).iter().find(|spot| binds_at_top_level(spot) && !uses.contains(spot))
        && to.dialect.imports_shadow
    {
        bail!(Refused::at(rival.place(), format!("`{name}` means something else in {shown}")));
    }
    let (_, encoding) = text::decode(&text::read_bytes(&from.file)?)?;
    ensure!(
        encoding != FileEncoding::Legacy || work.text().is_ascii(),
        "{}: {GUESSED}",
        context.shown(&from.file)
    );

    let mut found = hazards::of_leaving(context, &work).await?;
    match from.syntax.move_symbol(&work) {
        Some(texts) => {
            let texts = texts?;
            for source in &texts.sources {
                draft.rewrite(source)?;
            }
            found.extend(texts.hazards);
        }
        None => ask_server(context, &mut draft, &symbol, &work).await?,
    }
    update_paths(&mut draft, &work)?;
    update_reexports(context, &mut draft, &work).await?;
    found.extend(update_examples(context, &mut draft, &work).await?);
    finish::drop_orphaned_imports(context, &mut draft).await?;
    let mut notes = cycles::open(context, &mut draft, &work)?;
    notes.extend(finish::format_changes(context, &mut draft, Some(file)).await?);
    let revisions = draft.revisions()?;
    found.extend(cycles::hazards(context, &revisions));
    found.extend(cycles::overtaken_imports(context, &revisions, &to).await?);
    // The symbol keeps its name, so only a mention through the old module can break.
    let module = from.syntax.module_name(&from.file);
    leftovers.retain(|(spot, reason)| {
        let may_name_module = if spot.is_accessed() {
            spot.follows(std::slice::from_ref(&module))
        } else {
            spot.source.as_str().contains(&module)
        };
        reason.may_break()
            && *spot.file() != from.file
            && may_name_module
            && from.dialect.imports_shadow
    });
    leftovers.extend(from_hazards(found));
    Ok(Reply::Change(Change {
        leftovers: for_review(leftovers),
        notes,
        ..Change::of(name, draft.finish()?)
    }))
}

/// Its definitions in the file, such as a function's overloads. Each must be a whole top-level statement.
fn movable_definitions(symbol: &Symbol, from: &Source) -> Result<Vec<Definition>> {
    let name = &symbol.name;
    let mut definitions = Vec::new();
    for spot in symbol.declarations.iter().filter(|spot| *spot.file() == from.file) {
        let Some(definition) = parsed_definition(spot) else { continue };
        let start = definition.extent.start;
        let is_outermost = spot.is_top_level() && from.line_start(from.line_of(start)) == start;
        let is_alone =
            definition.kind != Kind::Binding && definition.extent == definition.statement;
        ensure!(
            is_outermost && is_alone,
            "`{name}` is part of another declaration, and cannot move alone"
        );
        definitions.push(definition.clone());
    }
    ensure!(
        !definitions.is_empty(),
        "`{name}` has no definition that lsphook can read, so it cannot move a symbol here"
    );
    definitions.sort_by_key(|definition| definition.name.start);
    Ok(definitions)
}

async fn update_reexports(
    context: &QueryContext<'_>,
    draft: &mut Draft<'_>,
    work: &SymbolMove<'_>,
) -> Result<()> {
    let from = work.from;
    let revisions = draft.revisions()?;
    for old in sources_of(&context.mentions(&from.syntax.module_name(&from.file)).await?) {
        if !old.is_same_language(from) || old.file == from.file || old.file == work.to.file {
            continue;
        }
        let revision = revisions.iter().find(|revision| revision.old.file == old.file);
        let source = revision.map_or(&old, |revision| &revision.new);
        let edits = source.syntax.reexport_edits(work, source);
        if !edits.is_empty() {
            draft.rewrite(&*source.edited(&edits)?)?;
        }
    }
    Ok(())
}

/// Has doc tests and notebooks follow the symbol. Gives the places that cannot.
async fn update_examples(
    context: &QueryContext<'_>,
    draft: &mut Draft<'_>,
    work: &SymbolMove<'_>,
) -> Result<Vec<(Spot, Hazard)>> {
    let revisions = draft.revisions()?;
    let mut sources = context.containing(&[work.name()]).await?;
    sources.retain(|source| revisions.iter().all(|revision| revision.new.file != source.file));
    sources.extend(revisions.into_iter().map(|revision| revision.new));
    let mut hazards = Vec::new();
    for source in sources {
        if let Some(expansion) = source.syntax.expansion(&source)
            && expansion.expanded.is_same_language(work.from)
        {
            let changes = source.syntax.move_in_examples(work, &expansion);
            hazards.extend(draft.rewrite_examples(&expansion, changes)?);
        }
    }
    Ok(hazards)
}

/// Rewrites the relative paths in the moved code, where it now stands.
fn update_paths(draft: &mut Draft<'_>, work: &SymbolMove<'_>) -> Result<()> {
    let folder = work.to.file.join("..");
    let paths: Vec<_> = work
        .definitions
        .iter()
        .flat_map(|moved| work.from.paths_from(&moved.extent, &folder))
        .collect();
    if paths.is_empty() {
        return Ok(());
    }
    for revision in
        draft.revisions()?.into_iter().filter(|revision| revision.new.file == work.to.file)
    {
        let source = revision.new;
        let facts = source.facts();
        let mut edits = Vec::new();
        for range in facts.marked("path") {
            let outermost = facts.definitions_around(range.start).into_iter().next();
            let is_moved =
                outermost.is_some_and(|definition| source.slice(&definition.name) == work.name());
            if let Some((_, new)) =
                paths.iter().find(|(old, _)| is_moved && old == source.slice(range))
            {
                edits.push(Edit::replace(range.clone(), new));
            }
        }
        draft.rewrite(&*source.edited(&edits)?)?;
    }
    Ok(())
}
