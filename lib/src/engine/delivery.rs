//! Makes each hook's report. It counts as told only once the hook has printed it.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_decisions::report;
use lsphook_decisions::report::{News, Notice};
use lsphook_model::event::{EventKind, Report, Start, Stop};
use lsphook_model::path::AbsPath;

use super::agents::{Agent, Agents, Told};
use super::hooks::Hook;
use super::{Engine, Mode};
use crate::broker::logging;
use crate::broker::wire::Delivery;
use crate::ledger::{AgentId, ChangeId, FindingId};

/// However the errors differ from one stop to the next, the turn ends after this many.
const MOST_STOPS: u32 = 3;

/// What a report took from its agent's state, to be put back if it never arrives.
#[derive(Clone, Default)]
pub struct Receipt {
    agent: AgentId,
    told: Vec<(FindingId, Option<Told>)>,
    stopped_for: Vec<FindingId>,
    fixed: usize,
    answered: Option<ChangeId>,
    notices: BTreeMap<Notice, BTreeSet<AbsPath>>,
    reads: BTreeSet<AbsPath>,
    log_entry: String,
}

impl Engine {
    pub(super) fn deliver(&mut self, hook: &Hook) -> Delivery {
        let mut receipt = Receipt { agent: hook.agent, ..Receipt::default() };
        self.confirm_fixes();
        let is_silent = self.is_silent(hook);
        if !is_silent {
            self.foretell();
        }
        let report = match hook.kind() {
            _ if is_silent => None,
            EventKind::Start(start) => self.introduce(hook, start),
            EventKind::Stop(stop) => self.tell_standing(hook, stop, &mut receipt),
            _ => self.tell_news(hook, &mut receipt),
        };
        let report = report.unwrap_or_default();
        if report.text.is_empty() {
            return Delivery { report, ..Delivery::default() };
        }
        let context = &hook.request.event.context;
        let subagent = context.agent.as_ref().map(|agent| format!("/{agent}")).unwrap_or_default();
        let who = lsphook_model::plain::plain(&format!("{}{subagent}", context.session));
        receipt.log_entry = format!("{}, to {who}:\n{}", hook.timing.event, report.text);
        let number = self.next_number();
        self.receipts.insert(number, receipt);
        Delivery { report, elsewhere: Vec::new(), receipt: number }
    }

    pub(super) fn close_receipt(&mut self, number: u64, delivered: bool) {
        let Some(receipt) = self.receipts.remove(&number) else { return };
        if !delivered {
            receipt.take_back(&mut self.agents);
        } else if self.mode == Mode::Broker {
            let most_bytes = self.config.broker.max_log_bytes;
            logging::append(&self.workspace.reports_file(), most_bytes, &receipt.log_entry);
        }
        self.save();
    }

    /// The agents as they would be if no report in flight arrived.
    pub(super) fn agents_as_delivered(&self) -> Agents {
        let mut agents = self.agents.clone();
        self.receipts.values().for_each(|receipt| receipt.clone().take_back(&mut agents));
        agents
    }

    fn introduce(&mut self, hook: &Hook, start: &Start) -> Option<Report> {
        let last = self.agents.get_mut(hook.agent)?.introduced.replace(start.clone());
        // A start can come twice, as when the hooks are installed twice.
        let has_forgotten = |last| last != *start && start.forgets();
        let text = report::introduction(hook.request.command_path.as_deref());
        last.is_none_or(has_forgotten).then(|| Report { text, ..Report::default() })
    }

    fn tell_news(&mut self, hook: &Hook, receipt: &mut Receipt) -> Option<Report> {
        let agent = self.agents.get(hook.agent)?;
        let news = self.news_for(hook, agent);
        let is_open = |file: &&AbsPath| {
            self.projects_of(&[hook.agent]).any(|project| project.ledger.dues.contains_key(*file))
        };
        receipt.reads = agent.reads.iter().filter(|file| !is_open(file)).cloned().collect();
        let report = self.tell(hook, &news, receipt)?;

        let agent = self.agents.get_mut(hook.agent)?;
        receipt.answered = Some(std::mem::replace(&mut agent.answered, agent.last_change));
        agent.introduced = agent.introduced.take().map(|_| Start::Fresh);
        agent.reads.retain(|file| !receipt.reads.contains(file));
        agent.reads_excused.clone_from(&agent.reads);
        receipt.fixed = std::mem::take(&mut agent.fixed);
        agent.notices.clear();
        agent.noticed.extend(news.notices.keys().filter(|notice| notice.is_given_once()).cloned());
        receipt.notices = news.notices;
        Some(report)
    }

    /// Continues the turn once for a given set of errors.
    fn tell_standing(&mut self, hook: &Hook, stop: &Stop, receipt: &mut Receipt) -> Option<Report> {
        let news = self.standing_for(hook.agent);
        let agent = self.agents.get_mut(hook.agent)?;
        if !stop.repeated {
            agent.stops_in_a_row = 0;
        }
        let ids = news.entries.iter().map(|entry| entry.id);
        receipt.stopped_for = ids.filter(|id| !agent.stopped_for.contains(id)).collect();
        if receipt.stopped_for.is_empty() || agent.stops_in_a_row >= MOST_STOPS {
            return Some(report::turn_ended(news.dependents.len()));
        }
        agent.stops_in_a_row += 1;
        agent.stopped_for.extend(&receipt.stopped_for);
        self.tell(hook, &news, receipt)
    }

    fn tell(&mut self, hook: &Hook, news: &News, receipt: &mut Receipt) -> Option<Report> {
        let rendered = report::render(
            news,
            &Default::default(),
            &self.config.policy.caps(),
            &hook.request.event.folder.canonical(),
        );
        let agent = self.agents.get_mut(hook.agent)?;
        receipt.mark(agent, &rendered.listed, Told::Listed);
        receipt.mark(agent, &rendered.merged, Told::Merged);
        let untold = rendered.counted.into_iter().filter(|id| !agent.told.contains_key(id));
        let untold: Vec<_> = untold.collect();
        receipt.mark(agent, &untold, Told::Counted);
        Some(rendered.report)
    }
}

impl Receipt {
    fn mark(&mut self, agent: &mut Agent, ids: &[FindingId], told: Told) {
        self.told.extend(ids.iter().map(|&id| (id, agent.told.insert(id, told))));
    }

    fn take_back(self, agents: &mut Agents) {
        let Some(agent) = agents.get_mut(self.agent) else { return };
        for (id, before) in self.told {
            match before {
                Some(before) => agent.told.insert(id, before),
                None => agent.told.remove(&id),
            };
        }
        agent.stopped_for.retain(|id| !self.stopped_for.contains(id));
        agent.fixed += self.fixed;
        agent.answered = self.answered.unwrap_or(agent.answered).min(agent.answered);
        agent.reads.extend(self.reads);
        for (notice, mut files) in self.notices {
            agent.noticed.remove(&notice);
            agent.notices.entry(notice).or_default().append(&mut files);
        }
    }
}
