//! What a move of a symbol can break without any checker seeing it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use lsphook_languages::syntax::{Hazard, Kind, Source, Spot, SymbolMove, effects};
use lsphook_model::path::AbsPath;

use super::context::QueryContext;
use super::edit::Revision;

/// What ties the moved code to its old module.
pub async fn of_leaving(
    context: &QueryContext<'_>,
    work: &SymbolMove<'_>,
) -> Result<Vec<(Spot, Hazard)>> {
    let from = work.from;
    let facts = from.facts();
    let keeps_folder = from.file.parent() == work.to.file.parent();
    let mut found = Vec::new();
    for definition in work.definitions {
        let places = from.unsure_places(&definition.extent, &|_| keeps_folder);
        found.extend(places.into_iter().map(|offset| (offset, Hazard::Place)));
        let mut states = facts.marked_in("module_state", &definition.extent);
        states.retain(|range| !from.spot(range.start).is_accessed());
        found.extend(states.into_iter().map(|range| (range.start, Hazard::ModuleState)));
        found.extend(
            effects(from, definition).into_iter().map(|(offset, _)| (offset, Hazard::LoadOrder)),
        );
    }
    found.extend(shared_variables(work).into_iter().map(|offset| (offset, Hazard::ModuleState)));
    let mut hazards: Vec<_> =
        found.into_iter().map(|(offset, hazard)| (from.spot(offset), hazard)).collect();
    let mentions = context.mentions(&from.syntax.module_name(&from.file)).await?;
    let mocks = mentions
        .into_iter()
        .filter(|mention| mention.source.is_same_language(from) && is_mock_of(work, mention));
    hazards.extend(mocks.map(|mention| (mention, Hazard::Mock)));
    Ok(hazards)
}

/// Where a top-level variable is assigned, if the move would part that from its definition or, where
/// an import copies a value, from its readers.
fn shared_variables(work: &SymbolMove<'_>) -> Vec<usize> {
    let from = work.from;
    let facts = from.facts();
    let mut offsets = Vec::new();
    let at_top_level =
        facts.marked("assigned").iter().filter(|range| facts.is_top_level(range.start));
    for range in facts.marked("rebinding").iter().chain(at_top_level) {
        let name = from.slice(range);
        let around = facts.definitions_around(range.start);
        let definitions: Vec<_> =
            facts.definitions.iter().filter(|found| from.slice(&found.name) == name).collect();
        let is_local = from.dialect.has_live_imports
            && !definitions
                .iter()
                .any(|found| facts.is_top_level(found.name.start) && found.kind != Kind::Function);
        let is_shadowed = from.dialect.has_live_imports
            && around.first().is_some_and(|outer| {
                definitions
                    .iter()
                    .any(|found| found != outer && outer.extent.contains(&found.name.start))
            });
        if is_local || is_shadowed {
            continue;
        }
        let is_parted = if work.covers(range.start) {
            name != work.name()
        } else if from.dialect.has_live_imports {
            name == work.name()
        } else {
            name == work.name()
                || (!work.uses_of(name).is_empty() && !facts.is_top_level(range.start))
        };
        if is_parted {
            offsets.push(range.start);
        }
    }
    offsets
}

/// A mock of the old module no longer reaches the moved code, or what that code uses.
fn is_mock_of(work: &SymbolMove<'_>, module: &Spot) -> bool {
    if module.is_marked("mock") {
        let end = module.after_word().split(['"', '\'']).next().unwrap_or_default();
        return !end.contains('/');
    }
    let is_patched =
        module.is_marked("dotted_name") || (module.is_code() && module.is_marked("lookup"));
    let rest = module.after_word().trim_start_matches(['.', ',', ' ', '"', '\'']);
    let member = module.source.spot(module.source.as_str().len() - rest.len());
    // A patch of `module.os.getcwd` changes the one `os`, whoever imports it.
    let is_last = member.after_word().starts_with(['"', '\'']);
    is_patched && is_last && !work.uses_of(member.word()).is_empty()
}

/// The new imports that close a cycle in which loading may fail.
pub async fn cycles(
    context: &QueryContext<'_>,
    revisions: &[Revision],
) -> Result<Vec<(Spot, Hazard)>> {
    let mut before = Modules::new(context, &[]);
    let mut after = Modules::new(context, revisions);
    let mut hazards = Vec::new();
    for Revision { new, .. } in revisions {
        let known: HashSet<_> =
            before.imports(&new.file).into_iter().map(|(_, file)| file).collect();
        for (import, file) in after.imports(&new.file) {
            if known.contains(&file) {
                continue;
            }
            let Some(mut cycle) = after.way(&file, &new.file) else { continue };
            let is_old_cycle =
                before.way(&file, &new.file).is_some() && before.way(&new.file, &file).is_some();
            if is_old_cycle {
                cycle.clear();
            }
            cycle.push(import.clone());
            if !new.dialect.has_live_imports || cycle.iter().any(is_used_while_loading) {
                hazards.push((import, Hazard::Cycle));
            }
        }
    }
    Ok(hazards)
}

/// Which files load which, as the files are or as a change would leave them.
struct Modules<'a> {
    context: &'a QueryContext<'a>,
    revisions: &'a [Revision],
    imports: HashMap<AbsPath, Vec<(Spot, AbsPath)>>,
}

impl<'a> Modules<'a> {
    fn new(context: &'a QueryContext<'a>, revisions: &'a [Revision]) -> Self {
        Self { context, revisions, imports: HashMap::new() }
    }

    fn revised(&self, file: &AbsPath) -> Option<Arc<Source>> {
        self.revisions
            .iter()
            .find(|revision| revision.new.file == *file)
            .map(|revision| revision.new.clone())
    }

    /// Each file that this one loads, with the import that does it.
    fn imports(&mut self, file: &AbsPath) -> Vec<(Spot, AbsPath)> {
        if let Some(known) = self.imports.get(file) {
            return known.clone();
        }
        let exists = |path: &AbsPath| {
            !self.context.is_library(path) && (path.is_file() || self.revised(path).is_some())
        };
        let mut imports = Vec::new();
        if let Some(source) = self.revised(file).or_else(|| self.context.source(file).ok()) {
            for (offset, loaded) in source.syntax.loaded_files(&source, &exists) {
                imports.push((source.spot(offset), loaded));
            }
        }
        self.imports.insert(file.clone(), imports.clone());
        imports
    }

    /// The imports on the shortest way from one file to another.
    fn way(&mut self, start: &AbsPath, goal: &AbsPath) -> Option<Vec<Spot>> {
        let mut seen = HashSet::from([start.clone()]);
        let mut queue = VecDeque::from([(start.clone(), Vec::new())]);
        while let Some((file, way)) = queue.pop_front() {
            if file == *goal {
                return Some(way);
            }
            for (import, loaded) in self.imports(&file) {
                if seen.insert(loaded.clone()) {
                    queue.push_back((loaded, [way.as_slice(), &[import]].concat()));
                }
            }
        }
        None
    }
}

/// Whether the file uses what an import gives it outside any function, directly or through its own
/// definitions.
fn is_used_while_loading(import: &Spot) -> bool {
    let source = &import.source;
    let facts = source.facts();
    let Some(statement) = facts.import_around(import.offset) else { return true };
    let mut names: Vec<_> =
        statement.items.iter().filter_map(|item| source.binding(item)).collect();
    let mut done = 0;
    while let Some(&name) = names.get(done) {
        for spot in source.syntax.uses_of_global(source, name) {
            if !spot.is_code()
                || spot.is_declaration()
                || spot.is_imported()
                || spot.is_marked("type_only")
            {
                continue;
            }
            if !spot.is_marked("body") {
                return true;
            }
            // An unnamed function at the top level may be called at once.
            let Some(user) = facts.definitions_around(spot.offset).into_iter().next() else {
                return true;
            };
            if !names.contains(&source.slice(&user.name)) {
                names.push(source.slice(&user.name));
            }
        }
        done += 1;
    }
    false
}
