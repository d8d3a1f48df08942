//! A rename that is whole or says where it is not. The server's edit comes first; each mention that
//! it leaves out and that proves to be the symbol is then renamed from there.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use lsphook_model::text::Encoding;
use serde_json::json;

use super::audit::{
    Audit, BY_NAME, OVERRIDDEN, UNVERIFIED, audit, for_review, is_exported_name, is_top_level,
};
use super::edit::{Draft, Edit};
use super::family::{self, Kin};
use super::guide::{Feature, feature};
use super::inquiry::Inquiry;
use super::language::Family;
use super::references::possible_uses;
use super::resolve::{Intent, introduce_all, resolve};
use super::source::Spot;
use super::symbol::{Sighting, Symbol};
use super::{Change, Refused, Reply, Subject, collision};
use lsphook_checkers::checker::Checker;
use lsphook_checkers::lsp::{Operation, Refusal, operations};
use lsphook_languages::Language;

const RENAME: Feature = feature("textDocument/rename", "/renameProvider", "renaming");
/// The most mentions that are asked about one by one.
const MOST_AUDITED: usize = 5_000;

pub async fn plan(inquiry: &Inquiry<'_>, subject: &Subject, new: &str) -> Result<Reply> {
    let mut symbol = resolve(inquiry, subject, Intent::Change).await?;
    let (old, language) = (&symbol.name.clone(), symbol.at.source.language);
    ensure!(language.is_name(new), "`{new}` is not a valid name");
    ensure!(new != old, "`{old}` has that name already");
    refuse_keyword(&symbol.at, new)?;
    if let Some(home) = symbol.named_declaration().filter(|it| inquiry.is_library(it.file())) {
        bail!(Refused::at(home.place(), format!("`{old}` belongs to a library")));
    }
    collision::among_siblings(inquiry, &symbol, new).await?;

    introduce_all(inquiry, &symbol.checker, old).await?;
    let kin = family::of(inquiry, &symbol, Kin::All).await?.into_iter();
    let (foreign, kin): (Vec<_>, Vec<_>) = kin.partition(|it| inquiry.is_library(it.file()));
    for at in kin.iter().cloned() {
        collision::among_siblings(inquiry, &Symbol { at, ..symbol.clone() }, new).await?;
    }
    let has_kin = !kin.is_empty();
    symbol.declare(kin);
    let mut draft = Draft::new(inquiry);
    // clangd renames no macro, but it tells which mentions are the macro.
    let is_macro =
        symbol.at.family() == Family::C && symbol.at.before().trim_end().ends_with("define");
    if !is_macro {
        match ask(inquiry, &symbol.checker, &symbol.at, &symbol, new).await {
            // It objects to parting this one from its family, all of which is renamed below.
            Err(error) if has_kin && error.is::<Refusal>() => {}
            answer => {
                answer.and_then(|(operations, encoding)| draft.take(operations, encoding))?;
                refuse_empty(&draft, &symbol)?;
            }
        }
    }
    let edited = edited_spots(inquiry, &draft)?;

    let untouched = |draft: &Draft, spot: &Spot| !draft.touches(spot.file(), spot.offset);
    let mut rest = possible_uses(inquiry, &symbol, edited.iter()).await?;
    rest.retain(|mention| untouched(&draft, mention));
    let Audit { missed, mut leftovers } = audit(inquiry, &symbol, rest, MOST_AUDITED).await?;
    for sighting in &missed {
        // Neither a module nor another file's alias can be renamed mention by mention.
        if is_macro {
            substitute(&mut draft, &sighting.mention, old, new)?;
        } else if symbol.named_declaration().is_some() && untouched(&draft, &sighting.mention) {
            follow(inquiry, &mut draft, sighting, &symbol, new).await?;
        }
        leftovers.push((sighting.mention.clone(), UNVERIFIED));
    }
    for checker in other_builds(inquiry, &symbol).await? {
        repeat_in(inquiry, &mut draft, &checker, &symbol, new).await?;
    }
    for (mention, _) in leftovers.iter().filter(|(_, reason)| *reason == UNVERIFIED) {
        if untouched(&draft, mention) && is_preprocessed_use(mention, &symbol, is_macro) {
            substitute(&mut draft, mention, old, new)?;
        }
    }
    for (mention, _) in leftovers.iter().filter(|(_, reason)| *reason == BY_NAME) {
        let mut bindings = mention
            .source
            .mentions(old)
            .into_iter()
            .filter(|it| it.is_code() && !it.is_accessed())
            .peekable();
        let is_rebound = bindings.peek().is_some() && bindings.all(|it| !untouched(&draft, &it));
        let is_export = is_top_level(&symbol.at) && is_exported_name(mention);
        if is_rebound && is_export && untouched(&draft, mention) {
            substitute(&mut draft, mention, old, new)?;
        }
    }
    leftovers.retain(|(spot, _)| untouched(&draft, spot));
    leftovers.extend(foreign.into_iter().map(|spot| (spot, OVERRIDDEN)));
    for (file, _) in draft.edits() {
        refuse_keyword(&inquiry.source(file)?.spot(0), new)?;
    }
    collision::among_uses(inquiry, &draft, &symbol, new).await?;
    let (plan, leftovers) = (draft.finish()?, for_review(leftovers));
    Ok(Reply::Change(Change { name: old.clone(), plan, leftovers, notes: Vec::new() }))
}

fn edited_spots(inquiry: &Inquiry<'_>, draft: &Draft<'_>) -> Result<Vec<Spot>> {
    let mut spots = Vec::new();
    for (file, edits) in draft.edits() {
        let source = inquiry.source(file)?;
        spots.extend(edits.iter().map(|edit| source.spot(edit.range.start)));
    }
    Ok(spots)
}

/// The servers that build the symbol's project in another way, and have files with its name.
async fn other_builds(inquiry: &Inquiry<'_>, symbol: &Symbol) -> Result<Vec<Arc<Checker>>> {
    if Language::of_file(symbol.at.file()).build_of.is_none() {
        return Ok(Vec::new());
    }
    let mut mentions = inquiry.mentions(&symbol.name).await?;
    mentions.retain(|it| it.is_code() && it.family() == symbol.at.family());
    let own = symbol.checker.launch();
    let is_other_build = |checker: &Arc<Checker>| {
        let other = checker.launch();
        other.identity != own.identity && other.spec.name == own.spec.name && other.root == own.root
    };
    let served = inquiry.sort(mentions, Spot::file).await?.served;
    Ok(served.into_iter().map(|(checker, _)| checker).filter(is_other_build).collect())
}

/// In another build, a renamed place may lead to another definition, or have more implementations.
async fn repeat_in(
    inquiry: &Inquiry<'_>,
    draft: &mut Draft<'_>,
    checker: &Arc<Checker>,
    symbol: &Symbol,
    new: &str,
) -> Result<()> {
    let mut repeated = Draft::new(inquiry);
    for spot in edited_spots(inquiry, draft)? {
        if !spot.is_code() || repeated.touches(spot.file(), spot.offset) {
            continue;
        }
        match ask(inquiry, checker, &spot.word_start(), symbol, new).await {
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

/// clangd ties nothing to a name in a macro's body, or in a header that cannot stand alone. But
/// only a macro can have a macro's name, and C has one function of a name.
fn is_preprocessed_use(mention: &Spot, symbol: &Symbol, is_macro: bool) -> bool {
    let ends_in = |spot: &Spot, endings: &[&str]| {
        spot.file().extension().is_some_and(|own| endings.iter().any(|it| own == *it))
    };
    let is_visible = |declaration: &Spot| {
        declaration.file() == mention.file()
            || !lsphook_languages::c::C.syntax.is_unit(declaration.file())
    };
    let is_called = |spot: &Spot| {
        spot.after().trim_start_matches(symbol.name.as_str()).trim_start().starts_with('(')
    };
    let is_c_function =
        symbol.declarations.iter().all(|it| ends_in(it, &["c", "h"]) && is_called(it))
            && symbol.declarations.iter().any(|it| ends_in(it, &["c"]));
    let is_defined_here = mention.before().trim_end().ends_with("define");
    let is_use = match is_macro {
        true => !is_defined_here,
        // A macro of a function's name takes its place, as when it adds a library's prefix.
        false => is_c_function && (is_defined_here || is_called(mention)) && !mention.is_accessed(),
    };
    mention.family() == Family::C && is_use && symbol.declarations.iter().any(is_visible)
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
    let (server, old) = (symbol.checker.launch().spec.name.clone(), &symbol.name);
    bail!(Refused::at(
        symbol.at.place(),
        format!("{server} has no edit that renames `{old}`{hint}")
    ))
}

fn refuse_keyword(spot: &Spot, new: &str) -> Result<()> {
    ensure!(!spot.source.language.is_keyword(new), "`{new}` is a keyword");
    Ok(())
}

async fn ask(
    inquiry: &Inquiry<'_>,
    checker: &Arc<Checker>,
    at: &Spot,
    symbol: &Symbol,
    new: &str,
) -> Result<(Vec<Operation>, Encoding)> {
    let mut guide = inquiry.guide(checker).await?;
    guide.require(RENAME)?;
    if guide.is_index() {
        // Brings the index up to date with every file that it takes for a user.
        guide.references(at, &symbol.name).await?;
    }
    let mut operations = operations(&guide.ask_at(RENAME, at, json!({"newName": new})).await?)?;
    if at.family() == Family::Script && symbol.named_declaration().is_some() {
        drop_aliases(&mut operations, &symbol.name, new);
    }
    Ok((operations, guide.encoding))
}

/// TypeScript stops a rename at each import or export with an alias. We go on through them.
fn drop_aliases(operations: &mut [Operation], old: &str, new: &str) {
    let aliases = [format!("{new} as {old}"), format!("{old} as {new}")];
    for operation in operations {
        let Operation::Edit(_, edits) = operation else { continue };
        for edit in edits.as_array_mut().into_iter().flatten() {
            if aliases.iter().any(|alias| edit["newText"] == **alias) {
                edit["newText"] = new.into();
            }
        }
    }
}

/// Renames from a mention that the first edit left out. An edit that contradicts the draft is
/// dropped, and where the server has none, the mention alone is replaced.
async fn follow<'a>(
    inquiry: &Inquiry<'_>,
    draft: &mut Draft<'a>,
    Sighting { mention, checker, .. }: &Sighting,
    symbol: &Symbol,
    new: &str,
) -> Result<()> {
    let mut tried = draft.clone();
    match ask(inquiry, checker, mention, symbol, new).await {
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
