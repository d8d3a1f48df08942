//! Python's rules for deleting and moving.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use tree_sitter::Node;

use super::modules::{absolute_name, files_of, join, module_of, relative_name, resolve};
use super::{Python, calls, deferral, examples, moves, transfer};
use crate::syntax::{
    CallRules, Changes, Definition, Deletion, Edit, Expansion, FileMove, Import, ImportItem, Kind,
    Refactoring, Source, Spot, SymbolMove, Syntax, Texts, effects, removal,
};

const PURE: &str = "abstractmethod bool bytes cache cached_property cast classmethod compile \
    contextmanager asynccontextmanager dataclass defaultdict deleter deprecated deque dict dirname \
    field final fixture float format frozenset get getLogger getenv getter int join len list \
    lru_cache max min namedtuple object overload override parametrize partial property range \
    runtime_checkable set setter sorted split staticmethod str strip sum timedelta total_ordering \
    tuple type unique wraps zip";

impl Refactoring for Python {
    fn deletion(&self, source: &Arc<Source>, definition: &Definition) -> Option<Result<Deletion>> {
        if definition.kind == Kind::Binding {
            return Some(Ok(Deletion::of(vec![unbinding(source, definition)?])));
        }
        let edits = self.statement_removal(source, &definition.extent);
        Some(Ok(Deletion { edits, hazards: effects(source, definition) }))
    }

    /// A block cannot be empty, and a `;` goes with a statement beside it.
    fn statement_removal(&self, source: &Source, statement: &Range<usize>) -> Vec<Edit> {
        let mut node = source.node(statement);
        while let Some(parent) = node.and_then(|node| node.parent())
            && !["block", "module"].contains(&parent.kind())
        {
            node = Some(parent);
        }
        let block = node.and_then(|node| node.parent()).filter(|parent| parent.kind() == "block");
        if let Some(block) = block.filter(|block| statement_count(*block) == 1) {
            let is_for_types = source.facts().mark_around("type_only", statement.start).is_some();
            if let Some(owner) = block.parent().filter(|_| is_for_types)
                && owner.child_by_field_name("alternative").is_none()
            {
                return self.statement_removal(source, &owner.byte_range());
            }
            return vec![Edit::replace(
                source.with_comments(statement.start)..statement.end,
                "pass",
            )];
        }
        let previous =
            node.and_then(|node| node.prev_sibling()).filter(|token| token.kind() == ";");
        match previous {
            Some(previous)
                if !source.slice(statement).ends_with(';')
                    && !source.starts_line(statement.start) =>
            {
                vec![Edit::delete(previous.start_byte()..statement.end)]
            }
            _ => removal(source, statement, statement),
        }
    }

    /// A class is taken to do nothing but make its instance.
    fn is_pure(&self, callee: &str) -> bool {
        let name = callee.rsplit('.').next().unwrap_or(callee);
        let is_mark = callee.starts_with("pytest.mark.") || callee == "pytest.param";
        is_mark || name.starts_with(char::is_uppercase) || PURE.split(' ').any(|pure| pure == name)
    }

    fn bound_name<'a>(&self, path: &'a str) -> &'a str {
        path.split('.').next().unwrap_or(path)
    }

    fn uses_of_global(&self, source: &Arc<Source>, name: &str) -> Vec<Spot> {
        let mut uses = source.mentions(name);
        uses.retain(|spot| {
            if !spot.is_code() {
                return spot.is_marked("names_in_text");
            }
            !spot.is_accessed()
                && !spot.is_marked("label")
                && !spot.is_imported()
                && !is_local(spot)
        });
        uses
    }

    /// `import a.b` is needed for `a.b`, and for a bare `a`, but not for `a.c` beside `import a.c`.
    fn uses_of_import(&self, source: &Arc<Source>, item: &ImportItem, name: &str) -> Vec<Spot> {
        let own = source.slice(&item.name);
        let mut uses = self.uses_of_global(source, name);
        if item.alias.is_none() && own.contains('.') {
            uses.retain(|spot| {
                let mut others = source.import_items().map(|(_, other)| source.slice(&other.name));
                spot.spells(own) || !others.any(|other| other.contains('.') && spot.spells(other))
            });
        }
        uses
    }

    fn is_reexport(&self, source: &Source, import: &Import, item: &ImportItem) -> bool {
        let is_redundant_alias = item
            .alias
            .as_ref()
            .is_some_and(|alias| source.slice(alias) == source.slice(&item.name));
        let is_marked = source.text.line(source.line_of(item.range.start)).contains("noqa");
        let statement = source.node(&import.statement);
        let is_tried = statement
            .and_then(|node| node.parent()?.parent())
            .is_some_and(|owner| ["try_statement", "except_clause"].contains(&owner.kind()));
        let is_packages_own = source.file.ends_with("__init__.py")
            && import.module.as_ref().is_some_and(|module| {
                resolve(&source.file, source.slice(module), &|path| path.exists()).is_some()
            });
        is_redundant_alias || is_marked || is_tried || is_packages_own
    }

    fn takes_through(&self, mention: &Spot, importer: &AbsPath) -> bool {
        let source = &mention.source;
        let module = self.module_name(importer);
        let names_it = |import: &Import| {
            let written = import.module.as_ref().map(|module| source.slice(module));
            written.is_some_and(|written| {
                let resolved = resolve(&source.file, written, &|path| path.exists());
                resolved.is_some_and(|module| files_of(&module).contains(importer))
            })
        };
        let is_starred = |import: &Import| import.items.is_empty() && names_it(import);
        mention.follows(&[module])
            || source.facts().import_around(mention.offset).is_some_and(names_it)
            || source.facts().imports.iter().any(is_starred)
    }

    fn loaded_files(
        &self,
        source: &Arc<Source>,
        exists: &dyn Fn(&AbsPath) -> bool,
    ) -> Vec<(usize, AbsPath)> {
        let facts = source.facts();
        let file_of =
            |name: &str| files_of(&resolve(&source.file, name, exists)?).into_iter().find(exists);
        let mut files = Vec::new();
        for (import, item) in source.import_items() {
            let start = import.statement.start;
            if facts.mark_around("body", start).or(facts.mark_around("type_only", start)).is_some()
            {
                continue;
            }
            let name = source.slice(&item.name);
            let file = match import.module.as_ref().map(|module| source.slice(module)) {
                Some(module) => file_of(&join(module, name)).or_else(|| file_of(module)),
                None => file_of(name),
            };
            files.extend(file.map(|file| (start, file)));
        }
        for import in facts.imports.iter().filter(|import| import.items.is_empty()) {
            let file = import.module.as_ref().and_then(|module| file_of(source.slice(module)));
            files.extend(file.map(|file| (import.statement.start, file)));
        }
        files
    }

    fn move_files(&self, work: &FileMove<'_>) -> Option<Result<Changes>> {
        Some(moves::update(work))
    }

    fn move_symbol(&self, work: &SymbolMove<'_>) -> Option<Result<Texts>> {
        Some(transfer::transfer(work))
    }

    fn move_in_examples(&self, work: &SymbolMove<'_>, expansion: &Expansion) -> Changes {
        examples::follow_move(work, expansion)
    }

    fn import_in_examples(&self, old: &Source, expansion: &Expansion) -> Changes {
        examples::keep_imports(old, expansion)
    }

    fn defer_import(&self, import: &Spot, loaded: &Source) -> Option<Arc<Source>> {
        deferral::defer(import, loaded)
    }

    /// A package that takes all of the old module's names goes on offering this one.
    fn reexport_edits(&self, work: &SymbolMove<'_>, source: &Source) -> Vec<Edit> {
        let name = work.name();
        let is_offered =
            !name.starts_with('_') && work.from.facts().marked("export_list").is_empty();
        let has_it = source.import_items().any(|(_, item)| source.binding(item) == Some(name));
        let stars = |file: &AbsPath| {
            source.facts().imports.iter().find(|import| {
                let written = import.module.as_ref().map(|module| source.slice(module));
                let module = written
                    .and_then(|written| resolve(&source.file, written, &|path| path.exists()));
                import.items.is_empty() && module == Some(module_of(file))
            })
        };
        if !source.file.ends_with("__init__.py")
            || !is_offered
            || has_it
            || stars(&work.to.file).is_some()
        {
            return Vec::new();
        }
        let Some(import) = stars(&work.from.file) else { return Vec::new() };
        let new = module_of(&work.to.file);
        let module = relative_name(&source.file, &new).unwrap_or_else(|| absolute_name(&new));
        let end = source.line_range(source.line_of(import.statement.end)).end;
        let margin = source.margin_at(import.statement.start);
        vec![Edit::insert(end, format!("\n{margin}from {module} import {name} as {name}"))]
    }

    fn call_rules(&self) -> Option<&'static CallRules> {
        Some(&calls::RULES)
    }

    fn declares_other_encoding(&self, text: &Text) -> bool {
        text.lines().take(2).filter(|line| line.starts_with('#')).any(|line| {
            let declared = line.split_once("coding:").or(line.split_once("coding="));
            declared.is_some_and(|(_, name)| !name.trim().to_lowercase().starts_with("utf"))
        })
    }
}

fn statement_count(block: Node<'_>) -> usize {
    block.named_children(&mut block.walk()).filter(|child| !child.is_extra()).count()
}

/// A name leaves a chain of assignments, and gives way to `_` in a pattern.
fn unbinding(source: &Source, definition: &Definition) -> Option<Edit> {
    let parent = source.node(&definition.name)?.parent()?;
    if parent.kind() != "assignment" {
        return Some(Edit::replace(definition.name.clone(), "_"));
    }
    let value = parent.child_by_field_name("right")?;
    // The value gets another parent, so it counts as rewritten.
    Some(Edit::replace(parent.byte_range(), source.slice(&value.byte_range())))
}

/// Whether a function around the mention has a parameter or a variable of its name.
fn is_local(mention: &Spot) -> bool {
    let source = &mention.source;
    let name = mention.word();
    let mut child = source.node(&mention.word_range());
    while let Some(node) = child
        && let Some(scope) = node.parent()
    {
        child = Some(scope);
        if !["function_definition", "lambda"].contains(&scope.kind()) {
            continue;
        }
        let parameters = scope.child_by_field_name("parameters");
        let names = parameters.map_or(Vec::new(), parameter_names);
        if names.contains(&mention.word_range()) {
            return true;
        }
        // Annotations and defaults are evaluated outside the function.
        if scope.child_by_field_name("body") != Some(node) {
            continue;
        }
        let facts = source.facts();
        let body = facts.mark_around("body", node.start_byte());
        let mut own = source.mentions_in(name, node.byte_range());
        own.retain(|spot| !spot.is_accessed() && facts.mark_around("body", spot.offset) == body);
        if own.iter().any(|spot| spot.is_marked("rebinding")) {
            return false;
        }
        let binds = |spot: &Spot| spot.definition().is_some() || spot.is_marked("assigned");
        if own.iter().any(binds) || names.iter().any(|range| source.slice(range) == name) {
            return true;
        }
    }
    false
}

fn parameter_names(parameters: Node<'_>) -> Vec<Range<usize>> {
    let mut names = Vec::new();
    for mut node in parameters.named_children(&mut parameters.walk()) {
        while let Some(first) = node.named_child(0) {
            node = first;
        }
        names.push(node.byte_range());
    }
    names
}
