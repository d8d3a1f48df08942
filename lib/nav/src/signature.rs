//! Adds, removes and reorders a function's parameters, in all its declarations and calls.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use lsphook_languages::syntax::{
    Call, Edit, Expansion, Hazard, Kind, Signature, SignatureChange, Source, Spot, effects,
    may_be_variable,
};

use super::constructors::{self, function_of, is_constructor, owner_of};
use super::context::QueryContext;
use super::edit::Draft;
use super::family::{self, Direction};
use super::leftover::{Reason, for_review};
use super::place::Placed;
use super::references::{self, References, alias_of};
use super::resolve::{Intent, introduce_all, resolve};
use super::symbol::Symbol;
use super::{Change, Parameters, Refused, Reply, Subject, finish, hidden};

struct Rewriter<'a> {
    context: &'a QueryContext<'a>,
    change: SignatureChange,
    signatures: Vec<Signature>,
    calls: Vec<Call>,
    leftovers: Vec<(Spot, Reason)>,
}

struct FileEdits {
    edits: Vec<Edit>,
    hazards: Vec<(Spot, Hazard)>,
}

pub async fn plan<'a>(
    context: &'a QueryContext<'a>,
    subject: &Subject,
    parameters: &Parameters,
) -> Result<Reply> {
    let named = resolve(context, subject, Intent::Change).await?;
    let name = named.name.clone();
    ensure!(
        named.at.source.syntax.call_rules().is_some(),
        "{}: lsphook cannot change signatures in this language",
        context.shown(named.at.file())
    );
    ensure!(
        named.declarations.iter().all(|spot| !context.is_library(spot.file())),
        Refused::at(named.at.place(), format!("`{name}` belongs to a library"))
    );
    let mut symbol = function_of(named, subject.is_placed())?;
    let Parameters { added, values, removed, order } = parameters;
    let change = SignatureChange::new(main_signature(&symbol)?, added, values, removed, order)?;
    let mut rewriter = Rewriter {
        context,
        change,
        signatures: Vec::new(),
        calls: Vec::new(),
        leftovers: Vec::new(),
    };

    let references = rewriter.find_uses(&mut symbol).await?;
    let hidden_spots: Vec<_> =
        references.hidden.iter().map(|hidden| hidden.written.clone()).collect();
    let uses = symbol
        .declarations
        .iter()
        .chain(&references.found)
        .filter(|spot| !hidden_spots.contains(spot));
    for spot in BTreeSet::from_iter(uses) {
        rewriter.classify(spot, spot);
    }
    for hidden in
        references.hidden.iter().filter(|hidden| !symbol.declarations.contains(&hidden.written))
    {
        rewriter.classify(&hidden.code, &hidden.written);
    }
    rewriter.leftovers.extend(
        references
            .leftovers
            .into_iter()
            .filter(|(spot, reason)| reason.may_break() && !spot.is_marked("export_list")),
    );
    rewriter.find_explicit_receivers(&symbol).await?;

    let mut draft = Draft::new(context);
    let expansions: Vec<_> =
        references.hidden.into_iter().filter_map(|hidden| hidden.expansion).collect();
    rewriter.edit(&mut draft, &expansions)?;
    draft.verify()?;
    draft.refuse_syntax_errors()?;
    finish::drop_orphaned_imports(context, &mut draft).await?;
    let notes = finish::format_changes(context, &mut draft, None).await?;
    let new_parameters = rewriter.change.added_names().into_iter().map(str::to_owned).collect();
    Ok(Reply::Change(Change {
        leftovers: for_review(rewriter.leftovers),
        notes,
        new_parameters,
        ..Change::of(name, draft.finish()?)
    }))
}

/// Of a function's overloads, the one with the body has all the parameters.
fn main_signature(symbol: &Symbol) -> Result<Signature> {
    let mut signatures: Vec<_> = symbol.declarations.iter().filter_map(Signature::at).collect();
    signatures.sort_by_key(|signature| {
        let name = &signature.name;
        let is_overload = name.definition().is_some_and(|found| {
            !name.source.facts().marked_in("overload", &found.extent).is_empty()
        });
        (
            signature.body.is_none() || is_overload || name.source.syntax.is_stub(name.file()),
            *name != symbol.at,
        )
    });
    match signatures.into_iter().next() {
        Some(main) => Ok(main),
        None if symbol.declarations.is_empty() => Err(symbol.unknown()),
        None => bail!(Refused::at(
            symbol.at.place(),
            format!("`{}` is no function with parameters that lsphook can read", symbol.name)
        )),
    }
}

impl Rewriter<'_> {
    /// Also adds to the symbol all the declarations that must keep one signature with it.
    async fn find_uses(&mut self, symbol: &mut Symbol) -> Result<References> {
        let context = self.context;
        if is_constructor(&symbol.at) {
            return constructors::calls(context, symbol).await;
        }
        introduce_all(context, &symbol.checker, &symbol.name).await?;
        hidden::add_twins(context, symbol).await?;
        let mut relatives = family::of(context, symbol, Direction::All).await?;
        let foreign = relatives.extract_if(.., |spot| context.is_library(spot.file()));
        self.leftovers.extend(foreign.map(|spot| (spot, Reason::Overrides)));
        symbol.declare(relatives.clone());
        let assertions = family::assertions(context, symbol).await?;
        self.leftovers.extend(assertions.into_iter().map(|spot| (spot, Reason::LookedUp)));
        let mut references = references::find(context, symbol).await?;
        let mut pending = relatives;
        // Some servers stop at an import that gives the function another name.
        pending.extend(references.found.iter().filter_map(alias_of));
        while let Some(spot) = pending.pop() {
            let Ok(checker) = context.checker_of(spot.file()).await else { continue };
            for found in context
                .client(&checker)
                .await?
                .references(&spot, spot.word())
                .await
                .unwrap_or_default()
            {
                if !references.found.contains(&found) {
                    pending.extend(alias_of(&found));
                    references.found.push(found);
                }
            }
        }
        references.leftovers.retain(|(spot, _)| !references.found.contains(spot));
        Ok(references)
    }

    /// `code` and `written` differ for a use in embedded code.
    fn classify(&mut self, code: &Spot, written: &Spot) {
        if self.context.is_library(written.file()) || !code.is_code() {
            return;
        }
        if let Some(signature) = Signature::at(code) {
            self.change.learn_names(&signature);
            self.signatures.push(signature);
            // A decorator that is not known may call the function, or give it other parameters.
            let decorators = code
                .definition()
                .map_or(Vec::new(), |definition| effects(&code.source, definition));
            if !decorators.is_empty() {
                self.leftovers.push((written.clone(), Reason::Hazard(Hazard::PassedOn)));
            }
        } else if let Some(call) = Call::at(code) {
            self.calls.push(call);
        } else if !["import", "export_list", "type_only", "only_named"]
            .iter()
            .any(|mark| code.is_marked(mark))
        {
            let hazard = if code.is_declaration() { Hazard::Parameters } else { Hazard::PassedOn };
            self.leftovers.push((written.clone(), Reason::Hazard(hazard)));
        }
    }

    /// A method that is called through its type, as in `Base.run(self)`, gets its object first.
    async fn find_explicit_receivers(&mut self, symbol: &Symbol) -> Result<()> {
        let rules = symbol.at.source.syntax.call_rules().context("it has rules for calls")?;
        if !self
            .signatures
            .iter()
            .any(|signature| signature.has_receiver() && (rules.takes_object)(&signature.name))
        {
            return Ok(());
        }
        let mut unsure = Vec::new();
        for call in self.calls.iter_mut().filter(|call| call.name.spells(&symbol.name)) {
            match call.name.qualifier() {
                _ if !call.name.is_accessed() => call.passes_receiver = true,
                Some(qualifier)
                    if call.name.dialect().separator == "." && !qualifier.word().is_empty() =>
                {
                    unsure.push((qualifier, call))
                }
                _ => {}
            }
        }
        // Embedded code is no longer shown to the server, so there the name must do.
        let is_on_disk = |spot: &Spot| {
            self.context.source(spot.file()).is_ok_and(|source| Arc::ptr_eq(&source, &spot.source))
        };
        for (qualifier, call) in unsure.extract_if(.., |(qualifier, _)| !is_on_disk(qualifier)) {
            call.passes_receiver = symbol
                .declarations
                .iter()
                .filter_map(owner_of)
                .any(|owner| owner.word() == qualifier.word());
        }
        for (checker, calls) in
            self.context.by_server(unsure, |(qualifier, _)| qualifier.file()).await?.served
        {
            let qualifiers: Vec<_> = calls.iter().map(|(qualifier, _)| qualifier.clone()).collect();
            let leads = self.context.client(&checker).await?.declarations(&qualifiers, "").await?;
            for ((_, call), declarations) in calls.into_iter().zip(leads) {
                call.passes_receiver =
                    declarations.iter().any(|declaration| declaration.defines(Kind::Type));
            }
        }
        Ok(())
    }

    fn edit(&mut self, draft: &mut Draft<'_>, expansions: &[Arc<Expansion>]) -> Result<()> {
        let names = self
            .signatures
            .iter()
            .map(|signature| &signature.name)
            .chain(self.calls.iter().map(|call| &call.name));
        let mut sources: Vec<Arc<Source>> = Vec::new();
        for name in names {
            if !sources.iter().any(|known| Arc::ptr_eq(known, &name.source)) {
                sources.push(name.source.clone());
            }
        }
        for source in sources {
            let expansion =
                expansions.iter().find(|expansion| Arc::ptr_eq(&expansion.expanded, &source));
            let FileEdits { edits, hazards } = self.edits_in(&source)?;
            let Some(expansion) = expansion else {
                self.leftovers.extend(
                    hazards.into_iter().map(|(spot, hazard)| (spot, Reason::Hazard(hazard))),
                );
                draft.edit(&source.file, edits)?;
                continue;
            };
            let mut stuck: Vec<_> =
                hazards.into_iter().map(|(spot, hazard)| (spot.offset, hazard)).collect();
            for edit in edits {
                match expansion.original_edit(&edit) {
                    Some(edit) => draft.edit(&expansion.original.file, vec![edit])?,
                    None => stuck.push((edit.range.start, Hazard::Arguments)),
                }
            }
            for (offset, hazard) in stuck {
                let written =
                    expansion.original.spot(expansion.original_offset(offset).unwrap_or_default());
                self.leftovers.push((written, Reason::Hazard(hazard)));
            }
        }
        Ok(())
    }

    fn edits_in(&self, source: &Arc<Source>) -> Result<FileEdits> {
        let mut edits: Vec<Edit> = Vec::new();
        let mut hazards = Vec::new();
        let mut dropped = Vec::new();
        let mut calls: Vec<_> =
            self.calls.iter().filter(|call| Arc::ptr_eq(&call.name.source, source)).collect();
        // The innermost first, so that each can take in the edits of its arguments.
        calls.sort_by_key(|call| call.range().end);
        calls.dedup_by_key(|call| call.range().end);
        for call in calls {
            match self.change.call_edit(call, &edits) {
                Ok((edit, ranges)) => {
                    edits.retain(|inner| !edit.range.contains(&inner.range.start));
                    edits.push(edit);
                    dropped.extend(ranges);
                }
                Err(hazard) => hazards.push((call.name.clone(), hazard)),
            }
        }
        for signature in
            self.signatures.iter().filter(|signature| Arc::ptr_eq(&signature.name.source, source))
        {
            self.check_body(signature, &dropped)?;
            match self.change.declaration_edit(signature) {
                Ok(edit) => edits.push(edit),
                Err(hazard) => hazards.push((signature.name.clone(), hazard)),
            }
        }
        Ok(FileEdits { edits, hazards })
    }

    /// Refuses to remove a parameter that the body uses, or to add one that would hide something there.
    fn check_body(&self, signature: &Signature, dropped: &[Range<usize>]) -> Result<()> {
        let source = &signature.name.source;
        let Some(body) = &signature.body else { return Ok(()) };
        let first_use = |name: &str| {
            let mut mentions = source.mentions_in(name, body.clone()).into_iter();
            mentions.find(|spot| {
                may_be_variable(spot) && !dropped.iter().any(|range| range.contains(&spot.offset))
            })
        };
        let removed = self.change.removed_names(signature);
        // A parameter that is removed and added again is given a new type or a new value.
        let added = self.change.added_names();
        for name in removed.iter().filter(|name| !added.contains(&name.as_str())) {
            if let Some(spot) = first_use(name) {
                bail!(Refused::at(spot.place(), format!("the parameter `{name}` is still used")));
            }
        }
        for name in added.into_iter().filter(|name| !removed.iter().any(|gone| gone == name)) {
            let is_taken = source.mentions(name).iter().any(|spot| {
                let is_visible = body.contains(&spot.offset) || !spot.is_marked("body");
                is_visible && (spot.is_declaration() || spot.is_imported())
            });
            if let Some(spot) = first_use(name).filter(|_| is_taken) {
                bail!(Refused::at(
                    spot.place(),
                    format!("`{name}` means something else in the function already")
                ));
            }
        }
        Ok(())
    }
}
