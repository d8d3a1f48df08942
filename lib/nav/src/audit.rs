//! Holds a server's answer against a text search. Each mention of the name that the answer leaves
//! out ends as the symbol's, as another symbol's, or as a leftover for review.

use std::collections::BTreeSet;

use anyhow::Result;
use lsphook_languages::Language;
use lsphook_languages::syntax::{Kind, Region, Spot};
use lsphook_model::path::AbsPath;
use lsphook_workspace::files::notebook::is_notebook;

use super::context::QueryContext;
use super::leftover::Reason;
use super::resolve::resolve_mentions;
use super::symbol::{Resolution, Symbol};

/// What became of the mentions that a server's answer left out.
#[derive(Default)]
pub struct Audit {
    /// They are the symbol after all.
    pub missed: Vec<Resolution>,
    pub leftovers: Vec<(Spot, Reason)>,
}

enum Verdict {
    Same,
    Other,
    Unknown,
    LookedUp,
}

/// Asks each mention's own server what it is, for at most `most` of them.
pub async fn audit(
    context: &QueryContext<'_>,
    symbol: &Symbol,
    mentions: Vec<Spot>,
    most: usize,
) -> Result<Audit> {
    let spec = symbol.checker.launch().spec.clone();
    let mut audit = Audit::default();
    let mut code = Vec::new();
    for mention in mentions {
        let is_served = context.takes(&spec, mention.file());
        let reason = match mention.region() {
            Region::Comment => Reason::Comment,
            Region::String if is_looked_up(&mention) => Reason::LookedUp,
            Region::String => Reason::String,
            Region::Code if !is_served && !may_import(&mention, symbol) => Reason::OtherLanguage,
            Region::Code if !is_served || code.len() == most => Reason::UNVERIFIED,
            Region::Code => {
                code.push(mention);
                continue;
            }
        };
        audit.leftovers.push((mention, reason));
    }
    let sorted = context.by_server(code, Spot::file).await?;
    audit.add_unverified(sorted.unserved.into_iter().map(|(mention, _)| mention));
    for (checker, mentions) in sorted.served {
        match resolve_mentions(context, &checker, mentions.clone(), &symbol.name).await {
            Ok(resolutions) => audit.judge(context, resolutions, symbol),
            Err(error) => {
                context.gap(format!("{error:#}"));
                audit.add_unverified(mentions);
            }
        }
    }
    Ok(audit)
}

impl Audit {
    fn add_unverified(&mut self, mentions: impl IntoIterator<Item = Spot>) {
        self.leftovers.extend(mentions.into_iter().map(|mention| (mention, Reason::UNVERIFIED)));
    }

    fn judge(&mut self, context: &QueryContext<'_>, resolutions: Vec<Resolution>, symbol: &Symbol) {
        let mut others = Vec::new();
        let mut unknown = Vec::new();
        for resolution in resolutions {
            match verdict(context, &resolution, symbol) {
                Verdict::Same => self.missed.push(resolution),
                Verdict::Other => others.push(resolution),
                Verdict::Unknown => unknown.push(resolution.mention),
                Verdict::LookedUp => self.leftovers.push((resolution.mention, Reason::LookedUp)),
            }
        }
        let imports = unknown.iter().filter(|mention| mention.is_imported());
        let importers: BTreeSet<_> = imports.map(|mention| mention.file().clone()).collect();
        let namesakes: BTreeSet<_> =
            others.iter().filter_map(|other| namesake(other, symbol, &importers)).collect();
        unknown.retain(|mention| spelling(mention).is_none_or(|own| !namesakes.contains(&own)));
        self.add_unverified(unknown);
    }
}

fn verdict(context: &QueryContext<'_>, resolution: &Resolution, symbol: &Symbol) -> Verdict {
    let Resolution { mention, declarations, .. } = resolution;
    let syntax = mention.source.syntax;
    let is_parameter = |spot: &Spot| !spot.is_declaration() && spot.file() == mention.file();
    // A keyword argument names a parameter, never a function or a type.
    let is_label = mention.is_marked("label")
        && is_function_or_type(&symbol.at)
        && !mention.is_marked("property");
    if symbol.is_among(declarations) || symbol.declarations.contains(mention) {
        Verdict::Same
    } else if is_label || (declarations.is_empty() && syntax.is_built_in(mention)) {
        Verdict::Other
    } else if declarations.iter().all(|declaration| may_stand_for(context, declaration, symbol)) {
        Verdict::Unknown
    } else if declarations.iter().all(is_parameter)
        && !mention.is_accessed()
        && syntax.is_injected_by_name(&symbol.at)
    {
        Verdict::LookedUp
    } else {
        Verdict::Other
    }
}

fn is_function_or_type(declaration: &Spot) -> bool {
    declaration.defines(Kind::Function) || declaration.defines(Kind::Type)
}

/// A mention's file, and the type or module that is written before it. `None` where its meaning
/// depends on more, as it does after a value.
fn spelling(mention: &Spot) -> Option<(AbsPath, String)> {
    if mention.is_accessed() {
        return None;
    }
    let Some(qualifier) = mention.qualifier() else {
        return Some((mention.file().clone(), String::new()));
    };
    let word = qualifier.word();
    let is_relative = word.is_empty() || mention.dialect().relative_qualifiers.contains(&word);
    (!is_relative).then(|| (mention.file().clone(), word.to_owned()))
}

/// The spelling of another symbol's mention, if it means that one in switched-off code too.
/// `importers` are the files where such code imports the name.
fn namesake(
    other: &Resolution,
    symbol: &Symbol,
    importers: &BTreeSet<AbsPath>,
) -> Option<(AbsPath, String)> {
    let file = other.mention.file();
    let is_only_one_here = other
        .declarations
        .iter()
        .any(|spot| spot.file() == file && spot.is_declaration() && spot.is_top_level())
        && symbol.declarations.iter().all(|spot| spot.file() != file && spot.is_top_level())
        && !importers.contains(file);
    spelling(&other.mention).filter(|(_, qualifier)| !qualifier.is_empty() || is_only_one_here)
}

/// A string that is the name, or a path that ends in it, and is given to something that looks it up.
fn is_looked_up(mention: &Spot) -> bool {
    mention.before().ends_with(['"', '\'', '.'])
        && mention.after_word().starts_with(['"', '\''])
        && mention.is_marked("lookup")
}

/// As a notebook may a module, and a component a script.
fn may_import(mention: &Spot, symbol: &Symbol) -> bool {
    let own = Language::of_file(symbol.at.file());
    own.syntax.has_imports()
        && own.is(Language::of_file(mention.file()))
        && (!mention.dialect().is_data || is_notebook(mention.file()))
}

/// Whether a declaration elsewhere may be the symbol's own in another form: an import that leads
/// nowhere, build output, a stub, or an installed copy.
fn may_stand_for(context: &QueryContext<'_>, declaration: &Spot, symbol: &Symbol) -> bool {
    let file = declaration.file();
    let is_named = declaration.spells(&symbol.name);
    // At a name that it does not know, a server may give the declaration around it.
    if declaration.dialect().is_preprocessed && !is_named {
        return true;
    }
    if context.is_library(file) {
        // A switched-off trait may give a library's type the method that older versions lack.
        let may_be_backport = context.is_switched_on(symbol.at.file())
            && symbol.at.dialect().implements_apart
            && !symbol.at.is_top_level();
        let may_be_copy = file.starts_with(&context.access.workspace)
            && declaration.source.module_path().last() == symbol.at.source.module_path().last();
        return may_be_backport || may_be_copy;
    }
    let is_derived = declaration.source.syntax.is_stub(file) || !context.is_listed(file);
    is_derived || (is_named && declaration.is_imported() && !declaration.is_marked("namespace"))
}
