//! Judges one change by itself, outside any session, as `lsphook check --since` does.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;

use super::{Ledger, Origin};
use crate::changes::{Author, Authorship, Changes};
use crate::ids::{AgentId, CheckerId, Counter, OperationId, StateId, TurnId};
use crate::input::{ChangeSet, FindingsByFile, JobResult, Scope};

/// Says which findings of `after` a change caused, by the rules that hold for an agent's change.
/// Gives the file of each, and the finding's index there.
pub fn new_findings(
    root: &AbsPath,
    before: FindingsByFile,
    change: &ChangeSet,
    after: FindingsByFile,
) -> BTreeSet<(AbsPath, usize)> {
    let by = Authorship {
        author: Author::Agent(AgentId::default()),
        operation: OperationId::default(),
        turn: TurnId::default(),
    };
    let mut changes = Changes::default();
    changes.record(by, change, &BTreeSet::new());
    let mut ledger =
        Ledger::with(CheckerId::default(), Scope::Project, root.clone(), changes.now());
    let mut ids = Counter::default();
    for (state, found) in [(StateId::default(), before), (changes.now(), after)] {
        let result = JobResult { by_subject: [(root.clone(), found)].into(), ..Default::default() };
        ledger.observe(state, None, &result, &changes, &mut ids);
    }
    let mut new = BTreeSet::new();
    for (file, page) in ledger.records.record(root) {
        for (index, tracked) in page.findings.iter().enumerate() {
            if tracked.origin != Origin::Old {
                new.insert((file.clone(), index));
            }
        }
    }
    new
}
