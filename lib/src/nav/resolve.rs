//! From what a caller wrote to exactly one symbol, or to a refusal that lists the candidates.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use super::candidates::{Candidate, describe, fit, fitting, refusal};
use super::inquiry::Inquiry;
use super::language::Family;
use super::lexer::Region;
use super::outline::Standing;
use super::reach::Reach;
use super::source::{Source, Spot, sources_of};
use super::symbol::{Sighting, Symbol, distinguish};
use super::{Refused, Subject, Target};
use crate::checker::Checker;
use crate::finding::Point;
use crate::report::counted;

/// Past this many mentions, one request for references is cheaper than a request for each.
const ASKED_ONE_BY_ONE: usize = 16;
/// Enough to show that a name is ambiguous, and to offer a choice.
const MOST_ASKED: usize = 600;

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
    if Reach::of(checker.launch().spec.strategy) == Reach::Built {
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
    if Reach::of(spec.strategy) == Reach::Whole {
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

struct Search<'a> {
    inquiry: &'a Inquiry<'a>,
    subject: &'a Subject,
    qualifiers: &'a [String],
    name: &'a str,
    intent: Intent,
}

impl Search<'_> {
    async fn run(&self, source: Option<Arc<Source>>) -> Result<Symbol> {
        let mut mentions = match &source {
            Some(source) => source.mentions(self.name),
            None => self.inquiry.mentions(self.name).await?,
        };
        match (&source, self.subject.line) {
            (None, _) => mentions.retain(|mention| mention.family() != Family::Data),
            (_, Some(line)) => mentions.retain(|mention| mention.line() == line),
            _ => {}
        }
        // A destructor goes by its class.
        mentions.retain(|it| it.family() != Family::C || !it.is_destructor());
        if let Some(first) = mentions.first().filter(|_| mentions.iter().all(Spot::is_keyword)) {
            bail!(Refused::at(first.place(), format!("`{}` is a keyword", self.name)));
        }
        let code: Vec<_> = mentions.iter().filter(|mention| mention.is_code()).cloned().collect();
        if code.is_empty() {
            let (name, scope) = (self.name, self.scope());
            match mentions.first() {
                None => bail!("`{name}` does not occur in {scope}; try `lsphook symbols {name}`"),
                Some(first) => bail!(Refused::at(
                    first.place(),
                    format!("`{name}` occurs in {scope} only in strings and comments")
                )),
            }
        }
        if !self.qualifiers.is_empty() && source.is_none() {
            let likely = self.likely(&code).await?;
            let symbols = self.symbols(likely).await?;
            let fitting = self.sift(symbols).await?.0;
            if !fitting.is_empty() {
                return self.choose(fitting);
            }
        }
        let mut symbols = self.symbols(code.clone()).await?;
        if symbols.is_empty() {
            return self.undeclared(code).await;
        } else if symbols.len() == 1 && self.qualifiers.is_empty() {
            return Ok(symbols.remove(0));
        }
        match self.sift(symbols).await? {
            (fitting, others) if fitting.is_empty() => {
                let (target, scope, name) = (&self.subject.target, self.scope(), self.name);
                let message = format!("no `{target}` in {scope}; these are named `{name}`");
                Err(refusal(self.inquiry, message, &others))
            }
            (fitting, _) => self.choose(fitting),
        }
    }

    async fn sift(&self, symbols: Vec<Symbol>) -> Result<(Vec<Candidate>, Vec<Candidate>)> {
        Ok(fitting(describe(self.inquiry, symbols, self.qualifiers).await?, self.qualifiers))
    }

    fn choose(&self, mut candidates: Vec<Candidate>) -> Result<Symbol> {
        let is_own = |candidate: &Candidate| !candidate.is_library(self.inquiry);
        if self.intent == Intent::Change && candidates.iter().any(is_own) {
            candidates.retain(is_own);
        }
        if candidates.len() == 1 {
            return Ok(candidates.remove(0).symbol);
        }
        let (target, count, scope) = (&self.subject.target, candidates.len(), self.scope());
        let message = format!("`{target}` is ambiguous: {count} symbols in {scope}");
        Err(refusal(self.inquiry, message, &candidates))
    }

    fn scope(&self) -> String {
        match (&self.subject.file, self.subject.line) {
            (Some(file), Some(line)) => format!("{}:{line}", self.inquiry.shown(file)),
            (Some(file), None) => self.inquiry.shown(file),
            (None, _) => "the workspace".to_owned(),
        }
    }

    /// The mentions that are written with the qualifiers, or that declare something within them.
    async fn likely(&self, mentions: &[Spot]) -> Result<Vec<Spot>> {
        let mut likely: Vec<_> =
            mentions.iter().filter(|it| it.follows(self.qualifiers)).cloned().collect();
        let last = self.qualifiers.last().map_or("", String::as_str);
        let mut sources = sources_of(mentions.iter().filter(|mention| !mention.is_accessed()));
        sources.retain(|it| {
            it.as_str().contains(last) || it.module_path().iter().any(|it| it == last)
        });
        for (checker, sources) in self.inquiry.sort(sources, |source| &source.file).await?.served {
            let Ok(mut guide) = self.inquiry.guide(&checker).await else { continue };
            for (source, outline) in sources.iter().zip(guide.outlines(&sources).await?) {
                let named = outline.iter().filter(|it| it.name() == self.name && !it.is_block);
                let fitting =
                    named.filter(|entry| fit(source, &entry.path, self.qualifiers).is_some());
                likely.extend(fitting.map(|entry| source.spot(entry.at)));
            }
        }
        likely.sort();
        likely.dedup();
        Ok(likely)
    }

    async fn symbols(&self, mentions: Vec<Spot>) -> Result<Vec<Symbol>> {
        let sorted = self.inquiry.sort(mentions, Spot::file).await?;
        let unserved = sorted.unserved.into_iter();
        let mut failures: Vec<_> = unserved
            .map(|(it, why)| anyhow!("{}: {why}", self.inquiry.shown(it.file())))
            .take(1)
            .collect();
        let (mut sightings, mut referenced) = (Vec::new(), Vec::new());
        for (checker, mentions) in sorted.served {
            match self.sight_all(&checker, mentions, &mut referenced).await {
                Ok(found) => sightings.extend(found),
                Err(error) => failures.insert(0, error),
            }
        }
        if sightings.is_empty() && !failures.is_empty() {
            return Err(failures.remove(0));
        }
        failures.iter().for_each(|error| self.inquiry.gap(format!("{error:#}")));
        let mut symbols = distinguish(sightings, self.name);
        for (at, references) in referenced {
            if let Some(symbol) = symbols.iter_mut().find(|it| it.declarations.contains(&at)) {
                (symbol.at, symbol.references) = (at, Some(references));
            }
        }
        Ok(symbols)
    }

    async fn sight_all(
        &self,
        checker: &Arc<Checker>,
        mut mentions: Vec<Spot>,
        referenced: &mut Vec<(Spot, Vec<Spot>)>,
    ) -> Result<Vec<Sighting>> {
        mentions.sort_by_cached_key(|mention| (!mention.looks_declared(), mention.is_accessed()));
        let is_wide = self.subject.file.is_none() && self.qualifiers.is_empty();
        let mut rest = mentions.split_off(match is_wide && mentions.len() > ASKED_ONE_BY_ONE {
            true => 1,
            false => mentions.len(),
        });
        let mut sightings = sight(self.inquiry, checker, mentions, self.name).await?;
        if rest.is_empty() {
            return Ok(sightings);
        }
        let is_own = |it: &&Spot| it.spells(self.name) && !self.inquiry.is_library(it.file());
        if let Some(home) = sightings[0].declarations.iter().find(is_own) {
            introduce_all(self.inquiry, checker, self.name).await?;
            let mut guide = self.inquiry.guide(checker).await?;
            if let Ok(references) = guide.references(home, self.name).await {
                // A member's references take in the members that override or implement it.
                let is_member =
                    Standing::of(home, &guide.outline(&home.source).await?).path.len() > 1;
                let known: HashSet<_> = references.iter().collect();
                rest.retain(|it| !known.contains(it) || (is_member && !it.is_accessed()));
                referenced.push((home.clone(), references));
            }
        }
        if rest.len() > MOST_ASKED {
            let skipped = counted(rest.len() - MOST_ASKED, "more mention");
            self.inquiry.gap(format!("{skipped} of `{}` may be other symbols", self.name));
            rest.truncate(MOST_ASKED);
        }
        sightings.extend(sight(self.inquiry, checker, rest, self.name).await?);
        Ok(sightings)
    }

    /// Some servers give no definition at a declaration, or none at all. The question itself will
    /// show whether the likeliest mention is a symbol.
    async fn undeclared(&self, mut mentions: Vec<Spot>) -> Result<Symbol> {
        mentions.retain(|mention| mention.follows(self.qualifiers));
        mentions.sort_by_cached_key(|mention| !mention.looks_declared());
        let served = self.inquiry.sort(mentions, Spot::file).await?.served;
        let Some((checker, mut mentions)) = served.into_iter().next() else {
            bail!("no `{}` in {}", self.subject.target, self.scope());
        };
        Ok(Sighting::new(mentions.remove(0), Vec::new(), checker).into_symbol(self.name))
    }
}
