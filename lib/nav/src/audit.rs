//! Holds a server's answer against a text search. Each mention of the name that the answer leaves
//! out ends as the symbol's, as another symbol's, or as a leftover for review.

use std::collections::BTreeSet;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::Leftover;
use super::extent::definition_range;
use super::inquiry::Inquiry;
use super::language::Family;
use super::lexer::Region;
use super::resolve::sight;
use super::source::Spot;
use super::symbol::{Sighting, Symbol};
use lsphook_workspace::files::notebook::is_notebook;

/// What became of the mentions that a server's answer left out.
#[derive(Default)]
pub struct Audit {
    /// They are the symbol after all.
    pub missed: Vec<Sighting>,
    pub leftovers: Vec<(Spot, &'static str)>,
}

/// Asks each mention's own server what it is.
pub async fn audit(
    inquiry: &Inquiry<'_>,
    symbol: &Symbol,
    mentions: Vec<Spot>,
    most: usize,
) -> Result<Audit> {
    let (spec, mut audit, mut code) =
        (symbol.checker.launch().spec.clone(), Audit::default(), Vec::new());
    for mention in mentions {
        let reason = match mention.region() {
            Region::Comment => "comment",
            Region::String if is_looked_up(&mention, &symbol.name) => BY_NAME,
            Region::String => "string",
            Region::Code
                if !inquiry.takes(&spec, mention.file()) && may_import(&mention, symbol) =>
            {
                UNVERIFIED
            }
            Region::Code if !inquiry.takes(&spec, mention.file()) => "other language",
            Region::Code if code.len() == most => UNVERIFIED,
            Region::Code => {
                code.push(mention);
                continue;
            }
        };
        audit.leftovers.push((mention, reason));
    }
    let sorted = inquiry.sort(code, Spot::file).await?;
    audit.leftovers.extend(sorted.unserved.into_iter().map(|(mention, _)| (mention, UNVERIFIED)));
    for (checker, mentions) in sorted.served {
        let sightings = match sight(inquiry, &checker, mentions.clone(), &symbol.name).await {
            Ok(sightings) => sightings,
            Err(error) => {
                inquiry.gap(format!("{error:#}"));
                audit.leftovers.extend(mentions.into_iter().map(|mention| (mention, UNVERIFIED)));
                continue;
            }
        };
        let (mut others, mut unknown) = (Vec::new(), Vec::new());
        for sighting in sightings {
            match verdict(inquiry, &sighting, symbol) {
                Verdict::Same => audit.missed.push(sighting),
                Verdict::Other => others.push(sighting),
                Verdict::Unknown => unknown.push(sighting.mention),
                Verdict::ByName => audit.leftovers.push((sighting.mention, BY_NAME)),
            }
        }
        let importers: BTreeSet<_> =
            unknown.iter().filter(|it| it.is_imported()).map(|it| it.file().clone()).collect();
        let namesakes: BTreeSet<_> =
            others.iter().filter_map(|it| namesake(it, symbol, &importers)).collect();
        unknown.retain(|it| spelling(it).is_none_or(|it| !namesakes.contains(&it)));
        audit.leftovers.extend(unknown.into_iter().map(|mention| (mention, UNVERIFIED)));
    }
    Ok(audit)
}

enum Verdict {
    Same,
    Other,
    Unknown,
    ByName,
}

fn verdict(inquiry: &Inquiry<'_>, sighting: &Sighting, symbol: &Symbol) -> Verdict {
    let Sighting { mention, declarations, .. } = sighting;
    let is_parameter = |it: &Spot| !it.looks_declared() && it.file() == mention.file();
    if symbol.is_among(declarations) || symbol.declarations.contains(mention) {
        Verdict::Same
    } else if (is_keyword_argument(mention) && symbol.at.looks_declared())
        || (declarations.is_empty() && is_languages_own(mention))
    {
        Verdict::Other
    } else if declarations.iter().all(|it| may_stand_for(inquiry, it, symbol)) {
        Verdict::Unknown
    } else if declarations.iter().all(is_parameter)
        && !mention.is_accessed()
        && is_fixture(&symbol.at)
    {
        Verdict::ByName
    } else {
        Verdict::Other
    }
}

/// A mention's file, and the type or module that is written before it. `None` where its meaning
/// depends on more, as it does after a value.
fn spelling(mention: &Spot) -> Option<(AbsPath, String)> {
    let path = mention.before().strip_suffix("::").map(|it| mention.source.spot(it.len()));
    let qualifier = path.map(|end| end.word_start().word().to_owned());
    let is_relative = qualifier.as_ref().is_some_and(|it| ["", "Self", "super"].contains(&&**it));
    (!mention.is_accessed() && !is_relative)
        .then(|| (mention.file().clone(), qualifier.unwrap_or_default()))
}

/// The spelling of another symbol's mention, if it means that one in switched-off code too.
/// `importers` are the files where such code imports the name.
fn namesake(
    Sighting { mention, declarations, .. }: &Sighting,
    symbol: &Symbol,
    importers: &BTreeSet<AbsPath>,
) -> Option<(AbsPath, String)> {
    let is_here = |it: &Spot| it.file() == mention.file();
    let is_only_one_here = declarations.iter().any(|it| is_here(it) && is_top_level(it))
        && symbol.declarations.iter().all(|it| !is_here(it) && is_top_level(it))
        && !importers.contains(mention.file());
    spelling(mention).filter(|(_, qualifier)| !qualifier.is_empty() || is_only_one_here)
}

pub fn is_top_level(declaration: &Spot) -> bool {
    let before = declaration.before().rsplit('\n').next().unwrap_or_default();
    !before.starts_with([' ', '\t']) && !before.contains(['(', '{'])
}

/// A JavaScript member may be called `catch`, and a variable `number`.
fn is_languages_own(mention: &Spot) -> bool {
    let word = mention.word();
    let is_type = ["any", "bigint", "boolean", "never", "number", "object", "string", "symbol"]
        .contains(&word);
    let is_key = mention.after()[word.len()..].starts_with([':', '(']);
    mention.family() == Family::Script
        && (is_type || mention.source.language.is_keyword(word))
        && !mention.is_accessed()
        && !is_key
}

pub const UNVERIFIED: &str = "unverified";
pub const BY_NAME: &str = "found by name at run time";
pub const OVERRIDDEN: &str = "a library calls it by this name";
/// The reasons for review, the most pressing first. Those before `string` may break the program.
const REASONS: [&str; 6] = [OVERRIDDEN, UNVERIFIED, BY_NAME, "string", "other language", "comment"];
const LOOKUPS: [&str; 8] =
    ["attr(", "patch(", "patch.object(", "__all__", "__slots__", "fixture", "ByName(", "spyOn("];

/// A string that is the name, or a path that ends in it, and is given to something that looks it up.
fn is_looked_up(mention: &Spot, name: &str) -> bool {
    let is_whole = mention.before().ends_with(['"', '\'', '.'])
        && mention.after()[name.len()..].starts_with(['"', '\'']);
    is_whole && LOOKUPS.iter().any(|it| statement_of(mention).contains(it))
}

/// An entry of Python's `__all__`, which means what its own module binds to that name.
pub fn is_exported_name(mention: &Spot) -> bool {
    statement_of(mention).starts_with("__all__") && !mention.before().ends_with('.')
}

/// The line on which a list of strings starts.
fn statement_of(mention: &Spot) -> &str {
    let mut lines =
        (1..=mention.line()).rev().map(|number| mention.source.text.line(number).trim());
    lines.find(|line| !line.starts_with(['"', '\'', '#'])).unwrap_or_default()
}

/// As a notebook may a module, and a component a script.
fn may_import(mention: &Spot, symbol: &Symbol) -> bool {
    let own = lsphook_languages::Language::of_file(symbol.at.file());
    own.syntax.has_imports()
        && own.is(lsphook_languages::Language::of_file(mention.file()))
        && (mention.family() != Family::Data || is_notebook(mention.file()))
}

fn is_keyword_argument(mention: &Spot) -> bool {
    let rest = &mention.after()[mention.word().len()..];
    mention.family() == Family::Python
        && mention.before().trim_end().ends_with(['(', ','])
        && rest.starts_with('=')
        && !rest.starts_with("==")
}

/// pytest passes a fixture to each test that has a parameter of its name.
fn is_fixture(declaration: &Spot) -> bool {
    let start = definition_range(declaration, None).start;
    declaration.family() == Family::Python
        && declaration.before()[start.min(declaration.offset)..].contains("fixture")
}

/// Whether a declaration elsewhere may be the symbol's own in another form: an import that leads
/// nowhere, build output, a stub, or an installed copy.
fn may_stand_for(inquiry: &Inquiry<'_>, declaration: &Spot, symbol: &Symbol) -> bool {
    // At a name that it does not know, clangd may give the declaration around it.
    if declaration.family() == Family::C && !declaration.spells(&symbol.name) {
        return true;
    }
    let name = declaration.file().file_name().unwrap_or_default().to_string_lossy();
    let same_module =
        declaration.source.module_path().last() == symbol.at.source.module_path().last();
    let is_derived =
        name.contains(".d.") || name.ends_with(".pyi") || !inquiry.is_listed(declaration.file());
    if inquiry.is_library(declaration.file()) {
        return declaration.file().starts_with(&inquiry.access.workspace) && same_module;
    }
    let is_whole_module = declaration.before().ends_with("* as ");
    is_derived
        || (declaration.spells(&symbol.name) && declaration.is_imported() && !is_whole_module)
}

/// One for each line, code first.
pub fn for_review(mut leftovers: Vec<(Spot, &'static str)>) -> Vec<Leftover> {
    let urgency = |reason: &str| REASONS.iter().position(|it| *it == reason);
    leftovers.sort_by_key(|(spot, reason)| (urgency(reason), spot.clone()));
    let mut lines = BTreeSet::new();
    leftovers.retain(|(spot, _)| lines.insert((spot.file().clone(), spot.line())));
    let leftover = |(spot, reason): (Spot, &str)| Leftover {
        place: spot.place(),
        reason: reason.to_owned(),
        is_code: urgency(reason).is_some_and(|it| Some(it) < urgency("string")),
    };
    leftovers.into_iter().map(leftover).collect()
}
