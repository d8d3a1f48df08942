//! From what a caller wrote to exactly one symbol, or to a refusal that lists the candidates.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use lsphook_model::finding::Point;
use lsphook_model::plain::counted;

use super::context::QueryContext;
use super::place::Placed;
use super::search::{ASKED_ONE_BY_ONE, Search};
use super::symbol::{Resolution, Symbol, distinguish};
use super::{Refused, Subject, Target};
use lsphook_checkers::checker::Checker;
use lsphook_languages::behaviour;
use lsphook_languages::syntax::{Region, Source, Spot, sources_of};
use lsphook_lsp::Coverage;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    LookUp,
    /// Only the project's own symbols will do.
    Change,
}

pub async fn resolve(
    context: &QueryContext<'_>,
    subject: &Subject,
    intent: Intent,
) -> Result<Symbol> {
    if let Some(file) = &subject.file {
        context.focus_on(file);
    }
    let mut symbol = find(context, subject, intent).await?;
    // A server says nothing of a definition for another platform.
    let is_dead = symbol.declarations.is_empty() && symbol.at.is_declaration();
    if is_dead && context.switch_on(&symbol.at.source) {
        symbol = find(context, subject, intent).await?;
    }
    let is_own = |declaration: &&Spot| !context.is_library(declaration.file());
    if let Some(home) = symbol.named_declaration().filter(is_own).cloned()
        && home != symbol.at
        && let Ok(checker) = context.checker_of(home.file()).await
    {
        symbol.at = home;
        symbol.checker = checker;
        symbol.references = None;
    }
    Ok(symbol)
}

async fn find(context: &QueryContext<'_>, subject: &Subject, intent: Intent) -> Result<Symbol> {
    let source = subject.file.as_ref().map(|file| context.source(file)).transpose()?;
    match (&subject.target, source) {
        (Target::At(point), Some(source)) => at_point(context, &source, *point).await,
        (Target::At(_), None) => bail!("a position needs a FILE"),
        (Target::Name { qualifiers, name }, source) => {
            Search { context, subject, qualifiers, name, intent }.run(source).await
        }
    }
}

async fn at_point(
    context: &QueryContext<'_>,
    source: &Arc<Source>,
    point: Point,
) -> Result<Symbol> {
    let Point { line, column } = point;
    let file = context.shown(&source.file);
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
    let checker = context.checker_of(&source.file).await?;
    let resolution =
        resolve_mentions(context, &checker, vec![spot.clone()], &name).await?.remove(0);
    match spot.region() {
        _ if !resolution.declarations.is_empty() => {}
        Region::Comment => bail!(refusal("in a comment")),
        Region::String => bail!(refusal("in a string")),
        Region::Code if source.dialect.is_keyword(&name) => bail!(refusal("on a keyword")),
        // A header that does not compile by itself is understood where it is included.
        Region::Code if source.dialect.is_preprocessed => {
            let mut others = context.mentions(&name).await?;
            others.retain(|other| {
                other.source.is_same_language(source)
                    && other.is_code()
                    && other.file() != spot.file()
            });
            others.truncate(ASKED_ONE_BY_ONE);
            let mut symbols =
                distinguish(resolve_mentions(context, &checker, others, &name).await?, &name);
            if let Some(index) =
                symbols.iter().position(|symbol| symbol.declarations.contains(&spot))
            {
                return Ok(symbols.swap_remove(index));
            }
        }
        Region::Code => {}
    }
    Ok(resolution.into_symbol(&name))
}

/// Asks one server about mentions in its own files.
pub async fn resolve_mentions(
    context: &QueryContext<'_>,
    checker: &Arc<Checker>,
    mentions: Vec<Spot>,
    name: &str,
) -> Result<Vec<Resolution>> {
    // Only an index leads from a declaration to a definition in another file.
    if behaviour(&checker.launch().spec).coverage == Coverage::Built {
        introduce_all(context, checker, name).await?;
    }
    let found = context.client(checker).await?.declarations(&mentions, name).await?;
    let pairs = mentions.into_iter().zip(found);
    Ok(pairs.map(|(mention, found)| Resolution::new(mention, found, checker.clone())).collect())
}

/// Has the server know each of its files whose code mentions the name.
pub async fn introduce_all(
    context: &QueryContext<'_>,
    checker: &Arc<Checker>,
    name: &str,
) -> Result<()> {
    let spec = checker.launch().spec.clone();
    if behaviour(&spec).coverage == Coverage::Whole {
        return Ok(());
    }
    let mut sources = sources_of(&context.mentions(name).await?);
    sources.retain(|source| context.takes(&spec, &source.file));
    let served = context.by_server(sources, |source| &source.file).await?.served;
    match served.into_iter().find(|(other, _)| Arc::ptr_eq(other, checker)) {
        Some((_, sources)) => context.client(checker).await?.introduce(&sources).await,
        None => Ok(()),
    }
}
