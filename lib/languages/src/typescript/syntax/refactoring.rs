//! TypeScript's rules for deleting and moving. tsserver rewrites the imports.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use lsphook_workspace::files::text;

use super::{TypeScript, calls};
use crate::syntax::{
    CallRules, Definition, Deletion, Edit, Import, ImportItem, Kind, Refactoring, Relocation,
    Source, SymbolMove, effects, removal,
};

const PURE: &str = "BigInt Boolean Number String Symbol bind concat create createContext entries \
    filter for forwardRef freeze from fromEntries join keys lazy map max memo min pow repeat \
    replace slice split values";

const CONFIGS: [&str; 3] = ["tsconfig.json", "tsconfig.base.json", "tsconfig.app.json"];
const KEEP_IMPORTS: [&str; 4] = [
    "verbatimModuleSyntax",
    "preserveValueImports",
    "importsNotUsedAsValues",
    "emitDecoratorMetadata",
];

const ENDINGS: &[(&str, &str)] = &[
    ("", ".ts"),
    ("", ".tsx"),
    ("", ".d.ts"),
    ("", ".js"),
    ("", ".jsx"),
    ("", ".json"),
    (".js", ".ts"),
    (".js", ".tsx"),
    (".jsx", ".tsx"),
    (".mjs", ".mts"),
    (".cjs", ".cts"),
    ("", "/index.ts"),
    ("", "/index.tsx"),
    ("", "/index.js"),
    ("", "/index.jsx"),
];

impl Refactoring for TypeScript {
    /// A name leaves a hole in an array's pattern. A rest element would gain an object's key.
    fn deletion(&self, source: &Arc<Source>, definition: &Definition) -> Option<Result<Deletion>> {
        if definition.kind != Kind::Binding {
            return None;
        }
        let mut item = source.node(&definition.name)?;
        if item.parent()?.kind() == "pair_pattern" {
            item = item.parent()?;
        }
        let pattern = item.parent()?;
        let range = item.byte_range();
        let has_rest =
            pattern.children(&mut pattern.walk()).any(|other| other.kind() == "rest_pattern");
        if pattern.kind() == "array_pattern" {
            Some(Ok(Deletion::of(vec![Edit::delete(range)])))
        } else if pattern.named_child_count() == 1 {
            let node = pattern.parent()?.byte_range();
            let is_alone = pattern.parent()?.parent()?.named_child_count() == 1;
            let extent = if is_alone { definition.statement.clone() } else { node };
            let whole = Definition { node: extent.clone(), extent, ..definition.clone() };
            Some(Ok(Deletion {
                edits: removal(source, &whole.node, &whole.extent),
                hazards: effects(source, &whole),
            }))
        } else if has_rest {
            None
        } else {
            Some(Ok(Deletion::of(removal(source, &range, &range))))
        }
    }

    /// The builders of schemas and styles, such as `z.object`, only make a value.
    fn is_pure(&self, callee: &str) -> bool {
        let name = callee.rsplit('.').next().unwrap_or(callee);
        callee.starts_with("z.")
            || callee.starts_with("styled")
            || PURE.split(' ').any(|pure| pure == name)
    }

    /// The classic transform of JSX calls `React`, and markup uses names that no tree here shows.
    fn is_reexport(&self, source: &Source, _: &Import, item: &ImportItem) -> bool {
        source.binding(item) == Some("React") && source.as_str().contains("</")
    }

    fn loaded_files(
        &self,
        source: &Arc<Source>,
        exists: &dyn Fn(&AbsPath) -> bool,
    ) -> Vec<(usize, AbsPath)> {
        let facts = source.facts();
        let mut files = Vec::new();
        for specifier in facts.marked("import.module") {
            let written = source.slice(specifier);
            let is_loaded = match facts.import_around(specifier.start) {
                Some(import) => !is_for_types(source, import) && !is_elided(source, import),
                None => facts.mark_around("body", specifier.start).is_none(),
            };
            if !is_loaded || !written.starts_with('.') {
                continue;
            }
            let target = source.file.join("..").join(written);
            let implied = ENDINGS.iter().filter_map(|(spelled, real)| {
                Some(target.join(format!("{}{real}", target.to_str()?.strip_suffix(spelled)?)))
            });
            let file = std::iter::once(target.clone()).chain(implied).find(exists);
            files.extend(file.map(|file| (specifier.start, file)));
        }
        files
    }

    fn call_rules(&self) -> Option<&'static CallRules> {
        Some(&calls::RULES)
    }

    /// tsserver updates the imports of the old module, but not an `export ... from` it.
    fn reexport_edits(&self, work: &SymbolMove<'_>, source: &Source) -> Vec<Edit> {
        let relocation = Relocation { old: work.from.file.clone(), new: work.to.file.clone() };
        let declaration =
            work.from.slice(&(work.definitions[0].extent.start..work.definitions[0].name.start));
        let has_word = |wanted: &str| declaration.split_whitespace().any(|word| word == wanted);
        let exports = || {
            source
                .facts()
                .imports
                .iter()
                .filter(|import| source.slice(&import.statement).starts_with("export"))
        };
        let is_starred = |import: &Import| {
            source.slice(&import.statement).split_whitespace().take(3).eq(["export", "*", "from"])
        };
        let mut edits = Vec::new();
        for import in exports() {
            let Some(module) = &import.module else { continue };
            let Some(path) = relocation
                .respelled(source, module)
                .filter(|_| source.as_str()[module.start..].starts_with('.'))
            else {
                continue;
            };
            let statement = &import.statement;
            let quote = &source.as_str()[module.start - 1..module.start];
            let ending = source.slice(&(module.end..statement.end));
            let add = |is_type: bool, item: &str| {
                let keyword = if is_type { "export type" } else { "export" };
                let end = source.line_range(source.line_of(statement.end)).end;
                Edit::insert(end, format!("\n{keyword} {{ {item} }} from {quote}{path}{ending}"))
            };
            let has_new_module = exports().any(|other| {
                is_starred(other)
                    && other.module.as_ref().is_some_and(|other| source.slice(other) == path)
            });
            if is_starred(import) && has_word("export") && !has_word("default") && !has_new_module {
                edits.push(add(has_word("interface") || has_word("type"), work.name()));
            }
            let specifiers = source.facts().marked_in("export.item", statement);
            let is_ours = |range: &&Range<usize>| {
                source.slice(range).trim_start_matches("type ").split_whitespace().next()
                    == Some(work.name())
            };
            match specifiers.iter().find(is_ours) {
                Some(_) if specifiers.len() == 1 => {
                    edits.push(Edit::replace(module.clone(), &path))
                }
                Some(own) => {
                    edits.extend(removal(source, own, own));
                    edits.push(add(is_for_types(source, import), source.slice(own)));
                }
                None => {}
            }
        }
        edits
    }

    fn implied_endings(&self) -> &'static [(&'static str, &'static str)] {
        ENDINGS
    }
}

fn is_for_types(source: &Source, import: &Import) -> bool {
    source.slice(&import.statement).split_whitespace().nth(1) == Some("type")
}

/// The compiler drops an import whose names are used only in types, unless it is told to keep it.
fn is_elided(source: &Arc<Source>, import: &Import) -> bool {
    let is_only_a_type = |item: &ImportItem| {
        source.binding(item).is_some_and(|name| {
            let uses = TypeScript.uses_of_global(source, name);
            uses.iter().all(|spot| !spot.is_code() || spot.is_marked("type_only"))
        })
    };
    let keeps_imports = |config: AbsPath| {
        text::read(&config)
            .is_ok_and(|text| KEEP_IMPORTS.iter().any(|option| text.as_str().contains(option)))
    };
    let ending = source.file.extension().unwrap_or_default();
    let mut configs =
        source.file.ancestors().skip(1).flat_map(|folder| CONFIGS.map(|name| folder.join(name)));
    ["ts", "tsx", "mts", "cts"].iter().any(|typescript| ending == *typescript)
        && !import.items.is_empty()
        && import.items.iter().all(is_only_a_type)
        && !configs.any(keeps_imports)
}
