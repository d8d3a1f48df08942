//! Judges one change by itself, outside any session, as `lsphook check --since` does.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;

use super::{Ledger, Origin};
use crate::changes::{Author, Changes, Signature};
use crate::ids::{AgentId, CheckerId, Counter, StateId, StretchId, TurnId};
use crate::input::{ChangeSet, FindingsByFile, JobResult, Scope};

/// Which findings of `after` a change caused, by the rules that hold for an agent's change. Gives
/// each one's file and its index there.
pub fn new_findings(
    root: &AbsPath,
    before: FindingsByFile,
    change: &ChangeSet,
    after: FindingsByFile,
) -> BTreeSet<(AbsPath, usize)> {
    let (mut changes, mut ids) = (Changes::default(), Counter::default());
    let author = Author::Agent(AgentId::default());
    let signature = Signature { author, stretch: StretchId::default(), turn: TurnId::default() };
    changes.record(signature, change, &BTreeSet::new());
    let mut ledger =
        Ledger::with(CheckerId::default(), Scope::Project, root.clone(), changes.now());
    for (state, by_file) in [(StateId::default(), before), (changes.now(), after)] {
        let answer =
            JobResult { by_subject: [(root.clone(), by_file)].into(), ..JobResult::default() };
        ledger.observe(state, None, &answer, &changes, &mut ids);
    }
    let pages = ledger.findings.record(root).iter();
    let indexed = pages.flat_map(|(file, page)| {
        page.findings.iter().enumerate().map(move |(index, tracked)| (file, index, tracked))
    });
    let new = indexed.filter(|(.., tracked)| tracked.origin != Origin::Old);
    new.map(|(file, index, _)| (file.clone(), index)).collect()
}
