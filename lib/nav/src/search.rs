//! Finds the one symbol that a name means. The text proposes mentions, and their servers sort them.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use lsphook_model::plain::counted;

use super::candidates::{Candidate, describe, fit, fitting, refusal};
use super::context::QueryContext;
use super::family::{Inherited, inherited};
use super::outline::Scope;
use super::place::Placed;
use super::resolve::{Intent, introduce_all, resolve_mentions};
use super::symbol::{Resolution, Symbol, distinguish};
use super::{Refused, Subject};
use lsphook_checkers::checker::Checker;
use lsphook_languages::syntax::{Source, Spot, sources_of};

/// Past this many mentions, one request for all uses is cheaper than a request for each.
pub const ASKED_ONE_BY_ONE: usize = 16;
/// Enough to show that a name is ambiguous, and to offer a choice.
const MOST_ASKED: usize = 600;

pub struct Search<'a> {
    pub context: &'a QueryContext<'a>,
    pub subject: &'a Subject,
    pub qualifiers: &'a [String],
    pub name: &'a str,
    pub intent: Intent,
}

impl Search<'_> {
    pub async fn run(&self, source: Option<Arc<Source>>) -> Result<Symbol> {
        let found = self.by_mentions(source.clone()).await;
        let Some((name, qualifiers)) = self.qualifiers.split_last() else { return found };
        if found.as_ref().is_ok_and(|symbol| self.is_own(symbol)) {
            return found;
        }
        // The project's own type comes before a library's namesake.
        let owners = Search { name, qualifiers, intent: Intent::Change, ..*self };
        let Ok(owner) = owners.by_mentions(source).await else { return found };
        let is_written = |symbol: &Symbol| {
            symbol.mentions.iter().any(|mention| mention.follows(self.qualifiers))
        };
        let is_plainly_meant = found.as_ref().is_ok_and(is_written);
        if is_plainly_meant && !self.is_own(&owner) {
            return found;
        }
        match inherited(self.context, &owner, self.name).await? {
            Inherited::Found(declarations) => {
                Ok(Resolution::new(declarations[0].clone(), declarations, owner.checker)
                    .into_symbol(self.name))
            }
            Inherited::Lacking if found.is_ok() && !is_plainly_meant => {
                bail!("`{name}` has no member `{}`", self.name)
            }
            _ => found,
        }
    }

    fn is_own(&self, symbol: &Symbol) -> bool {
        symbol.declarations.first().is_none_or(|home| !self.context.is_library(home.file()))
    }

    async fn by_mentions(&self, source: Option<Arc<Source>>) -> Result<Symbol> {
        let mut mentions = match &source {
            Some(source) => source.mentions(self.name),
            None => self.context.mentions(self.name).await?,
        };
        match (&source, self.subject.line) {
            (None, _) => mentions.retain(|mention| !mention.dialect().is_data),
            (_, Some(line)) => mentions.retain(|mention| mention.line() == line),
            _ => {}
        }
        // A destructor goes by its class.
        mentions.retain(|mention| !mention.is_marked("destructor"));
        if let Some(first) = mentions.first().filter(|_| mentions.iter().all(Spot::is_keyword)) {
            bail!(Refused::at(first.place(), format!("`{}` is a keyword", self.name)));
        }
        let code: Vec<_> = mentions.iter().filter(|mention| mention.is_code()).cloned().collect();
        if code.is_empty() {
            let name = self.name;
            let scope = self.scope();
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
                let target = &self.subject.target;
                let message =
                    format!("no `{target}` in {}; these are named `{}`", self.scope(), self.name);
                Err(refusal(self.context, message, &others))
            }
            (fitting, _) => self.choose(fitting),
        }
    }

    async fn sift(&self, symbols: Vec<Symbol>) -> Result<(Vec<Candidate>, Vec<Candidate>)> {
        Ok(fitting(describe(self.context, symbols, self.qualifiers).await?, self.qualifiers))
    }

    fn choose(&self, mut candidates: Vec<Candidate>) -> Result<Symbol> {
        let is_own = |candidate: &Candidate| !candidate.is_library(self.context);
        if self.intent == Intent::Change && candidates.iter().any(is_own) {
            candidates.retain(is_own);
        }
        if candidates.len() == 1 {
            return Ok(candidates.remove(0).symbol);
        }
        let target = &self.subject.target;
        let message =
            format!("`{target}` is ambiguous: {} symbols in {}", candidates.len(), self.scope());
        Err(refusal(self.context, message, &candidates))
    }

    fn scope(&self) -> String {
        match (&self.subject.file, self.subject.line) {
            (Some(file), Some(line)) => format!("{}:{line}", self.context.shown(file)),
            (Some(file), None) => self.context.shown(file),
            (None, _) => "the workspace".to_owned(),
        }
    }

    /// The mentions that are written with the qualifiers, or that declare something within them.
    async fn likely(&self, mentions: &[Spot]) -> Result<Vec<Spot>> {
        let mut likely: Vec<_> =
            mentions.iter().filter(|mention| mention.follows(self.qualifiers)).cloned().collect();
        let last = self.qualifiers.last().map_or("", String::as_str);
        let mut sources = sources_of(mentions.iter().filter(|mention| !mention.is_accessed()));
        sources.retain(|source| {
            source.as_str().contains(last) || source.module_path().iter().any(|part| part == last)
        });
        for (checker, sources) in
            self.context.by_server(sources, |source| &source.file).await?.served
        {
            let Ok(mut client) = self.context.client(&checker).await else { continue };
            for (source, outline) in sources.iter().zip(client.outlines(&sources).await?) {
                let named =
                    outline.iter().filter(|entry| entry.name() == self.name && !entry.is_block);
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
        let sorted = self.context.by_server(mentions, Spot::file).await?;
        let unserved = sorted.unserved.into_iter();
        let mut failures: Vec<_> = unserved
            .map(|(mention, why)| anyhow!("{}: {why}", self.context.shown(mention.file())))
            .take(1)
            .collect();
        let mut resolutions = Vec::new();
        let mut referenced = Vec::new();
        for (checker, mentions) in sorted.served {
            match self.resolve_all(&checker, mentions, &mut referenced).await {
                Ok(found) => resolutions.extend(found),
                Err(error) => failures.insert(0, error),
            }
        }
        if resolutions.is_empty() && !failures.is_empty() {
            return Err(failures.remove(0));
        }
        for error in failures {
            self.context.gap(format!("{error:#}"));
        }
        let mut symbols = distinguish(resolutions, self.name);
        for (at, references) in referenced {
            if let Some(symbol) =
                symbols.iter_mut().find(|symbol| symbol.declarations.contains(&at))
            {
                symbol.at = at;
                symbol.references = Some(references);
            }
        }
        Ok(symbols)
    }

    async fn resolve_all(
        &self,
        checker: &Arc<Checker>,
        mut mentions: Vec<Spot>,
        referenced: &mut Vec<(Spot, Vec<Spot>)>,
    ) -> Result<Vec<Resolution>> {
        mentions.sort_by_cached_key(|mention| (!mention.is_declaration(), mention.is_accessed()));
        let is_many = self.qualifiers.is_empty() && mentions.len() > ASKED_ONE_BY_ONE;
        let mut rest = mentions.split_off(if is_many { 1 } else { mentions.len() });
        let mut resolutions = resolve_mentions(self.context, checker, mentions, self.name).await?;
        if rest.is_empty() {
            return Ok(resolutions);
        }
        let is_own = |spot: &&Spot| spot.spells(self.name) && !self.context.is_library(spot.file());
        let Resolution { mention: first, declarations, .. } = &resolutions[0];
        if let Some(home) = declarations.iter().find(is_own) {
            let is_wide = self.subject.file.is_none();
            if is_wide {
                introduce_all(self.context, checker, self.name).await?;
            }
            let mut client = self.context.client(checker).await?;
            let uses = if is_wide {
                client.references(home, self.name).await
            } else {
                client.highlights(first, self.name).await
            };
            if let Ok(uses) = uses {
                // A member's uses take in the members that override or implement it.
                let is_member =
                    Scope::of(home, &client.outline(&home.source).await?).path.len() > 1;
                let known: HashSet<_> = uses.iter().collect();
                let is_same =
                    |spot: &mut Spot| known.contains(spot) && (!is_member || spot.is_accessed());
                let as_first = |mention| Resolution {
                    mention,
                    declarations: declarations.clone(),
                    checker: checker.clone(),
                };
                let same: Vec<_> = rest.extract_if(.., is_same).map(as_first).collect();
                if is_wide {
                    referenced.push((home.clone(), uses));
                }
                resolutions.extend(same);
            }
        }
        if rest.len() > MOST_ASKED && self.subject.file.is_none() {
            let skipped = counted(rest.len() - MOST_ASKED, "more mention");
            self.context.gap(format!("{skipped} of `{}` may be other symbols", self.name));
            rest.truncate(MOST_ASKED);
        }
        resolutions.extend(resolve_mentions(self.context, checker, rest, self.name).await?);
        Ok(resolutions)
    }

    /// Some servers give no definition at a declaration, or none at all. The question itself will
    /// show whether the likeliest mention is a symbol.
    async fn undeclared(&self, mut mentions: Vec<Spot>) -> Result<Symbol> {
        mentions.retain(|mention| mention.follows(self.qualifiers));
        mentions.sort_by_cached_key(|mention| !mention.is_declaration());
        let served = self.context.by_server(mentions, Spot::file).await?.served;
        let Some((checker, mut mentions)) = served.into_iter().next() else {
            bail!("no `{}` in {}", self.subject.target, self.scope());
        };
        Ok(Resolution::new(mentions.remove(0), Vec::new(), checker).into_symbol(self.name))
    }
}
