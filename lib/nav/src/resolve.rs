//! From what a caller wrote to exactly one symbol, or to a refusal that lists the candidates.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use lsphook_model::finding::Point;
use lsphook_model::plain::counted;

use super::inquiry::Inquiry;
use super::language::Family;
use super::lexer::Region;
use super::reach::Reach;
use super::search::{ASKED_ONE_BY_ONE, Search};
use super::source::{Source, Spot, sources_of};
use super::symbol::{Sighting, Symbol, distinguish};
use super::{Refused, Subject, Target};
use lsphook_checkers::checker::Checker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    LookUp,
    /// Only the project's own symbols will do.
    Change,
}

pub async fn resolve(inquiry: &Inquiry<'_>, subject: &Subject, intent: Intent) -> Result<Symbol> {
    let source = subject.file.as_ref().map(|file| inquiry.source(file)).transpose()?;
    subject.file.iter().for_each(|file| inquiry.focus_on(file));
    let mut symbol = match (&subject.target, source) {
        (Target::At(point), Some(source)) => at_point(inquiry, &source, *point).await?,
        (Target::At(_), None) => bail!("a position needs a FILE"),
        (Target::Name { qualifiers, name }, source) => {
            let search = Search { inquiry, subject, qualifiers, name, intent };
            search.run(source).await?
        }
    };
    let is_own = |declaration: &&Spot| !inquiry.is_library(declaration.file());
    if let Some(home) = symbol.named_declaration().filter(is_own).cloned()
        && home != symbol.at
        && let Ok(checker) = inquiry.checker_of(home.file()).await
    {
        (symbol.at, symbol.checker, symbol.references) = (home, checker, None);
    }
    Ok(symbol)
}

async fn at_point(inquiry: &Inquiry<'_>, source: &Arc<Source>, point: Point) -> Result<Symbol> {
    let (Point { line, column }, file) = (point, inquiry.shown(&source.file));
    let lines = source.as_str().lines().count().max(source.text.line_count() as usize - 1);
    ensure!(line as usize <= lines, "{file} has only {}", counted(lines, "line"));
    let exact = source.spot(source.text.offset(point));
    let refusal =
        |what: &str| Refused::at(exact.place(), format!("{file}:{line}:{column} is {what}"));
    let spot = exact.word_start();
    let name = spot.word().to_owned();
    if column as usize > source.text.line(line).chars().count() + 1 {
        bail!(refusal("past the end of its line"));
    } else if name.is_empty() {
        bail!(refusal("not on a name"));
    }
    let checker = inquiry.checker_of(&source.file).await?;
    let sighting = sight(inquiry, &checker, vec![spot.clone()], &name).await?.remove(0);
    match spot.region() {
        _ if !sighting.declarations.is_empty() => {}
        Region::Comment => bail!(refusal("in a comment")),
        Region::String => bail!(refusal("in a string")),
        Region::Code if source.language.is_keyword(&name) => bail!(refusal("on a keyword")),
        // A header that does not compile by itself is understood where it is included.
        Region::Code if spot.family() == Family::C => {
            let mut others = inquiry.mentions(&name).await?;
            others
                .retain(|it| it.family() == Family::C && it.is_code() && it.file() != spot.file());
            others.truncate(ASKED_ONE_BY_ONE);
            let mut symbols = distinguish(sight(inquiry, &checker, others, &name).await?, &name);
            if let Some(index) = symbols.iter().position(|it| it.declarations.contains(&spot)) {
                return Ok(symbols.swap_remove(index));
            }
        }
        Region::Code => {}
    }
    Ok(sighting.into_symbol(&name))
}

/// Asks one server about mentions in its own files.
pub async fn sight(
    inquiry: &Inquiry<'_>,
    checker: &Arc<Checker>,
    mentions: Vec<Spot>,
    name: &str,
) -> Result<Vec<Sighting>> {
    // Only an index leads from a declaration to a definition in another file.
    if Reach::of(checker.launch().spec.manner.done_when) == Reach::Built {
        introduce_all(inquiry, checker, name).await?;
    }
    let found = inquiry.guide(checker).await?.declarations(&mentions, name).await?;
    let pairs = mentions.into_iter().zip(found);
    Ok(pairs.map(|(mention, found)| Sighting::new(mention, found, checker.clone())).collect())
}

/// Has the server know each of its files whose code mentions the name.
pub async fn introduce_all(
    inquiry: &Inquiry<'_>,
    checker: &Arc<Checker>,
    name: &str,
) -> Result<()> {
    let spec = checker.launch().spec.clone();
    if Reach::of(spec.manner.done_when) == Reach::Whole {
        return Ok(());
    }
    let mut sources = sources_of(&inquiry.mentions(name).await?);
    sources.retain(|source| inquiry.takes(&spec, &source.file));
    let served = inquiry.sort(sources, |source| &source.file).await?.served;
    match served.into_iter().find(|(other, _)| Arc::ptr_eq(other, checker)) {
        Some((_, sources)) => inquiry.guide(checker).await?.introduce(&sources).await,
        None => Ok(()),
    }
}
