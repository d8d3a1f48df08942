//! References, held against a text search. Each mention of the name ends as a reference, as another
//! symbol's, or as a leftover.

use std::collections::BTreeSet;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::extent::definition_range;
use super::family::{self, Kin};
use super::guide::REFERENCES;
use super::hierarchy::Hierarchy;
use super::inquiry::Inquiry;
use super::language::{Family, Language};
use super::lexer::Region;
use super::resolve::{Intent, introduce_all, resolve, sight};
use super::source::Spot;
use super::symbol::{Sighting, Symbol};
use super::{Leftover, Reply, Subject};
use crate::checkers::checker::Checker;
use crate::files::notebook::is_notebook;
use crate::languages;

/// The most mentions that a look-up asks about one by one.
pub const MOST_AUDITED: usize = 500;

/// What became of the mentions that a server's answer left out.
#[derive(Default)]
pub struct Audit {
    /// They are the symbol after all.
    pub missed: Vec<Sighting>,
    pub leftovers: Vec<(Spot, &'static str)>,
}

pub async fn list(inquiry: &Inquiry<'_>, subject: &Subject) -> Result<Reply> {
    let mut symbol = resolve(inquiry, subject, Intent::LookUp).await?;
    let (found, leftovers) = find(inquiry, &mut symbol).await?;
    Ok(Reply::References {
        name: symbol.name,
        references: found.iter().map(Spot::place).collect(),
        leftovers,
    })
}

/// With its declarations, which come first, and the uses of what it overrides.
pub async fn find(
    inquiry: &Inquiry<'_>,
    symbol: &mut Symbol,
) -> Result<(Vec<Spot>, Vec<Leftover>)> {
    inquiry.guide(&symbol.checker).await?.require(REFERENCES)?;
    let mut found = BTreeSet::from_iter(match symbol.references.take() {
        Some(known) => known,
        None => {
            introduce_all(inquiry, &symbol.checker, &symbol.name).await?;
            inquiry.guide(&symbol.checker).await?.references(&symbol.at, &symbol.name).await?
        }
    });
    if found.is_empty() && symbol.declarations.is_empty() {
        return Err(symbol.unknown());
    }
    for base in family::of(inquiry, symbol, Kin::Above).await? {
        let checker = Hierarchy::new(inquiry, &symbol.checker).checker_of(&base).await;
        if !inquiry.is_library(base.file()) {
            let uses = inquiry.guide(&checker).await?.references(&base, &symbol.name).await?;
            found.extend(uses.into_iter().filter(|it| it.is_accessed() || *it == base));
        }
    }
    let mut rest = possible_uses(inquiry, symbol, found.iter()).await?;
    rest.retain(|mention| !found.contains(mention));
    let Audit { missed, mut leftovers } = audit(inquiry, symbol, rest, MOST_AUDITED).await?;
    // From there, another server or project may also know uses under other names.
    for Sighting { mention, checker, .. } in one_per_project(&missed) {
        let more = inquiry.guide(checker).await?.references(mention, &symbol.name).await;
        found.extend(more.unwrap_or_default());
    }
    found.extend(missed.into_iter().map(|sighting| sighting.mention));
    leftovers.retain(|(spot, _)| !found.contains(spot));
    let mut found = Vec::from_iter(found);
    found
        .sort_by_key(|spot| (inquiry.is_library(spot.file()), !symbol.declarations.contains(spot)));
    Ok((found, for_review(leftovers)))
}

/// Every mention of the name, or for a function's own variable, those in that function.
pub async fn possible_uses(
    inquiry: &Inquiry<'_>,
    symbol: &Symbol,
    mut known: impl Iterator<Item = &Spot>,
) -> Result<Vec<Spot>> {
    let Symbol { at, name, .. } = symbol;
    if symbol.declarations.contains(at) && !at.is_accessed() && !at.before().ends_with("define ") {
        let outline = inquiry.guide(&symbol.checker).await?.outline(&at.source).await?;
        let mut around = outline.iter().rev().filter(|entry| entry.range.contains(&at.offset));
        let function = around
            .find(|entry| entry.at != at.offset || !["variable", "constant"].contains(&entry.kind))
            .filter(|it| {
                it.at < at.offset && ["function", "method", "constructor"].contains(&it.kind)
            });
        if let Some(function) = function {
            let is_inside =
                |it: &Spot| it.file() == at.file() && function.range.contains(&it.offset);
            // JavaScript's object literals, and Python's keyword arguments, reach further.
            let escapes = at.family() == Family::Script
                && !at.looks_declared()
                && at.before().trim_end().ends_with(['{', ',']);
            if !escapes && known.all(is_inside) {
                return Ok(at.source.mentions_in(name, function.range.clone()).collect());
            }
        }
    }
    inquiry.mentions(name).await
}

/// One sighting from each part of the workspace that is searched by itself.
pub fn one_per_project(sightings: &[Sighting]) -> Vec<&Sighting> {
    let mut seen = BTreeSet::new();
    let is_first = |it: &&Sighting| seen.insert(project_of(&it.checker, it.mention.file()));
    sightings.iter().filter(is_first).collect()
}

/// A TypeScript server holds several projects, and most of its answers cover only one.
pub fn project_of(checker: &Checker, file: &AbsPath) -> (u64, Option<AbsPath>) {
    let is_script = Language::of(file).family == Family::Script;
    let is_root = |folder: &AbsPath| {
        ["tsconfig.json", "jsconfig.json"].iter().any(|it| folder.join(it).exists())
    };
    (checker.launch().identity, is_script.then(|| file.ancestors().skip(1).find(is_root)).flatten())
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
    let is_fixture = is_fixture(&symbol.at);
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
        for sighting in sightings {
            if symbol.is_among(&sighting.declarations)
                || symbol.declarations.contains(&sighting.mention)
            {
                audit.missed.push(sighting);
            } else if is_keyword_argument(&sighting.mention) && symbol.at.looks_declared() {
                // It names a parameter, and the symbol is a function or a class.
            } else if sighting.declarations.iter().all(|it| may_stand_for(inquiry, it, symbol)) {
                audit.leftovers.push((sighting.mention, UNVERIFIED));
            } else if is_fixture
                && sighting
                    .declarations
                    .iter()
                    .all(|it| !it.looks_declared() && it.file() == sighting.mention.file())
                && !sighting.mention.is_accessed()
            {
                audit.leftovers.push((sighting.mention, BY_NAME));
            }
        }
    }
    Ok(audit)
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
    let own = languages::Language::of_file(symbol.at.file());
    own.syntax.has_imports()
        && own.is(languages::Language::of_file(mention.file()))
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
