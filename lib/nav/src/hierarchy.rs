//! Which types extend which. Few servers can say, but all say where a name in a type's heading leads.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::context::QueryContext;
use super::outline::Entry;
use lsphook_checkers::checker::Checker;
use lsphook_languages::syntax::{Source, Spot, sources_of};

const TYPE_KINDS: [&str; 4] = ["class", "enum", "interface", "struct"];

#[derive(Clone)]
pub struct Type {
    /// Its name, where it is declared.
    pub spot: Spot,
    pub entry: Entry,
    outline: Arc<[Entry]>,
}

impl Type {
    pub fn members(&self) -> impl Iterator<Item = &Entry> {
        self.outline.iter().filter(|entry| {
            self.entry.range.contains(&entry.at)
                && entry.path.split_last().is_some_and(|(_, owner)| owner == self.entry.path)
        })
    }

    pub fn member(&self, name: &str) -> Vec<Spot> {
        let named = self.members().filter(|entry| entry.name() == name);
        named.map(|entry| self.spot.source.spot(entry.at)).collect()
    }

    /// The names of the types that it extends or embeds. Without a syntax tree, all the words after
    /// its name on that line, since the server will say which are types.
    pub fn heading(&self) -> Vec<Spot> {
        let source = &self.spot.source;
        let Some(definition) = self.spot.definition() else {
            return source
                .words_in(self.spot.word_range().end..source.line_range(self.spot.line()).end);
        };
        let facts = source.facts();
        let mut names = Vec::new();
        for base in facts.marked_in("base", &definition.extent) {
            if facts.definitions_around(base.start).last() == Some(&definition) {
                names.extend(type_name(source, &base));
            }
        }
        names
    }
}

/// The name in a type such as `*a.B[T]`, without its qualifiers and arguments.
pub fn type_name(source: &Arc<Source>, range: &Range<usize>) -> Option<Spot> {
    let length = source.slice(range).find(['<', '[', '(']).unwrap_or(range.len());
    source.words_in(range.start..range.start + length).pop()
}

pub struct Hierarchy<'a> {
    context: &'a QueryContext<'a>,
    /// For the files of libraries, which have no server of their own.
    checker: Arc<Checker>,
    bases: HashMap<Spot, Vec<Type>>,
}

impl<'a> Hierarchy<'a> {
    pub fn new(context: &'a QueryContext<'a>, checker: &Arc<Checker>) -> Self {
        Self { context, checker: checker.clone(), bases: HashMap::new() }
    }

    pub async fn checker_of(&self, spot: &Spot) -> Arc<Checker> {
        if self.context.is_library(spot.file()) {
            return self.checker.clone();
        }
        self.context.checker_of(spot.file()).await.unwrap_or_else(|_| self.checker.clone())
    }

    async fn types_in(&self, source: &Arc<Source>) -> Result<Vec<Type>> {
        let checker = self.checker_of(&source.spot(0)).await;
        let outline = self.context.client(&checker).await?.outline(source).await?;
        let mut types = Vec::new();
        for entry in
            outline.iter().filter(|entry| TYPE_KINDS.contains(&entry.kind) && !entry.is_block)
        {
            types.push(Type {
                spot: source.spot(entry.at),
                entry: entry.clone(),
                outline: outline.clone(),
            });
        }
        Ok(types)
    }

    /// The type that is declared at one of these spots.
    pub async fn type_at(&self, declarations: &[Spot]) -> Result<Option<Type>> {
        for spot in declarations {
            let types = self.types_in(&spot.source).await?;
            if let Some(found) = types.into_iter().find(|found| found.spot == *spot) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The type that has the member which is declared here.
    pub async fn owner(&self, member: &Spot) -> Result<Option<Type>> {
        let mut types = self.types_in(&member.source).await?.into_iter();
        Ok(types.rfind(|owner| owner.members().any(|entry| entry.at == member.offset)))
    }

    pub async fn bases(&mut self, of: &Type) -> Result<Vec<Type>> {
        if let Some(known) = self.bases.get(&of.spot) {
            return Ok(known.clone());
        }
        let heading = of.heading();
        let mut bases = Vec::new();
        if !heading.is_empty() {
            let checker = self.checker_of(&of.spot).await;
            let leads = self.context.client(&checker).await?.declarations(&heading, "").await?;
            for declarations in leads {
                bases
                    .extend(self.type_at(&declarations).await?.filter(|base| base.spot != of.spot));
            }
        }
        self.bases.insert(of.spot.clone(), bases.clone());
        Ok(bases)
    }

    /// The type itself, then all that it extends, the nearest first.
    pub async fn lineage(&mut self, of: &Type) -> Result<Vec<Type>> {
        let mut all = vec![of.clone()];
        let mut done = 0;
        while let Some(next) = all.get(done).cloned() {
            let mut bases = self.bases(&next).await?;
            bases.retain(|base| all.iter().all(|known| known.spot != base.spot));
            all.append(&mut bases);
            done += 1;
        }
        Ok(all)
    }

    /// The project's types in the files that mention the name other than as a member.
    pub async fn types_near(&self, name: &str, like: &Spot) -> Result<Vec<Type>> {
        let mentions = self.context.mentions(name).await?;
        let is_near = |mention: &&Spot| {
            mention.source.is_same_language(&like.source)
                && mention.is_code()
                && (!mention.is_accessed() || name == like.word())
        };
        let mut types = Vec::new();
        for source in sources_of(mentions.iter().filter(is_near)) {
            types.extend(self.types_in(&source).await?);
        }
        Ok(types)
    }

    /// All of the project's types that extend it, directly or not.
    pub async fn descendants(&mut self, of: &Type) -> Result<Vec<Type>> {
        let mut all = vec![of.clone()];
        let mut done = 0;
        while let Some(next) = all.get(done).cloned() {
            for candidate in self.types_near(next.entry.name(), &next.spot).await? {
                let is_new = all.iter().all(|known| known.spot != candidate.spot);
                if is_new && self.bases(&candidate).await?.iter().any(|base| base.spot == next.spot)
                {
                    all.push(candidate);
                }
            }
            done += 1;
        }
        Ok(all.split_off(1))
    }
}
