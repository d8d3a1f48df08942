//! Finds the one symbol that a name means. The text proposes mentions, and their servers sort them.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use lsphook_model::plain::counted;

use super::candidates::{Candidate, describe, fit, fitting, refusal};
use super::family::{Inherited, inherited};
use super::inquiry::Inquiry;
use super::language::Family;
use super::outline::Standing;
use super::resolve::{Intent, introduce_all, sight};
use super::source::{Source, Spot, sources_of};
use super::symbol::{Sighting, Symbol, distinguish};
use super::{Refused, Subject};
use lsphook_checkers::checker::Checker;

/// Past this many mentions, one request for all uses is cheaper than a request for each.
pub const ASKED_ONE_BY_ONE: usize = 16;
/// Enough to show that a name is ambiguous, and to offer a choice.
const MOST_ASKED: usize = 600;

pub struct Search<'a> {
    pub inquiry: &'a Inquiry<'a>,
    pub subject: &'a Subject,
    pub qualifiers: &'a [String],
    pub name: &'a str,
    pub intent: Intent,
}

impl Search<'_> {
    pub async fn run(&self, source: Option<Arc<Source>>) -> Result<Symbol> {
        let found = self.by_mentions(source.clone()).await;
        let is_sure = |it: &Symbol| {
            it.declarations.first().is_none_or(|it| !self.inquiry.is_library(it.file()))
                || it.mentions.iter().any(|mention| mention.follows(self.qualifiers))
        };
        let Some((name, qualifiers)) =
            self.qualifiers.split_last().filter(|_| !found.as_ref().is_ok_and(is_sure))
        else {
            return found;
        };
        let Ok(owner) = (Search { name, qualifiers, ..*self }).by_mentions(source).await else {
            return found;
        };
        match inherited(self.inquiry, &owner, self.name).await? {
            Inherited::Found(declarations) => {
                Ok(Sighting::new(declarations[0].clone(), declarations, owner.checker)
                    .into_symbol(self.name))
            }
            Inherited::Lacking if found.is_ok() => bail!("`{name}` has no member `{}`", self.name),
            _ => found,
        }
    }

    async fn by_mentions(&self, source: Option<Arc<Source>>) -> Result<Symbol> {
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
        let is_many = self.qualifiers.is_empty() && mentions.len() > ASKED_ONE_BY_ONE;
        let mut rest = mentions.split_off(if is_many { 1 } else { mentions.len() });
        let mut sightings = sight(self.inquiry, checker, mentions, self.name).await?;
        if rest.is_empty() {
            return Ok(sightings);
        }
        let is_own = |it: &&Spot| it.spells(self.name) && !self.inquiry.is_library(it.file());
        let Sighting { mention: first, declarations, .. } = &sightings[0];
        if let Some(home) = declarations.iter().find(is_own) {
            let is_wide = self.subject.file.is_none();
            if is_wide {
                introduce_all(self.inquiry, checker, self.name).await?;
            }
            let mut guide = self.inquiry.guide(checker).await?;
            let uses = match is_wide {
                true => guide.references(home, self.name).await,
                false => guide.highlights(first, self.name).await,
            };
            if let Ok(uses) = uses {
                // A member's uses take in the members that override or implement it.
                let is_member =
                    Standing::of(home, &guide.outline(&home.source).await?).path.len() > 1;
                let known: HashSet<_> = uses.iter().collect();
                let is_same =
                    |it: &mut Spot| known.contains(it) && (!is_member || it.is_accessed());
                let as_first = |mention| Sighting {
                    mention,
                    declarations: declarations.clone(),
                    checker: checker.clone(),
                };
                let same: Vec<_> = rest.extract_if(.., is_same).map(as_first).collect();
                referenced.extend(is_wide.then(|| (home.clone(), uses)));
                sightings.extend(same);
            }
        }
        if rest.len() > MOST_ASKED && self.subject.file.is_none() {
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
