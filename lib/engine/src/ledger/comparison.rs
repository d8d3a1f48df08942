//! Judges one change by itself, outside any session, as `lsphook check --since` does.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;

use super::{Ledger, Origin};
use crate::changes::{Author, Changes, Signature};
use crate::ids::{AgentId, CheckerId, Counter, StateId, StretchId, TurnId};
use crate::input::{Answer, Change, Scope, Sighting};

/// Which findings of `after` a change caused, by the rules that hold for an agent's change. Gives
/// each one's file and its index there.
pub fn new_findings(
    root: &AbsPath,
    before: Sighting,
    change: &Change,
    after: Sighting,
) -> BTreeSet<(AbsPath, usize)> {
    let (mut changes, mut ids) = (Changes::default(), Counter::default());
    let author = Author::Agent(AgentId::default());
    let signature = Signature { author, stretch: StretchId::default(), turn: TurnId::default() };
    changes.record(signature, change, &BTreeSet::new());
    let mut ledger =
        Ledger::with(CheckerId::default(), Scope::Project, root.clone(), changes.now());
    for (state, sighting) in [(StateId::default(), before), (changes.now(), after)] {
        let answer = Answer { sightings: [(root.clone(), sighting)].into(), ..Answer::default() };
        ledger.observe(state, None, &answer, &changes, &mut ids);
    }
    let pages = ledger.findings.record(root).iter();
    let indexed = pages.flat_map(|(file, page)| {
        page.findings.iter().enumerate().map(move |(index, tracked)| (file, index, tracked))
    });
    let new = indexed.filter(|(.., tracked)| tracked.origin != Origin::Old);
    new.map(|(file, index, _)| (file.clone(), index)).collect()
}
