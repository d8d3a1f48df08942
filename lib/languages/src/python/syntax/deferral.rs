//! Opens an import cycle as Python programs do: a name is imported in the functions that use it, and
//! under `TYPE_CHECKING` for annotations.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Python;
use super::imports::{NewImport, add_type_imports, module_text};
use super::modules::{absolute_name, module_of};
use super::transfer::top_level_imports;
use crate::syntax::{Edit, Kind, Refactoring, Source, Spot, effects};

/// `None` if the file needs one of the statement's names while it loads.
pub fn defer(at: &Spot, loaded: &Source) -> Option<Arc<Source>> {
    let source = &at.source;
    let facts = source.facts();
    let import =
        facts.import_around(at.offset).filter(|_| source.margin_at(at.offset).is_empty())?;
    let statement = |items: &[&str]| {
        let module = module_text(source, import).map(str::to_owned);
        NewImport { module, item: items.join(", ") }.statement()
    };
    let mut for_types = Vec::new();
    // The items that each function needs, by the start of its first statement.
    let mut in_functions: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    for item in &import.items {
        let name = source.binding(item)?;
        let written = source.slice(&item.range);
        let uses = Python.uses_of_import(source, item, name);
        if uses.is_empty() || Python.is_reexport(source, import, item) {
            return None;
        }
        let has_type_import = top_level_imports(source, name).len() > 1;
        for spot in uses {
            if !is_unevaluated(&spot) {
                in_functions.entry(first_statement(&spot)?).or_default().push(written);
            } else if !has_type_import {
                for_types.push(statement(&[written]));
            }
        }
    }
    let may_load_twice = !in_functions.is_empty() && (is_script(source) || is_script(loaded));
    if import.items.is_empty() || may_load_twice {
        return None;
    }

    let mut edits = Python.statement_removal(source, &import.statement);
    for (start, mut items) in in_functions {
        items.dedup();
        let gap = if facts.import_around(start).is_some() { "\n" } else { "\n\n" };
        let text = format!("{}{gap}{}", statement(&items), source.margin_at(start));
        edits.push(Edit::insert(source.with_comments(start), text));
    }
    for_types.dedup();
    let first_party = absolute_name(&module_of(&source.file));
    add_type_imports(&source.edited(&edits).ok()?, &for_types, &first_party).ok()
}

/// Whether it is in a function's annotation that nothing evaluates.
fn is_unevaluated(spot: &Spot) -> bool {
    let source = &spot.source;
    let are_all_deferred = source.import_items().any(|(import, item)| {
        module_text(source, import) == Some("__future__")
            && source.slice(&item.name) == "annotations"
    });
    // A decorator may read the annotations.
    let around = source.facts().definitions_around(spot.offset);
    let is_decorated = around.last().is_some_and(|owner| !effects(source, owner).is_empty());
    spot.is_marked("annotation") && (are_all_deferred || !spot.is_code()) && !is_decorated
}

/// In the outermost function whose body has the use, the first statement after the docstring.
fn first_statement(spot: &Spot) -> Option<usize> {
    let source = &spot.source;
    let facts = source.facts();
    let around = facts.definitions_around(spot.offset);
    let function = around.iter().find(|definition| definition.kind == Kind::Function)?;
    let body = source.node(&function.name)?.parent()?.child_by_field_name("body")?;
    let first = body.named_children(&mut body.walk()).find(|statement| {
        !statement.is_extra() && facts.mark_around("docstring", statement.start_byte()).is_none()
    })?;
    let start = first.start_byte();
    // After `global name`, an import would bind the module's variable.
    let is_global = facts
        .marked_in("rebinding", &body.byte_range())
        .iter()
        .any(|name| source.slice(name) == spot.word());
    (start <= spot.offset && source.starts_line(start) && !is_global).then_some(start)
}

/// A file that runs as a program would run a second time when a function imports it by its name.
fn is_script(source: &Source) -> bool {
    source.file.ends_with("__main__.py")
        || !source.file.join("../__init__.py").exists()
        || source.as_str().contains("__name__ == \"__main__\"")
        || source.as_str().contains("__name__ == '__main__'")
}
