//! A rename that is whole or says where it is not. The server's edit comes first; each mention that
//! it leaves out and that proves to be the symbol is then renamed from there.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use lsphook_model::text::Encoding;
use serde_json::json;

use super::audit::{Audit, audit};
use super::client::{Feature, feature};
use super::context::QueryContext;
use super::edit::{Draft, Edit};
use super::family::{self, Direction};
use super::leftover::{Reason, for_review};
use super::place::Placed;
use super::references::possible_uses;
use super::resolve::{Intent, introduce_all, resolve};
use super::symbol::{Resolution, Symbol};
use super::{Change, Refused, Reply, Subject, collision};
use super::{finish, hidden};
use lsphook_checkers::checker::Checker;
use lsphook_languages::Language;
use lsphook_languages::syntax::{Kind, Spot};
use lsphook_lsp::{Operation, Refusal, operations};

const RENAME: Feature = feature("textDocument/rename", "/renameProvider", "renaming");
/// The most mentions that are asked about one by one.
const MOST_AUDITED: usize = 5_000;

pub async fn plan(context: &QueryContext<'_>, subject: &Subject, new: &str) -> Result<Reply> {
    let mut symbol = resolve(context, subject, Intent::Change).await?;
    let old = &symbol.name.clone();
    ensure!(symbol.at.dialect().is_name(new), "`{new}` is not a valid name");
    ensure!(new != old, "`{old}` has that name already");
    refuse_keyword(&symbol.at, new)?;
    if let Some(home) = symbol.named_declaration().filter(|home| context.is_library(home.file())) {
        bail!(Refused::at(home.place(), format!("`{old}` belongs to a library")));
    }
    collision::among_siblings(context, &symbol, new).await?;

    introduce_all(context, &symbol.checker, old).await?;
    let mut relatives = family::of(context, &symbol, Direction::All).await?;
    let foreign: Vec<_> =
        relatives.extract_if(.., |spot| context.is_library(spot.file())).collect();
    for at in relatives.iter().cloned() {
        collision::among_siblings(context, &Symbol { at, ..symbol.clone() }, new).await?;
    }
    let has_relatives = !relatives.is_empty();
    symbol.declare(relatives);
    hidden::add_twins(context, &mut symbol).await?;
    let mut draft = Draft::new(context);
    if !is_text_macro(&symbol) {
        match ask(context, &symbol.checker, &symbol.at, &symbol, new).await {
            // The server objects to parting this one from its family, all of which is renamed below.
            Err(error) if has_relatives && error.is::<Refusal>() => {}
            answer => {
                let (operations, encoding) = answer?;
                draft.take(operations, encoding)?;
                refuse_empty(&draft, &symbol)?;
            }
        }
    }
    let mut leftovers = add_left_out_mentions(context, &mut draft, &symbol, new).await?;
    leftovers.extend(foreign.into_iter().map(|spot| (spot, Reason::Overrides)));
    let assertions = family::assertions(context, &symbol).await?;
    leftovers.extend(assertions.into_iter().map(|spot| (spot, Reason::LookedUp)));
    for (file, _) in draft.edits() {
        refuse_keyword(&context.source(file)?.spot(0), new)?;
    }
    collision::among_uses(context, &draft, &symbol, new).await?;
    draft.verify()?;
    let notes = finish::format_changes(context, &mut draft, None).await?;
    let leftovers = for_review(leftovers);
    Ok(Reply::Change(Change { leftovers, notes, ..Change::of(old.clone(), draft.finish()?) }))
}

/// A server renames no macro of a preprocessor, but it tells which mentions are the macro.
fn is_text_macro(symbol: &Symbol) -> bool {
    symbol.at.dialect().is_preprocessed && symbol.at.defines(Kind::Macro)
}

/// Renames the mentions that prove to be the symbol, and gives those that remain in doubt.
async fn add_left_out_mentions(
    context: &QueryContext<'_>,
    draft: &mut Draft<'_>,
    symbol: &Symbol,
    new: &str,
) -> Result<Vec<(Spot, Reason)>> {
    let is_left = |draft: &Draft, spot: &Spot| !draft.touches(spot.file(), spot.offset);
    let edited = edited_spots(context, draft)?;
    let mut rest = possible_uses(context, symbol, edited.iter()).await?;
    rest.retain(|mention| is_left(draft, mention));
    let Audit { missed, mut leftovers } = audit(context, symbol, rest, MOST_AUDITED).await?;
    for resolution in &missed {
        // Neither a module nor another file's alias can be renamed mention by mention.
        if is_text_macro(symbol) {
            substitute(draft, &resolution.mention, &symbol.name, new)?;
        } else if symbol.named_declaration().is_some() && is_left(draft, &resolution.mention) {
            follow(context, draft, resolution, symbol, new).await?;
        }
        leftovers.push((resolution.mention.clone(), Reason::UNVERIFIED));
    }
    for checker in other_builds(context, symbol).await? {
        repeat_in(context, draft, &checker, symbol, new).await?;
    }
    for (mention, reason) in &leftovers {
        let is_use = match *reason {
            Reason::UNVERIFIED => {
                mention.source.is_same_language(&symbol.at.source)
                    && mention.source.syntax.is_use_by_name(mention, &symbol.declarations)
            }
            Reason::LookedUp => symbol.at.is_top_level() && exports_renamed_name(draft, mention),
            _ => false,
        };
        if is_use && is_left(draft, mention) {
            substitute(draft, mention, &symbol.name, new)?;
        }
    }
    leftovers.retain(|(spot, _)| is_left(draft, spot));
    for hidden in hidden::uses(context, symbol, &mut leftovers).await? {
        // Nothing has looked there for a collision, or for a field that shares its word with a variable.
        let rivals = hidden.expansion.iter().flat_map(|expansion| expansion.mentions(new));
        let may_collide = rivals.into_iter().any(|(rival, _)| {
            rival.is_code() && !rival.is_accessed() && rival.qualifier().is_none()
        });
        if (may_collide && !hidden.code.is_accessed()) || hidden.code.is_marked("shorthand") {
            leftovers.push((hidden.written, Reason::UNVERIFIED));
        } else if is_left(draft, &hidden.written) {
            substitute(draft, &hidden.written, &symbol.name, new)?;
        }
    }
    Ok(leftovers)
}

/// A string in a module's list of exports means whatever that module binds to the name.
fn exports_renamed_name(draft: &Draft<'_>, entry: &Spot) -> bool {
    let mut bindings = entry.source.mentions(entry.word());
    bindings.retain(|spot| spot.is_code() && !spot.is_accessed());
    entry.is_marked("export_list")
        && !entry.is_accessed()
        && !bindings.is_empty()
        && bindings.iter().all(|spot| draft.touches(spot.file(), spot.offset))
}

fn edited_spots(context: &QueryContext<'_>, draft: &Draft<'_>) -> Result<Vec<Spot>> {
    let mut spots = Vec::new();
    for (file, edits) in draft.edits() {
        let source = context.source(file)?;
        spots.extend(edits.iter().map(|edit| source.spot(edit.range.start)));
    }
    Ok(spots)
}

/// The servers that build the symbol's project in another way, and have files with its name.
async fn other_builds(context: &QueryContext<'_>, symbol: &Symbol) -> Result<Vec<Arc<Checker>>> {
    if Language::of_file(symbol.at.file()).build_of.is_none() {
        return Ok(Vec::new());
    }
    let mut mentions = context.mentions(&symbol.name).await?;
    mentions
        .retain(|mention| mention.source.is_same_language(&symbol.at.source) && mention.is_code());
    let own = symbol.checker.launch();
    let is_other_build = |checker: &Arc<Checker>| {
        let other = checker.launch();
        other.identity != own.identity && other.spec.name == own.spec.name && other.root == own.root
    };
    let served = context.by_server(mentions, Spot::file).await?.served;
    Ok(served.into_iter().map(|(checker, _)| checker).filter(is_other_build).collect())
}

/// In another build, a renamed place may lead to another definition, or have more implementations.
async fn repeat_in(
    context: &QueryContext<'_>,
    draft: &mut Draft<'_>,
    checker: &Arc<Checker>,
    symbol: &Symbol,
    new: &str,
) -> Result<()> {
    let mut repeated = Draft::new(context);
    for spot in edited_spots(context, draft)? {
        if !spot.is_code() || repeated.touches(spot.file(), spot.offset) {
            continue;
        }
        match ask(context, checker, &spot.word_start(), symbol, new).await {
            Ok((operations, encoding)) => {
                repeated.take(operations.clone(), encoding)?;
                draft.take(operations, encoding)?;
            }
            // That build leaves the file out, or wants the rename to start at an interface.
            Err(error) if error.is::<Refusal>() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn refuse_empty(draft: &Draft<'_>, symbol: &Symbol) -> Result<()> {
    if !draft.clone().finish()?.steps.is_empty() {
        return Ok(());
    }
    let hint = match symbol.named_declaration() {
        Some(_) => "",
        None if symbol.declarations.is_empty() => {
            "; it does not know the symbol, as in code that is switched off for this platform"
        }
        None => "; a module is renamed with `lsphook move`",
    };
    let server = symbol.checker.launch().spec.name.clone();
    let old = &symbol.name;
    bail!(Refused::at(
        symbol.at.place(),
        format!("{server} has no edit that renames `{old}`{hint}")
    ))
}

fn refuse_keyword(spot: &Spot, new: &str) -> Result<()> {
    ensure!(!spot.source.dialect.is_keyword(new), "`{new}` is a keyword");
    Ok(())
}

async fn ask(
    context: &QueryContext<'_>,
    checker: &Arc<Checker>,
    at: &Spot,
    symbol: &Symbol,
    new: &str,
) -> Result<(Vec<Operation>, Encoding)> {
    let mut client = context.client(checker).await?;
    client.require(RENAME)?;
    if client.is_index() {
        // Brings the index up to date with every file that it takes for a user.
        client.references(at, &symbol.name).await?;
    }
    let mut operations = operations(&client.ask_at(RENAME, at, json!({"newName": new})).await?)?;
    if symbol.named_declaration().is_some() {
        drop_aliases(&mut operations, symbol, new);
    }
    Ok((operations, client.encoding))
}

fn drop_aliases(operations: &mut [Operation], symbol: &Symbol, new: &str) {
    for operation in operations {
        let Operation::Edit(_, edits) = operation else { continue };
        for edit in edits.as_array_mut().into_iter().flatten() {
            let text = edit["newText"].as_str().unwrap_or_default();
            if symbol.at.source.syntax.is_needless_alias(text, &symbol.name, new) {
                edit["newText"] = new.into();
            }
        }
    }
}

/// Renames from a mention that the first edit left out. An edit that contradicts the draft is
/// dropped, and where the server has none, the mention alone is replaced.
async fn follow<'a>(
    context: &QueryContext<'_>,
    draft: &mut Draft<'a>,
    Resolution { mention, checker, .. }: &Resolution,
    symbol: &Symbol,
    new: &str,
) -> Result<()> {
    let mut tried = draft.clone();
    match ask(context, checker, mention, symbol, new).await {
        Ok((mut operations, encoding)) => {
            operations.retain(|operation| matches!(operation, Operation::Edit(..)));
            if tried.take(operations, encoding).is_err() {
                return Ok(());
            }
        }
        Err(error) if error.is::<Refusal>() => {}
        Err(error) => return Err(error),
    }
    if tried.touches(mention.file(), mention.offset)
        || substitute(&mut tried, mention, &symbol.name, new).is_ok()
    {
        *draft = tried;
    }
    Ok(())
}

fn substitute(draft: &mut Draft<'_>, mention: &Spot, old: &str, new: &str) -> Result<()> {
    let range = mention.offset..mention.offset + old.len();
    draft.edit(mention.file(), vec![Edit { range, text: new.to_owned() }])
}
