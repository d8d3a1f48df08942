//! What a move of a symbol does to the order of loading: the import cycles that it closes, the opening
//! of those that can be opened, and the modules that it would load early.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use lsphook_languages::syntax::{Hazard, Kind, Source, Spot, SymbolMove};
use lsphook_model::path::AbsPath;

use super::context::QueryContext;
use super::edit::{Draft, Revision};

/// Defers the new imports that close a cycle, first those of the new file. Gives a note for each file
/// in which it did.
pub fn open(
    context: &QueryContext<'_>,
    draft: &mut Draft<'_>,
    work: &SymbolMove<'_>,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    if may_run_before_its_neighbours(work) {
        return Ok(notes);
    }
    loop {
        let revisions = draft.revisions()?;
        let modules = Modules::new(context, &revisions);
        let mut imports = closing_imports(context, &revisions);
        // Another file may pass the symbol on, so its import stays.
        imports.retain(|(import, _)| [&work.from.file, &work.to.file].contains(&import.file()));
        imports.sort_by_key(|(import, _)| *import.file() != work.to.file);
        let deferred = imports.iter().find_map(|(import, loaded)| {
            let source = import.source.syntax.defer_import(import, &*modules.source(loaded)?)?;
            (!is_used_while_loading(import)).then_some(source)
        });
        let Some(source) = deferred else { return Ok(notes) };
        draft.rewrite(&source)?;
        let file = context.shown(&source.file);
        let note = format!("to avoid an import cycle, {file} imports some names only where needed");
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
}

/// Whether the old module may run the symbol before it has defined all that the symbol uses. A
/// deferred import would then fail, even if that call does not get to the use.
fn may_run_before_its_neighbours(work: &SymbolMove<'_>) -> bool {
    let from = work.from;
    let Some(first_run) = uses_while_loading(from, vec![work.name()]).into_iter().min() else {
        return false;
    };
    from.facts().definitions.iter().any(|definition| {
        let start = definition.name.start;
        let is_later_neighbour =
            start > first_run && from.facts().is_top_level(start) && !work.covers(start);
        is_later_neighbour && !work.uses_of(from.slice(&definition.name)).is_empty()
    })
}

pub fn hazards(context: &QueryContext<'_>, revisions: &[Revision]) -> Vec<(Spot, Hazard)> {
    let imports = closing_imports(context, revisions);
    imports.into_iter().map(|(import, _)| (import, Hazard::Cycle)).collect()
}

/// The imports of `target` inside functions that would no longer put off its loading. A project puts
/// that off for a module whose libraries are slow to load, or that not every user has.
pub async fn overtaken_imports(
    context: &QueryContext<'_>,
    revisions: &[Revision],
    target: &Source,
) -> Result<Vec<(Spot, Hazard)>> {
    if !target.file.exists() {
        return Ok(Vec::new());
    }
    let mut before = Modules::new(context, &[]);
    let mut after = Modules::new(context, revisions);
    let mut imports = context.mentions(&target.syntax.module_name(&target.file)).await?;
    imports.retain(|spot| {
        spot.source.is_same_language(target)
            && spot.is_marked("body")
            && spot.source.facts().import_around(spot.offset).is_some()
    });
    imports.retain(|spot| {
        // It also serves the files of its own package that load it.
        let package = spot.file().join("..");
        let changed = revisions.iter().map(|revision| &revision.new.file);
        changed.chain([spot.file()]).filter(|file| file.starts_with(&package)).any(|file| {
            before.way(file, spot.file()).is_some()
                && before.way(file, &target.file).is_none()
                && after.way(file, &target.file).is_some()
                && !after.libraries(file).is_subset(&before.libraries(file))
        })
    });
    Ok(imports.into_iter().map(|spot| (spot, Hazard::LoadOrder)).collect())
}

/// The new imports that close a cycle in which loading may fail, each with the file that it loads.
fn closing_imports(context: &QueryContext<'_>, revisions: &[Revision]) -> Vec<(Spot, AbsPath)> {
    let mut before = Modules::new(context, &[]);
    let mut after = Modules::new(context, revisions);
    let mut closing = Vec::new();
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
                closing.push((import, file));
            }
        }
    }
    closing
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

    fn source(&self, file: &AbsPath) -> Option<Arc<Source>> {
        self.revised(file).or_else(|| self.context.source(file).ok())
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
        if let Some(source) = self.source(file) {
            for (offset, loaded) in source.syntax.loaded_files(&source, &exists) {
                imports.push((source.spot(offset), loaded));
            }
        }
        self.imports.insert(file.clone(), imports.clone());
        imports
    }

    /// The modules from outside the project that load when this file does.
    fn libraries(&mut self, start: &AbsPath) -> HashSet<String> {
        let mut libraries = HashSet::new();
        let mut seen = HashSet::from([start.clone()]);
        let mut waiting = vec![start.clone()];
        while let Some(file) = waiting.pop() {
            let Some(source) = self.source(&file) else { continue };
            let own = self.imports(&file);
            for (import, item) in source.import_items() {
                let start = source.spot(import.statement.start);
                let is_own = own.iter().any(|(spot, _)| import.statement.contains(&spot.offset));
                if !is_own && !start.is_marked("body") && !start.is_marked("type_only") {
                    libraries.insert(
                        source.slice(import.module.as_ref().unwrap_or(&item.name)).to_owned(),
                    );
                }
            }
            waiting.extend(
                own.into_iter()
                    .map(|(_, loaded)| loaded)
                    .filter(|loaded| seen.insert(loaded.clone())),
            );
        }
        libraries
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

fn is_used_while_loading(import: &Spot) -> bool {
    let source = &import.source;
    let Some(statement) = source.facts().import_around(import.offset) else { return true };
    let names = statement.items.iter().filter_map(|item| source.binding(item)).collect();
    !uses_while_loading(source, names).is_empty()
}

/// Where the file uses these names outside any function, directly or through its own definitions.
fn uses_while_loading<'a>(source: &'a Arc<Source>, mut names: Vec<&'a str>) -> Vec<usize> {
    let given = names.len();
    let mut offsets = Vec::new();
    let mut done = 0;
    while let Some(&name) = names.get(done) {
        for spot in source.syntax.uses_of_global(source, name) {
            let is_about_types = spot.is_marked("type_only") || spot.is_marked("annotation");
            if !spot.is_code() || spot.is_declaration() || spot.is_imported() || is_about_types {
                continue;
            }
            let runs_later = spot.is_marked("body") || (done >= given && is_only_named(&spot));
            // An unnamed function at the top level may be called at once.
            let user = source.facts().definitions_around(spot.offset).into_iter().next();
            match user.filter(|_| runs_later).map(|user| source.slice(&user.name)) {
                None => offsets.push(spot.offset),
                Some(user) if !names.contains(&user) => names.push(user),
                Some(_) => {}
            }
        }
        done += 1;
    }
    offsets
}

/// To derive from a class, or to put it or a function in a variable, runs none of its functions.
fn is_only_named(spot: &Spot) -> bool {
    let innermost = spot.source.facts().definitions_around(spot.offset).pop();
    let is_stored = innermost.is_some_and(|definition| {
        definition.kind == Kind::Variable
            && !spot.source.slice(&definition.extent).contains(['(', '`'])
    });
    is_stored || spot.is_marked("base")
}
