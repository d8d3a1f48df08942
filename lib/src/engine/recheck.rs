//! What an error says is missing may have come unseen, as a system header or a file to embed does.
//! So no turn is held for such an error without another look.

use std::collections::BTreeSet;

use lsphook_model::finding::Stage;

use super::Engine;
use super::hooks::Hook;
use super::news::is_own_error;
use super::projects::Project;
use crate::config::Strategy;
use crate::ledger::{Rank, Tracked};

impl Engine {
    pub(super) fn recheck_standing(&mut self, stop: &Hook) {
        let family = if self.is_silent(stop) { Vec::new() } else { self.answerable_for(stop) };
        let may_be_mended = |tracked: &Tracked| {
            tracked.finding.stage == Stage::Parse
                && family.iter().any(|member| is_own_error(*member, tracked))
        };
        // An error that is in doubt is not listed, so a look that may not end is worse than none.
        let will_answer = |project: &&mut Project| {
            project.spec.strategy != Strategy::Auto
                && project.checker.health().fault.is_none()
                && !project.pace.is_hopeless(self.config.policy.stop_budget / 4)
        };
        for Project { ledger, checker, .. } in self.projects.values_mut().filter(will_answer) {
            let doubted = ledger.standing().filter(|(.., tracked)| may_be_mended(tracked));
            for file in BTreeSet::from_iter(doubted.map(|(file, ..)| file.clone())) {
                checker.unsettle();
                ledger.want(ledger.whole.clone().unwrap_or(file), Rank::Likely);
            }
        }
    }
}
