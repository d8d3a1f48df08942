//! Takes out the imports that a change has left without a use.

use std::sync::Arc;

use anyhow::Result;

use super::removal::removal;
use super::{Edit, Import, ImportItem, Source};

impl Source {
    /// The name that an import gives to the file. `None` for one that gives none, or all.
    pub fn binding(&self, item: &ImportItem) -> Option<&str> {
        let name = match &item.alias {
            Some(alias) => self.slice(alias),
            None => self.syntax.bound_name(self.slice(&item.name)),
        };
        (self.dialect.is_free_name(name) && name != "_").then_some(name)
    }

    pub fn import_items(&self) -> impl Iterator<Item = (&Import, &ImportItem)> {
        let imports = self.facts().imports.iter();
        imports.flat_map(|import| import.items.iter().map(move |item| (import, item)))
    }

    /// The edits that remove one item, and its statement if it has no other.
    pub(crate) fn import_removal(&self, import: &Import, item: &ImportItem) -> Vec<Edit> {
        if import.items.len() == 1 {
            return self.syntax.statement_removal(self, &import.statement);
        }
        // A nested list goes with its last item.
        let mut range = item.range.clone();
        let mut node = self.outer_node(&range);
        while let Some(parent) = node.and_then(|node| node.parent()) {
            let inside = import
                .items
                .iter()
                .filter(|other| parent.byte_range().contains(&other.range.start));
            if inside.count() > 1 {
                break;
            }
            range = parent.byte_range();
            node = Some(parent);
        }
        removal(self, &range, &range)
    }
}

/// The new text without the imports that only the old one used. `is_needed_elsewhere` says whether
/// another file takes a name from this one.
pub fn without_orphaned_imports(
    old: &Arc<Source>,
    new: &Arc<Source>,
    is_needed_elsewhere: &dyn Fn(&str) -> bool,
) -> Result<Arc<Source>> {
    let mut source = new.clone();
    loop {
        let is_orphan = |(import, item): &(&Import, &ImportItem)| {
            let Some(name) = source.binding(item) else { return false };
            source.syntax.uses_of_import(&source, item, name).is_empty()
                && old.import_items().any(|(_, old_item)| {
                    old.slice(&old_item.range) == source.slice(&item.range)
                        && old.syntax.is_import_droppable(
                            old,
                            &old.syntax.uses_of_import(old, old_item, name),
                        )
                })
                && !source.syntax.is_reexport(&source, import, item)
                && !is_needed_elsewhere(name)
        };
        let Some((import, item)) = source.import_items().find(is_orphan) else { break };
        source = source.edited(&source.import_removal(import, item))?;
    }
    Ok(source)
}
