//! What one hook has to tell its agent. This only reads the engine's state.

mod after_call;
mod candidates;
mod stop;

use std::collections::BTreeSet;

pub use after_call::{after_call, fixable};
pub use stop::{at_stop, is_sure_to_hold};

use crate::checkers::CheckerState;
use crate::input::HookKind;
use crate::outbox::Draft;
use crate::report::Notice;
use crate::scheduler::Queue;
use crate::view::HookView;

/// The name under which lsphook's own delays are told.
const OWN_NAME: &str = "lsphook";

/// For a hook whose time ran out before the disk had been scanned.
pub fn without_scan(view: &HookView<'_>) -> Draft {
    let hook = view.pending.hook();
    let mut draft = Draft {
        behind: view.mailbox.behind().clone(),
        open_reads: view.mailbox.reads().clone(),
        last_change: view.mailbox.answered(),
        ..Draft::default()
    };
    let unchecked = match &hook.kind {
        HookKind::Stop(stop) => {
            draft.news.unfinished.insert(OWN_NAME.to_owned());
            return Draft { stop: Some(stop.repeated), last_change: view.last_change(), ..draft };
        }
        HookKind::After(call) if call.command.is_none() => &call.sources & &call.writes,
        HookKind::After(_) | HookKind::BatchEnd => [hook.folder.clone()].into(),
        _ => BTreeSet::new(),
    };
    if !unchecked.is_empty() {
        draft.news.pending.insert(OWN_NAME.to_owned(), unchecked);
    }
    draft
}

/// Names a checker that has failed, and that will not judge the agent's work.
fn add_failure(view: &HookView<'_>, checker: &CheckerState, queue: &Queue, draft: &mut Draft) {
    if let Some(failure) = checker.grave_failure()
        && queue.is_stalled()
        && view.is_unfinished(checker)
    {
        let root = checker.profile().root.clone();
        draft.failures.push((Notice::Unavailable(failure.clone()), root));
    }
}
