//! Keeps the imports of doctests and notebooks right. All offsets here are in the expanded text.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::embedded::DOCTEST;
use super::imports::{NewImport, module_text};
use super::modules::absolute_name;
use super::transfer::{Transfer, origin, top_level_imports};
use crate::syntax::{Changes, Edit, Expansion, Hazard, Source, Spot, SymbolMove};

/// The examples of one docstring, or all of a notebook's cells.
struct Session<'a> {
    source: &'a Arc<Source>,
    range: Range<usize>,
    changes: &'a mut Changes,
}

fn for_each_session(expansion: &Expansion, mut visit: impl FnMut(&mut Session<'_>)) -> Changes {
    let source = &expansion.expanded;
    let mut ranges = Vec::new();
    for function in &source.facts().definitions {
        let is_added = !expansion.is_own_text(function.name.start);
        if is_added && source.slice(&function.name).starts_with(DOCTEST) {
            ranges.push(function.name.end..function.extent.end);
        }
    }
    if expansion.original.dialect.is_data {
        ranges = vec![source.whole()];
    }
    let mut changes = Changes::default();
    for range in ranges {
        visit(&mut Session { source, range, changes: &mut changes });
    }
    changes
}

pub fn follow_move(work: &SymbolMove<'_>, expansion: &Expansion) -> Changes {
    let transfer = Transfer::new(work);
    let name = work.name();
    let file = &expansion.original;
    let from_home = NewImport { module: Some(transfer.home.clone()), item: name.to_owned() };
    let had_it = file.file == work.from.file || transfer.has_wildcard(&expansion.expanded);
    let is_moved = |spot: &Spot| {
        let written = expansion.original_offset(spot.offset).unwrap_or_default();
        let around = file.facts().definitions_around(written);
        file.file == work.to.file && around.first().is_some_and(|top| file.slice(&top.name) == name)
    };
    for_each_session(expansion, |session| {
        session.redirect_imports(&transfer, name);
        session.unqualify(&transfer, &from_home);
        session.import_missing(|spot| {
            let word = spot.word();
            if word == name {
                return had_it.then(|| from_home.clone());
            }
            if !is_moved(spot) || !binds_at_top_level(work.from, word) {
                return None;
            }
            Some(match top_level_imports(work.from, word).first() {
                Some((import, item)) => transfer.copied(import, item),
                None => NewImport {
                    module: Some(absolute_name(&transfer.old_module)),
                    item: word.to_owned(),
                },
            })
        });
    })
}

pub fn keep_imports(old: &Source, expansion: &Expansion) -> Changes {
    for_each_session(expansion, |session| {
        session.import_missing(|spot| {
            let (import, item) = *top_level_imports(old, spot.word()).first()?;
            let module = module_text(old, import).map(str::to_owned);
            Some(NewImport { module, item: old.slice(&item.range).to_owned() })
        });
    })
}

impl Session<'_> {
    /// Rewrites each `from old import name`.
    fn redirect_imports(&mut self, transfer: &Transfer<'_>, name: &str) {
        let source = self.source;
        for (import, item) in source.import_items() {
            let is_ours = self.range.contains(&item.range.start)
                && origin(source, import, item) == format!("{}:{name}", transfer.old_module);
            let Some(module) = import.module.clone().filter(|_| is_ours) else { continue };
            if import.items.len() == 1 {
                self.changes.edit(source, Edit::replace(module, &transfer.home));
                continue;
            }
            let module = Some(transfer.home.clone());
            let new = NewImport { module, item: source.slice(&item.range).to_owned() };
            self.insert(import.statement.start, &new);
            for edit in source.import_removal(import, item) {
                self.changes.edit(source, edit);
            }
        }
    }

    /// Turns each `old.name` into `name`, and imports that.
    fn unqualify(&mut self, transfer: &Transfer<'_>, new: &NewImport) {
        let source = self.source;
        let mut accesses = Vec::new();
        for spot in source.mentions_in(&new.item, self.range.clone()) {
            if let Some(access) = source.node(&spot.word_range()).and_then(|node| node.parent())
                && let Some(owner) = access.child_by_field_name("object")
                && spot.is_accessed()
                && transfer.names_old_module(source, source.slice(&owner.byte_range()))
            {
                accesses.push(access.byte_range());
            }
        }
        let Some(first) = accesses.first().map(|access| source.spot(access.start)) else { return };
        let is_taken =
            self.mentions(&new.item).iter().any(|spot| binds(spot) && !spot.is_imported());
        if is_taken {
            return self.changes.hazards.push((first, Hazard::Unverified));
        }
        // The new import takes the place of one that is left with no use.
        let mut rest = self.mentions(first.word());
        rest.retain(|spot| accesses.iter().all(|access| access.start != spot.offset));
        let idle = match &rest[..] {
            [only] => source.facts().import_around(only.offset),
            _ => None,
        };
        match idle.filter(|import| import.items.len() == 1) {
            Some(import) => {
                self.changes.edit(source, Edit::replace(import.statement.clone(), new.statement()))
            }
            None => self.insert(self.statement_start(&first), new),
        }
        for access in accesses {
            self.changes.edit(source, Edit::replace(access, &new.item));
        }
    }

    /// Offers the first use of each name that neither the session nor its file binds.
    fn import_missing(&mut self, import_for: impl Fn(&Spot) -> Option<NewImport>) {
        let mut seen = HashSet::new();
        for spot in self.source.words_in(self.range.clone()) {
            let word = spot.word();
            if is_variable(&spot)
                && !spot.is_imported()
                && seen.insert(word.to_owned())
                && let Some(import) = import_for(&spot)
                && !self.mentions(word).iter().any(binds)
                && !binds_at_top_level(self.source, word)
            {
                self.insert(self.statement_start(&spot), &import);
            }
        }
    }

    fn mentions(&self, name: &str) -> Vec<Spot> {
        let mut mentions = self.source.mentions_in(name, self.range.clone());
        mentions.retain(is_variable);
        mentions
    }

    /// The start of the session's statement that has the spot.
    fn statement_start(&self, spot: &Spot) -> usize {
        let mut start = spot.offset;
        let mut child = self.source.node(&spot.word_range());
        while let Some(node) = child.filter(|node| node.start_byte() >= self.range.start) {
            if !["block", "module"].contains(&node.kind()) {
                start = node.start_byte();
            }
            child = node.parent();
        }
        start
    }

    fn insert(&mut self, start: usize, import: &NewImport) {
        let mut separator = "; ".to_owned();
        if self.source.starts_line(start) {
            separator = format!("\n{}", self.source.margin_at(start));
        }
        self.changes.edit(self.source, Edit::insert(start, import.statement() + &separator));
    }
}

fn is_variable(spot: &Spot) -> bool {
    let is_other_name = spot.is_marked("label") || spot.is_marked("import.module");
    spot.is_code() && !spot.is_accessed() && !is_other_name
}

fn binds(spot: &Spot) -> bool {
    spot.is_declaration() || spot.is_marked("assigned") || spot.is_imported()
}

fn binds_at_top_level(source: &Arc<Source>, name: &str) -> bool {
    let mentions = source.mentions(name);
    mentions.iter().any(|spot| is_variable(spot) && binds(spot) && spot.is_top_level())
}
