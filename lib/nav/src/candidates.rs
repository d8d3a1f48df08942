//! Choosing among the symbols of one name: by qualifiers, or not at all.

use anyhow::Result;

use super::guide::Guide;
use super::inquiry::Inquiry;
use super::language::Family;
use super::outline::Standing;
use super::source::Source;
use super::symbol::Symbol;
use super::{Item, Refused};

/// Qualifiers that name no module.
const RELATIVE: [&str; 3] = ["crate", "self", "super"];

pub struct Candidate {
    pub symbol: Symbol,
    standing: Standing,
    is_constructor: bool,
}

impl Candidate {
    pub fn is_library(&self, inquiry: &Inquiry<'_>) -> bool {
        inquiry.is_library(self.symbol.declarations[0].file())
    }

    async fn new(guide: &mut Guide<'_>, symbol: Symbol, qualifiers: &[String]) -> Result<Self> {
        let (name, home) = (&symbol.name, symbol.named_declaration());
        let mut standing = Standing { path: vec![name.clone()], entry: None };
        // A library's files can be huge, so its outline is asked for only when it decides.
        let is_decided = symbol.mentions.iter().any(|mention| mention.follows(qualifiers));
        if let Some(home) = home.filter(|it| !is_decided || !guide.inquiry.is_library(it.file())) {
            standing = Standing::of(home, &guide.outline(&home.source).await?);
        }
        let is_constructor = symbol.at.family() == Family::C
            && standing.path.ends_with(&[name.clone(), name.clone()]);
        standing.path.truncate(standing.path.len() - usize::from(is_constructor));
        Ok(Self { symbol, standing, is_constructor })
    }

    /// Whether a server declares one symbol twice in a scope, as with overloads or assignments.
    async fn is_twin_of(&mut self, other: &Self, guide: &mut Guide<'_>) -> bool {
        let [own, theirs] = [&*self, other].map(|it| &it.symbol.declarations[0]);
        if self.standing.path != other.standing.path || own.family() != theirs.family() {
            return false;
        } else if self.is_constructor || other.is_constructor {
            return true;
        }
        // Python alone binds one local several times.
        let may_repeat = own.family() == Family::Python
            || [&*self, other]
                .iter()
                .any(|it| it.standing.entry.as_ref().is_some_and(|it| !it.is_local));
        if !may_repeat || own.source.module_path() != theirs.source.module_path() {
            return false;
        }
        let Symbol { at, name, references, .. } = &mut self.symbol;
        if references.is_none() {
            *references = guide.references(at, name).await.ok();
        }
        references.as_ref().is_some_and(|found| other.symbol.is_among(found))
    }

    fn merge(&mut self, mut twin: Self) {
        if self.is_constructor && !twin.is_constructor {
            std::mem::swap(self, &mut twin);
        }
        if twin.is_constructor && !self.is_constructor {
            twin.symbol.declarations.clear();
        }
        self.standing.entry = self.standing.entry.take().or(twin.standing.entry);
        self.symbol.absorb(twin.symbol);
        self.symbol.references = None;
    }

    fn item(&self, inquiry: &Inquiry<'_>) -> Item {
        let home = self.symbol.named_declaration().filter(|_| !self.is_library(inquiry));
        let spot = home.unwrap_or(&self.symbol.mentions[0]);
        let kind = match &self.standing.entry {
            _ if self.is_library(inquiry) => "from a library",
            Some(entry) => entry.kind,
            None if home.is_none() => "module or alias",
            None if self.standing.path.len() > 1 => "local",
            None => "symbol",
        };
        spot.item(&self.standing.path, kind)
    }
}

pub async fn describe(
    inquiry: &Inquiry<'_>,
    symbols: Vec<Symbol>,
    qualifiers: &[String],
) -> Result<Vec<Candidate>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    'symbols: for symbol in symbols {
        let mut guide = inquiry.guide(&symbol.checker).await?;
        let mut candidate = Candidate::new(&mut guide, symbol, qualifiers).await?;
        for earlier in &mut candidates {
            if candidate.is_twin_of(earlier, &mut guide).await {
                earlier.merge(candidate);
                continue 'symbols;
            }
        }
        // They were asked for before the server knew all of the files.
        candidate.symbol.references = None;
        candidates.push(candidate);
    }
    Ok(candidates)
}

/// How well a declaration with this path fits the qualifiers; 0 is best.
pub fn fit(source: &Source, path: &[String], qualifiers: &[String]) -> Option<u8> {
    let mut containers = source.module_path();
    containers.extend_from_slice(&path[..path.len() - 1]);
    let wanted = qualifiers.iter().filter(|it| !RELATIVE.contains(&it.as_str()));
    let wanted: Vec<_> = wanted.cloned().collect();
    let mut rest = containers.iter();
    let in_order = wanted.iter().all(|qualifier| rest.any(|it| it == qualifier));
    in_order.then(|| if containers.ends_with(&wanted) { 0 } else { 1 + u8::from(path.len() > 1) })
}

/// Those that fit the qualifiers best, and the others.
pub fn fitting(all: Vec<Candidate>, qualifiers: &[String]) -> (Vec<Candidate>, Vec<Candidate>) {
    let rank = |Candidate { symbol, standing, .. }: &Candidate| {
        let is_written = symbol.mentions.iter().any(|mention| mention.follows(qualifiers));
        let source = &symbol.declarations[0].source;
        if is_written { Some(0) } else { fit(source, &standing.path, qualifiers) }
    };
    let best = all.iter().filter_map(rank).min();
    all.into_iter().partition(|candidate| best.is_some() && rank(candidate) == best)
}

/// The project's declared symbols come first, then its locals, then those of libraries.
pub fn refusal(inquiry: &Inquiry<'_>, message: String, all: &[Candidate]) -> anyhow::Error {
    let ranked = |it: &Candidate| {
        let is_local = it.standing.entry.as_ref().is_none_or(|entry| entry.is_local);
        (it.is_library(inquiry), is_local, it.item(inquiry))
    };
    let mut items: Vec<_> = all.iter().map(ranked).collect();
    items.sort();
    let candidates = items.into_iter().map(|(_, _, item)| item).collect();
    Refused { candidates, ..Refused::because(message) }.into()
}
