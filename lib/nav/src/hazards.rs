//! What a move of a symbol can break without any checker seeing it.

use anyhow::Result;
use lsphook_languages::syntax::{Hazard, Kind, Spot, SymbolMove, effects};

use super::context::QueryContext;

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
