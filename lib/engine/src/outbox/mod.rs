//! What each agent has been told, and what it has yet to be. Only what a hook has printed counts.

mod mailbox;

use std::collections::BTreeMap;
use std::path::Path;

use lsphook_model::event::Report;
use lsphook_model::path::AbsPath;
pub use mailbox::{Draft, Mailbox, Told};
use serde::{Deserialize, Serialize};

use self::mailbox::Receipt;
use crate::ids::{AgentId, HookId};
use crate::ledger::{Duplicate, Gone};
use crate::report::{Caps, Notice};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outbox {
    mailboxes: BTreeMap<AgentId, Mailbox>,
    /// The reports that are on their way.
    receipts: BTreeMap<HookId, (AgentId, Receipt)>,
}

impl Outbox {
    pub fn get(&self, agent: AgentId) -> Option<&Mailbox> {
        self.mailboxes.get(&agent)
    }

    pub fn mailbox(&mut self, agent: AgentId) -> &mut Mailbox {
        self.mailboxes.entry(agent).or_default()
    }

    pub fn readers(&self, file: &AbsPath) -> Vec<AgentId> {
        let readers = self.mailboxes.iter().filter(|(_, mailbox)| mailbox.reads().contains(file));
        readers.map(|(agent, _)| *agent).collect()
    }

    /// A finding that is gone is forgotten, so that its return is news.
    pub fn forget(&mut self, gone: &[Gone]) {
        for mailbox in self.mailboxes.values_mut() {
            mailbox.forget(gone);
        }
    }

    /// A checker that is behind may never see the fault gone, and would then keep its return from being told.
    pub fn forget_duplicates(&mut self, duplicates: &[Duplicate]) {
        for mailbox in self.mailboxes.values_mut() {
            mailbox.forget_duplicates(duplicates);
        }
    }

    /// A checker has answered for the file, so what was to be said of its failure is out of date.
    pub fn outdate_notices(
        &mut self,
        is_outdated: impl Fn(&Notice) -> bool,
        is_answered: impl Fn(&AbsPath) -> bool,
    ) {
        for mailbox in self.mailboxes.values_mut() {
            mailbox.outdate_notices(&is_outdated, &is_answered);
        }
    }

    /// Puts the draft in words, and takes it as told until [`Self::close`] says otherwise.
    pub fn send(
        &mut self,
        hook: HookId,
        agent: AgentId,
        draft: Draft,
        caps: &Caps,
        folder: &Path,
    ) -> Report {
        let (report, receipt) = self.mailbox(agent).send(draft, caps, folder);
        if !report.text.is_empty() {
            self.receipts.insert(hook, (agent, receipt));
        }
        report
    }

    pub fn close(&mut self, hook: HookId, is_delivered: bool) {
        if let Some((agent, receipt)) = self.receipts.remove(&hook)
            && !is_delivered
        {
            self.mailbox(agent).take_back(receipt);
        }
    }

    /// None of the reports on their way is known to have arrived.
    pub fn restart(&mut self) {
        while let Some(hook) = self.receipts.keys().next_back().copied() {
            self.close(hook, false);
        }
    }

    pub fn forget_agents(&mut self, is_here: impl Fn(AgentId) -> bool) {
        self.mailboxes.retain(|agent, _| is_here(*agent));
    }
}

#[cfg(test)]
mod tests;
