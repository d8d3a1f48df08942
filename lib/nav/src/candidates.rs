//! Choosing among the symbols of one name: by qualifiers, or not at all.

use anyhow::Result;

use super::client::Client;
use super::context::QueryContext;
use super::outline::Scope;
use super::place::Placed;
use super::symbol::Symbol;
use super::{Item, Refused};
use lsphook_languages::syntax::Source;

pub struct Candidate {
    pub symbol: Symbol,
    scope: Scope,
    is_constructor: bool,
}

impl Candidate {
    pub fn is_library(&self, context: &QueryContext<'_>) -> bool {
        context.is_library(self.symbol.declarations[0].file())
    }

    fn is_local(&self) -> bool {
        self.scope.entry.as_ref().is_none_or(|entry| entry.is_local)
    }

    async fn new(client: &mut Client<'_>, symbol: Symbol, qualifiers: &[String]) -> Result<Self> {
        let name = &symbol.name;
        let home = symbol.named_declaration();
        let mut scope = Scope { path: vec![name.clone()], entry: None };
        // A library's files can be huge, so its outline is asked for only when it decides.
        let is_decided = symbol.mentions.iter().any(|mention| mention.follows(qualifiers));
        if let Some(home) =
            home.filter(|home| !is_decided || !client.context.is_library(home.file()))
        {
            scope = Scope::of(home, &client.outline(&home.source).await?);
        }
        let is_constructor = symbol.at.dialect().constructors_share_names
            && scope.path.ends_with(&[name.clone(), name.clone()]);
        scope.path.truncate(scope.path.len() - usize::from(is_constructor));
        Ok(Self { symbol, scope, is_constructor })
    }

    /// Whether a server declares one symbol twice in a scope, as with overloads or assignments.
    async fn is_twin_of(&mut self, other: &Self, client: &mut Client<'_>) -> bool {
        let own = &self.symbol.declarations[0];
        let theirs = &other.symbol.declarations[0];
        if self.scope.path != other.scope.path || !own.source.is_same_language(&theirs.source) {
            return false;
        } else if self.is_constructor || other.is_constructor {
            return true;
        }
        let may_repeat = own.dialect().redeclares_locals || !self.is_local() || !other.is_local();
        if !may_repeat || own.source.module_path() != theirs.source.module_path() {
            return false;
        }
        let Symbol { at, name, references, .. } = &mut self.symbol;
        if references.is_none() {
            *references = client.references(at, name).await.ok();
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
        self.scope.entry = self.scope.entry.take().or(twin.scope.entry);
        self.symbol.absorb(twin.symbol);
        self.symbol.references = None;
    }

    fn item(&self, context: &QueryContext<'_>) -> Item {
        let home = self.symbol.named_declaration().filter(|_| !self.is_library(context));
        let spot = home.unwrap_or(&self.symbol.mentions[0]);
        let kind = match &self.scope.entry {
            _ if self.is_library(context) => "from a library",
            Some(entry) => entry.kind,
            None if home.is_none() => "module or alias",
            None if self.scope.path.len() > 1 => "local",
            None => "symbol",
        };
        spot.item(&self.scope.path, kind)
    }
}

pub async fn describe(
    context: &QueryContext<'_>,
    symbols: Vec<Symbol>,
    qualifiers: &[String],
) -> Result<Vec<Candidate>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    'symbols: for symbol in symbols {
        let mut client = context.client(&symbol.checker).await?;
        let mut candidate = Candidate::new(&mut client, symbol, qualifiers).await?;
        for earlier in &mut candidates {
            if candidate.is_twin_of(earlier, &mut client).await {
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
    let wanted = qualifiers
        .iter()
        .filter(|word| !source.dialect.relative_qualifiers.contains(&word.as_str()));
    let wanted: Vec<_> = wanted.cloned().collect();
    let mut rest = containers.iter();
    let in_order = wanted.iter().all(|qualifier| rest.any(|container| container == qualifier));
    in_order.then(|| if containers.ends_with(&wanted) { 0 } else { 1 + u8::from(path.len() > 1) })
}

/// Those that fit the qualifiers best, and the others.
pub fn fitting(all: Vec<Candidate>, qualifiers: &[String]) -> (Vec<Candidate>, Vec<Candidate>) {
    let rank = |Candidate { symbol, scope, .. }: &Candidate| {
        let is_written = symbol.mentions.iter().any(|mention| mention.follows(qualifiers));
        let source = &symbol.declarations[0].source;
        if is_written { Some(0) } else { fit(source, &scope.path, qualifiers) }
    };
    let best = all.iter().filter_map(rank).min();
    all.into_iter().partition(|candidate| best.is_some() && rank(candidate) == best)
}

/// The project's declared symbols come first, then its locals, then those of libraries.
pub fn refusal(context: &QueryContext<'_>, message: String, all: &[Candidate]) -> anyhow::Error {
    let ranked = |one: &Candidate| (one.is_library(context), one.is_local(), one.item(context));
    let mut items: Vec<_> = all.iter().map(ranked).collect();
    items.sort();
    let candidates = items.into_iter().map(|(_, _, item)| item).collect();
    Refused { candidates, ..Refused::because(message) }.into()
}
