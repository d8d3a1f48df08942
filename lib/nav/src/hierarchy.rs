//! Which types extend which. Few servers can say, but all say where a name in a type's heading leads.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::inquiry::Inquiry;
use super::language::Family;
use super::outline::Entry;
use super::source::{Source, Spot, sources_of};
use lsphook_checkers::checker::Checker;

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
        self.outline.iter().filter(|it| {
            self.entry.range.contains(&it.at)
                && it.path.split_last().is_some_and(|(_, owner)| owner == self.entry.path)
        })
    }

    pub fn member(&self, name: &str) -> Vec<Spot> {
        self.members()
            .filter(|it| it.name() == name)
            .map(|it| self.spot.source.spot(it.at))
            .collect()
    }

    /// The names between its own and its body, less type arguments. In Go, the embedded types.
    pub fn heading(&self) -> Vec<Spot> {
        let (source, is_go) = (&self.spot.source, self.spot.family() == Family::Go);
        let body = if self.spot.family() == Family::Python { ':' } else { '{' };
        let (mut depth, mut names) = (0, Vec::new());
        for spot in source.words_in(self.spot.offset + 1..self.entry.range.end, "<>[]{:") {
            let rest = &spot.after()[spot.word().len()..];
            let is_alone = || {
                !source
                    .text
                    .line(spot.line())
                    .split("//")
                    .next()
                    .unwrap_or_default()
                    .trim()
                    .contains([' ', '\t'])
            };
            match spot.after().chars().next() {
                Some('<' | '[') => depth += 1,
                Some('>' | ']') => depth -= 1,
                Some(mark) if mark == body && depth <= 0 && !is_go => break,
                _ if depth > 0 || spot.word().is_empty() || spot.is_keyword() => {}
                _ if rest.starts_with(['.', '='])
                    || rest.starts_with("::")
                    || (is_go && !is_alone()) => {}
                _ => names.push(spot),
            }
        }
        names
    }
}

pub struct Hierarchy<'a> {
    inquiry: &'a Inquiry<'a>,
    /// For the files of libraries, which have no server of their own.
    checker: Arc<Checker>,
    bases: HashMap<Spot, Vec<Type>>,
}

impl<'a> Hierarchy<'a> {
    pub fn new(inquiry: &'a Inquiry<'a>, checker: &Arc<Checker>) -> Self {
        Self { inquiry, checker: checker.clone(), bases: HashMap::new() }
    }

    pub async fn checker_of(&self, spot: &Spot) -> Arc<Checker> {
        match self.inquiry.is_library(spot.file()) {
            true => self.checker.clone(),
            false => {
                self.inquiry.checker_of(spot.file()).await.unwrap_or_else(|_| self.checker.clone())
            }
        }
    }

    async fn types_in(&self, source: &Arc<Source>) -> Result<Vec<Type>> {
        let outline = self
            .inquiry
            .guide(&self.checker_of(&source.spot(0)).await)
            .await?
            .outline(source)
            .await?;
        let types = outline.iter().filter(|it| TYPE_KINDS.contains(&it.kind) && !it.is_block);
        Ok(types
            .map(|it| Type {
                spot: source.spot(it.at),
                entry: it.clone(),
                outline: outline.clone(),
            })
            .collect())
    }

    /// The type that is declared at one of these spots.
    pub async fn type_at(&self, declarations: &[Spot]) -> Result<Option<Type>> {
        for spot in declarations {
            if let Some(found) =
                self.types_in(&spot.source).await?.into_iter().find(|it| it.spot == *spot)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The type that has the member which is declared here.
    pub async fn owner(&self, member: &Spot) -> Result<Option<Type>> {
        let mut types = self.types_in(&member.source).await?.into_iter();
        Ok(types.rfind(|it| it.members().any(|entry| entry.at == member.offset)))
    }

    pub async fn bases(&mut self, of: &Type) -> Result<Vec<Type>> {
        if let Some(known) = self.bases.get(&of.spot) {
            return Ok(known.clone());
        }
        let (heading, mut bases) = (of.heading(), Vec::new());
        if !heading.is_empty() {
            let leads = self
                .inquiry
                .guide(&self.checker_of(&of.spot).await)
                .await?
                .declarations(&heading, "")
                .await?;
            for declarations in leads {
                bases.extend(self.type_at(&declarations).await?.filter(|it| it.spot != of.spot));
            }
        }
        self.bases.insert(of.spot.clone(), bases.clone());
        Ok(bases)
    }

    /// The type itself, then all that it extends, the nearest first.
    pub async fn lineage(&mut self, of: &Type) -> Result<Vec<Type>> {
        let (mut all, mut done) = (vec![of.clone()], 0);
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
        let mentions = self.inquiry.mentions(name).await?;
        let is_near = |it: &&Spot| {
            it.family() == like.family()
                && it.is_code()
                && (!it.is_accessed() || name == like.word())
        };
        let mut types = Vec::new();
        for source in sources_of(mentions.iter().filter(is_near)) {
            types.extend(self.types_in(&source).await?);
        }
        Ok(types)
    }

    /// All of the project's types that extend it, directly or not.
    pub async fn descendants(&mut self, of: &Type) -> Result<Vec<Type>> {
        let (mut all, mut done) = (vec![of.clone()], 0);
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
